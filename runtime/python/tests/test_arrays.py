import lusine
import numpy as np
import pytest
from numpy.testing import assert_array_equal


def test_a_lattice_is_shaped_y_x_then_vector(simulation):
    assert_array_equal(simulation.read("cells.height", "cm"), [[0, 100, 200], [300, 400, 500]])
    assert_array_equal(simulation.read("cells.flow", dtype=np.float32)[1, 2], np.float32([1.25, 0.75]), strict=True)
    assert_array_equal(simulation.read("bodies.of"), np.int32([1, -1]), strict=True)
    assert_array_equal(simulation.read("bodies.awake"), [True, False], strict=True)
    assert simulation.describe("cells.flow") == lusine.Description("float", "m/s", (2, 3, 2), ())


@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", "<f2", "u1", ">i8"])
@pytest.mark.parametrize("order", "CF")
def test_any_layout_is_written(simulation, dtype, order):
    values = np.array([[5, 4, 3], [2, 1, 0]], dtype, order=order)
    for place in ("cells.height", "cells.number"):
        simulation.write(place, values)
        assert_array_equal(simulation.read(place), values)


@pytest.mark.parametrize("precision", ["float", "double"])
def test_a_long_column_is_written_whole_or_not_at_all(device, precision):
    source = "struct s { integer n; vector<float<km>, 3> v; }; table<s> t(rows = 5000); void main() {}"
    simulation = lusine.Simulation(lusine.Program.from_text(source, precision=precision), device)
    values = np.arange(15_000.0).reshape(5000, 3)
    values[7] = [np.inf, -np.inf, np.nan]
    unaligned = np.frombuffer(b"." + values.tobytes(), offset=1).reshape(5000, 3)
    simulation.write("t.v", unaligned)
    too_large = np.ones((5000, 3))
    too_large[-1, -1] = -1e307
    with pytest.raises(lusine.UsageError, match="element 14999 is too large"):
        simulation.write("t.v", too_large)
    assert_array_equal(simulation.read("t.v"), values)


def test_what_is_read_is_written_back_to_the_same_bits(simulation):
    simulation.write("cells.warmth", np.random.default_rng(1).uniform(1, 400, (2, 3)), "K")
    digest = simulation.digest()
    simulation.write("cells.warmth", simulation.read("cells.warmth"))
    assert simulation.digest() == digest


@pytest.mark.parametrize(
    ("place", "values", "unit", "cause"),
    [
        ("cells.height", np.zeros((3, 2)), None, r"shape \(2, 3\)"),
        ("cells.height", 1, "kg", "cannot measure"),
        ("cells.height", 1e300, None, "too large"),
        ("cells.number", 0.5, None, "0.5 is not one"),
        ("cells.number", 2**40, None, "32-bit"),
        ("bodies.of", [0, 7], None, "no row 7"),
        ("components.name", ["a", "b"], None, "only numbers"),
    ],
)
def test_an_array_that_does_not_fit_changes_nothing(simulation, place, values, unit, cause):
    digest = simulation.digest()
    with pytest.raises(lusine.UsageError, match=cause):
        simulation.write(place, values, unit)
    assert simulation.digest() == digest


def test_numpy_reads_what_is_saved(simulation, tmp_path):
    for place, dtype in [("cells.flow", "f4"), ("cells.warmth", "f8"), ("cells.number", "i4"), ("bodies.awake", "?")]:
        simulation.save(place, tmp_path / "saved.npy")
        assert_array_equal(np.load(tmp_path / "saved.npy"), simulation.read(place).astype(dtype), strict=True)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "i1", ">i2", "<i8", ">u4", "<u8"])
@pytest.mark.parametrize("order", "CF")
def test_what_numpy_saves_is_loaded(simulation, tmp_path, dtype, order):
    values = np.array(np.arange(12).reshape(2, 3, 2), dtype, order=order)
    np.save(tmp_path / "flow.npy", values)
    simulation.load({"cells.flow": tmp_path / "flow.npy"})
    assert_array_equal(simulation.read("cells.flow"), values)


@pytest.mark.parametrize(
    ("values", "cause"),
    [(np.zeros((3, 2)), r"shape is \(3, 2\).*needs \(2, 3\)"), (np.zeros((2, 3), complex), "c16")],
)
def test_an_npy_file_that_does_not_fit_is_refused(simulation, tmp_path, values, cause):
    np.save(tmp_path / "height.npy", values)
    with pytest.raises(lusine.RefusedError, match=cause):
        simulation.load({"cells.height": tmp_path / "height.npy"})

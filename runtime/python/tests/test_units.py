import lusine
import numpy as np
import pint
import pytest
from numpy.testing import assert_allclose, assert_array_equal

units = pint.UnitRegistry()
Q = units.Quantity


def test_quantities_are_converted(simulation):
    simulation.write("wind.speed", Q(36, "km/h"))
    simulation.write("cells.warmth", Q(np.full((2, 3), 212), "degF"))
    simulation.write("cells.height", [Q([1, 2, 3], "cm"), Q([1, 2, 3], "furlong")])
    assert simulation.get("wind.speed") == 10
    assert_allclose(simulation.read("cells.warmth"), 100, rtol=1e-6)
    assert_allclose(simulation.read("cells.height")[:, 0], [0.01, 201.168], rtol=1e-5)
    simulation.set("wind", {"speed": Q(1, "mm/ms")})
    row = simulation.insert("bodies", {"mass": Q(2, "mg"), "position": Q([1, 2], "km")})[0]
    assert simulation.get("wind.speed") == 1
    assert [simulation.get(f"bodies[{row}].{field}") for field in ("mass", "position")] == [2e-6, [1000, 2000]]


def test_a_quantity_without_a_dimension_is_a_number_whatever_the_declared_unit():
    source = "const float<deg> tilt = 0; float<percent> share; output float<deg> x; void main() { x = tilt; }"
    simulation = lusine.Simulation(lusine.Program.from_text(source, define={"tilt": Q(0.25, "turn")}), "cpu")
    simulation.set("share", Q(50, "cm/m"))
    assert (simulation.get("share"), simulation.get("tilt")) == (50, 90)
    simulation.write("share", Q(0.25))
    assert simulation.get("share") == 25


class Measured(np.ndarray):
    unit = "km"


@pytest.mark.parametrize("call", ["write", "set"])
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (Q([1, 2], "s"), "kg"),
        (np.ma.array([1.0, 2.0], mask=[False, True]), "masked"),
        (Q(np.ma.array([1.0, 2.0], mask=[False, True]), "kg"), "masked"),
        ([1.0, np.ma.masked], "masked"),
        (np.ones(2).view(Measured), "lose its unit"),
        (np.array([1, 2], "timedelta64[ns]"), "lose its unit"),
    ],
)
def test_no_unit_or_mask_is_dropped(simulation, call, values, cause):
    with pytest.raises(lusine.UsageError, match=cause):
        getattr(simulation, call)("bodies.mass", values)
    simulation.write("bodies.mass", np.ma.array([5.0, 6.0], mask=False))
    assert_array_equal(simulation.read("bodies.mass"), [5, 6])


@pytest.mark.parametrize(("weights", "cause"), [(Q(2, "km"), "plain"), (np.ma.masked, "masked")])
def test_weights_have_no_unit_or_mask(simulation, weights, cause):
    with pytest.raises(lusine.UsageError, match=cause):
        simulation.differentiate(1, "travelled", "wind.speed", weights=weights)


def test_pint_and_load_both_read_the_units_of_a_frame():
    declared = ["g/cm3", "m/s2", "J/(kg*K)", "1/s", "s^-1", "m^(1/2)", "km2", "degC", "percent", "µm", "mcd", "hbar"]
    fields = "".join(f"float<{unit}> f{n};" for n, unit in enumerate(declared))
    source = f"unit co2; struct row {{ {fields} float<co2> gas; integer n; }}; table<row> t(rows = 1); void main() {{}}"
    simulation = lusine.Simulation(lusine.Program.from_text(source), "cpu")
    simulation.set("t[0]", {f"f{n}": 3 for n in range(len(declared))})
    digest, frame = simulation.digest(), simulation.to_pandas("t")
    simulation.load({"t": frame})
    assert frame.attrs["units"].pop("gas") == "co2" and len(frame.attrs["units"]) == len(declared)
    for column, unit in frame.attrs["units"].items():
        simulation.write(f"t.{column}", Q(frame[column].to_numpy(), units.Unit(unit)))
    assert simulation.digest() == digest

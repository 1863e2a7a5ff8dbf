import lusine
import numpy as np
import pytest
import scipy.optimize

SOURCE = """
host float<percent> gain = 50 percent;
struct site { float<cm> height; };
host lattice<site, 2> first(size = { 3, 2 });
lattice<site, 2> cells(size = { 3, 2 });
float<cm2> loss;

void start() { cells.height = at(first.height, coordinates = coordinates(cells)); }

void main()
{
  cells.height *= gain;
  loss = sum(pow(cells.height - 1 cm, 2));
}
"""
HEIGHTS = np.array([[4.0, 8, 12], [16, 20, 24]])


@pytest.fixture
def simulation():
    simulation = lusine.Simulation(lusine.Program.from_text(SOURCE), lusine.Device.cpu(), checkpoint_memory=1000)
    simulation.write("first.height", HEIGHTS)
    return simulation


def test_derivatives_have_the_shapes_and_units_of_their_places(simulation):
    found = simulation.differentiate(2, "loss", ["gain", "first.height", "cells[1, 0].height"])
    misfit = HEIGHTS / 4 - 1
    assert (simulation.steps, simulation.get("loss")) == (2, pytest.approx(np.sum(misfit**2)))
    assert found["gain"] == pytest.approx(np.sum(2 * misfit * HEIGHTS) / 100)
    assert found["first.height"] == pytest.approx(misfit / 2, abs=1e-6)
    assert found["cells[1, 0].height"] == pytest.approx(0.5)


def test_a_checkpoint_is_only_for_its_own_simulation(simulation):
    beginning, digest = simulation.checkpoint(), simulation.digest()
    simulation.step(3)
    simulation.rewind(beginning)
    assert simulation.digest() == digest
    with pytest.raises(lusine.UsageError, match="another simulation"):
        lusine.Simulation(lusine.Program.from_text(SOURCE), lusine.Device.cpu()).rewind(beginning)


def test_scipy_minimises_an_objective(simulation):
    objective = lusine.Objective(simulation, 2, "loss", "first.height")
    found = scipy.optimize.minimize(objective, objective.first, jac=True, method="L-BFGS-B")
    assert objective.split(found.x)["first.height"] == pytest.approx(np.full((2, 3), 4), rel=1e-3)


def test_a_function_takes_only_host_state_and_the_right_weights(simulation):
    with pytest.raises(lusine.UsageError, match="declare it `host`"):
        lusine.Function(simulation, 2, "loss", "cells.height")
    function = lusine.Function(simulation, 2, "cells.height", "gain")
    with pytest.raises(lusine.UsageError, match="6 elements, but 2 weights"):
        function.differentiate(50, weights=[1, 2])
    assert function.differentiate(50, weights=np.ones((2, 3)))[1] == [pytest.approx(HEIGHTS.sum() / 100)]


def test_pytorch_goes_through_a_run(simulation):
    torch = pytest.importorskip("torch")
    from lusine.torch import wrap

    run = wrap(lusine.Function(simulation, 2, "cells.height", ["gain", "first.height"]))
    gain, height = torch.tensor(50.0, requires_grad=True), torch.tensor(8.0, requires_grad=True)
    (run(gain, height) ** 2).sum().backward()
    assert (gain.grad.item(), height.grad.item()) == pytest.approx((1.92, 6))


def test_jax_goes_through_a_run(simulation):
    jax = pytest.importorskip("jax")
    from lusine.jax import wrap

    run = wrap(lusine.Function(simulation, 2, "cells.height", ["gain", "first.height"]))
    slopes = jax.jit(jax.grad(lambda gain, height: (run(gain, height) ** 2).sum(), (0, 1)))(50.0, 8.0)
    assert tuple(map(float, slopes)) == pytest.approx((1.92, 6))

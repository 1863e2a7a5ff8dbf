import lusine
import numpy as np
import pytest
from numpy.testing import assert_array_equal

SOURCE = """
struct star { float<m> far; };
table<star> stars(rows = 3);
output float<s> time;

void main()
{
  stars.far /= 3.0;
  time += 0.1 s;
}
"""


@pytest.fixture
def sky():
    return lusine.Simulation(lusine.Program.from_text(SOURCE, precision="double"), lusine.Device.cpu())


def test_doubles_keep_their_digits_and_their_range(sky):
    far = np.array([1e200, -np.pi, 1 + 2**-50])
    sky.write("stars.far", far)
    sky.step(3)
    assert sky.describe("stars.far") == lusine.Description("double", "m", (3,), ())
    assert_array_equal(sky.read("stars.far"), far / 3 / 3 / 3, strict=True)
    assert sky.read("time") == 0.1 + 0.1 + 0.1


def test_an_unknown_precision_is_refused():
    with pytest.raises(lusine.UsageError, match="double"):
        lusine.Program.from_text(SOURCE, precision="half")

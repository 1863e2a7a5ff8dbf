import os

import lusine
import pytest

SOURCE = """
enum soil { sand, mud };
struct component { text name; float<g/cm3> density = 1 g/cm3; };
table<component> components(capacity = 4, key = name) = { { name = "water" }, { name = "oil", density = 0.9 g/cm3 } };

struct body { vector<float<m>, 2> position; float<kg> mass = 1 kg; relation<components> of; soil ground; bool awake; };
table<body> bodies(capacity = 8) = {
  { position = { 1 m, 2 m }, mass = 3 kg, of = components["oil"], ground = soil.mud, awake = true },
  { position = { 4 m, 5 m } },
};

struct water { float<m> height; float<degC> warmth = 20 degC; vector<float<m/s>, 2> flow; integer number; };
lattice<water, 2> cells(size = { 3, 2 }, spacing = 50 cm);

host struct { float<m/s> speed = 1 m/s; text note; } wind;
output float<m> travelled;
struct { bool is_near = true; } checks;

void start()
{
  cells.number = index(cells);
  cells.height = float(index(cells)) * 1 m;
  cells.flow = position(cells) / 1 s;
}

void main()
{
  travelled += wind.speed * 1 s;
  checks.is_near = travelled < 2.5 m;
}
"""


@pytest.fixture(scope="session")
def program():
    return lusine.Program.from_text(SOURCE)


@pytest.fixture(scope="session")
def missing():
    """Skips a test for want of a device or a browser, or fails it if those are required."""
    return pytest.fail if os.environ.get("LUSINE_REQUIRE_DEVICES") == "1" else pytest.skip


@pytest.fixture(scope="session")
def gpu(missing):
    try:
        return lusine.Device.gpu()
    except lusine.DeviceError as error:
        missing(str(error))


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "gpu" else lusine.Device.cpu()


@pytest.fixture
def simulation(program):
    simulation = lusine.Simulation(program, lusine.Device.cpu(), record="travelled")
    simulation.start()
    return simulation

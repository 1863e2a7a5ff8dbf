import copy
import multiprocessing
import operator
import os
import pickle
import subprocess
import sys

import lusine
import pytest

forks = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by custom")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_has_the_state_and_shares_none(program, device, duplicate):
    simulation = lusine.Simulation(program, device)
    simulation.set("wind", {"speed": 2, "note": "gusty"})
    early = duplicate(simulation)
    simulation.step(2)
    late, digest = duplicate(duplicate(simulation)), simulation.digest()
    simulation.step(1)
    early.step(2)
    assert (early.digest(), late.digest(), late.device.backend) == (digest, digest, device.backend)
    assert late.checks() == [lusine.Check("is_near", 1)] and simulation.steps == 3


def test_a_pickled_program_needs_no_files(tmp_path):
    (tmp_path / "laws").mkdir()
    (tmp_path / "laws/a.lus").write_text('import "../b.lus"; const integer a = 2 * b;')
    (tmp_path / "b.lus").write_text("const integer b = 1;")
    (tmp_path / "main.lus").write_text('import "./laws/a.lus"; output integer n = a; void main() {}')
    pickled = pickle.dumps(lusine.Program.from_path(tmp_path / "laws/../main.lus", define={"b": 4}))
    for path in tmp_path.rglob("*.lus"):
        path.unlink()
    assert lusine.Simulation(pickle.loads(pickled), "reference").get("n") == 8


def test_a_spawned_worker_goes_on_from_a_pickle(program, device):
    simulation = lusine.Simulation(program, device)
    simulation.step(3)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(operator.methodcaller("get", "travelled"), [simulation]).get(120) == 3


def in_a_fork(work):
    """What `work` gives or raises. It is inherited, with all that it refers to."""
    context = multiprocessing.get_context("fork")
    outcomes = context.Queue()

    def report():
        try:
            outcomes.put(work())
        except lusine.Error as error:
            outcomes.put(error)

    context.Process(target=report, daemon=True).start()
    return outcomes.get(timeout=120)


@forks
def test_a_fork_is_told_to_spawn_rather_than_use_the_gpu(program, gpu):
    simulation = lusine.Simulation(program, gpu)
    for work in (simulation.step, lusine.Device.gpu, lambda: lusine.Simulation(program, gpu)):
        assert "spawn" in str(in_a_fork(work))
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(lusine.DeviceError, match="spawn"):
        pool.apply_async(operator.methodcaller("step"), [simulation]).get(120)
    assert in_a_fork(lambda: lusine.Simulation(program, "cpu").get("wind.speed")) == 1


@forks
def test_a_fork_steps_on_without_its_parents_threads():
    source = "struct s { float x; }; table<s> t(rows = 1_000_000); void main() { t.x += sin(t.x + 1); }"
    simulation = lusine.Simulation(lusine.Program.from_text(source), lusine.Device.cpu(2))
    simulation.step(2)

    def go_on():
        simulation.step(2)
        return simulation.get("t[9].x")

    assert in_a_fork(go_on) == go_on()


def test_opening_a_device_prints_nothing():
    environment = {name: value for name, value in os.environ.items() if name != "XDG_RUNTIME_DIR"}
    ran = subprocess.run(
        [sys.executable, "-c", "import lusine; lusine.Device.auto()"], env=environment, capture_output=True
    )
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_a_device_that_is_no_kind_is_refused(program):
    with pytest.raises(lusine.UsageError, match="'cpu'"):
        lusine.Simulation(program, "cuda")

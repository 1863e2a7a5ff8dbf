import _thread
import math
import pickle
import re
import signal
import threading
import time
from pathlib import Path

import lusine
import numpy as np
import pytest


def test_steps_checks_and_history(simulation):
    simulation.set("wind.speed", "3.6 km/h")
    simulation.step(4)
    assert (simulation.steps, simulation.get("travelled")) == (4, 4.0)
    assert simulation.history("travelled", 3) == [2.0, 3.0, 4.0]
    assert simulation.checks() == [lusine.Check("is_near", 2)]


def test_values_are_plain_python(simulation):
    first = {"position": [1.0, 2.0], "mass": 3.0, "of": "oil", "ground": "mud", "awake": True}
    assert simulation.get("bodies[0]") == first
    simulation.set("wind", {"speed": np.float32("inf"), "note": "nan"})
    assert simulation.get("wind") == {"speed": math.inf, "note": "nan"}


def test_rows_come_and_go(simulation):
    assert simulation.insert("components", {"name": "tar", "density": "1200 kg/m3"}) == range(2, 3)
    simulation.erase("components", np.array([0]))
    assert simulation.get("components") == [{"name": "oil", "density": 0.9}, {"name": "tar", "density": 1.2}]
    assert (simulation.count("components"), simulation.index('components["tar"]')) == (2, 1)
    assert simulation.get("bodies.of") == ["oil", None]
    with pytest.raises(lusine.UsageError, match="a position"):
        simulation.erase("components", np.array([True, False]))


def test_constants_and_sizes_are_given_to_the_compiler(tmp_path):
    path = tmp_path / "sized.lus"
    path.write_text(
        "const float<m> gap = 1 m; const bool on = false; const vector<integer, 2> pair = { 0, 0 };"
        "struct cell { float a; }; lattice<cell, 2> cells; void main() {}"
    )
    with pytest.warns(lusine.LusineWarning, match="never used"):
        program = lusine.Program.from_path(
            path, define={"gap": "50 cm", "on": True, "pair": (1, 2)}, size={"cells": (4, 3)}
        )
    simulation = lusine.Simulation(program)
    assert [simulation.get(name) for name in ("gap", "on", "pair")] == [0.5, True, [1, 2]]
    assert (program.tables, simulation.describe("cells.a").shape) == (["cells"], (3, 4))


def test_diagnostics_are_exceptions(simulation):
    with pytest.raises(lusine.RefusedError, match="bad.lus:2:"):
        lusine.Program.from_text("float<m> a;\nvoid main() { a = 1 s; }", name="bad.lus")
    with pytest.raises(lusine.UsageError, match="did you mean `travelled`"):
        simulation.get("traveled")
    with pytest.raises(lusine.UsageError, match="number of steps"):
        simulation.step(-1)
    with pytest.raises(lusine.DeviceError):
        lusine.Device.gpu("no such adapter")


def test_a_fault_names_its_step_and_is_never_saved(tmp_path):
    program = lusine.Program.from_text("output integer n;\nvoid main() { n = 6 / (2 - lusine.step); }")
    simulation = lusine.Simulation(program)
    simulation.step()
    simulation.snapshot(tmp_path / "state")
    with pytest.raises(lusine.FaultError, match="step 2") as raised:
        simulation.step(5)
    fault = pickle.loads(pickle.dumps(raised.value))
    assert (fault.step, fault.line, fault.row) == (2, 2, None)
    with pytest.raises(lusine.FaultError):
        simulation.snapshot(tmp_path / "state")
    assert simulation.resume(tmp_path / "state") == []
    assert (simulation.steps, simulation.get("n")) == (1, 3)


def test_a_snapshot_goes_on_on_the_gpu(program, simulation, gpu, tmp_path):
    simulation.step(2)
    simulation.snapshot(tmp_path / "state")
    other = lusine.Simulation(program, gpu)
    other.resume(tmp_path / "state")
    simulation.step(3)
    other.step(3)
    assert (other.device.backend, other.digest()) == ("gpu", simulation.digest())


def test_other_threads_run_during_steps_and_ctrl_c_stops_them(simulation):
    def interrupt():
        time.sleep(0.2)
        _thread.interrupt_main()

    # A job that a shell starts in the background ignores Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    simulation.set("wind.speed", 0)
    thread = threading.Thread(target=interrupt)
    with pytest.raises(KeyboardInterrupt):
        thread.start()
        simulation.step(2**31 - 1)
    thread.join()
    stopped = simulation.steps
    simulation.step()
    assert simulation.steps == stopped + 1 < 2**31


def test_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[3] / "docs/python.md").read_text("utf-8"), re.S)
    assert blocks
    exec("\n".join(blocks), {})

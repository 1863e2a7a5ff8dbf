"""Runs one peer in a process of its own, so that its crash, its memory and its threads disturb no other.

It reads its jobs from standard input, and marks its own lines in standard output, which peers write to too.
"""

import importlib
import json
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from .cases import BY_NAME, CHECKED_STEPS, Case, Defines
from .inputs import STARTS
from .peers import Simulation
from .results import Result

RESULT = "result: "
DONE = "done"
BATCHES = 5
BATCH_SECONDS = 0.06


def main(runner: str, on: str) -> None:
    jobs = json.load(sys.stdin)
    peer = importlib.import_module(f".peers.in_{runner}", __package__)
    for task, name, defines in jobs:
        case = BY_NAME[name]
        inputs = STARTS[case.workload](defines.get("n", 0), defines)
        for way, build in peer.WAYS.get(case.workload, {}).items():
            result = Result(name, runner, way)
            try:
                result.device = peer.open_device(on)
                TASKS[task](build(inputs, **defines), case, defines, result)
            except Exception as error:
                traceback.print_exc()
                result.error = f"{type(error).__name__}: {error}"
            print(f"\n{RESULT}{json.dumps(asdict(result))}", flush=True)
        print(DONE, flush=True)


def check(simulation: Simulation, case: Case, _: Defines, result: Result) -> None:
    advance(simulation, range(CHECKED_STEPS))
    places = zip(case.places, simulation.read(), strict=True)
    result.answer = {place: np.ravel(values).tolist() for place, values in places}


def warm(simulation: Simulation, *_: Any) -> None:
    """Fills the peer's cache of compiled code, which can be done beside other work, unlike timing."""
    advance(simulation, range(2))


def measure(simulation: Simulation, _: Case, defines: Defines, result: Result) -> None:
    simulation.wait()
    # Two buffers that trade places compile twice, so the second step belongs to warming up as well.
    result.first_step_seconds = advance(simulation, range(1))
    advance(simulation, range(1, 2))
    done, steps = 2, 2
    while advance(simulation, range(done, done + steps)) < BATCH_SECONDS:
        done, steps = done + steps, steps * 2
    firsts = range(done + steps, done + steps * (BATCHES + 1), steps)
    result.batch_step_seconds = [advance(simulation, range(first, first + steps)) / steps for first in firsts]
    result.step_seconds = statistics.median(result.batch_step_seconds)
    result.defines = defines


def advance(simulation: Simulation, numbers: range) -> float:
    """Runs the steps to their end and gives the seconds they took."""
    began = time.perf_counter()
    for number in numbers:
        simulation.step(number)
    simulation.wait()
    return time.perf_counter() - began


TASKS: dict[str, Callable[[Simulation, Case, Defines, Result], None]] = {
    task.__name__: task for task in (check, warm, measure)
}

if __name__ == "__main__":
    main(*sys.argv[1:])

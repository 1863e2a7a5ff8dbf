"""Runs one peer on one case, in a process of its own, so that its crash, its memory and its threads disturb no other.

It checks and compiles every way of writing the case, says that it is ready, and times them once it is sent a line. It
marks its own lines in standard output, which peers write to too.
"""

import importlib
import json
import statistics
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np

from .cases import BY_NAME, CHECKED_STEPS, Case
from .inputs import start
from .peers import Simulation
from .results import Result

RESULT = "result: "
READY = "ready"
DONE = "done"
BATCHES = 5
BATCH_SECONDS = 0.03


def main(runner: str, on: str, name: str, sizing: str) -> None:
    case, (small, defines) = BY_NAME[name], json.loads(sizing)
    open_device = importlib.import_module(f".peers.in_{runner}", __package__).open_device
    folder = ".peers.everyday" if case.everyday else ".peers"
    ways = importlib.import_module(f"{folder}.in_{runner}", __package__).WAYS.get(case.workload, {})
    inputs = start(case, small)
    for way, build in ways.items():
        with reported(Result(name, runner, way)) as result:
            result.device = open_device(on, case.double)
            check(build(inputs, **small), case, result)
    simulations = {}
    if ways:
        open_device(on, case.double)
        inputs = start(case, defines)
    for way, build in ways.items():
        with reported(Result(name, runner, way)) as result:
            simulations[way] = warmed(build(inputs, **defines), result)
    print(f"\n{READY}", flush=True)
    if not sys.stdin.readline():
        return
    for way, simulation in simulations.items():
        with reported(Result(name, runner, way, defines=defines)) as result:
            measure(simulation, case, result)
    print(DONE, flush=True)
    sys.stdin.read()


@contextmanager
def reported(result: Result) -> Iterator[Result]:
    try:
        yield result
    except Exception as error:
        traceback.print_exc()
        result.error = f"{type(error).__name__}: {error}"
    print(f"\n{RESULT}{json.dumps(asdict(result))}", flush=True)


def check(simulation: Simulation, case: Case, result: Result) -> None:
    advance(simulation, range(CHECKED_STEPS))
    read = simulation.read()
    if case.double and read[0].dtype != np.float64:
        raise TypeError(f"its answer is in {read[0].dtype}")
    places = zip(case.places, read, strict=True)
    result.answer = {place: np.ravel(values).tolist() for place, values in places}


def warmed(simulation: Simulation, result: Result) -> Simulation:
    simulation.wait()
    result.first_step_seconds = advance(simulation, range(1))
    # Two buffers that trade places compile twice, so the second step belongs to warming up as well.
    advance(simulation, range(1, 2))
    return simulation


def measure(simulation: Simulation, case: Case, result: Result) -> None:
    done, steps = 2, 2
    while advance(simulation, range(done, done + steps), case.waits) < BATCH_SECONDS:
        done, steps = done + steps, steps * 2
    batches = (range(first, first + steps) for first in range(done + steps, done + steps * (BATCHES + 1), steps))
    result.batch_step_seconds = [advance(simulation, numbers, case.waits) / steps for numbers in batches]
    result.step_seconds = statistics.median(result.batch_step_seconds)


def advance(simulation: Simulation, numbers: range, waits: bool = False) -> float:
    """Runs the steps to their end, or if it `waits` each to its own, and gives the seconds they took."""
    began = time.perf_counter()
    for number in numbers:
        simulation.step(number)
        if waits:
            simulation.wait()
    simulation.wait()
    return time.perf_counter() - began


if __name__ == "__main__":
    main(*sys.argv[1:])

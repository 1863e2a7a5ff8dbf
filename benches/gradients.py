#!/usr/bin/env python3
"""Times a gradient through a run, in lusine, JAX and Warp, with all states kept and with 50 checkpoints.

The exit status is 1 if they disagree.
"""

import argparse
import json
import math
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

CHECKPOINTS = 50


@dataclass
class Case:
    program: str
    place: str
    n: int
    words: int
    """The state that steps change, for each of `n` squared rows."""


CASES = {
    "wave-start": Case("wave", "cells.height", 2048, 2),
    "wave-speeds": Case("wave", "cells.pull", 2048, 2),
    "springs": Case("springs", "knots.position", 512, 6),
    "points": Case("points", "points.v", 512, 9),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--lusine", default="lusine")
    parser.add_argument("--on", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--n", type=int, help="the side of every case")
    parser.add_argument("--keep", nargs="+", choices=["all", "some"], default=["all", "some"])
    parser.add_argument("--runners", nargs="+", choices=list(RUNNERS), default=list(RUNNERS))
    options = parser.parse_args()
    print("| Case | Kept | Runner | A run | A gradient | In runs | The first | Length |\n" + "|---" * 8 + "|")
    agreed = True
    for name in options.cases:
        case = Case(**vars(CASES[name]) | ({"n": options.n} if options.n else {}))
        for keep in options.keep:
            lengths = []
            for runner in options.runners:
                if runner == "warp" and keep != "all":
                    continue
                # A peer keeps the device's memory until its process ends.
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    found = process.submit(RUNNERS[runner], case, keep == "all", options).result()
                run, gradient, first = (found[f"{part}_seconds"] for part in ("run", "derivative", "first"))
                lengths.append(found["length"])
                times = f"{run * 1e3:.1f} ms | {gradient * 1e3:.1f} ms | {gradient / run:.1f} | {first:.2f} s"
                print(f"| {name} | {keep} | {runner} | {times} | {lengths[-1]:.6g} |", flush=True)
            agreed &= all(math.isclose(length, lengths[0], rel_tol=1e-2) for length in lengths)
    return 0 if agreed else 1


def time_lusine(case: Case, keeps_all: bool, options: argparse.Namespace) -> dict[str, float]:
    memory = 4 * case.words * case.n**2 * (options.steps if keeps_all else CHECKPOINTS)
    command = [
        options.lusine,
        "bench",
        Path(__file__).parent / "reverse" / f"{case.program}.lus",
        "--backend",
        options.on,
    ]
    command += ["--define", f"n={case.n}", "--steps", str(options.steps)]
    command += ["--derivative", f"loss,{case.place}", "--memory", str(memory), "--json"]
    report: dict[str, float] = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return report


def time_jax(case: Case, keeps_all: bool, options: argparse.Namespace) -> dict[str, float]:
    import jax
    from reverse import in_jax

    with jax.default_device(jax.devices(options.on)[0]):
        segments = 1 if keeps_all else CHECKPOINTS // 2
        loss, varied = getattr(in_jax, case.program)(case.n, options.steps, segments, case.place)
        forward, gradient = jax.jit(loss), jax.jit(jax.value_and_grad(loss))
        seconds = []
        for work in (forward, forward, gradient, gradient):
            began = time.perf_counter()
            found = jax.block_until_ready(work(varied))
            seconds.append(time.perf_counter() - began)
    length = float(jax.numpy.linalg.norm(found[1]))
    return {"run_seconds": seconds[1], "first_seconds": seconds[2], "derivative_seconds": seconds[3], "length": length}


def time_warp(case: Case, keeps_all: bool, options: argparse.Namespace) -> dict[str, float]:
    """On a GPU, launches are replayed from a graph. Clearing the tape's adjoints is not timed."""
    import numpy as np
    import warp as wp
    from reverse import in_warp

    wp.config.log_level = wp.LOG_WARNING
    wp.set_device("cuda" if options.on == "gpu" else "cpu")
    problem, tape = getattr(in_warp, case.program)(case.n, options.steps, case.place), wp.Tape()

    def timed(work: Callable[[], None]) -> float:
        wp.synchronize()
        began = time.perf_counter()
        work()
        wp.synchronize()
        return time.perf_counter() - began

    def replayed(work: Callable[[], None]) -> float:
        if options.on == "gpu":
            with wp.ScopedCapture() as capture:
                work()
            work = partial(wp.capture_launch, capture.graph)
        work()
        tape.zero()
        return timed(work)

    def gradient() -> None:
        tape.launches.clear()
        with tape:
            problem.run()
        tape.backward(problem.loss)

    first, run, derivative = timed(gradient), replayed(problem.run), replayed(gradient)
    length = float(np.linalg.norm(problem.varied.grad.numpy()))
    return {"run_seconds": run, "first_seconds": first, "derivative_seconds": derivative, "length": length}


RUNNERS = {"lusine": time_lusine, "jax": time_jax, "warp": time_warp}

if __name__ == "__main__":
    raise SystemExit(main())

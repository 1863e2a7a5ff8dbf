"""Times lusine beside its peers, checks that their answers agree, and prints a table.

The exit status is 1 if anything failed or disagreed. A missed target is shown, and is no failure.
"""

import argparse
import os
import shlex
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from .cases import BY_NAME, CASES, Case
from .layout import duration
from .ours import Lusine
from .peers import BASELINE, NAMES
from .report import Report
from .results import LUSINE, Result, Results
from .workers import Workers

MODULES = {"cuda": "cupy"}


def main() -> int:
    parser = arguments()
    options = parser.parse_args()
    results = Results(options.on, options.json)
    for path in options.merge:
        try:
            results.merge(path)
        except (OSError, ValueError, KeyError, TypeError) as error:
            parser.error(f"cannot merge {path}: {error}")
    size = "small" if options.small else options.on
    cases = [resized(case, size, dict(options.n)) for case in CASES]
    chosen = [case for case in cases if options.cases is None or {case.name, case.workload} & {*options.cases}]
    measure(options, results, cases, chosen, size)
    measured = {result.case for result in results.all.values()}
    report = Report(results, [case for case in cases if case in chosen or case.name in measured], size)
    print(report.markdown())
    return 1 if report.problems() else 0


def arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add, names = parser.add_argument, list(dict.fromkeys([*BY_NAME, *(case.workload for case in CASES)]))
    add("--on", choices=["gpu", "cpu"], default="gpu")
    add("--cases", nargs="*", choices=names, metavar="CASE", help=f"all by default; any of {', '.join(names)}")
    add("--runners", nargs="*", choices=[LUSINE, *NAMES], help="all on the GPU; lusine and taichi on the CPU")
    add("--lusine", default=LUSINE, metavar="PATH", help="the command to time")
    add("--options", default="", metavar="TEXT", help="more options for it, as in --options='--threads 1'")
    add("--programs", nargs="*", default=[], metavar="FILE", help="other programs to time in lusine alone")
    add("--python", default=sys.executable, metavar="PATH", help="the interpreter that has the peers")
    add("--n", nargs="*", default=[], type=sizing, metavar="WORKLOAD=N", help="times a workload at another size")
    add("--small", action="store_true", help="times everything at the size at which answers are compared")
    add("--json", type=Path, metavar="FILE", help="writes the results here as they come")
    add("--merge", nargs="*", default=[], type=Path, metavar="FILE", help="takes what is not run now from these")
    add(
        "--jobs",
        type=int,
        choices=range(1, 257),
        default=os.cpu_count(),
        metavar="N",
        help="cases that get ready at once",
    )
    add("--timeout", type=float, default=180, metavar="SECONDS", help="for one runner on one case")
    return parser


def sizing(text: str) -> tuple[str, int]:
    workload, n = text.split("=")
    if workload not in {case.workload for case in CASES if case.sizes} or int(n) < 1:
        raise ValueError(text)
    return workload, int(n)


def resized(case: Case, size: str, wanted: dict[str, int]) -> Case:
    return replace(case, sizes=case.sizes | {size: wanted[case.workload]}) if case.workload in wanted else case


def measure(options: argparse.Namespace, results: Results, cases: list[Case], chosen: list[Case], size: str) -> None:
    lock, began = threading.Lock(), time.monotonic()

    def report(result: Result) -> None:
        with lock:
            results.add(result)
            outcome = result.error or duration(result.step_seconds) or "ready"
            line = f"{time.monotonic() - began:4.0f} s  {result.case} in {result.runner} {result.way}"
            print(f"{line.rstrip()}: {outcome[:300]}", file=sys.stderr, flush=True)

    usual = [LUSINE, *NAMES] if options.on == "gpu" else [LUSINE, "taichi"]
    runners = usual if options.runners is None else options.runners
    if LUSINE in runners:
        lusine = Lusine(options.lusine, ["--backend", options.on, *shlex.split(options.options)], options.timeout)
        for case in chosen:
            results.forget(case.name, LUSINE)
        with ThreadPoolExecutor(options.jobs) as pool:
            list(map(report, pool.map(lusine.answer, chosen)))
        for case in chosen:
            report(lusine.time(case, size))
        for program in options.programs:
            results.forget(program, LUSINE)
            report(lusine.program(program, [program]))
    workers = Workers(options.on, options.python, options.timeout, report)
    peers = [peer for peer in NAMES if peer in runners and workers.installed(MODULES.get(peer, peer))]
    theirs = [case for case in cases if any(case.name == each.peers_case for each in chosen)]
    for peer in peers:
        its = [case for case in theirs if not (peer == BASELINE and (case.everyday or case.double))]
        for case in its:
            results.forget(case.name, peer)
        for first in range(0, len(its), options.jobs):
            workers.run(peer, its[first : first + options.jobs], size)

#!/usr/bin/env python3
"""Times the programs in textbook/, and prints each one's share of the speed that its bytes and arithmetic allow.

The exit status is 1 if a program failed or ran out of time.
"""

import argparse
import json
import math
import re
import shlex
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compare.layout import duration

FOLDER = Path(__file__).parent / "textbook"
# This program's rate of operations is taken as the device's.
YARDSTICK = "arithmetic"


@dataclass
class Program:
    """A program at one size, with the least work that its opening comment gives for a step."""

    name: str
    n: int
    bytes: float
    operations: float

    @staticmethod
    def read(name: str, size: str) -> "Program":
        notes = dict(re.findall(r"^// (\w+): (.*)$", (FOLDER / f"{name}.lus").read_text(), re.MULTILINE))
        n = int(dict(each.split() for each in notes["sizes"].split(","))[size])
        least = [eval(notes[work], {"__builtins__": {}, "n": n, "log2": math.log2}) for work in ("bytes", "operations")]
        return Program(name, n, *least)


def main() -> int:
    names = sorted(path.stem for path in FOLDER.glob("*.lus") if path.stem != YARDSTICK)
    parser = arguments()
    options = parser.parse_args()
    if unknown := set(options.programs) - set(names):
        parser.error(f"no program is named {', '.join(sorted(unknown))}; there are {', '.join(names)}")
    size = options.size or options.on
    yardstick = Program.read(YARDSTICK, size)
    try:
        device = bench(yardstick, options)
    except RuntimeError as error:
        parser.exit(1, f"{error}\n")
    copying, computing = device["copy_bytes_per_second"], yardstick.operations / device["step_seconds"]
    print(f"{device['device']}: copies {copying / 1e9:.0f} GB/s, computes {computing / 1e9:.0f} G operations/s\n")
    print("| Program | `n` | A step | Limit | Set by | Share | Dispatches |\n|---|---|---|---|---|---|---|", flush=True)
    shares, reports = {}, {YARDSTICK: device}
    for program in (Program.read(name, size) for name in options.programs or names):
        limit, bound = max((program.bytes / copying, "bytes"), (program.operations / computing, "arithmetic"))
        try:
            report = reports[program.name] = bench(program, options)
        except RuntimeError as error:
            print(f"| {program.name} | {program.n} | {error} | {duration(limit)} | {bound} | | |", flush=True)
            continue
        shares[program.name] = limit / report["step_seconds"]
        cells = [duration(report["step_seconds"]), duration(limit), bound, percent(shares[program.name])]
        print(
            f"| {program.name} | {program.n} | {' | '.join(cells)} | {report['dispatches_per_step']:.3g} |", flush=True
        )
        if options.parts:
            print_parts(report)
        if options.json:
            options.json.write_text(json.dumps({"shares": shares, "reports": reports}))
    if shares:
        mean, worst = statistics.geometric_mean(shares.values()), min(shares, key=lambda name: shares[name])
        print(f"\nGeometric mean of {len(shares)}: {percent(mean)}. Worst: {worst}, {percent(shares[worst])}.")
    return int(len(shares) < len(options.programs or names))


def arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("programs", nargs="*", metavar="PROGRAM", help="names of files in textbook/; all by default")
    add("--on", choices=["gpu", "cpu"], default="gpu")
    add("--size", choices=["gpu", "cpu", "small"], help="which of its sizes each program takes; by default, as --on")
    add("--quick", action="store_true", help="batches of 2 steps instead of 16, so steps share less work")
    add("--parts", action="store_true", help="also prints the time of each set of statements, by their lines")
    add("--lusine", default="lusine", metavar="PATH", help="the command to time")
    add("--options", default="", metavar="TEXT", help="more options for it, as in --options='--threads 1'")
    add("--json", type=Path, metavar="FILE", help="writes the shares and what `lusine bench` said here, as they come")
    add("--timeout", type=float, default=60, metavar="SECONDS", help="for one program")
    return parser


def bench(program: Program, options: argparse.Namespace) -> Any:
    steps = 2 if options.quick and program.name != YARDSTICK else 16
    command = [options.lusine, "bench", str(FOLDER / f"{program.name}.lus"), "--json", f"--backend={options.on}"]
    command += [f"--define=n={program.n}", f"--steps={steps}", *shlex.split(options.options)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=options.timeout, check=False)
    except subprocess.TimeoutExpired as error:
        raise RuntimeError(f"not done in {options.timeout:g} s") from error
    except OSError as error:
        raise RuntimeError(str(error)) from error
    if done.returncode != 0:
        raise RuntimeError(f"status {done.returncode}: {' '.join(done.stderr.split())[:300]}")
    return json.loads(done.stdout)


def print_parts(report: Any) -> None:
    for part in report["statements"]:
        lines = ", ".join(dict.fromkeys(place.split(":")[-2] for place in part["locations"]))
        print(f"| | lines {lines} | {duration(part['seconds'])} | | | | {part['dispatches']:.3g} |", flush=True)


def percent(share: float) -> str:
    return f"{100 * share:.0f}%" if share >= 0.1 else f"{100 * share:.2g}%"


if __name__ == "__main__":
    raise SystemExit(main())

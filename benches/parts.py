#!/usr/bin/env python3
"""Measures what splitting a lattice costs.

`card` times four parts on one GPU beside the whole. `weak` gives each of 1 to 8 single-threaded processes the same
work. `halo` times exchanges between two processes on a GPU, and works out from them what many GPUs would reach. The
exit status is 1 if four parts take 15% longer than the whole, or if 8 processes reach less than 90%.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

WORKLOADS = Path(__file__).parent / "workloads"
# Their usual sizes, and nearly the largest that fit one buffer.
SIDES = [("wave", 8192), ("heat", 512), ("wave", 22528), ("heat", 800)]
MOST_SLOWING = 1.15
LEAST_EFFICIENCY = 0.9
# The best of so many runs of processes counts.
REPEATS = 3

# A flame front, whose time goes to the exponential and not to memory.
FLAME = """
struct site { float heat; float fuel = 1; };
lattice<site, 2> cells(boundary = wrap);
void start() { cells.heat = lusine.random.uniform(index(cells)); }
void main()
{
  for (c in cells) {
    auto burnt = 0.01 * c.fuel * exp(-1 / (0.1 + c.heat)) * exp(-c.fuel);
    c.heat += 0.2 m2 * lusine.lattices.laplacian(cells.heat) + burnt;
    c.fuel += 0.1 m2 * lusine.lattices.laplacian(cells.fuel) - burnt;
  }
}
"""
HEAT = """
struct site { float heat; };
lattice<site, 3> cells(boundary = wrap);
void start() { cells.heat = lusine.random.uniform(index(cells)); }
void main() { cells.heat += 0.125 m2 * lusine.lattices.laplacian(cells.heat); }
"""
# The cells that one GPU has in the model, and the network that it assumes.
SIDE, PLANES = 512, 1792
NETWORK_BYTES_PER_SECOND, NETWORK_LATENCY = 12.5e9, 5e-6


class Bench:
    """Times steps through `lusine bench`."""

    def __init__(self, lusine: str, launcher: str, folder: Path) -> None:
        self.lusine, self.launcher, self.folder = lusine, shlex.split(launcher), folder

    def step(self, program: Path | str, options: str, processes: int = 1) -> float:
        """The seconds that a step of a file, or of source text, takes."""
        if isinstance(program, str):
            text, program = program, self.folder / "program.lus"
            program.write_text(text)
        launcher = [*self.launcher, "-n", str(processes)] if processes > 1 else []
        command = [*launcher, self.lusine, "bench", str(program), "--json", *options.split()]
        return float(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["step_seconds"])


def card(bench: Bench) -> bool:
    print("| Workload | Side | Whole | Four parts | Ratio |\n|---|---|---|---|---|")
    ratios = []
    for name, side in SIDES:
        options = f"--backend gpu --define n={side} --parts"
        whole, split = (bench.step(WORKLOADS / f"{name}.lus", f"{options} {parts}") for parts in [1, 4])
        ratios.append(split / whole)
        print(f"| `{name}` | {side} | {whole * 1e6:.0f} µs | {split * 1e6:.0f} µs | {ratios[-1]:.2f} |", flush=True)
    return max(ratios) <= MOST_SLOWING


def weak(bench: Bench) -> bool:
    """As many lone runs at once show what the machine loses by itself, as when its processors share cores."""
    flame, options = bench.folder / "flame.lus", "--backend cpu --threads 1 --size cells=256x"
    flame.write_text(FLAME)

    def lone(runs: int) -> float:
        with ThreadPoolExecutor(runs) as pool:
            return max(pool.map(lambda _: bench.step(flame, f"{options}1024"), range(runs)))

    print("| Processes | Step | Efficiency | Of as many lone runs |\n|---|---|---|---|")
    one = min(lone(1) for _ in range(REPEATS))
    for processes in [2, 4, 8]:
        times = [
            (bench.step(flame, f"{options}{1024 * processes}", processes), lone(processes)) for _ in range(REPEATS)
        ]
        together, apart = min(pair[0] for pair in times), min(pair[1] for pair in times)
        print(f"| {processes} | {together * 1e6:.0f} µs | {one / together:.0%} | {one / apart:.0%} |", flush=True)
    return one / together >= LEAST_EFFICIENCY


def halo(bench: Bench) -> bool:
    """Each GPU sends and takes two planes a step, however many there are, and computes while the host moves them."""
    size = f"--backend gpu --size cells={SIDE}x{SIDE}x"
    alone = bench.step(HEAT, f"{size}{PLANES}")
    # Two processes keep one GPU busy, so half their time is what each asks of it.
    device = bench.step(HEAT, f"{size}{2 * PLANES}", processes=2) / 2
    # Slabs this thin take almost no time to compute.
    host = bench.step(HEAT, f"{size}32", processes=2)
    network = 2 * 4 * SIDE**2 / NETWORK_BYTES_PER_SECOND + NETWORK_LATENCY
    print(f"A step of {SIDE}² by {PLANES} cells takes {alone * 1e6:.0f} µs, and {device * 1e6:.0f} µs with halos.")
    print(f"Its exchange through the host takes {host * 1e6:.0f} µs.")
    print(f"Model of 8 GPUs in one machine: {alone / max(device, host):.0%}")
    print(f"Model of 512 GPUs, each with 100 Gbit/s: {alone / max(device, host + network):.0%}")
    return True


def main() -> None:
    measures = {"card": card, "weak": weak, "halo": halo}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--lusine", default="lusine", help="the command to time")
    parser.add_argument("--launcher", default="mpiexec", help="MPI's launcher, with its options")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.lusine, arguments.launcher, Path(folder))
        met = [measures[name](bench) for name in arguments.measures]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()

"""Launches the hand-written kernels of `cuda/` through CuPy: one pass a step, with whatever index suits the data."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np

from ..inputs import Inputs
from . import Simulation, Ways, live_sparks

THREADS = 256
SOURCES = Path(__file__).parent / "cuda"


def open_device(on: str, _double: bool) -> str:
    if on != "gpu":
        raise ValueError("CUDA C needs `--on gpu`")
    gc.collect()
    cp.get_default_memory_pool().free_all_blocks()
    return f"CuPy {cp.__version__} on {cp.cuda.runtime.getDeviceProperties(0)['name'].decode()}"


def kernels(workload: str, n: int) -> Callable[..., None]:
    """Gives `launch(kernel, threads, *arguments)` for a workload's file, in which `N` is a constant."""
    code = f"#define N {n}\n" + (SOURCES / "common.cu").read_text() + (SOURCES / f"{workload}.cu").read_text()
    compiled: dict[str, Any] = {}

    def launch(kernel: str, threads: int, *arguments: Any) -> None:
        if kernel not in compiled:
            compiled[kernel] = cp.RawKernel(code, kernel, options=("--use_fast_math",))
        compiled[kernel]((max(1, -(-threads // THREADS)),), (THREADS,), arguments)

    return launch


def wait() -> None:
    cp.cuda.runtime.deviceSynchronize()


def wave(inputs: Inputs, n: int, watch: bool) -> Simulation:
    launch = kernels("wave", n)
    heights = [cp.array(inputs["height"]), cp.zeros((n, n), np.float32)]
    velocity, highest = cp.zeros((n, n), np.float32), cp.zeros(1, np.float32)

    def step(_: int) -> None:
        launch("advance", n * n, *heights, velocity, highest, np.int32(watch))
        heights.reverse()

    return Simulation(step, wait, lambda: [cp.asnumpy(each) for each in (heights[0], velocity, highest)])


def heat(inputs: Inputs, n: int) -> Simulation:
    launch = kernels("heat", n)
    temperatures = [cp.array(inputs["temperature"]), cp.zeros((n, n, n), np.float32)]

    def step(_: int) -> None:
        launch("advance", n * n * -(-n // 8), *temperatures)
        temperatures.reverse()

    return Simulation(step, wait, lambda: [cp.asnumpy(temperatures[0])])


def mixtures(inputs: Inputs, n: int, shuffled: bool, moving: bool) -> Simulation:
    """Parts that stay put are sorted by mixture once, before the timing; parts that move are added with atomics."""
    launch = kernels("mixtures", n)
    density, mixture, fraction, component = map(cp.array, inputs.values())
    totals, mixed = cp.zeros(2 * n, np.float32), cp.zeros(n, np.float32)
    order = cp.argsort(mixture)
    starts = cp.searchsorted(mixture[order], cp.arange(n + 1, dtype=np.int32)).astype(np.int32)
    grouped = (starts, fraction[order], component[order])

    def step(number: int) -> None:
        launch("compress", 1, density, np.int32(number))
        if moving:
            launch("deal", 8 * n, mixture, fraction, component, density, totals, np.int32(number))
            launch("divide", n, totals, mixed)
        else:
            launch("gather", n, *grouped, density, mixed)

    return Simulation(step, wait, lambda: [cp.asnumpy(mixed)])


def springs(inputs: Inputs, n: int) -> Simulation:
    launch = kernels("springs", n)
    position, first, second = map(cp.array, inputs.values())
    velocity = cp.zeros((3, n * n), np.float32)

    def step(_: int) -> None:
        launch("pull", first.size, first, second, position, velocity)
        launch("drift", position.size, position, velocity)

    return Simulation(step, wait, lambda: [cp.asnumpy(position).T, cp.asnumpy(velocity).T])


def crowd(inputs: Inputs, n: int) -> Simulation:
    launch = kernels("crowd", n)
    position, velocity = map(cp.array, inputs.values())
    counts, starts = (cp.zeros(((n + 1) // 2) ** 3 + 1, np.int32) for _ in range(2))
    placed, crowding = cp.zeros((n**3, 4), np.float32), cp.zeros(n**3, np.float32)

    def step(_: int) -> None:
        launch("drift", n**3, position, velocity, counts)
        cp.cumsum(counts, dtype=np.int32, out=starts)
        launch("place", n**3, position, counts, starts, placed)
        launch("weigh", n**3, placed, starts, crowding)

    return Simulation(step, wait, lambda: [cp.asnumpy(crowding)])


def sparks(inputs: Inputs, n: int) -> Simulation:
    launch = kernels("sparks", n)
    position, velocity = (cp.zeros((2, 2 * n), np.float32) for _ in range(2))
    pool = (position, velocity, cp.array(inputs["life"]), cp.zeros(2 * n, np.int32), cp.array([0, n], np.int32))

    def step(number: int) -> None:
        launch("fly", 2 * n, *pool)
        launch("emit", n // 50, *pool, np.int32(number))
        launch("settle", 1, pool[-1])

    return Simulation(step, wait, lambda: live_sparks(cp.asnumpy(position), cp.asnumpy(pool[2])))


def bodies(inputs: Inputs, n: int) -> Simulation:
    launch = kernels("bodies", n)
    packed = np.ascontiguousarray(np.vstack([inputs["position"], inputs["strength"]]).T)
    places, velocity = [cp.array(packed), cp.array(packed)], cp.zeros((n, 4), np.float32)

    def step(_: int) -> None:
        launch("advance", n, *places, velocity)
        places.reverse()

    return Simulation(step, wait, lambda: [cp.asnumpy(each)[:, :3] for each in (places[0], velocity)])


def spectrum(inputs: Inputs, n: int, axes: int) -> Simulation:
    held = [cp.array(inputs["z"].view(np.complex64).reshape((n,) * axes))]

    def step(_: int) -> None:
        held[0] = cp.fft.fftn(held[0])

    return Simulation(step, wait, lambda: [cp.asnumpy(held[0]).view(np.float32).reshape(n**axes, 2)])


WAYS: Ways = {way.__name__: {"by hand": way} for way in (wave, heat, mixtures, springs, crowd, sparks, bodies)}
WAYS["spectrum"] = {"cuFFT": spectrum}

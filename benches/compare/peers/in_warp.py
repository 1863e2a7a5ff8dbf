"""The workloads in Warp, with fast arithmetic: a kernel a pass, atomics to scatter, and on a GPU a graph a step."""

# Warp reads `float(0)` as a variable and `0.0` as a constant, and its annotations are objects.
# ruff: noqa: UP018
# mypy: disable-error-code="untyped-decorator, valid-type, index, attr-defined"

import gc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import warp as wp

from ..inputs import Inputs
from . import Simulation, Ways, live_sparks

wp.config.log_level = wp.LOG_WARNING
Floats, Integers = wp.array(dtype=float), wp.array(dtype=int)
Plane, Cube = wp.array2d(dtype=float), wp.array3d(dtype=float)
Pairs, Triples = wp.array(dtype=wp.vec2), wp.array(dtype=wp.vec3)
kernel = wp.kernel(module="unique", enable_backward=False, module_options={"fast_math": True})


def open_device(on: str, _double: bool) -> str:
    gc.collect()
    wp.set_device("cuda:0" if on == "gpu" else "cpu")
    return f"Warp {wp.__version__} on {wp.get_device().name}"


def simulate(turns: list[Callable[[], object]], read: Callable[[int], list[Any]], graphs: bool = True) -> Simulation:
    """Steps by each of `turns` in turn. `read` is told which comes next. Each runs once before it becomes a graph."""
    ready, taken = list(turns), 0

    def step(_: int) -> None:
        nonlocal taken
        turn = taken % len(turns)
        ready[turn]()
        if graphs and taken < len(turns) and wp.get_device().is_cuda:
            with wp.ScopedCapture(force_module_load=False) as capture:
                turns[turn]()
            ready[turn] = partial(wp.capture_launch, capture.graph)
        taken += 1

    return Simulation(step, wp.synchronize, lambda: read(taken % len(turns)))


def launching(*launches: tuple[Any, Any, list[Any]]) -> Callable[[], object]:
    """Each launch is a kernel, its size and its arguments."""
    return lambda: [wp.launch(*launch) for launch in launches]


def vectors(values: Any) -> Any:
    return wp.array(
        np.ascontiguousarray(values.T), dtype=wp.types.vector(len(values), wp.dtype_from_numpy(values.dtype))
    )


@wp.func
def whole(row: int, stream: int) -> int:
    h = wp.uint32(row) * wp.uint32(0x9E3779B1) + wp.uint32(stream) * wp.uint32(0x85EBCA77)
    h = (h ^ (h >> wp.uint32(15))) * wp.uint32(0x2C1B3C6D)
    h = (h ^ (h >> wp.uint32(12))) * wp.uint32(0x297A2D39)
    return int((h ^ (h >> wp.uint32(15))) >> wp.uint32(8))


@wp.func
def wrap(i: int, n: int) -> int:
    return int(wp.where(i < 0, i + n, wp.where(i >= n, i - n, i)))


@wp.func
def around(f: wp.array2d(dtype=Any), y: int, x: int, n: int) -> Any:
    beside = f[y, wrap(x + 1, n)] + f[y, wrap(x - 1, n)]
    return beside + f[wrap(y + 1, n), x] + f[wrap(y - 1, n), x] - f.dtype(4) * f[y, x]


def wave(inputs: Inputs, n: int, watch: bool) -> Simulation:
    real = wp.dtype_from_numpy(inputs["height"].dtype)
    heights = [wp.array(inputs["height"]), wp.zeros((n, n), real)]
    velocity, highest = wp.zeros((n, n), real), wp.zeros(1, real)
    plane, reals = wp.array2d(dtype=real), wp.array(dtype=real)

    @kernel
    def advance(old: plane, fresh: plane, velocity: plane, highest: reals) -> None:
        y, x = wp.tid()
        speed = velocity[y, x] + real(0.3) * around(old, y, x, n)
        height = old[y, x] + real(0.7) * speed
        velocity[y, x] = speed
        fresh[y, x] = height
        if wp.static(watch):  # noqa: SIM102
            if height > highest[0]:
                wp.atomic_max(highest, 0, height)

    turns = [launching((advance, (n, n), [*both, velocity, highest])) for both in (heights, heights[::-1])]
    return simulate(turns, lambda turn: [heights[turn].numpy(), velocity.numpy(), highest.numpy()])


def heat(inputs: Inputs, n: int) -> Simulation:
    cubes = [wp.array(inputs["temperature"]), wp.zeros((n, n, n))]

    @kernel
    def advance(old: Cube, fresh: Cube) -> None:
        z, y, x = wp.tid()
        total = old[z, y, wp.max(x - 1, 0)] + old[z, y, wp.min(x + 1, n - 1)]
        total += old[z, wp.max(y - 1, 0), x] + old[z, wp.min(y + 1, n - 1), x]
        total += old[wp.max(z - 1, 0), y, x] + old[wp.min(z + 1, n - 1), y, x]
        fresh[z, y, x] = old[z, y, x] + 0.125 * (total - 6.0 * old[z, y, x])

    return simulate(
        [launching((advance, (n, n, n), both)) for both in (cubes, cubes[::-1])], lambda i: [cubes[i].numpy()]
    )


def mixtures(inputs: Inputs, n: int, shuffled: bool, moving: bool) -> Simulation:
    density, mixture, fraction, component = map(wp.array, inputs.values())
    real, pair = density.dtype, wp.types.vector(2, density.dtype)
    reals, pairs = wp.array(dtype=real), wp.array(dtype=pair)
    totals, mixed, steps = wp.zeros(n, pair), wp.zeros(n, real), wp.zeros(1, dtype=int)

    @kernel
    def compress(density: reals, steps: Integers) -> None:
        density[steps[0] % 64] = density[steps[0] % 64] + real(1)
        steps[0] = steps[0] + 1

    @kernel
    def add(
        density: reals, mixture: Integers, fraction: reals, component: Integers, totals: pairs, steps: Integers
    ) -> None:
        part = wp.tid()
        if wp.static(moving):
            mixture[part] = whole(part, 3 + steps[0]) % n
        wp.atomic_add(totals, mixture[part], pair(fraction[part], fraction[part] / density[component[part]]))

    @kernel
    def divide(totals: pairs, mixed: reals) -> None:
        row = wp.tid()
        total = totals[row]
        mixed[row] = wp.where(total[0] == real(0), real(0), total[0] / total[1])
        totals[row] = pair()

    adding = (add, 8 * n, [density, mixture, fraction, component, totals, steps])
    turn = launching((compress, 1, [density, steps]), adding, (divide, n, [totals, mixed]))
    return simulate([turn], lambda _: [mixed.numpy()])


def springs(inputs: Inputs, n: int) -> Simulation:
    position, velocity = vectors(inputs["position"]), wp.zeros(n * n, dtype=wp.vec3)
    first, second = wp.array(inputs["first"]), wp.array(inputs["second"])

    @kernel
    def pull(position: Triples, velocity: Triples, first: Integers, second: Integers) -> None:
        link = wp.tid()
        span = position[second[link]] - position[first[link]]
        kick = 10.0 * (1.0 - 0.01 / wp.length(span)) * span
        wp.atomic_add(velocity, first[link], kick)
        wp.atomic_sub(velocity, second[link], kick)

    pulling = (pull, len(first), [position, velocity, first, second])
    turn = launching(pulling, (drift, n * n, [position, velocity, 0.001]))
    return simulate([turn], lambda _: [position.numpy(), velocity.numpy()])


@kernel
def drift(position: Triples, velocity: Triples, dt: float) -> None:
    row = wp.tid()
    position[row] = position[row] + dt * velocity[row]


def crowd(inputs: Inputs, n: int) -> Simulation:
    """Through Warp's own hash grid, whose building is left out of a graph."""
    position, velocity, crowding = vectors(inputs["position"]), vectors(inputs["velocity"]), wp.zeros(n**3)
    grid = wp.HashGrid(*[n // 2 + 4] * 3)

    @kernel
    def weigh(grid: wp.uint64, position: Triples, crowding: Floats) -> None:
        row = wp.hash_grid_point_id(grid, wp.tid())
        here = position[row]
        total = float(0.0)
        for other in wp.hash_grid_query(grid, here, 2.0):
            near = wp.max(1.0 - wp.length_sq(position[other] - here) * 0.25, 0.0)
            total += near * near * near
        crowding[row] = total

    def turn() -> None:
        wp.launch(drift, n**3, [position, velocity, 0.01])
        grid.build(position, 2.0)
        wp.launch(weigh, n**3, [grid.id, position, crowding])

    return simulate([turn], lambda _: [crowding.numpy()], graphs=False)


def sparks(inputs: Inputs, n: int) -> Simulation:
    """Sparks stay in their slots, and new ones take theirs from a list of the free."""
    life, free = wp.array(inputs["life"]), wp.zeros(2 * n, dtype=int)
    position, velocity = (wp.zeros(2 * n, dtype=wp.vec2) for _ in range(2))
    # The free slots, the slots ever used, and the steps.
    counts, births = wp.array([0, n, 0], dtype=int), n // 50

    @kernel
    def fly(position: Pairs, velocity: Pairs, life: Integers, free: Integers, counts: Integers) -> None:
        slot = wp.tid()
        if life[slot] > 0:
            velocity[slot] = velocity[slot] - wp.vec2(0.0, 0.01 * 9.81)
            position[slot] = position[slot] + 0.01 * velocity[slot]
            life[slot] = life[slot] - 1
            if life[slot] == 0:
                free[wp.atomic_add(counts, 0, 1)] = slot

    @kernel
    def bear(position: Pairs, velocity: Pairs, life: Integers, free: Integers, counts: Integers) -> None:
        born = wp.tid()
        spare = counts[0] - 1 - born
        slot = counts[1] - 1 - spare
        if spare >= 0:
            slot = free[spare]
        position[slot] = wp.vec2()
        velocity[slot] = wp.vec2((float(whole(born, 2 * counts[2] + 1)) / 16777216.0 - 0.5) * 2.0, 5.0)
        life[slot] = 1 + whole(born, 2 * counts[2] + 2) % 99

    @kernel
    def count(counts: Integers) -> None:
        counts[1] = counts[1] + wp.max(births - counts[0], 0)
        counts[0] = wp.max(counts[0] - births, 0)
        counts[2] = counts[2] + 1

    pool = [position, velocity, life, free, counts]
    turn = launching((fly, 2 * n, pool), (bear, births, pool), (count, 1, [counts]))
    return simulate([turn], lambda _: live_sparks(position.numpy().T, life.numpy()))


def bodies(inputs: Inputs, n: int) -> Simulation:
    position, strength = vectors(inputs["position"]), wp.array(inputs["strength"])
    real, triple, velocity = strength.dtype, position.dtype, wp.zeros_like(position)
    reals, triples = wp.array(dtype=real), wp.array(dtype=triple)

    @kernel
    def attract(position: triples, velocity: triples, strength: reals) -> None:
        row = wp.tid()
        here = position[row]
        pull = triple()
        for other in range(n):
            apart = position[other] - here
            inverse = real(1) / wp.sqrt(wp.length_sq(apart) + real(0.01))
            pull += strength[other] * inverse * inverse * inverse * apart
        velocity[row] = velocity[row] + real(0.001) * pull

    @kernel
    def move(position: triples, velocity: triples) -> None:
        row = wp.tid()
        position[row] = position[row] + real(0.001) * velocity[row]

    turn = launching((attract, n, [position, velocity, strength]), (move, n, [position, velocity]))
    return simulate([turn], lambda _: [position.numpy(), velocity.numpy()])


WAYS: Ways = {
    "wave": {"two buffers": wave},
    "heat": {"two buffers": heat},
    "mixtures": {"atomics": mixtures},
    "springs": {"atomics": springs},
    "crowd": {"hash grid": crowd},
    "sparks": {"free list": sparks},
    "bodies": {"plain": bodies},
}

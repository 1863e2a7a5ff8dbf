"""The workloads in Taichi, with its default fast arithmetic: fields, one kernel a step, and atomics to scatter."""

# Taichi refuses a kernel that is annotated as returning None.
# mypy: disable-error-code="no-untyped-def, no-untyped-call, untyped-decorator"

from functools import partial
from typing import Any

import numpy as np
import taichi as ti

from ..inputs import Inputs
from . import Simulation, Ways, live_sparks

Field: Any = ti.template()


def open_device(on: str, double: bool) -> str:
    arch = ti.cuda if on == "gpu" else ti.cpu
    ti.init(arch=arch, default_fp=ti.f64 if double else ti.f32, enable_fallback=False, offline_cache=False)
    return f"Taichi {'.'.join(map(str, ti.__version__))}"


def scalars(values: Any) -> Any:
    field = ti.field(ti.i32 if values.dtype == np.int32 else float, values.shape)
    field.from_numpy(values)
    return field


def vectors(values: Any, layout: Any = ti.Layout.AOS) -> Any:
    field = ti.Vector.field(values.shape[0], float, values.shape[1], layout=layout)
    field.from_numpy(np.ascontiguousarray(values.T))
    return field


@ti.func
def whole(row: ti.i32, stream: ti.i32) -> ti.i32:
    h = ti.u32(row) * ti.u32(0x9E3779B1) + ti.u32(stream) * ti.u32(0x85EBCA77)
    h = (h ^ (h >> 15)) * ti.u32(0x2C1B3C6D)
    h = (h ^ (h >> 12)) * ti.u32(0x297A2D39)
    return ti.i32((h ^ (h >> 15)) >> 8)


def wave(inputs: Inputs, n: int, watch: bool) -> Simulation:
    heights = [scalars(inputs["height"]), ti.field(float, (n, n))]
    velocity, highest = ti.field(float, (n, n)), ti.field(float, ())

    @ti.kernel
    def advance(old: Field, new: Field):
        for y, x in old:
            across = old[y, ti.select(x == 0, n - 1, x - 1)] + old[y, ti.select(x == n - 1, 0, x + 1)]
            along = old[ti.select(y == 0, n - 1, y - 1), x] + old[ti.select(y == n - 1, 0, y + 1), x]
            speed = velocity[y, x] + 0.3 * (across + along - 4 * old[y, x])
            height = old[y, x] + 0.7 * speed
            velocity[y, x], new[y, x] = speed, height
            if ti.static(watch):
                ti.atomic_max(highest[None], height)

    def step(_: int) -> None:
        advance(*heights)
        heights.reverse()

    return Simulation(step, ti.sync, lambda: [heights[0].to_numpy(), velocity.to_numpy(), highest[None]])


def heat(inputs: Inputs, n: int) -> Simulation:
    temperatures = [scalars(inputs["temperature"]), ti.field(float, (n, n, n))]

    @ti.kernel
    def advance(old: Field, new: Field):
        for z, y, x in old:
            around = old[z, y, ti.max(x - 1, 0)] + old[z, y, ti.min(x + 1, n - 1)]
            around += old[z, ti.max(y - 1, 0), x] + old[z, ti.min(y + 1, n - 1), x]
            around += old[ti.max(z - 1, 0), y, x] + old[ti.min(z + 1, n - 1), y, x]
            new[z, y, x] = old[z, y, x] + 0.125 * (around - 6 * old[z, y, x])

    def step(_: int) -> None:
        advance(*temperatures)
        temperatures.reverse()

    return Simulation(step, ti.sync, lambda: [temperatures[0].to_numpy()])


def mixtures(inputs: Inputs, n: int, shuffled: bool, moving: bool) -> Simulation:
    density, mixture, fraction, component = map(scalars, inputs.values())
    totals, mixed = ti.Vector.field(2, float, n), ti.field(float, n)

    @ti.kernel
    def step(number: ti.i32):
        density[number % 64] += 1
        for part in fraction:
            if ti.static(moving):
                mixture[part] = whole(part, 4 + number) % n
            totals[mixture[part]] += ti.Vector([fraction[part], fraction[part] / density[component[part]]])
        for row in mixed:
            mass, volume = totals[row]
            mixed[row] = ti.select(mass == 0, 0, mass / volume)
            totals[row] = ti.Vector([0.0, 0.0])

    return Simulation(step, ti.sync, lambda: [mixed.to_numpy()])


def springs(inputs: Inputs, n: int, layout: Any) -> Simulation:
    position, velocity = vectors(inputs["position"], layout), ti.Vector.field(3, float, n * n, layout=layout)
    first, second = scalars(inputs["first"]), scalars(inputs["second"])

    @ti.kernel
    def advance():
        for link in first:
            span = position[second[link]] - position[first[link]]
            kick = 0.1 * 100 * (1 - 0.01 / span.norm()) * span
            velocity[first[link]] += kick
            velocity[second[link]] -= kick
        for knot in position:
            position[knot] = position[knot] + 0.001 * velocity[knot]

    return Simulation(lambda _: advance(), ti.sync, lambda: [position.to_numpy(), velocity.to_numpy()])


def crowd(inputs: Inputs, n: int) -> Simulation:
    """A counting sort into cells as wide as the reach; a particle that leaves the box counts in the nearest cell."""
    side = (n + 1) // 2
    position, velocity = vectors(inputs["position"]), vectors(inputs["velocity"])
    placed, origin, crowding = ti.Vector.field(3, float, n**3), ti.field(ti.i32, n**3), ti.field(float, n**3)
    counts, starts = ti.field(ti.i32, (side, side, side)), ti.field(ti.i32, (side, side, side + 1))
    in_line, in_plane = ti.field(ti.i32, (side, side)), ti.field(ti.i32, side)

    @ti.func
    def cell_of(point: ti.math.vec3) -> ti.math.ivec3:
        return ti.min(ti.max(ti.floor(point * 0.5, ti.i32), 0), side - 1)

    @ti.kernel
    def sort():
        for particle in position:
            position[particle] = position[particle] + 0.01 * velocity[particle]
            counts[cell_of(position[particle])] += 1
        for plane in in_plane:
            in_plane[plane] = 0
        for plane, line in in_line:
            total = 0
            for cell in range(side):
                total += counts[plane, line, cell]
            in_line[plane, line] = total
            in_plane[plane] += total
        for plane, line in in_line:
            before = 0
            for other in range(side):
                before += ti.select(other < plane, in_plane[other], 0)
                before += ti.select(other < line, in_line[plane, other], 0)
            for cell in range(side):
                starts[plane, line, cell] = before
                before += counts[plane, line, cell]
            starts[plane, line, side] = before
        for particle in position:
            home = cell_of(position[particle])
            slot = starts[home] + ti.atomic_sub(counts[home], 1) - 1
            placed[slot], origin[slot] = position[particle], particle

    @ti.kernel
    def weigh():
        for slot in placed:
            here = placed[slot]
            low, high = ti.max(cell_of(here) - 1, 0), ti.min(cell_of(here) + 2, side)
            total = 0.0
            for plane in range(low[0], high[0]):
                for line in range(low[1], high[1]):
                    for other in range(starts[plane, line, low[2]], starts[plane, line, high[2]]):
                        total += ti.max(1 - (placed[other] - here).norm_sqr() * 0.25, 0) ** 3
            crowding[origin[slot]] = total

    return Simulation(lambda _: (sort(), weigh()), ti.sync, lambda: [crowding.to_numpy()])


def sparks(inputs: Inputs, n: int) -> Simulation:
    """Sparks stay in their slots, and new ones take theirs from a list of the free."""
    life, free = scalars(inputs["life"]), ti.field(ti.i32, 2 * n)
    position, velocity = (ti.Vector.field(2, float, 2 * n, layout=ti.Layout.SOA) for _ in range(2))
    free_count, used = ti.field(ti.i32, ()), ti.field(ti.i32, ())
    used[None] = n

    @ti.kernel
    def step(number: ti.i32):
        for slot in range(used[None]):
            if life[slot] > 0:
                velocity[slot].y = velocity[slot].y - 0.01 * 9.81
                position[slot] = position[slot] + 0.01 * velocity[slot]
                life[slot] = life[slot] - 1
                if life[slot] == 0:
                    free[ti.atomic_add(free_count[None], 1)] = slot
        for born in range(n // 50):
            spare = free_count[None] - 1 - born
            slot = used[None] - 1 - spare
            if spare >= 0:
                slot = free[spare]
            position[slot] = ti.Vector([0.0, 0.0])
            velocity[slot] = ti.Vector([(whole(born, 2 * number + 1) / 16777216.0 - 0.5) * 2, 5.0])
            life[slot] = 1 + whole(born, 2 * number + 2) % 99
        used[None] += ti.max(n // 50 - free_count[None], 0)
        free_count[None] = ti.max(free_count[None] - n // 50, 0)

    return Simulation(step, ti.sync, lambda: live_sparks(position.to_numpy().T, life.to_numpy()))


def bodies(inputs: Inputs, n: int, unrolled: int) -> Simulation:
    body, velocity = vectors(np.vstack([inputs["position"], inputs["strength"]])), ti.Vector.field(3, float, n)

    @ti.func
    def attraction(other: Field, here: Field):
        apart = other.xyz - here
        return other.w * ti.rsqrt(apart.norm_sqr() + 0.01) ** 3 * apart

    @ti.kernel
    def advance():
        for row in velocity:
            here, pull = body[row].xyz, ti.Vector([0.0, 0.0, 0.0])
            for run in range(n // unrolled):
                for other in ti.static(range(unrolled)):
                    pull += attraction(body[run * unrolled + other], here)
            for other in ti.static(range(n - n % unrolled, n)):
                pull += attraction(body[other], here)
            velocity[row] = velocity[row] + 0.001 * pull
        for row in velocity:
            body[row].xyz = body[row].xyz + 0.001 * velocity[row]

    return Simulation(lambda _: advance(), ti.sync, lambda: [body.to_numpy()[:, :3], velocity.to_numpy()])


def tiny(inputs: Inputs) -> Simulation:
    """The whole step is one serial task, so its time is that of one launch."""
    level, source, sink = map(scalars, inputs.values())
    flow, highest, failed = ti.field(float, 5), ti.field(float, ()), ti.field(ti.i32, ())

    @ti.kernel
    def advance():
        for pipe in ti.static(range(5)):
            flow[pipe] += 0.02 * (level[source[pipe]] - level[sink[pipe]])
        for pipe in ti.static(range(5)):
            level[sink[pipe]] += 0.01 * flow[pipe]
            level[source[pipe]] -= 0.01 * flow[pipe]
        highest[None] = ti.max(level[0], level[1], level[2], level[3])
        if highest[None] >= 8:
            failed[None] = 1

    return Simulation(lambda _: advance(), ti.sync, lambda: [level.to_numpy(), highest[None]])


WAYS: Ways = {
    "wave": {"two buffers": wave},
    "heat": {"two buffers": heat},
    "mixtures": {"atomics": mixtures},
    "springs": {"by row": partial(springs, layout=ti.Layout.AOS), "by axis": partial(springs, layout=ti.Layout.SOA)},
    "crowd": {"counting sort": crowd},
    "sparks": {"free list": sparks},
    "bodies": {"plain": partial(bodies, unrolled=1), "unrolled": partial(bodies, unrolled=8)},
    "tiny": {"one launch": tiny},
}

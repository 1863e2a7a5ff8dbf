"""The programs of this folder in Warp. Its tape needs new arrays for every step, so all states are kept."""

# Warp's annotations are objects.
# mypy: disable-error-code="untyped-decorator, valid-type, index, attr-defined"

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp


@dataclass
class Problem:
    run: Callable[[], None]
    """Launches every step, and the kernel that adds up `loss`."""
    loss: Any
    varied: Any


def states(first: Any, dtype: Any, steps: int) -> list[Any]:
    array = wp.array(first, dtype=dtype, requires_grad=True)
    return [array, *(wp.zeros_like(array) for _ in range(steps))]


@wp.kernel
def wave_step(
    height: wp.array2d[float],
    velocity: wp.array2d[float],
    pull: wp.array2d[float],
    next_height: wp.array2d[float],
    next_velocity: wp.array2d[float],
) -> None:
    y, x = wp.tid()
    n = height.shape[0]
    across = height[y, wp.where(x == 0, n, x) - 1] + height[y, wp.where(x == n - 1, 0, x + 1)]
    along = height[wp.where(y == 0, n, y) - 1, x] + height[wp.where(y == n - 1, 0, y + 1), x]
    here = height[y, x]
    v = velocity[y, x] + pull[y, x] * (across + along - 4.0 * here)
    next_velocity[y, x] = v
    next_height[y, x] = here + 0.7 * v


@wp.kernel
def wave_loss(height: wp.array2d[float], loss: wp.array[float]) -> None:
    y, x = wp.tid()
    wp.atomic_add(loss, 0, height[y, x] * height[y, x])


def wave(n: int, steps: int, place: str) -> Problem:
    along = np.arange(n, dtype=np.float32)
    heights = states(np.outer(np.cos(0.03 * along), np.sin(0.05 * along)), float, steps)
    velocities = states(np.zeros((n, n)), float, steps)
    pull = wp.full((n, n), 0.3, requires_grad=place == "cells.pull")
    loss = wp.zeros(1, requires_grad=True)

    def run() -> None:
        for k in range(steps):
            wp.launch(wave_step, (n, n), [heights[k], velocities[k], pull], [heights[k + 1], velocities[k + 1]])
        wp.launch(wave_loss, (n, n), [heights[-1]], [loss])

    return Problem(run, loss, pull if place == "cells.pull" else heights[0])


@wp.kernel
def pull_knots(ends: wp.array[wp.vec2i], position: wp.array[wp.vec3], force: wp.array[wp.vec3]) -> None:
    link = ends[wp.tid()]
    span = position[link[1]] - position[link[0]]
    pull = (1.0 - 0.9 / wp.length(span)) * span
    wp.atomic_add(force, link[0], pull)
    wp.atomic_sub(force, link[1], pull)


@wp.kernel
def move_knots(
    position: wp.array[wp.vec3],
    velocity: wp.array[wp.vec3],
    force: wp.array[wp.vec3],
    next_position: wp.array[wp.vec3],
    next_velocity: wp.array[wp.vec3],
) -> None:
    i = wp.tid()
    v = velocity[i] + 0.02 * force[i]
    next_velocity[i] = v
    next_position[i] = position[i] + 0.02 * v


@wp.kernel
def springs_loss(position: wp.array[wp.vec3], loss: wp.array[float]) -> None:
    z = position[wp.tid()][2]
    wp.atomic_add(loss, 0, z * z)


def springs(n: int, steps: int, place: str) -> Problem:
    y, x = np.divmod(np.arange(n * n), n)
    across, down = np.flatnonzero(x < n - 1), np.arange(n * (n - 1))
    pairs = np.stack([np.concatenate([across, down]), np.concatenate([across + 1, down + n])], 1)
    ends, loss = wp.array(pairs, dtype=wp.vec2i), wp.zeros(1, requires_grad=True)
    positions = states(np.stack([x, y, np.sin(0.3 * x) * np.cos(0.2 * y)], 1), wp.vec3, steps)
    velocities, forces = (states(np.zeros((n * n, 3)), wp.vec3, steps) for _ in range(2))

    def run() -> None:
        for k in range(steps):
            forces[k].zero_()
            wp.launch(pull_knots, len(pairs), [ends, positions[k]], [forces[k]])
            wp.launch(
                move_knots, n * n, [positions[k], velocities[k], forces[k]], [positions[k + 1], velocities[k + 1]]
            )
        wp.launch(springs_loss, n * n, [positions[-1]], [loss])

    return Problem(run, loss, positions[0])


@wp.func
def spline(f: float, i: int) -> float:
    edge = wp.where(i == 0, 1.5 - f, f - 0.5)
    return float(wp.where(i == 1, 0.75 - (f - 1.0) * (f - 1.0), 0.5 * edge * edge))


@wp.kernel
def to_grid(
    x: wp.array[wp.vec2], v: wp.array[wp.vec2], c: wp.array[wp.mat22], j: wp.array[float], load: wp.array2d[wp.vec3]
) -> None:
    p, n = wp.tid(), load.shape[0]
    side = float(n)
    base = wp.vec2i(x[p] * side - wp.vec2(0.5))
    f = x[p] * side - wp.vec2(base)
    affine, speed, pressure = c[p], v[p], 0.0256 * 400.0 * side * (j[p] - 1.0)
    for i in range(3):
        for k in range(3):
            apart = (wp.vec2(float(i), float(k)) - f) / side
            push = speed + affine * apart - pressure * apart
            weight = spline(f[0], i) * spline(f[1], k)
            wp.atomic_add(load, (base[1] + k) % n, (base[0] + i) % n, weight * wp.vec3(push[0], push[1], 1.0))


@wp.kernel
def move_grid(load: wp.array2d[wp.vec3], flow: wp.array2d[wp.vec2]) -> None:
    y, x = wp.tid()
    here = load[y, x]
    flow[y, x] = wp.vec2(here[0], here[1]) / (here[2] + 1e-4)


@wp.kernel
def to_points(
    x: wp.array[wp.vec2],
    j: wp.array[float],
    flow: wp.array2d[wp.vec2],
    next_x: wp.array[wp.vec2],
    next_v: wp.array[wp.vec2],
    next_c: wp.array[wp.mat22],
    next_j: wp.array[float],
) -> None:
    p, n = wp.tid(), flow.shape[0]
    side = float(n)
    base = wp.vec2i(x[p] * side - wp.vec2(0.5))
    f = x[p] * side - wp.vec2(base)
    v, c, dt = wp.vec2(), wp.mat22(), 0.0256 / side
    for i in range(3):
        for k in range(3):
            there = spline(f[0], i) * spline(f[1], k) * flow[(base[1] + k) % n, (base[0] + i) % n]
            v += there
            c += 4.0 * side * wp.outer(there, wp.vec2(float(i), float(k)) - f)
    next_x[p] = x[p] + dt * v
    next_v[p] = v
    next_c[p] = c
    next_j[p] = j[p] * (1.0 + dt * wp.trace(c))


@wp.kernel
def points_loss(v: wp.array[wp.vec2], loss: wp.array[float]) -> None:
    wp.atomic_add(loss, 0, wp.length_sq(v[wp.tid()]))


def points(n: int, steps: int, place: str) -> Problem:
    start = 0.25 + 0.5 / n * (np.stack(np.divmod(np.arange(n * n), n)[::-1], 1) + 0.3)
    x = states(start, wp.vec2, steps)
    v = states(np.stack([0.5 - start[:, 1], start[:, 0] - 0.5], 1), wp.vec2, steps)
    c, j = states(np.zeros((n * n, 2, 2)), wp.mat22, steps), states(np.ones(n * n), float, steps)
    loads, flows = states(np.zeros((n, n, 3)), wp.vec3, steps), states(np.zeros((n, n, 2)), wp.vec2, steps)
    loss = wp.zeros(1, requires_grad=True)

    def run() -> None:
        for k in range(steps):
            loads[k].zero_()
            wp.launch(to_grid, n * n, [x[k], v[k], c[k], j[k]], [loads[k]])
            wp.launch(move_grid, (n, n), [loads[k]], [flows[k]])
            wp.launch(to_points, n * n, [x[k], j[k], flows[k]], [x[k + 1], v[k + 1], c[k + 1], j[k + 1]])
        wp.launch(points_loss, n * n, [v[-1]], [loss])

    return Problem(run, loss, v[0])

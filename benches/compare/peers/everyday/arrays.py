"""Steps of the everyday workloads on whole arrays, which JAX and PyTorch share. `xp` is `jax.numpy` or `torch`."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from ...inputs import DIRECTIONS, Inputs, settled
from .. import Simulation, Ways, by_cell


def around(xp: Any, f: Any) -> Any:
    return xp.roll(f, 1, 0) + xp.roll(f, -1, 0) + xp.roll(f, 1, 1) + xp.roll(f, -1, 1) - 4 * f


def lbm(xp: Any, *old: Any) -> Any:
    f = [xp.roll(part, way[::-1], (0, 1, 2)) for part, way in zip(old, DIRECTIONS, strict=True)]
    rho = sum(f)
    u = [sum(f[q] * DIRECTIONS[q][axis] for q in range(19) if DIRECTIONS[q][axis]) / rho for axis in range(3)]
    return tuple(f[q] + 1.7 * (settled(q, rho, *u) - f[q]) for q in range(19))


def maxwell(xp: Any, *fields: Any) -> Any:
    def turned(a: Sequence[Any], b: Sequence[Any], way: int) -> list[Any]:
        def change(part: int, axis: int) -> Any:
            return xp.roll(a[part % 3], -way, 2 - axis % 3) - a[part % 3]

        return [b[k] - 0.5 * (change(k + 2, k + 1) - change(k + 1, k + 2)) for k in range(3)]

    h = turned(fields[:3], fields[3:], 1)
    return *turned(h, fields[:3], -1), *h


def spots(xp: Any, u: Any, v: Any) -> Any:
    made = u * v * v
    return u + 0.16 * around(xp, u) - made + 0.035 * (1 - u), v + 0.08 * around(xp, v) + made - 0.1 * v


def clusters(xp: Any, centres: Any, points: Any, numbers: Any) -> Any:
    squares: Any = sum((points[axis][None] - centres[axis][:, None]) ** 2 for axis in range(3))
    mine = squares.argmin(0)[None] == numbers[:, None]
    return (xp.stack([xp.where(mine, points[axis][None], 0).sum(1) for axis in range(3)]) / mine.sum(1),)


def jelly(xp: Any, whole: Callable[[Any], Any], added: Callable[..., Any], n: int, *columns: Any) -> Any:
    """`whole` rounds to integers, and `added(grid, cells, values)` scatters."""
    x, v, c, j, numbers = columns[:2], columns[2:4], (columns[4:6], columns[6:8]), columns[8], columns[9]
    dx, dt, volume = 1 / n, 0.0256 / n, 0.25 / n**2
    base = [whole(axis * n - 0.5) for axis in x]
    f = [x[axis] * n - base[axis] for axis in range(2)]
    spline = [(0.5 * (1.5 - g) ** 2, 0.75 - (g - 1) ** 2, 0.5 * (g - 0.5) ** 2) for g in f]
    nodes = [
        ((base[1] + k) * n + base[0] + i, spline[0][i] * spline[1][k], (i - f[0], k - f[1]))
        for i, k in product(range(3), range(3))
    ]
    got = [xp.zeros_like(numbers, dtype=xp.float32) for _ in range(3)]
    for cell, weight, apart in nodes:
        for axis in range(2):
            carried = v[axis] + dx * (c[axis][0] * apart[0] + c[axis][1] * apart[1])
            got[axis] = added(got[axis], cell, weight * volume * (carried - dt * 1600 * n * (j - 1) * apart[axis]))
        got[2] = added(got[2], cell, weight * volume)
    speeds = []
    for axis, here in enumerate((numbers % n, numbers // n)):
        u = xp.where(got[2] > 0, got[axis] / got[2], 0) - axis * dt * 9.8
        speeds.append(xp.where((here < 3) & (u < 0) | (here > n - 3) & (u > 0), 0, u))
    there = [[(weight * axis[cell], apart) for cell, weight, apart in nodes] for axis in speeds]
    u = [sum(part for part, _ in axis) for axis in there]
    m = [4 * n * sum(part * apart[along] for part, apart in axis) for axis in there for along in range(2)]
    return x[0] + dt * u[0], x[1] + dt * u[1], *u, *m, j * (1 + dt * (m[0] + m[3]))


def ways(xp: Any, simulate: Callable[..., Simulation], whole: Callable[[Any], Any], added: Callable[..., Any]) -> Ways:
    """All but `gradients`, through a peer's `simulate(advance, state, read, fixed)`."""

    def fluid(inputs: Inputs, n: int) -> Simulation:
        return simulate(lambda *f: lbm(xp, *f), (*inputs["f"],), lambda *f: [by_cell(f)])

    def light(inputs: Inputs, n: int) -> Simulation:
        state = tuple(inputs["ez"] if part == 2 else np.zeros((n, n, n), np.float32) for part in range(6))
        return simulate(lambda *fields: maxwell(xp, *fields), state, lambda *f: [by_cell(f[:3]), by_cell(f[3:])])

    def reaction(inputs: Inputs, n: int) -> Simulation:
        return simulate(lambda u, v: spots(xp, u, v), (np.ones((n, n), np.float32), inputs["v"]), lambda u, v: [u, v])

    def means(inputs: Inputs, n: int) -> Simulation:
        state, fixed = (inputs["place"][:, :16],), (inputs["place"], np.arange(16, dtype=np.int32))
        return simulate(lambda *arrays: clusters(xp, *arrays), state, lambda centres: [centres.T], fixed)

    def points(inputs: Inputs, n: int) -> Simulation:
        state = (*inputs["x"], *inputs["v"], *np.zeros((4, 2 * n * n), np.float32), np.ones(2 * n * n, np.float32))
        return simulate(
            lambda *columns: jelly(xp, whole, added, n, *columns),
            state,
            lambda *columns: [by_cell(columns[:2]), by_cell(columns[2:4])],
            (np.arange(n * n, dtype=np.int32),),
        )

    return {
        "lbm": {"roll": fluid},
        "maxwell": {"roll": light},
        "spots": {"roll": reaction},
        "clusters": {"masks": means},
        "jelly": {"scatter": points},
    }

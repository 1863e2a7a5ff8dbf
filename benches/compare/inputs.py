"""The state that each workload's `start` makes, as NumPy arrays for the peers to upload."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cases import Case, Defines

Inputs = dict[str, NDArray[np.floating[Any]] | NDArray[np.int32]]

ROWS_IN_CACHE = 1 << 16

# The nineteen directions of `lbm`, as x, y and z, and their weights.
DIRECTIONS = [(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
DIRECTIONS += [(1, 1, 0), (-1, -1, 0), (1, 0, 1), (-1, 0, -1), (0, 1, 1), (0, -1, -1)]
DIRECTIONS += [(1, -1, 0), (-1, 1, 0), (1, 0, -1), (-1, 0, 1), (0, 1, -1), (0, -1, 1)]
WEIGHTS = [1 / 3] + [1 / 18] * 6 + [1 / 36] * 12
# The distance between the `atoms` at the start, and that at which they stop pulling.
PITCH, CUTOFF = 1.0580784, 2.5


def whole(rows: int, stream: int) -> NDArray[np.int32]:
    """`noise.whole` of the rows from 0 up to `rows`."""
    values = np.arange(rows, dtype=np.uint32)
    for first in range(0, rows, ROWS_IN_CACHE):
        h = values[first : first + ROWS_IN_CACHE]
        h *= np.uint32(0x9E3779B1)
        h += np.uint32(stream * 0x85EBCA77 % 2**32)
        h[:] = (h ^ (h >> 15)) * np.uint32(0x2C1B3C6D)
        h[:] = (h ^ (h >> 12)) * np.uint32(0x297A2D39)
        h[:] = (h ^ (h >> 15)) >> 8
    return values.view(np.int32)


def share(rows: int, stream: int, scale: float = 1, offset: float = 0) -> NDArray[np.float32]:
    """`offset + scale * noise.share`."""
    values = whole(rows, stream).astype(np.float32)
    values *= np.float32(scale / 2**24)
    values += np.float32(offset)
    return values


def scatter(rows: int, stream: int, scale: float = 1, offset: float = 0) -> NDArray[np.float32]:
    return np.stack([share(rows, stream + axis, scale, offset) for axis in range(3)])


def wave(n: int, _: Defines) -> Inputs:
    return {"height": share(n * n, 0, offset=-0.5).reshape(n, n)}


def heat(n: int, _: Defines) -> Inputs:
    return {"temperature": share(n**3, 0, 40, 280).reshape(n, n, n)}


def mixtures(n: int, defines: Defines) -> Inputs:
    return {
        "density": share(64, 0, 7000, 500),
        "mixture": whole(8 * n, 1) % n if defines["shuffled"] else np.arange(8 * n, dtype=np.int32) // 8,
        "fraction": share(8 * n, 2, offset=0.01),
        "component": whole(8 * n, 3) % 64,
    }


def springs(n: int, _: Defines) -> Inputs:
    knots = np.arange(n * n, dtype=np.int32).reshape(n, n)
    grid = np.stack([knots.ravel() % n, knots.ravel() // n, share(n * n, 0, 0.2)]).astype(np.float32)
    return {
        "position": grid * np.float32(0.01),
        "first": np.concatenate([knots[:, :-1].ravel(), knots[:-1].ravel()]),
        "second": np.concatenate([knots[:, 1:].ravel(), knots[1:].ravel()]),
    }


def crowd(n: int, _: Defines) -> Inputs:
    return {"position": scatter(n**3, 0, n), "velocity": scatter(n**3, 3, offset=-0.5)}


def sparks(n: int, _: Defines) -> Inputs:
    """Peers keep a pool of 2n slots, in which a life of 0 marks a free one."""
    return {"life": np.concatenate([1 + whole(n, 0) % 99, np.zeros(n, np.int32)])}


def bodies(n: int, _: Defines) -> Inputs:
    return {"position": scatter(n, 0), "strength": share(n, 3, offset=0.5) / np.float32(n)}


def tiny(_n: int, _: Defines) -> Inputs:
    return {
        "level": np.array([4, 1, 0, 3], np.float32),
        "from": np.array([0, 1, 2, 3, 0], np.int32),
        "to": np.array([1, 2, 3, 0, 2], np.int32),
    }


def settled(q: int, rho: Any, x: Any, y: Any, z: Any) -> Any:
    """The equilibrium of `lbm` in one direction, on any kind of array."""
    along = 3 * (DIRECTIONS[q][0] * x + DIRECTIONS[q][1] * y + DIRECTIONS[q][2] * z)
    return WEIGHTS[q] * rho * (1 + along + 0.5 * along * along - 1.5 * (x * x + y * y + z * z))


def lbm(n: int, _: Defines) -> Inputs:
    angles = np.arange(n, dtype=np.float32) * np.float32(2 * np.pi / n)
    z, y, x = np.meshgrid(angles, angles, angles, indexing="ij", sparse=True)
    u, v = 0.05 * np.sin(x) * np.cos(y) * np.cos(z), -0.05 * np.cos(x) * np.sin(y) * np.cos(z)
    return {"f": np.stack([settled(q, 1, u, v, 0) for q in range(19)], dtype=np.float32)}


def maxwell(n: int, _: Defines) -> Inputs:
    return {"ez": share(n**3, 0, offset=-0.5).reshape(n, n, n)}


def spots(n: int, _: Defines) -> Inputs:
    return {"v": share(n * n, 0, 0.5).reshape(n, n)}


def gradients(n: int, _: Defines) -> Inputs:
    return {"b": share(n * n, 0, offset=-0.5).reshape(n, n)}


def diffusion(n: int, defines: Defines) -> Inputs:
    return gradients(n, defines)


def poisson(n: int, defines: Defines) -> Inputs:
    return {"b": share(n ** defines["axes"], 0, offset=-0.5).reshape((n,) * defines["axes"])}


def clusters(n: int, _: Defines) -> Inputs:
    return {"place": scatter(n, 0)}


def jelly(n: int, _: Defines) -> Inputs:
    x = np.stack([share(2 * n * n, axis, 0.7, 0.15) for axis in range(2)])
    return {"x": x, "v": np.stack([0.5 - x[1], x[0] - 0.5], dtype=np.float32)}


def splash(n: int, defines: Defines) -> Inputs:
    x = np.stack([share(n ** defines["axes"], axis, 0.5, 0.25) for axis in range(defines["axes"])])
    v = np.zeros_like(x)
    v[0], v[1] = 0.5 - x[1], x[0] - 0.5
    return {"x": x, "v": v}


def spectrum(n: int, defines: Defines) -> Inputs:
    return {"z": np.stack([share(n ** defines["axes"], part, offset=-0.5) for part in range(2)], axis=-1)}


def atoms(n: int, _: Defines) -> Inputs:
    sites = np.indices((n, n, n), np.float32).reshape(3, -1)[::-1]
    return {"position": sites * np.float32(PITCH) + scatter(n**3, 0, 0.1, -0.05), "velocity": scatter(n**3, 3, 4, -2)}


# A column of vectors has the shape (3, rows).
STARTS: dict[str, Callable[[int, Defines], Inputs]] = {
    make.__name__: make
    for make in (
        wave,
        heat,
        mixtures,
        springs,
        crowd,
        sparks,
        bodies,
        tiny,
        lbm,
        maxwell,
        spots,
        gradients,
        diffusion,
        poisson,
        clusters,
        jelly,
        splash,
        atoms,
        spectrum,
    )
}


def start(case: Case, defines: Defines) -> Inputs:
    inputs = STARTS[case.workload](defines.get("n", 0), defines)
    widened = {
        name: values.astype(np.float64) for name, values in inputs.items() if case.double and values.dtype == np.float32
    }
    return inputs | widened

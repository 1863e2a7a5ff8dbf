"""The everyday workloads in JAX."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ...inputs import Inputs
from .. import Simulation, Ways
from ..in_jax import simulate
from . import arrays


def gradients(inputs: Inputs, n: int) -> Simulation:
    def advance(_: Any, b: Any) -> Any:
        return (jax.scipy.sparse.linalg.cg(lambda p: p - 10 * arrays.around(jnp, p), b, tol=1e-5)[0],)

    return simulate(advance, (inputs["b"],), lambda x: [x], (inputs["b"],))


def poisson(inputs: Inputs, n: int, axes: int) -> Simulation:
    def stiffness(x: Any) -> Any:
        padded = jnp.pad(x, 1)
        sides = (slice(None, -2), slice(2, None))
        windows = (
            tuple(side if k == axis else slice(1, -1) for k in range(axes)) for axis in range(axes) for side in sides
        )
        return 2 * axes * x - sum(padded[window] for window in windows)

    def advance(_: Any, b: Any) -> Any:
        return (jax.scipy.sparse.linalg.cg(stiffness, -b, tol=1e-4)[0],)

    return simulate(advance, (inputs["b"],), lambda x: [x], (inputs["b"],))


def added(grid: Any, cells: Any, values: Any) -> Any:
    return grid.at[cells].add(values, mode="promise_in_bounds")


def ways(donate: bool) -> Ways:
    return arrays.ways(jnp, partial(simulate, donate=donate), lambda values: values.astype(jnp.int32), added)


WAYS: Ways = ways(donate=False) | {
    "gradients": {"scipy": gradients},
    "diffusion": {"scipy": gradients},
    "poisson": {"scipy": poisson},
}
# Each of its fields needs only its own old cell, so it can be stepped in place.
WAYS["maxwell"]["donated"] = ways(donate=True)["maxwell"]["roll"]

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


def added(grid: Any, cells: Any, values: Any) -> Any:
    return grid.at[cells].add(values, mode="promise_in_bounds")


def ways(donate: bool) -> Ways:
    return arrays.ways(jnp, partial(simulate, donate=donate), lambda values: values.astype(jnp.int32), added)


WAYS: Ways = ways(donate=False) | {"gradients": {"scipy": gradients}}
# Each of its fields needs only its own old cell, so it can be stepped in place.
WAYS["maxwell"]["donated"] = ways(donate=True)["maxwell"]["roll"]

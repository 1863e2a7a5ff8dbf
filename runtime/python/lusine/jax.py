"""A run as a differentiable function in JAX."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from ._function import Function


def wrap(function: Function, shape: tuple[int, ...] | None = None) -> Callable[..., jax.Array]:
    """Takes an array for each input, which may broadcast to its place, and works under `grad`, `jit` and `vmap`.

    JAX must know the output's `shape` beforehand, so give it if the run changes how many rows that has.
    """
    shapes = function._shapes()
    output_shape = function.simulation.describe(function.output).shape if shape is None else shape

    def on_host(work: Callable[..., Any], result: Any, *arrays: jax.Array) -> Any:
        def typed(*given: Any) -> Any:
            return jax.tree.map(lambda found, wanted: found.astype(wanted.dtype), work(*given), result)

        return jax.pure_callback(typed, result, *arrays, vmap_method="sequential")

    def forward(*inputs: jax.Array) -> jax.Array:
        return on_host(function, jax.ShapeDtypeStruct(output_shape, inputs[0].dtype), *inputs)

    def slopes(weights: Any, *inputs: Any) -> tuple[Any, ...]:
        return tuple(function.differentiate(*inputs, weights=weights)[1])

    def backward(inputs: tuple[jax.Array, ...], weights: jax.Array) -> Any:
        return on_host(slopes, tuple(jax.ShapeDtypeStruct(it.shape, it.dtype) for it in inputs), weights, *inputs)

    differentiable = jax.custom_vjp(forward)
    differentiable.defvjp(lambda *inputs: (forward(*inputs), inputs), backward)

    def run(*inputs: Any) -> jax.Array:
        given = zip(inputs, shapes, strict=True)
        return differentiable(*(jnp.broadcast_to(jnp.asarray(values, float), shape) for values, shape in given))

    return run

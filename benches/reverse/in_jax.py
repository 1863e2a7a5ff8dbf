"""The programs of this folder in JAX. Each gives its loss as a function of one array, and that array."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Problem = tuple[Callable[[Any], Any], Any]


def run(step: Callable[[Any], Any], state: Any, steps: int, segments: int) -> Any:
    """Keeps the state at the start of each segment, and within one that before each step."""

    def repeat(advance: Callable[[Any], Any], state: Any, times: int) -> Any:
        return jax.lax.scan(
            lambda state, _: (jax.checkpoint(advance, prevent_cse=False)(state), None), state, length=times
        )[0]

    if segments == 1:
        return repeat(step, state, steps)
    outer = math.gcd(steps, segments)
    return repeat(lambda state: repeat(step, state, steps // outer), state, outer)


def wave(n: int, steps: int, segments: int, place: str) -> Problem:
    along = np.arange(n, dtype=np.float32)
    given = {"cells.height": np.outer(np.cos(0.03 * along), np.sin(0.05 * along)), "cells.pull": np.full((n, n), 0.3)}
    held = {name: jnp.asarray(array, jnp.float32) for name, array in given.items()}

    def loss(varied: Any) -> Any:
        first = held | {place: varied}

        def step(state: Any) -> Any:
            height, velocity = state
            around = sum(jnp.roll(height, 1, axis) + jnp.roll(height, -1, axis) for axis in (1, 0))
            velocity += first["cells.pull"] * (around - 4 * height)
            return height + 0.7 * velocity, velocity

        return jnp.sum(run(step, (first["cells.height"], jnp.zeros((n, n))), steps, segments)[0] ** 2)

    return loss, held[place]


def springs(n: int, steps: int, segments: int, place: str) -> Problem:
    y, x = np.divmod(np.arange(n * n), n)
    across, down = np.flatnonzero(x < n - 1), np.arange(n * (n - 1))
    first, second = np.concatenate([across, down]), np.concatenate([across + 1, down + n])

    def step(state: Any) -> Any:
        position, velocity = state
        span = position[second] - position[first]
        pull = (1 - 0.9 / jnp.linalg.norm(span, axis=1, keepdims=True)) * span
        velocity += 0.02 * jnp.zeros_like(position).at[first].add(pull).at[second].add(-pull)
        return position + 0.02 * velocity, velocity

    def loss(position: Any) -> Any:
        return jnp.sum(run(step, (position, jnp.zeros_like(position)), steps, segments)[0][:, 2] ** 2)

    return loss, jnp.asarray(np.stack([x, y, np.sin(0.3 * x) * np.cos(0.2 * y)], 1), jnp.float32)


def points(n: int, steps: int, segments: int, place: str) -> Problem:
    dt = 0.0256 / n
    start = jnp.asarray(0.25 + 0.5 / n * (np.stack(np.divmod(np.arange(n * n), n)[::-1], 1) + 0.3), jnp.float32)
    offsets = np.array([(i, k) for i in range(3) for k in range(3)])

    def step(state: Any) -> Any:
        x, v, c, j = state
        base = (x * n - 0.5).astype(jnp.int32)
        f = x * n - base
        splines = jnp.stack([0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2], 1)
        weight = (splines[:, :, None, 0] * splines[:, None, :, 1]).reshape(-1, 9, 1)
        cell, away = ((base[:, None] + offsets) % n * np.array([1, n])).sum(2), offsets - f[:, None]
        apart = away / n
        push = v[:, None] + (c[:, None] * apart[:, :, None]).sum(3) - dt * 400 * n * n * (j - 1)[:, None, None] * apart
        load = jnp.zeros((n * n, 3)).at[cell].add(weight * jnp.concatenate([push, jnp.ones_like(weight)], 2))
        there = weight * (load[:, :2] / (load[:, 2:] + 1e-4))[cell]
        v, c = there.sum(1), 4 * n * (there[..., None] * away[:, :, None]).sum(1)
        return x + dt * v, v, c, j * (1 + dt * (c[:, 0, 0] + c[:, 1, 1]))

    def loss(v: Any) -> Any:
        return jnp.sum(run(step, (start, v, jnp.zeros((n * n, 2, 2)), jnp.ones(n * n)), steps, segments)[1] ** 2)

    return loss, jnp.stack([0.5 - start[:, 1], start[:, 0] - 0.5], 1)

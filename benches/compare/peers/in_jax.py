"""The workloads in JAX: one jitted function a step, queued without waiting, with a vector as one array an axis."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..inputs import Inputs
from . import Simulation, Ways, live_sparks

# Shapes are fixed, so a particle looks at this many others in each line of three cells, which hold 24 on average.
WINDOW = 64


def open_device(on: str, double: bool) -> str:
    jax.clear_caches()
    gc.collect()
    jax.config.update("jax_platforms", "cuda" if on == "gpu" else "cpu")
    jax.config.update("jax_enable_x64", double)
    return f"JAX {jax.__version__} on {jax.devices()[0].device_kind}"


def simulate(
    advance: Callable[..., Any], state: Any, read: Callable[..., list[Any]], fixed: Any = (), donate: bool = False
) -> Simulation:
    """Steps by `state = advance(*state, *fixed)`. Donation saves a copy for a scatter, but costs one for a stencil."""
    state, fixed = jax.block_until_ready(jax.tree.map(jnp.array, (state, fixed)))
    compiled = jax.jit(lambda state, fixed: advance(*state, *fixed), donate_argnums=(0,) if donate else ())

    def step(_: int) -> None:
        nonlocal state
        state = compiled(state, fixed)

    return Simulation(step, lambda: jax.block_until_ready(state), lambda: read(*jax.device_get(state)))


def whole(row: Any, stream: Any) -> Any:
    h = row.astype(jnp.uint32) * np.uint32(0x9E3779B1) + stream.astype(jnp.uint32) * np.uint32(0x85EBCA77)
    h = (h ^ (h >> 15)) * np.uint32(0x2C1B3C6D)
    h = (h ^ (h >> 12)) * np.uint32(0x297A2D39)
    return ((h ^ (h >> 15)) >> 8).astype(jnp.int32)


def wave(inputs: Inputs, n: int, watch: bool) -> Simulation:
    def advance(height: Any, velocity: Any, highest: Any) -> Any:
        around = sum(jnp.roll(height, 1, axis) + jnp.roll(height, -1, axis) for axis in (1, 0))
        velocity += 0.3 * (around - 4 * height)
        height += 0.7 * velocity
        return height, velocity, jnp.maximum(highest, height.max()) if watch else highest

    height = inputs["height"]
    return simulate(advance, (height, np.zeros_like(height), np.zeros((), height.dtype)), lambda *state: [*state])


def padded_neighbours(cube: Any, axis: int) -> Any:
    padded = jnp.pad(cube, [(1, 1) if other == axis else (0, 0) for other in range(3)], mode="edge")
    return jax.lax.slice_in_dim(padded, 0, -2, axis=axis) + jax.lax.slice_in_dim(padded, 2, None, axis=axis)


def selected_neighbours(cube: Any, axis: int) -> Any:
    place = jax.lax.broadcasted_iota(jnp.int32, cube.shape, axis)

    def shifted(by: int, edge: int) -> Any:
        widths = [(by, -by, 0) if other == axis else (0, 0, 0) for other in range(3)]
        return jnp.where(place == edge, cube, jax.lax.pad(cube, np.float32(0), widths))

    return shifted(1, 0) + shifted(-1, cube.shape[axis] - 1)


def heat(inputs: Inputs, n: int, neighbours: Callable[[Any, int], Any]) -> Simulation:
    def advance(cube: Any) -> Any:
        return (cube + 0.125 * (sum(neighbours(cube, axis) for axis in (2, 1, 0)) - 6 * cube),)

    return simulate(advance, (inputs["temperature"],), lambda cube: [cube])


def mixtures(inputs: Inputs, n: int, shuffled: bool, moving: bool, stacked: bool) -> Simulation:
    def advance(number: Any, density: Any, _: Any, mixture: Any, fraction: Any, component: Any) -> Any:
        density = density.at[number % 64].add(1)
        if moving:
            mixture = whole(jnp.arange(8 * n), 4 + number) % n
        shares = (fraction, fraction / density.at[component].get(mode="promise_in_bounds"))
        total = partial(jax.ops.segment_sum, segment_ids=mixture, num_segments=n, mode="promise_in_bounds")
        if stacked:
            mass, volume = total(jnp.stack(shares, axis=1), indices_are_sorted=not (shuffled or moving)).T
        else:
            mass, volume = map(total, shares)
        return number + 1, density, jnp.where(mass == 0, 0, mass / volume), mixture

    state = (np.int32(0), inputs["density"], np.zeros(n, inputs["density"].dtype), inputs["mixture"])
    return simulate(advance, state, lambda *state: [state[2]], (inputs["fraction"], inputs["component"]), donate=True)


def springs(inputs: Inputs, n: int) -> Simulation:
    def advance(position: Any, velocity: Any, first: Any, second: Any) -> Any:
        span = [axis[second] - axis[first] for axis in position]
        tension = 0.1 * 100 * (1 - 0.01 / jnp.sqrt(sum(axis * axis for axis in span)))
        kicks = [tension * axis for axis in span]
        velocity = [axis.at[first].add(kick).at[second].add(-kick) for axis, kick in zip(velocity, kicks, strict=True)]
        return [here + 0.001 * speed for here, speed in zip(position, velocity, strict=True)], velocity

    state = ([*inputs["position"]], [*np.zeros((3, n * n), np.float32)])
    return simulate(advance, state, by_row, (inputs["first"], inputs["second"]), donate=True)


def by_row(*columns: Any) -> list[Any]:
    return [np.transpose(column) for column in columns]


def crowd(inputs: Inputs, n: int) -> Simulation:
    side = (n + 1) // 2

    def advance(position: Any, _: Any, velocity: Any) -> Any:
        position += 0.01 * velocity
        cell = jnp.clip(jnp.floor(position * 0.5).astype(jnp.int32), 0, side - 1)
        # A border of empty cells keeps every line of three inside the grid.
        wide = side + 2
        key = ((cell[0] + 1) * wide + cell[1] + 1) * wide + cell[2] + 1
        key, origin = jax.lax.sort_key_val(key, jnp.arange(n**3), is_stable=False)
        starts = jnp.cumsum(jnp.zeros(wide**3 + 1, jnp.int32).at[key + 1].add(1))
        placed = [axis[origin] for axis in position]
        lines = key[:, None] + np.array([(a * wide + b) * wide for a in (-1, 0, 1) for b in (-1, 0, 1)], np.int32)
        other = starts[lines - 1][:, :, None] + jnp.arange(WINDOW)
        square = sum((axis.at[other].get(mode="clip") - axis[:, None, None]) ** 2 for axis in placed)
        weight = jnp.where(other < starts[lines + 2][:, :, None], jnp.maximum(1 - square * 0.25, 0) ** 3, 0)
        return position, jnp.zeros(n**3).at[origin].set(weight.sum(axis=(1, 2)), unique_indices=True)

    state = (inputs["position"], np.zeros(n**3, np.float32))
    return simulate(advance, state, lambda _, crowding: [crowding], (inputs["velocity"],), donate=True)


def sparks(inputs: Inputs, n: int) -> Simulation:
    """Sparks stay in their slots, and new ones take the first that are free."""

    def advance(number: Any, x: Any, y: Any, across: Any, up: Any, life: Any) -> Any:
        up -= 0.01 * 9.81
        life = jnp.maximum(life - 1, 0)
        rank = jnp.cumsum(life == 0, dtype=jnp.int32) - 1
        born = (life == 0) & (rank < n // 50)
        return (
            number + 1,
            jnp.where(born, 0, x + 0.01 * across),
            jnp.where(born, 0, y + 0.01 * up),
            jnp.where(born, (whole(rank, 2 * number + 1) / 16777216.0 - 0.5) * 2, across),
            jnp.where(born, 5, up),
            jnp.where(born, 1 + whole(rank, 2 * number + 2) % 99, life),
        )

    state = (np.int32(0), *np.zeros((4, 2 * n), np.float32), inputs["life"])
    return simulate(advance, state, lambda *state: live_sparks(np.stack(state[1:3]), state[5]), donate=True)


def bodies(inputs: Inputs, n: int) -> Simulation:
    def advance(position: Any, velocity: Any, strength: Any) -> Any:
        apart = [axis[None, :] - axis[:, None] for axis in position]
        scale = strength * jax.lax.rsqrt(sum(axis * axis for axis in apart) + 0.01) ** 3
        # One reduction of all three axes lets XLA fuse the pairs away instead of storing them.
        zeros = [np.zeros((), strength.dtype)] * 3
        pull = jax.lax.reduce([scale * axis for axis in apart], zeros, partial(jax.tree.map, jnp.add), (1,))
        velocity += 0.001 * jnp.stack(pull)
        return position + 0.001 * velocity, velocity

    return simulate(advance, (inputs["position"], np.zeros_like(inputs["position"])), by_row, (inputs["strength"],))


WAYS: Ways = {
    "wave": {"roll": wave},
    "heat": {
        "pad": partial(heat, neighbours=padded_neighbours),
        "where": partial(heat, neighbours=selected_neighbours),
    },
    "mixtures": {"one sum": partial(mixtures, stacked=True), "two sums": partial(mixtures, stacked=False)},
    "springs": {"scatter": springs},
    "crowd": {"sorted windows": crowd},
    "sparks": {"masked pool": sparks},
    "bodies": {"broadcast": bodies},
}

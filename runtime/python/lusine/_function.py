"""A run as a function of some of its `host` state."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import UsageError
from ._simulation import Simulation, _names
from ._values import plain_floats

Array = NDArray[np.float64]


class Function:
    """Gives `output` after `steps` steps, from an array for each of `inputs`, which are `host` places.

    Every call begins from the state that the simulation has now, and leaves it at the end of that run. Numbers are in
    declared units. `lusine.torch.wrap` and `lusine.jax.wrap` make this differentiable in those libraries.
    """

    def __init__(self, simulation: Simulation, steps: int, output: str, inputs: str | Iterable[str]) -> None:
        self.simulation = simulation
        self.steps = steps
        self.output = output
        self.inputs = _names(inputs)
        for place in self.inputs:
            simulation._program._native.require_host(place)
        self._beginning = simulation.checkpoint()
        # JAX may call back from several threads.
        self._lock = threading.Lock()

    def __call__(self, *inputs: ArrayLike) -> Array:
        with self._lock:
            self._begin(inputs)
            self.simulation.step(self.steps)
            return self.simulation.read(self.output)

    def differentiate(self, *inputs: ArrayLike, weights: ArrayLike | None = None) -> tuple[Array, list[Array]]:
        """The output, and its derivative by each input. One that is an array needs `weights`, to be summed with."""
        with self._lock:
            self._begin(inputs)
            found = self.simulation.differentiate(self.steps, self.output, self.inputs, weights=weights)
            return self.simulation.read(self.output), [found[place] for place in self.inputs]

    def _begin(self, inputs: Sequence[ArrayLike]) -> None:
        if len(inputs) != len(self.inputs):
            raise UsageError(f"this takes an array for each of {self.inputs}, but was given {len(inputs)}")
        self.simulation.rewind(self._beginning)
        for place, values in zip(self.inputs, inputs, strict=True):
            self.simulation.write(place, values)

    def _shapes(self) -> list[tuple[int, ...]]:
        return [self.simulation.describe(place).shape for place in self.inputs]


class Objective:
    """A loss and its gradient, of one flat array: `scipy.optimize.minimize(objective, objective.first, jac=True)`.

    That array holds the elements of each of `places`, which are `host` state, in their declared units.
    """

    def __init__(self, simulation: Simulation, steps: int, loss: str, places: str | Iterable[str]) -> None:
        self._function = Function(simulation, steps, loss, places)
        self.first: Array = np.concatenate([simulation.read(place).ravel() for place in self._function.inputs])
        """What the places held when this was made."""
        self._shapes = self._function._shapes()

    def __call__(self, values: ArrayLike) -> tuple[float, Array]:
        loss, slopes = self._function.differentiate(*self.split(values).values())
        return float(loss), np.concatenate([slope.ravel() for slope in slopes])

    def split(self, values: ArrayLike) -> dict[str, Array]:
        """Each place's part of a flat array, in its shape."""
        flat = plain_floats(values, "the flat array")
        if flat.shape != self.first.shape:
            raise UsageError(f"this takes a flat array of {self.first.size}, not one of the shape {flat.shape}")
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in self._shapes])[:-1])
        shaped = zip(self._function.inputs, parts, self._shapes, strict=True)
        return {place: part.reshape(shape) for place, part, shape in shaped}

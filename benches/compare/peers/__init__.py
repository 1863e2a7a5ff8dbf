"""The workloads, written for each peer.

A peer's module has `open_device(on, double)`, which gives the device's name and drops whatever the last workload held,
and `WAYS`, which lists the ways in which each workload is written. Every way is timed and the fastest counts. A way
takes the inputs and the workload's constants, and gives a `Simulation`. Those of `wave`, `mixtures` and `bodies` work
at the precision of their inputs. `everyday/` has the `WAYS` of the everyday workloads.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

# In the order of the table. CUDA C is the hand-written baseline, and is not among the peers that targets name.
NAMES = {"taichi": "Taichi", "jax": "JAX", "torch": "torch.compile", "warp": "Warp", "cuda": "CUDA C"}
BASELINE = "cuda"


@dataclass
class Simulation:
    # Queues the step with the given number.
    step: Callable[[int], object]
    # Returns when the device has finished all that is queued.
    wait: Callable[[], object]
    # The compared places, in the case's order, as arrays with a row in each entry.
    read: Callable[[], list[Any]]


Ways = dict[str, dict[str, Callable[..., Simulation]]]


def signed(word: int) -> int:
    """Reads 32 bits as two's complement."""
    return word - (word >> 31 << 32)


def by_cell(parts: Any) -> Any:
    """A column of vectors, from an array for each part."""
    return np.stack(parts, axis=-1)


def live_sparks(position: Any, life: Any) -> list[Any]:
    """The places of `sparks`, from a pool whose positions have the shape (2, slots)."""
    return [position.T[life > 0], life[life > 0], (life > 0).sum()]

"""The workloads in PyTorch: one graph a step under `torch.compile`, with a vector as one tensor an axis."""

import fcntl
import gc
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch._inductor

from ..inputs import Inputs
from . import Simulation, Ways, live_sparks, signed

# Shapes are fixed, so a particle looks at this many others in each line of three cells, which hold 24 on average.
WINDOW = 64

device = torch.device("cpu")


def open_device(on: str, _double: bool) -> str:
    global device
    device = torch.device("cuda" if on == "gpu" else "cpu")
    torch.compiler.reset()
    gc.collect()
    torch.set_grad_enabled(False)
    if on == "cpu":
        return f"PyTorch {torch.__version__} on the CPU"
    torch.cuda.empty_cache()
    return f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}"


def graph(function: Callable[..., Any]) -> Any:
    return torch.compile(function, fullgraph=True, dynamic=False, backend=inductor)


def inductor(traced: Any, examples: Any) -> Callable[..., Any]:
    """The usual back end. A first run tunes launch sizes by timing them, so processes take turns at that."""
    compiled, tuned = torch._inductor.compile(traced, examples), False

    def run(*tensors: Any) -> Any:
        nonlocal tuned
        if tuned:
            return compiled(*tensors)
        with open(__file__, "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            tuned = True
            return compiled(*tensors)

    return run


def simulate(advance: Callable[..., Any], state: Any, read: Callable[..., list[Any]], fixed: Any = ()) -> Simulation:
    """Steps by `state = advance(*state, *fixed)`."""
    state, fixed = ([torch.tensor(values, device=device) for values in each] for each in (state, fixed))
    compiled = graph(advance)

    def step(_: int) -> None:
        nonlocal state
        state = compiled(*state, *fixed)

    wait = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    return Simulation(step, wait, lambda: read(*(tensor.cpu().numpy() for tensor in state)))


def whole(row: Any, stream: Any) -> Any:
    """Tensors have no unsigned shift, so each shift is masked."""
    h = row * signed(0x9E3779B1) + stream * signed(0x85EBCA77)
    h = (h ^ ((h >> 15) & 0x1FFFF)) * 0x2C1B3C6D
    h = (h ^ ((h >> 12) & 0xFFFFF)) * 0x297A2D39
    return ((h ^ ((h >> 15) & 0x1FFFF)) >> 8) & 0xFFFFFF


def first_step() -> Any:
    """The step's number is a tensor, since a Python integer would compile anew for each value."""
    return np.zeros(1, np.int32)


def wave(inputs: Inputs, n: int, watch: bool) -> Simulation:
    def advance(height: Any, velocity: Any, highest: Any) -> Any:
        around = (height.roll(1, 1) + height.roll(-1, 1)) + (height.roll(1, 0) + height.roll(-1, 0))
        velocity = velocity + 0.3 * (around - 4 * height)
        height = height + 0.7 * velocity
        return height, velocity, torch.maximum(highest, height.amax()) if watch else highest

    state = (inputs["height"], np.zeros_like(inputs["height"]), np.zeros(1, inputs["height"].dtype))
    return simulate(advance, state, lambda *state: [*state])


def heat(inputs: Inputs, n: int) -> Simulation:
    def advance(cube: Any) -> Any:
        padded = torch.nn.functional.pad(cube[None], (1,) * 6, mode="replicate")[0]
        around = padded[1:-1, 1:-1, :-2] + padded[1:-1, 1:-1, 2:]
        around = around + (padded[1:-1, :-2, 1:-1] + padded[1:-1, 2:, 1:-1])
        around = around + (padded[:-2, 1:-1, 1:-1] + padded[2:, 1:-1, 1:-1])
        return (cube + 0.125 * (around - 6 * cube),)

    return simulate(advance, (inputs["temperature"],), lambda cube: [cube])


def heat_by_index(inputs: Inputs, n: int) -> Simulation:
    def advance(cube: Any) -> Any:
        place = torch.arange(n, device=cube.device)
        before, after = (place - 1).clamp(min=0), (place + 1).clamp(max=n - 1)
        around = sum(cube.index_select(axis, before) + cube.index_select(axis, after) for axis in (2, 1, 0))
        return (cube + 0.125 * (around - 6 * cube),)

    return simulate(advance, (inputs["temperature"],), lambda cube: [cube])


def mixtures(inputs: Inputs, n: int, shuffled: bool, moving: bool) -> Simulation:
    def advance(number: Any, density: Any, _: Any, mixture: Any, fraction: Any, component: Any, rows: Any) -> Any:
        density = density + (rows[:64] == number % 64)
        if moving:
            mixture = whole(rows, 4 + number) % n
        mass = fraction.new_zeros(n).index_add_(0, mixture, fraction)
        volume = fraction.new_zeros(n).index_add_(0, mixture, fraction / density[component])
        return number + 1, density, torch.where(mass == 0, 0, mass / volume), mixture

    state = (first_step(), inputs["density"], np.zeros(n, inputs["density"].dtype), inputs["mixture"])
    fixed = (inputs["fraction"], inputs["component"], np.arange(8 * n, dtype=np.int32))
    return simulate(advance, state, lambda *state: [state[2]], fixed)


def by_row(*axes: Any) -> list[Any]:
    return [np.transpose(axes[:3]), np.transpose(axes[3:])]


def springs(inputs: Inputs, n: int) -> Simulation:
    def advance(*columns: Any) -> Any:
        position, velocity, (first, second) = columns[:3], columns[3:6], columns[6:]
        span = [axis[second] - axis[first] for axis in position]
        tension = 0.1 * 100 * (1 - 0.01 * torch.rsqrt(sum(axis * axis for axis in span)))
        for axis in range(3):
            velocity[axis].index_add_(0, first, tension * span[axis]).index_add_(0, second, -tension * span[axis])
        return *(position[axis] + 0.001 * velocity[axis] for axis in range(3)), *velocity

    state = (*inputs["position"], *np.zeros((3, n * n), np.float32))
    return simulate(advance, state, by_row, (inputs["first"], inputs["second"]))


def crowd(inputs: Inputs, n: int) -> Simulation:
    side = (n + 1) // 2
    # A border of empty cells keeps every line of three inside the grid.
    wide = side + 2

    def advance(position: Any, crowding: Any, velocity: Any, nearby: Any) -> Any:
        position = position + 0.01 * velocity
        cell = (position * 0.5).floor().int().clamp(0, side - 1) + 1
        key, origin = ((cell[0] * wide + cell[1]) * wide + cell[2]).sort()
        starts = key.new_zeros(wide**3 + 1).index_add_(0, key + 1, torch.ones_like(key)).cumsum(0, dtype=torch.int32)
        placed = position[:, origin].contiguous()
        lines = key[:, None] + nearby
        other = starts[lines - 1][:, :, None] + torch.arange(WINDOW, dtype=torch.int32, device=key.device)
        dx, dy, dz = (axis[other.clamp(max=n**3 - 1)] - axis[:, None, None] for axis in placed.unbind())
        square = dx * dx + dy * dy + dz * dz
        weight = torch.where(other < starts[lines + 2][:, :, None], (1 - square * 0.25).clamp(min=0) ** 3, 0)
        return position, torch.empty_like(crowding).scatter_(0, origin, weight.sum((1, 2)))

    nearby = np.array([(a * wide + b) * wide for a in (-1, 0, 1) for b in (-1, 0, 1)], np.int32)
    state = (inputs["position"], np.zeros(n**3, np.float32))
    return simulate(advance, state, lambda _, crowding: [crowding], (inputs["velocity"], nearby))


def sparks(inputs: Inputs, n: int) -> Simulation:
    """Sparks stay in their slots, and new ones take the first that are free."""

    def advance(number: Any, x: Any, y: Any, across: Any, up: Any, life: Any) -> Any:
        up = up - 0.01 * 9.81
        life = (life - 1).clamp(min=0)
        rank = (life == 0).cumsum(0, dtype=torch.int32) - 1
        born = (life == 0) & (rank < n // 50)
        return (
            number + 1,
            torch.where(born, 0, x + 0.01 * across),
            torch.where(born, 0, y + 0.01 * up),
            torch.where(born, (whole(rank, 2 * number + 1) / 16777216.0 - 0.5) * 2, across),
            torch.where(born, 5, up),
            torch.where(born, 1 + whole(rank, 2 * number + 2) % 99, life),
        )

    state = (first_step(), *np.zeros((4, 2 * n), np.float32), inputs["life"])
    return simulate(advance, state, lambda *state: live_sparks(np.stack(state[1:3]), state[5]))


def bodies(inputs: Inputs, n: int) -> Simulation:
    def advance(*columns: Any) -> Any:
        position, velocity, strength = columns[:3], columns[3:6], columns[6]
        apart = [axis[None, :] - axis[:, None] for axis in position]
        scale = strength * torch.rsqrt(sum(axis * axis for axis in apart) + 0.01) ** 3
        speeds = [velocity[axis] + 0.001 * (scale * apart[axis]).sum(1) for axis in range(3)]
        return *(position[axis] + 0.001 * speeds[axis] for axis in range(3)), *speeds

    return simulate(advance, (*inputs["position"], *np.zeros_like(inputs["position"])), by_row, (inputs["strength"],))


WAYS: Ways = {
    "wave": {"roll": wave},
    "heat": {"pad": heat, "index": heat_by_index},
    "mixtures": {"index_add": mixtures},
    "springs": {"index_add": springs},
    "crowd": {"sorted windows": crowd},
    "sparks": {"masked pool": sparks},
    "bodies": {"broadcast": bodies},
}

"""The everyday workloads in PyTorch."""

from typing import Any

import torch

from ...inputs import Inputs
from .. import Simulation, Ways, in_torch
from . import arrays


def gradients(inputs: Inputs, n: int) -> Simulation:
    """A round is one graph, and the host decides whether to go on."""
    b = torch.tensor(inputs["b"], device=in_torch.device)
    x = torch.zeros_like(b)

    def turn(x: Any, r: Any, p: Any, left: Any) -> Any:
        q = p - 10 * arrays.around(torch, p)
        along = left / (p * q).sum()
        r = r - along * q
        now = (r * r).sum()
        return x + along * p, r, r + now / left * p, now

    compiled = in_torch.graph(turn)

    def step(_: int) -> None:
        nonlocal x
        x, r, p, left = torch.zeros_like(b), b, b.clone(), (b * b).sum()
        enough = 1e-10 * left.item()
        while left.item() > enough:
            x, r, p, left = compiled(x, r, p, left)

    return Simulation(step, lambda: None, lambda: [x.cpu().numpy()])


WAYS: Ways = arrays.ways(
    torch, in_torch.simulate, lambda values: values.int(), lambda grid, cells, values: grid.index_add(0, cells, values)
) | {"gradients": {"a graph a round": gradients}}

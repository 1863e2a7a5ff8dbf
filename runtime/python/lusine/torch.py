"""A run as a differentiable function in PyTorch."""

from collections.abc import Callable
from typing import Any

import torch

from ._function import Function


def wrap(function: Function) -> Callable[..., torch.Tensor]:
    """Takes a tensor for each input, which may broadcast to its place. The result is like the first."""
    shapes = function._shapes()

    class Run(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, *inputs: torch.Tensor) -> torch.Tensor:
            context.save_for_backward(*inputs)
            return torch.as_tensor(function(*map(_array, inputs))).to(inputs[0])

        @staticmethod
        @torch.autograd.function.once_differentiable
        def backward(context: Any, weights: torch.Tensor) -> tuple[torch.Tensor, ...]:
            inputs = context.saved_tensors
            _, slopes = function.differentiate(*map(_array, inputs), weights=_array(weights))
            return tuple(torch.as_tensor(slope).to(given) for slope, given in zip(slopes, inputs, strict=True))

    def run(*inputs: torch.Tensor) -> torch.Tensor:
        return Run.apply(*(_floating(given).broadcast_to(shape) for given, shape in zip(inputs, shapes, strict=True)))

    return run


def _floating(given: Any) -> torch.Tensor:
    tensor = torch.as_tensor(given)
    return tensor if tensor.is_floating_point() else tensor.to(torch.get_default_dtype())


def _array(tensor: torch.Tensor) -> Any:
    return tensor.detach().cpu().double().numpy()

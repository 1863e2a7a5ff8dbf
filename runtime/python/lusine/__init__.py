"""Runs lusine simulations on a GPU or a CPU, with the same bits on both.

Compile a `Program`, and put it in a `Simulation`, on a `Device` of your choice if you like.
"""

from ._device import Device
from ._errors import DeviceError, Error, FaultError, LusineWarning, RefusedError, UsageError
from ._function import Function, Objective
from ._magic import load_ipython_extension as load_ipython_extension
from ._native import __version__
from ._program import Program
from ._simulation import Check, Checkpoint, Description, Simulation

__all__ = [
    "Check",
    "Checkpoint",
    "Description",
    "Device",
    "DeviceError",
    "Error",
    "FaultError",
    "Function",
    "LusineWarning",
    "Objective",
    "Program",
    "RefusedError",
    "Simulation",
    "UsageError",
    "__version__",
]

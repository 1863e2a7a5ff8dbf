"""The choice of back end."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

from . import _native as native
from ._errors import UsageError

_KINDS = ("auto", "gpu", "cpu", "reference")


class Device:
    """Something that runs programs, made by one of the class methods. Opening a GPU is slow, so keep one.

    A pickled device is opened again when it is first used.
    """

    def __init__(self, kind: str, *arguments: object) -> None:
        self._recipe = (kind, *arguments)
        with _quiet_mesa() if kind in ("auto", "gpu") else contextlib.nullcontext():
            self._native = getattr(native.Device, kind)(*arguments)

    @classmethod
    def auto(cls) -> Device:
        """A hardware GPU if one opens, and the CPU otherwise."""
        return cls("auto")

    @classmethod
    def gpu(cls, name: str | None = None) -> Device:
        """The best adapter, a software one too, or the best whose name holds `name`."""
        return cls("gpu", name)

    @classmethod
    def cpu(cls, threads: int | None = None) -> Device:
        """The CPU, by default with a thread for each core. The number changes no result."""
        if threads is not None and threads < 1:
            raise UsageError(f"the number of threads must be at least 1, not {threads}")
        return cls("cpu", threads)

    @classmethod
    def reference(cls) -> Device:
        """The plain interpreter that defines the language."""
        return cls("reference")

    @property
    def backend(self) -> str:
        """`"gpu"`, `"cpu"` or `"reference"`."""
        return self._native.backend()

    @property
    def name(self) -> str:
        """A name for people."""
        return self._native.name()

    @functools.cached_property
    def _native(self) -> native.Device:
        return _shared(*self._recipe)._native

    def __getstate__(self) -> dict[str, Any]:
        return {"_recipe": self._recipe}

    def __copy__(self) -> Device:
        return self

    def __deepcopy__(self, memo: object) -> Device:
        return self

    def __repr__(self) -> str:
        return f"<lusine.Device {self.name}>"


def chosen(device: Device | str | None) -> Device:
    """The device that a simulation is given, which may be named by its kind."""
    if isinstance(device, Device):
        return device
    if device is not None and device not in _KINDS:
        raise UsageError(f"a device is a `lusine.Device` or one of {', '.join(map(repr, _KINDS))}, not {device!r}")
    return _shared(device, None) if device in ("gpu", "cpu") else _shared(device or "auto")


@functools.cache
def _shared(kind: str, *arguments: object) -> Device:
    return Device(kind, *arguments)


@contextlib.contextmanager
def _quiet_mesa() -> Iterator[None]:
    """Without a desktop session, Mesa's layer that prefers the display's GPU has nothing to do but print errors."""
    deciding = ("XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME", "NODEVICE_SELECT")
    is_idle = sys.platform == "linux" and not any(name in os.environ for name in deciding)
    if is_idle:
        os.environ["NODEVICE_SELECT"] = "1"
    try:
        yield
    finally:
        if is_idle:
            os.environ.pop("NODEVICE_SELECT", None)

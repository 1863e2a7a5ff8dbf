"""The choice of back end."""

from __future__ import annotations

from . import _native
from ._errors import UsageError


class Device:
    """Something that runs programs, made by one of the class methods. Opening a GPU is slow, so keep one."""

    def __init__(self, native: _native.Device) -> None:
        self._native = native

    @classmethod
    def auto(cls) -> Device:
        """A hardware GPU if one opens, and the CPU otherwise."""
        return cls(_native.Device.auto())

    @classmethod
    def gpu(cls, name: str | None = None) -> Device:
        """The best adapter, a software one too, or the best whose name holds `name`."""
        return cls(_native.Device.gpu(name))

    @classmethod
    def cpu(cls, threads: int | None = None) -> Device:
        """The CPU, by default with a thread for each core. The number changes no result."""
        if threads is not None and threads < 1:
            raise UsageError(f"the number of threads must be at least 1, not {threads}")
        return cls(_native.Device.cpu(threads))

    @classmethod
    def reference(cls) -> Device:
        """The plain interpreter that defines the language."""
        return cls(_native.Device.reference())

    @property
    def backend(self) -> str:
        """`"gpu"`, `"cpu"` or `"reference"`."""
        return self._native.backend()

    @property
    def name(self) -> str:
        """A name for people."""
        return self._native.name()

    def __repr__(self) -> str:
        return f"<lusine.Device {self.name}>"

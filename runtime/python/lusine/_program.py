"""Compiling."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np

from . import _native
from ._errors import LusineWarning, UsageError
from ._units import for_pint
from ._values import as_written

Sizes = Mapping[str, int | Sequence[int]]
Precision = Literal["float", "double"]


class Program:
    """A compiled program, made by `from_path` or `from_text`. Any number of simulations can run it.

    `define` replaces constants, as in `{"n": 4096, "gap": "50 cm"}`. `size` sizes lattices that declare no size, with
    one number for every axis or one an axis, x first. `precision="double"` makes every `float` a `double`. The
    compiler's warnings come as `LusineWarning`.
    """

    def __init__(
        self,
        name: str,
        text: str | None,
        define: Mapping[str, object] | None,
        size: Sizes | None,
        precision: Precision = "float",
    ) -> None:
        if precision not in get_args(Precision):
            raise UsageError(f'the precision is "float" or "double", not {precision!r}')
        defines = [(constant, as_written(value)) for constant, value in (define or {}).items()]
        sizes = [(cells, np.ravel(sides).tolist()) for cells, sides in (size or {}).items()]
        self._name = name
        self._inputs = (defines, sizes, precision == "double")
        self._native = _native.Program(name, text, None, *self._inputs)
        for warning in self._native.warnings():
            warnings.warn(warning, LusineWarning, stacklevel=3)

    @classmethod
    def from_path(
        cls,
        path: str | os.PathLike[str],
        *,
        define: Mapping[str, object] | None = None,
        size: Sizes | None = None,
        precision: Precision = "float",
    ) -> Program:
        """Compiles a file."""
        return cls(os.fspath(path), None, define, size, precision)

    @classmethod
    def from_text(
        cls,
        text: str,
        *,
        name: str = "program.lus",
        define: Mapping[str, object] | None = None,
        size: Sizes | None = None,
        precision: Precision = "float",
    ) -> Program:
        """Compiles source text as if it were the file `name`, which messages show and to which imports are relative."""
        return cls(name, text, define, size, precision)

    @property
    def globals(self) -> list[str]:
        """The names of the globals."""
        return self._native.globals()

    @property
    def tables(self) -> list[str]:
        """The names of the tables and lattices."""
        return self._native.tables()

    def _for_pint(self, units: Mapping[str, str]) -> dict[str, str]:
        """The units of a frame's columns, for its `attrs`."""
        declared = self._native.units()
        return {column: for_pint(unit, declared) for column, unit in units.items() if unit}

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the source with its imports, so it does not depend on the files."""
        return {**vars(self), "_native": self._native.files()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _native=_native.Program(state["_name"], None, state["_native"], *state["_inputs"]))

    def __copy__(self) -> Program:
        return self

    def __deepcopy__(self, memo: object) -> Program:
        return self

    def __repr__(self) -> str:
        return f"<lusine.Program {self._name}>"

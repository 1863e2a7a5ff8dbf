"""A running program."""

from __future__ import annotations

import functools
import json
import math
import operator
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native as native
from . import _record
from ._device import Device, chosen
from ._errors import LusineWarning, UsageError
from ._program import Program
from ._units import split_unit
from ._values import FLOATING, plain_floats, to_array, to_json, with_floats

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from ._panels import Panels


class ArrowSource(Protocol):
    """A pandas or Polars data frame, a pyarrow table, a DuckDB relation, or the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Check:
    """One of the bools of the program's `checks`, with the first step at whose end it was false."""

    name: str
    failed_at: int | None


@dataclass(frozen=True)
class Description:
    """What a place holds."""

    element: str
    """`"bool"`, `"integer"`, `"float"`, `"double"`, `"enum"`, `"relation"`, `"text"` or `"struct"`."""
    unit: str
    """The declared unit, if there is one."""
    shape: tuple[int, ...]
    """A table's rows or a lattice's `[z,] [y,] x`, then a vector's length or a matrix's rows and columns."""
    names: tuple[str, ...]
    """A struct's fields, or an enum's members."""


@dataclass(frozen=True)
class Checkpoint:
    """All the state that a simulation had, on its device."""

    _native: native.Checkpoint


class Simulation:
    """A program with its state, on a device.

    State is reached by *places*, as on the command line: a global, a constant, a table, a column (`cells.height`), a
    row (`components["water"]`, `cells[10, 20]`), or a field of any of these. A write that fails changes nothing.

    A copy or a pickle has the same state, apart from its `history`, and shares none of it.
    """

    def __init__(
        self,
        program: Program,
        device: Device | str | None = None,
        *,
        fast_math: bool = False,
        trap_nan: bool = False,
        record: str | Iterable[str] = (),
        checkpoint_memory: int | None = None,
    ) -> None:
        """No code runs yet, so that state can be written before `start`.

        `record` names globals for `history`, and `checkpoint_memory` is the most bytes that `differentiate` keeps.
        """
        if checkpoint_memory is not None and not 0 <= operator.index(checkpoint_memory) < 2**64:
            raise UsageError(f"`checkpoint_memory` is a number of bytes, which {checkpoint_memory} is not")
        self._program, self._device, self._recorded = program, chosen(device), _names(record)
        self._options = (fast_math, trap_nan, self._recorded, checkpoint_memory)
        self._native = self._open()

    @property
    def device(self) -> Device:
        """The device that runs this simulation."""
        return self._device

    @property
    def steps(self) -> int:
        """The number of steps completed, which is `lusine.step`."""
        return self._native.steps()

    def start(self) -> None:
        """Runs the program's `start`, unless it has run. The first step does this by itself."""
        self._native.step(0)

    def step(self, steps: int = 1) -> None:
        """Runs steps, while other Python threads go on. Ctrl-C stops at the end of a step, from which it can go on."""
        self._native.step(_count(steps, "the number of steps"))

    def run(
        self, steps: int, record: str | Iterable[str] | None = None, *, every: int = 1, progress: bool = True
    ) -> pandas.DataFrame:
        """Runs steps, and gives a frame with a row after every `every` of them, whose index is the step.

        `record` names places, by default those that the simulation was made with. A run that takes over a second shows
        a progress bar. If a fault or Ctrl-C ends it, the exception has the rows so far as its `frame`.
        """
        if _count(every, "`every`") == 0:
            raise UsageError("`every` must be at least 1")
        places = self._recorded if record is None else _names(record)
        return _record.run(self, _count(steps, "the number of steps"), list(dict.fromkeys(places)), every, progress)

    def show(self, *, height: int = 640, paused: bool = False) -> Panels:
        """The live panels, which a notebook shows when they are a cell's last value. `height` is in pixels.

        The simulation starts, and steps at its pace while the panels are open. Every other call goes on working.
        """
        from ._panels import Panels

        self._native.show(self._program._native, paused)
        return Panels(self._native, height)

    def differentiate(
        self, steps: int, loss: str, places: str | Iterable[str], *, weights: ArrayLike | None = None
    ) -> dict[str, NDArray[np.float64]]:
        """Runs steps, and gives the derivative of `loss` by each place, in the one's declared unit over the other's.

        `host` state is taken as it is now, and other state after `start`. With `weights`, `loss` may be an array, and
        the sum of its elements times these is differentiated.
        """
        names = _names(places)
        given = None if weights is None else plain_floats(weights, "`weights`").tobytes()
        found = self._native.differentiate(_count(steps, "the number of steps"), loss, names, given)
        return {name: _shaped(data, shape) for name, (data, shape) in zip(names, found, strict=True)}

    def checkpoint(self) -> Checkpoint:
        """A copy of all state, kept on the device for `rewind`."""
        return Checkpoint(self._native.checkpoint())

    def rewind(self, checkpoint: Checkpoint) -> None:
        """Goes back to one of this simulation's checkpoints, even after a fault. `start` runs again if it had not."""
        self._native.rewind(checkpoint._native)

    def checks(self) -> list[Check]:
        """The program's checks, in the order declared. A failed check raises nothing."""
        return [Check(*check) for check in self._native.checks()]

    def digest(self) -> str:
        """A hash of all state, the same on every device and as `lusine run --digest` prints."""
        return self._native.digest()

    def get(self, place: str) -> Any:
        """A place as plain Python values, in declared units: a struct is a dict, and a relation its key or `None`."""
        return self._parse(self._native.get(place), place)

    def set(self, place: str, value: object) -> None:
        """Writes what `get` would give. A string such as `"12 km/h"` may stand for any value."""
        self._native.set(place, to_json(value))

    def history(self, place: str, steps: int | None = None) -> list[Any]:
        """A recorded place at the end of each of the last steps, the oldest first.

        Only 1,024 are kept, and it warns if that leaves some out. `run` records any number.
        """
        asked = 2**32 - 1 if steps is None else _count(steps, "the number of steps")
        values = list(self._parse(self._native.history(place, asked), place))
        if len(values) == _record.HISTORY < min(asked, self.steps):
            advice = f"`run(steps, record={place!r})` keeps them all"
            warnings.warn(f"only the last {len(values):,} values of `{place}` are kept; {advice}", LusineWarning, 2)
        return values

    def describe(self, place: str) -> Description:
        """What a place holds now."""
        element, unit, shape, names = self._native.describe(place)
        return Description(element, unit, tuple(shape), tuple(names))

    def read(self, place: str, unit: str | None = None, *, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """A copy of a place as an array, in `unit` or else the declared one.

        Floats come as float64, which writes back to the same bits in any unit, unless `dtype` is float32. An enum or a
        relation is a position, with -1 for `none`.
        """
        element = self.describe(place).element
        if element in ("text", "struct"):
            raise UsageError(f"`{place}` is no array of numbers; name a field, or use `get` or `to_pandas`")
        usual = {"float": "float64", "double": "float64", "bool": "bool"}.get(element, "int32")
        name = usual if dtype is None else np.dtype(dtype).name
        data, shape = self._native.read(place, unit, name)
        return np.frombuffer(data, name).reshape(shape)

    def write(self, place: str, values: ArrayLike, unit: str | None = None) -> None:
        """Writes an array that has the place's shape, or broadcasts to it. A Pint quantity is converted."""
        held, (numbers, own_unit) = self.describe(place), split_unit(values)
        if own_unit and unit is not None:
            raise UsageError(f"a quantity has a unit of its own, so `{unit}` cannot be given too")
        array = to_array(numbers, place, held.element, held.shape)
        self._native.write(place, own_unit or unit, array)

    def count(self, table: str) -> int:
        """The number of rows that a table has now."""
        return self._native.count(table)

    def index(self, row: str) -> int:
        """The position of the row that a place such as `components["water"]` names."""
        return self._native.index(row)

    def insert(self, table: str, rows: Mapping[str, object] | Iterable[Mapping[str, object]]) -> range:
        """Adds a row or rows, whose missing fields take their defaults, and gives their positions."""
        each = [rows] if isinstance(rows, Mapping) else rows
        return range(*self._native.insert(table, [to_json(row) for row in each]))

    def erase(self, table: str, positions: Iterable[int]) -> None:
        """Removes rows. Every relation goes on naming the same row, or becomes `none`."""
        self._native.erase(table, [_count(position, "a position") for position in positions])

    def load(self, sources: Mapping[str, Path | ArrowSource], *, units: Mapping[str, str] | None = None) -> None:
        """Replaces tables and columns from files or data frames, all at once, as `--load` and `--unit` do."""
        places = [(place, _source(source)) for place, source in sources.items()]
        for warning in self._native.load(places, list((units or {}).items())):
            warnings.warn(warning, LusineWarning, stacklevel=2)

    def save(self, place: str, path: Path) -> None:
        """Writes a table or a column to a file, as `--save` does."""
        self._native.save(place, path)

    def to_arrow(self, place: str) -> pyarrow.Table:
        """A copy of a table or a column. Each field has its unit as the metadata `unit`."""
        import pyarrow

        return pyarrow.table(self._native.table(place))

    def to_pandas(self, place: str) -> pandas.DataFrame:
        """A copy of a table or a column, in declared units, with a column for each part of a vector.

        `attrs["units"]` has the unit of each column that has one, in a spelling that Pint reads.
        """
        table = self.to_arrow(place)
        units = {field.name: (field.metadata or {}).get(b"unit", b"").decode() for field in table.schema}
        frame = table.to_pandas()
        frame.attrs["units"] = self._program._for_pint(units)
        return frame

    def snapshot(self, path: Path) -> None:
        """Saves all state, as `--snapshot` does."""
        self._native.snapshot(path)

    def resume(self, path: Path) -> list[str]:
        """Goes on from a snapshot, and gives the places that it lacks, which keep their initial values."""
        return self._native.resume(path)

    def _open(self) -> native.Simulation:
        return native.Simulation(self._program._native, self._device._native, *self._options)

    @functools.cached_property
    def _native(self) -> native.Simulation:
        """A pickle is opened at its first use, since a pool hangs if unpickling fails in a worker."""
        opened, state = self._open(), vars(self)
        if snapshot := state.get("_snapshot"):
            opened.resume_bytes(snapshot)
        # Another thread may have got here first.
        first: native.Simulation = state.setdefault("_native", opened)
        state.pop("_snapshot", None)
        return first

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if "_native" in state:
            state["_snapshot"] = state.pop("_native").snapshot_bytes()
        return state

    def __repr__(self) -> str:
        return f"<lusine.Simulation after {self.steps} steps on {self._device.name}>"

    def _parse(self, text: str, place: str) -> Any:
        value = json.loads(text)
        if 'nan"' not in text and 'inf"' not in text:
            return value
        return with_floats(value, place, functools.cache(lambda part: self.describe(part).element in FLOATING))


def _names(places: str | Iterable[str]) -> list[str]:
    return [places] if isinstance(places, str) else list(places)


def _shaped(data: bytearray, shape: list[int]) -> NDArray[np.float64]:
    """The floats of a struct make one more axis."""
    values = np.frombuffer(data, np.float64)
    return values.reshape(shape if values.size == math.prod(shape) else [*shape, -1])


def _count(value: int, what: str) -> int:
    if isinstance(value, bool | np.bool_) or not 0 <= operator.index(value) < 2**32:
        raise UsageError(f"{what} must be a whole number from 0 to {2**32 - 1}, not {value}")
    return operator.index(value)


def _source(source: Path | ArrowSource) -> object:
    if isinstance(source, str | os.PathLike):
        return source
    if not hasattr(source, "__arrow_c_stream__"):
        raise UsageError(f"rows come from a path or a data frame, not a {type(source).__name__}; `write` takes arrays")
    return source.__arrow_c_stream__()

"""Python's values as the native module takes them, and back."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import UsageError
from ._units import split_unit

FLOATING = ("float", "double")
_NOT_FINITE = ("nan", "inf", "-inf")


def to_json(value: object) -> str:
    return json.dumps(_plain(value))


def as_written(value: object) -> str:
    """A value as `--define` takes it."""
    plain = _plain(value)
    if isinstance(plain, list):
        return "{" + ", ".join(map(as_written, plain)) + "}"
    return plain if isinstance(plain, str) else json.dumps(plain)


def _plain(value: object, unit: str | None = None) -> object:
    if unit is None and not isinstance(value, list | tuple | Mapping):
        value, unit = split_unit(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, float) and unit is not None:
        return f"{value} {unit}"
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item, unit) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise UsageError(f"no place holds a {type(value).__name__}")


def with_floats(value: Any, place: str, holds_floats: Callable[[str], bool]) -> Any:
    """Turns the texts by which JSON carries `nan` and the infinities into floats, and leaves true texts alone."""
    if isinstance(value, dict):
        return {name: with_floats(item, f"{place}.{name}", holds_floats) for name, item in value.items()}
    if isinstance(value, list):
        return [with_floats(item, place, holds_floats) for item in value]
    return float(value) if value in _NOT_FINITE and holds_floats(place) else value


def plain_floats(values: ArrayLike, what: str) -> NDArray[np.float64]:
    """An array that is given where no unit could be converted."""
    numbers, unit = split_unit(values)
    if unit is not None:
        raise UsageError(f"{what} must be plain numbers, not a quantity")
    return np.asarray(numbers, np.float64)


def to_array(values: ArrayLike, place: str, element: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """The array to write to a place: of its shape, in one piece, and of a type that the native module takes."""
    array = np.asarray(values)
    if element in ("text", "struct") or array.dtype.kind not in "biuf":
        raise UsageError(f"only numbers and bools are written as arrays; use `set` or `load` for `{place}`")
    if element in FLOATING:
        converted = array.astype(np.float32 if array.dtype == np.float32 else np.float64, copy=False)
    else:
        with np.errstate(invalid="ignore"):
            converted = array.astype(np.bool_ if element == "bool" else np.int32, copy=False)
        if not np.array_equal(converted, array):
            wanted = "bools" if element == "bool" else "32-bit integers"
            raise UsageError(f"`{place}` holds {wanted}, and {array[converted != array][0]} is not one")
    try:
        return np.require(np.broadcast_to(converted, shape), requirements=["C_CONTIGUOUS", "ALIGNED"])
    except ValueError:
        raise UsageError(f"`{place}` has the shape {shape}, which an array of {array.shape} does not fit") from None

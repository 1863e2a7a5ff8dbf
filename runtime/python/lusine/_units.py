"""Units as Pint spells them, and values that carry a unit or a mask, which a plain array would lose."""

import re
from collections.abc import Collection
from fractions import Fraction
from typing import Any

import numpy as np

from ._errors import UsageError

_ROOTS = {
    "meter": "m",
    "gram": "g",
    "second": "s",
    "ampere": "A",
    "kelvin": "K",
    "mole": "mol",
    "candela": "cd",
}
_NUMBERS = ("radian", "count")
# Pint would take these for a microday and for Dirac's constant.
_MISREAD = {"mcd": "(cd*mm/m)", "hbar": "(bar*hm/m)"}
_PLAIN = {bool, int, float, str, type(None)}


def for_pint(unit: str, declared: Collection[str]) -> str:
    """A declared unit in a spelling that both Pint and lusine read. `declared` names the program's own units."""

    def respell(found: re.Match[str]) -> str:
        name, power = (found[0], "") if found[0] in declared else found.groups()
        name = name if name in declared else _MISREAD.get(name, name)
        return f"{name}**{power}" if power else name

    return re.sub(r"([^\W\d]\w*?)(\d*)\b", respell, unit).replace("^", "**")


def split_unit(value: Any) -> tuple[Any, str | None]:
    """A value without its unit, and that unit as lusine reads it, or `None` if it has none. Nothing else is dropped."""
    if type(value) in _PLAIN:
        return value, None
    if isinstance(value, list | tuple):
        return _split_each(value)
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "mM":
            raise UsageError(f"a {value.dtype} would lose its unit; give its numbers and the unit, or use Pint")
        if np.ma.is_masked(value):
            raise UsageError("the array has masked values, which no place holds; replace them with `filled`")
        if hasattr(value, "unit") or hasattr(value, "units"):
            raise UsageError(
                f"a {type(value).__name__} would lose its unit; give its numbers and the unit, or use Pint"
            )
        return value, None
    # pint-xarray and pint-pandas keep their quantities inside.
    held = (value, getattr(value, "data", None), getattr(getattr(value, "array", None), "quantity", None))
    quantity = next((it for it in held if hasattr(type(it), "to_root_units")), None)
    return (value, None) if quantity is None else _split_quantity(quantity)


def _split_each(values: list[Any] | tuple[Any, ...]) -> tuple[Any, str | None]:
    if _PLAIN.issuperset(map(type, values)):
        return values, None
    numbers, units = zip(*map(split_unit, values), strict=True)
    if len(set(units)) > 1:
        raise UsageError("the values of one array must all have units of one dimension, or all have none")
    return numbers, units[0]


def _split_quantity(quantity: Any) -> tuple[Any, str]:
    """Pint does the converting, since one name may mean different units to it and to the program."""
    magnitude, _ = split_unit(quantity.magnitude)
    root = type(quantity)(np.asarray(magnitude, np.float64), quantity.units).to_root_units()
    powers = sorted((_ROOTS.get(name, name), power) for name, power in root.unit_items() if name not in _NUMBERS)
    # A radian is the number 1, where no unit at all would mean the declared one, which may be `percent`.
    return root.magnitude, "*".join(_power(name, power) for name, power in powers) or "rad"


def _power(name: str, power: float) -> str:
    fraction = Fraction(power).limit_denominator()
    return f"{name}^{fraction}" if fraction.denominator == 1 else f"{name}^({fraction})"

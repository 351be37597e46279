"""The units that parameters take. Their names are looked up, never evaluated."""

import math
import re
from functools import cache
from typing import Any, NamedTuple


class Unit(NamedTuple):
    """brian: the SI unit of its quantity, as Brian2's equations write it."""

    quantity: str
    in_si: float
    brian: str


# Any other unit is Brian2's. These are the ones that Brian2 lacks, and those of the shipped circuits, whose
# compiled runs would otherwise spend a second on importing it.
_COMMON = {
    "s": Unit("time", 1.0, "second"),
    "ms": Unit("time", 1e-3, "second"),
    "min": Unit("time", 60.0, "second"),
    "Hz": Unit("rate", 1.0, "hertz"),
    "V": Unit("voltage", 1.0, "volt"),
    "mV": Unit("voltage", 1e-3, "volt"),
    "m": Unit("length", 1.0, "metre"),
    "cm": Unit("length", 1e-2, "metre"),
    # Angles stay in degrees inside equations.
    "deg": Unit("angle", 1.0, "1"),
    "°": Unit("angle", 1.0, "1"),
    "rad": Unit("angle", 180 / math.pi, "1"),
    "px": Unit("pixel count", 1.0, "1"),
    "": Unit("plain number", 1.0, "1"),
}
_FACTOR = r"([*/]?)\s*([A-Za-z°]+)\s*(?:(?:\*\*|\^)\s*(-?\d+(?:\.\d+)?))?\s*"
_NUMBER_AND_UNIT = re.compile(
    r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?![eE][-+]?\d)\s*\*?\s*((?:[A-Za-z°]|/)[\w°*/^. -]*?)\s*"
)


def unit_text(quantity: Any) -> str:
    """The SI unit of a Brian2 quantity or dimension, as equations write it."""
    from brian2.units.fundamentalunits import get_dimensions, get_unit

    dimensions = quantity if hasattr(quantity, "get_dimension") else get_dimensions(quantity)
    return "1" if dimensions.is_dimensionless else repr(get_unit(dimensions))


@cache
def unit_named(name: str) -> Unit:
    """A unit such as "mV", "nS" or "uF/cm**2". Raises ValueError for any other text."""
    if name in _COMMON:
        return _COMMON[name]
    from brian2 import Quantity
    from brian2.core.namespace import DEFAULT_UNITS

    product = Quantity(1.0)
    rest = name.removeprefix("1")
    while rest:
        if not (factor := re.match(_FACTOR, rest)):
            raise ValueError(f"unknown unit '{name}'")
        common, rest = _COMMON.get(factor[2]), rest[factor.end() :]
        if common and common.brian != "1":
            unit = common.in_si * DEFAULT_UNITS[common.brian]
        elif (unit := DEFAULT_UNITS.get(factor[2])) is None:
            raise ValueError(f"unknown unit '{name}'")
        product = product * unit ** (float(factor[3] or 1) * (-1 if factor[1] == "/" else 1))
    brian = unit_text(product)
    quantity = next((each.quantity for each in reversed(_COMMON.values()) if each.brian == brian), "quantity")
    return Unit(quantity, float(product), brian)


def in_unit(value: object, unit: str) -> object:
    """Turn "20 ms", or a Brian2 or Neo quantity, into a number of `unit`. Other values pass unchanged."""
    if hasattr(value, "in_best_unit"):
        value = value.in_best_unit(precision=15, python_code=True)
    elif hasattr(value, "dimensionality"):
        value = str(value)
    match = _NUMBER_AND_UNIT.fullmatch(value) if isinstance(value, str) else None
    if match is None:
        return value
    wanted = unit_named(unit)
    try:
        given = unit_named(match[2])
    except ValueError:
        given = None
    if given is None or (given.quantity, given.brian) != (wanted.quantity, wanted.brian):
        raise ValueError(f"wrong unit '{match[2]}': expected a {wanted.quantity}{unit and f' in {unit}'}")
    # Rounding makes "20 ms" the very same number as 0.02.
    return float(f"{float(match[1]) * given.in_si / wanted.in_si:.15g}")


def amount(count: int, noun: str) -> str:
    """As in "1 trial" and "1,200 trials"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"

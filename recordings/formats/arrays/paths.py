"""Paths to the arrays of a file, as in MATLAB but with a name for each axis: data.unit(unit).r(trial, bin).

The variables have SciPy's shapes: a cell is an object array, and a struct is a record array.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from visuomotor.core.errors import InputError, unknown

_STEP = re.compile(r"\s*(?:\.?(?P<field>[^\s.(){}\[\]]+)|[({\[](?P<axes>[^(){}\[\]]*)[)}\]])")
_AXIS = re.compile(r"\w+")
# Inventories look this deep into cells and structs.
_DEEPEST = 8


class Found(NamedTuple):
    """A value at the end of a path. `place` is its index on the axes passed, and `axes` names its own."""

    place: dict[str, int]
    value: Any
    axes: tuple[str, ...] = ()


def fields_of(value: Any) -> tuple[str, ...]:
    """A MATLAB object, such as a `string` or a `table`, passes for a struct in SciPy, but holds nothing."""
    is_struct = isinstance(value, np.ndarray) and type(value).__name__ != "MatlabOpaque"
    return (is_struct and value.dtype.names) or ()


def is_cell(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object


def is_numeric(value: Any) -> bool:
    return (isinstance(value, np.ndarray) or sparse.issparse(value)) and value.dtype.kind in "biuf"


def single(value: Any) -> Any:
    """The one number or text that a value holds; NaN if it is empty, and None if it holds more."""
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray) or value.dtype.names or value.size > 1:
        return None
    if value.size == 0:
        return np.nan
    return single(value.item()) if value.dtype == object else value.item()


def shape_text(shape: tuple[int, ...]) -> str:
    return " × ".join(map(str, shape)) or "1"


@dataclass
class Pointer:
    """A path of `[variables]`. `first` is the number of an axis's first place: 1 in MATLAB, 0 in NumPy."""

    text: str
    first: int = 1
    steps: list[str | tuple[str, ...]] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        position, text = 0, self.text.strip()
        while position < len(text):
            match = _STEP.match(text, position)
            axes = match and match["axes"] is not None and [each.strip() for each in match["axes"].split(",")]
            axes = axes and ["spike" if each == ":" else each.lower() for each in axes]
            if not match or (axes and not (self.steps and all(map(_AXIS.fullmatch, axes)))):
                raise self.error('it is not a path such as "data.unit(unit).raster(trial, bin)"')
            # Plurals are what people will type.
            self.steps.append(
                tuple(re.sub("^(unit|trial|bin|spike)s$", r"\1", a) for a in axes) if axes else match["field"]
            )
            position = match.end()
        if not self.steps or len(set(self.axes)) < len(self.axes):
            raise self.error("it must name a variable, and each axis once")

    @property
    def axes(self) -> list[str]:
        return [axis for step in self.steps if isinstance(step, tuple) for axis in step if not axis.isdigit()]

    @property
    def name(self) -> str:
        """The path without its axes, as `inventory` gives it."""
        return ".".join(step for step in self.steps if isinstance(step, str))

    def at(self, axis: str, index: int) -> "Pointer":
        """The same path, at one place on an axis."""
        fixed = Pointer(self.text, self.first)
        number = str(index + self.first)
        fixed.steps = [
            step if isinstance(step, str) else tuple(number if each == axis else each for each in step)
            for step in self.steps
        ]
        return fixed

    def error(self, cause: str) -> InputError:
        return InputError(f'In the mapping, "{self.text}": {cause}.')

    def find(self, variables: Mapping[str, Any]) -> list[Found]:
        """Cells and structs give each of their elements. A numeric array stays whole, with its axes."""
        root, *steps = self.steps
        if root not in variables:
            raise unknown("variable", root, variables)
        found = [Found({}, variables[str(root)])]
        for step in steps:
            if any(each.axes for each in found):
                raise self.error("it goes on after an array of numbers")
            if isinstance(step, str):
                found = [Found(each.place, self._field(each.value, step)) for each in found]
            else:
                found = [part for each in found for part in self._indexed(each, step)]
        return found

    def _field(self, value: Any, name: str) -> Any:
        while is_cell(value) and value.size == 1:
            value = value.item()
        if isinstance(value, np.ndarray) and value.size == 0:
            return np.empty((0, 0))
        if not fields_of(value) and not is_cell(value):
            raise self.error(f"what stands before '{name}' is no struct")
        if value.size > 1:
            raise self.error(
                f"what stands before '{name}' has {shape_text(value.shape)} elements. "
                "Say what they are, with (unit) or (trial)"
            )
        if name not in fields_of(value):
            raise unknown("field", name, fields_of(value))
        return value[name].item()

    def _indexed(self, found: Found, axes: tuple[str, ...]) -> Iterator[Found]:
        value = found.value
        if (
            not (isinstance(value, np.ndarray) or sparse.issparse(value))
            or type(value).__name__ == "MatlabOpaque"
        ):
            raise self.error(
                "it leads to a MATLAB object, which cannot be read. Save it as a struct or a cell"
            )
        if 0 in value.shape:
            return
        value = self._with_dimensions(value, len(axes))
        places = []
        for axis, size in zip(axes, value.shape, strict=True):
            if axis.isdigit() and not 0 <= int(axis) - self.first < size:
                raise self.error(f"there is no place {axis} in an array of {shape_text(value.shape)}")
            places.append(int(axis) - self.first if axis.isdigit() else slice(None))
        named = tuple(axis for axis in axes if not axis.isdigit())
        if len(named) < len(axes):
            value = (value.toarray() if sparse.issparse(value) else value)[(*places, ...)]
        if is_numeric(value):
            yield Found(found.place, value, named)
            return
        for index in np.ndindex(value.shape):
            element = value[index] if is_cell(value) else value[(*index, None)]
            yield Found(found.place | dict(zip(named, index, strict=True)), element)

    def _with_dimensions(self, value: Any, count: int) -> Any:
        """MATLAB keeps a vector as a matrix, and drops the last dimensions of length 1."""
        shape = list(value.shape)
        while len(shape) > count and 1 in shape:
            del shape[len(shape) - 1 - shape[::-1].index(1)]
        if len(shape) > count or (len(shape) < count and self.first == 0):
            raise self.error(f"it names {count} of the axes of an array of {shape_text(value.shape)}")
        shape += [1] * (count - len(shape))
        if tuple(shape) == value.shape:
            return value
        return (value.toarray() if sparse.issparse(value) else value).reshape(shape)


class Entry(NamedTuple):
    """A variable or field. `containers` has the cells and struct arrays at each part of its name."""

    containers: tuple[tuple[tuple[str, tuple[int, ...]], ...], ...]
    example: Any

    @property
    def detail(self) -> str:
        value = self.example
        if is_numeric(value):
            what = (
                f"{shape_text(value.shape)} {value.dtype.name}"
                if np.prod(value.shape) != 1
                else f"{single(value)}"
            )
        elif isinstance(value, np.ndarray) and value.dtype.kind in "US":
            what = f"text such as {str(value.flat[0])[:20]!r}" if value.size else "text"
        else:
            what = (
                "empty"
                if isinstance(value, np.ndarray) and not value.size
                else "a MATLAB object, which cannot be read"
            )
        within = [f"a {kind} of {shape_text(shape)}" for level in self.containers for kind, shape in level]
        return " in ".join([what if not within or "such as" in what else f"such as {what},", *within[::-1]])


def inventory(variables: Mapping[str, Any]) -> dict[str, Entry]:
    """Every variable and field by its name, such as data.unit.response, with one example of it."""
    entries: dict[str, Entry] = {}

    def visit(name: str, value: Any, levels: tuple[Any, ...], depth: int) -> None:
        is_container = (is_cell(value) or fields_of(value)) and value.size and depth < _DEEPEST
        if not is_container:
            entries[name] = Entry(levels, value)
            return
        if value.size > 1 or is_cell(value):
            levels = (*levels[:-1], (*levels[-1], ("cell" if is_cell(value) else "struct", value.shape)))
        for member in fields_of(value):
            visit(f"{name}.{member}", _example(value[member]), (*levels, ()), depth + 1)
        if is_cell(value):
            visit(name, _example(value), levels, depth + 1)

    for name, value in variables.items():
        visit(name, value, ((),), 0)
    return entries


def _example(elements: Any) -> Any:
    return max(elements.flat[:20], key=lambda each: getattr(each, "size", 0))

"""Typed, bounded and documented parameters."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from visuomotor.core.errors import InputError, unknown
from visuomotor.core.units import in_unit, unit_named


@dataclass(frozen=True)
class About:
    """What a reader needs to know of a parameter."""

    description: str
    unit: str
    low: float | None
    high: float | None
    source: str
    is_path: bool = False

    @property
    def range(self) -> str:
        if self.low is None or self.high is None:
            return ""
        return f"{self.low:.10g} to {self.high:.10g}"


def param(
    default: Any,
    description: str,
    *,
    unit: str = "",
    range: tuple[float, float] | None = None,
    source: str = "assumed",
) -> Any:
    """Declare a parameter. `range` includes both ends and holds for each item of a tuple.

    `unit` is any of Brian2's, such as "nS" or "uF/cm**2", or "deg" or "px".
    `source` is a citation, "fitted" or "assumed"; "setting" marks a choice that is no claim about the
    brain. Times are declared in seconds, because a bare number is read in the declared unit.
    """
    try:
        unit_named(unit)
        default = in_unit(default, unit) if hasattr(default, "in_best_unit") else default
    except ValueError as error:
        raise InputError(f"The parameter '{description}': {error}. Use a Brian2 unit, such as nS.") from None
    field: Any = Field(default, description=description)
    low, high = range or (None, None)
    field.metadata.append(About(description, unit, low, high, source))
    return field


@cache
def _about(owner: Any, name: str) -> About:
    field = owner.model_fields[name]
    declared = (each for each in field.metadata if isinstance(each, About))
    about = next(declared, About(field.description or "", "", None, None, ""))
    return replace(about, is_path=True) if Path in _kinds(field.annotation) else about


@cache
def _kinds(annotation: Any) -> set[Any]:
    """Every type that an annotation mentions: tuple[float, ...] | None gives tuple, float and None."""
    origin = get_origin(annotation)
    if origin in (None, Literal):
        return {origin or annotation}
    inner = {kind for argument in get_args(annotation) for kind in _kinds(argument)}
    return inner if origin in (Union, UnionType) else inner | {origin}


class Parameters(BaseModel):
    """A frozen set of parameters. A field that is itself a `Parameters` adds a level to the dotted names.

    A field `dict[str, SomeParameters]` adds two: a name that the user chooses, and then its parameters.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    @field_validator("*", mode="before")
    @classmethod
    def _read(cls, value: Any, info: ValidationInfo) -> Any:
        annotation: Any = cls.model_fields[str(info.field_name)].annotation
        kinds = _kinds(annotation)

        if dict in kinds:
            return value

        def read_one(item: Any) -> Any:
            if not kinds & {int, float}:
                return item
            if isinstance(item, bool):
                raise ValueError("expected a number")
            return in_unit(item, _about(cls, info.field_name).unit)

        # TOML and the command line have no other way to write an unset value.
        if NoneType in kinds and isinstance(value, str) and value.lower() == "none":
            return None
        if value is None or tuple not in kinds:
            return read_one(value)
        if isinstance(value, str):
            value = [item.strip(" '\"") for item in value.strip("[]() ").split(",") if item.strip()]
        is_sequence = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0
        return tuple(read_one(item) for item in (value if is_sequence else [value]))

    @field_validator("*", mode="after")
    @classmethod
    def _check(cls, value: Any, info: ValidationInfo) -> Any:
        about = _about(cls, info.field_name)
        if isinstance(value, Path):
            if not value.expanduser().exists():
                raise ValueError("no such file")
            return value.expanduser().resolve()
        if about.low is not None and value is not None:
            for item in value if isinstance(value, tuple) else [value]:
                if not about.low <= item <= about.high:
                    raise ValueError(f"outside its range, {about.range} {about.unit}".strip())
        return value

    def entries(self, prefix: str = "") -> Iterator[tuple[str, Any, About]]:
        """The dotted name, value and documentation of every parameter."""
        for name in type(self).model_fields:
            value = getattr(self, name)
            if isinstance(value, Parameters):
                yield from value.entries(f"{prefix}{name}.")
            elif isinstance(value, dict):
                for chosen, parameters in value.items():
                    yield from parameters.entries(f"{prefix}{name}.{chosen}.")
            else:
                yield prefix + name, value, _about(type(self), name)

    def __hash__(self) -> int:
        return hash(tuple((name, value) for name, value, _ in self.entries()))

    def with_room_for(self, names: Iterable[str], prefix: str = "") -> Self:
        """With default parameters under each new name that these dotted names choose."""
        added: dict[str, dict[str, Any]] = {}
        for name in names:
            field, chosen, *_ = *name.removeprefix(prefix).split("."), ""
            if name.startswith(prefix) and chosen and isinstance(present := self.__dict__.get(field), dict):
                _, kind = get_args(type(self).model_fields[field].annotation)
                added.setdefault(field, dict(present)).setdefault(chosen, kind())
        return self.model_copy(update=added) if added else self

    def updated(self, changes: Mapping[str, Any], prefix: str = "") -> Self:
        """A copy with values changed by dotted name. `prefix` starts each name, in errors too."""
        if not changes:
            return self
        roomy = self.with_room_for(changes, prefix)
        known = [name for name, _, _ in roomy.entries(prefix)]
        values = roomy.model_dump()
        for name, value in changes.items():
            if name not in known:
                raise unknown("parameter", name, known)
            *parents, leaf = name.removeprefix(prefix).split(".")
            level = values
            for parent in parents:
                level = level[parent]
            level[leaf] = value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            name = (prefix + ".".join(part for part in first["loc"] if isinstance(part, str))).rstrip(".")
            cause = first["msg"].removeprefix("Value error, ")
            shown = f" = {changes[name]}" if name in changes else ""
            raise InputError(f"{name}{shown}: {cause[0].lower()}{cause[1:]}.") from None


class SeededParameters(Parameters):
    """Parameters of a part with its own random stream."""

    seed: int | None = param(
        None,
        "Seed of this part alone; unset, it derives from the run's seed",
        range=(0, 2**53),
        source="setting",
    )

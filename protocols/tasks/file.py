"""The keys of a task file. docs/task-files.md explains each. Nothing in one is evaluated.

Where a number is expected, a word names a trial column or one of the file's parameters.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, StrictInt, model_validator

from visuomotor.core.files import dotted
from visuomotor.core.schema import Schema
from visuomotor.core.units import in_unit
from visuomotor.protocols.runner.finding import Role
from visuomotor.recordings.reading.values import Folded

# What `visuomotor task` writes where only the user can know the value.
TO_FILL_IN = "?"
# The places that every task has.
REST, BUTTON = "rest", "button"
# The column of a table of conditions that says how many times as often as the others each comes.
FREQUENCY = "frequency"
MOST_STEPS, MOST_PLACES, MOST_CONDITIONS, MOST_LIGHTS = 200, 200, 10_000, 100
EYES, HAND = "eyes", "hand"
AXES = ("version", "elevation", "vergence", "x", "y", "z")


def _number(unit: str, value: Any) -> float | str:
    if isinstance(value := in_unit(value, unit), str):
        with suppress(ValueError):
            value = float(value)
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"expected a number, or a word in quotes that names a column, not {value!r}")
    return float(value)


def _numbers(unit: str, counts: tuple[int, ...], value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return _number(unit, value)
    if not value or (counts and len(value) not in counts):
        raise ValueError(f"expected {' or '.join(map(str, counts or ['some']))} numbers, not {len(value)}")
    numbers = tuple(_number(unit, each) for each in value)
    if any(isinstance(each, str) for each in numbers):
        raise ValueError("a list holds numbers alone; a word can name a parameter that is a list")
    return numbers


def listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _label(value: Any) -> Any:
    return f"{value:g}" if type(value) in (int, float) else value


def _movement_events(value: Any) -> Any:
    return (f"{value}_on", f"{value}_off") if isinstance(value, str) else value


Degrees = Annotated[Any, BeforeValidator(partial(_number, "deg"))]
Centimetres = Annotated[Any, BeforeValidator(partial(_number, "cm"))]
Plain = Annotated[Any, BeforeValidator(partial(_number, ""))]
Seconds = Annotated[Any, BeforeValidator(partial(_numbers, "s", (1, 2)))]
Offset = Annotated[float, BeforeValidator(partial(in_unit, unit="s"))]
Label = Annotated[str, BeforeValidator(_label)]
Words = Annotated[tuple[Label, ...], BeforeValidator(listed)]
Events = Annotated[tuple[str, str], BeforeValidator(_movement_events)]


class Parameter(Schema):
    value: Any
    unit: str = ""
    range: tuple[float, float] | None = None
    about: str = "A value of the task"
    source: str = "assumed"


class Place(Schema):
    version: Degrees = None
    elevation: Degrees = None
    vergence: Degrees = None
    distance: Centimetres = None
    x: Centimetres = None
    y: Centimetres = None
    z: Centimetres = None
    origin: str | None = None
    angle: Degrees = None
    eccentricity: Degrees = None
    radius: Centimetres = None
    offset: Annotated[Any, BeforeValidator(partial(_numbers, "cm", (3,)))] = None
    ring: str | None = None
    count: Plain = None
    brightness: Plain = None
    feature: Words = ()
    object: Label | None = None
    symbol: Label | None = None
    columns: Annotated[
        tuple[Literal["version", "elevation", "vergence", "x", "y", "z"], ...], BeforeValidator(listed)
    ] = ()

    @model_validator(mode="after")
    def _lies_in_one_way(self) -> Self:
        given = self.model_fields_set - {"brightness", "feature", "object", "symbol", "columns"}
        if {"vergence", "distance"} <= given:
            raise ValueError("give `vergence` or `distance`, not both")
        depth = {"vergence", "distance"}
        for needed, allowed in (
            (set(), {"version", "elevation", *depth}),
            ({"x", "y", "z"}, set()),
            ({"angle", "eccentricity"}, {"origin", *depth}),
            ({"origin", "angle", "radius"}, set()),
            ({"origin"}, {"offset"}),
            ({"ring", "count"}, set()),
        ):
            if needed <= given <= needed | allowed:
                return self
        raise ValueError(
            f"{', '.join(sorted(given))} do not make a place. Give version and elevation; x, y and z; "
            "angle and eccentricity; origin, angle and radius; origin and offset; or ring and count"
        )


class Step(Schema):
    event: str | None = None
    only: dict[str, Annotated[tuple[Any, ...], BeforeValidator(listed)]] = {}
    show: Words = ()
    hide: Words = ()
    attend: Words = ()
    seek: Words | None = None
    look: str | None = None
    reach: str | None = None
    back: StrictBool = False
    jump: str | None = None
    cancel: StrictBool = False
    saccade: Events = ("saccade_on", "saccade_off")
    movement: Events = ("move_on", "move_off")
    reaction: Seconds = None
    duration: Seconds = None
    press: Label | None = None
    reward: Plain = None
    after: str | None = None
    lasts: Seconds = None
    lasts_one_of: Annotated[Any, BeforeValidator(partial(_numbers, "s", ()))] = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        given = self.model_fields_set
        if {"lasts", "lasts_one_of"} <= given or not {"lasts", "lasts_one_of", "after"} & given:
            raise ValueError("say how long it lasts, with either `lasts` or `lasts_one_of`, or with `after`")
        if (self.jump or self.cancel) and (self.look or self.reach or (self.jump and self.cancel)):
            raise ValueError("a step that has `jump` or `cancel` cannot ask for another movement")
        for key, owners in (
            ("saccade", {"look"}),
            ("movement", {"reach"}),
            ("duration", {"reach"}),
            ("back", {"reach"}),
            ("reaction", {"reach", "jump", "cancel"}),
        ):
            if key in given and not owners & given:
                raise ValueError(f"`{key}` goes with `{'` or `'.join(sorted(owners))}`")
        return self

    @property
    def movements(self) -> dict[str, tuple[str, tuple[str, str]]]:
        """For each part of the body that it asks to move: the place, and the movement's events."""
        asked = {EYES: (self.look != REST and self.look, self.saccade), HAND: (self.reach, self.movement)}
        return {part: (place, events) for part, (place, events) in asked.items() if place}


class Start(Schema):
    eyes: str = REST
    hand: str = BUTTON


class Blocks(Schema):
    by: str
    repeats: Annotated[StrictInt, Field(ge=1)] | None = None


class Link(Schema):
    source: str
    target: str
    weight: Plain = 1.0
    sd: Degrees = None
    delay: Annotated[Any, BeforeValidator(partial(_number, "s"))] = 0.0
    pool: Annotated[Literal["sum", "max"], Folded] = "sum"


class Window(Schema):
    start: str
    stop: str
    start_offset: Offset = 0.0
    stop_offset: Offset = 0.0


class Readout(Schema):
    output: str
    at: str | None = None
    offset: Offset = 0.0
    place: str | None = None

    @model_validator(mode="after")
    def _has_a_moment(self) -> Self:
        if (self.place or self.offset) and not self.at:
            raise ValueError("`place` and `offset` need the event `at` which to read the output")
        return self


class Claim(Schema):
    claim: str
    measure: str
    accept: tuple[float, float]
    role: Annotated[Role, Folded]
    published: float | str = "–"
    source: str = "this task"
    set: Annotated[dict[str, Any], BeforeValidator(lambda each: dotted(each))] = {}


def _parameter(given: Any) -> Any:
    return given if isinstance(given, Mapping) else {"value": given}


class Task(Schema):
    """`steps` are by name: a step's event, or `step_N` for one without."""

    task: Annotated[str, Field(pattern=r"^\w[\w .+-]{0,79}$")]
    about: str = ""
    citation: str = ""
    circuits: Annotated[tuple[Any, ...], BeforeValidator(listed)] = ()
    behaviour: Annotated[Literal["scripted", "circuit"], Folded] = "scripted"
    repeats: Annotated[StrictInt, Field(ge=1, le=10_000)] = 10
    room: str = "dark"
    buttons: Words = ("left", "right")
    parameters: dict[str, Annotated[Parameter, BeforeValidator(_parameter)]] = {}
    conditions: dict[str, Any] = {}
    table: Annotated[tuple[dict[str, Any], ...], Field(max_length=MOST_CONDITIONS)] = ()
    analyse_by: Words | None = None
    blocks: (
        Annotated[Blocks, BeforeValidator(lambda by: {"by": by} if isinstance(by, str) else by)] | None
    ) = None
    places: Annotated[dict[str, Place], Field(max_length=MOST_PLACES)] = {}
    start: Start = Start()
    steps: Annotated[dict[str, Step], Field(min_length=1, max_length=MOST_STEPS)]
    epochs: dict[str, Window] = {}
    connections: tuple[Link, ...] = ()
    readouts: dict[str, Readout] = {}
    findings: dict[str, Claim] = {}
    findings_of: str | None = None
    set: Annotated[dict[str, Any], BeforeValidator(lambda each: dotted(each))] = {}

    @property
    def table_columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.table for name in row))

    @property
    def columns(self) -> list[str]:
        """The trial columns that its conditions give."""
        return [*self.conditions, *self.table_columns]

    @property
    def events(self) -> list[str]:
        """All but `start` and `stop`, in the order of the steps."""
        names = (
            name
            for step in self.steps.values()
            for name in (step.event, *(each for _, events in step.movements.values() for each in events))
        )
        return list(dict.fromkeys(filter(None, names)))

    def where(self, step: str) -> str:
        """How a message names a step."""
        event = self.steps[step].event
        return f"In the task {self.task}, step {[*self.steps].index(step) + 1}{f' ({event})' * bool(event)}"

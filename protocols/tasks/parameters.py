"""Every number of a task file as a parameter, so that `--set`, sweeps and fits can change it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError, create_model, model_validator

from visuomotor.core.errors import InputError
from visuomotor.core.parameters import Parameters, param
from visuomotor.core.units import in_unit
from visuomotor.protocols.runner.trial_protocol import TrialParameters
from visuomotor.protocols.tasks.file import Link, Place, Step, Task, listed
from visuomotor.protocols.world.body import Body
from visuomotor.protocols.world.movements import Movements

LONGEST_STEP = 600
# For each key that holds numbers: its unit, range and meaning.
KEYS: dict[str, tuple[str, tuple[float, float], str]] = {
    "version": ("deg", (-89, 89), "Direction; positive is right"),
    "elevation": ("deg", (-180, 180), "Direction; positive is up"),
    "vergence": ("deg", (0.01, 60), "Depth, as the angle between the lines of sight"),
    "distance": ("cm", (3, 100_000), "Distance from the eyes"),
    "x": ("cm", (-10_000, 10_000), "To the right of the point between the eyes"),
    "y": ("cm", (-10_000, 10_000), "Ahead of it"),
    "z": ("cm", (-10_000, 10_000), "Above it"),
    "angle": ("deg", (-720, 720), "Direction from the origin, anticlockwise from the right"),
    "eccentricity": ("deg", (0, 89), "Angle from the origin"),
    "radius": ("cm", (0, 10_000), "Distance from the origin"),
    "offset": ("cm", (-10_000, 10_000), "From the origin: right, ahead, up"),
    "count": ("", (0, 100), "Lights on the ring, with the one that it goes through"),
    "brightness": ("", (0, 1), "Brightness"),
    "lasts": ("s", (0, LONGEST_STEP), "How long it lasts; two numbers are a range"),
    "lasts_one_of": ("s", (0, LONGEST_STEP), "How long it lasts; each trial draws one"),
    "reaction": ("s", (0, 10), "Time to the movement, or to its change"),
    "duration": ("s", (0.01, 10), "Duration of the reach"),
    "reward": ("", (0, 100), "Reward in a correct trial"),
    "weight": ("", (-1e6, 1e6), "Weight, in SI units"),
    "sd": ("deg", (0.01, 360), "Width of the kernel"),
    "delay": ("s", (0, 100), "Delay"),
}
UNBOUNDED = (-1e9, 1e9)
REACH = {"reaction": (0.25, 0.35), "duration": (0.3, 0.4)}
JUMP, CANCEL = {"reaction": 0.15}, {"reaction": 0.1}


class Scoring(Parameters):
    eye_window: float = param(3.0, "Largest error of a correct saccade", unit="deg", range=(0, 180))
    hand_window: float = param(3.0, "Largest error of a correct reach", unit="cm", range=(0, 100))
    time_limit: float = param(1.0, "How long a circuit has to start a movement", unit="s", range=(0.01, 60))


class TaskParameters(TrialParameters):
    behaviour: Literal["scripted", "circuit"] = "scripted"
    body: Body = Body()
    movements: Movements = Movements()
    scoring: Scoring = Scoring()
    learned: Path | None = param(
        None, "Objects from 'visuomotor learn'; unset for built-in", source="setting"
    )
    like: Path | None = param(
        None, "A recording whose conditions, timing, units and trial counts are replayed", source="setting"
    )
    like_map: Path | None = param(None, "The mapping to read it with", source="setting")
    like_trials: Path | None = param(None, "The table of its trials", source="setting")
    like_pool: int = param(
        60,
        "Trials simulated a condition, from which replayed units draw",
        range=(1, 10_000),
        source="setting",
    )

    @model_validator(mode="after")
    def _has_a_recording_to_read(self) -> Self:
        if self.like is None and (self.like_map or self.like_trials):
            raise ValueError("--map and --trials describe the recording of --like, which is not given")
        return self


def _field(value: Any, about: str, unit: str, span: Any, source: str = "assumed") -> tuple[Any, Any]:
    first = listed(value)[0] if listed(value) else 0.0
    kind: Any = (
        bool if isinstance(first, bool) else float if isinstance(in_unit(first, unit), int | float) else str
    )
    declared = param(
        value, about, unit=unit, range=(span or UNBOUNDED) if kind is float else None, source=source
    )
    return (tuple[kind, ...] if isinstance(value, list | tuple) else kind), declared


def _model(fields: Mapping[str, Any], base: type[Parameters] = Parameters, own: Any = ()) -> Any:
    for name in fields.keys() - own:
        if (
            name.startswith(("_", "model_"))
            or "." in name
            or hasattr(base, name)
            or name in base.model_fields
        ):
            raise InputError(f"'{name}' cannot name a parameter, place, step or condition. Choose another.")
    return create_model("Parameters", __base__=base, **fields)


def _group(fields: Mapping[str, Any]) -> tuple[Any, Any]:
    return (model := _model(fields)), model.model_construct()


def _numbers(keys: Place | Step | Link) -> dict[str, Any]:
    """Those that it gives, and the defaults of its kind of step."""
    given = {name: value for name, value in keys if name in KEYS and value is not None}
    if isinstance(keys, Step):
        return (REACH if keys.reach else JUMP if keys.jump else CANCEL if keys.cancel else {}) | given
    return given


def _sections(task: Task) -> Iterator[tuple[str, Mapping[str, Any]]]:
    yield from (("places", task.places), ("steps", task.steps))
    yield "connections", {str(number): each for number, each in enumerate(task.connections, 1)}


def parameters_of(task: Task) -> type[TaskParameters]:
    try:
        fields = {
            name: _field(each.value, each.about, each.unit, each.range, each.source)
            for name, each in task.parameters.items()
        }
        for name in fields.keys() & {"conditions", "places", "steps", "connections"}:
            raise InputError(f"'{name}' cannot name a parameter. Choose another.")
        crossed = {name: listed(each) for name, each in task.conditions.items() if not isinstance(each, str)}
        fields["conditions"] = _group(
            {name: _field(each, "Its levels", "", None) for name, each in crossed.items()}
        )
        for section, entries in _sections(task):
            fields[section] = _group(
                {
                    name: _group(
                        {
                            key: _field(value, KEYS[key][2], *KEYS[key][:2])
                            for key, value in _numbers(keys).items()
                            if not isinstance(value, str)
                        }
                    )
                    for name, keys in entries.items()
                }
            )
        _model(fields, TaskParameters)
        about = "scripted: the body does as it is asked. circuit: the circuits move what they command"
        own = {
            "repeats": (int, param(task.repeats, "Trials a condition", range=(1, 10_000))),
            "behaviour": (Literal["scripted", "circuit"], param(task.behaviour, about, source="setting")),
        }
        model = _model(fields | own, TaskParameters, own.keys())
        model.model_validate(model.model_construct().model_dump(warnings=False))
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(part for part in first["loc"] if isinstance(part, str))
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(f"In the task {task.task}, {name}: {cause[0].lower()}{cause[1:]}.") from None
    except ValueError as error:
        raise InputError(f"In the task {task.task}: {str(error).rstrip('.')}.") from None
    return model


def with_values(task: Task, parameters: Any) -> Task:
    """The task with this run's numbers in it. Each word that is left names a trial column."""

    def current(value: Any, own: Any, name: str) -> Any:
        if not isinstance(value, str):
            return getattr(own, name)
        return value if value in task.columns else getattr(parameters, value)

    updated: dict[str, Any] = {
        section: {
            name: keys.model_copy(
                update={
                    key: current(value, getattr(getattr(parameters, section), name), key)
                    for key, value in _numbers(keys).items()
                }
            )
            for name, keys in entries.items()
        }
        for section, entries in _sections(task)
    }
    conditions = {
        name: listed(
            getattr(parameters, each) if isinstance(each, str) else getattr(parameters.conditions, name)
        )
        for name, each in task.conditions.items()
    }
    connections = tuple(updated["connections"].values())
    return task.model_copy(update=updated | {"conditions": conditions, "connections": connections})


def number(key: str, given: Any, trial: Mapping[str, Any]) -> Any:
    """The value of a key in this trial, checked: a number, or a tuple of them."""
    value = trial[given] if isinstance(given, str) else given
    unit, (low, high), _ = KEYS[key]
    for each in listed(value):
        if each != each:
            raise InputError(f"`{key}` needs a number, but some of these conditions have no '{given}'.")
        if not isinstance(each, int | float) or not low <= each <= high:
            source = f" (from the column '{given}')" * isinstance(given, str)
            raise InputError(f"`{key}` is {each}{source}, outside {low:g} to {high:g} {unit}".strip() + ".")
    most = {"offset": 3, "lasts": 2, "reaction": 2, "duration": 2}.get(key, 1)
    if key != "lasts_one_of" and len(listed(value)) not in {most, 3 if key == "offset" else 1}:
        raise InputError(f"`{key}` cannot be {len(listed(value))} numbers.")
    return value[0] if isinstance(value, tuple) and len(value) == 1 else value

"""Reads a task file, and checks that each name in it stands for something."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from visuomotor.core.errors import InputError, unknown
from visuomotor.core.files import read_toml
from visuomotor.protocols.tasks.file import (
    BUTTON,
    FREQUENCY,
    MOST_CONDITIONS,
    REST,
    TO_FILL_IN,
    Place,
    Step,
    Task,
    listed,
)

# The trial columns that the runner fills.
OWN_COLUMNS = ("outcome", "pressed", "reward_given", "block_number", "filled", "perturbed", "rest_version")


def content_of(source: str | Path | Mapping[str, Any]) -> dict[str, Any]:
    """The file's keys, with a table of conditions that it names put into it."""
    content = _as_toml(source) if isinstance(source, Mapping) else read_toml(source)
    if isinstance(table := content.get("table"), str):
        from visuomotor.recordings.reading.tables import read_table

        folder = Path() if isinstance(source, Mapping) else Path(source).expanduser().parent
        rows = read_table(folder / Path(table).expanduser(), sheet="conditions")
        if not 0 < len(rows) <= MOST_CONDITIONS:
            raise InputError(f"{table} must have 1 to {MOST_CONDITIONS:,} conditions, not {len(rows):,}.")
        if rows.iloc[-1].astype(str).str.fullmatch(r"(?i)\s*(grand )?(total|sum)s?:?\s*").any():
            raise InputError(f"Row {rows.index[-1]} of {table} is a total, and no condition. Remove it.")
        # The file's own spelling of a column counts, since spreadsheets' headers often have capitals.
        spelt = {word.casefold(): word for _, word in _words(content | {"table": ()})}
        spelt[FREQUENCY] = FREQUENCY
        content["table"] = _as_toml(rows.rename(columns=lambda name: spelt.get(name.casefold(), name)))
    return content


def _as_toml(value: Any) -> Any:
    """A dict's values as a file would give them, so that `run.toml` can hold them."""
    if isinstance(value, pd.DataFrame):
        value = [
            {name: each for name, each in row.items() if pd.notna(each)} for row in value.to_dict("records")
        ]
    if isinstance(value, Mapping):
        return {str(key): _as_toml(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple | range):
        return list(map(_as_toml, value))
    if hasattr(value, "in_best_unit"):
        return value.in_best_unit(precision=15)
    return str(value) if isinstance(value, Path) else value.tolist() if hasattr(value, "tolist") else value


def _words(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Every key and piece of text, with its dotted place."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, Mapping | list | tuple):
        for key, each in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            yield from [(path, key)] if isinstance(key, str) else ()
            yield from _words(each, f"{path}.{key}".lstrip("."))


def read_task(content: Mapping[str, Any]) -> Task:
    label = f"the task {content.get('task', 'file')}"
    if unfilled := list(dict.fromkeys(path for path, word in _words(content) if word == TO_FILL_IN)):
        some = ", ".join(unfilled[:6]) + f" and {len(unfilled) - 6} more" * (len(unfilled) > 6)
        raise InputError(f'In {label}, fill in each "{TO_FILL_IN}": {some}.')
    if "steps" in content:
        if not isinstance(content["steps"], list | tuple):
            raise InputError(f"In {label}, write each step under its own [[steps]], with two brackets.")
        content = {**content, "steps": _named_steps(content["steps"], label)}
    task = Task.read(content, label)
    _check_columns(task)
    for name, place in task.places.items():
        with naming(f"In {label}, the place '{name}'"):
            _check_place(task, name, place)
    with naming(f"In {label}, [start]"):
        check_places(task, task.start.eyes, rest=True)
        check_places(task, task.start.hand)
    earlier: list[str] = ["start"]
    for name, step in task.steps.items():
        with naming(task.where(name)):
            earlier += [step.event or "start", *(e for _, events in step.movements.values() for e in events)]
            _check_step(task, step, earlier)
    _check_measures(task, label)
    return task


@contextmanager
def naming(where: str) -> Iterator[None]:
    """Says where in the task an error arose."""
    try:
        yield
    except InputError as error:
        cause = str(error)
        raise InputError(cause if cause.startswith("In the task") else f"{where}: {cause}") from None


def _named_steps(steps: Any, label: str) -> dict[str, Step]:
    named: dict[str, Step] = {}
    for number, given in enumerate(steps, 1):
        event = given.get("event") if isinstance(given, Mapping) else None
        step = Step.read(given, f"{label}, step {number}" + f" ({event})" * bool(event))
        name = step.event or "step"
        named[name if step.event and name not in named else f"{name}_{number}"] = step
    return named


def levels(task: Task, column: str) -> list[Any]:
    """The values that the file gives a trial column."""
    if column not in task.conditions:
        return [row[column] for row in task.table if column in row]
    given = task.conditions[column]
    return list(listed(task.parameters[given].value if isinstance(given, str) else given))


def same(one: Any, other: Any) -> bool:
    """Whether two values of a condition are one, however a spreadsheet spells them."""
    return bool(one == other) or str(one).casefold() == str(other).casefold()


def _check_columns(task: Task) -> None:
    with naming(f"In the task {task.task}"):
        for name, given in task.conditions.items():
            if isinstance(given, str) and given not in task.parameters:
                raise InputError(f"{unknown('parameter', given, task.parameters)} Levels go in brackets.")
            if name in task.table_columns:
                raise InputError(f"'{name}' is a column of both [conditions] and the table.")
        for name in task.columns:
            if name.endswith("_time") or name in OWN_COLUMNS or name.startswith("_"):
                raise InputError(f"A condition cannot be named '{name}', which the runner uses. Rename it.")
            values = levels(task, name)
            if not values or not all(isinstance(each, str | int | float) for each in values):
                raise InputError(f"The values of '{name}' must be numbers, words, or true and false.")
            if len({isinstance(each, str) for each in values}) > 1:
                raise InputError(f"The values of '{name}' mix numbers and words. Put them all in quotes.")
        for name in (*(task.analyse_by or ()), *([task.blocks.by] if task.blocks else ())):
            if name not in task.columns:
                raise unknown("column", name, task.columns)
        _check_choice(task, task.room, "room", ("dark", "lit"))


def _check_choice(task: Task, word: str, kind: str, known: Collection[str]) -> None:
    """The word is one of `known`, or a trial column all of whose values are."""
    for each in [word] if word in known or word not in task.columns else levels(task, word):
        if str(each) not in known:
            raise unknown(kind, each, [*known, *task.columns * (each == word)])


def check_places(task: Task, *words: str | None, rest: bool = False) -> None:
    for word in filter(None, words):
        _check_choice(task, word, "place", [*task.places, BUTTON, *[REST] * rest])


def _check_numbers(task: Task, keys: Place | Step, names: Collection[str]) -> None:
    for name in names:
        if isinstance(word := getattr(keys, name), str):
            if word not in (*task.columns, *task.parameters):
                raise unknown("column or parameter", word, [*task.columns, *task.parameters])
            values = levels(task, word) if word in task.columns else listed(task.parameters[word].value)
            if word in task.columns and isinstance(values[0], str):
                raise InputError(f"`{name}` needs numbers, but the column '{word}' holds '{values[0]}'.")


def _check_place(task: Task, name: str, place: Place) -> None:
    if name == REST:
        raise InputError("That name stands for where the eyes drift in the dark. Choose another.")
    _check_numbers(task, place, place.model_fields_set - {"origin", "ring", "object", "symbol"})
    for other in filter(None, (place.origin, place.ring)):
        check_places(task, other)
        above = [*task.places][: [*task.places].index(name)]
        for each in [other] if other in task.places or other == BUTTON else levels(task, other):
            if each in task.places and each not in above:
                raise InputError(f"It hangs on '{each}', which must stand above it.")
    if place.ring and getattr(task.places.get(place.ring), "angle", None) is None:
        raise InputError(f"A ring goes through a place that has an `angle`, and '{place.ring}' has none.")
    for column in set(place.columns) & set(task.columns):
        raise InputError(f"'{column}' is a condition already, so it cannot be among its `columns`.")


def _check_step(task: Task, step: Step, earlier: list[str]) -> None:
    for name in (step.event or "", *step.saccade, *step.movement):
        if name and (not name.isidentifier() or name.startswith("_") or name in ("start", "stop")):
            raise InputError(f"An event's name is a word other than 'start' and 'stop', not '{name}'.")
    check_places(task, *step.show, *step.hide, *step.attend, step.reach, step.jump)
    check_places(task, step.look, rest=True)
    _check_numbers(task, step, ("lasts", "lasts_one_of", "reaction", "duration", "reward"))
    if step.press:
        _check_choice(task, step.press, "button", task.buttons)
    if step.after and step.after not in earlier:
        raise unknown("event of this step or an earlier one", step.after, earlier)
    for column, wanted in step.only.items():
        if column not in task.columns:
            raise unknown("column", column, task.columns)
        for value in wanted:
            if not any(same(value, each) for each in levels(task, column)):
                raise unknown(f"value of '{column}'", value, levels(task, column))


def _check_measures(task: Task, label: str) -> None:
    events = ["start", *task.events, "stop"]
    for name, window in task.epochs.items():
        for event in {window.start, window.stop} - {*events}:
            raise InputError(f"In {label}, the epoch {name}: {unknown('event', event, events)}")
    for name, readout in task.readouts.items():
        with naming(f"In {label}, the readout '{name}'"):
            check_places(task, readout.place)
            if readout.at and readout.at not in events:
                raise unknown("event", readout.at, events)
            if name in (*task.columns, *OWN_COLUMNS) or name.endswith("_time"):
                raise InputError("A trial column of that name is in use. Rename it.")

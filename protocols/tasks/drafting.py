"""A first task file, from a recording's table of trials."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import tomli_w

from visuomotor.core.errors import InputError
from visuomotor.protocols.tasks.file import AXES, MOST_CONDITIONS, TO_FILL_IN
from visuomotor.protocols.tasks.reading import OWN_COLUMNS
from visuomotor.recordings.epochs import event_times
from visuomotor.recordings.reading.tables import plain_name
from visuomotor.recordings.recording import Recording

# For each first event of a movement: the keys that ask for it, and its last event.
MOVEMENTS = {
    "saccade_on": ({"look": "target"}, "saccade_off"),
    "move_on": ({"reach": "target"}, "move_off"),
    "return_on": ({"reach": "button", "movement": "return"}, "return_off"),
}
OPENING = f"""# A draft from {{source}}.
# Replace each "{TO_FILL_IN}", and check it with: visuomotor describe THIS_FILE
# Times are the recording's, from the 5th to the 95th percentile. `show` takes the places that light up in a
# step, or [] for none, and `hide` puts them out. The manual's page on task files has every key.
"""


def _toml(value: Any) -> str:
    """On one line."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_lines(value)) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    return tomli_w.dumps({"key": value}).removeprefix("key = ").strip()


def _lines(table: Mapping[str, Any]) -> list[str]:
    return [
        f"{tomli_w.dumps({key: 0}).removesuffix(' = 0' + chr(10))} = {_toml(value)}"
        for key, value in table.items()
    ]


def _span(seconds: Any) -> Any:
    low, high = np.nanpercentile(seconds, [5, 95]).clip(min=0).round(3).tolist()
    return low if high - low < 0.002 else [low, high]


def _conditions(recording: Recording) -> tuple[list[str], list[str], list[str]]:
    """The lines before any table, the lines of [conditions], and the columns' names."""
    names = list(recording.conditions)
    for name in (name for name in names if plain_name(name) in OWN_COLUMNS):
        raise InputError(
            f"A task fills the column '{name}' itself. Give it another name under a mapping's [names]."
        )
    rows = recording.trials[names].dropna().drop_duplicates().sort_values(names).rename(columns=plain_name)
    if len(rows) > MOST_CONDITIONS and names:
        raise InputError(
            f"{recording.source} has {len(rows):,} conditions; a task may have {MOST_CONDITIONS:,}."
        )
    levels = {name: sorted(rows[name].unique().tolist()) for name in rows}
    has_words = any(isinstance(each[0], str) for each in levels.values() if each)
    if math.prod(map(len, levels.values())) == len(rows) and not (has_words and len(names) == 1) or not names:
        return [], ["", "[conditions]", *_lines(levels)] if names else [], list(levels)
    table = [f"    {_toml(row)}," for row in rows.to_dict("records")]
    hint = "# A row a condition. Add columns that say what differs, such as angle = 45, for [places]."
    return ["", hint, "table = [", *table, "]"], [], list(levels)


def _steps(recording: Recording) -> list[dict[str, Any]]:
    """A step for each event that is no movement. A movement joins the step in which it starts."""
    start = recording.trials["start_time"].to_numpy()
    times = {plain_name(name): event_times(recording.trials, name) - start for name in recording.events}
    times = {
        name: each for name, each in times.items() if np.isfinite(each).mean() > 0.5 and name.isidentifier()
    }
    usual = {name: float(np.nanmedian(each)) for name, each in times.items()}
    ends = {end: first for first, (_, end) in MOVEMENTS.items()}
    cues = sorted(times.keys() - {"start", "stop", *MOVEMENTS, *ends}, key=lambda name: (usual[name], name))
    bounds = ["start", *cues, "stop"]
    steps = []
    for event, following in zip(bounds, bounds[1:], strict=False):
        step: dict[str, Any] = {} if event == "start" else {"event": event, "show": TO_FILL_IN}
        anchor, is_last = event, following == "stop"
        for first, (keys, end) in MOVEMENTS.items():
            known = [name for name in (first, end) if name in times]
            if known and usual[event] <= usual[known[0]] and (is_last or usual[known[0]] < usual[following]):
                step |= keys if not keys.keys() & step.keys() else {}
                if "reach" in keys and first in times:
                    step["reaction"] = _span(times[first] - times[event])
                    step |= {"duration": _span(times[end] - times[first])} if end in times else {}
                step["after"], anchor = end, known[-1]
        if (lasts := _span(times[following] - times[anchor])) or "after" in step or step or not cues:
            steps.append(step | {"lasts": lasts})
    return steps


def draft(recording: Recording) -> str:
    if not len(recording.trials):
        raise InputError(f"{recording.source} has no trials to draft a task from. A mapping can give them.")
    table, crossed, columns = _conditions(recording)
    name = re.sub(r"\W+", "-", recording.source.partition(".")[0]).strip("-")[:60] or "my-task"
    target: dict[str, Any] = {
        axis: axis for axis in (*AXES, "distance", "angle", "eccentricity") if axis in columns
    }
    if not target.keys() & {"x", "y", "z", "angle", "eccentricity"}:
        target = {"version": TO_FILL_IN, "elevation": 0} | target
        target |= {} if target.keys() & {"vergence", "distance"} else {"distance": TO_FILL_IN}
    else:
        needed = "xyz" if target.keys() & set("xyz") else ("angle", "eccentricity")
        target = dict.fromkeys(needed, TO_FILL_IN) | target
    lines = [
        OPENING.format(source=" ".join(recording.source.split())),
        *_lines({"task": name, "circuits": ["v6a"]}),
        *table,
        *crossed,
        "",
        "[places]   # in degrees and cm; a word names a column of the conditions",
        *_lines({"target": target}),
    ]
    steps = _steps(recording)
    if not any("event" in step for step in steps):
        steps[0] = {"show": TO_FILL_IN} | steps[0]
    for step in steps:
        lines += ["", "[[steps]]", *_lines(step)]
    events = {"start", "stop", *(step.get("event") for step in steps)}
    events |= {
        each
        for first, (_, end) in MOVEMENTS.items()
        if any(s.get("after") == end for s in steps)
        for each in (first, end)
    }
    epochs = {
        name: {
            key: plain_name(value) if isinstance(value, str) else value
            for key, value in vars(each).items()
            if value
        }
        for name, each in recording.epochs.items()
        if {plain_name(each.start), plain_name(each.stop)} <= events
    }
    return "\n".join([*lines, *(["", "[epochs]", *_lines(epochs)] if epochs else [])]) + "\n"

"""Each trial's events in seconds, from the values in a file and what the mapping says of them."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError, unknown
from visuomotor.core.units import amount
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.reading import checks
from visuomotor.recordings.reading.mapping import Event
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.tables import plain_name

# A source's values as in the file, and how many of them make a second.
ValuesOf = Callable[[Any], tuple[Times, float]]
FIRST_SPIKE, LAST_SPIKE, FIRST_BIN, LAST_BIN = "first spike", "last spike", "first bin", "last bin"
_FROM_SPIKES = (FIRST_SPIKE, LAST_SPIKE, FIRST_BIN, LAST_BIN)
# The names that a trial's start and stop go by.
BOUNDS = {
    "start": ("start", "trial_start", "t_start", "tstart", "begin"),
    "stop": ("stop", "end", "trial_stop", "trial_end", "t_stop", "t_end", "tstop"),
}


def with_events(
    trials: pd.DataFrame, source: Source, values_of: ValuesOf, defaults: Mapping[str, Event]
) -> pd.DataFrame:
    """Add a column `NAME_time` for each event, as `event_columns` gives them."""
    return joined(event_columns(trials, source, values_of, defaults), trials)


class EventColumns(NamedTuple):
    """The times by column name, for the trials that are these `rows` of the file's table."""

    columns: dict[str, Times]
    rows: pd.Index


def joined(timed: EventColumns, table: pd.DataFrame, consumed: Collection[Any] = ()) -> pd.DataFrame:
    rows = table if len(table) == len(timed.rows) else table.loc[timed.rows]
    names = [name for name in table.columns.tolist() if name not in timed.columns and name not in consumed]
    return pd.DataFrame(timed.columns | {name: rows[name].array for name in names}, index=timed.rows)


def event_columns(
    trials: pd.DataFrame,
    source: Source,
    values_of: ValuesOf,
    defaults: Mapping[str, Event],
    guessed: Collection[str] = (),
) -> EventColumns:
    """The events in seconds. Those `guessed` from a column's name are dropped if they are no times.

    A trial that lacks its start or stop begins with its first event or ends with its last; one that then has
    no length is left out. The index stays, so callers can tell which.
    """
    mapping = source.map
    mapped = {name.removesuffix("_time"): event for name, event in mapping.events.items()}
    used = {plain_name(event.source) for event in mapped.values()}
    kept = {name: e for name, e in defaults.items() if name in BOUNDS or plain_name(e.source) not in used}
    events = kept | mapped
    is_typed = bool(mapping.trials) or not source.is_ours
    given = {name: values_of(event.source) for name, event in events.items() if event.source is not None}
    stated = [name for name in given if is_typed and events[name].source not in _FROM_SPIKES]

    times = _resolved(events, given, len(trials), source)
    spans = np.column_stack([times["start"], times["stop"]])
    for name in stated:
        values, per_second = given[name]
        checks.check_event_unit(name, values, per_second, source)
        if mapping.no_event is None:
            missing = checks.placeholders(name, values, times[name], spans, source)
        else:
            # A trial may well start at 0. If it has no times at all, it is left out for its stop.
            missing = np.isin(values, mapping.no_event) & ((name != "start") | (values != 0))
        given[name] = np.where(missing, np.nan, values), per_second
    times = _resolved(events, given, len(trials), source)

    file = trials.attrs.get("source", source.path.name)
    spans = np.column_stack([times["start"], times["stop"]])
    if (backwards := spans[:, 1] < spans[:, 0]).any():
        row = trials.index[backwards.argmax()]
        if is_typed and given.get("stop", [spans[:, 1]])[0][backwards.argmax()] <= 0:
            raise source.needs(
                f"the trial in row {row} of {file} stops before it starts",
                "no_event = [0]   # what stands for a missing time",
            )
        raise InputError(f"The trial in row {row} of {file} stops before it starts.")
    lengths = np.diff(spans)[:, 0]
    checks.check_trial_length(lengths[np.isfinite(lengths)], file, source)
    for name in [name for name in times if name not in BOUNDS]:
        far = checks.far_from_trial(times[name], spans)
        if (
            name in guessed
            and name not in mapped
            and 2 * far.sum() > np.isfinite(times[name] + lengths).sum()
        ):
            del times[name]
        elif far.any() and (is_typed or name in mapped):
            value = given[name][0][far.argmax()] if name in given else times[name][far.argmax()]
            lines = ["[events]", f'{name} = {{ source = "{events[name].source}", after = "start" }}']
            if 2 * far.sum() < np.isfinite(times[name]).sum():
                lines = [f"no_event = [{value:.12g}]   # if this says that it did not happen"]
            source.doubts(
                "far events",
                f"the event '{name}' lies far outside {amount(int(far.sum()), 'trial')}, first in row "
                f"{trials.index[far.argmax()]} of {file}. It may have another time unit or zero",
                *lines,
            )

    every = np.array(list(times.values()))
    start = np.where(np.isnan(spans[:, 0]), np.fmin.reduce(every), spans[:, 0])
    stop = np.where(np.isnan(spans[:, 1]), np.fmax.reduce(every), spans[:, 1])
    placed = stop > start if is_typed else stop >= start
    if completed := np.count_nonzero(placed & np.isnan(lengths)):
        source.notes.append(
            f"{completed} trials lack a start or a stop. Each runs from its first event to its last."
        )
    if len(placed) and not placed.any():
        raise source.needs(
            f"no trial of {file} has both a start and a later stop",
            *("[events]", 'stop = { after = "start", offset = "2 s" }'),
        )
    source.leaves_out(
        "trial", (f"row {trials.index[k]}" for k in np.flatnonzero(~placed)), "no start and later stop"
    )
    offset = (is_typed and mapping.trial_offset) or 0.0
    columns = {
        f"{name}_time": each[placed] + offset
        for name, each in (times | {"start": start, "stop": stop}).items()
    }
    return EventColumns(columns, trials.index if placed.all() else trials.index[placed])


def _resolved(
    events: Mapping[str, Event], given: Mapping[str, tuple[Times, float]], count: int, source: Source
) -> dict[str, Times]:
    """Each event as the sum of its own value, its offset and the event that it comes after."""
    times: dict[str, Times] = {}

    def resolve(name: str, waiting: tuple[str, ...] = ()) -> Times:
        if name not in events:
            raise unknown("event", name, events)
        if name in waiting:
            raise InputError(f"In the mapping, the event '{name}' comes after itself.")
        if name not in times:
            event = events[name]
            after = source.map.spikes_from if event.source in _FROM_SPIKES else event.after
            own = np.divide(*given[name]) if name in given else np.zeros(count)
            times[name] = own + event.offset + (resolve(after, (*waiting, name)) if after else 0.0)
        return times[name]

    return {name: resolve(name) for name in (*BOUNDS, *events)}

"""From a file's columns, markers or event codes to a trial table with events in seconds."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.epochs import event_names
from visuomotor.recordings.reading.mapping import TIME_UNITS, Event
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.tables import column, find_column, numbers, plain_name, read_table

Times = NDArray[np.float64]
FIRST_SPIKE, LAST_SPIKE = "first spike", "last spike"
UNIT_NAMES = ("unit", "unit_id", "neuron", "neuron_id", "cluster", "cluster_id", "cell", "cell_id")

_BOUNDS = {
    "start": ("start", "trial_start", "t_start", "tstart", "begin"),
    "stop": ("stop", "end", "trial_stop", "trial_end", "t_stop", "t_end", "tstop"),
}
_SHORTEST_TRIAL = 0.02
_DURATIONS = ("reaction_time", "movement_time", "hold_time", "delay_time")
_WELL_KNOWN = {
    **{name: (name,) for name in ("condition", "vergence", "version", "hemisphere", "area")},
    "animal": ("animal", "monkey", "subject"),
    "recording": ("recording", "session"),
    "unit": UNIT_NAMES,
    "trial": ("trial", "trial_id", "trial_number", "trial_no", "trial_index"),
}
# The keys of `[names]` that point a reader to its data, and rename nothing.
_ROLES = ("time", "spikes", "markers", "trials")


def split_unit(name: str) -> tuple[str, str | None]:
    """A column's plain name, and the time unit that it ends in: "Go time (ms)" gives go_time and ms."""
    stem, _, last = plain_name(name).rpartition("_")
    return (stem, TIME_UNITS[last]) if stem and last in TIME_UNITS else (plain_name(name), None)


def renamed(
    table: pd.DataFrame, source: Source, well_known: Mapping[str, tuple[str, ...]] = _WELL_KNOWN
) -> pd.DataFrame:
    """With our names for the columns that `[names]` lists, and for those that differ only in spelling."""
    theirs = {name: find_column(table, *spellings) for name, spellings in well_known.items()}
    theirs |= {
        name: found
        for name, given in source.map.names.items()
        if name not in _ROLES and (found := find_column(table, given))
    }
    ours = {found: name for name, found in theirs.items() if found}
    return table.rename(columns={name: f"{name}_as_given" for name in ours.values()} | ours)


def with_events(
    trials: pd.DataFrame,
    source: Source,
    times_of: Callable[[Any], Times],
    defaults: Mapping[str, Event],
) -> pd.DataFrame:
    """Add a column `NAME_time` for each event. `times_of` gives the seconds for an event's `source`.

    A trial that lacks its start or stop begins with its first event or ends with its last; one without any
    is left out. The index stays, so callers can tell which.
    """
    mapped = {name.removesuffix("_time"): event for name, event in source.map.events.items()}
    used = {plain_name(event.source) for event in mapped.values()}
    kept = {name: e for name, e in defaults.items() if name in _BOUNDS or plain_name(e.source) not in used}
    events = kept | mapped
    times: dict[str, Times] = {}

    def resolve(name: str, waiting: tuple[str, ...] = ()) -> Times:
        if name not in events:
            raise unknown("event", name, events)
        if name in waiting:
            raise InputError(f"In the mapping, the event '{name}' comes after itself.")
        if name not in times:
            event = events[name]
            after = source.map.spikes_from if event.source in (FIRST_SPIKE, LAST_SPIKE) else event.after
            own = np.zeros(len(trials)) if event.source is None else times_of(event.source)
            times[name] = own + event.offset + (resolve(after, (*waiting, name)) if after else 0.0)
        return times[name]

    timed = pd.DataFrame({f"{name}_time": resolve(name) for name in (*_BOUNDS, *events)}, index=trials.index)
    lacking = timed[["start_time", "stop_time"]].isna().any(axis="columns")
    if lacking.any():
        source.notes.append(
            f"{lacking.sum()} trials lack a start or a stop. Each runs from its first event to its last."
        )
        timed = timed.fillna(
            {"start_time": timed.min(axis="columns"), "stop_time": timed.max(axis="columns")}
        )
    file = trials.attrs.get("source", source.path.name)
    backwards = timed.stop_time < timed.start_time
    if backwards.any():
        row = timed.index[backwards.argmax()]
        raise InputError(f"The trial in row {row} of {file} stops before it starts.")
    typical = (timed.stop_time - timed.start_time).median()
    if source.map.time_unit != "s" and 0 < typical < _SHORTEST_TRIAL and not source.is_ours:
        raise source.needs(
            f"the trials of {file} would last {1000 * typical:.2g} ms, so their times seem to be seconds",
            'time_unit = "s"   # a column can also say its own unit, as in start_s or time_ms',
        )
    for name in mapped.keys() - _BOUNDS.keys():
        if not _lies_in_trials(timed, f"{name}_time"):
            raise InputError(
                f"The event '{name}' lies far outside its trials. Check its time unit in the mapping, "
                "and give `after` if it counts from another event."
            )
    others = trials.drop(columns=timed.columns, errors="ignore")
    return pd.concat([timed, others], axis="columns")[timed.start_time.notna()]


def _lies_in_trials(trials: pd.DataFrame, name: str) -> bool:
    times, margin = trials[name], np.maximum(trials.stop_time - trials.start_time, 2.0)
    return bool(
        2 * times.between(trials.start_time - margin, trials.stop_time + margin).sum() >= times.count()
    )


def read_trials(source: Source) -> pd.DataFrame:
    """The table that `--trials` names, as it was typed."""
    assert source.map.trials is not None
    expect = ["trial", "condition", "start_time", *_BOUNDS["start"], *source.map.names.values()]
    expect += [str(event.source) for event in source.map.events.values()]
    table = renamed(read_table(source.map.trials, expect=expect, sheet="trials"), source)
    if table.empty:
        raise InputError(f"{source.map.trials} lists no trials.")
    for name in table.columns.difference(["unit", "trial"]):
        words = [each for each in table[name].value_counts().index if isinstance(each, str) and len(each) > 1]
        commonest = {word.lower(): word for word in reversed(words)}
        respelt = {word: commonest[word.lower()] for word in words if word != commonest[word.lower()]}
        if respelt and plain_name(name) not in map(plain_name, source.map.labels):
            table[name] = table[name].replace(respelt)
            source.notes.append(f"Labels in '{name}' that differ only in letter case count as one.")
    return table


def from_columns(
    table: pd.DataFrame,
    source: Source,
    *,
    assumed_unit: str | None = None,
    defaults: Mapping[str, Event] | None = None,
    spike_bounds: Mapping[str, Times] | None = None,
) -> pd.DataFrame:
    """Events from the columns that the mapping names, and from those whose names say that they are times."""
    found: dict[str, Event] = {}
    for name in table.columns:
        stem = split_unit(name)[0]
        bound = next((key for key, names in _BOUNDS.items() if stem.removesuffix("_time") in names), None)
        is_time = stem.endswith("_time") and stem not in _DURATIONS
        if bound or (is_time and pd.to_numeric(table[name], errors="coerce").notna().any()):
            event = bound if bound and bound not in found else stem.removesuffix("_time")
            found.setdefault(event, Event(source=name))
    events = {**(defaults or {}), **found}
    for bound in _BOUNDS:
        if bound in events or {bound, f"{bound}_time"} & source.map.events.keys():
            continue
        other = f'"{FIRST_SPIKE}", or {{ offset = "-1 s" }}' if bound == "start" else f'"{LAST_SPIKE}"'
        raise source.needs(
            f"no column says when a trial {bound}s (there are: {', '.join(table.columns)})",
            "[events]",
            f'{bound} = "COLUMN"   # or {{ after = "EVENT", offset = "0.5 s" }}'
            + (f", {other}" if spike_bounds else ""),
        )

    def times_of(name: Any) -> Times:
        if spike_bounds and name in spike_bounds:
            return spike_bounds[name]
        name = column(table, str(name))
        unit = split_unit(name)[1] or source.map.time_unit or assumed_unit
        return numbers(table, name) / source.per_second(f"the times in '{name}'", unit)

    trials = with_events(table, source, times_of, events)
    mapped = _mapped_columns(source)
    consumed = {find_column(table, str(e.source)) for e in source.map.events.values() if not e.after}
    for event, default in found.items():
        name = f"{event}_time"
        if name in mapped or (name in trials and _lies_in_trials(trials, name)):
            consumed.add(str(default.source))
            mapped.add(name)
        elif name in trials:
            trials = trials.drop(columns=name)
            trials[default.source] = table[default.source]
    trials = trials.drop(columns=[name for name in consumed - mapped if name in trials])
    return _only_events(trials, mapped, source)


def from_nwb_columns(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Add the mapping's events to a table in which the events end in `_time` and are seconds."""
    table = renamed(table, source, well_known={})
    timed = [f"{name}_time" for name in event_names(table)]
    own = [name for name in timed if name not in _DURATIONS and _lies_in_trials(table, name)]

    def times_of(name: Any) -> Times:
        name = column(table, str(name))
        is_seconds = name in (*own, "start_time", "stop_time")
        unit = "s" if is_seconds else split_unit(name)[1] or source.map.time_unit or "s"
        return numbers(table, name) / source.per_second(unit=unit)

    bounds = {name: Event(source=f"{name}_time") for name in _BOUNDS}
    events = bounds | {name.removesuffix("_time"): Event(source=name) for name in own}
    trials = with_events(table, source, times_of, events).reset_index(drop=True)
    return _only_events(trials, {*own, *_mapped_columns(source)}, source)


def _mapped_columns(source: Source) -> set[str]:
    return {f"{name.removesuffix('_time')}_time" for name in (*_BOUNDS, *source.map.events)}


def _only_events(trials: pd.DataFrame, events: set[str], source: Source) -> pd.DataFrame:
    """Rename the other columns that end in _time, which would pass for events and move with the clock."""
    others = [f"{name}_time" for name in event_names(trials) if f"{name}_time" not in events]
    if others:
        source.notes.append(f"Not read as events, and given the ending _as_given: {', '.join(others)}.")
    return trials.rename(columns={name: f"{name}_as_given" for name in others})


def from_codes(codes: NDArray[Any], times: Times, source: Source) -> pd.DataFrame:
    """Trials from a stream of event codes, as text. A trial takes the first of each code after its start.

    If the start is given as an offset from another event, that event opens the trial.
    """
    events = source.map.events
    opener, seen = events.get("start"), set()
    while opener and opener.source is None and opener.after not in seen:
        seen.add(opener.after)
        opener = events.get(str(opener.after))
    if opener is None or opener.source is None or "stop" not in events:
        raise source.needs(
            f"nothing says which codes start and stop a trial (there are: {census(codes)})",
            *("[events]", "start = 700", "stop = 20", "cue = 11"),
        )
    order = np.argsort(times, kind="stable")
    codes, times = codes[order], times[order]

    def times_at(code: Any) -> Times:
        if not (codes == str(code)).any():
            raise InputError(f"{source.path.name} has no event code {code}. It has: {census(codes)}.")
        return times[codes == str(code)]

    starts = np.unique(times_at(opener.source))
    ends = np.r_[starts[1:], np.inf]

    def first_in_trial(moments: Times, closing: bool = False) -> Times:
        """A stop that falls on the next trial's start belongs to the trial before."""
        first = np.r_[moments, np.nan][np.searchsorted(moments, starts, side="right" if closing else "left")]
        return np.where(first <= ends if closing else first < ends, first, np.nan)

    def times_of(code: Any) -> Times:
        closing = code == events["stop"].source
        return first_in_trial(times_at(code), closing)

    trials = pd.DataFrame(index=pd.RangeIndex(1, len(starts) + 1))
    if events["stop"].source == opener.source:
        raise InputError(
            'A trial cannot start and stop with one code. Write stop = { after = "start", offset = "2 s" }.'
        )
    if any(event.source is not None and event.after for event in events.values()):
        raise InputError("An event code has a time of its own: in the mapping, give it no `after`.")
    for name, labels in source.map.labels.items():
        present = np.array([np.isfinite(first_in_trial(times[codes == code])) for code in labels])
        if not present.any():
            raise InputError(f"No trial has a code of [labels.{name}]. There are: {census(codes)}.")
        if (present.sum(axis=0) > 1).any():
            trial = present.sum(axis=0).argmax() + 1
            raise InputError(f"Trial {trial} of {source.path.name} has two of the codes of [labels.{name}].")
        # The codes become their labels with those of every other format.
        trials[name] = np.where(
            present.any(axis=0), np.array(list(labels), object)[present.argmax(axis=0)], np.nan
        )
    return with_events(trials, source, times_of, {})


def census(codes: NDArray[Any]) -> str:
    """The commonest codes with their counts, for messages."""
    counts = pd.Series(codes).value_counts()
    listed = ", ".join(f"{code} ({count}×)" for code, count in counts.iloc[:60].items())
    return (listed + (", ..." if len(counts) > 60 else "")) or "none"

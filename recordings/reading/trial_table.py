"""From a file's columns, markers or event codes to a trial table with events in seconds."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.core.units import amount
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.epochs import event_names
from visuomotor.recordings.reading import checks
from visuomotor.recordings.reading.cells import Kind
from visuomotor.recordings.reading.mapping import TIME_UNITS, Event
from visuomotor.recordings.reading.source import Source, some
from visuomotor.recordings.reading.tables import column, find_column, numbers, plain_name, read_table

# A source's values as in the file, and how many of them make a second.
ValuesOf = Callable[[Any], tuple[Times, float]]
FIRST_SPIKE, LAST_SPIKE, FIRST_BIN, LAST_BIN = "first spike", "last spike", "first bin", "last bin"
_FROM_SPIKES = (FIRST_SPIKE, LAST_SPIKE, FIRST_BIN, LAST_BIN)
UNIT_NAMES = ("unit", "unit_id", "neuron", "neuron_id", "cluster", "cluster_id", "cell", "cell_id")
_NUMBERED = ("id", "number", "no", "num", "nr", "index", "idx")

_BOUNDS = {
    "start": ("start", "trial_start", "t_start", "tstart", "begin"),
    "stop": ("stop", "end", "trial_stop", "trial_end", "t_stop", "t_end", "tstop"),
}
_DURATIONS = ("reaction_time", "movement_time", "hold_time", "delay_time")
WELL_KNOWN = {
    **{name: (name,) for name in ("condition", "hemisphere", "area")},
    "animal": ("animal", "monkey", "subject"),
    "recording": ("recording", "session"),
    "unit": (*UNIT_NAMES, "unitid", "unit_number", "unit_num", "unit_no"),
    "trial": ("trial", *(f"trial{gap}{end}" for gap in ("_", "") for end in _NUMBERED)),
}
# The keys of `[names]` that point a reader to its data, and rename nothing.
ROLES = ("time", "spikes", "markers", "trials", "units")


def split_unit(name: str) -> tuple[str, str | None]:
    """A column's plain name, and the time unit that it ends in: "Go time (ms)" gives go_time and ms."""
    stem, _, last = plain_name(name).rpartition("_")
    return (stem, TIME_UNITS[last]) if stem and last in TIME_UNITS else (plain_name(name), None)


def column_kinds(source: Source) -> dict[str, Kind]:
    """The columns of a typed table whose spelling matters, by plain name."""
    mapping = source.map
    naming = ("unit", "animal", "recording", "condition")
    names = [spelling for key in naming for spelling in WELL_KNOWN[key]]
    names += [*(mapping.unit_columns or ()), *mapping.labels]
    ours: dict[str, Kind] = dict.fromkeys(mapping.conditions or (), "label")
    ours.update(dict.fromkeys(names, "name"))
    theirs = {given: ours[name] for name, given in mapping.names.items() if name in ours}
    return {plain_name(name): kind for name, kind in (ours | theirs).items()}


def renamed(
    table: pd.DataFrame, source: Source, well_known: Mapping[str, tuple[str, ...]] = WELL_KNOWN
) -> pd.DataFrame:
    """With our names for the columns that `[names]` lists, and for those that differ only in spelling."""
    given = {
        name: found
        for name, theirs in source.map.names.items()
        if name not in ROLES and (found := find_column(table, theirs))
    }
    source.named.update(given)
    present = set(map(plain_name, table.columns.tolist()))
    known = {name: spellings for name, spellings in well_known.items() if present.intersection(spellings)}
    theirs = {name: find_column(table, *spellings) for name, spellings in known.items()} | given
    ours = {found: name for name, found in theirs.items() if found}
    changes = {name: f"{name}_as_given" for name in ours.values()} | ours
    names = [changes.get(name, name) for name in table.columns.tolist()]
    return table if names == table.columns.tolist() else table.set_axis(names, axis="columns")


def with_events(
    trials: pd.DataFrame, source: Source, values_of: ValuesOf, defaults: Mapping[str, Event]
) -> pd.DataFrame:
    """Add a column `NAME_time` for each event, as `_timed` gives them."""
    return _joined(_timed(trials, source, values_of, defaults), trials)


def _joined(timed: pd.DataFrame, table: pd.DataFrame, consumed: Collection[Any] = ()) -> pd.DataFrame:
    rows = table if len(table) == len(timed) else table.loc[timed.index]
    others = {name: cells.array for name, cells in rows.items() if name not in timed and name not in consumed}
    return pd.DataFrame({name: cells.array for name, cells in timed.items()} | others, index=timed.index)


def _timed(
    trials: pd.DataFrame,
    source: Source,
    values_of: ValuesOf,
    defaults: Mapping[str, Event],
    guessed: Collection[str] = (),
) -> pd.DataFrame:
    """The events in seconds. Those `guessed` from a column's name are dropped if they are no times.

    A trial that lacks its start or stop begins with its first event or ends with its last; one that then has
    no length is left out. The index stays, so callers can tell which.
    """
    mapping = source.map
    mapped = {name.removesuffix("_time"): event for name, event in mapping.events.items()}
    used = {plain_name(event.source) for event in mapped.values()}
    kept = {name: e for name, e in defaults.items() if name in _BOUNDS or plain_name(e.source) not in used}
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
    for name in [name for name in times if name not in _BOUNDS]:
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
    source.leaves_out("trial", (f"row {row}" for row in trials.index[~placed]), "no start and later stop")
    offset = (is_typed and mapping.trial_offset) or 0.0
    columns = {
        f"{name}_time": each[placed] + offset
        for name, each in (times | {"start": start, "stop": stop}).items()
    }
    return pd.DataFrame(columns, index=trials.index[placed])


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

    return {name: resolve(name) for name in (*_BOUNDS, *events)}


def account_for_layout(table: pd.DataFrame, source: Source) -> None:
    """Name what `read_table` passed over."""
    source.leaves_out(
        "title row", table.attrs.get("titles", ()), f"above the header of {table.attrs['source']}"
    )
    source.holds("sheet", table.attrs.get("sheets", ()))


def read_trials(source: Source) -> pd.DataFrame:
    """The table that `--trials` names, as it was typed."""
    path = source.map.trials
    assert path is not None
    expect = ["trial", "condition", "start_time", *_BOUNDS["start"], *source.map.names.values()]
    expect += [str(event.source) for event in source.map.events.values()]
    table = read_table(path, expect=expect, sheet="trials", kinds=column_kinds(source))
    if table.empty:
        raise InputError(f"{path} lists no trials.")
    account_for_layout(table, source)
    if path.resolve() == source.path.resolve():
        sheets = [name for kind, name in source.items if kind == "sheet"]
        source.uses("sheet", [name for name in sheets if plain_name(name) in ("spikes", "trials")], "a table")
    source.holds("trial column", {name: summary_of(cells) for name, cells in table.items()})
    source.uses("trial column", table.columns, "a column of the trials")
    return renamed(table, source)


def summary_of(cells: pd.Series) -> str:
    """A column's values in a few words."""
    found = cells.iloc[:: max(len(cells) // 100_000, 1)].dropna()
    if found.dtype.kind in "iuf" and found.nunique() > 8:
        return f"{cells.min():.10g} to {cells.max():.10g}"
    return some(found.astype(str).unique() if found.dtype.kind == "O" else np.sort(found.unique()), 8)


def from_columns(
    table: pd.DataFrame,
    source: Source,
    *,
    assumed_unit: str | None = None,
    defaults: Mapping[str, Event] | None = None,
    spike_bounds: Mapping[str, Times] | None = None,
) -> pd.DataFrame:
    """Events from the columns that the mapping names, and from those whose names say that they are times."""
    mapping = source.map
    found: dict[str, Event] = {}
    for name in table.columns:
        stem = split_unit(name)[0]
        bound = next((key for key, names in _BOUNDS.items() if stem.removesuffix("_time") in names), None)
        is_time = stem.endswith("_time") and stem not in _DURATIONS and not mapping.ignores(name)
        if bound or (is_time and pd.to_numeric(table[name], errors="coerce").notna().any()):
            event = bound if bound and bound not in found else stem.removesuffix("_time")
            found.setdefault(event, Event(source=name))
    events = {**(defaults or {}), **found}
    lacking = [b for b in _BOUNDS if b not in events and not {b, f"{b}_time"} & mapping.events.keys()]
    if lacking:
        lines = {
            "start": ('{ offset = "-1 s" }', FIRST_SPIKE),
            "stop": ('{ after = "start", offset = "2 s" }', LAST_SPIKE),
        }
        raise source.needs(
            f"no column says when a trial {' and '.join(f'{bound}s' for bound in lacking)} "
            f"(there are: {some(table.columns, 20)})",
            "[events]",
            *(
                f'{bound} = "COLUMN"   # or {lines[bound][0]}'
                + (f', or "{lines[bound][1]}"' if spike_bounds else "")
                for bound in lacking
            ),
        )

    def values_of(name: Any) -> tuple[Times, float]:
        if spike_bounds and name in spike_bounds:
            return spike_bounds[name], 1.0
        name = column(table, str(name))
        unit = split_unit(name)[1] or mapping.trial_time_unit or mapping.time_unit or assumed_unit
        return numbers(table, name), source.per_second(f"the times in '{name}'", unit)

    timed = _timed(table, source, values_of, events, guessed=found)
    # A column that counts from another event, such as a reaction time, is also of use as it is.
    sources = {name.removesuffix("_time"): e.source for name, e in mapping.events.items() if not e.after}
    sources = {
        name: e.source for name, e in found.items() if f"{name}_time" in timed and name not in mapping.events
    } | sources
    consumed = {find_column(table, str(each)): name for name, each in sources.items() if each is not None}
    for theirs, name in consumed.items():
        if ("trial column", str(theirs)) in source.items:
            source.uses("trial column", [theirs], f"the event {name}")
    return _only_events(_joined(timed, table, consumed), timed.columns, source)


def from_nwb_columns(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Add the mapping's events to a table in which the events end in `_time` and are seconds."""
    mapping = source.map
    table = renamed(table, source, well_known={})
    own = [name for name in event_names(table) if f"{name}_time" not in _DURATIONS]
    own = [name for name in own if name in _BOUNDS or not mapping.ignores(f"{name}_time")]
    stated = None if source.is_ours else mapping.trial_time_unit
    spans = table[["start_time", "stop_time"]].to_numpy(dtype=float)

    def values_of(name: Any) -> tuple[Times, float]:
        name = column(table, str(name))
        values = numbers(table, name)
        known = values[values > 0]
        is_event = name.removesuffix("_time") in own and name.endswith("_time")
        is_event = is_event and 2 * checks.far_from_trial(known, spans[values > 0]).sum() <= len(known)
        unit = stated or "s" if is_event else split_unit(name)[1] or stated or mapping.time_unit or "s"
        return values, source.per_second(unit=unit)

    events = {name: Event(source=f"{name}_time") for name in (*_BOUNDS, *own)}
    timed = _timed(table, source, values_of, events, guessed=own)
    return _only_events(_joined(timed, table), timed.columns, source).reset_index(drop=True)


def _only_events(trials: pd.DataFrame, events: Collection[str], source: Source) -> pd.DataFrame:
    """Rename the other columns that end in _time, which would pass for events and move with the clock."""
    others = [f"{name}_time" for name in event_names(trials) if f"{name}_time" not in events]
    if not others:
        return trials
    source.notes.append(f"Not read as events, and given the ending _as_given: {some(others)}.")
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

    def values_of(code: Any) -> tuple[Times, float]:
        closing = code == events["stop"].source
        return first_in_trial(times_at(code), closing), 1.0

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
    return with_events(trials, source, values_of, {})


def census(codes: NDArray[Any]) -> str:
    """The commonest codes with their counts, for messages."""
    return some((f"{code} ({count}×)" for code, count in pd.Series(codes).value_counts().items()), 40)

"""From a file's columns to a trial table with our names, and events in seconds."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.epochs import event_names
from visuomotor.recordings.reading import checks
from visuomotor.recordings.reading.cells import Kind
from visuomotor.recordings.reading.events import BOUNDS, FIRST_SPIKE, LAST_SPIKE, event_columns, joined
from visuomotor.recordings.reading.mapping import TIME_UNITS, Event
from visuomotor.recordings.reading.source import Source, some
from visuomotor.recordings.reading.tables import column, find_column, numbers, plain_name, read_table

UNIT_NAMES = ("unit", "unit_id", "neuron", "neuron_id", "cluster", "cluster_id", "cell", "cell_id")
_NUMBERED = ("id", "number", "no", "num", "nr", "index", "idx")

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
    expect = ["trial", "condition", "start_time", *BOUNDS["start"], *source.map.names.values()]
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
    for name in table.columns.tolist():
        stem = split_unit(name)[0]
        bound = next((key for key, names in BOUNDS.items() if stem.removesuffix("_time") in names), None)
        is_time = stem.endswith("_time") and stem not in _DURATIONS and not mapping.ignores(name)
        if bound or (is_time and pd.to_numeric(table[name], errors="coerce").notna().any()):
            event = bound if bound and bound not in found else stem.removesuffix("_time")
            found.setdefault(event, Event(source=name))
    events = {**(defaults or {}), **found}
    lacking = [b for b in BOUNDS if b not in events and not {b, f"{b}_time"} & mapping.events.keys()]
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

    timed = event_columns(table, source, values_of, events, guessed=found)
    # A column that counts from another event, such as a reaction time, is also of use as it is.
    sources = {name.removesuffix("_time"): e.source for name, e in mapping.events.items() if not e.after}
    sources = {
        name: e.source
        for name, e in found.items()
        if f"{name}_time" in timed.columns and name not in mapping.events
    } | sources
    consumed = {find_column(table, str(each)): name for name, each in sources.items() if each is not None}
    for theirs, name in consumed.items():
        if ("trial column", str(theirs)) in source.items:
            source.uses("trial column", [theirs], f"the event {name}")
    return _only_events(joined(timed, table, consumed), timed.columns, source)


def from_nwb_columns(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Add the mapping's events to a table in which the events end in `_time` and are seconds."""
    mapping = source.map
    table = renamed(table, source, well_known={})
    own = [name for name in event_names(table) if f"{name}_time" not in _DURATIONS]
    own = [name for name in own if name in BOUNDS or not mapping.ignores(f"{name}_time")]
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

    events = {name: Event(source=f"{name}_time") for name in (*BOUNDS, *own)}
    timed = event_columns(table, source, values_of, events, guessed=own)
    return _only_events(joined(timed, table), timed.columns, source).reset_index(drop=True)


def _only_events(trials: pd.DataFrame, events: Collection[str], source: Source) -> pd.DataFrame:
    """Rename the other columns that end in _time, which would pass for events and move with the clock."""
    others = [f"{name}_time" for name in event_names(trials) if f"{name}_time" not in events]
    if not others:
        return trials
    source.notes.append(f"Not read as events, and given the ending _as_given: {some(others)}.")
    return trials.rename(columns={name: f"{name}_as_given" for name in others})

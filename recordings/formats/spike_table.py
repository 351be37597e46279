"""A table with a row for each spike, and a table of trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings import assembly
from visuomotor.recordings.epochs import TIME_TOLERANCE, event_times
from visuomotor.recordings.reading import building
from visuomotor.recordings.reading.curation import as_key
from visuomotor.recordings.reading.mapping import Event
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.tables import column, find_column, numbers, read_table, row_error
from visuomotor.recordings.reading.trial_table import (
    FIRST_SPIKE,
    LAST_SPIKE,
    UNIT_NAMES,
    Times,
    from_columns,
    read_trials,
    renamed,
    split_unit,
)
from visuomotor.recordings.recording import Recording

_TIME_NAMES = ("time", "spike_time", "spike_times", "times", "timestamp", "timestamps", "t")
# With `unit` and `trial`, these tell units and trials apart where names are used again.
_GROUPS = ("animal", "recording")


@dataclass
class _Spikes:
    """For each spike: its time in seconds, and its rows in `units` and `trials`."""

    times: Times
    unit: NDArray[Any]
    trial: NDArray[Any] | None
    units: pd.DataFrame
    trials: pd.DataFrame | None
    time_unit: str


def read(source: Source) -> Recording:
    spikes = _read_spikes(source)
    if spikes.trials is not None:
        return _by_trial(spikes, source)
    if source.map.clock == "trial" or source.map.spikes_from:
        raise source.needs(
            "its times count from each trial, but it has no trial column", "[names]", 'trial = "COLUMN"'
        )
    if any(key in spikes.units and spikes.units[key].nunique() > 1 for key in _GROUPS):
        raise InputError(f"{source.path} holds several recordings but no trial column. Save each on its own.")
    trains = assembly.split_by_unit(spikes.unit, spikes.times, len(spikes.units))
    units, time_unit = spikes.units, spikes.time_unit
    del spikes
    trials = building.session_trials(trains, source, time_unit) if source.map.trials else None
    return building.from_session(trains, units, trials, source)


def _read_spikes(source: Source) -> _Spikes:
    names = source.map.names
    table = read_table(source.path, expect=(*UNIT_NAMES, *names.values()), sheet="spikes")
    for role in names.keys() & {"unit", "time"}:
        column(table, names[role])
    table = renamed(table, source)
    stems = {split_unit(name)[0]: name for name in table.columns[::-1]}
    time = (
        find_column(table, names["time"])
        if "time" in names
        else next(filter(None, map(stems.get, _TIME_NAMES)), None)
    )
    if "unit" not in table or time is None:
        raise source.needs(
            f"which columns hold the unit and the time is unclear (there are: {', '.join(table.columns)})",
            *("[names]", 'unit = "COLUMN"', 'time = "COLUMN"'),
        )
    if table[time].isna().all():
        raise InputError(f"{source.path} lists no spikes.")
    time_unit = split_unit(time)[1] or source.map.time_unit
    times = numbers(table, time) / source.per_second(f"the times in '{time}'", time_unit)
    del table[time]
    if timeless := np.count_nonzero(np.isnan(times)):
        source.notes.append(f"{timeless:,} rows have no time: they name a unit, and add no spike.")

    groups = [key for key in _GROUPS if key in table]
    unit_rows, units = _distinct(table, [*groups, "unit"])
    trial_rows = trials = None
    if "trial" in table:
        # A row without a time names a unit that did not fire, and needs no trial.
        if (silent := np.isnan(times) & table["trial"].isna().to_numpy()).any():
            table, times, unit_rows = table[~silent], times[~silent], unit_rows[~silent]
        trial_rows, trials = _distinct(table, [*groups, "unit", "trial"])
    if (silent := np.isnan(times)).any():
        times, unit_rows = times[~silent], unit_rows[~silent]
        trial_rows = None if trial_rows is None else trial_rows[~silent]
    units = units.drop(columns="trial", errors="ignore")
    return _Spikes(times, unit_rows, trial_rows, units, trials, str(time_unit))


def _distinct(table: pd.DataFrame, keys: list[str]) -> tuple[NDArray[Any], pd.DataFrame]:
    """Number the combinations of keys in sorted order, and keep the columns that are constant in each.

    The small table keeps the row numbers of the file, for messages.
    """
    rows = np.zeros(len(table), dtype=np.int64)
    for key in keys:
        codes, found = pd.factorize(table[key], sort=True)
        if (codes < 0).any():
            raise row_error(table, codes < 0, f"'{key}' is empty")
        rows *= len(found)
        rows += codes
        del codes
    rows, found = pd.factorize(rows, sort=True, size_hint=1024)
    rows = rows.astype(np.int32)
    first = np.empty(len(found), dtype=np.int32)
    first[rows[::-1]] = np.arange(len(rows), dtype=np.int32)[::-1]
    constant = []
    for name in table.columns.difference([*keys, "trial"], sort=False):
        codes = pd.factorize(table[name])[0]
        if (codes == codes[first][rows]).all():
            constant.append(name)
    return rows, table.iloc[first][[*keys, *constant]]


def _keys(table: pd.DataFrame, names: Sequence[str]) -> pd.Index:
    joined = np.full(len(table), "", dtype=object)
    for name in names:
        codes, found = pd.factorize(table[name], use_na_sentinel=False)
        joined += np.array([f"{as_key(value)}\x1f" for value in found], dtype=object)[codes]
    return pd.Index(joined, dtype=object)


def _trial_table(spikes: _Spikes, source: Source) -> tuple[pd.DataFrame, list[str]]:
    """The trials as typed, and the columns that a spike and its trial have in common."""
    assert spikes.trials is not None
    groups = [key for key in _GROUPS if key in spikes.trials]
    if source.map.trials is None:
        source.notes.append("There is no table of trials, so trials without any spike are unknown.")
        per_unit = spikes.units.columns.difference(groups)
        keys = [*groups, "trial"]
        return _distinct(spikes.trials.drop(columns=per_unit), keys)[1], keys
    table = read_trials(source)
    if "trial" not in table:
        raise source.needs(
            f"its spikes name their trial, but {source.map.trials.name} has no such column",
            *("[names]", 'trial = "COLUMN"'),
        )
    keys = [key for key in (*groups, "unit", "trial") if key in table]
    if table["trial"].isna().any():
        raise row_error(table, table["trial"].isna(), "'trial' is empty")
    if spikes.trials["trial"].dtype.kind in "iuf":
        # A row of totals or remarks would otherwise be a trial without spikes.
        numbers(table, "trial")
    if (twice := _keys(table, keys).duplicated()).any():
        raise row_error(table, twice, "this trial is listed twice")
    if any(spikes.trials[key].nunique() > 1 for key in groups if key not in keys):
        raise InputError(f"{source.map.trials} needs the columns {', '.join(groups)}, as the spikes have.")
    return table, keys


def _by_trial(spikes: _Spikes, source: Source) -> Recording:
    assert spikes.trials is not None and spikes.trial is not None
    table, keys = _trial_table(spikes, source)
    listed = _keys(table, keys).get_indexer(_keys(spikes.trials, keys)).astype(np.int32)
    if (listed < 0).any():
        lacking = spikes.trials["trial"].iloc[listed.argmin()]
        raise row_error(spikes.trials, listed < 0, f"trial {lacking} is not in the table of trials")
    unit, trial, times = spikes.unit, listed[spikes.trial], spikes.times
    spikes.trial = None

    bounds = building.spike_bounds(trial, times, len(table))
    first, last = bounds[FIRST_SPIKE], bounds[LAST_SPIKE]
    from_zero = times.min(initial=0) >= 0 and _overlap(first, last) and not source.map.spikes_from
    defaults = {"start": Event()} if from_zero or len(table) == 1 else {}
    trials = from_columns(
        table, source, assumed_unit=spikes.time_unit, defaults=defaults, spike_bounds=bounds
    )
    if source.map.spikes_from:
        zero = pd.Series(event_times(trials, source.map.spikes_from), trials.index).reindex(table.index)
        times += zero.to_numpy()[trial]
        trials = trials[zero[trials.index].notna()]
    if len(trials) < len(table):
        source.notes.append(
            f"{len(table) - len(trials)} trials have no times to place them by, and were left out."
        )
        trial = trials.index.get_indexer(table.index)[trial]
        unit, times, trial = unit[trial >= 0], times[trial >= 0], trial[trial >= 0]
    _check_fit(trial, times, trials, source)

    shared = [key for key in keys if key != "trial"]
    rows = pd.Series(np.arange(len(trials))).groupby(_keys(trials, shared).to_numpy()).indices
    own = [rows.get(key, np.empty(0, dtype=int)) for key in _keys(spikes.units, shared)]
    if not shared:
        _check_recorded_together(unit, trial, spikes.units, source)
    units = spikes.units
    if not units["unit"].is_unique:
        names = units[[key for key in (*_GROUPS, "unit") if key in units]].astype(str)
        units = units.assign(unit=names.agg("/".join, axis="columns"))
    start, stop = assembly.spans_of(trials).T
    if _has_trial_clocks(start, stop, shared, source):
        return building.from_trials(unit, trial, times, units, trials, own)
    if _overlap(start, stop):
        unit, times = _listed_once(unit, trial, times)
    trains = assembly.split_by_unit(unit, times, len(units))
    observed = assembly.intervals_of(trials, own) if shared or source.map.observed != "session" else None
    return building.from_session(trains, units, trials, source, observed)


def _overlap(start: Times, stop: Times) -> bool:
    known = np.flatnonzero(np.isfinite(start))
    order = known[np.argsort(start[known])]
    return bool((start[order][1:] < stop[order][:-1] - TIME_TOLERANCE).any())


def _has_trial_clocks(start: Times, stop: Times, shared: list[str], source: Source) -> bool:
    if not _overlap(start, stop):
        return False
    if shared or source.map.clock == "trial" or (source.map.clock is None and np.ptp(start) == 0):
        return True
    if source.map.clock is None and (start.max() > 0 or stop.min() < 0):
        raise source.needs(
            "its trials overlap, and may lie on one clock or each have their own",
            'clock = "session"   # or "trial"',
        )
    return source.map.clock is None


def _listed_once(unit: NDArray[Any], trial: NDArray[Any], times: Times) -> tuple[NDArray[Any], Times]:
    """A spike in the overlap of two trials may be listed under both."""
    table = pd.DataFrame({"unit": unit, "time": times, "trial": trial})
    table["copy"] = table.groupby(["unit", "time", "trial"]).cumcount()
    keep = ~table.duplicated(["unit", "time", "copy"]).to_numpy()
    return unit[keep], times[keep]


def _check_fit(trial: NDArray[Any], times: Times, trials: pd.DataFrame, source: Source) -> None:
    """Refuse spikes that do not lie in their own trials, as with another clock or another time unit."""
    start, stop = assembly.spans_of(trials).T
    bounds = building.spike_bounds(trial, times, len(trials))
    first, last = bounds[FIRST_SPIKE], bounds[LAST_SPIKE]
    if not len(times):
        return
    building.check_scale(
        np.nanmax(last - first) if len(times) > len(trials) else 0, np.max(stop - start), source
    )
    if 2 * np.count_nonzero((first > stop) | (last < start)) >= max(np.isfinite(first).sum(), 1):
        raise source.needs(
            "its spikes lie outside their trials, so they have another zero or another time unit",
            'spikes_from = "start"   # the event of each trial from which its spike times count',
        )


def _check_recorded_together(
    unit: NDArray[Any], trial: NDArray[Any], units: pd.DataFrame, source: Source
) -> None:
    """Refuse to count zeros for units that were plainly recorded one after another."""
    if source.map.observed or not len(trial):
        return
    active = np.zeros((len(units), trial.max() + 1), dtype=bool)
    active[unit, trial] = True
    first, last = active.argmax(axis=1), active.shape[1] - 1 - active[:, ::-1].argmax(axis=1)
    steady = np.flatnonzero(active.sum(axis=1) >= np.maximum(0.9 * (last - first + 1), 10))
    if len(steady) and last[steady].min() < first[steady].max():
        early, late = units["unit"].iloc[[steady[last[steady].argmin()], steady[first[steady].argmax()]]]
        raise source.needs(
            f"unit {early} stops before unit {late} starts, so they may each have their own trials",
            'observed = "trials with spikes"   # or "trials", if they share them all',
        )

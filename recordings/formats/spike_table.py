"""A table with a row for each spike, and a table of trials."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import Times, split_by_unit
from visuomotor.recordings.formats import raster_table
from visuomotor.recordings.reading import building
from visuomotor.recordings.reading.by_trial import TrialSpikes, assembled
from visuomotor.recordings.reading.rows import (
    account_for_columns,
    by_trial,
    distinct,
    identities,
    occasions_among,
    with_names,
)
from visuomotor.recordings.reading.source import Source, some
from visuomotor.recordings.reading.tables import (
    column,
    find_column,
    numbers,
    plain_name,
    read_table,
)
from visuomotor.recordings.reading.trial_table import (
    UNIT_NAMES,
    account_for_layout,
    column_kinds,
    renamed,
    split_unit,
    summary_of,
)
from visuomotor.recordings.recording import Recording

_TIME_NAMES = ("time", "spike_time", "spike_times", "times", "timestamp", "timestamps", "t")
_MOST_COLUMNS = 40


def read(source: Source) -> Recording:
    if source.map.variables.spike_counts or source.map.variables.spike_rates:
        return raster_table.read(source)
    table, times, time_unit = _read_spikes(source)
    unit_keys, trial_keys = identities(table, source)
    unit, units = distinct(table, unit_keys)
    units = units.drop(columns=[key for key in trial_keys if key not in unit_keys], errors="ignore")
    if trial_keys:
        # A row without a time names a unit that did not fire, and needs no trial.
        if (silent := np.isnan(times) & table[trial_keys[-1]].isna().to_numpy()).any():
            table, times, unit = table[~silent], times[~silent], unit[~silent]
        if source.map.trials is None:
            source.notes.append("There is no table of trials, so trials without any spike are unknown.")
        trial, listed, own, apart = by_trial(table, units, unit_keys, trial_keys, source)
        del table
        if (silent := np.isnan(times)).any():
            times, unit, trial = times[~silent], unit[~silent], trial[~silent]
        spikes = TrialSpikes(times, unit, trial, with_names(units, unit_keys), listed, own, apart)
        return assembled(spikes, source, time_unit)
    account_for_columns(table, units, None, unit_keys, trial_keys, source)
    if source.map.clock == "trial" or source.map.spikes_from:
        raise source.needs(
            "its times count from each trial, but it has no trial column", "[names]", 'trial = "COLUMN"'
        )
    if any(units[key].nunique() > 1 for key in occasions_among(unit_keys)):
        raise InputError(f"{source.path} holds several recordings but no trial column. Save each on its own.")
    del table
    if (silent := np.isnan(times)).any():
        times, unit = times[~silent], unit[~silent]
    trains = split_by_unit(unit, times, len(units))
    del times, unit
    trials = building.session_trials(trains, source, time_unit) if source.map.trials else None
    return building.from_session(trains, with_names(units, unit_keys), trials, source)


def _read_spikes(source: Source) -> tuple[pd.DataFrame, Times, str | None]:
    """The table without its times, those in seconds, and the unit to assume for the trials."""
    mapping, names = source.map, source.map.names
    expect = (*UNIT_NAMES, *names.values(), *(mapping.unit_columns or ()))
    table = read_table(source.path, expect=expect, sheet="spikes", kinds=column_kinds(source))
    account_for_layout(table, source)
    if mapping.trials is None and "trials" in map(plain_name, table.attrs.get("sheets", ())):
        source.map = mapping.model_copy(update={"trials": source.path})
    for role in names.keys() & {"unit", "time"}:
        column(table, names[role])
    ignored = [name for name in table.columns if mapping.ignores(name)]
    table = renamed(table.drop(columns=ignored), source)
    stems = {split_unit(name)[0]: name for name in table.columns[::-1]}
    time = (
        find_column(table, names["time"])
        if "time" in names
        else next(filter(None, map(stems.get, _TIME_NAMES)), None)
    )
    if time and len(table) and isinstance(table[time].iloc[0], np.ndarray):
        # Parquet can hold all of a unit's times in one cell.
        table = table.explode(time).astype({time: float})
    source.holds("column", {name: summary_of(cells) for name, cells in table.iloc[:, :_MOST_COLUMNS].items()})
    source.holds("column", table.columns)
    source.leaves_out("column", ignored, "by ignore")
    if time is None and table.shape[1] > _MOST_COLUMNS / 2:
        raise source.needs(
            f"its {table.shape[1]:,} columns may be bins, and its rows trials or units",
            'bin_width = "1 ms"',
            "[variables]",
            f'spike_counts = "{_common_pattern(table.columns)}(trial, bin)"   # or (unit, bin)',
        )
    if time is None or ("unit" not in table and mapping.unit_columns is None):
        raise source.needs(
            f"which columns hold the unit and the time is unclear (there are: {some(table.columns, 20)})",
            *([] if "unit" in table else ["# unit_columns = []   # if all spikes are of one unit"]),
            "[names]",
            *([] if "unit" in table else ['unit = "COLUMN"']),
            *([] if time else ['time = "COLUMN"']),
        )
    source.uses("column", [time], "spike times")
    values = numbers(table, time)
    if np.isnan(values).all():
        raise InputError(f"{source.path} lists no spikes.")
    stated = split_unit(time)[1]
    times = values / source.spike_ticks(stated, f"the times in '{time}'")
    del table[time]
    if timeless := np.count_nonzero(np.isnan(times)):
        source.notes.append(f"{timeless:,} rows have no time: they name a unit, and add no spike.")
    return table, times, source.unit_for_trials(stated)


def _common_pattern(names: Sequence[str]) -> str:
    """What most names begin with before their number, and a star."""
    return pd.Series([re.split(r"-?\d", name)[0] for name in names]).mode()[0] + "*"

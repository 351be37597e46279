"""A wide table with a column for each bin, and a row for each trial, each unit, or each pair of them."""

import re
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import Times, split_by_unit
from visuomotor.recordings.reading import building
from visuomotor.recordings.reading.bins import Bins, binned_spikes, bins_of
from visuomotor.recordings.reading.by_trial import TrialSpikes, assembled
from visuomotor.recordings.reading.rows import by_trial, distinct, identities, with_names
from visuomotor.recordings.reading.source import Source, some
from visuomotor.recordings.reading.tables import numbers, read_table, row_error
from visuomotor.recordings.reading.trial_table import account_for_layout, column_kinds, renamed, summary_of
from visuomotor.recordings.recording import Recording

_PATH = re.compile(r"(.+?)\s*\(\s*(trial|unit)s?\s*,\s*bins?\s*\)\s*", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
# As in t-500, and in X.500, which is what R makes of -500.
_MAYBE_MINUS = re.compile(r"[^\W\d][-.]\d")


def read(source: Source) -> Recording:
    path = _PATH.fullmatch(source.map.variables.spikes)
    if path is None:
        raise InputError(
            'For a table, the mapping names the columns of bins and what a row is: "time.*(trial, bin)", '
            f'or "time.*(unit, bin)", not "{source.map.variables.spikes}".'
        )
    pattern, rows_are = path[1], path[2].lower()
    table = read_table(source.path, sheet="spikes", kinds=column_kinds(source), matrix=True)
    account_for_layout(table, source)
    ignored = [name for name in table.columns if source.map.ignores(name)]
    names = [
        name
        for name in table.columns
        if fnmatchcase(name.casefold(), pattern.casefold()) and name not in ignored
    ]
    if pattern == "*":
        names = [name for name in names if _NUMBER.fullmatch(name)] or names
    if not names or table.empty:
        raise InputError(
            f'{source.path.name} has no counts in columns "{pattern}". There are: {some(table.columns)}.'
        )
    names, bins = _bins(names, source)
    counts = table[names]
    is_numeric = all(dtype.kind in "biuf" for dtype in counts.dtypes)
    matrix = counts.to_numpy() if is_numeric else np.column_stack([numbers(table, name) for name in names])
    row, times, covered = binned_spikes(
        [matrix.astype(float) if matrix.dtype == object else matrix], bins, source
    )

    table = renamed(table.drop(columns=[*names, *ignored]), source)
    source.uses("column", [f"{names[0]} to {names[-1]}"], f"spikes in {len(names):,} bins")
    source.holds("column", {name: summary_of(cells) for name, cells in table.items()})
    source.leaves_out("column", ignored, "by ignore")
    if "unit" not in table and source.map.unit_columns is None:
        table["unit"] = np.arange(1, len(table) + 1) if rows_are == "unit" else 1
    numbered = rows_are == "trial" and "trial" not in table and source.map.trial_columns is None
    unit_keys, trial_keys = identities(table, source)
    unit, units = distinct(table, unit_keys)
    if numbered:
        # Nothing then says that two units' rows are the same trial.
        table["trial"] = pd.Series(unit, table.index).groupby(unit).cumcount() + 1
        trial_keys = [*(unit_keys if len(units) > 1 and not source.map.trials else ()), "trial"]
    if (twice := table.duplicated(list({*unit_keys, *trial_keys}))).any():
        raise row_error(table, twice, f"this unit {'and trial have' if trial_keys else 'has'} a row already")
    recorded = np.flatnonzero(np.isfinite(covered[:, 0]))
    own = split_by_unit(unit[recorded], recorded, len(units))
    spans: list[Any] = [covered[rows] for rows in own]
    if not trial_keys:
        source.uses("column", table.columns, "a column of the units")
        trains = split_by_unit(unit[row], times, len(units))
        trials = building.session_trials(trains, source) if source.map.trials else None
        return building.from_session(
            trains,
            with_names(units, unit_keys),
            trials,
            source,
            building.shared(spans),
            resolution=bins.width,
        )
    trial, listed, _, apart = by_trial(table, units, unit_keys, trial_keys, source, in_order=numbered)
    units = with_names(
        units.drop(columns=[key for key in trial_keys if key not in unit_keys], errors="ignore"), unit_keys
    )
    spikes = TrialSpikes(
        times, unit[row], trial[row], units, listed, [trial[rows] for rows in own], apart, spans
    )
    return assembled(spikes, source, None, resolution=bins.width)


def _bins(names: list[str], source: Source) -> tuple[list[str], Bins]:
    """The columns in order. The first number in each name shows a missing one, and may be its time."""
    given = source.map.variables
    found = [_NUMBER.search(name) for name in names]
    times: Times = np.array([float(match[0].replace(",", ".")) if match else np.nan for match in found])
    if np.isnan(times).any():
        raise InputError(
            f"{source.path.name}: the column '{names[np.isnan(times).argmax()]}' has no number, and so seems "
            "to be no bin. Name it under `ignore`, or narrow the pattern."
        )
    if not any(map(_MAYBE_MINUS.search, names)):
        names, times = [names[k] for k in np.argsort(times)], np.sort(times)
    elif (times <= 0).all() and (np.diff(times) < 0).all():
        # In bin-1, bin-2 and so on, the hyphen is no minus sign.
        times = -times
    steps = np.diff(times)
    if len(steps) and (odd := ~np.isclose(steps, np.median(steps), rtol=0.05, atol=0) | (steps <= 0)).any():
        raise InputError(
            f"{source.path.name}: the column '{names[odd.argmax() + 1]}' follows '{names[odd.argmax()]}'. "
            "Bins must rise in equal steps, with none missing."
        )
    text = given.bin_starts or given.bin_centres
    if text is None:
        return names, bins_of(source)
    if text.strip().lower() != "header":
        raise InputError('For a table, the times of the bins can only be those of its "header".')
    return names, bins_of(source, times)

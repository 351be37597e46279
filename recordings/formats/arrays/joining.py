"""Joining a file's spikes to its tables of units and trials."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import spans_of, split_by_unit
from visuomotor.recordings.formats.arrays.columns import columns_along, with_unit_table
from visuomotor.recordings.formats.arrays.file import ArrayFile
from visuomotor.recordings.formats.arrays.paths import Pointer
from visuomotor.recordings.formats.arrays.trains import Trains, trains_of
from visuomotor.recordings.pooling import pool
from visuomotor.recordings.reading import building, tables
from visuomotor.recordings.reading.by_trial import TrialSpikes, assembled
from visuomotor.recordings.reading.rows import in_arrays_order
from visuomotor.recordings.reading.source import some
from visuomotor.recordings.reading.trial_table import read_trials, renamed
from visuomotor.recordings.recording import Recording


@dataclass
class _Units:
    """`of_train` and `parents` are places on the file's unit axis: each train's, and each row's of `table`.

    `of_spike` is each spike's row. Rows and places differ only where `spike_units` splits the trains.
    """

    table: pd.DataFrame
    of_train: NDArray[Any]
    of_spike: NDArray[Any]
    parents: NDArray[Any]


def read_arrays(
    file: ArrayFile,
    finish: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
    known: pd.DataFrame | None = None,
) -> Recording:
    """`finish` may change the table of trials as it was found. `known` has other columns of the units."""
    source, trains = file.source, trains_of(file)
    for path in _tables_among(source.map.variables.trials, file):
        source.map = source.map.model_copy(update={"trials": source.map.trials or path})
    units = _units(file, trains, known)
    time_unit = None if trains.width else source.unit_for_trials()
    if trains.trials is not None:
        spikes = _numbered_by_spike(file, trains, trains.trials, units)
    elif set(trains.places) - {"unit"}:
        spikes = _along_axes(file, trains, units)
    else:
        return _continuous(file, trains, units, time_unit)
    spikes.table = renamed(finish(spikes.table) if finish else spikes.table, source)
    return assembled(spikes, source, time_unit, resolution=trains.width)


def _tables_among(texts: tuple[str, ...], file: ArrayFile) -> list[Path]:
    """The tables that `[variables]` names lie beside the file, or in the folder."""
    path = file.source.path
    folder = path if path.is_dir() else path.parent
    return [folder / text for text in texts if text.lower().endswith(tables.SUFFIXES)]


def _pointers_among(texts: tuple[str, ...], file: ArrayFile) -> list[Pointer]:
    return [file.pointer(text) for text in texts if not text.lower().endswith(tables.SUFFIXES)]


def _units(file: ArrayFile, trains: Trains, known: pd.DataFrame | None) -> _Units:
    source, given = file.source, file.source.map.variables
    of_train = trains.places.get("unit", np.zeros(trains.count, dtype=int))
    places = np.arange(of_train.max() + 1 if known is None else len(known))
    columns = {} if known is None else dict(known.items())
    for pointer in _pointers_among(given.units, file):
        columns |= columns_along(pointer, file.variables, "unit", {"unit": places}, source)
    table = renamed(pd.DataFrame(columns, index=pd.RangeIndex(len(places))), source)
    if "unit" not in table or (len(table) > 1 and table["unit"].nunique() < len(table)):
        names = places + file.first if known is None else known.astype(str).agg("/".join, axis="columns")
        table = table.rename(columns={"unit": "unit_as_given"})
        table.insert(0, "unit", names)

    units = _Units(table, of_train, of_train[trains.train], places)
    if trains.units is not None:
        codes, labels = pd.factorize(trains.units, sort=True)
        units.of_spike, pairs = pd.factorize(units.of_spike * len(labels) + codes, sort=True)
        units.parents, own = np.divmod(pairs, max(len(labels), 1))
        table = table.iloc[units.parents].reset_index(drop=True)
        both = [f"{name}/{label}" for name, label in zip(table["unit"], labels[own], strict=True)]
        units.table = table.assign(unit=both if "unit" in trains.places else labels[own])
    for path in _tables_among(given.units, file):
        units.table = with_unit_table(units.table, path, source)
    return units


def _listed_trials(file: ArrayFile, unit: int | None = None) -> pd.DataFrame:
    """The trials, or one unit's, where the spikes have no axis that tells how many there are."""
    source = file.source
    if source.map.trials:
        return read_trials(source)
    columns: dict[str, Any] = {}
    for pointer in _pointers_among(source.map.variables.trials, file):
        places = {"trial": np.arange(len(next(iter(columns.values()))))} if columns else None
        pointer = pointer if unit is None else pointer.at("unit", unit)
        columns |= columns_along(pointer, file.variables, "trial", places, source)
    table = pd.DataFrame(columns)
    return renamed(table.set_axis(table.index + file.first), source)


def _continuous(file: ArrayFile, trains: Trains, units: _Units, time_unit: str | None) -> Recording:
    """Spikes on a session's clock. Where each unit has a table of trials, each had a session of its own."""
    source, table = file.source, units.table
    by_unit = split_by_unit(units.of_spike, trains.times, len(table))
    pointers = [] if source.map.trials else _pointers_among(source.map.variables.trials, file)
    observed = None
    if trains.covered is not None:
        spans = (trains.covered[units.of_train == place] for place in units.parents)
        observed = building.shared([each[np.isfinite(each[:, 0])] for each in spans])
    if not any("unit" in pointer.axes for pointer in pointers):
        listed = _listed_trials(file)
        trials = building.on_one_clock(listed, source, time_unit) if len(listed) else None
        return building.from_session(by_unit, table, trials, source, observed, resolution=trains.width)
    sessions = {}
    for row, place in enumerate(units.parents):
        trials = building.on_one_clock(_listed_trials(file, place), source, time_unit)
        usual = None if source.map.observed == "session" else [spans_of(trials)]
        sessions[str(table["unit"].iloc[row])] = building.from_session(
            [by_unit[row]],
            table.iloc[[row]],
            trials,
            source,
            usual if observed is None else [observed[row]],
            resolution=trains.width,
        )
    source.notes.append("Each unit has its own trials, and counts as recorded in those.")
    return replace(pool(sessions), provenance={})


def _numbered_by_spike(file: ArrayFile, trains: Trains, given: NDArray[Any], units: _Units) -> TrialSpikes:
    """A spike's number is that of a row of the trials, unless they have a column of numbers."""
    source, table = file.source, _listed_trials(file)
    if set(trains.places) - {"unit"}:
        raise InputError("In the mapping, give spike_trials or an axis of trials, not both.")
    if table.empty:
        source.notes.append("There is no table of trials, so trials without any spike are unknown.")
        table = pd.DataFrame({"trial": np.unique(given)})
    elif "trial" not in table:
        table.insert(0, "trial", np.arange(len(table)) + file.first)
    numbers = pd.Index(table["trial"])
    if not numbers.is_unique:
        raise InputError(f"{source.path.name}: its table of trials lists a trial twice.")
    trial = numbers.get_indexer(given)
    if (trial < 0).any():
        raise InputError(
            f"{source.path.name} has spikes in trial {given[trial.argmin()]}, "
            f"but its trials are {numbers[0]} to {numbers[-1]}."
        )
    own = [np.arange(len(table))] * len(units.table)
    return TrialSpikes(trains.times, units.of_spike, trial, units.table, table, own)


def _along_axes(file: ArrayFile, trains: Trains, units: _Units) -> TrialSpikes:
    """Every axis but the unit's tells trials apart, and becomes a column of theirs."""
    source = file.source
    pointers = _pointers_among(source.map.variables.trials, file)
    apart = _have_own_trials(file, trains, pointers)
    axes = [*(["unit"] if apart else []), *(axis for axis in trains.places if axis != "unit")]
    shape = [trains.places[axis].max() + 1 for axis in axes]
    flat = np.ravel_multi_index([trains.places[axis] for axis in axes], shape)
    found, rows = np.unique(flat, return_inverse=True)
    places = dict(zip(axes, np.unravel_index(found, shape), strict=True))
    columns = {axis: index + file.first for axis, index in places.items() if axis != "unit"}
    for pointer in pointers:
        columns |= columns_along(
            pointer, file.variables, "trial" if "trial" in axes else axes[-1], places, source
        )
    table = pd.DataFrame(columns, index=pd.RangeIndex(file.first, len(found) + file.first))
    if source.map.trials:
        listed = in_arrays_order(read_trials(source), len(table), source)
        table = listed.assign(**{name: values for name, values in columns.items() if name not in listed})

    spans = trains.covered
    recorded = np.arange(trains.count) if spans is None else np.flatnonzero(np.isfinite(spans[:, 0]))
    by_place = split_by_unit(units.of_train[recorded], recorded, units.parents.max(initial=0) + 1)
    own = [by_place[place] for place in units.parents]
    covered = None if spans is None else [spans[each] for each in own]
    trial = rows.astype(np.int32)[trains.train]
    return TrialSpikes(
        trains.times, units.of_spike, trial, units.table, table, [rows[each] for each in own], apart, covered
    )


def _have_own_trials(file: ArrayFile, trains: Trains, pointers: list[Pointer]) -> bool:
    """Units share their trials if one table lists them, or if one array holds them side by side."""
    source = file.source
    if "unit" not in trains.places:
        return False
    if any("unit" in pointer.axes for pointer in pointers):
        return True
    spikes = file.pointer(source.map.variables.spikes)
    with_units = next(step for step in spikes.steps if isinstance(step, tuple) and "unit" in step)
    if spikes.axes[0] not in with_units or "trial" in with_units:
        return False
    if not pointers and not source.map.trials:
        source.notes.append("No table of trials serves all units, so each is taken to have its own.")
        return True
    if len(counts := set(np.bincount(trains.places["unit"]).tolist()) - {0}) > 1:
        raise spikes.error(f"its units have {some(sorted(counts), 4)} trials, so one table cannot list them")
    return False

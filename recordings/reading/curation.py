"""The parts of a mapping that apply alike to every format: labels, conditions, epochs, origin, selection."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError, unknown
from visuomotor.core.units import amount
from visuomotor.recordings.assembly import intervals_of
from visuomotor.recordings.epochs import Epoch, event_times, index_at
from visuomotor.recordings.reading.building import session_trials
from visuomotor.recordings.reading.cells import as_key
from visuomotor.recordings.reading.checks import check_one_clock
from visuomotor.recordings.reading.labels import with_one_spelling
from visuomotor.recordings.reading.mapping import Map
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.tables import column, find_column
from visuomotor.recordings.reading.trial_table import ROLES, from_nwb_columns
from visuomotor.recordings.recording import Recording, merge_intervals

ORIGIN = ("animal", "recording", "hemisphere")


def curated(recording: Recording, source: Source) -> Recording:
    """With the labels, conditions, origin and units that the mapping gives."""
    mapping = source.map
    trials, units = _labelled(recording.trials, source), recording.units
    if respelt := {column(trials, name): name for name in mapping.conditions or () if name not in trials}:
        trials = trials.rename(columns=respelt)
    for key in (*ORIGIN, "area"):
        if (value := getattr(mapping, key)) is not None:
            units = units.assign(**{key: value})
            trials = trials.assign(**{key: value}) if key in ORIGIN else trials
    recording = replace(
        recording,
        trials=trials,
        units=units,
        conditions=recording.conditions if mapping.conditions is None else mapping.conditions,
        resolution=mapping.resolution or recording.resolution,
        provenance=mapping.with_session(recording.provenance)
        | ({"protocol": mapping.protocol} if mapping.protocol else {}),
    )
    if mapping.units and mapping.units != ("all",):
        chosen = _matching(units, "unit", mapping.units)
        source.leaves_out("unit", units["unit"][~chosen], "not among the mapping's units")
        recording = recording.select(units=chosen)
    return _observed_where_active(recording) if mapping.observed == "trials with spikes" else recording


def lacks_conditions(recording: Recording, source: Source) -> bool:
    """Whether the conditions are still to be chosen. A recording of ours may have none on purpose."""
    is_open = source.map.conditions is None and not recording.conditions
    return is_open and (bool(source.map.trials) or not source.is_ours)


def completed(recording: Recording, source: Source) -> Recording:
    """With the usual conditions where nothing named any, and the mapping's epochs."""
    trials, conditions, epochs = recording.trials, recording.conditions, dict(recording.epochs)
    if lacks_conditions(recording, source):
        conditions = tuple(source.map.labels) or (("condition",) if "condition" in trials else ())
    for name, window in source.map.epochs.items():
        event_times(trials, window.start), event_times(trials, window.stop)
        epochs[name] = Epoch(**window.model_dump())
    units = recording.units
    if source.map.trials or not source.is_ours:
        trials = with_one_spelling(trials, conditions, source)
        units = with_one_spelling(units, (), source)
        for name in conditions:
            if lacking := trials[name].isna().sum():
                source.notes.append(
                    f"'{name}' has no value in {amount(int(lacking), 'trial')}, which so are in no condition."
                )
        unused = [name for name in source.map.names if name not in (*ROLES, *source.named)]
        idle = [name for name in unused if name not in trials and name not in units]
        source.notes += [
            f"[names] {name} = '{source.map.names[name]}' names no column here." for name in idle
        ]
    return replace(recording, trials=trials, units=units, conditions=conditions, epochs=epochs)


def retimed(recording: Recording, source: Source) -> Recording:
    """One of our own recordings, with the trials and events that the user gives."""
    if source.map.trials:
        trials = session_trials([recording.spike_times], source).reset_index(drop=True)
        recording = replace(recording, trials=trials, conditions=(), epochs={})
        check_one_clock(recording, source)
        return recording
    if source.map.events or source.map.names:
        return replace(recording, trials=from_nwb_columns(recording.trials, source))
    return recording


def _labelled(given: pd.DataFrame, source: Source) -> pd.DataFrame:
    """`[labels.NAME]` recodes the column NAME, or else makes it from the column `condition`."""
    trials = given
    for name, labels in source.map.labels.items():
        origin = find_column(given, name, "condition")
        if origin is None:
            raise InputError(f"[labels.{name}] needs a trial column '{name}' or 'condition' to recode.")
        # A value that is already a label stays, so that a converted file can be read with its mapping.
        known = {as_key(label): label for label in labels.values()}
        known |= {as_key(code): label for code, label in labels.items()}
        codes, found = pd.factorize(given[origin])
        if lacking := [str(value) for value in found if as_key(value) not in known]:
            raise InputError(f"[labels.{name}] has no label for '{lacking[0]}' of the column '{origin}'.")
        values = np.array([*(known[as_key(value)] for value in found), np.nan], dtype=object)[codes]
        if origin != "condition":
            trials = trials.rename(columns={origin: name})
        trials = trials.assign(**{name: pd.Series(values, index=trials.index).infer_objects()})
    return trials


def _observed_where_active(recording: Recording) -> Recording:
    bounds = Epoch().bounds(recording.trials)
    own = [
        np.flatnonzero(np.diff(index_at(recording.spikes(unit), bounds), axis=0)[0])
        for unit in range(len(recording.units))
    ]
    return replace(recording, observed=tuple(map(merge_intervals, intervals_of(recording.trials, own))))


def _matching(table: pd.DataFrame, name: str, wanted: tuple[Any, ...]) -> np.ndarray:
    keys = table[name].map(as_key)
    for value in wanted:
        if not (keys == as_key(value)).any():
            raise unknown(name, value, table[name].dropna().unique())
    return keys.isin([as_key(value) for value in wanted]).to_numpy()


def selected(recording: Recording, mapping: Map) -> Recording:
    """The units and trials that `[select]` asks for, less the trials that only other units had."""
    if not mapping.select:
        return recording
    tables = {"units": recording.units, "trials": recording.trials}
    keep = {kind: np.ones(len(table), dtype=bool) for kind, table in tables.items()}
    for name, wanted in mapping.select.items():
        found = {kind: each for kind, table in tables.items() if (each := find_column(table, name))}
        if not found:
            raise unknown("column to select by", name, [*recording.units, *recording.trials])
        for kind, each in found.items():
            keep[kind] &= _matching(tables[kind], each, wanted)
    drops_trials = not keep["trials"].all()
    if not keep["units"].all():
        recording = recording.select(units=keep["units"])
        keep["trials"] &= np.isin(
            np.arange(len(recording.trials)), np.concatenate([[], *recording.unit_trials])
        )
    for kind, kept in keep.items():
        if len(kept) and not kept.any():
            raise InputError(f"No {kind} meet all of [select] at once.")
    counts = [
        f"{len(tables[kind]) - kept.sum():,} of {amount(len(kept), kind[:-1])}"
        for kind, kept in keep.items()
        if not kept.all()
    ]
    notes = [*recording.provenance.get("notes", []), *(f"[select] leaves out {each}." for each in counts)]
    provenance = recording.provenance | {"notes": notes} | ({"trials_selected": True} if drops_trials else {})
    return replace(recording.select(trials=keep["trials"]), provenance=provenance)

"""The parts of a mapping that apply alike to every format: labels, conditions, epochs, origin, selection."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings import reach_task
from visuomotor.recordings.assembly import intervals_of
from visuomotor.recordings.epochs import Epoch, event_times, index_at
from visuomotor.recordings.reading.building import session_trials
from visuomotor.recordings.reading.mapping import Map
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.tables import column, find_column
from visuomotor.recordings.reading.trial_table import from_nwb_columns
from visuomotor.recordings.recording import Recording, merge_intervals

ORIGIN = ("animal", "recording", "hemisphere")
# Above this share, repeated spike times point to rows that were written twice.
_SUSPICIOUS_DUPLICATES = 0.2


def as_key(value: Any) -> str:
    """Equal for 3, 3.0 and "3", and for text in any letter case."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if whole else value).strip().casefold()


def curate(recording: Recording, source: Source) -> Recording:
    mapping = source.map
    trials = _labelled(recording.trials, source)
    units = recording.units
    conditions = recording.conditions
    if mapping.conditions is not None:
        conditions = mapping.conditions
        trials = trials.rename(columns={column(trials, name): name for name in conditions})
    elif not conditions and (mapping.trials or not source.is_ours):
        conditions = _default_conditions(trials, mapping)
    for key in (*ORIGIN, "area"):
        if (value := getattr(mapping, key)) is not None:
            units = units.assign(**{key: value})
            trials = trials.assign(**{key: value}) if key in ORIGIN else trials

    provenance = recording.provenance | ({"protocol": mapping.protocol} if mapping.protocol else {})
    epochs = dict(recording.epochs)
    if provenance.get("protocol") == reach_task.PROTOCOL and not epochs:
        events = set(recording.events)
        epochs = {name: e for name, e in reach_task.EPOCHS.items() if {e.start, e.stop} <= events}
    for name, window in mapping.epochs.items():
        event_times(trials, window.start), event_times(trials, window.stop)
        epochs[name] = Epoch(**window.model_dump())

    recording = replace(
        recording,
        trials=trials,
        units=units,
        conditions=conditions,
        epochs=epochs,
        resolution=mapping.resolution or recording.resolution,
        provenance=provenance,
    )
    if mapping.units and mapping.units != ("all",):
        recording = recording.select(units=_matching(recording.units, "unit", mapping.units))
    if mapping.observed == "trials with spikes":
        recording = _observed_where_active(recording)
    return _contralateral(recording, source)


def retimed(recording: Recording, source: Source) -> Recording:
    """One of our own recordings, with the trials and events that the user gives."""
    if source.map.trials:
        trials = session_trials([recording.spike_times], source).reset_index(drop=True)
        return replace(recording, trials=trials, conditions=(), epochs={})
    if source.map.events or source.map.names:
        return replace(recording, trials=from_nwb_columns(recording.trials, source))
    return recording


def _default_conditions(trials: pd.DataFrame, mapping: Map) -> tuple[str, ...]:
    if set(reach_task.CONDITIONS) <= set(trials.columns):
        return reach_task.CONDITIONS
    return tuple(mapping.labels) or (("condition",) if "condition" in trials else ())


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


def _contralateral(recording: Recording, source: Source) -> Recording:
    """Where the hemisphere is known, make positive version contralateral, and keep the file's own."""
    trials = recording.trials
    if "version" not in trials or ("version" not in recording.conditions and "vergence" not in trials):
        return recording
    sides = trials.get("hemisphere", recording.units.get("hemisphere"))
    if sides is None or sides.isna().all() or ("laterality" in trials and not source.map.hemisphere):
        return recording
    sign = sides.map(as_key).map({"left": 1, "l": 1, "right": -1, "r": -1})
    if sign.isna().any() or ("hemisphere" not in trials and sign.nunique() > 1):
        source.notes.append("Version is not recoded: the units are not all from a known hemisphere.")
        return recording
    on_screen = trials.get("version_on_screen", trials["version"])
    if on_screen.dtype.kind not in "if":
        raise source.needs(
            "version can be recoded by hemisphere only in degrees, positive to the right",
            *("[labels.version]", "left = -15", "centre = 0", "right = 15"),
        )
    # Adding 0 turns -0.0 into 0.0.
    version = on_screen * (sign if "hemisphere" in trials else sign.iloc[0]) + 0
    laterality = np.sign(version).map({-1: "ipsilateral", 0: "central", 1: "contralateral"})
    recoded = trials.assign(version=version, version_on_screen=on_screen, laterality=laterality)
    return replace(recording, trials=recoded)


def check_duplicates(recording: Recording, source: Source) -> Recording:
    """Keep and report repeated spike times, or drop them if the mapping says so."""
    times, starts = recording.spike_times, recording.spike_index
    repeated = np.r_[False, times[1:] == times[:-1]][: len(times)]
    repeated[starts[starts < len(times)]] = False
    count = np.count_nonzero(repeated)
    resolution = source.map.resolution or recording.resolution or 0
    if source.map.duplicates == "drop" and count:
        source.notes.append(f"{count:,} repeated spike times were dropped.")
        index = starts - np.searchsorted(np.flatnonzero(repeated), starts)
        return replace(recording, spike_times=times[~repeated], spike_index=index)
    if count and source.map.duplicates is None and resolution <= 0.001:
        if count > max(_SUSPICIOUS_DUPLICATES * len(times), 10):
            raise source.needs(
                f"{count:,} of {len(times):,} spikes repeat a time of their unit, and may be listed twice",
                'duplicates = "drop"   # or "keep"',
            )
        source.notes.append(
            f'{count:,} spikes repeat a time of their unit. They count; see duplicates = "drop".'
        )
    return recording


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
    if not keep["units"].all():
        recording = recording.select(units=keep["units"])
        keep["trials"] &= np.isin(
            np.arange(len(recording.trials)), np.concatenate([[], *recording.unit_trials])
        )
    for kind, kept in keep.items():
        if len(kept) and not kept.any():
            raise InputError(f"No {kind} meet all of [select] at once.")
    return recording.select(trials=keep["trials"])

"""Reading NWB 2, ours and other labs'. It goes through h5py, so no extension's code is needed or run."""

from dataclasses import replace
from functools import partial
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import spans_of
from visuomotor.recordings.formats.description import Facts, Stored, decode, read_description
from visuomotor.recordings.formats.event_streams import EventStreams, find_trials
from visuomotor.recordings.formats.nwb import DESCRIPTION
from visuomotor.recordings.formats.nwb.contents import Contents, contents_of, text, values_of
from visuomotor.recordings.formats.nwb.series import read_events, read_signals
from visuomotor.recordings.formats.nwb.session import read_session, read_subject, subject_of
from visuomotor.recordings.formats.nwb.tables import bounds_of, read_columns
from visuomotor.recordings.formats.nwb.units import (
    choose_table,
    described_units,
    read_observed,
    read_spikes,
    unit_columns,
)
from visuomotor.recordings.formats.sort_quality import single_units
from visuomotor.recordings.reading.building import recorded_time
from visuomotor.recordings.reading.mapping import Map
from visuomotor.recordings.reading.source import NoRecording, Source
from visuomotor.recordings.reading.trial_table import from_nwb_columns
from visuomotor.recordings.recording import Recording, without

_INVALID = "invalid_times"


def read(source: Source) -> Recording:
    with h5py.File(source.path, "r") as file:
        _check_version(file, source)
        described = file.get(f"scratch/{DESCRIPTION}")
        ours = {} if described is None else read_description(described[()], source.path)
        contents = contents_of(file, _described_paths(ours))
        invalid = contents.intervals.pop(_INVALID, None)
        source.holds("object", contents.others)
        recording = _own(file, ours, contents, source) if ours else _foreign(file, contents, source)
        return recording if invalid is None else _without_invalid_times(recording, invalid, source)


def _check_version(file: h5py.File, source: Source) -> None:
    stated = file["nwb_version"][()] if "nwb_version" in file else file.attrs.get("nwb_version")
    if stated is None:
        raise InputError(f"{source.path} is an HDF5 file, but not NWB.")
    version = text(np.ravel(stated)[0]).removeprefix("NWB-")
    if version.partition(".")[0] != "2":
        raise InputError(f"{source.path} is NWB {version}, and only NWB 2 can be read.")


def _events(contents: Contents, source: Source) -> EventStreams:
    streams = [each for name, item in contents.events.items() for each in read_events(name, item, source)]
    return EventStreams(streams, source)


def _interval_columns(table: h5py.Group, source: Source) -> pd.DataFrame:
    columns, numbers = read_columns(table, source, "trial column"), table["id"][()]
    return columns if np.array_equal(numbers, np.arange(len(numbers))) else columns.assign(id=numbers)


def _foreign(file: h5py.File, contents: Contents, source: Source) -> Recording:
    subject, session = read_subject(file), read_session(file, source)
    recording = Recording(provenance={key: x for key, x in (("subject", subject), ("session", session)) if x})
    if (table := choose_table(contents.units, source)) is not None:
        units = described_units(table, source)
        if "subject_id" in subject and "animal" not in units:
            units["animal"] = subject["subject_id"]
        kept = single_units(units, np.diff(bounds_of(table, "spike_times")), source)
        times, index = read_spikes(table, kept, source)
        stated = table["spike_times"].attrs.get("resolution", 0)
        recording = replace(
            recording,
            units=units[kept].reset_index(drop=True),
            spike_times=times,
            spike_index=index,
            observed=tuple(
                spans for spans, is_kept in zip(read_observed(table), kept, strict=True) if is_kept
            ),
            resolution=float(stated) if 0 < stated < 1 else None,
        )
        recording = _in_seconds(recording, source.spike_ticks(stated="s"))

    trains = [recording.spikes(row) for row in range(len(recording.units))]
    tables = {name: partial(_interval_columns, each, source) for name, each in contents.intervals.items()}
    trials = find_trials(tables, _events(contents, source))
    named = {
        n: each for n, each in contents.events.items() if n in (source.map.signals or ()) and "data" in each
    }
    signals = read_signals(contents.series | named, source)
    if not trains and not signals and trials is None:
        raise NoRecording(f"{source.path} holds no spike times, trials or signals.")
    if trials is not None:
        recording = replace(recording, trials=trials.reset_index(drop=True))

    # No intervals at all mean "not stated", unless the unit has no spikes and others do have intervals.
    any_stated = any(len(spans) for spans in recording.observed)
    lacking = [
        not len(s) and (len(t) or not any_stated) for s, t in zip(recording.observed, trains, strict=True)
    ]
    if any(lacking):
        assumed = recorded_time(trains, spans_of(recording.trials), source)
        observed = tuple(
            assumed if x else spans for x, spans in zip(lacking, recording.observed, strict=True)
        )
        recording = replace(recording, observed=observed)
    return replace(recording, signals=signals)


def _in_seconds(recording: Recording, ticks: float) -> Recording:
    """NWB prescribes seconds, but some files have another unit, perhaps in their `obs_intervals` too."""
    if ticks == 1:
        return recording
    times = np.divide(recording.spike_times, ticks, out=recording.spike_times)
    end = max((spans.max(initial=0) for spans in recording.observed), default=0)
    scale = ticks if end > np.sqrt(ticks) * times.max(initial=0) else 1
    scaled = {id(spans): spans / scale for spans in recording.observed}
    return replace(
        recording, observed=tuple(scaled[id(spans)] for spans in recording.observed), resolution=None
    )


def _described_paths(description: Facts) -> set[str]:
    if not description:
        return set()
    places = {"signals": "acquisition", "arrays": "scratch"}
    stored = {f"{group}/{facts['stored']}" for part, group in places.items() for facts in description[part]}
    return {*stored, f"scratch/{DESCRIPTION}"}


def _own(file: h5py.File, description: Facts, contents: Contents, source: Source) -> Recording:
    """Exactly what was written, and then whatever another program has added since."""

    def stored(group: str, part: str, member: str = "") -> list[NDArray[Any]]:
        """Empty tables, signals and arrays are in the description alone."""
        paths = [f"{group}/{facts['stored']}{member}" for facts in description[part]]
        return [values_of(file[path]) if path in file else np.empty(0) for path in paths]

    source.is_ours = True
    _drop_deleted_columns(file, description)
    samples = stored("acquisition", "signals", "/data"), stored("acquisition", "signals", "/timestamps")
    trials, units = stored("intervals/trials", "trials"), stored("units", "units")
    signals = list(zip(*samples, strict=True))
    fields = decode(Stored(description, trials, units, signals, stored("scratch", "arrays")))

    # The mapping applies to our own files afterwards.
    unmapped = replace(source, map=Map())
    written = {part: {facts["stored"] for facts in description[part]} for part in ("trials", "units")}
    if (table := choose_table(contents.units, unmapped)) is not None:
        times, index = read_spikes(table, np.ones(len(table["id"]), dtype=bool), source)
        fields |= {"spike_times": times, "spike_index": index, "observed": tuple(read_observed(table))}
        fields["units"] = _with_columns(fields["units"], unit_columns(table, source, written["units"]))
    table = contents.intervals.pop("trials", None)
    if table is not None and set(map(text, table.attrs.get("colnames", ()))) - written["trials"]:
        added = read_columns(table, source, "trial column", written["trials"] - {"start_time", "stop_time"})
        if len(added.columns) > 2:
            fields["trials"] = _with_columns(fields["trials"], from_nwb_columns(added, unmapped))
    source.holds("table of intervals", list(contents.intervals))
    events = _events(contents, source)
    if events.streams:
        fields["trials"] = events.add_to(fields["trials"], {})
        events.account()
    fields["signals"] = read_signals(contents.series, unmapped) | fields["signals"]

    recording = Recording(**fields)
    if (subject := read_subject(file)) and subject != subject_of(recording):
        recording = replace(recording, provenance=recording.provenance | {"subject": subject})
    return recording


def _drop_deleted_columns(file: h5py.File, description: Facts) -> None:
    for part, group in (("trials", "intervals/trials"), ("units", "units")):
        if group in file:
            description[part] = [facts for facts in description[part] if facts["stored"] in file[group]]


def _with_columns(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    new = added.drop(columns=table.columns, errors="ignore")
    return pd.concat([table, new], axis="columns") if len(new.columns) or table.columns.empty else table


def _without_invalid_times(recording: Recording, table: h5py.Group, source: Source) -> Recording:
    invalid = np.column_stack([table[end][()] for end in ("start_time", "stop_time")])
    invalid = invalid[invalid[:, 1] > invalid[:, 0]]
    invalid = invalid / source.per_second(unit=(not source.is_ours and source.map.trial_time_unit) or "s")
    distinct = {id(spans): spans for spans in recording.observed}
    valid = {key: without(spans, invalid) for key, spans in distinct.items()}
    source.uses("table of intervals", [_INVALID], "time that was not recorded")
    source.notes.append(f"The file's {_INVALID} count as not recorded.")
    return replace(recording, observed=tuple(valid[id(spans)] for spans in recording.observed))

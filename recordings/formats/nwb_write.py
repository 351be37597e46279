"""Writing a Recording as standard NWB."""

import re
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from hdmf.common import VectorData, VectorIndex
from numpy.typing import NDArray
from pynwb import NWBHDF5IO, NWBFile, TimeSeries
from pynwb.core import ScratchData
from pynwb.epoch import TimeIntervals
from pynwb.file import Subject
from pynwb.misc import Units

from visuomotor.recordings.formats.description import Facts, assign_stored_names, encode, to_json
from visuomotor.recordings.formats.full_disk import file_for_hdf5
from visuomotor.recordings.formats.nwb import DESCRIPTION
from visuomotor.recordings.formats.nwb.session import MOMENTS, session_of, subject_of
from visuomotor.recordings.recording import Recording

_RESERVED = {
    *dir(Units),
    *dir(TimeIntervals),
    *(column["name"] for column in (*Units.__columns__, *TimeIntervals.__columns__)),
    *("namespace", "neurodata_type", "meanings_tables", DESCRIPTION),
}


def _allowed(name: str) -> str:
    name = re.sub(r"[/:\\\0]|^\.*$", "_", name)
    return f"{name}_" if name in _RESERVED or name.endswith("_index") else name


def _allowed_in_trials(name: str) -> str:
    return name if name in ("start_time", "stop_time") else _allowed(name)


def _data(values: NDArray[Any]) -> Any:
    return values.tolist() if values.dtype.kind == "O" else values


def _columns(names: list[str], parts: list[Facts], columns: list[NDArray[Any]]) -> list[VectorData]:
    return [
        VectorData(name=name, description=to_json(facts["name"]).strip('"'), data=_data(values))
        for name, facts, values in zip(names, parts, columns, strict=True)
    ]


def _ragged(name: str, description: str, values: NDArray[Any], ends: NDArray[Any]) -> list[VectorData]:
    column = VectorData(name=name, description=description, data=values)
    return [column, VectorIndex(name=f"{name}_index", data=ends.astype(np.uint64), target=column)]


def _units(recording: Recording, columns: list[VectorData]) -> Units:
    spans = np.concatenate([np.empty((0, 2)), *recording.observed])
    ends = np.cumsum([len(each) for each in recording.observed])
    names = recording.units.get("unit")
    numbered = names is not None and names.dtype == np.int64 and names.is_unique
    return Units(
        name="units",
        description="Spike times in seconds, and the intervals in which each unit was being recorded",
        id=np.asarray(names) if numbered else np.arange(len(recording.units)),
        resolution=None if recording.resolution is None else float(recording.resolution),
        columns=[
            *_ragged("spike_times", "Spike times", recording.spike_times, recording.spike_index[1:]),
            *_ragged("obs_intervals", "When the unit was being recorded", spans, ends),
            *columns,
        ],
    )


def _dated(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: datetime.fromisoformat(value) if key in MOMENTS else value for key, value in fields.items()}


def _empty_file(recording: Recording) -> NWBFile:
    """With what is known of the session and the subject, and nothing more."""
    session, subject = session_of(recording), subject_of(recording)
    origin = "Simulated with" if recording.provenance.get("simulated") else "Converted by"
    about = session.get("session_description", f"{origin} visuomotor.")
    if "session_start_time" not in session:
        about += " The session's start time is when this file was written."
    defaults = {"session_start_time": datetime.now(UTC), "protocol": recording.provenance.get("protocol")}
    return NWBFile(
        **defaults | _dated(session) | {"session_description": about},
        identifier=str(uuid.uuid4()),
        subject=Subject(**_dated(subject)) if subject else None,
    )


def write(recording: Recording, path: Path) -> None:
    stored = encode(recording)
    description = stored.description
    file = _empty_file(recording)
    names = assign_stored_names(description["trials"], _allowed_in_trials)
    if len(recording.trials):
        columns = [
            values.astype(float) if name in ("start_time", "stop_time") else values
            for name, values in zip(names, stored.trials, strict=True)
        ]
        file.trials = TimeIntervals(
            name="trials",
            description="A row a trial. Columns that end in _time are events, in seconds",
            id=np.arange(len(recording.trials)),
            columns=_columns(names, description["trials"], columns),
        )
    names = assign_stored_names(description["units"], _allowed)
    if len(recording.units):
        file.units = _units(recording, _columns(names, description["units"], stored.units))

    names = assign_stored_names(description["signals"], _allowed)
    for name, facts, (values, times) in zip(names, description["signals"], stored.signals, strict=True):
        if values.size:
            series = TimeSeries(
                name=name,
                data=values,
                timestamps=np.asarray(times, dtype=float),
                unit=facts["unit"] or "n.a.",
                description=facts["description"] or "no description",
                comments=f"Channels: {to_json(facts['channels'])}",
            )
            file.add_acquisition(series)
    names = assign_stored_names(description["arrays"], _allowed)
    for name, values in zip(names, stored.arrays, strict=True):
        if values.size:
            file.add_scratch(ScratchData(name=name, data=_data(values), description="A named array"))
    about = "Conditions, epochs, provenance, and the names and types of columns, as JSON"
    file.add_scratch(ScratchData(name=DESCRIPTION, data=to_json(description), description=about))
    with file_for_hdf5(path) as disk, h5py.File(disk, "w") as hdf5, NWBHDF5IO(file=hdf5, mode="w") as io:
        io.write(file)

"""A Recording as NIX: one Segment on the recording's clock, because NIX is slow for each object it holds."""

from pathlib import Path
from typing import Any
from unittest.mock import patch

import h5py
import neo
import numpy as np
import quantities as pq

from visuomotor.recordings.assembly import extent_of, spans_of
from visuomotor.recordings.epochs import event_times
from visuomotor.recordings.formats.description import assign_stored_names, describe, encode, to_json
from visuomotor.recordings.formats.full_disk import file_for_hdf5
from visuomotor.recordings.formats.vendors.nix import DESCRIPTION, OBSERVED, TRIALS
from visuomotor.recordings.neo_view import annotations, quantity_of
from visuomotor.recordings.recording import Recording, Signal

# Neo reads annotations back as keywords, so they cannot be named as its own fields.
_TAKEN = {
    "",
    ".",
    "name",
    "description",
    "file_origin",
    "times",
    "units",
    "t_start",
    "t_stop",
    "dtype",
    "copy",
}
_TAKEN |= {
    "labels",
    "durations",
    "waveforms",
    "sampling_rate",
    "left_sweep",
    "neo_name",
    "nix_name",
    OBSERVED,
}


def _allowed(name: str) -> str:
    return f"{name}_" if name in _TAKEN else name.replace("/", "_")


def write(recording: Recording, path: Path) -> None:
    segment = neo.Segment(name="recording")
    low, high = extent_of(recording)
    for unit, facts in enumerate(annotations(recording.units)):
        name = str(facts.get("unit", unit))
        train = neo.SpikeTrain(recording.spikes(unit), units=pq.s, t_start=low, t_stop=high, name=name)
        train.annotations.update({_allowed(key): value for key, value in facts.items()})
        train.annotations[OBSERVED] = to_json(recording.observed[unit])
        segment.spiketrains.append(train)
    if len(recording.trials):
        segment.epochs.append(_trials(recording))
        for event in recording.events:
            times = event_times(recording.trials, event)
            if np.isfinite(times).any():
                segment.events.append(neo.Event(times[np.isfinite(times)] * pq.s, name=event))
    segment.add(*(_signal(name, signal) for name, signal in recording.signals.items() if signal.values.size))
    block = neo.Block(name="recording", **{DESCRIPTION: to_json(describe(recording))})
    block.segments.append(segment)
    with file_for_hdf5(path) as disk, _opened(path, disk) as file:
        file.write_block(block)


def _opened(path: Path, disk: Any) -> neo.io.NixIO:
    """nixio takes only a path, so the open file goes in with the settings that it gives HDF5."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_fileobj_driver(h5py.h5fd.fileobj_driver, disk)
    with patch("nixio.file.make_fapl", lambda: access):
        return neo.io.NixIO(str(path), mode="ow")


def _trials(recording: Recording) -> neo.Epoch:
    stored = encode(recording)
    names = assign_stored_names(stored.description["trials"], _allowed)
    columns = [values.astype(str) if values.dtype.kind == "O" else values for values in stored.trials]
    start, stop = spans_of(recording.trials).T
    epoch = neo.Epoch(start * pq.s, (stop - start) * pq.s, np.arange(len(start)).astype(str), name=TRIALS)
    epoch.array_annotations.update(dict(zip(names, columns, strict=True)))
    return epoch


def _signal(name: str, signal: Signal) -> Any:
    values = signal.values.astype(float) * quantity_of(signal)
    about = {"name": name, "array_annotations": {"channel_names": np.array(signal.channels)}}
    if np.allclose(np.diff(signal.times), 1 / signal.rate, rtol=1e-4, atol=0):
        return neo.AnalogSignal(
            values, t_start=signal.times[0] * pq.s, sampling_rate=signal.rate * pq.Hz, **about
        )
    return neo.IrregularlySampledSignal(signal.times * pq.s, values, **about)

"""The public V6A, PEc and PE recordings (Diomedi et al. 2024, Sci Data 11:624), in HDF5."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import h5py
import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.formats.marked_trials import TARGETS, MarkedTrial, assemble
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

_LABELS = "Marker labels"
# Conditions 1 to 9: targets at 10, 15 and 25 cm, each on the left, ahead and on the right.
_TARGETS = {"vergence": np.repeat([17.1, 11.4, 6.9], 3), "version": np.tile([-15.0, 0.0, 15.0], 3)}


def read(source: Source) -> Recording:
    found: list[MarkedTrial] = []
    rows, targets = [], {}
    with h5py.File(source.path, "r") as file:
        if not isinstance(file.get("DATA"), h5py.Group):
            raise InputError(
                f"{source.path} is HDF5, but has no /DATA/unit_01 as the V6A, PEc and PE recordings do. "
                "If it is NWB, NIX or MAT, give it that suffix."
            )
        source.holds("group", file)
        source.uses("group", ["DATA"], "units, each with its conditions and trials")
        for row, (number, name) in enumerate(_numbered(file["DATA"], "unit", source)):
            unit = file["DATA"][name]
            subarea = " ".join(_texts(unit.attrs.get("Cito", ()))) or np.nan
            rows.append((number, "V6A" if str(subarea).startswith("V6A") else subarea, subarea))
            for condition, member in _numbered(unit, "condition", source):
                group = unit[member]
                targets[row, condition] = " ".join(_texts(group.attrs.get("Target label", ())))
                found += _trials(row, condition, group, source)
    units = pd.DataFrame(rows, columns=["unit", "area", "subarea"])
    recording = assemble(
        found,
        units,
        source,
        source.per_second(unit=source.map.trial_time_unit or source.map.time_unit or "ms"),
    )

    trials = recording.trials
    if trials.condition.between(1, TARGETS).all():
        # The mapping's labels are looked up by condition number, so they must find no column to recode.
        placed = {name: each[trials.condition - 1] for name, each in _TARGETS.items()}
        trials = trials.assign(**{name: placed[name] for name in placed if name not in source.map.labels})
        if not source.map.labels:
            source.notes.append(
                "Conditions 1 to 9 are taken as near, middle and far, each at -15°, 0° and 15°."
            )
    owner = np.zeros(len(trials), dtype=int)
    for row, own in enumerate(recording.unit_trials):
        owner[own] = row
    trials["target"] = [targets.get(key, "") for key in zip(owner, trials.condition, strict=True)]
    if monkey := re.match(r"Monkey_?([A-Za-z0-9]+)_", source.path.name):
        units, trials = units.assign(animal=monkey[1]), trials.assign(animal=monkey[1])
    return replace(recording, units=units, trials=trials)


def _numbered(group: h5py.Group, prefix: str, source: Source) -> list[tuple[int, str]]:
    """Names by their number, so that unit_100 follows unit_99."""
    matches = {name: re.fullmatch(rf"{prefix}_?(\d+)", name, re.IGNORECASE) for name in group}
    source.holds("group", [f"{group.name[1:]}/{name}" for name, match in matches.items() if not match])
    return sorted((int(match[1]), match[0]) for match in matches.values() if match)


def _texts(attribute: Any) -> list[str]:
    if isinstance(attribute, h5py.Empty):
        return []
    items = np.ravel(attribute).tolist()
    return [
        (each.decode(errors="replace") if isinstance(each, bytes) else str(each)).strip("\0 ")
        for each in items
    ]


def _times(dataset: h5py.h5d.DatasetID) -> Times:
    """A file has 50,000 small datasets, which h5py's low level reads in half the time."""
    shape = dataset.shape
    values = np.empty(0 if shape is None else shape)
    if values.size:
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values, h5py.h5t.NATIVE_DOUBLE)
    return values.ravel()


def _trials(unit: int, condition: int, group: h5py.Group, source: Source) -> Iterator[MarkedTrial]:
    """The labels are read again whenever they or the markers change in number."""
    labels: tuple[str, ...] = ()
    known = None
    for number, name in _numbered(group, "trial", source):
        trial = h5py.h5g.open(group.id, name.encode())
        spelling = next(filter(trial.links.exists, (b"event_markers", b"events_markers")), None)
        if spelling is None or not trial.links.exists(b"spike_trains"):
            raise InputError(
                f"{group.file.filename}: {group.name}/{name} lacks spike_trains or event_markers."
            )
        dataset = h5py.h5d.open(trial, spelling)
        markers, spikes = _times(dataset), _times(h5py.h5d.open(trial, b"spike_trains"))
        has_labels = h5py.h5a.exists(dataset, _LABELS.encode())
        sizes = len(markers), has_labels and h5py.h5a.open(dataset, _LABELS.encode()).shape
        if sizes != known:
            texts = _texts((h5py.Dataset(dataset) if has_labels else group[name]).attrs.get(_LABELS, ()))
            split = re.split("[,;\n]", texts[0]) if len(texts) == 1 else texts
            labels, known = tuple(label.strip() for label in split if label.strip()), sizes
        yield MarkedTrial(unit, condition, number, spikes[~np.isnan(spikes)], markers, labels)

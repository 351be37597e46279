"""MAT files: any layout that `[variables]` describes, and three that say what they are by their fields."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.formats.arrays.file import ArrayFile
from visuomotor.recordings.formats.arrays.joining import read_arrays
from visuomotor.recordings.formats.arrays.paths import fields_of, is_cell, single
from visuomotor.recordings.formats.marked_trials import MarkedTrial, assemble
from visuomotor.recordings.formats.mat_variables import read_variables
from visuomotor.recordings.reading.mapping import Variables
from visuomotor.recordings.reading.source import NoRecording, Source
from visuomotor.recordings.recording import Recording

# Fields of DataHigh and GPFA which show that a struct array's elements are trials.
_TRIAL_FIELDS = {"epochStarts", "epochColors", "trialId", "trial"}


def read(source: Source) -> Recording:
    variables, names = read_variables(source.path), source.map.names
    if "visuomotor" in variables:
        raise NoRecording(
            f"{source.path} is an export for MATLAB. NWB and CSV are the exports that load again."
        )
    arrays = ArrayFile(variables, source, first=1)
    if source.map.variables.spikes:
        return read_arrays(arrays)
    spikes, markers = names.get("spikes", "DATA"), names.get("markers", "MARKER")
    if is_cell(variables.get(spikes)) and (markers in variables or "markers" in names):
        if markers not in variables:
            raise unknown("variable", markers, variables)
        source.uses("variable", [spikes], "spike times")
        source.uses("variable", [markers], "events")
        return _cells(
            variables[spikes], variables[markers], _marker_labels(variables.get("info"), source), source
        )
    if _point_to_fieldtrip(variables, source):
        return read_arrays(arrays)
    if _point_to_datahigh(variables, source):
        return read_arrays(arrays, _epochs_as_events(source))
    raise arrays.unclear()


def _point_to_fieldtrip(variables: dict[str, Any], source: Source) -> bool:
    """FieldTrip's spikes have `time` in seconds once they are cut into trials, and `timestamp` before."""
    fields = {name: set(fields_of(value)) for name, value in variables.items() if np.size(value) == 1}
    cut = [name for name, own in fields.items() if {"label", "time", "trial", "trialtime"} <= own]
    found = cut or [name for name, own in fields.items() if {"label", "timestamp"} <= own]
    if len(found) != 1:
        return False
    name, mapping = found[0], source.map
    paths: dict[str, Any] = {"spike_times": f"{name}.timestamp{{unit}}", "units": [f"{name}.label"]}
    changes: dict[str, Any] = {"names": {"unit": "label"} | mapping.names}
    if cut:
        has_info = "trialinfo" in fields[name] and np.size(variables[name]["trialinfo"].item())
        paths |= {
            "spike_times": f"{name}.time{{unit}}",
            "spike_trials": f"{name}.trial{{unit}}",
            "trials": [f"{name}.trialtime(trial, column)", *([f"{name}.trialinfo"] if has_info else [])],
        }
        changes["names"] |= {"start_s": "trialtime_1", "stop_s": "trialtime_2"}
        changes |= {"spike_time_unit": mapping.spike_time_unit or "s", "clock": mapping.clock or "trial"}
    elif source.spike_unit() is None:
        raise source.needs(
            "its timestamps count the ticks of an unknown clock",
            *('spike_time_unit = "samples"', 'sampling_rate = "40 kHz"   # timestamps a second'),
        )
    source.map = mapping.model_copy(
        update=changes | {"variables": Variables(**paths, spike_units=mapping.variables.spike_units)}
    )
    return True


def _point_to_datahigh(variables: dict[str, Any], source: Source) -> bool:
    """A struct array with an element a trial, and `data` or `spikes` as units × bins."""
    names = source.map.names
    wanted = [names["spikes"]] if "spikes" in names else ["data", "spikes"]
    structs = {
        name: each for each in wanted[::-1] for name in variables if each in fields_of(variables[name])
    }
    if "trials" in names and names["trials"] not in structs:
        raise unknown("struct array of trials", names["trials"], structs)
    found = (
        [names["trials"]] if "trials" in names else [n for n in structs if _are_trials(variables[n], source)]
    )
    if len(found) != 1:
        return False
    name = found[0]
    trials = [
        f"{name}(trial)",
        *([f"{name}(trial).epochStarts"] if "epochStarts" in fields_of(variables[name]) else []),
    ]
    paths = Variables(spike_counts=f"{name}(trial).{structs[name]}(unit, bin)", trials=tuple(trials))
    source.map = source.map.model_copy(update={"variables": paths})
    return True


def _are_trials(struct: Any, source: Source) -> bool:
    """Elements might also be units or conditions, with trials × bins. Only trials repeat a condition."""
    fields = fields_of(struct)
    if struct.size < 2 or any(word in name.lower() for name in fields for word in ("unit", "neuron", "cell")):
        return False
    values = {name: [single(each) for each in struct[name].flat] for name in fields}
    if any(
        None not in values[name] or name.startswith("epoch") for name in _TRIAL_FIELDS.intersection(fields)
    ):
        return True
    conditions = {
        "condition",
        source.map.names.get("condition", ""),
        *(source.map.conditions or ()),
        *source.map.labels,
    }
    return any(
        None not in values[name] and len(set(values[name])) < struct.size
        for name in conditions.intersection(fields)
    )


def _epochs_as_events(source: Source) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """DataHigh's `epochStarts` are numbers of bins. The first is the trial's start."""

    def finish(table: pd.DataFrame) -> pd.DataFrame:
        starts = [name for name in table.columns if name.startswith("epochStarts")]
        numbered = [name for name in starts if name != "epochStarts"]
        first, width = source.map.first_bin or 0, source.map.bin_width
        events = {
            f"epoch_{k}_time_s": first + (table[name] - 1) * width for k, name in enumerate(numbered[1:], 2)
        }
        return table.drop(columns=starts).assign(**events)

    return finish


def _marker_labels(info: Any, source: Source) -> tuple[str, ...]:
    labels: Any = info["marker_labels"].item() if "marker_labels" in fields_of(info) else None
    if not is_cell(labels):
        return ()
    source.uses("variable", ["info.marker_labels"], "the events' names")
    return tuple(str(single(label)) for label in labels.ravel())


def _trials_in(cell: Any, source: Source) -> list[Times]:
    if not is_cell(cell) and np.size(cell):
        raise InputError(f"{source.path}: each cell {{unit, condition}} must hold a cell for each trial.")
    return [np.ravel(trial).astype(float) for trial in np.ravel(cell, order="F")]


def _cells(spikes: Any, markers: Any, labels: tuple[str, ...], source: Source) -> Recording:
    per_second = source.per_second(unit=source.map.trial_time_unit)
    if spikes.ndim != 2 or np.shape(markers) != spikes.shape:
        raise InputError(
            f"{source.path}: the spikes and the markers must both be cells of units × conditions."
        )
    found = []
    for unit, condition in np.ndindex(spikes.shape):
        trains, times = (_trials_in(cells[unit, condition], source) for cells in (spikes, markers))
        if len(trains) != len(times):
            raise InputError(
                f"{source.path}: unit {unit + 1} has spikes for {len(trains)} trials of condition "
                f"{condition + 1}, and markers for {len(times)}."
            )
        found += [
            MarkedTrial(unit, condition + 1, number, train[~np.isnan(train)], own, labels)
            for number, (train, own) in enumerate(zip(trains, times, strict=True), 1)
        ]
    return assemble(found, pd.DataFrame({"unit": np.arange(1, len(spikes) + 1)}), source, per_second)

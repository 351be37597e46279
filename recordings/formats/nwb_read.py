"""Reading NWB 2, ours and other labs'. It goes through h5py, so no extension's code is needed or run."""

from dataclasses import replace
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.assembly import rate_of
from visuomotor.recordings.formats.description import Facts, Stored, decode, read_description, to_json
from visuomotor.recordings.reading.building import (
    check_spike_count,
    from_session,
    session_trials,
    signals_to_read,
)
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.trial_table import Times, from_nwb_columns, renamed
from visuomotor.recordings.recording import Recording, Signal, merge_intervals

DESCRIPTION = "visuomotor"


def read(source: Source) -> Recording:
    with h5py.File(source.path, "r") as file:
        if "nwb_version" not in file.attrs:
            raise InputError(f"{source.path} is an HDF5 file, but not NWB 2.")
        described = file.get(f"scratch/{DESCRIPTION}")
        ours = {} if described is None else read_description(described[()], source.path)
        units = file.get("units", {})
        if "spike_times" in units:
            check_spike_count(units["spike_times"].size, source)
        trains, observed = _ragged(units, "spike_times"), _ragged(units, "obs_intervals")
        if observed is not None:
            shared: dict[bytes, Times] = {}
            observed = [shared.setdefault(spans.tobytes(), spans) for spans in observed]
        if ours:
            source.is_ours = True
            return Recording.from_trains(trains or [], observed or [], **_own_fields(file, ours))
        return _foreign(file, trains or [], observed, source)


def _values(dataset: h5py.Dataset) -> NDArray[Any]:
    return dataset.asstr(errors="replace")[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _ragged(table: h5py.Group, name: str) -> list[NDArray[Any]] | None:
    if f"{name}_index" not in table:
        return None
    ends = table[f"{name}_index"][()].astype(np.int64)
    if (np.diff(ends, prepend=0) < 0).any() or ends[-1:].sum() != len(table[name]):
        raise InputError(f"{table.file.filename} is damaged: the index of '{name}' does not fit its values.")
    return np.split(_values(table[name]), ends)[:-1]


def _own_fields(file: h5py.File, description: Facts) -> dict[str, Any]:
    def stored(group: str, part: str, member: str = "") -> list[NDArray[Any]]:
        """Empty tables, signals and arrays are in the description alone."""
        paths = [f"{group}/{facts['stored']}{member}" for facts in description[part]]
        return [_values(file[path]) if path in file else np.empty(0) for path in paths]

    samples = stored("acquisition", "signals", "/data"), stored("acquisition", "signals", "/timestamps")
    trials, units = stored("intervals/trials", "trials"), stored("units", "units")
    signals = list(zip(*samples, strict=True))
    return decode(Stored(description, trials, units, signals, stored("scratch", "arrays")))


def _table(table: h5py.Group, source: Source, skip: tuple[str, ...] = ()) -> pd.DataFrame:
    """A ragged column gives single values if no row has more, and otherwise each row's list as text."""
    columns: dict[str, Any] = {}
    for name in map(_text, table.attrs["colnames"]):
        dataset = table[name]
        is_text = h5py.check_string_dtype(dataset.dtype) is not None
        if name in skip or not (is_text or dataset.dtype.kind in "biuf"):
            continue
        if dataset.size > 1000 * len(table["id"]) or dataset.ndim > 2 or f"{name}_index_index" in table:
            source.notes.append(f"The column '{name}' holds arrays, and was left out.")
            continue
        cells: Any = _ragged(table, name) or _values(dataset)
        if np.ndim(cells[0] if len(cells) else 0):
            single = all(cell.size <= 1 for cell in cells)
            cells = [(cell.item() if cell.size else np.nan) if single else to_json(cell) for cell in cells]
        columns[name] = cells
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table["id"])))


def _foreign(file: h5py.File, trains: list[Times], observed: list[Times] | None, source: Source) -> Recording:
    units, resolution = pd.DataFrame({"unit": np.empty(0, dtype=np.int64)}), None
    if trains:
        skip = ("spike_times", "obs_intervals", "waveform_mean", "waveform_sd", "waveforms")
        units = _table(file["units"], source, skip)
        units = renamed(
            pd.concat([pd.Series(file["units/id"][()], name="id"), units], axis="columns"), source, {}
        )
        units = units if "unit" in units else units.rename(columns={"id": "unit"})
        sites = file.get("general/extracellular_ephys/electrodes/location")
        if sites is not None and "location" not in units and (rows := _ragged(file["units"], "electrodes")):
            places = _values(sites)
            units["location"] = [places[own[0]] if len(own) else np.nan for own in rows]
        if "general/subject/subject_id" in file and "animal" not in units:
            units["animal"] = _text(file["general/subject/subject_id"][()])
        stated = file["units/spike_times"].attrs.get("resolution", 0)
        resolution = float(stated) if 0 < stated < 1 else None

    intervals, name = file.get("intervals", {}), source.map.names.get("trials", "trials")
    trials = None
    if source.map.trials:
        trials = session_trials(trains, source)
    elif name in intervals:
        trials = from_nwb_columns(_table(intervals[name], source), source)
    elif "trials" in source.map.names or source.map.events:
        raise unknown("table of intervals", name, intervals)
    signals = _signals(file, source)
    if not trains and not signals and trials is None:
        raise InputError(f"{source.path} holds no spike times, trials or signals.")
    recording = from_session(trains, units, trials, source, observed, resolution=resolution, signals=signals)
    if "invalid_times" in intervals:
        bad = np.column_stack([intervals["invalid_times"][end] for end in ("start_time", "stop_time")])
        recording = replace(recording, observed=tuple(_without(spans, bad) for spans in recording.observed))
        source.notes.append("The file's invalid_times count as not recorded.")
    return recording


def _without(spans: Times, removed: Times) -> Times:
    if len(spans) == 0:
        return spans
    before, after = spans[0, 0] - 1, spans[-1, 1] + 1
    outside = np.r_[before, spans.ravel(), after].reshape(-1, 2)
    return merge_intervals(np.r_[outside, removed]).ravel()[1:-1].reshape(-1, 2).clip(before, after)


def _signals(file: h5py.File, source: Source) -> dict[str, Signal]:
    """The numeric time series of `acquisition` and `processing`."""
    found: dict[str, h5py.Group] = {}

    def visit(path: str, item: Any) -> None:
        if (
            isinstance(item, h5py.Group)
            and "data" in item
            and ("timestamps" in item or "starting_time" in item)
        ):
            data, kind = item["data"], _text(item.attrs.get("neurodata_type", ""))
            sampled = kind not in ("SpikeEventSeries", "IntervalSeries")
            if sampled and data.dtype.kind in "biuf" and data.ndim in (1, 2) and len(data) > 1:
                name = path.rpartition("/")[2]
                found[item.name.lstrip("/") if name in found else name] = item

    for group in ("acquisition", "processing"):
        if group in file:
            file[group].visititems(visit)
    sizes = {name: series["data"].size for name, series in found.items()}
    signals = {name: _signal(found[name]) for name in signals_to_read(sizes, source)}
    if broken := [name for name, signal in signals.items() if signal is None]:
        source.notes.append(
            f"Signals left out because their times do not fit their samples: {', '.join(broken)}."
        )
    return {name: signal for name, signal in signals.items() if signal is not None}


def _signal(series: h5py.Group) -> Signal | None:
    data = series["data"]
    if "timestamps" in series:
        times = series["timestamps"][()].astype(float)
        rate = rate_of(times)
        if len(times) != len(data) or not (np.diff(times) >= 0).all() or np.isnan(rate):
            return None
    else:
        rate = float(series["starting_time"].attrs["rate"])
        if not rate > 0:
            return None
        times = series["starting_time"][()] + np.arange(len(data)) / rate
    values = data[()].reshape(len(data), -1).astype(np.result_type(data.dtype, np.float32), copy=False)
    values *= data.attrs.get("conversion", 1.0)
    if "channel_conversion" in series:
        values *= series["channel_conversion"][()]
    values += data.attrs.get("offset", 0.0)
    electrodes = series["electrodes"][()] if "electrodes" in series else []
    channels = electrodes if len(electrodes) == values.shape[1] else range(values.shape[1])
    unit = _text(data.attrs.get("unit", ""))
    description = _text(series.attrs.get("description", ""))
    return Signal(values, times, rate, {"volts": "V"}.get(unit, unit), tuple(map(str, channels)), description)

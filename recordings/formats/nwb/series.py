"""NWB's time series and lists of events."""

from dataclasses import replace

import h5py
import numpy as np

from visuomotor.recordings.assembly import rate_of
from visuomotor.recordings.formats.event_streams import Events, coded, edges
from visuomotor.recordings.formats.nwb.contents import text, type_of, values_of
from visuomotor.recordings.formats.nwb.tables import read_columns, rows_of
from visuomotor.recordings.reading.building import signals_to_read
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Signal


def read_signals(found: dict[str, h5py.Group], source: Source) -> dict[str, Signal]:
    sizes = {name: series["data"].size for name, series in found.items()}
    read = {name: _signal(found[name]) for name in signals_to_read(sizes, source)}
    signals = {name: signal for name, signal in read.items() if signal is not None}
    source.uses("signal", signals, "a signal")
    source.leaves_out(
        "signal", [name for name in read if name not in signals], "times that do not fit the samples"
    )
    return signals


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
    unit = text(data.attrs.get("unit", ""))
    description = text(series.attrs.get("description", ""))
    return Signal(values, times, rate, {"volts": "V"}.get(unit, unit), tuple(map(str, channels)), description)


def read_events(name: str, item: h5py.Group, source: Source) -> list[Events]:
    return [replace(stream, is_event=True) for stream in _streams(name, item, source)]


def _streams(name: str, item: h5py.Group, source: Source) -> list[Events]:
    if "event_times" in item:
        labels = values_of(item["label"]) if "label" in item else [f"{name} {row}" for row in item["id"]]
        return [
            Events(label, times) for label, times in zip(labels, rows_of(item, "event_times"), strict=True)
        ]
    if "timestamp" in item:
        return [_from_table(name, item, source)]
    times, data = item["timestamps"][()].astype(float), item.get("data")
    if data is None or data.shape != times.shape:
        return [Events(name, times)]
    values = values_of(data)
    if type_of(item) == "IntervalSeries":
        return edges(name, times[values > 0], times[values < 0])
    if "labels" in data.attrs and type_of(item) == "LabeledEvents":
        labels = np.array([text(label) for label in data.attrs["labels"]])
        return [coded(name, times, labels[values], values.astype(str))]
    is_blank = values.dtype.kind != "O" and len(np.unique(values)) == 1
    return [Events(name, times) if is_blank else coded(name, times, values)]


def _from_table(name: str, table: h5py.Group, source: Source) -> Events:
    """The events' codes are the first column of text, or else of whole numbers."""
    kind, times = f"{name} event column", table["timestamp"][()].astype(float)
    columns = read_columns(table, source, kind, skip={"timestamp"})
    candidates = [each for kinds in ("O", "iu") for each in columns if columns[each].dtype.kind in kinds]
    source.leaves_out(kind, [each for each in columns if each not in candidates[:1]], "")
    return (
        coded(name, times, columns[candidates[0]].to_numpy(dtype=str)) if candidates else Events(name, times)
    )

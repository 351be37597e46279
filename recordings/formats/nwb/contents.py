"""Everything in an NWB file, sorted by what it is. Objects go by their shape, so extensions' count too."""

from dataclasses import dataclass, field
from typing import Any

import h5py
from numpy.typing import NDArray

_METADATA = (
    *("specifications", "general", "identifier", "file_create_date"),
    *("session_description", "session_start_time", "timestamps_reference_time"),
)
_EVENT_SERIES = ("AnnotationSeries", "IntervalSeries", "LabeledEvents", "TTLs")


def values_of(dataset: h5py.Dataset) -> NDArray[Any]:
    return dataset.asstr(errors="replace")[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]


def text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def type_of(item: h5py.HLObject) -> str:
    return text(item.attrs.get("neurodata_type", ""))


@dataclass
class Contents:
    """Tables of units and other objects go by their path. The rest go by their name, unless it is taken."""

    units: dict[str, h5py.Group] = field(default_factory=dict)
    intervals: dict[str, h5py.Group] = field(default_factory=dict)
    events: dict[str, h5py.Group] = field(default_factory=dict)
    series: dict[str, h5py.Group] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)


def contents_of(file: h5py.File, known: set[str]) -> Contents:
    """All but the `known` paths."""
    found = Contents()

    def add(group: h5py.Group, names: list[str]) -> None:
        for name in names:
            path = f"{group.name}/{name}".lstrip("/")
            link = group.get(name, getlink=True)
            if path in known or isinstance(link, h5py.SoftLink):
                continue
            item = group[name] if isinstance(link, h5py.HardLink) else None
            if not isinstance(item, h5py.Group):
                found.others.append(path)
            elif "spike_times" in item and "id" in item:
                found.units[path] = item
            elif (shelf := _shelf(item, found)) is not None:
                shelf[path if name in shelf else name] = item
            elif (
                type_of(item)
                and ("data" in item or not any(isinstance(item.get(x), h5py.Group) for x in item))
                or "colnames" in item.attrs
                or path.count("/") > 20
            ):
                found.others.append(path)
            else:
                add(item, list(item))

    # The standard places come first, so that they keep their plain names.
    add(file, sorted((name for name in file if name not in _METADATA), key=lambda name: name != "intervals"))
    return found


def _shelf(item: h5py.Group, found: Contents) -> dict[str, h5py.Group] | None:
    if "start_time" in item and "stop_time" in item:
        return found.intervals
    if "colnames" in item.attrs:
        return found.events if "timestamp" in item or "event_times" in item else None
    data, kind = item.get("data"), type_of(item)
    if "timestamps" in item and ("data" not in item or kind in _EVENT_SERIES):
        return found.events
    if not isinstance(data, h5py.Dataset) or not ("timestamps" in item or "starting_time" in item):
        return None
    if type_of(item.parent) == "BehavioralEvents" and "timestamps" in item:
        return found.events
    is_sampled = kind != "SpikeEventSeries" and data.dtype.kind in "biuf" and data.ndim in (1, 2)
    is_measured = item.name.startswith(("/acquisition/", "/processing/"))
    return found.series if is_sampled and is_measured and len(data) > 1 else None

"""The spikes that a path leads to, as times or in bins."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.formats.arrays.file import ArrayFile
from visuomotor.recordings.formats.arrays.paths import is_numeric, shape_text
from visuomotor.recordings.reading.bins import Bins, binned_spikes, bins_of
from visuomotor.recordings.reading.building import check_spike_count
from visuomotor.recordings.reading.source import some, toml_list


@dataclass
class Trains:
    """The file's `count` smallest trains, such as one unit's in one trial.

    places: each train's index on every axis.
    train, times: each spike's train, and its time in seconds.
    units, trials: each spike's own number of these, where the file has such variables.
    covered, width: for bins, the span of each train's, NaN where it was not recorded, and their width.
    """

    places: dict[str, NDArray[Any]]
    count: int
    train: NDArray[Any]
    times: Times
    units: NDArray[Any] | None = None
    trials: NDArray[Any] | None = None
    covered: Times | None = None
    width: float | None = None


def trains_of(file: ArrayFile) -> Trains:
    given = file.source.map.variables
    trains = _timed(file) if given.spike_times else _binned(file)
    if not trains.count:
        raise InputError(f"{file.source.path.name}: {given.spikes} holds no spikes.")
    return trains


def _vectors(file: ArrayFile, text: str, used_as: str) -> tuple[list[dict[str, int]], list[Times]]:
    """The place and the values of each vector that runs over spikes."""
    pointer, places, vectors = file.pointer(text), [], []
    for place, value, axes in file.find(text, used_as):
        if not is_numeric(value) or not isinstance(value, np.ndarray):
            raise pointer.error("it leads to no numbers. Name an axis for each cell or struct on the way")
        if not axes and max(value.shape, default=0) < value.size:
            shape = shape_text(value.shape)
            raise pointer.error(f"it leads to a matrix of {shape}. Name its axes, as in (trial, spike)")
        if axes and "spike" not in axes:
            raise pointer.error("one axis of its numbers must be `spike`")
        rows = np.moveaxis(value, axes.index("spike"), -1) if axes else value.ravel()
        others = [axis for axis in axes if axis != "spike"]
        for index in np.ndindex(rows.shape[:-1]) if others else [()]:
            places.append(place | dict(zip(others, index, strict=True)))
            vectors.append(rows[index])
    return places, vectors


def _timed(file: ArrayFile) -> Trains:
    source, given = file.source, file.source.map.variables
    places, vectors = _vectors(file, given.spikes, "spike times")
    sizes = [len(each) for each in vectors]
    check_spike_count(sum(sizes), source)
    _check_companions(file, sizes)
    times = np.concatenate([np.empty(0), *vectors], dtype=float)
    times /= source.spike_ticks()
    # NaN pads the rows of a matrix.
    kept = ~np.isnan(times)

    def for_each_spike(text: str | None, used_as: str) -> NDArray[Any] | None:
        if text is None:
            return None
        own = _vectors(file, text, used_as)[1]
        values = np.concatenate([np.empty(0), *own])
        if [len(each) for each in own] != sizes or not (values[kept] % 1 == 0).all():
            raise file.pointer(text).error("it must have one whole number for each spike time")
        return values[kept].astype(np.int64)

    return Trains(
        {axis: np.array([place[axis] for place in places]) for axis in (places[0] if places else ())},
        len(places),
        np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[kept],
        times[kept],
        for_each_spike(given.spike_units, "which unit"),
        for_each_spike(given.spike_trials, "which trial"),
    )


def _check_companions(file: ArrayFile, sizes: list[int]) -> None:
    """A variable beside the times with a label for each spike may say who fired when."""
    mapping, given = file.source.map, file.source.map.variables
    pointer = file.pointer(given.spikes)
    parent, _, last = pointer.name.rpartition(".")
    before, _, after = given.spikes.rpartition(last if not parent else f".{last}")
    used = {file.pointer(text).name for text in (given.spikes, given.spike_units, given.spike_trials) if text}
    for other, entry in file.entries.items():
        head, dot, own = other.rpartition(".")
        if head != parent or other in used or not is_numeric(entry.example) or mapping.ignores(other):
            continue
        text = f"{before}{dot}{own}{after}" if parent else given.spikes.replace(last, own, 1)
        try:
            vectors = _vectors(file, text, "")[1]
        except InputError:
            continue
        if [len(each) for each in vectors] == sizes and any(map(_are_labels, vectors)):
            raise file.source.needs(
                f"'{other}' has a value for each spike, so it may tell units or trials apart",
                f"# ignore = {toml_list([other])}   # if it does neither",
                *("[variables]", f'spike_units = "{text}"   # or spike_trials'),
            )


def _are_labels(values: Times) -> bool:
    known = values[np.isfinite(values)]
    return bool((known % 1 == 0).all() and 1 < len(np.unique(known)) <= len(known) / 2)


def _bins(file: ArrayFile) -> Bins:
    given = file.source.map.variables
    text = given.bin_starts or given.bin_centres
    if text is None:
        return bins_of(file.source)
    found = [np.ravel(each.value) for each in file.find(text, "the times of the bins")]
    if not found or not all(is_numeric(each) and np.array_equal(each, found[0]) for each in found):
        raise file.pointer(text).error("it must lead to one vector of times")
    return bins_of(file.source, found[0])


def _binned(file: ArrayFile) -> Trains:
    pointer, bins = file.pointer(file.source.map.variables.spikes), _bins(file)
    places: dict[str, list[Any]] = {axis: [np.empty(0, dtype=int)] for axis in pointer.axes if axis != "bin"}
    matrices, unit_counts = [], set()
    for place, value, axes in file.find(pointer.text, "spikes in bins"):
        if "bin" not in axes:
            raise pointer.error("name the axes of its numbers, as in (trial, bin) or (unit, bin)")
        if "unit" in axes:
            unit_counts.add(value.shape[axes.index("unit")])
        if axes[-1] != "bin":
            value = np.moveaxis(value, axes.index("bin"), -1) if isinstance(value, np.ndarray) else value.T
        count = int(np.prod(value.shape[:-1]))
        own = np.indices(value.shape[:-1]).reshape(len(axes) - 1, count)
        index = dict(zip((axis for axis in axes if axis != "bin"), own, strict=True))
        for axis, parts in places.items():
            parts.append(index[axis] if axis in index else np.full(count, place[axis]))
        matrices.append(value if value.ndim == 2 else value.reshape(count, -1))
    if len(unit_counts) > 1:
        raise pointer.error(f"its arrays have {some(sorted(unit_counts))} units, but must all have the same")
    train, times, covered = binned_spikes(matrices, bins, file.source)
    by_axis = {axis: np.concatenate(parts) for axis, parts in places.items()}
    return Trains(by_axis, len(covered), train, times, covered=covered, width=bins.width)

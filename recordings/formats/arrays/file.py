"""The variables of one file, with their account, and the paths that they suggest."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np

from visuomotor.core.units import amount
from visuomotor.recordings.formats.arrays.paths import Entry, Found, Pointer, inventory, is_numeric
from visuomotor.recordings.reading.source import MappingNeeded, Source, some

# The likely names for so many axes, in both orders.
_AXES: dict[int, list[list[str]]] = {
    0: [[]],
    1: [["unit"], ["trial"]],
    2: [["unit", "trial"], ["trial", "unit"]],
    3: [["unit", "condition", "trial"], ["trial", "condition", "unit"]],
}


class ArrayFile:
    """`first` is the number of an axis's first place: 1 in MATLAB, 0 in NumPy."""

    def __init__(self, variables: Mapping[str, Any], source: Source, first: int) -> None:
        self.variables, self.source, self.first = variables, source, first
        self.entries = inventory(variables)
        source.holds("variable", {name: entry.detail for name, entry in self.entries.items()})

    def pointer(self, text: str) -> Pointer:
        return Pointer(text, self.first)

    def find(self, text: str, used_as: str) -> list[Found]:
        pointer = self.pointer(text)
        found = pointer.find(self.variables)
        if used_as and pointer.name in self.entries:
            self.source.uses("variable", [pointer.name], used_as)
        return found

    def unclear(self) -> MappingNeeded:
        """The refusal of a file without `[variables]`, with the likeliest paths to choose from."""
        sizes = {name: _size(each) for name, each in self.entries.items() if is_numeric(each.example)}
        named = [name for name in sizes if re.search("spike|spk|raster", name.rpartition(".")[2], re.I)]
        likely = sorted([name for name in named if sizes[name] > 1] or sizes, key=lambda name: -sizes[name])
        likely = [name for name in likely[:2] if 10 * sizes[name] >= sizes[likely[0]]]
        paths = [line for name in likely for line in _spike_lines(name, self.entries[name])]
        first, *others = paths or ['spike_times = "VARIABLE{trial, unit}"']
        return self.source.needs(
            "nothing says where its spikes are, and which axes are units or trials "
            f"(there are: {some(self.variables)})",
            *("[variables]", first, *(f"# {line}" for line in others)),
            f'# trials = "{self._likely_trials(likely[:1])}"   # what has a value for each trial',
        )

    def _likely_trials(self, spikes: list[str]) -> str:
        """The struct with the most fields that are as long as an axis of the spikes."""
        lengths = {size for name in spikes for size in _sizes(self.entries[name]) if size > 1}
        parents = Counter(
            _path(name, entry, iter(["unit", "trial"]), parts=-1)
            for name, entry in self.entries.items()
            if "." in name and name not in spikes and _fits(entry, lengths)
        )
        return max(parents, key=lambda name: parents[name], default="VARIABLE")


def _sizes(entry: Entry) -> list[int]:
    """The lengths of all axes on the way to a variable, and then of its own."""
    shapes = [*(shape for level in entry.containers for _, shape in level), np.shape(entry.example)]
    return [size for shape in shapes for size in _long(shape)]


def _long(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size > 1] or [1]


def _size(entry: Entry) -> int:
    return prod(_sizes(entry))


def _fits(entry: Entry, lengths: set[int]) -> bool:
    """Within a struct array, the example may be another element's than that of the spikes."""
    outer = sum(len(_long(shape)) for level in entry.containers[:-1] for _, shape in level)
    own = [size for size in _sizes(entry)[outer:] if size > 1]
    return outer <= 1 and len(own) == 1 and bool(outer or own[0] in lengths)


def _path(name: str, entry: Entry, axes: Iterator[str], parts: int | None = None) -> str:
    """The path to a variable, or to its first `parts`, with the next of `axes` for each index."""
    steps = []
    for step, level in list(zip(name.rsplit(".", len(entry.containers) - 1), entry.containers, strict=True))[
        :parts
    ]:
        for kind, shape in level:
            names = ", ".join(next(axes) for _ in _long(shape))
            step += f"{{{names}}}" if kind == "cell" else f"({names})"
        steps.append(step)
    return ".".join(steps)


def _spike_lines(name: str, entry: Entry) -> Iterator[str]:
    """The lines that could point to spikes: a vector is taken for times, and a matrix for bins."""
    *sizes, _ = _sizes(entry)
    is_binned = len(_long(entry.example.shape)) > 1
    orders = _AXES.get(len(sizes), [])
    for order in orders[::-1] if is_binned and len(sizes) == 1 else orders:
        axes = iter(order)
        path = _path(name, entry, axes)
        key, last = ("spike_counts", f"({', '.join([*axes, 'bin'])})") if is_binned else ("spike_times", "")
        counts = ", ".join(amount(size, axis) for size, axis in zip(sizes, order, strict=True))
        yield f'{key} = "{path}{last}"   # if it has {counts or "one unit"}'

"""The variables of one file, with their account, and the paths that they suggest."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

from visuomotor.recordings.formats.arrays.paths import Entry, Found, Pointer, inventory, is_numeric
from visuomotor.recordings.reading.source import MappingNeeded, Source, some

_SUGGESTIONS = 4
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
        numeric = [(name, entry) for name, entry in self.entries.items() if is_numeric(entry.example)]
        paths = [line for each in sorted(numeric, key=lambda each: _rank(*each)) for line in _lines(*each)]
        first, *others = paths[:_SUGGESTIONS] or ['spike_times = "VARIABLE{trial, unit}"']
        return self.source.needs(
            "nothing says where its spikes are, and which axes are units or trials "
            f"(there are: {some(self.entries)})",
            *("[variables]", first, *(f"# {line}" for line in others)),
            '# trials = "VARIABLE"   # a struct, vector or matrix with a value for each trial',
        )


def _rank(name: str, entry: Entry) -> tuple[bool, int]:
    """Variables that are named like spikes come first, and then the largest."""
    size = prod(entry.example.shape) * prod(prod(shape) for level in entry.containers for _, shape in level)
    return not (size > 1 and any(word in name.lower() for word in ("spike", "spk", "raster"))), -size


def _dimensions(shape: tuple[int, ...]) -> int:
    return max(sum(size > 1 for size in shape), 1)


def _lines(name: str, entry: Entry) -> Iterator[str]:
    """The lines that could point to a variable: a vector is taken for times, and a matrix for bins."""
    own = _dimensions(entry.example.shape) - 1
    count = own + sum(_dimensions(shape) for level in entry.containers for _, shape in level)
    for order in _AXES.get(count, [])[:: -1 if count == own == 1 else 1]:
        names, parts = iter(order), []
        for part, level in zip(name.rsplit(".", len(entry.containers) - 1), entry.containers, strict=True):
            for kind, shape in level:
                axes = ", ".join(next(names) for _ in range(_dimensions(shape)))
                part += f"{{{axes}}}" if kind == "cell" else f"({axes})"
            parts.append(part)
        key, last = ("spike_counts", f"({', '.join([*names, 'bin'])})") if own else ("spike_times", "")
        yield f'{key} = "{".".join(parts)}{last}"   # {entry.detail}'

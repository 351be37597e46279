"""The ports, outputs or populations of several circuits, in one table."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TypeVar

from visuomotor.core.errors import InputError, unknown

Entry = TypeVar("Entry")


class Names(Mapping[str, Entry]):
    """Each entry answers to "circuit.name", and to "name" alone unless another circuit has that name too.

    Iterating gives the shortest name of each. `kind` is what messages call an entry.
    """

    def __init__(self, kind: str, by_circuit: Mapping[str, Mapping[str, Entry]]) -> None:
        self.kind, self.by_circuit = kind, by_circuit

    def _matches(self, name: str) -> list[tuple[str, str]]:
        circuit, _, rest = name.partition(".")
        if rest in self.by_circuit.get(circuit, ()):
            return [(circuit, rest)]
        found = [(circuit, name) for circuit, own in self.by_circuit.items() if name in own]
        if len(found) > 1:
            choices = " or ".join(f"'{circuit}.{name}'" for circuit, _ in found)
            raise InputError(f"Several circuits have the {self.kind} '{name}'. Write {choices}.")
        return found

    def owner(self, name: str) -> tuple[str, str]:
        """The circuit that has this entry, and the entry's name in it."""
        if not (found := self._matches(name)):
            raise unknown(self.kind, name, [*self, *filter(lambda _: "." in name, self._full_names())])
        return found[0]

    def shortest(self, name: str) -> str:
        self.owner(name)
        return next(each for each in self if self[each] is self[name])

    def _full_names(self) -> Iterator[str]:
        return (f"{circuit}.{name}" for circuit, own in self.by_circuit.items() for name in own)

    def __getitem__(self, name: str) -> Entry:
        for circuit, own in self._matches(name):
            return self.by_circuit[circuit][own]
        raise KeyError(name)

    def _uses(self) -> Counter[str]:
        """How many circuits have each name, however deep in systems."""
        own = (
            each._uses() if isinstance(each, Names) else Counter(list(each))
            for each in self.by_circuit.values()
        )
        return sum(own, Counter())

    def __iter__(self) -> Iterator[str]:
        uses = self._uses()
        for circuit, own in self.by_circuit.items():
            yield from (name if uses[name] <= 1 else f"{circuit}.{name}" for name in own)

    def __len__(self) -> int:
        return sum(map(len, self.by_circuit.values()))

"""What the speedups share that change one part at a time, and add variables of their own."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from visuomotor.circuits.blueprint import Blueprint, Neurons, Synapses
from visuomotor.circuits.engine.speedup import Rewrite, Rewrites, Speedup, State
from visuomotor.circuits.equation_text import Declaration, declarations, names_in
from visuomotor.core.errors import InputError

# Text with any of these gives another value each time, or for each synapse.
RANDOM = frozenset({"rand", "randn", "poisson", "xi"})


@dataclass(frozen=True)
class PartByPart(Speedup):
    """A part that a user has removed, or changed so that the trick would be wrong, is left as it is."""

    def apply(self, blueprint: Blueprint, state: Mapping[str, np.ndarray], compiled: bool) -> Rewrite:
        steps, present = [Rewrite(blueprint)], {part.name for part in blueprint.parts}
        for name in self.parts:
            if name in present and (step := self.rewritten(steps[-1].blueprint, name, state)):
                steps.append(step)
        return Rewrites(steps)

    @abstractmethod
    def rewritten(self, blueprint: Blueprint, name: str, state: Mapping[str, np.ndarray]) -> Rewrite | None:
        """None where the trick does not fit this part."""


@dataclass(frozen=True)
class OnClock(PartByPart):
    """One that uses another of the blueprint's clocks."""

    clock: str

    def within(self, circuit: str) -> Self:
        return replace(super().within(circuit), clock=f"{circuit}.{self.clock}")


class WithHelpers(Rewrite):
    """`values` are constants of the changed blueprint. The variables in `hidden` stay out of outputs."""

    def __init__(self, blueprint: Blueprint, values: State, hidden: Iterable[str] = ()) -> None:
        super().__init__(blueprint)
        self.values, self.hidden = values, frozenset(hidden)

    def state(self, plain: State) -> State:
        return plain | self.values

    def plain_state(self, final: State) -> State:
        return {name: values for name, values in final.items() if name not in self.hidden}


class Rewired(WithHelpers):
    """A part whose new wiring, among the `values`, was worked out from that of the circuit."""

    def __init__(
        self,
        blueprint: Blueprint,
        values: State,
        hidden: Iterable[str],
        part: str,
        state: Mapping[str, np.ndarray],
    ) -> None:
        super().__init__(blueprint, values, hidden)
        self.part, self.wiring = part, {name: state[name] for name in (f"{part}.i", f"{part}.j")}

    def state(self, plain: State) -> State:
        if not all(np.array_equal(plain[name], ends) for name, ends in self.wiring.items()):
            raise InputError(
                f"A block cannot rewire '{self.part}', which was arranged for speed. Give the wiring in the "
                "circuit's initial_state, or leave out the blueprint's speedups."
            )
        return super().state(plain)


def only_sum(blueprint: Blueprint, part: Synapses) -> Declaration | None:
    """The one summed line of synapses between rate cells, if no group links to their variables."""
    sums = [line for line in declarations(part.equations).values() if {"summed", "largest"} & {*line.flags}]
    links = [link for each in blueprint.of_kind(Neurons) for link in each.links.values()]
    linked = f"{part.name}." in " ".join([link if isinstance(link, str) else link[0] for link in links])
    if linked or part.on_pre or part.on_post or len(sums) != 1:
        return None
    return sums[0] if "summed" in sums[0].flags and sums[0].name.endswith("_post") else None


def slot_of_sum(blueprint: Blueprint, part: Synapses, line: Declaration) -> tuple[str, float]:
    return part.schedule.get(f"summed_variable_{line.name}", ("groups", blueprint[part.target].order - 1))


def needs(text: str, lines: Mapping[str, Declaration]) -> set[str]:
    """The names in the text, with those in the subexpressions that it uses."""
    found = names_in(text)
    for name in found & lines.keys():
        if not lines[name].is_stored:
            found |= needs(lines[name].expression, lines)
    return found

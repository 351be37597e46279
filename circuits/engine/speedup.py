"""Steps from a plain blueprint to another that does the same, and the way back to the plain names."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.blueprint import Blueprint

State = dict[str, NDArray[Any]]


class Rewrite:
    """A changed blueprint. As it stands it moves no variable; a subclass says where it has moved them."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint

    def state(self, plain: State) -> State:
        """A block's whole starting state, with wiring and constants, as the changed blueprint takes it."""
        return plain

    def plain_state(self, final: State) -> State:
        """The variables that a run has changed, and its logs, under their plain names."""
        return final

    def locate(self, variable: str, cells: ArrayLike | None) -> tuple[str, ArrayLike | None]:
        """Where these cells of a plain "group.variable" now are. None stands for all cells."""
        return variable, cells


class Rewrites(Rewrite):
    """Several, one after another."""

    def __init__(self, steps: Sequence[Rewrite]) -> None:
        super().__init__(steps[-1].blueprint)
        self.steps = steps

    def state(self, plain: State) -> State:
        for step in self.steps:
            plain = step.state(plain)
        return plain

    def plain_state(self, final: State) -> State:
        for step in reversed(self.steps):
            final = step.plain_state(final)
        return final

    def locate(self, variable: str, cells: ArrayLike | None) -> tuple[str, ArrayLike | None]:
        for step in self.steps:
            variable, cells = step.locate(variable, cells)
        return variable, cells


@dataclass(frozen=True)
class Speedup(ABC):
    """A trick for speed, which a blueprint asks for by naming the `parts` that it is to act on."""

    parts: tuple[str, ...]

    @abstractmethod
    def apply(self, blueprint: Blueprint, state: Mapping[str, NDArray[Any]], compiled: bool) -> Rewrite:
        """`blueprint` is the whole network, with its constants declared, and `state` its initial state.

        The network may hold other circuits, a task and logs, which can refer to the parts.
        """

    def within(self, circuit: str) -> Self:
        """The same, where a system has put the circuit's name before those of its parts and clocks."""
        return replace(self, parts=tuple(f"{circuit}.{part}" for part in self.parts))

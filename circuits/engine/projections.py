"""Turns projections between maps into Brian2 synapses. Speedups replace them in other ways."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from visuomotor.circuits.axis_weights import source_count, synapses_onto, target_count
from visuomotor.circuits.blueprint import Blueprint, Code, Projection, Synapses, split
from visuomotor.circuits.connection import MOST_SYNAPSES
from visuomotor.circuits.engine.speedup import Rewrite, State
from visuomotor.circuits.equation_text import Declaration
from visuomotor.core.errors import InputError

WHEN = "start"
# Brian2's orders that lie between two of a projection's, for the stages of its work.
STAGES = 10


def _is_each_cells_own(line: Declaration) -> bool:
    return line.is_stored and "shared" not in line.flags


class WithoutProjections(Rewrite):
    """Takes these projections out, for a subclass to put in what does their work, and its values.

    projections: the same, each with a stored variable as its source, and Brian2's order as its own.
    """

    def __init__(self, blueprint: Blueprint, projections: Iterable[Projection]) -> None:
        super().__init__(blueprint)
        self.values: State = {}
        self.projections = [self._taken_out(each) for each in projections]
        self._plain_parts = {part.name for part in blueprint.parts}

    def _taken_out(self, projection: Projection) -> Projection:
        ends = {
            projection.source: source_count(projection.axes),
            projection.target: target_count(projection.axes),
        }
        for variable, count in ends.items():
            if (size := self.blueprint[split(variable)[0]].size) != count:
                raise InputError(
                    f"The projection '{projection.name}' is for {count} cells of {variable}, not {size}."
                )
        if not _is_each_cells_own(self.blueprint.declaration(projection.target)):
            raise InputError(
                f"The projection '{projection.name}' can only set a variable that each cell stores, "
                f"and {projection.target} is none."
            )
        others = tuple(part for part in self.blueprint.parts if part is not projection)
        self.blueprint, order = replace(self.blueprint, parts=others), STAGES * projection.order
        if _is_each_cells_own(line := self.blueprint.declaration(projection.source)):
            return replace(projection, order=order + 1)
        group, copy = self.blueprint[split(projection.source)[0]], f"sent_{line.name}"
        if (code := Code(f"{copy} = {line.name}", WHEN, order)) not in group.regularly:
            equations = group.equations + f"\n{copy} : {line.unit}" * (f"\n{copy} :" not in group.equations)
            group = replace(group, equations=equations, regularly=(*group.regularly, code))
            self.blueprint = self.blueprint.with_parts(group)
        return replace(projection, source=f"{group.name}.{copy}", order=order + 1)

    def state(self, plain: State) -> State:
        return plain | self.values

    def plain_state(self, final: State) -> State:
        added = {part.name for part in self.blueprint.parts} - self._plain_parts
        return {name: values for name, values in final.items() if split(name)[0] not in added}


class AsSynapses(WithoutProjections):
    """All projections, with every synapse listed."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint, blueprint.of_kind(Projection))
        count = sum(
            target_count(each.axes) * np.prod([axis.taps for axis in each.axes]) for each in self.projections
        )
        if count > MOST_SYNAPSES:
            raise InputError(f"The maps would need {count:,} synapses, and the limit is {MOST_SYNAPSES:,}.")
        for each in self.projections:
            (source, given), (target, taken) = split(each.source), split(each.target)
            flag, unit = (
                "largest" if each.pool == "max" else "summed",
                blueprint.declaration(each.target).unit,
            )
            synapses = Synapses(
                each.name,
                source,
                target,
                f"weight : 1 (constant)\n{taken}_post = weight * {given}_pre : {unit} ({flag})",
                schedule={f"summed_variable_{taken}_post": (WHEN, each.order)},
                clock=each.clock,
            )
            self.blueprint = self.blueprint.with_parts(synapses)
            sources, weights = synapses_onto(each.axes, np.arange(target_count(each.axes)))
            exists = np.nonzero(weights)
            wiring = {"i": sources[exists], "j": exists[1], "weight": weights[exists]}
            self.values |= {f"{each.name}.{name}": values for name, values in wiring.items()}

"""Adds to a blueprint what an experiment needs and its equations lack: stored outputs, gains and drives."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from visuomotor.circuits.blueprint import Blueprint, Code, Log, Neurons, Synapses, split
from visuomotor.circuits.circuit import Population
from visuomotor.circuits.engine.speedup import Rewrite, State
from visuomotor.circuits.equation_text import declarations, substituted

# The variables and the event that a group gets when it has no `gain` and `drive` of its own.
GAIN, DRIVE, SENT = "output_gain", "added_drive", "sent_spike"


class Stored(Rewrite):
    """Keeps the value of each of these variables that Brian2 would only compute where it is used."""

    def __init__(self, blueprint: Blueprint, variables: Iterable[str]) -> None:
        self.copies = {}
        for variable in sorted(set(variables)):
            if not (line := blueprint.declaration(variable)).is_stored:
                part, copy = blueprint[split(variable)[0]], f"stored_{line.name}"
                equations = f"{part.equations}\n{copy} : {line.unit}" + " (shared)" * ("shared" in line.flags)
                regularly = (*part.regularly, Code(f"{copy} = {line.name}", "after_end"))
                blueprint = blueprint.with_parts(replace(part, equations=equations, regularly=regularly))
                self.copies[variable] = f"{part.name}.{copy}"
        super().__init__(blueprint)

    def locate(self, variable: str, cells: ArrayLike | None) -> tuple[str, ArrayLike | None]:
        return self.copies.get(variable, variable), cells


class Perturbable(Rewrite):
    """Gives the groups of these populations a gain on their output and, if they name an input, a drive."""

    def __init__(self, blueprint: Blueprint, populations: Iterable[Population]) -> None:
        super().__init__(blueprint)
        self.gains: list[str] = []
        self.unscaled: dict[str, str] = {}
        for population in {(each.group, each.rate): each for each in populations}.values():
            if self.blueprint[population.group].has_gain:
                continue
            if f"{population.group}.{GAIN}" not in self.gains:
                self.gains.append(f"{population.group}.{GAIN}")
                self.blueprint = self.blueprint.edited(population.group, add=f"{GAIN} : 1")
                if population.input:
                    self._add_drive(self.blueprint[population.group], population.input)
            if population.rate:
                self._scale_rate(self.blueprint[population.group], population.rate)
            else:
                self._thin_spikes(self.blueprint[population.group])

    def _add_drive(self, group: Neurons, variable: str) -> None:
        driven = partial(substituted, replacements={variable: f"({variable} + {DRIVE})"})
        lines = [
            str(line if line.name == variable else line._replace(expression=driven(line.expression)))
            for line in declarations(group.equations).values()
        ]
        lines.append(f"{DRIVE} : {self.blueprint.declaration(f'{group.name}.{variable}').unit}")
        threshold = group.threshold and driven(group.threshold)
        self.blueprint = self.blueprint.with_parts(
            replace(group, equations="\n".join(lines), threshold=threshold)
        )

    def _scale_rate(self, group: Neurons, rate: str) -> None:
        """The cells keep their own rate under another name, and all others read the scaled one."""
        line, own = self.blueprint.declaration(f"{group.name}.{rate}"), f"unscaled_{rate}"
        group = group.with_text(partial(substituted, replacements={rate: own}))
        scaling = (
            Code(f"{rate} = {GAIN} * {own}", "before_start", -1),
            Code(f"{rate} = {GAIN} * {own}", "end"),
        )
        if line.is_stored:
            self.unscaled[f"{group.name}.{rate}"] = f"{group.name}.{own}"
            added = {"equations": f"{group.equations}\n{rate} : {line.unit}"}
            group = replace(group, **added, regularly=(*group.regularly, *scaling))  # type: ignore[arg-type]
        else:
            group = replace(group, equations=f"{group.equations}\n{rate} = {GAIN} * {own} : {line.unit}")
        onto = [
            part.with_text(partial(substituted, replacements={f"{rate}_post": f"{own}_post", rate: own}))
            for part in self.blueprint.of_kind(Synapses)
            if part.target == group.name
        ]
        self.blueprint = self.blueprint.with_parts(group, *onto)

    def _thin_spikes(self, group: Neurons) -> None:
        """The cell fires and resets as before, but only some spikes reach its synapses and the electrode."""
        sent = {SENT: f"lastspike == t and rand() < {GAIN}"}
        self.blueprint = self.blueprint.with_parts(
            replace(group, events={**group.events, **sent}, refractory=group.refractory or "0 * ms"),
            *(
                replace(part, on_event={"pre": SENT})
                for part in self.blueprint.of_kind(Synapses)
                if part.source == group.name and part.on_event == "spike"
            ),
            *(
                replace(log, event=SENT)
                for log in self.blueprint.of_kind(Log)
                if log.group == group.name and log.event == "spike"
            ),
        )

    def state(self, plain: State) -> State:
        own = {self.unscaled.get(name, name): values for name, values in plain.items()}
        return own | dict.fromkeys(self.gains, np.ones(1))

    def plain_state(self, final: State) -> State:
        return final | {name: final[own] for name, own in self.unscaled.items()}

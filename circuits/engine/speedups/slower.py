"""Moves what changes slowly in a projection to a slower clock."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from visuomotor.circuits.blueprint import Blueprint, Code
from visuomotor.circuits.engine.speedup import Rewrite
from visuomotor.circuits.engine.speedups.part_by_part import RANDOM, OnClock, WithHelpers, needs, only_sum
from visuomotor.circuits.equation_text import assignments, declarations


@dataclass(frozen=True)
class SlowerLearning(OnClock):
    """The Euler steps of these `variables` of synapses follow `clock`; their sums keep their own.

    Statements that come next in order and only bound these variables join the step. Noisy equations, whose
    variance would change, and any further variables stay on the part's clock.
    """

    variables: tuple[str, ...]

    def rewritten(self, blueprint: Blueprint, name: str, state: Mapping[str, np.ndarray]) -> Rewrite | None:
        part = blueprint[name]
        lines = declarations(part.equations)
        slow = [line for line in lines.values() if line.name in self.variables and line.is_differential]
        used = needs(" ".join(line.expression for line in slow), lines)
        if part.method != "euler" or not slow or any("event-driven" in line.flags for line in slow):
            return None
        if used & {*RANDOM, "dt"} or any(each.startswith("xi_") for each in used):
            return None
        when, order = part.schedule.get("stateupdater", ("groups", part.order))
        bounds = [
            code
            for code in part.regularly
            if (code.when, code.order, code.clock) == (when, order + 1, None)
            and {written for written, _ in assignments(code.statements)} <= {line.name for line in slow}
            and not needs(code.statements, lines) & {*RANDOM, "dt"}
        ]
        statements = [
            *(f"change_{line.name} = slow_step * ({line.expression})" for line in slow),
            *(f"{line.name} += change_{line.name}" for line in slow),
            *(code.statements for code in bounds),
        ]
        equations = [f"{line.name} : {line.unit}" if line in slow else str(line) for line in lines.values()]
        others = [code for code in part.regularly if code not in bounds]
        part = replace(
            part,
            equations="\n".join([*equations, "slow_step : second (shared, constant)"]),
            regularly=(Code("\n".join(statements), when, order, self.clock), *others),
        )
        step = {f"{name}.slow_step": np.array(blueprint.clocks[self.clock])}
        return WithHelpers(blueprint.with_parts(part), step)


@dataclass(frozen=True)
class SlowerSums(OnClock):
    """These synapses are summed on `clock`, unless they have dynamics on their own clock."""

    def rewritten(self, blueprint: Blueprint, name: str, state: Mapping[str, np.ndarray]) -> Rewrite | None:
        part = blueprint[name]
        has_dynamics = any(line.is_differential for line in declarations(part.equations).values())
        has_dynamics |= any(code.clock is None for code in part.regularly)
        is_noisy = needs(part.equations, {}) & RANDOM
        if has_dynamics or is_noisy or not only_sum(blueprint, part):
            return None
        return Rewrite(blueprint.with_parts(replace(part, clock=self.clock)))

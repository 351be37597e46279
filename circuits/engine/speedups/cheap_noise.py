"""Uniform noise from a generator that the compiler can vectorise."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from visuomotor.circuits.blueprint import Blueprint, Code
from visuomotor.circuits.engine.speedup import Rewrite
from visuomotor.circuits.engine.speedups.part_by_part import RANDOM, OnClock, WithHelpers
from visuomotor.circuits.equation_text import declarations, names_in

# A congruential generator of full period, whose products fit into 32 bits.
DRAWS = 2**20
NEXT_DRAW = f"noise_draw = (1597 * noise_draw + 51749) % {DRAWS}"
FRESH_DRAW = f"noise_draw = int(rand() * {DRAWS})"
UNIFORM = "(noise_grain * (2 * noise_draw + 1))"


@dataclass(frozen=True)
class CheapNoise(OnClock):
    """Brian2's `rand()` is called on `clock` alone, and each cell's draw leads to those of the steps between.

    It serves a group with one `rand()` in an expression that is constant over dt and depends on constants.
    """

    def rewritten(self, blueprint: Blueprint, name: str, state: Mapping[str, np.ndarray]) -> Rewrite | None:
        group = blueprint[name]
        lines = declarations(group.equations)
        changing = {line.name for line in lines.values() if "constant" not in line.flags} | {"t"}
        for line in lines.values():
            expression = line.expression.replace("rand()", UNIFORM, 1)
            fits = expression != line.expression and not names_in(expression) & (RANDOM | changing)
            if fits and "constant over dt" in line.flags and "shared" not in line.flags:
                break
        else:
            return None
        cheap = {**lines, line.name: line._replace(expression=expression, flags=())}
        equations = [*map(str, cheap.values()), "noise_draw : integer", "noise_grain : 1 (shared, constant)"]
        # Joined to statements that open the step anyway, the generator costs no loop of its own.
        first, *others = group.regularly or [Code("")]
        if (first.when, first.clock) != ("start", None):
            first, others = Code(""), [first, *others]
        regularly = (
            replace(first, statements=f"{NEXT_DRAW}\n{first.statements}"),
            *others,
            Code(FRESH_DRAW, "before_start", clock=self.clock),
        )
        group = replace(group, equations="\n".join(equations), regularly=regularly)
        grain = {f"{name}.noise_grain": np.array(0.5 / DRAWS)}
        return WithHelpers(blueprint.with_parts(group), grain, [f"{name}.noise_draw"])

"""Keeps a float32 group's arithmetic in float32."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from visuomotor.circuits.blueprint import Blueprint
from visuomotor.circuits.engine.speedup import Rewrite
from visuomotor.circuits.engine.speedups.part_by_part import PartByPart, WithHelpers
from visuomotor.circuits.equation_text import assignments, declarations, names_in

_NUMBER = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class SinglePrecision(PartByPart):
    """Numbers in the text become constants of the group, since in C++ each would widen its line to float64.

    Lines with whole numbers, powers or times are left alone, since they may need a number to be exact.
    """

    def rewritten(self, blueprint: Blueprint, name: str, state: Mapping[str, np.ndarray]) -> Rewrite | None:
        group = blueprint[name]
        if blueprint.dtype != "float32" or group.method != "euler":
            return None
        lines, constants = declarations(group.equations), dict[float, str]()
        exact = {line.name for line in lines.values() if line.unit == "integer"} | {
            "i",
            "N",
            "t",
            "lastspike",
        }

        def constant(number: re.Match[str]) -> str:
            # Brian2 takes a plain 0 for any unit.
            return (
                constants.setdefault(value, f"number_{len(constants)}")
                if (value := float(number[0]))
                else "0"
            )

        def narrowed(variable: str, text: str) -> str:
            is_float = variable in lines and lines[variable].unit not in ("integer", "boolean")
            needs_exact = names_in(text) & exact or any(each in text for each in ("**", "%", "//", ";"))
            return _NUMBER.sub(constant, text) if is_float and not needs_exact else text

        def statements(text: str) -> str:
            written = ((next(iter(assignments(each)), ("",))[0], each) for each in text.splitlines())
            return "\n".join(narrowed(*each) for each in written)

        equations = [
            str(line._replace(expression=narrowed(line.name, line.expression))) for line in lines.values()
        ]
        regularly = tuple(replace(code, statements=statements(code.statements)) for code in group.regularly)
        equations += [f"{each} : 1 (shared, constant)" for each in constants.values()]
        group = replace(group, equations="\n".join(equations), regularly=regularly)
        values = {f"{name}.{each}": np.array(value) for value, each in constants.items()}
        return WithHelpers(blueprint.with_parts(group), values)

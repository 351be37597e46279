"""A summed projection that works only when a source cell's value has changed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Blueprint, Code, Synapses
from visuomotor.circuits.engine.speedup import Rewrite, Speedup, State
from visuomotor.circuits.equation_text import declarations

WHEN = "before_groups"


def passing_on(value: str, tolerance: str) -> str:
    """Statements that set `change_VALUE` to what is worth sending, and keep `sent_VALUE` up to date."""
    gap = f"({value} - sent_{value})"
    return f"change_{value} = {gap} * int(abs({gap}) > {tolerance})\nsent_{value} += change_{value}"


@dataclass(frozen=True)
class SentChanges(Speedup):
    """Each of the projections `total_post = weight * value_pre (summed)` adds up changes of the value.

    A target hears each source to within `tolerance`. A projection of any other form stays as it is.
    """

    tolerance: float = 0.0

    def apply(self, blueprint: Blueprint, state: Mapping[str, NDArray[Any]], compiled: bool) -> Rewrite:
        rewrite = _Sending(blueprint)
        for name in self.parts:
            rewrite.convert(blueprint[name], self.tolerance)
        return rewrite


class _Sending(Rewrite):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.added: State = {}
        self.totals: list[str] = []

    def convert(self, part: Synapses, tolerance: float) -> None:
        source, target = self.blueprint[part.source], self.blueprint[part.target]
        form = re.fullmatch(
            r"(\w+) : 1 \(constant\)\n(\w+)_post = \1 \* (\w+)_pre : 1 \(summed\)",
            "\n".join(map(str, declarations(part.equations).values())),
        )
        is_bare = part == Synapses(part.name, part.source, part.target, part.equations, clock=source.clock)
        if not form or not is_bare or source.order < target.order:
            return
        weight, total, value = form.groups()
        event, on_pre = f"changed_{value}", f"{total}_post += {weight} * change_{value}_pre"
        if event not in source.events:
            added = {f"sent_{value}": 0.0, f"change_{value}": 0.0, f"tolerance_{value}": tolerance}
            self.added |= {f"{source.name}.{name}": np.array(start) for name, start in added.items()}
            source = replace(
                source,
                equations="\n".join([source.equations, *(f"{name} : 1" for name in added)]),
                regularly=(*source.regularly, Code(passing_on(value, f"tolerance_{value}"), WHEN)),
                events={**source.events, event: f"change_{value} != 0"},
                schedule={**source.schedule, f"{event}_thresholder": (WHEN, 1)},
            )
        sending = {"on_pre": on_pre, "on_event": event, "schedule": {"pre": (WHEN, 2)}}
        self.blueprint = self.blueprint.with_parts(
            source,
            replace(part, equations=f"{weight} : 1 (constant)", **sending),  # type: ignore[arg-type]
        )
        self.totals.append(f"{target.name}.{total}")
        self.added[f"{part.name}.delay"] = np.zeros(1)

    def state(self, plain: State) -> State:
        """Nothing has been sent yet, so the first step sends all."""
        return plain | self.added | dict.fromkeys(self.totals, np.zeros(1))

    def plain_state(self, final: State) -> State:
        return {name: values for name, values in final.items() if name not in self.added}

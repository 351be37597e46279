"""A projection with a few synapses a target, written out as one statement of the target group."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Synapses, split
from visuomotor.circuits.engine.speedup import Rewrite, Speedup, State
from visuomotor.circuits.equation_text import assignments, declarations, inlined, names_in, substituted
from visuomotor.core.errors import InputError

MOST_SOURCES = 16


@dataclass(frozen=True)
class Unrolled(Speedup):
    """Each target reads its sources through linked variables, and takes their sum or largest at once.

    A projection stays as it is if it has variables or code of its own, or many synapses a target.

    only_if: a condition that both groups know. While it alone triggers the source's events, and only they
    write what the projection reads, the target works only when it holds.
    """

    only_if: str = ""

    def apply(self, blueprint: Blueprint, state: Mapping[str, NDArray[Any]], compiled: bool) -> Rewrite:
        rewrite = _Unrolling(blueprint)
        for part in blueprint.of_kind(Synapses):
            if part.name in self.parts and np.size(targets := state.get(f"{part.name}.j", ())):
                rewrite.convert(part, int(np.bincount(np.ravel(targets)).max()), self.only_if)
        return rewrite


class _Unrolling(Rewrite):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.converted: list[tuple[Synapses, int]] = []

    def convert(self, part: Synapses, width: int, only_if: str) -> None:
        source, target = self.blueprint[part.source], self.blueprint[part.target]
        lines, held = declarations(part.equations).values(), declarations(source.equations)
        at_source = {name: f"{name}_pre" for name in (*held, "i")}
        expanded = {at_source[name]: f"({substituted(inlined(name, held), at_source)})" for name in held}
        terms = [substituted(line.expression, expanded | {"i": "i_pre"}) for line in lines]
        used = names_in(" ".join(terms))
        read = [line for name, line in held.items() if at_source[name] in used]
        if (
            width > MOST_SOURCES
            or source is target
            or part.texts().keys() != {"equations"}
            or used & {"j", "N", "N_pre", "N_post", "N_incoming", "N_outgoing"}
            or not all(line.is_stored and "shared" not in line.flags for line in read)
            or not all(
                line.name.endswith("_post") and line.flags in (("summed",), ("largest",)) for line in lines
            )
        ):
            return
        own, slots = _prefix(part), range(width)
        added = [f"{own}_{name} : integer (constant)" for name in ("count", *slots)]
        added += [f"{own}_{k}_{line.name} : {line.unit} (linked)" for line in read for k in slots]
        links = {
            f"{own}_{k}_{line.name}": (f"{source.name}.{line.name}", f"{own}_{k}")
            for line in read
            for k in slots
        }
        at_target = {name: name.removesuffix("_post") for name in used}
        renamed = [
            at_target
            | {"i_pre": f"{own}_{k}"}
            | {f"{each.name}_pre": f"{own}_{k}_{each.name}" for each in read}
            for k in slots
        ]
        code = []
        for line, term in zip(lines, terms, strict=True):
            values = [f"({substituted(term, names)})" for names in renamed]
            # A target with fewer sources repeats its first, which changes no maximum.
            total = " + ".join(f"int({own}_count > {k}) * {value}" for k, value in enumerate(values))
            if "largest" in line.flags:
                keep = f"clip({{1}}, {{0}}, inf * {line.unit})".format
                total = f"int({own}_count > 0) * {reduce(keep, values, f'0 * {line.unit}')}"
            when, order = part.schedule.get(f"summed_variable_{line.name}", ("groups", target.order - 1))
            code.append(Code(f"{line.name.removesuffix('_post')} = {total}", when, order, part.clock))
        target = replace(
            target, equations="\n".join([target.equations, *added]), links={**target.links, **links}
        )
        others_used = used - {"i_pre", "int", *at_source.values(), *(line.name for line in lines)}
        if only_if and not others_used and self._changes_only(only_if, source, {line.name for line in read}):
            target = _with_event(target, own, only_if, code)
        else:
            target = replace(target, regularly=(*target.regularly, *code))
        others = tuple(each for each in self.blueprint.parts if each.name != part.name)
        self.blueprint = replace(self.blueprint, parts=others).with_parts(target)
        self.converted.append((part, width))

    def _changes_only(self, condition: str, source: Neurons, variables: set[str]) -> bool:
        written = {name for code in source.regularly for name, _ in assignments(code.statements)}
        written |= {name for name, line in declarations(source.equations).items() if line.is_differential}
        is_driven = any(part.target == source.name for part in self.blueprint.of_kind(Synapses))
        has_other_events = source.threshold or set(source.events.values()) != {condition}
        return not (written & variables or is_driven or has_other_events)

    def state(self, plain: State) -> State:
        gone = {part.name for part, _ in self.converted}
        fast = {name: values for name, values in plain.items() if split(name)[0] not in gone}
        for part, width in self.converted:
            sources, targets = (np.ravel(plain[f"{part.name}.{end}"]) for end in "ij")
            counts = np.bincount(targets, minlength=self.blueprint[part.target].size)
            if counts.max() > width:
                raise InputError(f"A block cannot give '{part.name}' more than {width} synapses a target.")
            in_order, first = np.r_[sources[np.argsort(targets, kind="stable")], 0], counts.cumsum() - counts
            own = f"{part.target}.{_prefix(part)}"
            fast |= {f"{own}_{k}": in_order[first + k * (k < counts)] for k in range(width)}
            fast[f"{own}_count"] = counts
        return fast


def _with_event(group: Neurons, event: str, condition: str, code: list[Code]) -> Neurons:
    """The code runs in the first step, and then whenever the condition holds."""
    code = sorted(code, key=lambda each: each.order)
    when, order = code[0].when, code[0].order
    return replace(
        group,
        events={**group.events, event: f"({condition}) or t == 0 * second"},
        on_event={**group.on_event, event: "\n".join(each.statements for each in code)},
        schedule={
            **group.schedule,
            f"{event}_thresholder": (when, order),
            f"{event}_resetter": (when, order + 1),
        },
    )


def _prefix(part: Synapses) -> str:
    return f"via_{split(part.name)[1]}"

"""Lets one Brian2 synapse stand for several, since looking up two cells costs more than the arithmetic."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Synapses, split
from visuomotor.circuits.engine.speedup import Rewrite, State
from visuomotor.circuits.engine.speedups.part_by_part import (
    RANDOM,
    PartByPart,
    Rewired,
    needs,
    only_sum,
    slot_of_sum,
)
from visuomotor.circuits.equation_text import assignments, declarations, names_in, substituted
from visuomotor.core.errors import InputError

WIDTHS = range(2, 9)
# Looking up two cells costs about as much as the arithmetic of this many synapses.
LOOK_UP = 2
# These count or number synapses and cells, which bundling changes.
COUNTS = frozenset({"i", "j", "i_pre", "N", "N_pre", "N_incoming", "N_outgoing"})


@dataclass(frozen=True)
class Bundled(PartByPart):
    """For dense projections that sum `w * u_pre`, whatever the two are called.

    A new group holds copies of the source's variables in bundles of up to eight cells. Each Brian2
    synapse then joins a bundle to one target, with the variables w_0, w_1, ... in place of w.
    """

    def rewritten(self, blueprint: Blueprint, name: str, state: Mapping[str, np.ndarray]) -> Rewrite | None:
        part = blueprint[name]
        lines, line = declarations(part.equations), only_sum(blueprint, part)
        used = names_in("\n".join(part.texts().values()))
        has_updater = any(each.is_differential or "constant over dt" in each.flags for each in lines.values())
        if not line or used & (COUNTS | RANDOM) or has_updater:
            return None
        stored = [each.name for each in lines.values() if each.is_stored and "shared" not in each.flags]
        weight, _, rate = line.expression.partition(" * ")
        written = {each for code in part.regularly for each, _ in assignments(code.statements)}
        temporary = written - lines.keys()
        target = declarations(blueprint[part.target].equations)
        of_source = declarations(blueprint[part.source].equations)
        sent = sorted(each for each in used if each.endswith("_pre"))
        if weight not in stored or rate not in sent or written & lines.keys() - {*stored}:
            return None
        if any(each in target or each.endswith(("_pre", "_post")) for each in temporary):
            return None
        if any(each.removesuffix("_pre") not in of_source for each in sent):
            return None
        sources, targets = state[f"{name}.i"], state[f"{name}.j"]
        synapses, filled = _rows(sources, targets)
        width = synapses.shape[1]
        slots = range(width)
        found, bundle = np.unique(np.hstack([sources[synapses], filled]), axis=0, return_inverse=True)
        if not 0 < 2 * len(found) <= len(synapses):
            return None
        # Targets take turns, so that an addition need not wait for the one before.
        turn = np.argsort(bundle.ravel(), kind="stable")
        synapses, filled, bundle = synapses[turn], filled[turn], bundle.ravel()[turn]

        own = {*stored, *temporary, *sent}
        own |= {each.name for each in lines.values() if each != line and needs(each.expression, lines) & own}
        renamings = [{each: _in_slot(each, slot) for each in own} for slot in slots]
        total = " + ".join(f"{weight}_{slot} * carried_{slot}_pre" for slot in slots)
        equations = [str(line._replace(expression=total))]
        for each in lines.values():
            if each != line:
                equations += [
                    substituted(str(each), names) for names in (renamings if each.name in own else [{}])
                ]
        codes = [
            replace(code, statements="\n".join(substituted(code.statements, names) for names in renamings))
            for code in part.regularly
        ]
        group = _bundles(blueprint, part, len(found), slots, rate, slot_of_sum(blueprint, part, line))
        part = replace(part, source=group.name, equations="\n".join(equations), regularly=tuple(codes))
        values = {f"{name}.i": bundle, f"{name}.j": targets[synapses[:, 0]]}
        for slot in slots:
            values[f"{group.name}.cell_{slot}"] = found[:, slot]
            values[f"{group.name}.filled_{slot}"] = found[:, width + slot]
        hidden = [f"{group.name}.{each}" for each in declarations(group.equations)]
        rewrite = _InBundles(blueprint.with_parts(group, part), values, hidden, name, state)
        rewrite.variables, rewrite.synapses, rewrite.filled = stored, synapses, filled
        return rewrite


def _in_slot(name: str, slot: int) -> str:
    return f"{name.removesuffix('_pre')}_{slot}" + "_pre" * name.endswith("_pre")


def _rows(sources: NDArray[np.intp], targets: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Each target's synapses in rows of the cheapest width, and which places are filled.

    An empty place repeats its row's first synapse, so that it stays as finite as that one.
    """
    counts = np.bincount(targets)
    width = min(WIDTHS, key=lambda each: np.ceil(counts / each).sum() * (each + LOOK_UP))
    order = np.lexsort((sources, targets))
    slot = (np.arange(len(order)) - np.searchsorted(targets[order], targets[order])) % width
    row = np.cumsum(slot == 0) - 1
    synapses = order[slot == 0, None].repeat(width, axis=1)
    filled = np.zeros(synapses.shape, dtype=bool)
    synapses[row, slot], filled[row, slot] = order, True
    return synapses, filled


def _bundles(
    blueprint: Blueprint, part: Synapses, size: int, slots: range, rate: str, summing: tuple[str, float]
) -> Neurons:
    """Synapses cannot read linked variables, so what they need is copied just before they need it."""
    lines, source = declarations(part.equations), declarations(blueprint[part.source].equations)
    rate = rate.removesuffix("_pre")
    read = sorted(
        each.removesuffix("_pre")
        for each in names_in("\n".join(part.texts().values()))
        if each.endswith("_pre")
    )
    copies = {"carried": rate} | {each: each for each in read}
    regularly = [Code(f"carried_K = filled_K * cell_{rate}_K", summing[0], summing[1] - 0.25)]
    for code in part.regularly:
        sent = sorted(
            each.removesuffix("_pre") for each in needs(code.statements, lines) if each.endswith("_pre")
        )
        statements = "\n".join(f"{each}_K = cell_{each}_K" for each in sent)
        regularly += [replace(code, statements=statements, order=code.order - 0.25)] * bool(sent)
    equations = [
        "cell_K : integer (constant)\nfilled_K : 1 (constant)",
        *(f"{copy}_K : {source[each].unit}" for copy, each in copies.items()),
        *(f"cell_{each}_K : {source[each].unit} (linked)" for each in read),
    ]
    links = {
        f"cell_{each}_{slot}": (f"{part.source}.{each}", f"cell_{slot}") for each in read for slot in slots
    }
    group = Neurons(
        f"{part.name}_bundles",
        size,
        "\n".join(equations),
        links=links,
        regularly=tuple(regularly),
        clock=part.clock,
    )
    return group.with_text(lambda text: "\n".join(text.replace("_K", f"_{slot}") for slot in slots))


class _InBundles(Rewired):
    """`synapses` holds the plain synapse in each slot of each new one, where `filled` is true."""

    variables: list[str]
    synapses: NDArray[np.intp]
    filled: NDArray[np.bool_]

    def state(self, plain: State) -> State:
        state = super().state(plain)
        for name in (f"{self.part}.{each}" for each in self.variables):
            if name in state:
                values = np.broadcast_to(state.pop(name), self.filled.sum())[self.synapses]
                state |= {f"{name}_{slot}": values[:, slot] for slot in range(self.filled.shape[1])}
        return state

    def plain_state(self, final: State) -> State:
        state = super().plain_state(final)
        for name in (f"{self.part}.{each}" for each in self.variables):
            if f"{name}_0" in state:
                values = np.column_stack(
                    [state.pop(f"{name}_{slot}") for slot in range(self.filled.shape[1])]
                )[self.filled]
                state[name] = values[np.argsort(self.synapses[self.filled])]
        return state

    def locate(self, variable: str, cells: ArrayLike | None) -> tuple[str, ArrayLike | None]:
        if split(variable)[0] == self.part and split(variable)[1] in self.variables:
            raise InputError(
                f"'{variable}' is bundled for speed, so it can be set before a run and read after it, but "
                "not during it. Leave out the blueprint's speedups for that."
            )
        return variable, cells

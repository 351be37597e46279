"""Sums once what many cells receive alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from visuomotor.circuits.blueprint import Blueprint, Code
from visuomotor.circuits.engine.speedup import Rewrite
from visuomotor.circuits.engine.speedups.part_by_part import (
    RANDOM,
    PartByPart,
    Rewired,
    only_sum,
    slot_of_sum,
)
from visuomotor.circuits.equation_text import declarations, names_in, substituted


@dataclass(frozen=True)
class Pooled(PartByPart):
    """For synapses without weights of their own, whose value depends on the source cell alone.

    Cells with the same sources form a pool. One of them keeps its synapses, and the others read its sum.
    Where each cell of a layer hears all the others, it takes the whole layer's sum less its own share.
    """

    def rewritten(self, blueprint: Blueprint, name: str, state: Mapping[str, np.ndarray]) -> Rewrite | None:
        part = blueprint[name]
        line, target = only_sum(blueprint, part), blueprint[part.target]
        if not line or len(declarations(part.equations)) > 1 or part.regularly:
            return None
        used = names_in(line.expression)
        of_cells = {
            each.name for each in declarations(target.equations).values() if "shared" not in each.flags
        }
        if used & {*of_cells, *RANDOM, "i", "j", "N", "N_outgoing"} or any(
            each.endswith("_post") for each in used
        ):
            return None
        heard = np.zeros((target.size, blueprint[part.source].size), dtype=bool)
        heard[state[f"{name}.j"], state[f"{name}.i"]] = True
        if heard.sum() != len(state[f"{name}.i"]):
            return None
        all_others = part.source == part.target and not heard.diagonal().any()
        if all_others:
            if used & {"N_incoming", "N_pre"}:
                return None
            np.fill_diagonal(heard, True)
        first_with: dict[bytes, int] = {}
        keeper = np.array([first_with.setdefault(row.tobytes(), cell) for cell, row in enumerate(heard)])
        keepers = np.unique(keeper)
        pools, sources = np.nonzero(heard[keepers])
        # Pools take turns, so that an addition need not wait for the one before.
        turn = np.argsort(np.arange(len(pools)) - np.searchsorted(pools, pools), kind="stable")

        variable = line.name.removesuffix("_post")
        total, pool, index = (f"{word}_{variable}" for word in ("total", "pool", "keeper"))
        own = substituted(line.expression, {each: each.removesuffix("_pre") for each in used})
        when, order = slot_of_sum(blueprint, part, line)
        reading = Code(f"{variable} = {pool}" + f" - ({own})" * all_others, when, order + 0.25, part.clock)
        added = f"{total} : {line.unit}\n{pool} : {line.unit} (linked)\n{index} : integer (constant)"
        target = replace(
            target,
            equations=f"{target.equations}\n{added}",
            links={**target.links, pool: (f"{target.name}.{total}", index)},
            regularly=(*target.regularly, reading),
        )
        summing = str(line._replace(name=f"{total}_post"))
        part = replace(part, equations=summing, schedule={f"summed_variable_{total}_post": (when, order)})
        values = {
            f"{name}.i": sources[turn],
            f"{name}.j": keepers[pools[turn]],
            f"{target.name}.{index}": keeper,
        }
        return Rewired(blueprint.with_parts(target, part), values, [f"{target.name}.{total}"], name, state)

"""The stages of a fit: the search, the choice of the best point, fresh seeds, and the constraints."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.core.errors import SimulationError
from visuomotor.core.seeds import generator
from visuomotor.exploration.constraints import CONSTRAINED, Constraint, constraint
from visuomotor.exploration.evaluation import column
from visuomotor.exploration.objective import Objective
from visuomotor.exploration.runs import Exploration
from visuomotor.exploration.search import Place, SearchResult, minimise
from visuomotor.exploration.space import Space
from visuomotor.exploration.spec import FitSpec
from visuomotor.exploration.targets import HELD_OUT, SpikeTarget

FIRST_STEP = 0.25
# These seeds differ from those of `validate`, which therefore stays a new test of a fitted point.
FIRST_FRESH_SEED = 1001
# Half of χ²'s 95% limit with one degree of freedom.
LIKELIHOOD_LIMIT = 1.92
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Fit:
    """`fresh` has the runs of the "start" and the "best" point on seeds that the search never saw."""

    spec: FitSpec
    exploration: Exploration
    runs: pd.DataFrame
    found: SearchResult
    start: Place
    best: Place
    loss: float
    fresh: dict[str, Rows]
    tolerance: float
    constraints: list[Constraint]

    @property
    def parameters(self) -> pd.DataFrame:
        space = self.exploration.space
        rows = zip(space.axes, self.start, self.best, self.constraints, strict=True)
        return pd.DataFrame(
            {
                "parameter": axis.name,
                "best": axis.value(best),
                "start": axis.value(start),
                "low": axis.low,
                "high": axis.high,
                "unit": space.about[axis.name].unit,
                "constrained": each.verdict == CONSTRAINED,
                "constraint": each.verdict,
                "rise_alone": each.rise_alone,
                "rise_refitted": each.rise_refitted,
            }
            for axis, start, best, each in rows
        )

    @cached_property
    def match(self) -> pd.DataFrame:
        """Each distance or finding at the start and the best point: mean and sd over the fresh seeds."""
        target = self.exploration.evaluator.target
        runs = {point: pd.DataFrame(rows) for point, rows in self.fresh.items()}
        names = [name for name in self.runs if name.partition(".")[0] == "distance"] if target else []
        parts = {"held out": HELD_OUT, "fitted": ""}
        measured = [(part, name, prefix + name) for part, prefix in parts.items() for name in names]
        measured += [("findings", each.name, column(each.name)) for each in self.exploration.findings]
        ceiling = {}
        if isinstance(target, SpikeTarget) and target.held_out:
            ceiling = target.between(target.data, target.held_out)
        rows = []
        for part, name, source in measured:
            row: dict[str, Any] = {"data": part, "measure": name}
            for point, table in runs.items():
                values = table.reindex(columns=[source])[source]
                row |= {point: values.mean(skipna=False), f"{point}_sd": values.std(skipna=False)}
            rows.append(row | ({"data_itself": ceiling.get(name)} if ceiling and part == "held out" else {}))
        return pd.DataFrame(rows)


def _start(space: Space) -> Place:
    """The defaults, or the middle of a range that does not hold its default."""
    pairs = [(axis, space.defaults.values()[axis.name]) for axis in space.axes]
    return np.array(
        [axis.place(x) if x != "none" and axis.low <= x <= axis.high else 0.5 for axis, x in pairs]
    )


def _unused_seeds(first: int, number: int, used: list[int]) -> list[int]:
    return list(islice((seed for seed in count(first) if seed not in used), number))


def fitted(spec: FitSpec, exploration: Exploration) -> Fit:
    search, axes, objective = spec.search, exploration.space.axes, Objective(exploration)
    start, rng = _start(exploration.space), generator(search.seed, "search")
    objective.stage = "search"
    found = minimise(objective, axes, start, FIRST_STEP, search.evaluations, rng, search.population)
    if not np.isfinite(found.loss):
        first = next(iter(objective.rows.values()))
        lacking = ", ".join(name for name, value in first.items() if value != value)
        reason = first["reason"] or f"no {lacking}."
        raise SimulationError(f"No point of the search gave a loss. The first: {reason}")

    # The lowest of many noisy losses is partly luck, so new seeds choose between its point and the centre.
    objective.stage = "choice"
    others = _unused_seeds(1, 3, spec.seeds)
    finalists = [found.best, found.centre]
    best = finalists[(objective(finalists, others) + objective(finalists) / len(others)).argmin()]
    (loss,) = objective([best])

    objective.stage = "fresh"
    seeds = _unused_seeds(FIRST_FRESH_SEED, search.fresh_seeds, [*spec.seeds, *others])
    at_start, at_best = objective.runs([start, best], seeds, held_out=bool(spec.data))
    fresh = {"start": at_start, "best": at_best}

    objective.stage = "constraint"
    tolerance = _tolerance(exploration, loss, [row["loss"] for row in fresh["best"]])
    each = max(1, search.evaluations // (4 * len(axes)))
    constraints = [constraint(objective, found, best, index, tolerance, each) for index in range(len(axes))]
    runs = pd.DataFrame(objective.rows.values())
    return Fit(spec, exploration, runs, found, start, best, loss, fresh, tolerance, constraints)


def _tolerance(exploration: Exploration, loss: float, fresh: list[float]) -> float:
    """The rise in loss that cannot be told from none, given the data and the noise between seeds."""
    target = exploration.evaluator.target
    if target is None:
        limit = 1 / len(exploration.findings)
    elif exploration.evaluator.protocol.misfit_is_likelihood:
        limit = LIKELIHOOD_LIMIT / len(target.data.trials)
    else:
        limit = 0.05 * abs(loss)
    known = np.array(fresh)[np.isfinite(fresh)]
    return float(
        max(limit, 2 * known.std(ddof=1) / len(exploration.spec.seeds) ** 0.5 if len(known) > 1 else 0)
    )

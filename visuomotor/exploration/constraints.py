"""Which parameters the data pin down: each is moved, alone and with the others refitted."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visuomotor.core.seeds import generator
from visuomotor.exploration.objective import Objective
from visuomotor.exploration.search import Place, SearchResult, minimise
from visuomotor.exploration.space import Axis

# These are shares of a parameter's range.
STEP, NEAR_BOUND = 0.15, 0.02
SCAN = np.linspace(0, 1, 7)
# A short refit does not reach the lowest loss, so undoing this share of the rise counts as a trade-off.
MADE_UP = 0.95
CONSTRAINED = "constrained"


class Constraint(NamedTuple):
    """`losses` are at `places` along the parameter alone. A rise is the smaller of its two sides'."""

    verdict: str
    rise_alone: float
    rise_refitted: float
    places: NDArray[np.float64]
    losses: NDArray[np.float64]


def _moved(best: Place, index: int, place: float) -> Place:
    return np.where(np.arange(len(best)) == index, place, best)


def _sides(axis: Axis, place: float) -> list[float]:
    step = max(STEP, axis.whole / (axis.high - axis.low + 1))
    sides = [min(max(place + each, 0), 1) for each in (-step, step)]
    return [each for each in sides if abs(each - place) > step / 2 and axis.value(each) != axis.value(place)]


def _at_a_bound(axis: Axis, place: float) -> bool:
    return min(place, 1 - place) < NEAR_BOUND or axis.value(place) in (axis.low, axis.high)


def _refit(
    objective: Objective, moved: Place, start: Place, index: int, evaluations: int, enough: float
) -> tuple[Place, float]:
    axes, free = objective.exploration.space.axes, np.arange(len(moved)) != index

    def whole(others: Place) -> Place:
        return np.insert(others, index, moved[index])

    def losses(places: Sequence[Place]) -> Any:
        return objective([whole(each) for each in places])

    others = [axis for axis, is_free in zip(axes, free, strict=True) if is_free]
    rng = generator(0, "refit", index)
    found = minimise(losses, others, start[free], STEP / 2, evaluations, rng, enough=enough)
    return whole(found.best), found.loss


def constraint(
    objective: Objective, found: SearchResult, best: Place, index: int, tolerance: float, evaluations: int
) -> Constraint:
    """`tolerance` is the rise in loss that the data cannot tell from none; `evaluations` are a refit's."""
    axes = objective.exploration.space.axes
    sides = _sides(axes[index], best[index])
    places = np.array([best[index], *sides, *SCAN])
    losses = objective([_moved(best, index, place) for place in places])
    rises = losses[1 : 1 + len(sides)] - losses[0]
    verdict = CONSTRAINED if rises.min(initial=np.inf) > tolerance else "unconstrained"
    refitted = []
    for side, rise in zip(sides, rises, strict=True):
        if verdict != CONSTRAINED or len(axes) == 1:
            break
        # The search has learnt which parameters move together, so the refit starts along that line.
        along = found.covariance[index] / found.covariance[index, index]
        start = (best + along * (side - best[index])).clip(0, 1)
        enough = losses[0] + max(tolerance, (1 - MADE_UP) * rise if np.isfinite(rise) else 0)
        place, loss = _refit(objective, _moved(best, index, side), start, index, evaluations, enough)
        refitted.append(min(loss - losses[0], rise))
        if loss <= enough:
            verdict = f"trades off with {axes[_partner(objective, best, place, index)].name}"
    if verdict == CONSTRAINED and _at_a_bound(axes[index], best[index]):
        verdict = "at a bound"
    order, least = np.argsort(places), rises.min(initial=np.inf)
    return Constraint(verdict, least, min(refitted, default=np.nan), places[order], losses[order])


def _partner(objective: Objective, best: Place, refitted: Place, index: int) -> int:
    """The parameter whose return to its best value costs most."""
    others = [other for other in range(len(best)) if other != index]
    return others[objective([_moved(refitted, other, best[other]) for other in others]).argmax()]

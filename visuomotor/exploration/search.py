"""CMA-ES in the unit cube. It depends on its seed and the losses alone, so a fit resumes by replay."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from visuomotor.exploration.space import Axis

Place = NDArray[np.float64]
Losses = Callable[[Sequence[Place]], NDArray[np.float64]]


class SearchResult(NamedTuple):
    """`centre` and `covariance` are those of the last generation. `history` has each generation's losses."""

    best: Place
    loss: float
    centre: Place
    covariance: NDArray[np.float64]
    history: list[NDArray[np.float64]]
    converged: bool


def minimise(
    losses: Losses,
    axes: Sequence[Axis],
    start: Place,
    step: float,
    evaluations: int,
    rng: np.random.Generator,
    population: int | None = None,
    enough: float = -np.inf,
) -> SearchResult:
    """Try `start`, then whole generations until the evaluations are used up or a loss is small `enough`."""
    with warnings.catch_warnings():
        # It warns of what it cannot plot, and of flat losses.
        warnings.filterwarnings("ignore", module="cma")
        import cma

        # CMA-ES needs two dimensions, so a single parameter gets a second one that has no effect.
        idle = int(len(axes) == 1)
        options = {
            "bounds": [0, 1],
            "minstd": [0.2 / (axis.high - axis.low + 1) * axis.whole for axis in axes] + [0] * idle,
            "tolx": 1e-5,
            "tolflatfitness": 5,
            # These keep it from NumPy's global generator, the terminal and the working folder.
            "randn": lambda *shape: rng.standard_normal(shape),
            "seed": np.nan,
            "CMA_mirrors": 0,
            "verbose": -9,
            "signals_filename": "",
            **({"popsize": population} if population else {}),
        }
        strategy = cma.CMAEvolutionStrategy([*start, *[0.5] * idle], step, options)
        history, best = [losses([start])], start
        least = history[0][0]
        while least > enough and sum(map(len, history[1:])) < evaluations and not strategy.stop():
            asked = strategy.ask()
            places = [np.array(each[: len(axes)]) for each in asked]
            history.append(found := losses(places))
            if found.min() < least:
                best, least = places[found.argmin()], found.min()
            # Only ranks count: a point without a value is worse than any with one.
            worst = found[np.isfinite(found)].max(initial=0)
            strategy.tell(asked, np.where(np.isfinite(found), found, 2 * worst + 1).tolist())
        spread = strategy.sigma_vec.transform_covariance_matrix(strategy.sm.covariance_matrix)
        n = len(axes)
        centre = np.array(strategy.result.xfavorite[:n])
        return SearchResult(best, float(least), centre, spread[:n, :n], history, bool(strategy.stop()))

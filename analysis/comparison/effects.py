"""Resampling, intervals and verdicts."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaincc, ndtri, stdtr, stdtrit

LEVELS = ("animal", "recording", "wiring")
ERROR_RATE = 0.05
NOT_COMPARED = "not compared"
VERDICTS = ["equivalent", "inconclusive", "different", NOT_COMPARED]


def level_weights(units: pd.DataFrame, draws: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """How often each unit occurs in each draw of a bootstrap by animal, recording, wiring, then unit."""
    if len(units) == 0:
        return np.empty((draws, 0))
    parent, weights = np.zeros(len(units), dtype=np.intp), np.ones((draws, 1), dtype=np.int64)
    for labels in (*(units[level] for level in LEVELS if level in units), np.arange(len(units))):
        own = pd.factorize(labels, use_na_sentinel=False)[0]
        _, first, group = np.unique(parent * len(units) + own, return_index=True, return_inverse=True)
        sizes = np.bincount(parent[first])
        drawn = zip(weights.T, sizes, strict=True)
        weights = np.hstack([rng.multinomial(times * size, np.full(size, 1 / size)) for times, size in drawn])
        parent = group
    return weights[:, parent].astype(float)


class Estimate(NamedTuple):
    """A summary of `n` units (one point, or a curve), and its errors in bootstrap draws × points."""

    value: NDArray[np.float64]
    errors: NDArray[np.float64]
    n: int


class Effect(NamedTuple):
    """A size, its 95% interval, its p value against zero, and its absolute size in each bootstrap draw."""

    size: float
    low: float
    high: float
    p: float
    draws: NDArray[np.float64]


def rms(values: NDArray) -> NDArray[np.float64]:
    return np.sqrt(np.mean(values**2, axis=-1))


def _widened(estimate: Estimate) -> NDArray[np.float64]:
    """The bootstrap's errors, widened as Student's t, since with few units they come out too small."""
    n = estimate.n
    return estimate.errors * np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.975) / ndtri(0.975)


def difference(model: Estimate, reference: Estimate, *, share: bool = False) -> Effect:
    """Model less reference, for single numbers."""
    variance = 0.0
    for side in (model, reference):
        # Agresti and Caffo's variance, since a share of none or all does not vary in a bootstrap.
        smoothed = (side.value[0] * side.n + 1) / (side.n + 2)
        variance += max(np.nanvar(_widened(side)), smoothed * (1 - smoothed) / (side.n + 2) if share else 0)
    size, reach = float(model.value[0] - reference.value[0]), ndtri(0.975) * np.sqrt(variance)
    # The p value is Student's, whose tails matter at the small values that Holm's correction asks for.
    df = min(model.n, reference.n) - 1
    p = 2 * stdtr(df, -abs(size) / reach * stdtrit(df, 0.975)) if reach else float(size == 0)
    return Effect(size, size - reach, size + reach, p, np.abs(size + (model.errors - reference.errors)[:, 0]))


def curve_distance(model: Estimate, reference: Estimate) -> Effect:
    """The root mean square of the gap between two curves, less what sampling adds to it.

    Noise only ever lengthens a gap. So each true distance is tried: the bootstrap errors are added to a
    gap of that length, and the interval holds the distances at which the measured one is no surprise.
    """
    gap, errors = model.value - reference.value, _widened(model) - _widened(reference)
    errors = errors[np.isfinite(errors).all(axis=1)]
    errors = np.vstack([errors, -errors])
    seen, noise = float(rms(gap)), rms(errors)
    if not noise.any():
        return Effect(seen, seen, seen, float(seen == 0), np.full(len(model.errors), seen))
    direction = gap / seen if seen else np.ones_like(gap)
    along = errors @ direction / len(gap)
    tried = np.linspace(0, seen + 3 * noise.max(), 400)
    lengths = np.sqrt(np.maximum(tried[:, None] ** 2 + 2 * tried[:, None] * along + noise**2, 0))
    quantiles = np.quantile(lengths, [0.025, 0.5, 0.975], axis=1)
    shortest, median, longest = np.maximum.accumulate(quantiles, axis=1)
    # A gap that is shorter than noise usually makes it must not narrow the interval to nothing.
    high = np.interp(max(seen, median[0]), shortest, tried)
    size, low = np.interp(seen, median, tried), np.interp(seen, longest, tried)
    draws = np.abs(size + (model.errors - reference.errors) @ direction / len(gap))
    return Effect(float(size), float(low), float(high), _noise_tail(errors, seen), draws)


def _noise_tail(errors: NDArray, seen: float) -> float:
    """The chance of so long a gap from errors alone, by a gamma distribution with the same three moments."""
    sizes = np.linalg.svd(errors, compute_uv=False) ** 2 / errors.size
    first, second, third = (np.sum(sizes**power) for power in (1, 2, 3))
    df = second**3 / third**2
    return float(gammaincc(df / 2, max(df + (seen**2 - first) * second / third, 0) / 2))


def holm(p: pd.Series) -> pd.Series:
    """p values corrected for their number (Holm 1979)."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def verdicts(table: pd.DataFrame) -> NDArray[np.str_]:
    """From the columns `effect`, `low`, `high`, `margin` and the corrected `p`."""
    cases = {
        NOT_COMPARED: table["effect"].isna(),
        "equivalent": (-table["margin"] < table["low"]) & (table["high"] < table["margin"]),
        "different": (table["effect"].abs() >= table["margin"]) & (table["p"] < ERROR_RATE),
    }
    return np.select(list(cases.values()), list(cases), "inconclusive")

"""The rows of the scorecard: what is measured on each unit, and how units are summed up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from math import log2
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from visuomotor.analysis.anova import Anova, anova
from visuomotor.analysis.comparison.sides import BIN, Matching, SharedTask, Side
from visuomotor.analysis.conditions import ratio
from visuomotor.analysis.decoding import MAX_CLASSES, accuracy, doublings, subsets
from visuomotor.analysis.rates import bin_centres
from visuomotor.analysis.tuning import ALPHA, condition_anova, effect_names
from visuomotor.analysis.variability import window_interval_statistics, window_isi_shares
from visuomotor.recordings.epochs import Epoch

Summary = Callable[[NDArray, NDArray, np.random.Generator], NDArray]
FIRING, SPREAD, SHARES = "Single-unit statistics", "Spread across units", "Shares of tuned cells"
STRENGTH, COURSES, DECODING = "Strength of tuning", "Time courses", "Decoding"
SIMILARITY = "Representational similarity"
MOST_DECODED_UNITS, SUBSETS = 32, 3
# Distances are scaled by their mean, but by no less than this: a twentieth of the variance explained.
LEAST_DISTANCE = 0.1


@dataclass
class TrialDraw:
    """A side, with one draw of its trials as included units × conditions × repeats."""

    side: Side
    task: SharedTask | None
    rows: NDArray[np.intp]

    @cached_property
    def intervals(self) -> dict[str, NDArray]:
        return window_interval_statistics(self.side.recording, self.side.segments)

    @cached_property
    def rates(self) -> NDArray[np.float64]:
        """Units × conditions × repeats × epochs."""
        return self.side.rates[self.rows]

    @cached_property
    def anovas(self) -> tuple[Anova, Anova]:
        """By the task's factors, and by condition as a whole."""
        assert self.task is not None
        unit, condition, _ = np.indices(self.rows.shape).reshape(3, -1)
        values, n = self.rates.reshape(len(unit), -1), len(self.rows)
        by_factor = condition_anova(values, unit, condition, self.task.conditions, n)
        return by_factor, anova(values, unit, [condition], n)


def mean(values: NDArray, weights: NDArray, _: object = None) -> NDArray:
    return ratio(weights @ values.reshape(len(values), -1), weights.sum(axis=1, keepdims=True))


def spread(values: NDArray, weights: NDArray, _: object) -> NDArray:
    centred = values - values.mean()
    return np.sqrt(np.maximum(mean(centred**2, weights) - mean(centred, weights) ** 2, 0))


def geometry(distances: NDArray, weights: NDArray, _: object) -> NDArray:
    average = mean(distances, weights)
    return average / np.maximum(average.mean(axis=1, keepdims=True), LEAST_DISTANCE)


def decoded(sizes: list[int], cube: NDArray, weights: NDArray, rng: np.random.Generator) -> NDArray:
    """Accuracy for each number of units and each time, averaged over a few subsets of the units."""
    size = np.tile(np.minimum(sizes, len(cube)), SUBSETS * len(weights))
    members = subsets(np.repeat(weights, SUBSETS * len(sizes), axis=0), size, rng)
    used = members.any(axis=0)
    return accuracy(cube[used], members[:, used]).reshape(len(weights), SUBSETS, -1).mean(axis=1)


@dataclass(frozen=True)
class Measure:
    """One row of the scorecard.

    features: gives the values of each included unit, or NaN where it has none.
    summary: sums them up for each bootstrap draw of the units' weights, as a number or a curve over `x`.
    scale: "ratio" for a number in log2, "share" for one from 0 to 1, "plain" for another, or "curve".
    split: what the reference is halved by, for its ceiling.
    """

    name: str
    group: str
    margin: float
    features: Callable[[TrialDraw], NDArray]
    summary: Summary = mean
    scale: Literal["plain", "ratio", "share", "curve"] = "plain"
    split: Literal["units", "trials"] = "units"
    x: NDArray = field(default_factory=lambda: np.empty(0))
    # The event of a time course, the epoch of another curve, or the epoch and effect of a share.
    about: tuple[str, ...] = ()
    # Whether it takes all units that have enough trials, and not only those above the least rate.
    everyone: bool = False

    @property
    def of_task(self) -> bool:
        return self.group not in (FIRING, SPREAD)

    def values(self, sample: TrialDraw) -> tuple[NDArray, NDArray[np.intp]]:
        """The features of the units that have them, and the rows of those units."""
        rows = np.flatnonzero(sample.side.eligible if self.everyone else sample.side.included)
        if len(rows) == 0:
            return np.empty(0), rows
        found = self.features(sample)
        known = np.isfinite(found).reshape(len(found), -1).all(axis=1)
        return found[known], rows[known]


def _interval_statistic(name: str, sample: TrialDraw) -> NDArray:
    return sample.intervals[name][sample.side.included]


def _cumulative_intervals(edges: NDArray, sample: TrialDraw) -> NDArray:
    shares = window_isi_shares(sample.side.recording, sample.side.segments, np.r_[0, edges])
    return shares.cumsum(axis=1)[sample.side.included]


def _active(sample: TrialDraw) -> NDArray:
    return sample.side.included[sample.side.eligible] * 1.0


def _firing(matching: Matching) -> Iterator[Measure]:
    rows: list[tuple[str, float, Callable[[TrialDraw], NDArray], Literal["plain", "ratio"]]] = [
        ("Firing rate", log2(1.5), lambda s: np.log2(s.side.rate[s.side.included]), "ratio"),
        ("CV", 0.1, partial(_interval_statistic, "cv"), "plain"),
        ("CV2", 0.06, partial(_interval_statistic, "cv2"), "plain"),
        ("LV", 0.1, partial(_interval_statistic, "lv"), "plain"),
        ("Fano factor", log2(1.25), lambda s: np.log2(s.side.fano[s.side.included].clip(0.01)), "ratio"),
    ]
    for name, margin, features, scale in rows:
        yield Measure(name, FIRING, margin, features, scale=scale)
    edges = np.geomspace(0.0025, max(matching.segment / 2, 0.005), 16)
    intervals = partial(_cumulative_intervals, edges)
    yield Measure("Interval distribution", FIRING, 0.08, intervals, scale="curve", x=edges)
    yield Measure("Share of active units", FIRING, 0.2, _active, scale="share", everyone=True)
    for name, margin, features, scale in rows:
        title = f"Spread of {name.replace('Firing', 'firing')}{' (log2)' if scale == 'ratio' else ''}"
        yield Measure(title, SPREAD, 2 / 3 * margin, features, spread)


def _tuned(effect: int, epoch: int, sample: TrialDraw) -> NDArray:
    p = sample.anovas[0].p[effect, :, epoch]
    return np.where(np.isfinite(p), p < ALPHA, np.nan)


def _strength(epoch: int, sample: TrialDraw) -> NDArray:
    return sample.anovas[1].partial_omega2[0, :, epoch]


def _distances(epoch: int, sample: TrialDraw) -> NDArray:
    """Each unit's squared difference between two conditions, less what noise adds, over its variance."""
    rates = sample.rates[..., epoch]
    means, noise = rates.mean(axis=2), rates.var(axis=2, ddof=1) / rates.shape[2]
    a, b = np.triu_indices(rates.shape[1], 1)
    squared = (means[:, a] - means[:, b]) ** 2 - noise[:, a] - noise[:, b]
    return ratio(squared, rates.var(axis=(1, 2)).round(12)[:, None])


def _counts(window: Epoch, sample: TrialDraw) -> NDArray:
    return sample.side.counts(window)[sample.rows]


def _course(window: Epoch, sample: TrialDraw) -> NDArray:
    counts = _counts(window, sample).mean(axis=(1, 2), dtype=float)
    return ratio(counts, counts.mean(axis=1, keepdims=True))


def _epoch_rates(epoch: int, sample: TrialDraw) -> NDArray:
    return sample.rates[..., epoch, None]


def _task(matching: Matching, task: SharedTask) -> Iterator[Measure]:
    epochs, by_trials = list(enumerate(task.lengths)), partial(Measure, split="trials")
    for (epoch, name), (effect, factor) in product(epochs, enumerate(effect_names(task.conditions))):
        title, features = f"Tuned in {name}: {factor}", partial(_tuned, effect, epoch)
        yield by_trials(title, SHARES, 0.2, features, scale="share", about=(name, factor))
    for epoch, name in epochs:
        yield by_trials(f"Tuning strength in {name}", STRENGTH, 0.1, partial(_strength, epoch), about=(name,))
    for window in task.alignments:
        title, features = f"Population rate around {window.start}", partial(_course, window)
        times = bin_centres(window, BIN)
        yield Measure(title, COURSES, 0.15, features, scale="curve", x=times, about=(window.start,))
    if len(task.conditions) > MAX_CLASSES:
        matching.omitted["Decoding and similarity"] = f"They take up to {MAX_CLASSES} conditions."
        return
    # Half of the smallest sample, so that different subsets of units exist to resample.
    halves = [half for side in matching.sides if (half := int(side.included.sum()) // 2) > 1]
    size = min([MOST_DECODED_UNITS, *halves])
    matching.notes.append(f"Decoding over time reads {size} units at a time on every side.")
    curve, sizes = partial(by_trials, scale="curve"), doublings(size)
    for window in task.alignments:
        title, features = f"Decoding around {window.start}", partial(_counts, window)
        times = bin_centres(window, BIN)
        yield curve(title, DECODING, 0.1, features, partial(decoded, [size]), x=times, about=(window.start,))
    title = f"Decoding against unit count in {task.focus}"
    features = partial(_epoch_rates, list(task.lengths).index(task.focus))
    yield curve(title, DECODING, 0.1, features, partial(decoded, sizes), x=np.array(sizes))
    if len(task.conditions) < 3:
        matching.omitted[SIMILARITY] = "Two conditions have one distance, and so no geometry."
        return
    for epoch, name in epochs:
        features = partial(_distances, epoch)
        yield curve(f"Geometry in {name}", SIMILARITY, 0.3, features, geometry, about=(name,))


def measures_of(matching: Matching) -> list[Measure]:
    return [*_firing(matching), *(_task(matching, matching.task) if matching.task else ())]

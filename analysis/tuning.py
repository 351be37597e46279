"""Which units tell the conditions apart, which condition they prefer, and the population's curves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.analysis.anova import Anova, anova, shuffled
from visuomotor.analysis.conditions import (
    By,
    Conditions,
    cells_of,
    conditions_of,
    group_means,
    random_places,
    ratio,
)
from visuomotor.analysis.density import SIGMA, grouped_density
from visuomotor.analysis.rates import epoch_windows, per_unit, window_rates
from visuomotor.analysis.shares import share_with_interval
from visuomotor.core.seeds import generator
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

ALPHA = 0.05
FOLDS = 5


def effect_names(conditions: Conditions) -> list[str]:
    names = list(conditions.factors)
    return [*names, "interaction"] if len(names) == 2 else names


def condition_anova(
    values: NDArray, unit: NDArray[np.intp], condition: NDArray[np.intp], conditions: Conditions, n_units: int
) -> Anova:
    """`anova` with the factors of `conditions`, for observations labelled with their condition."""
    factors = [np.where(condition >= 0, levels[condition], -1) for levels in conditions.factors.values()]
    return anova(values, unit, factors, n_units)


class Responses(NamedTuple):
    """An epoch's rates in the rows of `Recording.windows`; NaN where the epoch or condition is missing."""

    rate: NDArray[np.float64]
    unit: NDArray[np.intp]
    trial: NDArray[np.intp]
    condition: NDArray[np.intp]
    conditions: Conditions
    n_units: int

    @property
    def cell(self) -> NDArray[np.intp]:
        return cells_of(self.unit, self.condition, len(self.conditions))

    @property
    def n_trials(self) -> NDArray[np.intp]:
        return np.bincount(self.unit[np.isfinite(self.rate)], minlength=self.n_units)

    def means(self, rows: NDArray[np.bool_] | bool = True) -> NDArray[np.float64]:
        """Mean rates as units × conditions."""
        size = self.n_units * len(self.conditions)
        return group_means(np.where(rows, self.cell, -1), self.rate, size).reshape(self.n_units, -1)

    def anova(self, values: NDArray | None = None) -> Anova:
        values = self.rate if values is None else values
        return condition_anova(values, self.unit, self.condition, self.conditions, self.n_units)


def responses(recording: Recording, epoch: str | Epoch, by: By = None, *, required: bool = True) -> Responses:
    windows, conditions = epoch_windows(recording, epoch), conditions_of(recording, by, required=required)
    condition = np.where(windows.valid, conditions.of_trial[windows.trial], -1)
    rate = np.where(condition >= 0, window_rates(windows), np.nan)
    return Responses(rate, windows.unit, windows.trial, condition, conditions, len(recording.units))


def tuning(recording: Recording, epoch: str | Epoch, by: By = None) -> pd.DataFrame:
    """Each unit's ANOVA of its rate in the epoch, by one or two columns, with type II sums of squares.

    Each effect (a column's name, or `interaction`) has `p_EFFECT`, `f_EFFECT`, and the partial effect
    sizes `eta2_EFFECT` and `omega2_EFFECT`. `reason` says why a unit could not be tested.
    """
    found = responses(recording, epoch, by)
    result = found.anova()
    columns = {"n_trials": found.n_trials}
    for index, name in enumerate(effect_names(found.conditions)):
        for prefix, values in zip(("f", "p", "eta2", "omega2"), result, strict=True):
            columns[f"{prefix}_{name}"] = values[index]
    means = found.means()
    filled = np.isfinite(means).sum(axis=1)
    reasons = {
        "": np.isfinite(result.p).any(axis=0),
        "no trial holds the epoch": filled == 0,
        "no spikes in the epoch": np.nansum(means, axis=1) == 0,
        "trials in one condition only": filled == 1,
        "one trial a condition": found.n_trials == filled,
    }
    columns["reason"] = np.select(list(reasons.values()), list(reasons), "no variance to test")
    return per_unit(recording, columns)


def shuffled_p_values(
    recording: Recording, epoch: str | Epoch, by: By = None, shuffles: int = 200, seed: int = 0
) -> dict[str, NDArray[np.float64]]:
    """For each effect of `tuning`, p values as units × shuffles of each unit's condition labels."""
    found = responses(recording, epoch, by)
    result = found.anova(shuffled(found.rate, found.unit, shuffles, generator(seed, "shuffles")))
    return dict(zip(effect_names(found.conditions), result.p, strict=True))


def tuned_shares(
    recording: Recording, epochs: Sequence[str | Epoch], by: By = None, alpha: float = ALPHA
) -> pd.DataFrame:
    """For each epoch and effect, how many of the testable units are tuned, and how strongly."""
    rows = []
    for epoch in epochs:
        found = responses(recording, epoch, by)
        names, result = effect_names(found.conditions), found.anova()
        for name, p, size in zip(names, result.p, result.partial_omega2, strict=True):
            tuned, tested = int((p < alpha).sum()), int(np.isfinite(p).sum())
            median = np.nanmedian(size) if tested else np.nan
            rows.append((str(epoch), name, tuned, tested, *share_with_interval(tuned, tested), median))
    columns = ["epoch", "effect", "tuned", "tested", "share", "low", "high", "median_omega2"]
    return pd.DataFrame(rows, columns=columns)


def condition_means(recording: Recording, epoch: str | Epoch, by: By = None) -> pd.DataFrame:
    """Tuning curves: mean rates in Hz, as units × conditions."""
    found = responses(recording, epoch, by)
    table = found.conditions.table
    columns = pd.MultiIndex.from_frame(table) if table.shape[1] > 1 else pd.Index(table.iloc[:, 0])
    return pd.DataFrame(found.means(), index=pd.Index(recording.units["unit"]), columns=columns)


def preferred_condition(recording: Recording, epoch: str | Epoch, by: By = None) -> pd.DataFrame:
    """Each unit's condition of highest mean rate, as `preferred_COLUMN`; missing if the top is a tie."""
    found = responses(recording, epoch, by)
    means = found.means()
    best = np.fmax.reduce(means, axis=1)
    top = np.isclose(means, best[:, None], rtol=1e-9, atol=0)
    clear = (top.sum(axis=1) == 1) & (np.isfinite(means).sum(axis=1) > 1)
    chosen = found.conditions.table.reindex(np.where(clear, top.argmax(axis=1), -1))
    worst = np.fmin.reduce(means, axis=1)
    columns = {f"preferred_{name}": chosen[name].to_numpy() for name in chosen}
    return per_unit(recording, columns | {"best_rate_hz": best, "worst_rate_hz": worst})


def _ranks(found: Responses, cross_validate: bool, rng: np.random.Generator) -> NDArray[np.intp]:
    """The rank of each trial's condition for its unit, from 0 for the best."""
    fold = random_places(found.cell, rng) % FOLDS if cross_validate else np.zeros_like(found.unit)
    ranks = np.full(len(fold), -1)
    for held_out in np.unique(fold):
        means = found.means(fold != held_out if cross_validate else True)
        order = np.lexsort((rng.random(means.shape), -means))  # Ties fall at random.
        rank = np.where(np.isfinite(means), np.argsort(order), -1)
        rows = (fold == held_out) & (found.condition >= 0)
        ranks[rows] = rank[found.unit[rows], found.condition[rows]]
    return ranks


def population_curves(
    recording: Recording,
    window: Epoch,
    by: By = None,
    *,
    rank_in: str | Epoch | None = None,
    cross_validate: bool = False,
    sigma: float = SIGMA,
    seed: int = 0,
) -> pd.DataFrame:
    """The mean over units of spike density, each unit's divided by its peak. Silent units are left out.

    Each condition has a curve. With `rank_in`, each rank of the units' preference in that epoch has one.
    Ranking separates the curves even of untuned units, unless `cross_validate` ranks by other trials.
    Columns: `curve` (a label, or a rank from 1), `time`, `mean`, `sem`, `n_units`.
    """
    conditions = conditions_of(recording, by)
    labels: Sequence[object] = conditions.labels
    if rank_in is None:
        group = conditions.of_trial[recording.unit_trial_rows()[1]]
    else:
        group = _ranks(responses(recording, rank_in, by), cross_validate, generator(seed, "ranks"))
        labels = range(1, len(conditions) + 1)
    times, density = grouped_density(recording, window, group, len(conditions), sigma)
    flat = density.reshape(len(density), -1)
    scaled = pd.DataFrame(ratio(flat, np.fmax.reduce(flat, axis=1, keepdims=True)))
    # Times that fewer than half of the units reach are left out, since those few would bias the mean.
    scaled.loc[:, scaled.count() < scaled.count().max() / 2] = np.nan
    axes = {"curve": np.repeat(np.array(labels), len(times)), "time": np.tile(times, len(labels))}
    return pd.DataFrame(axes | {"mean": scaled.mean(), "sem": scaled.sem(), "n_units": scaled.count()})

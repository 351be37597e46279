"""The numbers behind the reach task's findings. Depth is the ANOVA's first factor, direction its second."""

from contextlib import suppress
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from visuomotor.analysis.conditions import group_means, random_places, ratio, untreated
from visuomotor.analysis.rates import mean_rates, observed_windows
from visuomotor.analysis.tuning import ALPHA
from visuomotor.analysis.variability import fano_factor, interval_statistics
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.protocols.runner.cell_tuning import (
    SHUFFLES,
    cells_beyond_chance,
    effects,
    epoch_responses,
    shuffled_rates,
    tuning_surfaces,
)
from visuomotor.recordings.recording import Recording

ARM_EPOCHS = ("MOV", "HOLD", "RET")
TASK_EPOCHS = ("PERISACCADIC", "EARLY_FIX", "LATE_FIX", *ARM_EPOCHS)


def depth_share(recording: Recording, *epochs: str) -> float:
    return float(np.mean([effects(recording, epoch).first for epoch in epochs]))


def depth_lead(recording: Recording, epoch: str) -> float:
    return depth_share(recording, epoch) - float(effects(recording, epoch).second.mean())


def depth_effect_size(recording: Recording, epoch: str) -> float:
    """The median partial ω², which unlike a share does not grow with the number of trials."""
    return float(np.median(np.nan_to_num(epoch_responses(recording, epoch).anova().partial_omega2[0])))


def modulated_somewhere(recording: Recording) -> float:
    """Bonferroni-corrected, or chance alone would modulate six cells in ten somewhere."""
    alpha = ALPHA / (3 * len(TASK_EPOCHS))
    return float(np.any([effects(recording, epoch, alpha).any for epoch in TASK_EPOCHS], axis=0).mean())


def _t(values: NDArray[np.float64]) -> float:
    values = values[np.isfinite(values)]
    if len(values) < 2 or values.std() == 0:
        raise InputError("Too few cells are modulated.")
    return float(values.mean() / values.std(ddof=1) * np.sqrt(len(values)))


def _modulated(recording: Recording, epoch: str) -> NDArray[np.float64]:
    return tuning_surfaces(recording, epoch, effects(recording, epoch).any)


def ranked_gap(recording: Recording, epoch: str) -> float:
    """Best minus worst target over the best, in all cells, less its 99th percentile with shuffled labels.

    Ranking opens a gap in noise too, and more so in cells that were picked for being modulated.
    """
    found = epoch_responses(recording, epoch)
    batches = chain([found.rate[:, None]], shuffled_rates(found, generator(0, "ranks")))
    means = np.hstack(
        [group_means(found.cell, rates, found.n_units * len(found.conditions)) for rates in batches]
    )
    means = means.reshape(found.n_units, len(found.conditions), -1)
    gaps = np.nan_to_num(1 - ratio(means.min(axis=1), means.max(axis=1))).mean(axis=0)
    return float(gaps[0] - np.quantile(gaps[1:], 0.99, method="higher"))


def held_out_gap(recording: Recording, epoch: str) -> float:
    """Its t value when half of the trials select and rank the cells, and the other half measure them."""
    found = epoch_responses(recording, epoch)
    choosing = random_places(found.cell, generator(0, "halves")) % 2 == 0
    cells = (found.anova(np.where(choosing, found.rate, np.nan)).p < ALPHA).any(axis=0)
    chosen, held_out = found.means(choosing)[cells], found.means(~choosing)[cells]
    rows = np.arange(len(chosen))
    gap = held_out[rows, chosen.argmax(axis=1)] - held_out[rows, chosen.argmin(axis=1)]
    return _t(ratio(gap, chosen.max(axis=1)))


def worst_from_baseline(recording: Recording, epoch: str) -> float:
    cells = effects(recording, epoch).any
    means = epoch_responses(recording, epoch).means()[cells]
    baseline = epoch_responses(recording, "FREE").means()[cells].mean(axis=1)
    return _t((means.min(axis=1) - baseline) / means.max(axis=1))


def population_preference(recording: Recording, epoch: str, by_depth: bool) -> float:
    """The population's spread between targets, over its 95th percentile with each cell's targets shuffled."""
    surfaces = _modulated(recording, epoch)
    curves = surfaces.mean(axis=2) if by_depth else surfaces.reshape(len(surfaces), -1)
    mixed = generator(0, "targets").permuted(np.tile(curves, (5 * SHUFFLES, 1, 1)), axis=2)
    return float(ratio(curves.mean(axis=0).std(), np.quantile(mixed.mean(axis=1).std(axis=1), 0.95)))


def far_preference(recording: Recording, epoch: str) -> float:
    surfaces = _modulated(recording, epoch)
    far, near = surfaces.mean(axis=(0, 2))[[0, -1]]
    return float((far - near) / (1 - surfaces.min(axis=(1, 2)).mean()))


def tuned_throughout(recording: Recording) -> float:
    elsewhere = np.all([effects(recording, epoch).first for epoch in TASK_EPOCHS if epoch != "MOV"], axis=0)
    return cells_beyond_chance(recording, "MOV", lambda found: found.first, among=elsewhere)


def tuned_in_movement_alone(recording: Recording) -> float:
    elsewhere = np.any([effects(recording, epoch).first for epoch in ("ALL_FIX", "HOLD", "RET")], axis=0)
    return cells_beyond_chance(recording, "MOV", lambda found: found.first, among=~elsewhere)


def follows_both_angles(recording: Recording) -> float:
    found = effects(recording, "ALL_FIX")
    return float(ratio(((found.first & found.second) | found.interaction).sum(), found.any.sum()))


def transient_cells(recording: Recording) -> float:
    return cells_beyond_chance(
        recording, "EARLY_FIX", lambda found: found.any, among=~effects(recording, "LATE_FIX").any
    )


def sustained_lead(recording: Recording) -> float:
    early, late = effects(recording, "EARLY_FIX").any, effects(recording, "LATE_FIX").any
    return float((early & late).mean() - (early & ~late).mean())


def prefers_middle(recording: Recording) -> float:
    surfaces = [
        tuning_surfaces(recording, epoch, effects(recording, epoch).first)
        for epoch in ("ALL_FIX", *ARM_EPOCHS)
    ]
    by_vergence = np.concatenate(surfaces).mean(axis=2)
    return float(1 - np.isin(by_vergence.argmax(axis=1), (0, by_vergence.shape[1] - 1)).mean())


def median_lv(recording: Recording) -> float:
    return float(interval_statistics(untreated(recording), "ALL_FIX")["lv"].median())


def median_fano(recording: Recording) -> float:
    return float(fano_factor(untreated(recording), "HOLD")["fano"].median())


def summary(recording: Recording) -> dict[str, float]:
    rates = mean_rates(observed_windows(recording), len(recording.units))
    measures = {"mean_rate_hz": float(rates.mean())} if len(rates) else {}
    with suppress(InputError):
        measures |= {f"depth_omega2_in_{epoch}": depth_effect_size(recording, epoch) for epoch in ARM_EPOCHS}
    return measures

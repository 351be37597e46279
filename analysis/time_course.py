"""Tuning through time: sliding tests, their latency, and the population's trajectories."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from visuomotor.analysis.anova import anova
from visuomotor.analysis.conditions import By, conditions_of
from visuomotor.analysis.density import SIGMA, spike_density
from visuomotor.analysis.rates import aligned_counts, bin_centres, per_unit, require_overlap, unit_batches
from visuomotor.analysis.tuning import condition_anova, effect_names
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

WIDTH, STEP = 0.1, 0.02
LATENCY_ALPHA = 0.01
# Added to a unit's range before dividing by it, in Hz, so that units with few spikes weigh little.
SOFT_RANGE = 5.0


def sliding_tuning(
    recording: Recording, window: Epoch, by: By = None, width: float = WIDTH, step: float = STEP
) -> dict[str, pd.DataFrame]:
    """For each effect of `tuning`, and for `condition` as a whole: p values as units × window centres."""
    conditions, times = conditions_of(recording, by, required=True), bin_centres(window, width, step)
    require_overlap(recording, window)
    names = effect_names(conditions)
    p = np.empty((len(names) + 1, len(recording.units), len(times)))
    for rows, batch in unit_batches(recording, len(times)):
        binned, n = aligned_counts(batch, window, width, step), len(batch.units)
        condition = conditions.of_trial[binned.trial]
        p[:-1, rows] = condition_anova(binned.counts, binned.unit, condition, conditions, n).p
        p[-1, rows] = anova(binned.counts, binned.unit, [condition], n).p[0] if len(names) > 1 else p[0, rows]
    axes = {"index": pd.Index(recording.units["unit"]), "columns": pd.Index(times, name="time")}
    return {name: pd.DataFrame(each, **axes) for name, each in zip([*names, "condition"], p, strict=True)}


def latencies(p: pd.DataFrame, width: float = WIDTH, step: float = STEP) -> dict[str, np.ndarray]:
    """`tuning_latency`'s columns, from a table of `sliding_tuning`."""
    run = int(np.ceil(width / step - 1e-9)) + 1
    if p.shape[1] <= run:
        raise InputError(f"A latency needs a window longer than {2 * width + step:g} s.")
    lasting = sliding_window_view(p.to_numpy(), run, axis=1).max(axis=2) < LATENCY_ALPHA
    reasons = {
        "could not be tested": p.isna().all(axis=1).to_numpy(),
        "without lasting tuning": ~lasting.any(axis=1),
        "tuned from the start of the window": lasting[:, 0],
    }
    reason = np.select(list(reasons.values()), list(reasons), "")
    onset = p.columns.to_numpy()[lasting.argmax(axis=1)]
    return {"latency_s": np.where(reason == "", onset, np.nan), "reason": reason}


def tuning_latency(
    recording: Recording, window: Epoch, by: By = None, width: float = WIDTH, step: float = STEP
) -> pd.DataFrame:
    """When each unit begins to tell the conditions apart, as `latency_s`, or the `reason` that it has none.

    That is the centre of the first window of a run at p < 0.01 whose first and last windows do not overlap.
    """
    p = sliding_tuning(recording, window, by, width, step)["condition"]
    return per_unit(recording, latencies(p, width, step))


class Trajectories(NamedTuple):
    """The components' `scores` by condition and time, `loadings` by unit, and shares of the variance."""

    scores: pd.DataFrame
    loadings: pd.DataFrame
    explained: pd.Series


def pca_trajectories(
    recording: Recording, window: Epoch, by: By = None, components: int = 3, sigma: float = SIGMA
) -> Trajectories:
    """Principal components of the conditions' mean spike density, each unit's over its range plus 5 Hz.

    Conditions and times that most units lack are left out, and then the units that still lack any.
    """
    conditions, density = conditions_of(recording, by), spike_density(recording, window, by, sigma)
    states = pd.DataFrame(
        density.to_numpy().reshape(len(recording.units), -1).T,
        index=pd.MultiIndex.from_product([conditions.labels, density.columns], names=["condition", "time"]),
        columns=pd.Index(recording.units["unit"]),
    )
    states = states[states.notna().mean(axis=1) > 0.5].dropna(axis=1)
    states = states.loc[:, states.max() - states.min() > 1e-6]
    if min(states.shape) < max(components, 2):
        raise InputError(f"Trajectories need {max(components, 2)} units that fire and have every condition.")
    scaled = (states - states.mean()) / (states.max() - states.min() + SOFT_RANGE)
    _, sizes, axes = np.linalg.svd(scaled, full_matrices=False)
    names, kept = [f"PC{number + 1}" for number in range(components)], axes[:components].T
    kept = kept * np.where(kept.sum(axis=0) < 0, -1, 1)
    return Trajectories(
        pd.DataFrame(scaled.to_numpy() @ kept, index=states.index, columns=names),
        pd.DataFrame(kept, index=states.columns, columns=names),
        pd.Series(sizes[:components] ** 2 / (sizes**2).sum(), index=names),
    )

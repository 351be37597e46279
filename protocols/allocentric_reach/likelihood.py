"""The density of measured reaches under an observer, averaged over whatever their table leaves open."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.landmark_observer.model import Floats, LandmarkObserver, Model
from visuomotor.protocols.allocentric_reach.displays import BATCH, CONDITION, NAMES, displays
from visuomotor.protocols.allocentric_reach.scenes import Tabletop

# Equal trials share displays: one for each of them, and no fewer than the least. Each trial is scored on
# a fixed number of these, so that the work grows in step with the table.
LEAST_DISPLAYS = 6
DISPLAYS_A_TRIAL = 24
DRAWS_A_DISPLAY = 16


def log_likelihoods(
    trials: pd.DataFrame,
    scenes: list[Tabletop],
    mixed: bool,
    observer: LandmarkObserver,
    model: Model,
    rng: np.random.Generator,
) -> Floats:
    """The log density, in 1/cm, of each trial's `reach_error`."""
    design = [name for name in (*CONDITION, *NAMES, "shift", "scale") if name in trials]
    equal = trials.groupby(design, sort=False)
    kind, rank = equal.ngroup().to_numpy(), equal.cumcount().to_numpy()
    copies = np.maximum(np.bincount(kind), LEAST_DISPLAYS)
    copied = trials[design].iloc[np.repeat(np.flatnonzero(rank == 0), copies)]

    means, variances = np.empty((len(copied), DRAWS_A_DISPLAY)), np.empty(len(copied))
    for shown in displays(copied, scenes, mixed, observer, rng):
        cues = observer.cues(model, shown.landmarks)
        means[shown.rows], variances[shown.rows] = observer.reach_mixture(cues, DRAWS_A_DISPLAY, rng)

    errors, first = trials["reach_error"].to_numpy(), np.cumsum(copies) - copies
    densities = np.empty(len(trials))
    for rows in np.split(np.arange(len(trials)), range(BATCH, len(trials), BATCH)):
        own = kind[rows, None]
        used = first[own] + (rank[rows, None] + np.arange(DISPLAYS_A_TRIAL)) % copies[own]
        variance = variances[used, None]
        logs = (errors[rows, None, None] - means[used]) ** 2 * (-0.5 / variance)
        # Each trial's largest term is taken out, so that a stray reach does not underflow.
        peak = logs.max(axis=(1, 2), keepdims=True)
        by_display = np.exp(logs - peak).mean(axis=2) / np.sqrt(2 * np.pi * variance[..., 0])
        densities[rows] = peak.ravel() + log_of_mean(by_display, np.arange(DISPLAYS_A_TRIAL) < copies[own])
    return densities


def log_of_mean(samples: Floats, counted: NDArray[np.bool_]) -> Floats:
    """The logarithm of each row's expected value, from the samples that are `counted`.

    That of their mean is too low, and more so the more they vary, which would draw a fit towards noisier
    observers. Half the mean's relative variance makes up for it, to second order.
    """
    mean, variance = samples.mean(axis=1, where=counted), samples.var(axis=1, ddof=1, where=counted)
    return np.log(mean) + variance / (2 * counted.sum(axis=1) * mean**2)

"""Fingerprints of mixed selectivity from Poisson regression, after Diomedi et al. 2020."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import xlogy

from visuomotor.analysis.conditions import By, Conditions, conditions_of, random_places
from visuomotor.analysis.defaults import default_epochs
from visuomotor.analysis.rates import epoch_windows, per_unit, spans_to_indices
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.recordings.epochs import TIME_TOLERANCE, Epoch, index_at
from visuomotor.recordings.recording import Recording

BIN, HISTORY_BINS, FOLDS = 0.04, 5, 3
MAX_BINS, MAX_REGRESSORS, MIN_SPIKES = 20_000, 400, 50
# The ridge: a prior of this precision on each log gain. It keeps a condition without spikes finite.
PRECISION = 4.0
MIN_GAIN = 0.005
HISTORY = "spike history"


def task_blocks(recording: Recording) -> dict[str, Epoch]:
    """The named epochs, less the baseline that opens the trial and any that is made of others."""
    named = {each: recording.epoch(each) for each in default_epochs(recording) if isinstance(each, str)}
    bounds = {name: epoch.bounds(recording.trials) for name, epoch in named.items()}

    def holds(outer: str, inner: str) -> bool:
        (start, stop), (begins, ends) = bounds[outer], bounds[inner]
        inside = (start <= begins + TIME_TOLERANCE) & (ends <= stop + TIME_TOLERANCE)
        return bool(np.mean(inside & (ends - begins < stop - start - TIME_TOLERANCE)) > 0.5)

    whole = {outer for outer in named if sum(holds(outer, inner) for inner in named) > 1}
    kept = {name: epoch for name, epoch in named.items() if name not in whole}
    later = {name: epoch for name, epoch in kept.items() if (epoch.start, epoch.start_offset) != ("start", 0)}
    return later or kept


class Regressors(NamedTuple):
    """The regressors of each state of the task, the constant first, and of each history of spikes.

    Bins with the same regressors are fitted as one, so the data are tables of states × histories.
    """

    task: NDArray[np.float64]
    history: NDArray[np.float64]

    def log_rates(self, coefficients: NDArray) -> NDArray[np.float64]:
        of_task, of_history = coefficients[: self.task.shape[1]], coefficients[self.task.shape[1] :]
        return (self.task @ of_task)[:, None] + self.history @ of_history

    def only(self, kept: NDArray[np.bool_]) -> "Regressors":
        return Regressors(
            self.task[:, kept[: self.task.shape[1]]], self.history[:, kept[self.task.shape[1] :]]
        )


def poisson_fit(
    regressors: Regressors, bins: NDArray, spikes: NDArray, start: NDArray
) -> NDArray[np.float64]:
    """Ridge Poisson regression by Newton's method, from tables of the numbers of `bins` and `spikes`.

    scikit-learn's PoissonRegressor gives the same coefficients, but cannot work on the table's margins:
    even from the same `start`, fingerprints take it five times as long.
    """
    (task, history), coefficients = regressors, start
    prior = PRECISION * (np.arange(len(start)) > 0)
    for _ in range(100):
        expected = bins * np.exp(regressors.log_rates(coefficients))
        surplus, mixed = spikes - expected, task.T @ (expected @ history)
        slope = np.concatenate([surplus.sum(axis=1) @ task, surplus.sum(axis=0) @ history])
        of_task, of_history = task.T * expected.sum(axis=1) @ task, history.T * expected.sum(axis=0) @ history
        curvature = np.block([[of_task, mixed], [mixed.T, of_history]])
        step = np.linalg.solve(curvature + np.diag(prior), slope - prior * coefficients)
        # No rate moves by more than a factor of e in one step, so that none overshoots.
        reach = np.abs(regressors.log_rates(step)).max()
        coefficients = coefficients + step / max(reach, 1)
        if reach < 0.01:
            break
    return coefficients


def _log_likelihoods(regressors: Regressors, block: NDArray, bins: NDArray, spikes: NDArray) -> NDArray:
    """Held-out log likelihood of the constant model, the full one, and each with one block taken out.

    `bins` and `spikes` have a table for each fold.
    """
    total = np.zeros(block.max() + 3)
    for held_bins, held_spikes in zip(bins, spikes, strict=True):
        seen = bins.sum(axis=0) - held_bins, spikes.sum(axis=0) - held_spikes
        constant = np.log(seen[1].sum() / seen[0].sum()) * (block < 0)
        full = poisson_fit(regressors, *seen, constant)
        logs = [regressors.log_rates(constant), regressors.log_rates(full)]
        for dropped in range(block.max() + 1):
            nested = regressors.only(block != dropped)
            logs.append(nested.log_rates(poisson_fit(nested, *seen, full[block != dropped])))
        total += (held_spikes * logs - held_bins * np.exp(logs)).sum(axis=(1, 2))
    return total


def _combinations(first: NDArray, *others: NDArray) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the combinations of these counts that occur, and give a row that has each."""
    kind = first
    for each in others:
        kind = pd.factorize(kind * (int(each.max()) + 1) + each)[0]
    example = np.empty(kind.max() + 1, dtype=np.intp)
    example[kind] = np.arange(len(kind))
    return kind, example


def _fit(
    spikes: NDArray, trials: tuple[NDArray, ...], bounds: NDArray, conditions: Conditions, seed: int
) -> tuple[float, NDArray] | None:
    """One unit's pseudo-R² and block weights; None if it has too few spikes."""
    rng, (trial, start, stop) = generator(seed, "glm"), trials
    condition, sizes = conditions.of_trial[trial], ((stop - start + TIME_TOLERANCE) // BIN).astype(int)
    place = random_places(condition, rng)
    order = np.argsort(place, kind="stable")
    sizes[order[np.cumsum(sizes[order]) > MAX_BINS]] = 0
    step, row = spans_to_indices(np.minimum(sizes, HISTORY_BINS), sizes)
    opens = start[row] + BIN * step
    passed = index_at(spikes, opens[:, None] + BIN * np.array([-HISTORY_BINS, -1, 0, 1]))
    earlier, last, counts = np.diff(passed, axis=1).T
    fold = (place + condition)[row] % FOLDS
    if counts.sum() < MIN_SPIKES or np.bincount(fold, counts, FOLDS).min() == 0:
        return None
    middle = opens + BIN / 2
    inside = (bounds[:, 0, trial[row]] <= middle) & (middle < bounds[:, 1, trial[row]])
    (state, in_state), (past, with_past) = (
        _combinations(condition[row], *inside),
        _combinations(last, earlier),
    )
    # The constant column gives an epoch's conditions a common mean to shrink towards.
    labels = np.column_stack([np.ones(len(in_state)), np.eye(len(conditions))[condition[row[in_state]]]])
    task = [labels[:, :1], *(each[in_state, None] * labels for each in inside)]
    regressors = Regressors(np.hstack(task), np.log1p(np.column_stack([last[with_past], earlier[with_past]])))
    block = np.repeat(np.arange(-1, len(task)), [each.shape[1] for each in (*task, regressors.history)])
    tables = np.zeros((2, FOLDS, len(in_state), len(with_past)))
    np.add.at(tables[0], (fold, state, past), 1.0)
    np.add.at(tables[1], (fold, state, past), counts * 1.0)
    null, full, *nested = _log_likelihoods(regressors, block, *tables)
    saturated = (xlogy(counts, counts) - counts).sum()
    return (full - null) / (saturated - null), (full - np.array(nested)) / (full - null)


def glm_fingerprints(
    recording: Recording, blocks: dict[str, Epoch] | None = None, by: By = None, seed: int = 0
) -> pd.DataFrame:
    """How much each block of regressors adds to a Poisson model of each unit's counts in 40 ms bins.

    A block is an epoch's response in each condition, or the unit's own last 200 ms. `w_BLOCK` is the share
    of the held-out gain in log likelihood that is lost without it. `n_blocks` is how many epochs it takes
    to make up 85% of their summed weights: more than one is mixed selectivity.
    """
    blocks = task_blocks(recording) if blocks is None else blocks
    if len(blocks) < 2:
        raise InputError(
            "A fingerprint needs two named epochs besides a baseline that opens the trial. "
            "Name them in a mapping (--map)."
        )
    conditions, windows = conditions_of(recording, by), epoch_windows(recording, Epoch())
    if len(blocks) * len(conditions) > MAX_REGRESSORS:
        raise InputError(f"A fingerprint takes up to {MAX_REGRESSORS} pairs of an epoch and a condition.")
    bounds = np.array([epoch.bounds(recording.trials) for epoch in blocks.values()])
    complete = np.isfinite(bounds).all(axis=(0, 1)) & (conditions.of_trial >= 0)
    weights = np.full((len(recording.units), len(blocks) + 1), np.nan)
    r2, reasons = np.full(len(weights), np.nan), [""] * len(weights)
    for unit, own in enumerate(recording.rows_by_unit(windows.unit)):
        rows = own.start + np.flatnonzero(windows.valid[own] & complete[windows.trial[own]])
        trials = (windows.trial[rows], windows.start[rows], windows.stop[rows])
        fit = _fit(recording.spikes(unit), trials, bounds, conditions, seed)
        if fit is None:
            reasons[unit] = f"fewer than {MIN_SPIKES} spikes or {FOLDS} complete trials"
            continue
        r2[unit] = fit[0]
        if r2[unit] < MIN_GAIN:
            reasons[unit] = f"under {MIN_GAIN:.1%} of the deviance explained"
        else:
            weights[unit] = fit[1]
    sorted_weights = -np.sort(-weights[:, :-1].clip(0), axis=1)
    total = sorted_weights.sum(axis=1, keepdims=True)
    needed = (sorted_weights.cumsum(axis=1) < 0.85 * total).sum(axis=1) + (total[:, 0] > 0)
    columns = {f"w_{name}": each for name, each in zip([*blocks, HISTORY], weights.T, strict=True)}
    n_blocks = np.where(np.isfinite(total[:, 0]), needed, np.nan)
    return per_unit(recording, {"pseudo_r2": r2, **columns, "n_blocks": n_blocks, "reason": reasons})

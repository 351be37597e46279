"""Cross-validated decoding of the condition from pseudo-populations.

The decoder is the nearest class mean of counts that are z-scored on the training trials. Its evidence
is a sum over units, so one fit serves every subset of them. scikit-learn's NearestCentroid makes the same
choices, but needs a fit for each subset and time, and takes fifty times as long even for a single subset.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csc_array

from visuomotor.analysis.balance import MIN_REPEATS, balanced_design, draw_rows, renumbered, repeats_by_unit
from visuomotor.analysis.conditions import By, cells_of, conditions_of
from visuomotor.analysis.rates import aligned_counts, require_overlap
from visuomotor.analysis.tuning import FOLDS, responses
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

MAX_CLASSES = 50
RESAMPLES = 10
_CACHED_VALUES = 150_000


def _folds(cube: NDArray) -> Iterator[tuple[NDArray, NDArray, NDArray, NDArray]]:
    """From units × conditions × repeats × times: held-out trials, their classes, and the fitted decoder.

    Trials are trials × times × units; weights and offsets are classes × times × units.
    """
    cube = np.ascontiguousarray(np.moveaxis(cube, 0, -1), dtype=np.float32)
    fold = np.arange(cube.shape[1]) % FOLDS
    for held_out in np.unique(fold):
        train, test = cube.compress(fold != held_out, axis=1), cube.compress(fold == held_out, axis=1)
        means = train.mean(axis=1)
        centre, variance = means.mean(axis=0), train.var(axis=(0, 1))
        weights = (means - centre) / np.where(variance > 1e-9, variance, np.inf)
        classes = np.repeat(np.arange(len(test)), test.shape[1])
        yield test.reshape(-1, *test.shape[2:]), classes, weights, -weights * (centre + means) / 2


def _hits(scores: NDArray, classes: NDArray) -> NDArray:
    """Count the correct choices in scores of classes × trials × any shape. Tied classes share a point."""
    top = scores >= scores.max(axis=0)
    return (top[classes, np.arange(len(classes))] / top.sum(axis=0, dtype=np.uint8)).sum(axis=0)


def accuracy(cube: NDArray, members: NDArray) -> NDArray[np.float64]:
    """Accuracy as subsets × times, where each row of `members` marks a subset of the units."""
    hits, chosen = np.zeros((cube.shape[3], len(members))), members.T.astype(np.float32)
    if len(members) > 100 and members.mean() < 0.1:
        # Many small subsets then cost no more in a large population than in a small one.
        chosen = csc_array(chosen)
    for test, classes, weights, offsets in _folds(cube):
        at_once = 1 + _CACHED_VALUES // (len(weights) * len(test) * max(members.shape))
        for times in (slice(first, first + at_once) for first in range(0, len(hits), at_once)):
            evidence = weights[:, None, times] * test[:, times]
            evidence += offsets[:, None, times]
            scores = evidence.reshape(-1, len(cube)) @ chosen
            hits[times] += _hits(scores.reshape(*evidence.shape[:3], -1), classes)
    return hits.T / (cube.shape[1] * cube.shape[2])


def subsets(weights: NDArray, size: int | NDArray, rng: np.random.Generator) -> NDArray[np.bool_]:
    """For each row of weights, `size` different units, drawn in proportion to their weight."""
    arrival = rng.exponential(size=weights.shape) / (weights + 1e-9)
    last = np.take_along_axis(np.sort(arrival), np.broadcast_to(size, len(weights))[:, None] - 1, axis=1)
    return arrival <= last


def doublings(most: int) -> list[int]:
    return sorted({most, *(2**power for power in range(most.bit_length()))})


class _TrialPool(NamedTuple):
    """Spike counts as rows × times, from which balanced pseudo-populations are drawn."""

    counts: NDArray
    cell: NDArray[np.intp]
    n_units: int
    n_classes: int
    repeats: int

    def cubes(self, seed: int, shuffle: bool = False) -> Iterator[NDArray]:
        rng = generator(seed, "decoding")
        for _ in range(RESAMPLES):
            rows = draw_rows(self.cell, self.n_units * self.n_classes, self.repeats, rng)
            rows = rows.reshape(self.n_units, -1)
            rows = rng.permuted(rows, axis=1) if shuffle else rows
            yield self.counts[rows.reshape(self.n_units, self.n_classes, -1)]

    def table(self, axis: dict, found: Sequence[NDArray], shuffled: Sequence[NDArray]) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "n_units": self.n_units,
                **axis,
                "accuracy": np.mean(found, axis=0),
                "sd": np.std(found, axis=0),
                "shuffled": np.mean(shuffled, axis=0),
                "shuffled_sd": np.std(shuffled, axis=0),
                "chance": 1 / self.n_classes,
                "n_conditions": self.n_classes,
                "repeats": self.repeats,
            }
        )


def _pool(recording: Recording, by: By, unit: NDArray, trial: NDArray, counts: NDArray) -> _TrialPool:
    conditions = conditions_of(recording, by, required=True)
    condition = np.where(np.isfinite(counts).all(axis=1), conditions.of_trial[trial], -1)
    found = repeats_by_unit(unit, condition, len(recording.units), len(conditions))
    kept, repeats = balanced_design([found])
    if not repeats:
        each = f"{MIN_REPEATS} trials each that hold the whole window"
        raise InputError(f"Decoding needs two conditions with {each}.")
    if kept.sum() > MAX_CLASSES:
        raise InputError(f"Decoding takes up to {MAX_CLASSES} conditions, and there are {kept.sum()}.")
    full = found[:, kept].min(axis=1) >= repeats
    label = np.where(full[unit], renumbered(condition, kept), -1)
    cell = cells_of(renumbered(unit, full), label, kept.sum())
    return _TrialPool(counts[cell >= 0], cell[cell >= 0], int(full.sum()), int(kept.sum()), repeats)


def _binned_pool(recording: Recording, window: Epoch, by: By, width: float) -> tuple[NDArray, _TrialPool]:
    require_overlap(recording, window)
    binned = aligned_counts(recording, window, width)
    return binned.times, _pool(recording, by, binned.unit, binned.trial, binned.counts)


def decode_over_time(
    recording: Recording, window: Epoch, by: By = None, width: float = 0.1, seed: int = 0
) -> pd.DataFrame:
    """For each bin, `accuracy` and its `sd` over ten draws of trials, and the same with `shuffled` labels.

    Conditions and units with too few trials are left out: `n_conditions` and `n_units` are those used.
    """
    times, pool = _binned_pool(recording, window, by, width)
    everyone = np.ones((1, pool.n_units))
    found = ([accuracy(cube, everyone)[0] for cube in pool.cubes(seed, shuffle)] for shuffle in (False, True))
    return pool.table({"time": times}, *found)


def decode_across_time(
    recording: Recording, window: Epoch, by: By = None, width: float = 0.1, seed: int = 0
) -> pd.DataFrame:
    """Accuracy with a row for each bin that was trained on, and a column for each that was tested."""
    times, pool = _binned_pool(recording, window, by, width)
    hits = np.zeros((len(times), len(times)))
    for cube in pool.cubes(seed):
        for test, classes, weights, offsets in _folds(cube):
            for trained in range(len(times)):
                scores = np.inner(weights[:, trained], test.reshape(-1, pool.n_units))
                scores += offsets[:, trained].sum(axis=1, keepdims=True)
                hits[trained] += _hits(scores.reshape(len(scores), len(test), -1), classes)
    shares = hits / (RESAMPLES * pool.n_classes * pool.repeats)
    return pd.DataFrame(shares, pd.Index(times, name="trained"), pd.Index(times, name="tested"))


def decode_by_unit_count(
    recording: Recording, epoch: str | Epoch, by: By = None, seed: int = 0
) -> pd.DataFrame:
    """As `decode_over_time`, from an epoch's rates, with a row for 1, 2, 4 ... units drawn at random."""
    rates = responses(recording, epoch, by)
    pool = _pool(recording, by, rates.unit, rates.trial, rates.rate[:, None])
    sizes, rng = doublings(pool.n_units), generator(seed, "subsets")
    size = np.tile(sizes, 20)

    def curves(shuffle: bool) -> list[NDArray]:
        everyone = np.ones((len(size), pool.n_units))
        found = [accuracy(cube, subsets(everyone, size, rng)) for cube in pool.cubes(seed, shuffle)]
        return list(np.reshape(found, (-1, len(sizes))))

    return pool.table({"n_units": sizes}, curves(False), curves(True))

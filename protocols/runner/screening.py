"""Finds the cells that a task modulates, as an experimenter does before recording."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch, index_at
from visuomotor.recordings.placement import Placement
from visuomotor.recordings.recording import Recording

# Each of the two tests gets half of it.
SIGNIFICANCE = 0.01
PARTS_OF_A_TRIAL = 5
LEAST_SPIKES = 10
MOST_AT_A_TIME, MOST_SCREENED = 5_000, 50_000
log = logging.getLogger(__name__)


def is_modulated(recording: Recording) -> NDArray[np.bool_]:
    """Whether each unit's rate differs between conditions or fifths of the trial, by Poisson statistics."""
    from scipy.stats import chisquare

    trials, starts = recording.trials, Epoch().bounds(recording.trials)[0]
    condition = (
        trials.groupby(list(recording.conditions), dropna=False).ngroup().to_numpy()
        if recording.conditions
        else 0 * trials.index.to_numpy()
    )
    order = np.argsort(starts)

    def differs(labels: NDArray[Any], counts: NDArray[Any], seconds: NDArray[Any]) -> bool:
        counts, seconds = (np.bincount(labels.ravel(), each.ravel()) for each in (counts, seconds))
        counts, seconds = counts[seconds > 0], seconds[seconds > 0]
        return (
            len(counts) > 1
            and chisquare(counts, counts.sum() * seconds / seconds.sum()).pvalue < SIGNIFICANCE / 2
        )

    found = np.zeros(len(recording.units), dtype=bool)
    for unit, spans in enumerate(recording.observed):
        if len(spikes := recording.spikes(unit)) >= LEAST_SPIKES:
            edges = np.linspace(spans[:, 0], spans[:, 1], PARTS_OF_A_TRIAL + 1, axis=1)
            counts, seconds = np.diff(index_at(spikes, edges)), np.diff(edges)
            trial = order[np.searchsorted(starts[order], spans[:, 0] + 1e-6) - 1]
            labels = np.broadcast_arrays(condition[trial][:, None], np.arange(PARTS_OF_A_TRIAL))
            found[unit] = any(differs(each, counts, seconds) for each in labels)
    return found


def responsive_depths(
    placement: Placement, record: Callable[[Sequence[NDArray[np.intp]]], Recording]
) -> tuple[list[NDArray[np.intp]], int]:
    """For each track, the depths of its first responsive cells; and how many cells were passed over.

    record: runs the experiment with the cells at these depths of each track.
    """
    wanted = np.array(placement.wanted)
    kept = [np.empty(0, np.intp) for _ in wanted]
    met, is_open = np.zeros_like(wanted), wanted > 0
    while is_open.any():
        # Each pass is a whole run, so it takes twice the cells that the yield so far asks for.
        found = np.array([len(each) for each in kept])
        more = (2 * (wanted - found) * (met + 2) // (found + 1)).clip(50, MOST_AT_A_TIME) * is_open
        # One cell is met again, so that no open track comes back empty.
        met -= is_open & (met > 0)
        recording = record([first + np.arange(count) for first, count in zip(met, more, strict=True)])
        track = np.zeros(len(recording.units), dtype=int)
        if placement.counts:
            # The open tracks' units follow one another, and each has a population of its own.
            track = np.flatnonzero(is_open)[pd.factorize(recording.units["population"])[0]]
        passed = is_modulated(recording)
        for number in np.flatnonzero(is_open):
            own = passed[track == number]
            kept[number] = np.union1d(kept[number], met[number] + np.flatnonzero(own))[: wanted[number]]
            met[number] += len(own)
            is_open[number] = (
                len(kept[number]) < wanted[number]
                and len(own) == more[number]
                and met[number] < MOST_SCREENED
            )
    for depths, count, tried in zip(kept, wanted, met, strict=True):
        if count and not len(depths):
            raise InputError(
                f"electrode.responsive: the task modulates none of the {tried:,} cells that were tried."
            )
        if len(depths) < count:
            log.warning(
                "The task modulates only %d of the %d cells that were tried, not %d.",
                len(depths),
                tried,
                count,
            )
    tried = [
        depths[-1] + 1 if 0 < len(depths) == count else all_met
        for depths, count, all_met in zip(kept, wanted, met, strict=True)
    ]
    return kept, int(sum(tried) - sum(map(len, kept)))

"""Equal numbers of trials for every unit and condition."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from visuomotor.analysis.conditions import cells_of, random_order

# A decoder needs two trials to train on and two to test with, and a split needs two in each half.
MIN_REPEATS = 4
MAX_TRIALS = 500


def repeats_by_unit(unit: NDArray, condition: NDArray, n_units: int, n_conditions: int) -> NDArray[np.intp]:
    """How many trials there are, as units × conditions."""
    cell = cells_of(unit, condition, n_conditions)
    return np.bincount(cell[cell >= 0], minlength=n_units * n_conditions).reshape(n_units, n_conditions)


def common_count(counts: Sequence[NDArray[np.intp]], most: int) -> int:
    """The number of trials to take from every unit of every sample; 0 if a sample has too few.

    It is the smallest count of any unit, apart from those under 70% of their sample's first decile.
    """
    for own in counts:
        enough = own[own >= MIN_REPEATS]
        if len(enough) == 0:
            return 0
        most = min(most, int(enough[enough >= 0.7 * np.quantile(enough, 0.1)].min()))
    return most


def balanced_design(repeats: Sequence[NDArray[np.intp]]) -> tuple[NDArray[np.bool_], int]:
    """The conditions that most units of every sample repeat often enough, and how many trials to take."""
    kept = np.all([np.median(each, axis=0) >= MIN_REPEATS for each in repeats], axis=0)
    if kept.sum() < 2:
        return kept, 0
    most = max(MIN_REPEATS, MAX_TRIALS // int(kept.sum()))
    return kept, common_count([each[:, kept].min(axis=1) for each in repeats], most)


def renumbered(labels: NDArray[np.intp], kept: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Number the kept labels from 0. All others, and those that were -1, become -1."""
    return np.where((labels >= 0) & kept[labels], np.cumsum(kept)[labels] - 1, -1)


def draw_rows(
    group: NDArray[np.intp], n_groups: int, count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """`count` different rows of each group in random order, as groups × count; -1 where rows run out."""
    ends = np.bincount(group + 1, minlength=n_groups + 1).cumsum()[:, None]
    places = ends[:-1] + np.arange(count)
    return np.where(places < ends[1:], random_order(group, rng).take(places, mode="clip"), -1)

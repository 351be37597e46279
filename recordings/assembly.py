"""Laying spikes and trials out on one clock."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.recordings.epochs import event_names, event_times
from visuomotor.recordings.recording import Recording

Times = NDArray[np.float64]
# Seconds between trials or files that are laid end to end, so that no smoothing reaches across.
GAP = 2.0


def rate_of(times: Times) -> float:
    """The sampling rate of timestamps that may have gaps; NaN if they do not advance."""
    step = np.median(np.diff(times)) if len(times) > 1 else 0
    return float(f"{1 / step:.9g}") if step > 0 else np.nan


def split_by_unit(unit: NDArray[Any], times: NDArray[Any], count: int) -> list[NDArray[Any]]:
    """Each unit's train, from every spike's unit row and time."""
    order = np.argsort(unit.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(times[order], np.cumsum(np.bincount(unit, minlength=count)))[:-1]


def end_to_end(low: Times, high: Times) -> Times:
    """What to add to each stretch so that they follow one another. Whole seconds keep any grid of bins."""
    lengths = np.ceil(high) - np.floor(low) + GAP
    return np.cumsum(lengths) - lengths - np.floor(low)


def shifted(trials: pd.DataFrame, offsets: Times | float) -> pd.DataFrame:
    return trials.assign(
        **{f"{name}_time": event_times(trials, name) + offsets for name in event_names(trials)}
    )


def spans_of(trials: pd.DataFrame) -> Times:
    return np.column_stack([trials[name].to_numpy(dtype=float) for name in ("start_time", "stop_time")])


def extent_of(part: Recording) -> tuple[float, float]:
    """The earliest and the latest time of anything in the recording."""
    times = [
        part.spike_times,
        spans_of(part.trials),
        *part.observed,
        *(s.times for s in part.signals.values()),
    ]
    ends = [end(each) for each in times if each.size for end in (np.min, np.max)]
    return min(ends, default=0.0), max(ends, default=0.0)


def intervals_of(trials: pd.DataFrame, own_trials: Sequence[NDArray[Any]]) -> list[Times]:
    """Units with the same trials share one array."""
    spans = spans_of(trials)
    shared = {rows.tobytes(): spans[rows] for rows in own_trials}
    return [shared[rows.tobytes()] for rows in own_trials]

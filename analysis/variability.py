"""How irregular spike trains are, and how counts vary from trial to trial."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.analysis.conditions import By, cells_of, conditions_of, group_sums, ratio
from visuomotor.analysis.rates import counted_windows, epoch_windows, per_unit, spans_to_indices
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import TIME_TOLERANCE, Epoch
from visuomotor.recordings.recording import Recording, Windows

MIN_INTERVALS = 10
COARSEST_RESOLUTION = 0.002
ISI_EDGES = np.geomspace(0.001, 10, 25)


def require_fine_times(recording: Recording) -> None:
    if (recording.resolution or 0) > COARSEST_RESOLUTION + TIME_TOLERANCE:
        raise InputError(
            f"Spikes are known only to bins of {1000 * (recording.resolution or 0):g} ms, "
            f"too coarse for intervals (the limit is {1000 * COARSEST_RESOLUTION:g} ms)."
        )


def _intervals(recording: Recording, windows: Windows) -> Iterator[tuple[NDArray, NDArray]]:
    """Each unit's intervals, and the window that holds each. Duplicate spikes count as one."""
    require_fine_times(recording)
    for own in recording.rows_by_unit(windows.unit):
        spike, window = spans_to_indices(windows.first[own], windows.last[own])
        intervals = np.diff(recording.spike_times.take(spike))
        kept = (intervals > TIME_TOLERANCE) & (window[1:] == window[:-1])
        yield intervals[kept], window[1:][kept]


def window_interval_statistics(recording: Recording, windows: Windows) -> dict[str, NDArray[np.float64]]:
    table = np.full((4, len(recording.units)), np.nan)
    for unit, (intervals, window) in enumerate(_intervals(recording, windows)):
        seams = np.flatnonzero(np.diff(window)) + 1
        pairs = len(intervals) - 1 - len(seams)
        table[0, unit] = len(intervals)
        if len(intervals) >= MIN_INTERVALS:
            table[1, unit] = intervals.std() / intervals.mean()
        if pairs >= MIN_INTERVALS:
            from elephant.statistics import cv2, lv

            # One call serves all trials. A zero between two trials makes two pairs, each of
            # which adds exactly 2 to the sum of CV2 and 3 to that of LV; those are taken off.
            joined, false_pairs = np.insert(intervals, seams, 0), 2 * len(seams)
            for row, measure, each in ((2, cv2, 2), (3, lv, 3)):
                total = measure(joined) * (pairs + false_pairs) - each * false_pairs
                table[row, unit] = max(total, 0) / pairs
    return {"n_intervals": table[0].astype(int), "cv": table[1], "cv2": table[2], "lv": table[3]}


def interval_statistics(recording: Recording, epoch: str | Epoch | None = None) -> pd.DataFrame:
    """Each unit's `n_intervals`, `cv`, `cv2` and `lv`, in an epoch or over all its recorded time.

    No interval or pair of intervals spans two windows. Fewer than ten of them give NaN.
    """
    return per_unit(recording, window_interval_statistics(recording, counted_windows(recording, epoch)))


def window_isi_shares(recording: Recording, windows: Windows, edges: NDArray = ISI_EDGES) -> NDArray:
    shares = np.full((len(recording.units), len(edges) - 1), np.nan)
    for unit, (intervals, _) in enumerate(_intervals(recording, windows)):
        if len(intervals):
            shares[unit] = np.histogram(intervals + TIME_TOLERANCE, edges)[0] / len(intervals)
    return shares


def isi_distribution(
    recording: Recording, epoch: str | Epoch | None = None, edges: NDArray = ISI_EDGES
) -> pd.DataFrame:
    """The share of each unit's intervals in each bin, as units × ranges of seconds."""
    return pd.DataFrame(
        window_isi_shares(recording, counted_windows(recording, epoch), edges),
        index=pd.Index(recording.units["unit"]),
        columns=pd.IntervalIndex.from_breaks(edges, closed="left"),
    )


def common_length(windows: Windows) -> float:
    """The length that 95% of the valid windows reach."""
    return float(np.quantile((windows.stop - windows.start)[windows.valid], 0.05, method="lower"))


def fano_of_windows(
    recording: Recording, windows: Windows, rows: NDArray, length: float, of_trial: NDArray
) -> NDArray:
    """Each unit's Fano factor in the first `length` of these rows. Conditions weigh by their n - 1."""
    start, n_units, size = windows.start[rows], len(recording.units), int(of_trial.max(initial=0)) + 1
    cut = recording.windows_between(windows.unit[rows], windows.trial[rows], start, start + length)
    powers = np.asarray(cut.last - cut.first, dtype=float)[:, None] ** np.arange(3)
    summed = group_sums(cells_of(cut.unit, of_trial[cut.trial], size), powers, n_units * size)
    n, sums, squares = summed.T.reshape(3, n_units, size)
    mean = sums / np.maximum(n, 1)
    return ratio((squares - sums * mean).sum(axis=1), (sums - mean).sum(axis=1))


def fano_factor(recording: Recording, epoch: str | Epoch, by: By = None) -> pd.DataFrame:
    """Each unit's `fano` within conditions, and the length `fano_window_s` of the window that was counted.

    Counts need windows of one length. An epoch that varies is cut to the length that 95% of trials reach.
    """
    windows = epoch_windows(recording, epoch)
    length = common_length(windows)
    rows = windows.valid & (windows.stop - windows.start > length - TIME_TOLERANCE)
    fano = fano_of_windows(recording, windows, rows, length, conditions_of(recording, by).of_trial)
    return per_unit(recording, {"fano": fano, "fano_window_s": round(length, 6)})

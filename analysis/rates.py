"""Spike counts and rates. Time in which a unit was not recorded is missing, never zero."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from visuomotor.analysis.conditions import By, conditions_of, group_sums, ratio
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import TIME_TOLERANCE, Epoch, event_times, index_at
from visuomotor.recordings.recording import Recording, Windows

MAX_BINS = 20_000


def per_unit(recording: Recording, columns: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """A table with a row for every unit, in the recording's order."""
    return pd.DataFrame({"unit": recording.units["unit"].to_numpy(), **columns})


def unit_batches(recording: Recording, values_per_trial: int) -> Iterator[tuple[slice, Recording]]:
    """Split the units into batches whose arrays, with so many values for each trial, stay small."""
    load = np.cumsum([len(rows) for rows in recording.unit_trials]) * values_per_trial
    cuts = [0, *np.flatnonzero(np.diff((load + recording.spike_index[1:]) // 4_000_000)) + 1, len(load)]
    for first, last in pairwise(cuts):
        yield slice(first, last), recording.select(units=np.arange(first, last)) if cuts[2:] else recording


def require_trials(recording: Recording) -> None:
    if len(recording.units) == 0:
        raise InputError("The recording has no units.")
    if len(recording.trials) == 0:
        raise InputError("The recording has no trial table, so it has no events. Give one with --trials.")


def _outside(recording: Recording, epoch: Epoch) -> InputError:
    for event in (epoch.start, epoch.stop):
        if np.isnan(event_times(recording.trials, event)).all():
            return InputError(f"No trial has the event '{event}'.")
    message = f"The window {epoch} lies outside the recorded time, or is empty, in every trial."
    aligned = align(recording, epoch.start)
    if np.isfinite(aligned.before).any():
        before, after = np.nanmedian(aligned.before), np.nanmedian(aligned.after)
        message += f" A typical trial was recorded from {before:.4g} to {after:.4g} s around {epoch.start}."
    return InputError(message)


def epoch_windows(recording: Recording, epoch: str | Epoch) -> Windows:
    """An epoch's windows. It is an error if no unit was recorded throughout any of them."""
    require_trials(recording)
    windows = recording.windows(epoch)
    if not windows.valid.any():
        raise _outside(recording, recording.epoch(epoch))
    return windows


def observed_windows(recording: Recording) -> Windows:
    """Every interval in which a unit was being recorded, as windows that belong to no trial."""
    unit = np.repeat(np.arange(len(recording.units)), [len(spans) for spans in recording.counted_time])
    start, stop = np.concatenate([np.empty((0, 2)), *recording.counted_time]).T
    # These windows include their end, since no other window could count a spike there.
    closed = recording.windows_between(unit, np.full(len(unit), -1), start, stop + 2 * TIME_TOLERANCE)
    return closed._replace(stop=stop, valid=stop > start)


def counted_windows(recording: Recording, epoch: str | Epoch | None) -> Windows:
    """An epoch's windows, or without one all recorded time."""
    return observed_windows(recording) if epoch is None else epoch_windows(recording, epoch)


def _indices(last: NDArray[np.intp], sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    index = (last - sizes.cumsum()).repeat(sizes)
    index += np.arange(len(index))
    return index


def spans_to_indices(first: NDArray[np.intp], last: NDArray[np.intp]) -> tuple[NDArray, NDArray]:
    """All of `first[k]:last[k]` end to end, and the k that each came from."""
    sizes = last - first
    return _indices(last, sizes), np.arange(len(sizes)).repeat(sizes)


def shifted_spikes(
    spikes: NDArray, first: NDArray[np.intp], last: NDArray[np.intp], zero: NDArray
) -> NDArray[np.float64]:
    """All of `spikes[first[k]:last[k]] - zero[k]` end to end."""
    sizes = last - first
    times = spikes.take(_indices(last, sizes))
    times -= zero.repeat(sizes)
    return times


def durations(windows: Windows) -> NDArray[np.float64]:
    """The windows' lengths, or 0 if not valid. They are rounded, so that equal counts give equal rates."""
    return np.where(windows.valid, windows.stop - windows.start, 0).round(9)


def window_rates(windows: Windows) -> NDArray[np.float64]:
    """The rate in each window, and NaN in those that are not valid."""
    return ratio(windows.last - windows.first, durations(windows))


def mean_rates(windows: Windows, n_units: int) -> NDArray[np.float64]:
    """Each unit's spikes over its time in the windows."""
    spikes = group_sums(windows.unit, (windows.last - windows.first) * windows.valid, n_units)
    return ratio(spikes, group_sums(windows.unit, durations(windows), n_units).round(8))


def epoch_rates(recording: Recording, epoch: str | Epoch, by: By = None) -> pd.DataFrame:
    """A row for each unit and each of its trials that holds the whole epoch, with the trial's condition.

    `unit_row` and `trial` are row numbers in the recording's tables.
    """
    windows = epoch_windows(recording, epoch)
    unit, trial = windows.unit[windows.valid], windows.trial[windows.valid]
    columns = conditions_of(recording, by).columns
    return pd.DataFrame(
        {column: recording.trials[column].to_numpy()[trial] for column in columns}
        | {
            "unit": recording.units["unit"].to_numpy()[unit],
            "unit_row": unit,
            "trial": trial,
            "count": (windows.last - windows.first)[windows.valid],
            "duration_s": durations(windows)[windows.valid],
            "rate_hz": window_rates(windows)[windows.valid],
        }
    )


class Aligned(NamedTuple):
    """An event's time for each unit and trial, and from when to when around it the unit was recorded."""

    unit: NDArray[np.intp]
    trial: NDArray[np.intp]
    time: NDArray[np.float64]
    before: NDArray[np.float64]
    after: NDArray[np.float64]


def align(recording: Recording, event: str) -> Aligned:
    require_trials(recording)
    times, found = event_times(recording.trials, event), {}
    for spans, rows in zip(recording.observed, recording.unit_trials, strict=True):
        if id(spans) not in found:
            span = np.minimum(index_at(spans[:, 1], times[rows]), len(spans) - 1)
            found[id(spans)] = np.array([times[rows], *(spans[span].T - times[rows])])
    return Aligned(*recording.unit_trial_rows(), *np.hstack([found[id(each)] for each in recording.observed]))


def _align_window(recording: Recording, window: Epoch) -> Aligned:
    if window.start != window.stop:
        raise InputError(f"A time course hangs on one event, but {window} has two. Use Epoch.around.")
    return align(recording, window.start)


def require_overlap(recording: Recording, window: Epoch) -> None:
    aligned = _align_window(recording, window)
    if not ((aligned.before < window.stop_offset) & (aligned.after > window.start_offset)).any():
        raise _outside(recording, window)


def recorded_part(recording: Recording, aligned: Aligned, start: float, stop: float) -> Windows:
    """The part of a window around the event in which each unit was being recorded."""
    first = aligned.time + np.clip(aligned.before, start, stop)
    last = aligned.time + np.clip(aligned.after, start, stop)
    return recording.windows_between(aligned.unit, aligned.trial, first, last)


def aligned_spikes(recording: Recording, window: Epoch) -> pd.DataFrame:
    """A row for each spike in the window, with `unit`, `unit_row`, `trial`, and `time` from the event."""
    require_overlap(recording, window)
    aligned = align(recording, window.start)
    windows = recorded_part(recording, aligned, window.start_offset, window.stop_offset)
    spike, row = spans_to_indices(windows.first, windows.last)
    unit, time = aligned.unit[row], recording.spike_times[spike] - aligned.time[row]
    names = recording.units["unit"].to_numpy()[unit]
    return pd.DataFrame({"unit": names, "unit_row": unit, "trial": aligned.trial[row], "time": time})


def bin_centres(window: Epoch, width: float, step: float | None = None) -> NDArray[np.float64]:
    """The middles of the bins that fit in the window whole."""
    step = width if step is None else step
    room = window.stop_offset - window.start_offset - width + TIME_TOLERANCE
    if not (width > 0 and step > 0 and 0 <= room / step < MAX_BINS):
        raise InputError(f"The window {window} must hold 1 to {MAX_BINS:,} bins of {width:g} s.")
    return np.round(window.start_offset + width / 2 + step * np.arange(int(room / step) + 1), 10)


class Binned(NamedTuple):
    """Counts, as rows of `Recording.windows` × bins; NaN where the unit was not recorded throughout a bin."""

    unit: NDArray[np.intp]
    trial: NDArray[np.intp]
    times: NDArray[np.float64]
    counts: NDArray[np.float32]


def _step_counts(spikes: NDArray, starts: NDArray, step: float, n: int) -> NDArray[np.intp]:
    """Counts as starts × n steps. Placing each spike is several times quicker than searching each edge."""
    bounds = starts.repeat(2)
    bounds[1::2] += n * step
    first, last = index_at(spikes, bounds).reshape(-1, 2).T
    if n == 1:
        return (last - first)[:, None]
    places = shifted_spikes(spikes, first, last, starts - TIME_TOLERANCE - n * step * np.arange(len(starts)))
    places *= 1 / step
    return np.bincount(places.astype(np.intp), minlength=len(starts) * n)[: len(starts) * n].reshape(-1, n)


def aligned_counts(recording: Recording, window: Epoch, width: float, step: float | None = None) -> Binned:
    """Spike counts in bins around an event. Bins overlap if their `width` is several `step`s."""
    aligned, times = _align_window(recording, window), bin_centres(window, width, step)
    step = step or width
    steps = round(width / step)
    if abs(steps * step - width) > TIME_TOLERANCE:
        raise InputError(f"A width of {width:g} s must be a whole number of steps of {step:g} s.")
    counts = np.empty((len(aligned.unit), len(times)), dtype=np.float32)
    starts = aligned.time + window.start_offset
    for unit, own in enumerate(recording.rows_by_unit(aligned.unit)):
        found = _step_counts(recording.spikes(unit), starts[own], step, len(times) + steps - 1)
        counts[own] = found[:, : len(times)]
        for later in range(1, steps):
            counts[own] += found[:, later : later + len(times)]
    opens, closes = times - width / 2 + TIME_TOLERANCE, times + width / 2 - TIME_TOLERANCE
    cut = np.flatnonzero(~((aligned.before <= opens[0]) & (aligned.after >= closes[-1])))
    whole = (aligned.before[cut, None] <= opens) & (aligned.after[cut, None] >= closes)
    counts[cut] = np.where(whole, counts[cut], np.nan)
    return Binned(aligned.unit, aligned.trial, times, counts)

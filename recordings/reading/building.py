"""From what a reader found to a Recording: one clock, and the time in which each unit was recorded."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.assembly import end_to_end, intervals_of, shifted, spans_of, split_by_unit
from visuomotor.recordings.epochs import TIME_TOLERANCE
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.trial_table import (
    FIRST_SPIKE,
    LAST_SPIKE,
    Times,
    from_columns,
    read_trials,
)
from visuomotor.recordings.recording import Recording, merge_intervals

MAX_SPIKES = 200_000_000
MAX_SIGNAL_VALUES = 100_000_000
# Silence counts as recorded until the units together would have fired this many spikes in it.
_IMPLAUSIBLE_SILENCE = 200
# Puts the last spike inside a half-open interval that it ends.
_JUST_AFTER = 100 * TIME_TOLERANCE


def check_spike_count(count: float, source: Source) -> None:
    if count > MAX_SPIKES:
        raise InputError(f"{source.path.name} has {count:,.0f} spikes, and the limit is {MAX_SPIKES:,}.")


def signals_to_read(sizes: dict[str, int], source: Source) -> list[str]:
    """The signals that the mapping names, or else the smallest ones up to the limit."""
    limit = f"the limit of {MAX_SIGNAL_VALUES:,} signal values a file"
    if source.map.signals is not None:
        for name in set(source.map.signals) - set(sizes):
            raise unknown("signal", name, sizes)
        if sum(sizes[name] for name in source.map.signals) > MAX_SIGNAL_VALUES:
            raise InputError(f"The signals {', '.join(source.map.signals)} exceed {limit}.")
        return list(source.map.signals)
    totals = pd.Series(sizes, dtype=float).sort_values(kind="stable").cumsum()
    if left_out := list(totals.index[totals > MAX_SIGNAL_VALUES]):
        source.notes.append(f"Signals left out for {limit}: {', '.join(left_out)}.")
    return [name for name in sizes if name not in left_out]


def spike_bounds(trial: NDArray[Any], times: Times, count: int) -> dict[str, Times]:
    """Where each trial's spikes begin and end; NaN if it has none."""
    first, last = np.full((2, count), np.nan)
    np.fmin.at(first, trial, times)
    np.fmax.at(last, trial, times)
    return {FIRST_SPIKE: first, LAST_SPIKE: last + _JUST_AFTER}


def from_trials(
    unit: NDArray[Any],
    trial: NDArray[Any],
    times: Times,
    units: pd.DataFrame,
    trials: pd.DataFrame,
    own_trials: Sequence[NDArray[Any]] | None = None,
    **fields: Any,
) -> Recording:
    """Lay trials that each have their own clock end to end. `times` is changed in place.

    `unit` and `trial` are each spike's rows. `own_trials` lists each unit's trials; by default it has all.
    """
    bounds = spike_bounds(trial, times, len(trials))
    low, high = spans_of(trials).T
    offsets = end_to_end(np.fmin(low, bounds[FIRST_SPIKE]), np.fmax(high, bounds[LAST_SPIKE]))
    times += offsets[trial]
    trials = shifted(trials, offsets)
    trains = split_by_unit(unit, times, len(units))
    observed = intervals_of(trials, own_trials) if own_trials else [spans_of(trials)] * len(units)
    return Recording.from_trains(trains, observed, units=units, trials=trials, **fields)


def from_session(
    trains: Sequence[Times],
    units: pd.DataFrame,
    trials: pd.DataFrame | None,
    source: Source,
    observed: Sequence[Times] | None = None,
    **fields: Any,
) -> Recording:
    """From spikes and trials on one clock. Without `observed`, it is worked out from the spikes."""
    if observed is None:
        spans = np.empty((0, 2)) if trials is None else spans_of(trials)
        observed = [_recorded_time(trains, spans, source)] * len(trains)
    return Recording.from_trains(trains, observed, units=units, trials=trials, **fields)


def session_trials(trains: Sequence[Times], source: Source, assumed_unit: str = "s") -> pd.DataFrame:
    """The table of `--trials`, for spikes that lie on the session's clock."""
    trials = from_columns(read_trials(source), source, assumed_unit=assumed_unit)
    first, last = _extent(trains)
    check_scale(last - first, np.ptp(spans_of(trials)), source)
    if len(trials) > 1 and trials.start_time.nunique() == 1:
        raise InputError(
            f"Every trial in {source.map.trials} starts at the same time, but the spikes of "
            f"{source.path.name} lie on one clock. Give the trials' times on that clock."
        )
    return trials


def check_scale(spikes: float, trials: float, source: Source) -> None:
    """Refuse spikes and trials whose lengths differ as seconds and milliseconds would."""
    if source.map.time_unit is None and spikes > 0 and trials > 0 and not 1 / 200 < spikes / trials < 200:
        raise source.needs(
            f"its spikes span {spikes:g} s and its trials {trials:g} s, so their time units may differ",
            'time_unit = "ms"   # of the columns whose names do not end in _s or _ms',
        )


def _extent(trains: Sequence[Times]) -> tuple[float, float]:
    ends = [end(train) for train in trains if len(train) for end in (np.min, np.max)]
    return (min(ends), max(ends)) if ends else (np.nan, np.nan)


def _recorded_time(trains: Sequence[Times], trials: Times, source: Source) -> Times:
    """A file that has no spikes between its trials was recorded in the trials alone."""
    first, last = _extent(trains)
    spans = merge_intervals(trials)
    if not np.isfinite(first):
        return spans
    total = sum(map(len, trains))
    slack = max(last - first, 1.0) / total * _IMPLAUSIBLE_SILENCE
    beyond = (trials[:, 0] > last + slack) | (trials[:, 1] < first - slack)
    if len(trials) and (beyond.all() or trials.min() > last or trials.max() < first):
        raise InputError(
            f"The trials ({trials.min():g} to {trials.max():g} s) and the spikes of {source.path.name} "
            f"({first:g} to {last:g} s) do not overlap. Check their clock and time unit."
        )
    if beyond.any():
        source.notes.append(f"{beyond.sum()} trials lie far outside the spikes, and count as not recorded.")
        spans = merge_intervals(trials[~beyond])
    if len(spans) and source.map.observed != "session":
        edges = (spans + [-TIME_TOLERANCE, TIME_TOLERANCE]).ravel()
        outside = sum(np.count_nonzero(np.searchsorted(edges, train) % 2 == 0) for train in trains)
        gaps = np.ptp(spans) - np.diff(spans).sum()
        if source.map.observed or outside <= 0.01 * total * gaps / max(np.ptp(spans), TIME_TOLERANCE):
            if not source.map.observed:
                source.notes.append(
                    "The file has no spikes between its trials, so only the trials count as recorded."
                )
            return spans
    whole = np.array([[spans.min(initial=first), spans.max(initial=last + _JUST_AFTER)]])
    if not source.map.observed:
        source.notes.append(
            f"The file does not say when units were recorded: all count as recorded from {whole[0, 0]:g} to "
            f"{whole[0, 1]:g} s."
        )
    return whole

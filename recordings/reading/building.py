"""From what a reader found to a Recording: one clock, and the time in which each unit was recorded."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.assembly import Times, end_to_end, intervals_of, shifted, spans_of, split_by_unit
from visuomotor.recordings.epochs import TIME_TOLERANCE
from visuomotor.recordings.reading import checks
from visuomotor.recordings.reading.events import FIRST_SPIKE, LAST_SPIKE
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.trial_table import from_columns, read_trials
from visuomotor.recordings.recording import Recording, merge_intervals, without

MAX_SPIKES = 200_000_000
MAX_SIGNAL_VALUES = 100_000_000
# Silence counts as recorded until the units together would have fired this many spikes in it.
_IMPLAUSIBLE_SILENCE = 200
_SAMPLED_SPIKES = 200_000
# Puts the last spike inside a half-open interval that it ends.
_JUST_AFTER = 100 * TIME_TOLERANCE


def check_spike_count(count: float, source: Source) -> None:
    if count > MAX_SPIKES:
        raise InputError(f"{source.path.name} has {count:,.0f} spikes, and the limit is {MAX_SPIKES:,}.")


def signals_to_read(sizes: dict[str, int], source: Source) -> list[str]:
    """The signals that the mapping names, or else the smallest ones up to the limit."""
    limit = f"the limit of {MAX_SIGNAL_VALUES:,} signal values a file"
    source.holds("signal", {name: f"{size:,} values" for name, size in sizes.items()})
    if source.map.signals is not None:
        for name in set(source.map.signals) - set(sizes):
            raise unknown("signal", name, sizes)
        if sum(sizes[name] for name in source.map.signals) > MAX_SIGNAL_VALUES:
            raise InputError(f"The signals {', '.join(source.map.signals)} exceed {limit}.")
        return list(source.map.signals)
    totals = pd.Series(sizes, dtype=float).sort_values(kind="stable").cumsum()
    if left_out := list(totals.index[totals > MAX_SIGNAL_VALUES]):
        source.leaves_out("signal", left_out, f"beyond {limit}")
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
    own_trials: Sequence[NDArray[Any]],
    covered: Sequence[Times] | None = None,
    **fields: Any,
) -> Recording:
    """Lay trials that each have their own clock end to end. `times` is changed in place.

    `unit` and `trial` are each spike's rows. `own_trials` lists each unit's trials. It was recorded from the
    start to the stop of each, unless `covered` gives other spans for them.
    """
    bounds = spike_bounds(trial, times, len(trials))
    low, high = spans_of(trials).T
    low, high = np.fmin(low, bounds[FIRST_SPIKE]), np.fmax(high, bounds[LAST_SPIKE])
    for rows, spans in zip(own_trials, covered or (), strict=False):
        low[rows], high[rows] = np.fmin(low[rows], spans[:, 0]), np.fmax(high[rows], spans[:, 1])
    offsets = end_to_end(low, high)
    times += offsets[trial]
    trials = shifted(trials, offsets)
    trains = split_by_unit(unit, times, len(units))
    if covered is None:
        observed = intervals_of(trials, own_trials)
    else:
        observed = shared(
            [spans + offsets[rows, None] for rows, spans in zip(own_trials, covered, strict=True)]
        )
    return Recording.from_trains(trains, observed, units=units, trials=trials, **fields)


def shared(observed: Sequence[Times]) -> list[Times]:
    """Units with the same intervals get one array, which makes counting quicker."""
    found: dict[bytes, Times] = {}
    return [found.setdefault(spans.tobytes(), spans) for spans in observed]


def from_session(
    trains: Sequence[Times],
    units: pd.DataFrame,
    trials: pd.DataFrame | None,
    source: Source,
    observed: Sequence[Times] | None = None,
    **fields: Any,
) -> Recording:
    """From spikes and trials on one clock. Without `observed`, it is worked out from the spikes."""
    spans = np.empty((0, 2)) if trials is None else spans_of(trials)
    if observed is None:
        observed = [recorded_time(trains, spans, source)] * len(trains)
    return Recording.from_trains(trains, observed, units=units, trials=trials, **fields)


def session_trials(trains: Sequence[Times], source: Source, assumed_unit: str | None = "s") -> pd.DataFrame:
    """The table of `--trials`, for spikes that lie on the session's clock."""
    return on_one_clock(read_trials(source), source, assumed_unit)


def on_one_clock(table: pd.DataFrame, source: Source, assumed_unit: str | None) -> pd.DataFrame:
    """The trials of a table, for spikes that do not name their trial."""
    trials = from_columns(table, source, assumed_unit=assumed_unit)
    file = table.attrs.get("source", "the table of trials")
    if len(trials) > 1 and trials.start_time.nunique() == 1:
        raise InputError(
            f"Every trial in {file} starts at the same time, but the spikes of "
            f"{source.path.name} lie on one clock. Give the trials' times on that clock."
        )
    for key in ("animal", "recording"):
        # Sessions that each start at 0 would all be laid over the same spikes.
        if key in trials and trials[key].nunique() > 1 and not trials.start_time.is_monotonic_increasing:
            raise InputError(
                f"{file} holds the trials of more than one {key}, but the spikes of {source.path.name} "
                "lie on one clock. Save the trials of each on their own."
            )
    return trials


def _extent(trains: Sequence[Times]) -> tuple[float, float]:
    ends = [float(end(train)) for train in trains if len(train) for end in (np.min, np.max)]
    return (min(ends), max(ends)) if ends else (np.nan, np.nan)


def recorded_time(trains: Sequence[Times], trials: Times, source: Source) -> Times:
    """A file that has no spikes between its trials was recorded in the trials alone."""
    first, last = _extent(trains)
    checks.check_clocks(first, last, sum(map(len, trains)), trials, source)
    spans = merge_intervals(trials)
    if not np.isfinite(first):
        return spans
    stated = None if source.map.observed == "while firing" else source.map.observed
    interval = max(last - first, 1.0) / sum(map(len, trains))
    slack = interval * _IMPLAUSIBLE_SILENCE
    beyond = np.zeros(len(trials), dtype=bool)
    # Where the recording ends before the trials do, it ends soon after its last spike.
    if (trials[:, 0] > last + slack).any():
        beyond |= trials[:, 0] > last
        spans = without(spans, np.array([[min(trials[beyond, 0].min(), last + 10 * interval), np.inf]]))
    if (early := trials[:, 1] < first - slack).any():
        beyond |= (early := trials[:, 1] < first)
        spans = without(spans, np.array([[-np.inf, max(trials[early, 1].max(), first - 10 * interval)]]))
    if beyond.any():
        source.notes.append(f"{beyond.sum()} trials lie far outside the spikes, and count as not recorded.")
    if len(spans) and stated != "session":
        if stated:
            return spans
        if (around := _around_trials(trains, spans)) is not None:
            source.notes.append(
                "The file has no spikes between its trials, so only the trials count as recorded."
            )
            return around
    whole = np.array([[spans.min(initial=first), spans.max(initial=last + _JUST_AFTER)]])
    if not stated:
        source.notes.append(
            f"The file does not say when units were recorded: all count as recorded from {whole[0, 0]:g} to "
            f"{whole[0, 1]:g} s."
        )
    return whole


def _around_trials(trains: Sequence[Times], spans: Times) -> Times | None:
    """The trials with any margin of spikes that they have, if the time between them is empty."""
    # A sample of the spikes is enough, and needs little memory.
    step = 1 + sum(map(len, trains)) // _SAMPLED_SPIKES
    sample = np.concatenate([train[::step] for train in trains])
    edges = (spans + [-TIME_TOLERANCE, TIME_TOLERANCE]).ravel()
    outside = np.sort(sample[np.searchsorted(edges, sample) % 2 == 0])
    total, count = len(sample), len(outside)
    gaps = spans.ravel()[1:-1].reshape(-1, 2)
    lengths = np.diff(gaps)[:, 0]
    if count <= 0.01 * total * lengths.sum() / max(np.ptp(spans), TIME_TOLERANCE):
        return spans
    # A few gaps may hold trials that the table lacks.
    begin, end = np.searchsorted(outside, [gaps[:, 0] + 0.4 * lengths, gaps[:, 1] - 0.4 * lengths])
    empty = begin == end
    rate = (total - count) / max(np.diff(spans).sum(), TIME_TOLERANCE)
    due = -np.expm1(-rate * 0.2 * lengths).sum()
    if due < max(8, 0.6 * len(gaps)) or np.count_nonzero(~empty) > due / 4:
        return None
    padded = np.r_[-np.inf, outside, np.inf]
    lag, lead = padded[begin] - gaps[:, 0], gaps[:, 1] - padded[end + 1]
    lead, lag = (max(np.quantile(each[empty].clip(0), 0.75), 0) for each in (lead, lag))
    return merge_intervals(spans + [-lead, lag])

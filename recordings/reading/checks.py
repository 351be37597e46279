"""The checks that hold for any format: times that do not fit each other would give wrong rates."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.units import amount
from visuomotor.recordings.assembly import Times, spans_of
from visuomotor.recordings.epochs import TIME_TOLERANCE, event_names, event_times, index_at
from visuomotor.recordings.reading.silences import FEW_SPIKES, MISSED_SPIKES, with_silences_settled
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

# Above this share, repeated spike times point to rows that were written twice.
_SUSPICIOUS_DUPLICATES = 0.2
# Fewer spikes or trials than these say little about a file's time unit.
_MANY_SPIKES, _MANY_TRIALS = 200, 10
# Mean rates in spikes/s that no set of units has, unless its times are out by a factor of 1,000.
_SLOWEST, _FASTEST = 0.1, 1500.0
# Seconds.
_SHORTEST_TRIAL, _EVENT_MARGIN = 0.02, 2.0
# What labs write for an event that did not happen.
_PLACEHOLDERS = (0, -1, -99, -999, -9999)


def check_scale(spikes: float, trials: float, n_spikes: int, n_trials: int, source: Source) -> None:
    """Refuse spikes and trials whose lengths, in seconds, differ as two time units would."""
    limit = 20 if n_spikes >= _MANY_SPIKES and n_trials >= _MANY_TRIALS else 200
    if spikes > 0 and trials > 0 and not 1 / limit < spikes / trials < limit:
        spike_unit, trial_unit = ("ms", "s") if spikes > trials else ("s", "ms")
        source.doubts(
            "time units",
            f"its spikes span {spikes:g} s and its trials {trials:g} s, so their time units may differ, "
            "or only one of them counts from each trial",
            f'spike_time_unit = "{spike_unit}"',
            f'trial_time_unit = "{trial_unit}"',
        )


def check_trial_length(lengths: Times, file: str, source: Source) -> None:
    typical = np.median(lengths) if len(lengths) else 0
    if 0 < typical < _SHORTEST_TRIAL and not source.is_ours:
        source.doubts(
            "time units",
            f"the trials of {file} would last {1000 * typical:.2g} ms, so their times seem to be seconds",
            'trial_time_unit = "s"   # a column can also say its own unit, as in start_s',
        )


def check_event_unit(name: str, values: Times, per_second: float, source: Source) -> None:
    """An event at 0.25 to 0.4 ms from its zero is one at 0.25 to 0.4 s."""
    known = values[np.isfinite(values)]
    if per_second > 1 and (known % 1).any() and abs(known).max() / per_second < _SHORTEST_TRIAL / 2:
        source.doubts(
            "time units",
            f"'{name}' would never be more than {1000 * abs(known).max() / per_second:.2g} ms from its zero, "
            "so its times seem to be seconds",
            'trial_time_unit = "s"',
        )


def check_clocks(first: float, last: float, n_spikes: int, trials: Times, source: Source) -> None:
    """For spikes from `first` to `last` that are to lie on one clock with the trials."""
    source.clocks_checked = True
    if not n_spikes or not len(trials):
        return
    begin, end = trials.min(), trials.max()
    check_scale(last - first, end - begin, n_spikes, len(trials), source)
    # A shift leaves trials without spikes at one end, and spikes without trials at the other.
    slack = max(last - first, 1.0) / n_spikes * MISSED_SPIKES
    late, early = min(end - last, begin - first), min(first - begin, last - end)
    apart = begin > last or end < first
    empty = (trials[:, 0] > last + slack) | (trials[:, 1] < first - slack)
    bare = max(end - last, first - begin)
    if apart or (empty.any() and max(late, early) > bare / 2) or (len(trials) > 3 and empty.mean() > 0.75):
        shift = (source.map.trial_offset or 0) + first - begin
        source.doubts(
            "clocks",
            f"its trials ({begin:g} to {end:g} s) and its spikes ({first:g} to {last:g} s) "
            f"{'do not overlap' if apart else 'overlap only in part'}, so their clocks may differ",
            f"trial_offset = \"{shift:.0f} s\"   # roughly; give the trials' zero on the spikes' clock",
        )


def check_one_clock(recording: Recording, source: Source) -> None:
    if len(times := recording.spike_times):
        check_clocks(times.min(), times.max(), len(times), spans_of(recording.trials), source)


def check_in_trials(trial: NDArray[Any], times: Times, trials: pd.DataFrame, source: Source) -> None:
    """For spikes that name their trial. A margin of spikes around every trial is harmless; a shift is not."""
    source.clocks_checked = True
    if not len(times):
        return
    spans = spans_of(trials)
    start, stop = spans.T
    before, after = start[trial] - times, times - stop[trial]
    outside = [side[side > TIME_TOLERANCE] for side in (before, after)]
    count = sum(map(len, outside))
    is_shifted = False
    for beyond, other_side in zip(outside, (after, before), strict=True):
        if len(beyond):
            # Spikes that spill over one end must not leave the other end bare.
            reach = np.quantile(beyond, 0.9)
            width = min(reach, np.median(stop - start)) / 2
            due = len(beyond) * width / reach
            there = np.count_nonzero((other_side <= TIME_TOLERANCE) & (other_side > -width))
            is_shifted |= due >= 10 and there < due / 10
    fired = np.bincount(trial, minlength=len(spans)) > 0
    held = (
        np.bincount(trial[(before <= TIME_TOLERANCE) & (after <= TIME_TOLERANCE)], minlength=len(spans)) > 0
    )
    astray = fired & ~held
    # Each such trial would count as silent, though it has many spikes.
    lost = astray & (
        np.bincount(trial, minlength=len(spans)) * (stop - start) >= FEW_SPIKES * np.median(stop - start)
    )
    if is_shifted or count > 0.8 * len(times) or 2 * astray.sum() > fired.sum() or lost.any():
        source.doubts(
            "spikes outside trials",
            f"{count:,} of its {len(times):,} spikes lie outside their trials, so they may count from "
            "another zero than the trials do",
            *_lines_to_fit(trial, times, trials, source),
        )


def _lines_to_fit(trial: NDArray[Any], times: Times, trials: pd.DataFrame, source: Source) -> list[str]:
    """The event from which the spikes would fit their trials, or else other bounds for the trials."""
    start, stop = spans_of(trials)[trial].T
    shares = {}
    for name in () if source.map.spikes_from else event_names(trials):
        moved = times + event_times(trials, name)[trial]
        shares[name] = np.mean((moved >= start - TIME_TOLERANCE) & (moved <= stop + TIME_TOLERANCE))
    best = max(shares, key=lambda name: shares[name], default=None)
    if best and shares[best] > 0.6:
        return [f'spikes_from = "{best}"   # the event of each trial from which its spike times count']
    return [
        '# spikes_from = "EVENT"   # if they count from an event of their trial',
        *("[events]", 'start = "first spike"   # or { offset = "-1 s" }', 'stop = "last spike"'),
    ]


def placeholders(name: str, values: Times, times: Times, spans: Times, source: Source) -> NDArray[np.bool_]:
    """The trials in which an event's value only says that it did not happen.

    `values` are as in the file, and `times` are seconds on the clock of the trials' `spans`.
    """
    missing = np.zeros(len(values), dtype=bool)
    start, stop = spans.T
    for value in _PLACEHOLDERS:
        hit = values == value
        others = np.isfinite(values) & ~hit
        if not hit.any() or not others.any():
            continue
        known = values[others]
        # On the session's clock, times only rise.
        falls_back = len(known) > 2 and (np.diff(known) > 0).all() and hit[others.argmax() :].any()
        rises_far = falls_back and np.ptp(times[others]) > np.nanmedian((stop - start)[others])
        fit = ~((times < start - TIME_TOLERANCE) | (times > stop + TIME_TOLERANCE))
        if known.min() > value and (rises_far or (not fit[hit].all() and fit[others].mean() > 0.9)):
            missing |= hit
            source.notes.append(
                f"'{name}' is {value} in {amount(int(hit.sum()), 'trial')}, which so lack that event."
            )
        elif value == 0 and name not in ("start", "stop") and fit[others].mean() > 0.9:
            usual = (times - start)[others] - (times - start)[hit][0]
            if known.min() > 0 and usual.min() > np.median(usual) / 4 > 0:
                raise source.needs(
                    f"'{name}' is 0 in {amount(int(hit.sum()), 'trial')}, which may mean that it is missing",
                    "no_event = [0]   # or [], if 0 is a time",
                )
    return missing


def far_from_trial(times: Times, spans: Times) -> NDArray[np.bool_]:
    start, stop = spans.T
    margin = np.maximum(stop - start, _EVENT_MARGIN)
    return (times < start - margin) | (times > stop + margin)


def checked(recording: Recording, source: Source) -> Recording:
    """What is asked of every recording that another program wrote, once its conditions are known."""
    if not source.clocks_checked:
        check_one_clock(recording, source)
    _check_rates(recording, source)
    recording = with_silences_settled(recording, source)
    counted = sum(
        np.diff(index_at(recording.spikes(unit), spans + [0, 2 * TIME_TOLERANCE])).sum()
        for unit, spans in enumerate(recording.observed)
    )
    if (rest := len(recording.spike_times) - counted) > 0:
        source.notes.append(
            f"Outside the time that counts as recorded, and so in no rate: {amount(int(rest), 'spike')}."
        )
    return recording


def _check_rates(recording: Recording, source: Source) -> None:
    seconds = np.array([np.diff(spans).sum() for spans in recording.observed])
    rates = np.diff(recording.spike_index)[seconds > 0] / seconds[seconds > 0]
    if len(recording.spike_times) < _MANY_SPIKES or not len(rates):
        return
    if rates.max() < _SLOWEST or np.median(rates) > _FASTEST:
        source.doubts(
            "time units",
            f"its units would fire {np.median(rates):.2g} spikes/s, so its time unit seems wrong",
            *(f'{key}_time_unit = "{"ms" if rates.max() < _SLOWEST else "s"}"' for key in ("spike", "trial")),
        )


def with_duplicates_settled(recording: Recording, source: Source) -> Recording:
    """Keep and report repeated spike times, or drop them if the mapping says so."""
    times, starts = recording.spike_times, recording.spike_index
    repeated = np.zeros(len(times), dtype=bool)
    np.equal(times[1:], times[:-1], out=repeated[1:])
    repeated[starts[starts < len(times)]] = False
    count = np.count_nonzero(repeated)
    resolution = source.map.resolution or recording.resolution or 0
    if source.map.duplicates == "drop" and count:
        source.notes.append(f"{count:,} repeated spike times were dropped.")
        index = starts - np.searchsorted(np.flatnonzero(repeated), starts)
        return replace(recording, spike_times=times[~repeated], spike_index=index)
    is_binned = source.map.variables.spike_counts or source.map.variables.spike_rates
    if count and source.map.duplicates is None and resolution <= 0.001 and not is_binned:
        if count > max(_SUSPICIOUS_DUPLICATES * len(times), 10):
            raise source.needs(
                f"{count:,} of {len(times):,} spikes repeat a time of their unit, and may be listed twice",
                'duplicates = "drop"   # or "keep"',
            )
        source.notes.append(
            f'{count:,} spikes repeat a time of their unit. They count; see duplicates = "drop".'
        )
    return recording

"""From spikes that name their trial to a Recording, whichever clock the trials are on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.recordings.assembly import Times, intervals_of, spans_of, split_by_unit
from visuomotor.recordings.epochs import TIME_TOLERANCE, event_times
from visuomotor.recordings.reading import building, checks
from visuomotor.recordings.reading.events import FIRST_BIN, FIRST_SPIKE, LAST_BIN, LAST_SPIKE
from visuomotor.recordings.reading.mapping import Event
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.trial_table import from_columns
from visuomotor.recordings.recording import Recording


@dataclass
class TrialSpikes:
    """For each spike: its time in seconds, and its rows in `units` and in `table`, the trials as typed.

    own: each unit's rows of `table`.
    apart: whether the trials belong to different units or sessions, whose clocks have nothing in common.
    covered: for binned spikes, the span of the bins in each of a unit's own trials.
    """

    times: Times
    unit: NDArray[Any]
    trial: NDArray[Any]
    units: pd.DataFrame
    table: pd.DataFrame
    own: Sequence[NDArray[Any]]
    apart: bool = False
    covered: Sequence[Times] | None = None


def assembled(spikes: TrialSpikes, source: Source, time_unit: str | None, **fields: Any) -> Recording:
    """`time_unit` is taken for the trials' times where nothing gives theirs."""
    bounds, defaults = _bounds(spikes, source)
    trials = from_columns(
        spikes.table, source, assumed_unit=time_unit, defaults=defaults, spike_bounds=bounds
    )
    if source.map.spikes_from:
        zero = pd.Series(event_times(trials, source.map.spikes_from), trials.index).dropna()
        lacking = trials.index.difference(zero.index)
        source.leaves_out("trial", (f"row {row}" for row in lacking), f"no {source.map.spikes_from}")
        trials = trials.loc[zero.index]
    if len(trials) < len(spikes.table):
        _keep(spikes, trials.index.get_indexer(spikes.table.index))
    unit, trial, times, own, covered = spikes.unit, spikes.trial, spikes.times, spikes.own, spikes.covered
    if source.map.spikes_from:
        times += zero.to_numpy()[trial]
        covered = covered and [
            spans + zero.to_numpy()[rows, None] for rows, spans in zip(own, covered, strict=True)
        ]

    start, stop = spans_of(trials).T
    longest = np.nanmax(bounds[LAST_SPIKE] - bounds[FIRST_SPIKE]) if len(times) > len(trials) else 0
    checks.check_scale(longest, np.quantile(stop - start, 0.9), len(times), len(trials), source)
    checks.check_in_trials(trial, times, trials, source)
    # Bins count from each trial's own zero, unless they were just moved to one of its events.
    apart = spikes.apart or (covered is not None and not source.map.spikes_from)
    if _has_trial_clocks(start, stop, apart, source):
        return building.from_trials(unit, trial, times, spikes.units, trials, own, covered, **fields)
    if _overlap(start, stop):
        unit, times = _listed_once(unit, trial, times)
    trains = split_by_unit(unit, times, len(spikes.units))
    if covered is None and source.map.observed == "session" and not spikes.apart:
        return building.from_session(trains, spikes.units, trials, source, **fields)
    observed = intervals_of(trials, own) if covered is None else building.shared(covered)
    return Recording.from_trains(trains, observed, units=spikes.units, trials=trials, **fields)


def _bounds(spikes: TrialSpikes, source: Source) -> tuple[dict[str, Times], Mapping[str, Event]]:
    """Where each trial's spikes and bins begin and end, and the start and stop that they imply."""
    count = len(spikes.table)
    bounds = building.spike_bounds(spikes.trial, spikes.times, count)
    if spikes.covered is not None:
        rows, spans = np.concatenate(spikes.own), np.concatenate(spikes.covered)
        bounds[FIRST_BIN], bounds[LAST_BIN] = np.full((2, count), np.nan)
        np.fmin.at(bounds[FIRST_BIN], rows, spans[:, 0])
        np.fmax.at(bounds[LAST_BIN], rows, spans[:, 1])
        return bounds, {"start": Event(source=FIRST_BIN), "stop": Event(source=LAST_BIN)}
    from_zero = spikes.times.min(initial=0) >= 0 and not source.map.spikes_from
    is_implied = count == 1 or (from_zero and _overlap(bounds[FIRST_SPIKE], bounds[LAST_SPIKE]))
    return bounds, {"start": Event()} if is_implied else {}


def _keep(spikes: TrialSpikes, new_row: NDArray[np.intp]) -> None:
    """Drop the trials whose new row is -1, with their spikes."""
    trial = new_row[spikes.trial]
    kept = trial >= 0
    spikes.unit, spikes.times, spikes.trial = spikes.unit[kept], spikes.times[kept], trial[kept]
    own = [new_row[rows] for rows in spikes.own]
    if spikes.covered is not None:
        spikes.covered = [spans[rows >= 0] for rows, spans in zip(own, spikes.covered, strict=True)]
    spikes.own = [rows[rows >= 0] for rows in own]


def _overlap(start: Times, stop: Times) -> bool:
    known = np.flatnonzero(np.isfinite(start))
    order = known[np.argsort(start[known])]
    return bool((start[order][1:] < stop[order][:-1] - TIME_TOLERANCE).any())


def _has_trial_clocks(start: Times, stop: Times, apart: bool, source: Source) -> bool:
    if not _overlap(start, stop):
        return False
    if apart or source.map.clock == "trial" or (source.map.clock is None and np.ptp(start) == 0):
        return True
    if source.map.clock is None and (start.max() > 0 or stop.min() < 0):
        raise source.needs(
            "its trials overlap, and may lie on one clock or each have their own",
            'clock = "session"   # or "trial"',
        )
    return source.map.clock is None


def _listed_once(unit: NDArray[Any], trial: NDArray[Any], times: Times) -> tuple[NDArray[Any], Times]:
    """A spike in the overlap of two trials may be listed under both."""
    table = pd.DataFrame({"unit": unit, "time": times, "trial": trial})
    table["copy"] = table.groupby(["unit", "time", "trial"]).cumcount()
    keep = ~table.duplicated(["unit", "time", "copy"]).to_numpy()
    return unit[keep], times[keep]

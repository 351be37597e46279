"""Where to look in a recording: where the user says, or else by default."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from visuomotor.analysis.rates import align
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import TIME_TOLERANCE, Epoch, event_times
from visuomotor.recordings.recording import Recording, merge_intervals

E = TypeVar("E", bound=str | Epoch)
SEGMENT = 1.0
MAX_SEGMENTS = 2000


def chosen_epoch(
    align: str | None, window: Sequence[float] | None, epoch: str | Epoch | None
) -> str | Epoch | None:
    """The epoch that a user's `align`, `window` and `epoch` stand for."""
    if window is None:
        return epoch
    if epoch is not None:
        raise InputError("Give a window or an epoch, not both.")
    try:
        start, stop = map(float, window)
    except (TypeError, ValueError):
        raise InputError(f"A window is two numbers, its start and stop in seconds, not {window!r}.") from None
    return Epoch.around(align or "start", start, stop)


def with_trials(recording: Recording) -> Recording:
    """The recording itself, or if it has no trials, up to 2,000 segments of 1 s that stand in for them."""
    if len(recording.trials) or not len(recording.units):
        return recording
    spans = merge_intervals(np.concatenate(recording.observed))
    lengths = spans[:, 1] - spans[:, 0]
    length = min(SEGMENT, lengths.max(initial=0))
    if length <= 0:
        raise InputError("The recording holds no recorded time.")
    passed = np.r_[0, np.cumsum((lengths + TIME_TOLERANCE) // length)]
    chosen = np.linspace(0, passed[-1] - 1, int(min(passed[-1], MAX_SEGMENTS))).round()
    span = np.searchsorted(passed, chosen, side="right") - 1
    starts = spans[span, 0] + length * (chosen - passed[span])
    trials = pd.DataFrame({"start_time": starts, "stop_time": starts + length})
    return replace(recording, trials=trials, conditions=(), epochs={})


def window_around(
    recording: Recording, event: str, start: float = -0.5, stop: float = 1.0, coverage: float = 0.9
) -> Epoch:
    """As much of a window around the event as that share of trials hold, in hundredths of a second."""
    aligned = align(recording, event)
    known = np.isfinite(aligned.time)
    if not known.any():
        raise InputError(f"No recorded trial has the event '{event}'.")
    begins, ends = (bound[aligned.trial] - aligned.time for bound in Epoch().bounds(recording.trials))
    before = np.quantile(np.maximum(aligned.before, begins)[known], coverage, method="higher")
    after = np.quantile(np.minimum(aligned.after, ends)[known], 1 - coverage, method="lower")
    start = max(start, np.ceil(before * 100 - 1e-5) / 100)
    stop = min(stop, np.floor(after * 100 + 1e-5) / 100)
    if start >= stop:
        raise InputError(f"The trials share no recorded time around '{event}'.")
    return Epoch.around(event, float(start) + 0.0, float(stop))


def main_events(recording: Recording) -> list[str]:
    """The first event inside most trials, and movement onset if there is one; or else the trial's start."""
    start, stop = Epoch().bounds(recording.trials)
    delays = {}
    for event in recording.events:
        times = event_times(recording.trials, event)
        inside = (times > start) & (times < stop)
        if inside.sum() > len(inside) / 2:
            delays[event] = np.median((times - start)[inside])
    ordered = sorted(delays, key=delays.__getitem__)
    moves = [event for event in ordered if event.lower().startswith("move")]
    return list(dict.fromkeys(ordered[:1] + moves[:1])) or ["start"]


def default_alignments(recording: Recording) -> list[Epoch]:
    return [window_around(recording, event) for event in main_events(recording)]


def default_epochs(recording: Recording) -> list[str | Epoch]:
    """The named epochs that some trial holds; failing those, the whole trial."""
    events = set(recording.events)
    named = [
        name
        for name, epoch in recording.epochs.items()
        if {epoch.start.removesuffix("_time"), epoch.stop.removesuffix("_time")} <= events
        and recording.windows(epoch).valid.any()
    ]
    return [*named] or [Epoch()]


def epoch_after(recording: Recording, event: str, epochs: Sequence[E]) -> E:
    """The epoch that is most like the 0.4 s after an event, by their overlap over their union."""
    begins, ends = Epoch.around(event, 0, 0.4).bounds(recording.trials)

    def likeness(epoch: E) -> float:
        start, stop = recording.epoch(epoch).bounds(recording.trials)
        overlap = np.minimum(stop, ends) - np.maximum(start, begins)
        return np.nansum(overlap.clip(0) / (np.maximum(stop, ends) - np.minimum(start, begins)))

    return max(epochs, key=likeness)


def counting_window(recording: Recording) -> Epoch:
    """Up to half a second from the last of the main events, for measures that need one length."""
    return window_around(recording, main_events(recording)[-1], 0.0, 0.5)

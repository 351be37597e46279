"""Trials from a stream of event codes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.reading.events import with_events
from visuomotor.recordings.reading.source import Source, some


def from_codes(codes: NDArray[Any], times: Times, source: Source) -> pd.DataFrame:
    """Trials from a stream of event codes, as text. A trial takes the first of each code after its start.

    If the start is given as an offset from another event, that event opens the trial.
    """
    events = source.map.events
    opener, seen = events.get("start"), set()
    while opener and opener.source is None and opener.after not in seen:
        seen.add(opener.after)
        opener = events.get(str(opener.after))
    if opener is None or opener.source is None or "stop" not in events:
        raise source.needs(
            f"nothing says which codes start and stop a trial (there are: {census(codes)})",
            *("[events]", "start = 700", "stop = 20", "cue = 11"),
        )
    order = np.argsort(times, kind="stable")
    codes, times = codes[order], times[order]

    def times_at(code: Any) -> Times:
        if not (codes == str(code)).any():
            raise InputError(f"{source.path.name} has no event code {code}. It has: {census(codes)}.")
        return times[codes == str(code)]

    starts = np.unique(times_at(opener.source))
    ends = np.r_[starts[1:], np.inf]

    def first_in_trial(moments: Times, closing: bool = False) -> Times:
        """A stop that falls on the next trial's start belongs to the trial before."""
        first = np.r_[moments, np.nan][np.searchsorted(moments, starts, side="right" if closing else "left")]
        return np.where(first <= ends if closing else first < ends, first, np.nan)

    def values_of(code: Any) -> tuple[Times, float]:
        closing = code == events["stop"].source
        return first_in_trial(times_at(code), closing), 1.0

    trials = pd.DataFrame(index=pd.RangeIndex(1, len(starts) + 1))
    if events["stop"].source == opener.source:
        raise InputError(
            'A trial cannot start and stop with one code. Write stop = { after = "start", offset = "2 s" }.'
        )
    if any(event.source is not None and event.after for event in events.values()):
        raise InputError("An event code has a time of its own: in the mapping, give it no `after`.")
    for name, labels in source.map.labels.items():
        present = np.array([np.isfinite(first_in_trial(times[codes == code])) for code in labels])
        if not present.any():
            raise InputError(f"No trial has a code of [labels.{name}]. There are: {census(codes)}.")
        if (present.sum(axis=0) > 1).any():
            trial = present.sum(axis=0).argmax() + 1
            raise InputError(f"Trial {trial} of {source.path.name} has two of the codes of [labels.{name}].")
        # The codes become their labels with those of every other format.
        trials[name] = np.where(
            present.any(axis=0), np.array(list(labels), object)[present.argmax(axis=0)], np.nan
        )
    return with_events(trials, source, values_of, {})


def census(codes: NDArray[Any]) -> str:
    """The commonest codes with their counts, for messages."""
    return some((f"{code} ({count}×)" for code, count in pd.Series(codes).value_counts().items()), 40)

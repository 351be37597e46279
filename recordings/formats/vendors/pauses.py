"""When an acquisition system was recording."""

import numpy as np

from visuomotor.recordings.assembly import Times
from visuomotor.recordings.epochs import TIME_TOLERANCE
from visuomotor.recordings.formats.vendors.segment import Samples, Segment
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import merge_intervals, without

# Shorter gaps are the jitter of timestamps, or the seam between two files.
_SHORTEST_PAUSE = 0.01
# A gap was recorded after all if it has this share of the spikes that its length would give.
_SHARE_OF_SPIKES = 0.2
# Silence confirms a possible pause if this many spikes were due in it.
_TELLING_SILENCE = 20


def joined(spans: Times, slack: float = _SHORTEST_PAUSE) -> Times:
    spans = merge_intervals(spans)
    gaps = gaps_of(spans)
    return merge_intervals(np.r_[spans, gaps[np.diff(gaps)[:, 0] < slack]])


def gaps_of(spans: Times) -> Times:
    return spans.ravel()[1:-1].reshape(-1, 2)


def sampled(signals: list[Samples]) -> Times | None:
    """The time that any signal covers."""
    spans = [
        joined(np.column_stack([s.starts, s.starts + s.counts / s.rate]), _SHORTEST_PAUSE + 1 / s.rate)
        for s in signals
        if len(s.starts)
    ]
    return joined(np.concatenate(spans)) if spans else None


def switched(on: Times, off: Times, first: float, last: float) -> Times | None:
    """From the events that start and stop a recording. It may be on before the first and after the last."""
    if len(on) + len(off) == 0:
        return None
    spans, since = [], first if min(off, default=np.inf) < min(on, default=np.inf) else None
    for time, is_on in sorted([*((t, False) for t in off), *((t, True) for t in on), (np.inf, False)]):
        if is_on and since is None:
            since = time
        elif not is_on and since is not None:
            spans.append((since, max(since, min(time, last))))
            since = None
    return joined(np.array(spans))


def checked_against_spikes(segment: Segment, source: Source) -> Times | None:
    """What the file states, set against its spikes, since a signal can be off while spikes are stored."""
    trains = [train.times for train in segment.trains if len(train.times)]
    if segment.recorded is None or segment.trial is not None or not trains:
        return segment.recorded

    def spikes_in(spans: Times) -> Times:
        return sum(np.diff(np.searchsorted(train, spans))[:, 0] for train in trains) + np.zeros(len(spans))

    def spikes_due(gaps: Times, spans: Times) -> Times:
        return np.diff(gaps)[:, 0] * spikes_in(spans).sum() / max(np.diff(spans).sum(), TIME_TOLERANCE)

    spans, maybe = merge_intervals(segment.recorded), merge_intervals(segment.possible_pauses)
    is_silent = spikes_in(maybe + [_SHORTEST_PAUSE, -_SHORTEST_PAUSE]) <= 0
    spans = without(spans, maybe[is_silent & (spikes_due(maybe, spans) >= _TELLING_SILENCE)])

    first, last = min(train[0] for train in trains), max(train[-1] for train in trains)
    gaps = without(np.array([[first, last + 100 * TIME_TOLERANCE]]), spans)
    gaps = merge_intervals(np.r_[gaps, gaps_of(spans)])
    found = spikes_in(gaps)
    is_recorded = found >= np.maximum(_SHARE_OF_SPIKES * spikes_due(gaps, spans), 1)
    if (added := np.diff(gaps[is_recorded]).sum()) > 1:
        source.notes.append(
            f"The file has spikes in {added:g} s that its signals or start and stop marks do not cover. "
            "That time counts as recorded."
        )
    return merge_intervals(np.r_[spans, gaps[is_recorded]])

"""From the segments of any vendor's file to a Recording."""

import hashlib
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.core.units import amount
from visuomotor.recordings.assembly import Times, end_to_end, shifted, spans_of
from visuomotor.recordings.formats.event_streams import EventStreams, edges, find_trials
from visuomotor.recordings.formats.sort_quality import single_units
from visuomotor.recordings.formats.vendors.pauses import checked_against_spikes, gaps_of, joined
from visuomotor.recordings.formats.vendors.segment import Segment, Train
from visuomotor.recordings.formats.vendors.signals import read_signals
from visuomotor.recordings.reading.building import check_spike_count, from_session, recorded_time
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

# Two cells never share this many spikes and no others.
_TOO_MANY_FOR_CHANCE = 50


def assemble(segments: list[Segment], source: Source, resolution: float | None = None) -> Recording:
    check_spike_count(sum(len(train.times) for segment in segments for train in segment.trains), source)
    segments = [segment for segment in segments if _extent(segment).size]
    for segment in segments:
        for train in segment.trains:
            train.times.sort(kind="stable")
        segment.recorded = checked_against_spikes(segment, source)
        if segment.recorded is None and len(segments) > 1:
            segment.recorded = _extent(segment)
    segments = _on_one_clock(segments, source)

    tables = {
        name: pd.concat([s.tables[name] for s in segments if name in s.tables], ignore_index=True)
        for name in dict.fromkeys(name for segment in segments for name in segment.tables)
    }
    streams = [stream for segment in segments for stream in segment.events]
    named = {str(event.source).removesuffix(" off") for event in source.map.events.values()}
    for name, table in tables.items():
        if name in named:
            streams += edges(name, *spans_of(table).T)
    events = EventStreams(streams, source)

    trains = _without_copies(_across_segments(segments), source)
    trains += _events_named_as_units(trains, events, segments)
    if not trains and not any(segment.signals for segment in segments):
        hint = " If event channels hold the spikes, name them in a mapping: units = [...]." * bool(streams)
        raise InputError(f"{source.path} holds no spike trains or signals.{hint}")
    units = pd.DataFrame([{"unit": t.name, **t.facts} for t in trains], columns=None if trains else ["unit"])
    kept = single_units(units, np.array([len(train.times) for train in trains], dtype=np.int64), source)

    trials = find_trials(
        {name: partial(pd.DataFrame, table) for name, table in tables.items()},
        events,
        _segments_as_trials(segments, source),
    )
    observed = [train.observed for train in trains if train.observed is not None]
    if len(observed) < len(trains):
        # Every train shows when the system was recording, even one that is no unit.
        spans = np.empty((0, 2)) if trials is None else spans_of(trials)
        observed = [recorded_time([train.times for train in trains], spans, source)] * len(trains)
    rows = np.flatnonzero(kept)
    return from_session(
        [trains[row].times for row in rows],
        units[kept],
        trials,
        source,
        [observed[row] for row in rows],
        signals=read_signals([piece for segment in segments for piece in segment.signals], source),
        resolution=resolution,
    )


def _extent(segment: Segment) -> Times:
    """The earliest and the latest time, as one interval or none."""
    times = [each.times for each in segment.trains] + [each.times for each in segment.events]
    times += [each.starts + each.counts / each.rate for each in segment.signals]
    times += [] if segment.recorded is None else [segment.recorded]
    ends = [end(each) for each in times if each.size for end in (np.min, np.max)]
    return np.array([[min(ends), max(ends)]]) if ends else np.empty((0, 2))


def _on_one_clock(segments: list[Segment], source: Source) -> list[Segment]:
    """Where the clock starts again, what follows is moved to the end."""
    if len(segments) < 2:
        return segments
    low, high = np.array([s.recorded.ravel()[[0, -1]] for s in segments if s.recorded is not None]).T
    restarts = np.r_[True, low[1:] < high[:-1] - 1e-6]
    if restarts.sum() == 1:
        return segments
    if source.map.trials:
        raise InputError(
            f"The clock of {source.path} starts again, which --trials cannot follow. "
            "Take the trials from the file's own events, with [events] in a mapping."
        )
    if segments[0].trial is None:
        source.notes.append(
            f"The file has {restarts.sum()} parts that each have their own clock. They are laid end to end, "
            "and a channel's unit numbers are taken to mean the same cells in all."
        )
    low, high = np.concatenate([_extent(segment) for segment in segments]).T
    firsts = np.flatnonzero(restarts)
    offsets = end_to_end(np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts))
    return [_moved(s, offset) for s, offset in zip(segments, offsets[restarts.cumsum() - 1], strict=True)]


def _moved(segment: Segment, by: float) -> Segment:
    def later(spans: Times | None) -> Times | None:
        return None if spans is None else spans + by

    return replace(
        segment,
        trains=[replace(t, times=t.times + by, observed=later(t.observed)) for t in segment.trains],
        events=[replace(stream, times=stream.times + by) for stream in segment.events],
        signals=[replace(piece, starts=piece.starts + by) for piece in segment.signals],
        recorded=later(segment.recorded),
        tables={name: shifted(table, by) for name, table in segment.tables.items()},
    )


def _time_on(channel: object, segments: list[Segment]) -> Times | None:
    on = [s.recorded for s in segments if s.channels is None or channel in s.channels]
    spans = [each for each in on if each is not None]
    return joined(np.concatenate(spans)) if spans else None


def _across_segments(segments: list[Segment]) -> list[Train]:
    """A unit was being recorded wherever its channel was, whether or not it fired."""
    pieces: dict[str, list[Train]] = {}
    for train in (train for segment in segments for train in segment.trains):
        pieces.setdefault(train.name, []).append(train)
    shared: dict[bytes, Times] = {}
    trains = []
    for first, *later in pieces.values():
        stated = [piece.observed for piece in (first, *later) if piece.observed is not None]
        spans = np.concatenate(stated) if stated else _time_on(first.facts.get("channel"), segments)
        times = np.concatenate([piece.times for piece in (first, *later)]) if later else first.times
        observed = None if spans is None else shared.setdefault(spans.tobytes(), spans)
        trains.append(replace(first, times=times, observed=observed))
    return trains


def _without_copies(trains: list[Train], source: Source) -> list[Train]:
    """Some systems store a tetrode's spike once for each wire."""
    distinct: dict[object, Train] = {}
    for train in trains:
        can_tell = len(train.times) >= (_TOO_MANY_FOR_CHANCE if train.electrode is None else 1)
        key = (train.electrode, train.facts.get("quality"), hashlib.sha1(train.times.tobytes()).digest())
        if distinct.setdefault(key if can_tell else train.name, train) is not train:
            source.leaves_out("spike train", [train.name], "the same spikes as another wire's train")
    return list(distinct.values())


def _events_named_as_units(trains: list[Train], events: EventStreams, segments: list[Segment]) -> list[Train]:
    """A window discriminator's spikes arrive on an event channel."""
    known = {train.name.casefold() for train in trains}
    names = [
        name for name in events.source.map.units or () if name.casefold() not in known and name in events
    ]
    return [Train(name, events.take(name), observed=_time_on(name, segments)) for name in names]


def _segments_as_trials(segments: list[Segment], source: Source) -> pd.DataFrame | None:
    spans = np.concatenate([np.empty((0, 2)), *(s.recorded for s in segments if s.recorded is not None)])
    if segments[0].trial is not None:
        facts = pd.DataFrame([segment.trial for segment in segments], index=range(len(segments)))
        return facts.assign(start_time=spans[:, 0], stop_time=spans[:, 1])
    spans = joined(spans)
    if len(spans) < 2:
        return None
    pauses = gaps_of(spans)
    source.notes.append(
        f"The recording has {amount(len(pauses), 'pause')} of {np.diff(pauses).sum():g} s in all. "
        "That time counts as not recorded."
    )
    return pd.DataFrame(spans, columns=["start_time", "stop_time"])

"""From blocks of samples to signals."""

from dataclasses import replace

import numpy as np

from visuomotor.recordings.assembly import Times
from visuomotor.recordings.formats.vendors.segment import Samples
from visuomotor.recordings.reading.building import signals_to_read
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Signal


def read_signals(pieces: list[Samples], source: Source) -> dict[str, Signal]:
    """Pieces of one name follow each other, and the channels of one group stand side by side."""
    by_name: dict[str, list[Samples]] = {}
    for piece in pieces:
        if piece.counts.sum():
            by_name.setdefault(piece.name, []).append(piece)
    by_group: dict[str, list[Samples]] = {}
    for name, own in by_name.items():
        by_group.setdefault(own[0].group or name, []).append(_end_to_end(own))
    members: dict[str, list[Samples]] = {}
    for group, alike in by_group.items():
        is_one = all(_share_times(alike[0], other) for other in alike[1:])
        named_singly = any(each.name in (source.map.signals or ()) for each in alike)
        members |= {group: alike} if is_one and not named_singly else {each.name: [each] for each in alike}

    sizes = {name: sum(int(s.counts.sum()) * len(s.channels) for s in own) for name, own in members.items()}
    signals = {}
    for name in signals_to_read(sizes, source):
        first = members[name][0]
        times = _times(first)
        if (np.diff(times) < 0).any():
            source.leaves_out("signal", [name], "its times run backwards")
            continue
        values = np.column_stack([each.load() for each in members[name]])
        channels = tuple(channel for each in members[name] for channel in each.channels)
        signals[name] = Signal(values, times, first.rate, first.unit, channels, first.description)
    source.uses("signal", signals, "a signal")
    return signals


def _end_to_end(pieces: list[Samples]) -> Samples:
    first, *later = pieces = sorted(pieces, key=lambda piece: piece.starts[0])
    if any(piece.unit != first.unit for piece in later):
        raise ValueError(f"the signal {first.name} changes its unit")
    if any(abs(piece.rate / first.rate - 1) > 1e-3 for piece in later):
        # Each sample then needs a time of its own.
        pieces = [replace(p, starts=_times(p), counts=np.ones(p.counts.sum(), int)) for p in pieces]
    return replace(
        first,
        starts=np.concatenate([piece.starts for piece in pieces]),
        counts=np.concatenate([piece.counts for piece in pieces]),
        load=lambda: np.concatenate([piece.load() for piece in pieces]),
        channels=first.channels or (first.name,),
    )


def _share_times(one: Samples, other: Samples) -> bool:
    return (
        (one.rate, one.unit) == (other.rate, other.unit)
        and np.array_equal(one.starts, other.starts)
        and np.array_equal(one.counts, other.counts)
    )


def _times(samples: Samples) -> Times:
    counts = samples.counts.astype(np.int64)
    if (counts == 1).all():
        return samples.starts
    times = np.arange(counts.sum(), dtype=float)
    times -= np.repeat(np.cumsum(counts) - counts, counts)
    times /= samples.rate
    times += np.repeat(samples.starts, counts)
    return times

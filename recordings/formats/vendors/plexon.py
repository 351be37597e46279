"""Plexon's .plx files: three lists of channels, and then blocks of spikes, events and samples."""

from array import array
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.recordings.formats.event_streams import Events, coded
from visuomotor.recordings.formats.sort_quality import NOISE
from visuomotor.recordings.formats.vendors.assembling import assemble
from visuomotor.recordings.formats.vendors.pauses import sampled, switched
from visuomotor.recordings.formats.vendors.records import (
    Bytes,
    check_signature,
    gathered,
    groups,
    layout,
    mapped,
    records,
    text,
)
from visuomotor.recordings.formats.vendors.segment import Samples, Segment, numbered_trains, scaled, stem_of
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

_HEADER = layout(
    7504,
    version=(4, "<i4"),
    rate=(136, "<i4"),
    channels=(140, ("<i4", 3)),
    wires=(200, "u1"),
    sample_bits=(203, "u1"),
    full_scale=(206, "<u2"),
)
_SPIKES, _EVENTS, _SAMPLES = 1, 4, 5
_CHANNEL_HEADERS = {
    _SPIKES: layout(1020, name=(0, "S32"), number=(64, "<i4")),
    _EVENTS: layout(296, name=(0, "S32"), number=(32, "<i4")),
    _SAMPLES: layout(
        296, name=(0, "S32"), number=(32, "<i4"), rate=(36, "<i4"), gain=(40, "<i4"), preamp=(48, "<i4")
    ),
}
_STROBED, _START, _STOP = 257, 258, 259
_INVALIDATED = {255: NOISE, 65535: NOISE}


def read(source: Source) -> Recording:
    data = mapped(source.path)
    check_signature(data, (b"PLEX",), source.path, "a Plexon .plx file")
    header, offset, channels = records(data, _HEADER, 0, 1)[0], _HEADER.itemsize, {}
    for (kind, dtype), count in zip(_CHANNEL_HEADERS.items(), header["channels"], strict=True):
        channels[kind] = {int(each["number"]): each for each in records(data, dtype, offset, count)}
        offset += dtype.itemsize * int(count)

    # A block begins with eight 16-bit words.
    words, blocks = records(data, "<u2"), _block_starts(data, offset)
    kinds, numbers, units = words[blocks], words[blocks + 4], words[blocks + 5]
    ticks = sum(words[blocks + word].astype(np.int64) << bits for word, bits in ((1, 32), (3, 16), (2, 0)))
    times = np.asarray(ticks / header["rate"])
    wires = max(int(header["wires"]), 1) if header["version"] >= 103 else 1

    segment = Segment()
    for key, rows in groups(kinds.astype(np.uint32) << 16 | numbers):
        kind, number = divmod(key, 1 << 16)
        if number not in channels.get(kind, ()):
            raise ValueError("it has a block of a channel that it does not list")
        name = _name(channels[kind], number)
        if kind == _SPIKES:
            segment.trains += numbered_trains(
                name, times[rows], units[rows], _INVALIDATED, (number - 1) // wires
            )
        elif kind == _EVENTS and number == _STROBED:
            segment.events.append(coded(name, times[rows], units[rows]))
        elif kind == _EVENTS:
            segment.events.append(Events(name, times[rows], marks_pauses=number in (_START, _STOP)))
        else:
            channel, counts = (
                channels[kind][number],
                words[blocks[rows] + 6].astype(int) * words[blocks[rows] + 7],
            )
            load = scaled(
                partial(gathered, data, "<i2", 2 * blocks[rows] + 16, counts), _gain(header, channel)
            )
            rate = float(channel["rate"])
            segment.signals.append(Samples(name, rate, "mV", times[rows], counts, load, stem_of(name)))

    covered = sampled(segment.signals)
    last = max(times.max(initial=0), 0 if covered is None else covered.max())
    on, off = (times[(kinds == _EVENTS) & (numbers == mark)] for mark in (_START, _STOP))
    marked = switched(on, off, 0, last)
    segment.recorded = next(each for each in (marked, covered, np.array([[0, last]])) if each is not None)
    return assemble([segment], source, 1 / float(header["rate"]))


def _block_starts(data: Bytes, offset: int) -> NDArray[np.int64]:
    """In words. Only a block says where the next begins."""
    words, starts, at = data.data.cast("H"), array("q"), offset // 2
    last = len(words) - 8
    while at <= last:
        starts.append(at)
        at += 8 + words[at + 6] * words[at + 7]
    if at != len(words):
        raise ValueError("it ends in the middle of a block")
    return np.array(starts, dtype=np.int64)


def _name(channels: dict[int, Any], number: int) -> str:
    name = text(channels[number]["name"])
    is_own = name and sum(text(each["name"]) == name for each in channels.values()) == 1
    return name if is_own else f"{name or 'ch'}{'_' * bool(name)}{number}"


def _gain(header: Any, channel: Any) -> float:
    """Millivolts for one step of a continuous channel."""
    preamp = int(channel["preamp"]) if header["version"] >= 102 else 1000
    step = 5000 / 2048
    if header["version"] >= 103:
        step = int(header["full_scale"]) / 2.0 ** (int(header["sample_bits"]) - 1)
    return step / (int(channel["gain"]) * preamp or 1)

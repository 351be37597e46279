"""CED's .smr files of Spike2: channels that are each a chain of blocks."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.formats.event_streams import Events, coded, edges
from visuomotor.recordings.formats.vendors.assembling import assemble
from visuomotor.recordings.formats.vendors.pauses import sampled
from visuomotor.recordings.formats.vendors.records import Bytes, gathered, layout, mapped, records, text
from visuomotor.recordings.formats.vendors.segment import Samples, Segment, numbered_trains, scaled
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

_HEADER = layout(
    512,
    version=(0, "<i2"),
    steps=(20, "<u2"),
    ticks_per_sample=(22, "<u2"),
    channels=(30, "<i2"),
    last_tick=(40, "<i4"),
    step=(44, "<f8"),
)
_CHANNEL = layout(
    140,
    first_block=(6, "<i4"),
    blocks=(14, "<u2"),
    extra=(16, "<u2"),
    interval=(102, "<i4"),
    title=(108, "S10"),
    kind=(122, "u1"),
    starts_low=(124, "u1"),
    scale=(124, "<f4"),
    zero=(128, "<f4"),
    unit=(132, "S6"),
    divide=(138, "<u2"),
)
_BLOCK = layout(20, next=(4, "<i4"), tick=(8, "<i4"), count=(18, "<u2"))
_OFF, _ADC, _FALL, _RISE, _LEVEL, _MARKER, _WAVEMARK, _REALMARK, _TEXTMARK, _REALWAVE = range(10)


def read(source: Source) -> Recording:
    data = mapped(source.path)
    header = records(data, _HEADER, 0, 1)[0]
    if not 1 <= header["version"] <= 9:
        raise InputError(f"{source.path} is not a Spike2 .smr file: it does not begin as one.")
    tick = int(header["steps"]) * (float(header["step"]) if header["version"] >= 6 else 1e-6)
    listed = enumerate(records(data, _CHANNEL, _HEADER.itemsize, header["channels"]), 1)
    channels = {number: each for number, each in listed if each["kind"] != _OFF and each["blocks"]}
    titles = Counter(_counted_text(channel["title"]) for channel in channels.values())

    segment = Segment()
    for number, channel in channels.items():
        name, kind = _counted_text(channel["title"]), channel["kind"]
        name = name if name and titles[name] == 1 else f"{name} {number}".strip()
        offsets, ticks, counts = _blocks(
            data, int(channel["first_block"]), 512 if header["version"] == 9 else 1
        )
        if kind in (_ADC, _REALWAVE):
            old = int(channel["divide"]) * int(header["ticks_per_sample"])
            rate = 1 / (tick * (int(channel["interval"]) if header["version"] >= 6 else old))
            samples = partial(gathered, data, "<i2" if kind == _ADC else "<f4", offsets, counts)
            load = scaled(samples, channel["scale"] / 6553.6, channel["zero"]) if kind == _ADC else samples
            unit = _counted_text(channel["unit"])
            segment.signals.append(Samples(name, rate, unit, ticks * tick, counts, load))
            continue
        items = gathered(data, _item(channel), offsets, counts)
        times = items["tick"] * tick
        if kind == _WAVEMARK:
            segment.trains += numbered_trains(name, times, items["code"], electrode=number)
        elif kind == _LEVEL:
            rises_first = int(channel["starts_low"] != 0)
            segment.events += edges(name, times[1 - rises_first :: 2], times[rises_first::2])
        elif kind == _TEXTMARK:
            segment.events.append(coded(name, times, np.array([text(x) for x in items["text"]], dtype=str)))
        elif kind in (_MARKER, _REALMARK):
            keys = [items["code"].astype("<u4").view("U1")] if name.startswith("Keyboard") else []
            segment.events.append(coded(name, times, items["code"], *keys))
        else:
            segment.events.append(Events(name, times))
    segment.recorded = sampled(segment.signals)
    if segment.recorded is None and header["last_tick"] > 0:
        segment.recorded = np.array([[0, header["last_tick"] * tick]])
    return assemble([segment], source, tick)


def _counted_text(field: bytes) -> str:
    return text(field[1 : 1 + field[0]]) if field else ""


def _item(channel: Any) -> np.dtype[Any]:
    """A marker has four codes, of which the first counts, and then its waveform, numbers or text."""
    if channel["kind"] < _MARKER:
        return layout(4, tick=(0, "<i4"))
    extra = int(channel["extra"]) if channel["kind"] > _MARKER else 0
    return layout(8 + extra, tick=(0, "<i4"), code=(4, "u1"), text=(8, f"S{extra}"))


def _blocks(data: Bytes, at: int, scale: int) -> NDArray[np.int64]:
    """Where each block's items begin, its first tick and its count. The header's own count overflows."""
    blocks: dict[int, tuple[int, int, int]] = {}
    while at != -1:
        if at in blocks:
            raise ValueError("its blocks form a loop")
        following, tick, count = records(data, _BLOCK, at * scale, 1)[0].item()
        blocks[at], at = (at * scale + _BLOCK.itemsize, tick, count), following
    return np.array(list(blocks.values()), dtype=np.int64).reshape(-1, 3).T

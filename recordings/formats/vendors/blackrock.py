"""Blackrock's .nev files of spikes and events, with the .ns1 to .ns6 files of samples beside them."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.formats.event_streams import coded
from visuomotor.recordings.formats.sort_quality import NOISE
from visuomotor.recordings.formats.vendors.assembling import assemble
from visuomotor.recordings.formats.vendors.pauses import sampled
from visuomotor.recordings.formats.vendors.records import (
    Bytes,
    check_signature,
    groups,
    layout,
    mapped,
    records,
    text,
)
from visuomotor.recordings.formats.vendors.segment import Samples, Segment, numbered_trains, scaled
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

_NEV = layout(
    336,
    major=(8, "u1"),
    size=(12, "<u4"),
    packet=(16, "<u4"),
    clock=(20, "<u4"),
    rate=(24, "<u4"),
    extras=(332, "<u4"),
)
_EXTRA = layout(32, kind=(0, "S8"), electrode=(8, "<u2"), nanovolts=(12, "<u2"))
_NSX = layout(
    314, major=(8, "u1"), size=(10, "<u4"), period=(286, "<u4"), clock=(290, "<u4"), channels=(310, "<u4")
)
_NSX_CHANNEL = layout(
    66, name=(4, "S16"), digital=(22, ("<i2", 2)), analog=(26, ("<i2", 2)), unit=(30, "S16")
)
_BASE_RATE = 30_000
_DIGITAL, _LAST_ELECTRODE, _COMMENT = 0, 2048, 0xFFFF
# A shorter step back is only packets out of order.
_RESET = 0.1


def read(source: Source) -> Recording:
    path, data = source.path, mapped(source.path)
    if data[:8].tobytes() == b"########":
        raise InputError(f"{path} holds the events of a Neuralynx recording. Give its folder of spike files.")
    check_signature(data, (b"NEURALEV", b"BREVENTS"), path, "a Blackrock .nev file")
    header = records(data, _NEV, 0, 1)[0]
    size, width = int(header["packet"]), 8 if header["major"] >= 3 else 4
    dtype = layout(
        size,
        tick=(0, f"<u{width}"),
        id=(width, "<u2"),
        unit=(width + 2, "u1"),
        value=(width + 4, "<u2"),
        comment=(min(width + 8, size), ("u1", (max(size - width - 8, 0),))),
    )
    count, partial_packet = divmod(len(data) - int(header["size"]), size)
    packets = records(data, dtype, header["size"], count)
    times, ids, units = packets["tick"] / header["clock"], packets["id"].copy(), packets["unit"].copy()
    if others := np.count_nonzero((ids > _LAST_ELECTRODE) & (ids != _COMMENT)):
        source.leaves_out("packet type", ["video, tracking and settings"], f"{others:,} packets")

    parts = _parts(times, ids, units)
    segments = [_segment(packets[part], times[part], ids[part], units[part]) for part in parts]
    extras = records(data, _EXTRA, _NEV.itemsize, header["extras"])
    for file in sorted(f for n in range(1, 10) if (f := path.with_suffix(f".ns{n}")).exists()):
        signals = _nsx(file, extras[extras["kind"] == b"NEUEVWAV"])
        if len(signals) == len(segments):
            for segment, own in zip(segments, signals, strict=True):
                segment.signals += own
        else:
            source.leaves_out("file", [file.name], "its clock is reset more or less often than the .nev's")
    for segment in segments:
        segment.recorded = sampled(segment.signals)
    if partial_packet:
        source.notes.append("The file ends in the middle of a packet. Later time counts as not recorded.")
        if count and segments[-1].recorded is not None:
            segments[-1].recorded = segments[-1].recorded.clip(max=times[-1])
    return assemble(segments, source, 1 / float(min(header["clock"], header["rate"] or np.inf)))


def _parts(times: Times, ids: NDArray[Any], units: NDArray[Any]) -> list[slice]:
    """The packets between resets of the clock."""
    timed = np.flatnonzero(ids <= _LAST_ELECTRODE)
    resets = timed[1:][np.diff(times[timed]) < -_RESET]
    if len(resets):
        # A sorter may write one train after another. Then no train is on both sides of a step back.
        trains = ids[timed].astype(np.int64) << 8 | units[timed]
        if len(np.unique(np.searchsorted(resets, timed, "right") << 24 | trains)) == len(np.unique(trains)):
            resets = resets[:0]
    return [slice(first, last) for first, last in zip([0, *resets], [*resets, len(times)], strict=True)]


def _segment(packets: NDArray[Any], times: Times, ids: NDArray[Any], units: NDArray[Any]) -> Segment:
    segment = Segment()
    for number, rows in groups(ids):
        if number == _DIGITAL:
            # Here the unit's byte is the packet's reason: bit 0 for a change, bit 7 for the serial port.
            for port, reason in (("digital_input_port", 0x01), ("serial_input_port", 0x81)):
                own = rows[units[rows] & 0x81 == reason]
                segment.events.append(coded(port, times[own], packets["value"][own]))
            other = rows[units[rows] & 1 == 0]
            segment.events.append(coded("periodic_sampling_events", times[other], np.full(len(other), "")))
        elif number == _COMMENT:
            texts = [
                raw.tobytes().decode("utf-16-le" if wide == 1 else "latin-1", "replace").partition("\0")[0]
                for raw, wide in zip(packets["comment"][rows], units[rows], strict=True)
            ]
            segment.events.append(coded("comments", times[rows], np.array(texts)))
        elif number <= _LAST_ELECTRODE:
            segment.trains += numbered_trains(f"ch{number}", times[rows], units[rows], {255: NOISE})
    return segment


def _nsx(path: Path, electrodes: NDArray[Any]) -> list[list[Samples]]:
    """The signals of each part between resets of the clock. Channels of one unit make one signal."""
    data = mapped(path)
    check_signature(data, (b"NEURALSG", b"NEURALCD", b"BRSMPGRP"), path, "a Blackrock file of samples")
    if data[:8].tobytes() == b"NEURALSG":
        period, width = records(data, "<u4", 24, 2).tolist()
        numbers = records(data, "<u4", 32, width).tolist()
        # 21516 is what is left of 152,588 nV in 16 bits.
        steps = {
            int(e["electrode"]): 152_588 if e["nanovolts"] == 21516 else e["nanovolts"] for e in electrodes
        }
        names, units = [f"chan{n}" for n in numbers], np.array(["uV" if n in steps else "" for n in numbers])
        gain, zero = np.array([steps.get(n, 1000) / 1000 for n in numbers]), np.zeros(width)
        blocks = [(0.0, records(data, "<i2", 32 + 4 * width).reshape(-1, width))]
    else:
        header = records(data, _NSX, 0, 1)[0]
        period, channels = (
            int(header["period"]),
            records(data, _NSX_CHANNEL, _NSX.itemsize, header["channels"]),
        )
        names, units = [text(x) for x in channels["name"]], np.array([text(x) for x in channels["unit"]])
        digital, analog = channels["digital"].astype(float), channels["analog"].astype(float)
        gain = np.diff(analog)[:, 0] / np.diff(digital)[:, 0]
        zero = analog[:, 0] - gain * digital[:, 0]
        blocks = _blocks(data, header)

    rate, starts = _BASE_RATE / period, np.array([start for start, _ in blocks])
    counts = np.array([len(samples) for _, samples in blocks])
    resets = np.flatnonzero(starts[1:] < (starts + counts / rate)[:-1] - _RESET) + 1
    parts = []
    for rows in np.split(np.arange(len(blocks)), resets):
        own = [blocks[row][1] for row in rows]
        signals: list[Samples] = []
        for unit in dict.fromkeys(units.tolist()):
            columns = np.flatnonzero(units == unit)
            load = scaled(partial(_columns, own, columns), gain[columns], zero[columns])
            name = f"nsx{path.suffix[-1]} {unit if signals else ''}".strip()
            signal = Samples(name, rate, unit, starts[rows], counts[rows], load)
            signals.append(replace(signal, channels=tuple(names[column] for column in columns)))
        parts.append(signals)
    return parts


def _columns(blocks: list[NDArray[Any]], columns: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([block[:, columns] for block in blocks])


def _blocks(data: Bytes, header: Any) -> list[tuple[float, NDArray[Any]]]:
    """Each block's start and samples. A pause begins a new block."""
    at, width, clock = int(header["size"]), int(header["channels"]), float(header["clock"])
    tick = 8 if header["major"] >= 3 else 4
    if clock == 1e9:
        return _precision_time_blocks(data, at, width, int(header["period"]) / _BASE_RATE)
    head, blocks = layout(tick + 5, tick=(1, f"<u{tick}"), count=(tick + 1, "<u4")), []
    while at + head.itemsize + 2 * width <= len(data):
        start, count = records(data, head, at, 1)[0].item()
        at += head.itemsize
        # After a crash, the last block has a count of 0 or one that it never reached.
        rest = (len(data) - at) // (2 * width)
        count = rest if count > rest or (count == 0 and data[at] != 1) else count
        # The system writes a block of one sample while it sets its clock.
        if count > 1:
            blocks.append((start / clock, records(data, "<i2", at, count * width).reshape(-1, width)))
        at += 2 * width * count
    return blocks


def _precision_time_blocks(data: Bytes, at: int, width: int, step: float) -> list[tuple[float, NDArray[Any]]]:
    """Every sample has a time in nanoseconds. Only stretches of the wrong length are searched for gaps."""
    packets = records(data, layout(13 + 2 * width, tick=(1, "<i8"), samples=(13, ("<i2", (width,)))), at)
    blocks = []
    for first in range(0, len(packets), 4096):
        own = packets[first : first + 4096]
        is_even = abs((own["tick"][-1] - own["tick"][0]) / 1e9 - (len(own) - 1) * step) < step / 2
        gaps: Any = [] if is_even else np.flatnonzero(abs(np.diff(own["tick"]) / 1e9 - step) > step / 2) + 1
        blocks += [(each["tick"][0] / 1e9, each["samples"]) for each in np.split(own, gaps)]
    return blocks

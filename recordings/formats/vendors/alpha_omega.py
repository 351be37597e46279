"""Folders of Alpha Omega's .mpx files, version 4: blocks that define channels, then blocks of data."""

import struct
from array import array
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.formats.event_streams import coded, edges
from visuomotor.recordings.formats.vendors.assembling import assemble
from visuomotor.recordings.formats.vendors.records import (
    Bytes,
    check_signature,
    files_of,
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
    60,
    time=(10, ("u1", 4)),
    day=(14, "u1"),
    month=(15, "u1"),
    year=(16, "<u2"),
    span=(20, ("<f8", 2)),
    version=(40, "u1"),
)
# A definition ends with the channel's name. Rates are in kHz.
_CONTINUOUS = layout(38, number=(12, "<u2"), step=(20, "<f4"), rate=(24, "<f4"), gain=(36, "<i2"))
_SPIKES = layout(48, number=(12, "<u2"), rate=(24, "<f4"))
_LINE = layout(30, number=(12, "<u2"), rate=(18, "<f4"))
_PORT = layout(18, number=(8, "<i4"), rate=(12, "<f4"))
_END = 0xFFFF


def read(source: Source) -> Recording:
    files = [(file, mapped(file)) for file in files_of(source, ".mpx")]
    files.sort(key=lambda each: _when(_header(*each)))
    return assemble([_segment(file, data, source) for file, data in files], source)


def _header(path: Path, data: Bytes) -> Any:
    check_signature(data, (b"\x3c\x00h",), path, "an Alpha Omega .mpx file")
    header = records(data, _HEADER, 0, 1)[0]
    if header["version"] != 4:
        raise InputError(
            f"{path} has version {header['version']} of Alpha Omega's format. Only 4 can be read."
        )
    return header


def _when(header: Any) -> tuple[float, ...]:
    return (header["year"], header["month"], header["day"], *header["time"], header["span"][0])


def _block_starts(path: Path, data: Bytes) -> NDArray[np.int64]:
    starts, at, length_at = array("q"), 0, partial(struct.Struct("<H").unpack_from, data.data)
    while at + 2 <= len(data) and (length := length_at(at)[0]) >= 4:
        if length == _END:
            return np.array([*starts, at], dtype=np.int64)
        starts.append(at)
        at += length
    raise InputError(f"{path} is cut short: it lacks its end mark.")


def _numbers(data: Bytes, at: NDArray[np.int64], size: int) -> NDArray[np.int64]:
    return sum((data[at + byte].astype(np.int64) << 8 * byte for byte in range(size)), np.zeros_like(at))


def _definition(block: Bytes) -> np.dtype[Any] | None:
    if block[2] == ord("b"):
        return _PORT
    is_analog, is_input, mode = block[8], block[10], block[18]
    if not is_input:
        return None
    return _LINE if not is_analog else {0: _CONTINUOUS, 1: _SPIKES}.get(int(mode))


def _segment(path: Path, data: Bytes, source: Source) -> Segment:
    span, bounds = _header(path, data)["span"], _block_starts(path, data)
    starts, ends = bounds[:-1], bounds[1:]
    kinds, channels = data[starts + 2], {}
    for row in np.flatnonzero((kinds == ord("2")) | (kinds == ord("b"))):
        block = data[starts[row] : ends[row]]
        if (dtype := _definition(block)) is not None:
            facts = records(block, dtype, 0, 1)[0]
            channels[int(facts["number"])] = (text(block[dtype.itemsize :].tobytes()), facts)
    if (kinds == ord("E")).any():
        source.leaves_out("block type", ["stream data"], "commands and messages in the vendor's own code")

    segment = Segment(recorded=np.array([span]), channels={name for name, _ in channels.values()})
    starts, ends = starts[kinds == ord("5")], ends[kinds == ord("5")]
    for number, rows in groups(_numbers(data, starts + 4, 2)):
        if number not in channels:
            source.leaves_out("channel", [number], "an output, or of an unknown kind")
            continue
        (name, facts), at = channels[number], starts[rows]
        rate = 1000 * float(facts["rate"])
        ticks = _numbers(data, {_LINE: at + 6, _PORT: at + 8}.get(facts.dtype, ends[rows] - 4), 4)
        times = _seconds(ticks, rate, span)
        if facts.dtype == _SPIKES:
            segment.trains += numbered_trains(name, times, data[at + 3])
        elif facts.dtype == _LINE:
            is_high = _numbers(data, at + 10, 2) != 0
            segment.events += edges(name, times[is_high], times[~is_high])
        elif facts.dtype == _PORT:
            segment.events.append(coded(name, times, _numbers(data, at + 6, 2)))
        else:
            counts = (ends[rows] - at - 10) // 2
            # The counter may run at the system's rate rather than the channel's.
            per_sample = max(np.round(np.median(np.diff(ticks) / counts[:-1])), 1) if len(rows) > 1 else 0
            times = _seconds(ticks, rate * per_sample, span) if per_sample else span[:1]
            step = float(facts["step"]) if facts["step"] > 5 else 1_250_000 / 2**15
            load = scaled(partial(gathered, data, "<i2", at + 6, counts), step / (facts["gain"] / 100 or 1))
            segment.signals.append(Samples(name, rate, "uV", times, counts, load, stem_of(name)))
    return segment


def _seconds(ticks: NDArray[np.int64], rate: float, span: Times) -> Times:
    """The counter has 32 bits, and goes round once a day."""
    return (ticks + np.round((span.mean() * rate - ticks) / 2**32) * 2**32) / rate

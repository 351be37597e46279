"""Neuralynx folders: a file for each electrode, each signal and the events, timed in microseconds."""

import re
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.formats.event_streams import Events, coded
from visuomotor.recordings.formats.vendors.assembling import assemble
from visuomotor.recordings.formats.vendors.pauses import sampled, switched
from visuomotor.recordings.formats.vendors.records import files_of, groups, layout, mapped, records, text
from visuomotor.recordings.formats.vendors.segment import (
    Samples,
    Segment,
    Train,
    numbered_trains,
    scaled,
    stem_of,
)
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

_HEADER_SIZE = 16384
_WIRES = {".nse": 1, ".nst": 2, ".ntt": 4}
_MARKS = ("Starting Recording", "Stopping Recording")
_RECORDS = {
    **{suffix: layout(48 + 64 * n, tick=(0, "<u8"), cell=(12, "<u4")) for suffix, n in _WIRES.items()},
    ".ncs": layout(1044, tick=(0, "<u8"), rate=(12, "<u4"), count=(16, "<u4"), samples=(20, ("<i2", 512))),
    ".nev": layout(184, tick=(6, "<u8"), id=(14, "<i2"), ttl=(16, "<u2"), text=(56, "S128")),
}


def read(source: Source) -> Recording:
    segment = Segment(_trains(source))
    segment.signals = [signal for file in files_of(source, ".ncs") if (signal := _signal(file))]
    segment.events = [stream for file in files_of(source, ".nev") for stream in _events(file)]
    segment.recorded = sampled(segment.signals)
    every = np.concatenate([[], *(each.times for each in segment.events), *(t.times for t in segment.trains)])
    if segment.recorded is None and len(every):
        on, off = (
            np.concatenate([[], *(stream.times[stream.named(mark)] for stream in segment.events)])
            for mark in _MARKS
        )
        segment.recorded = switched(on, off, every.min(), every.max())
    return assemble([segment], source, 1e-6)


def _open(path: Path) -> tuple[dict[str, str], NDArray[Any]]:
    """The header's `-Key value` lines, and the records."""
    data = mapped(path)
    header = dict(
        re.findall(r"^\s*-(\w+)[ \t]+([^\r\n]*)", text(data[:_HEADER_SIZE].tobytes()), re.MULTILINE)
    )
    try:
        return header, records(data, _RECORDS[path.suffix.lower()], _HEADER_SIZE)
    except ValueError:
        raise InputError(f"{path} is cut short: it ends in the middle of a record.") from None


def _channel(path: Path) -> str:
    """A long recording goes on in NAME_0001 and so on."""
    return re.sub(r"_\d{4}$", "", path.stem)


def _trains(source: Source) -> list[Train]:
    files = files_of(source, *_WIRES)
    if pattern := source.map.sorting:
        if not (chosen := [file for file in files if fnmatch(file.name, pattern)]):
            raise unknown("sorting", pattern, [file.name for file in files])
        source.leaves_out("file", [file.name for file in files if file not in chosen], "another sorting")
        files = chosen
    trains, sortings = [], []
    for file in files:
        header, spikes = _open(file)
        times, cells = spikes["tick"] / 1e6, spikes["cell"].copy()
        trains += numbered_trains(_channel(file), times, cells, electrode=_channel(file))
        sortings.append((header.get("AcqEntName", file.name), file, times[cells > 0]))
    for (electrode, one, own), (other_electrode, other, others) in combinations(sortings, 2):
        if electrode == other_electrode and len(np.intersect1d(own, others)) > min(len(own), len(others)) / 2:
            raise source.needs(
                f"{one.name} and {other.name} are two sortings of the same spikes",
                f'sorting = "{other.name}"   # the spike files to read; * stands for any text',
            )
    return trains


def _signal(path: Path) -> Samples | None:
    header, blocks = _open(path)
    if len(blocks) == 0:
        return None
    starts, counts = blocks["tick"] / 1e6, blocks["count"].clip(max=512).astype(np.int64)
    rate = float(header.get("SamplingFrequency", blocks["rate"][0]))
    # Older systems state a rate that is up to a few per cent off their true one.
    steps = np.diff(starts)[counts[:-1] == 512] * rate / 512
    if len(steps) and 1e-3 < abs(np.median(steps) - 1) < 0.05:
        rate /= float(np.median(steps))
    gain = float(header.get("ADBitVolts", "1e-6").split()[0]) * 1e6
    gain *= -1 if header.get("InputInverted", "").strip().lower() == "true" else 1
    load, name = scaled(partial(_valid_samples, blocks, counts), gain), _channel(path)
    return Samples(name, rate, "uV" if "ADBitVolts" in header else "", starts, counts, load, stem_of(name))


def _valid_samples(blocks: NDArray[Any], counts: NDArray[Any]) -> NDArray[Any]:
    return blocks["samples"][np.arange(512) < counts[:, None]]


def _events(path: Path) -> list[Events]:
    """Each TTL port is a channel, with the port's value as the code. Other events go by their text."""
    header, events = _open(path)
    name = header.get("AcqEntName", _channel(path)).strip()
    texts = np.array([text(each) for each in events["text"]], dtype=str)
    ports = [re.sub(r" value \(0x.*", "", each) if "TTL" in each else name for each in texts]
    pairs = zip(events["id"].tolist(), events["ttl"].tolist(), strict=True)
    as_in_neo = np.array([f"{name} event_id={number} ttl={ttl}" for number, ttl in pairs], dtype=str)
    is_ttl = (np.array(ports, dtype=str) != name) | (events["ttl"] != 0)
    ports = [each if each in _MARKS else port for each, port in zip(texts, ports, strict=True)]
    codes, times = np.where(is_ttl, events["ttl"].astype(str), texts), events["tick"] / 1e6
    return [
        replace(
            coded(port, times[rows], codes[rows], texts[rows], as_in_neo[rows]), marks_pauses=port in _MARKS
        )
        for port, rows in groups(np.array(ports, dtype=str))
    ]

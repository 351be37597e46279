"""Folders in Open Ephys's own format, version 0.4 and later: .spikes, .events and .continuous files."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from visuomotor.core.errors import InputError
from visuomotor.recordings.formats.event_streams import Events, coded, edges
from visuomotor.recordings.formats.vendors.assembling import assemble
from visuomotor.recordings.formats.vendors.pauses import sampled
from visuomotor.recordings.formats.vendors.records import Bytes, files_of, groups, layout, mapped, records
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

_HEADER_SIZE = 1024
_BLOCK = layout(2070, tick=(0, "<i8"), samples=(12, (">i2", 1024)))
_EVENT = layout(
    16, tick=(0, "<i8"), kind=(10, "u1"), processor=(11, "u1"), is_high=(12, "u1"), line=(13, "u1")
)
_TTL = 3


def read(source: Source) -> Recording:
    files = files_of(source, ".spikes", ".continuous", ".events")
    headers = {file: _header(file) for file in files}
    rates = [
        float(headers[f]["sampleRate"]) for f in files if f.suffix != ".events" and "sampleRate" in headers[f]
    ]
    if not rates:
        raise InputError(f"No file in {source.path} states its sampleRate.")
    processors = {file.stem.partition("_")[0] for file in files if file.suffix == ".continuous"}

    segments: dict[int, Segment] = {}
    channels: dict[int, set[str]] = {}
    for file, header in headers.items():
        name, experiment = _name_and_experiment(file)
        segment, data = segments.setdefault(experiment, Segment()), mapped(file)
        rate = float(header.get("sampleRate", rates[0]))
        if name == "messages":
            segment.events.append(_messages(file, rate))
        elif file.suffix == ".events":
            segment.events += _events(data, rate)
        elif file.suffix == ".spikes":
            if float(header.get("version", 0)) < 0.4:
                raise InputError(
                    f"{file} is older than version 0.4 of the Open Ephys format, and cannot be read."
                )
            segment.trains += _trains(name, data, rate)
            channels.setdefault(experiment, set()).add(name)
        else:
            name = name.partition("_")[2] if len(processors) == 1 else name
            segment.signals.append(_signal(name, data, rate, float(header["bitVolts"])))
    for experiment, segment in segments.items():
        segment.recorded = sampled(segment.signals)
        segment.channels = channels.get(experiment, ()) if len(segments) > 1 else None
    return assemble([segments[number] for number in sorted(segments)], source, 1 / max(rates))


def _header(path: Path) -> dict[str, str]:
    return dict(
        re.findall(r"header\.(\w+) = ([^;]*);", mapped(path)[:_HEADER_SIZE].tobytes().decode("latin-1"))
    )


def _name_and_experiment(path: Path) -> tuple[str, int]:
    """When acquisition starts again, so does the clock, and the files are NAME_2, NAME_3 and so on."""
    name, _, number = path.stem.rpartition("_")
    is_later = name and number.isdecimal() and path.with_stem(name).exists()
    return (name, int(number)) if is_later else (path.stem, 1)


def _trains(name: str, data: Bytes, rate: float) -> list[Train]:
    if len(data) == _HEADER_SIZE:
        return []
    wires, samples = records(data, "<u2", _HEADER_SIZE + 19, 2).tolist()
    spikes = records(
        data, layout(44 + wires * (2 * samples + 6), tick=(1, "<i8"), unit=(23, "<u2")), _HEADER_SIZE
    )
    return numbered_trains(name, spikes["tick"] / rate, spikes["unit"].copy(), electrode=name)


def _events(data: Bytes, rate: float) -> list[Events]:
    """A line is named by the kind of event, its processor and its number, as in 3#100#1."""
    events = records(data, _EVENT, _HEADER_SIZE)
    keys = events["kind"].astype(int) << 16 | events["processor"].astype(int) << 8 | events["line"]
    streams = []
    for key, rows in groups(keys):
        name, times = "#".join(map(str, key.to_bytes(3))), events["tick"][rows] / rate
        is_high = events["is_high"][rows] != 0
        streams += (
            edges(name, times[is_high], times[~is_high]) if key >> 16 == _TTL else [Events(name, times)]
        )
    return streams


def _messages(path: Path, rate: float) -> Events:
    lines = re.findall(r"^(\d+),? +([^\0\n]*)", path.read_text("latin-1"), re.MULTILINE)
    ticks, texts = np.array(lines, dtype=str).reshape(-1, 2).T
    return coded("messages", ticks.astype(float) / rate, texts)


def _signal(name: str, data: Bytes, rate: float, gain: float) -> Samples:
    blocks = records(data, _BLOCK, _HEADER_SIZE)
    load = scaled(partial(np.ravel, blocks["samples"]), gain)
    unit = "V" if re.search("ADC|AUX", name) else "uV"
    return Samples(name, rate, unit, blocks["tick"] / rate, np.full(len(blocks), 1024), load, stem_of(name))

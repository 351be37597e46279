"""NeuroExplorer's .nex files: a list of named variables."""

import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.recordings.assembly import Times
from visuomotor.recordings.formats.event_streams import Events, coded
from visuomotor.recordings.formats.sort_quality import SORTED, UNSORTED
from visuomotor.recordings.formats.vendors.assembling import assemble
from visuomotor.recordings.formats.vendors.pauses import gaps_of, sampled, switched
from visuomotor.recordings.formats.vendors.records import (
    Bytes,
    check_signature,
    layout,
    mapped,
    records,
    text,
)
from visuomotor.recordings.formats.vendors.segment import Samples, Segment, Train, scaled
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

_HEADER = layout(544, version=(4, "<i4"), rate=(264, "<f8"), span=(272, ("<i4", 2)), variables=(280, "<i4"))
_VARIABLE = layout(
    208,
    kind=(0, "<i4"),
    name=(8, "S64"),
    offset=(72, "<u4"),
    count=(76, "<i4"),
    rate=(112, "<f8"),
    gain=(120, "<f8"),
    samples=(128, "<i4"),
    fields=(132, "<i4"),
    field_size=(136, "<i4"),
    zero=(140, "<f8"),
)
_NEURON, _EVENT, _INTERVAL, _WAVEFORM, _POPULATION_VECTOR, _CONTINUOUS, _MARKER = range(7)


def read(source: Source) -> Recording:
    data = mapped(source.path)
    check_signature(data, (b"NEX1",), source.path, "a NeuroExplorer .nex file")
    header = records(data, _HEADER, 0, 1)[0]
    segment = Segment(recorded=header["span"][None] / header["rate"])
    neurons: dict[str, Times] = {}
    waveforms: dict[str, Times] = {}
    for variable in records(data, _VARIABLE, _HEADER.itemsize, header["variables"]):
        kind, name, count = variable["kind"], text(variable["name"]), int(variable["count"])
        if kind == _POPULATION_VECTOR or kind not in range(7):
            source.leaves_out("variable", [name], "without times")
            continue
        times = records(data, "<i4", variable["offset"], count) / header["rate"]
        rest = int(variable["offset"]) + 4 * count
        if kind == _NEURON:
            neurons[f"{name} {len(neurons) + 1}" if name in neurons else name] = times
        elif kind == _WAVEFORM:
            waveforms[name] = times
        elif kind == _INTERVAL:
            stops = records(data, "<i4", rest, count) / header["rate"]
            segment.tables[name] = pd.DataFrame({"start_time": times, "stop_time": stops})
        elif kind == _CONTINUOUS:
            counts = np.diff(records(data, "<i4", rest, count), append=variable["samples"])
            samples = partial(records, data, "<i2", rest + 4 * count, variable["samples"])
            load = scaled(samples, variable["gain"], variable["zero"] if header["version"] >= 105 else 0)
            segment.signals.append(Samples(name, float(variable["rate"]), "mV", times, counts, load))
        else:
            segment.events += _events(data, variable, times, rest)

    for name, times in waveforms.items():
        if _is_of_a_neuron(name, times, neurons):
            source.leaves_out("variable", [name], "waveforms of a neuron")
        else:
            neurons[name] = times
    segment.trains = [
        Train(name, times, {"quality": _quality(name, neurons)}) for name, times in neurons.items()
    ]
    segment.possible_pauses = _possible_pauses(segment)
    return assemble([segment], source, 1 / float(header["rate"]))


def _events(data: Bytes, variable: Any, times: Times, offset: int) -> list[Events]:
    """A marker has fields, each with a name and a text for every event."""
    name, size = text(variable["name"]), int(variable["field_size"])
    events: list[Events] = []
    for _ in range(variable["fields"] if variable["kind"] == _MARKER else 0):
        channel = f"{name} {text(records(data, 'S64', offset, 1)[0])}" if events else name
        values = [text(value) for value in records(data, f"S{size}", offset + 64, len(times))]
        events.append(coded(channel, times, np.array(values, dtype=str)))
        offset += 64 + size * len(times)
    return events or [Events(name, times)]


def _is_of_a_neuron(name: str, times: Times, neurons: dict[str, Times]) -> bool:
    if name.endswith("_template") or name.removesuffix("_wf") in neurons:
        return True
    return (
        any(times[0] in own and np.isin(times, own).all() for own in neurons.values()) if len(times) else True
    )


def _quality(name: str, neurons: dict[str, Times]) -> str:
    """Plexon's unsorted spikes are named as in sig001U or sig001i, unless i follows a unit h."""
    stem = name.removesuffix("_wf")
    is_ninth = stem.endswith("i") and name.replace(stem, f"{stem[:-1]}h") in neurons
    return UNSORTED if re.search(r"\d[Ui]$|(?i:unsorted)", stem) and not is_ninth else SORTED


def _possible_pauses(segment: Segment) -> Times:
    """The format marks no pauses, but an imported file keeps its Start and Stop, or its fragments."""
    marks = {stream.channel.upper().removeprefix("R"): stream.times for stream in segment.events}
    on, off = (marks.get(name, np.empty(0)) for name in ("START", "STOP"))
    spans = switched(on, off, 0, on.max(initial=0)) if len(on) and len(off) else sampled(segment.signals)
    return np.empty((0, 2)) if spans is None else gaps_of(spans)

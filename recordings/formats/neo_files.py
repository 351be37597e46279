"""Vendor formats and NIX, through Neo."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import neo
import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.recordings import assembly
from visuomotor.recordings.epochs import Epoch, event_names
from visuomotor.recordings.formats.description import Facts, read_description
from visuomotor.recordings.formats.vendors import VENDOR_FILES, VENDOR_FOLDERS
from visuomotor.recordings.reading import building
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.trial_table import Times, from_codes, from_nwb_columns
from visuomotor.recordings.recording import Recording, Signal

# The names of what our own NIX files add: on the block, on each train, and as an Epoch.
DESCRIPTION, OBSERVED, TRIALS = "visuomotor", "obs_intervals", "trials"
_BOOKKEEPING = ("nix_name", "neo_name", "file_origin", "type", OBSERVED)


def read(source: Source) -> Recording:
    path = source.path
    if path.is_dir():
        name = next(
            VENDOR_FOLDERS[f.suffix.lower()]
            for f in sorted(path.iterdir())
            if f.suffix.lower() in VENDOR_FOLDERS
        )
    else:
        name = VENDOR_FILES[path.suffix.lower()]
    if name == "NixIO":
        # Its default mode would open the user's file for writing.
        with neo.io.NixIO(str(path), mode="ro") as file:
            return from_blocks(file.read_all_blocks(), source)
    reader = getattr(neo.io, name)(str(_opened_as(path, name)))
    return from_blocks(reader.read(lazy=reader.support_lazy), source)


def _opened_as(path: Path, reader: str) -> Path:
    """Neo takes a TDT block by its .tsq file, and a folder for a tank of blocks."""
    return next(path.glob("*.[tT][sS][qQ]")) if reader == "TdtIO" else path


def _loaded(item: Any) -> Any:
    return item.load() if hasattr(item, "load") else item


def _seconds(quantity: Any) -> Any:
    return np.asarray(quantity.magnitude, dtype=float) * float(quantity.units.rescale("s"))


def _facts(item: Any) -> dict[str, Any]:
    plain = (bool, int, float, str, np.generic)
    return {key: x for key, x in item.annotations.items() if isinstance(x, plain) and key not in _BOOKKEEPING}


def _named(items: Any) -> dict[str, Any]:
    """By name, with a number added where names repeat or are missing."""
    seen: Counter[str] = Counter()
    named = {}
    for item in items:
        seen[name := str(item.name or "")] += 1
        named[name if name and seen[name] == 1 else f"{name} {seen[name]}".strip()] = item
    return named


def from_blocks(blocks: list[neo.Block], source: Source) -> Recording:
    """Segments keep their clock unless they overlap. Where there are several, each is by default a trial."""
    described = blocks[0].annotations.get(DESCRIPTION) if blocks else None
    ours = read_description(described, source.path) if described else {}
    segments = [segment for block in blocks for segment in block.segments]
    segments = [segment for segment in segments if segment.data_children]
    if not segments:
        raise InputError(f"{source.path} holds no spike trains or signals.")
    low, high = np.array([[_seconds(each.t_start), _seconds(each.t_stop)] for each in segments]).T
    overlap = (low[1:] < high[:-1] - 1e-6).any()
    offsets = assembly.end_to_end(low, high) if overlap else np.zeros(len(segments))
    if overlap and source.map.trials:
        raise InputError(
            f"The segments of {source.path} each have their own clock, which --trials cannot follow."
        )

    pieces: dict[str, list[tuple[Times, Times]]] = {}
    facts: dict[str, dict[str, Any]] = {}
    for segment, offset in zip(segments, offsets, strict=True):
        for name, train in _named(map(_loaded, segment.spiketrains)).items():
            span = np.array([_seconds(train.t_start), _seconds(train.t_stop)])
            if ours:
                span = np.array(json.loads(train.annotations[OBSERVED]))
            pieces.setdefault(name, []).append((_seconds(train) + offset, span + offset))
            facts.setdefault(name, {"unit": name, **_facts(train)})
    trains = [np.concatenate([times for times, _ in own]) for own in pieces.values()]
    building.check_spike_count(sum(map(len, trains)), source)
    observed = [np.concatenate([np.ravel(span) for _, span in own]) for own in pieces.values()]
    units = pd.DataFrame(list(facts.values()), columns=None if facts else ["unit"])

    events = [_events(segment, offset) for segment, offset in zip(segments, offsets, strict=True)]
    trials = None
    if source.map.trials:
        trials = building.session_trials(trains, source)
    elif (
        len(segments) == 1
        and (epoch := _named(segments[0].epochs).get(source.map.names.get("trials", TRIALS))) is not None
    ):
        trials = _epoch_as_trials(_loaded(epoch), source)
    elif len(segments) > 1 and "start" not in source.map.events:
        trials = _segments_as_trials(segments, events, low + offsets, high + offsets, source)
    elif source.map.events:
        stream = pd.concat(events)
        trials = from_codes(stream["code"].to_numpy(), stream["time"].to_numpy(), source)
    elif len(events[0]):
        source.notes.append(
            "The file has events. Name those that start and stop a trial under [events] in a mapping."
        )
    signals = _signals(segments, offsets, source)
    return building.from_session(
        trains, units, trials, source, observed, signals=signals, **_our_fields(ours, trials)
    )


def _our_fields(ours: Facts, trials: pd.DataFrame | None) -> dict[str, Any]:
    """A NIX file that we wrote says whether it was simulated, and names its conditions and epochs."""
    if not ours or trials is None:
        return {"provenance": ours.get("provenance", {})}
    return {
        "provenance": ours["provenance"],
        "conditions": tuple(name for name in ours["conditions"] if name in trials),
        "epochs": {
            name: Epoch(**epoch)
            for name, epoch in ours["epochs"].items()
            if {epoch["start"], epoch["stop"]} <= set(event_names(trials))
        },
        "resolution": ours["resolution"],
    }


def _events(segment: neo.Segment, offset: float) -> pd.DataFrame:
    """An event goes by its label, and also by its channel's name."""
    parts = [pd.DataFrame({"code": np.empty(0, dtype=object), "time": np.empty(0), "is_label": False})]
    for channel in map(_loaded, segment.events):
        times, labels = _seconds(channel) + offset, np.char.strip(channel.labels.astype(str))
        is_labelled = len(labels) == len(times) and bool((labels != "").any())
        parts.append(pd.DataFrame({"code": str(channel.name), "time": times, "is_label": not is_labelled}))
        if is_labelled:
            parts.append(pd.DataFrame({"code": labels, "time": times, "is_label": True}))
    return pd.concat(parts)


def _epoch_as_trials(epoch: neo.Epoch, source: Source) -> pd.DataFrame:
    start = _seconds(epoch)
    table = pd.DataFrame(
        {"start_time": start, "stop_time": start + _seconds(epoch.durations), **epoch.array_annotations}
    )
    return from_nwb_columns(table.mask(table == ""), source)


def _segments_as_trials(
    segments: list[neo.Segment], events: list[pd.DataFrame], start: Times, stop: Times, source: Source
) -> pd.DataFrame:
    rows = []
    for segment, own, *bounds in zip(segments, events, start, stop, strict=True):
        first = own[own["is_label"]].groupby("code")["time"].min()
        facts = {key: value for key, value in _facts(segment).items() if not key.endswith("_time")}
        rows.append({**first.add_suffix("_time"), **facts, "start_time": bounds[0], "stop_time": bounds[1]})
    return from_nwb_columns(pd.DataFrame(rows), source)


def _signals(segments: list[neo.Segment], offsets: Times, source: Source) -> dict[str, Signal]:
    pieces: dict[str, list[tuple[Any, float]]] = {}
    for segment, offset in zip(segments, offsets, strict=True):
        for name, signal in _named([*segment.analogsignals, *segment.irregularlysampledsignals]).items():
            pieces.setdefault(name, []).append((signal, offset))
    sizes = {name: sum(int(np.prod(piece.shape)) for piece, _ in own) for name, own in pieces.items()}
    signals = {}
    for name in building.signals_to_read(sizes, source):
        own = [(_loaded(piece), offset) for piece, offset in pieces[name]]
        first = own[0][0]
        channels = first.array_annotations.get("channel_names", range(first.shape[1]))
        times = np.concatenate([_seconds(piece.times) + offset for piece, offset in own])
        regular = hasattr(first, "sampling_rate")
        signals[name] = Signal(
            np.concatenate([piece.rescale(first.units).magnitude for piece, _ in own]),
            times,
            float(first.sampling_rate.rescale("Hz")) if regular else assembly.rate_of(times),
            first.dimensionality.string.replace("dimensionless", ""),
            tuple(map(str, channels)),
            first.description or "",
        )
    return signals

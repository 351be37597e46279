"""NIX files that Neo wrote, ours and other labs'."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import neo
import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import rate_of
from visuomotor.recordings.epochs import Epoch, event_names
from visuomotor.recordings.formats.description import Facts, read_description
from visuomotor.recordings.formats.event_streams import Events, coded
from visuomotor.recordings.formats.vendors.assembling import assemble
from visuomotor.recordings.formats.vendors.segment import Samples, Segment, Train
from visuomotor.recordings.formats.vendors.signals import read_signals
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

# The names of what our own NIX files add: on the block, on each train, and as an Epoch.
DESCRIPTION, OBSERVED, TRIALS = "visuomotor", "obs_intervals", "trials"
_BOOKKEEPING = ("nix_name", "neo_name", "file_origin", "type", OBSERVED)


def read(source: Source) -> Recording:
    # Its default mode would open the user's file for writing.
    with neo.io.NixIO(str(source.path), mode="ro") as file:
        blocks = file.read_all_blocks()
    if described := blocks and blocks[0].annotations.get(DESCRIPTION):
        return _own(blocks[0].segments[0], read_description(described, source.path), source)
    return from_blocks(blocks, source)


def from_blocks(blocks: list[neo.Block], source: Source) -> Recording:
    """Where there are several segments, each is by default a trial."""
    filled = [(name, block) for name, block in _named(blocks).items() if block.data_children_recur]
    if len(filled) > 1:
        source.notes.append(f"The file has {len(filled)} blocks, and each has units of its own.")
    several = sum(bool(segment.data_children) for _, block in filled for segment in block.segments) > 1
    segments = []
    for name, block in filled:
        units = _units(block, source)
        for segment in filter(lambda each: each.data_children, block.segments):
            trains = [
                _train(each, *units[id(each)], f"{name}/" * (len(filled) > 1)) for each in segment.spiketrains
            ]
            facts = {key: value for key, value in _facts(segment).items() if not key.endswith("_time")}
            source.leaves_out("image sequence", _named(segment.imagesequences), "")
            segments.append(
                Segment(
                    trains,
                    [_events(name, each) for name, each in _named(segment.events).items()],
                    _signals(segment),
                    recorded=_span(segment),
                    tables={name: _table(each) for name, each in _named(segment.epochs).items()},
                    trial=facts if several else None,
                )
            )
    return assemble(segments, source)


def _seconds(quantity: Any) -> Any:
    return np.asarray(quantity.magnitude, dtype=float) * float(quantity.units.rescale("s"))


def _span(item: Any) -> Any:
    return np.array([[_seconds(item.t_start), _seconds(item.t_stop)]])


def _facts(item: Any) -> dict[str, Any]:
    plain = (bool, int, float, str, np.generic)
    return {key: x for key, x in item.annotations.items() if isinstance(x, plain) and key not in _BOOKKEEPING}


def _named(items: Iterable[Any]) -> dict[str, Any]:
    """By name, with a number added where names repeat or are missing."""
    seen: Counter[str] = Counter()
    named = {}
    for item in items:
        seen[name := str(item.name or "")] += 1
        named[name if name and seen[name] == 1 else f"{name} {seen[name]}".strip()] = item
    return named


def _units(block: neo.Block, source: Source) -> dict[int, tuple[str, dict[str, Any]]]:
    """The unit's name and facts for each train's `id`.

    A Group with at most one train a segment is a unit. Other trains go by their name, or else their place.
    """
    segment_of = {
        id(train): row for row, segment in enumerate(block.segments) for train in segment.spiketrains
    }
    units: dict[int, tuple[str, dict[str, Any]]] = {}
    # Of two groups that hold a train, the inner one comes later.
    for name, group in _named(each for outer in block.groups for each in outer.walk()).items():
        trains = [train for train in group.spiketrains if id(train) in segment_of]
        if len({segment_of[id(train)] for train in trains}) == len(trains):
            own_name = trains[0].name if len(trains) == 1 and not group.name else None
            units |= {id(train): (own_name or name, _facts(group)) for train in trains}
    grouped = {name for name, _ in units.values()}
    loose = [[t for t in segment.spiketrains if id(t) not in units] for segment in block.segments]
    counts = [Counter(str(train.name or "") for train in trains) for trains in loose]
    for name in {name for own in counts for name in own}:
        if len({own[name] for own in counts} - {0}) > 1:
            raise InputError(
                f"The segments of {source.path} differ in their number of trains named '{name}', "
                "so nothing says which belong to one unit. In Neo, give each unit a Group or its own name."
            )
    for trains in loose:
        units |= {
            id(t): (f"{name} alone" if name in grouped else name, {}) for name, t in _named(trains).items()
        }
    return units


def _train(train: neo.SpikeTrain, name: str, facts: dict[str, Any], prefix: str) -> Train:
    own = {key: value for key, value in (_facts(train) | facts).items() if key != "unit" or not prefix}
    return Train(prefix + name, _seconds(train), own, observed=_span(train))


def _events(name: str, events: neo.Event) -> Events:
    times = _seconds(events)
    stream = coded(name, times, events.labels) if len(events.labels) == len(times) else Events(name, times)
    return replace(stream, is_event=stream.codes is None and bool(events.name))


def _table(epoch: neo.Epoch) -> pd.DataFrame:
    start = _seconds(epoch)
    labels = epoch.labels.astype(str)
    columns = {"label": labels} if len(labels) == len(start) and len(set(labels)) < len(labels) else {}
    columns |= epoch.array_annotations
    table = pd.DataFrame({"start_time": start, "stop_time": start + _seconds(epoch.durations), **columns})
    return table.mask(table == "")


def _signals(segment: neo.Segment) -> list[Samples]:
    signals = []
    for name, signal in _named([*segment.analogsignals, *segment.irregularlysampledsignals]).items():
        if isinstance(signal, neo.AnalogSignal):
            rate = float(signal.sampling_rate.rescale("Hz"))
            starts, counts = _seconds(signal.t_start).reshape(1), np.array([len(signal)])
        else:
            starts, counts = _seconds(signal.times), np.ones(len(signal), dtype=int)
            rate = rate_of(starts)
        unit = signal.dimensionality.string.replace("dimensionless", "")
        channels = tuple(map(str, signal.array_annotations.get("channel_names", range(signal.shape[1]))))
        load = partial(np.asarray, signal.magnitude)
        signals.append(
            Samples(name, rate, unit, starts, counts, load, "", channels, signal.description or "")
        )
    return signals


def _own(segment: neo.Segment, description: Facts, source: Source) -> Recording:
    source.is_ours = True
    trains = _named(segment.spiketrains)
    units = [{"unit": name, **_facts(train)} for name, train in trains.items()]
    epoch = _named(segment.epochs).get(TRIALS)
    trials = pd.DataFrame({"start_time": [], "stop_time": []}) if epoch is None else _table(epoch)
    return Recording.from_trains(
        [_seconds(train) for train in trains.values()],
        [json.loads(train.annotations[OBSERVED]) for train in trains.values()],
        units=pd.DataFrame(units, columns=None if units else ["unit"]),
        trials=trials,
        signals=read_signals(_signals(segment), source),
        conditions=tuple(name for name in description["conditions"] if name in trials),
        epochs={
            name: Epoch(**epoch)
            for name, epoch in description["epochs"].items()
            if {epoch["start"], epoch["stop"]} <= set(event_names(trials))
        },
        resolution=description["resolution"],
        provenance={"source": source.path.resolve().name} | description["provenance"],
    )

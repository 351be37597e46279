"""Many recordings as one, laid end to end."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.core.units import amount
from visuomotor.recordings.assembly import end_to_end, extent_of, shifted
from visuomotor.recordings.reading.building import shared
from visuomotor.recordings.reading.curation import ORIGIN
from visuomotor.recordings.reading.source import some
from visuomotor.recordings.recording import Recording, Signal


def pool(named: Mapping[str, Recording]) -> Recording:
    """Each unit keeps its own trials. Units and trials get `animal`, `recording` and `hemisphere`.

    Files that name the same `recording` and have the very same trials hold units that were recorded together.
    """
    _check_alike(named)
    parts = list(named.values())
    origins = [_origin(name, part) for name, part in named.items()]
    leaders = _sessions(parts, origins)
    extents = pd.DataFrame(map(extent_of, parts)).groupby(np.array(leaders)).agg({0: "min", 1: "max"})
    offsets = pd.Series(end_to_end(*extents.to_numpy().T), extents.index)[leaders].to_numpy()
    index = np.r_[0, np.cumsum(np.concatenate([np.diff(part.spike_index) for part in parts]))]
    times, end = np.empty(index[-1]), 0
    observed, units, trials = [], [], []
    signals: dict[str, Signal] = {}
    arrays: dict[str, Any] = {}
    for row, (name, part) in enumerate(named.items()):
        offset = offsets[row]
        np.add(part.spike_times, offset, out=times[end : (end := end + len(part.spike_times))])
        moved = {id(spans): spans + offset for spans in part.observed}
        observed += [moved[id(spans)] for spans in part.observed]
        units.append(part.units)
        if leaders[row] == row:
            trials.append(shifted(part.trials, offset))
        signals |= {f"{name}/{key}": replace(s, times=s.times + offset) for key, s in part.signals.items()}
        arrays |= {f"{name}/{key}": array for key, array in part.arrays.items()}

    unit_table = _with_origins(units, origins)
    if not unit_table["unit"].is_unique:
        files = np.repeat(list(named), [len(each) for each in units])
        unit_table["unit"] = [f"{file}/{unit}" for file, unit in zip(files, unit_table["unit"], strict=True)]
    provenance = _provenance(named)
    if len(trials) < len(parts):
        provenance["notes"] = [
            *provenance["notes"],
            f"The {len(parts)} files hold {amount(len(trials), 'session')}: "
            "files with the same recording and the same trials share those trials.",
        ]
    return Recording(
        trials=_with_origins(trials, [origins[row] for row in dict.fromkeys(leaders)]),
        units=unit_table,
        spike_times=times,
        spike_index=index.astype(np.int64),
        observed=tuple(shared(observed)),
        conditions=parts[0].conditions,
        epochs={name: epoch for part in parts for name, epoch in part.epochs.items()},
        signals=signals,
        arrays=arrays,
        resolution=max((part.resolution for part in parts if part.resolution), default=None),
        provenance=provenance,
    )


def _sessions(parts: list[Recording], origins: list[dict[str, Any]]) -> list[int]:
    """For each file, the first one that has the same origin and trials."""
    seen: dict[tuple[Any, ...], list[int]] = {}
    leaders = []
    for row, (part, origin) in enumerate(zip(parts, origins, strict=True)):
        alike = seen.setdefault((origin["animal"], origin["recording"]), [])
        can_share = len(part.trials) and not part.provenance.get("simulated")
        leaders.append(
            next((each for each in alike if can_share and parts[each].trials.equals(part.trials)), row)
        )
        if leaders[-1] == row:
            alike.append(row)
    return leaders


def _with_origins(tables: list[pd.DataFrame], origins: list[dict[str, Any]]) -> pd.DataFrame:
    """The tables as one. Those that lack a column of `ORIGIN` get it from their file's origin."""
    stacked = _stacked(tables)
    for key in ORIGIN:
        parts = [
            table[key].tolist() if key in table else [origin[key]] * len(table)
            for table, origin in zip(tables, origins, strict=True)
        ]
        stacked[key] = list(chain.from_iterable(parts))
    return stacked


def _check_alike(named: Mapping[str, Recording]) -> None:
    (first_name, first), *others = named.items()
    epochs = dict(first.epochs)
    for name, other in others:
        refusal = f"Cannot pool {first_name} and {name}"
        if set(other.conditions) != set(first.conditions):
            listed = " and ".join(", ".join(each.conditions) or "none" for each in (first, other))
            raise InputError(f"{refusal}: their conditions differ ({listed}). Name them in a mapping.")
        if len({each.provenance.get("protocol") for each in (first, other)} - {None}) > 1:
            raise InputError(f"{refusal}: they come from different protocols.")
        if bool(other.provenance.get("simulated")) != bool(first.provenance.get("simulated")):
            raise InputError(f"{refusal}: one is simulated and the other recorded.")
        for key, epoch in other.epochs.items():
            if epochs.setdefault(key, epoch) != epoch:
                raise InputError(f"Cannot pool {name}: its epoch {key} differs from that of an earlier file.")


def _origin(name: str, part: Recording) -> dict[str, Any]:
    """What all of a file's units or trials agree on."""
    origin: dict[str, Any] = {"animal": "unknown", "recording": name, "hemisphere": "unknown"}
    for table in (part.trials, part.units):
        values = {key: set(filter(pd.notna, set(table[key].tolist()))) for key in ORIGIN if key in table}
        origin |= {key: found.pop() for key, found in values.items() if len(found) == 1}
    return origin


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Columns that the files spell in different letter case become one."""
    spellings: dict[str, str] = {}
    alike = []
    for table in [table for table in tables if len(table)] or tables:
        usual = {name: spellings.setdefault(str(name).casefold(), name) for name in table.columns}
        changes = {name: other for name, other in usual.items() if other not in usual}
        alike.append(table.rename(columns=changes) if changes else table)
    return pd.concat(alike, ignore_index=True)


def _provenance(named: Mapping[str, Recording]) -> dict[str, Any]:
    """What the files agree on, and each file's own under `pooled`."""
    each = {name: part.provenance for name, part in named.items()}
    first, *others = each.values()
    common = {key: value for key, value in first.items() if all(other.get(key) == value for other in others)}
    files: dict[str, list[str]] = {}
    for name, own in each.items():
        for note in own.get("notes", []):
            files.setdefault(note, []).append(name)
    notes = [
        note if len(names) == len(each) else f"{some(names, 3)}: {note}" for note, names in files.items()
    ]
    if any(own.get("trials_selected") for own in each.values()):
        common["trials_selected"] = True
    sources = some((own.get("source", name) for name, own in each.items()), 6)
    return {**common, "notes": notes, "source": sources, "pooled": each}

"""Many recordings as one, laid end to end."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import end_to_end, extent_of, shifted
from visuomotor.recordings.reading.curation import ORIGIN
from visuomotor.recordings.recording import Recording, Signal


def pool(named: Mapping[str, Recording]) -> Recording:
    """Each unit keeps its own trials. Units and trials get `animal`, `recording` and `hemisphere`."""
    _check_alike(named)
    parts = list(named.values())
    offsets = end_to_end(*np.array([extent_of(part) for part in parts]).T)
    index = np.r_[0, np.cumsum(np.concatenate([np.diff(part.spike_index) for part in parts]))]
    times, end = np.empty(index[-1]), 0
    observed, units, trials = [], [], []
    signals: dict[str, Signal] = {}
    arrays: dict[str, Any] = {}
    for (name, part), offset in zip(named.items(), offsets, strict=True):
        np.add(part.spike_times, offset, out=times[end : (end := end + len(part.spike_times))])
        moved = {id(spans): spans + offset for spans in part.observed}
        observed += [moved[id(spans)] for spans in part.observed]
        origin = _origin(name, part)
        units.append(part.units.assign(**{key: origin[key] for key in ORIGIN if key not in part.units}))
        trials.append(
            shifted(part.trials, offset).assign(
                **{key: origin[key] for key in ORIGIN if key not in part.trials}
            )
        )
        signals |= {f"{name}/{key}": replace(s, times=s.times + offset) for key, s in part.signals.items()}
        arrays |= {f"{name}/{key}": array for key, array in part.arrays.items()}

    unit_table = _stacked(units)
    if not unit_table["unit"].is_unique:
        files = np.repeat(list(named), [len(each) for each in units])
        unit_table["unit"] = [f"{file}/{unit}" for file, unit in zip(files, unit_table["unit"], strict=True)]
    return Recording(
        trials=_stacked(trials),
        units=unit_table,
        spike_times=times,
        spike_index=index.astype(np.int64),
        observed=tuple(observed),
        conditions=parts[0].conditions,
        epochs={name: epoch for part in parts for name, epoch in part.epochs.items()},
        signals=signals,
        arrays=arrays,
        resolution=max((part.resolution for part in parts if part.resolution), default=None),
        provenance=_provenance(named),
    )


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
        if ("laterality" in other.trials) != ("laterality" in first.trials):
            raise InputError(
                f"{refusal}: only one has a hemisphere, so version would mean two things. "
                'Give each file its hemisphere in the mapping, under [files."NAME"].'
            )
        for key, epoch in other.epochs.items():
            if epochs.setdefault(key, epoch) != epoch:
                raise InputError(f"Cannot pool {name}: its epoch {key} differs from that of an earlier file.")


def _origin(name: str, part: Recording) -> dict[str, Any]:
    """What all of a file's units or trials agree on."""
    origin: dict[str, Any] = {"animal": "unknown", "recording": name, "hemisphere": "unknown"}
    for table in (part.trials, part.units):
        origin |= {key: table[key].iloc[0] for key in ORIGIN if key in table and table[key].nunique() == 1}
    return origin


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def _provenance(named: Mapping[str, Recording]) -> dict[str, Any]:
    """What the files agree on, and each file's own under `pooled`."""
    each = {name: part.provenance for name, part in named.items()}
    first, *others = each.values()
    shared = {key: value for key, value in first.items() if all(other.get(key) == value for other in others)}
    notes = [f"{name}: {note}" for name, own in each.items() for note in own.get("notes", [])]
    sources = ", ".join(str(own.get("source", name)) for name, own in each.items())
    return {"notes": notes, **shared, "source": sources, "pooled": each}

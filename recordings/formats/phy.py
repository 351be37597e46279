"""Folders that Kilosort and Phy write."""

import re

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import split_by_unit
from visuomotor.recordings.reading.building import check_spike_count, from_session, session_trials
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.tables import find_column, read_table
from visuomotor.recordings.recording import Recording


def read(source: Source) -> Recording:
    folder = source.path
    rate = _sampling_rate(source)
    # The mapping's time unit may be "samples", for the table of trials.
    source.map = source.map.model_copy(update={"sampling_rate": rate})
    assigned = next(
        filter(lambda f: f.exists(), (folder / f"spike_{x}.npy" for x in ("clusters", "templates"))), None
    )
    if assigned is None:
        raise InputError(f"{folder} has no spike_clusters.npy.")
    samples, clusters = (
        np.load(file, mmap_mode="r").ravel() for file in (folder / "spike_times.npy", assigned)
    )
    check_spike_count(len(samples), source)
    if len(samples) != len(clusters):
        raise InputError(
            f"{folder} has {len(samples):,} spike times, but {len(clusters):,} rows in {assigned.name}."
        )
    if samples.dtype.kind == "f" and (samples % 1).any():
        raise InputError(f"{folder}: spike_times.npy must hold sample numbers, but has fractions.")
    rows, found = pd.factorize(np.asarray(clusters), sort=True)
    trains = split_by_unit(rows, samples / rate, len(found))
    units = _described(pd.DataFrame({"unit": found.astype(np.int64)}), source)

    is_noise = (units["quality"] == "noise").to_numpy()
    if is_noise.any() and "quality" not in source.map.select:
        source.notes.append(f"{is_noise.sum()} clusters marked as noise were left out.")
        units, trains = units[~is_noise], [trains[row] for row in np.flatnonzero(~is_noise)]
    trials = session_trials(trains, source) if source.map.trials else None
    return from_session(trains, units, trials, source, resolution=1 / rate)


def _sampling_rate(source: Source) -> float:
    """params.py is Python, so it is searched and never run."""
    if source.map.sampling_rate:
        return source.map.sampling_rate
    params = source.path / "params.py"
    text = params.read_text(encoding="utf-8-sig", errors="replace") if params.exists() else ""
    stated = re.findall(r"^sample_rate\s*=\s*(\d[\d_]*\.?\d*(?:e\+?\d+)?)\s*(?:#.*)?$", text, re.MULTILINE)
    if not stated or float(stated[-1]) == 0:
        raise source.needs("no params.py gives its sample_rate", 'sampling_rate = "30 kHz"')
    return float(stated[-1])


def _described(units: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Add the columns of the cluster tables. `quality` is the label given in Phy, or else Kilosort's."""
    for file in sorted(source.path.glob("cluster_*.[ct]sv"), key=lambda file: file.stem == "cluster_info"):
        table = read_table(file, expect=("cluster_id", "id"))
        if key := find_column(table, "cluster_id", "id"):
            table = table.drop_duplicates(key, keep="last").set_index(key).reindex(units["unit"])
            units = units.assign(**{name: table[name].to_numpy() for name in table if name not in units})
    quality = pd.Series("unsorted", index=units.index, dtype=object)
    for name in ("KSLabel", "group"):
        if name in units:
            quality = units[name].astype(object).where(units[name].notna(), quality)
    return units.assign(quality=quality.astype(str).str.lower())

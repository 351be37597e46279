"""Folders that Kilosort and Phy write."""

import re

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import split_by_unit
from visuomotor.recordings.formats.sort_quality import UNSORTED, single_units
from visuomotor.recordings.formats.vendors.records import list_folder
from visuomotor.recordings.reading.building import check_spike_count, from_session, session_trials
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.tables import find_column, read_table
from visuomotor.recordings.recording import Recording


def read(source: Source) -> Recording:
    folder = source.path
    list_folder(source)
    rate = _sampling_rate(source)
    # A table of trials in samples has this rate too, unless the mapping gives another.
    source.map = source.map.model_copy(update={"sampling_rate": source.map.sampling_rate or rate})
    assigned = next(
        filter(lambda f: f.exists(), (folder / f"spike_{x}.npy" for x in ("clusters", "templates"))), None
    )
    if assigned is None:
        raise InputError(f"{folder} has no spike_clusters.npy.")
    samples, clusters = (
        np.load(file, mmap_mode="r").ravel() for file in (folder / "spike_times.npy", assigned)
    )
    source.uses("file", ["spike_times.npy", assigned.name], "spikes")
    check_spike_count(len(samples), source)
    if len(samples) != len(clusters):
        raise InputError(
            f"{folder} has {len(samples):,} spike times, but {len(clusters):,} rows in {assigned.name}."
        )
    if samples.dtype.kind == "f" and (samples % 1).any():
        raise InputError(f"{folder}: spike_times.npy must hold sample numbers, but has fractions.")
    rows, found = pd.factorize(np.asarray(clusters), sort=True)
    # A spike just before the first sample has a negative time, which an unsigned type wraps round.
    trains = split_by_unit(rows, samples.astype(np.int64) / rate, len(found))
    units = _described(pd.DataFrame({"unit": found.astype(np.int64)}), source)

    kept = single_units(units, np.bincount(rows, minlength=len(units)), source)
    trials = session_trials(trains, source) if source.map.trials else None
    # All clusters show when the probe was recording, even those that are no units.
    whole = from_session(trains, units, trials, source, resolution=1 / rate)
    return whole if kept.all() else whole.select(units=kept)


def _sampling_rate(source: Source) -> float:
    """The rate of the spikes' samples. params.py is Python, so it is searched and never run."""
    params = source.path / "params.py"
    text = params.read_text(encoding="utf-8-sig", errors="replace") if params.exists() else ""
    stated = re.findall(r"^sample_rate\s*=\s*(\d[\d_]*\.?\d*(?:[eE]\+?\d+)?)\s*(?:#.*)?$", text, re.MULTILINE)
    rate, mapped = float(stated[-1]) if stated else 0.0, source.map.sampling_rate
    if not rate:
        if not mapped:
            raise source.needs("no params.py gives its sample_rate", 'sampling_rate = "30 kHz"')
        return mapped
    source.uses("file", [params.name], "the sampling rate")
    if mapped and mapped != rate:
        if not source.map.trials:
            raise InputError(
                f"{params} gives a sample_rate of {rate:g} Hz, and the mapping a sampling_rate of "
                f"{mapped:g} Hz. Correct the first, or remove the second."
            )
        source.notes.append(
            f"The spikes have the {rate:g} Hz of params.py. The mapping's {mapped:g} Hz is for the trials."
        )
    return rate


def _described(units: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Add the columns of the cluster tables. `quality` is the label given in Phy, or else Kilosort's."""
    # Phy's summary, cluster_info, repeats the other tables and may be older.
    for file in sorted(
        source.path.glob("cluster_*.[ct]sv"), key=lambda f: (f.stem == "cluster_info", f.name)
    ):
        table = read_table(file, expect=("cluster_id", "id"))
        if key := find_column(table, "cluster_id", "id"):
            table = table.drop_duplicates(key, keep="last").set_index(key).reindex(units["unit"])
            units = units.assign(**{name: table[name].to_numpy() for name in table if name not in units})
            source.uses("file", [file.name], "unit columns")
    quality = pd.Series(np.nan, index=units.index, dtype=object)
    for name in filter(None, (find_column(units, "group"), find_column(units, "KSLabel"))):
        labels = units[name].map(lambda label: str(label).strip().lower(), na_action="ignore")
        quality = quality.where(quality.notna(), labels.astype(object).mask(labels.isin(["", UNSORTED])))
    if quality.isna().all():
        source.notes.append("No cluster has a label from Phy or Kilosort, so all count as units.")
    if "quality" in units:
        units = units.rename(columns={"quality": "quality_as_given"})
    return units.assign(
        quality=quality.fillna("unlabelled" if quality.isna().all() else UNSORTED).astype(str)
    )

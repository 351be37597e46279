"""NWB's table of units."""

from collections.abc import Collection

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.formats.nwb.contents import text, values_of
from visuomotor.recordings.formats.nwb.tables import bounds_of, linked, read_columns, rows_of
from visuomotor.recordings.reading.building import check_spike_count
from visuomotor.recordings.reading.source import Source, some
from visuomotor.recordings.reading.tables import find_column, plain_name
from visuomotor.recordings.reading.trial_table import renamed
from visuomotor.recordings.recording import merge_intervals

_TABLE = "table of units"
_SITES = "general/extracellular_ephys/electrodes/location"


def choose_table(tables: dict[str, h5py.Group], source: Source) -> h5py.Group | None:
    """The one that the mapping names, the standard one, or the only one."""
    name = source.map.sorting or ("units" if "units" in tables else None)
    if name is None and len(tables) > 1:
        raise source.needs(
            f"it has several tables of units ({some(tables)})", f'sorting = "{next(iter(tables))}"'
        )
    name = name or next(iter(tables), None)
    if name is None:
        return None
    if name not in tables:
        raise unknown(_TABLE, name, tables)
    source.holds(_TABLE, {path: f"{len(table['id']):,} units" for path, table in tables.items()})
    source.uses(_TABLE, [name], "the units")
    if others := [path for path in tables if path != name]:
        source.leaves_out(_TABLE, others, "another sorting", f'sorting = "{others[0]}"')
    return tables[name]


def unit_columns(table: h5py.Group, source: Source, skip: Collection[str] = ()) -> pd.DataFrame:
    return read_columns(table, source, "unit column", {"spike_times", "obs_intervals", *skip})


def described_units(table: h5py.Group, source: Source) -> pd.DataFrame:
    """Another lab's unit table, with each unit's name and area."""
    units = unit_columns(table, source)
    units = renamed(pd.concat([pd.Series(table["id"][()], name="id"), units], axis="columns"), source, {})
    units = units if "unit" in units else units.rename(columns={"id": "unit"})
    is_linked = "location" not in units and (places := _locations(table)).notna().any()
    if is_linked:
        units["location"] = places
    name = find_column(units, "area", "brain_area", "location")
    if name in (None, "area") or not (known := units[name].map(_is_place)).any():
        return units
    areas, sites = set(units[name][known]), table.file.get(_SITES)
    unused = set() if sites is None else set(filter(_is_place, values_of(sites))) - areas
    # Where each array's electrodes were numbered from 0, all units wrongly point to the first array.
    if is_linked and name == "location" and not source.map.area and len(areas) == 1 and unused:
        source.notes.append(
            f"The file puts all units in {some(areas)}, but also has electrodes in {some(sorted(unused))}. "
            f'They get no area. If the file is right, write area = "{some(areas)}"'
        )
        return units
    return units.assign(area=units[name].where(known, "unknown"))


def _is_place(name: object) -> bool:
    return isinstance(name, str) and plain_name(name) not in ("", "unknown", "none", "na", "n_a")


def _locations(table: h5py.Group) -> pd.Series:
    """That of each unit's first electrode, or else of its group of electrodes."""
    places: list[object] = [np.nan] * len(table["id"])
    sites = table.file.get(_SITES)
    if sites is not None and "electrodes" in table:
        names = values_of(sites)
        places = [names[own[0]] if len(own) else np.nan for own in rows_of(table, "electrodes")]
    groups = table.get("electrode_group")
    if groups is not None and h5py.check_ref_dtype(groups.dtype) and len(groups) == len(places):
        for row, group in enumerate(linked(groups)):
            if not _is_place(places[row]) and group is not None and "location" in group.attrs:
                places[row] = text(group.attrs["location"])
    return pd.Series(places)


def read_spikes(
    table: h5py.Group, kept: NDArray[np.bool_], source: Source
) -> tuple[Times, NDArray[np.int64]]:
    """A Recording's `spike_times` and `spike_index`. The times are read straight into their place."""
    bounds = bounds_of(table, "spike_times")
    index = np.r_[0, np.cumsum(np.diff(bounds)[kept])]
    check_spike_count(index[-1], source)
    times, filled = np.empty(index[-1]), 0
    for first, last in bounds[np.flatnonzero(np.diff(np.r_[False, kept, False]))].reshape(-1, 2).tolist():
        if last > first:
            table["spike_times"].read_direct(times, np.s_[first:last], np.s_[filled : filled + last - first])
            filled += last - first
    for row, train in zip(np.flatnonzero(kept), np.split(times, index[1:-1]), strict=False):
        if not (train[1:] >= train[:-1]).all():
            train.sort()
        if len(train) and not np.isfinite(train[[0, -1]]).all():
            raise InputError(
                f"In {source.path.name}, the unit in row {row} has a spike time that is no number."
            )
    return times, index


def read_observed(table: h5py.Group) -> list[Times]:
    """Each unit's `obs_intervals`, if any. Units with the same ones share an array."""
    if "obs_intervals" not in table:
        return [np.empty((0, 2))] * len(table["id"])
    shared: dict[bytes, Times] = {}
    observed = []
    for spans in rows_of(table, "obs_intervals"):
        if (key := spans.tobytes()) not in shared:
            shared[key] = merge_intervals(spans)
        observed.append(shared[key])
    return observed

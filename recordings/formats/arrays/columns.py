"""The columns of a trial or unit table, from the arrays that a path leads to."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import multimode
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.formats.arrays.paths import Found, Pointer, fields_of, is_cell, is_numeric, single
from visuomotor.recordings.reading.cells import as_key
from visuomotor.recordings.reading.source import Source, some
from visuomotor.recordings.reading.tables import read_table, row_error
from visuomotor.recordings.reading.trial_table import (
    UNIT_NAMES,
    account_for_layout,
    column_kinds,
    renamed,
    summary_of,
)

# A matrix that is pointed at gives a column for each of its own, up to this many.
_MOST_COLUMNS = 100
Places = Mapping[str, NDArray[Any]]


def columns_along(
    pointer: Pointer, variables: Mapping[str, Any], axis: str, places: Places | None, source: Source
) -> dict[str, Any]:
    """Columns with a row for each of `places`, which gives every row's index on each axis.

    Where the path does not name `axis`, the vectors at its end run along it. A struct gives the fields that
    fit. Without `places`, there are as many rows as most fields have.
    """
    pieces: dict[str, list[tuple[dict[str, int], Any]]] = {}
    is_struct = False
    for found in pointer.find(variables):
        is_struct |= bool(fields_of(found.value))
        for name, place, value in _members(found, pointer.name, axis):
            pieces.setdefault(name, []).append((place, value))
    sizes = [len(own) if axis in own[0][0] else _length(own[0][1]) for own in pieces.values()]
    if places is None:
        places = {axis: np.arange(max(multimode([size for size in sizes if size > 1] or [1])))}
    if stray := [each for each in pointer.axes if each not in places and each not in (axis, "column")]:
        raise pointer.error(f"the {axis}s of the spikes have no axis '{stray[0]}'")

    rows = _Rows(places, axis)
    # A struct that also holds the spikes may have elements without any. Another must fit them exactly.
    is_beside = source.map.variables.spikes.startswith(pointer.text.partition(")")[0].partition("}")[0])
    columns = {}
    for name, own in pieces.items():
        fits = axis not in own[0][0] or len(own) == rows.count or (is_beside and len(own) > rows.count)
        values = _filled(own, rows, axis, may_be_wide=not is_struct) if fits else None
        item = source.items.get(("variable", name))
        if values is None:
            if item and not item.used_as:
                source.leaves_out("variable", [name], f"not one value for each {axis}")
            continue
        if axis in own[0][0] and len(own) > rows.count:
            empty = [place[axis] + pointer.first for place, _ in own if not len(rows.at(place))]
            source.leaves_out(axis, empty, "its array of spikes is empty")
        source.uses("variable", [name], f"a column of the {'unit' if axis == 'unit' else 'trial'}s")
        label = name.rpartition(".")[2]
        if values.shape[1] == 1:
            columns[label] = _column(values[:, 0])
        else:
            columns |= {f"{label}_{k + pointer.first}": _column(each) for k, each in enumerate(values.T)}
    if not columns:
        raise pointer.error(
            f"it has {some(sorted(set(sizes)), 4)} rows, but the spikes have {some(rows.counts(), 4)} "
            f"{axis}s. Check which of their axes are units and which trials"
        )
    return columns


class _Rows:
    """Finds the rows of a table that lie at a place."""

    def __init__(self, places: Places, axis: str) -> None:
        self.places, self.axis = places, axis
        self.count = len(places[axis])
        self._groups: dict[tuple[str, ...], dict[Any, NDArray[Any]]] = {(): {(): np.arange(self.count)}}

    def at(self, place: Mapping[str, int]) -> NDArray[Any]:
        return self._by(tuple(place)).get(tuple(place.values()), np.empty(0, dtype=int))

    def counts(self) -> list[int]:
        others = tuple(axis for axis in self.places if axis != self.axis)
        return sorted({len(rows) for rows in self._by(others).values()})

    def _by(self, axes: tuple[str, ...]) -> dict[Any, NDArray[Any]]:
        if axes not in self._groups:
            found = pd.DataFrame({axis: self.places[axis] for axis in axes}).groupby(list(axes)).indices
            self._groups[axes] = {key if len(axes) > 1 else (key,): rows for key, rows in found.items()}
        return self._groups[axes]


def _members(found: Found, name: str, axis: str) -> Iterator[tuple[str, dict[str, int], Any]]:
    """The name, place and value of what was found, or of each of its fields."""
    place, value, axes = found
    while is_cell(value) and value.size == 1 and fields_of(value.item()):
        value = value.item()
    if axes:
        outer = [each for each in axes if each not in (axis, "column")]
        value = value.transpose([axes.index(each) for each in (*outer, axis, "column") if each in axes])
        for index in np.ndindex(value.shape[: len(outer)]):
            yield name, place | dict(zip(outer, index, strict=True)), np.asarray(value[index])
    elif not fields_of(value):
        yield name, place, value
    else:
        for member in fields_of(value):
            inner = value[member].item() if value.size == 1 else value[member]
            # Within one trial or unit, a nested struct only groups its fields.
            if axis in place and value.size == 1:
                yield from _members(Found(place, inner), f"{name}.{member}", axis)
            else:
                yield f"{name}.{member}", place, inner


def _length(value: Any) -> int:
    if not isinstance(value, np.ndarray) or value.dtype.names:
        return 0
    return value.size if value.size == max(value.shape, default=1) else len(value)


def _filled(pieces: list[tuple[dict[str, int], Any]], rows: _Rows, axis: str, may_be_wide: bool) -> Any:
    """Rows × columns, or None if a piece does not fit."""
    blocks = []
    for place, value in pieces:
        own = rows.at(place)
        if not len(own):
            continue
        if not isinstance(value, np.ndarray) or value.dtype.names:
            return None
        index = np.zeros(len(own), dtype=int) if axis in place else rows.places[axis][own]
        needed = index.max() + 1
        if value.size == 0 and needed == 1:
            continue
        is_vector = value.size == needed == max(value.shape, default=1)
        is_wide = (
            may_be_wide and value.ndim <= 2 and (needed == 1 or (value.ndim == 2 and len(value) == needed))
        )
        if not is_vector and not (is_wide and value.size <= needed * _MOST_COLUMNS):
            return None
        if is_cell(value):
            value = _unpacked(value.ravel().tolist(), may_be_wide and is_vector)
            if value is None:
                return None
        blocks.append((own, value.reshape(needed, -1)[index]))
    if not blocks:
        return None
    width = max(block.shape[1] for _, block in blocks)
    kinds = {block.dtype.kind for _, block in blocks}
    is_full = sum(block.size for _, block in blocks) == rows.count * width
    if is_full and (kinds <= set("iu") or kinds == {"b"}):
        values = np.empty((rows.count, width), dtype=bool if kinds == {"b"} else np.int64)
    else:
        values = np.full(
            (rows.count, width), np.nan, dtype=float if all(is_numeric(b) for _, b in blocks) else object
        )
    for own, block in blocks:
        values[own, : block.shape[1]] = block
    return values


def _unpacked(cells: list[Any], may_be_wide: bool) -> Any:
    """The one value of each cell or, if that is allowed, its numbers padded with NaN."""
    values = [
        each.item() if each is not None and each.size == 1 and each.dtype.kind in "Uf" else single(each)
        for each in cells
    ]
    if None not in values:
        return np.array(values, dtype=object)
    if not may_be_wide or not all(is_numeric(each) and each.size <= _MOST_COLUMNS for each in cells):
        return None
    return pd.DataFrame([np.ravel(each) for each in cells]).to_numpy(dtype=float)


def _column(values: NDArray[Any]) -> Any:
    if values.dtype != object:
        return values
    return [each.strip() if type(each) is str else each for each in values.tolist()]


def with_unit_table(units: pd.DataFrame, path: Path, source: Source) -> pd.DataFrame:
    """Add the columns of a table of units, by the columns that both have."""
    table = read_table(path, expect=(*UNIT_NAMES, *units.columns), sheet="units", kinds=column_kinds(source))
    account_for_layout(table, source)
    source.holds("unit column", {name: summary_of(cells) for name, cells in table.items()})
    source.uses("unit column", table.columns, "a column of the units")
    table = renamed(table, source)
    ours = units.assign(unit=units["unit_as_given"]) if "unit_as_given" in units else units
    keys = [name for name in ours.columns if name in table]
    if not keys:
        raise InputError(
            f"{path.name} needs one of the columns {some(units.columns)}, to tell which row is which unit."
        )
    theirs, wanted = (pd.MultiIndex.from_frame(each[keys].map(as_key)) for each in (table, ours))
    if (twice := theirs.duplicated()).any():
        raise row_error(table, twice, "this unit is listed twice")
    rows = theirs.get_indexer(wanted)
    if (rows < 0).any():
        raise InputError(f"{path.name} has no row for the unit {some(units['unit'][rows < 0], 5)}.")
    spare = table.drop(index=table.index[rows])[keys].astype(str).to_numpy()
    source.leaves_out("unit", map("/".join, spare), f"in {path.name}, but without spikes")
    return units.join(table.iloc[rows].drop(columns=keys).set_axis(units.index))

"""NWB's tables, whose columns may hold a list in each row."""

from collections.abc import Collection, Iterator
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.formats.description import to_json
from visuomotor.recordings.formats.nwb.contents import text, values_of
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.trial_table import summary_of

_VALUES_AT_ONCE = 1 << 16


def _is_index(table: h5py.Group, name: str) -> bool:
    """A plain column may end in _index too."""
    return (
        name.endswith("_index")
        and name in table
        and ("target" in table[name].attrs or name not in map(text, table.attrs.get("colnames", ())))
    )


def bounds_of(table: h5py.Group, name: str) -> NDArray[np.int64]:
    """Row k of a column has the values from `bounds[k]` to `bounds[k + 1]`."""
    rows, size = len(table["id"]), len(table[name])
    if _is_index(table, f"{name}_index"):
        bounds = np.r_[0, table[f"{name}_index"][()].astype(np.int64)]
    else:
        bounds = np.arange(size + 1)
    if len(bounds) != rows + 1 or (np.diff(bounds) < 0).any() or bounds[-1] != size:
        raise InputError(
            f"{table.file.filename} is damaged: the column '{name}' does not fit its table's rows."
        )
    return bounds


def rows_of(table: h5py.Group, name: str) -> Iterator[NDArray[Any]]:
    """Each row's numbers, without the whole column in memory."""
    bounds, dataset = bounds_of(table, name).tolist(), table[name]
    begun, batch = 0, dataset[:0]
    for first, last in zip(bounds[:-1], bounds[1:], strict=True):
        if last > begun + len(batch):
            begun, batch = first, dataset[first : max(last, first + _VALUES_AT_ONCE)]
        yield batch[first - begun : last - begun]


def read_columns(table: h5py.Group, source: Source, kind: str, skip: Collection[str] = ()) -> pd.DataFrame:
    """A ragged column gives single values if no row has more, and otherwise each row's list as text."""
    columns: dict[str, Any] = {}
    for name in map(text, table.attrs.get("colnames", ())):
        if name in skip or _is_index(table, name):
            continue
        dataset = table[name]
        is_nested = _is_index(table, f"{name}_index_index")
        is_large = dataset.size > 1000 * len(table["id"]) or dataset.ndim > 2
        values = (
            None
            if is_nested or is_large or name.startswith("waveform_") and dataset.ndim > 1
            else _plain(dataset)
        )
        if values is None:
            source.leaves_out(kind, [name], "arrays or links")
            continue
        bounds = bounds_of(table, name)
        if values.ndim > 1 or (np.diff(bounds) != 1).any():
            cells = np.split(values, bounds[1:-1]) if _is_index(table, f"{name}_index") else list(values)
            single = all(cell.size <= 1 for cell in cells)
            values = [(cell.item() if cell.size else np.nan) if single else to_json(cell) for cell in cells]
        columns[name] = values
    found = pd.DataFrame(columns, index=pd.RangeIndex(len(table["id"])))
    source.holds(kind, {name: summary_of(cells) for name, cells in found.items()})
    source.uses(kind, columns, "a column")
    return found


def _plain(dataset: h5py.Dataset) -> Any:
    """Numbers or text, if the column can be given so. A link to an object gives its name."""
    if h5py.check_ref_dtype(dataset.dtype) is h5py.Reference and dataset.ndim == 1:
        return np.array([each and each.name.rpartition("/")[2] for each in linked(dataset)], dtype=object)
    if not h5py.check_string_dtype(dataset.dtype) and dataset.dtype.kind not in "biuf":
        return None
    if "elements" in dataset.attrs:
        return values_of(dataset.file[dataset.attrs["elements"]])[dataset[()]]
    return values_of(dataset)


def linked(dataset: h5py.Dataset) -> list[Any]:
    file = dataset.file
    return [file[reference] if reference else None for reference in dataset[()]]

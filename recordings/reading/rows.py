"""Which unit and which trial each row of a table belongs to. Every column must be explained."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.reading.cells import as_key
from visuomotor.recordings.reading.source import Source, some, toml_list
from visuomotor.recordings.reading.tables import (
    column,
    find_column,
    numbers,
    plain_name,
    row_error,
)
from visuomotor.recordings.reading.trial_table import (
    read_trials,
    renamed,
    summary_of,
)

# With `unit` and `trial`, these tell units and trials apart where names are used again.
_GROUPS = ("animal", "recording")
_ENDING = r"(_?(id|no|nr|num|number|index|idx|name))?"
# Units are often numbered anew at each site and on each day.
_SITE = re.compile(rf"(ch|chan|channel|elec|electrode|tetrode|tt|shank|probe|array|site|area){_ENDING}")
_OCCASION = re.compile(rf"(day|date|session|recording|experiment|penetration|animal|monkey|subject){_ENDING}")
_MEASUREMENT = re.compile(r"(spike_)?(amp|amplitude|peak|valley|trough|energy|width|depth|snr|pc\d+)(_.*)?")


def identities(table: pd.DataFrame, source: Source) -> tuple[list[str], list[str]]:
    """The columns that together tell which unit, and which trial, a spike belongs to."""
    mapping = source.map
    groups = [key for key in _GROUPS if key in table]
    if mapping.unit_columns is not None:
        own = _columns(table, mapping.unit_columns, source)
        if not own:
            table["unit"] = 1
        unit_keys = list(dict.fromkeys([*groups, *(own or ["unit"])]))
    else:
        unit_keys = [*groups, *_sites(table, groups, source), "unit"]
    if mapping.trial_columns is not None:
        own = _columns(table, mapping.trial_columns, source)
    else:
        own = ["trial"] if "trial" in table else []
    return unit_keys, list(dict.fromkeys([*occasions_among(unit_keys), *own])) if own else []


def occasions_among(names: Sequence[str]) -> list[str]:
    """The columns, such as `day`, whose values each have their own units and their own trials."""
    return [name for name in names if _OCCASION.fullmatch(plain_name(name))]


def _columns(table: pd.DataFrame, names: Sequence[str], source: Source) -> list[str]:
    """The mapping may call a column by the file's name or by ours."""
    ours = renamed(pd.DataFrame(columns=list(names)), source).columns
    return [find_column(table, name) or column(table, other) for name, other in zip(names, ours, strict=True)]


def _sites(table: pd.DataFrame, groups: list[str], source: Source) -> list[str]:
    """Columns such as `channel`, if the units are numbered anew within each of their values."""
    sites = [name for name in table.columns if _SITE.fullmatch(plain_name(name))]
    if not sites:
        return []
    found = table[[*groups, "unit", *sites]].drop_duplicates()
    units = [*groups, "unit"]
    sites = [name for name in sites if found[[*units, name]].drop_duplicates().duplicated(units).any()]
    if not sites or found[["unit", *sites]].isna().any(axis=None):
        return []
    # The channel on which each spike was largest also varies, but few channels then have the first number.
    found = found[found["unit"] != 0]
    rank = found["unit"].rank(method="dense")
    if not (rank.groupby([found[name] for name in sites]).min() == 1).mean() >= 0.75:
        return []
    source.notes.append(f"Units are numbered within each {' and '.join(sites)}, and are named by both.")
    return sites


def account_for_columns(
    table: pd.DataFrame,
    units: pd.DataFrame,
    trials: pd.DataFrame | None,
    unit_keys: list[str],
    trial_keys: list[str],
    source: Source,
) -> None:
    """A column that is neither a unit's, nor a trial's, nor a measurement may say who fired when."""
    for name, cells in table.items():
        if name in unit_keys or name in trial_keys:
            source.uses("column", [name], f"which {'unit' if name in unit_keys else 'trial'}")
        elif name in units:
            source.uses("column", [name], "a column of the units")
        elif trials is not None and name in trials and not _may_name_units(name):
            source.uses("column", [name], "a column of the trials")
        elif _is_measurement(name, cells):
            source.leaves_out("column", [name], "a value for each spike")
        else:
            own = toml_list([*unit_keys, *trial_keys])
            as_unit = f"unit_columns = {toml_list([name, *unit_keys])}"
            as_trial = f"trial_columns = {toml_list([name, *trial_keys])}"
            lines = (
                [as_unit, as_trial]
                if _may_name_units(name) or "unit" in plain_name(name)
                else [as_trial, as_unit]
            )
            raise source.needs(
                f"its column '{name}' ({summary_of(cells)}) changes within a unit"
                f"{' and a trial' if trials is not None and name not in trials else ''}, "
                "so it may tell units or trials apart",
                lines[0],
                f"# {lines[1]}",
                *([f"# trial_columns = {own}   # if each unit has its own trials"] if trial_keys else []),
                f"# ignore = {toml_list([name])}   # if it does neither",
            )


def _may_name_units(name: str) -> bool:
    return bool(_SITE.fullmatch(plain_name(name)) or _OCCASION.fullmatch(plain_name(name)))


def _is_measurement(name: str, cells: pd.Series) -> bool:
    if cells.dtype.kind not in "iuf":
        return False
    if _MEASUREMENT.fullmatch(plain_name(name)):
        return True
    sample = cells.iloc[:100_000].dropna()
    return bool(sample.nunique() > (0.5 if (sample % 1).any() else 0.99) * len(sample))


def distinct(table: pd.DataFrame, keys: list[str]) -> tuple[NDArray[Any], pd.DataFrame]:
    """Number the combinations of keys in sorted order, and keep the columns that are constant in each.

    The small table keeps the row numbers of the file, for messages.
    """
    rows = np.zeros(len(table), dtype=np.int64)
    for key in keys:
        codes, found = pd.factorize(table[key], sort=True)
        if (codes < 0).any():
            raise row_error(table, codes < 0, f"'{key}' is empty")
        rows *= len(found)
        rows += codes
        del codes
    rows, found = pd.factorize(rows, sort=True, size_hint=1024)
    rows = rows.astype(np.int32)
    first = np.empty(len(found), dtype=np.int32)
    first[rows[::-1]] = np.arange(len(rows), dtype=np.int32)[::-1]
    constant = []
    for name in table.columns.difference(keys, sort=False):
        codes = pd.factorize(table[name])[0]
        if (codes == codes[first][rows]).all():
            constant.append(name)
    return rows, table.iloc[first][[*keys, *constant]]


def with_names(units: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Where `unit` alone does not tell units apart, their name is all that does, such as 12/1."""
    if "unit" in units and units["unit"].is_unique:
        return units
    names = units[keys[0]] if len(keys) == 1 else units[keys].astype(str).agg("/".join, axis="columns")
    return units.assign(unit=names)


def _keys(table: pd.DataFrame, names: Sequence[str]) -> pd.Index:
    joined = np.full(len(table), "", dtype=object)
    for name in names:
        codes, found = pd.factorize(table[name], use_na_sentinel=False)
        joined += np.array([f"{as_key(value)}\x1f" for value in found], dtype=object)[codes]
    return pd.Index(joined, dtype=object)


def by_trial(
    table: pd.DataFrame,
    units: pd.DataFrame,
    unit_keys: list[str],
    trial_keys: list[str],
    source: Source,
    in_order: bool = False,
) -> tuple[NDArray[Any], pd.DataFrame, list[NDArray[Any]], bool]:
    """Each row's trial, the table of trials, each unit's own trials, and whether units differ in those.

    `in_order` says that the rows were numbered from 1 for want of a trial column.
    """
    listed, keys = None, trial_keys
    if source.map.trials:
        listed = read_trials(source)
        if in_order:
            listed = in_arrays_order(listed, table["trial"].max(), source)
            listed = listed.rename(columns={"trial": "trial_as_given"}).assign(
                trial=range(1, len(listed) + 1)
            )
        listed, keys = _with_keys(listed, table, unit_keys, trial_keys, source)
    trial, seen = distinct(table, keys)
    account_for_columns(table, units, seen, unit_keys, keys, source)
    # A column that is the same everywhere, such as the one condition of a file, belongs to both.
    theirs = [
        name
        for name in units.columns
        if name not in keys and (name in unit_keys or units[name].nunique() > 1 or name == "area")
    ]
    seen = seen.drop(columns=theirs, errors="ignore")
    if listed is None:
        listed = seen
    else:
        rows = _keys(listed, keys).get_indexer(_keys(seen, keys)).astype(np.int32)
        if (rows < 0).any():
            lacking = "/".join(str(seen[key].iloc[rows.argmin()]) for key in keys)
            raise row_error(seen, rows < 0, f"trial {lacking} is not in the table of trials")
        trial = rows[trial]
        _check_agreement(seen, listed.iloc[rows], keys)
        added = seen[[name for name in seen.columns if name not in units and not find_column(listed, name)]]
        listed = listed.join(added.set_axis(listed.index[rows]))
        listed.attrs["source"] = source.map.trials and source.map.trials.name
    shared = [key for key in keys if key in unit_keys]
    rows_of = pd.Series(np.arange(len(listed))).groupby(_keys(listed, shared).to_numpy()).indices
    own = [rows_of.get(key, np.empty(0, dtype=int)) for key in _keys(units, shared)]
    return trial, listed, own, len(rows_of) > 1


def _check_agreement(seen: pd.DataFrame, listed: pd.DataFrame, keys: list[str]) -> None:
    """Labels that both tables give show whether they number their trials alike."""
    for name, cells in seen.items():
        if name not in keys and cells.dtype.kind != "f" and (other := find_column(listed, name)):
            known = cells.notna().to_numpy() & listed[other].notna().to_numpy()
            if (differs := known & (_keys(seen, [name]) != _keys(listed, [other]))).any():
                cause = f"its '{name}' differs from that of its trial in {listed.attrs['source']}"
                raise row_error(
                    seen, differs, f"{cause}. If the trials are right, ignore = {toml_list([name])}"
                )


def in_arrays_order(listed: pd.DataFrame, count: int, source: Source) -> pd.DataFrame:
    """A table of trials for spikes that do not name theirs must have a row for each, in their order."""
    if len(listed) != count:
        raise InputError(
            f"{listed.attrs['source']} lists {len(listed):,} trials, but {source.map.variables.spikes} has "
            f"{count:,}. Check which of its axes are units and which trials."
        )
    own = listed.get("trial")
    if own is not None and own.dtype.kind in "iu" and own.is_unique and not own.is_monotonic_increasing:
        raise InputError(
            f"The trials of {listed.attrs['source']} are not in the order of their numbers, so it is "
            f"unclear which row is which trial of {source.path.name}. Sort them, or rename the column."
        )
    return listed


def _with_keys(
    table: pd.DataFrame, spikes: pd.DataFrame, unit_keys: list[str], trial_keys: list[str], source: Source
) -> tuple[pd.DataFrame, list[str]]:
    """The trials as typed, and the columns that a spike and its trial have in common."""
    assert source.map.trials is not None
    wanted = list(dict.fromkeys([*unit_keys, *trial_keys]))
    table = table.rename(columns={found: key for key in wanted if (found := find_column(table, key))})
    if trial_keys[-1] not in table:
        raise source.needs(
            f"its spikes name their trial, but {source.map.trials.name} has no such column",
            f"# ignore = {toml_list(trial_keys[-1:])}   # if its spikes lie on the trials' clock",
            *("[names]", f'{trial_keys[-1]} = "COLUMN"'),
        )
    keys = [key for key in wanted if key in table]
    for key in trial_keys:
        if key not in table and spikes[key].nunique() > 1:
            raise InputError(f"{source.map.trials} needs the columns {some(trial_keys)}, as the spikes have.")
    if table[keys[-1]].isna().any():
        raise row_error(table, table[keys[-1]].isna(), f"'{keys[-1]}' is empty")
    if spikes[keys[-1]].dtype.kind in "iuf":
        # A row of totals or remarks would otherwise be a trial without spikes.
        numbers(table, keys[-1])
    if (twice := _keys(table, keys).duplicated()).any():
        both = [name for name in spikes.columns if name not in keys and find_column(table, name)]
        if both:
            raise source.needs(
                f"{source.map.trials.name} lists a trial twice, first in row {table.index[twice.argmax()]}",
                f"trial_columns = {toml_list([both[0], *trial_keys])}   # if trials are numbered within each",
            )
        raise row_error(table, twice, "this trial is listed twice")
    return table, keys

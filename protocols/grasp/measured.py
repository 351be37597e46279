"""Measured finger positions: reading a table of them, and their distances from the model's."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.saam.anatomy import FINGERS
from visuomotor.core.errors import InputError, unknown
from visuomotor.protocols.grasp.record import POSITIONS, maxima
from visuomotor.recordings.reading.tables import (
    column,
    find_column,
    numbers,
    plain_name,
    read_table,
    row_error,
)
from visuomotor.recordings.recording import Recording

LABELS = {"stimulus": ("stimulus", "image", "object"), "intention": ("intention",)}
SUMMARY_ROWS = ("total", "sum", "mean", "average", "median", "sd")
MOST_GRASPS = 100_000


def read_fingers(path: Path) -> Recording:
    """A row a grasp, with `thumb_x` to `little_y`; or a row a finger, with `finger`, `x` and `y`."""
    table = read_table(path, expect=[*POSITIONS, "finger"])
    for name in table.select_dtypes(exclude="number"):
        table = table[~table[name].map(plain_name).isin(SUMMARY_ROWS)]
    labels = {name: found for name, spellings in LABELS.items() if (found := find_column(table, *spellings))}
    for found in labels.values():
        if (blank := table[found].isna()).any():
            raise row_error(table, blank, f"'{found}' is empty")
    if find_column(table, "finger"):
        table = _a_row_a_grasp(table)
    given = [
        finger for finger in FINGERS if find_column(table, f"{finger}_x") or find_column(table, f"{finger}_y")
    ]
    if not given:
        raise InputError(
            f"{path} has no finger positions. Name its columns thumb_x, thumb_y, index_x and so on to "
            "little_y, or give a row a finger with the columns finger, x and y."
        )
    # A finger may be missing, but not under a name that is misspelt.
    for name in table.columns if len(given) < len(FINGERS) else ():
        *start, axis = plain_name(name).split("_")
        if start and axis in ("x", "y") and plain_name(name) not in POSITIONS:
            raise unknown("finger column", name, POSITIONS)
    grasps = pd.DataFrame({name: table[found].astype(str) for name, found in labels.items()}, table.index)
    grasps[POSITIONS] = np.nan
    for finger in given:
        x, y = (numbers(table, f"{finger}_{axis}") for axis in "xy")
        if (half := np.isnan(x) != np.isnan(y)).any():
            raise row_error(table, half, f"the {finger} has only one of x and y")
        grasps[f"{finger}_x"], grasps[f"{finger}_y"] = x, y
    grasps = grasps.dropna(subset=POSITIONS, how="all").rename_axis("row").reset_index()
    if not 0 < len(grasps) <= MOST_GRASPS:
        raise InputError(f"{path} has {len(grasps):,} grasps with a position; it needs 1 to {MOST_GRASPS:,}.")
    trials = grasps.assign(start_time=grasps.index.astype(float), stop_time=grasps.index + 0.5)
    return Recording(trials, conditions=tuple(labels), provenance={"source": path.name})


def _a_row_a_grasp(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of one grasp agree in the columns that say whose it is; each keeps its first row's number."""
    typed = table[column(table, "finger")].fillna("")
    names = typed.map(plain_name).str.removesuffix("_finger")
    if (strange := ~names.isin(FINGERS)).any():
        raise row_error(table, strange, f"'{typed[strange].iloc[0]}' is not one of {', '.join(FINGERS)}")
    spellings = (*LABELS["stimulus"], "intention", "participant", "subject", "trial")
    keys = [found for name in spellings if (found := find_column(table, name))]
    grasp = table.groupby(keys, dropna=False, sort=False).ngroup() if keys else pd.Series(0, table.index)
    if (twice := pd.concat([grasp, names], axis=1).duplicated()).any():
        raise row_error(table, twice, "this finger is given twice; tell grasps apart with a column 'trial'")
    wide = table.loc[~grasp.duplicated(), keys]
    for axis in "xy":
        places = pd.Series(numbers(table, axis), pd.MultiIndex.from_arrays([grasp, names])).unstack()
        wide[[f"{name}_{axis}" for name in places.columns]] = places.to_numpy()
    return wide


def positions(recording: Recording) -> NDArray[np.float64]:
    """Trials × fingers × (x, y)."""
    return recording.trials[POSITIONS].to_numpy(dtype=float).reshape(-1, len(FINGERS), 2)


def matching_rows(model: Recording, data: Recording) -> NDArray[np.intp]:
    """For each measured grasp, the model's first trial of the same stimulus and intention."""
    firsts = model.trials.drop_duplicates(list(LABELS))
    for name in LABELS:
        if name not in data.trials and firsts[name].nunique() > 1:
            raise InputError(f"The run has more than one {name}, so the table needs a column '{name}'.")
    names = [name for name in LABELS if name in data.trials]
    if not names:
        return np.zeros(len(data.trials), dtype=np.intp)

    def keys(trials: pd.DataFrame) -> pd.Series:
        # An image may be named with or without its suffix.
        plain = [
            trials[name].str.replace(r"\.[A-Za-z]\w{1,3}$", "", regex=True).map(plain_name) for name in names
        ]
        return plain[0].str.cat(plain[1:], sep=", ") if plain[1:] else plain[0]

    known = dict(zip(keys(firsts), firsts.index, strict=True))
    rows = keys(data.trials).map(known)
    if rows.isna().any():
        shown = firsts[names].agg(", ".join, axis=1)
        raise unknown(" and ".join(names), ", ".join(data.trials.loc[rows.isna(), names].iloc[0]), shown)
    return rows.to_numpy(dtype=np.intp)


def mean_distance(model: Recording, data: Recording) -> float:
    """From the fields' maxima, so that a fit cannot gain by failing to settle on the hard stimuli."""
    measured = positions(data)
    distances = np.linalg.norm(maxima(model)[matching_rows(model, data)] - measured, axis=2)
    return float(distances[np.isfinite(measured[..., 0])].mean())

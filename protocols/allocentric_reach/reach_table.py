"""A user's table of reaches, a row a trial. A run's own trials.csv is such a table."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.landmark_observer.model import Floats
from visuomotor.core.errors import InputError
from visuomotor.protocols.allocentric_reach.displays import (
    ARRANGEMENTS,
    GROUPS,
    NAMES,
    ResolvedNames,
    group_sizes,
    resolve_names,
)
from visuomotor.protocols.allocentric_reach.scenes import Tabletop, lengths, texts
from visuomotor.recordings.reading.tables import find_column, numbers, read_table, row_error

MOST_ROWS = 500_000
log = logging.getLogger(__name__)


def read_reaches(path: Path, scenes: list[Tabletop], end_points: bool) -> pd.DataFrame:
    """The trials as `displays` takes them. `end_points` adds `reach_error`, and drops rows without one."""
    table = read_table(path, expect=("shift", "shift_cm"), sheet="reaches")
    if not 0 < len(table) <= MOST_ROWS:
        raise InputError(f"{path.name} has {len(table):,} reaches; it may have 1 to {MOST_ROWS:,}.")
    trials = _names(table, scenes)
    named = resolve_names(trials, scenes) if "scene" in trials else None
    trials["shift"] = lengths(table, "shift")
    trials["scale"] = np.nan_to_num(numbers(table, "scale"), nan=1) if find_column(table, "scale") else 1.0
    if (wrong := ~trials["scale"].between(0.01, 100)).any():
        raise row_error(table, wrong, "scale must lie between 0.01 and 100")
    if named and "shifted" in trials:
        trials = trials.assign(**_condition_of_names(named, scenes))
    else:
        trials = trials.assign(**_stated_condition(table, trials["scale"].to_numpy() != 1, named, scenes))
    magnified = trials["scale"] != 1
    trials.loc[magnified, ["arrangement", "shifted_group"]] = "magnified", "both"
    if (wrong := (trials["n_shifted"] == 0) & (trials["shift"] != 0) & ~magnified).any():
        raise row_error(table, wrong, "it has a shift, but no shifted object")
    if end_points:
        trials["reach_error"] = _errors(table, named if "target" in trials else None, scenes)
        missing = trials["reach_error"].isna()
        if missing.all():
            raise InputError(f"No row of {path.name} has an end point.")
        if missing.any():
            log.warning("Left out %d rows of %s that have no end point.", missing.sum(), path.name)
        trials = trials[~missing]
    return trials.reset_index(drop=True)


def _names(table: pd.DataFrame, scenes: list[Tabletop]) -> pd.DataFrame:
    source = table.attrs["source"]
    present = [name for name in NAMES if find_column(table, name)]
    trials = table[[]].assign(
        **{name: texts(table, name, "" if "shifted" in name else None) for name in present}
    )
    if present and not scenes:
        raise InputError(
            f"{source} has the column '{present[0]}', but there are no scenes to look its names up in. "
            "Set protocol.scenes, or remove the column."
        )
    if present and "scene" not in present and len(scenes) == 1:
        trials["scene"] = scenes[0].name
    for needed, name in zip(NAMES, NAMES[1:], strict=False):
        if name in trials and needed not in trials:
            raise InputError(f"{source} has the column '{name}', so it needs the column '{needed}' too.")
    return trials


def _condition_of_names(named: ResolvedNames, scenes: list[Tabletop]) -> dict[str, Any]:
    width = named.directions.shape[1]
    relevant = np.array([np.pad(scene.relevant, (0, width - len(scene.relevant))) for scene in scenes])[
        named.scene
    ]
    moves = named.directions != 0
    some_relevant, some_irrelevant = (moves & relevant).any(axis=1), (moves & ~relevant).any(axis=1)
    coherent = (named.directions >= 0).all(axis=1)
    opposed = some_relevant & (named.directions == moves * np.where(relevant, 1, -1)).all(axis=1)
    groups = [some_relevant & some_irrelevant, some_relevant, some_irrelevant]
    return {
        "arrangement": np.select([coherent, opposed], ["coherent", "opposed"], "incoherent"),
        "shifted_group": np.select(groups, ["both", "relevant", "irrelevant"], "none"),
        "n_shifted": moves.sum(axis=1),
    }


def _choice(table: pd.DataFrame, name: str, allowed: Sequence[str], blank: str | None = None) -> NDArray[Any]:
    words = pd.Series(texts(table, name, blank)).str.casefold()
    if (wrong := ~words.isin(allowed)).any():
        raise row_error(
            table, wrong, f"{name} must be one of {', '.join(allowed)}, not '{words[wrong].iloc[0]}'"
        )
    return words.to_numpy()


def _stated_condition(
    table: pd.DataFrame, scaled: NDArray[np.bool_], named: ResolvedNames | None, scenes: list[Tabletop]
) -> dict[str, Any]:
    if not find_column(table, "shifted_group"):
        raise InputError(
            f"{table.attrs['source']} does not say what moved. Give the columns 'shifted_group' and "
            "'n_shifted', or 'target' and 'shifted'."
        )
    group, count = _choice(table, "shifted_group", GROUPS), numbers(table, "n_shifted")
    arrangement = np.full(len(table), "coherent")
    if find_column(table, "arrangement"):
        arrangement = _choice(table, "arrangement", ARRANGEMENTS, blank="coherent")
    if (wrong := (arrangement == "magnified") & ~scaled).any():
        raise row_error(table, wrong, "a magnified scene needs a 'scale' other than 1")
    if (wrong := (arrangement == "opposed") & (group != "both")).any():
        raise row_error(table, wrong, "an opposed shift moves both groups, so shifted_group must be 'both'")
    sizes, place = group_sizes(scenes).to_numpy(), pd.Index(GROUPS).get_indexer(group)
    most = sizes[named.scene, place] if named else sizes.min(axis=0)[place]
    if (wrong := ~((count >= 0) & (count <= most) & (count % 1 == 0))).any():
        first = wrong.argmax()
        cause = f"n_shifted must be a whole number from 0 to {most[first]} for the group '{group[first]}'"
        raise row_error(table, wrong, cause)
    return {"arrangement": arrangement, "shifted_group": group, "n_shifted": count.astype(np.int64)}


def _errors(table: pd.DataFrame, named: ResolvedNames | None, scenes: list[Tabletop]) -> Floats:
    def has(name: str) -> bool:
        return bool(find_column(table, name, f"{name}_cm"))

    if has("reach_error"):
        return lengths(table, "reach_error", gaps=True)
    if has("reach_x") and named:
        targets = [scenes[scene].x[target] for scene, target in zip(named.scene, named.target, strict=True)]
        return lengths(table, "reach_x", gaps=True) - targets
    if has("reach_x") and has("target_x"):
        return lengths(table, "reach_x", gaps=True) - lengths(table, "target_x")
    raise InputError(
        f"{table.attrs['source']} has no end points. Give the column 'reach_error', or 'reach_x' with "
        "'target' or 'target_x'."
    )

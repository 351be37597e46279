"""Which spike trains count as units."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.units import amount
from visuomotor.recordings.reading.source import Source, some, toml_list
from visuomotor.recordings.reading.tables import plain_name

SORTED, UNSORTED, MUA, NOISE = "sorted", "unsorted", "mua", "noise"
_NO_SINGLE_UNIT = {
    **dict.fromkeys((UNSORTED, "unclassified"), UNSORTED),
    **dict.fromkeys((MUA, "multi", "multiunit", "multi_unit"), MUA),
    **dict.fromkeys((NOISE, "artifact", "artefact"), NOISE),
}
# A curator's label comes before a sorter's.
_LABEL_COLUMNS = ("quality", "group", "cluster_group", "unit_quality", "unit_classification", "kslabel")


def _labels(units: pd.DataFrame) -> list[str]:
    """Each unit's first label that is a verdict. A `group` may also be one of electrodes."""
    columns = {plain_name(name): units[name] for name in units}
    labels = [""] * len(units)
    for name in filter(columns.__contains__, _LABEL_COLUMNS):
        for row, cell in enumerate(columns[name]):
            word = plain_name(cell) if isinstance(cell, str) else ""
            if (
                word
                and labels[row] in ("", UNSORTED)
                and (name != "group" or word in (*_NO_SINGLE_UNIT, "good"))
            ):
                labels[row] = word
    return labels


def single_units(units: pd.DataFrame, spikes: NDArray[np.int64], source: Source) -> NDArray[np.bool_]:
    """The rows to read: all but noise, unsorted and multi-unit trains that the mapping does not ask for."""
    mapping = source.map
    selected = [
        x for key, values in mapping.select.items() if plain_name(key) in _LABEL_COLUMNS for x in values
    ]
    wanted = {"", *mapping.include, *(_NO_SINGLE_UNIT.get(plain_name(each)) for each in selected)}
    named = {name.casefold() for name in mapping.units or ()}
    names = units["unit"].astype(str).to_numpy(dtype=object)
    kinds = np.array([_NO_SINGLE_UNIT.get(label, "") for label in _labels(units)], dtype=object)
    kept = np.array(
        [k in wanted or name.casefold() in named for k, name in zip(kinds, names, strict=True)], bool
    )

    dropped = sorted(set(kinds[~kept]))
    if dropped and not kept.any():
        raise source.needs(
            f"it has no single units, only trains marked as {' or '.join(dropped)} ({some(names)})",
            _include_line([kind for kind in dropped if kind != NOISE] or dropped),
        )
    source.holds(
        "spike train", {name: amount(int(count), "spike") for name, count in zip(names, spikes, strict=True)}
    )
    source.uses("spike train", names[kept], "a unit")
    for kind in dropped:
        rows = ~kept & (kinds == kind)
        reason = f"{kind}, {amount(int(spikes[rows].sum()), 'spike')}"
        source.leaves_out("spike train", names[rows], reason, _include_line([*mapping.include, kind]))
    return kept


def _include_line(kinds: list[str]) -> str:
    return f"include = {toml_list(kinds)}"

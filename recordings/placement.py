"""Where the electrode goes: which cells of which populations it meets, and in what order."""

import logging
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import model_validator

from visuomotor.core.errors import InputError
from visuomotor.core.parameters import SeededParameters, param
from visuomotor.core.seeds import generator

log = logging.getLogger(__name__)
Fields = NDArray[np.float64] | None


class Placement(SeededParameters):
    units: int = param(111, "Units recorded", range=(0, 100_000), source="EYESHOTS 2011")
    populations: tuple[str, ...] = param((), "Populations sampled; empty for the first", source="setting")
    counts: tuple[int, ...] = param(
        (), "Units from each of the populations, in place of `units`", range=(0, 100_000), source="setting"
    )
    cells: tuple[int, ...] = param(
        (),
        "The cells to record, by their numbers from 0 in the population",
        range=(0, 10**9),
        source="setting",
    )
    site: tuple[float, float] | None = param(
        None,
        "Version and elevation near which the cells' fields lie; unset for anywhere",
        unit="deg",
        range=(-180, 180),
        source="setting",
    )
    radius: float = param(
        5.0, "How far from the site a field may lie", unit="deg", range=(0, 360), source="setting"
    )
    responsive: bool = param(False, "Keep only cells whose firing the task modulates", source="setting")

    @model_validator(mode="after")
    def _is_one_placement(self) -> Self:
        if self.counts and len(self.counts) != max(1, len(self.populations)):
            raise ValueError("`counts` needs one number for each of the `populations`")
        if self.cells and (self.site or self.responsive):
            raise ValueError("`cells` names the cells, so it cannot go with `site` or `responsive`")
        if self.cells and (self.counts or len(self.populations) > 1) and sum(self.counts) != len(self.cells):
            raise ValueError("`counts` must say how many of the `cells` belong to each population")
        return self

    @property
    def wanted(self) -> list[int]:
        """The units of each track: one track through all the populations, or with `counts` one for each."""
        return list(self.counts) or [len(self.cells) or self.units]


class Cells(NamedTuple):
    """A population as the electrode sees it. Populations with the same `group` can share cells."""

    group: Hashable
    cells: range
    fields: Callable[[], Fields] = lambda: None


def near(fields: Fields, site: Sequence[float], radius: float, population: str) -> NDArray[np.bool_]:
    """Which cells have their field within the radius of the site."""
    return np.hypot(*(known(fields, population) - site).T) <= radius + 1e-9


def known(fields: Fields, population: str) -> NDArray[np.float64]:
    if fields is None:
        raise InputError(
            f"The cells of '{population}' have no receptive fields, so they have no site or side."
        )
    return fields


def empty_site(site: Sequence[float], radius: float, fields: Mapping[str, Fields]) -> str:
    """Why a site holds no cells, in words."""
    places = np.concatenate([known(each, name) for name, each in fields.items()])
    distances = np.hypot(*(places - site).T)
    version, elevation = places[np.nanargmin(distances)]
    return (
        f"no cell of {', '.join(fields)} has its field within {radius:g}° of ({site[0]:g}°, {site[1]:g}°). "
        f"The nearest lies {np.nanmin(distances):.3g}° away, at ({version:.3g}°, {elevation:.3g}°)"
    )


def _eligible(placement: Placement, populations: Mapping[str, Cells]) -> dict[str, NDArray[np.intp]]:
    """A cell that several populations share counts as one of the first of them."""
    found: dict[str, NDArray[np.intp]] = {}
    for name, (group, cells, fields) in populations.items():
        keep = np.ones(len(cells), dtype=bool)
        for earlier in map(populations.__getitem__, found):
            if earlier.group == group:
                keep &= np.isin(cells, earlier.cells, invert=True)
        if placement.site:
            keep &= near(fields(), placement.site, placement.radius, name)
        found[name] = np.flatnonzero(keep)
    return found


def _by_number(placement: Placement, populations: Mapping[str, Cells]) -> pd.DataFrame:
    units = pd.DataFrame(
        {"population": np.repeat(list(populations), placement.wanted), "cell": placement.cells}
    )
    for name, cell in units.itertuples(index=False):
        if cell >= (size := len(populations[name].cells)):
            raise InputError(f"electrode.cells: '{name}' has the cells 0 to {size - 1}, and no cell {cell}.")
    if units.duplicated().any():
        raise InputError("electrode.cells names a cell twice.")
    return units


def _along_tracks(
    placement: Placement, populations: Mapping[str, Cells], seed: int, depths: Sequence[Any] | None
) -> pd.DataFrame:
    eligible = _eligible(placement, populations)
    tracks = [[name] for name in populations] if placement.counts else [list(populations)]
    found = []
    for number, (names, wanted) in enumerate(zip(tracks, placement.wanted, strict=True)):
        cells = np.concatenate([np.empty(0, np.intp), *(eligible[name] for name in names)])
        if placement.site and wanted and not len(cells):
            fields = {name: populations[name].fields() for name in names}
            raise InputError(f"electrode.site: {empty_site(placement.site, placement.radius, fields)}.")
        if depths is None and wanted > len(cells):
            asked = f"electrode.{'counts' if placement.counts else 'units'} = {wanted}"
            shortage = f"{asked}: there are only {len(cells)} cells in {', '.join(names)}"
            if not placement.site:
                raise InputError(f"{shortage}.")
            log.warning("%s at the site, and all are recorded.", shortage)
        order = generator(seed, "units", *(names if placement.counts else ())).permutation(len(cells))
        met = order[:wanted] if depths is None else order[depths[number][depths[number] < len(order)]]
        population = np.repeat(np.array(names, dtype=str), [len(eligible[name]) for name in names])
        found.append(pd.DataFrame({"population": population[met], "cell": cells[met]}))
    return pd.concat(found, ignore_index=True)


def placed_units(
    placement: Placement, populations: Mapping[str, Cells], seed: int, depths: Sequence[Any] | None = None
) -> pd.DataFrame:
    """The table of units, from the chosen populations. Fewer units are the first rows of more.

    A track meets its cells in random order. depths: for each track, which to take, if not the first.
    """
    if placement.cells:
        units = _by_number(placement, populations)
    else:
        units = _along_tracks(placement, populations, seed, depths)
    units.insert(0, "unit", np.arange(len(units)))
    for name, rows in units.groupby("population").indices.items():
        if (fields := populations[name].fields()) is not None:
            units.loc[rows, ["field_version", "field_elevation"]] = fields[units["cell"].to_numpy()[rows]]
    return units

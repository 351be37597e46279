"""Breakfast scenes: drawn at random, or read from a user's table. Lengths are in cm."""

from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.landmark_observer.model import Floats
from visuomotor.core.errors import InputError
from visuomotor.recordings.reading.tables import column, find_column, numbers, read_table, row_error

# Whether each object of a random scene is relevant, and the corners between which it lies.
RELEVANT = np.arange(11) < 6
LOW = np.where(RELEVANT[:, None], (-20, -10), (-30, 15))
HIGH = np.where(RELEVANT[:, None], (20, 10), (30, 30))
LEAST_DISTANCE = 5.0

MOST_OBJECTS = 40
MOST_SCENES = 10_000
LONGEST = 10_000.0
# Landmarks count as collinear if their spread across their line is under this share of that along it.
FLATNESS = 0.01
RELEVANCE = dict.fromkeys(("true", "yes", "y", "1", "relevant", "ro"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "irrelevant", "io"), False
)


class Tabletop(NamedTuple):
    name: str
    objects: list[str]
    x: Floats
    y: Floats
    relevant: NDArray[np.bool_]


def random_scenes(
    count: int, mixed: bool, rng: np.random.Generator
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """x, y and relevance, as scenes × objects. `mixed` deals out relevance whatever an object's place."""
    x, y = places = np.empty((2, len(RELEVANT), count))
    for k, (low, high) in enumerate(zip(LOW[..., None], HIGH[..., None], strict=True)):
        # The two areas lie far enough apart, so only neighbours in the same one can be too near.
        neighbours = places[:, np.argmax(RELEVANT[k] == RELEVANT) : k]
        unplaced = np.arange(count)
        while len(unplaced):
            new = low + (high - low) * rng.random((2, len(unplaced)))
            x[k, unplaced], y[k, unplaced] = new
            across, along = (neighbours - new[:, None]) ** 2
            near = np.flatnonzero((across + along <= LEAST_DISTANCE**2).any(axis=0))
            unplaced, neighbours = unplaced[near], neighbours.take(near, axis=2)
    relevant = np.tile(RELEVANT, (count, 1))
    return x.T, y.T, rng.permuted(relevant, axis=1) if mixed else relevant


def texts(table: pd.DataFrame, name: str, blank: str | None = None) -> NDArray[Any]:
    """A column as text, with whole numbers written as such. Empty cells become `blank`, or are refused."""
    cells = table[column(table, name)]
    if blank is None and cells.isna().any():
        raise row_error(table, cells.isna(), f"column '{cells.name}' is empty")
    codes, found = pd.factorize(cells)
    words = [str(each).removesuffix(".0") if isinstance(each, float) else str(each) for each in found]
    return np.array([*(normalize("NFC", word) for word in words), blank], dtype=object)[codes]


def lengths(table: pd.DataFrame, name: str, gaps: bool = False) -> Floats:
    """A column of lengths, whose header may add "(cm)". Empty cells are refused unless `gaps` are allowed."""
    header = find_column(table, name, f"{name}_cm") or column(table, name)
    values = numbers(table, header)
    if not gaps and np.isnan(values).any():
        raise row_error(table, np.isnan(values), f"column '{header}' is empty")
    if (too_long := np.abs(values) > LONGEST).any():
        raise row_error(table, too_long, f"'{header}' is in cm, and may be at most {LONGEST:,.0f}")
    return values


def read_scenes(path: Path) -> list[Tabletop]:
    """A row an object: `object`, `x`, `y`, `relevant` and, if there are several scenes, `scene`."""
    table = read_table(path, expect=("object", "relevant"), sheet="scenes")
    if table.empty:
        raise InputError(f"{path.name} lists no objects.")
    objects, x, y = texts(table, "object"), lengths(table, "x"), lengths(table, "y")
    names = texts(table, "scene") if find_column(table, "scene") else np.full(len(table), "1", dtype=object)
    words = pd.Series(texts(table, find_column(table, "relevance") or "relevant"))
    relevant = words.str.casefold().map(RELEVANCE)
    if (unclear := relevant.isna()).any():
        raise row_error(table, unclear, f"relevant must be yes or no, not '{words[unclear].iloc[0]}'")
    keys = pd.DataFrame({"scene": names, "object": objects}).map(str.casefold)
    if (repeated := keys.duplicated()).any():
        raise row_error(table, repeated, f"its scene already has an object '{objects[repeated][0]}'")
    if (listlike := keys["object"].str.contains(";")).any():
        raise row_error(table, listlike, "an object's name may not hold ';', which separates names in lists")

    groups = sorted(keys.groupby("scene").indices.values(), key=min)
    if len(groups) > MOST_SCENES:
        raise InputError(f"{path.name} has {len(groups):,} scenes; the limit is {MOST_SCENES:,}.")
    is_relevant = relevant.to_numpy(dtype=bool)
    scenes = [
        Tabletop(names[rows[0]], list(objects[rows]), x[rows], y[rows], is_relevant[rows]) for rows in groups
    ]
    for scene in scenes:
        where = f"Scene '{scene.name}' in {path.name}"
        if len(scene.objects) > MOST_OBJECTS:
            raise InputError(f"{where} has {len(scene.objects)} objects; the limit is {MOST_OBJECTS}.")
        if not scene.relevant.any():
            raise InputError(f"{where} has no relevant object, so nothing can be the target.")
        if len(scene.objects) < 2:
            raise InputError(f"{where} has too few landmarks: there is only the target.")
    return scenes


def check_triangles(scenes: list[Tabletop]) -> None:
    """Distributed clustering needs a triangle of landmarks, whichever object is the target."""
    advice = "dlc needs three that form a triangle; protocol.models=glc does without."
    for scene in scenes:
        if len(scene.objects) < 4:
            raise InputError(
                f"Scene '{scene.name}' has too few landmarks: {len(scene.objects) - 1}. {advice}"
            )
        targets = np.flatnonzero(scene.relevant)
        places = np.column_stack([scene.x, scene.y])[others_than(targets, len(scene.objects))]
        along, across = np.linalg.svd(places - places.mean(axis=1, keepdims=True), compute_uv=False).T
        if (flat := across <= FLATNESS * along).any():
            target = scene.objects[targets[flat.argmax()]]
            raise InputError(f"In scene '{scene.name}' the landmarks of '{target}' are collinear. {advice}")


def others_than(targets: NDArray[np.intp], objects: int) -> NDArray[np.intp]:
    """For each target, the numbers of its landmarks."""
    places = np.arange(objects - 1)
    return places + (places >= targets[:, None])

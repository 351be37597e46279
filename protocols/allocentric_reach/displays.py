"""From a table of trials to what the observer sees.

A trial has a `shift`, a `scale`, and an `arrangement` of `n_shifted` objects of a `shifted_group`. With a
user's scenes it may also name its `scene`, its `target`, and the objects `shifted` and `shifted_back`.
Whatever it leaves open is drawn.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.landmark_observer.model import Floats, LandmarkObserver, Landmarks
from visuomotor.core.errors import InputError, unknown
from visuomotor.protocols.allocentric_reach.scenes import RELEVANT, Tabletop, others_than, random_scenes
from visuomotor.recordings.reading.tables import row_error

ARRANGEMENTS = ("coherent", "opposed", "incoherent", "magnified")
GROUPS = ("relevant", "irrelevant", "both", "none")
CONDITION = ["arrangement", "shifted_group", "n_shifted"]
NAMES = ["scene", "target", "shifted", "shifted_back"]
BATCH = 4096


class Displays(NamedTuple):
    """Some trials whose scenes are equally large. `directions` is +1, -1 or 0 for each landmark."""

    rows: NDArray[np.intp]
    landmarks: Landmarks
    target_x: Floats
    target_y: Floats
    shift: Floats
    scene: NDArray[np.intp]
    target: NDArray[np.intp]
    directions: NDArray[np.int8]


class ResolvedNames(NamedTuple):
    """What each trial's names stand for. `directions` is trials × objects, the target included."""

    scene: NDArray[np.intp]
    target: NDArray[np.intp]
    directions: NDArray[np.int8]


def resolve_names(trials: pd.DataFrame, scenes: list[Tabletop]) -> ResolvedNames:
    """Needs the column `scene`. Without `target` the targets are 0, and without `shifted` nothing moves."""
    given = trials.reindex(columns=NAMES, fill_value="")
    codes, distinct = given.groupby(NAMES, sort=False).ngroup().to_numpy(), given.drop_duplicates()
    scene_numbers = {scene.name.casefold(): number for number, scene in enumerate(scenes)}
    found = np.zeros((2, len(distinct)), dtype=np.intp)
    directions = np.zeros((len(distinct), max(len(scene.objects) for scene in scenes)), dtype=np.int8)
    for code, (name, target, *lists) in enumerate(distinct.to_numpy()):
        try:
            if name.casefold() not in scene_numbers:
                raise unknown("scene", name, [scene.name for scene in scenes])
            found[0, code] = scene_numbers[name.casefold()]
            scene = scenes[found[0, code]]
            if target:
                found[1, code] = _objects_in(scene, target, is_list=False)[0]
                if not scene.relevant[found[1, code]]:
                    raise InputError(f"the target '{target}' is not a relevant object of scene '{name}'")
            for sign, text in zip((1, -1), lists, strict=True):
                for number in _objects_in(scene, text, is_list=True):
                    if number == found[1, code] or directions[code, number]:
                        raise InputError(f"'{scene.objects[number]}' is the target, or is shifted twice")
                    directions[code, number] = sign
        except InputError as error:
            raise row_error(trials, codes == code, str(error)) from None
    return ResolvedNames(found[0, codes], found[1, codes], directions[codes])


def _objects_in(scene: Tabletop, text: str, is_list: bool) -> list[int]:
    known = [name.casefold() for name in scene.objects]
    names = [text]
    if is_list:
        pieces = [piece.strip() for piece in text.split(";")]
        split = ([piece] if piece.casefold() in known else re.split("[,+|]", piece) for piece in pieces)
        names = [name.strip() for some in split for name in some if name.strip()]
    for name in names:
        if name.casefold() not in known:
            raise unknown(f"object in scene '{scene.name}':", name, scene.objects)
    return [known.index(name.casefold()) for name in names]


def displays(
    trials: pd.DataFrame,
    scenes: list[Tabletop],
    mixed: bool,
    observer: LandmarkObserver,
    rng: np.random.Generator,
) -> Iterator[Displays]:
    """Without `scenes`, each trial gets a random one. A magnified trial may leave its `shift` NaN."""
    named = resolve_names(trials, scenes) if "scene" in trials else None
    scene = named.scene if named else rng.integers(max(1, len(scenes)), size=len(trials))
    sizes = np.array([len(each.objects) for each in scenes] or [len(RELEVANT)])
    arrangement = pd.Index(ARRANGEMENTS).get_indexer(trials["arrangement"])
    group = pd.Index(GROUPS).get_indexer(trials["shifted_group"])
    count, shifts, scales = (trials[name].to_numpy() for name in ("n_shifted", "shift", "scale"))

    for size in np.unique(sizes[scene]):
        alike = [each for each in scenes if len(each.objects) == size]
        stacked = [np.array([getattr(each, name) for each in alike]) for name in ("x", "y", "relevant")]
        place_in_stack = np.cumsum(sizes == size) - 1
        due = np.flatnonzero(sizes[scene] == size)
        for rows in np.split(due, range(BATCH, len(due), BATCH)):
            x, y, relevant = (
                [each[place_in_stack[scene[rows]]] for each in stacked]
                if scenes
                else random_scenes(len(rows), mixed, rng)
            )
            is_given = named is not None and "target" in trials
            target = (
                named.target[rows] if named and is_given else (rng.random(x.shape) + relevant).argmax(axis=1)
            )
            trial, others = np.arange(len(rows)), others_than(target, size)
            target_x, target_y = x[trial, target], y[trial, target]
            x, y, relevant = (each[trial[:, None], others] for each in (x, y, relevant))
            if named and "shifted" in trials:
                directions = named.directions[rows[:, None], others]
            else:
                directions = _draw_directions(relevant, arrangement[rows], group[rows], count[rows], rng)

            shift, growth = shifts[rows], scales[rows] - 1
            centre = np.average(x, axis=1, weights=1 / observer.landmark_variance(relevant))
            if not is_given:
                # A drawn target must lie where magnifying about the centre gives the trial's own shift.
                fixed = (growth != 0) & ~np.isnan(shift)
                target_x[fixed] = centre[fixed] + shift[fixed] / growth[fixed]
            shift = np.where(np.isnan(shift), growth * (target_x - centre), shift)
            directions[growth != 0] = 1
            x, y = x - target_x[:, None], y - target_y[:, None]
            landmarks = Landmarks(x, y, relevant, directions * shift[:, None] + growth[:, None] * x)
            yield Displays(rows, landmarks, target_x, target_y, shift, scene[rows], target, directions)


def _draw_directions(
    relevant: NDArray[np.bool_],
    arrangement: NDArray[np.intp],
    group: NDArray[np.intp],
    count: NDArray[np.intp],
    rng: np.random.Generator,
) -> NDArray[np.int8]:
    arrangement, group, count = arrangement[:, None], group[:, None], count[:, None]
    own_group = np.where(relevant, GROUPS.index("relevant"), GROUPS.index("irrelevant"))
    eligible = (group == own_group) | (group == GROUPS.index("both"))
    rank = (rng.random(relevant.shape) - eligible).argsort().argsort()
    moves = eligible & (rank < count)
    opposed = (arrangement == ARRANGEMENTS.index("opposed")) & ~relevant
    incoherent = (arrangement == ARRANGEMENTS.index("incoherent")) & (
        2 * rank >= moves.sum(axis=1, keepdims=True)
    )
    return (moves * np.where(opposed | incoherent, -1, 1)).astype(np.int8)


def group_sizes(scenes: list[Tabletop]) -> pd.DataFrame:
    """How many landmarks of each group every scene has, once its target is gone."""
    relevance = [scene.relevant for scene in scenes] or [RELEVANT]
    counts = [(each.sum() - 1, (~each).sum(), len(each) - 1, 0) for each in relevance]
    return pd.DataFrame(counts, columns=list(GROUPS))


def names_of(shown: Displays, scenes: list[Tabletop]) -> list[tuple[str, str, str, str]]:
    """The columns `NAMES` of these trials."""
    distinct, codes = np.unique(
        np.column_stack([shown.scene, shown.target, shown.directions]), axis=0, return_inverse=True
    )
    names = []
    for number, target, *directions in distinct.tolist():
        scene = scenes[number]
        landmarks = list(zip(scene.objects[:target] + scene.objects[target + 1 :], directions, strict=True))
        forth, back = ("; ".join(name for name, way in landmarks if way == sign) for sign in (1, -1))
        names.append((scene.name, scene.objects[target], forth, back))
    return [names[code] for code in codes.ravel()]

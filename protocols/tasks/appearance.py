"""What a task's lights look like to a circuit: a number for each feature."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from visuomotor.circuits.circuit import Circuit
from visuomotor.core.errors import InputError, unknown
from visuomotor.protocols.tasks.places import Light
from visuomotor.protocols.world.body import Floats

MOST_FEATURES = 100
# The feature of a light that has no other.
PLAIN = ""
# Pixels across the image in which an object is shown.
VIEW = 96


class Appearance:
    """Each named feature is a rival of all the others. Objects have the features that HVA learns of them.

    Without the attention loop among the `circuits`, an object is a feature of its own.
    learned: a file of the user's objects.
    """

    def __init__(self, lights: Iterable[Light], circuits: Sequence[Circuit], learned: Path | None) -> None:
        lights = list(lights)
        objects = tuple(sorted({each.object for each in lights if each.object}))
        seen, sought, rivals = _through_vision(objects, circuits, learned)
        names = sorted({name for each in lights for name in each.features or [PLAIN] * (not each.object)})
        if (count := len(rivals) + len(names)) > MOST_FEATURES:
            raise InputError(f"The task's lights have {count} features; the limit is {MOST_FEATURES}.")
        self.rivals = 1 - np.eye(max(1, count))
        self.rivals[: len(rivals), : len(rivals)] = rivals
        named = dict(zip(names, np.eye(len(self.rivals))[len(rivals) :], strict=False))
        # Features that one light has together do not suppress each other.
        for own in {each.features for each in lights}:
            together = [len(rivals) + names.index(name) for name in own]
            self.rivals[np.ix_(together, together)] = 0
        self._seen, self._sought = (
            named
            | dict(zip(objects, np.pad(each, ((0, 0), (0, len(self.rivals) - len(rivals)))), strict=True))
            for each in (seen, sought)
        )

    def of(self, light: Light) -> Floats:
        names = [*light.features, *filter(None, [light.object])] or [PLAIN]
        return np.max([self._seen[name] for name in names], axis=0)

    def sought(self, names: Sequence[str]) -> Floats:
        for name in set(names) - self._sought.keys():
            raise unknown("feature or object to seek", name, filter(None, self._sought))
        return np.max([np.zeros(len(self.rivals)), *(self._sought[name] for name in names)], axis=0)


def _through_vision(
    objects: tuple[str, ...], circuits: Sequence[Circuit], learned: Path | None
) -> tuple[Floats, Floats, Floats]:
    """Objects × features, as V1 drives them and as templates, and the features' rivals."""
    own = np.eye(len(objects))
    if not objects:
        return own, own, own
    from visuomotor.circuits.attention.model import AttentionLoop
    from visuomotor.protocols.world.repertoire import Repertoire, learned_built_in
    from visuomotor.protocols.world.scenes import Desk, Scene

    if not (loop := next((each for each in circuits if isinstance(each, AttentionLoop)), None)):
        return own, own, 1 - own
    p, desk = loop.parameters, Desk()
    known = Repertoire.load(learned) if learned else learned_built_in(objects, desk, p.learning, loop.seed)
    templates = [known.template(name) for name in objects]
    scene = Scene(desk, np.random.default_rng(loop.seed))
    # With more threads, the order of sums and so the last digits would depend on the machine.
    with threadpool_limits(1):
        views = [scene.glimpse(known.pictures[name], VIEW, jitter=0) for name in objects]
        seen = [
            known.features.drive(left, right, p.match_threshold).max(axis=(1, 2)) for left, right in views
        ]
    return np.array(seen, float), np.array(templates, float), known.features.rivals.astype(float)

"""Where a task's places lie in one condition, and what is shown there."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from visuomotor.core.errors import InputError, unknown
from visuomotor.protocols.tasks.file import BUTTON, MOST_LIGHTS, Place, Task
from visuomotor.protocols.tasks.parameters import number
from visuomotor.protocols.tasks.reading import naming
from visuomotor.protocols.world.body import Body, Floats

# Centimetres to a place that gives no depth: the usual distance of a screen, where 1 cm spans 1°.
SCREEN = 57.0


class Spot(NamedTuple):
    """gaze: the version, elevation and vergence that fixate it. point: right, ahead and up, in cm."""

    gaze: Floats
    point: Floats


class Light(NamedTuple):
    spot: Spot
    brightness: float = 1.0
    features: tuple[str, ...] = ()
    object: str | None = None
    symbol: str | None = None


def as_word(value: Any) -> str | None:
    """A value of a trial column as a name. An empty cell names nothing."""
    if isinstance(value, float):
        return None if np.isnan(value) else f"{value:g}"
    return None if value is None else str(value)


class Places:
    """The places of the condition of `trial`. Each is worked out when it is first asked for."""

    def __init__(self, task: Task, body: Body, trial: Mapping[str, Any]) -> None:
        self.task, self.body, self.trial = task, body, {name: trial[name] for name in task.columns}
        self.used: dict[str, list[Light]] = {}
        self._reached: set[str] = set()

    def word(self, given: str | None) -> str | None:
        """The trial's value if it names a trial column, and else the word itself."""
        return as_word(self.trial[given]) if given in self.trial else given

    def name(self, given: str) -> str:
        name = given if given in self.task.places else self.word(given)
        if name not in self.task.places and name != BUTTON:
            raise unknown("place", name, self.task.places)
        return str(name)

    def lights(self, given: str) -> list[Light]:
        """One light, or those of a ring."""
        if (name := self.name(given)) not in self.used:
            x, y, z = self.body.button
            with naming(f"the place '{name}'"):
                self.used[name] = self._lit(self.task.places.get(name) or Place(x=x, y=y, z=z))
        return self.used[name]

    def spot(self, given: str) -> Spot:
        if getattr(self.task.places.get(self.name(given)), "ring", None):
            raise InputError(f"'{self.name(given)}' is a ring of lights, and one place is needed.")
        return self.lights(given)[0].spot

    def within_reach(self, given: str) -> Floats:
        point = self.spot(given).point
        if given not in self._reached and not self.body.reaches(point):
            away, (least, most) = np.linalg.norm(point - self.body.shoulder), self.body.spans
            condition = ", ".join(f"{name} = {as_word(value)}" for name, value in self.trial.items())
            when = condition and f" when {condition}"
            raise InputError(
                f"'{self.name(given)}' lies {away:.1f} cm from the shoulder{when}, "
                f"but the arm reaches from {least:.1f} to {most:.1f} cm. Move it, or change protocol.body."
            )
        self._reached.add(given)
        return point

    def _value(self, place: Place, key: str, default: float = 0.0) -> Any:
        return default if (given := getattr(place, key)) is None else number(key, given, self.trial)

    def _lit(self, place: Place) -> list[Light]:
        if place.ring:
            count, through = self._value(place, "count"), self.task.places[place.ring]
            if count % 1 or count > MOST_LIGHTS:
                raise InputError(f"`count` must be a whole number up to {MOST_LIGHTS}, not {count:g}.")
            spots = [self._spot(through, turn=360 * k / count) for k in range(1, int(count))]
        else:
            spots = [self._spot(place)]
        features = tuple(filter(None, map(self.word, place.feature)))
        looks = (
            self._value(place, "brightness", 1.0),
            features,
            self.word(place.object),
            self.word(place.symbol),
        )
        return [Light(spot, *looks) for spot in spots]

    def _spot(self, place: Place, turn: float = 0.0) -> Spot:
        origin = self.spot(place.origin) if place.origin else None
        angle = np.radians(self._value(place, "angle") + turn)
        if origin and place.eccentricity is None:
            around = self._value(place, "radius") * np.array([np.cos(angle), 0, np.sin(angle)])
            return self._at(origin.point + around + self._value(place, "offset"))
        if place.x is not None:
            return self._at(np.array([self._value(place, axis) for axis in "xyz"], float))
        direction = np.array([self._value(place, "version"), self._value(place, "elevation")], float)
        direction += self._value(place, "eccentricity") * np.array([np.cos(angle), np.sin(angle)])
        version, elevation = (direction + (origin.gaze[:2] if origin else 0)).round(9)
        if abs(version) >= 90:
            raise InputError(f"It lies {abs(version):g}° to the side, where the eyes cannot converge.")
        if place.vergence is not None or (origin and place.distance is None):
            vergence = self._value(place, "vergence", origin.gaze[2] if origin else 0.0)
        else:
            vergence = self.body.vergence(self._value(place, "distance", SCREEN), version)
        point = self.body.fixation_point(version, vergence, elevation)
        return Spot(np.array([version, elevation, vergence]), point)

    def _at(self, point: Floats) -> Spot:
        return Spot(self.body.gaze_at(point), point)

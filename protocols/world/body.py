"""The geometry of eyes and arm.

Positions are in cm from the point between the eyes: x to the right, y ahead, z up. Angles are in degrees.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.body.parameters import Limb
from visuomotor.core.parameters import param
from visuomotor.recordings.electrode import Trace

Floats = NDArray[np.float64]


def minimum_jerk(progress: ArrayLike) -> Floats:
    """The share of a smooth movement's path that is covered at each share of its time."""
    s = np.clip(progress, 0, 1)
    return s**3 * (10 - 15 * s + 6 * s**2)


def minimum_jerk_speed(progress: ArrayLike) -> Floats:
    """Its speed, as a share of the peak."""
    s = np.clip(progress, 0, 1)
    return 16 * s**2 * (1 - s) ** 2


def body_traces(rate: float) -> dict[str, Trace]:
    """The signals in which a recording keeps the paths of the eyes and the hand."""
    return {
        "gaze": Trace("deg", "Where the eyes point", ("version", "elevation", "vergence"), rate),
        "hand": Trace("cm", "The hand, from the point between the eyes", ("right", "ahead", "up"), rate),
    }


class Body(Limb):
    """A macaque that reaches with its right arm."""

    eye_distance: float = param(3.0, "Distance between the eyes", unit="cm", range=(1, 10))
    button: tuple[float, float, float] = param(
        (0, 6, -18), "Home button: right, ahead, up", unit="cm", range=(-100, 100)
    )

    def vergence(self, distance: ArrayLike, version: ArrayLike) -> Floats:
        """The angle between the two lines of sight to a point."""
        across = self.eye_distance * np.cos(np.radians(version)) * np.asarray(distance)
        return np.degrees(np.arctan2(across, np.square(distance) - self.eye_distance**2 / 4))

    def fixation_point(self, version: ArrayLike, vergence: ArrayLike, elevation: ArrayLike = 0.0) -> Floats:
        """The point on which the eyes converge. Elevation tilts the plane that holds both lines of sight."""
        direction, tilt = np.radians(version), np.radians(elevation)
        ratio = np.cos(direction) / np.tan(np.radians(vergence))
        distance = self.eye_distance / 2 * (ratio + np.sqrt(ratio**2 + 1))
        out = distance * np.cos(direction)
        return np.stack([distance * np.sin(direction), out * np.cos(tilt), out * np.sin(tilt)], axis=-1)

    def nearest_in_reach(self, points: ArrayLike) -> Floats:
        """The points themselves, or where the elbow's stops hold a hand that aims at them."""
        away = np.subtract(points, self.shoulder)
        span = np.linalg.norm(away, axis=-1, keepdims=True)
        return self.shoulder + np.where(span > 0, away / span.clip(min=1e-12), (0, 1, 0)) * span.clip(
            *self.spans
        )

    def gaze_at(self, point: ArrayLike) -> Floats:
        """The version, elevation and vergence with which the eyes fixate a point."""
        x, y, z = np.moveaxis(np.asarray(point, float), -1, 0)
        version = np.degrees(np.arctan2(x, np.hypot(y, z)))
        vergence = self.vergence(np.sqrt(x**2 + y**2 + z**2), version)
        return np.stack([version, np.degrees(np.arctan2(z, y)), vergence], axis=-1)

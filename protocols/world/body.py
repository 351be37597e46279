"""The geometry of eyes and arm.

Positions are in cm from the point between the eyes: x to the right, y ahead, z up. Angles are in degrees.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.body.parameters import Limb
from visuomotor.core.parameters import param

Floats = NDArray[np.float64]


def minimum_jerk(progress: ArrayLike) -> Floats:
    """The share of a smooth movement's path that is covered at each share of its time."""
    s = np.clip(progress, 0, 1)
    return s**3 * (10 - 15 * s + 6 * s**2)


def minimum_jerk_speed(progress: ArrayLike) -> Floats:
    """Its speed, as a share of the peak."""
    s = np.clip(progress, 0, 1)
    return 16 * s**2 * (1 - s) ** 2


class Body(Limb):
    """A macaque that reaches with its right arm."""

    eye_distance: float = param(3.0, "Distance between the eyes", unit="cm", range=(1, 10))
    button: tuple[float, float, float] = param(
        (0, 6, -18), "Home button: right, ahead, up", unit="cm", range=(-100, 100)
    )

    def vergence(self, distance: ArrayLike, version: ArrayLike) -> Floats:
        """The angle between the two lines of sight to a point at eye level."""
        across = self.eye_distance * np.cos(np.radians(version)) * np.asarray(distance)
        return np.degrees(np.arctan2(across, np.square(distance) - self.eye_distance**2 / 4))

    def fixation_point(self, version: ArrayLike, vergence: ArrayLike) -> Floats:
        """The point at eye level on which the eyes converge."""
        direction = np.radians(version)
        ratio = np.cos(direction) / np.tan(np.radians(vergence))
        distance = self.eye_distance / 2 * (ratio + np.sqrt(ratio**2 + 1))
        return np.stack([distance * np.sin(direction), distance * np.cos(direction), 0 * distance], axis=-1)

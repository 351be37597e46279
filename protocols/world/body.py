"""The geometry of eyes and arm.

Positions are in cm from the point between the eyes: x to the right, y ahead, z up. Angles are in degrees.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.core.errors import InputError
from visuomotor.core.parameters import Parameters, param

Floats = NDArray[np.float64]


def minimum_jerk(progress: ArrayLike) -> Floats:
    """The share of a smooth movement's path that is covered at each share of its time."""
    s = np.clip(progress, 0, 1)
    return s**3 * (10 - 15 * s + 6 * s**2)


def minimum_jerk_speed(progress: ArrayLike) -> Floats:
    """Its speed, as a share of the peak."""
    s = np.clip(progress, 0, 1)
    return 16 * s**2 * (1 - s) ** 2


class Body(Parameters):
    """A macaque that reaches with its right arm."""

    eye_distance: float = param(3.0, "Distance between the eyes", unit="cm", range=(1, 10))
    shoulder: tuple[float, float, float] = param(
        (7, -2, -9), "Shoulder: right, ahead, up", unit="cm", range=(-100, 100)
    )
    upper_arm: float = param(15.0, "Length of the upper arm", unit="cm", range=(1, 100))
    forearm: float = param(18.0, "Length of the forearm and hand", unit="cm", range=(1, 100))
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

    def joint_angles(self, hand: ArrayLike) -> Floats:
        """Shoulder azimuth, shoulder elevation and the elbow's inner angle, with the elbow hanging down."""
        x, y, z = np.moveaxis(np.asarray(hand) - self.shoulder, -1, 0)
        span = np.sqrt(x**2 + y**2 + z**2)
        shortest, longest = abs(self.upper_arm - self.forearm), self.upper_arm + self.forearm
        if not ((span > shortest) & (span < longest)).all():
            worst = span.max() if span.max() >= longest else span.min()
            raise InputError(
                f"The hand would be {worst:.1f} cm from the shoulder, but the arm reaches from {shortest:g} "
                f"to {longest:g} cm. Move the targets, or change protocol.body."
            )
        elbow = np.arccos(
            (self.upper_arm**2 + self.forearm**2 - span**2) / (2 * self.upper_arm * self.forearm)
        )
        sag = np.arccos((self.upper_arm**2 + span**2 - self.forearm**2) / (2 * self.upper_arm * span))
        return np.degrees(np.stack([np.arctan2(x, y), np.arcsin(z / span) - sag, elbow], axis=-1))

    def hand(self, joints: ArrayLike) -> Floats:
        """Where the hand is at these `joint_angles`."""
        azimuth, elevation, elbow = np.moveaxis(np.radians(joints), -1, 0)
        forearm = elevation + np.pi - elbow
        out = self.upper_arm * np.cos(elevation) + self.forearm * np.cos(forearm)
        up = self.upper_arm * np.sin(elevation) + self.forearm * np.sin(forearm)
        return np.stack([out * np.sin(azimuth), out * np.cos(azimuth), up], axis=-1) + self.shoulder

"""The timing of movements, and the geometry of an arm.

Positions are in cm from the point between the eyes: x to the right, y ahead, z up. Angles are in degrees.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import model_validator

from visuomotor.core.errors import InputError
from visuomotor.core.parameters import Parameters, SeededParameters, param

Triple = tuple[float, float, float]
ELBOW_LIMITS = (5, 170)


class Limb(Parameters):
    """A macaque's right arm, whose elbow hangs down."""

    shoulder: Triple = param((7, -2, -9), "Shoulder: right, ahead, up", unit="cm", range=(-100, 100))
    upper_arm: float = param(15.0, "Length of the upper arm", unit="cm", range=(1, 100))
    forearm: float = param(18.0, "Length of the forearm and hand", unit="cm", range=(1, 100))

    def joint_angles(self, hand: ArrayLike) -> NDArray[np.float64]:
        """Shoulder azimuth, shoulder elevation and the elbow's inner angle."""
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

    def hand(self, joints: ArrayLike) -> NDArray[np.float64]:
        """Where the hand is at these `joint_angles`."""
        azimuth, elevation, elbow = np.radians(joints).T
        forearm = elevation + np.pi - elbow
        out = self.upper_arm * np.cos(elevation) + self.forearm * np.cos(forearm)
        up = self.upper_arm * np.sin(elevation) + self.forearm * np.sin(forearm)
        return np.array([out * np.sin(azimuth), out * np.cos(azimuth), up]).T + self.shoulder

    @property
    def spans(self) -> NDArray[np.float64]:
        """The hand's least and greatest distance from the shoulder, between the elbow's stops."""
        upper, fore = self.upper_arm, self.forearm
        return np.sqrt(upper**2 + fore**2 - 2 * upper * fore * np.cos(np.radians(ELBOW_LIMITS)))

    def reaches(self, points: ArrayLike) -> NDArray[np.bool_]:
        span = np.linalg.norm(np.subtract(points, self.shoulder), axis=-1)
        return (span >= self.spans[0]) & (span <= self.spans[1])


class RestingLimb(Limb):
    home: Triple = param((0, 6, -18), "Where the hand rests: right, ahead, up", unit="cm", range=(-100, 100))

    @model_validator(mode="after")
    def _can_rest(self) -> Self:
        if not self.reaches(self.home):
            least, most = self.spans
            raise ValueError(
                f"the arm spans {least:.0f} to {most:.0f} cm from the shoulder, and cannot reach its home"
            )
        return self


class EyesParameters(SeededParameters):
    dt: float = param(0.001, "Time step", unit="s", range=(0.0001, 0.01))
    usual_duration: float = param(0.05, "Of a saccade whose command gives none", unit="s", range=(0.01, 3))
    rest: Triple = param(
        (0, 0, 3), "Version, elevation and vergence until a task sets them", unit="deg", range=(-90, 90)
    )


class ReachParameters(SeededParameters):
    dt: float = param(0.001, "Time step", unit="s", range=(0.0001, 0.01))
    usual_duration: float = param(0.4, "Of a reach whose command gives none", unit="s", range=(0.01, 10))


class ArmParameters(ReachParameters, RestingLimb):
    pass

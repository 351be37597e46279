"""The agent's arm: its lengths, its home and its elbow's stops."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import model_validator

from visuomotor.core.parameters import Parameters, param
from visuomotor.protocols.world.body import Body, Floats

ELBOW_LIMITS = (5, 170)


class Arm(Parameters):
    """A robot's arm, long enough for the whole desk."""

    shoulder: tuple[float, float, float] = param(
        (20, -35, -55), "Shoulder: right, ahead, up", unit="cm", range=(-100, 100)
    )
    upper_arm: float = param(60.0, "Length of the upper arm", unit="cm", range=(1, 100))
    forearm: float = param(60.0, "Length of the forearm and hand", unit="cm", range=(1, 100))
    home: tuple[float, float, float] = param(
        (30, -5, -60), "Where the hand rests: right, ahead, up", unit="cm", range=(-100, 100)
    )

    @model_validator(mode="after")
    def _can_rest(self) -> Self:
        if not self.reaches(self.home):
            least, most = self.spans
            raise ValueError(
                f"the arm spans {least:.0f} to {most:.0f} cm from the shoulder, and cannot reach its home"
            )
        return self

    @property
    def body(self) -> Body:
        return Body(shoulder=self.shoulder, upper_arm=self.upper_arm, forearm=self.forearm, button=self.home)

    @property
    def spans(self) -> Floats:
        """The hand's least and greatest distance from the shoulder."""
        return np.linalg.norm(
            self.body.hand([(0, 0, elbow) for elbow in ELBOW_LIMITS]) - self.shoulder, axis=1
        )

    def reaches(self, points: ArrayLike) -> NDArray[np.bool_]:
        span = np.linalg.norm(np.subtract(points, self.shoulder), axis=-1)
        return (span >= self.spans[0]) & (span <= self.spans[1])


def posture(command: Floats) -> Floats:
    """The joint angles that a command brings about: the elbow has stops."""
    return np.array([command[0], command[1], min(max(command[2], ELBOW_LIMITS[0]), ELBOW_LIMITS[1])])

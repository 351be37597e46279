"""The agent's arm."""

from visuomotor.circuits.body.model import Arm
from visuomotor.circuits.body.parameters import ReachParameters, RestingLimb, Triple
from visuomotor.core.parameters import param


class RobotLimb(RestingLimb):
    """A robot's arm, long enough for the whole desk."""

    shoulder: Triple = param((20, -35, -55), "Shoulder: right, ahead, up", unit="cm", range=(-100, 100))
    upper_arm: float = param(60.0, "Length of the upper arm", unit="cm", range=(1, 100))
    forearm: float = param(60.0, "Length of the forearm and hand", unit="cm", range=(1, 100))
    home: Triple = param(
        (30, -5, -60), "Where the hand rests: right, ahead, up", unit="cm", range=(-100, 100)
    )


class RobotArm(Arm):
    """An arm whose hand goes straight to a commanded posture. Its measures are those of protocol.arm."""

    Parameters = ReachParameters

"""What a task can bring to a circuit's ports, and what it can take from its outputs.

Angles are in degrees, and lengths in cm from the point between the eyes: right, ahead and up.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.core.errors import unknown

Values = NDArray[np.float64]

SENSES = {
    "gaze": "Version, elevation and vergence of the eyes",
    "fixating": "1 while the eyes are held on a place",
    "saccade_goal": "The gaze at which the nearest saccade in time ends",
    "saccade_burst": "0 to 1 around each saccade",
    "hand": "Where the hand is",
    "joints": "Shoulder azimuth, shoulder elevation and elbow angle",
    "reach_vector": "The displacement that the hand is about to make, or is making",
    "reach_command": "Strength of that motor command, 0 to 1",
    "lights": "Each light on the retinae: direction, disparity, brightness and features",
    "cue": "The same for the lights that are marked by `attend`",
    "symbols": "1 for each symbol that is shown",
    "sought": "1 for each feature that is sought",
    "remember": "1 from a cue until the next movement starts",
    "eyes_held": "1 unless the task has released a saccade",
    "hand_held": "1 unless the task has released a reach",
    "feedback": "1 for a moment when a reward is given or withheld",
    "reward": "The size of that reward, until the trial ends",
}
# For each part of the body, its commands and their numbers of values. None fits the task's buttons.
COMMANDS: dict[str, dict[str, int | None]] = {
    "eyes": {"saccade_on": 1, "saccade_version": 1, "saccade_elevation": 1},
    "hand": {"reach_on": 1, "reach_goal": 3},
    "buttons": {"buttons": None},
}
# The last axis of `lights` and `cue`, which are times × lights × these.
DIRECTION, DISPARITY, BRIGHTNESS, FEATURES = slice(0, 2), 2, 3, slice(4, None)


@dataclass(frozen=True)
class Sense:
    """What a port takes from a task's world. Its name alone serves where the port takes it as it is.

    Args:
        name: One of the senses that the manual lists.
        convert: From the sense's values to the port's, both with a row for each time.
        width: For `lights` and `cue` without `convert`: the sd of the port's receptive fields, in degrees.
        symbols: For `symbols`: the one that each of the port's cells stands for.
    """

    name: str
    convert: Callable[[Values], Any] | None = None
    _: KW_ONLY
    width: float = 4.0
    symbols: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.name not in SENSES:
            raise unknown("sense", self.name, SENSES)


def part(name: str, *columns: int, scale: float = 1.0) -> Sense:
    """Some of a sense's columns, times `scale`."""
    return Sense(name, partial(_columns, list(columns), scale))


def _columns(columns: list[int], scale: float, values: Values) -> Values:
    return scale * values[:, columns]


def in_fields(lights: Values, fields: Values, sd: float, strengths: Values | float = 1.0) -> Values:
    """Times × cells: the brightest light in each Gaussian field. Fields are cells × (version, elevation)."""
    seen = np.zeros((len(lights), len(fields)))
    for light, peak in zip(lights.swapaxes(0, 1), (lights[..., BRIGHTNESS] * strengths).T, strict=True):
        lit = np.flatnonzero(peak)
        across, along = (np.subtract.outer(light[lit, axis], fields[:, axis]) for axis in (0, 1))
        spot = peak[lit, None] * np.exp((across**2 + along**2) * (-0.5 / sd**2))
        seen[lit] = np.maximum(seen[lit], spot)
    return seen

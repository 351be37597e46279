"""Small lights, which the eyes locate without images, as a robot's blob detector does."""

import numpy as np
from numpy.typing import ArrayLike

from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.renderer import LEFT, RIGHT, Gaze, Head


def retinal_place(head: Head, left: Floats, right: Floats) -> Floats:
    """From a thing's pixel in each eye: how far right of and above the foveae it is, and its disparity."""
    x, y = (left + right) / 2 - head.centre
    return np.array([x, -y, left[0] - right[0]])


def sighted(head: Head, point: ArrayLike, gaze: Gaze) -> Floats | None:
    """A light's `retinal_place`; None if it is out of view."""
    place = retinal_place(head, head.project(point, gaze, LEFT), head.project(point, gaze, RIGHT))
    return place if abs(place[0]) <= head.width / 2 and abs(place[1]) <= head.height / 2 else None


def retinal_error(head: Head, place: Floats) -> Floats:
    """The version, elevation and vergence by which the eyes miss a place. It is exact only near the fovea."""
    return np.degrees(np.arctan(place / head.focal))

"""What the agent reads from its two images around one pixel: where a thing is, and its outline."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from visuomotor.circuits.vision.disparity import disparity_map
from visuomotor.circuits.vision.v1 import Floats32
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.images import resized, to_image
from visuomotor.protocols.world.renderer import Head
from visuomotor.protocols.world.scenes import OBJECT_SIZE
from visuomotor.protocols.world.sighting import retinal_place

PATCH = 72
# SAAM's pixels in one of the image, so that an object fits the hand.
ZOOM = 3.5
# Gaps in a pattern up to this many pixels are taken to be part of the object.
GAP = 5
SILHOUETTE = (round(PATCH * ZOOM),) * 2
_FROM_CENTRE = np.hypot(*(np.indices(SILHOUETTE) / ZOOM - PATCH / 2))


class Sight(NamedTuple):
    """place: of the thing's centre, on the retinae. corner: the pixel at which `silhouette` starts."""

    place: Floats
    silhouette: NDArray[np.bool_]
    corner: Floats

    def pixels(self, points: Floats) -> Floats:
        """The silhouette's (x, y) as the image's."""
        return self.corner + to_image(points, np.array(ZOOM))


def contrast(images: Floats32) -> Floats32:
    """How far each pixel differs from the ground, averaged over both eyes."""
    return np.abs(images - np.median(images)).mean(axis=0)


def sight(head: Head, images: Floats32, pixel: Floats) -> Sight:
    """The thing that covers most of the image around `pixel`."""
    left, top = corner = np.rint(pixel - (PATCH - 1) / 2).astype(int)
    padded = np.pad(images, ((0, 0), (PATCH, PATCH), (PATCH, PATCH)), constant_values=np.median(images))
    pair = padded[:, PATCH + top :, PATCH + left :][:, :PATCH, :PATCH]
    strength = resized(ndimage.grey_closing(contrast(pair), GAP), ZOOM)
    near = _FROM_CENTRE < OBJECT_SIZE / 2
    regions = ndimage.label(ndimage.binary_fill_holes(strength > np.percentile(strength[near], 90) / 2))[0]
    silhouette = regions == 1 + np.bincount(regions[near], minlength=2)[1:].argmax()
    inside = resized(silhouette.astype(np.float32), 1 / ZOOM) > 0.5
    if not inside.any():
        return Sight(retinal_place(head, pixel, pixel), silhouette, corner)
    centre = corner + np.argwhere(inside).mean(axis=0)[::-1]
    half = np.array([np.median(disparity_map(pair[0], pair[1], scales=3)[0][inside]) / 2, 0])
    return Sight(retinal_place(head, centre + half, centre - half), silhouette, corner)

"""Two pinhole eyes that look at flat, textured surfaces.

Positions are in cm from the point between the eyes: x to the right, y ahead, z up. Angles are in degrees.
A pixel is (column, row), from the centre of the top left one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import cos, hypot, log2, radians, sin
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from visuomotor.circuits.vision.v1 import Floats32
from visuomotor.protocols.world.body import Floats

# The side of the head on which each eye lies.
LEFT, BETWEEN, RIGHT = -1, 0, 1
# A surface's corners as columns: the shares of `across` and `down` from its first one, and 1.
_CORNERS = np.array([[0.0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])
_PERSPECTIVE, _BILINEAR = Image.Transform.PERSPECTIVE, Image.Resampling.BILINEAR


class Gaze(NamedTuple):
    """The eyes tilt up together by `elevation`, then each pans right by `version` ± half the `vergence`."""

    version: float = 0.0
    elevation: float = 0.0
    vergence: float = 0.0

    def axes(self, eye: int = BETWEEN) -> Floats:
        """Rows: the directions of right and down in the eye's image, and its line of sight."""
        pan, tilt = radians(self.version - eye * self.vergence / 2), radians(self.elevation)
        right, ahead, level, up = sin(pan), cos(pan), cos(tilt), sin(tilt)
        return np.array(
            [[ahead, -right * level, -right * up], [0, up, -level], [right, ahead * level, ahead * up]]
        )


class Texture:
    """Grey values and opacity, both rows × columns and 0 to 1."""

    def __init__(self, grey: ArrayLike, alpha: ArrayLike | None = None) -> None:
        self.grey = np.asarray(grey, np.float32)
        self.alpha = np.ones_like(self.grey) if alpha is None else np.asarray(alpha, np.float32)
        self.opaque = bool((self.alpha == 1).all())

    @property
    def planes(self) -> Floats32:
        """Grey times opacity, and opacity: the two that can be averaged."""
        return np.array([self.grey * self.alpha, self.alpha])

    @cached_property
    def levels(self) -> list[list[Image.Image]]:
        """The planes that vary, halved again and again so that distant surfaces do not alias."""
        levels = [[Image.fromarray(plane) for plane in ([self.grey] if self.opaque else self.planes)]]
        while min(size := levels[-1][0].size) >= 8:
            half = size[0] // 2, size[1] // 2
            levels.append([plane.resize(half, Image.Resampling.BOX) for plane in levels[-1]])
        return levels


class Surface(NamedTuple):
    """A parallelogram. `across` runs from its texture's left edge to its right, `down` from top to bottom."""

    texture: Texture
    centre: Floats
    across: Floats
    down: Floats


def card(
    texture: Texture, centre: ArrayLike, width: float, facing: Gaze | None = None, roll: float = 0
) -> Surface:
    """A surface at right angles to a line of sight (by default ahead), turned clockwise by `roll`."""
    right, down, _ = (facing or Gaze()).axes()
    along, aside = cos(radians(roll)), sin(radians(roll))
    height = width * texture.grey.shape[0] / texture.grey.shape[1]
    return Surface(
        texture,
        np.asarray(centre, float),
        width * (along * right + aside * down),
        height * (along * down - aside * right),
    )


class Window(NamedTuple):
    """A part of the image, in pixels. It may reach past the edges."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Head:
    """Image size and focal length in pixels; the default has 8 pixels to 1.5° at the centre."""

    width: int = 264
    height: int = 200
    focal: float = 305.0
    eye_distance: float = 7.0

    @property
    def centre(self) -> Floats:
        """The pixel on which the line of sight falls."""
        return (np.array([self.width, self.height]) - 1) / 2

    def position(self, eye: int) -> Floats:
        return np.array([eye * self.eye_distance / 2, 0, 0])

    def gaze_at(self, point: ArrayLike) -> Gaze:
        """The gaze that puts a point at the centre of both images."""
        x, y, z = np.asarray(point, float)
        left, right = (
            np.degrees(np.arctan2(x - self.position(eye)[0], np.hypot(y, z))) for eye in (LEFT, RIGHT)
        )
        return Gaze(float(left + right) / 2, float(np.degrees(np.arctan2(z, y))), float(left - right))

    def fixation_point(self, gaze: Gaze) -> Floats:
        """Where the lines of sight cross. The vergence must be positive."""
        length = self.eye_distance * np.cos(np.radians(gaze.version - gaze.vergence / 2))
        return self.position(LEFT) + gaze.axes(LEFT)[2] * length / np.sin(np.radians(gaze.vergence))

    def project(self, points: ArrayLike, gaze: Gaze, eye: int = BETWEEN) -> Floats:
        """The pixel of each point (last axis: x, y, z) in one eye; NaN for a point behind it."""
        seen = (np.asarray(points) - self.position(eye)) @ gaze.axes(eye).T
        return self.centre + self.focal * seen[..., :2] / np.where(seen[..., 2:] > 0, seen[..., 2:], np.nan)

    def ray(self, pixel: ArrayLike, gaze: Gaze, eye: int = BETWEEN) -> Floats:
        """The step from the eye toward what a pixel shows, for each cm along the line of sight."""
        axes = gaze.axes(eye)
        return (np.asarray(pixel) - self.centre) / self.focal @ axes[:2] + axes[2]

    def render(
        self, surfaces: Sequence[Surface], gaze: Gaze, window: Window | None = None, ground: float = 0.5
    ) -> Floats32:
        """The left and the right image: 2 × rows × columns. `ground` is the grey of empty space."""
        window = window or Window(0, 0, self.width, self.height)
        images = np.full((2, window.height, window.width), ground, np.float32)
        nearness = np.zeros_like(images)
        # Opaque surfaces hide each other pixel by pixel. The others are then laid over them, far to near.
        ordered = sorted(surfaces, key=lambda each: (not each.texture.opaque, -hypot(*each.centre)))
        for eye, number, homography, (left, top, right, bottom) in self._in_view(ordered, gaze, window):
            box = np.s_[eye, top:bottom, left:right]
            self._draw(ordered[number], homography, images[box], nearness[box])
        return images

    def _in_view(
        self, surfaces: Sequence[Surface], gaze: Gaze, window: Window
    ) -> Iterator[tuple[int, int, Floats, list[int]]]:
        """For each image and each surface that it shows: their numbers, a homography and the box of pixels.

        The homography takes a point, in pixels from the box's corner, to its place on the surface and to 1,
        each divided by its depth.
        """
        sides = np.array([(each.across, each.down, each.centre) for each in surfaces], float).reshape(
            -1, 3, 3
        )
        sides[:, 2] -= (sides[:, 0] + sides[:, 1]) / 2
        x, y = self.centre + 0.5 - window[:2]
        lens = np.array([[self.focal, 0, x], [0, self.focal, y], [0, 0, 1]])
        from_eyes = np.array([sides, sides])
        from_eyes[0, :, 2] -= self.position(LEFT)
        from_eyes[1, :, 2] -= self.position(RIGHT)
        # Eyes × surfaces × 3 × 3: from a place on the surface to its point in the window, times its depth.
        onto = (lens @ np.array([gaze.axes(LEFT), gaze.axes(RIGHT)]))[:, None] @ from_eyes.swapaxes(2, 3)
        corners, size = onto @ _CORNERS, np.array(window[2:])
        depths = corners[..., 2:, :]
        points = corners[..., :2, :] / np.where(depths > 0, depths, np.nan)
        # A surface that reaches behind the eye has NaN here, and may cover any of the window.
        low = np.minimum(np.fmax(points.min(axis=-1), 0), size).astype(int)
        high = np.maximum(np.fmin(points.max(axis=-1) + 1, size), 0).astype(int)
        shown = (high > low).all(axis=-1) & (abs(np.linalg.det(onto)) >= 1e-9 * self.focal**2)
        onto[..., :2, :] -= low[..., None] * onto[..., 2:, :]
        eyes, numbers = np.array(shown.nonzero()).tolist()
        boxes = np.concatenate([low, high], axis=-1)[shown].tolist()
        return zip(eyes, numbers, np.linalg.inv(onto[shown]), boxes, strict=True)

    def _draw(self, surface: Surface, homography: Floats, image: Floats32, nearness: Floats32) -> None:
        texture, (rows, columns) = surface.texture, image.shape
        across, down, (by_column, by_row, at_corner) = homography.tolist()
        steps = np.arange(0.5, max(rows, columns), dtype=np.float32)
        near = by_column * steps[:columns] + (by_row * steps[:rows, None] + at_corner)
        hit = near > nearness
        if not np.count_nonzero(hit):
            return
        typical = sum(max(near.item(row, column), 0) for row in (0, -1) for column in (0, -1)) / 4
        pixels_wide = hypot(*surface.across) * self.focal * typical
        level = int(log2(texture.grey.shape[1] / pixels_wide) + 0.25)
        planes = texture.levels[min(max(level, 0), len(texture.levels) - 1)]
        width, height = planes[0].size
        # Pillow wants the last of the nine terms to be 1.
        terms = [*(width * term for term in across), *(height * term for term in down), by_column, by_row]
        terms = [term / (at_corner or 1e-15) for term in terms]
        seen, *alpha = (
            np.asarray(plane.transform((columns, rows), _PERSPECTIVE, terms, _BILINEAR, fillcolor=np.nan))
            for plane in planes
        )
        hit &= np.isfinite(seen)
        if texture.opaque:
            np.copyto(nearness, near, where=hit)
        else:
            seen = seen + (1 - alpha[0]) * image
        np.copyto(image, seen, where=hit)

"""Surfaces to verge on, and what the two foveae get from them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw
from pydantic import field_validator

from visuomotor.circuits.vergence.fovea import SCALES, SIDE, foveal_energies
from visuomotor.circuits.vision.v1 import Floats32
from visuomotor.core.parameters import Parameters, param
from visuomotor.protocols.world.body import Body
from visuomotor.protocols.world.movements import between
from visuomotor.protocols.world.objects import pink_noise
from visuomotor.protocols.world.renderer import Gaze, Head, Surface, Texture, card

HEAD = Head()
BODY = Body(eye_distance=HEAD.eye_distance)
Pattern = Literal["noise", "leaves", "dots"]
WALL_TEXELS, CARD_TEXELS = 256, 64
# The wall's distance, as a share of the target's greatest.
WALL = 1.4


class Room(Parameters):
    patterns: tuple[Pattern, ...] = param(
        ("noise", "leaves", "dots"), "Textures: 1/f noise, overlapping discs, random dots", source="setting"
    )
    contrast: tuple[float, float] = param((0.08, 0.25), "Range of a texture's sd of grey", range=(0, 0.5))
    lighting: tuple[float, float] = param((0.5, 1.0), "Range of the room's brightness", range=(0, 1))
    gaze: float = param(15.0, "Largest version and elevation, either way", unit="deg", range=(0, 40))
    cards: int = param(5, "Cards around the target in a cluttered scene", range=(0, 100))
    widths: tuple[float, float] = param(
        (0.11, 0.22), "Of those cards and the target, over its greatest distance", range=(0.01, 1)
    )
    slant: float = param(30.0, "Largest slant of a cluttered scene's target", unit="deg", range=(0, 60))
    sensor_noise: float = param(0.005, "Noise (sd of grey) in each pixel", range=(0, 0.5))
    misalignment: int = param(0, "Largest vertical offset between the eyes", unit="px", range=(0, 20))

    @field_validator("patterns")
    @classmethod
    def _has_one(cls, patterns: tuple[Pattern, ...]) -> tuple[Pattern, ...]:
        if not patterns:
            raise ValueError("give at least one")
        return patterns


def _pattern(kind: str, side: int, rng: np.random.Generator) -> Floats32:
    if kind == "dots":
        return np.kron(rng.choice([-1, 1], (side // 2, side // 2)), np.ones((2, 2))).astype(np.float32)
    if kind != "leaves":
        return pink_noise((side, side), rng)
    image, count = Image.new("F", (side, side)), side**2 // 50
    pen, radii = ImageDraw.Draw(image), np.sort(2 / rng.uniform(0.005, 1, count) ** 0.5)[::-1]
    for (x, y), radius, grey in zip(
        rng.random((count, 2)) * side, radii, rng.normal(size=count), strict=True
    ):
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), grey)
    return np.asarray(image)


class DepthScene:
    """A target that moves along the line of sight, no farther than `far` cm.

    A flat target fills the view. A cluttered scene has a small, slanted one, among cards and before a wall.
    `picture` takes the place of the target's texture.
    """

    def __init__(
        self,
        room: Room,
        cluttered: bool,
        far: float,
        rng: np.random.Generator,
        picture: Floats32 | None = None,
    ) -> None:
        self.room, self.rng, self.light = room, rng, between(room.lighting, 1, rng).item()
        self.direction = Gaze(*rng.uniform(-room.gaze, room.gaze, 2))
        self.misalignment = int(rng.integers(-room.misalignment, room.misalignment + 1))
        self.line = self.direction.axes()[2]
        self.pattern = room.patterns[rng.integers(len(room.patterns))] if picture is None else "image"
        self.others: list[Surface] = []
        if not cluttered:
            self.target = card(self._texture(WALL_TEXELS, picture), (0, 0, 0), 1.5 * far, self.direction)
            return
        width, sideways = far * between(room.widths, 1, rng).item(), self.direction.axes()[:2]
        facing = Gaze(*(self.direction[:2] + rng.uniform(-1, 1, 2) * room.slant / np.sqrt(2)))
        off_centre = rng.uniform(-0.15, 0.15, 2) * width @ facing.axes()[:2]
        self.target = card(self._texture(CARD_TEXELS, picture), off_centre, width, facing, rng.uniform(0, 90))
        wall = card(self._texture(WALL_TEXELS), self.line * WALL * far, 2 * far, self.direction)
        self.others.append(wall)
        for _ in range(room.cards):
            width, angle = far * between(room.widths, 1, rng).item(), rng.uniform(0, 2 * np.pi)
            # Far enough aside that neither eye's line of sight to the target is blocked.
            aside = HEAD.eye_distance / 2 + width * rng.uniform(0.75, 1.5)
            bearing = [np.cos(angle), np.sin(angle)] @ sideways
            centre = self.line * far * rng.uniform(0.45, WALL) + aside * bearing
            self.others.append(
                card(self._texture(CARD_TEXELS), centre, width, self.direction, np.degrees(angle))
            )

    def _texture(self, side: int, picture: Floats32 | None = None) -> Texture:
        if picture is None:
            pattern = _pattern(self.pattern, side, self.rng)
            picture = 0.5 + between(self.room.contrast, 1, self.rng).item() * pattern
        return Texture(self.light * picture.clip(0, 1))

    def vergence_for(self, distance: ArrayLike) -> Any:
        return BODY.vergence(distance, self.direction.version)

    def distance_for(self, vergence: ArrayLike) -> Any:
        """How far along the line of sight the eyes converge."""
        return np.linalg.norm(BODY.fixation_point(self.direction.version, vergence), axis=-1)

    def surfaces(self, distance: float) -> list[Surface]:
        return [self.target._replace(centre=self.target.centre + self.line * distance), *self.others]

    def energies(self, distance: float, gaze: Gaze) -> Floats32:
        views = foveal_views(HEAD, self.surfaces(distance), gaze, self.misalignment, self.light / 2)
        return foveal_energies(
            views + self.room.sensor_noise * self.rng.standard_normal(views.shape, np.float32)
        )


def foveal_views(
    head: Head, surfaces: Sequence[Surface], gaze: Gaze, misalignment: int = 0, ground: float = 0.5
) -> Floats32:
    """Scales × eyes × SIDE × SIDE. `misalignment` is a vertical offset between the eyes, in pixels."""
    views = []
    for scale in SCALES.values():
        spare = round(abs(misalignment) / scale)
        eyes = replace(head, width=SIDE, height=SIDE + spare, focal=head.focal / scale)
        tops = (0, spare) if misalignment > 0 else (spare, 0)
        images = eyes.render(surfaces, gaze, ground=ground)
        views.append([image[top : top + SIDE] for image, top in zip(images, tops, strict=True)])
    return np.array(views)

"""Objects on a desk, and small lights on a screen."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from visuomotor.circuits.vision.v1 import Floats32
from visuomotor.core.errors import InputError
from visuomotor.core.parameters import Parameters, param
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.objects import SIDE, pink_noise
from visuomotor.protocols.world.renderer import Gaze, Head, Surface, Texture, Window, card

# In pixels: an object's width, and the least distance between the places that objects take.
OBJECT_SIZE = 40
SPACING = 60
# The head keeps this many cm from the desk for each pixel of focal length, whatever the image's size.
CM_A_PIXEL = 0.3
SCREEN_GREY = 0.1


class Desk(Parameters):
    """A desk that the head looks down on, with both eyes on its centre."""

    width: int = param(264, "Width of each eye's image", unit="px", range=(80, 2048), source="setting")
    height: int = param(200, "Height of each eye's image", unit="px", range=(80, 2048), source="setting")
    grain: float = param(0.04, "Contrast (sd) of the 1/f noise on the desk", range=(0, 0.3))
    clutter: float = param(0.0, "Scraps and lines on each object-sized patch of the desk", range=(0, 20))
    roll: float = param(10.0, "Largest turn of an object, either way", unit="deg", range=(0, 180))
    scale: float = param(0.05, "Largest change in an object's size, before perspective", range=(0, 0.5))
    lift: float = param(2.0, "Greatest height of an object above the desk", unit="cm", range=(0, 10))
    tilt: float = param(75.0, "Angle of the gaze below the horizontal", unit="deg", range=(45, 90))

    @property
    def head(self) -> Head:
        return Head(self.width, self.height, Head.focal * max(self.width, self.height) / Head.width)

    @property
    def places(self) -> Floats:
        """The pixels around which objects lie, in reading order."""
        sides = (self.width, self.height)
        steps = [(np.arange(side // SPACING) + 0.5) * side / (side // SPACING) - 0.5 for side in sides]
        return np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2)

    def check_room(self, count: int) -> None:
        if count > len(self.places):
            raise InputError(
                f"{count} objects do not fit an image of {self.width} × {self.height} pixels, which has room "
                f"for {len(self.places)}. Raise protocol.desk.width or protocol.desk.height."
            )


class Scene:
    """One desk top, drawn at random, on which objects can be laid."""

    def __init__(self, desk: Desk, rng: np.random.Generator) -> None:
        self.desk, self.rng, self.head = desk, rng, desk.head
        self.centre = Gaze(elevation=-desk.tilt).axes()[2] * self.head.focal * CM_A_PIXEL
        self.gaze = self.head.gaze_at(self.centre)
        self.top = self._top()

    def _top(self) -> Surface:
        rows, columns = (32 * (side * 3 // 64 + 1) for side in (self.desk.height, self.desk.width))
        scraps = Image.new("F", (columns, rows), 0.5)
        pen, rng = ImageDraw.Draw(scraps), self.rng
        for _ in range(round(self.desk.clutter * rows * columns / OBJECT_SIZE**2)):
            corners = rng.random(2) * scraps.size + rng.normal(0, OBJECT_SIZE / 4, (rng.integers(2, 5), 2))
            points, grey = corners.ravel().tolist(), rng.uniform(0.15, 0.85)
            pen.polygon(points, grey) if len(corners) > 2 else pen.line(points, grey, 3)
        grey = np.asarray(scraps) + self.desk.grain * pink_noise((rows, columns), rng)
        return card(Texture(grey.clip(0, 1)), self.centre, columns * CM_A_PIXEL, Gaze(elevation=-90))

    def laid(self, picture: Texture, pixel: ArrayLike) -> Surface:
        """The object where it is seen at this pixel, in a pose drawn at random."""
        ray = self.head.ray(pixel, self.gaze)
        height = self.centre[2] + 0.01 + self.rng.uniform(0, self.desk.lift)
        size, roll = self.rng.uniform(-1, 1, 2) * (self.desk.scale, self.desk.roll)
        width = OBJECT_SIZE * CM_A_PIXEL * (1 + size) * len(picture.grey) / SIDE
        return card(picture, ray * height / ray[2], width, Gaze(elevation=-90), roll)

    def pixels_near(self, places: ArrayLike) -> Floats:
        """A pixel around each of the desk's numbered places, so that no two objects overlap."""
        centres = self.desk.places[np.asarray(places)]
        return centres + self.rng.uniform(-1, 1, centres.shape) * (SPACING - OBJECT_SIZE) / 3

    def seen(self, objects: Sequence[Surface], window: Window | None = None) -> Floats32:
        return self.head.render([self.top, *objects], self.gaze, window)

    def glimpse(self, picture: Texture, side: int, jitter: float) -> Floats32:
        """A square stereo pair of one object anywhere on the desk, up to `jitter` pixels off its centre."""
        corner = (self.pixels_near(self.rng.integers(len(self.desk.places))) - side / 2).astype(int)
        pixel = corner + (side - 1) / 2 + self.rng.uniform(-jitter, jitter, 2)
        return self.seen([self.laid(picture, pixel)], Window(corner[0], corner[1], side, side))


class Screen:
    """Lights on a dark screen, which both eyes see alike."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    @staticmethod
    def seen(lights: Sequence[tuple[Texture, ArrayLike]], side: int) -> Floats32:
        """A square stereo pair, with each light at its offset from the centre, in pixels right and down."""
        head = Head(side, side, eye_distance=0)
        cards = [
            card(light, head.ray(np.add(head.centre, at), Gaze()) * head.focal, OBJECT_SIZE)
            for light, at in lights
        ]
        return head.render(cards, Gaze(), ground=SCREEN_GREY)

    def glimpse(self, picture: Texture, side: int, jitter: float) -> Floats32:
        return self.seen([(picture, self.rng.uniform(-jitter, jitter, 2))], side)

"""Things to look at: drawn patterns and symbols, noise, and users' own pictures."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import fft

from visuomotor.circuits.vision.v1 import Floats32
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.seeds import generator
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.images import FORMATS, read_image, resized
from visuomotor.protocols.world.renderer import Texture

# Each object's pictures, by its name. The object fills a square of SIDE texels at a picture's centre.
Objects = Mapping[str, Sequence[Texture]]
SIDE = 80
MOST_OBJECTS = 40
_Y, _X = (np.indices((SIDE, SIDE)) + 0.5) / SIDE * 2 - 1
_RADIUS, _ANGLE = np.hypot(_X, _Y), np.arctan2(_Y, _X)


def pink_noise(shape: tuple[int, int], rng: np.random.Generator) -> Floats32:
    """Mean 0 and sd 1, with an amplitude that falls as 1/f, as in natural images."""
    frequency = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])).astype(np.float32)
    frequency[0, 0] = np.inf
    noise = fft.irfft2(fft.rfft2(rng.standard_normal(shape, np.float32)) / frequency, shape)
    return noise / noise.std()


def _inside(depth: Floats) -> Floats:
    """1 where `depth` is positive and 0 where it is negative, with an edge one texel wide."""
    return np.clip(0.5 + depth * SIDE / 2, 0, 1)


def _strokes(*lines: Sequence[tuple[float, float]], thickness: float = 0.3) -> Floats:
    """Lines through points from (-1, -1) at the top left to (1, 1)."""
    distance = np.full((SIDE, SIDE), np.inf)
    for line in lines:
        for (x, y), (dx, dy) in zip(line, np.diff(line, axis=0), strict=False):
            along = np.clip(((_X - x) * dx + (_Y - y) * dy) / (dx**2 + dy**2), 0, 1)
            distance = np.minimum(distance, np.hypot(_X - x - along * dx, _Y - y - along * dy))
    return _inside(thickness / 2 - distance)


def _arc(
    x: float, y: float, wide: float, tall: float, start: float, stop: float
) -> list[tuple[float, float]]:
    return [(x + wide * np.cos(a), y + tall * np.sin(a)) for a in np.radians(np.linspace(start, stop, 16))]


_SYMBOLS: dict[str, list[list[tuple[float, float]]]] = {
    "1": [[(-0.4, -0.4), (0.1, -0.8), (0.1, 0.8)]],
    "2": [[*_arc(0, -0.25, 0.4, 0.4, 160, 390), (-0.4, 0.6), (0.4, 0.6)]],
    "A": [[(-0.7, 0.8), (0, -0.8), (0.7, 0.8)], [(-0.45, 0.3), (0.45, 0.3)]],
    "B": [
        [(-0.55, 0), (-0.55, -0.8), *_arc(0.1, -0.4, 0.4, 0.4, -90, 90)],
        [(-0.55, 0), *_arc(0.2, 0.4, 0.4, 0.4, -90, 90), (-0.55, 0.8), (-0.55, 0)],
    ],
    "C": [_arc(0, 0, 0.82, 0.82, 60, 300)],
    "X": [[(-0.65, -0.8), (0.65, 0.8)], [(0.65, -0.8), (-0.65, 0.8)]],
    "Y": [[(-0.65, -0.8), (0, 0), (0.65, -0.8)], [(0, 0), (0, 0.8)]],
    "Z": [[(-0.8, -0.8), (0.8, -0.8), (-0.8, 0.8), (0.8, 0.8)], [(-0.4, 0), (0.4, 0)]],
}
_DISC, _SQUARE = 1 - _RADIUS, 0.9 - np.maximum(abs(_X), abs(_Y))
_DIAMOND, _TRIANGLE = (1 - abs(_X) - abs(_Y)) / 1.4, np.minimum(0.85 - _Y, (_Y + 1 - 1.9 * abs(_X)) / 2.1)


def _painted(wave: Floats, outline: Floats) -> Texture:
    return Texture(0.5 + 0.42 * np.tanh(3 * wave), _inside(outline))


def _light(alpha: Floats) -> Texture:
    return Texture(np.ones_like(alpha), alpha)


def _marble(name: str) -> Texture:
    return _painted(0.4 * pink_noise((SIDE, SIDE), generator(0, name)).astype(float), _DISC)


_PATTERNS: dict[str, Callable[[], Texture]] = {
    "checks": lambda: _painted(np.sin(7 * _X) * np.sin(7 * _Y), _SQUARE),
    "rings": lambda: _painted(np.cos(14 * _RADIUS), _DISC),
    "stripes": lambda: _painted(np.sin(16 * _X), _SQUARE),
    "star": lambda: _painted(np.cos(6 * _ANGLE) * _RADIUS, _DISC),
    "zigzag": lambda: _painted(np.sin(11 * (_Y + abs(_X))), _SQUARE),
    "dots": lambda: _painted(np.cos(15 * _X) + np.cos(15 * _Y) - 0.6, _DIAMOND),
    "ladder": lambda: _painted(np.sin(13 * _Y), _TRIANGLE),
    "cross": lambda: _painted(4 * (np.minimum(abs(_X), abs(_Y)) - 0.22), _DISC),
    "rope": lambda: _painted(np.sin(13 * (_X - _Y)), _DISC),
    "marble": lambda: _marble("marble"),
}
PATTERNS, SYMBOLS = tuple(_PATTERNS), tuple(_SYMBOLS)
_LIGHTS: dict[str, Callable[[], Texture]] = {
    "spot": lambda: _light(_inside(0.2 - _RADIUS)),
    "vertical": lambda: _light(_strokes([(0, -0.25), (0, 0.25)], thickness=0.12)),
    "horizontal": lambda: _light(_strokes([(-0.25, 0), (0.25, 0)], thickness=0.12)),
}


@cache
def drawn(name: str) -> Texture:
    """A built-in object: one of PATTERNS or SYMBOLS, a small light, or marble-N for any whole number N."""
    if name in _SYMBOLS:
        return _light(_strokes(*_SYMBOLS[name]))
    if name.startswith("marble-") and name.removeprefix("marble-").isdecimal():
        return _marble(name)
    makers = _PATTERNS | _LIGHTS
    if name not in makers:
        raise unknown("object", name, [*makers, *_SYMBOLS])
    return makers[name]()


def built_in(names: Sequence[str]) -> Objects:
    _check_names(names)
    return {name: [drawn(name)] for name in names}


def _check_names(names: Sequence[str]) -> None:
    if not 1 <= len(names) <= MOST_OBJECTS:
        raise InputError(f"There must be 1 to {MOST_OBJECTS} objects, not {len(names)}.")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two objects are named '{name}'.")


def blend(picture: Texture, other: Texture, share: float) -> Texture:
    """`picture` with a share of `other` mixed in."""
    if not share:
        return picture
    return _from_light(*((1 - share) * picture.planes + share * other.planes))


def _from_light(light: Floats32, alpha: Floats32) -> Texture:
    return Texture(np.minimum(light / np.maximum(alpha, 1e-6), 1), alpha)


def read_objects(paths: Sequence[Path]) -> Objects:
    """A file is an object, and a folder is an object with several pictures; each goes by its name.

    A lone folder holds the objects instead.
    """
    if len(paths) == 1 and paths[0].is_dir():
        paths = _pictures_in(paths[0], folders=True)
    names = [path.name if path.is_dir() else path.stem for path in paths]
    _check_names(names)
    return {
        name: [each for file in (_pictures_in(path) if path.is_dir() else [path]) for each in _squared(file)]
        for name, path in zip(names, paths, strict=True)
    }


def _pictures_in(folder: Path, folders: bool = False) -> list[Path]:
    suffixes = {suffix for suffix, kind in Image.registered_extensions().items() if kind in FORMATS}
    found = [
        path
        for path in sorted(folder.iterdir())
        if not path.name.startswith(".") and (folders if path.is_dir() else path.suffix.lower() in suffixes)
    ]
    if not found:
        raise InputError(f"There are no images in {folder}.")
    return found


def _squared(path: Path) -> list[Texture]:
    """The picture without its transparent border, scaled to fit the square and centred in it.

    A crop from a photograph has no outline there, so an opaque picture also comes with its edges continued.
    """
    grey, alpha = read_image(path)
    rows, columns = (np.flatnonzero(alpha.max(axis=axis) > 0) for axis in (1, 0))
    if not len(rows):
        raise InputError(f"{path} is wholly transparent.")
    layers = np.array([grey * alpha, alpha])[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    layers = np.array([resized(layer, SIDE / max(layer.shape)) for layer in layers])

    def padded(side: int, mode: Any) -> Texture:
        spare = side - np.array(layers.shape[1:])
        widths = [(0, 0), *zip(spare // 2, spare - spare // 2, strict=True)]
        return _from_light(*np.pad(layers, widths, mode).clip(0, 1))

    return [padded(SIDE, "constant"), *([padded(2 * SIDE, "edge")] if alpha.min() == 1 else [])]

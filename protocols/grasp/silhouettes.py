"""From an image of objects on a plain ground to a silhouette in the model's pixels."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from visuomotor.core.errors import InputError
from visuomotor.protocols.world.images import read_colours, resized

Band = NDArray[np.float32]
MOST_MODEL_PIXELS = 25_000_000
# An object differs from the ground by this much of the full range, and by this many sd of the ground's grain.
FAINTEST, ABOVE_GRAIN = 0.03, 5
# Areas in model pixels: specks up to the first are dirt, and holes up to the second are highlights.
SPECK, HIGHLIGHT = 30, 600


class View(NamedTuple):
    """In model pixels. `zoom` is how many of them an image pixel makes, along x and y."""

    silhouette: NDArray[np.bool_]
    zoom: NDArray[np.float64]
    picture: NDArray[np.uint8] | None = None


def scaled_shape(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    height, width = (max(1, round(scale * length)) for length in shape)
    if width * height > MOST_MODEL_PIXELS:
        raise InputError(
            f"The image is too large: {width} × {height} pixels at protocol.scale = {scale:g}, and the limit "
            f"is {MOST_MODEL_PIXELS:,}. Lower the scale."
        )
    return height, width


def drawn_view(silhouette: NDArray[np.bool_], scale: float) -> View:
    scaled = resized(silhouette.astype(np.float32), scale) > 0.5
    return View(scaled, np.divide(scaled.shape, silhouette.shape)[::-1])


def read_view(path: Path, scale: float) -> View:
    colours = read_colours(path)
    scaled_shape(colours[0].alpha.shape, scale)
    bands = [resized(colour.over(0), scale) for colour in colours]
    alpha = resized(colours[0].alpha, scale)
    # Against a mid grey, both a black and a white cut-out can be seen.
    picture = np.dstack([(255 * (band + 0.6 * (1 - alpha))).round().astype(np.uint8) for band in bands])
    zoom = np.divide(alpha.shape, colours[0].alpha.shape)[::-1]
    return View(segment([*bands, alpha] if alpha.min() < 1 else bands), zoom, picture)


def segment(bands: Sequence[Band]) -> NDArray[np.bool_]:
    """What differs from the ground, in any band. Each object ends where its own contrast has halved."""
    contrast = np.zeros(bands[0].shape, dtype=np.float32)
    faintest = FAINTEST
    for band in bands:
        ground, grain = _ground(band)
        if grain > FAINTEST / ABOVE_GRAIN:
            band = ndimage.gaussian_filter(band, 1)
            ground, grain = _ground(band)
        np.maximum(contrast, np.abs(band - ground), out=contrast)
        faintest = max(faintest, ABOVE_GRAIN * grain)

    regions = ndimage.label(_without_small(contrast > faintest, SPECK))[0]
    objects = np.zeros(contrast.shape, dtype=bool)
    for number, box in enumerate(ndimage.find_objects(regions), 1):
        own = regions[box] == number
        objects[box] |= own & (contrast[box] > np.median(contrast[box][own]) / 2)
    objects = _without_small(objects, SPECK)
    return ~_without_small(~objects, HIGHLIGHT) if objects.any() else objects


def _ground(band: Band) -> tuple[Band, float]:
    """The ground's shading, as a quadratic surface through the image's border, and the sd about it."""
    down, right = (np.linspace(-1, 1, length, dtype=np.float32) for length in band.shape)
    border = np.ones(band.shape, dtype=bool)
    border[1:-1, 1:-1] = False
    rows, columns = np.nonzero(border)
    y, x, values = down[rows], right[columns], band[border].astype(float)
    terms = np.column_stack([np.ones_like(x), x, x * x, y, y * y, x * y])
    residuals = values - np.median(values)
    # Objects may touch the border, so the fit is repeated on the pixels that agree with it.
    for _ in range(5):
        agree = np.abs(residuals) <= 3 * np.median(np.abs(residuals)) + 1e-4
        fit = np.linalg.lstsq(terms[agree], values[agree])[0].astype(np.float32)
        residuals = values - terms @ fit
    y, x = down[:, None], right
    surface = fit[0] + x * (fit[1] + fit[2] * x) + y * (fit[3] + fit[4] * y + fit[5] * x)
    return surface, 1.4826 * float(np.median(np.abs(residuals)))


def _without_small(mask: NDArray[np.bool_], area: int) -> NDArray[np.bool_]:
    regions = ndimage.label(mask)[0]
    return mask & (np.bincount(regions.ravel()) > area)[regions]

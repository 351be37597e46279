"""Disparity maps, decoded from V1's complex cells as in the EYESHOTS report 2011."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from visuomotor.circuits.vision.v1 import (
    LEAST_SIDE,
    ORIENTATIONS,
    PHASE_SHIFTS,
    V1,
    Floats32,
    block_mean,
    shifted_energies,
    stereo_pair,
)

FREQUENCY = 1 / 4
POOLING_SD = 2.0
_NORMALS = np.array([np.cos(ORIENTATIONS), np.sin(ORIENTATIONS)], np.float32)
_PREFERRED = (-PHASE_SHIFTS / (2 * np.pi * FREQUENCY)).astype(np.float32)


def disparity_map(left: ArrayLike, right: ArrayLike, scales: int = 6) -> Floats32:
    """2 × rows × columns: for each pixel of the left image, its column and row minus those in the right.

    Things nearer than the fixation point are positive. Each scale halves the images and doubles the range,
    which is about 1.5 pixels with one. Where there is no texture, the coarser scales' estimate stands.
    """
    pyramid = [stereo_pair(left, right)]
    while len(pyramid) < scales and min(pyramid[-1].shape[1:]) >= 2 * LEAST_SIDE:
        pyramid.append(block_mean(ndimage.gaussian_filter(pyramid[-1], 0.8, axes=(1, 2)), 2))
    disparity = np.zeros_like(pyramid[-1])
    for level, pair in reversed(list(enumerate(pyramid))):
        pixels = np.indices(pair.shape[1:], np.float32)
        if disparity.shape != pair.shape:
            disparity = np.array([2 * _sampled(part, pixels / 2 - 0.25) for part in disparity])
        # Coarse scales cost little, and an error there cannot be mended later.
        for _ in range(2 if level else 1):
            aligned = np.array([pair[0], _sampled(pair[1], pixels - disparity[::-1])])
            disparity = ndimage.gaussian_filter(disparity, 1.0, axes=(1, 2)) + _residual(aligned)
    return disparity


def _sampled(image: Floats32, at: ArrayLike) -> Floats32:
    return ndimage.map_coordinates(image, at, order=1, mode="nearest")


def _residual(pair: Floats32) -> Floats32:
    """The vector that best fits the orientations' centres of mass over phase, weighted by their energy."""
    sums = np.zeros((5, *pair.shape[1:]), np.float32)
    for (x, y), moments in zip(_NORMALS.T, V1((FREQUENCY,)).moments(pair), strict=True):
        energies = shifted_energies(moments)
        weight, along = energies.sum(axis=0), np.tensordot(_PREFERRED, energies, 1)
        for total, term in zip(
            sums, (x * x * weight, x * y * weight, y * y * weight, x * along, y * along), strict=True
        ):
            total += term
    xx, xy, yy, x, y = ndimage.gaussian_filter(sums, POOLING_SD, axes=(1, 2), truncate=3).astype(float)
    # Along an edge, or on an even surface, nothing is known, and nothing is changed.
    prior = 0.01 * (xx + yy) + 1e-4 * (xx + yy).mean() + 1e-30
    xx, yy = xx + prior, yy + prior
    return (np.array([yy * x - xy * y, xx * y - xy * x]) / (xx * yy - xy**2)).astype(np.float32)

"""The retina and V1's complex cells around the fovea, pooled at 3 × 3 places and three scales."""

from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from visuomotor.circuits.vision.v1 import ORIENTATIONS, PHASE_SHIFTS, V1, Floats32, shifted_energies

FOVEAL_V1 = V1((1 / 16,), reach=2.6)
# Image pixels in a pixel of each scale. Each codes twice the disparities of the one before.
SCALES = {"fine": 1, "middle": 2, "coarse": 4}
POOLING_SD = 5.0
POOL_OFFSETS = np.array([-6, 0, 6])
# The version and elevation of the fine scale's pools, in degrees, row by row from the top left.
POOL_PLACES = np.array([(x, -y) for y in POOL_OFFSETS for x in POOL_OFFSETS]) * 1.5 / 8
# The side of the image that each scale takes, and the distance between its cells, in its own pixels.
SIDE, STRIDE = 75, 4
SHAPE = (len(SCALES), len(POOL_OFFSETS) ** 2, len(ORIENTATIONS) * len(PHASE_SHIFTS))
CENTRE = SHAPE[1] // 2
# The sd of a retinal cell's centre, of its surround and of the patch whose contrast sets its gain, in pixels.
CENTRE_SD, SURROUND_SD, GAIN_SD = 1.5, 4.0, 3.0
# The variance of their answers at which the gain starts to fall.
FAINT = 3e-5

_FIELD = 2 * FOVEAL_V1.margin + 1


def _gaussian_means(pixels: NDArray[Any], centres: NDArray[Any], sd: float) -> Floats32:
    """Centres × pixels: weights along one side of an image."""
    weights = np.exp(-0.5 * ((pixels - centres[:, None]) / sd) ** 2)
    # Vanishing weights would be subnormal numbers, which are slow to multiply.
    return (weights / weights.sum(axis=1, keepdims=True)).round(9).astype(np.float32)


_PIXELS = np.arange(SIDE) - SIDE // 2
_BLURS = [_gaussian_means(_PIXELS, _PIXELS, sd) for sd in (CENTRE_SD, SURROUND_SD, GAIN_SD)]
_ALONG = _gaussian_means(_PIXELS[FOVEAL_V1.margin : -FOVEAL_V1.margin : STRIDE], POOL_OFFSETS, POOLING_SD)
_POOLS = np.kron(_ALONG, _ALONG)


def foveal_energies(pairs: Floats32) -> Floats32:
    """What the controllers get from scales × eyes × SIDE × SIDE grey values."""
    return pooled_energies(evened_contrast(pairs))


def evened_contrast(images: Floats32) -> Floats32:
    """Centre less surround, over the local contrast.

    Energy grows as the square of contrast, so without this a bold wall would outweigh a faint target.
    """
    centre, surround, patch = _BLURS
    answers = centre @ images @ centre.T - surround @ images @ surround.T
    return answers / np.sqrt(FAINT + patch @ answers**2 @ patch.T)


@cache
def _receptive_fields() -> Floats32:
    """Pixels × (orientations × real and imaginary part), from V1's answer to a point of light."""
    point = np.zeros((2, 2 * _FIELD - 1, 2 * _FIELD - 1), np.float32)
    point[:, _FIELD - 1, _FIELD - 1] = 1
    fields = [left[::-1, ::-1].ravel() for left, _ in FOVEAL_V1.simple_cells(point, inner=True)]
    return np.column_stack(fields).view(np.float32)


def pooled_energies(pairs: Floats32) -> Floats32:
    """Scales × places × (orientations × phase shifts), from scales × eyes × SIDE × SIDE.

    So few cells are needed that weighing each one's pixels is quicker than filtering the images.
    """
    fields = sliding_window_view(pairs, (1, 1, _FIELD, _FIELD))[:, :, ::STRIDE, ::STRIDE]
    simple = [[eye.reshape(-1, _FIELD**2) @ _receptive_fields() for eye in pair] for pair in fields]
    left, right = np.array(simple).view(np.complex64).swapaxes(0, 1)
    across = left * right.conj()
    moments = _POOLS @ np.array([abs(left) ** 2 + abs(right) ** 2, across.real, across.imag])
    return np.moveaxis(shifted_energies(moments), 0, -1).reshape(SHAPE)


def with_eyes_swapped(energies: Floats32) -> Floats32:
    """The energies for the opposite disparity: swapping the images reverses every phase shift."""
    return energies.reshape(-1, len(PHASE_SHIFTS))[:, ::-1].reshape(energies.shape)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from visuomotor.circuits.vision.disparity import disparity_map
from visuomotor.circuits.vision.v1 import ORIENTATIONS, PHASE_SHIFTS, V1
from visuomotor.core.errors import InputError
from visuomotor.protocols.world.objects import pink_noise


def gabor(frequency, orientation):
    sd = 0.5 / frequency
    y, x = np.mgrid[-int(2.5 * sd) : int(2.5 * sd) + 1, -int(2.5 * sd) : int(2.5 * sd) + 1]
    envelope = np.exp(-(x**2 + y**2) / (2 * sd**2))
    envelope /= envelope.sum()
    wave = envelope * np.exp(2j * np.pi * frequency * (x * np.cos(orientation) + y * np.sin(orientation)))
    return wave - wave.sum() * envelope


@given(st.integers(21, 40), st.integers(21, 40), st.sampled_from([1 / 4, 1 / 8]), st.integers(0, 7))
def test_energy_equals_direct_convolution(rows, columns, frequency, orientation):
    pair = np.random.default_rng(rows).random((2, rows, columns))
    kernel = gabor(frequency, ORIENTATIONS[orientation])
    left, right = (signal.convolve2d(image, kernel, "same", "symm") for image in pair)
    expected = np.abs(left + np.exp(1j * PHASE_SHIFTS)[:, None, None] * right) ** 2
    v1 = V1((frequency,))
    np.testing.assert_allclose(v1.energy(*pair)[0, orientation], expected, atol=1e-6)
    inner = expected[:, v1.margin : -v1.margin, v1.margin : -v1.margin]
    np.testing.assert_allclose(v1.energy(*pair, inner=True)[0, orientation], inner, atol=1e-6)
    pooled = expected[:, :20, :20].reshape(7, 5, 4, 5, 4).mean(axis=(2, 4))
    np.testing.assert_allclose(v1.energy(*pair, 4)[0, orientation, :, :5, :5], pooled, atol=1e-6)


@pytest.mark.parametrize("disparity", [(0, 0), (2, 0), (-1, 3)])
def test_tuning_to_white_noise_has_its_closed_form(disparity):
    right = np.random.default_rng(0).standard_normal((400, 400))
    energy = V1((1 / 8,)).energy(np.roll(right, disparity, (1, 0)), right)[0].mean(axis=(2, 3))
    along = disparity[0] * np.cos(ORIENTATIONS) + disparity[1] * np.sin(ORIENTATIONS)
    coherence = np.exp(-np.sum(np.square(disparity)) / (4 * 4**2))
    expected = 1 + coherence * np.cos(2 * np.pi / 8 * along[:, None] + PHASE_SHIFTS)
    np.testing.assert_allclose(
        *(each / each.mean(1, keepdims=True) for each in (energy, expected)), atol=0.04
    )


@pytest.mark.parametrize("disparity", [(0, 0), (0.4, 0), (-3.3, 1.5), (9.5, -2)])
def test_a_uniform_disparity_is_recovered(disparity):
    right = pink_noise((160, 200), np.random.default_rng(1))
    left = ndimage.shift(right, disparity[::-1], mode="grid-wrap")
    errors = disparity_map(left, right)[:, 20:-20, 20:-20] - np.reshape(disparity, (2, 1, 1))
    assert np.abs(errors).mean() < 0.1


def test_a_square_stands_out_of_a_random_dot_stereogram():
    left = (np.random.default_rng(2).random((64, 64)) < 0.5).repeat(2, 0).repeat(2, 1)
    right = left.copy()
    right[32:96, 28:92] = left[32:96, 32:96]
    found = disparity_map(left, right)[0]
    assert np.abs(found[44:84, 44:84] - 4).mean() < 0.1 and np.abs(found[:20]).mean() < 0.1


def test_an_even_image_has_no_energy_and_no_disparity():
    grey = np.full((40, 40), 0.7)
    assert V1().energy(grey, grey).max() < 1e-12 and np.abs(disparity_map(grey, grey)).max() < 1e-3


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        (np.zeros((40, 40)), np.zeros((40, 41)), "differ in size"),
        (np.zeros((40, 40, 3)), np.zeros((40, 40, 3)), "grey image"),
        (np.zeros((4, 40)), np.zeros((4, 40)), "too small"),
        (np.broadcast_to(0, (5000, 5000)), np.broadcast_to(0, (5000, 5000)), "too large"),
        (np.full((40, 40), np.nan), np.zeros((40, 40)), "not finite"),
    ],
)
def test_bad_pairs_are_refused(left, right, message):
    with pytest.raises(InputError, match=message):
        V1().energy(left, right)

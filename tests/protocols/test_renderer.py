import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from visuomotor.circuits.vision.disparity import disparity_map
from visuomotor.protocols.world.objects import pink_noise
from visuomotor.protocols.world.renderer import LEFT, RIGHT, Gaze, Head, Surface, Texture, Window, card

HEAD = Head(160, 120)
WHITE, BLACK = Texture(np.ones((8, 8))), Texture(np.zeros((8, 8)))
BLOB = Texture(np.exp(-((np.indices((33, 33)) - 16) ** 2).sum(axis=0) / 30))
NOISE = Texture(0.5 + 0.1 * pink_noise((512, 512), np.random.default_rng(0)))


@given(st.floats(-30, 30), st.floats(30, 90), st.floats(-30, 30))
def test_a_fixated_thing_is_at_the_centre_of_both_images(x, y, z):
    gaze = HEAD.gaze_at((x, y, z))
    np.testing.assert_allclose(HEAD.fixation_point(gaze), (x, y, z), atol=1e-8)
    for image in HEAD.render([card(BLOB, (x, y, z), 4, gaze)], gaze, ground=0):
        np.testing.assert_allclose(ndimage.center_of_mass(image)[::-1], HEAD.centre, atol=0.1)


def test_size_place_and_disparity_follow_the_pinhole():
    left, right = HEAD.render([card(WHITE, (0, 61, 4), 8)], Gaze(), ground=0)
    assert left.sum() == pytest.approx(40**2, rel=0.05)
    assert ndimage.center_of_mass(left) == pytest.approx((59.5 - 20, 79.5 + 17.5), abs=0.51)
    assert ndimage.center_of_mass(right) == pytest.approx((59.5 - 20, 79.5 - 17.5), abs=0.51)


def test_near_hides_far_and_what_is_behind_the_head_is_unseen():
    veil = Texture(np.ones((8, 8)), np.full((8, 8), 0.25))
    things = [card(veil, (0, 40, 0), 30), card(BLACK, (0, 50, 0), 30), card(WHITE, (0, 60, 0), 90)]
    for order in (things, [card(WHITE, (0, -9, 0), 90), *things[::-1]]):
        assert HEAD.render(order, Gaze())[:, 60, 80] == pytest.approx(0.25)


def test_a_window_is_a_part_of_the_image():
    wall, gaze = [card(NOISE, (0, 60, 0), 90)], Gaze(5, -5, 6)
    part = HEAD.render(wall, gaze, Window(30, 20, 50, 40))
    np.testing.assert_allclose(part, HEAD.render(wall, gaze)[:, 20:60, 30:80], atol=1e-4)


def test_v1_recovers_the_disparities_of_a_slanted_desk():
    desk = Surface(NOISE, np.array([0, 40, -40.0]), np.array([100.0, 0, 0]), np.array([0, -100.0, 0]))
    gaze = HEAD.gaze_at((5, 40, -40))
    pixels = np.moveaxis(np.indices((120, 160))[::-1], 0, -1)
    rays = HEAD.ray(pixels, gaze, LEFT)
    true = pixels - HEAD.project(HEAD.position(LEFT) + rays * -40 / rays[..., 2:], gaze, RIGHT)
    found = np.moveaxis(disparity_map(*HEAD.render([desk], gaze)), 0, -1)
    assert np.ptp(true[..., 0]) > 12 and np.abs(found - true)[12:-12, 12:-12].mean() < 0.15

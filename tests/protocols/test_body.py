import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from visuomotor.protocols.world.body import Body, minimum_jerk, minimum_jerk_speed

BODY = Body()


@given(st.floats(-45, 45), st.floats(1, 40))
def test_both_eyes_meet_at_the_fixation_point(version, vergence):
    x, y, _ = BODY.fixation_point(version, vergence)
    left, right = np.degrees(np.arctan2([x + 1.5, x - 1.5], y))
    assert left - right == pytest.approx(vergence)
    assert BODY.vergence(np.hypot(x, y), version) == pytest.approx(vergence)


@given(st.floats(-8, 15), st.floats(5, 22), st.floats(-18, 0))
def test_joint_angles_put_the_hand_where_it_was_asked(x, y, z):
    azimuth, elevation, elbow = np.radians(BODY.joint_angles([x, y, z]))

    def along(angle):
        return np.array([np.sin(azimuth) * np.cos(angle), np.cos(azimuth) * np.cos(angle), np.sin(angle)])

    hand = BODY.shoulder + BODY.upper_arm * along(elevation) + BODY.forearm * along(elevation + np.pi - elbow)
    assert hand == pytest.approx([x, y, z], abs=1e-9)


def test_minimum_jerk_speed_is_the_slope_of_its_path():
    progress = np.linspace(0, 1, 1001)
    np.testing.assert_allclose(
        np.gradient(minimum_jerk(progress), progress), 1.875 * minimum_jerk_speed(progress), atol=1e-4
    )


def test_the_hand_is_where_its_joint_angles_were_taken():
    body = Body()
    hands = np.array(body.shoulder) + np.random.default_rng(0).uniform(3, 18, (50, 3)) * (-1, 1, -1)
    np.testing.assert_allclose(body.hand(body.joint_angles(hands)), hands, atol=1e-9)

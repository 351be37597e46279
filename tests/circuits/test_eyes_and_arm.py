"""The eyes and the arm against the closed forms of their paths."""

import numpy as np
import pytest

import visuomotor as vm
from visuomotor.circuits.block import Block, Input, Probe
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.protocols.world.body import minimum_jerk

Eyes, Arm = vm.circuits.Eyes, vm.circuits.Arm
LIMB = Arm.Parameters()


def paths(circuit, seconds, *outputs, compile=True, **inputs):
    """Each output at the end of every millisecond. An input is a dict of its values by time."""
    block = Block(
        seconds,
        inputs={port: Input(list(each), list(each.values())) for port, each in inputs.items()},
        probes={name: Probe(name, np.arange(round(1000 * seconds)) / 1000) for name in outputs},
    )
    return Simulator(circuit(circuit.Parameters(), 0), compile=compile).run(block).probes.values()


@pytest.mark.parametrize("compile", [True, False])
def test_a_saccade_is_a_minimum_jerk_path_to_the_goal_that_it_started_with(compile):
    goals = {0: (10, -5, 8), 0.03: (-20, 0, 4)}
    gaze, moving = paths(Eyes, 0.1, "gaze", "moving", goal=goals, go={0.01: 1}, compile=compile)
    shares = minimum_jerk((np.arange(1, 101) - 10) / 50)[:, None]
    np.testing.assert_allclose(gaze, (0, 0, 3) + shares * np.array((10, -5, 5)), atol=1e-4)
    assert np.flatnonzero(moving).tolist() == list(range(10, 59))


def test_the_eyes_follow_a_velocity_and_take_as_long_as_they_are_told():
    (gaze,) = paths(
        Eyes,
        0.3,
        "gaze",
        pursuit={0: (20, -10), 0.1: (0, 0)},
        vergence_velocity={0: 30, 0.1: 0},
        goal={0: (0, 0, 4)},
        duration={0: 0.2},
        go={0.1: 1},
    )
    np.testing.assert_allclose(gaze[[99, 199, 299]], [(2, -1, 6), (1, -0.5, 5), (0, 0, 4)], atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_the_hand_goes_straight_and_the_joints_follow_it(seed):
    goal = np.random.default_rng(seed).uniform((-8, 8, -18), (15, 22, 0))
    hand, joints = paths(
        Arm, 0.45, "hand", "joints", goal={0: LIMB.joint_angles(goal)}, go={0: 1}, compile=seed > 0
    )
    expected = LIMB.home + minimum_jerk(np.arange(1, 451) / 400)[:, None] * (goal - LIMB.home)
    np.testing.assert_allclose(hand, expected, atol=1e-3)
    np.testing.assert_allclose(joints, LIMB.joint_angles(expected), atol=0.01)


def test_a_reach_bends_toward_a_goal_that_jumps():
    first, second = LIMB.joint_angles([(0, 20, 0), (8, 20, 0)])
    (hand,) = paths(Arm, 0.4, "hand", goal={0: first, 0.15: second}, go={0: 1})
    np.testing.assert_allclose(hand[-1], (8, 20, 0), atol=1e-3)
    assert np.abs(np.diff(hand, axis=0)).max() < 0.1


def test_the_hand_stops_where_the_elbow_does():
    hand, joints = paths(Arm, 1, "hand", "joints", velocity={0: (0, 100, 0)})
    np.testing.assert_allclose(hand[49], np.add(LIMB.home, (0, 5, 0)), atol=1e-3)
    assert joints[-1, 2] == pytest.approx(170, abs=0.01)
    np.testing.assert_allclose(LIMB.hand(joints), hand, atol=1e-3)


def test_an_arm_that_cannot_rest_is_refused():
    with pytest.raises(vm.InputError, match="cannot reach its home"):
        LIMB.updated({"upper_arm": 2})


class Embodied(vm.System):
    name = "embodied"
    circuits = ("v6a", "eyes", "arm")

    def connections(self):
        return [
            vm.Connection("eyes.version_and_vergence", "v6a.gaze"),
            vm.Connection("arm.joints", "v6a.joints"),
            vm.Connection("eyes.moving", "arm.go"),
        ]


def test_in_a_system_they_steer_each_other_and_v6a_feels_them():
    system, posture = Embodied(Embodied.Parameters(), 0), LIMB.joint_angles((5, 20, 0))
    afferents = system.members["v6a"].afferents.kinds
    with Simulator(system).start(Block(0.5)) as run:
        run["eyes.goal"], run["eyes.go"], run["arm.goal"] = (15, 5, 10), 1, posture
        run.advance(0.5)
        for name, felt in {"eye_position": (15, 10), "arm_posture": posture}.items():
            basis = afferents[name].basis
            distances = (basis.centres() - felt) / [axis.sd for axis in basis.axes]
            np.testing.assert_allclose(run[name], np.exp(-0.5 * (distances**2).sum(axis=1)), atol=1e-3)

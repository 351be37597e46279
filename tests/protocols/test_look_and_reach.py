import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import visuomotor as vm
from visuomotor.protocols.look_and_reach.agent import Agent
from visuomotor.protocols.look_and_reach.memory import Memory
from visuomotor.protocols.look_and_reach.protocol import LookAndReach
from visuomotor.protocols.look_and_reach.seeing import ZOOM, sight
from visuomotor.protocols.look_and_reach.timeline import Timeline
from visuomotor.protocols.look_and_reach.world import World, beyond_outline
from visuomotor.protocols.runner.criteria import under
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings
from visuomotor.protocols.world.objects import drawn
from visuomotor.protocols.world.renderer import Gaze, card
from visuomotor.protocols.world.scenes import Desk
from visuomotor.protocols.world.sighting import sighted

pytestmark = pytest.mark.xdist_group("look-and-reach")


def run(electrode=None, circuits=(), **changes):
    changes = {
        f"protocol.{name.replace('__', '.')}": value for name, value in ({"repeats": 1} | changes).items()
    }
    return vm.run(
        "look-and-reach",
        set=LookAndReach.quick | changes | under("electrode", **electrode or {}),
        seed=3,
        jobs=1,
        circuits=list(circuits),
    )


@given(st.lists(st.tuples(st.floats(-30, 30), st.floats(0.01, 5)), min_size=1, max_size=6))
def test_without_drift_memory_is_the_mean_weighted_by_precision(sightings):
    memory = Memory((0, 0, 0))
    for time, (place, sd) in enumerate(sightings):
        memory.update("cup", time, np.full(3, place), (sd,) * 3)
    places, sds = np.transpose(sightings)
    np.testing.assert_allclose(memory.places["cup"], np.average(places, weights=sds**-2), atol=1e-6)


def test_the_distance_from_a_discs_outline():
    disc = card(drawn("rings"), (3, 4, -80), 12, Gaze(elevation=-90), roll=30)
    points = disc.centre + np.array([(2, 0, 0), (0, -5, 9), (5, 5, 0), (0, 8, 0)])
    np.testing.assert_allclose(beyond_outline(disc, points), np.array([2, 5, 50**0.5, 8]) - 6, atol=0.25)


@pytest.mark.parametrize("name", ["checks", "rings", "stripes", "star"])
def test_place_and_outline_come_from_the_images(name):
    world = World(Desk(lift=6), {name: drawn(name)}, 1, np.random.default_rng(4))
    head, gaze, surface = world.head, world.scene.gaze, world.objects[name]
    seen = sight(head, world.senses().images(gaze), head.project(surface.centre, gaze) + (5, -4))
    assert (abs(seen.place - sighted(head, surface.centre, gaze)) < (1.5, 1.5, 0.4)).all()
    cm_a_pixel = np.linalg.norm(surface.centre) / head.focal / ZOOM
    area = surface.texture.alpha.mean() * np.linalg.norm(surface.across) ** 2
    assert seen.silhouette.sum() * cm_a_pixel**2 == pytest.approx(area, rel=0.2)


def test_the_agent_does_all_three_tasks_and_v6a_is_recorded():
    recording = run(tasks=["look", "peripheral", "remembered"], tolerance=3)
    trials = recording.trials.set_index("task")
    assert trials["reached"].all()
    assert trials["in_view_at_cue"].to_dict() == {"look": True, "peripheral": True, "remembered": False}
    assert np.isnan(trials.loc["peripheral", "saccade_on_time"])
    hand, look = recording.signals["hand"], trials.loc["look"]
    at_end = hand.values[np.searchsorted(hand.times, look["move_off_time"])]
    np.testing.assert_allclose(at_end, look[["hand_x", "hand_y", "hand_z"]].to_numpy(float), atol=1e-6)
    assert len(recording.spike_times) > 100


def test_the_agent_goes_by_what_it_sees_and_not_by_the_scene():
    settings = Settings.of(LookAndReach).updated(LookAndReach.quick, 3)
    protocol = settings.protocol()
    rig, p = Rig(settings, 1), protocol.parameters
    robot, _ = protocol.robot(rig)
    world = World(p.desk, robot.repertoire.pictures, 1, np.random.default_rng(0))
    senses = world.senses()
    # The objects trade places in the experimenter's books, but not before the eyes.
    world.objects = dict(zip(world.objects, reversed(world.objects.values()), strict=True))
    episode = Agent(robot, p.agent, senses, Timeline(rig.experiment(), 0, {}), 0).perform(
        "look", "checks", None, world.scene.gaze
    )
    columns = world.judged(episode, "checks", p.arm, 3)
    assert (columns["touched"], columns["failed_stage"], columns["outcome"]) == (
        "rings",
        "search",
        "wrong object",
    )


def silenced(*populations, **more):
    changes = {"populations": populations, "gain": 0} | more
    return {f"perturbation__{name}": value for name, value in changes.items()}


def test_each_circuit_is_recorded_while_it_works_and_that_changes_no_behaviour():
    populations = ["fef_visual", "eye_to_arm", "v1_fine", "thumb", "v6a"]
    recording = run({"populations": populations, "counts": [200, 200, 20, 1, 5]})
    pd.testing.assert_frame_equal(recording.trials, run().trials)
    trial, rows = recording.trials.iloc[0], recording.units.groupby("population").indices
    observed = {name: recording.observed[rows[name][0]] for name in populations}

    def times(*events):
        return trial[[f"{event}_time" for event in events]].to_numpy(float)

    np.testing.assert_allclose(observed["v6a"], [times("start", "stop")])
    np.testing.assert_allclose(observed["fef_visual"], [times("start", "saccade_on")], atol=0.011)
    np.testing.assert_allclose(observed["v1_fine"], [times("saccade_off", "verged")], atol=0.011)
    np.testing.assert_allclose(
        observed["eye_to_arm"], [times("saccade_on", "saccade_off"), times("move_on", "move_off")]
    )
    assert observed["thumb"][0, 0] == pytest.approx(trial["plan_time"])
    # This map is not asked during the saccade.
    spikes = np.concatenate([recording.spikes(unit) for unit in rows["eye_to_arm"]])
    assert trial["move_on_time"] <= spikes.min() < spikes.max() < trial["move_off_time"]


@pytest.mark.parametrize(
    ("changes", "effect"),
    [
        (silenced("fef_visual") | {"agent__search_limit": 0.3}, "outcome == 'not found'"),
        (silenced("vision_to_eye"), "saccade_error > 6 and search_error < 3"),
        (silenced("v1_fine", "v1_middle", "v1_coarse"), "failed_stage == 'vergence'"),
        (silenced("thumb"), "outcome == 'no grasp'"),
        (silenced("eye_to_arm", epoch="MOV"), "reach_error > 30 and saccade_error < 3"),
        (silenced("arm_to_eye") | {"tasks": "peripheral"}, "reached and hand_look_error_deg > 10"),
        (silenced("vision_to_eye", epoch="PLAN") | {"tasks": "peripheral"}, "reach_error > 6"),
        (silenced("vision_to_eye", epoch="PLAN"), "outcome == 'success'"),
        (silenced("v6a", "retina", "attention"), "outcome == 'success'"),
    ],
)
def test_silencing_a_circuit_spoils_its_own_stage(changes, effect):
    trials = run(tolerance=3, **changes).trials
    assert trials.eval(f"perturbed and {effect}").all(), trials.iloc[0]


def test_a_lesion_of_one_hemifield_of_the_fef_spares_the_target_in_the_other():
    lesion = silenced("fef_visual", hemifield="left")
    trials = run(repeats=7, tolerance=3, agent__search_limit=0.4, **lesion).trials
    assert trials["reached"].tolist() == (trials["target_x"] > 0).tolist()
    assert 0 < trials["reached"].mean() < 1


def test_v6as_populations_need_no_circuits_name():
    rig = Rig(Settings.of(LookAndReach).updated(LookAndReach.quick))
    v6a, *others = rig.settings.protocol().simulated(rig)
    assert not set(v6a.populations()) & {name for each in others for name in each.populations()}


class Overshooting(vm.circuits.Arm):
    def blueprint(self):
        return super().blueprint().edited("hand", {"int(i == 2) * up": "int(i == 2) * (up + 10)"})


def test_it_is_the_arm_circuit_that_reaches():
    usual, other = run().trials, run(circuits=[Overshooting]).trials
    assert (other["hand_z"] - usual["hand_z"]).item() == pytest.approx(10, abs=1e-3)


@pytest.mark.parametrize(
    ("changes", "stage", "outcome"),
    [
        ({"start_version": 60, "agent__search_limit": 0.2}, "search", "out of view"),
        ({"contrast": 0, "agent__search_limit": 0.1}, "search", "no texture"),
        ({"agent__search_limit": 0.05}, "search", "not found"),
        ({"agent__vergence_frames": 1}, "vergence", "not converged"),
        ({"arm__upper_arm": 12, "arm__forearm": 12, "arm__home": (20, -25, -55)}, "reach", "out of reach"),
    ],
)
def test_a_failure_is_recorded_with_its_stage(changes, stage, outcome):
    trial = run(**changes).trials.iloc[0]
    assert (trial["failed_stage"], trial["outcome"], trial["reached"]) == (stage, outcome, False)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arm__upper_arm": 5}, "cannot reach its home"),
        ({"objects": ["checks", "rings", "star"]}, "do not fit"),
    ],
)
def test_impossible_geometry_is_refused(changes, message):
    with pytest.raises(vm.InputError, match=message):
        run(**changes)

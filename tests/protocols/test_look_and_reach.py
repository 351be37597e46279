import numpy as np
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
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings
from visuomotor.protocols.world.objects import drawn
from visuomotor.protocols.world.renderer import Gaze, card
from visuomotor.protocols.world.scenes import Desk
from visuomotor.protocols.world.sighting import sighted

pytestmark = pytest.mark.xdist_group("look-and-reach")


def run(**changes):
    changes = {
        f"protocol.{name.replace('__', '.')}": value for name, value in ({"repeats": 1} | changes).items()
    }
    return vm.run("look-and-reach", set=LookAndReach.quick | changes, seed=3, jobs=1)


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

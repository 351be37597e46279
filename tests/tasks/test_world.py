"""What a task's steps bring to the senses, against geometry and timing worked out here."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import visuomotor as vm
from visuomotor.protocols.runner.registry import find_protocol
from visuomotor.protocols.world.body import Body
from visuomotor.recordings import reach_task

pytestmark = pytest.mark.xdist_group("mirror")
CENTRE = {"places": {"centre": {"distance": 20}}, "start": {"eyes": "centre"}}


def task(steps, places=(), **keys):
    return CENTRE | {"places": CENTRE["places"] | dict(places), "steps": steps} | keys


def since(recording, event, origin="start"):
    return (recording.trials[f"{event}_time"] - recording.trials[f"{origin}_time"]).to_numpy()


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.floats(-60, 60), st.floats(-70, 70), st.floats(0.5, 30))
def test_both_lines_of_sight_meet_at_the_place_that_a_gaze_names(version, elevation, vergence):
    point = Body().fixation_point(version, vergence, elevation)
    left, right = point - (-1.5, 0, 0), point - (1.5, 0, 0)
    between = np.degrees(np.arctan2(np.linalg.norm(np.cross(left, right)), left @ right))
    assert between == pytest.approx(vergence)
    assert Body().gaze_at(point) == pytest.approx((version, elevation, vergence), abs=1e-9)


def test_a_light_reaches_the_retinae_as_the_eyes_stand(perform):
    steps = [
        {"lasts": 0.2},
        {"event": "on", "show": "target", "attend": "target", "lasts": 0.3},
        {"event": "go", "look": "target", "after": "saccade_off", "lasts": 0.8},
        {"hide": "target", "lasts": 0.2},
    ]
    recording, got = perform(task(steps, {"target": {"x": 10, "y": 10, "z": 10, "brightness": 0.5}}))
    version, elevation = np.degrees([np.arcsin(3**-0.5), np.pi / 4])
    rays = np.array([[11.5, 10, 10], [8.5, 10, 10]])
    vergence = np.degrees(np.arccos(rays[0] @ rays[1] / np.linalg.norm(rays, axis=1).prod()))
    seen = [version, elevation, vergence - np.degrees(2 * np.arctan(1.5 / 20)), 0.5]
    # Light takes 50 ms to arrive.
    np.testing.assert_allclose(got("lights", 0, [0.24, 0.25, 0.6]), [[0] * 4, seen, seen], atol=1e-3)
    landed, stop = since(recording, "saccade_off")[0], since(recording, "stop")[0]
    np.testing.assert_allclose(got("lights", 0, [landed + 0.8]), [[0, 0, 0, 0.5]], atol=2e-3)
    np.testing.assert_allclose(got("trace_gaze", 0, stop - 0.02), [version, elevation, vergence], atol=1e-3)
    assert got("cue", 0, [0.1, 0.4, stop - 0.05])[:, 3].tolist() == [0, 0.5, 0]
    assert got("remember", 0, [0.1, 0.4, landed + 0.1]).ravel().tolist() == [0, 1, 0]
    assert got("eyes_held", 0, [0.4, 0.55, landed]).ravel().tolist() == [1, 0, 1]
    assert got("fixating", 0, [0.4, landed - 0.03, landed + 0.01]).ravel().tolist() == [1, 0, 1]


def test_the_hand_goes_from_each_start_along_a_minimum_jerk_path_and_is_seen_only_in_the_light(perform):
    places = {"low": {"x": 0, "y": 10, "z": -15}, "high": {"origin": "low", "offset": [0, 5, 10]}}
    places["goal"] = {"origin": "centre", "angle": 90, "radius": 4}
    steps = [{"event": "go", "reach": "goal", "reaction": 0.2, "duration": "400 ms", "lasts": 0.8}]
    conditions = {"home": ["low", "high"], "room": ["dark", "lit"]}
    start = {"eyes": "centre", "hand": "home"}
    recording, got = perform(task(steps, places, conditions=conditions, start=start, room="room"))
    for row, trial in recording.trials.iterrows():
        home, goal = np.array({"low": [0, 10, -15], "high": [0, 15, -5]}[trial.home]), np.array([0, 20, 4])
        path = home + np.outer([0, 53 / 512, 0.5, 1], goal - home)
        np.testing.assert_allclose(got("hand", row, [0.2, 0.3, 0.4, 0.6]), path, atol=1e-4)
        np.testing.assert_allclose(got("reach_vector", row, 0.3), goal - home, atol=1e-4)
        np.testing.assert_allclose(
            trial[["reach_x", "reach_y", "reach_z", "reach_latency"]].astype(float), [*goal, 0.2], atol=1e-9
        )
        hand_seen = [np.degrees(np.arctan(4 / 20)), 0.5] if trial.room == "lit" else [0, 0]
        np.testing.assert_allclose(got("lights", row, 0.7)[[1, 3]], hand_seen, atol=1e-3)


def test_times_come_from_ranges_lists_columns_and_earlier_events(perform):
    steps = [
        {"event": "a", "lasts": [0.1, 0.3]},
        {"event": "b", "lasts_one_of": [0.05, 0.1, 0.4]},
        {"event": "c", "only": {"wait": 0.2}, "lasts": "wait"},
        {"event": "d", "after": "a", "lasts": 1},
    ]
    recording, _ = perform(task(steps, conditions={"wait": [0.1, 0.2]}, repeats=30))
    first, has_c = since(recording, "b", "a"), (recording.trials["wait"] == 0.2).to_numpy()
    assert 0.1 <= first.min() < 0.12 and 0.28 < first.max() <= 0.3
    assert set(since(recording, "d", "b")[~has_c].round(6)) == {0.05, 0.1, 0.4}
    assert np.isnan(since(recording, "c")).tolist() == (~has_c).tolist()
    np.testing.assert_allclose(since(recording, "d", "c")[has_c], 0.2)
    np.testing.assert_allclose(since(recording, "stop"), 1)


def test_a_stop_signal_wins_its_race_as_often_as_the_latencies_say(perform):
    steps = [
        {"event": "go", "look": "side", "lasts": "delay"},
        {"event": "signal", "cancel": True, "reaction": 0.1, "lasts": 0.3},
    ]
    conditions = {"delay": [0.05, 0.12, 0.2]}
    recording, _ = perform(task(steps, {"side": {"version": 10}}, conditions=conditions, repeats=100))
    trials = recording.trials
    # Latencies are even from 0.18 to 0.26 s.
    escaped = (trials["outcome"] == "not cancelled").groupby(trials["delay"]).mean()
    assert escaped.tolist() == pytest.approx([0, 0.5, 1], abs=0.12)
    assert (trials["saccade_on_time"].notna() == (trials["outcome"] != "correct")).all()
    assert not (trials["saccade_latency"] > trials["delay"] + 0.1 + 1e-9).any()


@pytest.mark.parametrize(("wait", "corrects"), [(0.05, False), (0.35, True)])
def test_eyes_and_hand_end_on_a_target_that_jumped(perform, wait, corrects):
    places = {name: {"version": at, "distance": 20} for name, at in (("first", -10), ("second", 10))}
    steps = [
        {"event": "go", "look": "first", "reach": "first", "reaction": 0.3, "duration": 0.4, "lasts": wait},
        {"event": "jump", "jump": "second", "reaction": 0.1, "lasts": 0.8},
    ]
    recording, got = perform(task(steps, places))
    times = np.arange(0, 0.8, 0.01)
    assert (got("gaze", 0, times)[:, 0].min() < -9) == (got("hand", 0, times)[:, 0].min() < -0.5) == corrects
    assert got("hand", 0, 0.8)[0] == pytest.approx(20 * np.sin(np.radians(10)), abs=1e-4)
    assert recording.trials.loc[0, ["saccade_version", "reach_error", "outcome"]].tolist() == [
        10,
        0,
        "correct",
    ]


def test_a_ring_surrounds_its_target_evenly():
    places = {"target": {"angle": 90, "eccentricity": 10}, "others": {"ring": "target", "count": "size"}}
    steps = [{"show": "others", "lasts": 1}]
    kind = find_protocol({"task": "ring"} | task(steps, places, conditions={"size": [1, 4]}))
    alone, four = (each.shown[0].lights for each in kind(kind.Parameters()).typical)
    assert not alone
    np.testing.assert_allclose([each.spot.gaze[:2] for each in four], [(-10, 0), (0, -10), (10, 0)])


def test_blocks_and_frequencies(perform):
    table = pd.DataFrame({"rule": ["x", "x", "y"], "side": [1, 2, 1], "frequency": [1, 3, 1]})
    keys = {"table": table, "blocks": {"by": "rule", "repeats": 2}, "repeats": 3}
    recording, _ = perform(task([{"lasts": 0.02}], **keys))
    assert "".join(recording.trials["rule"]) == "x" * 8 + "yy" + "x" * 4 + "y"
    assert recording.trials.groupby("block_number")["side"].sum().tolist() == [14, 2, 7, 1]
    assert recording.conditions == ("rule", "side")


def test_the_reach_file_has_the_events_and_epochs_of_the_recorded_task():
    kind = find_protocol("reach-in-depth")
    assert (kind.epochs, kind.conditions) == (reach_task.EPOCHS, reach_task.CONDITIONS)
    assert ("start", *kind.written.events, "stop") == reach_task.EVENTS


def test_v6a_tells_up_from_down_by_its_gain_fields_alone():
    from visuomotor.analysis.tuning import tuned_shares

    places = {"centre": {"elevation": "gaze", "distance": 20}, "home": {"x": 0, "y": 18, "z": -8}}
    places["goal"] = {"origin": "home", "angle": "angle", "radius": 8}
    content = {"task": "vertical", "circuits": "v6a", "conditions": {"gaze": [-15, 15], "angle": [90, 270]}}
    content |= {"places": places, "start": {"eyes": "centre", "hand": "home"}, "repeats": 15}
    content["steps"] = [{"reach": "goal", "reaction": 0.4, "duration": 0.3, "lasts": 0.7}]
    content["set"] = {"circuit.v6a.posture_weight": 0, "electrode.units": 200}

    def tuned(**changes):
        found = tuned_shares(vm.run(content, set=changes, jobs=1), [vm.Epoch("move_on", "move_off", -0.15)])
        return found.set_index("effect")["share"][["gaze", "angle"]]

    assert (tuned() > 0.2).all()
    assert (tuned(**{"circuit.v6a.elevation_slope": 0, "circuit.v6a.upward_slope": 0}) < 0.11).all()

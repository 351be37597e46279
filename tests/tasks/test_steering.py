"""behaviour = "circuit": commands move the body, and the runner scores what they did."""

from pathlib import Path

import numpy as np
import pytest

import visuomotor as vm
from visuomotor.core.files import read_toml

pytestmark = pytest.mark.xdist_group("mirror")
EXAMPLES = Path(__file__).parents[2] / "examples/tasks"
SACCADE = {
    "behaviour": "circuit",
    "conditions": {"version": [-12, 8]},
    "places": {"centre": {}, "target": {"version": "version", "elevation": 5}, "elsewhere": {"version": 30}},
    "start": {"eyes": "centre"},
    "steps": [
        {"event": "on", "show": "target", "lasts": 0.3},
        {"event": "go", "look": "target", "after": "saccade_off", "lasts": 0.2},
        {"event": "juice", "reward": 0.4, "lasts": 0.1},
    ],
    "epochs": {"WAIT": {"start": "on", "stop": "go"}, "LATE": {"start": "saccade_on", "stop": "stop"}},
}


def with_step(task, number, **keys):
    return task | {"steps": [step | keys if k == number else step for k, step in enumerate(task["steps"])]}


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_the_eyes_go_where_and_when_the_circuit_says_and_the_trial_goes_on(perform, backend):
    recording, got = perform(
        SACCADE, {"circuit.mirror.latency": 0.15, "circuit.mirror.bias": 1}, backend=backend
    )
    trials = recording.trials
    np.testing.assert_allclose(trials["saccade_version"], trials["version"] + 1, atol=1e-3)
    np.testing.assert_allclose(trials["saccade_error"], 2**0.5, atol=1e-3)
    np.testing.assert_allclose(trials["saccade_latency"], 0.15)
    np.testing.assert_allclose(trials["stop_time"] - trials["start_time"], 0.3 + 0.15 + 0.05 + 0.3)
    assert set(trials["outcome"]) == {"correct"} and set(trials["reward_given"]) == {0.4}
    # The light now lies where the error put it.
    np.testing.assert_allclose(got("lights", 0, 0.7)[:2], [-1, -1], atol=2e-3)
    assert got("feedback", 0, [0.69, 0.7, 0.71]).ravel().tolist() == [0, 1, 0]
    assert got("reward", 0, [0.69, 0.75]).ravel().tolist() == pytest.approx([0, 0.4])


def test_the_place_that_scores_a_trial_never_reaches_the_circuit(perform):
    asked, misled = (perform(with_step(SACCADE, 1, look=place))[0] for place in ("target", "elsewhere"))
    for name in asked.signals.keys() - {"got_reward"}:
        np.testing.assert_array_equal(asked.signals[name].values, misled.signals[name].values)
    assert set(misled.trials["outcome"]) == {"saccade missed"} and not misled.trials["reward_given"].any()


@pytest.mark.parametrize(
    ("changes", "outcome"),
    [({"circuit.mirror.latency": 2}, "no saccade"), ({"circuit.mirror.impulsive": 1}, "broke fixation")],
)
def test_a_late_or_an_early_circuit_is_scored(perform, changes, outcome):
    recording, got = perform(SACCADE, changes | {"protocol.scoring.time_limit": 0.4})
    assert set(recording.trials["outcome"]) == {outcome}
    assert recording.trials[["saccade_on_time", "saccade_error"]].isna().all(axis=None)
    assert (abs(got("trace_gaze", 0, 0.29)[0]) > 7) == (outcome == "broke fixation")


@pytest.mark.parametrize(("bias", "outcome"), [(0, "correct"), (60, "reach missed")])
def test_the_hand_goes_to_the_commanded_place_or_as_far_as_it_can(perform, bias, outcome):
    places = {"centre": {}, "target": {"x": 4, "y": 20, "z": 0}}
    steps = [
        {"show": "target", "lasts": 0.2},
        {"event": "go", "reach": "target", "after": "move_off", "lasts": 0.1},
    ]
    task = {"behaviour": "circuit", "places": places, "start": {"eyes": "centre"}, "steps": steps}
    recording, got = perform(task, {"circuit.mirror.bias": bias})
    trial = recording.trials.iloc[0]
    end = trial[["reach_x", "reach_y", "reach_z"]].to_numpy(float)
    assert trial["outcome"] == outcome and np.linalg.norm(end - (7, -2, -9)) < 33
    np.testing.assert_allclose(got("hand", 0, trial["move_off_time"] + 0.05), end, atol=1e-4)
    assert not got("reach_command", 0, np.arange(0, 0.3, 0.01)).any()


def test_buttons_follow_the_circuit_and_only_the_right_one_is_rewarded(perform):
    table = [{"shown": symbol, "answer": "right"} for symbol in "AB"]
    steps = [
        {"show": "middle", "lasts": 0.1},
        {"event": "choice", "press": "answer", "reward": 1, "lasts": 0.05},
    ]
    task = {"table": table, "places": {"middle": {"symbol": "shown"}}, "steps": steps, "repeats": 5}
    trials = perform(task | {"behaviour": "circuit"})[0].trials
    found = set(trials[["shown", "pressed", "reward_given", "outcome"]].itertuples(index=False, name=None))
    assert found == {("A", "left", 0, "wrong button"), ("B", "right", 1, "correct")}
    assert set(perform(task)[0].trials["pressed"]) == {"right"}


def test_a_perturbation_acts_in_a_known_epoch_and_is_refused_in_one_that_behaviour_decides(perform):
    silenced = {"protocol.perturbation": {"populations": "got_fixating", "gain": 0, "epoch": "WAIT"}}
    _, got = perform(SACCADE, silenced)
    assert got("fixating", 1, [0.1, 0.35]).ravel().tolist() == [0, 1]
    with pytest.raises(vm.InputError, match="not known ahead"):
        perform(SACCADE, silenced | {"protocol.perturbation.epoch": "LATE"})


def test_the_attention_loop_finds_what_is_sought_whatever_the_number_of_jobs(tmp_path):
    few = {
        "protocol.repeats": 3,
        "protocol.conditions.angle": [0, 90],
        "protocol.conditions.set_size": [2, 4],
    }
    found = vm.run(EXAMPLES / "search.toml", set=few, jobs=1, out=tmp_path / "found")
    assert (found.trials["saccade_error"] < 1).all()
    np.testing.assert_array_equal(vm.run(tmp_path / "found/run.toml", jobs=2).spike_times, found.spike_times)
    other = with_step(read_toml(EXAMPLES / "search.toml"), 0, seek="green")
    trials = vm.run(other, set=few | {"protocol.conditions.set_size": 2}, jobs=1).trials
    np.testing.assert_allclose(trials["saccade_error"], 28, atol=1)


def test_the_working_memory_learns_a_rule_from_a_file_and_not_without_reward():
    def late_share(**changes):
        trials = vm.run(
            EXAMPLES / "match-to-sample.toml", set={"electrode.units": 0} | changes, seed=21
        ).trials
        return (trials["outcome"].tail(100) == "correct").mean()

    assert late_share() >= 0.9
    assert late_share(**{"protocol.steps.choice.reward": 0, "protocol.repeats": 40}) < 0.66


def test_a_learner_that_diverges_ends_the_run():
    with pytest.raises(vm.SimulationError, match="diverged between trials 0 and"):
        vm.run(
            EXAMPLES / "match-to-sample.toml",
            set={"circuit.working-memory.runaway": 1, "protocol.repeats": 20},
        )


@pytest.mark.slow
def test_objects_are_seen_through_the_features_that_hva_learns():
    task = read_toml(EXAMPLES / "search.toml") | {
        "conditions": {"angle": [0, 90], "set_size": [2]},
        "repeats": 1,
    }
    for place, name in (("target", "rings"), ("distractors", "checks")):
        task["places"][place] = {
            key: value for key, value in task["places"][place].items() if key != "feature"
        }
        task["places"][place]["object"] = name
    assert (vm.run(with_step(task, 0, seek="rings")).trials["saccade_error"] < 1).all()
    assert (vm.run(with_step(task, 0, seek="checks")).trials["saccade_error"] > 25).all()

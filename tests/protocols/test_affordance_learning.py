"""The network and its world against a plain loop, and the measures against cases made by hand."""

import brian2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import visuomotor as vm
from benchmarks.affordances_plain import CoffeeTable, plain_agent
from visuomotor.circuits.block import Block, Input
from visuomotor.circuits.contention_scheduling.model import ContentionScheduling, weight_state, weights_in
from visuomotor.circuits.contention_scheduling.repertoire import ACTIONS
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.protocols.affordance_learning import world
from visuomotor.protocols.affordance_learning.measures import agent_table, learning_time, summary
from visuomotor.protocols.affordance_learning.protocol import AffordanceLearning, AffordanceParameters
from visuomotor.recordings.recording import Recording

pytestmark = pytest.mark.xdist_group("affordance-learning")


def run(networks, attempts, protocol=(), **circuit):
    changes = {"protocol": {"networks": networks, "attempts": attempts, **dict(protocol)}}
    changes["circuit"] = {"contention-scheduling": circuit}
    return vm.run("affordance-learning", set=changes, seed=5, jobs=1)


def beside_the_plain_loop(changes, cycles, noise_sd, **engine):
    """Both get the same noise, the circuit through its port. Returns the attempts that they agree on."""
    p = ContentionScheduling.Parameters(noise_variance=0, choice_noise=0, **changes)
    rng = np.random.default_rng(4)
    weights, noise = rng.normal(0, 0.1, (15, 8)), rng.normal(0, noise_sd, (cycles, 8))
    agent = ContentionScheduling(p, 0)
    simulator = Simulator(agent, task=world.task(agent), task_parameters=AffordanceParameters(), **engine)
    inputs = {"intention": Input(np.arange(cycles) * p.cycle, noise)}
    state = world.first_state(agent) | weight_state(weights) | {world.ATTEMPTS: cycles}
    output = simulator.run(Block(cycles * p.cycle, inputs=inputs, state=state))
    logs = [np.rint(output.logs["log.t"] / p.cycle) + 1]
    logs += [output.logs[f"log.{name}"] for name in ("action", "x", "succeeded")]
    expected = np.array(list(plain_agent(p, weights, noise, rng)))
    np.testing.assert_array_equal(np.transpose(logs), expected)
    np.testing.assert_allclose(weights_in(output.state), weights, atol=1e-12)
    return expected


@pytest.mark.parametrize("changes", [{}, {"inhibition": 500}, {"explorer": True}], ids=str)
def test_every_attempt_and_weight_equals_the_plain_loops(changes):
    # Competition amplifies rounding errors, about tenfold in 150 cycles.
    attempts = beside_the_plain_loop(changes, 1000, 0.03)
    assert 0 < attempts[:, 3].sum() < len(attempts) > 50


def test_object_networks_equal_the_plain_loop_on_the_numpy_target():
    attempts = beside_the_plain_loop({"object_networks": True}, 400, 0.3, compile=False)
    assert attempts[:, 3].sum() > 5


def test_the_plain_blueprint_equals_the_plain_loop():
    assert len(beside_the_plain_loop({}, 300, 0.03, compile=False, plain=True)) > 10


def test_it_runs_in_brian2_on_its_own(monkeypatch):
    monkeypatch.setitem(brian2.prefs, "codegen.target", "numpy")
    network = vm.to_brian2("contention-scheduling", set={"circuit.contention-scheduling.threshold": 1})
    network["actions"].intention[3] = 1
    network.run(3 * brian2.second)
    assert network["motor"].action[0] == 3 and network["motor"].top[0] == network["actions"].a[3] > 0.9


def test_a_lesion_after_learning_removes_its_action_for_as_long_as_it_lasts():
    lesion = {"populations": "pickup", "gain": 0, "start": 400, "stop": 500}
    control, trials = run(4, 600).trials, run(4, 600, {"perturbation": lesion}).trials
    before, columns = trials["attempt"] <= 400, ["cycle", "action", "first_argument"]
    assert trials[before][columns].values.tolist() == control.query("attempt <= 400")[columns].values.tolist()
    assert (trials["perturbed"] == trials["attempt"].between(401, 500)).all() and trials["perturbed"].any()
    assert "pickup" not in set(trials.query("perturbed")["action"])
    assert "pickup" in set(trials.query("attempt > 500")["action"]) & set(trials[before]["action"])
    assert (trials["start_time"].to_numpy()[1:] >= trials["stop_time"].to_numpy()[:-1]).all()


def test_an_agent_without_the_node_of_one_hand_picks_up_with_the_other():
    def share_of_left(**lesion):
        trials = run(5, 400, {"perturbation": lesion}, object_networks=True).trials
        return (trials.query("action == 'pickup' and attempt > 200")["second_argument"] == "left hand").mean()

    assert share_of_left(populations="left_hand", gain=0) < 0.2 < share_of_left()


def test_the_electrode_hears_each_schema_before_its_attempts_and_changes_nothing():
    changes = {"protocol": {"networks": 2, "attempts": 300}, "electrode.cells": list(range(8))}
    changes |= {"electrode.signals": "schemas", "protocol.perturbation": {"populations": "open", "start": 99}}
    recording = vm.run("affordance-learning", set=changes, seed=5, jobs=1)
    unrecorded = run(2, 300, {"perturbation": changes["protocol.perturbation"]})
    pd.testing.assert_frame_equal(recording.trials, unrecorded.trials)
    rates, own = recording.signals["schemas"], recording.signals["action activation"]
    np.testing.assert_allclose(rates.values[: len(own.values)], 100 * own.values, rtol=1e-6)
    np.testing.assert_allclose(rates.times[: len(own.times)], own.times)
    for action, attempts in recording.trials.groupby("action"):
        spikes, ends = recording.spikes(list(ACTIONS).index(action)), attempts["stop_time"].to_numpy()
        # Over 60 Hz in the cycle of an attempt.
        assert np.diff(np.searchsorted(spikes, [ends - 0.1, ends]), axis=0).mean() > 4 or len(ends) < 10


@pytest.fixture(scope="module")
def explorers():
    return run(6, None, explorer=True)


def test_the_world_judges_every_action_as_the_plain_one_does(explorers):
    table = CoffeeTable()
    trials = explorers.trials.query("agent == 0")
    things = {name: number for number, name in enumerate(world.THINGS)} | {"nothing": 0}
    attempts = trials[["action", "first_argument", "second_argument"]].to_numpy()
    verdicts = [table.attempt(action, things[first], things[second]) for action, first, second in attempts]
    assert verdicts == trials["succeeded"].tolist()
    assert (trials.groupby("action")["succeeded"].nunique() == 2).sum() == len(ACTIONS)


def test_explorers_acquire_all_actions_where_learners_keep_to_a_few(explorers):
    assert len(explorers.trials) == 60_000 and summary(explorers)["share_all_actions"] >= 5 / 6
    learners = summary(run(10, 1000))
    assert learners["mean_early_success"] < 0.4 and learners["mean_late_success"] > 0.98
    assert 2 <= learners["mean_actions"] <= 4


def test_without_learning_weights_stay_and_errors_too():
    short, long = run(10, 1, learning_rate=0), run(10, 200, learning_rate=0)
    np.testing.assert_array_equal(short.arrays["weights"], long.arrays["weights"])
    assert summary(long)["mean_late_success"] < 0.3


def test_the_expert_does_not_learn_and_does_not_err():
    experts = run(
        5,
        200,
        {"expert": True, "expert_weight": 1, "expert_match": 1},
        self_activation=0.5,
        lateral_inhibition=0.5,
    )
    assert (experts.arrays["weights"] == world.expert_weights(1, 1)).all()
    assert experts.trials["succeeded"].mean() > 0.99


def test_an_agent_is_the_same_among_any_number_and_its_trace_peaks_at_its_attempts():
    few, many = run(2, 100), run(4, 100)
    pd.testing.assert_frame_equal(few.trials, many.trials.head(200))
    activation, first = few.signals["action activation"], few.trials.query("agent == 0")
    peaks = activation.values[first["cycle"] - 1]
    assert (peaks.max(axis=1) > 0.6).all()
    assert [activation.channels[k] for k in peaks.argmax(axis=1)] == first["action"].tolist()


def test_agents_that_never_act_stall_and_are_reported():
    stuck = run(2, 100, {"patience": 50}, noise_variance=0, triggering=0)
    assert stuck.trials.empty and summary(stuck)["share_stalled"] == 1
    assert "2 of 2 agents stalled" in AffordanceLearning(None).sections(stuck)[0].parts[0]


def test_too_many_attempts_are_refused():
    with pytest.raises(vm.InputError, match="200,000,000 attempts; the limit is 10,000,000"):
        run(100_000, 2000)


@given(st.lists(st.integers(0, 70), min_size=1, max_size=6))
def test_learning_time_is_where_fifty_successes_first_begin(runs):
    text = "0".join("1" * length for length in runs)
    found = text.find("1" * 50)
    assert learning_time(np.array([each == "1" for each in text], dtype=bool)) == (
        np.inf if found < 0 else found
    )


def test_acquisition_needs_ten_late_successes_in_half_the_attempts():
    late = [("pickup", "mug", True)] * 39 + [("pickup", "jug", True)] + [("open", "jug", True)] * 9
    late += [("stir", "mug", True)] * 10 + [("stir", "mug", False)] * 11
    late += [("dip", "mug", True), ("dip", "mug", False)] * 10
    trials = pd.DataFrame(
        [("pour", "jug", True)] * len(late) + late, columns=["action", "first_argument", "succeeded"]
    )
    trials = trials.assign(
        start_time=0.0,
        stop_time=1.0,
        agent=0,
        attempt=trials.index + 1,
        latency_cycles=1,
        second_argument="left hand",
    )
    agent = agent_table(Recording(trials=trials, arrays={"stalled": np.array([False])})).iloc[0]
    assert [name for name in ACTIONS if agent[name]] == ["pickup", "dip"]
    assert (agent["objects"], agent["hands"]) == (1, 1)


def test_it_sweeps():
    name = "circuit.contention-scheduling.learning_rate"
    changes = {"protocol.networks": 5, "protocol.attempts": 300}
    table = vm.sweep({"protocol": "affordance-learning", "set": changes, "grid": {name: [0, 0.05]}}, jobs=1)
    assert (table["status"] == "ok").all() and table["mean_late_success"].round().tolist() == [0, 1]

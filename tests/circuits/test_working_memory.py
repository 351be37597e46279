"""The plain loops against their fast form, and in a user's own Brian2 code."""

import brian2 as b2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import visuomotor as vm
from visuomotor.circuits.block import Block, Input
from visuomotor.circuits.blueprint import Synapses
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.working_memory.model import WorkingMemory
from visuomotor.circuits.working_memory.saved import SavedForm

QUIET = {f"{name}.noise": 0 for name in ("cortex", "striatum", "stn", "gpe", "gpi", "thalamus")}
A = np.eye(8)[2]


def loops(changes):
    return WorkingMemory(WorkingMemory.Parameters().updated(changes), seed=1)


def test_with_one_clock_and_no_noise_the_fast_form_does_what_the_plain_one_does():
    circuit = loops(
        QUIET | {"slow_dt": 0.001, "striatal_cells": 11, "prefrontal_loops": 3, "rules.striatum_eta": 0.01}
    )
    inputs = {"stimulus": Input([0], [A]), "response": Input([0.05], [1]), "reward": Input([0], [0.5])}
    plain, fast = (Simulator(circuit, compile=False, plain=each) for each in (True, False))
    synapses = [
        sum(
            len(each.rewrites.state(dict(each.initial_state))[f"{part.name}.i"])
            for part in each.blueprint.of_kind(Synapses)
        )
        for each in (plain, fast)
    ]
    assert synapses[1] < synapses[0] / 3
    wanted, found = (each.run(Block(0.15, inputs=inputs)).state for each in (plain, fast))
    assert np.abs(wanted["pfc_to_striatum.w"] - plain.initial_state["pfc_to_striatum.w"]).max() > 1e-3
    assert found.keys() == wanted.keys()
    for name, values in wanted.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-3, atol=2e-5, err_msg=name)


def test_it_runs_as_a_brian2_network(monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")
    network = vm.to_brian2("working-memory", seed=1)
    network["itc"].stimulus = A
    network.run(100 * b2.ms, namespace={})
    assert network["itc_to_pfc"].w[:].reshape(2, 8).argmax(axis=1).tolist() == [2, 2]
    assert network["gpi"].epsilon[:].std() == pytest.approx(0.75 / 3**0.5, rel=0.5)


@settings(max_examples=10, deadline=None)
@given(st.integers(1, 3), st.integers(2, 20), st.integers(2, 20))
def test_each_weight_is_saved_between_its_own_two_cells_and_comes_back(count, prefrontal, motor):
    circuit = loops({"prefrontal_loops": count, "striatal_cells": prefrontal, "motor_striatal_cells": motor})
    form, start = SavedForm(circuit), circuit.initial_state()
    state = {name: np.zeros(size) for name, size in form.carried.items()} | start
    state |= {f"{name[:-2]}.c": -state[name] for name in start if name.endswith(".w")}
    state["striatum_to_gpi.w"] = 100.0 * state["striatum_to_gpi.i"] + state["striatum_to_gpi.j"]
    state["snc.m"] = np.ones(count + 1)
    arrays = form.saved(state)
    sources, targets = count * prefrontal + np.arange(motor), count * 8 + np.arange(2)
    np.testing.assert_array_equal(
        arrays["weights striatum_motor to gpi_motor"], 100 * sources[:, None] + targets
    )
    for name, values in form.restored(arrays, start).items():
        np.testing.assert_allclose(values, state[name], rtol=1e-6)

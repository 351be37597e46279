"""Each general speedup against the plain network that it starts from."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kstest

import visuomotor as vm
from visuomotor.circuits.block import Block, Probe
from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Synapses
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.engine.speedups.bundled import Bundled
from visuomotor.circuits.engine.speedups.cheap_noise import CheapNoise
from visuomotor.circuits.engine.speedups.pooled import Pooled
from visuomotor.circuits.engine.speedups.single_precision import SinglePrecision
from visuomotor.circuits.engine.speedups.slower import SlowerLearning, SlowerSums

CELLS = Neurons(
    "cells",
    24,
    "dm/dt = (-m + 0.5 + 0.02 * bias + heard) / (10 * ms) : 1\nu : 1\nheard : 1\nbias : 1 (constant)",
    regularly=(Code("u = 1 / (1 + exp(-2.5 * m))"),),
)
FIXED = Synapses("links", "cells", "cells", "heard_post = -0.1 * u_pre : 1 (summed)")
LEARNED = Synapses(
    "links",
    "cells",
    "cells",
    """heard_post = w * u_pre : 1 (summed)
    dw/dt = (x * u_post - 9 * w) / second : 1 (clock-driven)
    x = m_pre - 0.7 : 1""",
    regularly=(Code("w = clip(w, 0, 1)", "groups", -2),),
    order=-3,
)
LEARNING = SlowerLearning(("links",), "slow", variables=("w",))
LAYERS = np.equal.outer(*2 * [np.repeat([0, 1, 2], [13, 10, 1])])
OTHERS = LAYERS & ~np.eye(24, dtype=bool)


def circuit_of(parts, speedups, wiring=LAYERS, slow=0.001, dtype="float64"):
    class Small(vm.Circuit):
        name = "small"

        def blueprint(self):
            return Blueprint(parts, {"step": 0.001, "slow": slow}, dtype, speedups)

        def initial_state(self):
            rng, state = np.random.default_rng(0), {"cells.bias": np.arange(24)}
            if len(parts) > 1:
                state["links.i"], state["links.j"] = rng.permutation(np.argwhere(wiring)).T
                if "w" in parts[1].equations.split():
                    state["links.w"] = rng.uniform(0, 0.05, wiring.sum())
            return state

    return Small


def simulators(kind):
    return [Simulator(kind(kind.Parameters(), 0), compile=False, plain=each) for each in (True, False)]


def assert_same(kind, tolerance=1e-9):
    """Returns the two blueprints."""
    plain, fast = simulators(kind)
    wanted, found = (each.run(Block(0.05)).state for each in (plain, fast))
    assert found.keys() == wanted.keys()
    for name, values in wanted.items():
        np.testing.assert_allclose(found[name], values, atol=tolerance, err_msg=name)
    return plain.blueprint, fast.blueprint


def edited(part, old, new, add=""):
    return Blueprint((part,)).edited(part.name, {old: new}, add=add)[part.name]


@pytest.mark.parametrize(
    ("links", "wiring"),
    [(FIXED, LAYERS), (FIXED, OTHERS), (edited(FIXED, "u_pre", "u_pre / N_incoming"), LAYERS)],
)
def test_pooled_sums_are_the_plain_ones(links, wiring):
    plain, fast = assert_same(circuit_of((CELLS, links), (Pooled(("links",)),), wiring))
    assert fast != plain


@settings(max_examples=4, deadline=None)
@given(st.integers(0, 1000))
def test_pools_and_bundles_fit_any_wiring(seed):
    rng = np.random.default_rng(seed)
    wiring = (rng.random((24, 3)) < 0.7)[:, rng.integers(3, size=24)] & (rng.random(24) < 0.9)
    assert_same(circuit_of((CELLS, FIXED), (Pooled(("links",)),), wiring))
    _, fast = assert_same(circuit_of((CELLS, LEARNED), (LEARNING, Bundled(("links",))), wiring))
    assert fast["links"].source == "links_bundles"


def test_a_slower_clock_gives_nearly_the_same_weights_and_sums():
    plain, fast = assert_same(circuit_of((CELLS, LEARNED), (LEARNING,)))
    assert fast != plain
    _, fast = assert_same(
        circuit_of((CELLS, LEARNED), (LEARNING, SlowerSums(("links",), "slow")), slow=0.002), 0.02
    )
    assert fast["links"].clock == "slow"


def test_a_rule_that_a_user_has_cut_down_is_still_bundled():
    links = edited(LEARNED, "x * u_post", "u_post")
    _, fast = assert_same(circuit_of((CELLS, links), (LEARNING, Bundled(("links",)))))
    assert fast["links"].source == "links_bundles"


def test_a_fast_variable_that_a_user_adds_keeps_its_clock():
    links = edited(LEARNED, "w * u_pre", "w * s", "ds/dt = (u_pre - s) / (2 * ms) : 1 (clock-driven)")
    speedups = LEARNING, SlowerSums(("links",), "slow"), Bundled(("links",))
    plain, fast = (
        each.run(Block(0.003)).state for each in simulators(circuit_of((CELLS, links), speedups, slow=0.01))
    )
    np.testing.assert_allclose(fast["links.s"], plain["links.s"], rtol=0.01)


@pytest.mark.parametrize(
    ("links", "speedup"),
    [
        (edited(FIXED, "u_pre", "u_pre * m"), Pooled(("links",))),
        (edited(FIXED, "u_pre", "u_pre * bias_post"), Pooled(("links",))),
        (edited(FIXED, "u_pre", "u_pre / N_incoming"), Pooled(("links",))),
        (FIXED, Pooled(("removed",))),
        (edited(LEARNED, "9 * w) / second", "9 * w) / second + xi / second**0.5"), LEARNING),
        (replace(LEARNED, method="rk2"), LEARNING),
        (LEARNED, Bundled(("links",))),
    ],
)
def test_a_speedup_stands_aside_where_it_would_be_wrong(links, speedup):
    plain, fast = simulators(circuit_of((CELLS, links), (speedup,), OTHERS))
    assert fast.blueprint == plain.blueprint


def test_numbers_become_constants_of_single_precision():
    _, fast = assert_same(circuit_of((CELLS, FIXED), (SinglePrecision(("cells",)),), dtype="float32"), 1e-6)
    assert "." not in "".join(fast["cells"].texts().values())


def test_cheap_noise_is_distributed_as_rand_is():
    cells = edited(CELLS, "heard)", "noise)", "noise = 3 * rand() - 1 : 1 (constant over dt)")
    kind = circuit_of((edited(cells, "10 * ms", "1 * ms"),), (CheapNoise(("cells",), "slow"),), slow=0.01)
    plain, fast = simulators(kind)
    assert fast.blueprint != plain.blueprint
    probes = {"m": Probe("cells.m", np.arange(500) / 1000)}
    wanted, found = (
        each.run(Block(0.5, probes=probes)).probes["m"] - 0.02 * np.arange(24) for each in (plain, fast)
    )
    assert kstest(found.ravel(), wanted.ravel()).pvalue > 0.01
    assert abs(np.corrcoef(found[1:].ravel(), found[:-1].ravel())[0, 1]) < 0.03


def test_they_work_within_a_system():
    speedups = LEARNING, Bundled(("links",)), SlowerSums(("links",), "slow")

    class Whole(vm.System):
        name, circuits = "whole", (circuit_of((CELLS, LEARNED), speedups),)

    assert assert_same(Whole)[1]["small.links"].source == "small.links_bundles"


def test_what_a_bundle_cannot_do_is_refused():
    _, fast = simulators(circuit_of((CELLS, LEARNED), (LEARNING, Bundled(("links",)))))
    with pytest.raises(vm.InputError, match=r"'links\.w' is bundled"):
        fast.run(Block(0.01, probes={"w": Probe("links.w", [0])}))
    with pytest.raises(vm.InputError, match="cannot rewire 'links'"):
        fast.run(Block(0.01, state={"links.i": [0], "links.j": [0], "links.w": [0]}))

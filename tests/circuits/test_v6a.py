"""V6A against closed forms, and against itself without its shortcuts."""

import numpy as np
import pytest
from scipy.stats import kstest

import visuomotor as vm
from visuomotor.analysis.tuning import responses
from visuomotor.analysis.variability import interval_statistics
from visuomotor.circuits.block import Block, Input, Probe
from visuomotor.circuits.engine.cache import structure_key
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.v6a.model import V6A


def v6a(compile=True, seed=1, **changes):
    return Simulator(V6A(V6A.Parameters(**changes), seed), compile=compile)


def test_one_draw_a_spike_gives_the_geometric_intervals_of_a_draw_a_step():
    simulator = v6a(variant="poisson", poisson_scale=0, poisson_offset=0, excitability_sd=0, v_rest=-52)
    cells, times = simulator.run(Block(4, 2)).spikes["cells"]
    chance = 1 - np.exp(-100 * np.exp(-2 / 4) * 0.001)
    assert len(times) == pytest.approx(1000 * 4000 * chance, rel=0.006)
    steps = np.concatenate([np.diff(np.rint(times[cells == cell] * 1000))[:50] for cell in range(100)])
    smeared = steps - np.random.default_rng(0).random(len(steps))
    assert (
        kstest(smeared, lambda x: np.interp(x, np.arange(999), 1 - (1 - chance) ** np.arange(999))).pvalue
        > 0.01
    )


def test_sent_changes_add_up_to_the_weighted_sum_of_rates():
    simulator, times = v6a(), np.arange(0, 20, 0.01)
    gaze = np.column_stack([20 * np.sin(times), 13 + 8 * np.cos(3 * times)])
    probes = {name: Probe(name, times[::100]) for name in ("cells.afferent", "afferents.rate")}
    output = simulator.run(Block(20, inputs={"gaze": Input(times, gaze)}, probes=probes))
    weights = np.zeros((simulator.circuit.afferents.size, 1000))
    np.add.at(
        weights, (output.state["feedforward.i"], output.state["feedforward.j"]), output.state["feedforward.w"]
    )
    error = output.probes["cells.afferent"] - output.probes["afferents.rate"] @ weights
    assert (
        np.abs(error).max() < 0.1e-3
        and error.std() < 0.01e-3
        and output.probes["cells.afferent"].std() > 1e-3
    )


def test_the_slow_afferent_clock_leaves_the_statistics_as_with_one_clock():
    def statistics(changes):
        few = {"protocol.repeats": 2, "electrode.units": 400}
        recording = vm.run("reach-in-depth", set=few | changes, seed=2, jobs=1)
        rates = [responses(recording, epoch).means().mean() for epoch in ("FREE", "ALL_FIX", "MOV", "HOLD")]
        return [*rates, interval_statistics(recording)["lv"].median()], np.diff(recording.spike_index)

    fast, fast_counts = statistics({})
    plain, plain_counts = statistics({"circuit.v6a.afferent_dt": 0.001, "circuit.v6a.afferent_tolerance": 0})
    assert fast == pytest.approx(plain, rel=0.02)
    assert np.corrcoef(fast_counts, plain_counts)[0, 1] > 0.99


def test_both_back_ends_fire_alike():
    block = Block(1.5, 3, inputs={"gaze": Input([0], [[0, 13]])})
    counts = [
        np.bincount(v6a(compile).run(block).spikes["cells"].cells, minlength=1000)
        for compile in (True, False)
    ]
    assert counts[0].sum() == pytest.approx(counts[1].sum(), rel=0.03)
    assert np.corrcoef(*counts)[0, 1] > 0.7


def test_wiring_weights_and_variant_share_one_binary():
    changed = v6a(
        False,
        seed=9,
        recurrent_inputs=7,
        afferent_inputs=2,
        variant="poisson",
        excitatory_share=0.5,
        dt=0.0005,
    )
    assert structure_key(changed.blueprint) == structure_key(v6a(False).blueprint)


def test_runaway_excitation_is_reported_as_divergence():
    with pytest.raises(vm.SimulationError, match="diverged"):
        v6a(excitatory_weight=5, inhibitory_weight=0).run(Block(0.5))

"""Networks that go to and come from Brian2 give what Brian2 itself gives."""

import brian2 as b2
import numpy as np
import pytest
from brian2 import Hz, cm, ms, mV, nS, pA, pF, uF

import visuomotor as vm
from visuomotor.circuits.block import Block, Probe
from visuomotor.circuits.engine.simulator import Simulator

both_back_ends = pytest.mark.parametrize("compile", [True, False], ids=["cpp", "numpy"])


@pytest.fixture(autouse=True)
def numpy_target(monkeypatch):
    monkeypatch.setitem(b2.prefs.prefs, "codegen.target", "numpy")


def made(kind, **changes):
    return kind(kind.Parameters(**changes), 0)


def ordinary_model():
    """Most idioms of Brian2's examples, without any noise in the run."""
    b2.seed(1)
    names = {"C": 200 * pF, "g_L": 10 * nS, "E_L": -70 * mV, "tau": 5 * ms, "w": 0.3 * nS}
    names["stimulus"] = b2.TimedArray(np.tile([250, 0, 400], 3) * pA, dt=10 * ms)
    equations = b2.Equations(
        "dv/dt = (g_L * (E_L - v) - g * v + stimulus(t) + I + gap) / C : volt (unless refractory)"
    )
    equations += b2.Equations("dg/dt = -g / tau : siemens\nI : amp\ngap : amp\nmean : volt (linked)")
    cells = b2.NeuronGroup(
        20,
        equations,
        threshold="v > -50 * mV",
        reset="v = E_L",
        refractory=2 * ms,
        method="rk2",
        name="cells",
    )
    cells.v, cells.I = "-70 * mV + 15 * mV * rand()", "i * 20 * pA"
    slow = b2.NeuronGroup(
        1, "level : volt\nticks : integer\nturn = ticks % 2 : 1 (constant over dt)", dt=1 * ms, name="slow"
    )
    slow.run_regularly("tau = 1; ticks += tau")
    cells.mean = b2.linked_var(slow, "level")
    plastic = b2.Synapses(
        cells[5:15],
        cells[2:],
        "dpast/dt = -past / (20 * ms) : 1 (event-driven)\nstrength : 1",
        on_pre="g += w * (strength + i + 0.1 * j)\npast += 1",
        on_post="strength += 0.1 * past",
        name="plastic",
    )
    plastic.connect(p=0.4)
    plastic.delay = "rand() * 3 * ms"
    gaps = b2.Synapses(
        cells, cells, "w : siemens\ngap_post = w * (v_pre - v_post) : amp (summed)", name="gaps"
    )
    gaps.connect("abs(i - j) == 1")
    gaps.w = 1 * nS
    script = b2.SpikeGeneratorGroup(2, [0, 1, 0], [3, 3, 12.5] * ms, name="script")
    kicks = b2.Synapses(script, cells, on_pre="v += 4 * mV", delay=1 * ms, name="kicks")
    kicks.connect(i=[0, 1], j=[0, 1])
    return b2.Network(cells, slow, plastic, gaps, script, kicks, b2.SpikeMonitor(cells, name="spikes")), names


@both_back_ends
def test_an_ordinary_network_gives_brian2s_own_spikes(compile):
    network, names = ordinary_model()
    circuit = vm.from_brian2(network, "mine", ports={"drive": "cells.I"}, namespace=names)
    output = Simulator(made(circuit, tau="8 ms"), compile=compile).run(Block(0.08))

    network.run(80 * ms, namespace=names | {"tau": 8 * ms})
    assert network["spikes"].num_spikes > 50
    np.testing.assert_array_equal(output.spikes["cells"].cells, network["spikes"].i)
    np.testing.assert_allclose(output.spikes["cells"].times, network["spikes"].t_)
    np.testing.assert_allclose(output.state["plastic.strength"], network["plastic"].strength[:], atol=1e-9)
    assert output.state["slow.ticks"] == network["slow"].ticks[:] == 80


@both_back_ends
def test_poisson_sources_fire_at_their_rates(compile):
    rate = 40 * Hz  # noqa: F841
    cells = b2.NeuronGroup(200, "count : 1\nheard : 1", dt=1 * ms, name="cells")
    noise = b2.PoissonGroup(200, "rate", dt=1 * ms, name="noise")
    hear = b2.Synapses(noise, cells, on_pre="heard += 1", dt=1 * ms)
    hear.connect(j="i")
    network = b2.Network(cells, noise, hear, b2.PoissonInput(cells[100:], "count", 2, 400 * Hz, weight=0.5))
    output = Simulator(made(vm.from_brian2(network), rate="80 Hz"), compile=compile).run(Block(0.5))
    count = output.state["cells.count"]
    assert not count[:100].any() and count[100:].mean() == pytest.approx(200, abs=3.5)
    # Binomial, as in Brian2: a Poisson count would have a variance of 100.
    assert count[100:].var() == pytest.approx(0.25 * 1000 * 0.4 * 0.6, rel=0.4)
    assert output.state["cells.heard"].mean() == pytest.approx(40, abs=2)


def test_a_blueprint_takes_brian2s_idioms_and_any_unit():
    class Membrane(vm.Circuit):
        name = "membrane"

        class Parameters(vm.Circuit.Parameters):
            capacity: float = vm.param(1 * uF / cm**2, "", unit="uF/cm**2")
            leak: float = vm.param(0.1, "", unit="msiemens/cm**2")

        def blueprint(self):
            equations = b2.Equations("dv/dt = -leak * v / capacity : volt\nrest : volt")
            return vm.Blueprint((vm.Neurons("cells", 3, equations, threshold="False", refractory=2 * ms),))

        def initial_state(self):
            return {"cells.rest": 2 * mV, "cells.v": "rest * (1 + i)"}

    output = Simulator(made(Membrane, leak="2 siemens/meter**2"), compile=False).run(Block(0.003))
    np.testing.assert_allclose(output.state["cells.v"], np.array([2, 4, 6]) * 1e-3 * 0.8**3)
    with pytest.raises(vm.InputError, match="wrong unit 'mV'"):
        Membrane.Parameters().updated({"leak": "2 mV"})


def test_a_brian2_object_in_a_blueprint_is_refused():
    cells = b2.NeuronGroup(1, "v : 1")
    with pytest.raises(vm.InputError, match="A PoissonInput cannot be part of a vm.Blueprint"):
        vm.Blueprint((vm.Neurons("cells", 1, "v : 1"), b2.PoissonInput(cells, "v", 1, 1 * Hz, 1)))


def test_what_cannot_be_carried_over_is_named():
    @b2.check_units(x=1, result=1)
    def mine(x):
        return x

    def cells(equations="v : 1"):
        return b2.NeuronGroup(2, equations, threshold="v > 1", name="cells")

    group = cells()
    for objects, options, message in [
        ([cells(), b2.NetworkOperation(lambda: None, name="each_step")], {}, "NetworkOperation 'each_step'"),
        ([cells("v = mine(1) : 1")], {}, "'mine' is a function"),
        ([cells("v = missing : 1")], {}, "'missing' has no value"),
        ([group, b2.Synapses(group, group, on_pre={"a": "v += 1"}, name="two")], {}, "Synapses 'two'"),
        ([b2.Synapses(group, group, on_pre="v += 1", name="loose")], {}, "uses 'cells', which is not"),
        ([cells()], {"ports": {"in": "cells.w"}}, "The port 'in': Unknown variable of 'cells' 'w'"),
        ([cells()], {"populations": {"e": "cell"}}, "Did you mean 'cells'"),
        ([cells()], {"fields": {"cells": [0, 0]}}, r"shape \(2, 2\)"),
    ]:
        with pytest.raises(vm.InputError, match=message):
            vm.from_brian2(b2.Network(*objects), **options)


def test_v6a_runs_in_plain_brian2_with_the_wiring_of_its_run():
    from visuomotor.protocols.runner.registry import find_protocol
    from visuomotor.protocols.runner.settings import Settings

    small = {"circuit.v6a.neurons": 200}
    network = vm.to_brian2("v6a", seed=1, set=small)
    circuit = Settings.of(find_protocol("reach-in-depth")).updated(small, seed=1).circuit(vm.circuits.V6A)
    np.testing.assert_array_equal(network["excitatory"].j[:], circuit.initial_state()["excitatory.j"])

    spikes = b2.SpikeMonitor(network["cells"])
    network.add(spikes)
    b2.seed(circuit.seed)
    network.run(100 * ms, namespace={})
    ours = Simulator(circuit, compile=False).run(Block(0.1, circuit.seed)).spikes["cells"]
    assert len(ours.cells) > 30
    np.testing.assert_array_equal(spikes.i[:], ours.cells)


def test_a_system_goes_to_brian2_and_back():
    def source(name):
        group = b2.NeuronGroup(2, "dx/dt = (u + i - x) / (5 * ms) : 1\nu : 1", dt=1 * ms, name="cells")
        return vm.from_brian2(b2.Network(group), name, ports={"u": "cells.u"}, populations={"x": "cells.x"})

    class Pair(vm.System):
        name, circuits = "pair", (source("a"), source("b"))

        def connections(self):
            return [vm.Connection("a.x", "b.u", [[0, 1], [2, 0]], delay=0.002)]

    probes = {"x": Probe("b.x", [0.019])}
    expected = Simulator(made(Pair), compile=False).run(Block(0.02, probes=probes)).probes["x"][0]
    network = vm.to_brian2(Pair)
    again = vm.from_brian2(network, namespace={})
    network.run(20 * ms, namespace={})
    assert expected[0] > 1
    np.testing.assert_allclose(network["b__cells"].x[:], expected)
    np.testing.assert_allclose(
        Simulator(made(again), compile=False).run(Block(0.02)).state["b__cells.x"], expected
    )

"""Connections between tiny circuits, against closed forms and plain loops."""

import numpy as np
import pytest
from brian2 import Hz, mV
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import visuomotor as vm
from visuomotor.circuits.block import Block, Input, Probe
from visuomotor.circuits.blueprint import Code, Table
from visuomotor.circuits.engine.cache import structure_key
from visuomotor.circuits.engine.simulator import Simulator

both_back_ends = pytest.mark.parametrize("compile", [True, False], ids=["cpp", "numpy"])
WEIGHTS = np.array([[1.0, 0, 2], [0, -1, 0], [0.5, 0, 3]])


class Leaky(vm.Circuit):
    """Three integrators at -2, 0 and 2 degrees."""

    name = "leaky"

    class Parameters(vm.Circuit.Parameters):
        tau: float = vm.param(0.02, "Time constant", unit="s", range=(1e-3, 1))
        dt: float = vm.param(0.001, "Time step", unit="s", range=(1e-4, 0.01))

    def blueprint(self):
        equations = """
        dx/dt = (u + bias + offset(t, 0) - x) / tau : 1
        echo = 2 * u : 1
        dv/dt = -v / tau : volt
        u : 1
        bias : 1 (shared)
        """
        parts = vm.Neurons("cells", 3, equations), Table("offset", 1, 1)
        return vm.Blueprint(parts, {"step": self.parameters.dt})

    def ports(self):
        return {name: vm.Port(f"cells.{name}", name) for name in ("u", "bias", "v")}

    def outputs(self):
        return {name: vm.Port(f"cells.{name}", name) for name in ("x", "echo")}

    def fields(self, name):
        return np.array([[-2.0, 0], [0, 0], [2, 0]])


class Metronome(vm.Circuit):
    """Two cells, of which the second fires every 20 ms."""

    name = "metronome"

    def blueprint(self):
        tick = "i == 1 and timestep(t, dt) % 20 == 0"
        return vm.Blueprint((vm.Neurons("cells", 2, "beats : 1", threshold=tick, reset="beats += 1"),))

    def populations(self):
        return {"beat": vm.Population("cells", range(2), "")}


A, B = Leaky.named("a"), Leaky.named("b-side")


def system(*connections, circuits=(A, B), **changes):
    kind = type("Pair", (vm.System,), {"name": "pair", "circuits": circuits})
    kind.connections = lambda self: connections
    members = [each(each.Parameters(**changes.get(each.name[0], {})), 0) for each in circuits]
    return kind(kind.Parameters(), 0, members)


def traces(circuit, compile, *names, steps=60, **block):
    probes = {name: Probe(name, np.arange(steps) / 1000) for name in names}
    output = Simulator(circuit, compile=compile).run(Block(steps / 1000, probes=probes, **block))
    return [output.probes[name] for name in names]


@both_back_ends
@pytest.mark.parametrize("delay", [0.003, 0.004])
def test_a_loop_of_two_circuits_follows_a_plain_loop(compile, delay):
    pair = system(
        vm.Connection("a.x", "b-side.u", WEIGHTS, delay=delay),
        vm.Connection("b-side.x", "b-side.u", 0.25),
        vm.Connection("b-side.x", "a.u", csr_array(-0.3 * WEIGHTS)),
        b={"tau": 0.01},
    )
    state = {"a.offset.values": 1, "b-side.offset.values": 0}
    found = traces(pair, compile, "a.x", "b-side.x", state=state)

    a, b, lag = [np.zeros(3)], [np.zeros(3)], round(delay * 1000)
    for step in range(60):
        to_a, to_b = -0.3 * b[-1] @ WEIGHTS, a[max(0, step - lag)] @ WEIGHTS + 0.25 * b[-1]
        a.append(a[-1] + (to_a + 1 - a[-1]) / 20)
        b.append(b[-1] + (to_b - b[-1]) / 10)
    np.testing.assert_allclose(found, [a[1:], b[1:]], atol=1e-12)


@both_back_ends
def test_each_side_keeps_its_clock_and_no_value_arrives_early(compile):
    pair = system(vm.Connection("a.x", "b-side.u", pool="max", weights=WEIGHTS), a={"dt": 0.01})
    (heard,) = traces(pair, compile, "b-side.cells.u", inputs={"a.u": Input([0], [[1, 2, 3]])})
    reached = np.outer(1 - 0.5 ** (np.arange(60) // 10), [1, 2, 3])
    np.testing.assert_allclose(heard, (reached[:, :, None] * WEIGHTS).max(axis=1).clip(min=0))


@both_back_ends
def test_spikes_add_to_a_port_that_decays_by_itself_or_with_the_connection(compile):
    onto = np.array([[0, 0, 0], [1.0, 2, 0]])
    wired = system(
        vm.Connection("beat", "v", onto * mV, delay=0.005),
        vm.Connection("beat", "u", onto, tau=0.004),
        circuits=(Metronome, A),
    )
    v, u = traces(wired, compile, "v", "a.cells.u", steps=20)
    steps = np.arange(20)
    np.testing.assert_allclose(v, np.outer((steps >= 5) * 0.95 ** (steps - 5.0), onto[1]) / 1000)
    np.testing.assert_allclose(u, np.outer((steps >= 1) * np.exp(-(steps - 1) / 4), onto[1]))
    assert "v" in wired.ports() and "u" not in wired.ports()


def test_a_kernel_follows_the_fields_and_a_shared_port_reaches_every_cell():
    pair = system(
        vm.Connection("a.x", "b-side.u", vm.Kernel(2.0, 3.0)), vm.Connection("a.echo", "b-side.bias")
    )
    start = {"a.cells.x": [1, 0, 0], "a.cells.u": [1, 2, 4]}
    u, bias = traces(pair, False, "b-side.cells.u", "b-side.cells.bias", steps=1, state=start)
    np.testing.assert_allclose(u[0], 3 * np.exp([0, -0.5, -2]))
    np.testing.assert_allclose(bias[0], 14)


def test_a_system_is_a_circuit_that_another_can_hold():
    class Inner(vm.System):
        name, circuits = "inner", (A, B)

        def connections(self):
            return [vm.Connection("a.x", "b-side.u", 2.0)]

    outer = system(vm.Connection("b-side.x", "leaky.u", 3.0), circuits=(Inner, Leaky))
    (last,) = traces(outer, False, "leaky.x", steps=600, inputs={"a.u": Input([0], [1])})
    np.testing.assert_allclose(last[-1], 6, atol=1e-6)
    assert set(outer.outputs()) == {"a.x", "a.echo", "b-side.x", "b-side.echo", "leaky.x", "leaky.echo"}


def test_weights_parameters_and_similar_delays_share_a_binary():
    def key(weights=WEIGHTS, delay=0.003, **changes):
        pair = system(vm.Connection("a.x", "b-side.u", weights, delay=delay), **changes)
        return structure_key(Simulator(pair).blueprint)

    assert key() == key(1.0) == key(delay=0.004) == key(a={"tau": 0.5}) != key(delay=0)


@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 1000))
def test_any_matrix_becomes_the_synapses_that_multiply_by_it(sources, targets, seed):
    rng = np.random.default_rng(seed)
    matrix, values = (
        rng.normal(size=(sources, targets)) * (rng.random((sources, targets)) < 0.6),
        rng.random(sources),
    )
    wiring = vm.Connection("x", "u", matrix).wiring((sources, targets), (None, None))
    summed = np.bincount(wiring.targets, wiring.weights * values[wiring.sources], targets)
    np.testing.assert_allclose(summed, values @ matrix, atol=1e-12)


@pytest.mark.parametrize(
    ("connections", "message"),
    [
        ([("a.x", "b-side.uu")], "Unknown port 'b-side.uu'. Did you mean 'b-side.u'"),
        ([("a.y", "b-side.u")], "Unknown output or population 'a.y'"),
        ([("x", "b-side.u")], "Write 'a.x' or 'b-side.x'"),
        ([("a.x", "b-side.u", np.ones((3, 2)))], r"shape \(3, 2\), not \(3, 3\)"),
        ([("beat", "b-side.u")], "cannot join 2 cells to 3"),
        ([("beat", "a.v", np.ones((2, 3)))], "must be a Brian2 quantity in volt"),
        ([("a.x", "b-side.u", 2 * Hz)], "must be plain numbers"),
        ([("a.x", "b-side.v", 1 * mV)], "only spikes can drive it"),
        ([("a.x", "b-side.u", np.nan)], "not all finite"),
        ([("beat", "a.u", vm.Kernel(1))], "'beat' has none"),
        ([("a.echo", "b-side.u"), ("b-side.echo", "a.u")], "no delay and no differential equation"),
        ([("a.echo", "a.u")], "no delay and no differential equation"),
    ],
)
def test_connections_that_do_not_fit_are_refused(connections, message):
    with pytest.raises(vm.InputError, match=message):
        system(*(vm.Connection(*each) for each in connections), circuits=(A, B, Metronome)).blueprint()


def test_a_delay_or_a_state_makes_a_loop_sound():
    class Counting(Leaky):
        def blueprint(self):
            cells = vm.Neurons("cells", 3, "u : 1\nx : 1", regularly=(Code("x = x + u"),))
            return vm.Blueprint((cells,))

    assert system(vm.Connection("a.echo", "a.u", delay=0.001)).blueprint()["ring_connection_1"].size == 3
    assert system(vm.Connection("leaky.x", "leaky.u"), circuits=(Counting,)).blueprint()["inlet_1"].size == 3
    with pytest.raises(vm.InputError, match="multiple of 0.001 s"):
        system(vm.Connection("a.x", "a.u", delay=0.0015)).blueprint()

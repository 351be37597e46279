"""Tiny circuits with closed-form answers prove the three couplings, on both back ends."""

import numpy as np
import psutil
import pytest

from visuomotor.circuits.block import Block, Change, Controller, Input, Probe
from visuomotor.circuits.blueprint import Blueprint, Code, Log, Neurons, Operation, Synapses, Table
from visuomotor.circuits.circuit import Circuit, Population, Port
from visuomotor.circuits.engine.cache import structure_key
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.core.errors import InputError, SimulationError, VisuomotorError
from visuomotor.core.parameters import SeededParameters, param


class Tiny(Circuit):
    """Leaky integrators that feed Poisson cells, which count each other's spikes."""

    name = "tiny"

    class Parameters(SeededParameters):
        tau: float = param(0.02, "Time constant", unit="s", range=(1e-5, 1))
        dt: float = param(0.001, "Time step", unit="s", range=(1e-4, 0.01))
        size: int = param(3, "Integrators", range=(1, 9))
        jump: float = param(1.0, "Count a spike", range=(0, 9))

    def blueprint(self):
        return Blueprint(
            (
                Neurons("leaky", self.parameters.size, "dx/dt = (u - x) / tau : 1\nu : 1"),
                Neurons(
                    "poisson",
                    2,
                    "rate : 1\nheard : 1",
                    threshold="rand() < rate * Hz * dt",
                    refractory="0 * ms",
                ),
                Synapses(
                    "feed", "leaky", "poisson", "w : 1\nrate_post = w * x_pre : 1 (summed)", clock="slow"
                ),
                Synapses(
                    "hear", "poisson", "poisson", "seen : 1", on_pre="heard += jump", on_post="seen += 1"
                ),
            ),
            clocks={"step": self.parameters.dt, "slow": 0.01},
        )

    def initial_state(self):
        return {"feed.i": [0, 1], "feed.j": [0, 0], "feed.w": [30, 20], "hear.i": [0], "hear.j": [1]}

    def ports(self):
        return {"u": Port("leaky.u", "Input")}

    def populations(self):
        return {"poisson": Population("poisson", range(2), "Poisson cells")}


def tiny(compile=True, task=(), **changes):
    return Simulator(Tiny(Tiny.Parameters(**changes), 0), compile=compile, task=task)


both_back_ends = pytest.mark.parametrize("compile", [True, False], ids=["cpp", "numpy"])


@both_back_ends
@pytest.mark.parametrize(("tau", "dt"), [(0.02, 0.001), (0.05, 0.0005)])
def test_open_loop_follows_eulers_closed_form(compile, tau, dt):
    times = np.arange(0, 0.1, dt)
    block = Block(
        0.1, inputs={"u": Input([0.01], [[1, 2, 3]])}, probes={"x": Probe("leaky.x", times, [2, 0])}
    )
    steps_since_onset = np.maximum(np.arange(len(times)) + 1 - round(0.01 / dt), 0)
    expected = np.outer(1 - (1 - dt / tau) ** steps_since_onset, [3, 1])
    np.testing.assert_allclose(tiny(compile, tau=tau, dt=dt).run(block).probes["x"], expected, atol=1e-12)


@both_back_ends
def test_wiring_weights_and_delays_arrive_with_the_block(compile):
    state = {"leaky.x": 1, "leaky.u": 1, "feed.i": [0, 1, 2], "feed.j": [0, 0, 1], "feed.w": [600, 400, 0]}
    state |= {"hear.i": [0, 0, 1], "hear.j": [1, 1, 0], "hear.delay": [0, 0.03, 0]}
    output = tiny(compile, jump=2).run(Block(0.1, state=state))
    np.testing.assert_allclose(output.spikes["poisson"].times, np.arange(100) / 1000)
    assert output.state["poisson.heard"].tolist() == [0, 2 * (100 + 70)]
    assert output.state["hear.seen"].tolist() == [0, 0, 100]


@both_back_ends
def test_a_seed_fixes_the_spikes(compile):
    def spikes(seed):
        return tiny(compile).run(Block(0.5, seed, state={"leaky.u": 4})).spikes["poisson"].times.tolist()

    assert spikes(1) == spikes(1) != spikes(2)


def test_the_rate_is_poisson_and_a_slow_clock_keeps_its_order_in_long_runs():
    ticks = np.arange(20_000) / 100
    levels = 1 + np.arange(20_000) % 2
    changes = [Change(name, ticks, levels) for name in ("leaky.x", "leaky.u")]
    output = tiny().run(Block(200, 3, changes=changes, probes={"rate": Probe("poisson.rate", ticks, [0])}))
    np.testing.assert_allclose(output.probes["rate"][:, 0], 50 * levels)
    assert len(output.spikes["poisson"].times) == pytest.approx(15_000, abs=4 * 15_000**0.5)


@both_back_ends
def test_a_state_carries_on_as_if_unbroken(compile):
    simulator, drive = tiny(compile), {"leaky.u": [1, 2, 3]}
    half = simulator.run(Block(0.02, state=drive))
    resumed = simulator.run(Block(0.02, state=half.state))
    np.testing.assert_allclose(
        resumed.state["leaky.x"], simulator.run(Block(0.04, state=drive)).state["leaky.x"]
    )


@both_back_ends
def test_compiled_coupling_closes_the_loop_and_stops_itself(compile):
    """The task raises the input to the table's next level whenever the circuit gets within 0.1 of it."""
    task = (
        Table("levels", 3, 1),
        Neurons(
            "task",
            1,
            "seen : 1\nstage : integer\ndone : boolean",
            events={"reached": "seen > levels(stage * second, 0) - 0.1"},
            on_event={"reached": "stage += 1\ndone = stage == 3"},
        ),
        Synapses(
            "loop",
            "task",
            "leaky",
            regularly=(Code("seen_pre = x_post\nu_post = levels(stage_pre * second, 0)"),),
        ),
        Log("stages", "task", "reached", ("seen",)),
    )
    state = {"levels.values": [1, 2, 4], "loop.i": [0], "loop.j": [0]}
    probes = {"x": Probe("leaky.x", np.arange(0, 10, 0.01))}
    output = tiny(compile, task).run(Block(10, state=state, until="task.done", probes=probes))
    assert output.logs["stages.seen"] == pytest.approx([0.9, 1.9, 3.9], abs=0.006)
    time_constants = np.log(1 / 0.1) + np.log(1.1 / 0.1) + np.log(2.1 / 0.1)
    assert output.duration == pytest.approx(0.02 * time_constants, abs=0.005)
    assert len(output.probes["x"]) == np.ceil(output.duration * 100)


@both_back_ends
def test_stepped_coupling_calls_python_between_steps(compile):
    calls = []

    def steer(time, arrays):
        calls.append(time)
        arrays["u"][:] = 1 + 0.5 * arrays["leaky.x"]
        return time >= 0.6

    output = tiny(compile).run(Block(5, controller=Controller(0.005, steer)))
    np.testing.assert_allclose(calls, np.arange(121) * 0.005)
    assert output.state["leaky.x"] == pytest.approx(2, abs=1e-4)


@both_back_ends
def test_a_live_run_gives_what_the_unbroken_run_gives(compile):
    simulator, levels = tiny(compile), np.arange(1, 21.0)
    whole = simulator.run(Block(0.2, 7, inputs={"u": Input(np.arange(20) / 100, levels)}))
    counts, seen = [], []
    with simulator.start(Block(0.2, 7)) as run:
        x = run["leaky.x"]
        for level in levels:
            run["u"] = level
            run.advance(0.01)
            counts.append(run.spikes("poisson")[0])
            seen.append(x[0])
        assert run.is_over and run.time == pytest.approx(0.2)
        with pytest.raises(SimulationError, match="cannot go on"):
            run.advance()
    times = whole.spikes["poisson"].times
    np.testing.assert_array_equal(run.output.spikes["poisson"].times, times)
    assert counts == np.bincount((times * 100 + 1e-6).astype(int), minlength=20).tolist() and sum(counts) > 20
    assert seen[-1] == whole.state["leaky.x"][0] and seen == sorted(set(seen))


def _raises(time, arrays):
    return 1 / (time < 0.01) > 2


def _spins(time, arrays):
    while time > 0.01:
        pass


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (_raises, r"failed at 0.01 s of the block, in test_engine.py, line \d+: ZeroDivisionError"),
        (_spins, "has not returned for 0.3 s, from its call at 0.015 s"),
        (lambda time, arrays: arrays["uu"], "Did you mean 'u'"),
        (lambda time, arrays: arrays.__setitem__("u", [1, 2]), "'u' takes 3 values, not 2"),
    ],
)
def test_a_controller_that_fails_or_hangs_gives_one_message_and_leaves_no_process(step, message):
    simulator = tiny()
    with pytest.raises(VisuomotorError, match=message):
        simulator.run(Block(1, controller=Controller(0.005, step, timeout=0.3)))
    assert not simulator.binary.running
    assert "main" not in [child.name() for child in psutil.Process().children()]


def test_an_operation_fills_an_input():
    def fill(arrays):
        arrays["leaky.u"][:] = np.roll(arrays["leaky.x"], 1)

    class Ring(Tiny):
        def blueprint(self):
            plain = super().blueprint()
            return Blueprint((*plain.parts, Operation("roll", fill)), plain.clocks)

    output = Simulator(Ring(Ring.Parameters(), 0)).run(Block(0.3, state={"leaky.x": [3, 0, 0]}))
    assert output.state["leaky.x"] == pytest.approx([1, 1, 1])


def test_only_equations_and_sizes_compile_anew():
    def key(**changes):
        return structure_key(tiny(compile=False, **changes).blueprint)

    assert key() == key(tau=0.5, dt=0.002, jump=3) != key(size=4)


@both_back_ends
def test_divergence_is_an_error(compile):
    with pytest.raises(SimulationError, match="diverged"):
        tiny(compile, tau=1e-5).run(Block(0.3, state={"leaky.u": 1}))


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (Block(1, inputs={"uu": Input([0], [1])}), "Did you mean 'u'"),
        (Block(1, state={"leaky.x": [1, 2]}), "shape"),
        (Block(1, state={"leaky.x": np.inf}), "finite"),
        (Block(1, state={"feed.i": [0, 3]}), "cells that exist"),
        (Block(1, probes={"x": Probe("leaky.x", [0], [3])}), "only 3 cells"),
        (Block(1, probes={"x": Probe("leaky.y", [0])}), "Unknown stored variable"),
        (Block(1, inputs={"u": Input([0.2, 0.1], [1, 2])}), "must rise"),
    ],
)
def test_bad_blocks_are_refused(block, message):
    with pytest.raises(InputError, match=message):
        tiny().run(block)


def test_a_wrong_unit_in_an_equation_names_its_part():
    with pytest.raises(SimulationError, match="broken"):
        tiny(False, [Neurons("broken", 1, "dy/dt = -y : 1")]).run(Block(0.01))


@pytest.fixture
def brian2():
    import brian2

    preferences, dt = dict(brian2.prefs.prefs), float(brian2.defaultclock.dt)
    yield brian2
    brian2.prefs.prefs.update(preferences)
    brian2.defaultclock.dt = dt * brian2.second


def test_the_users_own_brian2_model_and_settings_are_left_alone(brian2):
    block = Block(0.2, 5, state={"leaky.u": 4})
    before = tiny(compile=False).run(block)
    brian2.prefs.update({"core.default_float_dtype": np.float32, "codegen.target": "numpy"})
    brian2.defaultclock.dt = 0.3 * brian2.ms
    theirs = brian2.NeuronGroup(1, "v : 1", name="leaky")
    theirs.v = 7
    brian2.Network(theirs).run(0 * brian2.ms)
    random_state = np.random.get_state()[1].copy()  # noqa: NPY002

    after = tiny(compile=False).run(block)

    assert np.array_equal(before.state["leaky.x"], after.state["leaky.x"])
    assert np.array_equal(before.spikes["poisson"].times, after.spikes["poisson"].times)
    assert np.array_equal(np.random.get_state()[1], random_state)  # noqa: NPY002
    assert (theirs.v[0], brian2.prefs["core.default_float_dtype"]) == (7, np.float32)
    assert brian2.defaultclock.dt == 0.3 * brian2.ms

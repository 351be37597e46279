"""The one runner: users' circuits without a gain, trials in stages, other circuits, and what is learned."""

import numpy as np
import pandas as pd
import pytest

import visuomotor as vm
from visuomotor.circuits.block import Block
from visuomotor.protocols.runner.learning import learned


class Chain(vm.Circuit):
    """A rate cell drives cells that fire like clockwork, whose spikes are counted. None has a `gain`."""

    name = "chain"

    class Parameters(vm.Circuit.Parameters):
        level: float = vm.param(1.0, "Input of the rate cell", range=(0, 9))

    def blueprint(self):
        return vm.Blueprint(
            (
                vm.Neurons("source", 1, "dr/dt = (level + bias - r) / (2 * ms) : 1\nbias : 1"),
                vm.Neurons(
                    "cells", 20, "dv/dt = 100.1 * I * Hz : 1\nI : 1", threshold="v > 1", reset="v = 0"
                ),
                vm.Neurons("counter", 1, "dheard/dt = -heard / (50 * ms) : 1\nrate = 20 * heard : 1"),
                vm.Synapses("feed", "source", "cells", "I_post = r_pre : 1 (summed)"),
                vm.Synapses("count", "cells", "counter", on_pre="heard += 0.05"),
            )
        )

    def initial_state(self):
        cells, one = np.arange(20), np.zeros(20)
        return {"feed.i": one, "feed.j": cells, "count.i": cells, "count.j": one}

    def populations(self):
        return {
            "cells": vm.Population("cells", range(20), "", input="I"),
            "source": vm.Population("source", range(1), "", rate="r", rate_hz=100, input="bias"),
            "counter": vm.Population("counter", range(1), "", rate="rate"),
        }


class Steady(vm.TrialProtocol):
    """One second."""

    name, circuits = "steady", (Chain,)
    defaults = {"electrode.units": 20, "electrode.signals": ("source", "counter"), "protocol.repeats": 1}

    def trials(self, repeats, rng):
        return pd.DataFrame({"stop_time": [1.0] * repeats})

    def inputs(self, trial, times):
        return {}


def perturbing(**values):
    return {f"protocol.perturbation.{name}": value for name, value in values.items()}


@pytest.mark.parametrize(
    ("backend", "perturbation", "source_hz", "cells_hz"),
    [
        ("numpy", {}, 100, 100),
        ("numpy", {"populations": "source", "gain": 0.5}, 50, 50),
        ("numpy", {"populations": "source", "drive": 1}, 200, 200),
        ("numpy", {"populations": "cells", "gain": 0}, 100, 0),
        ("numpy", {"populations": "cells", "drive": 1}, 100, 200),
        ("cpp", {"populations": "cells,source", "gain": 0.5}, 50, 25),
    ],
)
def test_a_circuit_without_a_gain_of_its_own_can_be_perturbed(backend, perturbation, source_hz, cells_hz):
    recording = vm.run(Steady, set=perturbing(**perturbation), backend=backend, jobs=1)
    source, counter = (recording.signals[name].values[100:].mean() for name in ("source", "counter"))
    assert source == pytest.approx(source_hz)
    assert len(recording.spike_times) / 20 == pytest.approx(cells_hz, abs=3)
    assert counter == pytest.approx(cells_hz, rel=0.15, abs=0.01)


@pytest.mark.parametrize(
    ("perturbation", "message"),
    [
        ({"populations": "cells", "gain": 2}, "cannot add spikes"),
        ({"populations": "counter", "drive": 1}, "cannot be driven"),
    ],
)
def test_what_such_a_circuit_cannot_take_is_refused(perturbation, message):
    with pytest.raises(vm.InputError, match=message):
        vm.run(Steady, set=perturbing(**perturbation), backend="numpy")


class Stages(vm.Protocol):
    """The circuit works from 0.2 to 0.4 s, and from 0.6 s until Python has heard 200 spikes."""

    name, circuits = "stages", (Chain,)
    defaults = {"electrode.units": 2, "electrode.signals": "source"}
    epochs = {"LATE": vm.Epoch("again", "stop"), "LAST": vm.Epoch.around("stop", -0.05, 0)}

    def run(self, rig):
        experiment, simulator = rig.experiment(), rig.simulator(rig.circuit(Chain), stepped=True)
        trials = rig.marked(pd.DataFrame({"start_time": [0.0], "stop_time": 9.0, "again_time": 0.6}))
        times, block = ["start_time", "stop_time", "again_time"], Block(0.2, state={"source.r": 1})
        _, first = experiment.run(simulator, block, trials.assign(**(trials[times] - 0.2)))
        with experiment.start(simulator, Block(1), trials.assign(**(trials[times] - 0.6))) as (run, second):
            heard = 0
            while heard < 200:
                run.advance(0.01)
                heard += run.spikes("cells").sum()
        return experiment.recording(trials.assign(stop_time=0.6 + run.time), {0: first[0] + second[0]})


def test_a_circuit_is_recorded_only_while_it_works_and_perturbed_in_its_epoch():
    recording = vm.run(Stages, set=perturbing(populations="source", gain=0.5, epoch="LATE"), backend="numpy")
    np.testing.assert_allclose(recording.observed[0], [[0.2, 0.4], [0.6, 0.81]])
    assert np.histogram(recording.spikes(0), [0, 0.2, 0.401, 0.6, 1])[0].tolist() == [0, 20, 0, 10]
    signal = recording.signals["source"]
    np.testing.assert_allclose(signal.times, np.r_[40:80, 120:162] / 200)
    np.testing.assert_allclose(signal.values[[0, 39, -1], 0], [100, 100, 50])


def test_an_epoch_that_is_not_known_ahead_cannot_time_a_perturbation():
    with pytest.raises(vm.InputError, match="LAST.*not known ahead"):
        vm.run(Stages, set=perturbing(populations="source", gain=0.5, epoch="LAST"), backend="numpy")


def test_a_protocol_that_ignores_a_perturbation_says_so():
    class Deaf(vm.Protocol):
        name, circuits = "deaf", (Chain,)

        def run(self, rig):
            return vm.Recording()

    with pytest.raises(vm.InputError, match="did not apply that perturbation"):
        vm.run(Deaf, set=perturbing(populations="cells", gain=0))


class Faster(Chain):
    """The chain with cells that fire twice as fast."""

    name = "faster"

    def blueprint(self):
        return super().blueprint().edited("cells", {"100.1 * I": "doubled * I"}, add="doubled = 200.2 : 1")


def test_another_circuit_takes_the_place_of_the_protocols_own_and_its_run_file_says_so(tmp_path):
    vm.register(Steady)
    changes = {"circuit.chain.level": 0.5}
    recording = vm.run(Steady, circuits=[Faster], set=changes, backend="numpy", out=tmp_path / "r")
    assert len(recording.spike_times) == 20 * 100 and recording.provenance["circuits"] == ["faster"]
    assert recording.provenance["parameters"]["circuit.faster.level"] == 0.5
    np.testing.assert_array_equal(vm.run(tmp_path / "r").spike_times, recording.spike_times)
    run_file = tmp_path / "r/run.toml"
    run_file.write_text(run_file.read_text().replace('"faster"', '"fastest"'))
    with pytest.raises(vm.InputError, match="Unknown circuit 'fastest'.*--plugin"):
        vm.run(run_file)


def test_a_system_can_take_the_place_of_a_circuit_that_it_holds():
    class Looped(vm.System):
        name, circuits = "looped", (Chain, Faster)

    changes = {"electrode.populations": "chain.cells,faster.cells", "electrode.counts": (1, 1)}
    recording = vm.run(Steady, circuits=[Looped], set=changes | {"electrode.signals": ()}, backend="numpy")
    assert np.diff(recording.spike_index).tolist() == [100, 200]


def test_an_edit_must_find_its_text_once():
    with pytest.raises(vm.InputError, match="occurs 0 times"):
        Chain(Chain.Parameters(), 0).blueprint().edited("cells", {"dw/dt": "dv/dt"})


def test_what_is_learned_is_kept_until_the_circuit_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("VISUOMOTOR_CACHE", str(tmp_path))
    lessons = []

    @learned
    def weights(circuit, passes):
        lessons.append(circuit.name)
        return np.full(passes, circuit.parameters.level)

    def recall(kind=Chain, seed=0, passes=2, **changes):
        return weights(kind(kind.Parameters(**changes), seed), passes).tolist()

    assert recall() == recall(level=1.0) == [1, 1] and len(lessons) == 1
    assert [recall(level=2), recall(passes=1), recall(seed=1), recall(Faster)] == [
        [2, 2],
        [1],
        [1, 1],
        [1, 1],
    ]
    assert len(lessons) == 5

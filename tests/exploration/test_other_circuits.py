"""Sweeps and validations with a user's circuit in place of the protocol's own."""

import subprocess
import sys

import pytest

import visuomotor as vm
from visuomotor.circuits import registry
from visuomotor.protocols.runner.registry import load_plugins

# Each cell fires every `period / speed`, so a trial of 0.1 s holds a known number of spikes.
PLUGIN = """
import brian2 as b2
import visuomotor as vm

def clock(name, speed):
    equations = "dv/dt = speed / period : 1\\nspeed : 1 (constant)"
    cells = b2.NeuronGroup(2, equations, threshold="v > 1", reset="v = 0", method="euler", name="cells")
    cells.speed = speed
    return vm.from_brian2(b2.Network(cells), name, namespace={"period": 21 * b2.ms})

vm.register(clock("inner", SPEED))

@vm.register
class Outer(vm.System):
    name = "outer"
    circuits = ("inner",)

@vm.register
class Counting(vm.TrialProtocol):
    "Count spikes."
    name = "counting"
    circuits = (clock("own", 1),)
    defaults = {"protocol.repeats": 1, "electrode.units": 2}

    def trials(self, repeats, rng):
        return vm.shuffled_conditions({"side": [0]}, repeats, rng).assign(stop_time=0.1)

    def inputs(self, trial, times):
        return {}

    def findings(self):
        def count(recording):
            return len(recording.spikes(0))

        return [vm.Finding("spikes", "", 0, "", "built-in", (-1, 0), count, cause="Our clock ticks.")]
"""
SPEC = {
    "protocol": "counting",
    "circuits": ["outer"],
    "backend": "numpy",
    "grid": {"circuit.inner.period": ["21 ms", "42 ms"]},
}


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_USERS", {})

    def load(speed):
        (path := tmp_path / "mine.py").write_text(PLUGIN.replace("SPEED", str(speed)))
        load_plugins([path])
        return path

    return load


def test_a_network_named_by_a_system_reaches_workers_and_its_values_are_in_the_key(plug_in, tmp_path):
    path, out = plug_in(speed=2), tmp_path / "out"
    assert vm.sweep(SPEC, out=out, jobs=1)["spikes"].tolist() == [9, 4]
    summary = vm.open_result(out).summary
    assert summary["circuits"] == ["outer"] and "outer stands in for own" in summary["lead"]

    code = f"import runpy, visuomotor as vm; runpy.run_path({str(path)!r}, run_name='visuomotor_plugin'); "
    code += f"print(vm.sweep({SPEC!r}, out={str(out)!r}, shard='1/1').attrs['runs_made'])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["0"]
    plug_in(speed=4)
    assert vm.sweep(SPEC, out=out, shard="2/2", jobs=1)["spikes"].tolist() == [9]


def test_a_validation_names_the_other_circuit_and_gives_no_cause_that_was_found_without_it(plug_in, tmp_path):
    options = {"seed": 1, "seeds": 2, "backend": "numpy", "out": tmp_path / "out", "overwrite": True}
    plug_in(speed=2)
    (row,) = vm.validate("counting", circuits=["outer"], jobs=2, **options).to_dict("records")
    assert row["model"] == 9 and not row["cause"]
    assert "own circuits: outer" in vm.open_result(options["out"]).summary["lead"]
    plug_in(speed=1)
    assert vm.validate("counting", circuits=["outer"], jobs=1, **options)["model"].tolist() == [4]
    with pytest.raises(vm.InputError, match="Name the protocols"):
        vm.validate(circuits=["outer"])

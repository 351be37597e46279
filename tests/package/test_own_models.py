"""A user's own circuit and protocol: the example, and the example with one mistake at a time."""

from pathlib import Path

import numpy as np
import pytest

import visuomotor as vm
from visuomotor.analysis.rates import epoch_windows, window_rates
from visuomotor.protocols.runner import registry

SOURCE = (Path(__file__).parents[2] / "examples" / "centre_out.py").read_text()


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_PROTOCOLS", {"reach-in-depth": registry._PROTOCOLS["reach-in-depth"]})

    def load(source):
        (tmp_path / "mine.py").write_text(source)
        registry.load_plugins([tmp_path / "mine.py"])

    return load


def test_the_example_is_short_and_needs_only_public_names():
    assert len(SOURCE.splitlines()) < 80 and "from visuomotor" not in SOURCE


def test_the_examples_rates_follow_its_equations(plug_in):
    plug_in(SOURCE.replace("rng.uniform(0, 2 * np.pi, CELLS)", "np.pi / 2"))
    changes = {"protocol.repeats": 2, "protocol.directions": [0, 90, 270], "circuit.cosine.spread": 0}
    recording = vm.run("centre-out", set=changes | {"electrode.units": 100}, backend="numpy", jobs=1)
    windows = epoch_windows(recording, vm.Epoch())
    direction = recording.trials["direction"].to_numpy()[windows.trial]
    for angle, expected in {0: 20, 90: 20 * np.e, 270: 20 / np.e}.items():
        # Four standard errors of a Poisson rate from 80 unit-seconds.
        rate = window_rates(windows)[direction == angle].mean()
        assert rate == pytest.approx(expected, abs=4 * (expected / 80) ** 0.5)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("/ tau : 1", "/ tua : 1", '"tua" could not be resolved'),
        ("- v) / tau", "- v / tau", "never closed"),
        ("/ tau : 1", ": 1", "Inconsistent units in differential equation defining variable 'v'"),
        ('unit="Hz"', 'unit="mV"', "Inconsistent units"),
        ('unit="Hz"', 'unit="herz"', r"mine.py, line \d+: .*unknown unit 'herz'"),
        ("vm.param(0.03", "vm.param(30", "CosineCells.Parameters.tau: outside its range"),
        ('{"direction": np', '{"directon": np', "Unknown port 'directon'. Did you mean 'direction'"),
        ('"cells.direction"', '"cells.directon"', "Did you mean 'cells.direction'"),
        ('vm.Port("cells.target_on", ', '("cells.target_on", ', "ports must return a dict of vm.Port"),
        ("def inputs", "def input", "CentreOut must define `inputs`"),
        ("def blueprint", "def network", "CosineCells must define `blueprint`"),
        ("def populations", "def population", "CosineCells must define `populations`"),
        ("(cells,)", "cells", "a tuple of parts"),
        ('vm.Population("cells"', 'vm.Population("cell"', "Unknown group 'cell'"),
        ("range(CELLS)", "range(CELLS + 1)", r"within range\(100\)"),
        (', threshold="rand() < rate * dt"', "", "cannot spike"),
        (", stop_time=0.4", "", "no column 'stop_time'"),
        ("stop_time=0.4", 'stop_time="400 ms"', "a number of seconds"),
        ("times >= -0.1", "[0, 1]", r"'target_on' the shape \(2,\) for 70 times"),
        ('("condition",)', '("condition")', "conditions must be a tuple"),
        ("circuits =", "circuit =", "names no circuit"),
        ('name = "cosine"', "", "CosineCells has no name"),
        ("Parameters(vm.TrialProtocol.Parameters)", "Parameters", "must extend"),
        ("@vm.register", "", "needs @vm.register"),
        ("def ports(self):", "def ports(self)", r"SyntaxError.*line \d+"),
    ],
)
def test_a_mistake_is_named(plug_in, right, wrong, message):
    assert right in SOURCE
    with pytest.raises(vm.VisuomotorError, match=message):
        plug_in(SOURCE.replace(right, wrong, 1))
        vm.run("centre-out", set={"protocol.repeats": 1, "protocol.directions": 0}, backend="numpy", jobs=1)

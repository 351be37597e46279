"""`validate` on a protocol whose values are known: each seed gives the seed itself."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import visuomotor as vm
from visuomotor.core.errors import SimulationError
from visuomotor.protocols.runner.rig import Rig
from visuomotor.reporting.markdown import escaped


def value(recording):
    return recording.trials["value"].iloc[0]


SEED = vm.Finding("seed", "The <b>seed</b> | itself.", 2.0, "Nobody", "built-in", (1.5, 3), value)


class Echo(vm.Protocol):
    """Its one trial holds the seed."""

    name = "echo"
    has_electrode = False

    class Parameters(vm.Protocol.Parameters):
        shift: float = vm.param(0.0, "Added to the seed", range=(0, 100))

    def run(self, rig):
        trials = {"start_time": [0.0], "stop_time": 1.0, "value": rig.settings.seed + self.parameters.shift}
        return vm.Recording.from_trains([], [], trials=pd.DataFrame(trials))

    def findings(self):
        shifted = ({"protocol.shift": 10},)
        return [SEED, replace(SEED, name="shifted", runs=shifted, seeds=2, cause="It is shifted.")]


class Diverging(Echo):
    name = "diverging"

    def run(self, rig):
        raise SimulationError("It diverged.")


@pytest.fixture
def performed(monkeypatch):
    """The seed of each run."""
    seeds, perform = [], Rig.perform
    monkeypatch.setattr(Rig, "perform", lambda rig: seeds.append(rig.settings.seed) or perform(rig))
    return seeds


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_finding_has_its_mean_spread_and_cause(jobs, tmp_path):
    table = vm.validate(Echo, seed=1, jobs=jobs, out=tmp_path).set_index("name")
    assert table["values"].tolist() == [[1, 2, 3], [11, 12]]
    assert table.loc["seed", ["model", "sd", "seeds_inside", "passed", "cause"]].tolist() == [
        2,
        1,
        2,
        True,
        "",
    ]
    assert table.loc["shifted", ["passed", "cause"]].tolist() == [False, "It is shifted."]
    for page in ("report.html", "findings.md"):
        text = (tmp_path / page).read_text()
        assert "Cause: It is shifted." in text and "1 of 2 findings" in text and "<b>" not in text


def test_a_cause_is_not_given_for_other_parameters():
    assert set(vm.validate(Echo, seed=1, jobs=1, set={"protocol.shift": 1})["cause"]) == {""}


def test_a_stopped_validation_goes_on(tmp_path, performed, monkeypatch):
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        perform = Rig.perform

        def stop_at_third_seed(rig):
            if rig.settings.seed == 3:
                raise KeyboardInterrupt
            return perform(rig)

        patched.setattr(Rig, "perform", stop_at_third_seed)
        vm.validate(Echo, seed=1, jobs=1, out=tmp_path)
    table = vm.validate(Echo, seed=1, jobs=1, out=tmp_path)
    assert performed == [1, 1, 2, 2, 3]
    assert table["values"].tolist() == [[1, 2, 3], [11, 12]]


def test_another_validation_does_not_replace_it_unasked(tmp_path):
    vm.validate(Echo, seed=1, jobs=1, out=tmp_path)
    with pytest.raises(vm.InputError, match="already holds a result"):
        vm.validate(Echo, seed=5, jobs=1, out=tmp_path)
    vm.validate(Echo, seed=5, jobs=1, out=tmp_path, overwrite=True)
    assert json.loads((tmp_path / "summary.json").read_text())["findings"][0]["model"] == 6


def test_a_failed_simulation_fails_its_own_findings_and_is_tried_again(tmp_path, performed):
    for _ in range(2):
        performed.clear()
        table = vm.validate(Diverging, Echo, seed=1, jobs=1, out=tmp_path)
        assert table["passed"].tolist() == [False, False, True, False]
        assert table["note"].tolist() == ["It diverged.", "It diverged.", "", ""]
    assert performed == [1, 2, 3]
    assert (tmp_path / "findings.md").read_text().count("| not measured |") == 2


def test_text_stays_text_in_markdown():
    assert escaped("a|b *c* [d](e) _f_ g_h <i>\nj") == r"a\|b \*c\* \[d\](e) \_f\_ g_h &lt;i&gt; j"

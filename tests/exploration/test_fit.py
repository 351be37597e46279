import json
import shutil
from math import inf
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import visuomotor as vm
from visuomotor.exploration.objective import finding_loss
from visuomotor.exploration.runs import Exploration
from visuomotor.exploration.space import Space
from visuomotor.exploration.spec import FitSpec, Search, SweepSpec
from visuomotor.exploration.targets import TrialTarget
from visuomotor.recordings.saving import save

EXAMPLES = Path(__file__).parents[2] / "examples" / "sweeps"


@pytest.fixture
def responses(tmp_path):
    made = vm.run("line", set={"protocol.gain": 3, "protocol.bias": -2, "protocol.sd": 0.5}, seed=7)
    made.trials[["stimulus", "response"]].to_csv(tmp_path / "trials.csv", index=False)
    return made


def line(tmp_path, evaluations, **ranges):
    search = {"evaluations": evaluations}
    return {
        "protocol": "line",
        "data": {"file": tmp_path / "trials.csv"},
        "ranges": {"protocol": ranges},
        "search": search,
    }


def test_a_table_of_trials_gives_least_squares_and_the_fit_resumes(tmp_path, responses):
    spec = line(tmp_path, 500, gain={"low": 0.1, "high": 10, "scale": "log"}, bias=[-5, 5], sd=[0.1, 3])
    out, state = tmp_path / "out", np.random.get_state()[1].copy()  # noqa: NPY002
    fitted = vm.fit(spec, out=out, jobs=1)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002

    target = TrialTarget(responses).split(Search())
    seen, unseen = target.data.trials, target.held_out.trials
    assert unseen["stimulus"].value_counts().tolist() == [60] * 5 and len(seen) == 700
    slope, intercept = np.polyfit(seen["stimulus"], seen["response"], 1)
    sd = np.std(seen["response"] - slope * seen["stimulus"] - intercept)
    np.testing.assert_allclose(fitted["best"], [slope, intercept, sd], rtol=0.005)
    assert fitted["constrained"].all()
    summary = json.loads((out / "summary.json").read_text())
    expected = stats.norm.logpdf(unseen["response"], slope * unseen["stimulus"] + intercept, sd).sum()
    assert summary["held_out_log_likelihood"] == pytest.approx(expected, abs=0.5)
    again = vm.run(out / "run.toml").provenance
    assert (
        again["fitted_to"] == ["trials.csv"] and fitted.attrs["best"].items() <= again["parameters"].items()
    )

    # As a kill in the middle of a line leaves it.
    unbroken = pd.read_csv(out / "results.csv").drop(columns="elapsed_s")
    (log,) = out.glob("finished-runs/*")
    log.write_bytes(log.read_bytes()[: log.stat().st_size // 2])
    resumed = vm.fit(spec, out=out, jobs=2)
    assert 0 < resumed.attrs["runs_made"] < 0.6 * fitted.attrs["runs_made"]
    pd.testing.assert_frame_equal(resumed, fitted, check_exact=True)
    pd.testing.assert_frame_equal(pd.read_csv(out / "results.csv").drop(columns="elapsed_s"), unbroken)


def test_it_says_what_the_data_do_not_constrain(tmp_path, responses):
    spec = line(tmp_path, 700, gain=[0.5, 5], scale=[0.5, 5], idle=[0, 1], bias=[-5, 5], sd=[0.8, 3])
    assert vm.fit(spec, jobs=1)["constraint"].tolist() == [
        "trades off with protocol.scale",
        "trades off with protocol.gain",
        "unconstrained",
        "constrained",
        "at a bound",
    ]


def test_one_parameter_is_fitted_to_findings_past_failing_points(tmp_path):
    spec = {
        "protocol": "ishigami",
        "set": {"protocol.z": 3, "protocol.fault": "diverge", "protocol.beyond": 1},
        "ranges": {"protocol.x": [-1.5, 1.5]},
        "search": {"evaluations": 100},
    }
    assert vm.fit(spec, out=tmp_path, jobs=1)["best"][0] == pytest.approx(np.arcsin(5 / 9.1), abs=0.01)
    (finding,) = json.loads((tmp_path / "summary.json").read_text())["findings"]
    assert (finding["passed"], finding["role"]) == (True, "fitted")
    assert "failed" in set(pd.read_csv(tmp_path / "results.csv")["status"])


def test_a_recording_is_fitted_on_some_units_and_tested_on_the_others(tmp_path):
    known = {"protocol.rate": 25, "protocol.shape": 3}
    save(vm.run("gamma", set=known | {"electrode.units": 40}, seed=9), tmp_path / "monkey.nwb")
    spec = {
        "protocol": "gamma",
        "set": {"electrode.units": 20},
        "data": {"file": tmp_path / "monkey.nwb", "measures": ["Firing rate", "LV"]},
        "ranges": {"protocol.rate": [2, 50], "protocol.shape": {"low": 0.5, "high": 8, "scale": "log"}},
        "search": {"evaluations": 100, "fresh_seeds": 2},
    }
    fitted = vm.fit(spec, out=tmp_path / "out", jobs=1)
    assert fitted.attrs["best"] == pytest.approx(known, rel=0.1)
    match = fitted.attrs["match"][0]
    assert match["data"] == "held out" and match["best"] < match["start"] / 10
    assert "saw 28 units, and 12 were held out" in (tmp_path / "out" / "report.html").read_text()

    swept = {key: spec[key] for key in ("protocol", "set", "data")} | {"grid": {"protocol.rate": [0.001, 12]}}
    silent, row = vm.sweep(swept, jobs=1).to_dict("records")
    single = vm.run("gamma", set={"electrode.units": 20, "protocol.rate": 12}, seed=1)
    assert row["distance.LV"] == vm.distances(single, vm.load(tmp_path / "monkey.nwb"))["LV"]
    assert np.isnan(silent["distance"])

    spec["data"]["measures"] = ["Firing rat"]
    with pytest.raises(vm.InputError, match="Did you mean 'Firing rate'"):
        vm.fit(spec)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"ranges": {}}, "needs .ranges."),
        ({}, "nothing to fit"),
        ({"grid": {}}, "unknown key 'grid'"),
        ({"data": {"file": "missing.csv"}}, "missing.csv"),
        ({"data": {"file": "a.csv"}, "findings": "all"}, "not to both"),
        ({"search": {"held_out_share": 1}}, "held_out_share"),
    ],
)
def test_a_bad_fit_is_refused(spec, message):
    with pytest.raises(vm.InputError, match=message):
        vm.fit({"protocol": "line", "ranges": {"protocol.gain": [1, 2]}, **spec})


def test_units_cannot_be_held_out_of_behaviour(tmp_path, responses):
    with pytest.raises(vm.InputError, match="0 units, too few"):
        vm.fit(line(tmp_path, 10, gain=[1, 2]) | {"search": {"hold_out": "units"}})


def test_a_fit_in_which_every_run_fails_says_why():
    with pytest.raises(vm.SimulationError, match="It diverged"):
        vm.fit(
            {"protocol": "ishigami", "set": {"protocol.fault": "diverge"}, "ranges": {"protocol.x": [0, 1]}},
            jobs=1,
        )


@given(
    st.sampled_from([(1, 3), (1, inf), (-inf, 0), (2, 2)]),
    st.sampled_from([1.5, 7, "words"]),
    st.integers(-40, 40),
)
def test_a_finding_holds_where_its_loss_is_at_most_one(accept, published, tenths):
    finding = vm.Finding("a", "", published, "", "fitted", accept, float)
    assert (finding_loss(finding, tenths / 10) <= 1) == (accept[0] <= tenths / 10 <= accept[1])


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(EXAMPLES.parent, tmp_path / "examples") / "sweeps"


@pytest.mark.parametrize("name", ["units", "sensitivity", "power", "findings", "recover", "pmd-choice"])
def test_the_examples_name_real_parameters_and_findings(name):
    path = EXAMPLES / f"{name}.toml"
    spec = (FitSpec if "[search]" in path.read_text() else SweepSpec).of(path)
    exploration = Exploration(spec.model_copy(update={"data": None}), Space(spec, getattr(spec, "grid", {})))
    assert spec.findings is None or [each.name for each in exploration.findings] == spec.findings


@pytest.mark.slow
def test_three_known_parameters_are_recovered_from_synthetic_spikes(examples, tmp_path):
    known = vm.run(examples / "known.toml", out=tmp_path / "results" / "known").provenance["parameters"]
    best = vm.fit(examples / "recover.toml").attrs["best"]
    assert len(best) == 3 and best == pytest.approx({name: known[name] for name in best}, rel=0.1)


@pytest.mark.slow
def test_a_fit_to_pmd_halves_the_held_out_distance(examples, real_data):
    (examples / "pmd-choice").symlink_to(real_data / "pmd-choice")
    match = vm.fit(examples / "pmd-choice.toml").attrs["match"][0]
    assert match["data"] == "held out" and match["best"] < match["start"] / 2

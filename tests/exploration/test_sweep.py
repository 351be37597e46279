import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import visuomotor as vm
from visuomotor.commands.run import findings_of
from visuomotor.exploration.design import Design
from visuomotor.exploration.dry_run import compiles
from visuomotor.exploration.space import Axis
from visuomotor.exploration.spec import SweepSpec
from visuomotor.protocols.runner.registry import find_protocol, protocol_names
from visuomotor.protocols.runner.settings import Settings


def points(**spec):
    return pd.DataFrame(Design(SweepSpec.of({"protocol": "ishigami", **spec})).points())


def assert_row_is_a_run(row, name, values):
    recording = vm.run(name, set=values, seed=row["seed"], jobs=1)
    protocol = Settings.of(find_protocol(name)).updated(values).protocol()
    found = {each["name"]: each["model"] for each in findings_of(protocol, recording)}
    expected = protocol.measures(recording) | found
    assert row["status"] == "ok", row["reason"]
    np.testing.assert_array_equal(row[list(expected)].to_numpy(float), list(expected.values()))


def test_a_row_is_a_single_run_and_the_folder_is_complete(tmp_path):
    (tmp_path / "spec.toml").write_text(
        """
        protocol = "ishigami"
        seeds = [1, 2]
        keep_recordings = true
        findings = "all"
        [set]
        "protocol.noise" = 0.1
        protocol.pause = "1 ms"
        [grid]
        "protocol.x" = [0, 1]
        protocol.y = [0.5, 1.0]
        """
    )
    out = tmp_path / "out"
    table = vm.sweep(tmp_path / "spec.toml", out=out, jobs=2)
    assert list(table[["protocol.x", "protocol.y", "seed"]].itertuples(index=False, name=None)) == [
        (x, y, seed) for x in (0, 1) for y in (0.5, 1) for seed in (1, 2)
    ]
    for row in table.to_dict("records"):
        values = {name: row[name] for name in ("protocol.x", "protocol.y")} | {"protocol.noise": 0.1}
        single = vm.run("ishigami", set=values, seed=row["seed"]).trials["outcome"][0]
        assert (row["status"], row["near_five"], row["doubled"]) == ("ok", single, 2 * single)
        assert row["shift"] == pytest.approx(1)
        assert row["findings_passed"] == 1 + (4 <= single <= 6)
    assert vm.load(out / row["recording"]).trials["outcome"][0] == single
    written = pd.read_csv(out / "results.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(written, table, rtol=1e-14)
    assert "All 2 findings hold at 2 of 4 points" in (out / "report.html").read_text()
    assert {"findings-region.png", "heat-maps.png", "curves-protocol-x.png"} <= {
        path.name for path in out.glob("figures/*")
    }
    assert json.loads((out / "summary.json").read_text())["complete"]


@pytest.mark.parametrize("method", ["sobol", "latin-hypercube"])
def test_samples_fill_each_stratum_of_linear_log_and_whole_ranges(method):
    ranges = {"x": [-1, 3], "pause": {"low": "1 ms", "high": 10, "scale": "log"}, "count": [1, 4]}
    found = points(ranges={"protocol": ranges}, sample={"method": method, "points": 16})
    assert sorted(np.floor((found["protocol.x"] + 1) * 4)) == list(range(16))
    assert sorted(np.floor((np.log10(found["protocol.pause"]) + 3) * 4)) == list(range(16))
    assert sorted(found["protocol.count"]) == sorted([1, 2, 3, 4] * 4)


@pytest.mark.parametrize("method", ["sobol", "sensitivity"])
def test_more_points_start_with_the_same_ones(method):
    few, many = (
        points(ranges={"protocol.x": [0, 1]}, sample={"method": method, "points": n}) for n in (5, 16)
    )
    pd.testing.assert_frame_equal(few, many.head(len(few)))


@given(st.integers(1, 1000), st.integers(1, 1000), st.booleans(), st.booleans(), st.floats(0, 1))
def test_an_axis_stays_in_bounds_and_finds_its_values_again(low, width, log, whole, place):
    axis = Axis("a", low, low + width, log, whole)
    assert low <= (value := axis.value(place)) <= low + width
    assert math.isclose(axis.value(axis.place(value)), value, rel_tol=1e-9)


SAMPLE = {"sample": {"points": 4}}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"grid": {"protocol.nois": [1]}}, "Did you mean 'protocol.noise'"),
        ({"gird": {}}, "Did you mean 'grid'"),
        ({"protocol": "ishigam"}, "Did you mean 'ishigami'"),
        ({"protocol": 3}, "name the protocol"),
        ({"findings": ["near_fiv"]}, "Did you mean 'near_five'"),
        ({"grid": {"protocol.x": [0, 9, 1]}}, "protocol.x = 9: outside its range"),
        ({"grid": {"protocol.x": ["__import__('os')"]}}, "protocol.x"),
        ({"grid": {"protocol.x": []}}, "no values"),
        ({"grid": {"protocol.pause": [0.02, "20 ms"]}}, "twice"),
        ({"grid": {"protocol.x": [1]}, "set": {"protocol.x": 1}}, "more than one"),
        ({"grid": {"protocol.count": range(2000)}, "seeds": {"count": 2000}}, "the limit is"),
        ({"seeds": 3}, "give a list"),
        ({"seeds": [1, 1]}, "twice"),
        ({"seeds": [-1]}, "seeds"),
        ({"time_limit": 0}, "time_limit"),
        ({"ranges": {"protocol.x": [0, 1]}}, "go together"),
        ({"ranges": {"protocol.x": [1, 0]}, **SAMPLE}, "must rise"),
        ({"ranges": {"protocol.x": [0, 9]}, **SAMPLE}, "outside its range"),
        ({"ranges": {"protocol.x": [0, 1, 2]}, **SAMPLE}, "needs .low, high."),
        ({"ranges": {"protocol.x": {"low": 0, "high": 1, "scale": "log"}}, **SAMPLE}, "above 0"),
        ({"ranges": {"protocol.fault": ["bug", "hang"]}, **SAMPLE}, "not a single number"),
        ({"data": {"file": "x.csv"}}, "takes no .data."),
        ({"power": {}}, "needs a protocol with units"),
        ({"protocol": "gamma", "power": {}}, "something to detect"),
        (
            {"protocol": "gamma", "power": {}, "set": {"protocol.perturbation.populations": "a"}},
            "control trials",
        ),
        (
            {
                "protocol": "reach-in-depth",
                "findings": [],
                "grid": {"electrode.populations": ["v6a", "inhibtory"]},
            },
            "Did you mean 'inhibitory'",
        ),
    ],
)
def test_a_bad_spec_is_refused_before_anything_runs(spec, message, tmp_path, tally):
    with pytest.raises(vm.InputError, match=message):
        vm.sweep({"protocol": "ishigami", **spec}, out=tmp_path / "out")
    assert not tally() and not (tmp_path / "out").exists()


def test_a_protocols_name_is_no_spec_and_recordings_need_a_folder():
    with pytest.raises(vm.InputError, match="Give a TOML file"):
        vm.sweep("ishigami")
    with pytest.raises(vm.InputError, match="needs `out`"):
        vm.sweep({"protocol": "ishigami", "keep_recordings": True})


def test_a_value_that_needs_another_swept_one_is_accepted():
    spec = {
        "set": {"protocol.perturbation.gain": 0.5},
        "grid": {"protocol.perturbation.populations": ["a", ["a", "b"]]},
    }
    assert points(protocol="gamma", **spec).iloc[:, 0].tolist() == [["a"], ["a", "b"]]


def test_the_reach_task_gives_a_single_runs_row_and_counts_its_compiles(tmp_path):
    small = {"protocol.repeats": 2, "protocol.fixation": [0.6, 0.7], "protocol.versions": [0, 15]}
    spec = {
        "protocol": "reach-in-depth",
        "set": small,
        "grid": {"electrode.units": [20], "circuit.v6a.softness": [4, 5]},
    }
    values = small | {"electrode.units": 20, "circuit.v6a.softness": 5}
    assert_row_is_a_run(vm.sweep(spec, jobs=1).iloc[1], "reach-in-depth", values)

    assert compiles(Design(SweepSpec.of(spec))) == (1, 0)
    spec["grid"]["circuit.v6a.neurons"] = [1000, 77, 78]
    assert compiles(Design(SweepSpec.of(spec))) == (3, 2)


@pytest.mark.slow
@pytest.mark.parametrize("name", protocol_names())
def test_every_protocol_gives_a_single_runs_row(name):
    assert_row_is_a_run(
        vm.sweep({"protocol": name, "set": find_protocol(name).quick}).iloc[0],
        name,
        find_protocol(name).quick,
    )

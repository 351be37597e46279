"""`analyze`, `compare` and `convert` as a user meets them."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import visuomotor as vm
from visuomotor.analysis.report.sections import Plot, ReportTable
from visuomotor.analysis.tuning import tuning
from visuomotor.cli import app
from visuomotor.recordings.recording import Signal
from visuomotor.recordings.saving import save

HOSTILE = "=$\\frac{$<script>"


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def skipped(analysis):
    tables = [each.parts[0].frame for each in analysis.sections if each.title == "Not analysed"]
    return dict(tables[0].to_numpy()) if tables else {}


def of_animal(recording, name):
    return replace(recording, units=recording.units.assign(animal=name))


def test_a_full_recording_gets_every_analysis_and_its_names_stay_text(make, tmp_path):
    toy = make(units=6)
    times = np.arange(0, 60, 0.005)
    field = Signal(np.random.default_rng(0).normal(size=(len(times), 1)), times, 200.0, "$", (HOSTILE,))
    trials = toy.trials.rename(columns={"depth": HOSTILE}).assign(perturbed=np.arange(90) % 3 == 0)
    units = toy.units.assign(unit=[f"{HOSTILE}{number}" for number in range(6)])
    full = replace(toy, trials=trials, units=units, conditions=(HOSTILE,), signals={HOSTILE: field})
    analysis = vm.analyze(full, out=tmp_path / "a folder")

    assert skipped(analysis) == {}
    assert all(any(isinstance(part, Plot) for part in each.parts) for each in analysis.sections[:-1])
    assert "<script>" not in (tmp_path / "a folder/report.html").read_text()
    assert pd.read_csv(tmp_path / "a folder/units.csv")["unit"][0] == f"'{HOSTILE}0"
    control = full.select(trials=~trials["perturbed"])
    np.testing.assert_array_equal(analysis.units[f"CUE_p_{HOSTILE}"], tuning(control, "CUE")[f"p_{HOSTILE}"])
    files = json.loads((tmp_path / "a folder/summary.json").read_text())["files"]
    assert {"recording.nwb", "trials.csv", "figures/decoding.png"} <= set(files)


def test_without_trials_the_rest_is_analysed_and_the_page_says_why(toy):
    bare = vm.Recording.from_trains([toy.spikes(unit) for unit in range(6)], toy.observed[:6])
    analysis = vm.analyze(bare)
    np.testing.assert_allclose(analysis.units["rate_hz"], np.diff(bare.spike_index) / 180)
    assert analysis.units[["lv", "fano"]].notna().all(axis=None)
    assert "no trial table" in skipped(analysis)["Decoding"] and "Correlations" not in skipped(analysis)
    with pytest.raises(vm.InputError, match="no trial table"):
        vm.analyze(bare, align="cue", window=(0, 1))
    assert vm.distances(bare, toy).index.str.contains("Tuned").sum() == 0


@pytest.mark.parametrize("kind", ["silent", "one trial a condition", "one unit and trial", "aborted"])
def test_poor_recordings_give_a_page_with_reasons(make, kind):
    toy = make(units=5, gain=1e-9 if kind == "silent" else 1, repeats=1 if kind.startswith("one") else 6)
    if kind == "aborted":
        toy.trials.loc[::3, "go_time"] = np.nan
        toy.trials.loc[::7, "depth"] = np.nan
    analysis = vm.analyze(toy.select([0], [0]) if kind == "one unit and trial" else toy)
    assert ("Tuning" in skipped(analysis)) == (kind != "aborted")
    assert all(reason.endswith(".") for reason in skipped(analysis).values())


def test_each_animal_is_also_shown_alone(make):
    pooled = vm.load([of_animal(make(1, 6), "F"), of_animal(make(2, 7, gain=4), "S")])
    alone = {each.title: each.parts[0] for each in vm.analyze(pooled, by=()).sections}
    assert (alone["Animal F"], alone["Animal S"]) == ("6 units and 90 trials.", "7 units and 90 trials.")
    cards = vm.compare(make(3, 20), pooled, same_task=False).by_animal
    assert [cards[animal].table["verdict"][0] == "different" for animal in "FS"] == [False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--align", "cu", "--window", 0, 1], "Unknown event 'cu'. Did you mean 'cue'"),
        (["--align", "cue", "--window", -100, 300], "outside the recorded time"),
        (["--align", "cue", "--window", 1, 0], "must start before it stops"),
        (["--epoch", "cue"], "Did you mean 'CUE'"),
        (["--by", "nothing"], "Unknown trial column 'nothing'"),
    ],
)
def test_bad_options_are_one_error_and_leave_nothing(toy_file, tmp_path, options, message):
    for arguments in (["analyze", toy_file], ["compare", toy_file, toy_file]):
        with pytest.raises(vm.InputError, match=message):
            command(*arguments, *options, "--out", tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def toy_file(make, tmp_path_factory):
    return save(make(units=12), tmp_path_factory.mktemp("files") / "toy model.nwb")


def test_compare_writes_a_folder_and_ranks_files(make, toy_file, tmp_path):
    regular, monkey = (
        save(make(1, 12, shape=6), tmp_path / "regular.nwb"),
        save(make(2, 12), tmp_path / "m.nwb"),
    )
    said = command("compare", regular, toy_file, monkey, "--epoch", "CUE", "--out", tmp_path / "out")
    assert "The closest is 'toy model'" in said and "itself a simulation" in said
    scorecard = pd.read_csv(tmp_path / "out/scorecard.csv").set_index(["model", "measure"])
    assert scorecard.loc[("regular", "LV"), "verdict"] == "different"
    assert scorecard[["effect", "low", "high", "margin", "distance", "ceiling"]].notna().all(axis=None)
    assert json.loads((tmp_path / "out/summary.json").read_text())["same_task"]


def test_another_task_gets_task_free_statistics_only(make, toy):
    for other in (make(1, 10, task="other"), replace(make(1, 10, task=None), conditions=("cue_time",))):
        found = vm.compare(toy, other)
        assert set(found.scorecard["group"]) == {"Single-unit statistics", "Spread across units"}
        assert "Only task-free statistics" in found.lead


def test_a_labs_values_are_paired_in_order_and_its_missing_epochs_named(make, toy):
    monkey = make(1, 10)
    trials = monkey.trials.assign(depth=monkey.trials["depth"] - 0.9).drop(columns="go_time")
    monkey = replace(monkey, trials=trials, provenance={"protocol": "toy", "source": "F.h5"})
    found = vm.compare(replace(toy, provenance=toy.provenance | {"fitted_to": ["data/F.h5"]}), monkey)
    assert any("10 with 9.1" in note for note in found.card.matching.notes)
    assert set(found.not_compared) == {"Epoch CUE", "Epoch GO", "Geometry in REST"}
    assert "the very data" in found.warnings[0]
    rules = next(each for each in found.sections if each.title == "Method").parts[0]
    assert isinstance(rules, ReportTable) and rules.frame["included"].tolist() == [40, 10]


def test_too_few_units_and_coarse_bins_are_not_compared(toy):
    assert set(vm.compare(toy, toy.select([0, 1]), same_task=False).scorecard["verdict"]) == {"not compared"}
    rows = vm.compare(toy, replace(toy, resolution=0.02), same_task=False).scorecard.set_index("measure")
    assert "20 ms" in rows.loc["LV", "reason"] and rows.loc["Firing rate", "verdict"] == "equivalent"


def test_distances_grow_with_the_fault(make, toy):
    found = [vm.distances(make(gain=gain), toy, ["Firing rate", "Decoding"]) for gain in (1, 1.5, 3)]
    assert len(found[0]) == 3 and found[0]["Firing rate"] == 0
    assert [each["Firing rate"] for each in found[1:]] == pytest.approx([1, np.log(3) / np.log(1.5)], abs=0.4)
    with pytest.raises(vm.InputError, match="Did you mean 'Firing rate'"):
        vm.distances(toy, toy, ["firing rat"])


def test_convert_writes_what_loads_again(toy_file, tmp_path):
    assert "12 units, 90 trials" in command("convert", toy_file, tmp_path / "toy.csv")
    np.testing.assert_array_equal(vm.load(tmp_path / "toy.csv").spike_times, vm.load(toy_file).spike_times)


def test_the_maze_recordings_reference_values(real_data, toy_file, tmp_path):
    (maze,) = real_data.glob("mc-maze/*.nwb")
    command("analyze", maze, "--align", "move_onset", "--window", -0.1, 0.3, "--out", tmp_path / "monkey")
    units = pd.read_csv(tmp_path / "monkey/units.csv")
    assert len(units) == 107
    assert units.loc[:2, ["unit", "n_trials", "n_spikes", "rate_hz"]].to_numpy().tolist() == [
        [1011, 100, 70, 1.75],
        [1022, 100, 89, 2.225],
        [1031, 100, 25, 0.625],
    ]
    vm.compare(toy_file, maze, align=["cue", "move_onset"], window=(0, 0.3)).report(tmp_path / "page.html")
    assert "Only task-free statistics are compared" in (tmp_path / "page.html").read_text()


def test_the_other_recordings_reference_values(real_data, request):
    maps = request.config.rootpath / "examples/maps"
    reaches = vm.analyze(real_data / "datahigh/ex1_spikecounts.mat", map=maps / "datahigh.toml").units
    assert (reaches.filter(like="p_condition") < 0.05).to_numpy().sum() == 61
    riehle = vm.analyze(
        real_data / "riehle/winny131_23.gdf", map=maps / "riehle.toml", align="cue", window=(0, 0.6)
    )
    assert riehle.units["n_spikes"].tolist() == [2128, 1217]
    choices = vm.analyze(
        real_data / "pmd-choice", map=maps / "pmd-choice.toml", align="stim_onset", window=(0, 0.3)
    )
    assert choices.units["n_spikes"][:3].tolist() == [3820, 10857, 8092]

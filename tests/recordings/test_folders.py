import logging
import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import visuomotor as vm
from tests.recordings.test_layouts import cell_of_times, truth
from visuomotor.cli import app
from visuomotor.recordings.files import input_files


def write_day(folder, spikes, trials, seed, sides=("left", "right")):
    rng = np.random.default_rng(seed)
    folder.mkdir(exist_ok=True)
    table = pd.DataFrame({"unit": rng.integers(2, size=400), "time_s": 30 * rng.random(400)})
    table.to_csv(folder / spikes, index=False)
    start = 3.0 * np.arange(10)
    pd.DataFrame({"start": start, "stop": start + 2, "condition": np.resize(sides, 10)}).to_csv(
        folder / trials, index=False
    )


@pytest.fixture
def data(tmp_path):
    write_day(tmp_path / "data", "Day1_Spikes.csv", "Day1_Trials.csv", 1)
    write_day(tmp_path / "data", "spike_times-day2.csv", "day2 trials.tsv", 2, ("Left", "Right"))
    return tmp_path / "data"


def size(recording):
    return len(recording.units), len(recording.trials), recording.trials.condition.nunique()


def test_trials_are_found_and_labels_joined_in_any_letter_case(data):
    (data / "notes.docx").touch()
    recording = vm.load(data)
    assert size(recording) == (4, 20, 2)
    assert "Left out the file: notes.docx." in recording.provenance["notes"]
    assert {each.name for each in input_files(data)} == {each.name for each in data.glob("*.?sv")}


def test_a_table_of_trials_that_fits_no_recording_is_asked_about(data):
    (data / "Day1_Trials.csv").rename(data / "monday_trials.csv")
    with pytest.raises(vm.InputError, match="which recording has the trials of monday_trials.csv") as refusal:
        vm.load(data)
    assert size(vm.load(data, map=tomllib.loads("\n".join(refusal.value.lines)))) == (4, 20, 2)


def test_a_result_inside_the_folder_is_not_pooled(data):
    vm.save(vm.load(data), data / "analysis/recording.nwb")
    (data / "analysis/summary.json").write_text('{"format_version": 1, "files": [], "source": "data"}')
    recording = vm.load(data)
    assert size(recording) == (4, 20, 2)
    assert "Left out the file (a result): analysis." in recording.provenance["notes"]


@pytest.mark.parametrize("copy", ["a.nwb", "recording.nwb", "all_spikes.csv", "a.nix", "a.mat"])
@pytest.mark.parametrize("whole", [True, False])
def test_a_converted_copy_counts_once(data, copy, whole):
    original = [data] if whole else [data / "Day1_Spikes.csv"]
    vm.convert(original, data / copy, trials=None if whole else data / "Day1_Trials.csv")
    recording = vm.load(data)
    assert size(recording) == (4, 20, 2)
    assert any(note.startswith("Left out") and copy in note for note in recording.provenance["notes"])


def test_a_plain_copy_counts_once_and_a_partial_one_is_refused(data):
    shutil.copy(data / "Day1_Spikes.csv", data / "Day3_Spikes.csv")
    shutil.copy(data / "Day1_Trials.csv", data / "Day3_Trials.csv")
    assert size(vm.load(data)) == (4, 20, 2)
    assert size(vm.load(data, map={"confirm": "copies"})) == (6, 30, 2)
    vm.convert(data, data / "pool.nwb")
    (data / "spike_times-day2.csv").unlink()
    with pytest.raises(vm.InputError, match="pool.nwb: 2 of its units are also in Day1_Spikes.csv"):
        vm.load(data)


def test_reading_logs_its_notes(data, caplog):
    with caplog.at_level(logging.INFO, "visuomotor"):
        recording = vm.load(data)
    assert caplog.messages == [f"Note: {note}" for note in recording.provenance["notes"]] != []


def test_inspect_says_what_each_column_becomes(data):
    found = vm.inspect(data / "Day1_Spikes.csv", trials=data / "Day1_Trials.csv")
    fates = found.contents.set_index("name").read_as
    assert (fates["time_s"], fates["stop"]) == ("spike times", "the event stop")
    assert "2 units, 10 trials, 400 spikes" in repr(found) and tomllib.loads(found.mapping) == {"epochs": {}}


def test_inspect_writes_a_first_mapping_and_replaces_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, _ = cell_of_times(truth(1), tmp_path)
    shown = CliRunner().invoke(app, ["inspect", str(path)]).output
    assert "info.go_time" in shown and "cannot be read yet" in shown
    draft = (tmp_path / "a.toml").read_text()
    assert '# spike_times = "S{trial, unit}"' in draft and '# trials = "info"' in draft
    assert vm.inspect(path, map=tmp_path / "a.toml").refusal in vm.inspect(path).refusal
    (tmp_path / "a.toml").write_text("mine")
    assert "a.toml exists" in CliRunner().invoke(app, ["inspect", str(path)]).output
    with pytest.raises(vm.InputError, match="exists already"):
        vm.inspect(path, out=tmp_path / "a.toml")
    assert (tmp_path / "a.toml").read_text() == "mine"


def test_a_message_about_a_wide_table_fits_on_a_screen(tmp_path):
    pd.DataFrame(np.eye(3, 2000, dtype=int)).add_prefix("time.").to_csv(tmp_path / "a.csv", index=False)
    found = vm.inspect(tmp_path / "a.csv")
    assert 'spike_counts = "time.*(trial, bin)"' in found.refusal and len(repr(found)) < 2000

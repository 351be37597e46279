"""Values that were computed from the published files with plain NumPy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway

from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import load
from visuomotor.recordings.saving import save

MAPS = Path(__file__).parents[2] / "examples" / "maps"


def counts(recording, epoch):
    """Units × trials."""
    windows = recording.windows(epoch)
    assert windows.valid.all()
    return (windows.last - windows.first).reshape(len(recording.units), -1)


def test_mc_maze(real_data):
    recording = load(real_data / "mc-maze")
    assert (len(recording.units), len(recording.trials), len(recording.spike_times)) == (107, 100, 32_897)
    np.testing.assert_allclose(recording.trials.stop_time - recording.trials.start_time, 0.7)
    assert recording.conditions == ()
    assert recording.provenance["source"] == "sub-Jenkins_ses-small_desc-test_ecephys.nwb"
    assert list(recording.units.unit[:3]) == [1011, 1022, 1031]
    spikes = counts(recording, Epoch.around("move_onset", -0.1, 0.3))[:3]
    assert list(spikes.sum(axis=1)) == [70, 89, 25]
    np.testing.assert_allclose(spikes.mean(axis=1) / 0.4, [1.75, 2.225, 0.625])


def test_riehle(real_data):
    recording = load(real_data / "riehle/winny131_23.gdf", map=MAPS / "riehle.toml")
    trials = recording.trials
    assert list(recording.units.unit) == [2, 3]
    assert list(np.diff(recording.spike_index)) == [11_737, 8_307]
    assert trials.groupby("delay_ms").size().to_dict() == {600: 30, 900: 34, 1200: 28, 1500: 36}
    np.testing.assert_allclose(trials.go_time - trials.cue_time, trials.delay_ms / 1000, atol=0.02)
    assert list(counts(recording, Epoch.around("cue", 0, 0.6)).sum(axis=1)) == [2_128, 1_217]
    assert (trials.move_on_time - trials.go_time).mean() == pytest.approx(0.33175, abs=5e-6)
    # The file has no spikes between trials, which must not count as silence.
    assert len(recording.observed[0]) == 128


def test_datahigh(real_data):
    recording = load(real_data / "datahigh/ex1_spikecounts.mat", map=MAPS / "datahigh.toml")
    condition = recording.trials.condition
    assert (len(recording.units), len(recording.spike_times), recording.resolution) == (61, 50_353, 0.001)
    assert list(condition.value_counts()) == [30] * 7
    np.testing.assert_allclose(recording.trials.stop_time - recording.trials.start_time, 0.4)
    spikes = counts(recording, Epoch())
    assert list(spikes.sum(axis=1)[:3]) == [712, 801, 491]
    groups = [spikes[:, condition == name] for name in sorted(set(condition))]
    assert (f_oneway(*groups, axis=1).pvalue < 0.05).all()
    rates = [10.4167, 8.1667, 7.5833, 6.1667, 6.9167, 8.8333, 11.25]
    np.testing.assert_allclose([group[0].mean() / 0.4 for group in groups], rates, atol=5e-5)


def test_pmd_choice(real_data, tmp_path):
    folder = real_data / "pmd-choice"
    loaded = load(folder / "spikes.csv", trials=folder / "trials.csv", map=MAPS / "pmd-choice.toml")
    for recording in (loaded, load(save(loaded, tmp_path / "pmd.nwb"))):
        assert (len(recording.units), len(recording.trials), len(recording.spike_times)) == (
            14,
            1056,
            845_975,
        )
        assert counts(recording, Epoch()).sum() == 845_975
        spikes = counts(recording, Epoch.around("stim_onset", 0, 0.3))
        assert list(spikes.sum(axis=1)[:3]) == [3_820, 10_857, 8_092]
        trials = recording.trials
        np.testing.assert_allclose(trials.response_time - trials.stim_onset_time, trials.RT)


def test_the_synthetic_file_in_the_bologna_layout(real_data):
    recording = load(real_data / "fattori-layout-synthetic/SintData_example.mat", map=MAPS / "fattori.toml")
    assert list(counts(recording, Epoch()).sum(axis=1)) == [85_402, 80_960, 81_031]
    assert recording.events == ["start", "stop", "marker_2"]
    assert recording.provenance["protocol"] == "reach-in-depth"
    for own in recording.unit_trials:
        assert list(recording.trials.iloc[own].groupby(["vergence", "version"]).size()) == [10] * 9


@pytest.mark.parametrize(
    ("file", "key"),
    [
        ("riehle/winny131_23.gdf", "time_unit"),
        ("datahigh/ex1_spikecounts.mat", "bin_width"),
        ("fattori-layout-synthetic/SintData_example.mat", "time_unit"),
        ("pmd-choice", "stop"),
    ],
)
def test_without_a_mapping_the_message_shows_one(real_data, file, key):
    with pytest.raises(InputError, match=f"(?s)--map.*{key} = "):
        load(real_data / file)


def totals(recording, event, start, stop):
    """Each unit's spikes in a window, whatever trials it has."""
    windows = recording.windows(Epoch.around(event, start, stop))
    assert windows.valid.all()
    return np.bincount(windows.unit, windows.last - windows.first)


def test_zhang_desimone(real_data):
    folder, mapping = real_data / "zhang-desimone", MAPS / "zhang-desimone.toml"
    recording = load(folder / "rasters", map=mapping)
    assert (len(recording.units), len(recording.spike_times)) == (132, 603_003)
    assert {len(own) for own in recording.unit_trials} == {419, 420}
    assert list(totals(recording, "stimulus", 0.1, 0.5)[:3]) == [657, 845, 1574]
    sessions = recording.units.recording
    assert len({tuple(own) for own in recording.unit_trials}) == sessions.nunique() == 21
    windows = recording.windows(Epoch.around("stimulus", 0.1, 0.5))
    rows = pd.DataFrame({"unit": windows.unit, "count": windows.last - windows.first})
    rows["object"] = recording.trials.object.to_numpy()[windows.trial]
    p = [f_oneway(*own.groupby("object")["count"].agg(list)).pvalue for _, own in rows.groupby("unit")]
    assert sum(each < 0.05 for each in p) == 113
    wide = load(folder / "bp1001spk_01A_raster_data.csv", map=mapping)
    np.testing.assert_allclose(wide.spike_times, recording.spikes(0))
    assert list(wide.trials.object) == list(recording.trials.object[:420])


def test_park_prefrontal(real_data):
    path = real_data / "park-prefrontal/spikes_binary_directions_pref_null.mat"
    recording = load(path, map=MAPS / "park-prefrontal.toml")
    assert (len(recording.units), len(recording.spike_times), recording.resolution) == (319, 2_422_868, 0.05)
    assert list(totals(recording, "target", 0.5, 1)[:3]) == [7_213, 4_478, 2_465]
    assert sum(map(len, recording.unit_trials)) == len(recording.trials)


def test_two_step(real_data):
    recording = load(real_data / "two-step", map=MAPS / "two-step.toml")
    assert (len(recording.trials), len(recording.spike_times)) == (566, 1_001_760)
    assert recording.units.area.value_counts().to_dict() == {"DLPFC": 10, "Caudate": 13, "Putamen": 6}
    spikes = pd.Series(totals(recording, "reinforcer", 0, 0.5), recording.units.unit)
    assert list(spikes[[129, 130, 131]]) == [1_478, 1_792, 484]


def test_spynal(real_data):
    recording = load(real_data / "spynal/example_WM_data.mat", map=MAPS / "spynal.toml")
    assert (len(recording.trials), len(recording.spike_times)) == (40, 7_791)
    assert list(totals(recording, "sample_on", 0, 0.5)) == [369, 297]

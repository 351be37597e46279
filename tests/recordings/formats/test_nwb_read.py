"""Other labs' NWB, written with pynwb's own calls."""

import shutil
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest
from pynwb import NWBHDF5IO, NWBFile, TimeSeries

from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import load
from visuomotor.recordings.reading import building


@pytest.fixture(scope="module")
def lab_file(tmp_path_factory):
    file = NWBFile("a lab's", "id", datetime(2020, 1, 1, tzinfo=UTC))
    file.add_unit(id=12, spike_times=[2.5, 0.5, 1.5, 6.5], waveform_mean=np.ones(3))
    file.add_unit(id=5, spike_times=[], waveform_mean=np.ones(3))
    for name, ragged in {
        "GoCue": False,
        "rt": False,
        "reaction_time": False,
        "targets": True,
        "reward": True,
    }.items():
        file.add_trial_column(name, name, index=ragged)
    lfp = TimeSeries(
        name="lfp", data=np.int16([[1, 2]] * 4), unit="volts", conversion=0.5, offset=1.0, rate=2.0
    )
    file.add_trial(
        0.0,
        1.0,
        tags=["a"],
        timeseries=[lfp],
        GoCue=0.25,
        rt=300.0,
        reaction_time=0.3,
        targets=[1, 2],
        reward=[0.9],
    )
    file.add_trial(
        2.0,
        3.0,
        tags=["b"],
        timeseries=[lfp],
        GoCue=np.nan,
        rt=np.nan,
        reaction_time=0.4,
        targets=[3],
        reward=[],
    )
    file.add_acquisition(lfp)
    eye = TimeSeries(name="eye", data=[1.0, 2, 3, 4], unit="deg", timestamps=[0.0, 0.1, 0.2, 5.0])
    file.create_processing_module("behavior", "eyes").add(eye)
    file.add_invalid_time_interval(4.0, 5.0)
    path = tmp_path_factory.mktemp("lab") / "lab.nwb"
    with NWBHDF5IO(path, "w") as io:
        io.write(file)
    return path


def test_units_ragged_columns_and_signals(lab_file):
    recording = load(lab_file)
    assert (list(recording.units.unit), list(recording.spikes(0))) == ([12, 5], [0.5, 1.5, 2.5, 6.5])
    np.testing.assert_allclose(recording.observed[1], [[0, 4], [5, 6.5]], atol=1e-5)
    assert (list(recording.trials.targets), list(recording.trials.tags)) == (["[1, 2]", "[3]"], ["a", "b"])
    np.testing.assert_equal(list(recording.trials.reward), [0.9, np.nan])
    assert recording.events == ["start", "stop"]
    lfp, eye = recording.signals["lfp"], recording.signals["eye"]
    assert (list(lfp.values[0]), list(lfp.times), lfp.unit) == ([1.5, 2], [0, 0.5, 1, 1.5], "V")
    assert (eye.values.shape, eye.rate, eye.times[-1]) == ((4, 1), 10, 5)
    assert recording.provenance["source"] == "lab.nwb"


def test_the_mapping_names_events_and_epochs(lab_file):
    mapping = {
        "time_unit": "ms",
        "events": {"move": {"source": "rt", "after": "start"}},
        "epochs": {"MOVE": {"start": "move", "stop": "stop"}},
    }
    windows = load(lab_file, map=mapping).windows("MOVE")
    assert (list(windows.valid), windows.start[0]) == ([True, False] * 2, 0.3)
    assert load(lab_file, map={"events": {"go": "gocue"}}).trials.go_time[0] == 0.25


def test_without_a_trial_table_one_can_be_given(lab_file, tmp_path):
    path = shutil.copy(lab_file, tmp_path / "bare.nwb")
    with h5py.File(path, "r+") as file:
        del file["intervals"]
    assert len(load(path).trials) == 0
    (tmp_path / "trials.csv").write_text("start_time,stop_time\n0,2\n6,7\n")
    windows = load(path, trials=tmp_path / "trials.csv").windows(Epoch())
    assert list(windows.last - windows.first) == [2, 1, 0, 0]


def test_signals_beyond_the_limit_are_left_out_by_name(lab_file, monkeypatch):
    monkeypatch.setattr(building, "MAX_SIGNAL_VALUES", 5)
    recording = load(lab_file)
    assert list(recording.signals) == ["eye"] and "lfp" in " ".join(recording.provenance["notes"])
    assert load(lab_file, map={"signals": []}).signals == {}
    with pytest.raises(InputError, match="exceed the limit"):
        load(lab_file, map={"signals": "lfp"})


def test_a_truncated_file_or_other_hdf5_is_refused(lab_file, tmp_path):
    (tmp_path / "cut.nwb").write_bytes(lab_file.read_bytes()[:50_000])
    with pytest.raises(InputError, match="cut short"):
        load(tmp_path / "cut.nwb")
    h5py.File(tmp_path / "other.nwb", "w").close()
    with pytest.raises(InputError, match="not NWB"):
        load(tmp_path / "other.nwb")

"""Everything in an NWB file is read or named, wherever it stands."""

import tracemalloc
from datetime import UTC, datetime

import h5py
import numpy as np
import pandas as pd
import pytest
from pynwb import NWBHDF5IO, NWBFile, TimeSeries
from pynwb.behavior import BehavioralEvents
from pynwb.core import DynamicTable
from pynwb.misc import AnnotationSeries, Units

import visuomotor as vm
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import load
from visuomotor.recordings.recording import Recording
from visuomotor.recordings.saving import save

# Labs' files have the kinds of events that pynwb no longer recommends.
pytestmark = pytest.mark.filterwarnings("ignore:.*(is deprecated|is being converted)")
STEADY = np.arange(0.05, 30, 0.1)


def lab_file(units=True, trials=True):
    file = NWBFile("a lab's", "id", datetime(2020, 1, 1, tzinfo=UTC), lab="Ours")
    if units:
        file.add_unit(spike_times=STEADY)
    for start in (1.0, 11.0, 21.0) if trials else ():
        file.add_trial(start, start + 4)
    return file


def written(file, folder):
    with NWBHDF5IO(folder / "a.nwb", "w") as io:
        io.write(file)
    return folder / "a.nwb"


def notes(recording):
    return " ".join(recording.provenance.get("notes", []))


@pytest.mark.parametrize("as_attribute", [True, False])
def test_nwb_1_is_refused_by_its_version(tmp_path, as_attribute):
    with h5py.File(tmp_path / "a.nwb", "w") as file:
        (file.attrs if as_attribute else file)["nwb_version"] = "NWB-1.0.5"
    with pytest.raises(InputError, match="is NWB 1.0.5"):
        load(tmp_path / "a.nwb")


def test_units_in_a_processing_module_and_a_choice_between_two(tmp_path):
    file = lab_file(units=False)
    module = file.create_processing_module("ecephys", "sorted spikes")
    for name, count in {"first": 1, "second": 2}.items():
        module.add(units := Units(name=name))
        for unit in range(count):
            units.add_unit(spike_times=STEADY + unit / 100)
    path = written(file, tmp_path)
    with pytest.raises(InputError, match='sorting = "processing/ecephys/first"'):
        load(path)
    chosen = load(path, map={"sorting": "processing/ecephys/second"})
    assert len(chosen.units) == 2 and "processing/ecephys/first" in notes(chosen)
    with h5py.File(path, "r+") as edited:
        del edited["processing/ecephys/second"]
    np.testing.assert_array_equal(load(path).spike_times, STEADY)


def test_areas_come_from_electrodes_and_noise_is_left_out(tmp_path):
    file = lab_file(units=False)
    device = file.create_device("probe")
    file.add_unit_column("quality", "as sorted")
    for row, (area, quality) in enumerate([("V6A", "good"), ("PE", "Noise"), ("PEc", "good"), ("PE", "MUA")]):
        group = file.create_electrode_group(f"shank{row}", "a shank", area, device)
        file.add_unit(spike_times=STEADY + row / 100, electrode_group=group, quality=quality)
    recording = load(path := written(file, tmp_path))
    assert (list(recording.units.area), list(recording.units.unit)) == (["V6A", "PEc"], [0, 2])
    np.testing.assert_array_equal(recording.spikes(1), STEADY + 0.02)
    assert list(load(path, map={"include": "mua"}).units.unit) == [0, 2, 3]


def test_a_plain_column_may_end_in_index(tmp_path):
    file = lab_file()
    file.add_trial_column("target", "where", data=[10.0, 20, 30])
    file.add_trial_column("target_index", "which", data=[2, 0, 1])
    trials = load(written(file, tmp_path)).trials
    assert (list(trials.target), list(trials.target_index)) == ([10, 20, 30], [2, 0, 1])


def test_events_join_their_trials_and_the_rest_is_named(tmp_path):
    file = lab_file()
    events = BehavioralEvents()
    events.create_timeseries(name="reward", data=[1, 1], unit="n.a.", timestamps=[4.0, 24.0])
    events.create_timeseries(name="lick", data=[1, 1, 1], unit="n.a.", timestamps=[4.2, 4.4, 24.3])
    module = file.create_processing_module("behavior", "what it did")
    module.add(events)
    module.add(DynamicTable(name="scores", description="by eye"))
    file.add_stimulus(TimeSeries(name="tone", data=[0.0, 1], unit="V", rate=1.0))
    file.add_epoch(0.0, 30.0)
    path = written(file, tmp_path)
    with h5py.File(path, "r+") as edited:
        table = edited.create_group("events/go")
        table.attrs["colnames"] = ["timestamp", "side"]
        table.update({"id": [0, 1], "timestamp": [12.0, 2.0], "side": ["left", "right"]})
    recording = load(path)
    np.testing.assert_equal(
        recording.trials[["go_time", "reward_time"]].to_numpy(), [[2, 4], [12, np.nan], [np.nan, 24]]
    )
    assert "lick" in repr(vm.inspect(path))
    assert list(recording.trials.go[:2]) == ["right", "left"]
    for name in ("lick", "processing/behavior/scores", "stimulus/presentation/tone", "epochs"):
        assert name in notes(recording)
    np.testing.assert_equal(
        list(load(path, map={"events": {"lick": "lick"}}).trials.lick_time), [4.2, np.nan, 24.3]
    )


def test_trials_from_annotations(tmp_path):
    file = lab_file(trials=False)
    file.add_acquisition(AnnotationSeries(name="log", data=["on", "off"] * 2, timestamps=[1.0, 3, 21, 24]))
    trials = load(written(file, tmp_path), map={"events": {"start": "on", "stop": "off"}}).trials
    np.testing.assert_equal(trials.to_numpy(), [[1, 3], [21, 24]])


def test_what_pynwb_adds_to_our_own_file_is_read(tmp_path):
    trials = pd.DataFrame({"start_time": [1.0, 11], "stop_time": [5.0, 15]})
    path = save(Recording.from_trains([STEADY], [[0, 30]], trials=trials), tmp_path / "a.nwb")
    with NWBHDF5IO(path, "r+") as io:
        file = io.read()
        file.add_trial_column("correct", "by eye", data=[True, False])
        file.add_trial_column("go_time", "from the log", data=[2.0, 12.0])
        file.add_unit_column("area", "from histology", data=["V6A"])
        file.add_invalid_time_interval(10.0, 20.0)
        file.add_acquisition(TimeSeries(name="eye", data=[1.0, 2], unit="deg", rate=2.0))
        io.write(file)
    recording = load(path)
    assert (list(recording.trials.correct), recording.events) == ([True, False], ["start", "stop", "go"])
    assert (list(recording.units.area), list(recording.signals)) == (["V6A"], ["eye"])
    np.testing.assert_equal(recording.observed[0], [[0, 10], [20, 30]])


@pytest.mark.parametrize("seed", range(3))
def test_random_units_come_back_whatever_their_order_type_and_gaps(tmp_path, seed):
    rng, file = np.random.default_rng(seed), lab_file(units=False, trials=False)
    trains = [rng.uniform(0, 30, rng.choice([0, 1, 50])).astype(np.float32) for _ in range(6)]
    labels = ["good", *rng.choice(["good", "noise"], 5)]
    spans = [[[0.0, 30.0]] if rng.random() < 0.5 else [[0.0, 10.0], [10.5, 30.0]] for _ in trains]
    file.add_unit_column("KSLabel", "as sorted")
    for train, label, own in zip(trains, labels, spans, strict=True):
        file.add_unit(spike_times=train, obs_intervals=own, KSLabel=str(label))
    recording = load(written(file, tmp_path))
    assert list(recording.units.unit) == [row for row, label in enumerate(labels) if label == "good"]
    for row, unit in enumerate(recording.units.unit):
        np.testing.assert_array_equal(recording.spikes(row), np.sort(trains[unit]))
        np.testing.assert_array_equal(recording.observed[row], spans[unit])


@pytest.mark.parametrize("is_ours", [True, False])
@pytest.mark.parametrize("units", [1, 20])
def test_loading_needs_little_more_memory_than_the_spikes(tmp_path, is_ours, units):
    trains = np.random.default_rng(0).uniform(0, 1e5, (units, 2_000_000 // units))
    trials = pd.DataFrame({"start_time": np.arange(100) * 1000.0, "stop_time": np.arange(100) * 1000.0 + 500})
    path = save(Recording.from_trains(trains, [[0, 1e5]] * units, trials=trials), tmp_path / "a.nwb")
    if not is_ours:
        with h5py.File(path, "r+") as file:
            del file["scratch"], file["units/obs_intervals"], file["units/obs_intervals_index"]
    load(path)
    tracemalloc.start()
    load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * trains.nbytes


@pytest.mark.parametrize(("second", "areas"), [(1, ["PMd", "M1"]), (0, None)])
def test_no_area_is_taken_where_all_units_point_to_one_of_two_arrays(tmp_path, second, areas):
    file = lab_file(units=False)
    group = file.create_electrode_group("arrays", "two", "cortex", file.create_device("probe"))
    for area in ("PMd", "M1"):
        file.add_electrode(group=group, location=area)
    for electrode in (0, second):
        file.add_unit(spike_times=STEADY, electrodes=[electrode])
    units = load(written(file, tmp_path)).units
    assert units.to_dict("list").get("area") == areas and units.location[0] == "PMd"


@pytest.mark.parametrize("observed", [None, [[0.0, 30.0]], [[0.0, 30_000.0]]])
def test_spikes_in_milliseconds_are_refused_until_the_mapping_says_so(tmp_path, observed):
    file = lab_file(units=False)
    file.add_unit(spike_times=1000 * STEADY, obs_intervals=observed)
    with pytest.raises(InputError, match='spike_time_unit = "ms"'):
        load(path := written(file, tmp_path))
    recording = load(path, map={"spike_time_unit": "ms"})
    windows = recording.windows(Epoch())
    assert list(windows.last - windows.first) == [40] * 3
    np.testing.assert_allclose(recording.observed[0], [[0, 30]], atol=0.06)


def test_labels_that_differ_in_letter_case_are_one_condition(tmp_path):
    file = lab_file()
    file.add_trial_column("condition", "side", data=["left", "Left ", "right"])
    assert load(written(file, tmp_path)).trials.condition.nunique() == 2

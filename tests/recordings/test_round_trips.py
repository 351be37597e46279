import json
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.io import loadmat

from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import load
from visuomotor.recordings.recording import Recording, Signal
from visuomotor.recordings.saving import convert, save

WHOLE = [".nwb", ".csv"]
AWKWARD_NAMES = [
    "a/b",
    "a:b",
    "a_b",
    "id",
    "name",
    "description",
    "colnames",
    "tags",
    "timeseries",
    "x_index",
]


def awkward():
    columns = {
        "flag": [True, False, True],
        "count": [1, -2, 2**62],
        "narrow": np.array([0.1, np.nan, np.inf], dtype=np.float32),
        "text": ["=1+1", "", 'näh,\n"x"'],
        "gaps": ["NA", None, "'=x"],
        "digits": ["007", "-1", "1e3"],
        "maybe": pd.array([1, None, 3], dtype="Int64"),
        "perhaps": pd.array([True, None, False], dtype="boolean"),
        "mixed": [1, "a", None],
        "true_or_nan": [True, np.nan, False],
        "nothing": [None, None, None],
        "rank": pd.Categorical(["b", "a", None], ["b", "a", "c"], ordered=True),
        "day": pd.to_datetime(["2020-01-01", None, "2020-03-01"]),
        **{
            name: [k, 0, 1] for k, name in enumerate([*AWKWARD_NAMES, "spike_times", "electrodes", "=x", "."])
        },
    }
    times = np.r_[0:5, 20:25] / 100
    return Recording.from_trains(
        [[0.1, 0.1, 1 / 3], [], [2.5]],
        [[[0, 1], [2, 3]], [], [[2, 3]]],
        units=pd.DataFrame({"unit": ["+a", "b", "3"], **columns}),
        trials=pd.DataFrame(
            {"go_time": [0.5, np.nan, 2.1], "start_time": [0, 1, 2], "stop_time": [1.0, 2, 3], **columns}
        ),
        conditions=("a/b", "text"),
        epochs={"GO/1": Epoch.around("go", -0.1, 0.2)},
        signals={
            "v6a.v": Signal(
                np.linspace(0, 1, 20, dtype=np.float32).reshape(10, 2), times, 100.0, "mV", ("a", "a")
            ),
            "eye/x": Signal(np.ones((10, 1), bool), times, 100.0, "", ("=x",), "where"),
            "none": Signal(np.empty((0, 2)), np.empty(0), 10.0, "Hz", ("a", "b")),
        },
        arrays={
            "a.b": np.arange(6, dtype=np.int8).reshape(2, 3),
            "a/b": np.arange(32.0).reshape((2,) * 5) / 7,
            "visuomotor": np.array(3.5),
            "mask": np.array([[True, False]]),
            "half": np.array([0.1, np.nan], dtype=np.float16),
            "complex": np.array([1 + 2j]),
            "words": np.array([["a", "βc"], ["", "=d"]]),
            "objects": np.array([1, "a", None], dtype=object),
            "records": np.array([(1, 2.5)], dtype=[("a", "i4"), ("b", "f8")]),
            "empty": np.empty((0, 3)),
        },
        resolution=0.001,
        provenance={"protocol": "reach-in-depth", "simulated": True, "parameters": {"a": [1, 2.5, None]}},
    )


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.trials, second.trials, check_exact=True)
    pd.testing.assert_frame_equal(first.units, second.units, check_exact=True)
    np.testing.assert_array_equal(first.spike_times, second.spike_times, strict=True)
    np.testing.assert_array_equal(first.spike_index, second.spike_index, strict=True)
    np.testing.assert_equal(first.observed, second.observed)
    for field in ("conditions", "epochs", "resolution", "provenance"):
        assert getattr(first, field) == getattr(second, field)
    assert list(first.arrays) == list(second.arrays) and list(first.signals) == list(second.signals)
    for name, array in first.arrays.items():
        np.testing.assert_array_equal(array, second.arrays[name], strict=True)
    for name, signal in first.signals.items():
        np.testing.assert_equal(vars(signal), vars(second.signals[name]))
        assert signal.values.dtype == second.signals[name].values.dtype


CASES = {
    "awkward": awkward,
    "no units": lambda: awkward().select(units=[]),
    "no trials": lambda: awkward().select(trials=[]),
    "no spikes": lambda: awkward().select(units=[1]),
    "nothing": Recording,
}


@pytest.mark.parametrize("suffix", WHOLE)
@pytest.mark.parametrize("case", CASES)
def test_every_field_comes_back(tmp_path, case, suffix):
    recording = CASES[case]()
    assert_same(recording, load(save(recording, tmp_path / f"with space{suffix}")))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("case", ["awkward", "no spikes", "nothing"])
def test_pynwb_validates_and_reads_our_files(tmp_path, case):
    import pynwb

    recording = CASES[case]()
    path = save(recording, tmp_path / "a.nwb")
    assert pynwb.validate(path=path) == []
    with pynwb.NWBHDF5IO(path) as io:
        file = io.read()
        if case == "awkward":
            np.testing.assert_equal(file.trials.to_dataframe().go_time.to_numpy(), [0.5, np.nan, 2.1])
            assert file.units.to_dataframe().spike_times.iloc[2] == [2.5]
            np.testing.assert_equal(file.units.get_unit_obs_intervals(0), [[0, 1], [2, 3]])


@settings(max_examples=10, phases=[Phase.generate])
@given(
    name=st.text(st.characters(codec="utf-8"), max_size=5),
    texts=st.lists(
        st.text(st.characters(codec="utf-8") | st.sampled_from("=-'\r\n\","), max_size=4),
        min_size=3,
        max_size=3,
    ),
    spikes=st.lists(st.floats(-1e6, 1e6), max_size=5),
)
def test_any_names_text_and_times_come_back(tmp_path_factory, name, texts, spikes):
    trials = pd.DataFrame({"start_time": [0.0, 1, 2], "stop_time": [1.0, 2, 3], name: texts})
    recording = Recording.from_trains([spikes], [[0, 3]], trials=trials)
    for suffix in WHOLE:
        assert_same(recording, load(save(recording, tmp_path_factory.mktemp("any") / f"a{suffix}")))


@pytest.mark.parametrize("suffix", [".nix", ".mat"])
@pytest.mark.parametrize("case", ["awkward", "nothing"])
def test_the_other_exports_take_any_recording(tmp_path, case, suffix):
    recording = CASES[case]()
    path = save(recording, tmp_path / f"a{suffix}")
    if suffix == ".mat":
        assert len(loadmat(path)["spike_times"]) == len(recording.units)
    elif len(recording.units):
        back = load(path)
        np.testing.assert_equal(back.observed, recording.observed)
        assert back.trials.shape == recording.trials.shape and list(back.units.unit) == ["+a", "b", "3"]


def test_a_newer_format_is_refused(tmp_path):
    path = save(Recording(), tmp_path / "a.nwb")
    with h5py.File(path, "r+") as file:
        file["scratch/visuomotor"][()] = json.dumps({"format_version": 99})
    with pytest.raises(InputError, match="version 99.*Upgrade"):
        load(path)


@pytest.mark.parametrize("suffix", WHOLE)
def test_nothing_is_overwritten_unless_asked(tmp_path, suffix):
    path = save(awkward(), tmp_path / f"a{suffix}")
    with pytest.raises(InputError, match="exists already"):
        convert(Recording(), path)
    assert len(load(path).units) == 3
    convert(Recording(), path, overwrite=True)
    assert_same(load(path), Recording())


def test_a_users_file_among_the_tables_is_kept(tmp_path):
    path = save(awkward(), tmp_path / "a.csv")
    (tmp_path / "a_tables/mine.txt").write_text("notes")
    with pytest.raises(InputError, match="holds other files"):
        save(Recording(), path, overwrite=True)


def test_a_failed_write_leaves_nothing(tmp_path):
    broken = replace(awkward(), provenance={(1, 2): "no JSON"})
    with pytest.raises(TypeError):
        save(broken, tmp_path / "a.csv")
    assert list(tmp_path.iterdir()) == []


def test_a_shortened_csv_export_is_refused(tmp_path):
    path = save(awkward(), tmp_path / "a.csv")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match="cut short"):
        load(path)

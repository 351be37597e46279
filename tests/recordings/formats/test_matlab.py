import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import load
from visuomotor.recordings.recording import Recording, Signal
from visuomotor.recordings.saving import save


def cell(*items, shape=(1, -1)):
    return np.fromiter(items, dtype=object).reshape(shape)


def struct_array(**fields):
    elements = np.empty((1, len(fields["data"])), [(name, object) for name in fields])
    for name, values in fields.items():
        elements[name] = cell(*values)
    return elements


def save_v73(path, variables):
    """MATLAB's HDF5 layout: a 512-byte header, reversed dimensions, and references for cells."""

    def references(values):
        made = [put(refs, str(len(refs)), value).ref for value in values.T.flat]
        return np.array(made, dtype=h5py.ref_dtype).reshape(values.T.shape)

    def put(group, name, value):
        if sparse.issparse(value):
            item, kind = group.create_group(name), "double"
            item.update(data=value.data, ir=value.indices, jc=value.indptr)
            item.attrs["MATLAB_sparse"] = value.shape[0]
        elif isinstance(value, str):
            item, kind = (
                group.create_dataset(name, data=np.array([[ord(c)] for c in value], np.uint16)),
                "char",
            )
        elif (value := np.atleast_2d(value)).dtype.names:
            item, kind = group.create_group(name), "struct"
            item.update({field: references(value[field]) for field in value.dtype.names})
        elif value.dtype == object:
            item, kind = group.create_dataset(name, value.T.shape, h5py.ref_dtype), "cell"
            item[...] = references(value)
        else:
            item, kind = group.create_dataset(name, data=value.T if value.size else value.shape), "double"
            if not value.size:
                item.attrs["MATLAB_empty"] = 1
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        refs = file.create_group("#refs#")
        for name, value in variables.items():
            put(file, name, value)


@pytest.fixture(params=[io.savemat, save_v73], ids=["v5", "v7.3"])
def read(request, tmp_path):
    def written_and_read(variables, /, **mapping):
        request.param(tmp_path / "a.mat", variables)
        return load(tmp_path / "a.mat", map=mapping)

    return written_and_read


def counts(recording, epoch):
    windows = recording.windows(epoch)
    assert windows.valid.all()
    return list(windows.last - windows.first)


def test_cells_of_one_unit_with_unequal_trials(read):
    markers = np.array([-1000.0, 0, 1000])
    variables = {
        "DATA": cell(
            cell(np.array([-5.0, 0, 7]), np.empty((0, 0))), np.empty((0, 0)), cell(np.array([[3.0], [2]]))
        ),
        "MARKER": cell(cell(markers, markers), np.empty((0, 0)), cell(markers + 3)),
    }
    recording = read(variables, time_unit="ms", events={"go": 2})
    assert recording.events == ["start", "stop", "go"]
    assert list(recording.trials.condition) == [1, 1, 3]
    assert counts(recording, Epoch("go", "stop")) == [2, 0, 1]
    with pytest.raises(InputError, match="seconds or milliseconds"):
        read(variables)
    with pytest.raises(InputError, match="spikes for 2 trials of condition 1, and markers for 1"):
        read(variables | {"MARKER": cell(cell(markers), cell(markers), cell(markers))}, time_unit="ms")


def test_ten_markers_are_the_reach_task(read):
    trials = [[cell(np.full(unit + 1, 4100.0) + np.arange(unit + 1))] * 9 for unit in range(2)]
    variables = {
        "spikes": cell(*trials[0], *trials[1], shape=(2, 9)),
        "marks": cell(*[cell(1000.0 * np.arange(10))] * 18, shape=(2, 9)),
    }
    recording = read(variables, time_unit="ms", names={"spikes": "spikes", "markers": "marks"})
    assert counts(recording, "MOV") == [1] * 9 + [2] * 9
    assert (recording.provenance["protocol"], recording.conditions) == ("reach-in-depth", ("condition",))


def test_binned_trials_of_unequal_length(read):
    data = [
        np.array([[0.0, 30, 1], [1, 0, 0]]),
        sparse.csc_array([[1.0, 0], [0, 2]]),
        np.array([[1.0], [np.nan]]),
    ]
    variables = {"D": struct_array(data=data, condition=["ä", "b", "b"], epochStarts=[[1, 2], [1, 2], [1]])}
    recording = read(variables, bin_width="20 ms")
    assert counts(recording, Epoch()) == [31, 1, 1, 1, 2]
    assert counts(recording.select(trials=[0, 1]), Epoch.around("epoch_2", 0, 0.02)) == [30, 0, 0, 2]
    assert (recording.resolution, list(recording.trials.condition)) == (0.02, ["ä", "b", "b"])
    with pytest.raises(InputError, match='bin_width = "1 ms"'):
        read(variables)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"D": struct_array(data=[np.array([[0.5, 1]])] * 2, trialId=[1, 2])}, "not spike counts"),
        ({"D": struct_array(data=[np.ones((2, 3)), np.ones((1, 3))], trialId=[1, 2])}, "have 1, 2 units"),
        ({"D": struct_array(data=[np.full((1, 1), 1e12)] * 2, trialId=[1, 2])}, "the limit is"),
        # One unit's trials × bins, and those of each unit or each condition, look the same as units × bins.
        ({"D": struct_array(data=[np.ones((20, 9))])}, r"(?s)D.data\(trial, bin\).*D.data\(unit, bin\)"),
        ({"D": struct_array(data=[np.ones((20, 9))] * 3)}, r"D\(unit\).data\(trial, bin\)"),
        ({"D": struct_array(data=[np.ones((20, 9))] * 2, condition=["a", "b"])}, "which axes are units or"),
        ({"x": np.ones(3)}, "there are: x"),
    ],
)
def test_other_contents_are_refused(read, variables, cause):
    with pytest.raises(InputError, match=cause):
        read(variables, bin_width="1 ms")


def test_raw_fieldtrip_spikes_are_split_by_their_sorted_unit(read):
    ticks, sorted_as = np.arange(1.0, 9) * 4000, np.array([1.0, 2, 1, 2, 1, 1, 2, 1])
    spike = np.empty((1, 1), [(name, object) for name in ("label", "timestamp", "unit")])
    spike[0, 0] = cell("ch1"), cell(ticks), cell(sorted_as)
    with pytest.raises(InputError, match="sampling_rate"):
        read({"spike": spike})
    clock = {"spike_time_unit": "samples", "sampling_rate": "40 kHz"}
    with pytest.raises(InputError, match='spike_units = "spike.unit{unit}"'):
        read({"spike": spike}, **clock)
    recording = read({"spike": spike}, **clock, variables={"spike_units": "spike.unit{unit}"})
    assert list(recording.units.unit) == ["ch1/1", "ch1/2"]
    np.testing.assert_allclose(recording.spikes(1), [0.2, 0.4, 0.7])


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("D.data(", "not a path"),
        ("D(unit).dat(trial, bin)", "Did you mean 'data'"),
        ("D.data(trial, bin)", "has 1 × 2 elements"),
        ("D(unit).data(bin)", "names 1 of the axes of an array of 4 × 9"),
        ("D(3).data(trial, bin)", "no place 3"),
        ("D(trial).data(trial, bin)", "each axis once"),
    ],
)
def test_a_wrong_path_is_explained(read, path, cause):
    with pytest.raises(InputError, match=cause):
        read(
            {"D": struct_array(data=[np.ones((4, 9))] * 2)},
            bin_width="20 ms",
            variables={"spike_counts": path},
        )


def test_the_export_is_plain_matlab(tmp_path):
    recording = Recording.from_trains(
        [[0.5, 0.75], []],
        [[0, 1]] * 2,
        trials=pd.DataFrame({"start_time": [0.0, 1], "stop_time": [1.0, 2], "1 side": ["left", None]}),
        signals={"v6a.v": Signal(np.ones((2, 3)), np.array([0, 0.1]), 10.0, "mV", tuple("abc"))},
        arrays={"a/b": np.eye(2)},
    )
    content = io.loadmat(save(recording, tmp_path / "a.mat"), simplify_cells=True)
    np.testing.assert_equal(list(content["spike_times"]), [[0.5, 0.75], []])
    assert content["trials"]["x1_side"][0] == "left"
    assert content["signals"]["v6a_v"]["values"].shape == (2, 3)
    np.testing.assert_equal(content["arrays"]["a_b"], np.eye(2))
    with pytest.raises(InputError, match="export for MATLAB"):
        load(tmp_path / "a.mat")

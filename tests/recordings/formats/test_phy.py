import numpy as np
import pytest

from visuomotor.core.errors import InputError
from visuomotor.recordings.files import load


@pytest.fixture
def folder(tmp_path):
    np.save(
        tmp_path / "spike_times.npy", np.array([[3000], [6000], [9000], [45000], [60000]], dtype=np.uint64)
    )
    np.save(tmp_path / "spike_clusters.npy", np.array([7, 2, 4, 7, 9], dtype=np.int32))
    (tmp_path / "params.py").write_text("raise SystemExit\nsample_rate = 30000.\n")
    (tmp_path / "cluster_KSLabel.tsv").write_text("cluster_id\tKSLabel\n2\tmua\n4\tgood\n7\tmua\n")
    (tmp_path / "cluster_group.tsv").write_text("cluster_id\tgroup\n4\tnoise\n7\tgood\n")
    return tmp_path


def test_labels_from_phy_come_before_kilosorts_and_only_single_units_are_read(folder):
    assert list(load(folder).units.unit) == [7]
    assert "(mua, 1 spike): 2." in " ".join(load(folder).provenance["notes"])
    recording = load(folder, map={"include": ["mua", "unsorted"]})
    assert dict(zip(recording.units.unit, recording.units.quality, strict=True)) == {
        2: "mua",
        7: "good",
        9: "unsorted",
    }
    assert (list(recording.spikes(1)), recording.resolution) == ([0.1, 1.5], 1 / 30000)


def test_trials_in_samples_and_good_units_only(folder):
    (folder / "trials.csv").write_text("start,stop\n0,30000\n30000,60000\n")
    mapping = {"time_unit": "samples", "select": {"quality": "good"}}
    recording = load(folder, trials=folder / "trials.csv", map=mapping)
    assert (list(recording.units.unit), list(recording.trials.stop_time)) == ([7], [1, 2])
    with pytest.raises(InputError, match="time units may differ"):
        load(folder, trials=folder / "trials.csv")


def test_the_sampling_rate_is_never_guessed(folder):
    (folder / "params.py").write_text("sample_rate = 3 * 10000\n")
    with pytest.raises(InputError, match="sampling_rate ="):
        load(folder)
    assert load(folder, map={"sampling_rate": "20 kHz", "units": 2}).spikes(0) == [0.3]


def test_pickled_arrays_are_refused(folder):
    np.save(folder / "spike_clusters.npy", np.array([{}] * 5))
    with pytest.raises(InputError, match="Cannot read"):
        load(folder)


def test_the_mappings_rate_is_for_the_trials_where_the_folder_has_its_own(folder):
    (folder / "trials.csv").write_text("start,stop\n0,25000\n25000,50000\n")
    mapping = {"time_unit": "samples", "sampling_rate": "25 kHz"}
    recording = load(folder, trials=folder / "trials.csv", map=mapping)
    assert (list(recording.spike_times), list(recording.trials.stop_time)) == ([0.1, 1.5], [1, 2])
    with pytest.raises(InputError, match="30000 Hz, and the mapping a sampling_rate of 25000 Hz"):
        load(folder, map=mapping)


@pytest.mark.parametrize("dtype", [np.uint64, np.int32, float])
def test_random_clusters_without_labels_all_come_back(tmp_path, dtype):
    rng = np.random.default_rng(1)
    samples, clusters = rng.choice(10**6, 300, replace=False), rng.choice([3, 40, 500], 300)
    np.save(tmp_path / "spike_times.npy", samples.astype(dtype))
    np.save(tmp_path / "spike_templates.npy", clusters)
    (tmp_path / "params.py").write_text("sample_rate = 2.5e4  # Hz\n")
    recording = load(tmp_path)
    assert list(recording.units.unit) == [3, 40, 500]
    for row, cluster in enumerate(recording.units.unit):
        np.testing.assert_array_equal(recording.spikes(row), np.sort(samples[clusters == cluster]) / 25000)

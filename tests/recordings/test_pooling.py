import numpy as np
import pandas as pd
import pytest

from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import load
from visuomotor.recordings.recording import Recording
from visuomotor.recordings.saving import save

SIDES = {
    "conditions": ["version"],
    "files": {"f*": {"animal": "F", "hemisphere": "left"}, "s*": {"animal": "S", "hemisphere": "Right"}},
}


@pytest.fixture
def folder(tmp_path):
    for name, times in {"f": [0.2, 0.4, 1.5], "s": [0.1, 2.2, 2.4, 2.6]}.items():
        pd.DataFrame({"unit": 1, "time_s": times}).to_csv(tmp_path / f"{name}_spikes.csv", index=False)
        trials = pd.DataFrame({"start_time": [0, 1, 2], "stop_time": [1, 2, 3], "version": [-15, 0, 15]})
        trials.to_csv(tmp_path / f"{name}_trials.csv", index=False)
    (tmp_path / "README.txt").write_text("Two days.")
    return tmp_path


def test_a_folder_pools_and_version_becomes_contralateral(folder):
    pooled = load(folder, map=SIDES)
    windows = pooled.windows(Epoch())
    assert list(windows.last - windows.first) == [2, 1, 0, 1, 0, 3]
    assert list(pooled.units.unit) == ["f_spikes/1", "s_spikes/1"]
    assert list(pooled.units.animal) == ["F", "S"] and list(pooled.trials.animal) == list("FFFSSS")
    assert list(pooled.trials.hemisphere[::3]) == ["left", "right"]
    assert list(pooled.trials.recording[::3]) == list(pooled.units.recording) == ["f_spikes", "s_spikes"]
    assert list(pooled.trials.version) == [-15, 0, 15, 15, 0, -15]
    assert list(pooled.trials.version_on_screen) == [-15, 0, 15] * 2
    assert list(pooled.trials.laterality[3:]) == ["contralateral", "central", "ipsilateral"]
    assert pooled.provenance["source"] == "f_spikes.csv, s_spikes.csv"


def test_version_is_recoded_once(folder):
    mapping = {"hemisphere": "right", "conditions": "version"}
    once = load(folder / "s_spikes.csv", trials=folder / "s_trials.csv", map=mapping)
    assert list(load(load(once, map=mapping), map={"animal": "S"}).trials.version) == [15, 0, -15]


def test_selecting_an_animal_keeps_its_units_and_trials(folder):
    chosen = load(folder, map=SIDES | {"select": {"animal": "s", "version": [0, 15]}})
    assert (len(chosen.units), list(chosen.trials.version)) == (1, [15, 0])
    with pytest.raises(InputError, match="Unknown animal 'X'"):
        load(folder, map=SIDES | {"select": {"animal": "X"}})


def test_what_cannot_be_pooled_is_refused(folder):
    with pytest.raises(InputError, match="only one has a hemisphere"):
        load(folder, map={"conditions": "version", "files": {"f*": {"hemisphere": "left"}}})
    with pytest.raises(InputError, match="conditions differ"):
        load(folder, map={"files": {"f*": {"conditions": "version"}}})
    with pytest.raises(InputError, match="given twice"):
        load([folder, folder / "f_spikes.csv"])
    with pytest.raises(InputError, match="cannot serve 2 recordings"):
        load([folder / "f_spikes.csv", folder / "s_spikes.csv"], trials=folder / "f_trials.csv")
    with pytest.raises(InputError, match="one is simulated"):
        load([Recording(), Recording(provenance={"simulated": True})])


def test_result_folders_pool_under_their_names(tmp_path):
    for seed in (1, 2):
        provenance = {"protocol": "grasp", "simulated": True, "seed": seed}
        run = Recording.from_trains([[0.5]], [[0, 1]], provenance=provenance, arrays={"w": np.array([seed])})
        save(run, tmp_path / f"seed {seed}/recording.nwb")
        (tmp_path / f"seed {seed}/units.csv").write_text("unit\n0\n")
    assert load(tmp_path / "seed 2").provenance == provenance
    assert load(run) is run
    pooled = load(tmp_path)
    assert (pooled.provenance["protocol"], pooled.provenance["simulated"]) == ("grasp", True)
    assert "seed" not in pooled.provenance and pooled.arrays["seed 2/recording/w"] == [2]
    assert pooled.observed[0][0, 1] < pooled.observed[1][0, 0]


@pytest.mark.parametrize("suffix", [".nwb", ".h5", ".mat", ".gdf", ".csv", ".xlsx", ".nix", ".nex", ".doc"])
@pytest.mark.parametrize("content", [None, b"", b"\x89HDF\r\n\x1a\n" + bytes(range(256))])
def test_a_missing_empty_or_foreign_file_gives_one_message(tmp_path, suffix, content):
    path = tmp_path / f"bad{suffix}"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"bad{suffix}"):
        load(path)


def test_a_pickle_is_never_opened(tmp_path):
    (tmp_path / "a.pkl").write_bytes(b"")
    with pytest.raises(InputError, match="pickle"):
        load(tmp_path / "a.pkl")

"""What the first release stored opens whole, and a newer format is refused before anything changes."""

import json
import logging
import shutil
from pathlib import Path

import h5py
import neo
import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import visuomotor as vm
from visuomotor.commands.run import plan_run
from visuomotor.core.parameters import SeededParameters
from visuomotor.core.stored import FORMAT_VERSION
from visuomotor.protocols.runner.registry import find_protocol, protocol_names
from visuomotor.protocols.runner.settings import Settings
from visuomotor.protocols.world.repertoire import Repertoire
from visuomotor.recordings.saving import save
from visuomotor.storage.run_file import read_run_file

PINNED = Path(__file__).with_name("format_1")
DESCRIPTION = (PINNED / "export/spikes_tables/recording.json").read_text()
NEWER = f"has format version {FORMAT_VERSION + 1}, and this visuomotor reads up to version {FORMAT_VERSION}"


class Square(vm.Protocol):
    name = "square"
    has_electrode = False

    class Parameters(SeededParameters):
        x: float = vm.param(0.0, "A number", range=(0, 9))

    def run(self, rig):
        return vm.Recording(trials=pd.DataFrame({"start_time": [0.0], "stop_time": [1.0]}))

    def measures(self, recording):
        return {"square": self.parameters.x**2}

    def findings(self):
        return [vm.Finding("one", "", 1, "", "control", (0, 2), lambda recording: 1.0)]


SWEEP = {"protocol": Square, "grid": {"protocol.x": [1, 2]}}


def newer(text):
    version = FORMAT_VERSION + 1
    return text.replace('"format_version": 1', f'"format_version": {version}').replace(
        "format_version = 1", f"format_version = {version}"
    )


def write_nwb(path, description=DESCRIPTION):
    datasets = {
        "scratch/visuomotor": description,
        "scratch/weights": np.array([[1, 2], [3, 4]], "<i2"),
        "units/id": [0, 1],
        "units/unit": [0, 1],
        "units/population": ["v6a", "NA"],
        "units/spike_times": [0.25, 0.5, 2.125, 2.75],
        "units/spike_times_index": np.array([3, 4], "u8"),
        "units/obs_intervals": [[0.0, 1.0], [2.0, 3.0], [2.0, 3.0]],
        "units/obs_intervals_index": np.array([2, 3], "u8"),
        "intervals/trials/start_time": [0.0, 2.0],
        "intervals/trials/stop_time": [1.0, 3.0],
        "intervals/trials/side": ["left", "right"],
        "intervals/trials/correct": [True, False],
        "intervals/trials/note_remark": ["=slow", ""],
        "acquisition/eye/data": np.array([[1, 2], [3, 4], [5, 6]], "<f4"),
        "acquisition/eye/timestamps": [0.0, 0.5, 2.0],
    }
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.attrs["nwb_version"] = "2.9.0"
        file.update(datasets)


def write_nix(path, description=DESCRIPTION):
    segment = neo.Segment()
    train = neo.SpikeTrain([0.25, 2.125], 3, units="s", name="0", obs_intervals="[[0, 1], [2, 3]]")
    sides = {"side": np.array(["left", "right"])}
    segment.add(train, neo.Epoch([0, 2], [1, 1], units="s", name="trials", array_annotations=sides))
    block = neo.Block(visuomotor=description)
    block.segments.append(segment)
    with neo.io.NixIO(str(path), mode="ow") as file:
        file.write_block(block)


def write_objects(path):
    np.savez(
        path,
        format_version=1,
        names=["cup", "pen"],
        pictures=np.full((2, 2, 80, 80), 0.5),
        templates=[[True, False, False], [False, True, True]],
        kernels=np.full((3, 168, 5, 5), 0.25),
        noise=0.125,
        typical=[1.0, 2.0, 3.0],
        rivals=np.eye(3),
    )


@pytest.fixture
def stored(tmp_path):
    folder = shutil.copytree(PINNED, tmp_path / "stored")
    write_nwb(folder / "run/recording.nwb")
    write_nwb(folder / "sweep/recordings/k1.nwb")
    write_nix(folder / "spikes.nix")
    write_objects(folder / "objects.npz")
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", ["run", "run/recording.nwb", "export/spikes.csv"])
def test_a_recording_opens_whole(stored, name):
    recording = vm.load(stored / name)
    assert [recording.spikes(unit).tolist() for unit in (0, 1)] == [[0.25, 0.5, 2.125], [2.75]]
    assert [each.tolist() for each in recording.observed] == [[[0, 1], [2, 3]], [[2, 3]]]
    assert recording.units.to_dict("list") == {"unit": [0, 1], "population": ["v6a", "NA"]}
    trials = {
        "start_time": [0.0, 2.0],
        "stop_time": [1.0, 3.0],
        "side": pd.Categorical(["left", "right"], ["right", "left"]),
        "correct": [True, False],
        "note/remark": ["=slow", np.nan],
    }
    pd.testing.assert_frame_equal(recording.trials, pd.DataFrame(trials))
    eye, weights = recording.signals["eye"], recording.arrays["weights"]
    assert (eye.values.tolist(), eye.times.tolist()) == ([[1, 2], [3, 4], [5, 6]], [0, 0.5, 2])
    assert (eye.rate, eye.unit, eye.channels, eye.description) == (2, "deg", ("x", "y"), "Gaze")
    assert (weights.tolist(), weights.dtype, eye.values.dtype) == ([[1, 2], [3, 4]], np.int16, np.float32)
    assert (recording.conditions, recording.resolution) == (("side",), 0.001)
    assert recording.epochs == {"LATE": vm.Epoch(start_offset=0.5)}
    assert recording.provenance == {"protocol": "reach-in-depth", "simulated": True, "seed": 7}


def test_a_nix_export_opens(stored):
    recording = vm.load(stored / "spikes.nix")
    assert recording.spikes(0).tolist() == [0.25, 2.125] and recording.observed[0].tolist() == [
        [0, 1],
        [2, 3],
    ]
    assert recording.trials["side"].tolist() == ["left", "right"] and recording.conditions == ("side",)
    assert recording.provenance["simulated"] and list(recording.epochs) == ["LATE"]


def test_learned_objects_open(stored):
    objects = Repertoire.load(stored / "objects.npz")
    assert objects.template("pen").tolist() == [False, True, True]
    assert (objects.features.noise, objects.features.typical.tolist()) == (0.125, [1, 2, 3])
    assert (objects.features.kernels == 0.25).all() and (objects.pictures["cup"].alpha == 0.5).all()


def test_a_result_folder_opens_whole_and_unchanged(stored):
    (stored / "run/mine.csv").write_text("added by its owner")
    before = contents(stored)
    result = vm.open_result(stored / "run")
    assert result.summary["measures"] == {"mean_rate_hz": 1.25} and "2 units" in repr(result)
    assert result.summary["findings"][0]["passed"] is False
    assert list(result.tables) == ["trials", "units"] and result.tables["trials"]["note/remark"][0] == "=slow"
    assert result.tables["units"].iloc[1].tolist() == [1, "NA", 1, 0.1 + 0.2]
    assert result.recording.spikes(1).tolist() == [2.75] and result.runs.empty
    assert result.run_file["set"]["circuit.v6a.tau_membrane"] == 0.0125
    assert contents(stored) == before


def test_what_is_no_whole_result_says_so(stored):
    (stored / "run/units.csv").unlink()
    for name, message in {"run": "units.csv is part", "export": "no summary.json", "x": "no such"}.items():
        with pytest.raises(vm.InputError, match=message):
            assert vm.open_result(stored / name).tables
    with pytest.raises(vm.InputError, match="open_result"):
        vm.load(stored / "sweep")


def test_a_run_file_keeps_its_values_and_names_the_parameters_that_it_lacks(stored, caplog):
    run = read_run_file(stored / "run/run.toml", {})
    assert (run.settings.seed, run.backend, run.fitted_to) == (7, "cpp", ("monkey.nwb",))
    values = run.settings.values()
    assert (values["circuit.v6a.tau_membrane"], values["protocol.versions"]) == (0.0125, [0])
    assert "circuit.v6a.v_rest" in caplog.text and "tau_membrane" not in caplog.text

    (stored / "run/trials.csv").write_text("another")
    with pytest.raises(vm.InputError, match="protocol.like has changed"):
        read_run_file(stored / "run/run.toml", {})


def parameters_today():
    """A line for each, with its unit. A circuit's and the electrode's are the same in every protocol."""
    return {
        f"{protocol * name.startswith('protocol.')} {name} {about.unit}".strip()
        for protocol in protocol_names()
        for name, _, about in Settings.of(find_protocol(protocol)).entries()
    }


def test_every_parameter_of_a_stored_run_file_keeps_its_name_and_unit():
    pinned = (PINNED / "parameters.txt").read_text(encoding="utf-8").splitlines()
    assert pinned and not set(pinned) - parameters_today(), "See 'Changing the format' in the manual."


def test_the_seeds_of_a_validation_open_as_runs(tmp_path):
    vm.validate(Square, seed=1, seeds=2, set={"protocol.x": 3}, out=tmp_path, jobs=1)
    runs = vm.open_result(tmp_path).runs[["protocol", "protocol.x", "seed", "one"]]
    assert runs.to_numpy().tolist() == [["square", 3, 1, 1], ["square", 3, 2, 1]]
    assert vm.validate(Square, seed=1, seeds=2, set={"protocol.x": 3}, out=tmp_path)["passed"].all()


def test_a_result_folder_stands_for_its_run_file_unless_a_protocol_has_its_name(stored, monkeypatch):
    monkeypatch.chdir(stored)
    shutil.copytree("run", "grasp")
    assert plan_run("run", {}, {}).settings.seed == 7
    assert plan_run("grasp", {}, {}).settings.protocol_type.name == "grasp"


def test_a_half_finished_sweep_opens_without_its_protocol(stored):
    result = vm.open_result(stored / "sweep")
    expected = {
        "setup": "a1",
        "protocol.x": [1.0, 2.0, 3.0, 4.0],
        "protocol.sides": ["left", "left", "left", "left, right"],
        "seed": [1, 1, 1, 2],
        "status": ["ok", "ok", "failed", "ok"],
        "reason": ["", "", "It diverged.", ""],
        "elapsed_s": [0.5, 12, 0.1, 0.5],
        "square": [1, 4, np.nan, 16],
        "spread": [np.nan, np.inf, np.nan, 0.5],
        "note": ["spread: Undefined.", np.nan, np.nan, np.nan],
        "recording": ["recordings/k1.nwb", np.nan, np.nan, np.nan],
    }
    pd.testing.assert_frame_equal(result.runs, pd.DataFrame(expected))
    assert result.setups["a1"]["versions"] == {"visuomotor": "0.1.0"} and "Not finished" in repr(result)
    assert len(vm.load(result.folder / result.runs["recording"][0]).units) == 2
    assert (result.tables, result.recording, result.run_file) == ({}, None, None)


def test_a_later_release_finishes_a_sweep_anew_and_keeps_the_runs_from_before(stored, caplog):
    out = stored / "sweep"
    before = contents(out / "finished-runs") | contents(out / "recordings")
    with caplog.at_level(logging.INFO, "visuomotor"):
        table = vm.sweep(SWEEP | {"keep_recordings": True}, out=out, jobs=1)
    assert table.attrs["runs_made"] == 2 and "not used again" in caplog.text
    assert before.items() <= contents(out).items()
    result = vm.open_result(out)
    assert result.summary["complete"] and result.tables["results"]["square"].tolist() == [1, 4]
    assert result.runs.groupby("setup", sort=False).size().tolist() == [4, 2]

    # Today's writers still give every key that the pinned files have.
    pinned, *_, today = (path.read_text().splitlines() for path in sorted(out.glob("finished-runs/*")))
    for old, new in zip(pinned[:2], today, strict=False):
        assert json.loads(old).keys() <= json.loads(new).keys()
    assert json.loads(today[0])["format_version"] == result.summary["format_version"] == FORMAT_VERSION
    assert json.loads((PINNED / "sweep/summary.json").read_text()).keys() <= result.summary.keys()


def test_all_that_is_written_carries_the_version(stored, tmp_path):
    recording = vm.run(Square, out=tmp_path / "run")
    result = vm.open_result(tmp_path / "run")
    assert json.loads((PINNED / "run/summary.json").read_text()).keys() <= result.summary.keys()
    assert len(result.tables["trials"]) == 1 and result.tables["units"].empty
    vm.sweep(SWEEP | {"grid": {}}, out=tmp_path / "sweep", shard="2/2")
    for suffix in ("csv", "mat", "nix"):
        save(recording, tmp_path / f"a.{suffix}")
    Repertoire.load(stored / "objects.npz").save(tmp_path / "a.npz")
    with (
        h5py.File(tmp_path / "run/recording.nwb") as nwb,
        neo.io.NixIO(str(tmp_path / "a.nix"), mode="ro") as nix,
        np.load(tmp_path / "a.npz") as objects,
    ):
        texts = [nwb["scratch/visuomotor"][()], nix.read_block().annotations["visuomotor"]]
        texts += [loadmat(tmp_path / "a.mat")["visuomotor"].item()]
        texts += [(tmp_path / name).read_text() for name in ("a_tables/recording.json", "sweep/summary.json")]
        for each in (result.summary, result.run_file, objects, *map(json.loads, texts)):
            assert each["format_version"] == FORMAT_VERSION


def sweep_into(folder, **options):
    return vm.sweep(SWEEP, out=folder, overwrite=True, **options)


def fit_into(folder):
    return vm.fit({"protocol": Square, "ranges": {"protocol.x": [0, 1]}}, out=folder, overwrite=True)


USES_OF_A_SWEEP = [vm.open_result, sweep_into, fit_into, lambda folder: sweep_into(folder, dry_run=True)]
USES_OF_A_RUN = [
    vm.open_result,
    vm.load,
    sweep_into,
    lambda folder: vm.load(folder.parent),
    lambda folder: vm.run(Square, out=folder, overwrite=True),
]


@pytest.mark.parametrize(
    ("changed", "given", "use"),
    [
        *(("run/summary.json", "run", use) for use in USES_OF_A_RUN),
        *(("sweep/summary.json", "sweep", use) for use in USES_OF_A_SWEEP),
        *(("sweep/finished-runs/*b.jsonl", "sweep", use) for use in USES_OF_A_SWEEP),
        ("run/run.toml", "run/run.toml", vm.run),
        ("export/*/recording.json", "export/spikes.csv", vm.load),
    ],
)
def test_a_newer_text_file_is_refused_and_nothing_changes(stored, changed, given, use):
    (path,) = stored.glob(changed)
    path.write_text(newer(path.read_text()))
    if path.suffix == ".jsonl":
        # As when the logs of shards are gathered in a new folder.
        (stored / "sweep/summary.json").unlink()
    before = contents(stored)
    with pytest.raises(vm.InputError, match=NEWER):
        use(stored / given)
    assert contents(stored) == before


def test_a_newer_binary_file_is_refused_whatever_else_it_holds(tmp_path):
    bare = json.dumps({"format_version": FORMAT_VERSION + 1})
    write_nwb(tmp_path / "a.nwb", bare)
    write_nix(tmp_path / "a.nix", bare)
    np.savez(tmp_path / "a.npz", format_version=FORMAT_VERSION + 1)
    for name, read in {"a.nwb": vm.load, "a.nix": vm.load, "a.npz": Repertoire.load}.items():
        with pytest.raises(vm.InputError, match=NEWER):
            read(tmp_path / name)

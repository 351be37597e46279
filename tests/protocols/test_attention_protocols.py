"""The three experiments on the attention loop, and learning a user's own objects."""

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import visuomotor as vm
from visuomotor.cli import app
from visuomotor.protocols.biased_competition import findings as pair
from visuomotor.protocols.covert_attention import findings as covert
from visuomotor.protocols.runner.registry import find_protocol
from visuomotor.protocols.world.looking import hva_responses
from visuomotor.protocols.world.objects import drawn, pink_noise, read_objects
from visuomotor.protocols.world.repertoire import Repertoire


def run(name, changes=None, **options):
    return vm.run(name, set={**find_protocol(name).quick, **(changes or {})}, seed=3, jobs=1, **options)


def as_image(grey):
    return Image.fromarray((255 * grey.clip(0, 1)).astype(np.uint8))


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """Three objects cut from noise, what the command learns of them, and a larger scene that has two."""
    folder, rng = tmp_path_factory.mktemp("own"), np.random.default_rng(0)
    (folder / "things" / "cup").mkdir(parents=True)
    (folder / "things" / "notes.txt").write_text("not a picture")
    scene = as_image(0.5 + 0.04 * pink_noise((190, 300), rng))
    for name, corner in (("cup/front.PNG", (20, 90)), ("$key$.jpg", (200, 10)), ("pen.bmp", None)):
        picture = as_image(0.5 + 0.25 * pink_noise((80, 80), rng))
        picture.convert("RGB").save(folder / "things" / name)
        if corner:
            scene.paste(picture, corner)
    scene.save(folder / "scene.png")
    arguments = [folder / "things", "--out", folder / "things.npz", "--set", "learning.runs=2"]
    result = CliRunner().invoke(app, ["learn", *map(str, arguments)])
    assert result.exit_code == 0 and "cup" in result.output
    return folder


def test_own_objects_are_found_in_an_own_image_and_an_absent_one_is_not(own):
    changes = {"protocol.learned": own / "things.npz", "protocol.object_size": 80, "protocol.time_limit": 0.4}
    trials = run("object-search", changes, image=own / "scene.png").trials.groupby("target").first()
    assert trials["outcome"].to_dict() == {"$key$": "saccade", "cup": "saccade", "pen": "no saccade"}
    aims = trials[["saccade_x", "saccade_y"]]
    np.testing.assert_allclose(aims, [[239.5, 49.5], [59.5, 129.5], [np.nan, np.nan]], atol=8)


def test_a_search_ends_on_its_target_unless_the_fef_is_silenced():
    silenced = {"populations": "fef_visual", "gain": 0, "trials": [0]}
    changes = {"protocol.perturbation": silenced, "protocol.time_limit": 0.35}
    recording = run(
        "object-search", changes | {"electrode.populations": "fef_visual", "electrode.units": 300}
    )
    trials, units = recording.trials, recording.units
    assert trials["outcome"].tolist() == ["no saccade", "on target", "on target", "on target"]
    assert trials["stop_time"][1:].equals(trials["saccade_on_time"][1:]) and np.isnan(trials["saccade_x"][0])
    late = recording.windows("PRESACCADIC")
    fired = late.last > late.first
    fields = units[["field_x", "field_y"]].to_numpy()[late.unit[fired]]
    distances = np.linalg.norm(
        fields - trials[["target_x", "target_y"]].to_numpy()[late.trial[fired]], axis=1
    )
    assert fired.sum() > 20 and np.median(distances) < 16


def test_an_electrode_at_a_site_hears_the_searches_that_end_there():
    site = {"electrode.site": (11, 0), "electrode.radius": 2, "electrode.units": 20}
    recording = run("object-search", site)
    assert np.hypot(recording.units["field_version"] - 11, recording.units["field_elevation"]).max() <= 2
    late, is_there = recording.windows("PRESACCADIC"), (recording.trials["saccade_version"] > 0).to_numpy()
    spikes = late.last - late.first
    assert spikes[is_there[late.trial]].mean() > 1 and spikes[~is_there[late.trial]].mean() < 0.1


def test_responsive_cells_all_fire():
    recording = run("object-search", {"electrode.responsive": True, "electrode.units": 10})
    assert min(len(recording.spikes(unit)) for unit in range(10)) > 0
    assert recording.provenance["passed_over"] > 10


def test_inactivating_a_hemifield_abolishes_the_saccades_into_it_alone():
    left = {"populations": "fef_visuomovement", "gain": 0, "hemifield": "left"}
    trials = run("object-search", {"protocol.perturbation": left, "protocol.time_limit": 0.35}).trials
    assert (
        trials["correct"].tolist() == (trials["target_x"] > 64).tolist() and trials["correct"].mean() == 0.5
    )


def test_stimulating_a_site_evokes_its_saccade_wherever_the_target_is():
    site = {"populations": "fef_movement", "drive": 3, "site": (-3, 9), "radius": 2}
    trials = run("object-search", {"protocol.perturbation": site}).trials
    np.testing.assert_allclose(trials[["saccade_version", "saccade_elevation"]], [[-3, 9]] * 4, atol=1)
    assert (trials["saccade_on_time"] - trials["start_time"]).max() < 0.05


def test_hva_tells_views_of_symbols_apart():
    responses = hva_responses(("1", "A"), views=3)
    nearest = np.linalg.norm(responses[:, 1:, None] - responses[:, 0], axis=-1).argmin(axis=-1)
    assert responses.max(axis=-1).min() > 0.2 and nearest.tolist() == [[0, 0], [1, 1]]


def test_attention_biases_the_competition():
    recording = run("biased-competition")
    assert 0 < pair.pair_position(recording) < 1
    assert min(pair.pull(recording, "place"), pair.pull(recording, "feature")) > 0.05


def test_the_loop_holds_the_cue_for_v6a_unless_the_fef_is_silenced():
    changes = covert.FEF_OFF | {"protocol.perturbation.schedule": "random", "electrode.signals": "attention"}
    recording = run("covert-attention", changes | {"protocol.angles": (0, 180)})
    signal = recording.signals["attention"]
    for trial in recording.trials.itertuples():
        held = signal.values[np.searchsorted(signal.times, trial.target_on_time - 0.05)]
        if trial.perturbed:
            assert held.max() == 0 and np.isnan(trial.focus_from_cue)
        else:
            # The receptive fields are 8° apart, so those at 16° left and right are nearest to the cues.
            assert held.argmax() == {0: 38, 180: 10}[trial.cue_angle]
            assert max(trial.focus_from_cue, trial.focus_from_centre) < 2 and trial.movement_peak < 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"protocol.targets": "ring"}, "Did you mean 'rings'"),
        ({"protocol.objects": "teapot, rings"}, "Unknown object 'teapot'"),
        ({"protocol.objects": "rings, rings"}, "Two objects"),
        ({"protocol.objects": ""}, "1 to 40 objects"),
        ({"protocol.objects": "rings", "protocol.distractors": 1}, "second learned object"),
        ({"protocol.distractors": 5}, "do not fit"),
        ({"protocol.object_size": 80}, "none is given"),
        ({"protocol.perturbation.epoch": "PRESACCADIC"}, "not known ahead"),
        ({"circuit.attention.learning.patch": 4}, "odd"),
        ({"circuit.attention.extent": 10}, "the images decide"),
        ({"electrode.site": (60, 0)}, "The nearest lies"),
    ],
)
def test_impossible_searches_are_refused(changes, message):
    with pytest.raises(vm.InputError, match=message):
        run("object-search", changes)


def test_bad_images_and_files_are_refused(own, tmp_path):
    Image.new("L", (30, 200)).save(tmp_path / "tiny.png")
    Image.new("1", (5000, 4000)).save(tmp_path / "huge.png")
    Image.new("RGBA", (50, 50)).save(tmp_path / "clear.png")
    for image, message in ((tmp_path / "tiny.png", "too small"), (tmp_path / "huge.png", "too large")):
        with pytest.raises(vm.InputError, match=message):
            run("object-search", image=image)
    (tmp_path / "cut.npz").write_bytes((own / "things.npz").read_bytes()[:9999])
    np.savez(tmp_path / "pickled.npz", format=np.array([{}]))
    np.save(tmp_path / "array.npy", np.zeros(3))
    for name in ("cut.npz", "pickled.npz", "array.npy", "tiny.png"):
        with pytest.raises(vm.InputError, match="not a whole file"):
            Repertoire.load(tmp_path / name)
    with pytest.raises(vm.InputError, match="wholly transparent"):
        vm.learn(tmp_path / "clear.png")
    with pytest.raises(vm.InputError, match="exists"):
        vm.learn(own / "things", out=own / "things.npz")
    with pytest.raises(vm.InputError, match="differ in size"):
        vm.search(Repertoire.load(own / "things.npz"), np.zeros((50, 50)), np.zeros((50, 60)), "cup")


def test_a_cut_out_picture_loses_its_transparent_border(tmp_path):
    star = drawn("star")
    layers = [as_image(np.pad(layer, ((5, 70), (30, 0)))) for layer in (star.grey, star.alpha)]
    Image.merge("LA", layers).save(tmp_path / "star.png")
    np.testing.assert_allclose(
        read_objects([tmp_path / "star.png"])["star"][0].levels[0], star.levels[0], atol=0.01
    )

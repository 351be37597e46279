import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

import visuomotor as vm
from visuomotor.circuits.saam.anatomy import FINGERS
from visuomotor.protocols.grasp.comparison import similarity
from visuomotor.protocols.grasp.measured import mean_distance, positions, read_fingers
from visuomotor.protocols.grasp.record import POSITIONS
from visuomotor.protocols.grasp.silhouettes import read_view
from visuomotor.protocols.grasp.soundness import fault
from visuomotor.protocols.grasp.stimuli import draw

DOWN, RIGHT = np.mgrid[:200, :300]
OVAL = np.hypot((RIGHT - 170) / 100, (DOWN - 90) / 55) < 1


def painted(inside, outside):
    return np.where(OVAL[..., None], inside, outside).astype(np.uint8).squeeze()


def photograph():
    """An orange as bright as its shaded ground, with a highlight, a shadow, dirt and grain."""
    shadow = ndimage.gaussian_filter(np.roll(OVAL, (10, 8), (0, 1)) * 1.0, 5)
    ground = ((135 + RIGHT / 10) * (1 - 0.2 * shadow))[..., None]
    picture = painted((250, 110, 40), ground * np.ones(3)) * 1.0
    picture[70:80, 150:165], picture[20:23, 20:23] = 150, 0
    return (picture + np.random.default_rng(0).normal(0, 7, picture.shape)).clip(0, 255).astype(np.uint8)


def saved(path, pixels):
    Image.fromarray(pixels).save(path)
    return path


@pytest.fixture(scope="module")
def oval_run(tmp_path_factory):
    """The oval at twice the model's size."""
    path = saved(tmp_path_factory.mktemp("grasp") / "Oval.png", painted(0, 255).repeat(2, 0).repeat(2, 1))
    return vm.run("grasp", image=path, set={"protocol.scale": 0.5, "protocol.signals": "ring"})


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("dark.png", painted(0, 255)),
        ("light.jpg", painted(255, 0)),
        ("faint.gif", painted(120, 135)),
        ("deep.tif", OVAL.astype(np.uint16) * 40_000),
        ("black cut-out.png", painted((0, 0, 0, 255), (0, 0, 0, 0))),
        ("white cut-out.webp", painted((255, 255, 255, 255), (255, 255, 255, 0))),
        ("photograph.jpg", photograph()),
    ],
)
def test_every_kind_of_image_gives_the_silhouette(tmp_path, name, pixels):
    wrong = read_view(saved(tmp_path / name, pixels), 1).silhouette != OVAL
    near_outline = ndimage.binary_dilation(OVAL, iterations=2) & ~ndimage.binary_erosion(OVAL, iterations=2)
    assert not (wrong & ~near_outline).any() and wrong.sum() < 0.02 * OVAL.sum()


def test_a_faint_object_is_seen_beside_a_strong_one(tmp_path):
    path = saved(tmp_path / "two.png", np.hstack([painted(0, 255), painted(220, 255)]))
    np.testing.assert_array_equal(read_view(path, 1).silhouette, np.tile(OVAL, 2))


def test_fingers_are_in_the_images_pixels(oval_run):
    x, y = ((positions(oval_run)[0] - 0.5) / 2).T
    np.testing.assert_allclose(np.hypot((x - 170) / 100, (y - 90) / 55), 1, atol=0.025)
    assert y[0] > 90 > y[1:].max() and (np.diff(x[1:]) > 25).all()
    trial = oval_run.trials.iloc[0]
    assert trial["settled"] and trial["sound"]
    assert trial["reaction_s"] == pytest.approx(trial["settled_time"] - trial["start_time"])


def test_signals_follow_the_fields(oval_run):
    ring, totals, energy = (oval_run.signals[name] for name in ("ring", "activity", "energy"))
    np.testing.assert_allclose(ring.values.sum(axis=1), totals.values[:, 3], atol=1e-4)
    _, x, _, y = ring.channels[ring.values[-1].argmax()].split()
    np.testing.assert_allclose([float(x), float(y)], positions(oval_run)[0, 3], atol=8)
    assert energy.values[0, 0] == pytest.approx(5 * 3.3) and np.diff(energy.values[:, 0]).max() < 0.01


def test_an_image_of_grain_alone_gives_a_report_without_a_grasp(tmp_path):
    grain = np.random.default_rng(0).normal(128, 10, (100, 100)).astype(np.uint8)
    trial = vm.run("grasp", image=saved(tmp_path / "wall.png", grain), out=tmp_path / "out").trials.iloc[0]
    assert not trial["settled"] and trial[[*POSITIONS, "reaction_s"]].isna().all()
    assert "The image shows no object." in (tmp_path / "out/report.html").read_text()


def test_an_intention_brings_its_templates_and_moves_the_grasp():
    changes = {"protocol.stimuli": "two-bars", "protocol.intentions": "small, large", "protocol.scale": 0.4}
    trials = vm.run("grasp", set=changes | {"circuit.saam.hand_size": 0.4}).trials
    assert trials["template"].tolist() == ["small", "large"]
    np.testing.assert_allclose(trials["thumb_y"] - trials["middle_y"], [64, 160], atol=6)
    assert trials["fault"].tolist() == ["", "the fingers are on several objects"]


def test_bad_images_and_settings_are_refused(tmp_path):
    (tmp_path / "text.png").write_text("no image")
    oval = saved(tmp_path / "oval.png", painted(0, 255))
    for changes, message in (
        ({"image": tmp_path / "text.png"}, "not an image"),
        ({"image": oval, "scale": 50}, "too large"),
        ({"image": oval, "stimuli": "hammer"}, "not both"),
        ({"stimuli": "hamer"}, "Did you mean 'hammer'"),
        ({"intentions": "small, hammer"}, "either shapes"),
        ({"templates": "tools", "intentions": "small"}, "either shapes"),
        ({"repeats": 100}, "limit"),
    ):
        with pytest.raises(vm.InputError, match=message):
            vm.run("grasp", set={"protocol": changes})


def test_stimuli_have_their_sizes():
    bar = draw("bar-0", None)
    assert (bar.any(axis=0).sum(), bar.any(axis=1).sum(), bar.sum()) == (240, 64, 240 * 64)
    np.testing.assert_array_equal(draw("t-shape-90", None), np.rot90(draw("t-shape-0", None)))


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ({}, ""),
        ({2: (240, 230)}, "off the outline"),
        ({2: (240, 200)}, "off the outline"),
        ({0: (136, 270)}, "does not oppose"),
        ({1: (250, 224)}, "out of order"),
        ({2: (210, 224)}, "spacing"),
        ({4: (372, 224)}, "spacing"),
    ],
)
def test_the_independent_check_finds_each_fault(moves, expected):
    fingers = dict(enumerate([(230, 287), (205, 224), (240, 224), (275, 224), (310, 224)])) | moves
    found = fault(draw("bar-0", None), np.array(list(fingers.values())), "right", 1)
    assert expected in found and bool(found) == bool(expected)


def test_compare_gives_the_distances_from_either_layout(oval_run, tmp_path):
    shifted = positions(oval_run) + np.array([(3, 4), (-6, 8), (0, 15)])[:, None]
    wide = pd.DataFrame(shifted.reshape(3, 10), columns=POSITIONS).assign(Image="oval")
    pd.concat([wide, wide.head(1).assign(Image="Mean")]).to_csv(tmp_path / "wide.csv", sep=";", index=False)
    long = pd.DataFrame(shifted.reshape(15, 2), columns=["X", "Y"])
    long = long.assign(Finger=[name.title() for name in FINGERS] * 3, trial=np.repeat([7, 2, 5], 5))
    long.to_csv(tmp_path / "long.csv", index=False)

    result = vm.compare(oval_run, tmp_path / "wide.csv", out=tmp_path / "out")
    np.testing.assert_allclose(result.tables["distances"]["ring_px"], [5, 10, 15])
    assert json.loads((tmp_path / "out/summary.json").read_text())["scorecard"][0][
        "mean_px"
    ] == pytest.approx(10)
    np.testing.assert_array_equal(positions(read_fingers(tmp_path / "long.csv")), shifted)
    assert mean_distance(oval_run, read_fingers(tmp_path / "long.csv")) == pytest.approx(10)
    assert vm.compare(oval_run, oval_run).scorecard["mean_px"].tolist() == [0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "no finger positions"),
        ("thumb_x,thumb_y\n1,2\n3,\n", "Row 3.*only one of x and y"),
        ("thumb_x,thumb_y,pinky_x,pinky_y\n1,2,3,4\n", "pinky_x"),
        ("finger,x,y\nthumb,1,2\nthumb,3,4\n", "given twice"),
        ("finger,x,y\ntoe,1,2\n", "'toe' is not one of"),
        ("stimulus,thumb_x,thumb_y\ncup,1,2\n", "Unknown stimulus 'cup'"),
    ],
)
def test_bad_tables_are_refused(oval_run, tmp_path, text, message):
    (tmp_path / "fingers.csv").write_text(text)
    with pytest.raises(vm.InputError, match=message):
        vm.compare(oval_run, tmp_path / "fingers.csv")


def test_similarity_has_its_closed_form_across_the_outlines_start():
    turns = np.linspace(0, 2 * np.pi, 361)
    circle = 100 * np.column_stack([np.cos(turns), np.sin(turns)])
    model = np.array([0, 100, 130, 160, 190])
    # Grasps shifted by -σ, 0 and σ, with five fingers each.
    score, above = similarity(circle, circle[model], circle[(model + np.array([[-10], [0], [10]])) % 360])
    assert (score, above) == (pytest.approx((1 + 2 * np.exp(-5 / 2)) / 3), 1)


SMALL = {"protocol.stimuli": "long-bar", "protocol.scale": 0.25, "circuit.saam.hand_size": 0.25}
SMALL |= {"circuit.saam.pixels_per_degree": 5, "circuit.saam.t_max": 1}


def lesioned(**perturbation):
    """A control trial and a perturbed one."""
    changes = {"protocol.repeats": 2, "protocol.perturbation": perturbation | {"trials": [1]}}
    return vm.run("grasp", set=SMALL | changes, jobs=1)


def test_silencing_a_side_of_the_fields_moves_the_grasp_to_the_other():
    for side, sign in (("left", 1), ("right", -1)):
        recording = lesioned(populations=FINGERS, gain=0, hemifield=side)
        control, treated = sign * (positions(recording)[..., 0] - 255.5)
        assert recording.trials["sound"].all() and control.min() < 0 < treated.min()


def test_silencing_a_site_moves_that_finger_off_it_and_a_drive_draws_it():
    control, moved = positions(lesioned(populations="thumb", gain=0, site=(0, -1.6), radius=3))[:, 0, 0]
    assert abs(control - 255.5) < 40 and abs(moved - 255.5) >= 58
    drawn = positions(lesioned(populations="thumb", drive=10, site=(-6, -1.6), radius=0.5))[1, 0, 0]
    assert drawn == pytest.approx(255.5 - 120, abs=12)


def test_a_silenced_field_gives_no_grasp_and_no_peak():
    recording = lesioned(populations="ring", gain=0)
    assert recording.trials["settled"].tolist() == [True, False]
    assert "ring field is silenced" in recording.trials["reason"][1]
    assert np.isnan(recording.arrays["maxima"][1]).any(axis=1).tolist() == [
        each == "ring" for each in FINGERS
    ]


def test_the_electrode_records_a_site_on_the_models_own_time():
    electrode = {"site": (-0.5, -1.6), "radius": 1, "units": 70, "signals": "thumb", "signal_rate": 500}
    recording = vm.run("grasp", set=SMALL | {"electrode": electrode}, jobs=1)
    whole = vm.run("grasp", set=SMALL | {"protocol.signals": "thumb"}, jobs=1).signals["thumb"]
    places = 255.5 + recording.units[["field_version", "field_elevation"]].to_numpy() * (20, -20)
    by_place = dict(zip(whole.channels, whole.values.T, strict=True))
    expected = np.transpose([by_place.get(f"x {x:g} y {y:g}", 0 * whole.times) for x, y in places])
    rates = recording.signals["thumb"]
    np.testing.assert_allclose(rates.times, whole.times)
    np.testing.assert_allclose(rates.values, 100 * expected, atol=1e-4)
    counts = np.diff(recording.spike_index)
    assert not counts[~expected.any(axis=0)].any()
    assert counts.sum() == pytest.approx(rates.values.sum() / 500, rel=0.3) and counts.sum() > 50


def test_a_trial_in_which_nothing_ran_is_not_recorded(tmp_path):
    blank = saved(tmp_path / "blank.png", painted(0, 0))
    recording = vm.run("grasp", image=blank, set={"electrode.units": 3, "electrode.signals": "ring"})
    assert [len(spans) for spans in recording.observed] == [0, 0, 0]

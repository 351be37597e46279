"""Scenes, conditions, users' tables and fits of the allocentric task."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

import visuomotor as vm
from visuomotor.protocols.allocentric_reach.likelihood import log_of_mean
from visuomotor.protocols.allocentric_reach.measures import named_weights, weight_table
from visuomotor.protocols.allocentric_reach.protocol import AllocentricReach
from visuomotor.protocols.allocentric_reach.scenes import random_scenes, read_scenes
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings
from visuomotor.recordings.csv_text import write_csv

NAME, OBSERVER = "allocentric-reach", "circuit.landmark-observer"
SCENES = """scene,object,x,y,relevant
table,egg,-10.5,0,yes
table,jam,0,6,yes
table,butter,9,-4,yes
table,apple,15,5,yes
table,lamp,-20,25,no
table,plant,22,20,no
tray,egg,-5,0,yes
tray,jam,5,2,yes
tray,cup,0,-8,yes
tray,apple,12,9,yes
tray,lamp,3,20,no
"""
REACHES = """scene,target,shifted,shifted_back,shift,reach_x
table,egg,jam; butter,,5,-9.5
Table,JAM,"egg, butter, apple",lamp + plant,-5,-1
tray,cup,egg,jam,5,0.5
tray,cup,,,0,-0.25
"""
GROUPED = "shifted_group,n_shifted,shift,reach_error\nrelevant,3,5,1.5\nnone,0,0,0.2\n"


@pytest.fixture
def file(tmp_path):
    def write(text, name="scenes.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def settings(**protocol):
    return Settings.of(AllocentricReach).updated({"protocol": protocol})


@pytest.fixture(scope="module")
def default():
    return vm.run(NAME, seed=2)


def test_random_scenes_keep_their_areas_and_distances():
    x, y, relevant = random_scenes(300, False, np.random.default_rng(0))
    assert min(pdist(np.column_stack(each)).min() for each in zip(x, y, strict=True)) > 5
    assert np.abs(x[relevant]).max() < 20 < np.abs(x).max() < 30
    assert y[relevant].max() < 10 and y[~relevant].min() > 15


def test_each_condition_moves_the_landmarks_that_it_names(default):
    for _, trial in default.trials.query("model == 'glc'").iloc[::331].iterrows():
        x, _, relevant, displacement = default.arrays["landmarks"][trial["display"]].T
        assert relevant.sum() == 5
        if trial["arrangement"] == "magnified":
            np.testing.assert_allclose(displacement, trial["shift"] + (trial["scale"] - 1) * x, atol=1e-5)
            assert np.average(displacement, weights=np.where(relevant, 2.5, 8) ** -2) == pytest.approx(
                0, abs=1e-5
            )
            continue
        ways = np.sign(displacement * trial["shift"])
        assert np.abs(displacement).sum() == 5 * trial["n_shifted"]
        n = trial["n_shifted"]
        net = {"relevant": (n, 0), "irrelevant": (0, n), "both": (5, 5), "none": (0, 0)}[
            trial["shifted_group"]
        ]
        net = {"opposed": (5, -5), "incoherent": (1, 0)}.get(trial["arrangement"], net)
        assert (ways[relevant == 1].sum(), ways[relevant == 0].sum()) == net


def test_weights_are_least_squares_slopes(default):
    row = named_weights(default).loc[("dlc", "magnified 10")]
    trials = default.trials.query("model == 'dlc' and arrangement == 'magnified'")
    line = stats.linregress(trials["shift"], trials["reach_error"])
    assert (row["weight"], row["weight_se"]) == pytest.approx((line.slope, line.stderr))


def test_the_findings_of_a_single_run_hold(default):
    findings = [each for each in settings().protocol().findings() if not each.needs_other_runs]
    assert len(findings) == 10
    assert [each.name for each in findings if not each.verdict([each.measured(default)])["passed"]] == []


def test_a_model_reaches_alike_with_or_without_the_other():
    both, alone = (
        vm.run(NAME, set={"protocol.repeats": 5, "protocol.models": each}).trials
        for each in ("glc,dlc", "dlc")
    )
    assert both.query("model == 'dlc'")["reach_error"].tolist() == alone["reach_error"].tolist()


def test_own_scenes_give_the_conditions_that_they_allow_and_their_trials_replay(file, tmp_path):
    changes = {"protocol.scenes": file(SCENES), "protocol.models": "dlc", "protocol.repeats": 30}
    recording = vm.run(NAME, set=changes)
    trials = recording.trials
    assert set(trials.query("arrangement == 'coherent' and shifted_group == 'relevant'")["n_shifted"]) == {
        1,
        3,
    }
    assert set(trials.query("scene == 'table' and target == 'egg'")["target_x"]) == {-10.5}
    assert not trials["target"].isin(["lamp", "plant"]).any()
    write_csv(trials, tmp_path / "trials.csv")
    replayed = vm.run(NAME, set=changes, like=tmp_path / "trials.csv", seed=9)
    np.testing.assert_allclose(replayed.arrays["landmarks"], recording.arrays["landmarks"], atol=1e-5)
    pd.testing.assert_frame_equal(weight_table(replayed).iloc[:, :5], weight_table(recording).iloc[:, :5])


def test_scenes_as_a_spreadsheet_saves_them(file):
    typed = "My scenes\n\n" + SCENES.replace(",", ";").replace(".", ",").replace("yes", "TRUE").replace(
        "no", "FALSE"
    )
    typed = typed.replace("scene;object;x;y;relevant", "Scene;Object;X (cm);Y (cm);Relevant")
    np.testing.assert_equal(read_scenes(file(typed, "typed.csv")), read_scenes(file(SCENES)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SCENES.replace("jam,0,6", "jam,zero,6"), "Row 3 of scenes.csv: 'zero' in column 'x'"),
        (SCENES.replace("jam,0,6", "jam,,6"), "Row 3 .* 'x' is empty"),
        (SCENES.replace("jam,0,6", "Egg,0,6"), "Row 3 .* already has an object 'Egg'"),
        (SCENES.replace("25,no", "25,maybe"), "Row 6 .* not 'maybe'"),
        (SCENES.replace(",relevant", ",kind"), "Unknown column 'relevant'"),
        (SCENES.replace("yes", "no"), "'table' .* no relevant object"),
        ("object,x,y,relevant\n", "no objects"),
        ("object,x,y,relevant\na,0,0,1\nb,5,1,1\nc,2,9,0\n", "too few landmarks: 2"),
        ("object,x,y,relevant\na,0,9,1\nb,1,1,1\nc,2,2,0\nd,7,7,0\n", "landmarks of 'a' are collinear"),
        ("object,x,y,relevant\n" + "".join(f"o{k},{k},{k * k},1\n" for k in range(41)), "limit is 40"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_scenes_are_refused(file, text, message):
    with pytest.raises(vm.InputError, match=message):
        vm.run(NAME, set={"protocol.scenes": file(text)})


def test_global_clustering_needs_no_triangle(file):
    row = file("object,x,y,relevant\na,0,0,1\nb,5,0,1\nc,9,0,1\n")
    recording = vm.run(NAME, set={"protocol.scenes": row, "protocol.models": "glc", "protocol.repeats": 200})
    assert named_weights(recording).loc[("glc", "both 2"), "weight"] > 0.1


def test_named_objects_give_conditions_and_errors(file):
    trials = settings(scenes=file(SCENES)).protocol().read_trials(file(REACHES, "reaches.csv")).trials
    assert trials[["arrangement", "shifted_group", "n_shifted", "reach_error"]].to_numpy().tolist() == [
        ["coherent", "relevant", 2, 1],
        ["opposed", "both", 5, -1],
        ["incoherent", "relevant", 2, 0.5],
        ["coherent", "none", 0, -0.25],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (REACHES.replace("jam; butter", "jam; buter"), "Row 2 of reaches.csv: .*'buter'.*'butter'"),
        (REACHES.replace("tray,cup,egg", "tray,lamp,egg"), "Row 4 .* 'lamp' is not a relevant object"),
        (REACHES.replace("tray,cup,egg", "tray,cup,cup"), "Row 4 .* 'cup' is the target"),
        (REACHES.replace("Table", "desk"), "Row 3 .* scene 'desk'"),
        (REACHES.replace(",,0,", ",,5,"), "Row 5 .* no shifted object"),
        (REACHES.replace("target", "aim"), "needs the column 'target'"),
        (REACHES.replace("reach_x", "x"), "no end points"),
        (GROUPED.replace(",3,", ",4,"), "Row 2 .* from 0 to 3"),
        (GROUPED.replace("none", "nothing"), "Row 3 .* not 'nothing'"),
        (GROUPED.replace("shifted_group", "kind"), "does not say what moved"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_reaches_are_refused(file, text, message):
    with pytest.raises(vm.InputError, match=message):
        settings(scenes=file(SCENES)).protocol().read_trials(file(text, "reaches.csv"))


def test_names_need_scenes_and_scores_need_one_model(file):
    with pytest.raises(vm.InputError, match="Set protocol.scenes"):
        settings().protocol().read_trials(file(REACHES))
    protocol = settings().protocol()
    with pytest.raises(vm.InputError, match="one model at a time"):
        protocol.misfit(Rig(settings()), protocol.read_trials(file(GROUPED)))


def test_the_likelihood_of_egocentric_reaches_is_gaussian(file):
    chosen = settings(models="dlc").updated({OBSERVER: {"prior_same": 0, "motor_sd": 4}})
    data = chosen.protocol().read_trials(file(GROUPED + GROUPED.partition("\n")[2] * 199))
    expected = -stats.norm.logpdf([1.5, 0.2], scale=5).mean()
    assert chosen.protocol().misfit(Rig(chosen), data) == pytest.approx(expected, abs=0.005)


def test_the_logarithm_of_a_sampled_mean_is_not_biased():
    # Exponential samples have a mean of 1. Without the correction, 12 of them would give -0.042.
    samples = np.random.default_rng(0).exponential(size=(40_000, 24))
    counted = np.broadcast_to(np.arange(24) < 12, samples.shape)
    assert log_of_mean(samples, counted).mean() == pytest.approx(0, abs=0.008)


def synthetic(path, model, repeats, seed, truth=()):
    changes = {"protocol": {"models": model, "repeats": repeats}, OBSERVER: dict(truth)}
    write_csv(vm.run(NAME, set=changes, seed=seed).trials, path)
    return path


@pytest.mark.parametrize("maker", ["glc", "dlc"])
def test_a_sweep_finds_the_model_that_made_the_data(tmp_path, maker):
    data = {"file": synthetic(tmp_path / "reaches.csv", maker, 150, 3)}
    spec = {
        "protocol": NAME,
        "set": {"protocol.repeats": 5},
        "grid": {"protocol.models": ["glc", "dlc"]},
        "data": data,
    }
    assert vm.sweep(spec, jobs=1)["distance"].argmin() == ["glc", "dlc"].index(maker)


def fitted(path, model, ranges, evaluations):
    spec = {"protocol": NAME, "set": {"protocol.models": model}, "data": {"file": path}}
    spec["ranges"] = {f"{OBSERVER}.{name}": bounds for name, bounds in ranges.items()}
    return vm.fit(spec | {"search": {"evaluations": evaluations}}, jobs=1)


def test_a_fit_recovers_the_egocentric_noise(tmp_path):
    path = synthetic(tmp_path / "reaches.csv", "glc", 80, 4, {"egocentric_sd": 1.8})
    assert fitted(path, "glc", {"egocentric_sd": [0.5, 6]}, 30)["best"].item() == pytest.approx(1.8, rel=0.1)


def test_a_result_folder_stands_for_its_reaches(tmp_path):
    changes = {"protocol.models": "glc", "protocol.repeats": 5}
    vm.run(NAME, set=changes, out=tmp_path)
    spec = {"protocol": NAME, "set": changes, "grid": {f"{OBSERVER}.egocentric_sd": [3]}, "findings": []}
    folder, table = (
        vm.sweep(spec | {"data": {"file": path}}, jobs=1)["distance"].item()
        for path in (tmp_path, tmp_path / "trials.csv")
    )
    assert folder == table > 0


TRUTH = {"relevant_sd": 1.8, "egocentric_sd": 4.0}
RANGES = {"relevant_sd": [0.5, 6], "egocentric_sd": [1, 8]}


# Most of DLC's noise comes from distance, so it takes more reaches to tell that of a landmark.
@pytest.mark.slow
@pytest.mark.parametrize(("model", "repeats"), [("glc", 1000), ("dlc", 2500)])
def test_fits_recover_two_parameters(tmp_path, model, repeats):
    best = fitted(synthetic(tmp_path / "reaches.csv", model, repeats, 3001, TRUTH), model, RANGES, 60)["best"]
    print(f"{model}: {best.round(2).tolist()}")
    assert best.tolist() == pytest.approx(list(TRUTH.values()), rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("maker", ["glc", "dlc"])
def test_fits_pick_the_model_on_held_out_reaches(tmp_path, maker):
    path = synthetic(tmp_path / "reaches.csv", maker, 300, 3001, TRUTH)
    losses = {each: fitted(path, each, RANGES, 36).attrs["match"][0]["best"] for each in ("glc", "dlc")}
    print(f"{maker}: {losses}")
    assert min(losses, key=losses.get) == maker

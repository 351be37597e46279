"""The loops against a plain reference, and the learning tasks as a user runs them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare, kstest

import visuomotor as vm
from visuomotor.protocols.working_memory import physiology
from visuomotor.protocols.working_memory.measures import above_fixed_answer, outcomes, scores, share_learned
from visuomotor.recordings.saving import save

from .loops_reference import Loops

CIRCUIT = "circuit.working-memory."
BEHAVIOUR = {"electrode.units": 0, "electrode.signals": ()}


def run(name="delayed-response", circuit=(), electrode=BEHAVIOUR, seed=5, backend=None, **protocol):
    changes = {
        f"protocol.{key.replace('__', '.')}": value for key, value in ({"networks": 1} | protocol).items()
    }
    changes |= {CIRCUIT + key: value for key, value in dict(circuit).items()}
    return vm.run(name, set=changes | electrode, seed=seed, jobs=1, backend=backend)


def weights(recording, network=0):
    named = {name: each[network] for name, each in recording.arrays.items() if name.startswith("weights ")}
    return {tuple(name.split()[1::2]): matrix for name, matrix in named.items()}


@pytest.fixture(scope="module")
def trained():
    return run(networks=2, electrode={})


@pytest.fixture(scope="module")
def saved(trained, tmp_path_factory):
    return save(trained, tmp_path_factory.mktemp("loops") / "trained.nwb")


def test_networks_learn_and_stop_at_criterion(trained):
    assert share_learned(trained) == 1
    for (_, own), score in zip(trained.trials.groupby("network"), scores(trained)["score"], strict=True):
        assert own["trial"].tolist() == list(range(int(score) + 100))
        assert own["rewarded"].tail(101).tolist() == [False] + 100 * [True]
        assert own["rewarded"].equals(own["response"] == own["correct_response"])
        assert own["correct_response"].equals(own["stimulus"].map({"A": "left", "B": "right"}))
    assert not np.array_equal(*trained.arrays["weights pfc_1 to striatum_1"])


def test_the_electrode_sees_memory_a_pause_and_prediction_errors(trained):
    assert physiology.selective_delay_cells(trained) >= 1
    assert physiology.gpi_pause(trained) < 0.5
    assert abs(physiology.burst_left(trained)) < 0.5
    assert physiology.dip_growth(trained) < 0
    assert trained.trials["recorded"].value_counts()[["early", "late"]].tolist() == [20, 20]


def test_recorded_rates_are_those_of_the_trials_in_the_table(trained):
    dopamine, itc = physiology.traces(trained, "snc")[1] / 10, physiology.traces(trained, "itc")
    for trial in trained.trials[trained.trials["recorded"] != "no"].itertuples():
        assert dopamine.loc[trial.response_time + 0.045 :].iloc[0] == pytest.approx(trial.dopamine, abs=0.01)
        shown = itc.loc[trial.start_time : trial.stop_time, "12AB".index(trial.stimulus)]
        assert shown.tolist() == 40 * [40] + 60 * [0]


def test_weights_change_as_in_a_plain_reference_with_one_clock_and_with_two(trained, tmp_path):
    """A trained network meets a new rule, which brings bursts, dips and recruitment."""
    arrays = {name: each * name.startswith("weights ") for name, each in trained.arrays.items()}
    arrays |= {"snc.m": np.full((2, 3), 0.5), "snc.recruited": np.array(2 * [[1, 1, 0]])}
    start = save(replace(trained, arrays=arrays, signals={}), tmp_path / "at rest.nwb")
    quiet = {f"{name}.noise": 0 for name in ("cortex", "striatum", "stn", "gpe", "gpi", "thalamus")}
    one_clock, two_clocks = (
        run(circuit=quiet | {"slow_dt": dt}, start_from=start, conditional=True, max_trials=4)
        for dt in (0.001, 0.01)
    )
    reference = Loops(before := weights(trained))
    for trial in one_clock.trials.itertuples():
        reference.trial(trial.stimulus, trial.rewarded, 400, 600, 1000)
    assert one_clock.trials["rewarded"].nunique() == 2
    # Of a weight's size, float32 can lose 4,000 roundings; a slow step also shifts each transient a little.
    for product, of_change, of_size in ((one_clock, 0.002, 4000 * 2**-23), (two_clocks, 0.1, 0.003)):
        assert product.arrays["snc.recruited"][0, 2] == reference.recruited == 1
        for ends, after in weights(product).items():
            error, change, size = map(
                np.linalg.norm, (after - reference.w[ends], after - before[ends], after)
            )
            assert error <= of_change * change + of_size * size + 1e-6, ends


def test_a_saved_network_is_probed_without_changing_and_trained_further(trained, saved):
    probed = run(circuit={"learning": False}, start_from=saved, networks=None, max_trials=20)
    assert probed.trials.groupby("network")["rewarded"].mean().tolist() == [1, 1]
    np.testing.assert_equal(weights(probed, 1), weights(trained, 1))
    further = run(start_from=saved, max_trials=5)
    assert not np.array_equal(*(weights(each)["pfc_1", "striatum_1"] for each in (further, trained)))
    assert further.provenance["networks"][0]["trials"] == trained.provenance["networks"][0]["trials"] + 5


@pytest.mark.parametrize("cause", [{"circuit": {"learning": False}}, {"dopamine__clamped": True}])
def test_nothing_is_learned_without_plasticity_or_dopamine(cause):
    assert above_fixed_answer(run(max_trials=200, **cause)) < 0.07


def test_a_lesion_acts_in_its_trials_alone(saved):
    lesion = {
        "lesion__populations": "pfc",
        "lesion__start": 4,
        "lesion__stop": 8,
        "record__trials": (3, 4, 7, 8),
    }
    electrode = {"electrode.signals": "pfc", "electrode.units": 0}
    result = run(circuit={"learning": False}, electrode=electrode, start_from=saved, max_trials=10, **lesion)
    assert np.flatnonzero(result.trials["perturbed"]).tolist() == [4, 5, 6, 7]
    assert (result.signals["pfc"].values.reshape(4, -1).max(axis=1) > 0).tolist() == [
        True,
        False,
        False,
        True,
    ]


def test_each_treatment_has_a_column_of_its_own_and_acts_in_those_trials(saved):
    treatments = {"lesion__populations": "stn", "lesion__start": 2, "plasticity__blocked": True}
    treatments |= {"dopamine__level": 0, "dopamine__stop": 1, "perturbations__cortex__populations": "pfc_1"}
    treatments |= {"perturbations__cortex__gain": 0, "perturbations__cortex__trials": (1, 3)}
    electrode = {"electrode.signals": ("stn", "snc", "pfc_1"), "electrode.units": 0}
    result = run(electrode=electrode, start_from=saved, max_trials=4, **treatments)
    marks = {
        name: np.flatnonzero(each).tolist() for name, each in result.trials.filter(like="perturbed").items()
    }
    silent = {
        name: np.flatnonzero(each.values.reshape(4, -1).max(axis=1) == 0).tolist()
        for name, each in result.signals.items()
    }
    assert marks.pop("perturbed_plasticity") == [0, 1, 2, 3]
    assert marks == {"perturbed": [2, 3], "perturbed_dopamine": [0], "perturbed_cortex": [1, 3]}
    assert silent == {"stn": [2, 3], "snc": [0], "pfc_1": [1, 3]}
    both = run(
        max_trials=2, lesion__populations="stn", perturbation__populations="gpe", perturbation__start=1
    )
    assert both.trials[["perturbed", "perturbed_lesion"]].to_numpy().tolist() == [[False, True], [True, True]]


def test_a_perturbation_keeps_to_its_epoch_through_steps_with_other_times():
    steps = {"step1__criterion": 2, "step2__criterion": 2, "step2__duration": 1.3, "step2__response_at": 1}
    silence = {"populations": "gpi", "gain": 0, "epoch": "delay", "schedule": "blocks", "block": 2}
    electrode = {"electrode.signals": "gpi", "electrode.units": 0}
    result = run("1-2-ax", electrode=electrode, last_step=2, max_trials=30, perturbation=silence, **steps)
    rates, trials = physiology.traces(result, "gpi").max(axis=1), result.trials
    assert trials["perturbed"].equals(trials["trial"] // 2 % 2 == 1)
    assert trials.loc[trials["perturbed"], "step"].nunique() == 2
    for trial in trials.itertuples():
        own = rates.loc[trial.start_time + 0.005 : trial.stop_time]
        in_delay = (own.index > trial.stimulus_off_time - 0.005) & (own.index < trial.response_time - 0.005)
        np.testing.assert_array_equal(own == 0, in_delay & trial.perturbed)


def test_a_network_saved_with_all_nuclei_in_one_group_goes_on_alike(trained, saved, tmp_path):
    """The first saved form: 193 cells, padded to 200."""
    arrays = {name: each for name, each in trained.arrays.items() if " " in name}
    first = {"pfc": 8, "m1": 24, "striatum": 26, "stn": 125, "gpe": 141, "gpi": 157, "thalamus": 175}
    for old, new in (("m", "m"), ("brake", "a"), ("floor_brake", "a_floor")):
        arrays[f"cells.{old}"] = np.zeros((2, 200), np.float32)
        for nucleus, cell in first.items():
            if (own := trained.arrays.get(f"{nucleus}.{new}")) is not None:
                arrays[f"cells.{old}"][:, cell : cell + own.shape[1]] = own
    for old, new in (("m", "m"), ("reward", "R"), ("expectation", "P"), ("recruited", "recruited")):
        arrays[f"snc.{old}"] = trained.arrays[f"snc.{new}"]
    old_form = save(replace(trained, arrays=arrays, signals={}), tmp_path / "old.nwb")
    np.testing.assert_equal(*(run(start_from=each, max_trials=2).arrays for each in (old_form, saved)))


@pytest.mark.slow
def test_an_edited_circuit_inside_a_users_system_is_trained_and_saved():
    class Adapting(vm.circuits.WorkingMemory):
        name = "adapting"

        def blueprint(self):
            tiring = "dfatigue/dt = (0.05 * u - fatigue) / (200 * ms) : 1"
            return super().blueprint().edited("gpe", {"(-m + ": "(-m - fatigue + "}, add=tiring)

    class Brain(vm.System):
        name, circuits = "brain", (Adapting,)

    result = vm.run("delayed-response", circuits=[Brain], set={"protocol.networks": 1}, seed=5, jobs=1)
    assert share_learned(result) == 1 and result.arrays["gpe.fatigue"].max() > 0
    assert physiology.selective_delay_cells(result) >= 1


def test_dopamine_is_scaled_from_its_trial_on(caplog):
    result = run(max_trials=6, dopamine__level=0.4, dopamine__clamped=True, dopamine__start=3)
    assert result.trials["dopamine"][3:].tolist() == pytest.approx(3 * [0.2])
    assert result.trials["dopamine"][:3].min() > 0.45
    run(max_trials=2, dopamine__level=0.4, dopamine__start=3)
    assert "never treated" in caplog.text


def test_blocked_plasticity_holds_the_weights_in_its_trials_alone():
    def after(trials):
        return weights(
            run(max_trials=trials, plasticity__blocked=True, plasticity__start=2, plasticity__stop=5)
        )

    np.testing.assert_equal(after(3), after(4))
    assert after(6)["itc", "pfc_1"].sum() > after(4)["itc", "pfc_1"].sum() > 8 * 0.1 + 0.001


def test_the_noise_is_uniform_and_independent_between_steps_and_cells():
    """With a time constant of one step and no input, GPe's rate is its baseline plus that step's noise."""
    circuit = {"gpe.tau": 0.001, "gpe.baseline": 1, "gpe.noise": 0.5, "weights.stn_to_gpe": 0}
    electrode = {"electrode.units": 0, "electrode.signals": "gpe", "electrode.signal_rate": 1000}
    result = run(circuit=circuit | {"weights.gpe_to_gpi": 0}, electrode=electrode, max_trials=10)
    noise = result.signals["gpe"].values[10:].astype(float) / 80 - 1
    assert kstest(noise.ravel(), "uniform", (-0.5, 1)).pvalue > 0.001
    for lag in range(1, 12):
        pairs = np.histogram2d(noise[lag:].ravel(), noise[:-lag].ravel(), 16)[0]
        assert chisquare(pairs.ravel()).pvalue > 0.0001
    assert np.abs(np.corrcoef(noise.T) - np.eye(16)).max() < 4.5 / len(noise) ** 0.5
    # A membrane sums its noise, so the sums between two calls of rand() must be right into their tails.
    sums = np.roll(noise, -1, axis=0).reshape(-1, 10, 16).sum(axis=1)
    plain = np.random.default_rng(0).uniform(-0.5, 0.5, (200_000, 10)).sum(axis=1)
    assert kstest(sums.ravel(), plain).pvalue > 0.001
    assert np.mean(sums**4) == pytest.approx(np.mean(plain**4), rel=0.1)


def test_alternation_shows_the_networks_own_last_response():
    trials = run("delayed-alternation", max_trials=30).trials
    previous = trials["response"].shift(fill_value="left")
    assert trials["stimulus"].tolist() == ["blank", *previous[1:].map({"left": "1", "right": "2"})]
    assert (trials["correct_response"] != previous).all() and previous.nunique() == 2


def test_shaping_moves_on_at_each_criterion_and_a_saved_network_takes_up_its_step(tmp_path):
    easy = {"step1__criterion": 3, "step2__criterion": 2, "max_trials": 40}
    result = run("1-2-ax", **easy)
    steps = dict(list(result.trials.groupby("step")))
    for number, criterion in ((1, 3), (2, 2)):
        streaks = steps[number]["rewarded"].rolling(criterion).sum() == criterion
        assert np.flatnonzero(streaks).tolist() == [len(streaks) - 1]
        assert steps[number + 1]["stimulus"].iloc[0] in "12"
    assert (steps[3]["response_time"] - steps[3]["start_time"]).tolist() == pytest.approx(40 * [0.4])
    assert outcomes(result).tolist() == ["no criterion within 40 trials of step 3"]
    start = save(result, tmp_path / "step 3.nwb")
    assert run("1-2-ax", start_from=start, max_trials=2).trials["step"].tolist() == [3, 3]
    assert run("1-2-ax", start_from=start, max_trials=2, first_step=1).trials["step"].tolist() == [1, 1]


def test_a_network_is_the_same_beside_others_and_under_another_limit(trained):
    columns = ["stimulus", "response", "dopamine"]
    pd.testing.assert_frame_equal(run(max_trials=15).trials[columns], trained.trials[columns].head(15))


def test_a_diverging_network_ends_with_the_reason_and_the_others_go_on(trained, tmp_path):
    name = "weights pfc_1 to stn_1"
    arrays = trained.arrays | {name: trained.arrays[name] * np.reshape([1e5, 1], (2, 1, 1))}
    start = save(replace(trained, arrays=arrays, signals={}), tmp_path / "broken.nwb")
    result = run(start_from=start, networks=2, timing__criterion=5)
    assert outcomes(result).tolist() == [
        "diverged after 0 trials: the input to stn_1 grew past 1000",
        "learned",
    ]


def test_a_run_without_one_finished_trial_still_gives_its_result(tmp_path):
    changes = {"protocol.networks": 1, CIRCUIT + "runaway": 1, CIRCUIT + "weights.stn_to_gpi": 50}
    assert vm.run("1-2-ax", set=changes, out=tmp_path / "out").trials.empty
    assert "diverged after 0 trials" in (tmp_path / "out" / "report.html").read_text()


def test_unstable_learning_stays_finite(saved):
    result = run(circuit={"rules.striatum_eta": 0.001}, start_from=saved, max_trials=20)
    assert outcomes(result)[0].startswith("diverged")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"timing__response_at": 1.5}, "past the trial's duration"),
        ({"timing__stimulus_duration": 0.405}, "multiples of"),
        ({"name": "1-2-ax", "target_share": 1.5}, "outside its range"),
        ({"name": "1-2-ax", "first_step": 3, "last_step": 2}, "after last_step"),
        ({"dopamine__level": 0.5, "perturbations__dopamine__populations": "stn"}, "needs another name"),
        ({"lesion__populations": "stm"}, "Did you mean 'stn'"),
        ({"lesion__gain": 0.5}, "needs `populations`"),
        ({"dopamine__start": 5, "dopamine__stop": 5}, "must come after"),
        ({"record__network": 1}, "the last is 0"),
    ],
)
def test_impossible_settings_are_refused(changes, message):
    with pytest.raises(vm.InputError, match=message):
        run(**changes)


def test_a_saved_network_must_fit(trained, saved, tmp_path):
    with pytest.raises(vm.InputError, match=r"another shape.*\(8, 25\), not \(8, 30\)"):
        run(circuit={"striatal_cells": 30}, start_from=saved)
    with pytest.raises(vm.InputError, match="holds 2"):
        run(start_from=saved, networks=3)
    with pytest.raises(vm.InputError, match="no saved networks"):
        run(start_from=save(replace(trained, arrays={}, signals={}), tmp_path / "spikes.nwb"))


@pytest.mark.slow
def test_the_numpy_target_runs_the_same_trials():
    compiled, interpreted = (run(max_trials=2, backend=each) for each in ("cpp", "numpy"))
    assert compiled.trials["stimulus"].equals(interpreted.trials["stimulus"])
    np.testing.assert_allclose(
        *(weights(each)["itc", "pfc_1"] for each in (compiled, interpreted)), rtol=0.05
    )


@pytest.mark.slow
def test_learning_is_as_fast_with_one_clock():
    """Scores vary by a quarter between networks, so two medians of 40 differ by about 7% by chance."""
    slow, fast = (scores(run(circuit={"slow_dt": dt}, networks=40))["score"].median() for dt in (0.01, 0.001))
    assert slow == pytest.approx(fast, rel=0.15)

"""The electrode and perturbations, on the running V6A circuit."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import visuomotor as vm
from visuomotor.analysis.rates import window_rates
from visuomotor.protocols.runner.registry import find_protocol
from visuomotor.protocols.runner.screening import is_modulated
from visuomotor.protocols.runner.settings import Settings

SMALL = {"protocol.repeats": 2, "protocol.versions": [0], "electrode.units": 40}


@cache
def run(**changes):
    named = {name.replace("__", "."): value for name, value in changes.items()}
    return vm.run("reach-in-depth", set=SMALL | named, seed=4, jobs=1)


def perturbed(**changes):
    return run(**{f"protocol__perturbation__{name}": value for name, value in changes.items()})


def rates(recording, epoch):
    """Mean over units, a value a trial."""
    return window_rates(recording.windows(epoch)).reshape(len(recording.units), -1).mean(axis=0)


def test_the_electrode_never_changes_the_dynamics():
    few, many = run(electrode__units=5, electrode__signals="lfp"), run()
    assert few.units["cell"].tolist() == many.units["cell"].tolist()[:5]
    np.testing.assert_array_equal(few.spike_times, many.spike_times[: len(few.spike_times)])


def test_a_cell_that_two_populations_share_is_drawn_once():
    whole = run(electrode__units=1000)
    both = run(electrode__units=1000, electrode__populations="inhibitory,v6a")
    trains = [{each.spikes(unit).tobytes() for unit in range(1000)} for each in (whole, both)]
    assert trains[0] == trains[1] and set(both.units["population"]) == {"inhibitory", "v6a"}
    with pytest.raises(vm.InputError, match="only 1000 cells"):
        run(electrode__units=1001, electrode__populations="v6a,excitatory")


def test_lost_spikes_are_a_random_share_of_the_true_ones():
    clean, lossy = run(), run(electrode__spike_loss=0.3)
    assert all(np.isin(lossy.spikes(unit), clean.spikes(unit)).all() for unit in range(40))
    assert len(lossy.spike_times) / len(clean.spike_times) == pytest.approx(0.7, abs=0.02)


def test_contamination_adds_the_neighbours_spikes():
    whole, mixed = run(electrode__units=1000), run(electrode__contamination=1.0)
    row_of_cell = np.argsort(whole.units["cell"].to_numpy())
    for unit, cell in enumerate(mixed.units["cell"]):
        expected = np.union1d(whole.spikes(unit), whole.spikes(row_of_cell[(cell + 1) % 1000]))
        np.testing.assert_array_equal(mixed.spikes(unit), expected)


def test_own_trials_are_drawn_from_the_pool():
    own, pool = run(electrode__own_trials=True, electrode__signals="membrane"), run(protocol__repeats=6)
    assert len(own.trials) == 40 * 6 and own.signals["membrane"].values.shape[1] == 1
    assert (own.trials.groupby(["recorded_unit", "vergence"])["pool_trial"].nunique() == 2).all()
    assert own.trials["pool_trial"].nunique() == 18
    mine, theirs = own.windows("HOLD"), pool.windows("HOLD")
    origin = mine.unit * 18 + own.trials["pool_trial"].to_numpy()[mine.trial]
    np.testing.assert_array_equal(mine.last - mine.first, (theirs.last - theirs.first)[origin])


def test_the_membrane_is_reset_at_each_spike():
    recording = run(electrode__signals="membrane", electrode__signal_rate=1000, electrode__units=3)
    membrane = recording.signals["membrane"]
    reset = recording.provenance["parameters"]["circuit.v6a.v_reset"]
    for unit in range(3):
        at_spikes = membrane.values[np.searchsorted(membrane.times, recording.spikes(unit) - 1e-6), unit]
        assert len(at_spikes) > 10
        np.testing.assert_allclose(at_spikes, reset, atol=1e-3)


def test_afferent_rates_follow_their_tuning_curves():
    recording = run(electrode__signals="eye_position,lfp")
    eyes, p = recording.signals["eye_position"], recording.provenance["parameters"]
    version, vergence = np.meshgrid(np.linspace(-48, 48, 8), np.linspace(0, 26, 8), indexing="ij")
    for trial in recording.trials.itertuples():
        distance = (version / p["circuit.v6a.version_sd"]) ** 2
        distance += ((vergence - trial.vergence) / p["circuit.v6a.vergence_sd"]) ** 2
        at_go = eyes.values[np.searchsorted(eyes.times, trial.go_time)]
        np.testing.assert_allclose(at_go, 50 * np.exp(-distance / 2).ravel(), atol=0.01)
    assert (
        recording.signals["lfp"].values.shape == (len(eyes.times), 1)
        and recording.signals["lfp"].values.std() > 0
    )


def test_rate_cells_are_recorded_as_poisson_trains_of_their_rates():
    recording = run(electrode__populations="arm_posture", electrode__signals="arm_posture")
    signal = recording.signals["arm_posture"]
    expected = signal.values.sum(axis=0) / signal.rate
    assert np.abs((np.diff(recording.spike_index) - expected) / np.sqrt(expected + 1)).max() < 4


def test_silencing_acts_in_its_epoch_and_trials_alone():
    recording = perturbed(populations="v6a", gain=0, epoch="HOLD", trials=(1, 4))
    assert np.flatnonzero(recording.trials["perturbed"]).tolist() == [1, 4]
    assert np.flatnonzero(rates(recording, "HOLD") == 0).tolist() == [1, 4]
    assert rates(recording, "MOV").min() > 2 and rates(recording, "RET").min() > 2


def test_weakening_and_driving_move_rates_and_a_sham_does_not():
    control = rates(run(), "ALL_FIX").mean()
    assert 0 < rates(perturbed(populations="v6a", gain=0.3), "ALL_FIX").mean() < 0.7 * control
    assert rates(perturbed(populations="v6a", drive=5), "ALL_FIX").mean() > 1.3 * control
    assert rates(perturbed(populations="inhibitory", gain=0.5), "ALL_FIX").mean() > 1.1 * control
    np.testing.assert_array_equal(perturbed(populations="v6a").spike_times, run().spike_times)


def test_schedules():
    blocks = perturbed(populations="v6a", schedule="blocks", block=2).trials
    assert blocks["perturbed"].tolist() == [False, False, True, True, False, False]
    halves = perturbed(populations="v6a", schedule="random").trials
    assert (halves.groupby("vergence")["perturbed"].sum() == 1).all()


def fields_of(recording):
    return recording.units[["field_version", "field_elevation"]].to_numpy()


def test_a_cells_field_is_where_a_light_drives_it_most():
    recording = run(electrode__units=1000)
    circuit = Settings.of(find_protocol("reach-in-depth")).updated(seed=4).circuit("v6a")
    state, retina = circuit.initial_state(), circuit.populations()["retina"].cells
    grid = np.mgrid[-24:25, -24:25].reshape(2, -1).T
    centres = np.mgrid[-24:25:8, -24:25:8].reshape(2, -1).T
    seen = np.exp(-((grid[:, None] - centres) ** 2).sum(axis=-1) / (2 * 8**2))
    for cell, field in list(zip(recording.units["cell"], fields_of(recording), strict=True))[:30]:
        own = (state["feedforward.j"] == cell) & np.isin(state["feedforward.i"], retina)
        drive = seen[:, state["feedforward.i"][own] - retina.start] @ state["feedforward.w"][own]
        assert drive[(grid == field).all(axis=1)] == pytest.approx(drive.max(), rel=1e-4)


def test_a_site_gives_the_cells_whose_fields_lie_there(caplog):
    every = run(electrode__units=1000)
    there = every.units["cell"][np.hypot(*(fields_of(every) - (10, -5)).T) <= 6]
    at_site = run(electrode__site=(10, -5), electrode__radius=6, electrode__units=500)
    assert sorted(at_site.units["cell"]) == sorted(there) and 10 < len(there) < 200
    assert f"only {len(there)} cells" in caplog.text


def test_cells_are_recorded_by_number_or_with_a_count_for_each_population():
    named, every = run(electrode__cells=(7, 3)), run(electrode__units=1000)
    assert named.units["cell"].tolist() == [7, 3]
    np.testing.assert_array_equal(named.spikes(1), every.spikes(every.units["cell"].tolist().index(3)))
    counted = run(electrode__populations="v6a.inhibitory,retina", electrode__counts=(5, 2))
    assert counted.units["population"].tolist() == ["inhibitory"] * 5 + ["retina"] * 2


def test_responsive_cells_are_the_first_that_the_task_modulates(tmp_path):
    """Of the retinal cells, only those whose fields the target crosses fire at all."""
    changes = SMALL | {"electrode.populations": "retina,inhibitory", "electrode.counts": (3, 4)}
    kept = vm.run("reach-in-depth", set=changes | {"electrode.responsive": True}, jobs=1, out=tmp_path / "r")
    met = vm.run("reach-in-depth", set=changes | {"electrode.counts": (49, 100)}, jobs=1).units
    # The search draws other Poisson spikes from rate cells, so only spiking cells keep its least count.
    counts = np.diff(kept.spike_index)
    assert (np.abs(fields_of(kept)[:3]) <= 16).all() and counts[:3].min() > 0 and counts[3:].min() >= 10
    depths = met.assign(depth=met.groupby("population").cumcount()).merge(kept.units[["population", "cell"]])
    passed_over = (depths.groupby("population")["depth"].max() + 1).sum() - 7
    assert kept.provenance["passed_over"] == passed_over > 3
    assert f"{passed_over} unresponsive cells passed over" in (tmp_path / "r/report.html").read_text()


def test_steady_poisson_cells_rarely_count_as_responsive():
    rng, starts = np.random.default_rng(0), np.arange(40) * 2.0
    trials = pd.DataFrame({"start_time": starts, "stop_time": starts + 1, "side": np.arange(40) % 2})
    steady = [rng.choice(starts, count) + rng.random(count) for count in rng.poisson(200, 1000)]
    tuned = [rng.choice(starts[::2], 30) + rng.random(30), rng.choice(starts, 30) + rng.random(30) / 3]
    observed = [np.c_[starts, starts + 1]] * 1002
    found = is_modulated(
        vm.Recording.from_trains(steady + tuned, observed, trials=trials, conditions=("side",))
    )
    assert found[-2:].all() and 2 <= found[:-2].sum() <= 20


@pytest.mark.parametrize(
    ("where", "inside"),
    [
        ({"site": (-8, 8), "radius": 10}, lambda fields: np.hypot(*(fields - (-8, 8)).T) <= 10),
        ({"hemifield": "left"}, lambda fields: fields[:, 0] < 0),
    ],
)
def test_a_perturbation_silences_the_cells_of_its_site_or_side(where, inside):
    changes = {f"protocol__perturbation__{name}": value for name, value in where.items()}
    recording = run(
        electrode__units=300,
        protocol__perturbation__populations="v6a",
        protocol__perturbation__gain=0,
        **changes,
    )
    counts, silenced = np.diff(recording.spike_index), inside(fields_of(recording))
    assert silenced.sum() > 20 and not counts[silenced].any() and (counts[~silenced] > 0).mean() > 0.95


def test_a_smaller_share_of_cells_is_part_of_a_larger_one():
    def silent(share):
        changes = {"protocol__perturbation__populations": "v6a", "protocol__perturbation__gain": 0}
        recording = run(electrode__units=1000, protocol__perturbation__cells=share, **changes)
        return np.diff(recording.spike_index) == 0

    few, many = silent(0.2), silent(0.5)
    assert (few.sum(), many.sum()) == pytest.approx((200, 500), abs=15) and many[few].mean() > 0.97


def test_several_perturbations_have_their_own_columns_and_combine():
    changes = {
        "electrode__signals": "arm_posture",
        "protocol__perturbation__populations": "arm_posture",
        "protocol__perturbation__gain": 0.5,
        "protocol__perturbation__stop": 4,
        "protocol__perturbations__cooling__populations": "arm_posture",
        "protocol__perturbations__cooling__gain": 0.2,
        "protocol__perturbations__cooling__trials": (1, 5),
    }
    treated, plain = run(**changes), run(electrode__signals="arm_posture")
    assert treated.trials["perturbed"].tolist() == [True] * 4 + [False] * 2
    assert np.flatnonzero(treated.trials["perturbed_cooling"]).tolist() == [1, 5]
    rows = np.searchsorted(plain.signals["arm_posture"].times, plain.trials["go_time"])
    totals = [each.signals["arm_posture"].values[rows].sum(axis=1) for each in (treated, plain)]
    np.testing.assert_allclose(totals[0] / totals[1], [0.5, 0.1, 0.5, 0.5, 1, 0.2], rtol=1e-4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"electrode__site": (90, 0)}, r"no cell of v6a has its field within 5° of \(90°, 0°\). The nearest"),
        ({"electrode__site": (0, 0), "electrode__populations": "saccade"}, "no receptive fields"),
        ({"electrode__cells": (1000,)}, "no cell 1000"),
        ({"electrode__counts": (1, 2)}, "one number for each"),
        ({"protocol__perturbation__populations": "v6a", "protocol__perturbation__site": (0, 90)}, "no cell"),
        ({"protocol__perturbations__mine__gian": 0}, "Did you mean 'protocol.perturbations.mine.gain'"),
        ({"electrode__units": 1001}, "only 1000 cells"),
        ({"electrode__signals": "membran"}, "Did you mean 'membrane'"),
        ({"electrode__populations": "v6"}, "Did you mean 'v6a'"),
        ({"electrode__signals": "membrane", "protocol__repeats": 9000}, "limit"),
        ({"electrode__units": 1000, "protocol__repeats": 9000}, "unit-seconds"),
        ({"protocol__perturbation__gain": 0}, "needs `populations`"),
        ({"protocol__perturbation__populations": "v6a", "protocol__perturbation__epoch": "MOVE"}, "'MOV'"),
        ({"protocol__vergences": (18, 2)}, "the arm reaches"),
    ],
)
def test_impossible_experiments_are_refused(changes, message):
    with pytest.raises(vm.InputError, match=message):
        run(**changes)

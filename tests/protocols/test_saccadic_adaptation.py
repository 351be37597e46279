import numpy as np
import pytest

import visuomotor as vm
from visuomotor.analysis.rates import epoch_rates
from visuomotor.protocols.saccadic_adaptation.measures import adaptation, session, transfer

BARE = {
    "protocol.displaced": [7.96],
    "protocol.adapted_positions": [0],
    "protocol.test_amplitudes": [],
    "protocol.trials": 30,
}


def run(**changes):
    return vm.run("saccadic-adaptation", set=BARE | {f"protocol.{k}": v for k, v in changes.items()}, seed=2)


def test_calibrated_saccades_land_on_their_targets_and_one_out_of_view_is_marked():
    trials = run(test_amplitudes=[-20, 3, 20, 39], test_elevations=[0, 8], trials=1).trials
    before = trials.query("phase == 'before' and test == 'amplitude'")
    seen = before[before["amplitude"] < 39]
    np.testing.assert_allclose(
        seen[["landed", "landed_elevation"]], seen[["amplitude", "elevation"]], atol=0.25
    )
    assert before["outcome"].tolist() == ["saccade"] * 6 + ["out of view"] * 2


def test_without_return_saccades_the_course_is_exponential_and_transfer_is_the_gain_fields_overlap():
    rows = session(run(returns=False, adapted_positions=[10]), 7.96, 10)
    left = 1 - adaptation(rows).to_numpy()
    ratios = left[1:] / left[:-1]
    assert ratios.max() < 0.99 and np.ptp(ratios) < 1e-3
    profile = transfer(rows, "position")
    np.testing.assert_allclose(profile / profile[10], (1 + profile.index * 10 / 400) / 1.25, atol=0.01)


def test_a_session_without_a_step_or_tests_still_has_a_report(tmp_path):
    changes = BARE | {"protocol.displaced": [11.89], "protocol.test_positions": []}
    landed = vm.run("saccadic-adaptation", set=changes, out=tmp_path / "run").trials["landed"]
    assert landed.to_numpy() == pytest.approx(11.89, abs=0.1)
    assert "No session adapts to 7.96" in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"displaced": []}, "one or more"), ({"trials": 10_000, "displaced": list(range(11))}, "limit")],
)
def test_impossible_sessions_are_refused(changes, message):
    with pytest.raises(vm.InputError, match=message):
        run(**changes)


def test_sessions_do_not_learn_from_each_other():
    alone, second = (run(displaced=each, test_positions=[], trials=3) for each in ([15.73], [7.96, 15.73]))
    np.testing.assert_array_equal(session(alone, 15.73)["landed"], session(second, 15.73)["landed"])


def test_silencing_one_hemifield_stops_the_saccades_into_it_and_spares_the_others():
    lesion = {"populations": "vision_to_eye", "gain": 0, "hemifield": "right"}
    changes = {f"perturbation.{name}": value for name, value in lesion.items()}
    landed = run(test_amplitudes=[-25, 25], test_elevations=[0], trials=1, **changes).trials["landed"]
    assert landed[0] == pytest.approx(-25, rel=0.1) and abs(landed[1]) < 8


def test_a_map_that_is_silent_in_the_adaptation_trials_learns_nothing():
    lesion = {"populations": "vision_to_eye", "gain": 0, "start": 5, "stop": 35}
    trials = run(**{f"perturbation.{name}": value for name, value in lesion.items()}).trials
    assert trials["perturbed"].tolist() == (trials["phase"] == "adaptation").tolist()
    assert (trials.loc[trials["perturbed"], "landed"] == 0).all()
    np.testing.assert_array_equal(trials["landed"][:5], trials["landed"][-5:])


def test_cells_at_the_targets_place_fire_for_the_saccade_and_hardly_for_the_return():
    changes = BARE | {"electrode.units": 10, "electrode.site": (15, 0), "protocol.test_positions": []}
    recording = vm.run("saccadic-adaptation", set=changes, seed=2)
    out, back = (epoch_rates(recording, each)["rate_hz"].mean() for each in ("SACCADE", "RETURN"))
    assert out > 3 * back > 0


def test_the_maps_time_step_changes_nothing_but_must_fit_the_trial():
    finer = vm.run("saccadic-adaptation", set=BARE | {"circuit.saccade-map.dt": 0.1})
    np.testing.assert_allclose(finer.trials["landed"], run().trials["landed"], atol=1e-9)
    with pytest.raises(vm.InputError, match="must divide"):
        vm.run("saccadic-adaptation", set={"circuit.saccade-map.dt": 0.3})

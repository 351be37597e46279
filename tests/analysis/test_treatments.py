"""Several perturbations in one recording, and units that are recorded in only a part of each trial."""

from dataclasses import replace

import numpy as np
import pytest

import visuomotor as vm
from visuomotor.analysis.conditions import treatments, untreated
from visuomotor.analysis.report.sections import Plot
from visuomotor.analysis.report.treatment_sections import treatment_parts, treatment_sections
from visuomotor.analysis.report.unit_sections import View
from visuomotor.analysis.treatment import treatment_effects


def rebuilt(recording, trains, observed, trials):
    new = vm.Recording.from_trains(trains, observed, trials=trials)
    return replace(new, conditions=recording.conditions, epochs=recording.epochs)


def test_each_treatment_is_measured_where_the_others_are_off(make):
    whole, number = make(units=10, repeats=20, gain=4), np.arange(180)
    # The two overlap more than chance gives, so each would borrow from the other's effect.
    halving, quartering = np.isin(number % 6, [0, 1, 2]), np.isin(number % 6, [0, 1, 3])
    marks = {"perturbed": halving, "perturbed_light": quartering, "perturbed_drug": True}
    trials = whole.trials.assign(**marks, perturbed_side=number % 3)
    share, rng = np.where(halving, 0.5, 1) * np.where(quartering, 0.25, 1), np.random.default_rng(0)
    trains = [s[rng.random(len(s)) < share[(s // 3).astype(int)]] for s in map(whole.spikes, range(10))]
    recording = rebuilt(whole, trains, whole.observed, trials)

    assert treatments(recording) == ["perturbed", "perturbed_light"]
    assert len(untreated(recording).trials) == 60 and len(untreated(recording, "perturbed").trials) == 90
    for column, gain in {"perturbed": 0.5, "perturbed_light": 0.25}.items():
        index = treatment_effects(recording, "GO", column=column)["index"].median()
        assert index == pytest.approx((gain - 1) / (gain + 1), abs=0.03)
    plots = [each.name for each in treatment_parts(View(recording)) if isinstance(each, Plot)]
    assert plots == ["treatment", "treatment_light"]


@pytest.mark.parametrize("partly", [4, 8])
def test_units_that_are_recorded_only_after_the_go_signal_get_a_report(make, partly):
    whole = make(units=8, repeats=6)
    late = whole.trials[["go_time", "stop_time"]].to_numpy()
    trains = [whole.spikes(unit) for unit in range(8)]
    trains[:partly] = [s[s >= late[(s // 3).astype(int), 0]] for s in trains[:partly]]
    observed = [late] * partly + list(whole.observed[partly:])
    recording = rebuilt(whole, trains, observed, whole.trials.assign(perturbed=np.arange(54) % 5 == 0))

    analysis = vm.analyze(recording)
    assert {"Firing statistics", "Tuning", "Treatment"} <= {each.title for each in analysis.sections}
    assert analysis.units["GO_p_depth"].notna().all()
    assert analysis.units["rate_hz"][0] == pytest.approx(len(trains[0]) / np.diff(late).sum())


def test_opposite_effects_in_two_populations_do_not_cancel(make):
    whole, treated = make(units=12, repeats=10, gain=4), np.arange(90) % 2 == 1
    rng, trains = np.random.default_rng(0), []
    for unit, spikes in enumerate(map(whole.spikes, range(12))):
        thinned = (treated if unit < 6 else ~treated)[(spikes // 3).astype(int)]
        trains.append(spikes[~thinned | (rng.random(len(spikes)) < 1 / 3)])
    recording = rebuilt(whole, trains, whole.observed, whole.trials.assign(perturbed=treated))
    recording = replace(recording, units=recording.units.assign(population=["silenced"] * 6 + ["freed"] * 6))

    (section,) = treatment_sections(recording)
    index = section.parts[-1].frame.query("epoch == 'GO'").set_index("population")["median index"]
    assert index.to_dict() == pytest.approx({"silenced": -0.5, "freed": 0.5}, abs=0.08)
    assert not treatment_sections(whole)

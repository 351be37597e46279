import numpy as np
import pandas as pd
import pytest
from scipy import stats

import visuomotor as vm
from visuomotor.exploration.design import Design
from visuomotor.exploration.power import p_value
from visuomotor.exploration.sensitivity import sobol_indices
from visuomotor.exploration.spec import Power, SweepSpec

NAMES = ["protocol.x", "protocol.y", "protocol.z"]
# Ishigami and Homma 1990, with a = 7 and b = 0.1.
PARTS = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 7**2 / 8, 8 * 0.1**2 * np.pi**8 / 225
VARIANCE = sum(PARTS)
KNOWN = {
    "first_order": np.array([PARTS[0], PARTS[1], 0]) / VARIANCE,
    "total": np.array([PARTS[0] + PARTS[2], PARTS[1], PARTS[2]]) / VARIANCE,
}


def ishigami(points, **more):
    sample = {"method": "sensitivity", "points": points}
    return {"protocol": "ishigami", "ranges": dict.fromkeys(NAMES, (-np.pi, np.pi)), "sample": sample, **more}


def assert_known(indices, tolerance):
    for name, known in KNOWN.items():
        assert (indices[f"{name}_low"] < known).all() and (known < indices[f"{name}_high"]).all()
        np.testing.assert_allclose(indices[name], known, atol=tolerance)


def test_a_sweep_gives_ishigamis_indices(tmp_path):
    table = vm.sweep(ishigami(128, findings=[]), jobs=1, out=tmp_path)
    assert_known(pd.DataFrame(table.attrs["sensitivity"]), 0.15)
    assert (
        len(pd.read_csv(tmp_path / "sensitivity.csv")) == 3
        and (tmp_path / "figures/sensitivity.png").exists()
    )


@pytest.fixture
def exact():
    x, y, z = pd.DataFrame(Design(SweepSpec.of(ishigami(2048))).points()).to_numpy().T
    return np.sin(x) * (1 + 0.1 * z**4) + 7 * np.sin(y) ** 2


def test_noise_is_shown_apart(exact):
    assert_known(sobol_indices(pd.DataFrame({"f": exact}), NAMES, ["f"], 1), 0.02)
    noisy = np.random.default_rng(0).normal(exact.repeat(4), 3)
    indices = sobol_indices(pd.DataFrame({"f": noisy}), NAMES, ["f"], 4)
    floor = 9 / 4 / (VARIANCE + 9 / 4)
    np.testing.assert_allclose(indices["noise_share"], 9 / (9 + VARIANCE), atol=0.02)
    np.testing.assert_allclose(indices["noise_floor"], floor, atol=0.01)
    np.testing.assert_allclose(indices["total"], KNOWN["total"] * (1 - floor) + floor, atol=0.04)


def test_failed_points_are_counted(exact):
    table = pd.DataFrame({"few": exact, "most": exact, "flat": 1.0})
    table.loc[[0, 1, 7], "few"] = table.loc[:6000, "most"] = np.nan
    indices = sobol_indices(table, NAMES, list(table), 1).groupby("output").first()
    assert indices.loc["few", "samples_left_out"] == 2 and "biased" in indices.loc["few", "note"]
    assert indices["total"].isna().to_dict() == {"few": False, "flat": True, "most": True}


INACTIVATION = {"protocol.perturbation.populations": "all", "protocol.perturbation.schedule": "random"}


def test_power_follows_the_closed_form_and_the_sham_stays_at_alpha(tmp_path):
    spec = {
        "protocol": "gamma",
        "seeds": {"count": 100},
        "set": INACTIVATION | {"protocol.repeats": 20},
        "grid": {"electrode.units": [1, 8], "protocol.perturbation.gain": [0.85, 1]},
        "power": {},
    }
    table = vm.sweep(spec, jobs=1, out=tmp_path)
    power = pd.DataFrame(table.attrs["power"])
    assert table.attrs["runs_made"] == 400 and (tmp_path / "figures/power.png").exists()
    # A unit's difference between 20 and 20 Poisson counts is a normal deviate; the test sums their squares.
    units, gain = power.iloc[:, 0], power.iloc[:, 1]
    shift = units * (10 * (1 - gain)) ** 2 / (10 * (1 + gain) / 20)
    expected = stats.ncx2.sf(stats.chi2.isf(0.05, units), units, shift)
    assert (abs(power["power"] - expected) < 3 * np.sqrt(expected * (1 - expected) / 100)).all()
    assert (power["false_positives_low"] < 0.05).all() and not power["power_untested"].any()


@pytest.mark.parametrize("test", ["permutation", "signed-ranks"])
def test_both_tests_see_a_strong_inactivation(test):
    recording = vm.run("gamma", set=INACTIVATION | {"protocol.perturbation.gain": 0.3, "electrode.units": 12})
    assert p_value(recording, Power(test=test)) < 0.002


def test_a_named_perturbation_is_swept_and_tested_apart_from_the_others():
    def named(name, **values):
        values = {"populations": "all", "schedule": "random"} | values
        return {f"protocol.perturbations.{name}.{key}": value for key, value in values.items()}

    spec = {
        "protocol": "gamma",
        "seeds": {"count": 5},
        "set": named("lesion") | named("light", gain=3) | named("drug", schedule="all", gain=2),
        "grid": {
            "protocol.perturbations.lesion.gain": [0.5, 1],
            "electrode.units": [10],
            "protocol.repeats": [20],
        },
        "power": {"perturbation": "lesion", "alpha": 0.01},
    }
    power = pd.DataFrame(vm.sweep(spec, jobs=1).attrs["power"])
    assert power["power"].tolist() == [1, 0] and power["false_positives"].tolist() == [0, 0]
    with pytest.raises(vm.InputError, match="set protocol.perturbations.lesoin.populations"):
        vm.sweep(spec | {"power": {"perturbation": "lesoin"}})

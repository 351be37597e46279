from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import iv
from sklearn.linear_model import PoissonRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from visuomotor import Epoch, InputError, Recording
from visuomotor.analysis import glm
from visuomotor.analysis.correlations import cross_correlogram, noise_correlations
from visuomotor.analysis.decoding import (
    accuracy,
    decode_across_time,
    decode_by_unit_count,
    decode_over_time,
    subsets,
)
from visuomotor.analysis.fields import spectrum, spike_field_locking
from visuomotor.analysis.rates import epoch_rates
from visuomotor.recordings.recording import Signal

WINDOW = Epoch.around("cue", -0.4, 0.8)


def test_the_decoder_equals_scikit_learns():
    rng = np.random.default_rng(0)
    cube = rng.normal(size=(12, 4, 10, 1)) * rng.uniform(1, 5, (12, 1, 1, 1)) + rng.normal(size=(12, 4, 1, 1))
    members = np.array([np.ones(12), np.arange(12) < 5], dtype=bool)
    labels, repeat = np.divmod(np.arange(40), 10)
    decoder = make_pipeline(StandardScaler(), NearestCentroid())
    expected = [
        cross_val_score(decoder, cube[kept].reshape(-1, 40).T, labels, cv=PredefinedSplit(repeat % 5)).mean()
        for kept in members
    ]
    np.testing.assert_allclose(accuracy(cube, members)[:, 0], expected)


def test_many_small_subsets_decode_as_each_does_alone():
    rng = np.random.default_rng(0)
    cube = rng.normal(size=(60, 3, 7, 2)) + rng.normal(size=(60, 3, 1, 2))
    members = subsets(np.ones((120, 60)), 4, rng)
    alone = [accuracy(cube[kept], np.ones((1, 4)))[0] for kept in members[:10]]
    np.testing.assert_allclose(accuracy(cube, members)[:10], alone)


@pytest.mark.parametrize("own_trials", [False, True])
def test_decoding_is_at_chance_before_the_cue_and_with_shuffled_labels(make, own_trials):
    recording = make(own_trials=own_trials, shared_noise=0.1)
    table = decode_over_time(recording, WINDOW)
    assert table.query("time < 0.1")["accuracy"].mean() == pytest.approx(1 / 9, abs=0.03)
    assert table["shuffled"].mean() == pytest.approx(1 / 9, abs=0.01)
    assert table.query("time > 0.1")["accuracy"].min() > 0.25
    np.testing.assert_allclose(np.diag(decode_across_time(recording, WINDOW)), table["accuracy"], atol=0.002)


def test_decoding_grows_with_units_and_leaves_out_rare_conditions(toy):
    trials = toy.trials.copy()
    trials.loc[0, "depth"] = 99
    table = decode_by_unit_count(replace(toy, trials=trials), "CUE", "depth")
    assert table["n_units"].tolist() == [1, 2, 4, 8, 16, 32, 40] and table["accuracy"].is_monotonic_increasing
    assert table.loc[0, ["n_conditions", "repeats"]].tolist() == [3, 29]
    with pytest.raises(InputError, match="4 trials each"):
        decode_over_time(toy.select(trials=range(12)), WINDOW)


def test_poisson_fit_equals_scikit_learns():
    rng = np.random.default_rng(0)
    task, history = np.c_[np.ones(20), rng.normal(size=(20, 2))], rng.normal(size=(10, 2))
    rows, bins = np.c_[task.repeat(10, axis=0), np.tile(history, (20, 1))], rng.integers(1, 9, 200)
    spikes = rng.poisson(bins * np.exp(rows @ [-1, 1.5, 0, -0.5, 0.2]))
    model = PoissonRegressor(alpha=glm.PRECISION / bins.sum(), solver="newton-cholesky", tol=1e-10)
    model.fit(rows[:, 1:], spikes / bins, sample_weight=bins)
    tables = bins.reshape(20, 10), spikes.reshape(20, 10)
    found = glm.poisson_fit(glm.Regressors(task, history), *tables, np.zeros(5))
    np.testing.assert_allclose(found, [model.intercept_, *model.coef_], atol=1e-4)


def test_fingerprints_name_the_epochs_that_drive_a_unit(toy):
    rng, trials = np.random.default_rng(0), toy.trials

    def train(*driven):
        parts = [(Epoch(), np.full(90, 10.0))] + [
            (toy.epoch(name), 4 * (trials["depth"] - 10)) for name in driven
        ]
        return np.concatenate(
            [
                rng.uniform(start, stop, rng.poisson(rate * (stop - start)))
                for epoch, rates in parts
                for start, stop, rate in zip(*epoch.bounds(trials), rates, strict=True)
            ]
        )

    trains = [train("CUE"), train("GO"), train("CUE", "GO"), train(), []]
    recording = Recording.from_trains(trains, toy.observed[:5], trials=trials, epochs=toy.epochs)
    table = glm.glm_fingerprints(recording, by="depth")
    assert (table[["w_CUE", "w_GO"]] > 0.1).to_numpy()[:3].tolist() == [[1, 0], [0, 1], [1, 1]]
    np.testing.assert_array_equal(table["n_blocks"], [1, 1, 2, np.nan, np.nan])
    assert "deviance" in table["reason"][3] and "fewer than 50 spikes" in table["reason"][4]


def test_noise_correlations_equal_pandas_and_ignore_tuning(make, toy):
    shared = make(units=6, shared_noise=0.4)
    rates = epoch_rates(shared, "CUE")
    groups = rates.groupby(["unit", "depth", "side"])["rate_hz"]
    rates["z"] = (rates["rate_hz"] - groups.transform("mean")) / groups.transform("std")
    expected = rates.pivot(index="trial", columns="unit", values="z").corr().to_numpy()
    found = noise_correlations(shared, "CUE")
    np.testing.assert_allclose(found["noise_r"], expected[np.triu_indices(6, 1)])
    assert found["noise_r"].mean() > 0.3
    independent = noise_correlations(toy, "CUE")
    assert independent["noise_r"].abs().mean() < 0.1 < independent["signal_r"].abs().mean()


def test_units_recorded_apart_are_never_paired(make):
    apart = make(units=3, own_trials=True)
    with pytest.raises(InputError, match="recorded together"):
        noise_correlations(apart, "CUE")
    with pytest.raises(InputError, match="recorded together"):
        cross_correlogram(apart, 0, 1)


def test_a_correlogram_counts_pairs_at_their_lag(toy):
    leader = (toy.spikes(0) // 0.002 + 0.5) * 0.002
    trains = [leader, np.r_[leader[::2] + 0.006, toy.spikes(1)]]
    pair = Recording.from_trains(trains, toy.observed[:2], trials=toy.trials, conditions=toy.conditions)
    table = cross_correlogram(pair, 0, 1, max_lag=0.02)
    bins = [(train[train % 3 < 2] / 0.002 + 1e-6).astype(int) for train in trains]
    lags = np.subtract.outer(bins[1], bins[0])
    assert table["count"].tolist() == [(lags == lag).sum() for lag in range(-10, 11)]
    assert table["lag"][table["corrected"].idxmax()] == pytest.approx(0.006)
    assert abs(table["corrected"].drop(13).mean()) < 0.1 * table["corrected"].max()


def test_a_correlogram_takes_trials_of_any_length(toy):
    pair = toy.select(units=[0, 1])
    for length in np.arange(125, 135) * 0.002:
        assert cross_correlogram(pair, 0, 1, Epoch.around("start", 0, length))["count"].sum() > 0


@pytest.fixture(scope="module")
def rhythmic():
    """A 20 Hz field of amplitude 2 in trials with gaps; a unit locked to it at 1 radian, and a free one."""
    rng, starts = np.random.default_rng(0), 3.0 * np.arange(60)
    times = (starts[:, None] + np.arange(1000) / 500).ravel()
    field = Signal(2 * np.cos(40 * np.pi * times)[:, None], times, 500.0, "mV", ("tip",))
    cycles = rng.choice(starts, 4000) + rng.integers(1, 39, 4000) / 20
    trains = [cycles + rng.vonmises(1, 2, 4000) / (40 * np.pi), cycles + rng.random(4000) / 20, []]
    trials = pd.DataFrame({"start_time": starts, "stop_time": starts + 2})
    return Recording.from_trains(trains, [trials.to_numpy()] * 3, trials=trials, signals={"lfp": field})


def test_a_spectrum_holds_the_signals_power_at_its_frequency(rhythmic):
    power = spectrum(rhythmic, "lfp", Epoch.around("start", 0.5, 1.5))["tip"]
    assert power.idxmax() == 20 and power.sum() * power.index[1] == pytest.approx(2, rel=0.01)


def test_locking_has_von_mises_closed_form(rhythmic):
    table = spike_field_locking(rhythmic, "lfp", (15, 25))
    assert table["ppc"][:2].tolist() == pytest.approx([(iv(1, 2) / iv(0, 2)) ** 2, 0], abs=0.02)
    assert table["phase"][0] == pytest.approx(1, abs=0.05) and table["p"][0] < 1e-9 < 0.01 < table["p"][1]
    assert table.iloc[2][["ppc", "phase", "p"]].isna().all()
    with pytest.raises(InputError, match="between 0 and 250 Hz"):
        spike_field_locking(rhythmic, "lfp", (200, 300))

"""Each closed form against numerical integration, sampling or a plain per-trial observer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from benchmarks.allocentric_plain import plain_reach, plain_scene, plain_triangles
from visuomotor.circuits.landmark_observer.model import Cues, LandmarkObserver, Landmarks
from visuomotor.circuits.landmark_observer.parameters import ObserverParameters

both_models = pytest.mark.parametrize("model", ["glc", "dlc"])


def observer(**changes):
    return LandmarkObserver(ObserverParameters(**changes), 0)


def landmarks_of(places, displacement, relevant=5):
    """One trial, whose target is the first place."""
    x, y = (places[1:] - places[0]).T
    return Landmarks(x[None], y[None], (np.arange(len(x)) < relevant)[None], (displacement + 0 * x)[None])


def repeated(cues, trials):
    return Cues(*(np.repeat(each, trials, axis=0) for each in cues))


@both_models
@given(seed=st.integers(0, 1000), prior=st.floats(0.05, 0.95), egocentric_sd=st.floats(1, 6))
def test_inference_equals_numerical_integration(model, seed, prior, egocentric_sd):
    rng, seer = np.random.default_rng(seed), observer(prior_same=prior, egocentric_sd=egocentric_sd)
    factor = seer.cues(model, landmarks_of(plain_scene(rng), 0)).factor
    covariance, memory = factor[0] @ factor[0].T, rng.normal(0, 3)
    z = rng.normal(2, 3, len(covariance))
    found = seer.infer(factor, (z - memory)[None, :, None])

    place = np.linspace(-50, 50, 2001)
    belief = stats.norm.pdf(place, memory, egocentric_sd)
    joint = belief * stats.multivariate_normal(cov=covariance).pdf(z - place[:, None])
    same = integrate.trapezoid(joint, place)
    each_alone = belief * stats.norm.pdf(z[:, None], place, np.sqrt(np.diag(covariance))[:, None])
    different = integrate.trapezoid(each_alone, place).prod()
    mean = integrate.trapezoid(place * joint, place) / same
    variance = integrate.trapezoid((place - mean) ** 2 * joint, place) / same
    p_same = prior * same / (prior * same + (1 - prior) * different)
    expected = [np.log(same), np.log(different), p_same, mean - memory, variance]
    np.testing.assert_allclose(np.ravel(found), expected, rtol=1e-9, atol=1e-11)


def test_a_worked_example():
    factor = np.linalg.cholesky(np.diag([2.5**2, 2.5**2, 8**2]) + 2.5**2)
    found = observer().infer(factor[None], np.reshape([1, 3, -2], (1, 3, 1)) - 0.5)
    values = [
        np.exp(found.log_same),
        np.exp(found.log_different),
        found.p_same,
        0.5 + found.p_same * found.pull,
    ]
    np.testing.assert_allclose(np.ravel(values), [3.703726e-4, 2.741686e-4, 0.574630, 0.872716], rtol=1e-6)


@given(seed=st.integers(0, 1000), triangles=st.integers(1, 12))
def test_triangles_equal_those_from_linear_systems(seed, triangles):
    rng, seer = np.random.default_rng(seed), observer(triangles=triangles)
    places, displacement = plain_scene(rng), rng.normal(0, 5, 10)
    sd = np.where(np.arange(10) < 5, 2.5, 8)
    rows, residual = plain_triangles(seer.parameters, places[1:], places[0], sd)
    (mean,), (factor,) = seer.cues("dlc", landmarks_of(places, displacement))
    np.testing.assert_allclose(mean[:, 0], rows @ displacement, atol=1e-9)
    np.testing.assert_allclose(factor @ factor.T, rows * sd**2 @ rows.T + np.diag(residual) + 2.5**2)


@both_models
def test_reaches_are_distributed_as_those_of_the_plain_observer(model):
    rng, seer = np.random.default_rng(1), observer()
    places, displacement = plain_scene(rng), 5.0 * (np.arange(10) < 3)
    theirs = [plain_reach(seer.parameters, model, places, 0, displacement, rng) for _ in range(2000)]
    ours, _ = seer.reach(repeated(seer.cues(model, landmarks_of(places, displacement)), 20_000), rng)
    assert stats.ks_2samp(ours, theirs).pvalue > 0.01


@both_models
def test_the_mixture_is_the_distribution_of_the_reaches(model):
    rng, seer = np.random.default_rng(2), observer(motor_sd=1, motor_bias=-0.7)
    cues = seer.cues(model, landmarks_of(plain_scene(rng), 8.0 * (np.arange(10) < 3)))
    (means,), (variance,) = seer.reach_mixture(cues, 20_000, rng)
    errors, _ = seer.reach(repeated(cues, 50_000), rng)
    edges = np.linspace(-6, 8, 15)[:, None]
    np.testing.assert_allclose(
        stats.norm.cdf(edges, means, variance**0.5).mean(axis=1), (errors < edges).mean(axis=1), atol=0.008
    )


@pytest.mark.parametrize(("prior", "weight"), [(0, 0), (1, 9 / (9 + 2.5**2 + 2.5**2 / 10))])
def test_a_certain_observer_ignores_the_landmarks_or_weighs_them_by_precision(prior, weight):
    rng, seer = np.random.default_rng(3), observer(prior_same=prior)
    cues = seer.cues("glc", landmarks_of(plain_scene(rng), 5.0, relevant=10))
    assert seer.reach(repeated(cues, 20_000), rng)[0].mean() / 5 == pytest.approx(weight, abs=0.015)


def test_flat_triangles_cancel_from_the_inference():
    # Of these landmarks' four triangles, the first three points make a flat one.
    landmarks = landmarks_of(np.array([(1.0, 2), (-8, 0), (0, 0), (8, 0), (2, 9)]), np.array([5.0, 0, 5, 5]))
    beliefs = []
    for seer in (observer(triangles=3), observer(triangles=4)):
        cues = seer.cues("dlc", landmarks)
        found = seer.infer(cues.factor, cues.mean)
        beliefs.append([found.p_same, found.pull])
    np.testing.assert_allclose(*beliefs, rtol=1e-5)

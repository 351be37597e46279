"""A Bayesian observer that reaches to a remembered object among landmarks. Lengths are in cm.

Everything is measured from the value that memory aims at: the scene's centre in global clustering, the target
in distributed clustering. Stored offsets then cancel, and in both the estimate is the reach's error.
"""

from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.landmark_observer.parameters import ObserverParameters

Floats = NDArray[np.float64]
Model = Literal["glc", "dlc"]

# A triangle this flat gets this variance and no coordinates, so that it cancels from the inference.
USELESS_VARIANCE = 1e8
# Triangles compared at once, few enough to stay in the processor's cache.
TRIANGLE_BATCH = 40_000

EQUATIONS = {
    "cues": """
v_i = displacement_i + N(0, s_i²) + c,  c ~ N(0, shared_sd²)   # s_i: relevant_sd or irrelevant_sd
z = B v + N(0, diag R)
Σ = B diag(s²) B' + diag R + shared_sd² e e'                   # e: a vector of ones
μ ~ N(0, egocentric_sd²)                                       # the error of egocentric memory""",
    "global landmark clustering (glc)": """
B = I,  R = 0   # each landmark votes for the scene's centre""",
    "distributed landmark clustering (dlc)": """
row j of B: the target's barycentric coordinates in triangle j of the landmarks
R_j = triangle_sd² + (distance_noise * mean distance from its corners to the target)²
the `triangles` with the least (B diag(s²) B')_jj + R_j are kept""",
    "causal integration": """
d = z - μ e
L1 = N(d; 0, Σ + egocentric_sd² e e')                  # the same scene
L2 = product of N(d_i; 0, Σ_ii + egocentric_sd²)       # different scenes
q = prior_same L1 / (prior_same L1 + (1 - prior_same) L2)
reach_error = μ + q e'Σ⁻¹d / (e'Σ⁻¹e + 1 / egocentric_sd²) + N(motor_bias, motor_sd²)""",
}


class Landmarks(NamedTuple):
    """Trials × landmarks: where each was, measured from the target, and how far right it has since moved."""

    x: Floats
    y: Floats
    relevant: NDArray[np.bool_]
    displacement: Floats


class Cues(NamedTuple):
    """The mean of z, trials × cues × 1, and the Cholesky factor of its covariance Σ."""

    mean: Floats
    factor: Floats


class Inference(NamedTuple):
    """Trials × draws. `pull` is how far the cues would move the estimate if the scene were the same."""

    log_same: Floats
    log_different: Floats
    p_same: Floats
    pull: Floats
    variance: Floats  # of the estimate, if the scene were the same


class LandmarkObserver(Circuit):
    """An observer that weighs landmarks against egocentric memory, as far as the scene seems unchanged.

    It is a closed-form Bayesian model without dynamics, so it does not use Brian2. Global landmark clustering
    (glc) stores each object's offset from the scene's centre. Distributed landmark clustering (dlc) stores
    the target's place in triangles of landmarks. The paper gives no parameter values: all are ours.
    """

    name = "landmark-observer"
    citation = (
        "Abedi Khoozani, Schrater, Endres, Fiehler and Blohm, Models of allocentric coding for reaching "
        "in naturalistic visual scenes; causal inference after Körding et al. 2007."
    )
    Parameters = ObserverParameters

    def equations(self) -> dict[str, str]:
        return {heading: text.strip() for heading, text in EQUATIONS.items()}

    def landmark_variance(self, relevant: NDArray[np.bool_]) -> Floats:
        return np.where(relevant, self.parameters.relevant_sd**2, self.parameters.irrelevant_sd**2)

    def cues(self, model: Model, landmarks: Landmarks) -> Cues:
        mean, own = landmarks.displacement[..., None], self.landmark_variance(landmarks.relevant)
        if model == "glc":
            covariance = np.zeros((*own.shape, own.shape[1]))
        else:
            coordinates, residual = self._triangles(landmarks, own)
            mean, covariance = coordinates @ mean, (coordinates * own[:, None]) @ coordinates.mT.copy()
            own = residual
        np.einsum("nii->ni", covariance)[:] += own
        return Cues(mean, np.linalg.cholesky(covariance + self.parameters.shared_sd**2))

    def _triangles(self, landmarks: Landmarks, variance: Floats) -> tuple[Floats, Floats]:
        """B, trials × triangles × landmarks, and R of each trial's most reliable triangles."""
        p, (trials, count) = self.parameters, variance.shape
        corners = np.array(list(combinations(range(count), 3))).T
        kept = min(p.triangles, corners.shape[1])
        values = (landmarks.x, landmarks.y, np.sqrt(landmarks.x**2 + landmarks.y**2), variance)
        # Ranking all triangles is most of the work, and single precision is enough for it.
        rough = np.array(values, dtype=np.float32).transpose(0, 2, 1)
        batches = np.array_split(rough, min(trials, 1 + trials * corners.shape[1] // TRIANGLE_BATCH), axis=2)
        best = [_least(self._triangle_noise(*each.take(corners, axis=1))[-1].T, kept) for each in batches]

        trial, chosen = np.arange(trials)[:, None], corners[:, np.concatenate(best)]
        weights, residual, total = self._triangle_noise(
            *(each.take(trial * count + chosen) for each in values)
        )
        useful = total < USELESS_VARIANCE
        coordinates = np.zeros((trials, kept, count))
        coordinates[trial, np.arange(kept), chosen] = np.where(useful, weights, 0)
        return coordinates, np.where(useful, residual, USELESS_VARIANCE)

    def _triangle_noise(
        self, x: Floats, y: Floats, distance: Floats, variance: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """From values at the three corners (the first axis): the coordinates, R and the whole variance."""
        p = self.parameters
        weights = np.array([x[j] * y[k] - x[k] * y[j] for j, k in ((1, 2), (2, 0), (0, 1))])
        residual = p.triangle_sd**2 + (p.distance_noise / 3 * distance.sum(axis=0)) ** 2
        # A flat triangle gives infinity or NaN.
        with np.errstate(all="ignore"):
            weights /= weights.sum(axis=0)
            return weights, residual, np.einsum("i...,i...,i...->...", weights, weights, variance) + residual

    def infer(self, factor: Floats, discrepancy: Floats) -> Inference:
        """Causal inference from d = z - μ, trials × cues × draws."""
        p, prior_variance = self.parameters, self.parameters.egocentric_sd**2
        white = _whiten(factor, np.concatenate([np.ones_like(discrepancy[..., :1]), discrepancy], axis=2))
        products = np.einsum("nk,nkm->nm", white[..., 0], white)
        variance, evidence = 1 / (products[:, :1] + 1 / prior_variance), products[:, 1:]
        constant = factor.shape[1] * np.log(2 * np.pi)

        distance = np.einsum("nkm,nkm->nm", white, white)[:, 1:] - evidence**2 * variance
        log_determinant = 2 * np.log(np.einsum("nii->ni", factor)).sum(axis=1, keepdims=True)
        log_same = -0.5 * (distance + log_determinant + np.log(prior_variance / variance) + constant)

        apart = np.einsum("nij,nij->ni", factor, factor) + prior_variance
        distance = np.einsum("nkm,nk->nm", discrepancy**2, 1 / apart)
        log_different = -0.5 * (distance + np.log(apart).sum(axis=1, keepdims=True) + constant)

        p_same = expit(log_same - log_different + logit(p.prior_same))
        return Inference(log_same, log_different, p_same, evidence * variance, variance)

    def _perceive(self, cues: Cues, draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """μ and d = z - μ."""
        noise = rng.standard_normal((len(cues.mean), 1 + cues.mean.shape[1], draws))
        memory = self.parameters.egocentric_sd * noise[:, :1]
        return memory[:, 0], cues.mean + cues.factor @ noise[:, 1:] - memory

    def reach(self, cues: Cues, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each trial's error, and the observer's belief that its scene was the same."""
        memory, discrepancy = self._perceive(cues, 1, rng)
        inference = self.infer(cues.factor, discrepancy)
        movement = rng.normal(self.parameters.motor_bias, self.parameters.motor_sd, memory.shape)
        return (memory + inference.p_same * inference.pull + movement)[:, 0], inference.p_same[:, 0]

    def reach_mixture(self, cues: Cues, draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The distribution of each trial's error as equal Gaussians: trials × draws means, and a variance.

        Only d is drawn. Given d the belief is fixed and μ is Gaussian, so few draws give a smooth density.
        """
        _, discrepancy = self._perceive(cues, draws, rng)
        inference = self.infer(cues.factor, np.concatenate([cues.mean, discrepancy], axis=2))
        expected_memory = inference.pull[:, :1] - inference.pull[:, 1:]
        means = expected_memory + (inference.p_same * inference.pull)[:, 1:] + self.parameters.motor_bias
        return means, inference.variance[:, 0] + self.parameters.motor_sd**2


def _least(variances: Floats, count: int) -> NDArray[np.intp]:
    """The columns of each row's smallest few, in order. It is several times faster than `argpartition`."""
    left, rows = np.fmin(variances, USELESS_VARIANCE, order="C"), np.arange(len(variances))
    columns = np.empty((len(left), count), dtype=np.intp)
    for place in range(count):
        columns[:, place] = left.argmin(axis=1)
        left[rows, columns[:, place]] = np.inf
    return columns


def _whiten(factor: Floats, columns: Floats) -> Floats:
    """Solve lower triangular systems, all at once; LAPACK would take them one by one."""
    white = np.empty_like(columns)
    for k in range(factor.shape[1]):
        known = np.einsum("nj,njm->nm", factor[:, k, :k], white[:, :k])
        white[:, k] = (columns[:, k] - known) / factor[:, k, k, None]
    return white

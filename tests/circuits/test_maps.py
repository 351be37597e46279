"""The maps against the delta rule written out in NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from visuomotor.circuits.basis import Axis
from visuomotor.circuits.block import Block, Input, Probe
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.maps.model import BodyMaps, SaccadeMap

STEPS = 12


def answers(circuit, name, questions, errors, **others):
    """Each error comes one step after its question."""
    times = np.arange(STEPS) / 100
    inputs = {f"{name}_input": Input(times, questions), f"{name}_error": Input(times + 0.01, errors)}
    inputs |= {port: Input(times, values) for port, values in others.items()}
    probes = {"answer": Probe(f"{name}_answer", times)}
    return (
        Simulator(circuit, compile=False)
        .run(Block(STEPS / 100, inputs=inputs, probes=probes))
        .probes["answer"]
    )


def gaussians(circuit, name, questions):
    basis = circuit.layouts[name].basis
    scaled = (questions[:, None] - basis.centres()) / [axis.sd for axis in basis.axes]
    return np.exp(-0.5 * (scaled**2).sum(axis=-1))


def test_the_saccade_map_follows_the_delta_rule_with_linear_gain_fields():
    rng, circuit = np.random.default_rng(0), SaccadeMap(SaccadeMap.Parameters(), 0)
    questions, errors, eyes = (
        rng.normal(0, 80, (STEPS, 3)),
        rng.normal(size=(STEPS, 3)),
        rng.uniform(-15, 15, STEPS),
    )
    tuning = gaussians(circuit, "vision_to_eye", questions)
    overlap = tuning @ tuning.T * (1 + np.outer(eyes, eyes) / 20**2)
    expected = 0.001 * np.tril(overlap, -1) @ errors
    np.testing.assert_allclose(
        answers(circuit, "vision_to_eye", questions, errors, eye=eyes), expected, atol=1e-12
    )


@pytest.mark.parametrize("name", ["vision_to_eye", "arm_to_eye"])
def test_a_body_map_follows_the_normalised_delta_rule(name):
    rng, circuit = np.random.default_rng(1), BodyMaps(BodyMaps.Parameters(learning_rate=0.5), 0)
    questions, errors = rng.uniform(-1, 1, (2, STEPS, 3))
    rates = gaussians(circuit, name, questions)
    rates /= rates.sum(axis=1, keepdims=True)
    expected = 0.5 * np.tril(rates @ rates.T / (rates**2).sum(axis=1), -1) @ errors
    np.testing.assert_allclose(answers(circuit, name, questions, errors), expected, atol=1e-12)


@given(st.integers(3, 21), st.floats(1.01, 3))
def test_a_growing_axis_keeps_its_ends_and_widens_outward(centres, growth):
    axis = Axis(-2, 6, centres, 5, growth)
    places, outer = axis.places(), np.diff(axis.places()[centres // 2 :])
    np.testing.assert_allclose(places + places[::-1], 4)
    np.testing.assert_allclose(outer[1:] / outer[:-1], growth)
    assert (places[-1], axis.sds()[-1]) == pytest.approx((6, 5))

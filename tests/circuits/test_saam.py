"""The fast route against full fields, and what happens where its assumptions fail."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.grasp_plain import full_fields, plain_inputs
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.saam import grasping, wiring
from visuomotor.circuits.saam.anatomy import ANATOMY, PAIRS, pair_maps
from visuomotor.circuits.saam.circuit import SAAM
from visuomotor.circuits.saam.features import edge_inputs
from visuomotor.circuits.saam.grasping import grasp
from visuomotor.core.errors import InputError
from visuomotor.protocols.grasp.silhouettes import drawn_view
from visuomotor.protocols.grasp.stimuli import draw

# A hand of a quarter of the size keeps the full fields small.
SMALL = 0.25


def hand(compile=True, **changes):
    return Simulator(SAAM(SAAM.Parameters(**({"hand_size": SMALL} | changes)), 0), compile=compile)


def small_shape(seed):
    whole = drawn_view(draw("random", np.random.default_rng(seed)), SMALL).silhouette
    return np.pad(whole[np.ix_(whole.any(axis=1), whole.any(axis=0))], 6)


def box(width, height):
    return np.pad(np.ones((height, width), bool), 8)


def assert_as_full_fields(silhouette, simulator, step=1e-4, **options):
    found = grasp(silhouette, simulator, **options)
    full = full_fields(silhouette, simulator.circuit.parameters, step=step, **options)
    np.testing.assert_allclose(found.peaks, full.peaks, atol=1)
    assert found.duration == pytest.approx(full.duration, rel=0.03, abs=0.001)
    assert found.descent.energy[-1] == pytest.approx(full.energy, rel=0.01)
    np.testing.assert_allclose(found.descent.templates[-1], full.templates, atol=0.01)
    return found, full


def test_the_inputs_are_those_of_the_two_dimensional_gabor_kernel():
    shape = small_shape(0)
    np.testing.assert_allclose(edge_inputs(shape, 0.61), plain_inputs(shape, SAAM.Parameters()), atol=1e-4)


@given(st.integers(0, 1000), st.sampled_from(["right", "left"]))
def test_the_wiring_is_the_maps_formula_both_ways(seed, side):
    pixels = list(np.random.default_rng(seed).integers(0, 40, (5, 12, 2)))
    state = wiring.wire(pixels, pair_maps(SAAM.Parameters(hand_size=SMALL, hand=side), "none"))
    wired, expected = np.zeros((2, 60, 60))
    wired[state["maps.i"], state["maps.j"]] = state["maps.T"]
    for (first, second), reach in zip(PAIRS, ANATOMY, strict=True):
        down, right = ((pixels[second] - pixels[first][:, None]) / SMALL).transpose(2, 0, 1)
        room = np.where(-down > reach.up, reach.highest - reach.up, reach.up - reach.lowest)
        rho2 = (((-right if side == "left" else right) - reach.right) / reach.sideways) ** 2
        rho2 += ((-down - reach.up) / room) ** 2
        weights = (rho2 <= 1) * (np.exp(-2 * rho2) + 0.5) / 1.5
        expected[12 * first : 12 * first + 12, 12 * second : 12 * second + 12] = weights
    np.testing.assert_allclose(wired, expected + expected.T)


def test_it_chooses_the_grasp_of_full_fields():
    assert assert_as_full_fields(small_shape(0), hand())[0].settled


def test_it_follows_an_intention_as_full_fields_do():
    options = {"templates": "shapes", "intention": "small"}
    assert assert_as_full_fields(box(30, 12), hand(hand_size=0.2), **options)[0].template == "small"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1001, 1011))
def test_it_chooses_the_grasp_of_full_fields_on_many_shapes(seed):
    assert_as_full_fields(small_shape(seed), hand())


def test_neurons_off_the_edges_join_in_when_they_would_fire(monkeypatch):
    shape, simulator = box(18, 25), hand(a_exc=1.5, a_inp=3, a_inh=6, t_max=0.12)
    found, full = assert_as_full_fields(shape, simulator, 5e-5)
    firing = full.x > 0.9
    assert (firing & (np.array(edge_inputs(shape, 0.61)) <= grasping.EDGE)).any()
    firing[found.descent.field, *found.descent.pixels.T] = False
    assert not firing.any()

    monkeypatch.setattr(grasping, "could_fire", lambda *_: None)
    assert grasp(shape, simulator).descent.energy[-1] != pytest.approx(full.energy, rel=0.01)


def test_steps_that_are_too_long_are_shortened():
    coarse, fine = (grasp(small_shape(0), hand(tau=0.05, dt=dt)) for dt in (0.002, 0.00005))
    assert np.diff(coarse.descent.times).max() < 0.001
    np.testing.assert_allclose(coarse.peaks, fine.peaks, atol=1)
    assert coarse.duration == pytest.approx(fine.duration, rel=0.05)


def test_the_numpy_target_agrees():
    one, other = (
        grasp(small_shape(0), hand(each, t_max=0.03, dt=0.002), templates="shapes") for each in (True, False)
    )
    np.testing.assert_allclose(one.descent.x, other.descent.x, atol=1e-4)
    np.testing.assert_allclose(one.descent.templates, other.descent.templates, atol=1e-4)


def test_a_left_hand_is_a_right_hand_in_a_mirror():
    shape = small_shape(3)
    right, left = grasp(shape, hand()), grasp(shape[:, ::-1], hand(hand="left"))
    assert right.settled
    np.testing.assert_array_equal(left.fingers, (shape.shape[1] - 1, 0) + right.fingers * (-1, 1))


def test_noise_chooses_between_identical_objects():
    shape, simulator = small_shape(0), hand()
    alone, chosen = grasp(shape, simulator), set()
    for seed in range(6):
        which, x = np.divmod(grasp(np.tile(shape, 2), simulator, seed=seed).fingers[:, 0], shape.shape[1])
        np.testing.assert_allclose(x, alone.fingers[:, 0], atol=1)
        chosen.add(tuple(which))
    assert chosen == {(0,) * 5, (1,) * 5}


@pytest.mark.parametrize(
    ("silhouette", "reason"),
    [
        (np.zeros((30, 30)), "no object"),
        (box(10, 10), "too small"),
        (box(1, 1), "too small"),
        (box(100, 100), "too large"),
        (box(40, 30)[:-8], "lower and an upper edge"),
    ],
)
def test_what_cannot_be_held_gets_a_reason_and_no_fingers(silhouette, reason):
    found = grasp(silhouette, hand(t_max=1))
    assert not found.settled and reason in found.reason and np.isnan(found.fingers).all()


def test_a_crowd_is_refused_and_a_giant_is_too_large(monkeypatch):
    with pytest.raises(InputError, match="raise circuit.saam.capacity"):
        grasp(np.tile(box(40, 30), (9, 9)), hand())
    assert "too large" in grasp(box(7000, 60), hand()).reason
    monkeypatch.setattr(wiring, "MOST_SYNAPSES", 1000)
    with pytest.raises(InputError, match="synapses"):
        grasp(box(40, 30), hand())


def test_bad_arguments_are_refused():
    with pytest.raises(InputError, match="true on objects"):
        grasp(box(40, 30) * 0.5, hand())
    with pytest.raises(InputError, match="Unknown intention"):
        grasp(box(40, 30), hand(), templates="tools", intention="small")


def test_neither_the_images_size_nor_the_hand_compiles_anew():
    one = hand().circuit.on_images((50, 60))
    other = hand(hand_size=2, hand="left", a_exc=1, dt=0.0005, news=0).circuit.on_images((900, 700))
    assert Simulator(one).binary.folder == Simulator(other).binary.folder

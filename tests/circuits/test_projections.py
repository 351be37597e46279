"""Projections between maps: each way of working them out, against Kronecker products of plain matrices."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import ndimage

import visuomotor as vm
from visuomotor.circuits.axis_weights import all_to_one, kernel, matrix, one_to_all, one_to_one
from visuomotor.circuits.block import Block, Change, Controller, Input, Probe
from visuomotor.circuits.blueprint import Projection
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.engine.speedups.compiled_filters import CompiledFilters
from visuomotor.circuits.engine.speedups.filters import Filters

TAPS = np.array([0.2, 1, 0.5])
MIXING = np.array([[1, 0, 2, 1], [0.5, 0, 0, 1], [0, 0, 3, 1], [0, 0, 1, 1]])
BAND = ndimage.correlate1d(np.eye(4), TAPS, axis=0, mode="constant")
# For an axis of four cells: its weights, and the same as targets × sources.
AXES = [
    (one_to_one(4), np.eye(4)),
    (all_to_one(4), np.ones((1, 4))),
    (matrix("", MIXING), MIXING.T),
    (kernel("", 4, TAPS), BAND),
    (kernel("", 4, TAPS, repeat=2), BAND.repeat(2, axis=0)),
    (kernel("", 4, [1], repeat=2), np.eye(4).repeat(2, axis=0)),
    (kernel("", 4, [1, 2, 3, 4], step=2), np.array([[2, 3, 4, 0], [0, 1, 2, 3]])),
]


class Compiled(Filters):
    """The statements that a binary would get, on the NumPy target."""

    def apply(self, blueprint, state, compiled):
        return CompiledFilters(blueprint, blueprint.of_kind(Projection))


def circuit_of(*parts, speedup=Filters):
    class Maps(vm.Circuit):
        name = "maps"

        def blueprint(self):
            return vm.Blueprint(parts, speedups=(speedup(tuple(part.name for part in parts)),))

        def ports(self):
            return {"x": vm.Port("source.x", "")}

    return Maps(Maps.Parameters(), 0)


@settings(max_examples=8, deadline=None, phases=[Phase.explicit, Phase.generate])
@given(
    st.lists(st.sampled_from(AXES), min_size=3, max_size=3),
    st.sampled_from(["sum", "max"]),
    st.integers(0, 99),
)
def test_every_way_gives_the_product_of_the_axes(chosen, pool, seed):
    axes, matrices = zip(*chosen, strict=True)
    weights, rng = reduce(np.kron, matrices), np.random.default_rng(seed)
    x = rng.normal(size=64) * (rng.random(64) < 0.2)
    expected = weights @ (2 * x) if pool == "sum" else (weights * 2 * x).max(axis=1, initial=0)
    parts = (
        vm.Neurons("source", 64, "x : 1\ndoubled = 2 * x : 1"),
        vm.Neurons("target", len(weights), "y : 1"),
        Projection("between", "source.doubled", "target.y", axes, pool=pool),
    )
    block = Block(0.001, inputs={"x": Input([0], [x])}, probes={"y": Probe("target.y", [0])})
    filters = Simulator(circuit_of(*parts), compile=False)
    for output in (
        Simulator(circuit_of(*parts), compile=False, plain=True).run(block),
        Simulator(circuit_of(*parts, speedup=Compiled), compile=False).run(block),
        filters.run_together([replace(block, inputs={}), block])[1],
        filters.run(replace(block, controller=Controller(1, lambda *_: None))),
    ):
        np.testing.assert_allclose(output.probes["y"][0], expected, atol=1e-12)


@pytest.mark.parametrize(
    "derivative",
    [
        "heard",
        "0.1 + heard",
        "cos(heard)",
        "clip(-heard, 0, 1)",
        "clip(heard, 0.2, 1)",
        "int(heard > -1)",
        "i * heard",
    ],
)
def test_cells_are_left_out_only_if_their_equations_keep_them_silent(derivative):
    axes = (one_to_one(1), one_to_one(1), kernel("", 30, TAPS))
    circuit = circuit_of(
        vm.Neurons("source", 30, "x : 1\nboth = x + y : 1\ny : 1 (linked)", links={"y": "target.y"}),
        vm.Neurons(
            "target", 30, f"dy/dt = ({derivative} - y) / tau : 1\nheard : 1\ntau : second (shared, constant)"
        ),
        Projection("between", "source.both", "target.heard", axes),
    )
    blocks = [
        Block(duration, changes=[Change("source.x", [0.002], [value], [cell])], state={"target.tau": tau})
        for duration, value, cell, tau in ((0.01, 1, 3, 0.01), (0.02, -1, 20, 0.01), (0.01, 1, 9, 0.03))
    ]
    fast, plain = (Simulator(circuit, compile=False, plain=each) for each in (False, True))
    for block, output in zip(
        blocks[:2] + blocks[1:], fast.run_together(blocks[:2]) + fast.run_together(blocks[1:]), strict=True
    ):
        expected = plain.run(block)
        assert output.duration == expected.duration
        for name in ("target.y", "source.x"):
            np.testing.assert_allclose(output.state[name], expected.state[name], atol=1e-12)


def test_projections_that_do_not_fit_are_refused():
    groups = vm.Neurons("source", 4, "x : 1"), vm.Neurons("target", 4, "y : 1\nz = y : 1")
    for target, axis, message in (
        ("target.y", one_to_all(4), "for 1 cells of source.x, not 4"),
        ("target.z", one_to_one(4), "each cell stores"),
    ):
        with pytest.raises(vm.InputError, match=message):
            Simulator(circuit_of(*groups, Projection("between", "source.x", target, (axis,))))
    with pytest.raises(vm.InputError, match="negative"):
        Projection("between", "source.x", "target.y", (matrix("", -np.eye(4)),), pool="max")

"""Two of the engine's steps, each against the plain blueprint."""

import numpy as np
import pytest

from visuomotor.circuits.block import Block, Probe
from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Synapses
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.engine.speedups.sent_changes import SentChanges
from visuomotor.circuits.engine.speedups.unrolled import Unrolled
from visuomotor.core.errors import InputError

WAVES = Neurons("source", 6, "dx/dt = (i + 1) * 20 / second : 1\ny = sin(x) : 1")
TIMES = np.arange(40) * 0.001


def simulator(source, equations, speedup, plain=False):
    class Projection(Circuit):
        name = "projection"

        def blueprint(self):
            target = Neurons("target", 4, "total : 1\ntop : 1\ndue = timestep(t, dt) % 7 == 0 : boolean")
            parts = source, target, Synapses("link", "source", "target", equations)
            return Blueprint(parts, speedups=(speedup,))

        def initial_state(self):
            # The last target has no synapse, and the others have unequal numbers.
            weights = {"link.w": np.linspace(-1, 2, 7)} if "w :" in equations else {}
            return {"link.i": [0, 1, 5, 2, 3, 3, 4], "link.j": [1, 0, 1, 0, 2, 0, 0], **weights}

    return Simulator(Projection(Projection.Parameters(), 0), compile=False, plain=plain)


def against_plain(*arguments, tolerance=1e-12):
    """Over two blocks, of which the second carries on from the first. Returns the fast blueprint."""
    traces = []
    for plain in (True, False):
        each, probes = (
            simulator(*arguments, plain),
            {k: Probe(f"target.{k}", TIMES) for k in ("total", "top")},
        )
        first = each.run(Block(0.04, probes=probes))
        second = each.run(Block(0.04, probes=probes, state=first.state))
        traces.append([*first.probes.values(), *second.probes.values()])
    assert np.ptp(traces[0]) > 0.5
    np.testing.assert_allclose(*traces, atol=tolerance)
    return each.blueprint


@pytest.mark.parametrize("tolerance", [0, 0.05])
def test_sent_changes_give_the_sum_to_within_their_tolerance(tolerance):
    linear = "w : 1 (constant)\ntotal_post = w * y_pre : 1 (summed)"
    fast = against_plain(WAVES, linear, SentChanges(("link",), tolerance), tolerance=4.5 * tolerance + 1e-12)
    assert fast["link"].on_pre


def test_both_leave_a_projection_of_another_form_alone():
    squared = "w : 1 (constant)\ntotal_post = w * y_pre**2 : 1 (summed)"
    for step in (SentChanges, Unrolled):
        assert simulator(WAVES, squared, step(("link",))).blueprint["link"].equations == squared


def test_an_unrolled_projection_gives_the_sum_and_the_largest():
    both = "total_post = i * y_pre : 1 (summed)\ntop_post = y_pre - 0.1 : 1 (largest)"
    assert not against_plain(WAVES, both, Unrolled(("link",))).of_kind(Synapses)
    with pytest.raises(InputError, match="more than 4 synapses"):
        simulator(WAVES, both, Unrolled(("link",))).run(Block(1, state={"link.j": [0] * 7}))


@pytest.mark.parametrize("drifts", [False, True])
def test_it_rests_between_events_only_while_nothing_else_changes_the_source(drifts):
    source = Neurons(
        "source",
        6,
        "y : 1\ndue = timestep(t, dt) % 7 == 0 : boolean",
        events={"jump": "due"},
        on_event={"jump": "y = sin(y + i)"},
        schedule={"jump_thresholder": ("start", 0), "jump_resetter": ("start", 1)},
        regularly=(Code("y += 0.01", "end"),) * drifts,
    )
    fast = against_plain(source, "top_post = y_pre : 1 (largest)", Unrolled(("link",), only_if="due"))
    assert bool(fast["target"].events) != drifts

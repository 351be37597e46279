"""A grasp is timed from the silhouette to the fingers, with its wiring and its checks, once compiled.

The plain version has a neuron for each of the 512 × 512 pixels of all five fields, and convolves them with
SciPy's FFT in double precision. It runs once with Euler steps of 0.1 ms, about half the longest that keep the
inhibition stable, and once with our steps and implicit inhibition. All its steps cost the same, so 40 are
timed and scaled to the number that the grasp takes. For the agreement, both run to the end on the same shape
and hand at a quarter of the size.

The timings of grasp are of vm.run in Python, without writing the result folder.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import visuomotor as vm
from benchmarks.grasp_plain import PLAIN_STEP, full_fields
from benchmarks.measure import Ratio, Timing, timed
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.saam.circuit import SAAM
from visuomotor.circuits.saam.grasping import grasp
from visuomotor.protocols.grasp.silhouettes import drawn_view
from visuomotor.protocols.grasp.stimuli import draw

TITLE = "Choosing a grasp"
TIMED_STEPS = 40
SMALL = 0.25


def hand(size: float = 1.0) -> Simulator:
    return Simulator(SAAM(SAAM.Parameters(hand_size=size), 0))


def against_full_fields(silhouette: np.ndarray) -> Iterator[Ratio]:
    whole, small = hand(), hand(SMALL)
    ours, found = timed(grasp, silhouette, whole, best_of=2)
    shrunk = drawn_view(silhouette, SMALL).silhouette
    shrunk = np.pad(shrunk[np.ix_(shrunk.any(axis=1), shrunk.any(axis=0))], 6)
    expected = grasp(shrunk, small)
    our_times = np.r_[expected.descent.times, expected.duration + np.arange(1, 1000) * 0.001]

    # A run of a single step measures the set-up, which is not to be scaled.
    first, more = (
        timed(full_fields, silhouette, whole.circuit.parameters, times=found.descent.times[:count])[0]
        for count in (2, 2 + TIMED_STEPS)
    )
    for how, steps, times in (
        ("Euler steps", found.duration / PLAIN_STEP, None),
        ("our steps", len(found.descent.times), our_times),
    ):
        full = full_fields(shrunk, small.circuit.parameters, times=times)
        agreement = (
            f"fingers within {np.abs(full.peaks - expected.peaks).max():g} px; "
            f"settled at {full.duration:.3f} and {expected.duration:.3f} s"
        )
        seconds = first + (more - first) * (steps - 2) / TIMED_STEPS
        yield Ratio("A grasp at 512 × 512", f"Full fields by FFT, {how}", "plain", ours, seconds, agreement)


def rows(scratch: Path) -> Iterator[Ratio | Timing]:
    simulator, rng = hand(), np.random.default_rng(2024)
    shapes = [draw("random", rng) for _ in range(12)]
    for what, options in (
        ("A grasp", {}),
        ("A grasp with templates", {"templates": "shapes"}),
        ("A grasp with an intention", {"templates": "shapes", "intention": "circular"}),
    ):
        seconds = [timed(grasp, shape, simulator, **options)[0] for shape in shapes[:5]]
        yield Timing(what, "512 × 512, slowest of 5 random shapes", None, max(seconds))
    for size, silhouette in (
        ("512 × 512, a shape that never settles", draw("bar-90", rng)),
        ("1024 × 1024, 2 objects", draw("random+random", rng)),
        ("2048 × 1536, 12 objects", np.block([shapes[row : row + 4] for row in (0, 4, 8)])),
    ):
        yield Timing("A grasp", size, None, timed(grasp, silhouette, simulator)[0])
    yield from against_full_fields(draw("trapezium-0", rng))

    vm.run("grasp", set={"protocol.stimuli": "trapezium-0"}, jobs=1)
    for size, changes in (
        ("2 random shapes", {"protocol.stimuli": "random", "protocol.repeats": 2}),
        ("20 random shapes", {"protocol.stimuli": "random", "protocol.repeats": 20}),
        ("36 scenes (default)", {}),
    ):
        yield Timing("grasp", size, None, timed(vm.run, "grasp", set=changes, seed=2024, jobs=1)[0])

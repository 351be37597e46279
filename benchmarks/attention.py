"""The loop runs a search of 210 steps of 1 ms on a 640 × 480 scene, with 10 features, in single precision.

It leaves out the cells that stay at zero, so it is timed with 4 objects and with 80, which fill the image.
Its times include building the network. The peers simulate whole maps, and their wiring and compiling are not
counted. One is the same model with its projections as explicit synapses, compiled to C++. The other is
ANNarchy with its shared-weight convolutions; each of its projections takes a step, so its rates lag a little.
The time of a step is the difference between runs of 210 and of 10 steps, divided by 200.

V1 gives its 168 maps for a stereo pair, beside a bank of SciPy's FFT convolutions in single precision. A
search goes from the two images to the saccade, and its memory is the peak of the whole process. The timings
of protocols are of vm.run in Python, with the features already learned, without writing the result folder.
"""

import importlib.util
import resource
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import visuomotor as vm
from benchmarks.attention_annarchy import annarchy_search
from benchmarks.attention_plain import plain_energy
from benchmarks.measure import Ratio, Timing, timed
from visuomotor.circuits.attention.features import PLACE
from visuomotor.circuits.attention.model import AttentionLoop
from visuomotor.circuits.attention.parameters import AttentionParameters
from visuomotor.circuits.block import Block, Probe
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.vision.disparity import disparity_map
from visuomotor.circuits.vision.v1 import V1
from visuomotor.protocols.world.looking import loop_for, search, steady
from visuomotor.protocols.world.objects import PATTERNS
from visuomotor.protocols.world.renderer import Head
from visuomotor.protocols.world.repertoire import Repertoire, learned_built_in
from visuomotor.protocols.world.scenes import Desk, Scene

TITLE = "Stereo vision and attention"
PARAMETERS = AttentionParameters()
TARGET = "rings"
SEED = 2024
SHORT, WHOLE = 0.01, 0.21
RUNS = (
    ("object-search", "8 searches", {"protocol.repeats": 2}),
    ("object-search", "100 searches (default)", {}),
    ("biased-competition", "15 trials", {"protocol.repeats": 1}),
    ("biased-competition", "150 trials (default)", {}),
    ("biased-competition", "1,500 trials", {"protocol.repeats": 100}),
    ("covert-attention", "8 trials", {"protocol.repeats": 1}),
    ("covert-attention", "80 trials (default)", {}),
)


def scene(known: Repertoire, width: int, height: int, count: int = 4) -> np.ndarray:
    """A stereo pair with the target and `count` - 1 distractors."""
    rng, pictures = np.random.default_rng(SEED), dict(known.pictures)
    desk = Scene(Desk(width=width, height=height), rng)
    target, others = pictures.pop(TARGET), list(pictures.values())
    pixels = desk.pixels_near(rng.permutation(len(desk.desk.places))[:count])
    return desk.seen([desk.laid(others[k % 3] if k else target, pixel) for k, pixel in enumerate(pixels)])


def searches(known: Repertoire) -> Iterator[Timing]:
    search(known, *scene(known, 264, 200), TARGET)
    for width, height in ((264, 200), (640, 480), (2048, 1536)):
        seconds, _ = timed(search, known, *scene(known, width, height), TARGET)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        yield Timing("A search", f"{width} × {height}", None, seconds, megabytes)


def vision(pair: np.ndarray) -> Iterator[Ratio | Timing]:
    for work, pool in (("V1 at 640 × 480", 1), ("V1 at 640 × 480, pooled to places", PLACE)):
        ours, energy = timed(V1().energy, *pair, pool, best_of=2)
        plain, expected = timed(plain_energy, *pair, pool, best_of=2)
        # Near the edges they differ, since ours mirrors the image.
        inner = slice(V1().margin // pool, -V1().margin // pool)
        error = np.abs(energy.reshape(expected.shape) - expected)[:, inner, inner].max()
        yield Ratio(work, "SciPy FFT filter bank", "plain", ours, plain, f"energies within {error:.0e}")
    yield Timing("A disparity map", "640 × 480", None, timed(disparity_map, *pair, best_of=2)[0])


def loops(known: Repertoire, scratch: Path) -> Iterator[Ratio]:
    template, loop = (
        known.template(TARGET),
        loop_for(AttentionLoop(PARAMETERS, 0), Head(640, 480), known.features.rivals),
    )

    def movement_cells(run, drive, duration):
        inputs = {"features": steady(drive), "template": steady(template)}
        probes = {"m": Probe("fef_movement.m", [duration - PARAMETERS.dt])}
        return run(Block(duration, inputs=inputs, probes=probes)).probes["m"].ravel()

    def measured(run, drive, best_of=1):
        """Seconds for a step and for the search, and the movement cells at its end."""
        short, _ = timed(run, drive, SHORT, best_of=2)
        whole, cells = timed(run, drive, WHOLE, best_of=best_of)
        return (whole - short) / (WHOLE - SHORT) * PARAMETERS.dt, whole, cells

    peers = {
        ("Brian2 C++, explicit synapses", "standalone"): partial(
            movement_cells, Simulator(loop, plain=True).run
        )
    }
    if importlib.util.find_spec("ANNarchy"):
        peers["ANNarchy convolutions", "peer"] = annarchy_search(loop, template, scratch / "annarchy")
    for count in (4, 80):
        drive = known.features.drive(*scene(known, 640, 480, count), PARAMETERS.match_threshold)
        step, whole, cells = measured(partial(movement_cells, Simulator(loop).run), drive, 3)
        for peer, run in peers.items():
            its_step, its_whole, its_cells = measured(run, drive)
            agreement = f"movement cells within {np.abs(its_cells - cells).max():.0e}, of {cells.max():.2f}"
            yield Ratio(f"The loop among {count} objects, with set-up", *peer, whole, its_whole, agreement)
            yield Ratio(f"A step of the loop among {count} objects", *peer, step, its_step, agreement)


def coarse_maps() -> Iterator[Ratio]:
    loop = AttentionLoop(PARAMETERS, 0)
    inputs = {"features": steady(loop.light(12, 7)), "hold": steady(1)}
    results = []
    for plain in (False, True):
        simulator = Simulator(loop, plain=plain)
        simulator.run(Block(SHORT))
        results.append(timed(simulator.run, Block(5.0, inputs=inputs)))
    (ours, output), (theirs, expected) = results
    error = np.abs(output.outputs["priority"] - expected.outputs["priority"]).max()
    work = "5 s of the loop on its default maps, 40 × 40"
    yield Ratio(
        work, "Brian2 C++, explicit synapses", "standalone", ours, theirs, f"priority within {error:.0e}"
    )


def rows(scratch: Path) -> Iterator[Ratio | Timing]:
    with threadpool_limits(1):
        known = learned_built_in(PATTERNS[:4], Desk(), PARAMETERS.learning, SEED)
        yield from searches(known)
        yield from vision(scene(known, 640, 480))
        yield from loops(known, scratch)
        yield from coarse_maps()
        for name, size, changes in RUNS:
            vm.run(name, set={"protocol.repeats": 1}, seed=SEED, jobs=1)
            yield Timing(name, size, None, timed(vm.run, name, set=changes, seed=SEED, jobs=1)[0])

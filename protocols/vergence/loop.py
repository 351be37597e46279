"""Teaching the vergence controllers, and closing their loop through rendered images."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.block import Block, Change, Input, Output, Probe
from visuomotor.circuits.blueprint import Arrays
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.vergence.fovea import with_eyes_swapped
from visuomotor.circuits.vergence.model import (
    CONTROLLERS,
    TEXTURE_POOL,
    VergenceControl,
    VergenceParameters,
)
from visuomotor.circuits.vision.v1 import Map
from visuomotor.core.seeds import generator
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.scripts import run_script
from visuomotor.protocols.vergence.scenes import DepthScene, Room
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.renderer import Gaze

# Random dots are kept out, so that one kind of texture is wholly new in tests.
# Small targets teach the networks to trust the centre of the fovea over what lies around it.
CLASSROOM = Room(patterns=("noise", "leaves"), widths=(0.06, 0.16), misalignment=4)
DISTANCES = (38, 95)
# The sd of the vergence error in each view of a flat and of a cluttered scene, in degrees.
ERRORS = ((0.4, 0.6, 1.5, 4, 4, 5, 5, 5), (0.4, 0.4, 0.6, 1, 1, 2))
# The eyes are steady after so many frames in which they moved by less than this, in degrees.
STEADY_FRAMES, STEADY_STEP = 3, 0.015


class Look(NamedTuple):
    """`see(frame, vergence)` gives the foveal energies. `until_steady` ends it once the eyes have settled."""

    controller: str
    start: Gaze
    frames: int
    see: Callable[[int, float], Map]
    until_steady: bool = False


class Course(NamedTuple):
    """The vergence before each frame and after the last, and whether any frame had texture in the fovea."""

    vergence: Floats
    textured: bool

    @property
    def steady(self) -> bool:
        return _steady(self.vergence)


def _steady(vergence: Sequence[float] | Floats) -> bool:
    steps = np.diff(vergence[-STEADY_FRAMES - 1 :])
    return len(steps) == STEADY_FRAMES and bool(np.abs(steps).max() < STEADY_STEP)


@lru_cache(maxsize=2)
def lessons(count: int, seed: int) -> dict[str, NDArray[Any]]:
    """A row for each view, by port. Flat and cluttered scenes alternate."""
    rng, kinds = generator(seed, "lessons"), cycle((False, True))
    rows: list[tuple[Map, Gaze, float]] = []
    while len(rows) < count:
        scene = DepthScene(CLASSROOM, cluttered := next(kinds), DISTANCES[1], rng)
        for error in rng.normal(0, ERRORS[cluttered]):
            distance = np.exp(rng.uniform(*np.log(DISTANCES)))
            gaze = scene.direction._replace(vergence=scene.vergence_for(distance) - error)
            rows.append((scene.energies(distance, gaze.vergence).ravel(), gaze, error))
    columns = zip(*rows[:count], strict=True)
    return {
        port: np.array(each, np.float32)
        for port, each in zip(("energy", "gaze", "error"), columns, strict=True)
    }


@lru_cache(maxsize=8)
def learned_weights(parameters: VergenceParameters, seed: int, compiled: bool) -> dict[str, NDArray[Any]]:
    """Remembered, because the runs of a validation or a sweep mostly share their learning."""
    circuit = VergenceControl(parameters, seed)
    simulator, rng = Simulator(circuit, compile=compiled), generator(seed, "order")
    times = np.arange(parameters.samples) * parameters.dt
    weights: dict[str, NDArray[Any]] = {}
    for done in range(parameters.passes):
        order, swapped = rng.permutation(parameters.samples), rng.random(parameters.samples) < 0.5
        shown = {port: rows[order] for port, rows in lessons(parameters.samples, seed).items()}
        # Without this symmetry the networks would seek the mean depth, and a texture could bias them.
        shown["energy"][swapped] = with_eyes_swapped(shown["energy"][swapped])
        shown["error"][swapped] *= -1
        inputs = {port: Input(times, rows) for port, rows in shown.items()}
        inputs["plasticity"] = Input([0], [1 - done / parameters.passes])
        block = Block(parameters.samples * parameters.dt, inputs=inputs, state=weights)
        weights = circuit.weights(simulator.run(block).state)
    return weights


class VergenceLoop:
    """The controllers after learning, ready to move the eyes. It can be pickled."""

    def __init__(self, rig: Rig) -> None:
        taught = rig.circuit(VergenceControl)
        # The gain plays no part in learning, so runs that differ in it alone share theirs.
        parameters = taught.parameters.model_copy(update={"loop_gain": 1.0})
        self.weights = learned_weights(parameters, taught.seed, rig.backend == "cpp")
        self.circuit = VergenceControl(taught.parameters, taught.seed, learning=False)
        self.simulator = rig.simulator(self.circuit, stepped=True)

    def run(
        self, looks: Sequence[Look], changes: Sequence[Change] = (), probes: Mapping[str, Probe] | None = None
    ) -> tuple[list[Course], Output]:
        """The looks one after another, on one clock."""
        courses, least = [], self.circuit.parameters.least_energy

        def script(arrays: Arrays) -> Iterator[None]:
            for look in looks:
                arrays["controller"][:] = CONTROLLERS.index(look.controller)
                arrays["eyes.vergence"][:] = look.start.vergence
                vergence, textured = [look.start.vergence], False
                for frame in range(look.frames):
                    arrays["energy"][:] = look.see(frame, vergence[-1]).ravel()
                    arrays["gaze"][:] = look.start._replace(vergence=vergence[-1])
                    yield
                    vergence.append(float(arrays["eyes.vergence"][0]))
                    textured |= bool(arrays["pools.mean"][TEXTURE_POOL] > least)
                    if look.until_steady and _steady(vergence):
                        break
                courses.append(Course(np.array(vergence), textured))

        block = Block(0, changes=changes, probes=probes or {}, state=self.weights)
        return courses, run_script(self.simulator, script, sum(look.frames for look in looks), block)

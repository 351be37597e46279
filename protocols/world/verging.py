"""Teaching the vergence controllers, and closing their loop through the eyes and rendered images."""

from collections.abc import Callable, Sequence
from copy import copy
from itertools import cycle, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.block import Block, Input
from visuomotor.circuits.engine.live_run import LiveRun
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.vergence.fovea import with_eyes_swapped
from visuomotor.circuits.vergence.model import CONTROLLERS, ControllerName, VergenceControl
from visuomotor.circuits.vision.v1 import Floats32
from visuomotor.core.seeds import generator
from visuomotor.protocols.runner.learning import learned
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.world.depth_scenes import DepthScene, Room
from visuomotor.protocols.world.renderer import Gaze

# Random dots are kept out, so that one kind of texture is wholly new in tests.
# Small targets teach the networks to trust the centre of the fovea over what lies around it.
CLASSROOM = Room(patterns=("noise", "leaves"), widths=(0.06, 0.16), misalignment=4)
DISTANCES = (38, 95)
# The sd of the vergence error in each view of a flat and of a cluttered scene, in degrees.
ERRORS = ((0.4, 0.6, 1.5, 4, 4, 5, 5, 5), (0.4, 0.4, 0.6, 1, 1, 2))
# The eyes are steady after so many frames in which they moved by less than this, in degrees.
STEADY_FRAMES, STEADY_STEP = 3, 0.015


@learned
def _lessons(count: int, seed: int) -> dict[str, NDArray[Any]]:
    """A row for each view, by port. Flat and cluttered scenes alternate."""
    rng, kinds = generator(seed, "lessons"), cycle((False, True))
    rows: list[tuple[Floats32, Gaze, float]] = []
    while len(rows) < count:
        scene = DepthScene(CLASSROOM, cluttered := next(kinds), DISTANCES[1], rng)
        for error in rng.normal(0, ERRORS[cluttered]):
            distance = np.exp(rng.uniform(*np.log(DISTANCES)))
            gaze = scene.direction._replace(vergence=scene.vergence_for(distance) - error)
            rows.append((scene.energies(distance, gaze).ravel(), gaze, error))
    columns = (np.array(each, np.float32) for each in zip(*rows[:count], strict=True))
    return dict(zip(("energy", "gaze", "error"), columns, strict=True))


@learned
def _weights(circuit: VergenceControl, compiled: bool) -> dict[str, NDArray[Any]]:
    p, simulator = circuit.parameters, Simulator(circuit, compile=compiled)
    lessons, rng = _lessons(p.samples, circuit.seed) if p.passes else {}, generator(circuit.seed, "order")
    weights: dict[str, NDArray[Any]] = {}
    for done in range(p.passes):
        order, swapped = rng.permutation(p.samples), rng.random(p.samples) < 0.5
        shown = {port: rows[order] for port, rows in lessons.items()}
        # Without this symmetry the networks would seek the mean depth, and a texture could bias them.
        shown["energy"][swapped] = with_eyes_swapped(shown["energy"][swapped])
        shown["error"][swapped] *= -1
        inputs = {port: Input(np.arange(p.samples) * p.dt, rows) for port, rows in shown.items()}
        inputs["plasticity"] = Input([0], [1 - done / p.passes])
        weights = circuit.weights(simulator.run(Block(p.samples * p.dt, inputs=inputs, state=weights)).state)
    return weights


def taught_controllers(rig: Rig) -> tuple[Simulator, dict[str, NDArray[Any]]]:
    """The controllers with their learning switched off, and the state that they have learned."""
    pupil = rig.circuit(VergenceControl)
    taught = copy(pupil)
    taught.learning = False
    # The gain plays no part in learning, so runs that differ in it alone share theirs.
    pupil.parameters = pupil.parameters.model_copy(update={"loop_gain": 1.0})
    return rig.simulator(taught, stepped=True), _weights(pupil, rig.backend == "cpp")


class Verged(NamedTuple):
    """The vergence before each frame and after the last, and whether any frame had texture in the fovea."""

    vergence: Sequence[float]
    textured: bool

    @property
    def steady(self) -> bool:
        steps = [abs(after - before) for before, after in pairwise(self.vergence[-STEADY_FRAMES - 1 :])]
        return len(steps) == STEADY_FRAMES and max(steps) < STEADY_STEP


def verge(
    control: LiveRun,
    eyes: LiveRun,
    controller: ControllerName,
    see: Callable[[int, Gaze], Floats32],
    frames: int,
    until_steady: bool = False,
) -> Verged:
    """`see(frame, gaze)` gives V1's foveal energies, and the answer to them moves the eyes for a frame."""
    control["controller"], lead = CONTROLLERS.index(controller), eyes.time - control.time
    energy, felt, velocity, texture = (control[name] for name in ("energy", "gaze", "velocity", "textured"))
    gaze, command = eyes["gaze"], eyes["vergence_velocity"]
    vergence, textured = [gaze.item(2)], False
    for frame in range(frames):
        energy[:], felt[:] = see(frame, Gaze(*gaze.tolist())).ravel(), gaze
        control.advance()
        command[0] = velocity[0]
        eyes.advance(control.time + lead - eyes.time)
        vergence.append(gaze.item(2))
        textured |= bool(texture[0])
        if until_steady and Verged(vergence, textured).steady:
            break
    command[0] = 0
    return Verged(vergence, textured)

"""The agent learns its three maps from its own errors, on small lights and on its own hand."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from visuomotor.circuits.block import Block, Input, Probe
from visuomotor.circuits.blueprint import Arrays
from visuomotor.circuits.body.parameters import ELBOW_LIMITS, Limb
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.engine.speedup import State
from visuomotor.circuits.maps.model import BodyMaps, Ranges
from visuomotor.core.parameters import Parameters, param
from visuomotor.core.seeds import generator
from visuomotor.protocols.runner.learning import learned
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.renderer import Gaze
from visuomotor.protocols.world.scenes import CM_A_PIXEL, Desk
from visuomotor.protocols.world.sighting import retinal_error, sighted

MAPS = ("vision_to_eye", "eye_to_arm", "arm_to_eye")
HELD_OUT = 500
# The practice space's vergence, as shares of that on the desk's centre.
DEPTHS = (0.8, 1.3)
CORRECTIVE_SACCADES = 2
STEPS_A_REACH = 3


class Practice(Parameters):
    reaches: int = param(6000, "Reaches practised; three saccades go with each", range=(0, 200_000))
    babbling: tuple[float, float] = param(
        (20, 1),
        "Noise (sd) on the joints, at first and from halfway on",
        unit="deg",
        range=(0, 90),
        source="fitted",
    )
    sight_noise: float = param(0.1, "Noise (sd) on a light's place and disparity", unit="px", range=(0, 10))


class Space:
    """The gazes that the agent practises: the desk's field of view, and some way above and below the desk."""

    def __init__(self, desk: Desk, arm: Limb) -> None:
        self.head, self.arm = desk.head, arm
        head, half = self.head, np.array([desk.width, desk.height]) / 2
        across, along, _ = retinal_error(head, np.r_[half, 0]) + 2
        vergence = head.gaze_at((0, head.focal * CM_A_PIXEL, 0)).vergence * np.array(DEPTHS)
        self.gazes = ((-across, across), (-desk.tilt - along, -desk.tilt + along), tuple(vergence))
        disparity = head.focal * np.radians(np.ptp(vergence)) * 1.5
        self.retina = ((-half[0], half[0]), (-half[1], half[1]), (-disparity, disparity))

    def ranges(self) -> Ranges:
        grid = np.stack(
            np.meshgrid(*(np.linspace(low, high, 5) for low, high in self.gazes)), axis=-1
        ).reshape(-1, 3)
        offsets = np.array([self.head.fixation_point(Gaze(*each)) for each in grid]) - self.arm.shoulder
        spans = np.linalg.norm(offsets, axis=1, keepdims=True)
        joints = self.arm.joint_angles(self.arm.shoulder + offsets * spans.clip(*self.arm.spans) / spans)
        return Ranges(
            self.retina, self.gazes, tuple(zip(joints.min(axis=0) - 2, joints.max(axis=0) + 2, strict=True))
        )

    def gaze(self, rng: np.random.Generator) -> Gaze:
        shares = zip(self.gazes, rng.random(3).tolist(), strict=True)
        return Gaze(*(low + (high - low) * share for (low, high), share in shares))

    def light_in_view(self, rng: np.random.Generator) -> tuple[Gaze, Floats, Floats]:
        """A gaze, a light that is seen from it, and where on the retinae."""
        while True:
            gaze, light = self.gaze(rng), self.head.fixation_point(self.gaze(rng))
            if (place := sighted(self.head, light, gaze)) is not None:
                return gaze, light, place


class Pupil:
    """Lights and the hand reach it only as places on its retinae."""

    def __init__(self, space: Space, practice: Practice, seed: int) -> None:
        self.space, self.practice, self.rng = space, practice, generator(seed, "practice")
        self.lessons = {name: np.full(practice.reaches, np.nan) for name in MAPS}
        self.lessons["vision_to_eye"] = np.full(STEPS_A_REACH * practice.reaches, np.nan)

    def _noisy(self, place: Floats) -> Floats:
        return place + self.rng.normal(0, self.practice.sight_noise, 3)

    def _miss(self, point: Floats, gaze: Floats) -> Floats | None:
        place = sighted(self.space.head, point, Gaze(*gaze))
        return None if place is None else retinal_error(self.space.head, self._noisy(place))

    def _teach(self, arrays: Arrays, name: str, number: int, error: Floats) -> None:
        arrays[f"{name}_error"][:] = error
        self.lessons[name][number] = np.linalg.norm(error)

    def steps(self, arrays: Arrays) -> Iterator[object]:
        """Saccades and reaches use different maps, so they are practised in the same steps, one a yield."""
        return zip(self._look(arrays), self._reach(arrays), strict=True)

    def _look(self, arrays: Arrays) -> Iterator[None]:
        """A saccade to a light. Where the light then lies on the retinae is the error."""
        for number in range(len(self.lessons["vision_to_eye"])):
            gaze, light, place = self.space.light_in_view(self.rng)
            arrays["vision_to_eye_input"][:] = self._noisy(place)
            yield
            if (miss := self._miss(light, gaze + arrays["vision_to_eye_answer"])) is not None:
                self._teach(arrays, "vision_to_eye", number, miss)

    def _reach(self, arrays: Arrays) -> Iterator[None]:
        """A reach to where the eyes look, and then a look for the hand. The pair found teaches both maps."""
        count = self.practice.reaches
        for number, babbling in enumerate(
            np.interp(np.arange(count), (0, count / 2), self.practice.babbling)
        ):
            arrays["eye_to_arm_input"][:] = self.space.gaze(self.rng)
            yield
            joints = arrays["eye_to_arm_answer"] + self.rng.normal(0, babbling, 3)
            joints[2] = min(max(joints[2], ELBOW_LIMITS[0]), ELBOW_LIMITS[1])
            arrays["arm_to_eye_input"][:] = joints
            yield
            guess = arrays["arm_to_eye_answer"]
            gaze = self._foveate(self.space.arm.hand(joints), guess)
            if gaze is not None:
                self._teach(arrays, "arm_to_eye", number, gaze - guess)
                arrays["eye_to_arm_input"][:] = gaze
            yield
            if gaze is not None:
                self._teach(arrays, "eye_to_arm", number, joints - arrays["eye_to_arm_answer"])

    def _foveate(self, point: Floats, gaze: Floats) -> Floats | None:
        for _ in range(CORRECTIVE_SACCADES):
            if (miss := self._miss(point, gaze)) is None:
                return None
            gaze = gaze + miss
        return gaze


@learned
def practised(
    circuit: BodyMaps, desk: Desk, arm: Limb, practice: Practice, compiled: bool
) -> tuple[State, dict[str, Floats]]:
    """The maps' weights, and the size of each error that taught a map; NaN where none was seen."""
    pupil, simulator = Pupil(Space(desk, arm), practice, circuit.seed), Simulator(circuit, compile=compiled)
    with simulator.start(Block((STEPS_A_REACH * practice.reaches + 1) * simulator.dt)) as run:
        for _ in pupil.steps(run):
            run.advance()
        # The last lessons are taken in with the next step.
        run.advance()
    return circuit.weights(run.output.state), pupil.lessons


def questions(maps: Simulator, weights: State, name: str, rows: ArrayLike, seconds: float = 0.0) -> Block:
    """A block of at least these seconds, whose probe "answers" is one map's answer to each of the rows."""
    times = np.arange(np.shape(rows)[0]) * maps.dt
    inputs = {f"{each}_on": Input([0], [each == name]) for each in MAPS} | {
        f"{name}_input": Input(times, rows)
    }
    probes = {"answers": Probe(f"{name}_answer", times)}
    return Block(max(seconds, len(times) * maps.dt), inputs=inputs, probes=probes, state=weights)


def held_out_errors(
    maps: Simulator, weights: State, space: Space, rng: np.random.Generator
) -> dict[str, Floats]:
    """Each map's distance, in degrees, from the true answer for new targets (the arm's: those in reach)."""
    starts, lights, places = map(
        np.array, zip(*(space.light_in_view(rng) for _ in range(HELD_OUT)), strict=True)
    )
    gazes = np.array([space.head.gaze_at(light) for light in lights])
    pairs = {"vision_to_eye": (places, gazes - starts)}
    if (near := space.arm.reaches(lights)).any():
        joints = space.arm.joint_angles(lights[near])
        pairs |= {"eye_to_arm": (gazes[near], joints), "arm_to_eye": (joints, gazes[near])}
    return {
        name: np.linalg.norm(
            maps.run(questions(maps, weights, name, given)).probes["answers"] - wanted, axis=1
        )
        for name, (given, wanted) in pairs.items()
    }

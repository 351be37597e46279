"""The agent. It has two eyes, an arm and a name to look for, and knows nothing else of the scene."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from visuomotor.circuits.attention.model import AttentionLoop
from visuomotor.circuits.block import Block, Probe
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.saam.grasping import grasp
from visuomotor.circuits.vergence.model import ControllerName
from visuomotor.circuits.vision.v1 import Map
from visuomotor.core.parameters import Parameters, param
from visuomotor.protocols.look_and_reach.arm import posture
from visuomotor.protocols.look_and_reach.memory import Memory, Uncertainty
from visuomotor.protocols.look_and_reach.practice import LearnedMaps
from visuomotor.protocols.look_and_reach.seeing import Sight, sight
from visuomotor.protocols.vergence.loop import Look, VergenceLoop
from visuomotor.protocols.vision.looking import steady, template_inputs
from visuomotor.protocols.vision.repertoire import Repertoire
from visuomotor.protocols.world.body import Floats, minimum_jerk
from visuomotor.protocols.world.renderer import Gaze, Head
from visuomotor.protocols.world.sighting import retinal_error

# Seconds between the samples of an episode. Its events lie on this grid.
PERIOD = 0.01


class Habits(Parameters):
    controller: ControllerName = param("dual-mode", "Of vergence", source="setting")
    search_limit: float = param(1.0, "Time allowed for a search", unit="s", range=(0.05, 5), source="fitted")
    vergence_frames: int = param(40, "Frames allowed for vergence to settle", range=(1, 1000))
    saccade: float = param(0.05, "Duration of a saccade", unit="s", range=(0.02, 0.3))
    reaction: float = param(0.3, "Least time from fixation to the reach", unit="s", range=(0.05, 3))
    movement: float = param(0.4, "Duration of the reach", unit="s", range=(0.1, 3))
    hold: float = param(
        0.4, "Time for which the hand, or the averted gaze, is held", unit="s", range=(0.1, 10)
    )
    memory: Uncertainty = Uncertainty()


class Brain(NamedTuple):
    """All that the agent has learned, and the circuits that use it."""

    head: Head
    repertoire: Repertoire
    attention: AttentionLoop
    maps: LearnedMaps
    vergence: VergenceLoop
    saam: Simulator


class Senses(NamedTuple):
    """For any gaze: both eyes' images, and the energies of foveal V1."""

    images: Callable[[Gaze], Map]
    foveae: Callable[[Gaze], Map]


class GaveUp(Exception):
    """Its arguments are the stage and the outcome."""


@dataclass
class Episode:
    """What the agent did. Times are rows of `gaze`, which has one every PERIOD.

    views: the images from each time on. priority: the FEF's map through each search, by its start.
    saccades: the start and end of each. events: the last of each kind.
    found, landed, verged: by object, the pixel that the FEF chose and the gaze after each movement.
    fingers: SAAM's five pixels, and the gaze in which they hold.
    """

    gaze: list[Floats]
    views: dict[int, Map] = field(default_factory=dict)
    priority: dict[int, Map] = field(default_factory=dict)
    saccades: list[tuple[int, int]] = field(default_factory=list)
    events: dict[str, int] = field(default_factory=dict)
    found: dict[str, Floats] = field(default_factory=dict)
    landed: dict[str, Gaze] = field(default_factory=dict)
    verged: dict[str, Gaze] = field(default_factory=dict)
    fingers: tuple[Floats, Gaze] | None = None
    joints: Floats | None = None
    gave_up: tuple[str, ...] = ()


class Agent:
    def __init__(self, brain: Brain, habits: Habits, senses: Senses, gaze: Gaze, seed: int) -> None:
        self.brain, self.habits, self.senses, self.seed = brain, habits, senses, seed
        self.episode, self.memory = Episode([np.array(gaze)]), Memory(habits.memory.drift)
        self.images = self.episode.views[0] = senses.images(gaze)

    @property
    def now(self) -> int:
        return len(self.episode.gaze) - 1

    @property
    def gaze(self) -> Gaze:
        return Gaze(*self.episode.gaze[-1])

    def perform(self, task: str, target: str, other: str | None) -> Episode:
        """`other` is looked at between seeing the target and being asked for it from memory."""
        try:
            if task == "remembered":
                self._survey(target, other)
            self.episode.events["cue"] = self.now
            if task == "peripheral":
                self.reach(target, self.find(target))
                self.look_at_hand()
            else:
                if target not in self.memory.places:
                    self.find(target)
                self.reach(target, self.fixate(target))
        except GaveUp as reason:
            self.episode.gave_up = reason.args
        self._wait(self.habits.hold)
        return self.episode

    def _survey(self, target: str, other: str | None) -> None:
        start = self.gaze
        self.find(target)
        self.fixate(target)
        if other:
            self.saccade(start)
            with suppress(GaveUp):
                self.find(other)
                self.fixate(other)
        # A quarter more than half the field of view, so that nothing of the target stays in it.
        version = self.memory.places[target][0]
        away = 1.25 * np.degrees(np.arctan(self.brain.head.width / 2 / self.brain.head.focal))
        self.saccade(start._replace(version=version - np.copysign(away, version)))
        self._wait(self.habits.hold)

    def _wait(self, seconds: float) -> None:
        self.episode.gaze += self.episode.gaze[-1:] * round(seconds / PERIOD)

    def _move_eyes(self, path: Floats) -> None:
        self.episode.gaze += list(path)
        self.images = self.episode.views[self.now] = self.senses.images(self.gaze)

    def saccade(self, goal: Gaze | Floats) -> None:
        start, count = self.now, round(self.habits.saccade / PERIOD)
        shares = minimum_jerk(np.arange(1, count + 1) / count)[:, None]
        self._move_eyes((1 - shares) * np.array(self.gaze) + shares * np.array(goal))
        self.episode.saccades.append((start, self.now))

    def find(self, name: str) -> Sight:
        """HVA and the FEF select the object without moving the eyes, and its place is stored."""
        brain, loop, limit = self.brain, self.brain.attention, self.habits.search_limit
        left, right = self.images
        drive = brain.repertoire.features.drive(left, right, loop.parameters.match_threshold)
        inputs = {"features": steady(drive), **template_inputs(loop, brain.repertoire.template(name))}
        probes = {"priority": Probe("fef.vbar", np.arange(0, limit - loop.parameters.dt, PERIOD))}
        output = loop.run([Block(limit, inputs=inputs, probes=probes)], until_saccade=True)[0]
        priority = output.probes["priority"].reshape(-1, *loop.shape("fef_visual")[1:])
        self.episode.priority[self.now] = priority
        self._wait(len(priority) * PERIOD)
        if (chosen := loop.saccade(output)) is None:
            raise GaveUp("search", "not found")
        self.episode.found[name] = np.array([chosen.x, chosen.y])
        seen = sight(brain.head, self.images, self.episode.found[name])
        gaze = self.gaze + brain.maps.answer("vision_to_eye", seen.place)[0]
        self.memory.update(name, self.now * PERIOD, gaze, self.habits.memory.peripheral)
        return seen

    def fixate(self, name: str) -> Sight:
        """A saccade to the stored place, and vergence on what is there, which refines the place."""
        brain, episode = self.brain, self.episode
        self.saccade(self.memory.places[name])
        episode.events["saccade_on"], episode.events["saccade_off"] = episode.saccades[-1]
        episode.landed[name] = landed = self.gaze

        def see(_: int, vergence: float) -> Map:
            return self.senses.foveae(landed._replace(vergence=vergence))

        look = Look(self.habits.controller, landed, self.habits.vergence_frames, see, until_steady=True)
        course = brain.vergence.run([look])[0][0]
        frames = np.arange(len(course.vergence)) * brain.vergence.simulator.dt
        vergence = np.interp(np.arange(PERIOD, frames[-1] + PERIOD, PERIOD), frames, course.vergence)
        self._move_eyes(np.array([landed._replace(vergence=each) for each in vergence]))
        if not (course.textured and course.steady):
            raise GaveUp("vergence", "not converged" if course.textured else "no texture")
        episode.events["verged"], episode.verged[name] = self.now, self.gaze
        seen = sight(brain.head, self.images, brain.head.centre)
        gaze = self.gaze + retinal_error(brain.head, seen.place)
        self.memory.update(name, self.now * PERIOD, gaze, self.habits.memory.foveal)
        return seen

    def reach(self, name: str, seen: Sight) -> None:
        """SAAM chooses a grasp on the outline, and the hand goes to the stored place."""
        chosen = grasp(seen.silhouette, self.brain.saam, seed=self.seed)
        if chosen.settled:
            self.episode.fingers = seen.pixels(chosen.fingers), self.gaze
        self.episode.events["plan"] = self.now
        self._wait(max(self.habits.reaction, chosen.duration))
        self.episode.joints = posture(self.brain.maps.answer("eye_to_arm", self.memory.places[name])[0])
        self.episode.events["move_on"] = self.now
        self._wait(self.habits.movement)
        self.episode.events["move_off"] = self.now

    def look_at_hand(self) -> None:
        """From the joint angles alone."""
        assert self.episode.joints is not None
        self._wait(self.habits.hold)
        self.episode.events["hand_look"] = self.now
        self.saccade(self.brain.maps.answer("arm_to_eye", self.episode.joints)[0])

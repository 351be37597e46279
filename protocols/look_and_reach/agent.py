"""The agent. It has two eyes, an arm and a name to look for, and knows nothing else of the scene."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from visuomotor.circuits.attention.model import AttentionLoop
from visuomotor.circuits.block import Block, Input, Probe
from visuomotor.circuits.engine.live_run import LiveRun
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.engine.speedup import State
from visuomotor.circuits.saam.grasping import grasp
from visuomotor.circuits.vergence.model import ControllerName
from visuomotor.circuits.vision.v1 import Floats32
from visuomotor.core.parameters import Parameters, param
from visuomotor.protocols.look_and_reach.memory import Memory, Uncertainty
from visuomotor.protocols.look_and_reach.practice import questions
from visuomotor.protocols.look_and_reach.seeing import Sight, sight
from visuomotor.protocols.look_and_reach.timeline import PERIOD, Timeline
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.looking import search_block
from visuomotor.protocols.world.renderer import Gaze, Head
from visuomotor.protocols.world.repertoire import Repertoire
from visuomotor.protocols.world.sighting import retinal_error
from visuomotor.protocols.world.verging import Verged, verge


class AgentSettings(Parameters):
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


class Robot(NamedTuple):
    """The agent's circuits, and all that it has learned."""

    head: Head
    repertoire: Repertoire
    map_weights: State
    vergence_weights: State
    vergence: Simulator
    attention: Simulator
    saam: Simulator
    maps: Simulator
    eyes: Simulator
    arm: Simulator


class Senses(NamedTuple):
    """For any gaze: both eyes' images, and the energies of foveal V1."""

    images: Callable[[Gaze], Floats32]
    foveae: Callable[[Gaze], Floats32]


class GaveUp(Exception):
    """Its arguments are the stage and the outcome."""


@dataclass
class Episode:
    """What the agent did. Times are ticks of the trial's timeline.

    paths: "gaze", "hand" and "joints", with a row a tick.
    views: the images from each time on. priority: the FEF's map through each search, by its start.
    saccades: the start and end of each.
    found, landed, verged: by object, the pixel that the FEF chose and the gaze after each movement.
    fingers: SAAM's five pixels, and the gaze in which they hold.
    """

    events: dict[str, int]
    paths: dict[str, Floats] = field(default_factory=dict)
    views: dict[int, Floats32] = field(default_factory=dict)
    priority: dict[int, Floats32] = field(default_factory=dict)
    saccades: list[tuple[int, int]] = field(default_factory=list)
    found: dict[str, Floats] = field(default_factory=dict)
    landed: dict[str, Gaze] = field(default_factory=dict)
    verged: dict[str, Gaze] = field(default_factory=dict)
    fingers: tuple[Floats, Gaze] | None = None
    gave_up: tuple[str, ...] = ()


class Agent:
    """Its eyes and arm run through the whole trial, and its other circuits each when they are needed."""

    def __init__(
        self, robot: Robot, settings: AgentSettings, senses: Senses, timeline: Timeline, seed: int
    ) -> None:
        self.robot, self.settings, self.senses, self.timeline, self.seed = (
            robot,
            settings,
            senses,
            timeline,
            seed,
        )
        self.episode, self.memory = Episode(timeline.events), Memory(settings.memory.drift)

    def perform(self, task: str, target: str, other: str | None, start: Gaze) -> Episode:
        """`other` is looked at between seeing the target and being asked for it from memory."""
        with (
            self._moving(self.robot.eyes, ("gaze",), reset=Input([0], [start])) as self.eyes,
            self._moving(self.robot.arm, ("hand", "joints")) as self.arm,
        ):
            self._look()
            try:
                self._do(task, target, other)
            except GaveUp as reason:
                self.episode.gave_up = reason.args
            self._wait(self.settings.hold)
            self._wait(PERIOD)
        return self.episode

    def _do(self, task: str, target: str, other: str | None) -> None:
        if task == "remembered":
            self._survey(target, other)
        self._mark("cue")
        if task == "peripheral":
            seen = self.search(target)
            self._mark("plan")
            self.reach(target, self.locate(target, seen))
            self.look_at_hand()
            return
        if target not in self.memory.places:
            self.locate(target, self.search(target))
        self.reach(target, self.fixate(target))

    def _survey(self, target: str, other: str | None) -> None:
        start = self.gaze
        self.locate(target, self.search(target))
        self.fixate(target)
        if other:
            self.saccade(start)
            with suppress(GaveUp):
                self.locate(other, self.search(other))
                self.fixate(other)
        # A quarter more than half the field of view, so that nothing of the target stays in it.
        version = self.memory.places[target][0]
        away = 1.25 * np.degrees(np.arctan(self.robot.head.width / 2 / self.robot.head.focal))
        self.saccade(start._replace(version=version - np.copysign(away, version)))
        self._wait(self.settings.hold)

    def search(self, name: str) -> Sight:
        """HVA and the FEF select the object without moving the eyes."""
        robot, loop, limit = self.robot, self.robot.attention.circuit, self.settings.search_limit
        assert isinstance(loop, AttentionLoop)
        block = search_block(loop, robot.repertoire, self.images[0], self.images[1], name, limit)
        probes = {"priority": Probe("priority", np.arange(0, limit - loop.parameters.dt, PERIOD))}
        output = self.timeline.run(robot.attention, replace(block, probes=probes))
        priority = output.probes["priority"].reshape(-1, *loop.shape("fef_visual")[1:])
        self.episode.priority[self.timeline.now] = priority
        self._wait(len(priority) * PERIOD)
        if (chosen := loop.saccade(output)) is None:
            raise GaveUp("search", "not found")
        self.episode.found[name] = np.array([chosen.x, chosen.y])
        return sight(robot.head, self.images, self.episode.found[name])

    def locate(self, name: str, seen: Sight) -> Sight:
        """Its place is stored as the gaze that would fixate it."""
        seconds = min(self.settings.saccade, self.settings.reaction)
        gaze = self.gaze + self._ask("vision_to_eye", seen.place, seconds)
        self.memory.update(name, self.timeline.now * PERIOD, gaze, self.settings.memory.peripheral)
        return seen

    def fixate(self, name: str) -> Sight:
        """A saccade to the stored place, and vergence on what is there, which refines the place."""
        head, episode = self.robot.head, self.episode
        self.saccade(self.memory.places[name])
        episode.events["saccade_on"], episode.events["saccade_off"] = episode.saccades[-1]
        episode.landed[name], verged = self.gaze, self._verge()
        self._wait(np.ceil(round((len(verged.vergence) - 1) * self.robot.vergence.dt / PERIOD, 6)) * PERIOD)
        self._look()
        if not (verged.textured and verged.steady):
            raise GaveUp("vergence", "not converged" if verged.textured else "no texture")
        self._mark("verged")
        episode.verged[name], seen = self.gaze, sight(head, self.images, head.centre)
        gaze = self.gaze + retinal_error(head, seen.place)
        self.memory.update(name, self.timeline.now * PERIOD, gaze, self.settings.memory.foveal)
        return seen

    def reach(self, name: str, seen: Sight) -> None:
        """SAAM chooses a grasp on the outline, and the hand goes to the stored place."""
        self._mark("plan")
        saam, movement = self.robot.saam, self.settings.movement
        block, keep = self.timeline.stage(saam.circuit, Block(saam.circuit.parameters.t_max))
        chosen = grasp(seen.silhouette, saam, seed=self.seed, block=block)
        keep(chosen.output)
        if chosen.settled:
            self.episode.fingers = seen.pixels(chosen.fingers), self.gaze
        self._wait(max(self.settings.reaction, chosen.duration))
        self._mark("move_on")
        self._mark("move_off", after=movement)
        self._move(self.arm, self._ask("eye_to_arm", self.memory.places[name], movement), movement)

    def look_at_hand(self) -> None:
        """From the joint angles alone."""
        self._wait(self.settings.hold)
        self._mark("hand_look")
        self.saccade(self._ask("arm_to_eye", self.arm["joints"], self.settings.saccade))

    def saccade(self, goal: ArrayLike) -> None:
        start = self.timeline.now
        self._move(self.eyes, goal, self.settings.saccade)
        self.episode.saccades.append((start, self.timeline.now))
        self._look()

    @property
    def gaze(self) -> Gaze:
        return Gaze(*self.eyes["gaze"].tolist())

    def _look(self) -> None:
        self.images = self.episode.views[self.timeline.now] = self.senses.images(self.gaze)

    def _mark(self, event: str, after: float = 0.0) -> None:
        self.timeline.events[event] = self.timeline.now + round(after / PERIOD)

    def _ask(self, name: str, question: Floats, seconds: float) -> Floats:
        """A map answers at once, and goes on working for the seconds of the movement that follows."""
        block = questions(self.robot.maps, self.robot.map_weights, name, [question], _on_grid(seconds))
        return self.timeline.run(self.robot.maps, block).probes["answers"][0]

    def _verge(self) -> Verged:
        robot, controller, frames = self.robot, self.settings.controller, self.settings.vergence_frames
        block = Block(frames * robot.vergence.dt, self.seed, state=robot.vergence_weights)
        with self.timeline.start(robot.vergence, block) as control:
            return verge(
                control, self.eyes, controller, lambda _, gaze: self.senses.foveae(gaze), frames, True
            )

    @contextmanager
    def _moving(self, part: Simulator, traced: tuple[str, ...], **inputs: Input) -> Iterator[LiveRun]:
        """A part of the body, for longer than any trial lasts. The `traced` outputs become `paths`."""
        s, robot = self.settings, self.robot
        look = s.search_limit + 2 * s.saccade + s.vergence_frames * robot.vergence.dt + s.hold
        longest = 3 * look + s.reaction + robot.saam.circuit.parameters.t_max + s.movement + 1
        times = (np.arange(0, longest, PERIOD) - part.dt).clip(min=0)
        block = Block(longest, self.seed, inputs, probes={name: Probe(name, times) for name in traced})
        with self.timeline.start(part, block) as run:
            yield run
        self.episode.paths |= {
            name: run.output.probes[name][: self.timeline.now].astype(float) for name in traced
        }

    def _move(self, part: LiveRun, goal: ArrayLike, seconds: float) -> None:
        part["goal"], part["duration"], part["go"] = goal, _on_grid(seconds), 1
        part.advance()
        part["go"] = 0
        self._wait(seconds)

    def _wait(self, seconds: float) -> None:
        self.timeline.now += round(seconds / PERIOD)
        for part in (self.eyes, self.arm):
            if (behind := self.timeline.now * PERIOD - part.time) > part.simulator.dt / 2:
                part.advance(behind)


def _on_grid(seconds: float) -> float:
    return round(seconds / PERIOD) * PERIOD

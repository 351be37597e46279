"""Tasks, trials and records of the whole agent."""

from collections.abc import Mapping, Sequence
from math import radians
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from visuomotor.circuits.attention.model import AttentionLoop
from visuomotor.circuits.body.model import Eyes
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.maps.model import BodyMaps
from visuomotor.circuits.saam.circuit import SAAM
from visuomotor.circuits.v6a.model import V6A
from visuomotor.circuits.vergence.model import VergenceControl
from visuomotor.core.errors import InputError
from visuomotor.core.parameters import param
from visuomotor.protocols.look_and_reach.agent import Agent, AgentSettings, Episode, Robot
from visuomotor.protocols.look_and_reach.arm import RobotArm, RobotLimb
from visuomotor.protocols.look_and_reach.practice import Practice, Space, held_out_errors, practised
from visuomotor.protocols.look_and_reach.seeing import SILHOUETTE, ZOOM
from visuomotor.protocols.look_and_reach.signals import afferent_signals
from visuomotor.protocols.look_and_reach.timeline import PERIOD, Timeline
from visuomotor.protocols.look_and_reach.world import World
from visuomotor.protocols.runner.experiment import Experiment
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_protocol import (
    Performed,
    TrialParameters,
    TrialProtocol,
    shuffled_conditions,
)
from visuomotor.protocols.world.body import Floats, body_traces
from visuomotor.protocols.world.looking import loop_for
from visuomotor.protocols.world.objects import PATTERNS, built_in
from visuomotor.protocols.world.renderer import Head
from visuomotor.protocols.world.repertoire import Repertoire, feature_count, learned_built_in
from visuomotor.protocols.world.scenes import Desk
from visuomotor.protocols.world.verging import taught_controllers
from visuomotor.recordings.electrode import TrialData
from visuomotor.recordings.epochs import Epoch

Task = Literal["look", "peripheral", "remembered"]
# A trial's length is not known ahead. This stands in for it until then.
USUAL_SECONDS = 4.0
TRACES = body_traces(1 / PERIOD)


class AgentParameters(TrialParameters):
    repeats: int = param(4, "New scenes for each task", range=(1, 10_000))
    tasks: tuple[Task, ...] = param(
        get_args(Task),
        "Look and reach, reach without looking, or turn back from memory",
        source="EYESHOTS 2011",
    )
    objects: tuple[str, ...] = param(PATTERNS[:4], "Built-in objects on the desk", source="setting")
    learned: Path | None = param(None, "A file from 'visuomotor learn', in their place", source="setting")
    desk: Desk = Desk(lift=6)
    contrast: float = param(1.0, "Factor on the contrast of the scenes", range=(0, 1), source="setting")
    start_version: float = param(
        0.0, "Where the eyes point at first", unit="deg", range=(-60, 60), source="setting"
    )
    tolerance: float = param(
        2.0, "Largest height of the hand over or under its object", unit="cm", range=(0.1, 20)
    )
    arm: RobotLimb = RobotLimb()
    practice: Practice = Practice()
    agent: AgentSettings = AgentSettings()


class TrialResult(NamedTuple):
    """columns: for the trial table. afferents: by V6A's port. example: arrays, in one trial alone."""

    columns: dict[str, Any]
    afferents: dict[str, Floats]
    data: TrialData
    example: dict[str, NDArray[Any]]


class LookAndReach(TrialProtocol):
    """One agent finds a named object, looks at it, chooses a grasp and reaches.

    It first learns the objects, its vergence and three maps between retina, eyes and arm. In a trial it gets
    the target's name and its own two images, and nothing else. V6A hears its eye and arm signals.
    Any of its circuits can be recorded and perturbed while it works.
    """

    name = "look-and-reach"
    citation = "EYESHOTS report 2011, tasks 4.2 and 4.3."
    circuits = (V6A, AttentionLoop, VergenceControl, BodyMaps, SAAM, Eyes, RobotArm)
    Parameters = AgentParameters
    conditions = ("task",)
    epochs = {
        "SEARCH": Epoch.around("start", 0.02, 0.15),
        "PLAN": Epoch("plan", "move_on"),
        "MOV": Epoch("move_on", "move_off"),
        "HOLD": Epoch.around("move_off", 0, 0.1),
    }
    input_period = PERIOD
    defaults = {
        # Rings put all their energy into the fine filters' band, which multiplies the loop's gain.
        "circuit.vergence-control.loop_gain": 0.6,
        "circuit.saam.pixels_per_degree": round(ZOOM * radians(Head.focal), 1),
    }
    quick = {
        "protocol.repeats": 2,
        "protocol.tasks": ("look",),
        "protocol.objects": PATTERNS[:2],
        "protocol.desk.width": 128,
        "protocol.desk.height": 80,
        "protocol.desk.lift": 2,
        "protocol.practice.reaches": 300,
        "electrode.units": 12,
        "circuit.attention.learning.runs": 2,
        "circuit.attention.learning.features": 2,
        "circuit.vergence-control.samples": 100,
        "circuit.vergence-control.passes": 8,
    }

    def _objects(self) -> tuple[list[str], Repertoire | None]:
        """Their names, and the user's file of them."""
        own = Repertoire.load(path) if (path := self.parameters.learned) else None
        return list(own.pictures if own else built_in(self.parameters.objects)), own

    def trials(self, repeats: int, rng: np.random.Generator) -> pd.DataFrame:
        p, (names, _) = self.parameters, self._objects()
        p.desk.check_room(len(names))
        trials = shuffled_conditions({"task": p.tasks}, repeats, rng)
        repeat = trials.groupby("task").cumcount()
        return trials.assign(target=np.resize(names, repeats)[repeat], repeat=repeat, stop_time=USUAL_SECONDS)

    def simulated(self, rig: Rig) -> Sequence[Any]:
        p, (names, own) = self.parameters, self._objects()
        v6a, attention, vergence, maps, saam, eyes, arm = map(rig.circuit, self.circuits)
        if maps.parameters.dt > PERIOD:
            raise InputError(f"The agent acts every {PERIOD} s, so circuit.body-maps.dt may be no longer.")
        maps.focal, maps.ranges, arm.limb = p.desk.head.focal, Space(p.desk, p.arm).ranges(), p.arm
        features = len(own.features) if own else feature_count(built_in(names), attention.parameters.learning)
        loop = loop_for(attention, p.desk.head, features, compiled=True)
        return [v6a, loop, vergence, maps, saam.on_images(SILHOUETTE), eyes, arm]

    def robot(self, rig: Rig) -> tuple[Robot, dict[str, Floats]]:
        """The agent after all its learning, and the errors that taught its maps."""
        p, (_, loop, _, maps, saam, eyes, arm) = self.parameters, self.simulated(rig)
        known = self._objects()[1] or learned_built_in(p.objects, p.desk, loop.parameters.learning, loop.seed)
        map_weights, lessons = practised(maps, p.desk, p.arm, p.practice, rig.backend == "cpp")
        vergence, vergence_weights = taught_controllers(rig)
        loop = loop_for(loop, p.desk.head, known.features.rivals, compiled=True)
        others = (rig.simulator(each, stepped=True) for each in (loop, saam, maps, eyes, arm))
        return Robot(p.desk.head, known, map_weights, vergence_weights, vergence, *others), lessons

    def perform(self, rig: Rig, experiment: Experiment, trials: pd.DataFrame) -> Performed:
        p, (robot, lessons) = self.parameters, self.robot(rig)
        example = int((trials["task"] == p.tasks[0]).idxmax())

        def perform(trial: Any) -> TrialResult:
            rng = rig.rng("scene", trial.task, trial["repeat"])
            world = World(p.desk, robot.repertoire.pictures, p.contrast, rng)
            others = [name for name in rng.permutation(list(world.objects)).tolist() if name != trial.target]
            start = world.scene.gaze._replace(version=p.start_version)
            timeline = Timeline(experiment, trial.name, dict(trial[list(experiment.perturbations)]))
            seed = rig.seed("grasp", trial.task, trial["repeat"])
            agent = Agent(robot, p.agent, world.senses(), timeline, seed)
            # With more threads, the order of sums and so the last digits would depend on the number of jobs.
            with threadpool_limits(1):
                episode = agent.perform(trial.task, trial.target, next(iter(others), None), start)
            return TrialResult(
                world.judged(episode, trial.target, p.arm, p.tolerance),
                afferent_signals(episode, robot.head, p.arm),
                timeline.data + TrialData(signals={name: episode.paths[name] for name in TRACES}),
                _example(episode, example) if trial.name == example else {},
            )

        simulators = [each for each in robot if isinstance(each, Simulator)]
        results = rig.map(perform, [trial for _, trial in trials.iterrows()], *simulators)
        trials = trials.assign(**pd.DataFrame([each.columns for each in results]))
        in_v6a = self.simulate(rig, experiment, rig.circuit(V6A), trials.assign(result=results))
        experiment.traces |= TRACES
        data = {row: in_v6a[row] + each.data for row, each in enumerate(results)}
        errors = held_out_errors(robot.maps, robot.map_weights, Space(p.desk, p.arm), rig.rng("held out"))
        arrays = {f"error_{name}": values for name, values in errors.items()}
        arrays |= {f"lessons_{name}": values for name, values in lessons.items() if len(values)}
        return Performed(trials, data, arrays | results[example].example)

    def inputs(self, trial: Mapping[str, Any], times: Floats) -> dict[str, Floats]:
        rows = np.rint(times / PERIOD).astype(int).clip(min=0)
        return {port: values[rows] for port, values in trial["result"].afferents.items()}


def _example(episode: Episode, row: int) -> dict[str, NDArray[Any]]:
    """Times are seconds from the trial's start."""
    arrays = {
        "example_trial": np.array([row]),
        "example_views": (255 * np.clip(list(episode.views.values()), 0, 1)).round().astype(np.uint8),
        "example_view_times": np.array(list(episode.views)) * PERIOD,
        "example_priority": np.concatenate(list(episode.priority.values())),
        "example_priority_times": PERIOD
        * np.concatenate([start + np.arange(len(maps)) for start, maps in episode.priority.items()]),
    }
    return arrays | ({"example_fingers": episode.fingers[0]} if episode.fingers else {})

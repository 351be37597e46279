"""The plain version replaces the Brian2 circuits of vergence and of the body maps with matrix products, and
puts the eyes and the arm at their goals. It shares everything else: rendering, V1, the agent's practice,
HVA/FEF and SAAM. So these ratios show what it costs to run those four circuits in Brian2, ready to be
recorded and perturbed. Each trial is of one scene, without V6A. The two versions take turns, and the best of
five counts.

A Python step sets a port of the eyes, advances them by one time step and reads an output. Its cost is that of
20,000 such steps in both processes, less that of the same block run in one go.

The protocols are timed in Python with one job, without their reports. What they learn first has rows of its
own, and is left out of the others, since it is kept on disk.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import visuomotor as vm
from benchmarks.active_vision_plain import PlainAgent, PlainMaps, PlainVergence
from benchmarks.measure import Ratio, Timing, timed
from visuomotor.circuits.block import Block
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.protocols.look_and_reach.agent import Agent, Robot
from visuomotor.protocols.look_and_reach.practice import Practice, Pupil, Space, practised
from visuomotor.protocols.look_and_reach.protocol import AgentParameters, LookAndReach
from visuomotor.protocols.look_and_reach.timeline import Timeline
from visuomotor.protocols.look_and_reach.world import World
from visuomotor.protocols.runner import learning
from visuomotor.protocols.runner.criteria import under
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings
from visuomotor.protocols.world.depth_scenes import DepthScene, Room
from visuomotor.protocols.world.verging import taught_controllers, verge

TITLE = "Active vision"
SEED, FRAMES, REACHES, PYTHON_STEPS, TURNS = 3024, 200, 1500, 20_000, 5
PLAIN = ("Matrix products in NumPy", "plain")
STEPS = {"scenes": "flat", "motions": "step"}
SIZES = {
    "vergence": {
        "8 steps, 200 frames": STEPS,
        "80 steps, 2,000 frames": STEPS | {"repeats": 80},
        "650 frames, an eighth of the default": {"repeats": 1},
    },
    "saccadic-adaptation": {
        "6 sessions of 10 trials": {"trials": 10},
        "6 sessions of 100 trials (default)": {},
        "6 sessions of 1,000 trials": {"trials": 1000},
    },
    "look-and-reach": {
        "1 trial": {"tasks": "look", "repeats": 1},
        "6 trials, half the default": {"repeats": 2},
    },
}


def in_turns(ours: Callable[[], Any], plain: Callable[[], Any]) -> tuple[float, float, float]:
    """The least seconds of each, and the largest difference between their results."""
    seconds, results = zip(*(timed(each) for _ in range(TURNS) for each in (ours, plain)), strict=True)
    return min(seconds[::2]), min(seconds[1::2]), np.abs(np.subtract(*results[:2])).max()


def python_step(eyes: Simulator) -> Timing:
    block = Block(PYTHON_STEPS * eyes.dt)

    def stepped() -> float:
        with eyes.start(block) as run:
            while not run.is_over:
                run["vergence_velocity"] = 1
                run.advance()
                gaze = run["gaze"]
        return gaze[0]

    ours, at_once, _ = in_turns(stepped, lambda: eyes.run(block).outputs["gaze"][0])
    return Timing(
        "A Python step of a compiled loop", "Beyond its own work", None, (ours - at_once) / PYTHON_STEPS
    )


def following(robot: Robot, kind: str) -> Ratio:
    distances, seconds = np.linspace(40, 90, FRAMES), FRAMES * robot.vergence.dt

    def in_brian2(start: Any, *task: Any) -> Any:
        with (
            robot.vergence.start(Block(seconds, state=robot.vergence_weights)) as control,
            robot.eyes.start(Block(seconds)) as eyes,
        ):
            eyes["reset"] = start
            return verge(control, eyes, *task)

    def follow(loop: Callable[..., Any]) -> Any:
        scene = DepthScene(Room(), kind == "cluttered", 90, np.random.default_rng(SEED))
        start = scene.direction._replace(vergence=scene.vergence_for(distances[0]))
        return loop(
            start, "convolutional", lambda frame, gaze: scene.energies(distances[frame], gaze), FRAMES
        ).vergence

    plain = PlainVergence(robot.vergence.circuit, robot.vergence_weights)
    ours, theirs, apart = in_turns(partial(follow, in_brian2), partial(follow, plain.verge))
    return Ratio(
        f"Vergence, {FRAMES} frames of a {kind} scene", *PLAIN, ours, theirs, f"vergence within {apart:.0e}°"
    )


def practising(p: AgentParameters, circuit: Any) -> Ratio:
    practice = Practice(reaches=REACHES)

    def plain() -> Any:
        maps = PlainMaps(circuit)
        maps.learn(Pupil(Space(p.desk, p.arm), practice, circuit.seed))
        return maps.weights.ravel()

    learn = partial(practised.__wrapped__, circuit, p.desk, p.arm, practice, True)
    ours, theirs, apart = in_turns(lambda: learn()[0]["weights.w"], plain)
    return Ratio(
        f"Learning the body maps, {REACHES:,} reaches", *PLAIN, ours, theirs, f"weights within {apart:.0e}°"
    )


def trial(rig: Rig, robot: Robot, task: str) -> Ratio:
    p, experiment, maps = rig.settings.protocol().parameters, rig.experiment(), PlainMaps(robot.maps.circuit)
    maps.weights[:] = robot.map_weights["weights.w"].reshape(maps.weights.shape)
    world = World(p.desk, robot.repertoire.pictures, 1, np.random.default_rng(SEED))

    def reach(kind: Callable[..., Agent]) -> Any:
        agent = kind(robot, p.agent, world.senses(), Timeline(experiment, 0, {}), SEED)
        paths = agent.perform(task, p.objects[0], p.objects[-1], world.scene.gaze).paths
        return paths["hand"][-1] if paths else p.arm.hand(agent.arm["joints"])

    plain = partial(PlainAgent, maps, PlainVergence(robot.vergence.circuit, robot.vergence_weights))
    ours, theirs, apart = in_turns(partial(reach, Agent), partial(reach, plain))
    return Ratio(
        f"A look-and-reach trial, task '{task}'", *PLAIN, ours, theirs, f"hand within {apart:.0e} cm"
    )


def rows(scratch: Path) -> Iterator[Ratio | Timing]:
    settings = Settings.of(LookAndReach).updated(seed=SEED)
    rig, protocol = Rig(settings, jobs=1), settings.protocol()
    p, samples = protocol.parameters, settings.values()["circuit.vergence-control.samples"]
    # A small run compiles all that learning needs.
    vm.run("look-and-reach", set=LookAndReach.quick, jobs=1, progress=False)

    with patch.object(learning, "cache_folder", lambda: scratch):
        seconds, _ = timed(taught_controllers, rig)
        yield Timing(
            "Learning vergence, with its images", f"{samples:,} stereo pairs (default)", None, seconds
        )
        seconds, (robot, _) = timed(protocol.robot, rig)
        size = f"{p.practice.reaches:,} reaches, {len(p.objects)} objects (default)"
        yield Timing("Learning the body maps and the objects", size, None, seconds)
        yield python_step(robot.eyes)
        yield from (following(robot, kind) for kind in ("flat", "cluttered"))
        yield practising(p, robot.maps.circuit)
        yield from (trial(rig, robot, task) for task in p.tasks)

        for name, sizes in SIZES.items():
            for size, values in sizes.items():
                seconds, _ = timed(
                    vm.run, name, set=under("protocol", **values), seed=SEED, jobs=1, progress=False
                )
                yield Timing(f"run {name}", size, None, seconds)

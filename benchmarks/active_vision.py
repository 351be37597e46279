"""The plain version replaces the Brian2 networks of vergence and of the body maps with matrix products. It
shares everything else: rendering, V1, the agent's practice, HVA/FEF and SAAM. So these ratios show what
running those two circuits in Brian2 costs. A stage of vergence builds a Brian2 network, which plain NumPy is
spared. Each trial is of one scene, without V6A.

The protocols are timed in Python with one job, without their reports. What they learn first has rows of its
own, and is left out of the others, since a process learns it once for a seed.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import visuomotor as vm
from benchmarks.active_vision_plain import PlainMaps, PlainVergence
from benchmarks.measure import Ratio, Timing, timed
from visuomotor.circuits.maps import BodyMaps
from visuomotor.protocols.look_and_reach.agent import Agent, Brain
from visuomotor.protocols.look_and_reach.practice import Practice, Pupil, Space, learned_maps
from visuomotor.protocols.look_and_reach.protocol import AgentParameters, LookAndReach
from visuomotor.protocols.look_and_reach.world import World
from visuomotor.protocols.runner.criteria import under
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings
from visuomotor.protocols.vergence.loop import Look, VergenceLoop
from visuomotor.protocols.vergence.scenes import DepthScene, Room

TITLE = "Active vision"
SEED, FRAMES, REACHES = 3024, 200, 1500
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


def following(loop: VergenceLoop, kind: str) -> Ratio:
    distances = np.linspace(40, 90, FRAMES)

    def follow(controllers: VergenceLoop | PlainVergence) -> np.ndarray:
        scene = DepthScene(Room(), kind == "cluttered", 90, np.random.default_rng(SEED))
        start = scene.direction._replace(vergence=scene.vergence_for(distances[0]))
        look = Look("convolutional", start, FRAMES, lambda frame, at: scene.energies(distances[frame], at))
        return controllers.run([look])[0][0].vergence

    (ours, course), (theirs, plain) = timed(follow, loop), timed(follow, PlainVergence(loop))
    agreement = f"vergence within {np.abs(course - plain).max():.0e}°"
    return Ratio(f"Vergence, {FRAMES} frames of a {kind} scene", *PLAIN, ours, theirs, agreement)


def practising(p: AgentParameters, circuit: BodyMaps) -> Ratio:
    practice = Practice(reaches=REACHES)
    ours, maps = timed(learned_maps, p.desk, p.arm, practice, circuit.parameters, circuit.seed, False)
    plain = PlainMaps(maps.simulator.circuit)
    theirs, _ = timed(plain.learn, Pupil(Space(p.desk, p.arm), practice, maps.simulator.circuit))
    agreement = f"weights within {np.abs(plain.weights.ravel() - maps.weights).max():.0e}°"
    return Ratio(f"Learning the body maps, {REACHES:,} reaches", *PLAIN, ours, theirs, agreement)


def trial(p: AgentParameters, brain: Brain, task: str) -> Ratio:
    maps = PlainMaps(brain.maps.simulator.circuit)
    maps.weights[:] = brain.maps.weights.reshape(maps.weights.shape)
    world = World(p.desk, brain.repertoire.pictures, 1, np.random.default_rng(SEED))

    def reach(brain: Brain) -> np.ndarray:
        agent = Agent(brain, p.agent, world.senses(), world.scene.gaze, SEED)
        return p.arm.body.hand(agent.perform(task, p.objects[0], p.objects[-1]).joints)

    ours, hand = timed(reach, brain)
    theirs, plain = timed(reach, brain._replace(maps=maps, vergence=PlainVergence(brain.vergence)))
    agreement = f"hand within {np.linalg.norm(hand - plain):.0e} cm"
    return Ratio(f"A look-and-reach trial, task '{task}'", *PLAIN, ours, theirs, agreement)


def rows(scratch: Path) -> Iterator[Ratio | Timing]:
    settings = Settings.of(LookAndReach).updated(seed=SEED)
    rig, protocol = Rig(settings, jobs=1), settings.protocol()
    p, samples = protocol.parameters, settings.values()["circuit.vergence-control.samples"]

    seconds, loop = timed(VergenceLoop, rig)
    yield Timing("Learning vergence, with its images", f"{samples:,} stereo pairs (default)", None, seconds)
    # Brian2's first run in a process also loads its code generator.
    loop.run([])
    yield from (following(loop, kind) for kind in ("flat", "cluttered"))
    yield practising(p, rig.circuit(BodyMaps))
    seconds, brain = timed(protocol.brain, rig)
    size = f"{p.practice.reaches:,} reaches, {len(p.objects)} objects (default)"
    yield Timing("Learning the body maps and the objects", size, None, seconds)
    yield from (trial(p, brain, task) for task in p.tasks)

    for name, sizes in SIZES.items():
        for size, values in sizes.items():
            seconds, _ = timed(
                vm.run, name, set=under("protocol", **values), seed=SEED, jobs=1, progress=False
            )
            yield Timing(f"run {name}", size, None, seconds)

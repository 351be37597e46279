"""Conditions, events and inputs of the covert attention task: images drive the loop, and the loop V6A."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from visuomotor.circuits.attention.features import PLACE
from visuomotor.circuits.attention.model import AttentionLoop
from visuomotor.circuits.block import Block, Input, Probe
from visuomotor.circuits.connection import Connection, Kernel
from visuomotor.circuits.system import System
from visuomotor.circuits.v6a.afferents import VISUAL_FIELD, in_receptive_fields
from visuomotor.circuits.v6a.model import V6A
from visuomotor.circuits.vision.v1 import Floats32
from visuomotor.core.parameters import param
from visuomotor.protocols.covert_attention.findings import EPOCHS, MOMENTS
from visuomotor.protocols.runner.experiment import Experiment, Recorded
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_protocol import (
    Performed,
    TrialParameters,
    TrialProtocol,
    shuffled_conditions,
)
from visuomotor.protocols.world.body import Body, Floats
from visuomotor.protocols.world.looking import loop_for, steady
from visuomotor.protocols.world.movements import Movements, Reach, move_arm
from visuomotor.protocols.world.objects import built_in, drawn
from visuomotor.protocols.world.renderer import Head
from visuomotor.protocols.world.repertoire import feature_count, learned_built_in
from visuomotor.protocols.world.scenes import Screen
from visuomotor.recordings.epochs import index_at

PIXELS_A_DEGREE = 3.4
# Pixels between the ring of cues and the edge of the image.
BORDER = 20
# Less activity than this is no focus of attention.
LEAST_FOCUS = 0.05
SPOT = ("spot",)


class CovertParameters(TrialParameters):
    angles: tuple[float, ...] = param(
        tuple(range(0, 360, 45)),
        "Directions of the cue, anticlockwise from the right",
        unit="deg",
        range=(0, 360),
        source="Galletti et al. 2010",
    )
    eccentricity: float = param(
        15.0, "Distance of the cue from the fixation point", unit="deg", range=(12, 30)
    )
    vergence: float = param(8.0, "Vergence on the fixation point", unit="deg", range=(1, 40))
    fixation: float = param(0.7, "Fixation before the cue", unit="s", range=(0.5, 10))
    cue: float = param(0.1, "Duration of the cue", unit="s", range=(0.01, 0.5))
    delays: tuple[float, ...] = param(
        (1.0, 1.25, 1.5), "From cue to target; each trial draws one", unit="s", range=(0.6, 10)
    )
    reaction: float = param(0.3, "From the target to the button's release", unit="s", range=(0.1, 3))
    movement: float = param(0.35, "From the release until the hand is back", unit="s", range=(0.2, 0.4))
    lift: tuple[float, float, float] = param(
        (0, 3, 3), "How far the hand leaves the button: right, ahead, up", unit="cm", range=(-30, 30)
    )
    inward: float = param(0.9, "From the release to the change of colour", unit="s", range=(0.5, 10))
    after: float = param(0.1, "Time recorded after that", unit="s", range=(0, 10))
    body: Body = Body()
    movements: Movements = Movements()


class FEFAndV6A(System):
    """The loop and V6A, whose attention afferents follow the most active place in their field."""

    name = "fef-v6a"
    circuits = (V6A, AttentionLoop)

    def connections(self) -> list[Connection]:
        return [Connection("priority", "attention", Kernel(VISUAL_FIELD.axes[0].sd), pool="max")]


class CovertAttention(TrialProtocol):
    """A monkey fixates the centre, and attends to one of eight cued places until a target appears there.

    It then lifts its hand off a button and presses again, and watches the fixation point until its colour
    changes. The lights are images for the HVA/FEF loop, whose visuomovement cells are V6A's attention input.
    """

    name = "covert-attention"
    citation = "EYESHOTS report 2011, task 5.1; Galletti et al. 2010, PLoS ONE 5:e15078."
    circuits = (FEFAndV6A,)
    Parameters = CovertParameters
    conditions = ("cue_angle",)
    epochs = EPOCHS
    defaults = {"circuit.attention.learning.features": 1, "circuit.attention.learning.patch": 3}
    quick = {
        "protocol.repeats": 2,
        "protocol.angles": (0, 180),
        "protocol.delays": (0.8,),
        "protocol.inward": 0.6,
        "electrode.units": 12,
        "circuit.attention.dt": 0.002,
        "circuit.attention.learning.runs": 1,
    }

    def trials(self, repeats: int, rng: np.random.Generator) -> pd.DataFrame:
        p = self.parameters
        trials = shuffled_conditions({"cue_angle": p.angles}, repeats, rng)
        target = p.fixation + rng.choice(p.delays, len(trials))
        release = target + p.reaction
        return trials.assign(
            cue_on_time=p.fixation,
            target_on_time=target,
            release_time=release,
            press_time=release + p.movement,
            color_change_time=release + p.inward,
            stop_time=release + p.inward + p.after,
        )

    def _cue_place(self, cue_angle: ArrayLike) -> Floats:
        """Degrees right and up."""
        angle = np.radians(cue_angle)
        return self.parameters.eccentricity * np.array([np.cos(angle), np.sin(angle)])

    def _switches(self, trial: Mapping[str, Any]) -> Floats:
        """When the brain sees the cue come and go, and then the target."""
        p, cue = self.parameters, trial["cue_on_time"]
        return (
            np.array([cue, cue + p.cue, trial["target_on_time"], trial["release_time"]])
            + p.movements.visual_latency
        )

    @property
    def _head(self) -> Head:
        side = 8 * int(np.ceil((self.parameters.eccentricity * PIXELS_A_DEGREE + BORDER) / 4))
        return Head(side, side, float(np.degrees(PIXELS_A_DEGREE)))

    def _system(self, rig: Rig, rivals: Floats32 | int) -> System:
        loop = loop_for(rig.circuit(AttentionLoop), self._head, rivals, compiled=True)
        system = rig.circuit(FEFAndV6A)
        return type(system)(system.parameters, system.seed, [*(system.members | {loop.name: loop}).values()])

    def simulated(self, rig: Rig) -> list[System]:
        return [
            self._system(rig, feature_count(built_in(SPOT), rig.circuit(AttentionLoop).parameters.learning))
        ]

    def perform(self, rig: Rig, experiment: Experiment, trials: pd.DataFrame) -> Performed:
        loop = rig.circuit(AttentionLoop)
        features = learned_built_in(SPOT, None, loop.parameters.learning, loop.seed).features
        simulator = rig.simulator(system := self._system(rig, features.rivals))
        fields, side = system.fields("priority"), self._head.width // PLACE

        def drive(*places: Floats) -> Floats32:
            lights = [
                (drawn("spot"), each * (PIXELS_A_DEGREE, -PIXELS_A_DEGREE)) for each in (np.zeros(2), *places)
            ]
            left, right = Screen.seen(lights, self._head.width)
            return features.drive(left, right, loop.parameters.match_threshold).ravel()

        # With more threads, the order of sums and so the last digits would depend on the machine.
        with threadpool_limits(1):
            unlit, lit = (
                drive(),
                {angle: drive(self._cue_place(angle)) for angle in trials["cue_angle"].unique()},
            )

        def run(block: Block, placed: pd.DataFrame) -> tuple[Recorded, pd.DataFrame, Floats32]:
            moments = np.column_stack(
                [placed[f"{event}_time"] + offset for event, offset in MOMENTS.values()]
            )
            steps = np.arange(0, block.duration, simulator.dt, dtype=np.float64)
            probes = {
                "maps": Probe("priority", moments.clip(max=block.duration - simulator.dt).ravel()),
                "peak": Probe("movement_peak", steps),
            }
            inputs = {**block.inputs, **self._lights(placed, unlit, lit)}
            output, data = experiment.run(simulator, replace(block, inputs=inputs, probes=probes), placed)
            maps = output.probes["maps"].reshape(len(placed), len(MOMENTS), -1)
            peaks = np.maximum.reduceat(
                output.probes["peak"][:, 0], index_at(steps, placed["start_time"].to_numpy())
            )
            columns = self._misses(placed, dict(zip(MOMENTS, maps.swapaxes(0, 1), strict=True)), fields)
            return data, columns.assign(movement_peak=peaks.astype(float)), maps[0].reshape(-1, side, side)

        data, columns, maps = zip(*self.each_block(rig, simulator, trials, run), strict=True)
        return Performed(trials.join(pd.concat(columns)), dict(ChainMap(*data)), {"example_maps": maps[0]})

    def _lights(
        self, trials: pd.DataFrame, unlit: Floats32, lit: Mapping[float, Floats32]
    ) -> dict[str, Input]:
        """The loop's inputs through a block. The screen is dark between trials, so each starts from rest."""
        times, features = [], []
        for trial in trials.to_dict("records"):
            cue = lit[trial["cue_angle"]]
            times += [
                trial["start_time"],
                *self._switches(trial).clip(max=trial["stop_time"]),
                trial["stop_time"],
            ]
            features += [unlit, cue, unlit, cue, unlit, 0 * unlit]
        hold = np.tile([1, 1, 1, 1, 0, 0], len(trials))
        return {"features": Input(times, features), "hold": Input(times, hold), "fixation": steady(1)}

    def _misses(self, trials: pd.DataFrame, maps: Mapping[str, Floats32], fields: Any) -> pd.DataFrame:
        """Degrees from the peak of the FEF's map to where attention should be. maps: trials × places."""

        def miss(moment: str, goal: Floats) -> Floats:
            distance = np.hypot(*(fields[maps[moment].argmax(axis=1)] - goal).T)
            return np.where(maps[moment].max(axis=1) > LEAST_FOCUS, distance, np.nan)

        misses = {
            "focus_from_cue": miss("end of the delay", self._cue_place(trials["cue_angle"].to_numpy()).T),
            "focus_from_centre": miss("change of colour", np.zeros(2)),
        }
        return pd.DataFrame(misses, trials.index)

    def inputs(self, trial: Mapping[str, Any], times: Floats) -> dict[str, Any]:
        p = self.parameters
        release, press = trial["release_time"], trial["press_time"]
        top = (release + press) / 2
        reaches = (Reach(release, top, np.add(p.body.button, p.lift)), Reach(top, press, p.body.button))
        lit = np.searchsorted(self._switches(trial), times + 1e-9) % 2
        return move_arm(p.movements, p.body, reaches, times) | {
            "gaze": np.tile([0, p.vergence], (len(times), 1)),
            "fixating": np.ones(len(times)),
            "retina": np.maximum(
                in_receptive_fields(0, 0),
                np.outer(lit, in_receptive_fields(*self._cue_place(trial["cue_angle"]))),
            ),
        }

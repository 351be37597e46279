"""Conditions, events and inputs of the covert attention task: images drive the loop, and the loop V6A."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.analysis.report.sections import Section
from visuomotor.circuits.attention.model import AttentionLoop, pixel_of
from visuomotor.circuits.block import Input, Output, Probe
from visuomotor.circuits.v6a.afferents import in_receptive_fields, strongest_in_fields
from visuomotor.circuits.v6a.model import V6A
from visuomotor.circuits.vision.v1 import Map
from visuomotor.core.parameters import param
from visuomotor.protocols.covert_attention.findings import EPOCHS, FINDINGS, MOMENTS
from visuomotor.protocols.runner.experiment import Experiment
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_protocol import (
    Performed,
    TrialParameters,
    TrialProtocol,
    shuffled_conditions,
)
from visuomotor.protocols.vision.looking import loop_for, steady
from visuomotor.protocols.vision.loop_trials import Showing, Trial, run_loop, with_receptive_fields
from visuomotor.protocols.vision.repertoire import learned_built_in
from visuomotor.protocols.world.body import Body, Floats
from visuomotor.protocols.world.movements import Movements, Reach, move_arm
from visuomotor.protocols.world.objects import drawn
from visuomotor.protocols.world.scenes import Screen
from visuomotor.recordings.recording import Recording

PIXELS_A_DEGREE = 3.4
# Pixels between the ring of cues and the edge of the image.
BORDER = 20
# Less activity than this is no focus of attention.
LEAST_FOCUS = 0.05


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


class Attended(NamedTuple):
    """signal: times × V6A's receptive fields. columns: for the trial table. maps: at each of MOMENTS."""

    signal: Map
    columns: dict[str, float]
    maps: Map


class CovertAttention(TrialProtocol):
    """A monkey fixates the centre, and attends to one of eight cued places until a target appears there.

    It then lifts its hand off a button and presses again, and watches the fixation point until its colour
    changes. The lights are images for the HVA/FEF loop, whose visuomovement cells are V6A's attention input.
    """

    name = "covert-attention"
    citation = "EYESHOTS report 2011, task 5.1; Galletti et al. 2010, PLoS ONE 5:e15078."
    circuits = (V6A, AttentionLoop)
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

    def _cue_place(self, trial: Trial) -> Floats:
        """Degrees right and up."""
        angle = np.radians(trial["cue_angle"])
        return self.parameters.eccentricity * np.array([np.cos(angle), np.sin(angle)])

    def _switches(self, trial: Trial) -> Floats:
        """When the brain sees the cue come and go, and then the target."""
        p, cue = self.parameters, trial["cue_on_time"]
        return (
            np.array([cue, cue + p.cue, trial["target_on_time"], trial["release_time"]])
            + p.movements.visual_latency
        )

    def perform(self, rig: Rig, experiment: Experiment, trials: pd.DataFrame) -> Performed:
        raise NotImplementedError

    def record(
        self, rig: Rig, trials: pd.DataFrame, own_trials: Sequence[NDArray[np.intp]] | None = None
    ) -> Recording:
        trials = self.prepared(rig, self.simulated(rig)[0], trials)
        v6a, circuit = rig.circuit(V6A), rig.circuit(AttentionLoop)
        repertoire = learned_built_in(("spot",), None, circuit.parameters.learning, circuit.seed)
        side = 8 * int(np.ceil((self.parameters.eccentricity * PIXELS_A_DEGREE + BORDER) / 4))
        loop = loop_for((side, side), repertoire, circuit.parameters)

        def drive(*places: Floats) -> Map:
            lights = [
                (drawn("spot"), place * (PIXELS_A_DEGREE, -PIXELS_A_DEGREE))
                for place in (np.zeros(2), *places)
            ]
            left, right = Screen.seen(lights, side)
            return repertoire.features.drive(left, right, loop.parameters.match_threshold).ravel()

        unlit = drive()

        def show(trial: Trial) -> Showing:
            switches, lit = self._switches(trial), drive(self._cue_place(trial))
            inputs = {
                "features": Input([0, *switches], [unlit, lit, unlit, lit, unlit]),
                "hold": Input([0, switches[-1]], [1, 0]),
                "fixation": steady(1),
            }
            probes = {"vbar": Probe("fef.vbar", np.arange(0, trial["stop_time"] - 1e-6, self.input_period))}
            return Showing(inputs, probes, partial(self._attended, loop, side, trial))

        recorder = rig.experiment([v6a, loop])
        in_loop, attended = run_loop(self, rig, loop, recorder, trials, show)
        in_v6a = self.simulate(rig, recorder, v6a, trials.assign(attended=attended))
        trials = trials.join(pd.DataFrame([each.columns for each in attended]))
        recording = recorder.recording(
            trials, {row: in_v6a[row] + in_loop[row] for row in in_v6a}, own_trials
        )
        return replace(with_receptive_fields(recording, loop), arrays={"example_maps": attended[0].maps})

    def _attended(self, loop: AttentionLoop, side: int, trial: Trial, output: Output) -> Attended:
        vbar, (_, rows, columns) = output.probes["vbar"], loop.shape("fef_visual")
        down, right = (
            pixel_of(np.divmod(np.arange(rows * columns), columns)) - (side - 1) / 2
        ) / PIXELS_A_DEGREE
        signal = strongest_in_fields(vbar, right, -down)
        maps = {
            name: vbar[min(len(vbar) - 1, int((trial[f"{event}_time"] + offset) / self.input_period))]
            for name, (event, offset) in MOMENTS.items()
        }

        def miss(moment: str, goal: Floats) -> float:
            focus = maps[moment].argmax()
            return (
                np.hypot(*(goal - (right[focus], -down[focus])))
                if maps[moment][focus] > LEAST_FOCUS
                else np.nan
            )

        measured = {
            "focus_from_cue": miss("end of the delay", self._cue_place(trial)),
            "focus_from_centre": miss("change of colour", np.zeros(2)),
            "movement_peak": float(output.state["eyes.peak"]) / loop.parameters.saccade_threshold,
        }
        return Attended(signal, measured, np.reshape(list(maps.values()), (-1, rows, columns)))

    def inputs(self, trial: Mapping[str, Any], times: Floats) -> dict[str, Any]:
        p, signal = self.parameters, trial["attended"].signal
        release, press = trial["release_time"], trial["press_time"]
        top = (release + press) / 2
        reaches = (Reach(release, top, np.add(p.body.button, p.lift)), Reach(top, press, p.body.button))
        lit = np.searchsorted(self._switches(trial), times + 1e-9) % 2
        return move_arm(p.movements, p.body, reaches, times) | {
            "gaze": np.tile([0, p.vergence], (len(times), 1)),
            "fixating": np.ones(len(times)),
            "retina": np.maximum(
                in_receptive_fields(0, 0), np.outer(lit, in_receptive_fields(*self._cue_place(trial)))
            ),
            "attention": signal[np.rint(times / self.input_period).astype(int).clip(0, len(signal) - 1)],
        }

    def findings(self) -> Sequence[Finding]:
        return FINDINGS

    def sections(self, recording: Recording) -> list[Section]:
        from visuomotor.protocols.covert_attention.figures import sections

        return sections(recording)

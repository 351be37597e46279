"""Conditions, motions and outcomes of the vergence task."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import model_validator

from visuomotor.circuits.block import Block
from visuomotor.circuits.body.model import Eyes
from visuomotor.circuits.engine.live_run import LiveRun
from visuomotor.circuits.vergence.model import ControllerName, VergenceControl
from visuomotor.circuits.vision.v1 import Floats32, check_image_size
from visuomotor.core.errors import InputError
from visuomotor.core.parameters import param
from visuomotor.protocols.runner.experiment import Experiment
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_protocol import (
    Performed,
    PlannedProtocol,
    TrialParameters,
    shuffled_conditions,
)
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.depth_scenes import BODY, HEAD, DepthScene, Room
from visuomotor.protocols.world.images import read_image, resized
from visuomotor.protocols.world.renderer import Gaze
from visuomotor.protocols.world.verging import Verged, taught_controllers, verge
from visuomotor.recordings.assembly import shifted
from visuomotor.recordings.electrode import Trace, TrialData
from visuomotor.recordings.epochs import Epoch

Motion = Literal["step", "ramp", "sinusoid", "staircase"]
REPORT = "EYESHOTS 2011"
STAIRS = 5
TRIALS_A_BLOCK = 16
MOST_TEXELS = 1024
# A trial's outcome is judged on this share of its frames, at its end.
LAST_SHARE = 0.2


class VergenceTaskParameters(TrialParameters):
    repeats: int = param(8, "Scenes for each condition", range=(1, 10_000))
    controllers: tuple[ControllerName, ...] = param(
        ("dual-mode",), "Each sees the same scenes", source=REPORT
    )
    scenes: tuple[Literal["flat", "cluttered"], ...] = param(
        ("flat", "cluttered"), "Kinds of scene", source=REPORT
    )
    motions: tuple[Motion, ...] = param(get_args(Motion), "How the target moves in depth", source=REPORT)
    distances: tuple[float, float] = param(
        (40, 90), "Between which it moves", unit="cm", range=(1, 1000), source=REPORT
    )
    frames: int = param(100, "Frames of a ramp, sinusoid or staircase", range=(5, 10_000), source=REPORT)
    cycles: float = param(2.0, "Cycles of the sinusoid in that time", range=(0, 100))
    steps: tuple[float, ...] = param(
        (-6, 6, -1.5, 1.5, -3, 3, -0.5, 0.5),
        "Steps in vergence, taken in turn; positive is toward the head",
        unit="deg",
        range=(-30, 30),
        source=REPORT,
    )
    step_distance: float = param(50.0, "Where a step ends", unit="cm", range=(1, 1000))
    step_frames: int = param(25, "Frames after a step", range=(5, 10_000))
    tolerance: float = param(
        0.5, "Largest mean error at a trial's end that counts as converged", unit="deg", range=(0.01, 10)
    )
    room: Room = Room()
    image: Path | None = param(None, "A picture for the target's texture", source="setting")

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if min(*self.distances, self.step_distance) <= 2 * HEAD.eye_distance:
            raise ValueError(f"the target must stay more than {2 * HEAD.eye_distance:g} cm from the eyes")
        if "step" in self.motions and not self.steps:
            raise ValueError("a step needs at least one of `steps`")
        return self


class Vergence(PlannedProtocol):
    """The eyes stay converged on a textured surface as it steps, ramps, swings or climbs in depth.

    Every frame is rendered for the eyes as they then stand, and V1's answer to it moves them. The direction
    of gaze, the textures and the lighting are new in each scene.
    """

    name = "vergence"
    citation = "EYESHOTS report 2011, task 2.1."
    circuits = (VergenceControl, Eyes)
    Parameters = VergenceTaskParameters
    conditions = ("controller", "scene", "motion")
    epochs = {"EARLY": Epoch.around("start", 0, 0.1), "LATE": Epoch.around("stop", -0.1, 0)}
    defaults = {"electrode.units": 0}
    quick = {
        "protocol.repeats": 2,
        "protocol.scenes": ("flat",),
        "protocol.motions": ("step", "ramp"),
        "protocol.steps": (-2, 2),
        "protocol.frames": 12,
        "protocol.step_frames": 12,
        "electrode.units": 6,
        "circuit.vergence-control.samples": 100,
        "circuit.vergence-control.passes": 8,
    }

    def trials(self, repeats: int, rng: np.random.Generator) -> pd.DataFrame:
        p = self.parameters
        levels = {"controller": p.controllers, "scene": p.scenes, "motion": p.motions}
        trials = shuffled_conditions(levels, repeats, rng)
        repeat, stepping = trials.groupby(list(levels)).cumcount(), trials["motion"] == "step"
        frames = np.where(stepping, p.step_frames, p.frames)
        step = np.where(stepping, np.resize(p.steps, repeats)[repeat], 0.0)
        return trials.assign(repeat=repeat, step=step, frames=frames)

    def prepared(self, rig: Rig, circuit: Any, trials: pd.DataFrame) -> pd.DataFrame:
        seconds = trials["frames"] * circuit.parameters.dt
        return super().prepared(rig, circuit, trials.assign(stop_time=seconds))

    def _distances(self, motion: Motion, frames: int) -> Floats:
        p, progress = self.parameters, np.arange(frames) / frames
        if motion == "step":
            return np.full(frames, p.step_distance)
        out = {
            "ramp": np.linspace(0, 1, frames),
            "sinusoid": (1 - np.cos(2 * np.pi * p.cycles * progress)) / 2,
            "staircase": np.floor(STAIRS * progress) / (STAIRS - 1),
        }[motion]
        return p.distances[0] + (p.distances[1] - p.distances[0]) * out

    def _picture(self) -> Floats32 | None:
        if self.parameters.image is None:
            return None
        picture = read_image(self.parameters.image).over(0.5)
        check_image_size(*picture.shape)
        side = min(picture.shape)
        top, left = (np.array(picture.shape) - side) // 2
        return resized(picture[top : top + side, left : left + side], min(1, MOST_TEXELS / side))

    def _check_limits(self, limits: Sequence[float]) -> None:
        """Refuse a trial whose eyes cannot even take up their first position, in any direction of gaze."""
        p, starts = self.parameters, []
        for version in (0, p.room.gaze):
            moving, stepping = BODY.vergence([p.distances[0], p.step_distance], version)
            starts += [(moving, "protocol.distances")] if set(p.motions) - {"step"} else []
            starts += [(stepping - step, f"a step of {step:g}°") for step in p.steps if "step" in p.motions]
        for start, cause in starts:
            if not min(limits) <= start <= max(limits):
                raise InputError(
                    f"With {cause} the eyes would start at a vergence of {start:.1f}°, but they turn from "
                    f"{min(limits):g}° to {max(limits):g}°. Change the steps or the distances."
                )

    def perform(self, rig: Rig, experiment: Experiment, trials: pd.DataFrame) -> Performed:
        p, picture, circuit = self.parameters, self._picture(), rig.circuit(VergenceControl)
        self._check_limits(circuit.parameters.vergence_limits)
        about = "Of the eyes once they have answered each frame, and of the target in that frame"
        for name, unit in (("vergence", "deg"), ("distance", "cm")):
            experiment.traces[name] = Trace(unit, about, ("eyes", "target"), 1 / circuit.parameters.dt)
        # Again, now that these signals are known.
        experiment.check_size(trials["stop_time"].sum())
        controllers, weights = taught_controllers(rig)
        plant, far = rig.simulator(rig.circuit(Eyes), stepped=True), max(*p.distances, p.step_distance)

        def follow(trial: Any, control: LiveRun, eyes: LiveRun) -> tuple[dict[str, Any], TrialData]:
            rng = rig.rng("scene", trial.scene, trial.motion, trial.repeat)
            scene = DepthScene(p.room, trial.scene == "cluttered", far, rng, picture)
            path = self._distances(trial.motion, trial.frames)
            eyes["reset"] = scene.direction._replace(vergence=scene.vergence_for(path[0]) - trial.step)

            def see(frame: int, gaze: Gaze) -> Floats32:
                return scene.energies(path[frame], gaze)

            return self._scored(scene, path, verge(control, eyes, trial.controller, see, trial.frames))

        def perform(first: int) -> list[tuple[dict[str, Any], TrialData]]:
            rows = trials.iloc[first : first + TRIALS_A_BLOCK]
            rows = shifted(rows, rows["stop_time"].cumsum() - rows["stop_time"])
            block = Block(rows["stop_time"].max(), rig.seed("noise", first))
            with (
                experiment.start(controllers, replace(block, state=weights), rows) as (control, in_v1),
                experiment.start(plant, block, rows) as (eyes, in_eyes),
            ):
                scored = {trial.Index: follow(trial, control, eyes) for trial in rows.itertuples()}
            return [(columns, in_v1[row] + in_eyes[row] + own) for row, (columns, own) in scored.items()]

        blocks = rig.map(perform, range(0, len(trials), TRIALS_A_BLOCK), controllers, plant)
        columns, data = zip(*(each for block in blocks for each in block), strict=True)
        return Performed(trials.join(pd.DataFrame(columns)), dict(enumerate(data)))

    def _scored(
        self, scene: DepthScene, distances: Floats, verged: Verged
    ) -> tuple[dict[str, Any], TrialData]:
        vergence, wanted = np.array(verged.vergence[1:]), scene.vergence_for(distances)
        fixated, errors = scene.distance_for(vergence), np.abs(vergence - wanted)
        last = float(errors[-max(2, round(LAST_SHARE * len(errors))) :].mean())
        outcome = "converged" if last <= self.parameters.tolerance else "not converged"
        columns = {
            "version": scene.direction.version,
            "elevation": scene.direction.elevation,
            "lighting": scene.light,
            "texture": scene.pattern,
            "first_command": verged.vergence[1] - verged.vergence[0],
            "final_error": last,
            "distance_error": float(np.abs(fixated / distances - 1).mean()),
            "outcome": outcome if verged.textured else "no texture",
        }
        return columns, TrialData(
            signals={"vergence": np.c_[vergence, wanted], "distance": np.c_[fixated, distances]}
        )

    def findings(self) -> Sequence[Finding]:
        return () if self.parameters.image else super().findings()

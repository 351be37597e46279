"""Conditions, events and inputs of the nine-target reach task."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from visuomotor.circuits.v6a.model import V6A
from visuomotor.core.parameters import param
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_protocol import TrialProtocol, shuffled_conditions
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.movements import FixationParameters, Reach, between, look, move_arm
from visuomotor.recordings.reach_task import CONDITIONS, EPOCHS, PROTOCOL
from visuomotor.recordings.recording import Recording


class ReachParameters(FixationParameters):
    vergences: tuple[float, ...] = param(
        (18, 13, 8), "Target depths", unit="deg", range=(1, 40), source="EYESHOTS 2011"
    )
    reaction: tuple[float, float] = param(
        (0.25, 0.35), "Go or target off to movement", unit="s", range=(0.05, 3)
    )
    movement: tuple[float, float] = param(
        (0.3, 0.4), "Duration of a reach or return", unit="s", range=(0.1, 3)
    )
    hold: tuple[float, float] = param((0.8, 1.2), "End of the reach to target off", unit="s", range=(0.2, 10))
    like: Path | None = param(
        None, "A recording whose targets, timing, units and trial counts are replayed", source="setting"
    )
    like_map: Path | None = param(None, "The mapping to read it with", source="setting")
    like_trials: Path | None = param(None, "The table of its trials", source="setting")
    like_pool: int = param(
        60,
        "Trials simulated a target, from which the replayed units draw",
        range=(1, 10_000),
        source="setting",
    )

    @model_validator(mode="after")
    def _has_a_recording_to_read(self) -> Self:
        if self.like is None and (self.like_map or self.like_trials):
            raise ValueError("--map and --trials describe the recording of --like, which is not given")
        return self


class ReachInDepth(TrialProtocol):
    """A monkey fixates and reaches to nine targets, in three depths and three directions.

    A target lights and the monkey looks at it. When it turns red the hand leaves its button, reaches and
    holds; when it goes off the hand returns. A parameter with two values is a range, drawn evenly each trial.
    """

    name = PROTOCOL
    citation = (
        "EYESHOTS report 2011, task 5.2; Breveglieri et al. 2012; Hadjidimitrakis et al. 2014; Bertozzi 2013."
    )
    circuits = (V6A,)
    Parameters = ReachParameters
    conditions = CONDITIONS
    epochs = EPOCHS
    quick = {"protocol.repeats": 2, "electrode.units": 12}

    def trials(self, repeats: int, rng: np.random.Generator) -> pd.DataFrame:
        p = self.parameters
        trials = shuffled_conditions({"vergence": p.vergences, "version": p.versions}, repeats, rng)
        trials = trials.assign(**p.fixation_events(len(trials), rng))
        now = trials["go_time"]
        for event, wait in (
            ("move_on", p.reaction),
            ("move_off", p.movement),
            ("target_off", p.hold),
            ("return_on", p.reaction),
            ("return_off", p.movement),
        ):
            trials[f"{event}_time"] = now = now + between(wait, len(trials), rng)
        return trials.assign(stop_time=now + p.after)

    def inputs(self, trial: Mapping[str, Any], times: Floats) -> dict[str, Floats]:
        p = self.parameters
        target = p.body.fixation_point(trial["version"], trial["vergence"])
        reaches = (
            Reach(
                trial["move_on_time"], trial["move_off_time"], target, planned=trial["saccade_off_time"] + 0.5
            ),
            Reach(
                trial["return_on_time"],
                trial["return_off_time"],
                p.body.button,
                strength=p.movements.returning,
            ),
        )
        eyes = look(p.movements, trial, times, dark=trial["target_off_time"])
        return eyes | move_arm(p.movements, p.body, reaches, times)

    def _reference(self) -> Recording:
        from visuomotor.protocols.reach_in_depth.replay import reference_of

        return reference_of(self.parameters.like, self.parameters.like_map, self.parameters.like_trials)

    def derived_parameters(self) -> dict[str, Any]:
        if self.parameters.like is None:
            return {}
        reference = self._reference()
        targets = {
            f"protocol.{name}s": sorted(reference.trials[name].unique().tolist()) for name in CONDITIONS
        }
        return targets | {"electrode.units": len(reference.units)}

    def run(self, rig: Rig) -> Recording:
        if self.parameters.like is None:
            return super().run(rig)
        from visuomotor.protocols.reach_in_depth.replay import plan

        rng = rig.rng("replay")
        usual = self.trials(100, rng).mean()
        replay = plan(self._reference(), usual, self.parameters.like_pool, rng)
        pool = replay.pool.assign(
            rest_version=self.parameters.fixation_events(len(replay.pool), rng)["rest_version"]
        )
        recording = self.record(rig, pool, replay.own_trials)
        return replace(recording, provenance={"replay": replay.notes})

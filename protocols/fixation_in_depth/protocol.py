"""Conditions, events and inputs of the fixation task."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.circuits.v6a.model import V6A
from visuomotor.core.parameters import param
from visuomotor.protocols.runner.trial_protocol import TrialProtocol, shuffled_conditions
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.movements import FixationParameters, look, move_arm
from visuomotor.recordings.reach_task import EPOCHS


class LightParameters(FixationParameters):
    distances: tuple[float, ...] = param(
        (15, 25, 40, 70, 120),
        "Distances of the lights; the nearest two count as reachable",
        unit="cm",
        range=(5, 1000),
    )


class FixationInDepth(TrialProtocol):
    """A monkey fixates fifteen lights, in three rows that run from within reach to far beyond it.

    The hand stays on its button. A parameter with two values is a range, drawn evenly each trial.
    """

    name = "fixation-in-depth"
    citation = "EYESHOTS report 2011, task 5.1; Hadjidimitrakis et al. 2011, PLoS ONE 6:e23335."
    circuits = (V6A,)
    Parameters = LightParameters
    conditions = ("version", "distance")
    epochs = {name: EPOCHS[name] for name in ("FREE", "PERISACCADIC", "EARLY_FIX", "LATE_FIX", "ALL_FIX")}
    quick = {"protocol.repeats": 2, "electrode.units": 12}

    def trials(self, repeats: int, rng: np.random.Generator) -> pd.DataFrame:
        p = self.parameters
        trials = shuffled_conditions({"version": p.versions, "distance": p.distances}, repeats, rng)
        trials = trials.assign(
            vergence=p.body.vergence(trials["distance"], trials["version"]),
            **p.fixation_events(len(trials), rng),
        )
        return trials.assign(stop_time=trials["go_time"] + p.after)

    def inputs(self, trial: Mapping[str, Any], times: Floats) -> dict[str, Floats]:
        p = self.parameters
        return look(p.movements, trial, times) | move_arm(p.movements, p.body, (), times)

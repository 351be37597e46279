"""Conditions, reaches and the likelihood of a user's reaches."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from visuomotor.circuits.landmark_observer.model import LandmarkObserver, Model
from visuomotor.core.errors import InputError
from visuomotor.core.parameters import SeededParameters, param
from visuomotor.protocols.allocentric_reach.displays import CONDITION, NAMES, displays, group_sizes, names_of
from visuomotor.protocols.allocentric_reach.findings import COUNTS, EXPERIMENT_2015, PAPER
from visuomotor.protocols.allocentric_reach.likelihood import log_likelihoods
from visuomotor.protocols.allocentric_reach.reach_table import read_reaches
from visuomotor.protocols.allocentric_reach.scenes import MOST_OBJECTS, Tabletop, check_triangles, read_scenes
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_tables import check_run_size, one_a_second
from visuomotor.recordings.recording import Recording

MOST_REACHES = 5_000_000
log = logging.getLogger(__name__)


class AllocentricParameters(SeededParameters):
    models: tuple[Model, ...] = param(
        ("glc", "dlc"), "Observers that reach: glc, dlc or both", source="setting"
    )
    repeats: int = param(2000, "Trials a condition and model", range=(1, 200_000), source="setting")
    shift: float = param(
        5.0, "How far objects move, left or right", unit="cm", range=(0.01, 100), source=PAPER
    )
    counts: tuple[int, ...] = param(
        COUNTS, "Numbers of objects of one group that move", range=(1, MOST_OBJECTS), source=EXPERIMENT_2015
    )
    magnification: float = param(0.2, "Share by which a magnified scene grows or shrinks", range=(0.01, 0.9))
    layout: Literal["grouped", "mixed"] = param(
        "grouped", "Random scenes: relevant objects grouped in front, or mixed with the others"
    )
    scenes: Path | None = param(None, "Table of your own scenes; unset for random ones", source="setting")
    like: Path | None = param(
        None, "Table of your own trials, to replay in place of the conditions", source="setting"
    )

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        if (
            not self.models
            or len({*self.models}) < len(self.models)
            or len({*self.counts}) < len(self.counts)
        ):
            raise ValueError("name at least one model, and no model or count twice")
        if self.scenes and self.layout == "mixed":
            raise ValueError("layout is for random scenes, so it cannot be mixed with scenes of your own")
        return self


class AllocentricReach(Protocol):
    """An observer reaches to an object that has vanished from a scene, while other objects have moved.

    A scene has six relevant objects, which could be the target, and five irrelevant ones. It returns without
    one relevant object and with some of the rest shifted sideways. The allocentric weight is the slope of the
    reach's error on that shift. Lengths are in cm. Having no time course, a trial is given 1 s.
    """

    name = "allocentric-reach"
    citation = "Task after Klinghammer, Blohm and Fiehler 2015 and 2017."
    circuits = (LandmarkObserver,)
    Parameters = AllocentricParameters
    conditions = ("model", *CONDITION)
    has_electrode = False
    misfit_is_likelihood = True
    quick = {"protocol.repeats": 40}

    def scenes(self) -> list[Tabletop]:
        scenes = read_scenes(self.parameters.scenes) if self.parameters.scenes else []
        if "dlc" in self.parameters.models:
            check_triangles(scenes)
        return scenes

    def trials(self, scenes: list[Tabletop]) -> pd.DataFrame:
        """Every condition that all the scenes have the objects for, half leftward and half rightward."""
        p, sizes = self.parameters, group_sizes(scenes).min()
        # The last number of each is the fewest objects of the group that it takes.
        wanted = [("coherent", "none", 0, 0)]
        wanted += [
            ("coherent", group, n, n) for group in ("relevant", "irrelevant") for n in sorted(p.counts)
        ]
        wanted += [("coherent", "both", MOST_OBJECTS, 1), ("incoherent", "relevant", MOST_OBJECTS, 2)]
        wanted += [("opposed", "both", MOST_OBJECTS, 2)] if sizes["relevant"] and sizes["irrelevant"] else []
        wanted += [("magnified", "both", MOST_OBJECTS, 1)]
        possible = [condition for *condition, fewest in wanted if fewest <= sizes[condition[1]]]
        if len(possible) < len(wanted):
            log.warning(
                "Left out the conditions that need more than %d relevant or %d irrelevant landmarks.",
                *sizes[["relevant", "irrelevant"]],
            )
        check_run_size(len(possible) * p.repeats * len(p.models), "reaches", MOST_REACHES)
        conditions = pd.DataFrame(possible, columns=CONDITION)
        magnified = np.repeat(conditions["arrangement"] == "magnified", p.repeats)
        trials = conditions.iloc[np.repeat(conditions.index, p.repeats)].reset_index(drop=True)
        sign = np.resize([1, -1], len(trials)) * (trials["n_shifted"].to_numpy() > 0)
        return trials.assign(
            shift=np.where(magnified, np.nan, sign * p.shift),
            scale=np.where(magnified, 1 + sign * p.magnification, 1),
        )

    def run(self, rig: Rig) -> Recording:
        p, observer, scenes = self.parameters, rig.circuit(LandmarkObserver), self.scenes()
        trials = read_reaches(p.like, scenes, end_points=False) if p.like else self.trials(scenes)
        facts = {name: np.empty(len(trials)) for name in ("shift", "target_x", "target_y")}
        moved = np.empty(len(trials), dtype=np.int64)
        names = np.empty((len(trials) if scenes else 0, len(NAMES)), dtype=object)
        landmarks = np.full((len(trials), group_sizes(scenes)["both"].max(), 4), np.nan, dtype=np.float32)
        outcomes = np.empty((len(p.models), 2, len(trials)))
        for shown in displays(trials, scenes, p.layout == "mixed", observer, rig.rng("displays")):
            for name, values in facts.items():
                values[shown.rows] = getattr(shown, name)
            moved[shown.rows] = np.count_nonzero(shown.directions, axis=1)
            landmarks[shown.rows, : shown.directions.shape[1]] = np.stack(shown.landmarks, axis=2)
            if scenes:
                names[shown.rows] = names_of(shown, scenes)
            for model, outcome in zip(p.models, outcomes, strict=True):
                rng = rig.rng("noise", model, shown.rows[0])
                outcome[:, shown.rows] = observer.reach(observer.cues(model, shown.landmarks), rng)

        trials = trials[[*CONDITION, "shift", "scale"]].assign(n_shifted=moved, **facts, display=trials.index)
        if scenes:
            trials = trials.join(pd.DataFrame(names.tolist(), columns=NAMES))
        reaches = [
            trials.assign(model=model, reach_x=trials["target_x"] + error, reach_error=error, p_same=p_same)
            for model, (error, p_same) in zip(p.models, outcomes, strict=True)
        ]
        table = pd.concat(reaches, ignore_index=True)
        table = table[["model", *table.columns.drop("model")]]
        return Recording(trials=one_a_second(table), arrays={"landmarks": landmarks})

    def read_trials(self, path: Path) -> Recording:
        trials = read_reaches(path, self.scenes(), end_points=True)
        return Recording(trials=one_a_second(trials), conditions=tuple(CONDITION))

    def misfit(self, rig: Rig, data: Recording) -> float:
        p = self.parameters
        if len(p.models) > 1:
            raise InputError("Reaches are scored by one model at a time: set protocol.models to glc or dlc.")
        observer = rig.circuit(LandmarkObserver)
        return -log_likelihoods(
            data.trials, self.scenes(), p.layout == "mixed", observer, p.models[0], rig.rng("likelihood")
        ).mean()

    def findings(self) -> Sequence[Finding]:
        return [each for each in super().findings() if each.name.startswith(self.parameters.models)]

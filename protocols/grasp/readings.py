"""What the thesis's studies share: how a finding is stated, and how a trial is read."""

from collections.abc import Callable, Mapping, Sequence
from inspect import getdoc
from math import inf
from typing import Any

import numpy as np

from visuomotor.circuits.saam.parameters import THESIS
from visuomotor.core.errors import InputError
from visuomotor.protocols.grasp.record import array_of, maxima
from visuomotor.protocols.grasp.stimuli import FIELD
from visuomotor.protocols.runner.finding import Finding, Role
from visuomotor.recordings.recording import Recording

ALL, ABOVE_1 = (1.0, 1.0), (1.001, inf)
# Half the distance between neighbouring fingers: any further, and the grasp is another one.
SAME_PLACE = 17.5
Measure = Callable[..., Any]


def showing(*stimuli: str, **settings: Any) -> dict[str, Any]:
    """The changes for a run of these stimuli."""
    run = {"stimuli": stimuli, "templates": "none", "intentions": ("none",), "repeats": 1} | settings
    return {f"protocol.{name}": value for name, value in run.items()}


class Study:
    """Collects findings from their measures, whose names and docstrings are the findings' names and claims.

    A measure gives a number, or a list of outcomes to be averaged.
    """

    def __init__(self) -> None:
        self.findings: list[Finding] = []

    def finding(
        self,
        section: str,
        runs: Sequence[Mapping[str, Any]],
        published: float | str = 1.0,
        accept: tuple[float, float] = ALL,
        role: Role = "fitted",
        cause: str = "",
    ) -> Callable[[Measure], Measure]:
        def add(measure: Measure) -> Measure:
            def mean(*recordings: Recording) -> float:
                return float(np.mean(measure(*recordings)))

            claim, source = " ".join((getdoc(measure) or "").split()), f"{THESIS}, {section}"
            self.findings.append(
                Finding(measure.__name__, claim, published, source, role, accept, mean, runs, cause=cause)
            )
            return measure

        return add


class Held:
    """The first trial of a condition. Its fingers are the fields' maxima, from the middle of what is held."""

    def __init__(self, recording: Recording, stimulus: str, intention: str = "none") -> None:
        trials = recording.trials
        rows = np.flatnonzero((trials["stimulus"] == stimulus) & (trials["intention"] == intention))
        if not len(rows):
            raise InputError(f"No trial shows {stimulus}.")
        self.row = trials.iloc[rows[0]]
        self.settled = bool(self.row["settled"])
        self.duration = self.row["stop_time"] - self.row["start_time"]
        silhouette, fingers = array_of(recording, "silhouette", rows[0]), maxima(recording)[rows[0]]
        halves = set(fingers[:, 0] >= FIELD)
        self.chosen = stimulus.split("+")[-1 if True in halves else 0] if len(halves) == 1 else "both"
        down, right = np.nonzero(silhouette)
        points = np.column_stack([right, down])[np.isin(right >= FIELD, list(halves))]
        self.size = np.ptp(points, axis=0) + 1
        middle = points.min(axis=0) + (self.size - 1) / 2
        self.right, self.up = ((fingers - middle) * (1, -1)).T
        self.off_centre = abs(fingers[:, 0].mean() - points[:, 0].mean())

    def holds(self, name: str, template: str) -> bool:
        return self.settled and self.chosen == name and self.row["template"] == template

    @property
    def aperture(self) -> float:
        return float(self.up[1:].mean() - self.up[0])

    def distance_to(self, other: "Held") -> float:
        return float(np.hypot(self.right - other.right, self.up - other.up).max())

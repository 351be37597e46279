"""What the thesis's studies share: their runs, and how a trial is read."""

from math import inf
from typing import Any

import numpy as np

from visuomotor.core.errors import InputError
from visuomotor.protocols.grasp.record import array_of, maxima
from visuomotor.protocols.grasp.stimuli import FIELD
from visuomotor.recordings.recording import Recording

ALL, ABOVE_1 = (1.0, 1.0), (1.001, inf)
# Half the distance between neighbouring fingers: any further, and the grasp is another one.
SAME_PLACE = 17.5


def showing(*stimuli: str, **settings: Any) -> dict[str, Any]:
    """The changes for a run of these stimuli."""
    run = {"stimuli": stimuli, "templates": "none", "intentions": ("none",), "repeats": 1} | settings
    return {f"protocol.{name}": value for name, value in run.items()}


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

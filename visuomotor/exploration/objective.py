"""The loss that a fit minimises."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.exploration.evaluation import column
from visuomotor.exploration.runs import Exploration
from visuomotor.exploration.search import Place
from visuomotor.exploration.space import Run
from visuomotor.protocols.runner.finding import Finding


def finding_loss(finding: Finding, value: float) -> float:
    """A loss that is under 1 where the finding holds, and over 1 where it does not.

    It is the squared distance from the published value, in units of the way from there to the accepted
    range's end. A range with one end asks only that the value be inside.
    """
    low, high = finding.accept
    if math.isfinite(high - low) and high > low:
        published = finding.published
        aim = published if not isinstance(published, str) and low < published < high else (low + high) / 2
        return ((value - aim) / (high - aim if value > aim else aim - low)) ** 2
    if low <= value <= high:
        return 0.0
    end = low if value < low else high
    return 1 + abs(value - end) / (abs(end) or 1)


class Objective:
    """The loss at places in the unit cube. `rows` keeps every run that was asked for, once."""

    def __init__(self, exploration: Exploration) -> None:
        self.exploration, self.stage = exploration, ""
        self.rows: dict[str, dict[str, Any]] = {}

    def runs(
        self, places: Sequence[Place], seeds: Sequence[int], held_out: bool = False
    ) -> list[list[dict[str, Any]]]:
        """Make the runs, and return a list for each place with a row for each seed."""
        points = [self.exploration.space.at(each) for each in places]
        asked = [[Run(point, seed, held_out) for seed in seeds] for point in points]
        title = f"{len(self.rows):,} runs so far; {self.stage}"
        self.exploration.perform((run for own in asked for run in own), len(points) * len(seeds), title)
        return [[self._row(run) for run in own] for own in asked]

    def _row(self, run: Run) -> dict[str, Any]:
        if (key := self.exploration.key(run)) not in self.rows:
            row = self.exploration.row(run)
            self.rows[key] = {"stage": self.stage, **row, "loss": self.loss([row])}
        return self.rows[key]

    def loss(self, rows: Sequence[dict[str, Any]]) -> float:
        """The loss of the mean over these rows. It is infinite if one of them has no value."""

        def mean(name: str) -> float:
            return sum(row.get(name, math.nan) for row in rows) / len(rows)

        findings = self.exploration.findings
        losses = [finding_loss(each, mean(column(each.name))) for each in findings] or [mean("distance")]
        return loss if math.isfinite(loss := sum(losses) / len(losses)) else math.inf

    def __call__(self, places: Sequence[Place], seeds: Sequence[int] | None = None) -> NDArray[np.float64]:
        """Every place has the same seeds, so that chance differs between places as little as it can."""
        return np.array([self.loss(rows) for rows in self.runs(places, seeds or self.exploration.spec.seeds)])

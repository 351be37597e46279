"""Inactivation and microstimulation: any population or a part of it, in any epoch, in chosen trials."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import field_validator, model_validator

from visuomotor.core.errors import InputError
from visuomotor.core.parameters import Parameters, SeededParameters, param
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.placement import Fields, empty_site, known, near

LAST_TRIAL = 10**9


class Treatment(Parameters):
    """Whatever is done to a circuit in a stretch of trials."""

    start: int = param(0, "First trial in which it may act, from 0", range=(0, LAST_TRIAL), source="setting")
    stop: int | None = param(
        None,
        "First trial in which it no longer acts; unset for never",
        range=(1, LAST_TRIAL),
        source="setting",
    )

    @model_validator(mode="after")
    def _starts_first(self) -> Self:
        if self.stop is not None and self.stop <= self.start:
            raise ValueError(f"stop, {self.stop}, must come after start, {self.start}")
        return self


class Perturbation(Treatment):
    """With a gain of 1 and no drive it is a sham, which marks trials and changes nothing."""

    populations: tuple[str, ...] = param((), "Populations to perturb; empty for none", source="setting")
    gain: float = param(
        1.0, "Factor on their output: 0 silences, under 1 weakens", range=(0, 100), source="setting"
    )
    drive: float = param(
        0.0, "Added input, in the population's own unit", range=(-1000, 1000), source="setting"
    )
    site: tuple[float, float] | None = param(
        None,
        "Version and elevation near which the cells' fields lie; unset for anywhere",
        unit="deg",
        range=(-180, 180),
        source="setting",
    )
    radius: float = param(
        5.0, "How far from the site a field may lie", unit="deg", range=(0, 360), source="setting"
    )
    hemifield: Literal["left", "right"] | None = param(
        None, "The side on which the cells' fields lie; unset for both", source="setting"
    )
    cells: float = param(1.0, "Share of those cells, drawn at random", range=(0, 1), source="setting")
    epoch: str | None = param(None, "Epoch in which it acts; unset for the whole trial", source="setting")
    schedule: Literal["all", "random", "blocks"] = param(
        "all", "Which trials: all, a random share of each condition, or every second block", source="setting"
    )
    share: float = param(0.5, "Share of trials in the random schedule", range=(0, 1), source="setting")
    block: int = param(
        18, "Trials in a block; the first block is a control", range=(1, 1_000_000), source="setting"
    )
    trials: tuple[int, ...] = param(
        (), "Trial numbers from 0, in place of a schedule", range=(0, LAST_TRIAL), source="setting"
    )

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        defaults = type(self).model_fields
        if not self.populations and (self.gain != defaults["gain"].default or self.drive != 0):
            raise ValueError("a gain or drive needs `populations` to act on")
        if not self.populations and (self.site or self.hemifield or self.cells != 1):
            raise ValueError("a site, hemifield or share of cells needs `populations` to choose from")
        if self.trials and self.schedule != "all":
            raise ValueError("give `trials` or a `schedule`, not both")
        return self

    def chosen_trials(
        self, trials: pd.DataFrame, conditions: Sequence[str], rng: np.random.Generator
    ) -> NDArray[np.bool_]:
        number = np.arange(len(trials))
        if self.trials:
            if max(self.trials) >= len(trials):
                raise InputError(f"Cannot perturb trial {max(self.trials)}: the last is {len(trials) - 1}.")
            chosen = np.isin(number, self.trials)
        elif self.schedule == "random":
            chosen = np.zeros(len(trials), dtype=bool)
            for rows in trials.groupby(list(conditions)).indices.values() if conditions else [number]:
                # Rounding at random keeps the share right where a condition has few trials.
                count = int(self.share * len(rows) + rng.random())
                chosen[rng.choice(rows, count, replace=False)] = True
        else:
            chosen = (number // self.block % 2 == 1) | (self.schedule == "all")
        return chosen & (number >= self.start) & (number < (self.stop or np.inf))

    def in_place(self, population: str, size: int, fields: Callable[[], Fields]) -> NDArray[np.bool_]:
        """Which of a population's cells lie at the site and in the hemifield."""
        chosen = np.ones(size, dtype=bool)
        if self.site:
            chosen &= near(fields(), self.site, self.radius, population)
            if not chosen.any():
                raise InputError(
                    f"The perturbation's site: {empty_site(self.site, self.radius, {population: fields()})}."
                )
        if self.hemifield:
            chosen &= known(fields(), population)[:, 0] * (1 if self.hemifield == "right" else -1) > 0
            if not chosen.any():
                where = " at that site" * bool(self.site)
                raise InputError(f"No cell of {population}{where} has its field on the {self.hemifield}.")
        return chosen

    def windows(self, trials: pd.DataFrame, epochs: Mapping[str, Epoch]) -> NDArray[np.float64]:
        """On and off in each trial, never outside it. An epoch whose last event does not come stays open."""
        on, off = (epochs[self.epoch] if self.epoch else Epoch()).bounds(trials)
        starts, stops = Epoch().bounds(trials)
        windows = np.column_stack([np.where(np.isnan(on), stops, on), np.fmin(off, stops)])
        return np.maximum.accumulate(windows.clip(starts[:, None], stops[:, None]), axis=1)


class PerturbableParameters(SeededParameters):
    """`perturbations` holds further ones, each under a name that the user chooses."""

    perturbation: Perturbation = Perturbation()
    perturbations: dict[str, Perturbation] = {}

    @field_validator("perturbations")
    @classmethod
    def _are_named_and_aimed(cls, perturbations: dict[str, Any]) -> dict[str, Any]:
        for name in perturbations:
            if not name.isidentifier() or name.endswith("time"):
                raise ValueError(
                    f"'{name}' must be a word of letters, digits and _ that does not end in 'time'"
                )
        return perturbations

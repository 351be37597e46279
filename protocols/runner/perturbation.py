"""Inactivation and microstimulation: any named population, in any epoch, in chosen trials."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import model_validator

from visuomotor.analysis.conditions import TREATMENT
from visuomotor.circuits.block import Change
from visuomotor.circuits.blueprint import Neurons
from visuomotor.circuits.circuit import Circuit
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.parameters import Parameters, param
from visuomotor.core.units import UNITS
from visuomotor.recordings.epochs import Epoch


class Perturbation(Parameters):
    """With a gain of 1 and no drive it is a sham, which marks trials and changes nothing."""

    populations: tuple[str, ...] = param((), "Populations to perturb; empty for none", source="setting")
    gain: float = param(
        1.0, "Factor on their output: 0 silences, under 1 weakens", range=(0, 100), source="setting"
    )
    drive: float = param(
        0.0, "Added input, in the population's own unit", range=(-1000, 1000), source="setting"
    )
    epoch: str | None = param(None, "Epoch in which it acts; unset for the whole trial", source="setting")
    schedule: Literal["all", "random", "blocks"] = param(
        "all", "Which trials: all, a random share of each condition, or every second block", source="setting"
    )
    share: float = param(0.5, "Share of trials in the random schedule", range=(0, 1), source="setting")
    block: int = param(
        18, "Trials in a block; the first block is a control", range=(1, 1_000_000), source="setting"
    )
    trials: tuple[int, ...] = param(
        (), "Trial numbers from 0, in place of a schedule", range=(0, 10**9), source="setting"
    )

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not self.populations and (self.gain != 1 or self.drive != 0):
            raise ValueError("a gain or drive needs `populations` to act on")
        if self.trials and self.schedule != "all":
            raise ValueError("give `trials` or a `schedule`, not both")
        return self

    def check(self, circuits: Sequence[Circuit], epochs: Mapping[str, Epoch]) -> None:
        known: dict[str, bool] = {}
        for circuit in circuits:
            groups = {group.name: group for group in circuit.blueprint().of_kind(Neurons)}
            known |= {name: groups[each.group].has_gain for name, each in circuit.populations().items()}
        for name in self.populations:
            if name not in known:
                raise unknown("population", name, known)
            if not known[name]:
                raise InputError(f"'{name}' cannot be perturbed: its equations lack `gain` or `drive`.")
        if self.epoch is not None and self.epoch not in epochs:
            raise unknown("epoch", self.epoch, epochs)

    def mark(self, trials: pd.DataFrame, conditions: Sequence[str], rng: np.random.Generator) -> pd.DataFrame:
        """Add the column `perturbed`, unless nothing is."""
        if not self.populations:
            return trials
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
        return trials.assign(**{TREATMENT: chosen})

    def changes(self, circuit: Circuit, trials: pd.DataFrame, epochs: Mapping[str, Epoch]) -> list[Change]:
        """What to change in one block, given its marked trials on the block's clock."""
        populations = [each for name, each in circuit.populations().items() if name in self.populations]
        if not populations:
            return []
        times = self._switch_times(trials[trials[TREATMENT]], epochs)
        on = np.arange(len(times)) % 2 == 0
        changes = []
        for each in populations:
            drive = self.drive * UNITS[each.drive_unit].in_si
            changes.append(
                Change(f"{each.group}.gain", times, np.where(on, self.gain, 1)[:, None], each.cells)
            )
            changes.append(Change(f"{each.group}.drive", times, np.where(on, drive, 0)[:, None], each.cells))
        return changes

    def _switch_times(self, trials: pd.DataFrame, epochs: Mapping[str, Epoch]) -> NDArray[np.float64]:
        """On, off, on, off and so on, never outside the trial."""
        windows = np.column_stack((epochs[self.epoch] if self.epoch else Epoch()).bounds(trials))
        windows = windows.clip(trials[["start_time"]].to_numpy(), trials[["stop_time"]].to_numpy())
        return windows[windows[:, 1] > windows[:, 0]].ravel()

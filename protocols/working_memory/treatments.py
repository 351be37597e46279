"""Lesions, changes of dopamine and blocked plasticity, for a stretch of each network's trials."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from visuomotor.circuits.block import Change
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.names import Names
from visuomotor.core.parameters import Parameters, param

LAST_TRIAL = 1_000_000


class Treatment(Parameters):
    """Trials count from 0 in each network, through all steps of shaping."""

    start: int = param(0, "First trial in which it acts", range=(0, LAST_TRIAL), source="setting")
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

    @property
    def trials(self) -> NDArray[np.int64]:
        """The first trial with it, and the first without."""
        return np.array([self.start, self.stop or LAST_TRIAL + 1])


class Lesion(Treatment):
    populations: tuple[str, ...] = param(
        (), "Nuclei, such as stn, or their parts, such as stn_1", source="setting"
    )
    gain: float = param(0.0, "Factor on their output: 0 silences", range=(0, 100), source="setting")
    drive: float = param(
        0.0, "Added input, as from a stimulating electrode", range=(-100, 100), source="setting"
    )

    @property
    def acts(self) -> bool:
        return bool(self.populations)

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not self.acts and (self.gain or self.drive):
            raise ValueError("a gain or drive needs `populations` to act on")
        return self

    def changes(self, circuit: Circuit, trial_duration: float) -> list[Change]:
        populations = Names("population", {circuit.name: circuit.populations()})
        return [
            Change(f"{each.group}.{name}", self.trials * trial_duration, np.array([[on], [off]]), each.cells)
            for each in (populations[populations.shortest(name)] for name in self.populations)
            for name, on, off in (("gain", self.gain, 1), ("drive", self.drive, 0))
        ]


class DopamineChange(Treatment):
    level: float = param(
        1.0, "Factor on all dopamine: under 1 for Parkinson's disease", range=(0, 10), source="setting"
    )
    clamped: bool = param(False, "Hold dopamine at its baseline times that factor", source="setting")

    @property
    def acts(self) -> bool:
        return self.clamped or self.level != 1

    def changes(self, circuit: Circuit, trial_duration: float) -> list[Change]:
        times = self.trials * trial_duration
        return [
            Change("snc.level", times, [self.level, 1.0]),
            Change("snc.clamped", times, [float(self.clamped), 0.0]),
        ]


class PlasticityBlock(Treatment):
    blocked: bool = param(False, "Hold all weights still, and recruit no loop", source="setting")

    @property
    def acts(self) -> bool:
        return self.blocked

    def changes(self, circuit: Circuit, trial_duration: float) -> list[Change]:
        times, learning = self.trials * trial_duration, [False, circuit.parameters.learning]
        return [Change(f"{group}.learning", times, learning) for group in ("cells", "snc")]

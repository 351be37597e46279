"""Recordings as they enter a comparison."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from visuomotor.analysis.balance import draw_rows
from visuomotor.analysis.conditions import By, Conditions
from visuomotor.analysis.rates import aligned_counts, epoch_windows, mean_rates
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording, Windows

T = TypeVar("T")
BIN = 0.1


@dataclass(frozen=True)
class Options:
    """What the user chose. Each recording takes the first of `epochs` whose events it has."""

    epochs: Sequence[str | Epoch] = ()
    by: By = None
    same_task: bool | None = None
    min_rate: float = 1.0
    seed: int = 0


@dataclass
class SharedTask:
    """What the recordings of one task share."""

    conditions: Conditions
    repeats: int
    lengths: dict[str, float]
    alignments: list[Epoch]
    focus: str


@dataclass
class Side:
    """One recording as it enters a comparison. `match` fills it in.

    Rows are those of `Recording.windows`. `eligible` marks the units that have enough trials.
    """

    name: str
    recording: Recording
    epoch: str | Epoch | None
    min_rate: float
    segments: Windows = field(init=False)
    eligible: NDArray[np.bool_] = field(init=False)
    fano: NDArray[np.float64] = field(init=False)
    cell: NDArray[np.intp] = field(init=False)
    rates: NDArray[np.float64] = field(init=False)
    _counts: dict[Epoch, NDArray] = field(default_factory=dict)

    @property
    def n_units(self) -> int:
        return len(self.recording.units)

    @cached_property
    def rate(self) -> NDArray[np.float64]:
        return np.where(self.eligible, mean_rates(self.segments, self.n_units), np.nan)

    @cached_property
    def included(self) -> NDArray[np.bool_]:
        return (self.rate >= self.min_rate) & (self.rate > 0)

    def counts(self, window: Epoch) -> NDArray:
        if window not in self._counts:
            self._counts[window] = aligned_counts(self.recording, window, BIN).counts
        return self._counts[window]

    def draw(self, task: SharedTask | None, rng: np.random.Generator) -> NDArray[np.intp]:
        """Rows of trials at random, as included units × conditions × repeats."""
        if task is None:
            return np.empty((self.included.sum(), 0, 0), dtype=np.intp)
        rows = draw_rows(self.cell, self.n_units * len(task.conditions), task.repeats, rng)
        return rows.reshape(self.n_units, -1, task.repeats)[self.included]


@dataclass
class Matching:
    """The reference is the last side. `notes` say what was done, and `omitted` what cannot be compared."""

    sides: list[Side]
    options: Options
    task: SharedTask | None = None
    why_task_free: str = ""
    segment: float = 0.0
    notes: list[str] = field(default_factory=list)
    omitted: dict[str, str] = field(default_factory=dict)

    def each(self, work: Callable[[Side], T]) -> list[T]:
        return [named(side.name, work, side) for side in self.sides]


def named(name: str, work: Callable[..., T], *arguments: object) -> T:
    try:
        return work(*arguments)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def share_held(recording: Recording, epoch: str | Epoch) -> float:
    """The share of the units' trials that hold an epoch; 0 if it is unknown."""
    try:
        return float(epoch_windows(recording, epoch).valid.mean())
    except InputError:
        return 0.0

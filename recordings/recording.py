"""One container for what a model or a monkey gave."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.core.units import amount
from visuomotor.recordings.epochs import TIME_TOLERANCE, Epoch, event_names, index_at

if TYPE_CHECKING:
    import neo


@dataclass(frozen=True, eq=False)
class Signal:
    """Samples × channels at `rate` Hz. `times` are on the recording's clock, and may jump between trials."""

    values: NDArray[Any]
    times: NDArray[np.float64]
    rate: float
    unit: str
    channels: tuple[str, ...]
    description: str = ""


class Windows(NamedTuple):
    """One epoch in every trial that every unit has, ordered by unit and then trial.

    Row k holds `spike_times[first[k]:last[k]]`. It is not `valid`, and holds no spikes, where an event is
    missing, the window is empty, or the unit was not being recorded throughout it.
    """

    unit: NDArray[np.intp]
    trial: NDArray[np.intp]
    start: NDArray[np.float64]
    stop: NDArray[np.float64]
    first: NDArray[np.intp]
    last: NDArray[np.intp]
    valid: NDArray[np.bool_]


def merge_intervals(intervals: ArrayLike) -> NDArray[np.float64]:
    """Sorted, disjoint intervals that cover the same time."""
    spans = np.asarray(intervals, dtype=float).reshape(-1, 2)
    if not np.isfinite(spans).all() or (spans[:, 1] < spans[:, 0]).any():
        raise InputError("An observation interval has no end, or ends before it starts.")
    if len(spans) == 0:
        return spans
    spans = spans[np.argsort(spans[:, 0], kind="stable")]
    reach = np.maximum.accumulate(spans[:, 1])
    opens = np.r_[True, spans[1:, 0] > reach[:-1] + TIME_TOLERANCE]
    return np.column_stack([spans[opens, 0], reach[np.r_[opens[1:], True]]])


def without(spans: NDArray[np.float64], removed: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sorted, disjoint intervals less some others, which may overlap or be endless."""
    if len(spans) == 0:
        return spans
    before, after = spans[0, 0] - 1, spans[-1, 1] + 1
    outside = np.r_[before, spans.ravel(), after].reshape(-1, 2)
    return merge_intervals(np.r_[outside, removed.clip(before, after)]).ravel()[1:-1].reshape(-1, 2)


def _no_trials() -> pd.DataFrame:
    return pd.DataFrame({"start_time": np.empty(0), "stop_time": np.empty(0)})


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Spikes, signals and tables on one clock, in seconds. Build one with `from_trains`.

    trials: a row a trial, with `start_time`, `stop_time`, other events as `NAME_time`, and any other columns.
    units: a row a unit, with its name in `unit`. `animal`, `recording` and `wiring` group units, if present.
    spike_times: every unit's sorted spikes end to end; unit k has `spike_index[k]:spike_index[k + 1]`.
    observed: for each unit, the sorted, disjoint intervals in which it was being recorded. Units that
        were recorded one after another have their trials laid end to end.
    conditions: the trial columns that define a condition.
    resolution: the step of the grid on which the spike times lie, if known.
    provenance: plain JSON values that say where this came from.
    """

    trials: pd.DataFrame = field(default_factory=_no_trials)
    units: pd.DataFrame = field(default_factory=lambda: pd.DataFrame({"unit": np.empty(0, dtype=np.int64)}))
    spike_times: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    spike_index: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, dtype=np.int64))
    observed: tuple[NDArray[np.float64], ...] = ()
    conditions: tuple[str, ...] = ()
    epochs: dict[str, Epoch] = field(default_factory=dict)
    signals: dict[str, Signal] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    resolution: float | None = None
    provenance: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not len(self.units) == len(self.observed) == len(self.spike_index) - 1:
            raise InputError("The unit table, the spike trains and the observed intervals differ in number.")
        for column in ("start_time", "stop_time", *self.conditions):
            if column not in self.trials:
                raise unknown("trial column", column, self.trials.columns)
        start, stop = Epoch().bounds(self.trials)
        broken = ~(np.isfinite(start) & np.isfinite(stop) & (stop >= start))
        if broken.any():
            raise InputError(f"Trial {broken.argmax()} lacks a start or a stop, or stops before it starts.")

    @classmethod
    def from_trains(
        cls,
        trains: Sequence[ArrayLike],
        observed: Sequence[ArrayLike],
        *,
        units: pd.DataFrame | None = None,
        trials: pd.DataFrame | None = None,
        **fields: Any,
    ) -> Self:
        """From each unit's spike times, in any order, and the intervals in which it was being recorded."""
        index = np.cumsum([0, *(np.size(train) for train in trains)], dtype=np.int64)
        times = np.empty(index[-1])
        for unit, train in enumerate(trains):
            own = times[index[unit] : index[unit + 1]]
            own[:] = np.ravel(train)
            own.sort(kind="stable")
            if not np.isfinite(own).all():
                raise InputError(f"The unit in row {unit} has a spike time that is not a number.")
        # Units that share one array of intervals go on sharing it, which `windows` makes use of.
        given = list(observed)
        merged = {key: merge_intervals(spans) for key, spans in {id(each): each for each in given}.items()}
        return cls(
            trials=_no_trials() if trials is None else trials.reset_index(drop=True),
            units=pd.DataFrame({"unit": np.arange(len(trains))})
            if units is None
            else units.reset_index(drop=True),
            spike_times=times,
            spike_index=index,
            observed=tuple(merged[id(each)] for each in given),
            **fields,
        )

    @property
    def source(self) -> str:
        """The files that it was read from, or the protocol that was simulated."""
        if self.provenance.get("simulated"):
            return f"{self.provenance.get('protocol', 'a model')} (simulated)"
        return str(self.provenance.get("source", "a recording"))

    @property
    def events(self) -> list[str]:
        return event_names(self.trials)

    def spikes(self, unit: int) -> NDArray[np.float64]:
        """The spike times of the unit in that row of `units`."""
        return self.spike_times[self.spike_index[unit] : self.spike_index[unit + 1]]

    def epoch(self, epoch: str | Epoch) -> Epoch:
        if isinstance(epoch, Epoch):
            return epoch
        if epoch not in self.epochs:
            raise unknown("epoch", epoch, self.epochs)
        return self.epochs[epoch]

    @cached_property
    def unit_trials(self) -> tuple[NDArray[np.intp], ...]:
        """For each unit, the rows of the trials that overlap the time in which it was being recorded."""
        start, stop = Epoch().bounds(self.trials)
        order = np.argsort(start, kind="stable")
        starts, reach = start[order], np.maximum.accumulate(stop[order])

        def overlapping(spans: NDArray[np.float64]) -> NDArray[np.intp]:
            if len(spans) == 0:
                return order[:0]
            near = order[np.searchsorted(reach, spans[0, 0]) : np.searchsorted(starts, spans[-1, 1])]
            begun = index_at(spans[:, 0], stop[near])
            over = np.searchsorted(spans[:, 1], start[near] + TIME_TOLERANCE)
            return np.sort(near[begun > over])

        found = {key: overlapping(spans) for key, spans in {id(each): each for each in self.observed}.items()}
        return tuple(found[id(spans)] for spans in self.observed)

    @cached_property
    def counted_time(self) -> tuple[NDArray[np.float64], ...]:
        """For each unit, the time that a measure without a window covers.

        That is all in which it was being recorded or, where a mapping selected trials, the part in those.
        """
        if not self.provenance.get("trials_selected"):
            return self.observed
        chosen = merge_intervals(np.column_stack(Epoch().bounds(self.trials)))
        between = np.r_[-np.inf, chosen.ravel(), np.inf].reshape(-1, 2)

        def inside(spans: NDArray[np.float64]) -> NDArray[np.float64]:
            near = np.searchsorted(between[:, 0], spans[[0, -1], [0, 1]]) if len(spans) else (1, 0)
            return without(spans, between[near[0] - 1 : near[1]])

        found = {key: inside(spans) for key, spans in {id(each): each for each in self.observed}.items()}
        return tuple(found[id(spans)] for spans in self.observed)

    def unit_trial_rows(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The unit and the trial of each row of `windows`."""
        sizes = [len(rows) for rows in self.unit_trials]
        return np.repeat(np.arange(len(sizes)), sizes), np.concatenate(
            [np.empty(0, np.intp), *self.unit_trials]
        )

    def rows_by_unit(self, unit: NDArray[np.intp]) -> list[slice]:
        """Each unit's part of rows that are ordered by `unit`."""
        bounds = np.searchsorted(unit, np.arange(len(self.units) + 1)).tolist()
        return [slice(first, last) for first, last in pairwise(bounds)]

    def windows_between(
        self, unit: NDArray[np.intp], trial: NDArray[np.intp], start: NDArray[Any], stop: NDArray[Any]
    ) -> Windows:
        """Windows with given bounds, ordered by unit, which the caller knows to have been recorded."""
        # Starts and stops in turn are searched in the order of time, which is quicker.
        bounds, edges = np.column_stack([start, stop]), np.empty((2, len(unit)), dtype=np.intp)
        for row, own in enumerate(self.rows_by_unit(unit)):
            edges[:, own] = index_at(self.spikes(row), bounds[own]).T + self.spike_index[row]
        return Windows(unit, trial, start, stop, edges[0], edges[1], stop > start)

    def windows(self, epoch: str | Epoch) -> Windows:
        """Where each unit's spikes of an epoch lie in `spike_times`, trial by trial."""
        starts, stops = self.epoch(epoch).bounds(self.trials)
        covered: dict[int, NDArray[np.bool_]] = {}
        for spans, rows in zip(self.observed, self.unit_trials, strict=True):
            if id(spans) not in covered:
                inside = np.searchsorted(spans[:, 0], starts[rows] + TIME_TOLERANCE) - 1
                covered[id(spans)] = (
                    (inside >= 0)
                    & (stops[rows] <= spans[inside, 1] + TIME_TOLERANCE)
                    & (stops[rows] > starts[rows] + TIME_TOLERANCE)
                )
        valid = np.concatenate([np.empty(0, dtype=bool), *(covered[id(spans)] for spans in self.observed)])
        unit, trial = self.unit_trial_rows()
        found = self.windows_between(unit, trial, starts[trial], stops[trial])
        return found._replace(last=np.where(valid, found.last, found.first), valid=valid)

    def select(self, units: ArrayLike | None = None, trials: ArrayLike | None = None) -> Self:
        """Keep some units or trials, by row number or boolean mask. The clock stays as it is."""
        kept = self
        if trials is not None:
            rows = np.arange(len(self.trials))[np.asarray(trials) if np.size(trials) else slice(0)]
            kept = replace(kept, trials=self.trials.iloc[rows].reset_index(drop=True))
        if units is not None:
            rows = np.arange(len(self.units))[np.asarray(units) if np.size(units) else slice(0)]
            trains = [self.spikes(row) for row in rows]
            kept = replace(
                kept,
                units=self.units.iloc[rows].reset_index(drop=True),
                spike_times=np.concatenate([np.empty(0), *trains]),
                spike_index=np.cumsum([0, *map(len, trains)], dtype=np.int64),
                observed=tuple(self.observed[row] for row in rows),
            )
        return kept

    def to_neo(self, epoch: str | Epoch | None = None) -> "neo.Block":
        """A Neo Block with one Segment a trial, which holds the whole trial or only an epoch of it."""
        from visuomotor.recordings.neo_view import to_block

        return to_block(self, epoch)

    @property
    def extent(self) -> str:
        """Its size in words, such as "111 units, 90 trials"."""
        trials = amount(len(self.trials), "trial")
        return f"{amount(len(self.units), 'unit')}, {trials}" if len(self.units) else trials

    def _repr_html_(self) -> str:
        from visuomotor.recordings.display import recording_html

        return recording_html(self)

    def __repr__(self) -> str:
        return (
            f"<Recording: {len(self.units)} units, {len(self.trials)} trials, "
            f"{len(self.spike_times):,} spikes, {len(self.signals)} signals>"
        )

"""The virtual electrode: in which trials each unit is recorded, and how imperfectly."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.core.parameters import param
from visuomotor.core.seeds import generator
from visuomotor.recordings.assembly import end_to_end, shifted, spans_of, split_by_unit
from visuomotor.recordings.epochs import TIME_TOLERANCE, event_names
from visuomotor.recordings.placement import Placement
from visuomotor.recordings.recording import Recording, Signal

MOST_SIGNAL_SAMPLES = 250_000_000
TRIALS_AT_A_TIME = 500


class ElectrodeParameters(Placement):
    spike_loss: float = param(0.0, "Chance that a spike is missed", range=(0, 1), source="setting")
    contamination: float = param(
        0.0, "Chance that a neighbour's spike is taken for the unit's", range=(0, 1), source="setting"
    )
    own_trials: bool = param(
        False, "Record the units one after another, each in its own trials", source="setting"
    )
    pool: int = param(
        3,
        "With own trials: trials simulated for each one that a unit gets",
        range=(1, 1000),
        source="setting",
    )
    signals: tuple[str, ...] = param((), "Signals and rate populations recorded as traces", source="setting")
    signal_rate: float = param(
        200.0, "Sampling rate of signals", unit="Hz", range=(0.1, 100_000), source="setting"
    )
    channels: int = param(
        256, "Most channels of a population recorded as traces", range=(1, 100_000), source="setting"
    )


@dataclass(frozen=True)
class Trace:
    """A signal before it has samples. With `units`, channel k belongs to the unit in row `units[k]`."""

    unit: str
    description: str
    channels: tuple[str, ...]
    rate: float
    units: tuple[int, ...] = ()


@dataclass(frozen=True)
class TrialData:
    """What reached the electrode in one trial, in seconds from its start.

    A spike's source is a unit's row, or the number of units plus that row for the unit's neighbour.
    signals: samples × channels from the trial's start on, with rows of NaN where none were taken.
    spans: for each circuit, the stretches in which it ran.
    perturbed: a perturbation's column, a span, and the stretch in which it was set to act.
    """

    sources: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, dtype=np.int32))
    times: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    signals: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    spans: Mapping[str, tuple[tuple[float, float], ...]] = field(default_factory=dict)
    perturbed: tuple[tuple[Any, ...], ...] = ()

    def __add__(self, other: "TrialData") -> "TrialData":
        """The same trial as seen in two circuits, or in two stretches of it."""
        both = self.signals.keys() & other.signals.keys()
        return TrialData(
            np.concatenate([self.sources, other.sources]),
            np.concatenate([self.times, other.times]),
            {**self.signals, **other.signals}
            | {name: _overlaid(self.signals[name], other.signals[name]) for name in both},
            {**self.spans} | {name: self.spans.get(name, ()) + spans for name, spans in other.spans.items()},
            self.perturbed + other.perturbed,
        )


class Expendable(dict[int, TrialData]):
    """Trial data that nothing else needs, so their spikes are dropped as they enter the recording."""


def _overlaid(one: NDArray[Any], other: NDArray[Any]) -> NDArray[Any]:
    short, long = sorted((one, other), key=len)
    return np.concatenate([np.fmax(short, long[: len(short)]), long[len(short) :]])


def check_signal_size(samples: float) -> None:
    if samples > MOST_SIGNAL_SAMPLES:
        raise InputError(
            f"The signals would hold {samples:,.0f} samples; the limit is {MOST_SIGNAL_SAMPLES:,}. "
            "Lower electrode.signal_rate, or record fewer signals, channels or trials."
        )


def _on_one_clock(trials: pd.DataFrame) -> pd.DataFrame:
    starts, stops = spans_of(trials).T
    moved = shifted(trials, end_to_end(0 * starts, stops - starts) - starts).reset_index(drop=True)
    return moved.round({f"{event}_time": 9 for event in event_names(trials)})


class Electrode:
    """depths: which cells to take along each of its tracks, if not the first; see `placed_units`."""

    def __init__(
        self, parameters: ElectrodeParameters, seed: int, depths: Sequence[Any] | None = None
    ) -> None:
        self.parameters, self.seed, self.depths = parameters, seed, depths

    def draw_own_trials(self, trials: pd.DataFrame, by: Sequence[str], units: int) -> list[NDArray[np.intp]]:
        """For each unit, its share of the pool's trials of every condition."""
        rng = generator(self.seed, "own trials")
        groups = list(trials.groupby(list(by)).indices.values()) if by else [np.arange(len(trials))]

        def share() -> NDArray[np.intp]:
            picks = [
                rng.choice(rows, max(1, round(len(rows) / self.parameters.pool)), replace=False)
                for rows in groups
            ]
            return np.sort(np.concatenate(picks))

        return [share() for _ in range(units)]

    def record(
        self,
        trials: pd.DataFrame,
        units: pd.DataFrame,
        circuits: Sequence[str],
        data: Mapping[int, TrialData],
        traces: Mapping[str, Trace],
        own_trials: Sequence[NDArray[np.intp]] | None = None,
    ) -> Recording:
        """Lay the trials on one clock. `data` is by row of `trials`; a trial without any was not recorded.

        circuits: that of each unit, which is recorded only while its circuit runs.
        own_trials: each unit's rows of `trials`, which is then a pool. Units given the very same array count
        as recorded together.
        """
        trials, owner = trials.reset_index(drop=True), None
        if own_trials is None or len(units) == 0:
            origin = np.arange(len(trials))
            rows_of_unit = [np.array(sorted(data), dtype=np.intp)] * len(units)
        else:
            groups = {id(rows): rows for rows in own_trials}
            origin, sizes = np.concatenate(list(groups.values())), [len(rows) for rows in groups.values()]
            placed = dict(zip(groups, np.split(np.arange(len(origin)), np.cumsum(sizes)[:-1]), strict=True))
            rows_of_unit = [placed[id(rows)] for rows in own_trials]
            trials = trials.iloc[origin].assign(pool_trial=origin)
            if len(groups) == len(units):
                trials["recorded_unit"] = owner = np.repeat(np.arange(len(units)), sizes)
        table = _on_one_clock(trials)
        spans = spans_of(table)
        running = {circuit: _while_running(data, circuit, origin, spans) for circuit in set(circuits)}
        keys = [(circuit, id(rows)) for circuit, rows in zip(circuits, rows_of_unit, strict=True)]
        observed = {
            key: running[key[0]](rows) for key, rows in dict(zip(keys, rows_of_unit, strict=True)).items()
        }
        lengths = np.zeros(origin.max(initial=0) + 1)
        lengths[origin] = spans[:, 1] - spans[:, 0]
        times, index = self._trains(data, lengths, [(origin[rows], spans[rows, 0]) for rows in rows_of_unit])
        recording = Recording.from_trains(
            [()] * len(units), [observed[key] for key in keys], units=units, trials=table
        )
        signals = {name: _signal(name, trace, data, origin, spans, owner) for name, trace in traces.items()}
        return replace(recording, spike_times=times, spike_index=index, signals=signals)

    def _trains(
        self,
        data: Mapping[int, TrialData],
        lengths: NDArray[np.float64],
        plans: Sequence[tuple[NDArray[np.intp], NDArray[np.float64]]],
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The spike times and their index, given the pool's trials that each unit has and when they start."""
        of_source = _by_source(data, lengths, 2 * len(plans))
        trains = np.empty(sum(len(times) for pieces in of_source.values() for _, times in pieces))
        index = np.zeros(len(plans) + 1, np.int64)
        for unit, (origins, starts) in enumerate(plans):
            rng, parts = generator(self.seed, "sorting", unit), []
            start_of = np.full(len(lengths), np.nan)
            start_of[origins] = starts
            for source, chance in (
                (unit, 1 - self.parameters.spike_loss),
                (len(plans) + unit, self.parameters.contamination),
            ):
                on_clock = np.concatenate(
                    [[], *(times + start_of[rows] for rows, times in of_source.pop(source))]
                )
                parts.append(on_clock[np.isfinite(on_clock) & (rng.random(len(on_clock)) < chance)])
            # Two spikes at one instant are sorted as one.
            train = np.unique(np.concatenate(parts).round(9))
            index[unit + 1] = index[unit] + len(train)
            trains[index[unit] : index[unit + 1]] = train
        return trains[: index[-1]], index


def _by_source(
    data: Mapping[int, TrialData], lengths: NDArray[np.float64], count: int
) -> dict[int, list[tuple[NDArray[np.int32], NDArray[np.float64]]]]:
    """Each source's spikes before their trial's stop, as trials and times. Pieces keep the sorting small."""
    rows = [row for row in sorted(data) if row < len(lengths)]
    found: dict[int, list[Any]] = {source: [] for source in range(count)}
    for first in range(0, len(rows), TRIALS_AT_A_TIME):
        own = rows[first : first + TRIALS_AT_A_TIME]
        sources, times = (
            np.concatenate([getattr(data[row], name) for row in own]) for name in ("sources", "times")
        )
        trial = np.repeat(np.array(own, dtype=np.int32), [len(data[row].times) for row in own])
        if isinstance(data, Expendable):
            data.update({row: TrialData(signals=data[row].signals, spans=data[row].spans) for row in own})
        in_time = np.flatnonzero(times < lengths[trial] - TIME_TOLERANCE)
        for source, spikes in enumerate(split_by_unit(sources[in_time], in_time, count)):
            found[source] += [(trial[spikes], times[spikes])] if len(spikes) else []
    return found


def _while_running(
    data: Mapping[int, TrialData], circuit: str, origin: NDArray[np.intp], spans: NDArray[np.float64]
) -> Callable[[NDArray[np.intp]], NDArray[np.float64]]:
    """A function from rows of the laid-out trials to the stretches of them in which the circuit ran."""
    listed = [(trial, *span) for trial in sorted(data) for span in data[trial].spans.get(circuit, ())]
    trial, stretches = np.split(np.reshape(listed, (-1, 3)), [1], axis=1)

    def stretches_of(rows: NDArray[np.intp]) -> NDArray[np.float64]:
        first, last = (np.searchsorted(trial.ravel(), origin[rows], side) for side in ("left", "right"))
        counts = last - first
        own, bounds = (
            np.arange(counts.sum()) + (last - counts.cumsum()).repeat(counts),
            spans[rows].repeat(counts, 0),
        )
        found = bounds[:, :1] + stretches[own]
        found = np.where(found < bounds[:, 1:] - TIME_TOLERANCE, found, bounds[:, 1:])
        return found[found[:, 1] > found[:, 0]]

    return stretches_of


def _signal(
    name: str,
    trace: Trace,
    data: Mapping[int, TrialData],
    origin: NDArray[np.intp],
    spans: NDArray[np.float64],
    owner: NDArray[np.intp] | None,
) -> Signal:
    # Where units are recorded one after another, a trial shows its own unit's trace alone.
    column_of = {unit: column for column, unit in enumerate(trace.units)} if owner is not None else {}
    channels = ("recorded unit",) if column_of else trace.channels
    pieces = {}
    for row, trial in enumerate(origin):
        if trial in data and name in data[trial].signals:
            samples = data[trial].signals[name][
                : int((spans[row, 1] - spans[row, 0]) * trace.rate + 1e-6) + 1
            ]
            if owner is None or not column_of:
                pieces[row] = samples
            elif owner[row] in column_of:
                pieces[row] = samples[:, column_of[owner[row]], None]
    check_signal_size(sum(piece.size for piece in pieces.values()))
    values = np.concatenate([np.empty((0, len(channels)), dtype=np.float32), *pieces.values()])
    times = np.concatenate(
        [np.empty(0), *(spans[row, 0] + np.arange(len(piece)) / trace.rate for row, piece in pieces.items())]
    )
    if not (taken := ~np.isnan(values).all(axis=1)).all():
        values, times = values[taken], times[taken]
    return Signal(values, times, trace.rate, trace.unit, channels, trace.description)

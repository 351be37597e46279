"""Joins the electrode to running circuits: what to probe in a block, and what that gives trial by trial."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.block import Output, Probe
from visuomotor.circuits.blueprint import MAIN_CLOCK
from visuomotor.circuits.circuit import Circuit, Observable, Population
from visuomotor.circuits.names import Names
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.seeds import generator
from visuomotor.recordings.electrode import Electrode, Trace, TrialData, check_signal_size
from visuomotor.recordings.epochs import TIME_TOLERANCE, Epoch, index_at
from visuomotor.recordings.placement import Cells, placed_units
from visuomotor.recordings.recording import Recording

# How often a rate cell is read to turn it into a Poisson train, in seconds.
RATE_SAMPLING = 0.002
MOST_UNIT_SECONDS = 20_000_000


class _Reading(NamedTuple):
    """A weighted sum of variables of some cells, sampled every `period`.

    A signal's samples count from the trial's start. Those `for_spikes` count from the block's, if that is
    later, so that no part of a stretch goes without spikes.
    """

    circuit: str
    weights: Mapping[str, float]
    cells: NDArray[np.intp]
    period: float
    mean: bool = False
    for_spikes: bool = False


class _Sources(NamedTuple):
    """The cells of one population that the electrode hears, and the source number of each."""

    circuit: str
    population: Population
    cells: NDArray[np.intp]
    numbers: NDArray[np.int32]


class Recorder:
    """For each block, pass `probes` to the simulator and its output to `cut`; then call `recording`.

    Both take the block's trials to be recorded, with `start_time` and `stop_time` on the block's clock and
    the row in the whole experiment's trial table as their index.
    """

    def __init__(self, electrode: Electrode, circuits: Sequence[Circuit]) -> None:
        self.electrode = electrode
        self._steps = {circuit.name: circuit.blueprint().clocks[MAIN_CLOCK] for circuit in circuits}
        self._circuits = {circuit.name: circuit for circuit in circuits}
        self._populations = Names("population", {circuit.name: circuit.populations() for circuit in circuits})
        chosen = [*map(self._populations.shortest, electrode.parameters.populations)] or [*self._populations][
            :1
        ]
        if len(set(chosen)) < len(chosen) and electrode.parameters.counts:
            raise InputError("electrode.populations names a population twice.")
        self.units = placed_units(
            electrode.parameters,
            {name: self._cells(name) for name in chosen},
            electrode.seed,
            electrode.depths,
        )
        if len(self.units):
            described = [
                self._columns(name, cells) for name, cells in self.units.groupby("population")["cell"]
            ]
            self.units = self.units.join(pd.concat(described))
        self._sources = {
            name: self._heard(name, rows) for name, rows in self.units.groupby("population").indices.items()
        }
        self._readings = {
            f"rate of {name}": self._rate(name, sources.cells, RATE_SAMPLING)._replace(for_spikes=True)
            for name, sources in self._sources.items()
            if sources.population.rate
        }
        self.traces: dict[str, Trace] = {}
        observables = Names("signal", {circuit.name: circuit.observables() for circuit in circuits})
        for name in electrode.parameters.signals:
            if name in observables:
                self._trace_observable(name, observables.owner(name)[0], observables[name])
            elif name in self._populations and self._populations[name].rate:
                self._trace_population(self._populations.shortest(name))
            else:
                rates = [name for name, each in self._populations.items() if each.rate]
                raise unknown("signal", name, [*observables, *rates])

    def _population(self, name: str) -> tuple[str, Population]:
        return self._populations.owner(name)[0], self._populations[name]

    def _cells(self, name: str) -> Cells:
        (circuit, own), population = self._populations.owner(name), self._populations[name]
        fields = partial(self._circuits[circuit].fields, own)
        return Cells((circuit, population.group, population.rate), population.cells, fields)

    def _columns(self, name: str, cells: pd.Series) -> pd.DataFrame:
        circuit, own = self._populations.owner(name)
        columns = self._circuits[circuit].cell_columns(own)
        return pd.DataFrame({column: values[cells] for column, values in columns.items()}, cells.index)

    def _heard(self, name: str, rows: NDArray[np.intp]) -> _Sources:
        circuit, population = self._population(name)
        cells = self.units["cell"].to_numpy()[rows]
        if self.electrode.parameters.contamination:
            cells, rows = (
                np.r_[cells, (cells + 1) % len(population.cells)],
                np.r_[rows, rows + len(self.units)],
            )
        return _Sources(circuit, population, np.asarray(population.cells)[cells], rows.astype(np.int32))

    def _on_grid(self, circuit: str, period: float) -> float:
        return max(1, round(period / self._steps[circuit])) * self._steps[circuit]

    def _rate(self, name: str, cells: NDArray[np.intp], period: float) -> _Reading:
        circuit, population = self._population(name)
        weights = {f"{population.group}.{population.rate}": population.rate_hz}
        return _Reading(circuit, weights, cells, self._on_grid(circuit, period))

    def _trace_population(self, name: str) -> None:
        """The population's recorded units if it has any, else its cells up to the channel limit."""
        population = self._populations[name]
        own = self.units[self.units["population"] == name]
        drawn = generator(self.electrode.seed, "channels", name).permutation(len(population.cells))
        cells = own["cell"].to_numpy() if len(own) else np.sort(drawn[: self.electrode.parameters.channels])
        reading = self._rate(
            name, np.asarray(population.cells)[cells], 1 / self.electrode.parameters.signal_rate
        )
        channels = tuple(f"unit {unit}" for unit in own["unit"]) or tuple(f"cell {cell}" for cell in cells)
        self._readings[name] = reading
        self.traces[name] = Trace(
            "Hz", population.description, channels, 1 / reading.period, tuple(own.index)
        )

    def _trace_observable(self, name: str, circuit: str, observable: Observable) -> None:
        cell_of_unit = {
            int(unit): cell
            for sources in self._sources.values()
            if (sources.circuit, sources.population.group) == (circuit, observable.group)
            and not observable.mean_over
            for unit, cell in zip(sources.numbers, sources.cells, strict=True)
            if unit < len(self.units)
        }
        units = tuple(sorted(cell_of_unit))
        cells = np.array(observable.mean_over or [cell_of_unit[unit] for unit in units], dtype=np.intp)
        if not len(cells):
            raise InputError(f"The signal '{name}' needs recorded units in the group '{observable.group}'.")
        weights = {
            f"{observable.group}.{variable}": weight for variable, weight in observable.weights.items()
        }
        period = self._on_grid(circuit, 1 / self.electrode.parameters.signal_rate)
        self._readings[name] = _Reading(circuit, weights, cells, period, mean=not units)
        channels = tuple(f"unit {unit}" for unit in units) or (name,)
        self.traces[name] = Trace(observable.unit, observable.description, channels, 1 / period, units)

    def hears(self, circuit: Circuit) -> bool:
        listeners: list[_Sources | _Reading] = [*self._sources.values(), *self._readings.values()]
        return circuit.name in {each.circuit for each in listeners}

    def check_size(self, seconds: float) -> None:
        """Refuse, before the run, spikes and signals that would not fit."""
        if seconds * len(self.units) > MOST_UNIT_SECONDS:
            raise InputError(
                f"{len(self.units):,} units for {seconds:,.0f} s exceed the limit of {MOST_UNIT_SECONDS:,} "
                "unit-seconds. Record fewer units or trials."
            )
        check_signal_size(seconds * sum(trace.rate * len(trace.channels) for trace in self.traces.values()))

    def probes(self, circuit: Circuit, trials: pd.DataFrame) -> dict[str, Probe]:
        probes: dict[str, Probe] = {}
        for label, reading in self._readings.items():
            if reading.circuit == circuit.name:
                times = np.concatenate([np.empty(0), *_sample_times(trials, reading)])
                times = times[times > -TIME_TOLERANCE]
                probes |= {f"{label}: {name}": Probe(name, times, reading.cells) for name in reading.weights}
        return probes

    def cut(self, circuit: Circuit, trials: pd.DataFrame, output: Output) -> dict[int, TrialData]:
        """Each trial's data by its index, as far as the run went. Trials that it never reached have none."""
        samples = {
            label: _samples(label, reading, trials, output)
            for label, reading in self._readings.items()
            if reading.circuit == circuit.name
        }
        starts, stops = Epoch().bounds(trials)
        spans = np.column_stack([starts, stops]).clip(0, output.duration) - starts[:, None]
        data = {
            row: TrialData(
                signals={name: samples[name][place] for name in self.traces if name in samples},
                spans={circuit.name: ((first, last),)},
            )
            for place, (row, (first, last)) in enumerate(zip(trials.index, spans.tolist(), strict=True))
        }
        for name, sources in self._sources.items():
            if sources.circuit != circuit.name:
                continue
            if sources.population.rate:
                period = self._readings[f"rate of {name}"].period
                for row, rates, (first, length) in zip(
                    trials.index, samples[f"rate of {name}"], spans, strict=True
                ):
                    # Each stretch of a trial has a stream of its own.
                    rng = generator(
                        self.electrode.seed, "poisson", name, row, *filter(None, [round(first / period)])
                    )
                    data[row] += _poisson_spikes(rates, period, first, length, sources.numbers, rng)
            else:
                numbers, times = _heard_spikes(output, sources, len(self.units))
                for row, start, first, last in zip(
                    trials.index, starts, *index_at(times, [starts, stops]), strict=True
                ):
                    data[row] += TrialData(numbers[first:last], times[first:last] - start)
        reached = trials.index[spans[:, 1] > spans[:, 0] + TIME_TOLERANCE]
        return {row: data[row] for row in reached}

    def recording(
        self,
        trials: pd.DataFrame,
        data: Mapping[int, TrialData],
        own_trials: Sequence[NDArray[np.intp]] | None = None,
    ) -> Recording:
        """`trials` is the whole experiment's table, on any clocks; they are laid end to end."""
        if own_trials is None and self.electrode.parameters.own_trials:
            raise InputError(
                "This protocol cannot give each unit its own trials: unset electrode.own_trials."
            )
        circuits = [self._sources[name].circuit for name in self.units["population"]]
        recording = self.electrode.record(trials, self.units, circuits, data, self.traces, own_trials)
        on_grid = [self._steps[each.circuit] for each in self._sources.values() if not each.population.rate]
        return replace(recording, resolution=max(on_grid, default=None))


def _sample_times(trials: pd.DataFrame, reading: _Reading) -> list[NDArray[np.float64]]:
    (starts, stops), period = Epoch().bounds(trials), reading.period
    spans = zip(starts.clip(min=0) if reading.for_spikes else starts, stops, strict=True)
    return [start + period * np.arange(np.ceil(round((stop - start) / period, 6))) for start, stop in spans]


def _samples(
    label: str, reading: _Reading, trials: pd.DataFrame, output: Output
) -> list[NDArray[np.float32]]:
    values: Any = sum(weight * output.probes[f"{label}: {name}"] for name, weight in reading.weights.items())
    values = values.mean(axis=1, keepdims=True) if reading.mean else values
    times = _sample_times(trials, reading)
    missed = [int((each <= -TIME_TOLERANCE).sum()) for each in times]
    ends = np.cumsum([len(each) - count for each, count in zip(times, missed, strict=True)], dtype=int)
    return [
        np.pad(own, ((count, 0), (0, 0)), constant_values=np.nan) if count else own
        for own, count in zip(np.split(values.astype(np.float32), ends), missed, strict=False)
    ]


def _heard_spikes(
    output: Output, sources: _Sources, units: int
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Source numbers and times, in order of time. One cell can be both a unit and another's neighbour."""
    cells, times = output.spikes[sources.population.group]
    number_of = np.full((2, max(cells.max(initial=0), sources.cells.max()) + 1), -1, dtype=np.int32)
    number_of[sources.numbers // units, sources.cells] = sources.numbers
    heard = np.flatnonzero(number_of.max(axis=0)[cells] >= 0)
    numbers = number_of.T[cells[heard]].ravel()
    return numbers[numbers >= 0], np.repeat(times[heard], 2)[numbers >= 0]


def _poisson_spikes(
    rates: NDArray[np.float32],
    period: float,
    first: float,
    length: float,
    numbers: NDArray[np.int32],
    rng: np.random.Generator,
) -> TrialData:
    counts = rng.poisson(np.fmax(rates, 0) * period)
    sample, column = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), counts.shape[1])
    times = first + (sample + rng.random(len(sample))) * period
    return TrialData(numbers[column][times < length], times[times < length])

"""Runs blocks of circuits under the electrode and the perturbations."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.block import Block, Change, Output
from visuomotor.circuits.circuit import Circuit, Population
from visuomotor.circuits.engine.instruments import DRIVE, GAIN
from visuomotor.circuits.engine.live_run import LiveRun
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.names import Names
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.seeds import generator
from visuomotor.core.units import unit_named
from visuomotor.protocols.recorder import Recorder
from visuomotor.protocols.runner.perturbation import Perturbation
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.recordings.electrode import Electrode, TrialData
from visuomotor.recordings.epochs import Epoch, index_at
from visuomotor.recordings.recording import Recording, merge_intervals

# Trial data by the row of the trial in the whole experiment's table.
Recorded = dict[int, TrialData]


class _Target(NamedTuple):
    """The cells of one group on which the perturbation of this trial column acts. `drive` is in SI units."""

    column: str
    variables: tuple[str, str | None]
    cells: NDArray[np.intp]
    gain: float
    drive: float


class Experiment:
    """Circuits with the electrode in place and the perturbations ready. `rig.experiment` makes one.

    Mark the trials, `run` or `start` each block, and make the `recording`. A block takes the trials that it
    overlaps, with their events on its own clock and their rows in the whole table as the index. A trial may
    start before the block or stop after it, so several circuits can work one after another in a trial: add
    up the data that they give. An event that has not happened yet is NaN.

    traces: the signals that will be stored. A protocol adds its own here, and their samples to the data.
    """

    def __init__(
        self, protocol: Protocol, circuits: Sequence[Circuit], electrode: Electrode, seed: int
    ) -> None:
        self.epochs, self.perturbations, self.seed = protocol.epochs, protocol.perturbations(), seed
        self._recorder = Recorder(electrode, circuits)
        self.traces = self._recorder.traces
        self._targets: dict[str, list[_Target]] = {circuit.name: [] for circuit in circuits}
        for column, perturbation in self.perturbations.items():
            if perturbation.epoch is not None and perturbation.epoch not in self.epochs:
                raise unknown("epoch", perturbation.epoch, self.epochs)
            self._aim(column, perturbation, {circuit.name: circuit for circuit in circuits})

    def _aim(self, column: str, perturbation: Perturbation, circuits: Mapping[str, Circuit]) -> None:
        populations = Names("population", {name: each.populations() for name, each in circuits.items()})
        chosen: dict[tuple[str, tuple[str, str | None], float], list[NDArray[np.intp]]] = {}
        for name in perturbation.populations:
            (circuit, own), population = populations.owner(name), populations[name]
            variables = _variables(circuits[circuit], name, population, perturbation)
            fields = partial(circuits[circuit].fields, own)
            cells = np.asarray(population.cells)[perturbation.in_place(name, len(population.cells), fields)]
            drive = perturbation.drive * unit_named(population.drive_unit).in_si
            chosen.setdefault((circuit, variables, drive), []).append(cells)
        for (circuit, variables, drive), found in chosen.items():
            cells = np.unique(np.concatenate(found))
            # A smaller share is a part of a larger one.
            cells = generator(self.seed, "perturbed cells", column, variables[0]).permutation(cells)
            if not (count := round(perturbation.cells * len(cells))) and perturbation.cells:
                raise InputError(
                    f"A share of {perturbation.cells:g} of {len(cells)} cells is no cell at all."
                )
            self._targets[circuit].append(_Target(column, variables, cells[:count], perturbation.gain, drive))

    @property
    def units(self) -> pd.DataFrame:
        return self._recorder.units

    def touches(self, circuit: Circuit) -> bool:
        """Whether it is recorded or perturbed. If not, its blocks may run without the experiment."""
        return bool(self._targets[circuit.name]) or self._recorder.hears(circuit)

    def check_size(self, seconds: float) -> None:
        """Refuse, before the run, so many recorded seconds that their spikes or signals would not fit."""
        self._recorder.check_size(seconds)

    def prepared(self, circuit: Circuit, block: Block, trials: pd.DataFrame, record: bool = True) -> Block:
        """The block with the perturbations' changes and the electrode's probes. `run` and `start` call it."""
        recorded = self._recorder.probes(circuit, _within(trials, block.duration)) if record else {}
        changes = [*block.changes, *self._changes(circuit, trials)]
        return replace(block, changes=changes, probes={**block.probes, **recorded})

    def recorded(self, circuit: Circuit, block: Block, trials: pd.DataFrame, output: Output) -> Recorded:
        """What the electrode got from a `prepared` block, for each trial that it reached."""
        data = self._recorder.cut(circuit, _within(trials, block.duration), output)
        for column in dict.fromkeys(each.column for each in self._targets[circuit.name]):
            if self.perturbations[column].epoch:
                treated = trials[trials[column] & trials.index.isin(list(data))]
                windows = (
                    self.perturbations[column].windows(treated, self.epochs)
                    - treated[["start_time"]].to_numpy()
                )
                for row, window in zip(treated.index, windows.tolist(), strict=True):
                    data[row] += TrialData(perturbed=((column, *data[row].spans[circuit.name][0], *window),))
        return data

    def run(self, simulator: Simulator, block: Block, trials: pd.DataFrame) -> tuple[Output, Recorded]:
        output = simulator.run(self.prepared(simulator.circuit, block, trials))
        return output, self.recorded(simulator.circuit, block, trials, output)

    @contextmanager
    def start(
        self, simulator: Simulator, block: Block, trials: pd.DataFrame
    ) -> Iterator[tuple[LiveRun, Recorded]]:
        """Like `run`, for a loop that Python closes. The data are filled in as the `with` statement ends."""
        data: Recorded = {}
        with simulator.start(self.prepared(simulator.circuit, block, trials)) as run:
            yield run, data
        data |= self.recorded(simulator.circuit, block, trials, run.output)

    def recording(
        self,
        trials: pd.DataFrame,
        data: Mapping[int, TrialData],
        own_trials: Sequence[NDArray[np.intp]] | None = None,
    ) -> Recording:
        """`trials` is the whole table, with the events as they came out. Data past a trial's stop are cut."""
        self._check_timing(trials.reset_index(drop=True), data)
        return self._recorder.recording(trials, data, own_trials)

    def _changes(self, circuit: Circuit, trials: pd.DataFrame) -> list[Change]:
        """Where perturbations overlap, their gains multiply and their drives add up."""
        changes = []
        targets = self._targets[circuit.name]
        for variables in dict.fromkeys(each.variables for each in targets):
            own = [each for each in targets if each.variables == variables]
            switches = [self._switches(each.column, trials) for each in own]
            # The block may carry on from a state in which a perturbation was on.
            times = np.unique(np.concatenate([[0.0], *switches]))
            cells = np.unique(np.concatenate([each.cells for each in own]))
            gain, drive = np.ones((len(times), len(cells))), np.zeros((len(times), len(cells)))
            for target, edges in zip(own, switches, strict=True):
                acting = np.ix_(index_at(edges, times + 1e-6) % 2 == 1, np.isin(cells, target.cells))
                gain[acting] *= target.gain
                drive[acting] += target.drive
            pairs = zip(variables, (gain, drive), strict=True)
            changes += [Change(variable, times, values, cells) for variable, values in pairs if variable]
        return changes

    def _switches(self, column: str, trials: pd.DataFrame) -> NDArray[np.float64]:
        """On, off, on, off and so on."""
        if column not in trials:
            raise InputError(f"The trials lack the column '{column}'. Pass them through rig.marked first.")
        windows = self.perturbations[column].windows(trials[trials[column]], self.epochs).clip(min=0)
        return merge_intervals(windows[windows[:, 1] > windows[:, 0]]).ravel()

    def _check_timing(self, trials: pd.DataFrame, data: Mapping[int, TrialData]) -> None:
        """An epoch can hang on an event that behaviour decides, but cannot begin or end before it."""
        starts, stops = Epoch().bounds(trials)
        final = {
            column: each.windows(trials, self.epochs) - starts[:, None]
            for column, each in self.perturbations.items()
            if each.epoch
        }
        for row, each in data.items():
            for column, first, last, *applied in each.perturbed:
                acted, asked = (
                    np.clip(w, first, min(last, stops[row] - starts[row]))
                    for w in (applied, final[column][row])
                )
                if (np.ptp(acted) > 1e-6 or np.ptp(asked) > 1e-6) and np.abs(acted - asked).max() > 0.011:
                    name = self.perturbations[column].epoch or ""
                    raise InputError(
                        f"The epoch {name}, {self.epochs[name]}, is not known ahead, so it cannot "
                        "time a perturbation. Choose another epoch, or the whole trial."
                    )


def _within(trials: pd.DataFrame, duration: float) -> pd.DataFrame:
    return trials.assign(stop_time=np.minimum(trials["stop_time"], duration))[trials["start_time"] < duration]


def _variables(
    circuit: Circuit, name: str, population: Population, perturbation: Perturbation
) -> tuple[str, str | None]:
    """Those that hold the population's gain and drive."""
    group = population.group
    if circuit.blueprint()[group].has_gain:
        return f"{group}.gain", f"{group}.drive"
    if perturbation.drive and not population.input:
        raise InputError(
            f"'{name}' cannot be driven: name the variable that a drive adds to, as its `input`."
        )
    if perturbation.gain > 1 and not population.rate:
        raise InputError(
            f"A gain above 1 cannot add spikes to '{name}'. Use a drive, or declare `gain` and `drive` "
            "in its equations."
        )
    return f"{group}.{GAIN}", f"{group}.{DRIVE}" if population.input else None

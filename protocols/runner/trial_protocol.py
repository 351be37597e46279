"""Open-loop experiments: trials that are drawn beforehand, and inputs that follow from each trial."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.block import Block, Change, Input
from visuomotor.circuits.blueprint import MAIN_CLOCK
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.core.errors import InputError
from visuomotor.core.parameters import SeededParameters, param
from visuomotor.protocols.runner.checks import check_circuit, check_trials
from visuomotor.protocols.runner.experiment import Experiment, Recorded
from visuomotor.protocols.runner.perturbation import PerturbableParameters
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import Outcome, Rig
from visuomotor.protocols.runner.trial_tables import check_run_size
from visuomotor.recordings.assembly import shifted
from visuomotor.recordings.epochs import event_names
from visuomotor.recordings.recording import Recording

MOST_TRIALS = 100_000


class TrialParameters(PerturbableParameters):
    repeats: int = param(10, "Trials a condition", range=(1, 10_000))


class Performed(NamedTuple):
    """The trials with their events and outcomes as they came out, their data, and arrays to keep."""

    trials: pd.DataFrame
    data: Recorded
    arrays: Mapping[str, NDArray[Any]] = {}


def shuffled_conditions(
    levels: Mapping[str, Sequence[Any]], repeats: int, rng: np.random.Generator
) -> pd.DataFrame:
    """A trial table with every combination of the levels `repeats` times, in random order.

    Args:
        levels: For each column, the values that it takes.
        repeats: Trials of each combination.
        rng: The generator that `trials` was given.
    """
    for name, values in levels.items():
        if len(set(values)) != len(values) or not len(values):
            raise InputError(
                f"The levels of {name} must be one or more different values, not {list(values)}."
            )
    grid = pd.MultiIndex.from_product(list(levels.values()), names=list(levels)).to_frame(index=False)
    return grid.iloc[rng.permutation(len(grid) * repeats) % len(grid)].reset_index(drop=True)


class PlannedProtocol(Protocol):
    """An experiment whose trials are drawn beforehand. Subclasses give `trials` and `perform`."""

    Parameters: ClassVar[type[SeededParameters]] = TrialParameters

    @abstractmethod
    def trials(self, repeats: int, rng: np.random.Generator) -> pd.DataFrame:
        """A row a trial: its conditions, and `stop_time` and other events in seconds from its start."""

    @abstractmethod
    def perform(self, rig: Rig, experiment: Experiment, trials: pd.DataFrame) -> Performed:
        """Run the prepared trials through `experiment`."""

    def run(self, rig: Rig) -> Recording:
        name = type(self).__name__
        if not self.circuits:
            raise InputError(f"{name} names no circuit. Add a line such as: circuits = (MyCircuit,)")
        if not isinstance(self.parameters, TrialParameters):
            raise InputError(f"{name}.Parameters must extend vm.TrialProtocol.Parameters.")
        electrode = rig.electrode.parameters
        repeats = self.parameters.repeats * (electrode.pool if electrode.own_trials else 1)
        return self.record(rig, self.trials(repeats, rig.rng("trials")))

    def record(
        self, rig: Rig, trials: pd.DataFrame, own_trials: Sequence[NDArray[np.intp]] | None = None
    ) -> Recording:
        """own_trials: each unit's rows of `trials`, where they are not for the electrode to draw."""
        circuits = self.simulated(rig)
        check_circuit(circuits[0])
        trials = self.prepared(rig, circuits[0], trials)
        experiment = rig.experiment(circuits)
        experiment.check_size(trials["stop_time"].sum())
        if own_trials is not None:
            # A site, or a search for responsive cells, can change the number of units.
            own_trials = list(islice(cycle(own_trials), len(experiment.units)))
        elif rig.electrode.parameters.own_trials:
            by = [*self.conditions, *self.perturbations()]
            own_trials = rig.electrode.draw_own_trials(trials, by, len(experiment.units))
        trials, data, arrays = self.perform(rig, experiment, trials)
        return replace(experiment.recording(trials, data, own_trials), arrays=dict(arrays))

    def prepared(self, rig: Rig, circuit: Circuit, trials: pd.DataFrame) -> pd.DataFrame:
        """The trials with their events on the circuit's time grid, and the perturbed ones marked."""
        check_trials(self, trials)
        check_run_size(len(trials), "trials", MOST_TRIALS)
        dt = circuit.blueprint().clocks[MAIN_CLOCK]
        trials = trials.assign(start_time=0.0).reset_index(drop=True)
        events = [f"{event}_time" for event in event_names(trials)]
        trials[events] = (trials[events] / dt).round() * dt
        first = ["start_time", "stop_time"]
        trials = trials[[*first, *trials.columns.drop(first)]]
        return rig.marked(trials)


class TrialProtocol(PlannedProtocol):
    """An experiment whose inputs are known ahead. Subclasses give `trials`, and `inputs` for the ports.

    The ports are those of the first circuit, which may be a system with loops of its own.

    Its `Parameters` bring `repeats` and `perturbation`.

    Attributes:
        input_period: Seconds between the samples of the inputs.
        settling: Unrecorded seconds before each trial, in which the inputs are asked for at negative times.
        trials_per_block: Trials that run one after another, each from the state in which the last one ended.
    """

    input_period: ClassVar[float] = 0.01
    settling: ClassVar[float] = 0.3
    trials_per_block: ClassVar[int] = 9

    @abstractmethod
    def inputs(self, trial: Mapping[str, Any], times: NDArray[np.float64]) -> Mapping[str, ArrayLike]:
        """For each port, its values in SI units at these times from the trial's start.

        Give one number for the whole trial, one for each time, or an array of times × cells.
        """

    def perform(self, rig: Rig, experiment: Experiment, trials: pd.DataFrame) -> Performed:
        return Performed(trials, self.simulate(rig, experiment, self.simulated(rig)[0], trials))

    def simulate(self, rig: Rig, experiment: Experiment, circuit: Circuit, trials: pd.DataFrame) -> Recorded:
        """What the electrode gets from this circuit in each trial."""
        simulator = rig.simulator(circuit)
        blocks = self.each_block(rig, simulator, trials, lambda *given: experiment.run(simulator, *given)[1])
        return {row: data for block in blocks for row, data in block.items()}

    def each_block(
        self,
        rig: Rig,
        simulator: Simulator,
        trials: pd.DataFrame,
        run: Callable[[Block, pd.DataFrame], Outcome],
    ) -> list[Outcome]:
        """What `run` makes of each block, given with its trials on the block's clock."""
        drift = simulator.circuit.drift(len(trials), rig.rng("drift"))

        def run_block(first: int) -> Outcome:
            rows = trials.iloc[first : first + self.trials_per_block]
            placed, inputs = self.block_inputs(rows)
            onsets = placed["start_time"].to_numpy() - self.settling
            changes = [Change(name, onsets, values[rows.index]) for name, values in drift.items()]
            block = Block(placed["stop_time"].max(), rig.seed("noise", first), inputs, changes)
            return run(block, placed)

        return rig.map(run_block, range(0, len(trials), self.trials_per_block), simulator)

    def block_inputs(self, trials: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Input]]:
        """The trials placed one after another on a block's clock, and the inputs through all of them."""
        lead = round(self.settling / self.input_period)
        samples = lead + np.ceil((trials["stop_time"].to_numpy() / self.input_period).round(6)).astype(int)
        starts = (np.cumsum(samples) - samples + lead) * self.input_period
        pieces = [
            self._trial_inputs(trial, (np.arange(count) - lead) * self.input_period)
            for trial, count in zip(trials.to_dict("records"), samples, strict=True)
        ]
        if any(piece.keys() != pieces[0].keys() for piece in pieces):
            raise InputError(f"{type(self).__name__}.inputs must give the same ports in every trial.")
        times = np.arange(samples.sum()) * self.input_period
        inputs = {port: Input(times, np.concatenate([piece[port] for piece in pieces])) for port in pieces[0]}
        return shifted(trials, starts), inputs

    def _trial_inputs(self, trial: Mapping[str, Any], times: NDArray[np.float64]) -> dict[str, ArrayLike]:
        source, given = f"{type(self).__name__}.inputs", self.inputs(trial, times)
        if not isinstance(given, Mapping):
            raise InputError(f"{source} must return a dict of each port's values.")
        for port, values in given.items():
            if np.shape(values)[:1] not in ((), times.shape):
                raise InputError(
                    f"{source} gives '{port}' the shape {np.shape(values)} for {len(times)} times. "
                    "Give one number, one for each time, or times × cells."
                )
        return {port: each if np.ndim(each) else np.full(len(times), each) for port, each in given.items()}

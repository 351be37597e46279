"""Open-loop experiments: trials that are drawn beforehand, and inputs that follow from each trial."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.block import Input
from visuomotor.circuits.blueprint import MAIN_CLOCK
from visuomotor.circuits.circuit import Circuit
from visuomotor.core.errors import InputError
from visuomotor.core.parameters import SeededParameters, param
from visuomotor.protocols.runner.blocks import TrialBlock, trial_blocks
from visuomotor.protocols.runner.checks import check_circuit, check_trials
from visuomotor.protocols.runner.experiment import Experiment, Recorded
from visuomotor.protocols.runner.perturbation import PerturbableParameters
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_tables import check_run_size
from visuomotor.recordings.electrode import Expendable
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
        data = Expendable(data)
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

        def run(each: TrialBlock) -> Recorded:
            block = replace(each.block, inputs=each.inputs(self._trial_inputs))
            return experiment.run(simulator, block, each.placed)[1]

        blocks = trial_blocks(rig, circuit, trials, self.trials_per_block, self.input_period, self.settling)
        return {row: data for block in rig.map(run, list(blocks), simulator) for row, data in block.items()}

    def _trial_inputs(self, trial: Mapping[str, Any], times: NDArray[np.float64]) -> dict[str, Input]:
        source, given = f"{type(self).__name__}.inputs", self.inputs(trial, times)
        if not isinstance(given, Mapping):
            raise InputError(f"{source} must return a dict of each port's values.")
        for port, values in given.items():
            if np.shape(values)[:1] not in ((), times.shape):
                raise InputError(
                    f"{source} gives '{port}' the shape {np.shape(values)} for {len(times)} times. "
                    "Give one number, one for each time, or times × cells."
                )
        return {
            port: Input(times, each if np.ndim(each) else np.full(len(times), each))
            for port, each in given.items()
        }

"""The clock of one trial, on which circuits take turns under the electrode."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pandas as pd

from visuomotor.circuits.block import Block, Output
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.engine.live_run import LiveRun
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.protocols.runner.experiment import Experiment
from visuomotor.recordings.electrode import TrialData

# Seconds in a tick. Events and the samples of movements lie on this grid.
PERIOD = 0.01
EVENTS = ("cue", "saccade_on", "saccade_off", "verged", "plan", "move_on", "move_off", "hand_look")


class Timeline:
    """`now` and `events`, the last of each kind, are ticks. `data` is what the electrode has got so far.

    row: the trial's, in the table. treated: whether each perturbation acts in it, by column.
    """

    def __init__(self, experiment: Experiment, row: int, treated: Mapping[str, bool]) -> None:
        self.experiment, self.row, self.treated = experiment, row, treated
        self.now, self.data = 0, TrialData()
        self.events: dict[str, int] = {}

    def _trial(self, block: Block) -> pd.DataFrame:
        """The trial as far as it is known, on the clock of a block that starts now."""
        ticks = {"start": 0} | dict.fromkeys(EVENTS, np.nan) | self.events
        times = {f"{event}_time": (tick - self.now) * PERIOD for event, tick in ticks.items()}
        return pd.DataFrame({**times, "stop_time": block.duration, **self.treated}, [self.row])

    def stage(self, circuit: Circuit, block: Block) -> tuple[Block, Callable[[Output], None]]:
        """A block that starts now, recorded and perturbed, and the function that is to get its output."""
        if not self.experiment.touches(circuit):
            return block, lambda _: None
        trial = self._trial(block)

        def keep(output: Output) -> None:
            self.data = sum(self.experiment.recorded(circuit, block, trial, output).values(), self.data)

        return self.experiment.prepared(circuit, block, trial), keep

    @contextmanager
    def start(self, simulator: Simulator, block: Block) -> Iterator[LiveRun]:
        """A `stage` that Python steps. It does not move the clock."""
        block, keep = self.stage(simulator.circuit, block)
        with simulator.start(block) as run:
            yield run
        keep(run.output)

    def run(self, simulator: Simulator, block: Block) -> Output:
        with self.start(simulator, block) as run:
            run.complete()
        return run.output

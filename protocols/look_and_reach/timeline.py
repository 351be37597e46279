"""The clock of one trial, on which circuits take turns under the electrode."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pandas as pd

from visuomotor.circuits.block import Block, Output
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

    def trial(self, block: Block) -> pd.DataFrame:
        """The trial as far as it is known, on the clock of a block that starts now."""
        ticks = {"start": 0} | dict.fromkeys(EVENTS, np.nan) | self.events
        times = [block.duration, *((tick - self.now) * PERIOD for tick in ticks.values())]
        trial = pd.DataFrame([times], [self.row], [f"{event}_time" for event in ("stop", *ticks)])
        return trial.assign(**self.treated)

    @contextmanager
    def start(self, simulator: Simulator, block: Block) -> Iterator[LiveRun]:
        """The block from now on, recorded and perturbed. It does not move the clock."""
        with self.experiment.start(simulator, block, self.trial(block)) as (run, recorded):
            yield run
        self.data = sum(recorded.values(), self.data)

    def run(self, simulator: Simulator, block: Block) -> Output:
        with self.start(simulator, block) as run:
            run.complete()
        return run.output

"""Runs a task's trials: with inputs that are known ahead, or in closed loop."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from visuomotor.circuits.block import Output
from visuomotor.core.errors import SimulationError
from visuomotor.protocols.runner.blocks import TrialBlock, trial_blocks
from visuomotor.protocols.runner.experiment import Experiment, Recorded
from visuomotor.protocols.runner.rig import Rig, tracked
from visuomotor.protocols.runner.trial_protocol import Performed, TrialProtocol
from visuomotor.protocols.tasks.casting import Cast
from visuomotor.protocols.tasks.scoring import scored
from visuomotor.protocols.tasks.sensing import PERIOD, Senses
from visuomotor.protocols.tasks.steering import Decisions, Steering
from visuomotor.protocols.world.body import Floats, body_traces

if TYPE_CHECKING:
    from visuomotor.protocols.tasks.protocol import TaskProtocol

# A learner's blocks follow one another, so they are long. The limit bounds the memory of their probes.
TRIALS_A_LEARNERS_BLOCK = 100


class Performance:
    """traced: whether the paths of eyes and hand are kept."""

    def __init__(
        self, protocol: "TaskProtocol", rig: Rig, experiment: Experiment, cast: Cast, traced: bool
    ) -> None:
        self.protocol, self.rig, self.experiment = protocol, rig, experiment
        self.circuit, self.appearance, self.feeds, self.readouts, self.commands = cast
        self.simulator = rig.simulator(self.circuit, stepped=bool(self.commands))
        self.traces = body_traces(1 / PERIOD) if traced else {}
        experiment.traces |= self.traces

    def run(self, trials: pd.DataFrame) -> Performed:
        size = TRIALS_A_LEARNERS_BLOCK if self.circuit.learns else TrialProtocol.trials_per_block
        blocks = list(trial_blocks(self.rig, self.circuit, trials, size, PERIOD, TrialProtocol.settling))
        if self.circuit.learns:
            done = list(tracked(self._in_turn(blocks), self.protocol.name, len(blocks), self.rig.progress))
        else:
            done = self.rig.map(lambda each: self._block(each)[0], blocks, self.simulator)
        columns = pd.concat([each.trials for each in done])
        trials = trials.loc[:, ~trials.columns.str.startswith("_")].assign(**columns)
        data = {row: own for each in done for row, own in each.data.items()}
        return Performed(trials, data, done[0].arrays)

    def _in_turn(self, blocks: Iterable[TrialBlock]) -> Iterable[Performed]:
        state: Mapping[str, Any] = {}
        for each in blocks:
            done, output = self._block(each._replace(block=replace(each.block, state=state)))
            if cause := self.circuit.failure(output.outputs):
                raise SimulationError(
                    f"{self.circuit.name} diverged between trials {each.trials.index[0]} and "
                    f"{each.trials.index[-1]}: {cause}. Try another seed, or fewer trials."
                )
            state = output.state
            yield done

    def _senses(self, trial: Mapping[str, Any], times: Floats, decisions: Decisions | None = None) -> Senses:
        return Senses(self.protocol.timeline(trial, decisions), self.appearance, times)

    def _block(self, each: TrialBlock) -> tuple[Performed, Output]:
        block = replace(each.block, probes=self.readouts.probes(each.placed))
        sensed: list[Senses] = []
        if self.commands:
            rng = np.random.default_rng(self.rig.seed("choices", int(each.trials.index[0])))
            with self.experiment.start(self.simulator, block, each.placed) as (run, data):
                steering, starts = Steering(run, self.feeds, self.commands, rng), each.placed["start_time"]
                for trial, times, start in zip(
                    each.trials.to_dict("records"), each.times, starts, strict=True
                ):
                    sensed.append(steering.trial(partial(self._senses, trial, times), start))
                if not run.is_over:
                    run.advance(block.duration - run.time)
            output = run.output
        else:

            def inputs(trial: Mapping[str, Any], times: Floats) -> Any:
                sensed.append(self._senses(trial, times))
                return self.feeds.inputs(sensed[-1])

            block = replace(block, inputs=each.inputs(inputs))
            output, data = self.experiment.run(self.simulator, block, each.placed)
        timelines = [own.timeline for own in sensed]
        rows = [self.protocol.event_columns(own) | scored(own) for own in timelines]
        columns = pd.DataFrame(rows, each.trials.index)
        if self.readouts.readouts:
            columns = columns.join(
                self.readouts.columns(output, each.placed, [own.places for own in timelines])
            )
        return Performed(columns, self._traced(data, sensed), self.readouts.first_maps(output)), output

    def _traced(self, data: Recorded, sensed: list[Senses]) -> Recorded:
        for row, senses in zip(sorted(data), sensed, strict=True):
            kept = (senses.times > -1e-9) & (senses.times < senses.timeline.stop - 1e-9)
            paths = {name: getattr(senses, name)[kept].astype(np.float32) for name in self.traces}
            data[row] = replace(data[row], signals={**data[row].signals, **paths})
        return data

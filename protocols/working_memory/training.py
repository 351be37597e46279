"""Trains each network in one closed-loop simulation, and records from one of them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from visuomotor.analysis.conditions import TREATMENT
from visuomotor.circuits.block import Block
from visuomotor.circuits.working_memory.model import WorkingMemory
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import derive
from visuomotor.protocols.recorder import Recorder
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.working_memory.parameters import TrainingParameters
from visuomotor.protocols.working_memory.saving import Network, histories, load_networks, stacked
from visuomotor.protocols.working_memory.scores import LEARNED, learned_at
from visuomotor.protocols.working_memory.tasks import Step
from visuomotor.protocols.working_memory.trainer import PARTS, Trainer
from visuomotor.recordings.electrode import TrialData
from visuomotor.recordings.recording import Recording

log = logging.getLogger(__name__)


class Trained(NamedTuple):
    trials: pd.DataFrame
    network: Network
    block: Block | None


class Training:
    """`steps` are all those that a network may go through; `resume` lets a saved one skip those behind it."""

    def __init__(
        self, rig: Rig, parameters: TrainingParameters, steps: Sequence[Step], count: int, resume: bool
    ) -> None:
        self.rig, self.parameters, self.steps, self.resume = rig, parameters, steps, resume
        self.circuit: WorkingMemory = rig.circuit(WorkingMemory)
        self.saved = load_networks(parameters.start_from) if parameters.start_from else []
        self.count = parameters.networks or len(self.saved) or count
        self.recorder = Recorder(rig.electrode, [self.circuit])
        treatments = parameters.lesion, parameters.dopamine, parameters.plasticity
        self.treatments = [each for each in treatments if each.acts]
        self.changes = [
            change
            for each in self.treatments
            for change in each.changes(self.circuit, steps[0].timing.duration)
        ]
        self._check()
        self.views = parameters.objects.itc_rates(rig.seed("objects"))
        self.simulator = rig.simulator(self.circuit, task=PARTS)

    def _check(self) -> None:
        """Refuse what would otherwise fail only after the networks have learned."""
        p = self.parameters
        if 0 < len(self.saved) < self.count:
            raise InputError(f"protocol.networks = {self.count}, but {p.start_from} holds {len(self.saved)}.")
        if p.record.network >= self.count:
            raise InputError(f"protocol.record.network = {p.record.network}: the last is {self.count - 1}.")
        if self.rig.electrode.parameters.own_trials:
            raise InputError("A learning network's trials cannot be dealt out: unset electrode.own_trials.")
        if self.treatments and len({step.timing.duration for step in self.steps}) > 1:
            raise InputError("A lesion or other treatment needs trials of one duration in all steps.")
        if self.saved:
            self.circuit.restored(self.saved[0].arrays)
        for step in self.steps:
            step.timing.ticks(self.circuit.parameters.slow_dt)
        recorded = len(p.record.trials) or min(p.record.early + p.record.late, p.max_trials) * len(self.steps)
        self.recorder.check_size(recorded * max(step.timing.duration for step in self.steps))

    def run(self) -> Recording:
        trained = self.rig.map(self._train, range(self.count), self.simulator)
        trials = pd.concat([each.trials for each in trained], ignore_index=True)
        trials["recorded"] = self.parameters.record.mark(trials)
        networks = [each.network for each in trained]
        self._warn(trials, networks)
        block = trained[self.parameters.record.network].block
        assert block is not None
        recording = self.recorder.recording(trials, self._record(block, trials[trials["recorded"] != "no"]))
        return replace(
            recording,
            units=recording.units.assign(network=self.parameters.record.network),
            arrays=stacked(networks),
            provenance={
                "networks": histories(networks),
                "criteria": {str(step.number): step.timing.criterion for step in self.steps},
            },
        )

    def _train(self, number: int) -> Trained:
        steps, earlier = self.steps, 0
        if self.saved:
            start, earlier = self.circuit.restored(self.saved[number].arrays), self.saved[number].trials
            names = [step.name for step in steps]
            if self.resume and self.saved[number].step in names:
                steps = steps[names.index(self.saved[number].step) :]
        else:
            weights = self.circuit.first_weights(derive(self.circuit.seed, number))
            start = self.circuit.wiring.packed("w", weights)
        trainer = Trainer(self.circuit, steps, self.parameters.max_trials, self.views)
        block = Block(
            trainer.longest_run,
            self.rig.seed("noise", number, earlier),
            changes=self.changes,
            state=start | trainer.state(self.rig.rng("trials", number, earlier)),
            until="trainer.done",
        )
        output = self.simulator.run(block)
        trials, last = trainer.trials(output), trainer.last_step(output)
        outcome = self._outcome(output.state, trials, last)
        trials.insert(4, "network", number)
        if self.treatments:
            during = [trials["trial"].between(*each.trials, inclusive="left") for each in self.treatments]
            trials[TREATMENT] = np.any(during, axis=0)
        network = Network(self.circuit.saved(output.state), earlier + len(trials), last.name, outcome)
        kept = block if number == self.parameters.record.network else None
        return Trained(trials.assign(outcome=outcome), network, kept)

    def _outcome(self, state: dict[str, Any], trials: pd.DataFrame, last: Step) -> str:
        if layers := self.circuit.runaway_layers(state):
            limit = self.circuit.parameters.runaway
            return (
                f"diverged after {len(trials)} trials: the input to {', '.join(layers)} grew past {limit:g}"
            )
        rewarded = trials.loc[trials["step"] == last.number, "rewarded"]
        if learned_at(rewarded, last.timing.criterion) is None:
            return f"no criterion within {len(rewarded)} trials of step {last.number}"
        return LEARNED

    def _record(self, block: Block, trials: pd.DataFrame) -> dict[int, TrialData]:
        """Which trials are the late ones is known only afterwards, so the very same run is made again."""
        probes = self.recorder.probes(self.circuit, trials)
        if trials.empty or not probes:
            return {}
        again = replace(block, duration=trials["stop_time"].max(), probes=probes)
        return self.recorder.cut(self.circuit, trials, self.simulator.run(again))

    def _warn(self, trials: pd.DataFrame, networks: Sequence[Network]) -> None:
        for number, each in enumerate(networks):
            if each.outcome.startswith("diverged"):
                log.warning("Network %d %s.", number, each.outcome)
        lengths = np.bincount(trials["network"], minlength=self.count)
        for start in {each.start for each in self.treatments}:
            if missed := int((lengths <= start).sum()):
                log.warning(
                    "%d of %d networks stopped before trial %d, so were never treated. "
                    "With protocol.stop_at_criterion = false they go on.",
                    *(missed, self.count, start),
                )
        record = self.parameters.record
        if late := [each for each in record.trials if each >= lengths[record.network]]:
            log.warning(
                "Network %d stopped before trial %d, which is not recorded.", record.network, min(late)
            )

"""Trains each network in closed loop, a block for each step of the task, and records from one of them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from visuomotor.circuits.block import Block, Input
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.system import System
from visuomotor.circuits.working_memory.model import WorkingMemory
from visuomotor.circuits.working_memory.saved import SavedForm
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import derive
from visuomotor.protocols.runner.experiment import Recorded
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.working_memory.measures import LEARNED, learned_at
from visuomotor.protocols.working_memory.parameters import TrainingParameters
from visuomotor.protocols.working_memory.saving import Network, histories, load_networks, stacked
from visuomotor.protocols.working_memory.tasks import Step
from visuomotor.protocols.working_memory.trainer import Session
from visuomotor.recordings.recording import Recording

log = logging.getLogger(__name__)


class Trained(NamedTuple):
    """`blocks` holds that of each step, by its number, for the network that is to be recorded."""

    trials: pd.DataFrame
    network: Network
    blocks: dict[int, Block]


def loops_in(circuit: Circuit) -> tuple[str, WorkingMemory]:
    """The loops, which a user may have put into a system, and what their variables' names begin with."""
    waiting = [(f"{circuit.name}.", circuit)]
    for prefix, each in waiting:
        if isinstance(each, WorkingMemory):
            return prefix, each
        if isinstance(each, System):
            waiting += [(f"{prefix}{name}.", member) for name, member in each.members.items()]
    raise InputError(f"'{circuit.name}' must derive from the working-memory circuit, or be a system with it.")


class Training:
    """`steps` are all those that a network may go through; `resume` lets a saved one skip those behind it."""

    def __init__(
        self,
        rig: Rig,
        session: Session,
        parameters: TrainingParameters,
        steps: Sequence[Step],
        count: int,
        resume: bool,
    ) -> None:
        self.rig, self.parameters, self.steps, self.resume = rig, parameters, steps, resume
        self.session, (self.prefix, self.loops) = session, loops_in(session.network)
        self.form, self.experiment = SavedForm(self.loops), rig.experiment([session])
        self.saved = load_networks(parameters.start_from) if parameters.start_from else []
        self.count = parameters.networks or len(self.saved) or count
        self._check()
        self.views = parameters.objects.itc_rates(rig.seed("objects"))
        self.simulator = rig.simulator(session)

    def _check(self) -> None:
        """Refuse what would otherwise fail only after the networks have learned."""
        p = self.parameters
        if 0 < len(self.saved) < self.count:
            raise InputError(f"protocol.networks = {self.count}, but {p.start_from} holds {len(self.saved)}.")
        if p.record.network >= self.count:
            raise InputError(f"protocol.record.network = {p.record.network}: the last is {self.count - 1}.")
        if self.rig.electrode.parameters.own_trials:
            raise InputError("A learning network's trials cannot be dealt out: unset electrode.own_trials.")
        if self.saved:
            self._start(0)
        for step in self.steps:
            step.timing.ticks(self.session.trainer.tick)
        recorded = len(p.record.trials) or min(p.record.early + p.record.late, p.max_trials) * len(self.steps)
        self.experiment.check_size(recorded * max(step.timing.duration for step in self.steps))

    def run(self) -> Recording:
        trained = self.rig.map(self._train, range(self.count), self.simulator)
        trials = pd.concat([each.trials for each in trained], ignore_index=True)
        trials["recorded"] = self.parameters.record.mark(trials)
        networks = [each.network for each in trained]
        self._warn(trials, networks)
        data: Recorded = {}
        for number, block in trained[self.parameters.record.network].blocks.items():
            data |= self._record(block, trials[(trials["recorded"] != "no") & (trials["step"] == number)])
        recording = self.experiment.recording(trials, data)
        return replace(
            recording,
            units=recording.units.assign(network=self.parameters.record.network),
            arrays=stacked(networks),
            provenance={
                "networks": histories(networks),
                "criteria": {str(step.number): step.timing.criterion for step in self.steps},
            },
        )

    def _start(self, number: int) -> dict[str, Any]:
        """A network's own first weights, or its saved state."""
        state: Any = type(self.loops)(self.loops.parameters, derive(self.loops.seed, number)).initial_state()
        state = self.form.restored(self.saved[number].arrays, state) if self.saved else state
        # The simulator has worked out the values that a user's circuit gives as text.
        return {self.prefix + name: values for name, values in state.items() if not isinstance(values, str)}

    def _train(self, number: int) -> Trained:
        p, trainer = self.parameters, self.session.trainer
        steps, earlier = self.steps, self.saved[number].trials if self.saved else 0
        if self.saved and self.resume and self.saved[number].step in (names := [step.name for step in steps]):
            steps = steps[names.index(self.saved[number].step) :]
        possible = pd.DataFrame({"network": number, "step": 0, "trial": range(p.max_trials * len(steps))})
        possible, state, done = self.rig.marked(possible, number), self._start(number), 0
        tables, blocks = [], dict[int, Block]()
        for step, rng in zip(steps, self.rig.rng("trials", number, earlier).spawn(len(steps)), strict=True):
            plan = step.planned(possible.iloc[done : done + p.max_trials])
            goes_on = step is steps[-1] and not p.stop_at_criterion
            criterion = p.max_trials if goes_on else step.timing.criterion
            state |= trainer.state(
                step, self.views, rng, p.max_trials, criterion=criterion, reward_size=p.reward_size
            )
            block = Block(
                plan["stop_time"].iloc[-1] + trainer.tick,
                self.rig.seed("noise", number, earlier + done),
                inputs=self._held_ports(plan),
                state=state,
                until="trainer.done",
            )
            block = self.experiment.prepared(self.session, block, plan, record=False)
            output = self.simulator.run(block)
            responses = trainer.responses(output)
            tables.append(plan.head(len(responses)).join(responses))
            blocks |= {step.number: block} if number == p.record.network else {}
            state, done = dict(output.state), done + len(responses)
            own = {name.removeprefix(self.prefix): values for name, values in state.items()}
            if (outcome := self._outcome(own, responses["rewarded"], step, done)) != LEARNED:
                break
        network = Network(self.form.saved(own), earlier + done, step.name, outcome)
        return Trained(pd.concat(tables).assign(outcome=outcome), network, blocks)

    def _held_ports(self, plan: pd.DataFrame) -> dict[str, Input]:
        inputs = {}
        for port, column in self.parameters.held_ports().items():
            switches = plan[plan[column] != plan[column].shift()]
            inputs[port] = Input(switches["start_time"], switches[[column]])
        return inputs

    def _outcome(self, state: Mapping[str, Any], rewarded: pd.Series, step: Step, trials: int) -> str:
        if layers := self.loops.runaway_layers(state):
            limit = self.loops.parameters.runaway
            return f"diverged after {trials} trials: the input to {', '.join(layers)} grew past {limit:g}"
        if learned_at(rewarded, step.timing.criterion) is None:
            return f"no criterion within {len(rewarded)} trials of step {step.number}"
        return LEARNED

    def _record(self, block: Block, trials: pd.DataFrame) -> Recorded:
        """Which trials are the late ones is known only afterwards, so the very same block is run again."""
        if trials.empty or not (probes := self.experiment.prepared(self.session, block, trials).probes):
            return {}
        again = replace(block, duration=trials["stop_time"].max(), probes=probes)
        return self.experiment.recorded(self.session, again, trials, self.simulator.run(again))

    def _warn(self, trials: pd.DataFrame, networks: Sequence[Network]) -> None:
        for number, each in enumerate(networks):
            if each.outcome.startswith("diverged"):
                log.warning("Network %d %s.", number, each.outcome)
        lengths = np.bincount(trials["network"], minlength=self.count)
        for start in {each.start for each in self.experiment.perturbations.values()}:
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

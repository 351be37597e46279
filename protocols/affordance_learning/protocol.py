"""Agents left alone with the coffee table."""

from visuomotor.circuits.contention_scheduling.model import ContentionScheduling, weight_state
from visuomotor.core.errors import InputError
from visuomotor.core.parameters import param
from visuomotor.protocols.affordance_learning import world
from visuomotor.protocols.affordance_learning.lives import Stretch, life, recording_of
from visuomotor.protocols.runner.perturbation import PerturbableParameters
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_tables import check_run_size
from visuomotor.recordings.recording import Recording

MOST_ATTEMPTS = 10_000_000


class AffordanceParameters(PerturbableParameters):
    networks: int = param(
        100, "Agents, each with fresh weights and a fresh world", range=(1, 100_000), source="setting"
    )
    attempts: int | None = param(
        None,
        "Attempts an agent; unset, 2,000, or 10,000 for the explorer",
        range=(1, 1_000_000),
        source="setting",
    )
    expert: bool = param(
        False, "Give the agents weights that state each action's needs, and no learning", source="setting"
    )
    expert_weight: float = param(0.25, "Expert: weight of each need", range=(0, 10), source="fitted")
    expert_match: float = param(
        0.05, "Expert: match of a thing that meets a role's needs", range=(0, 10), source="fitted"
    )
    patience: int = param(
        5000,
        "Cycles without an attempt after which an agent has stalled",
        range=(1, 100_000),
        source="setting",
    )
    traced_cycles: int = param(
        4000,
        "Cycles for which the first agent's activations are kept",
        range=(1, 1_000_000),
        source="setting",
    )


class AffordanceLearning(Protocol):
    """Agents learn from their own successes and failures which actions a coffee table affords.

    On the table are a mug, a jug of water, a closed bowl of sugar, a teaspoon and a stirrer. An agent has
    two hands, eight actions and no goal. An attempt succeeds if the action's physical needs are met, and
    otherwise changes nothing. A trial is one attempt, and lasts from the one before.
    """

    name = "affordance-learning"
    citation = ContentionScheduling.citation
    circuits = (ContentionScheduling,)
    Parameters = AffordanceParameters
    conditions = ("action",)
    defaults = {"electrode.units": 0}
    quick = {"protocol.networks": 3, "protocol.attempts": 300}

    def run(self, rig: Rig) -> Recording:
        p, circuit = self.parameters, rig.circuit(ContentionScheduling)
        if not isinstance(circuit, ContentionScheduling):
            raise InputError(f"{self.name} runs ContentionScheduling or a subclass, not '{circuit.name}'.")
        attempts = p.attempts or (10_000 if circuit.parameters.explorer else 2000)
        advice = "Lower protocol.networks or protocol.attempts."
        check_run_size(p.networks * attempts, "attempts", MOST_ATTEMPTS, advice)
        experiment, simulator = rig.experiment([circuit]), rig.simulator(circuit, task=world.task(circuit))
        state = world.first_state(circuit)
        if p.expert:
            state |= weight_state(world.expert_weights(p.expert_weight, p.expert_match))

        def live(agent: int) -> list[Stretch]:
            return list(life(rig, experiment, simulator, agent, attempts, state))

        return recording_of(experiment, rig.map(live, range(p.networks), simulator), simulator.dt)

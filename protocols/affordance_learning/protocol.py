"""Agents left alone with the coffee table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from visuomotor.analysis.report.sections import Section
from visuomotor.circuits.block import Block, Output, Probe
from visuomotor.circuits.contention_scheduling.model import (
    ACTIONS,
    ContentionScheduling,
    weight_state,
    weights_in,
)
from visuomotor.core.parameters import SeededParameters, param
from visuomotor.protocols.affordance_learning import world
from visuomotor.protocols.affordance_learning.findings import FINDINGS
from visuomotor.protocols.affordance_learning.measures import summary
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_tables import check_run_size
from visuomotor.recordings.recording import Recording, Signal

MOST_ATTEMPTS = 10_000_000
CHANNELS = {"action activation": tuple(ACTIONS), "object activation": tuple(world.THINGS)}


class AffordanceParameters(SeededParameters):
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
    has_electrode = False
    quick = {"protocol.networks": 3, "protocol.attempts": 300}

    def run(self, rig: Rig) -> Recording:
        p, circuit = self.parameters, rig.circuit(ContentionScheduling)
        attempts = p.attempts or (10_000 if circuit.parameters.explorer else 2000)
        advice = "Lower protocol.networks or protocol.attempts."
        check_run_size(p.networks * attempts, "attempts", MOST_ATTEMPTS, advice)
        simulator = rig.simulator(circuit, task=world.TASK)
        state = world.first_state(attempts)
        if p.expert:
            state |= weight_state(world.expert_weights(p.expert_weight, p.expert_match))
        times = np.arange(p.traced_cycles) * simulator.dt
        probes = {"action activation": Probe("actions.a", times)}
        if circuit.parameters.object_networks:
            probes["object activation"] = Probe("candidates.a", times)

        def live(agent: int) -> Output:
            longest = attempts * p.patience * simulator.dt
            own_probes = {} if agent else probes
            return simulator.run(
                Block(longest, rig.seed("agent", agent), probes=own_probes, state=state, until="world.done")
            )

        lives = rig.map(live, range(p.networks), simulator)
        signals = {
            name: Signal(
                values, times[: len(values)], 1 / simulator.dt, "1", CHANNELS[name], "Activations of agent 0"
            )
            for name, values in lives[0].probes.items()
        }
        arrays = {
            "weights": np.array([weights_in(life.state) for life in lives]),
            "stalled": np.array([life.state["world.attempts_left"][0] > 0 for life in lives]),
        }
        return Recording(trials=_attempts(lives, simulator.dt), signals=signals, arrays=arrays)

    def findings(self) -> Sequence[Finding]:
        return FINDINGS

    def measures(self, recording: Recording) -> dict[str, float]:
        return summary(recording)

    def sections(self, recording: Recording) -> list[Section]:
        from visuomotor.protocols.affordance_learning.figures import sections

        return sections(recording)


def _attempts(lives: Sequence[Output], cycle: float) -> pd.DataFrame:
    """A row an attempt, with the agents one after another on the clock."""
    log = {
        name: np.concatenate([life.logs[f"log.{name}"] for life in lives])
        for name in ("t", "action", "x", "y", "succeeded")
    }
    counts = np.array([len(life.logs["log.t"]) for life in lives])
    agent = np.repeat(np.arange(len(lives)), counts)
    attempt = np.arange(len(agent)) - np.repeat(np.cumsum(counts) - counts, counts)
    cycles = np.rint(log["t"] / cycle).astype(np.int64) + 1
    latency = cycles - np.where(attempt == 0, 0, np.roll(cycles, 1))
    lifetimes = np.array([round(life.duration / cycle) for life in lives])
    stop = cycles + (np.cumsum(lifetimes) - lifetimes)[agent]
    things = pd.Index([*world.THINGS, "nothing"])
    empty_handed = (log["action"] == world.DISCARD) & ~log["succeeded"]
    return pd.DataFrame(
        {
            "start_time": ((stop - latency) * cycle).round(9),
            "stop_time": (stop * cycle).round(9),
            "agent": agent,
            "attempt": attempt + 1,
            "cycle": cycles,
            "latency_cycles": latency,
            "action": pd.Index(list(ACTIONS))[log["action"]],
            "first_argument": things[log["x"]],
            "second_argument": things[np.where(empty_handed, -1, log["y"])],
            "succeeded": log["succeeded"],
        }
    )

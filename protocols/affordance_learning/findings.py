"""Cooper and Glasspool's results. They show single runs, so "typically" is read as "in most agents"."""

from collections.abc import Sequence
from functools import partial
from math import inf
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from visuomotor.analysis.shares import share_interval
from visuomotor.circuits.contention_scheduling.model import ContentionScheduling
from visuomotor.circuits.contention_scheduling.parameters import PAPER
from visuomotor.circuits.contention_scheduling.repertoire import ACTIONS
from visuomotor.protocols.affordance_learning.measures import EARLY, agent_table
from visuomotor.protocols.runner.criteria import under
from visuomotor.protocols.runner.finding import Finding

MOST = (0.5, 1.0)
LEARNING_TIME = (100, 150)

_circuit = partial(under, f"circuit.{ContentionScheduling.name}")
LEARNER: dict[str, Any] = {}
WEAK_COMPETITION = _circuit(self_activation=0.5, lateral_inhibition=0.5)
EXPERT = WEAK_COMPETITION | {"protocol.expert": True}
STRONG_INHIBITION = _circuit(inhibition=500)
OBJECT_NETWORKS = _circuit(object_networks=True)
EXPLORER = _circuit(explorer=True)
# The cycles of the attempts that the paper's figures list.
LISTED = {
    "early": (32, 50, 58, 105, 126, 160, 187, 200, 217, 243),
    "late": (2978, 2989, 3001, 3010, 3022, 3031, 3043, 3053),
    "expert": (38, 88, 133, 144, 188, 211, 252, 272),
    "inhibition": (34868, 34889, 34908, 34924, 34930, 34947, 34972, 34992, 34995),
    "networks": (4131, 4139, 4144, 4150, 4158, 4164, 4167, 4173, 4178),
}


def _mean_gap(cycles: Sequence[int]) -> float:
    return round(float(np.diff(cycles).mean()), 1)


def _gap_interval(cycles: Sequence[int]) -> tuple[float, float]:
    """The 95% t interval of the mean gap."""
    gaps = np.diff(cycles)
    margin = stdtrit(len(gaps) - 1, 0.975) * gaps.std(ddof=1) / len(gaps) ** 0.5
    return float(gaps.mean() - margin), float(gaps.mean() + margin)


def _only(agents: pd.DataFrame, one: str, other: str) -> pd.Series:
    return agents[one] & agents[other] & (agents["actions"] == 2)


def _one_pair(agents: pd.DataFrame) -> pd.Series:
    return _only(agents, "pickup", "discard") | _only(agents, "open", "close")


def _rarer_pair(agents: pd.DataFrame) -> float:
    lids = _only(agents, "open", "close")[_one_pair(agents)].mean()
    return min(lids, 1 - lids)


def _pickers(agents: pd.DataFrame) -> pd.DataFrame:
    return agents[agents["pickup"]]


def _all_actions(agents: pd.DataFrame) -> pd.Series:
    return agents["actions"] == len(ACTIONS)


FINDINGS = (
    Finding(
        name="first_attempts",
        claim="Before learning most attempts fail: share of the first ten that succeed.",
        published=0.1,
        source=PAPER,
        role="predicted",
        accept=share_interval(1, 10),
        measure=lambda run: agent_table(run)["early_success"].mean(),
    ),
    Finding(
        name="learning_time",
        claim="Learning is quick: median attempts before the first 50 successes in a row.",
        published="100 to 150",
        source=PAPER,
        role="fitted",
        accept=LEARNING_TIME,
        measure=lambda run: agent_table(run)["learning_time"].median(),
        cause="Agents differ severalfold in their learning time, so the median of 100 varies widely by seed.",
    ),
    Finding(
        name="error_free",
        claim="Learned behaviour is free of errors: share of late attempts that succeed.",
        published="error-free",
        source=PAPER,
        role="predicted",
        accept=(0.99, 1),
        measure=lambda run: agent_table(run)["late_success"].mean(),
    ),
    Finding(
        name="two_actions",
        claim="Two complementary actions remain: share of agents with just such a pair.",
        published="typically",
        source=PAPER,
        role="predicted",
        accept=MOST,
        measure=lambda run: _one_pair(agent_table(run)).mean(),
    ),
    Finding(
        name="pair_varies",
        claim="The pair differs between runs: share of those agents that have the rarer pair.",
        published="either pair",
        source=PAPER,
        role="predicted",
        accept=(0.05, 0.5),
        measure=lambda run: _rarer_pair(agent_table(run)),
        cause="A first pickup succeeds with any object and hand, while open and close each fit one object in "
        "five, so pickup and discard nearly always take hold first. A shallower activation function gives "
        "more agents with open and close, but they then learn faster than published.",
    ),
    Finding(
        name="one_object",
        claim="Affordances are narrow: share of the agents that pick up who use one object and one hand.",
        published="typically",
        source=PAPER,
        role="predicted",
        accept=MOST,
        measure=lambda run: _pickers(agent_table(run))[["objects", "hands"]].eq(1).all(axis=1).mean(),
    ),
    Finding(
        name="pace_early",
        claim="Cycles from one attempt to the next: the learner's first ten (figure 2).",
        published=_mean_gap(LISTED["early"]),
        source=PAPER,
        role="predicted",
        accept=_gap_interval(LISTED["early"]),
        measure=lambda run: agent_table(run)["early_cycles"].mean(),
    ),
    Finding(
        name="pace_late",
        claim="Cycles from one attempt to the next: after learning (figure 2).",
        published=_mean_gap(LISTED["late"]),
        source=PAPER,
        role="fitted",
        accept=_gap_interval(LISTED["late"]),
        measure=lambda run: agent_table(run)["late_cycles"].mean(),
    ),
    Finding(
        name="no_learning",
        claim="Without learning errors stay: share of agents that reach 50 successes in a row.",
        published="none",
        source=PAPER,
        role="control",
        accept=(0, 0.05),
        measure=lambda run: np.isfinite(agent_table(run)["learning_time"]).mean(),
        runs=(_circuit(learning_rate=0),),
    ),
    Finding(
        name="weak_competition",
        claim="The expert's weaker competition hinders a learner: factor on the cycles of its first ten "
        "attempts.",
        published="not robust",
        source=PAPER,
        role="predicted",
        accept=(1.5, inf),
        measure=lambda weak, usual: (
            agent_table(weak)["early_cycles"].mean() / agent_table(usual)["early_cycles"].mean()
        ),
        runs=(WEAK_COMPETITION | {"protocol.attempts": EARLY}, LEARNER),
    ),
    Finding(
        name="expert",
        claim="Given weights yield well-formed sequences: share of late attempts that succeed.",
        published="well-formed",
        source=PAPER,
        role="fitted",
        accept=(0.99, 1),
        measure=lambda run: agent_table(run)["late_success"].mean(),
        runs=(EXPERT,),
    ),
    Finding(
        name="pace_expert",
        claim="Cycles from one attempt to the next: the expert (figure 1).",
        published=_mean_gap(LISTED["expert"]),
        source=PAPER,
        role="fitted",
        accept=_gap_interval(LISTED["expert"]),
        measure=lambda run: agent_table(run)["late_cycles"].mean(),
        runs=(EXPERT,),
    ),
    Finding(
        name="inhibition_actions",
        claim="Strong inhibition widens the repertoire: median number of actions acquired.",
        published=4,
        source=PAPER,
        role="fitted",
        accept=(3.5, 4.5),
        measure=lambda run: agent_table(run)["actions"].median(),
        runs=(STRONG_INHIBITION,),
    ),
    Finding(
        name="inhibition_slows",
        claim="Strong inhibition slows learning: factor on the median learning time.",
        published="much longer",
        source=PAPER,
        role="predicted",
        accept=(1.5, inf),
        measure=lambda strong, usual: (
            agent_table(strong)["learning_time"].median() / agent_table(usual)["learning_time"].median()
        ),
        runs=(STRONG_INHIBITION, LEARNER),
    ),
    Finding(
        name="inhibition_objects",
        claim="Strong inhibition adds no objects: share of the agents that pick up who use one.",
        published="one object",
        source=PAPER,
        role="predicted",
        accept=MOST,
        measure=lambda run: _pickers(agent_table(run))["objects"].eq(1).mean(),
        runs=(STRONG_INHIBITION,),
    ),
    Finding(
        name="pace_inhibition",
        claim="Cycles from one attempt to the next: strong inhibition (figure 3).",
        published=_mean_gap(LISTED["inhibition"]),
        source=PAPER,
        role="predicted",
        accept=_gap_interval(LISTED["inhibition"]),
        measure=lambda run: agent_table(run)["late_cycles"].mean(),
        runs=(STRONG_INHIBITION,),
    ),
    Finding(
        name="networks_actions",
        claim="With object networks two actions remain: share of agents with just one pair.",
        published="two actions",
        source=PAPER,
        role="fitted",
        accept=MOST,
        measure=lambda run: _one_pair(agent_table(run)).mean(),
        runs=(OBJECT_NETWORKS,),
    ),
    Finding(
        name="networks_hands",
        claim="With object networks both hands pick up: share of agents.",
        published="both hands",
        source=PAPER,
        role="fitted",
        accept=MOST,
        measure=lambda run: agent_table(run)["hands"].eq(2).mean(),
        runs=(OBJECT_NETWORKS,),
    ),
    Finding(
        name="networks_objects",
        claim="With object networks many objects are picked up: median number, of five.",
        published="4 in figure 4",
        source=PAPER,
        role="fitted",
        accept=(4, 5),
        measure=lambda run: agent_table(run)["objects"].median(),
        runs=(OBJECT_NETWORKS,),
        cause="Over a third of the agents keep to three objects or fewer, so the median can drop on a seed.",
    ),
    Finding(
        name="pace_networks",
        claim="Cycles from one attempt to the next: object networks (figure 4).",
        published=_mean_gap(LISTED["networks"]),
        source=PAPER,
        role="fitted",
        accept=_gap_interval(LISTED["networks"]),
        measure=lambda run: agent_table(run)["late_cycles"].mean(),
        runs=(OBJECT_NETWORKS,),
        cause="Two actions take turns, and each must climb back from its inhibition. Stronger coupling, or "
        "weaker inhibition of objects, nears the published pace, but agents then use fewer objects or some "
        "keep failing.",
    ),
    Finding(
        name="explorer",
        claim="Our explorer acquires all eight actions: share of agents.",
        published="conjectured",
        source=PAPER,
        role="fitted",
        accept=(0.9, 1),
        measure=lambda run: _all_actions(agent_table(run)).mean(),
        runs=(EXPLORER,),
    ),
    Finding(
        name="explorer_needs_novelty",
        claim="Without its taste for novelty it does not: share of agents.",
        published="conjectured",
        source=PAPER,
        role="control",
        accept=(0, 0.05),
        measure=lambda run: _all_actions(agent_table(run)).mean(),
        runs=(EXPLORER | _circuit(novelty=0),),
    ),
)

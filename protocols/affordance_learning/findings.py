"""Cooper and Glasspool's results. They show single runs, so "typically" is read as "in most agents"."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import inf
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from visuomotor.analysis.shares import share_interval
from visuomotor.circuits.contention_scheduling.model import ACTIONS, ContentionScheduling
from visuomotor.circuits.contention_scheduling.parameters import PAPER
from visuomotor.protocols.affordance_learning.measures import EARLY, agent_table
from visuomotor.protocols.runner.criteria import under
from visuomotor.protocols.runner.finding import Finding, Role

MOST = (0.5, 1.0)
LEARNING_TIME = (100, 150)

_circuit = partial(under, f"circuit.{ContentionScheduling.name}")
LEARNER: dict[str, Any] = {}
WEAK_COMPETITION = _circuit(self_activation=0.5, lateral_inhibition=0.5)
EXPERT = WEAK_COMPETITION | {"protocol.expert": True}
STRONG_INHIBITION = _circuit(inhibition=500)
OBJECT_NETWORKS = _circuit(object_networks=True)
EXPLORER = _circuit(explorer=True)


def _finding(
    name: str,
    claim: str,
    published: float | str,
    role: Role,
    accept: tuple[float, float],
    measure: Callable[..., Any],
    *runs: Mapping[str, Any],
    cause: str = "",
) -> Finding:
    """`measure` takes each run's table of agents, and gives a number, or one an agent to be averaged."""

    def on_recordings(*recordings: Any) -> float:
        return float(np.mean(measure(*map(agent_table, recordings))))

    return Finding(name, claim, published, PAPER, role, accept, on_recordings, runs, cause=cause)


def _pace(
    name: str, who: str, cycles: Sequence[int], role: Role, run: Mapping[str, Any], cause: str = ""
) -> Finding:
    """`cycles` are those of the attempts that a figure lists; their intervals give a 95% t interval."""
    intervals, stage = np.diff(cycles), "early" if name == "early" else "late"
    mean = float(intervals.mean())
    margin = float(stdtrit(len(intervals) - 1, 0.975) * intervals.std(ddof=1) / len(intervals) ** 0.5)
    return _finding(
        f"pace_{name}",
        f"Cycles from one attempt to the next: {who}.",
        round(mean, 1),
        role,
        (mean - margin, mean + margin),
        lambda agents: agents[f"{stage}_cycles"],
        run,
        cause=cause,
    )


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
    _finding(
        "first_attempts",
        "Before learning most attempts fail: share of the first ten that succeed.",
        0.1,
        "predicted",
        share_interval(1, 10),
        lambda agents: agents["early_success"],
        LEARNER,
    ),
    _finding(
        "learning_time",
        "Learning is quick: median attempts before the first 50 successes in a row.",
        "100 to 150",
        "fitted",
        LEARNING_TIME,
        lambda agents: agents["learning_time"].median(),
        LEARNER,
        cause="Agents differ severalfold in their learning time, so the median of 100 varies widely by seed.",
    ),
    _finding(
        "error_free",
        "Learned behaviour is free of errors: share of late attempts that succeed.",
        "error-free",
        "predicted",
        (0.99, 1),
        lambda agents: agents["late_success"],
        LEARNER,
    ),
    _finding(
        "two_actions",
        "Two complementary actions remain: share of agents with just such a pair.",
        "typically",
        "predicted",
        MOST,
        _one_pair,
        LEARNER,
    ),
    _finding(
        "pair_varies",
        "The pair differs between runs: share of those agents that have the rarer pair.",
        "either pair",
        "predicted",
        (0.05, 0.5),
        _rarer_pair,
        LEARNER,
        cause="A first pickup succeeds with any object and hand, while open and close each fit one object in "
        "five, so pickup and discard nearly always take hold first. A shallower activation function gives "
        "more agents with open and close, but they then learn faster than published.",
    ),
    _finding(
        "one_object",
        "Affordances are narrow: share of the agents that pick up who use one object and one hand.",
        "typically",
        "predicted",
        MOST,
        lambda agents: _pickers(agents)[["objects", "hands"]].eq(1).all(axis=1),
        LEARNER,
    ),
    _pace(
        "early",
        "the learner's first ten (figure 2)",
        (32, 50, 58, 105, 126, 160, 187, 200, 217, 243),
        "predicted",
        LEARNER,
    ),
    _pace(
        "late",
        "after learning (figure 2)",
        (2978, 2989, 3001, 3010, 3022, 3031, 3043, 3053),
        "fitted",
        LEARNER,
    ),
    _finding(
        "no_learning",
        "Without learning errors stay: share of agents that reach 50 successes in a row.",
        "none",
        "control",
        (0, 0.05),
        lambda agents: np.isfinite(agents["learning_time"]),
        _circuit(learning_rate=0),
    ),
    _finding(
        "weak_competition",
        "The expert's weaker competition hinders a learner: factor on the cycles of its first ten attempts.",
        "not robust",
        "predicted",
        (1.5, inf),
        lambda weak, usual: weak["early_cycles"].mean() / usual["early_cycles"].mean(),
        WEAK_COMPETITION | {"protocol.attempts": EARLY},
        LEARNER,
    ),
    _finding(
        "expert",
        "Given weights yield well-formed sequences: share of late attempts that succeed.",
        "well-formed",
        "fitted",
        (0.99, 1),
        lambda agents: agents["late_success"],
        EXPERT,
    ),
    _pace("expert", "the expert (figure 1)", (38, 88, 133, 144, 188, 211, 252, 272), "fitted", EXPERT),
    _finding(
        "inhibition_actions",
        "Strong inhibition widens the repertoire: median number of actions acquired.",
        4,
        "fitted",
        (3.5, 4.5),
        lambda agents: agents["actions"].median(),
        STRONG_INHIBITION,
    ),
    _finding(
        "inhibition_slows",
        "Strong inhibition slows learning: factor on the median learning time.",
        "much longer",
        "predicted",
        (1.5, inf),
        lambda strong, usual: strong["learning_time"].median() / usual["learning_time"].median(),
        STRONG_INHIBITION,
        LEARNER,
    ),
    _finding(
        "inhibition_objects",
        "Strong inhibition adds no objects: share of the agents that pick up who use one.",
        "one object",
        "predicted",
        MOST,
        lambda agents: _pickers(agents)["objects"] == 1,
        STRONG_INHIBITION,
    ),
    _pace(
        "inhibition",
        "strong inhibition (figure 3)",
        (34868, 34889, 34908, 34924, 34930, 34947, 34972, 34992, 34995),
        "predicted",
        STRONG_INHIBITION,
    ),
    _finding(
        "networks_actions",
        "With object networks two actions remain: share of agents with just one pair.",
        "two actions",
        "fitted",
        MOST,
        _one_pair,
        OBJECT_NETWORKS,
    ),
    _finding(
        "networks_hands",
        "With object networks both hands pick up: share of agents.",
        "both hands",
        "fitted",
        MOST,
        lambda agents: agents["hands"] == 2,
        OBJECT_NETWORKS,
    ),
    _finding(
        "networks_objects",
        "With object networks many objects are picked up: median number, of five.",
        "4 in figure 4",
        "fitted",
        (4, 5),
        lambda agents: agents["objects"].median(),
        OBJECT_NETWORKS,
        cause="Over a third of the agents keep to three objects or fewer, so the median can drop on a seed.",
    ),
    _pace(
        "networks",
        "object networks (figure 4)",
        (4131, 4139, 4144, 4150, 4158, 4164, 4167, 4173, 4178),
        "fitted",
        OBJECT_NETWORKS,
        cause="Two actions take turns, and each must climb back from its inhibition. Stronger coupling, "
        "or weaker inhibition of objects, nears the published pace, but agents then use fewer objects or "
        "some keep failing.",
    ),
    _finding(
        "explorer",
        "Our explorer acquires all eight actions: share of agents.",
        "conjectured",
        "fitted",
        (0.9, 1),
        _all_actions,
        EXPLORER,
    ),
    _finding(
        "explorer_needs_novelty",
        "Without its taste for novelty it does not: share of agents.",
        "conjectured",
        "control",
        (0, 0.05),
        _all_actions,
        EXPLORER | _circuit(novelty=0),
    ),
)

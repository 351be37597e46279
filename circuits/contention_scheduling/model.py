"""Contention scheduling: its equations and wiring."""

from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Part, Synapses
from visuomotor.circuits.circuit import Circuit, Population, Port
from visuomotor.circuits.contention_scheduling.parameters import PAPER, SchedulingParameters
from visuomotor.circuits.contention_scheduling.repertoire import (
    ACTIONS,
    CANDIDATE_NAMES,
    CANDIDATES,
    FEATURES,
    PAIRS,
    ROLES,
    each_feature,
)
from visuomotor.circuits.engine.speedups.unrolled import Unrolled

# The variables that hold a vector of features, and one of weights; and their product.
F, W = (each_feature(letter + "{k}").split() for letter in "fw")
FIT = each_feature("w{k} * f{k}", " + ")
# An activation has no unit. The electrode takes 1 for so many spikes a second.
PEAK_RATE = 100.0

# The same rule holds for the nodes of actions, objects and hands.
NODE = """
du/dt = ((persistence - 1) * u + self_activation * d - lateral_inhibition * rivals + support + drive) / cycle
    + sqrt(noise_variance / cycle) * xi : 1
activation = gain / (1 + (1 / rest - 1) * exp(-slope * u)) : 1
a : 1  # the activation reached in this cycle
d : 1  # activation above rest, as the other nodes feel it
rivals : 1
gain : 1
drive : 1
"""
ACTIVATE = Code("a = activation\nd = a - rest", when="after_groups")
RIVALRY = "rivals_post = d_pre : 1 (summed)"

SCHEMA = """support = triggering * trigger + from_candidates + curiosity + intention : 1
trigger = match_ceiling - shortfall : 1  # the match of its worse role
curiosity = int(explorer) * novelty * strangeness : 1
shortfall : 1
from_candidates : 1  # stays 0 without object networks
intention : 1
strangeness : 1
first : 1  # the candidates that its first and last role would take
last : 1
acting : boolean (linked)
action : integer (linked)
reward : 1 (linked)
"""
ATTEMPTED = """
u -= inhibition
d = activation - rest
strangeness *= 1 - int(reward > 0) * (1 - novelty_decay)
"""

PAIR = f"""
match : 1
liking : 1
bid : 1
role : integer (constant)
candidate : integer (constant)
acting : boolean (linked)
{each_feature("w{k} : 1 (linked)")}
{each_feature("f{k} : 1 (linked)")}
"""
# A largest value is never below 0, so matches are counted from -1, and bids from -1000.
PERCEIVE = f"""
fit = {FIT}
match = clip(fit, -1, match_ceiling)
liking = fit + (int(explorer) * choice_noise + 1e-9) * randn()  # 1e-9 breaks ties
bid = 1000 + liking
"""
OFFERS = """
above_worst_post = 1 + match_pre : 1 (largest)
best_bid_post = bid_pre : 1 (largest)
favourite_post = candidate_pre * int(bid_pre == best_bid_post) : 1 (largest)
"""
# With object networks, a pair also links its action's node with its candidate's, in both directions.
LINK = """to_candidate : 1
to_action : 1
schema : integer (constant)
d_candidate : 1 (linked)
d_action : 1 (linked)
"""
INTERACT = """
to_candidate = coupling * match * (rest + d_action)
to_action = coupling * match * (rest + d_candidate)
bid = 1000 + liking * (rest + d_candidate)
"""

ROLE = f"""
match = above_worst - 1 : 1  # of its best candidate
above_worst : 1
best_bid : 1
favourite : 1
choice : integer
schema : integer (constant)
is_first : 1 (constant)
is_last : 1 (constant)
acting : boolean (linked)
action : integer (linked)
reward : 1 (linked)
{each_feature("w{k} : 1")}
{each_feature("f{k} : 1 (linked)")}
"""
TRIGGERING = """
shortfall_post = match_ceiling - match_pre : 1 (largest)
first_post = is_first_pre * favourite_pre : 1 (summed)
last_post = is_last_pre * favourite_pre : 1 (summed)
"""
LEARN = f"""
rate = learning_rate * (1 - int(explorer and reward < 0) * (1 - failure_learning))
change = rate * (reward - ({FIT}))
{each_feature("w{k} += change * f{k}")}
"""

# The motor system links to the arguments of the most active schema.
MOTOR = """
top : 1
winner : 1
action : integer
acting : boolean
first_argument : integer
last_argument : integer
reward : 1
first : 1 (linked)
last : 1 (linked)
"""
SELECTION = """
top_post = a_pre : 1 (largest)
winner_post = i * int(a_pre == top_post) : 1 (largest)
"""
SELECT = "action = int(winner)\nacting = top > threshold\nreward = 0"
ARGUMENTS = "first_argument = int(first)\nlast_argument = int(last)"

CANDIDATE = each_feature("f{k} : 1")
OBJECT_NODE = """support : 1
acting : boolean (linked)
first_argument : integer (linked)
last_argument : integer (linked)
"""

# What follows an attempt runs in the slot "after_resets", at this order. A world judges the attempt earlier.
LEARNING = 10


def linked(group: str, *names: str, index: str | None = None) -> dict[str, str | tuple[str, str]]:
    """Links to another group's variables, under their own names."""
    return {name: (f"{group}.{name}", index) if index else f"{group}.{name}" for name in names}


def event_slot(event: str, when: str, order: int) -> dict[str, tuple[str, int]]:
    """Check for an event and act on it at once."""
    return {f"{event}_thresholder": (when, order), f"{event}_resetter": (when, order + 1)}


def _in_turn(when: str, order: int, *variables: str) -> dict[str, tuple[str, int]]:
    return {f"summed_variable_{name}_post": (when, order + k) for k, name in enumerate(variables)}


class ContentionScheduling(Circuit):
    """Action schemas compete by self activation and lateral inhibition, and learn what triggers them.

    Each role of an action has a vector of weights. Its product with the features of an object or a hand
    both triggers the action and picks its arguments, and the delta rule moves it towards +1 after a success
    and -1 after a failure. The paper gives parameters but no equations, so these and the explorer are ours.
    """

    name = "contention-scheduling"
    citation = f"{PAPER}, Learning action affordances and action schemas."
    Parameters = SchedulingParameters

    def blueprint(self) -> Blueprint:
        roles = Neurons(
            "roles",
            len(ROLES),
            ROLE,
            events={"learn": "reward != 0 and action == schema"},
            on_event={"learn": LEARN},
            links=linked("motor", "acting", "action", "reward") | linked("candidates", *F, index="choice"),
            regularly=(Code("choice = int(favourite)", order=6),),
            schedule=event_slot("learn", "after_resets", LEARNING),
        )
        motor = Neurons(
            "motor",
            1,
            MOTOR,
            links=linked("actions", "first", "last", index="action"),
            regularly=(Code(SELECT, "thresholds"), Code(ARGUMENTS, "thresholds", 1)),
        )
        actions = Neurons(
            "actions",
            len(ACTIONS),
            NODE + SCHEMA,
            events={"attempted": "acting and i == action"},
            on_event={"attempted": ATTEMPTED},
            links=linked("motor", "acting", "action", "reward"),
            regularly=(ACTIVATE,),
            schedule=event_slot("attempted", "after_resets", LEARNING),
        )
        offering = _in_turn("start", 3, "above_worst", "best_bid", "favourite")
        parts = (
            actions,
            Synapses("competition", "actions", "actions", RIVALRY),
            *self._candidates_and_pairs(),
            Synapses("offers", "pairs", "roles", OFFERS, schedule=offering),
            roles,
            Synapses("triggers", "roles", "actions", TRIGGERING),
            Synapses(
                "selection",
                "actions",
                "motor",
                SELECTION,
                schedule=_in_turn("after_groups", 1, "top", "winner"),
            ),
            motor,
        )
        speedups = Unrolled(("offers",), only_if="acting"), Unrolled(("triggers", "selection"))
        return Blueprint(parts, clocks={"step": self.parameters.cycle}, speedups=speedups)

    def _candidates_and_pairs(self) -> tuple[Part, ...]:
        candidates = Neurons("candidates", len(CANDIDATE_NAMES), CANDIDATE)
        pairs = Neurons(
            "pairs",
            len(PAIRS),
            PAIR,
            events={"perceive": "acting"},
            on_event={"perceive": PERCEIVE},
            links=linked("motor", "acting")
            | linked("roles", *W, index="role")
            | linked("candidates", *F, index="candidate"),
            schedule=event_slot("perceive", "start", 0),
        )
        if not self.parameters.object_networks:
            return candidates, pairs
        nodes = {"d_candidate": ("candidates.d", "candidate"), "d_action": ("actions.d", "schema")}
        return (
            replace(
                candidates,
                equations=NODE + OBJECT_NODE + CANDIDATE,
                events={"used": "acting and (i == first_argument or i == last_argument)"},
                on_event={"used": "u -= object_inhibition\nd = activation - rest"},
                links=linked("motor", "acting", "first_argument", "last_argument"),
                regularly=(ACTIVATE,),
                schedule=event_slot("used", "after_resets", LEARNING),
            ),
            Synapses("contest", "candidates", "candidates", RIVALRY),
            replace(
                pairs,
                equations=PAIR + LINK,
                links={**pairs.links, **nodes},
                regularly=(Code(INTERACT, order=2),),
            ),
            Synapses("top_down", "pairs", "candidates", "support_post = to_candidate_pre : 1 (summed)"),
            Synapses("bottom_up", "pairs", "actions", "from_candidates_post = to_action_pre : 1 (summed)"),
        )

    def initial_state(self) -> dict[str, Any]:
        schema = np.array([action for action, _ in ROLES])
        role, candidate = np.transpose(PAIRS)
        state = {
            "actions.strangeness": 1,
            "pairs.role": role,
            "pairs.candidate": candidate,
            "roles.schema": schema,
            "roles.is_first": np.diff(schema, prepend=-1),
            "roles.is_last": np.diff(schema, append=len(ACTIONS)),
            # As if after an attempt, so that the first cycle looks at the world.
            "motor.acting": True,
        }
        state |= _all_to_all("competition", range(len(ACTIONS)))
        targets = {"offers": role, "triggers": schema, "selection": np.zeros(len(ACTIONS), int)}
        if self.parameters.object_networks:
            state |= _all_to_all("contest", *CANDIDATES.values()) | {"pairs.schema": schema[role]}
            targets |= {"top_down": candidate, "bottom_up": schema[role]}
        for name, of_each_source in targets.items():
            state |= {f"{name}.i": np.arange(len(of_each_source)), f"{name}.j": of_each_source}
        return state

    def random_start(self, rng: np.random.Generator) -> dict[str, Any]:
        sd = self.parameters.weight_variance**0.5
        return weight_state(rng.normal(0, sd, (len(ROLES), len(FEATURES))))

    def ports(self) -> dict[str, Port]:
        seen = "Of each object and hand; read anew after each attempt"
        return {
            **{f"feature{k}": Port(f"candidates.f{k}", seen) for k in FEATURES},
            "reward": Port("motor.reward", "+1 or -1 in the cycle of an attempt; 0 teaches nothing"),
            "intention": Port("actions.intention", "Top-down input to each action"),
        }

    def outputs(self) -> dict[str, Port]:
        outputs = {
            "acting": "True in the cycle of an attempt",
            "action": "The number of the most active schema",
            "first_argument": "The object or hand that it takes for its first role",
            "last_argument": "The same for its last role",
        }
        return {name: Port(f"motor.{name}", description) for name, description in outputs.items()}

    def populations(self) -> dict[str, Population]:
        """Each network, and each of its nodes."""
        groups = {"actions": list(ACTIONS)}
        cells = {"schemas": ("actions", range(len(ACTIONS)))}
        if self.parameters.object_networks:
            groups["candidates"] = list(CANDIDATE_NAMES)
            cells |= {f"{kind}s": ("candidates", own) for kind, own in CANDIDATES.items()}
        for group, names in groups.items():
            cells |= {name: (group, range(k, k + 1)) for k, name in enumerate(names)}
        return {
            name: Population(*own, f"Activation of {name}", "a", PEAK_RATE) for name, own in cells.items()
        }


def _all_to_all(name: str, *groups: range) -> dict[str, Any]:
    sources, targets = np.transpose([pair for cells in groups for pair in permutations(cells, 2)])
    return {f"{name}.i": sources, f"{name}.j": targets}


def weight_state(weights: NDArray[np.float64]) -> dict[str, Any]:
    """Weights, roles × features, as part of a block's state."""
    return {f"roles.{name}": column for name, column in zip(W, weights.T, strict=True)}


def weights_in(state: dict[str, NDArray[Any]]) -> NDArray[np.float64]:
    return np.column_stack([state[f"roles.{name}"] for name in W])

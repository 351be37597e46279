"""Contention scheduling: its repertoire, equations and wiring.

Brian2 has no maximum over synapses, so a cell reads its few inputs through linked variables. A pair is a
role with one of the candidates that could fill it.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Part, Synapses
from visuomotor.circuits.circuit import Circuit, Port
from visuomotor.circuits.contention_scheduling.parameters import PAPER, SchedulingParameters

# What can fill a role: five objects and two hands, each seen as eight features.
CANDIDATES = {"object": range(5), "hand": range(5, 7)}
FEATURES = range(8)
# The variables that hold a vector of features, and one of weights.
F, W = ([f"{letter}{k}" for k in FEATURES] for letter in "fw")
ACTIONS = {
    "pickup": ("object", "hand"),
    "discard": ("hand",),
    "open": ("object", "hand"),
    "close": ("object", "hand"),
    "pour": ("object", "object"),
    "dip": ("object", "object"),
    "empty": ("object", "object"),
    "stir": ("object", "object"),
}
# The action and the kind of each role; the role and the candidate of each pair.
ROLES = [(action, kind) for action, kinds in enumerate(ACTIONS.values()) for kind in kinds]
PAIRS = [(role, each) for role, (_, kind) in enumerate(ROLES) for each in CANDIDATES[kind]]
NODES = range(len(ACTIONS))
SLOTS = range(max(map(len, CANDIDATES.values())))
N_CANDIDATES = sum(map(len, CANDIDATES.values()))


def for_each(template: str, numbers: Iterable[int], between: str = "\n") -> str:
    """Brian2 has no vectors, so text about one component {k} is written out for all."""
    return between.join(template.format(k=k) for k in numbers)


def largest(template: str, numbers: Iterable[int]) -> str:
    """Text for the maximum over {k}, which Brian2 can only write as clipping from below."""
    return reduce("clip({}, {}, inf)".format, (template.format(k=k) for k in numbers))


NODE = """
du/dt = ((persistence - 1) * u + self_activation * d - lateral_inhibition * rivals + support) / cycle
    + sqrt(noise_variance / cycle) * xi : 1
a : 1  # activation reached in this cycle
d : 1  # activation above rest, as the other nodes feel it
rivals : 1
"""
ACTIVATION = "1 / (1 + (1 / rest - 1) * exp(-slope * u))"
ACTIVATE = f"a = {ACTIVATION}\nd = a - rest"
RIVALRY = "rivals_post = d_pre : 1 (summed)"

ACTION = """support = triggering * trigger + from_candidates + curiosity + intention : 1
curiosity = int(explorer) * novelty * strangeness : 1
from_candidates : 1  # stays 0 without object networks
trigger = clip(first_match, -inf, last_match) : 1  # that of the worse role
intention : 1
strangeness : 1
first : integer  # the candidates that its first and last role would take
last : integer
first_role : integer (constant)
last_role : integer (constant)
first_match : 1 (linked)
last_match : 1 (linked)
first_choice : integer (linked)
last_choice : integer (linked)
"""

PAIR = f"""
match : 1
liking : 1
bid : 1
role : integer (constant)
candidate : integer (constant)
acting : boolean (linked)
{for_each("w{k} : 1 (linked)", FEATURES)}
{for_each("f{k} : 1 (linked)", FEATURES)}
"""
PERCEIVE = f"""
fit = {for_each("w{k} * f{k}", FEATURES, " + ")}
match = clip(fit, -1, match_ceiling)
liking = fit + (int(explorer) * choice_noise + 1e-9) * randn()  # 1e-9 breaks ties
bid = liking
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
bid = liking * (rest + d_candidate)
"""

ROLE = f"""
match : 1
choice : integer
schema : integer (constant)
lowest : integer (constant)  # the first candidate of its kind
acting : boolean (linked)
action : integer (linked)
reward : 1 (linked)
{for_each("w{k} : 1", FEATURES)}
{for_each("f{k} : 1 (linked)", FEATURES)}
{for_each("pair{k} : integer (constant)", SLOTS)}
{for_each("match{k} : 1 (linked)", SLOTS)}
{for_each("bid{k} : 1 (linked)", SLOTS)}
"""
CHOOSE = f"""
match = {largest("match{k}", SLOTS)}
best = {largest("bid{k}", SLOTS)}
choice = lowest + int(bid0 < best) * {largest("{k} * int(bid{k} == best)", SLOTS[1:])}
"""
LEARN = f"""
rate = learning_rate * (1 - int(explorer and reward < 0) * (1 - failure_learning))
change = rate * (reward - ({for_each("w{k} * f{k}", FEATURES, " + ")}))
{for_each("w{k} += change * f{k}", FEATURES)}
"""

MOTOR = f"""
action : integer  # the most active
acting : boolean  # true in the cycle of an attempt
reward : 1
{for_each("node{k} : integer (constant)", NODES)}
{for_each("a{k} : 1 (linked)", NODES)}
u : 1 (linked)
d : 1 (linked)
strangeness : 1 (linked)
first_choice : integer (linked)
last_choice : integer (linked)
first : integer
last : integer
"""
SELECT = f"""
top = {largest("a{k}", NODES)}
action = {largest("{k} * int(a{k} == top)", NODES[1:])}
acting = top > threshold
reward = 0
"""
ATTEMPT = f"""
first = first_choice
last = last_choice
u -= inhibition
d = {ACTIVATION} - rest
"""
HABITUATE = "strangeness *= 1 - int(reward > 0) * (1 - novelty_decay)"

CANDIDATE = for_each("f{k} : 1", FEATURES)
OBJECT_NODE = """support : 1
acting : boolean (linked)
first : integer (linked)
last : integer (linked)
"""

# What follows an attempt runs in the slot "after_resets", in this order. A world takes its turns between.
ATTEMPTING, LEARNING = 0, 10


def linked(group: str, *names: str, index: str | None = None) -> dict[str, str | tuple[str, str]]:
    """Links to another group's variables, under their own names."""
    return {name: (f"{group}.{name}", index) if index else f"{group}.{name}" for name in names}


def event_slot(event: str, when: str, order: int) -> dict[str, tuple[str, int]]:
    """Check for an event and act on it at once."""
    return {f"{event}_thresholder": (when, order), f"{event}_resetter": (when, order + 1)}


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
        # Without object networks, bids change only with an attempt.
        stale = "True" if self.parameters.object_networks else "acting"
        actions = Neurons(
            "actions",
            len(ACTIONS),
            NODE + ACTION,
            links={
                f"{end}_{name}": (f"roles.{name}", f"{end}_role")
                for end in ("first", "last")
                for name in ("match", "choice")
            },
            regularly=(Code(f"{ACTIVATE}\nfirst = first_choice\nlast = last_choice", when="after_groups"),),
        )
        roles = Neurons(
            "roles",
            len(ROLES),
            ROLE,
            events={"choose": stale, "learn": "reward != 0 and action == schema"},
            on_event={"choose": CHOOSE, "learn": LEARN},
            links={f"{name}{k}": (f"pairs.{name}", f"pair{k}") for name in ("match", "bid") for k in SLOTS}
            | linked("motor", "acting", "action", "reward")
            | linked("candidates", *F, index="choice"),
            schedule=event_slot("choose", "start", 3) | event_slot("learn", "after_resets", LEARNING),
        )
        motor = Neurons(
            "motor",
            1,
            MOTOR,
            events={"attempt": "acting"},
            on_event={"attempt": ATTEMPT},
            links={f"a{k}": ("actions.a", f"node{k}") for k in NODES}
            | {f"{end}_choice": (f"actions.{end}", "action") for end in ("first", "last")}
            | linked("actions", "u", "d", "strangeness", index="action"),
            regularly=(Code(SELECT, when="thresholds"), Code(HABITUATE, when="after_resets", order=LEARNING)),
            schedule=event_slot("attempt", "after_resets", ATTEMPTING),
        )
        competition = Synapses("competition", "actions", "actions", RIVALRY)
        parts = (actions, competition, roles, motor, *self._candidates_and_pairs())
        return Blueprint(parts, clocks={"step": self.parameters.cycle})

    def _candidates_and_pairs(self) -> tuple[Part, ...]:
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
            return Neurons("candidates", N_CANDIDATES, CANDIDATE), pairs
        nodes = {"d_candidate": ("candidates.d", "candidate"), "d_action": ("actions.d", "schema")}
        return (
            Neurons(
                "candidates",
                N_CANDIDATES,
                NODE + OBJECT_NODE + CANDIDATE,
                events={"used": "acting and (i == first or i == last)"},
                on_event={"used": f"u -= object_inhibition\nd = {ACTIVATION} - rest"},
                links=linked("motor", "acting", "first", "last"),
                regularly=(Code(ACTIVATE, when="after_groups"),),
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
        roles_of, pairs_of = (
            [np.flatnonzero(numbers == each) for each in np.unique(numbers)] for numbers in (schema, role)
        )
        state = {
            "actions.first_role": [own[0] for own in roles_of],
            "actions.last_role": [own[-1] for own in roles_of],
            "actions.strangeness": 1,
            "pairs.role": role,
            "pairs.candidate": candidate,
            "roles.schema": schema,
            "roles.lowest": [CANDIDATES[kind][0] for _, kind in ROLES],
            # As if after an attempt, so that the first cycle looks at the world.
            "motor.acting": True,
        }
        # A role for a hand fills its spare slots with its first pair, which changes no maximum.
        state |= {f"roles.pair{k}": [own[k if k < len(own) else 0] for own in pairs_of] for k in SLOTS}
        state |= {f"motor.node{k}": k for k in NODES} | _all_to_all("competition", NODES)
        if self.parameters.object_networks:
            state |= _all_to_all("contest", *CANDIDATES.values())
            state["pairs.schema"] = schema[role]
            for name, targets in (("top_down", candidate), ("bottom_up", schema[role])):
                state |= {f"{name}.i": np.arange(len(PAIRS)), f"{name}.j": targets}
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


def _all_to_all(name: str, *groups: range) -> dict[str, Any]:
    sources, targets = np.transpose([pair for cells in groups for pair in permutations(cells, 2)])
    return {f"{name}.i": sources, f"{name}.j": targets}


def weight_state(weights: NDArray[np.float64]) -> dict[str, Any]:
    """Weights, roles × features, as part of a block's state."""
    return {f"roles.{name}": column for name, column in zip(W, weights.T, strict=True)}


def weights_in(state: dict[str, NDArray[Any]]) -> NDArray[np.float64]:
    return np.column_stack([state[f"roles.{name}"] for name in W])

"""The coffee table: its things, what each action needs and does, and the same as Brian2 text."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Code, Log, Neurons, Part, Table
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.contention_scheduling.model import LEARNING, event_slot
from visuomotor.circuits.contention_scheduling.repertoire import ACTIONS, CANDIDATES, FEATURES, each_feature

# A feature is +1 or -1. The eighth is always 1, and those that a hand lacks are 0.
FEATURE_NAMES = {
    "object": ("implement", "hollow", "lid", "large", "held", "open", "filled"),
    "hand": ("left", "full"),
}
THINGS = {
    "mug": "hollow open",
    "jug": "hollow lid large open filled",
    "bowl": "hollow lid filled",
    "teaspoon": "implement hollow",
    "stirrer": "implement",
    "left hand": "left",
    "right hand": "",
}


class Rule(NamedTuple):
    """Features of the first and the second thing; "-" stands for "not"."""

    needs: tuple[str, str]
    effects: tuple[str, str]


# The second thing of discard is whatever the hand holds. Nothing can act on itself.
RULES = {
    "pickup": Rule(("-held", "-full"), ("held", "full")),
    "discard": Rule(("full", ""), ("-full", "-held")),
    "open": Rule(("lid -open", "-full"), ("open", "")),
    "close": Rule(("lid open", "-full"), ("-open", "")),
    "pour": Rule(("held open filled", "open"), ("-filled", "filled")),
    "dip": Rule(("implement hollow held -filled", "open filled"), ("filled", "")),
    "empty": Rule(("implement held filled", "open"), ("-filled", "filled")),
    "stir": Rule(("implement held", "open filled"), ("", "")),
}
PICKUP, DISCARD = (list(ACTIONS).index(name) for name in ("pickup", "discard"))
LEFT_HAND = CANDIDATES["hand"][0]


def _vector(words: str) -> NDArray[np.float64]:
    places = {name: place for names in FEATURE_NAMES.values() for place, name in enumerate(names)}
    vector = np.zeros(len(FEATURES))
    for word in words.split():
        vector[places[word.lstrip("-")]] = -1 if word.startswith("-") else 1
    return vector


def first_features() -> NDArray[np.float64]:
    """Things × features, before the first attempt."""
    features = 2 * np.array([_vector(words) for words in THINGS.values()]) - 1
    features[LEFT_HAND:, len(FEATURE_NAMES["hand"]) :] = 0
    features[:, -1] = 1
    return features


def expert_weights(weight: float, match: float) -> NDArray[np.float64]:
    """Roles × features. A thing that meets a role's needs gives `match`, less 2 `weight` for each unmet."""
    # A role cannot see the other's choice, so pouring aims at what is not held.
    rules: Mapping[str, Rule] = RULES | {
        "pour": RULES["pour"]._replace(needs=("held open filled", "open -held"))
    }
    weights = weight * np.array([_vector(words) for name in ACTIONS for words in rules[name].needs if words])
    weights[:, -1] = match - np.abs(weights).sum(axis=1)
    return weights


def first_state(agent: Circuit) -> dict[str, Any]:
    tables = {
        f"{table}.values": [np.r_[*map(_vector, getattr(RULES[name], table))] for name in ACTIONS]
        for table in Rule._fields
    }
    ports = agent.ports()
    return tables | {ports[f"feature{k}"].variable: column for k, column in enumerate(first_features().T)}


WORLD = f"""
x : integer
y : integer
in_left : integer
in_right : integer
succeeded : boolean
attempts_left : integer
idle : integer
done : boolean
acting : boolean (linked)
action : integer (linked)
first_argument : integer (linked)
last_argument : integer (linked)
reward : 1 (linked)
agent : integer (constant)
{each_feature("x{k} : 1 (linked)")}
{each_feature("y{k} : 1 (linked)")}
"""
WATCH = f"""
x = first_argument
in_hand = int(x == {LEFT_HAND}) * in_left + int(x > {LEFT_HAND}) * in_right
y = int(action == {DISCARD}) * in_hand + int(action != {DISCARD}) * last_argument
succeeded = False
idle = int(not acting) * (idle + 1)
attempts_left -= int(acting)
done = attempts_left == 0 or idle >= patience
"""
JUDGE = f"""
unmet = int(x == y)
{each_feature("unmet += int(needs(action * second, {k}) * x{k} < 0)")}
{each_feature("unmet += int(needs(action * second, 8 + {k}) * y{k} < 0)")}
succeeded = unmet == 0
reward = int(not expert) * (2 * int(succeeded) - 1)
"""
CHANGE = f"""
{each_feature("x{k} = clip(x{k} + 2 * effects(action * second, {k}), -1, 1)")}
{each_feature("y{k} = clip(y{k} + 2 * effects(action * second, 8 + {k}), -1, 1)")}
in_left += int(action == {PICKUP} and y == {LEFT_HAND}) * (x - in_left)
in_right += int(action == {PICKUP} and y > {LEFT_HAND}) * (x - in_right)
"""

ATTEMPTS, DONE = "world.attempts_left", "world.done"


def task(agent: Circuit) -> tuple[Part, ...]:
    """The table reads the agent's outputs, and sets its ports, within the cycle of an attempt."""
    ends = {name: end.variable for name, end in (*agent.ports().items(), *agent.outputs().items())}
    messages = ("acting", "action", "first_argument", "last_argument", "reward")
    return (
        *(Table(name, len(ACTIONS), 2 * len(FEATURES)) for name in Rule._fields),
        Neurons(
            "world",
            1,
            WORLD,
            events={"judge": "acting", "change": "succeeded"},
            on_event={"judge": JUDGE, "change": CHANGE},
            links={f"{thing}{k}": (ends[f"feature{k}"], thing) for thing in "xy" for k in FEATURES}
            | {name: (ends[name], "agent") for name in messages},
            regularly=(Code(WATCH, when="after_resets"),),
            # The agent learns from the things as they were, so they change last.
            schedule=event_slot("judge", "after_resets", 1)
            | event_slot("change", "after_resets", LEARNING + 2),
        ),
        Log("log", "world", "judge", ("action", "x", "y", "succeeded"), when="end"),
    )

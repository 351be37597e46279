"""The trainer, a circuit that runs beside the network: it shows stimuli, reads the button and rewards.

Its equations are the same for every task and step, which differ in two tables. So all share one binary.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.block import Output
from visuomotor.circuits.blueprint import MAIN_CLOCK, Blueprint, Code, Log, Neurons, Table
from visuomotor.circuits.circuit import Circuit, Port
from visuomotor.circuits.connection import Connection
from visuomotor.circuits.system import System
from visuomotor.circuits.working_memory.anatomy import BUTTONS, SYMBOLS
from visuomotor.circuits.working_memory.model import DT
from visuomotor.core.parameters import SeededParameters
from visuomotor.protocols.working_memory.objects import MOST_VIEWS
from visuomotor.protocols.working_memory.tasks import MOST_TRIALS_A_STEP, STIMULI, Step

# Dopamine is noted this long after a response, when its burst or dip is fully grown.
DOPAMINE_LATENCY = 0.05
# The trainer works just ahead of the connections. So the network gets its outputs at once, and its own ports
# hold the values of the tick before.
AHEAD = "before_start"

TASK = """
tick : integer  # in this trial
since_response : integer
trial : integer
streak : integer
pattern : integer
wanted : integer  # 1 for the right button, 0 for the left
pressed : integer
done : integer
showing : 1
response : 1
reward : 1
outcome_dopamine : 1
preference : 1 (linked)
dopamine : 1
recruited : 1
runaways : 1
stimulus_ticks : integer (constant)
response_tick : integer (constant)
trial_ticks : integer (constant)
latency : integer (constant)
criterion : integer (constant)
max_trials : integer (constant)
reward_size : 1 (constant)
"""
RESPOND = """
pressed = int(rand() < 0.5 + preference)
streak = int(pressed == wanted) * (streak + 1)
reward = int(pressed == wanted) * reward_size
since_response = 0
"""
PREPARE = """
trial += int(tick == trial_ticks)
tick = tick % trial_ticks
done = int(tick == 0 and (streak >= criterion or trial == max_trials) or runaways > 0)
pattern += int(tick == 0) * (int(schedule(trial * second, 2 * pressed)) - pattern)
wanted += int(tick == 0) * (int(schedule(trial * second, 2 * pressed + 1)) - wanted)
showing = int(tick < stimulus_ticks and done == 0)
response = int(since_response == 0)
outcome_dopamine += int(since_response == latency) * (dopamine - outcome_dopamine)
tick += 1
since_response += 1
"""
LOGGED = ("pattern", "wanted", "pressed", "outcome_dopamine", "recruited")

# A row a trial: its pattern and wanted button after a left response, then the same after a right one.
SCHEDULE = Table("schedule", MOST_TRIALS_A_STEP, 4)
# A row for each view of each stimulus: the rates of ITC.
PATTERNS = Table("patterns", len(STIMULI) * MOST_VIEWS, len(SYMBOLS))
PARTS = (
    SCHEDULE,
    PATTERNS,
    # On the network's own clock, so that a response follows M1 as it was a step before, and not a tick.
    Neurons("buttons", 1, "preference : 1"),
    Neurons(
        "task",
        1,
        TASK,
        events={"respond": "tick == response_tick"},
        on_event={"respond": RESPOND},
        # A response at the very end of a trial is logged before the next trial is set up.
        schedule={"respond_thresholder": (AHEAD, -5), "respond_resetter": (AHEAD, -4)},
        regularly=(Code(PREPARE, AHEAD, -2),),
        links={"preference": "buttons.preference"},
        clock="tick",
    ),
    Neurons(
        "screen",
        len(SYMBOLS),
        "symbol : 1\nshowing : 1 (linked)\npattern : integer (linked)",
        links={"showing": "task.showing", "pattern": "task.pattern"},
        regularly=(Code("symbol = showing * patterns(pattern * second, i)", AHEAD, -1),),
        clock="tick",
    ),
    Log("responses", "task", "respond", LOGGED, AHEAD, order=-3),
)


def _filled(table: Table, values: NDArray[Any]) -> NDArray[np.float64]:
    whole = np.zeros((table.rows, table.columns))
    whole[: values.size // table.columns] = values.reshape(-1, table.columns)
    return whole


class Trainer(Circuit):
    """Takes a network through one step of a task, until the criterion or its last trial."""

    name = "trainer"

    def __init__(self, tick: float) -> None:
        super().__init__(SeededParameters(), 0)
        self.tick, self.latency = tick, round(DOPAMINE_LATENCY / tick) + 1

    def blueprint(self) -> Blueprint:
        return Blueprint(PARTS, {MAIN_CLOCK: DT, "tick": self.tick}, "float32")

    def ports(self) -> Mapping[str, Port]:
        return {
            "preference": Port("buttons.preference", "Adds to an even chance of pressing the right button"),
            "dopamine": Port("task.dopamine", "Noted after each response"),
            "recruited": Port("task.recruited", "Noted at each response"),
            "runaways": Port("task.runaways", "Ends the run when it is above 0"),
        }

    def outputs(self) -> Mapping[str, Port]:
        return {
            "stimulus": Port("screen.symbol", "How strongly each symbol is seen"),
            "response": Port("task.response", "1 for one tick at each response"),
            "reward": Port("task.reward", "What the last response earned"),
            "done": Port("task.done", "1 once the step is over"),
        }

    def state(
        self, step: Step, views: NDArray[Any], rng: np.random.Generator, max_trials: int, **settings: float
    ) -> dict[str, Any]:
        """Its start, with every trial that may come. `views` holds ITC's rates: symbols × views × cells."""
        stimuli, wanted = step.draw(max_trials, rng)
        # Views have their own stream, so that a shorter run is the start of a longer one.
        view = rng.spawn(1)[0].integers(views.shape[1], size=(max_trials, 1))
        shown = np.array([[symbol in stimulus for symbol in SYMBOLS] for stimulus in STIMULI])
        patterns = (shown[:, :, None, None] * views).max(axis=1).swapaxes(0, 1)
        task: dict[str, Any] = dict.fromkeys(("tick", "trial", "streak", "pressed", "runaways"), 0)
        task |= zip(
            ("stimulus_ticks", "response_tick", "trial_ticks"), step.timing.ticks(self.tick), strict=True
        )
        task |= {"latency": self.latency, "since_response": self.latency + 1, "max_trials": max_trials}
        return {
            "trainer.schedule.values": _filled(
                SCHEDULE, np.stack([view * len(STIMULI) + stimuli, wanted], axis=-1)
            ),
            "trainer.patterns.values": _filled(PATTERNS, patterns),
            **{f"trainer.task.{name}": value for name, value in (task | settings).items()},
        }

    def responses(self, output: Output) -> pd.DataFrame:
        log = {name: output.logs[f"trainer.responses.{name}"] for name in LOGGED}
        # Each response is logged with the dopamine that followed the one before.
        measured = output.state["trainer.task.since_response"][0] > self.latency
        last = output.state["trainer.task.outcome_dopamine"][0] if measured else np.nan
        return pd.DataFrame(
            {
                "stimulus": np.array(STIMULI)[log["pattern"] % len(STIMULI)],
                "response": np.array(BUTTONS)[log["pressed"]],
                "correct_response": np.array(BUTTONS)[log["wanted"]],
                "rewarded": log["pressed"] == log["wanted"],
                "dopamine": np.r_[log["outcome_dopamine"], last][1:].astype(float),
                "recruited": log["recruited"] > 0,
            }
        )


class Session(System):
    """A network and its trainer: symbols in, buttons out, reward in."""

    name = "session"

    def __init__(self, network: Circuit, tick: float) -> None:
        self.network, self.trainer = network, Trainer(tick)
        super().__init__(SeededParameters(), 0, [network, self.trainer])

    def connections(self) -> list[Connection]:
        network = self.network.name
        return [
            *(
                Connection(f"trainer.{each}", f"{network}.{each}")
                for each in ("stimulus", "response", "reward")
            ),
            Connection(f"{network}.buttons", "trainer.preference", [[-1], [1]]),
            *(
                Connection(f"{network}.{each}", f"trainer.{each}")
                for each in ("dopamine", "recruited", "runaways")
            ),
        ]

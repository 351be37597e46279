"""The trainer that runs inside the simulation: it shows stimuli, reads the button, rewards and shapes.

Its equations are the same for every task, which differ in three tables. So all tasks share one binary.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.block import Output
from visuomotor.circuits.blueprint import Code, Log, Neurons, Synapses, Table
from visuomotor.circuits.working_memory.anatomy import BUTTONS, SYMBOLS
from visuomotor.circuits.working_memory.model import WorkingMemory
from visuomotor.circuits.working_memory.synapses import SLOW
from visuomotor.protocols.working_memory.objects import MOST_VIEWS
from visuomotor.protocols.working_memory.tasks import MOST_TRIALS_A_STEP, STIMULI, Step

MOST_STEPS = 3
# Dopamine is noted this long after a response, when its burst or dip is fully grown.
DOPAMINE_LATENCY = 0.05

TRAINER = """
tick : integer  # of the slow clock, in this trial
since_response : integer
stage : integer  # row of the table of steps
trial : integer  # in this step
streak : integer
pattern : integer
wanted : integer  # 1 for the right button, 0 for the left
pressed : integer
correct : integer
finished : integer
done : integer
outcome_dopamine : 1
recruited : 1
m1_left : 1 (linked)
m1_right : 1 (linked)
first_dopamine : 1 (linked)
last_recruited : 1 (linked)
runaways : 1 (linked)
left_cell : integer (constant)
right_cell : integer (constant)
first_loop : integer (constant)
last_loop : integer (constant)
stages : integer (constant)
latency : integer (constant)
"""
RESPOND = """
pressed = int(rand() < 0.5 + m1_right - m1_left)
correct = int(pressed == wanted)
streak = correct * (streak + 1)
since_response = 0
recruited = last_recruited
"""
END_TRIAL = """
tick = 0
trial += 1
last = int(stage == stages - 1)
passed = int(streak >= steps(stage * second, 3)) * int(stop_at_criterion or last == 0)
finished = passed * last + (1 - passed) * int(trial >= max_trials)
stage += passed * (1 - last)
trial *= 1 - passed
streak *= 1 - passed
"""
PREPARE = f"""
row = (stage * {MOST_TRIALS_A_STEP} + trial) * second
pattern += int(tick == 0) * (int(schedule(row, 2 * pressed)) - pattern)
wanted += int(tick == 0) * (int(schedule(row, 2 * pressed + 1)) - wanted)
outcome_dopamine += int(since_response == latency) * (first_dopamine - outcome_dopamine)
done = int(finished == 1 or runaways > 0)
"""
SHOW = """
showing = int(tick_pre < steps(stage_pre * second, 0)) : 1
stimulus_post = showing * patterns(pattern_pre * second, j) : 1 (summed)
"""
REWARD = """
response_post = int(since_response_pre == 0) : 1 (summed)
reward_given_post = reward_size * correct_pre : 1 (summed)
"""
LOGGED = ("stage", "pattern", "wanted", "pressed", "outcome_dopamine", "recruited")

# A row a step: ticks to the stimulus's end, the response and the trial's end; correct responses in a row.
STEPS = Table("steps", MOST_STEPS, 4)
# A row a trial: its pattern and wanted button after a left response, then the same after a right one.
SCHEDULE = Table("schedule", MOST_STEPS * MOST_TRIALS_A_STEP, 4)
# A row for each view of each stimulus: the rates of ITC.
PATTERNS = Table("patterns", len(STIMULI) * MOST_VIEWS, len(SYMBOLS))
PARTS = (
    STEPS,
    SCHEDULE,
    PATTERNS,
    Neurons(
        "trainer",
        1,
        TRAINER,
        events={"response": "tick == steps(stage * second, 1)", "end": "tick == steps(stage * second, 2)"},
        on_event={"response": RESPOND, "end": END_TRIAL},
        links={
            "m1_left": ("cells.u", "left_cell"),
            "m1_right": ("cells.u", "right_cell"),
            "first_dopamine": ("snc.u", "first_loop"),
            "last_recruited": ("snc.recruited", "last_loop"),
            "runaways": "watch.runaways",
        },
        regularly=(Code(PREPARE, "start", 2), Code("tick += 1\nsince_response += 1", "end")),
        # A response at the very end of a trial is logged, at order 0, before the next trial is set up.
        schedule={
            "response_thresholder": ("start", -2),
            "end_thresholder": ("start", -2),
            "response_resetter": ("start", -1),
            "end_resetter": ("start", 1),
        },
        clock=SLOW,
    ),
    Synapses(
        "screen",
        "trainer",
        "cells",
        SHOW,
        schedule={"summed_variable_stimulus_post": ("start", 3)},
        clock=SLOW,
    ),
    Synapses(
        "juice",
        "trainer",
        "snc",
        REWARD,
        schedule={f"summed_variable_{port}_post": ("start", 3) for port in ("response", "reward_given")},
        clock=SLOW,
    ),
    Log("responses", "trainer", "response", LOGGED, "start"),
)


def _filled(table: Table, values: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
    whole = np.zeros((table.rows, table.columns))
    whole[: len(values)] = values
    return {f"{table.name}.values": whole}


class Trainer:
    """Takes one network through `steps`. `views` holds ITC's rates as symbols × views × cells."""

    def __init__(
        self, circuit: WorkingMemory, steps: Sequence[Step], max_trials: int, views: NDArray[Any]
    ) -> None:
        self.circuit, self.steps, self.max_trials, self.views = circuit, steps, max_trials, views
        self.tick = circuit.parameters.slow_dt
        self.latency = round(DOPAMINE_LATENCY / self.tick)
        self.ticks = np.array([step.timing.ticks(self.tick) for step in steps])

    @property
    def longest_run(self) -> float:
        return (self.max_trials * self.ticks[:, 2].sum() + 1) * self.tick

    def state(self, rng: np.random.Generator) -> dict[str, Any]:
        """The tables and wiring of one run, with every trial that it could come to."""
        count = self.views.shape[1]
        schedule = np.zeros((len(self.steps), MOST_TRIALS_A_STEP, 2, 2))
        for rows, step, stream in zip(schedule, self.steps, rng.spawn(len(self.steps)), strict=True):
            stimuli, wanted = step.draw(self.max_trials, stream)
            # Views have their own stream, so that a shorter run is the start of a longer one.
            view = stream.spawn(1)[0].integers(count, size=(self.max_trials, 1))
            rows[: self.max_trials, :, 0], rows[: self.max_trials, :, 1] = stimuli * count + view, wanted
        shown = np.array([[symbol in stimulus for symbol in SYMBOLS] for stimulus in STIMULI])
        patterns = (shown[:, :, None, None] * self.views).max(axis=1)
        criteria = [step.timing.criterion for step in self.steps]
        itc, m1 = (self.circuit.anatomy.of(name)[0].cells for name in ("itc", "m1"))
        loops = len(self.circuit.anatomy.loops)
        return {
            **_filled(STEPS, np.column_stack([self.ticks, criteria])),
            **_filled(SCHEDULE, schedule.reshape(-1, SCHEDULE.columns)),
            **_filled(PATTERNS, patterns.reshape(-1, PATTERNS.columns)),
            **{"screen.i": np.zeros(len(itc)), "screen.j": itc},
            **{"juice.i": np.zeros(loops), "juice.j": range(loops)},
            **{"trainer.left_cell": m1[0], "trainer.right_cell": m1[1]},
            **{"trainer.first_loop": 1, "trainer.last_loop": loops - 1},
            **{"trainer.stages": len(self.steps), "trainer.latency": self.latency},
            "trainer.since_response": self.latency + 1,
        }

    def last_step(self, output: Output) -> Step:
        return self.steps[int(output.state["trainer.stage"][0])]

    def trials(self, output: Output) -> pd.DataFrame:
        """A row for each response, with times on the run's clock."""
        log: Mapping[str, NDArray[Any]] = {name: output.logs[f"responses.{name}"] for name in LOGGED}
        stimulus_off, response, duration = self.ticks[log["stage"]].T
        start = np.cumsum(duration) - duration
        # Each response is logged with the dopamine that followed the one before.
        measured = output.state["trainer.since_response"][0] > self.latency
        last = output.state["trainer.outcome_dopamine"][0] if measured else np.nan
        return pd.DataFrame(
            {
                "start_time": start * self.tick,
                "stop_time": (start + duration) * self.tick,
                "stimulus_off_time": (start + stimulus_off) * self.tick,
                "response_time": (start + response) * self.tick,
                "step": np.array([step.number for step in self.steps])[log["stage"]],
                "trial": np.arange(len(start)),
                "stimulus": np.array(STIMULI)[log["pattern"] // self.views.shape[1]],
                "response": np.array(BUTTONS)[log["pressed"]],
                "correct_response": np.array(BUTTONS)[log["wanted"]],
                "rewarded": log["pressed"] == log["wanted"],
                "dopamine": np.r_[log["outcome_dopamine"], last][1:].astype(float),
                "recruited": log["recruited"] > 0,
            }
        )

"""The rules of the tasks: which stimulus comes when, and which button it asks for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import model_validator

from visuomotor.circuits.working_memory.anatomy import SYMBOLS
from visuomotor.circuits.working_memory.parameters import PAPER
from visuomotor.core.errors import InputError
from visuomotor.core.parameters import Parameters, param
from visuomotor.recordings.epochs import TIME_TOLERANCE

MOST_TRIALS_A_STEP = 50_000
BLANK = "blank"
STIMULI = (*SYMBOLS, "AX", "AY", "BX", "BY", BLANK)
LEFT, RIGHT = False, True
TARGETS = {"1": "AX", "2": "BY"}

# A stimulus, and whether the right button is correct.
Trial = tuple[str, bool]
# An endless run of trials, each as it goes after a left response and after a right one.
Rule = Callable[[np.random.Generator], Iterator[tuple[Trial, Trial]]]


class Timing(Parameters):
    """Times count from the start of a trial, when the stimulus appears."""

    stimulus_duration: float = param(0.4, "End of the stimulus", unit="s", range=(0.001, 60), source=PAPER)
    response_at: float = param(0.6, "Time of the response", unit="s", range=(0.001, 60), source=PAPER)
    duration: float = param(1.0, "Length of a trial", unit="s", range=(0.1, 60), source=PAPER)
    criterion: int = param(
        100, "Correct responses in a row that count as learned", range=(1, MOST_TRIALS_A_STEP), source=PAPER
    )

    @model_validator(mode="after")
    def _fits_in_the_trial(self) -> Self:
        for name in ("stimulus_duration", "response_at"):
            if getattr(self, name) > self.duration:
                raise ValueError(
                    f"{name}, {getattr(self, name):g} s, is past the trial's duration, {self.duration:g} s"
                )
        return self

    def ticks(self, period: float) -> NDArray[np.float64]:
        """The stimulus's end, the response and the trial's end, in steps of the circuit's slow clock."""
        times = np.array([self.stimulus_duration, self.response_at, self.duration])
        ticks = np.rint(times / period)
        between = times[np.abs(times - ticks * period) > TIME_TOLERANCE]
        if len(between):
            raise InputError(
                f"A trial's times must be multiples of the circuit's slow_dt, {period:g} s, "
                f"and {between[0]:g} s is not."
            )
        return ticks


@dataclass(frozen=True)
class Step:
    """A task, or one step of its shaping. `number` is what the trial table calls it."""

    name: str
    number: int
    timing: Timing
    rule: Rule

    def draw(self, count: int, rng: np.random.Generator) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Places in STIMULI, and whether right is correct, as trials × previous response."""
        place = {stimulus: number for number, stimulus in enumerate(STIMULI)}
        both = chain.from_iterable(islice(self.rule(rng), count))
        numbers = chain.from_iterable((place[stimulus], right) for stimulus, right in both)
        trials = np.fromiter(numbers, np.intp).reshape(count, 2, 2)
        return trials[..., 0], trials[..., 1].astype(bool)

    def planned(self, trials: pd.DataFrame) -> pd.DataFrame:
        """These trials one after another, with their events on a clock that starts with the first."""
        t, start = self.timing, np.arange(len(trials)) * self.timing.duration
        events = {
            "start": 0,
            "stop": t.duration,
            "stimulus_off": t.stimulus_duration,
            "response": t.response_at,
        }
        times = {f"{event}_time": start + time for event, time in events.items()}
        return pd.DataFrame(
            times | {name: each.to_numpy() for name, each in trials.items()} | {"step": self.number}
        )


def _pick(options: Any, rng: np.random.Generator) -> Any:
    return options[int(rng.random() * len(options))]


def whatever_the_response(trials: Callable[[np.random.Generator], Iterator[Trial]]) -> Rule:
    return lambda rng: ((trial, trial) for trial in trials(rng))


def mapping(answers: dict[str, bool]) -> Rule:
    """Equally likely stimuli, each with its own button."""
    trials = list(answers.items())

    def draw(rng: np.random.Generator) -> Iterator[Trial]:
        while True:
            yield _pick(trials, rng)

    return whatever_the_response(draw)


def alternation(rng: np.random.Generator) -> Iterator[tuple[Trial, Trial]]:
    """The last response is shown, as 1 for left and 2 for right, and the other button is correct."""
    yield (BLANK, RIGHT), (BLANK, RIGHT)
    while True:
        yield ("1", RIGHT), ("2", LEFT)


def digit_then_letters(most_letters: int) -> Rule:
    """Right for an A after the digit 1, and for a B after the digit 2."""

    def draw(rng: np.random.Generator) -> Iterator[Trial]:
        while True:
            digit = _pick("12", rng)
            yield digit, LEFT
            for _ in range(_pick(range(1, most_letters + 1), rng)):
                letter = _pick("ABC", rng)
                yield letter, letter == TARGETS[digit][0]

    return whatever_the_response(draw)


def digit_then_pairs(most_pairs: int, target_share: float) -> Rule:
    """Right for the X of A-X after the digit 1, and for the Y of B-Y after the digit 2."""

    def draw(rng: np.random.Generator) -> Iterator[Trial]:
        while True:
            digit = _pick("12", rng)
            yield digit, LEFT
            for _ in range(_pick(range(1, most_pairs + 1), rng)):
                is_target = rng.random() < target_share
                pair = TARGETS[_pick("12", rng)] if is_target else _pick("ABC", rng) + _pick("XYZ", rng)
                yield pair[0], LEFT
                yield pair[1], pair == TARGETS[digit]

    return whatever_the_response(draw)

"""Scripted eye and arm movements, and the commands that go with them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from visuomotor.core.parameters import Parameters, param
from visuomotor.protocols.world.body import Floats, minimum_jerk, minimum_jerk_speed

LEAST_BURST = 1e-3


class Movements(Parameters):
    saccade_latency: tuple[float, float] = param((0.18, 0.26), "Target to saccade", unit="s", range=(0.05, 2))
    saccade_duration: float = param(0.05, "Duration of a saccade", unit="s", range=(0.01, 0.3))
    vergence_lag: float = param(0.08, "Time constant of vergence", unit="s", range=(0.01, 1))
    gaze_release: float = param(
        0.15,
        "Time constant of the drift from a target that went off",
        unit="s",
        range=(0.01, 10),
        source="fitted",
    )
    rest_version_sd: float = param(
        6.0, "Scatter of gaze in the dark, before a trial", unit="deg", range=(0, 30)
    )
    rest_vergence: float = param(3.0, "Vergence in the dark", unit="deg", range=(0, 30))
    visual_latency: float = param(0.05, "Delay of the retinal signal", unit="s", range=(0, 0.3))
    command_lead: float = param(0.15, "Lead of the motor command over the hand", unit="s", range=(0, 0.5))
    planning: float = param(
        0.8, "Strength of the command while a reach is planned", range=(0, 1), source="fitted"
    )
    returning: float = param(
        0.6, "Strength of the command for the return to the button", range=(0, 1), source="fitted"
    )


def between(limits: Sequence[float], count: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(min(limits), max(limits), count)


class Movement(NamedTuple):
    """From wherever the eyes or the hand are to `goal`: a gaze, or a place in cm.

    A reach is planned from `planned` on, if that is given. Eyes that `drift` are not held on anything.
    """

    start: float
    stop: float
    goal: ArrayLike
    planned: float | None = None
    strength: float = 1.0
    drift: bool = False

    def progress(self, times: Floats) -> Floats:
        return (times - self.start) / (self.stop - self.start)


def saccade_burst(times: Floats, onset: float, offset: float) -> Floats:
    return np.exp(-0.5 * ((times - (onset + offset) / 2) / (offset - onset)) ** 2)


def _with_steps(start: ArrayLike, moves: Sequence[Movement]) -> Iterator[tuple[Movement, Floats]]:
    return zip(moves, np.diff([start, *(each.goal for each in moves)], axis=0), strict=True)  # type: ignore[arg-type]


def gaze_path(movements: Movements, start: ArrayLike, saccades: Sequence[Movement], times: Floats) -> Floats:
    """Version, elevation and vergence. Movements that overlap add up."""
    gaze = np.tile(np.array(start, float), (len(times), 1))
    for each, step in _with_steps(start, saccades):
        lag = movements.gaze_release if each.drift else movements.vergence_lag
        slow = 1 - np.exp(-(times - each.start).clip(min=0) / lag)
        fast = slow if each.drift else minimum_jerk(each.progress(times))
        gaze += step * np.column_stack([fast, fast, slow])
    return gaze


def saccade_command(start: ArrayLike, saccades: Sequence[Movement], times: Floats) -> tuple[Floats, Floats]:
    """The goal and the strength of the burst."""
    goal, burst = np.tile(np.array(start, float), (len(times), 1)), np.zeros(len(times))
    for each in saccades:
        if not each.drift:
            own = saccade_burst(times, each.start, each.stop)
            # Far from a saccade its tail would tell a circuit of a goal that is not yet chosen.
            own[own < LEAST_BURST] = 0
            goal[own > burst], burst = each.goal, np.maximum(burst, own)
    return goal, burst


def hand_path(start: ArrayLike, reaches: Sequence[Movement], times: Floats) -> Floats:
    hand = np.tile(np.array(start, float), (len(times), 1))
    for reach, step in _with_steps(start, reaches):
        hand += minimum_jerk(reach.progress(times))[:, None] * step
    return hand


def reach_command(
    movements: Movements, start: ArrayLike, reaches: Sequence[Movement], times: Floats
) -> tuple[Floats, Floats]:
    """The displacement that is commanded, in cm, and the command's strength."""
    vector, command = np.zeros((len(times), 3)), np.zeros(len(times))
    for reach, step in _with_steps(start, reaches):
        # The command starts ahead of the hand and lasts until the hand stops.
        progress = reach._replace(start=reach.start - movements.command_lead).progress(times)
        strength = reach.strength * minimum_jerk_speed(progress)
        if reach.planned is not None and reach.planned < reach.start:
            ramp = ((times - reach.planned) / (reach.start - reach.planned)).clip(0, 1)
            strength = np.maximum(strength, movements.planning * ramp * (progress < 0.5))
        vector[strength > command], command = step, np.maximum(command, strength)
    return vector, command

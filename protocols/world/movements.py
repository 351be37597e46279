"""Scripted eye and arm movements, as the signals that V6A's ports take."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from visuomotor.circuits.v6a.afferents import in_receptive_fields
from visuomotor.core.parameters import Parameters, param
from visuomotor.protocols.runner.trial_protocol import TrialParameters
from visuomotor.protocols.world.body import Body, Floats, minimum_jerk, minimum_jerk_speed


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


class FixationParameters(TrialParameters):
    """What the tasks share in which a light comes on and the monkey looks at it."""

    versions: tuple[float, ...] = param(
        (-15, 0, 15),
        "Target directions; positive is right",
        unit="deg",
        range=(-45, 45),
        source="EYESHOTS 2011",
    )
    free: float = param(1.0, "Time before the target lights", unit="s", range=(0.1, 10))
    fixation: tuple[float, float] = param((1.5, 2.5), "End of the saccade to go", unit="s", range=(0.6, 10))
    after: float = param(0.3, "Time recorded after the last event", unit="s", range=(0, 10))
    body: Body = Body()
    movements: Movements = Movements()

    def fixation_events(self, count: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Trial columns for where the eyes rest at first, and for the events up to go."""
        onset = self.free + between(self.movements.saccade_latency, count, rng)
        offset = onset + self.movements.saccade_duration
        return {
            "rest_version": rng.normal(0, self.movements.rest_version_sd, count),
            "target_on_time": np.full(count, self.free),
            "saccade_on_time": onset,
            "saccade_off_time": offset,
            "go_time": offset + between(self.fixation, count, rng),
        }


def between(limits: Sequence[float], count: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(min(limits), max(limits), count)


class Reach(NamedTuple):
    """From wherever the hand is to `goal`. It is planned from `planned` on, if that is given."""

    start: float
    stop: float
    goal: ArrayLike
    planned: float | None = None
    strength: float = 1.0


def saccade_burst(times: Floats, onset: float, offset: float) -> Floats:
    return np.exp(-0.5 * ((times - (onset + offset) / 2) / (offset - onset)) ** 2)


def look(
    movements: Movements, trial: Mapping[str, Any], times: Floats, dark: float = np.inf
) -> dict[str, Floats]:
    """The eyes go from rest to the trial's target, and drift back once it goes `dark`."""
    rest = np.array([trial["rest_version"], movements.rest_vergence])
    target = np.array([trial["version"], trial["vergence"]])
    onset, offset = trial["saccade_on_time"], trial["saccade_off_time"]

    def gaze(at: Floats) -> Floats:
        version = minimum_jerk((at - onset) / (offset - onset))
        vergence = 1 - np.exp(-(at - onset).clip(min=0) / movements.vergence_lag)
        held = np.exp(-(at - dark).clip(min=0) / movements.gaze_release)
        return rest + (target - rest) * np.column_stack([version, vergence]) * held[:, None]

    seen = times - movements.visual_latency
    lit = (seen >= trial["target_on_time"]) & (seen < dark)
    return {
        "gaze": gaze(times),
        "fixating": 1.0 * ((times >= offset) & (times < dark)),
        "saccade_goal": np.tile(target, (len(times), 1)),
        "saccade_burst": saccade_burst(times, onset, offset),
        "retina": lit[:, None] * in_receptive_fields(target[0] - gaze(seen)[:, 0], 0),
    }


def _steps(body: Body, reaches: Sequence[Reach]) -> Floats:
    return np.diff(np.array([body.button, *(reach.goal for reach in reaches)]), axis=0)


def hand_path(body: Body, reaches: Sequence[Reach], times: Floats) -> Floats:
    """The hand starts on the button and makes these reaches, in order."""
    hand = np.tile(np.array(body.button, float), (len(times), 1))
    for reach, step in zip(reaches, _steps(body, reaches), strict=True):
        hand += minimum_jerk((times - reach.start) / (reach.stop - reach.start))[:, None] * step
    return hand


def move_arm(movements: Movements, body: Body, reaches: Sequence[Reach], times: Floats) -> dict[str, Floats]:
    """The arm's signals along `hand_path`."""
    movement, command = np.zeros((len(times), 2)), np.zeros(len(times))
    for reach, step in zip(reaches, _steps(body, reaches), strict=True):
        duration = reach.stop - reach.start
        # The command starts ahead of the hand and lasts until the hand stops.
        progress = (times - reach.start + movements.command_lead) / (duration + movements.command_lead)
        strength = reach.strength * minimum_jerk_speed(progress)
        if reach.planned is not None:
            ramp = ((times - reach.planned) / max(reach.start - reach.planned, 1e-3)).clip(0, 1)
            strength = np.maximum(strength, movements.planning * ramp * (progress < 0.5))
        movement[strength > command] = step[:2] / 100
        command = np.maximum(command, strength)
    joints = body.joint_angles(hand_path(body, reaches, times))
    return {"joints": joints, "movement": movement, "command": command}

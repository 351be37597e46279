"""How a trial came out: where the eyes and the hand landed, how soon, and whether that was right."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from visuomotor.protocols.tasks.file import AXES, EYES, HAND, Step
from visuomotor.protocols.tasks.timeline import Request, Timeline
from visuomotor.protocols.world.body import Floats

CORRECT = "correct"
WORDS = {EYES: "saccade", HAND: "reach"}
AXES_OF = {EYES: AXES[:3], HAND: AXES[3:]}
UNASKED = {EYES: "broke fixation", HAND: "early reach"}
USUAL_EVENTS = (Step.model_fields["saccade"].default, Step.model_fields["movement"].default)


def _end(timeline: Timeline, request: Request) -> Floats:
    """A reach that comes back is judged where it turns."""
    turns = request.part == HAND and timeline.task.steps[request.step].back
    return np.asarray(request.made[0 if turns else -1].goal) if request.made else np.full(3, np.nan)


def _error(timeline: Timeline, request: Request) -> float:
    """A saccade is judged by its direction alone."""
    return math.hypot(*(_end(timeline, request) - request.goal)[: 2 if request.part == EYES else 3])


def _faults(timeline: Timeline) -> Iterator[tuple[float, str]]:
    """Each thing that went wrong, and from when it was known."""
    windows = {EYES: timeline.parameters.scoring.eye_window, HAND: timeline.parameters.scoring.hand_window}
    for part, movement in timeline.unasked():
        yield movement.start, UNASKED[part]
    for each in timeline.requests:
        if each.wanted != bool(each.made):
            yield each.until, f"no {WORDS[each.part]}" if each.wanted else "not cancelled"
        elif each.made and _error(timeline, each) > windows[each.part]:
            yield each.until, f"{WORDS[each.part]} missed"
    for press in timeline.presses:
        if press.pressed != press.wanted:
            yield press.time, "wrong button"


def outcome(timeline: Timeline, until: float = math.inf) -> str:
    """The first thing that had gone wrong by then."""
    return min((each for each in _faults(timeline) if each[0] <= until), default=(0, CORRECT))[1]


def rewards(timeline: Timeline) -> list[tuple[float, float]]:
    """The time and size of each; 0 where it is withheld."""
    return [(time, size * (outcome(timeline, time) == CORRECT)) for time, size in timeline.rewards]


def scored(timeline: Timeline) -> dict[str, Any]:
    """Of several movements, the columns give the one with the usual events, or else the first."""
    columns: dict[str, Any] = {}
    for part, word in WORDS.items():
        if own := [each for each in timeline.requests if each.part == part]:
            main = next((each for each in own if each.events in USUAL_EVENTS), own[0])
            columns |= {
                f"{word}_{axis}": at for axis, at in zip(AXES_OF[part], _end(timeline, main), strict=True)
            }
            columns[f"{word}_error"] = _error(timeline, main)
            columns[f"{word}_latency"] = (
                round(main.made[0].start - main.released, 9) if main.made else math.nan
            )
    if timeline.presses:
        columns["pressed"] = timeline.presses[-1].pressed
    if timeline.rewards:
        columns["reward_given"] = sum(size for _, size in rewards(timeline))
    return columns | {"outcome": outcome(timeline)}

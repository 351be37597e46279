"""Draws each trial's waits, latencies and durations from a task's ranges, and checks that they fit."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.protocols.tasks.file import EYES, HAND, REST, Step, Task, listed
from visuomotor.protocols.tasks.parameters import REACH, TaskParameters, number
from visuomotor.protocols.tasks.places import Places
from visuomotor.protocols.tasks.reading import naming
from visuomotor.protocols.tasks.timeline import LEAD, Request, Timeline, applies, gap_name
from visuomotor.protocols.world.movements import between

# From a gap's kind, its numbers, and whether they are a list to choose from, to its value in each trial.
Choice = Callable[[str, tuple[float, ...], bool], Any]


def _sources(step: Step, parameters: TaskParameters) -> dict[str, tuple[str, Any]]:
    """For each kind of gap in the step, the key that gives it and its value."""
    eyes, found = parameters.movements, dict[str, tuple[str, Any]]()
    if EYES in step.movements:
        found["eyes latency"] = "reaction", eyes.saccade_latency
        found["eyes duration"] = "duration", eyes.saccade_duration
    if HAND in step.movements:
        found |= {"hand latency": ("reaction", step.reaction), "hand duration": ("duration", step.duration)}
    if step.jump or step.cancel:
        found["reaction"] = "reaction", step.reaction
    if step.reward is not None:
        found["reward"] = "reward", step.reward
    is_listed = step.lasts_one_of is not None
    return found | {
        "lasts": ("lasts_one_of", step.lasts_one_of) if is_listed else ("lasts", step.lasts or 0.0)
    }


def _with_gaps(task: Task, parameters: TaskParameters, trials: pd.DataFrame, choose: Choice) -> pd.DataFrame:
    gaps = {LEAD: 0.0, "_unasked eyes": parameters.movements.saccade_duration}
    gaps["_unasked hand"] = float(np.mean(REACH["duration"]))
    rows = trials[task.columns].to_dict("records")
    for name, step in task.steps.items():
        with naming(task.where(name)):
            for kind, (key, given) in _sources(step, parameters).items():
                gaps[gap_name(name, kind)] = (
                    [number(key, given, row) if applies(step, row) else np.nan for row in rows]  # type: ignore[assignment]
                    if isinstance(given, str)
                    else choose(kind, listed(number(key, given, {})), key == "lasts_one_of")
                )
    return trials.join(pd.DataFrame(gaps, trials.index))


def drawn(
    task: Task, parameters: TaskParameters, trials: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """The trials with a column for each gap, and for where their eyes rest in the dark."""

    def choose(kind: str, values: tuple[float, ...], is_listed: bool) -> Any:
        if len(values) == 1:
            return values[0]
        return rng.choice(values, len(trials)) if is_listed else between(values, len(trials), rng)

    trials = _with_gaps(task, parameters, trials, choose)
    if REST in (task.start.eyes, *(step.look for step in task.steps.values())):
        trials["rest_version"] = rng.normal(0, parameters.movements.rest_version_sd, len(trials))
    return trials


def typical(task: Task, parameters: TaskParameters, conditions: pd.DataFrame) -> pd.DataFrame:
    return _with_gaps(task, parameters, conditions, lambda kind, values, _: float(np.mean(values)))


def check_room(
    task: Task,
    parameters: TaskParameters,
    conditions: pd.DataFrame,
    places_of: Callable[[Mapping[str, Any]], Places],
) -> None:
    """Refuse a step that can end before its movement does, or before it begins."""
    tightest = _with_gaps(
        task, parameters, conditions, lambda kind, values, _: (min if kind == "lasts" else max)(values)
    )
    for trial in tightest.to_dict("records"):
        timeline = Timeline(places_of(trial), parameters, trial)
        if not timeline.stop:
            raise InputError(f"In the task {task.task}, a trial lasts no time at all.")
        for name, (start, stop) in timeline.steps.items():
            if stop < start:
                raise InputError(f"{task.where(name)}: It can end {start - stop:.3g} s before it starts.")
        for request in (each for each in timeline.requests if each.made):
            room = _deadline(timeline, request) - request.released
            needed = request.made[-1].stop - request.released
            if needed > room + 1e-9:
                raise InputError(
                    f"{task.where(request.step)}: It leaves {room:.3g} s for its "
                    f"{'saccade' if request.part == EYES else 'reach'}, which can take {needed:.3g} s. "
                    f'Make it last longer, or let it end with the movement: after = "{request.events[1]}".'
                )


def _deadline(timeline: Timeline, request: Request) -> float:
    """A movement outlasts its step only if that ends `after` its onset, or the next step changes it."""
    names, steps = list(timeline.steps), timeline.task.steps
    following = [steps[name] for name in names[names.index(request.step) + 1 :][:1]]
    if steps[request.step].after != request.events[0] and not any(
        each.jump or each.cancel for each in following
    ):
        return timeline.steps[request.step][1]
    later = (
        each for each in timeline.requests if each.part == request.part and each.released > request.released
    )
    return min([timeline.stop, *(each.released for each in later)])

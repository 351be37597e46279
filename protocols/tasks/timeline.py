"""What happens when in one trial: its events, its lights and its movements.

Every time is an earlier time plus a gap: a wait, a latency or a duration. The gaps are drawn beforehand, so a
trial can be laid out again when a circuit has acted, or with the gaps that a recording had.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from visuomotor.core.errors import InputError
from visuomotor.protocols.tasks.file import EYES, HAND, REST, Step
from visuomotor.protocols.tasks.parameters import TaskParameters
from visuomotor.protocols.tasks.places import Light, Places
from visuomotor.protocols.tasks.reading import naming, same
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.movements import Movement

# The gap before the first step, which is 0 unless a recording began earlier.
LEAD = "_lead"
# Seconds from knowing a reach's goal until it is planned, and the least that a correction in flight takes.
PLANNING_DELAY, SHORTEST_CORRECTION = 0.5, 0.2
RETURN_EVENTS = ("return_on", "return_off")


def gap_name(step: str, kind: str) -> str:
    """The trial column that holds a gap while the run lasts. `kind` is "lasts", a latency or a duration."""
    return f"_{step}.{kind}"


def applies(step: Step, trial: Mapping[str, Any]) -> bool:
    return all(any(same(trial[column], each) for each in wanted) for column, wanted in step.only.items())


class Moment(NamedTuple):
    """It comes the gap of that name after an `earlier` one."""

    time: float
    earlier: "Moment | None" = None
    gap: str = ""


class Decision(NamedTuple):
    """What a circuit commanded at this time: a gaze, a place for the hand, or the number of a button."""

    time: float
    goal: Any


@dataclass
class Request:
    """A movement that a step asks for from `released` on. It is no longer `wanted` after a stop signal.

    until: when it began, or the task stopped waiting for it. made: the movement and its corrections.
    """

    step: str
    part: str
    events: tuple[str, str]
    goal: Floats
    released: float
    until: float = math.inf
    wanted: bool = True
    made: list[Movement] = field(default_factory=list)


class Shown(NamedTuple):
    place: str
    lights: Sequence[Light]
    on: float
    off: float


class Press(NamedTuple):
    """`pressed` is None until a circuit has chosen."""

    time: float
    wanted: str
    pressed: str | None


class Timeline:
    """Times are seconds from the trial's start.

    trial: its conditions and gaps. commanded: the parts of the body that a circuit moves, with what it has
    decided so far. Until it decides, the trial waits as long as it may.
    """

    def __init__(
        self,
        places: Places,
        parameters: TaskParameters,
        trial: Mapping[str, Any],
        commanded: Mapping[str, Sequence[Decision]] | None = None,
    ) -> None:
        self.places, self.task, self.parameters, self.trial = places, places.task, parameters, trial
        self.commanded, self.requests, self.presses = commanded or {}, list[Request](), list[Press]()
        self.moments = {"start": Moment(0.0)}
        self.shown, self.cues = list[Shown](), list[Shown]()
        self.sought, self.rewards = list[tuple[float, tuple[str, ...]]](), list[tuple[float, float]]()
        self.steps: dict[str, tuple[float, float]] = {}
        self._drifts, self._lit, self._marked = list[Movement](), dict[str, float](), dict[str, float]()
        self._unclaimed = {part: list(decisions) for part, decisions in self.commanded.items()}
        self.starts_at_rest = self.task.start.eyes == REST
        self.rest = np.array([trial.get("rest_version", 0.0), 0, parameters.movements.rest_vergence])
        with naming(f"In the task {self.task.task}, [start]"):
            gaze = self.rest if self.starts_at_rest else places.spot(self.task.start.eyes).gaze
            self.start = {EYES: gaze, HAND: places.within_reach(self.task.start.hand)}
        now = self._after(self.moments["start"], LEAD)
        own = [(name, step) for name, step in self.task.steps.items() if applies(step, trial)]
        for (name, step), (_, following) in zip(own, [*own[1:], (None, None)], strict=False):
            try:
                now = self._perform(name, step, now, bool(following and (following.jump or following.cancel)))
            except InputError as error:
                raise InputError(f"{self.task.where(name)}: {error}") from None
        self.moments["stop"], self.stop = now, now.time
        for name in list(self._lit):
            self._hide(name, math.inf)

    def _after(self, earlier: Moment, gap: str) -> Moment:
        return Moment(round(earlier.time + self.trial[gap], 9), earlier, gap)

    def _note(self, event: str, moment: Moment) -> None:
        if event in self.moments:
            raise InputError(
                f"The event '{event}' comes twice in a trial. Give the step another `event`, or name its "
                "movement with `saccade` or `movement`."
            )
        self.moments[event] = moment

    def _perform(self, name: str, step: Step, now: Moment, goes_on: bool) -> Moment:
        """Returns the step's end. `goes_on`: the next step changes the movements that this one asks for."""
        if step.event:
            self._note(step.event, now)
        self._display(step, now.time)
        if step.look == REST:
            self._drifts.append(Movement(now.time, math.inf, self.rest, drift=True))
        for request in self._under_way() if step.jump or step.cancel else ():
            self._change(request, name, step, now.time)
        is_timed = not goes_on and step.after in (None, step.event)
        for part, (place, events) in step.movements.items():
            goal = self.places.spot(place).gaze if part == EYES else self.places.within_reach(place)
            self.requests.append(request := Request(name, part, events, goal, now.time))
            if part in self.commanded:
                self._await(request, now, self.trial[gap_name(name, "lasts")] if is_timed else math.inf)
            else:
                self._script(request, step, now)
        if step.press:
            self._press(step.press, now.time)
        if step.reward is not None:
            self.rewards.append((now.time, self.trial[gap_name(name, "reward")]))
        if step.after and step.after not in self.moments:
            raise InputError(f"It ends after '{step.after}', which some of its trials lack.")
        end = self._after(self.moments[step.after] if step.after else now, gap_name(name, "lasts"))
        self.steps[name] = now.time, end.time
        return end if end.time >= now.time else now

    def _display(self, step: Step, time: float) -> None:
        for name in map(self.places.name, step.hide):
            if name not in self._lit:
                raise InputError(f"It hides '{name}', which is not shown.")
            self._hide(name, time)
        for name in map(self.places.name, step.show):
            self._lit.setdefault(name, time)
        for name in map(self.places.name, step.attend):
            if name not in self._lit:
                raise InputError(f"`attend` marks a light while it is shown, and '{name}' is not.")
            self._marked.setdefault(name, time)
        if step.seek is not None:
            self.sought.append((time, tuple(filter(None, map(self.places.word, step.seek)))))

    def _hide(self, name: str, time: float) -> None:
        self.shown.append(Shown(name, lights := self.places.lights(name), self._lit.pop(name), time))
        if name in self._marked:
            self.cues.append(Shown(name, lights, self._marked.pop(name), time))

    def _press(self, button: str, time: float) -> None:
        if (wanted := self.places.word(button)) not in self.task.buttons:
            raise InputError(f"'{wanted}' is none of the buttons, {', '.join(self.task.buttons)}.")
        pressed: str | None = wanted
        if "buttons" in self.commanded:
            choices = self._unclaimed["buttons"]
            pressed = self.task.buttons[choices.pop(0).goal] if choices else None
        self.presses.append(Press(time, str(wanted), pressed))

    def _timed(self, request: Request, onset: Moment) -> Moment:
        offset = self._after(onset, gap_name(request.step, f"{request.part} duration"))
        self._note(request.events[0], onset)
        self._note(request.events[1], offset)
        return offset

    def _script(self, request: Request, step: Step, now: Moment) -> None:
        onset = self._after(now, gap_name(request.step, f"{request.part} latency"))
        start, stop = onset.time, self._timed(request, onset).time
        request.until, movement = start, Movement(start, stop, request.goal)
        if request.part == HAND:
            strength = self.parameters.movements.returning if request.events == RETURN_EVENTS else 1.0
            movement = movement._replace(planned=self._planned(step, request), strength=strength)
        request.made = [movement]
        if request.part == HAND and step.back:
            before = [each for own in self.requests[:-1] if own.part == HAND for each in own.made]
            home, turn = before[-1].goal if before else self.start[HAND], (start + stop) / 2
            request.made = [movement._replace(stop=turn), Movement(turn, stop, home)]

    def _planned(self, step: Step, request: Request) -> float | None:
        """A goal is known once it has been shown, or once the eyes have come to it if they do."""
        name = self.places.name(str(step.reach))
        lights = self.places.lights(name)
        seen = [each.on for each in self.shown if each.place == name] + [self._lit.get(name, math.inf)]
        looks = (each for each in self.requests if each.part == EYES and each.goal is lights[0].spot.gaze)
        known = max([min(seen), *(each.made[-1].stop for each in looks if each.made)])
        return known + PLANNING_DELAY if known < request.released else None

    def _lead(self, part: str) -> float:
        return self.parameters.movements.command_lead if part == HAND else 0.0

    def _await(self, request: Request, now: Moment, longest: float) -> None:
        request.until = now.time + min(longest, self.parameters.scoring.time_limit)
        waiting = self._unclaimed[request.part]
        own = next((each for each in waiting if now.time <= each.time + 1e-9 < request.until), None)
        onset = Moment(round((own.time if own else request.until) + self._lead(request.part), 9))
        offset = self._timed(request, onset)
        if own:
            waiting.remove(own)
            request.until, request.made = own.time, [Movement(onset.time, offset.time, own.goal)]

    def _under_way(self) -> list[Request]:
        """The movements that the last step with any asked for."""
        if not self.requests:
            raise InputError("No step before it asks for a movement that it could change.")
        return [each for each in self.requests if each.step == self.requests[-1].step]

    def _change(self, request: Request, name: str, step: Step, time: float) -> None:
        """A scripted movement obeys if the change arrives before it starts. After a jump it is corrected."""
        if step.jump:
            is_gaze = request.part == EYES
            request.goal = (
                self.places.spot(step.jump).gaze if is_gaze else self.places.within_reach(step.jump)
            )
        request.wanted &= not step.cancel
        if request.part in self.commanded or not request.made:
            return
        arrives = time + self.trial[gap_name(name, "reaction")]
        first = request.made[0]
        last = request.made[-1]
        if first.start > arrives:
            request.made = [] if step.cancel else [first._replace(goal=request.goal, planned=None)]
            request.until = min(request.until, arrives) if step.cancel else request.until
        elif step.jump:
            if request.part == EYES:
                start = max(last.stop, time + first.start - request.released)
                correction = Movement(start, start + first.stop - first.start, request.goal)
            else:
                correction = Movement(arrives, max(last.stop, arrives + SHORTEST_CORRECTION), request.goal)
            request.made.append(correction)
            self.moments[request.events[1]] = Moment(round(correction.stop, 9))

    def unasked(self) -> Iterator[tuple[str, Movement]]:
        """The movements that a circuit made when none was released."""
        for part in (EYES, HAND):
            for each in self._unclaimed.get(part, ()):
                start = each.time + self._lead(part)
                yield part, Movement(start, start + self.trial[f"_unasked {part}"], each.goal)

    def movements(self, part: str) -> list[Movement]:
        made = [each for request in self.requests if request.part == part for each in request.made]
        made += [each for own, each in self.unasked() if own == part] + self._drifts * (part == EYES)
        return sorted(made, key=lambda each: each.start)

    def events(self, among: Collection[str]) -> dict[str, float]:
        """NaN for those that did not happen."""
        times = dict.fromkeys(among, math.nan) | {name: each.time for name, each in self.moments.items()}
        missed = {name for each in self.requests if not each.made for name in each.events}
        missed |= {name for name, time in times.items() if time > self.stop}
        return times | dict.fromkeys(missed, math.nan)

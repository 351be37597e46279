"""What a picture of a task shows, and the same in text for a terminal."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visuomotor.protocols.tasks.file import AXES, BUTTON, EYES, HAND, REST
from visuomotor.protocols.tasks.places import Spot, as_word
from visuomotor.protocols.tasks.timeline import Timeline

MOST_KINDS, TEXT_WIDTH = 4, 48


class Bar(NamedTuple):
    """A stretch of time in one row of a timeline. `place` gives it its colour."""

    row: str
    start: float
    stop: float
    place: str = ""
    note: str = ""


def kinds_of_trial(timelines: Sequence[Timeline]) -> dict[str, Timeline]:
    """One trial for each sequence of steps, by its condition in words."""
    kinds = [*{tuple(each.steps): each for each in reversed(timelines)}.values()][::-1][:MOST_KINDS]

    def condition(timeline: Timeline) -> str:
        values = ((name, as_word(value)) for name, value in timeline.places.trial.items())
        return ", ".join(f"{name} = {value}" for name, value in values if value) or "Every trial"

    return {condition(each): each for each in kinds}


def spots_of(timelines: Sequence[Timeline]) -> dict[str, list[Spot]]:
    """Where each place that the trials use lies, over all conditions."""
    found: dict[str, dict[bytes, Spot]] = {}
    for timeline in timelines:
        for name, lights in timeline.places.used.items():
            found.setdefault(name, {}).update({each.spot.point.tobytes(): each.spot for each in lights})
    return {
        name: list(found[name].values()) for name in [*timelines[0].task.places, BUTTON] if found.get(name)
    }


def bars_of(timeline: Timeline) -> list[Bar]:
    bars, steps = [], timeline.task.steps
    for kind, spans in (("", timeline.shown), ("attend ", timeline.cues)):
        for each in sorted(spans, key=lambda each: each.on):
            first = each.lights[0] if each.lights else None
            looks = (
                ""
                if kind or not first
                else " ".join(filter(None, [first.symbol, first.object, *first.features]))
            )
            row = kind + each.place + f" ({looks})" * bool(looks)
            bars.append(Bar(row, each.on, min(each.off, timeline.stop), each.place))
    for request in timeline.requests:
        place = timeline.places.name(steps[request.step].movements[request.part][0])
        for number, made in enumerate(request.made[:1] + request.made[1:][-1:]):
            goal = place if not number else "back" if steps[request.step].back else "corrected"
            is_last = made is request.made[-1]
            note = f"to {place}" + f", {goal}" * bool(number)
            bars.append(Bar(request.part, made.start, made.stop, place, note * is_last))
        if not request.made:
            bars.append(Bar(request.part, request.released, request.released, note="cancelled"))
    bars += [
        Bar(EYES, each.start, each.start, note=f"to {REST}")
        for each in timeline.movements(EYES)
        if each.drift
    ]
    bars += [Bar(HAND, each.time, each.time, note=f"presses {each.wanted}") for each in timeline.presses]
    bars += [Bar("seek", time, time, note=", ".join(names) or "nothing") for time, names in timeline.sought]
    bars += [Bar("reward", time, time, note=f"{size:g}") for time, size in timeline.rewards]
    return bars or [Bar("nothing happens", 0, 0)]


def _timeline_text(timeline: Timeline) -> list[str]:
    def column(time: float) -> int:
        return min(TEXT_WIDTH - 1, int(time / timeline.stop * TEXT_WIDTH))

    rows: dict[str, tuple[list[str], list[str]]] = {}
    for bar in bars_of(timeline):
        marks, notes = rows.setdefault(bar.row, (["."] * TEXT_WIDTH, []))
        span = range(column(bar.start), max(column(bar.start), column(bar.stop - 1e-9)) + 1)
        marks[span.start : span.stop] = "#" * len(span)
        notes += filter(None, [bar.note])
    width = max(map(len, rows))
    times = sorted(timeline.events(()).items(), key=lambda each: np.nan_to_num(each[1], nan=np.inf))
    events = ", ".join(f"{name} {time:.3g} s" for name, time in times[1:] if np.isfinite(time))
    return [
        *(f"{row:>{width}} {''.join(marks)} {'; '.join(notes)}" for row, (marks, notes) in rows.items()),
        events,
    ]


def _places_text(spots: dict[str, list[Spot]]) -> list[str]:
    lines = []
    for name, own in spots.items():
        gazes, points = (np.array(each).round(1) + 0.0 for each in zip(*own, strict=True))
        spans = [
            f"{axis} {low:g}" + f" to {high:g}" * bool(high > low)
            for axis, low, high in zip(
                AXES,
                *(np.concatenate([end(gazes, axis=0), end(points, axis=0)]) for end in (np.min, np.max)),
                strict=True,
            )
        ]
        count = f" ({len(own)})" * (len(own) > 1)
        lines.append(f"{name}{count}: {', '.join(spans[:3])} deg\n    {', '.join(spans[3:])} cm")
    return lines


def outline(timelines: Sequence[Timeline]) -> dict[str, str]:
    """Text by its heading. `timelines` has a trial of each condition."""
    trials = {f"A trial: {title}": _timeline_text(each) for title, each in kinds_of_trial(timelines).items()}
    return {
        title: "\n".join(lines)
        for title, lines in ({"Places": _places_text(spots_of(timelines))} | trials).items()
    }

"""A task as a picture, and the sections on what a run of it did."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from visuomotor.analysis.conditions import treatments
from visuomotor.analysis.figures.style import COLOURS, GREY, INK, WIDTH, colours, label, legend, panels, plain
from visuomotor.analysis.report.sections import Content, Plot, ReportTable, Section
from visuomotor.protocols.tasks.file import EYES, HAND
from visuomotor.protocols.tasks.measures import LAST_TRIALS, MEANS
from visuomotor.protocols.tasks.outline import Bar, bars_of, kinds_of_trial, spots_of
from visuomotor.protocols.tasks.scoring import CORRECT
from visuomotor.protocols.tasks.timeline import Timeline
from visuomotor.recordings.epochs import Epoch, index_at
from visuomotor.recordings.recording import Recording

MOST_PATHS = 100
MARKERS = "osD^v<>P"


def _draw_places(front: Axes, above: Axes, timelines: Sequence[Timeline], tints: dict[str, Any]) -> None:
    handles, body = [], timelines[0].parameters.body
    for number, (name, spots) in enumerate(spots_of(timelines).items()):
        style = {
            "ms": 6,
            "mfc": "none",
            "mew": 1.5,
            "color": tints[name],
            "ls": "",
            "marker": MARKERS[number % 8],
        }
        handles += above.plot(*np.array([each.point[:2] for each in spots]).T, **style)
        # The hand's button lies far below the line of sight, and would crowd the lights together.
        if any(each.point[1] > 0 and abs(each.gaze[1]) < 60 for each in spots):
            front.plot(*np.array([each.gaze[:2] for each in spots]).T, **style)
    above.plot([-body.eye_distance / 2, body.eye_distance / 2], [0, 0], ".", color=INK)
    above.plot(*body.shoulder[:2], "x", color=INK)
    for ax in (front, above):
        ax.set_aspect("equal", "datalim")
        ax.margins(0.15)
    label(front, "Version (°)", "Elevation (°)", "As the monkey sees it")
    label(above, "Right (cm)", "Ahead (cm)", "From above, with the eyes (··) and the shoulder (×)")
    legend(above, handles, list(tints), loc="center left", bbox_to_anchor=(1, 0.5))


def _draw_timeline(ax: Axes, title: str, timeline: Timeline, bars: list[Bar], tints: dict[str, Any]) -> None:
    rows = list(dict.fromkeys(each.row for each in bars))
    for each in bars:
        row, tint = rows.index(each.row), tints.get(each.place, GREY)
        ax.barh(row, max(each.stop - each.start, timeline.stop / 200), 0.55, each.start, color=tint)
        if each.note:
            ax.annotate(
                plain(each.note), (each.stop, row), (3, 0), textcoords="offset points", va="center", size=8
            )
    steps = {step.event for step in timeline.task.steps.values()}
    events = sorted((each.time, name) for name, each in timeline.moments.items() if name in steps)
    for number, (time, name) in enumerate(events):
        ax.axvline(time, color=GREY, linewidth=0.7, zorder=0)
        ax.text(time, -0.55 - 0.5 * (number % 2), f" {plain(name)}", size=8, va="center")
    ax.set_yticks(range(len(rows)), list(map(plain, rows)))
    ax.set(xlim=(0, timeline.stop), ylim=(len(rows) - 0.4, -1.4))
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9, length=3)
    label(ax, "Time (s)", title=title)


def task_section(timelines: Sequence[Timeline]) -> Section:
    """`timelines` has a trial of each condition."""
    kinds = kinds_of_trial(timelines)
    bars = [bars_of(each) for each in kinds.values()]
    heights = [3.2, *(1.1 + 0.27 * len({each.row for each in own}) for own in bars)]
    figure = Figure(figsize=(WIDTH, sum(heights)), layout="constrained")
    top, *strips = np.ravel(figure.subfigures(len(heights), height_ratios=heights))  # type: ignore[arg-type]
    names = list(spots_of(timelines))
    tints = dict(zip(names, colours(len(names)), strict=True))
    front, above = top.subplots(1, 2)
    for ax in (front, above):
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=9, length=3)
    _draw_places(front, above, timelines, tints)
    for strip, (title, timeline), own in zip(strips, kinds.items(), bars, strict=True):
        _draw_timeline(strip.subplots(), title, timeline, own, tints)
    caption = (
        "The places of all conditions, and the course of a trial with scripted movements and the middle of "
        "each range of times."
    )
    return Section("The task", [Plot("task", figure, caption)])


def _replay(notes: dict[str, Any]) -> Section:
    parts: list[Content] = [
        f"Conditions, event times, the number of units and each unit's trial counts are those of "
        f"{notes['source']}; none of its spikes were used. Units drew from {notes['simulated_trials']:,} "
        f"simulated trials, whose events lie {1000 * notes['mean_timing_error_s']:.0f} ms from the recorded "
        "ones on average."
    ]
    if filled := ", ".join(f"{event} in {count:,} trials" for event, count in notes["filled_events"].items()):
        parts.append(f"Missing from the file or out of order, and drawn from the task's ranges: {filled}.")
    if drawn := ", ".join(notes["drawn_conditions"]):
        parts.append(f"Missing from the file, and drawn from the task's conditions: {drawn}.")
    return Section("Replay", parts)


def _paths(recording: Recording, parts: Sequence[str]) -> Plot:
    figure, [axes] = panels(
        1, len(parts) + (HAND in parts), 3.4, min(WIDTH, 4.5 * (len(parts) + (HAND in parts)))
    )
    views = [("gaze", 0, 1, "Version (°)", "Elevation (°)", "Eyes")] * (EYES in parts)
    views += [
        ("hand", 0, axis, "Right (cm)", name, "Hand") for axis, name in ((2, "Up (cm)"), (1, "Ahead (cm)"))
    ]
    trials = recording.trials.tail(MOST_PATHS)
    for ax, (name, across, along, *labels) in zip(axes, views, strict=False):
        signal = recording.signals[name]
        edges = index_at(signal.times, Epoch().bounds(trials)).T
        for (first, last), is_correct in zip(edges, trials["outcome"] == CORRECT, strict=True):
            path = signal.values[first:last, [across, along]].T
            ax.plot(
                *path, color=COLOURS[0 if is_correct else 1], lw=0.8, alpha=0.6, marker=".", markevery=[-1]
            )
        ax.set_aspect("equal", "datalim")
        label(ax, *labels)
    return Plot(
        "paths", figure, f"The last {len(trials)} trials: blue if correct, else orange. Dots mark the ends."
    )


def _learning_curve(correct: pd.Series) -> Plot:
    figure, [[ax]] = panels(1, 1, 2.8)
    ax.plot(correct.rolling(LAST_TRIALS // 2, center=True).mean().to_numpy(), color=COLOURS[0])
    ax.set_ylim(0, 1.02)
    label(ax, "Trial", "Share correct")
    return Plot("learning-curve", figure, f"The mean over {LAST_TRIALS // 2} trials.")


def _behaviour(recording: Recording) -> Section:
    trials = recording.trials
    correct, by = trials["outcome"] == CORRECT, [*recording.conditions, *treatments(recording)]
    outcomes = ", ".join(f"{count:,} {name}" for name, count in trials["outcome"].value_counts().items())
    parts: list[Content] = [f"Outcomes: {outcomes}."]
    if len(trials) >= 2 * LAST_TRIALS:
        parts.append(_learning_curve(correct))
    moved = [part for part, column in ((EYES, "saccade_error"), (HAND, "reach_error")) if column in trials]
    if moved and "gaze" in recording.signals:
        parts.append(_paths(recording, moved))
    groups = trials.assign(correct=correct).groupby(by or (lambda _: "all"), dropna=False)
    table = groups[["correct", *(name for name in MEANS if name in trials)]].mean()
    table.insert(0, "trials", groups.size())
    caption = "Means. Latencies are in seconds, a saccade's error in degrees and a reach's in cm."
    return Section(
        "Behaviour", [*parts, ReportTable(table.reset_index(drop=not by), caption, len(table) > 15)]
    )


def run_sections(recording: Recording, behaviour: str) -> list[Section]:
    """Scripted behaviour is as the task's picture shows it, unless a stop signal sometimes loses."""
    replay = recording.provenance.get("replay")
    can_fail = behaviour == "circuit" or (recording.trials["outcome"] != CORRECT).any()
    return [*([_replay(replay)] if replay else []), *([_behaviour(recording)] if can_fail else [])]

"""Vergence over time, after figures 27 and 28 of the report, and its errors beside Table 1."""

import numpy as np
import pandas as pd

from visuomotor.analysis.conditions import treatments
from visuomotor.analysis.figures.style import COLOURS, GREY, INK, band, label, legend, panels
from visuomotor.analysis.overview import overview
from visuomotor.analysis.report.sections import Content, Plot, ReportTable, Section
from visuomotor.circuits.vergence.model import CONTROLLERS
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.trial_tables import outcome_counts
from visuomotor.protocols.vergence.findings import MOVING, TABLE_1
from visuomotor.protocols.vergence.measures import frames, tracking
from visuomotor.recordings.recording import Recording

COLOUR_OF = dict(zip(CONTROLLERS, COLOURS, strict=False))


def _following(recording: Recording, moving: pd.DataFrame) -> list[Content]:
    scenes, motions = moving["scene"].unique(), [each for each in MOVING if each in set(moving["motion"])]
    figure, axes = panels(len(scenes), len(motions), 2.6, 2.6 + 2.8 * len(motions), sharey=True)
    lines = {}
    for row, scene in zip(axes, sorted(scenes, reverse=True), strict=True):
        for ax, motion in zip(row, motions, strict=True):
            shown = moving[(moving["scene"] == scene) & (moving["motion"] == motion)]
            lines["target"] = ax.plot(
                shown.groupby("time")["target"].first(), color=INK, linewidth=0.8, zorder=3
            )[0]
            for name, rows in shown.groupby("controller"):
                distance = rows.groupby("time")["distance"].agg(["mean", "std"])
                lines[name] = band(ax, distance.index, distance["mean"], distance["std"], COLOUR_OF[name])
            label(ax, "Time (s)", "Distance (cm)", f"{motion}, {scene}")
    legend(figure, list(lines.values()), list(lines))
    table = tracking(recording).reset_index()
    table["published"] = [
        TABLE_1.get((controller, scene), [np.nan] * 3)[MOVING.index(motion)]
        for controller, scene, motion in table[list(recording.conditions)].to_numpy()
    ]
    names = {
        "spread": "sd (%)",
        "published": "sd in the report (%)",
        "bias": "bias (%)",
        "error": "mean error (%)",
    }
    return [
        Plot("following", figure, "Where the lines of sight cross: mean and sd across scenes."),
        ReportTable(
            table[[*recording.conditions, *names]].rename(columns=names),
            "The error of that distance as a share of the target's, averaged over time. The report's Table 1 "
            "gives the sd across runs, for its two networks. A positive bias is too far.",
        ),
    ]


def _steps(steps: pd.DataFrame) -> list[Content]:
    scenes = sorted(steps["scene"].unique(), reverse=True)
    figure, axes = panels(1, len(scenes), 3.0, 2 + 4.5 * len(scenes), sharey=True)
    lines = {}
    for ax, scene in zip(axes[0], scenes, strict=True):
        ax.axhline(0, color=GREY, linewidth=0.8)
        for (name, step, _), rows in steps[steps["scene"] == scene].groupby(["controller", "step", "trial"]):
            path = np.r_[0, rows["time"]], np.r_[step, rows["vergence_error"]]
            lines[name] = ax.plot(*path, color=COLOUR_OF[name], linewidth=1, alpha=0.8)[0]
        label(ax, "Time from the step (s)", "Vergence error (°)", scene)
    legend(figure, list(lines.values()), list(lines))
    return [Plot("steps", figure, "Every trial with a step. A positive error asks the eyes to converge.")]


def sections(recording: Recording, _: Protocol) -> list[Section]:
    table, trials = frames(recording), recording.trials
    steps, moving = table[table["motion"] == "step"], table[table["motion"] != "step"]
    outcomes = outcome_counts(trials, [*recording.conditions, *treatments(recording)]).reset_index()
    return [
        *([Section("Following in depth", _following(recording, moving))] if len(moving) else []),
        *([Section("Steps", _steps(steps))] if len(steps) else []),
        Section("Outcomes", [ReportTable(outcomes, "Trials by how they ended.")]),
        *overview(recording),
    ]

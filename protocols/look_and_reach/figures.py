"""The agent's report: one trial, every trial's outcome, and how its maps learned."""

import numpy as np
import pandas as pd

from visuomotor.analysis.conditions import treatments
from visuomotor.analysis.figures.style import COLOURS, GREY, label, panels
from visuomotor.analysis.report.sections import Animation, Content, Plot, ReportTable, Section
from visuomotor.analysis.report.unit_sections import View, attempt, cell_parts, firing_parts
from visuomotor.core.errors import InputError
from visuomotor.protocols.look_and_reach.film import Film
from visuomotor.protocols.look_and_reach.findings import TABLE_2
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.world.renderer import Head
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

SLOWED = 3
RASTERS = (Epoch.around("plan", -0.3, 0.3), Epoch.around("move_on", -0.4, 0.7))
ERRORS = {f"{stage}_error": f"{stage} (cm)" for stage in ("search", "saccade", "vergence", "reach", "finger")}


def _trial(recording: Recording, head: Head) -> list[Content]:
    try:
        film = Film(recording, head)
    except InputError as reason:
        return [str(reason)]
    frames, trial = film.frames(), film.trial
    film.show(np.nan_to_num(trial["move_off_time"] - trial["start_time"], nan=film.times[-1]))
    marks = "The cross is the fovea, the green dot the hand, and the blue dots are SAAM's fingers."
    return [
        f"Task: {trial['task']}. Target: {trial['target']}. Outcome: {trial['outcome']}.",
        Animation(
            "trial-animated",
            frames,
            SLOWED * film.times[-1] / len(frames),
            f"{SLOWED} times slower than life. {marks}",
        ),
        Plot(
            "trial",
            film.figure,
            "The same trial, with the pictures of the orange line. Gaze and hand start from 0.",
        ),
    ]


def _outcomes(recording: Recording) -> list[Content]:
    trials, by = recording.trials, ["task", *treatments(recording)]
    counts = trials.groupby([*by, "failed_stage", "outcome"]).size().rename("trials").reset_index()
    errors = trials.groupby(by)[list(ERRORS)].median().rename(columns=ERRORS).reset_index()
    return [
        ReportTable(counts.rename(columns={"failed_stage": "failed at"}), "Trials by the stage that failed."),
        ReportTable(
            errors,
            "Median distance from the object's centre after each stage; for vergence, in height alone, and "
            "for the fingers, from its true outline.",
        ),
    ]


def _maps(recording: Recording) -> list[Content]:
    figure, axes = panels(1, len(TABLE_2), 2.8)
    rows = []
    for ax, (name, published) in zip(axes[0], TABLE_2.items(), strict=True):
        errors = pd.Series(recording.arrays.get(f"error_{name}", ()), dtype=float)
        lessons = pd.Series(recording.arrays.get(f"lessons_{name}", ()), dtype=float)
        ax.axhline(published[0], color=GREY, linestyle=":")
        ax.plot(lessons.rolling(max(1, len(lessons) // 60), min_periods=1).mean(), color=COLOURS[0])
        ax.set_yscale("log")
        label(ax, "Movements practised", "Own error (°)", name.replace("_", " "))
        rows.append(
            (name.replace("_", " "), len(errors), errors.mean(), published[0], errors.std(), published[1])
        )
    columns = ["map", "targets", "mean (°)", "mean in the report", "sd (°)", "sd in the report"]
    return [
        Plot(
            "practice", figure, "Running means of the errors that taught each map. Dotted: the report's mean."
        ),
        ReportTable(
            pd.DataFrame(rows, columns=columns), "Errors on held-out targets, beside the report's Table 2."
        ),
    ]


def sections(recording: Recording, protocol: Protocol) -> list[Section]:
    parts = [
        Section("One trial", _trial(recording, protocol.parameters.desk.head)),
        Section("Outcomes", _outcomes(recording)),
        Section("Learned maps", _maps(recording)),
    ]
    if len(recording.units):
        parts.append(attempt("Example cells", cell_parts, View(recording, "MOV", chosen_alignments=RASTERS)))
        parts.append(attempt("Firing statistics", firing_parts, View(recording)))
    return parts

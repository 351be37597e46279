"""The scenes, the end points and the weights."""

import numpy as np
import pandas as pd

from visuomotor.analysis.figures.style import COLOURS, GREY, INK, label, legend, panels, wrapped_panels
from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.protocols.allocentric_reach.displays import CONDITION
from visuomotor.protocols.allocentric_reach.measures import condition_name, named_weights
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.recordings.recording import Recording

MODEL_COLOURS = {"glc": COLOURS[0], "dlc": COLOURS[1]}
MOST_PANELS = 16
MOST_POINTS = 150


def sections(recording: Recording, protocol: Protocol) -> list[Section]:
    groups = recording.trials.groupby(CONDITION, sort=False)
    by_condition = {condition_name(*key): trials for key, trials in groups}
    shown = dict(list(by_condition.items())[:MOST_PANELS])
    weights = named_weights(recording).reset_index()
    table = ReportTable(
        weights.drop(columns=CONDITION),
        "Weights, and the sd of the errors around their line (cm)",
        folded=True,
    )
    return [
        Section("Allocentric weights", [_weights(weights), table]),
        Section("Scenes", [_scenes(recording, shown)]),
        Section("End points", [_end_points(shown, weights)]),
    ]


def _weights(weights: pd.DataFrame) -> Plot:
    names = list(weights["condition"].unique())
    figure, ((slopes,), (scatter,)) = panels(2, 1, 2.5, sharex=True)
    models = weights.groupby("model", sort=False)
    width, bars = 0.8 / len(models), []
    for place, (model, own) in enumerate(models):
        x = np.arange(len(names)) + (place + 0.5) * width - 0.4
        bars.append(
            slopes.bar(x, own["weight"], width, yerr=1.96 * own["weight_se"], color=MODEL_COLOURS[model])
        )
        scatter.bar(x, own["residual_sd"], width, color=MODEL_COLOURS[model])
    slopes.axhline(0, color=GREY, linewidth=0.8)
    scatter.set_xticks(range(len(names)), names, rotation=30, ha="right")
    label(slopes, y="Allocentric weight")
    label(scatter, "Objects shifted", "Sd of end points (cm)")
    legend(figure, bars, [model.upper() for model in weights["model"].unique()])
    caption = "A weight of 1 follows the landmarks fully, and 0 ignores them. Bars show 95% intervals. "
    caption += "A condition has a weight only if its trials differ in shift."
    return Plot("weights", figure, caption)


def _scenes(recording: Recording, conditions: dict[str, pd.DataFrame]) -> Plot:
    figure, axes = wrapped_panels(len(conditions), 4, 2.2, sharex=True, sharey=True)
    for ax, (name, trials) in zip(axes, conditions.items(), strict=True):
        trial = trials.iloc[0]
        x, y, relevant, displacement = recording.arrays["landmarks"][trial["display"]].T
        x, y = x + trial["target_x"], y + trial["target_y"]
        ax.hlines(y, x, x + displacement, color=GREY, linewidth=1)
        handles = [
            ax.plot(
                (x + displacement)[relevant == kind],
                y[relevant == kind],
                "o",
                color=INK,
                markerfacecolor=face,
                markersize=5,
            )[0]
            for kind, face in ((1, INK), (0, "white"))
        ]
        handles += ax.plot(trial["target_x"], trial["target_y"], "*", color=COLOURS[2], markersize=10)
        reaches = trials[trials["display"] == trial["display"]]
        for model, reach_x in zip(reaches["model"], reaches["reach_x"], strict=True):
            handles += ax.plot(
                reach_x, trial["target_y"], "|", color=MODEL_COLOURS[model], markersize=11, markeredgewidth=2
            )
        label(ax, title=name)
    figure.supxlabel("x (cm)", fontsize=10)
    figure.supylabel("y (cm)", fontsize=10)
    legend(
        figure,
        handles,
        ["relevant", "irrelevant", "target", *(f"{model.upper()} reach" for model in reaches["model"])],
    )
    caption = "The first trial of each condition as the scene returns. Lines lead back to where objects were."
    return Plot("scenes", figure, caption)


def _end_points(conditions: dict[str, pd.DataFrame], weights: pd.DataFrame) -> Plot:
    figure, axes = wrapped_panels(len(conditions), 4, 2.2, sharex=True, sharey=True)
    slopes = weights.set_index(["model", "condition"])["weight"]
    for ax, (name, trials) in zip(axes, conditions.items(), strict=True):
        handles = {}
        for model, own in trials.groupby("model", sort=False):
            few, colour = own.head(MOST_POINTS), MODEL_COLOURS[model]
            beside = 0.25 if model == "dlc" else -0.25
            ax.plot(few["shift"] + beside, few["reach_error"], ".", color=colour, alpha=0.3, markersize=3)
            ends = own["shift"].agg(["min", "max"])
            line = own["reach_error"].mean() + slopes[model, name] * (ends - own["shift"].mean())
            handles[model.upper()] = ax.plot(ends, line, color=colour)[0]
        handles["weight 1"] = ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8, linestyle=":")
        label(ax, title=name)
    figure.supxlabel("Shift (cm)", fontsize=10)
    figure.supylabel("Reach error (cm)", fontsize=10)
    legend(figure, list(handles.values()), list(handles))
    caption = f"Up to {MOST_POINTS} end points a model, set slightly apart, and the line through all of them."
    return Plot("end-points", figure, caption)

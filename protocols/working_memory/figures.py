"""The report of a learning task: curves, scores, dopamine, activity through the loops, and weights."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from visuomotor.analysis.figures.style import COLOURS, GREY, INK, label, panels, signed_image
from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.analysis.report.unit_sections import Contents, View, attempt, cell_parts
from visuomotor.circuits.working_memory.anatomy import BUTTONS, SYMBOLS
from visuomotor.core.errors import InputError
from visuomotor.protocols.working_memory.findings import PUBLISHED
from visuomotor.protocols.working_memory.measures import LEARNED, outcomes, scores
from visuomotor.protocols.working_memory.physiology import late, traces
from visuomotor.protocols.working_memory.protocol import LearningTask
from visuomotor.protocols.working_memory.tasks import Step
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

SMOOTHING, MOST_CURVES, EXAMPLE_TRIALS = 20, 50, 6
CELL_NAMES = {"itc": SYMBOLS, "pfc": SYMBOLS, "m1": BUTTONS}


def _title(step: Step, steps: Sequence[Step]) -> str:
    return f"Step {step.number}: {step.name}" if len(steps) > 1 else step.name


def learning_curves(trials: pd.DataFrame, steps: Sequence[Step], network: int) -> Figure:
    figure, axes = panels(2, len(steps), 2.5, sharex="col", sharey="row")
    shown = trials[(trials["network"] < MOST_CURVES) | (trials["network"] == network)]
    for (top, bottom), step in zip(axes.T, steps, strict=True):
        for number, own in shown[shown["step"] == step.number].groupby("network"):
            own = own.reset_index()
            look = {"color": COLOURS[0], "zorder": 3} if number == network else {"color": GREY, "lw": 0.6}
            top.plot(own["rewarded"].rolling(SMOOTHING, min_periods=SMOOTHING // 2).mean(), **look)
            if number == network:
                for rewarded, colour in ((True, COLOURS[2]), (False, COLOURS[1])):
                    bottom.plot(own.loc[own["rewarded"] == rewarded, "dopamine"], ".", color=colour, ms=3)
        top.set_ylim(0, 1.03)
        label(top, y="Share correct" * (step is steps[0]), title=_title(step, steps))
        label(bottom, "Trial of the step", "Dopamine of loop 1" * (step is steps[0]))
    return figure


def score_plot(table: pd.DataFrame, steps: Sequence[Step]) -> Figure:
    figure, axes = panels(1, len(steps), 1.6)
    for ax, step in zip(axes.flat, steps, strict=True):
        own = table.loc[table["step"] == step.number, "score"].dropna()
        ax.plot(own, np.linspace(-0.5, 0.5, len(own) + 2)[1:-1], "o", color=COLOURS[0], ms=4)
        ax.axvline(own.median(), color=COLOURS[0], lw=1.2)
        ax.axvline(PUBLISHED[step.name][0], color=INK, ls=":")
        ax.set(yticks=[], ylim=(-0.6, 0.6), xlim=(0, 1.1 * max([PUBLISHED[step.name][0], *own])))
        label(ax, "Trials to the last error", title=_title(step, steps))
    return figure


def score_table(table: pd.DataFrame, steps: Sequence[Step]) -> pd.DataFrame:
    own = [table.loc[table["step"] == step.number, "score"] for step in steps]
    return pd.DataFrame(
        {
            "step": [_title(step, steps) for step in steps],
            "networks": [len(each) for each in own],
            "reached criterion": [each.count() for each in own],
            "median": [each.median() for each in own],
            "interquartile range": [each.quantile(0.75) - each.quantile(0.25) for each in own],
            "published": ["{:g} ({:g})".format(*PUBLISHED[step.name]) for step in steps],
        }
    )


def activity(recording: Recording, trials: pd.DataFrame) -> Figure:
    """Each recorded population through some trials, which are set side by side."""
    names = list(recording.signals)
    heights = [{"pfc": 4, "striatum": 3.5, "m1": 1, "snc": 1}.get(name, 2.2) for name in names]
    figure, axes = panels(len(names), 1, 0.75 + 1 / len(names), sharex=True, height_ratios=heights)
    ends = (trials["stop_time"] - trials["start_time"]).cumsum().to_numpy()
    starts = np.r_[0, ends[:-1]]
    for ax, name in zip(axes.flat, names, strict=True):
        rates = traces(recording, name)
        shown = pd.concat(
            [rates.loc[start - 1e-6 : stop] for start, stop in zip(*Epoch().bounds(trials), strict=True)]
        )
        extent = (0, ends[-1], shown.shape[1] - 0.5, -0.5)
        top = max(float(np.quantile(rates, 0.9995)), 1.0)
        image = ax.imshow(
            shown.T, "Greys", aspect="auto", interpolation="nearest", extent=extent, vmin=0, vmax=top
        )
        figure.colorbar(
            image, ax=ax, pad=0.005, aspect=5, ticks=[0, int(top)], format="%d Hz"
        ).ax.tick_params(labelsize=7)
        labels = [CELL_NAMES[name][cell % len(CELL_NAMES[name])] for cell in shown if name in CELL_NAMES]
        ax.set_yticks(range(len(labels)), labels, fontsize=6)
        if name in ("pfc", "stn", "gpe", "gpi", "thalamus"):
            borders = np.flatnonzero(np.diff(shown.columns // len(SYMBOLS))) + 0.5
            ax.hlines(borders, 0, ends[-1], COLOURS[0], lw=0.6)
        ax.vlines(starts, *extent[2:], GREY, lw=0.5)
        ax.vlines(starts + trials["response_time"] - trials["start_time"], *extent[2:], COLOURS[1], lw=0.7)
        ax.set_ylabel(name, rotation=0, ha="right", va="center")
    for start, trial in zip(starts, trials.itertuples(), strict=True):
        text = f"{trial.stimulus} → {trial.response} {'✓' if trial.rewarded else '✗'}"
        axes[0, 0].text(start, -0.9, text, fontsize=9)
    axes[-1, 0].set_xlabel("Time (s)")
    return figure


def weight_maps(recording: Recording, network: int) -> Figure:
    weights = {
        name.removeprefix("weights "): values[network]
        for name, values in recording.arrays.items()
        if name.startswith("weights ")
    }
    columns = 6
    figure, axes = panels(-(-len(weights) // columns), columns, 1.5, layout=None)
    figure.subplots_adjust(0.02, 0.02, 0.99, 0.92, 0.15, 0.5)
    for ax in axes.flat:
        ax.set(xticks=[], yticks=[], visible=False)
    for ax, (name, matrix) in zip(axes.flat, weights.items(), strict=False):
        size = max(float(np.abs(matrix).max()), 0.01)
        signed_image(ax, matrix, size, aspect="auto")
        ax.set_title(f"{name}\nup to {size:.2g}", fontsize=7.5, loc="left", y=1.0)
        ax.set_visible(True)
    return figure


def _learning(recording: Recording, steps: Sequence[Step], network: int) -> Contents:
    ends, table = outcomes(recording), scores(recording)
    failed = ends[ends != LEARNED].rename_axis("network").reset_index(name="outcome")
    curves = (
        f"Above: share correct in the last {SMOOTHING} trials, for up to {MOST_CURVES} networks; "
        f"network {network} is blue. Below: its dopamine 50 ms after each response, green if rewarded."
    )
    points = (
        "A point for each network that reached criterion. The solid line is their median, and the dotted "
        "one the median of Schroll et al. 2012, which holds for the default parameters."
    )
    return [
        f"{len(ends) - len(failed)} of {len(ends)} networks reached the criterion of the last step.",
        Plot("learning-curves", learning_curves(recording.trials, steps, network), curves),
        Plot("trials-to-criterion", score_plot(table, steps), points),
        ReportTable(score_table(table, steps), "Trials up to the last error before criterion"),
        *(
            [ReportTable(failed, "Networks that did not learn", folded=len(failed) > 10)]
            if len(failed)
            else []
        ),
    ]


def _activity(view: View) -> Contents:
    trials = view.whole.trials
    examples = {
        "early": trials[trials["recorded"] == "early"].head(EXAMPLE_TRIALS),
        "late": trials[trials["recorded"] == "late"].tail(EXAMPLE_TRIALS),
        "chosen": trials[trials["recorded"] == "chosen"].head(EXAMPLE_TRIALS),
    }
    plots: Contents = [
        Plot(
            f"activity-{phase}",
            activity(view.whole, rows),
            f"{phase.capitalize()} trials: {', '.join(map(str, rows['trial']))}.",
        )
        for phase, rows in examples.items()
        if len(rows) and view.whole.signals
    ]
    if not plots:
        raise InputError("No rates were recorded.")
    return [
        "A row a cell; red lines mark responses. Within a nucleus the prefrontal loops come first and the "
        "motor loop last, but SNc has it first. Each symbol has its cell in ITC, PFC, STN and GPe; which "
        "cells of striatum, GPi and thalamus serve it is learned.",
        *plots,
    ]


def _cells(view: View, step: Step) -> Contents:
    if not len(view.whole.units):
        raise InputError("No units were recorded.")
    window = Epoch.around("start", 0, step.timing.duration)
    return cell_parts(View(late(view.whole), Epoch.around("response", -0.2, 0), None, [window]), 1)


def sections(recording: Recording, protocol: LearningTask) -> list[Section]:
    steps, network = protocol.steps(), protocol.parameters.record.network
    begun = [step for step in steps if step.number in set(recording.trials["step"])] or steps[:1]
    weights = (
        f"Network {network} at the end: a row a source cell, a column a target. Red excites, blue inhibits."
    )
    return [
        Section("Learning", _learning(recording, begun, network)),
        attempt("Activity through the loops", _activity, View(recording)),
        attempt("Spikes after learning", partial(_cells, step=begun[-1]), View(recording)),
        Section("Learned weights", [Plot("weights", weight_maps(recording, network), weights)]),
    ]

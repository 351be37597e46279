"""Activations over time, the learning curve and the learned weights."""

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from visuomotor.analysis.figures.style import (
    COLOURS,
    GREY,
    INK,
    band,
    colours,
    label,
    legend,
    panels,
    signed_image,
)
from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.circuits.contention_scheduling.repertoire import ACTIONS, ROLES
from visuomotor.protocols.affordance_learning.findings import LEARNING_TIME
from visuomotor.protocols.affordance_learning.lives import TRACED
from visuomotor.protocols.affordance_learning.measures import ERROR_FREE_RUN, agent_table
from visuomotor.protocols.affordance_learning.world import FEATURE_NAMES
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.recordings.recording import Recording

SHOWN_CYCLES = 250
SHOWN_AGENTS = 3


def sections(recording: Recording, protocol: Protocol) -> list[Section]:
    stalled = recording.arrays["stalled"]
    note = f"{stalled.sum():,} of {len(stalled):,} agents stalled: no action reached the threshold any more."
    activity = Section("Activations over time", [*([note] if stalled.any() else []), _activations(recording)])
    if recording.trials.empty:
        return [activity]
    agents = agent_table(recording).reset_index()
    return [
        activity,
        Section(
            "Learning",
            [
                _learning(recording),
                ReportTable(agents.head(200), "The first agents, one by one", folded=True),
            ],
        ),
        Section("Learned weights", [_weights(recording)]),
    ]


def _activations(recording: Recording) -> Plot:
    attempts = recording.trials.query("agent == 0")
    signals = {name: recording.signals[name] for name in TRACED if name in recording.signals}
    figure, axes = panels(len(signals), 2, 2.8, sharey=True)
    handles: list[Line2D] = []
    names: list[str] = []
    for row, (name, signal) in zip(axes, signals.items(), strict=True):
        cycles = np.arange(len(signal.values)) + 1
        style = {"linewidth": 1.2, "linestyle": "--" if handles else "-"}
        for ax, shown, title in zip(
            row, (slice(SHOWN_CYCLES), slice(-SHOWN_CYCLES, None)), ("At first", "Later"), strict=True
        ):
            ax.set_prop_cycle(color=colours(len(signal.channels)))
            lines = ax.plot(cycles[shown], signal.values[shown], **style)
            made = attempts[attempts["cycle"].isin(cycles[shown])]
            for succeeded, marker in ((True, "o"), (False, "x")):
                times = made.loc[made["succeeded"] == succeeded, "cycle"]
                ax.plot(times, np.full(len(times), 1.02), marker, color=INK, markersize=3.5)
            label(ax, "Cycle", name.capitalize() if ax is row[0] else "", title)
        handles += lines
        names += signal.channels
    legend(figure, handles, names)
    caption = (
        "Agent 0 in the first and the last of its traced cycles. Dots mark successes and crosses failures."
    )
    return Plot("activations", figure, caption)


def _learning(recording: Recording) -> Plot:
    trials, agents = recording.trials, agent_table(recording)
    figure, ((curve, times, repertoire),) = panels(1, 3)
    # Bins widen with the logarithmic axis.
    stage = (4 * np.log2(trials["attempt"])).astype(int)
    means = trials.groupby([stage.rename("stage"), "agent"])[["attempt", "succeeded"]].mean().groupby("stage")
    band(
        curve,
        means["attempt"].mean(),
        means["succeeded"].mean(),
        means["succeeded"].sem().fillna(0),
        COLOURS[0],
    )
    curve.set(xscale="log", ylim=(0, 1.02))
    label(curve, "Attempt", "Share that succeeds", "Learning curve")

    last = trials["attempt"].max()
    reached = np.sort(agents["learning_time"][np.isfinite(agents["learning_time"])]).clip(min=1)
    shares = np.r_[0, np.arange(len(reached)) + 1, len(reached)] / len(agents)
    times.step(np.r_[1, reached, last], shares, where="post", color=COLOURS[0])
    times.axvspan(*LEARNING_TIME, color=GREY, alpha=0.25, linewidth=0)
    times.set(xscale="log", ylim=(0, 1.02))
    label(times, "Attempt", "Share of agents", f"Start of the first {ERROR_FREE_RUN} successes in a row")

    repertoire.barh(list(ACTIONS), agents[list(ACTIONS)].mean(), color=colours(len(ACTIONS)))
    repertoire.set(xlim=(0, 1), yticks=range(len(ACTIONS)), ylim=(len(ACTIONS) - 0.5, -0.5))
    label(repertoire, "Share of agents", "", "Actions acquired")
    caption = f"{len(agents):,} agents. The curve is the mean ± its standard error. "
    caption += "Grey marks the paper's learning time for the basic model."
    return Plot("learning", figure, caption)


def _weights(recording: Recording) -> Plot:
    weights = recording.arrays["weights"][:SHOWN_AGENTS]
    roles = pd.DataFrame(ROLES, columns=["action", "kind"])
    roles["name"] = [f"{name} {place + 1}" for name, kinds in ACTIONS.items() for place in range(len(kinds))]
    sizes = roles["kind"].value_counts()[list(FEATURE_NAMES)]
    figure, axes = panels(2, len(weights), 2.8, 3 + 2.6 * len(weights), sharey="row", height_ratios=sizes)
    limit = np.abs(weights).max() or 1
    for row, (kind, features) in zip(axes, FEATURE_NAMES.items(), strict=True):
        own = roles[roles["kind"] == kind]
        for agent, ax in enumerate(row):
            shown = weights[agent][np.ix_(own.index, [*range(len(features)), -1])]
            image = signed_image(ax, shown, limit, aspect="auto")
            ax.set_xticks(range(len(features) + 1), [*features, "constant"], rotation=45, ha="right")
            ax.set_yticks(range(len(own)), own["name"])
            label(ax, title=f"Agent {agent}: roles for {kind}s")
    figure.colorbar(image, ax=axes, shrink=0.6, label="Weight")
    caption = "Final weights from each feature to each role; 'pour 2' is the second argument of pour. "
    caption += "Red asks for the feature and blue for its absence."
    return Plot("weights", figure, caption)

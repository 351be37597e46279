"""The course, the field and the transfer of adaptation, after figures 40, 54 and 55 of the report."""

import pandas as pd

from visuomotor.analysis.figures.style import GREY, INK, colours, label, legend, panels
from visuomotor.analysis.overview import overview
from visuomotor.analysis.report.sections import Content, Plot, ReportTable, Section
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.saccadic_adaptation.findings import AMPLITUDE, ENDS
from visuomotor.protocols.saccadic_adaptation.measures import (
    adaptation,
    amplitude_of,
    changes,
    course,
    transfer,
)
from visuomotor.recordings.recording import Recording

# Per cent of the step. People: Collins et al. 2007, Schnier et al. 2010.
PUBLISHED = pd.DataFrame(
    [
        ("The report's simulation", "inward", "79.5", "54"),
        ("The report's simulation", "outward", "77", "54"),
        ("The report's robot", "inward", "66.5", "43.0"),
        ("The report's robot", "outward", "60.5", "40.7"),
        ("People, as the report cites them", "inward", None, "13"),
        ("People, as the report cites them", "outward", None, "33 to 45"),
    ],
    columns=["who", "step", "last trial (%)", "mean (%)"],
)


def _course(central: dict[float, pd.DataFrame]) -> list[Content]:
    figure, axes = panels(1, 1, 3.2, 7)
    ax, lines, own = axes[0, 0], [], []
    for (displaced, rows), colour in zip(central.items(), colours(len(central)), strict=True):
        lines += ax.plot(course(rows), color=colour)
        ax.axhline(displaced, color=colour, linestyle=":", linewidth=1)
        if displaced in ENDS and amplitude_of(rows) == AMPLITUDE:
            ax.plot(100, ENDS[displaced], "D", color=INK, markersize=5)
        shares = 100 * adaptation(rows)
        own.append(("This run", f"to {displaced:g}°", shares.iloc[-1], shares.mean()))
    label(ax, "Adaptation trial", "Saccade (°)")
    legend(figure, lines, [f"Step to {each:g}°" for each in central])
    table = pd.concat([pd.DataFrame(own, columns=PUBLISHED.columns), PUBLISHED])
    return [
        Plot(
            "course",
            figure,
            "Dotted: where the target steps to. Diamonds: trial 100 in the report's simulation.",
        ),
        ReportTable(table, "Adaptation as a share of the step. People adapt much less than either model."),
    ]


def _amplitudes(central: dict[float, pd.DataFrame]) -> list[Content]:
    figure, axes = panels(len(central), 2, 2.7)
    for (field, profile), (displaced, rows), colour in zip(
        axes, central.items(), colours(len(central)), strict=True
    ):
        tests = changes(rows, "amplitude")
        places = [tests[name] for name in ("landed", "landed_elevation", "change", "upward")]
        field.plot(*places[:2], ".", color=INK, markersize=3)
        # Neighbours' arrows would overlap, so every fourth is drawn.
        field.quiver(
            *(each[tests["amplitude"].rank(method="dense") % 4 == 1] for each in places),
            color=colour,
            angles="xy",
            scale_units="xy",
            scale=1,
            width=0.004,
        )
        field.margins(0.15)
        label(
            field, "Rightward (°)", "Upward (°)", f"Step to {displaced:g}°: landing points before and after"
        )
        profile.plot(100 * transfer(rows, "amplitude"), "o-", color=colour, markersize=3)
        profile.axvline(amplitude_of(rows), color=GREY, linewidth=0.8)
        label(profile, "Amplitude tested (°)", "Change (% of the step)", "Transfer")
    caption = (
        "The grey line is the adapted amplitude. In people, transfer peaks just past it and falls slower "
        "toward larger saccades. The report's uniform map shows the first, its logarithmic map the second."
    )
    return [Plot("amplitudes", figure, caption)]


def _positions(trials: pd.DataFrame) -> list[Content]:
    steps = trials.groupby("displaced")
    figure, axes = panels(1, len(steps), 3.0, min(11, 2 + 4.5 * len(steps)), sharey=True)
    for ax, (displaced, sessions) in zip(axes[0], steps, strict=True):
        by_position, lines = sessions.groupby("adapted_position"), []
        for (position, rows), colour in zip(by_position, colours(len(by_position)), strict=True):
            profile = 100 * transfer(rows, "position")
            lines += ax.plot(profile, "o-", color=colour, markerfacecolor="white")
            ax.plot(profile[profile.index == position], "o", color=colour)
        label(ax, "Eye position tested (°)", "Change (% of the step)", f"Step to {displaced:g}°")
    legend(figure, lines, [f"Adapted at {each:g}°" for each in by_position.groups])
    caption = (
        "Filled: the adapted position. In people the profile is steep after adapting at ±10° and shallow "
        "after adapting at 0°. In monkeys it is a Gaussian around every position, which "
        "circuit.saccade-map.gain_fields = gaussian gives. The report prints no numbers for either."
    )
    return [Plot("eye-positions", figure, caption)]


def sections(recording: Recording, _: Protocol) -> list[Section]:
    trials = recording.trials
    position = min(trials["adapted_position"].unique(), key=abs)
    central = dict(list(trials[trials["adapted_position"] == position].groupby("displaced")))
    tested = set(trials["test"])
    return [
        Section(f"Adaptation at an eye position of {position:g}°", _course(central)),
        *([Section("Transfer across amplitudes", _amplitudes(central))] if "amplitude" in tested else []),
        *([Section("Transfer across eye positions", _positions(trials))] if "position" in tested else []),
        *overview(recording, "SACCADE", "amplitude"),
    ]

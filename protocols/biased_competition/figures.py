"""The pair experiment's report."""

from functools import partial

from matplotlib.figure import Figure

from visuomotor.analysis.figures.style import COLOURS, GREY, INK, label, legend, panels, time_axis
from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.analysis.report.unit_sections import Contents, View, attempt, cell_parts, firing_parts
from visuomotor.protocols.biased_competition.findings import responses, traces
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording


def _time_courses(recording: Recording) -> Figure:
    rates = traces(recording)
    rates = rates.loc[rates.index[-1][0]]
    figure, (axes,) = panels(1, 2, 3.3, sharey=True)
    for ax, by in zip(axes, ("place", "feature"), strict=True):
        curves = {
            "preferred bar alone": ("preferred", "none", INK, ":"),
            "poor bar alone": ("poor", "none", GREY, ":"),
            "pair": ("pair", "none", INK, "-"),
            "pair, preferred attended": ("pair", f"preferred {by}", COLOURS[1], "-"),
            "pair, poor attended": ("pair", f"poor {by}", COLOURS[0], "-"),
        }
        lines = [
            ax.plot(rates.loc[stimulus, attention], color=colour, linestyle=style)[0]
            for stimulus, attention, colour, style in curves.values()
        ]
        time_axis(ax, "the bars' onset", "Rate (Hz)" if ax is axes[0] else "", f"Attention to a {by}")
    legend(figure, lines, list(curves))
    return figure


def _contrast_curves(recording: Recording) -> Figure:
    rates = responses(recording)
    figure, (axes,) = panels(1, 2, 3.0, sharey=True)
    for ax, stimulus, title in zip(axes, ("preferred", "pair"), ("Preferred bar alone", "Pair"), strict=True):
        lines = [
            ax.plot(rates[stimulus, attention], "o-", color=colour)[0]
            for attention, colour in (("none", INK), ("preferred place", COLOURS[1]))
        ]
        label(ax, "Contrast", "Rate (Hz)" if ax is axes[0] else "", title)
    legend(figure, lines, ["no cue", "preferred bar's place cued"])
    return figure


def _pair(view: View) -> Contents:
    rates = responses(view.whole)
    caption = (
        "The mean of the two cells that prefer a bar, at the highest contrast. A cue comes at the start."
    )
    parts: Contents = [Plot("pair-responses", _time_courses(view.whole), caption)]
    if len(rates) > 1:
        parts.append(Plot("contrast-curves", _contrast_curves(view.whole), "Their mean rate in RESPONSE."))
    return [
        *parts,
        ReportTable(rates.iloc[-1].unstack().reset_index(), "Mean rates in RESPONSE (Hz), by attention"),
    ]


def sections(recording: Recording, protocol: Protocol) -> list[Section]:
    first = recording.trials.iloc[0]
    window = Epoch.around("stimulus_on", *(first[["start_time", "stop_time"]] - first["stimulus_on_time"]))
    pairs = recording.select(trials=recording.trials["stimulus"] == "pair")
    spikes = [
        attempt(
            "A cell's spikes to the pair",
            partial(cell_parts, n=1),
            View(pairs, "RESPONSE", "attention", [window]),
        ),
        attempt("Firing statistics", firing_parts, View(recording, "RESPONSE")),
    ]
    return [attempt("One bar and two", _pair, View(recording)), *spikes]

"""The covert attention task's report: the FEF's map, and V6A cells around the ring of cues."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from visuomotor.analysis.figures.cells import raster_grid
from visuomotor.analysis.figures.maps import map_frames
from visuomotor.analysis.figures.style import COLOURS, GREY, WIDTH, legend, plain
from visuomotor.analysis.report.sections import Plot, Section
from visuomotor.analysis.report.unit_sections import (
    Contents,
    View,
    attempt,
    example_units,
    firing_parts,
    population_parts,
    tuning_parts,
)
from visuomotor.analysis.tuning import condition_means
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

ALIGNMENTS = (Epoch.around("cue_on", -0.4, 1.0), Epoch.around("release", -0.4, 1.0))
# The task's readouts of the FEF's map.
MOMENTS = {
    "focus_before_cue": "fixation",
    "focus_after_cue": "cue + 300 ms",
    "focus_from_cue": "end of the delay",
    "focus_from_centre": "change of colour",
}
POLAR_EPOCHS = {"FIX": GREY, "VISUAL": COLOURS[2], "OUTWARD": COLOURS[1], "DELAY": COLOURS[0]}


def _ring(angles: np.ndarray) -> list[tuple[int, int]] | None:
    """The row and column of each direction's panel, if the directions are the usual eight."""
    if sorted(angles % 360) != list(range(0, 360, 45)):
        return None
    return [(1 - round(np.sin(angle)), 1 + round(np.cos(angle))) for angle in np.radians(angles)]


def _polar_tuning(recording: Recording, units: list[int]) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.1), layout="constrained")
    axes = figure.subplots(1, len(units), squeeze=False, subplot_kw={"projection": "polar"})[0]
    cells = recording.select(units=units)
    means = {epoch: condition_means(cells, epoch) for epoch in POLAR_EPOCHS}
    for row, ax in enumerate(axes):
        lines = []
        for epoch, colour in POLAR_EPOCHS.items():
            closed = means[epoch].iloc[row, [*range(means[epoch].shape[1]), 0]]
            lines.append(ax.plot(np.radians(closed.index), closed.to_numpy(), color=colour)[0])
        ax.set_rmin(0)
        ax.set_yticks(MaxNLocator(3).tick_values(0, ax.get_rmax())[1:])
        ax.tick_params(labelsize=8, pad=0)
        ax.set_title(plain(f"Unit {cells.units['unit'].iloc[row]}"), fontsize=10)
    legend(figure, lines, list(POLAR_EPOCHS), loc="outside lower center", ncols=len(lines))
    return figure


def _cells(view: View) -> Contents:
    units, measure = example_units(view, 4)
    ring = _ring(view.conditions.table["cue_angle"].to_numpy())
    return [
        Plot(
            "eight-directions",
            raster_grid(view.recording, units[0], ALIGNMENTS, places=ring),
            f"The first unit by {measure}. Each panel is one place of the cue.",
        ),
        Plot(
            "polar-tuning",
            _polar_tuning(view.recording, units),
            f"Spikes/s by the cue's direction, from the first unit by {measure} to the median one.",
        ),
    ]


def sections(recording: Recording, protocol: Protocol) -> list[Section]:
    frames = np.array([recording.arrays[f"map_{readout}"] for readout in MOMENTS])
    side = math.isqrt(frames.shape[1])
    maps = map_frames(frames.reshape(1, -1, side, side), ["FEF visuomovement"], list(MOMENTS.values()))
    caption = (
        f"The first trial, with the cue at {recording.trials['cue_angle'].iloc[0]:g}°. The fixation point "
        "is at the centre. This map is V6A's attention input."
    )
    view = View(recording, "OUTWARD", None, ALIGNMENTS[::-1])
    builders = {
        "Example cells": _cells,
        "Tuning": tuning_parts,
        "Population curves": population_parts,
        "Firing statistics": firing_parts,
    }
    spikes = (
        [attempt(title, build, view) for title, build in builders.items()] if len(recording.units) else []
    )
    return [Section("Where attention is", [Plot("attention-maps", maps, caption)]), *spikes]

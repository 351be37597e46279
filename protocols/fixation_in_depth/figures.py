"""The fixation task's figures, after figures 45 and 46 of the EYESHOTS report."""

import numpy as np

from visuomotor.analysis.figures.population import draw_curves
from visuomotor.analysis.figures.style import COLOURS, GREY, label, panels
from visuomotor.analysis.report.sections import Plot, Section
from visuomotor.analysis.report.unit_sections import (
    Contents,
    View,
    attempt,
    cell_parts,
    firing_parts,
    tuning_parts,
)
from visuomotor.analysis.tuning import population_curves
from visuomotor.protocols.fixation_in_depth.findings import REACHABLE, distance_curves
from visuomotor.protocols.runner.cell_tuning import effects
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

WINDOW = Epoch.around("saccade_on", -0.5, 1.4)


def _near_against_far(view: View) -> Contents:
    preferred = distance_curves(view.whole, "ALL_FIX").argmax(axis=1)
    distances = np.unique(view.recording.trials["distance"])
    figure, [[*curves, bars]] = panels(1, 3, 3.9)
    for ax, epoch in zip(curves, ("PERISACCADIC", "ALL_FIX"), strict=True):
        cells = view.recording.select(units=effects(view.whole, epoch).second)
        title = f"{len(cells.units)} cells tuned in {epoch}"
        draw_curves(ax, population_curves(cells, WINDOW, "distance"), WINDOW.start, title)
    tints = np.full(len(distances), GREY)
    tints[REACHABLE] = COLOURS[0]
    bars.bar(range(len(distances)), np.bincount(preferred, minlength=len(distances)), color=tints)
    bars.set_xticks(range(len(distances)), [f"{distance:g}" for distance in distances])
    label(bars, "Preferred distance (cm)", "Cells", "Preference in ALL_FIX")
    caption = (
        "Spike density over each cell's peak, by distance in cm: mean and standard error over the "
        "cells that distance modulates. Right: their preferred distances; blue ones are within reach."
    )
    return [Plot("near-against-far", figure, caption)]


def sections(recording: Recording, protocol: Protocol) -> list[Section]:
    return [
        attempt("Near against far", _near_against_far, View(recording)),
        attempt("Example cells", cell_parts, View(recording, "ALL_FIX", chosen_alignments=[WINDOW])),
        attempt("Tuning", tuning_parts, View(recording)),
        attempt("Firing statistics", firing_parts, View(recording)),
    ]

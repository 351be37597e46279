"""The reach task's figures, after figures 48 to 52 of the EYESHOTS report."""

import pandas as pd

from visuomotor.analysis.figures.population import curve_panels, share_bars
from visuomotor.analysis.figures.style import COLOURS, INK
from visuomotor.analysis.report.sections import Plot, Section
from visuomotor.analysis.report.unit_sections import (
    Contents,
    View,
    attempt,
    cell_parts,
    firing_parts,
    tuning_parts,
)
from visuomotor.analysis.shares import share_interval
from visuomotor.analysis.tuning import population_curves
from visuomotor.core.errors import InputError
from visuomotor.protocols.reach_in_depth.findings import CELLS, DEPTH_TUNED
from visuomotor.protocols.runner.cell_tuning import effects
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

RASTERS = (Epoch.around("saccade_on", -0.5, 1.0), Epoch.around("move_on", -0.7, 2.0))
CURVES = {
    "MOV": Epoch.around("move_on", -0.8, 0.8),
    "HOLD": Epoch.around("move_off", -0.5, 1.1),
    "RET": Epoch.around("return_on", -0.8, 0.5),
}


def _shares(counts: dict[str, int], total: int) -> pd.DataFrame:
    rows = [
        (epoch, "Modulated by depth", n / total, *share_interval(n, total)) for epoch, n in counts.items()
    ]
    return pd.DataFrame(rows, columns=["epoch", "effect", "share", "low", "high"])


def _beside_monkey(view: View) -> Contents:
    counts = {epoch: int(effects(view.whole, epoch).first.sum()) for epoch in DEPTH_TUNED}
    samples = {"model": _shares(counts, len(view.whole.units)), "monkey": _shares(DEPTH_TUNED, CELLS)}
    caption = (
        "Cells with a main effect of vergence, with 95% intervals: this run beside the V6A cells of "
        "the EYESHOTS report. The model was fitted to these three shares. The dotted line is chance."
    )
    return [Plot("model-beside-monkey", share_bars(samples, [COLOURS[0], INK + "99"]), caption)]


def _curves(view: View, epoch: str, window: Epoch) -> Plot:
    modulated = effects(view.whole, epoch).any
    if modulated.sum() < 2:
        raise InputError(f"Fewer than two cells are modulated in {epoch}.")
    cells = view.recording.select(units=modulated)
    by_position = population_curves(cells, window)
    # Nine full names would not fit under a panel.
    by_position["curve"] = by_position["curve"].str.replace(r"vergence | version", "", regex=True)
    tables = {
        "Ranked on the same trials": population_curves(cells, window, rank_in=epoch),
        "Ranked on other trials": population_curves(cells, window, rank_in=epoch, cross_validate=True),
        "By target (vergence, version)": by_position,
        "By depth": population_curves(cells, window, "vergence"),
    }
    figure = curve_panels({title: (window.start, table) for title, table in tables.items()}, per_row=4)
    return Plot(f"population-{epoch}", figure, f"The {modulated.sum()} cells modulated in {epoch}.")


def _population(view: View) -> Contents:
    return [
        "Spike density over each cell's peak: mean and standard error over the modulated cells. Ranking and "
        "plotting the same trials, as the monkey study does, sets curves apart even without tuning; ranking "
        "each trial by the others does not.",
        *(_curves(view, epoch, window) for epoch, window in CURVES.items()),
    ]


def sections(recording: Recording, protocol: Protocol) -> list[Section]:
    view = View(recording, "MOV", chosen_alignments=RASTERS)
    return [
        attempt("Model beside monkey", _beside_monkey, view),
        attempt("Example cells", cell_parts, view),
        attempt("Population curves", _population, view),
        attempt("Tuning", tuning_parts, View(recording)),
        attempt("Firing statistics", firing_parts, View(recording)),
    ]

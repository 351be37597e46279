"""The sections that every report of spikes shares: firing statistics, tuning, cells, population curves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from visuomotor.analysis.anova import anova
from visuomotor.analysis.conditions import By, Conditions, conditions_of, untreated
from visuomotor.analysis.defaults import default_alignments, default_epochs, epoch_after
from visuomotor.analysis.density import SIGMA
from visuomotor.analysis.figures.cells import MAX_PANELS, MAX_RASTER_TRIALS, raster_grid
from visuomotor.analysis.figures.population import STATISTICS, curve_panels, firing_statistics, share_bars
from visuomotor.analysis.rates import require_trials
from visuomotor.analysis.report.sections import Content, Plot, ReportTable, Section
from visuomotor.analysis.tuning import ALPHA, population_curves, responses, tuned_shares
from visuomotor.analysis.unit_table import firing_table
from visuomotor.analysis.variability import isi_distribution
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

Contents = list[Content]
NOT_ANALYSED = "Not analysed. "


@dataclass(frozen=True)
class View:
    """A recording and where a report looks in it. What is not chosen comes from `defaults`."""

    whole: Recording
    epoch: str | Epoch | None = None
    by: By = None
    chosen_alignments: Sequence[Epoch] | None = None

    @cached_property
    def recording(self) -> Recording:
        return untreated(self.whole, self.by)

    @cached_property
    def conditions(self) -> Conditions:
        return conditions_of(self.recording, self.by)

    @cached_property
    def alignments(self) -> Sequence[Epoch]:
        return self.chosen_alignments or default_alignments(self.recording)

    @cached_property
    def epochs(self) -> list[str | Epoch]:
        """The chosen epoch, and the named ones."""
        found = default_epochs(self.recording)
        named = [each for each in found if isinstance(each, str) and each != self.epoch]
        return found if self.epoch is None else [self.epoch, *named]

    @property
    def where(self) -> str:
        """Where rates and intervals are taken, in words."""
        if self.epoch is not None:
            return f"in {self.epoch}"
        selected = self.whole.provenance.get("trials_selected")
        return "in the selected trials" if selected else "over all recorded time"

    @cached_property
    def focus(self) -> str | Epoch:
        """The epoch of analyses that take one: the chosen, or the one that the last alignment lies in."""
        return self.epoch or epoch_after(self.recording, self.alignments[-1].start, self.epochs)


def attempt(title: str, build: Callable[[View], Contents], view: View) -> Section:
    """A section, which gives the reason instead if the recording does not allow its analysis."""
    try:
        return Section(title, build(view))
    except InputError as reason:
        return Section(title, [f"{NOT_ANALYSED}{reason}"])


def _quartiles(table: pd.DataFrame) -> pd.DataFrame:
    """The median and quartiles of each firing statistic over units, and how many units have no value."""
    values = table[list(STATISTICS)].rename(columns=STATISTICS).astype(float)
    found = values.quantile([0.5, 0.25, 0.75]).T.set_axis(
        ["median", "lower quartile", "upper quartile"], axis=1
    )
    return found.assign(units=values.count(), **{"left out": values.isna().sum()}).reset_index(
        names="measure"
    )


def firing_parts(view: View) -> Contents:
    table = firing_table(view.whole, view.epoch, view.by)
    intervals = isi_distribution(view.whole, view.epoch) if table["cv"].notna().any() else None
    across = "within conditions" if view.conditions.columns else "across all trials, whatever their condition"
    across = across if len(view.whole.trials) else "across segments of the recording"
    caption = f"Distributions over units, {view.where}."
    caption += " Triangles mark medians, and dotted lines a Poisson process."
    if table["fano"].notna().any():
        caption += f" The Fano factor is of counts in {table['fano_window_s'].iloc[0]:.3g} s, {across}."
    notes = table.loc[table["note"] != "", "note"].str.split("; ").explode().value_counts()
    return [
        Plot("firing-statistics", firing_statistics(table, intervals), caption),
        ReportTable(_quartiles(table)),
        *(f"{count} of {len(table)} units: {note.rstrip('.')}." for note, count in notes.items()),
    ]


def tuning_parts(view: View) -> Contents:
    require_trials(view.recording)
    conditions_of(view.recording, view.by, required=True)
    shares = tuned_shares(view.recording, view.epochs, view.by)
    if not shares["tested"].any():
        raise InputError("No unit has spikes and repeated trials in two conditions or more.")
    caption = (
        f"Units with an effect on their rate (type II ANOVA, p < {ALPHA}), of those that could be tested, "
        "with 95% intervals. The dotted line is chance."
    )
    table = ReportTable(shares, "Counts, intervals and effect sizes (partial ω², median over units)", True)
    parts: Contents = [Plot("tuned-shares", share_bars({"": shares}), caption), table]
    if left_out := len(view.whole.trials) - len(view.recording.trials):
        parts.append(f"{left_out} perturbed trials are left out of tuning, cells and population measures.")
    if unlabelled := int((view.conditions.of_trial < 0).sum()):
        parts.append(f"{unlabelled} trials have no condition and are left out.")
    return parts


def example_units(view: View, n: int) -> tuple[list[int], str]:
    """The rows of units to show, and how they were chosen."""
    found = responses(view.recording, view.focus, view.by, required=False)
    score = anova(found.rate, found.unit, [found.condition], found.n_units).partial_omega2[0]
    measure = "tuning"
    if np.isnan(score).all():
        score, measure = np.fmax.reduce(found.means(), axis=1), "rate"
    ranked = np.argsort(-score)[: np.isfinite(score).sum()]
    places = np.unique(np.linspace(0, len(ranked) // 2, min(n, len(ranked))).astype(int))
    return list(ranked[places]), f"{measure} in {view.focus}"


def cell_parts(view: View, n: int = 2) -> Contents:
    units, measure = example_units(view, n)
    parts: Contents = [
        f"Units are ordered by {measure}, and shown from the first to the median one. Each panel has a row "
        f"of spikes a trial (at most {MAX_RASTER_TRIALS}) above the mean spike density (Gaussian, "
        f"σ = {1000 * SIGMA:g} ms)."
    ]
    if len(view.conditions) > MAX_PANELS:
        parts.append(f"Only the first {MAX_PANELS} of {len(view.conditions)} conditions are drawn.")
    for place, unit in enumerate(units, 1):
        figure = raster_grid(view.recording, unit, view.alignments, view.by)
        parts.append(Plot(f"cell-{place}", figure, f"Unit {view.recording.units['unit'].iloc[unit]}."))
    return parts


def population_parts(view: View) -> Contents:
    recording, window = view.recording, view.alignments[-1]
    caption = "Spike density over each unit's peak: mean and standard error over all units that fired."
    if len(view.conditions) < 2:
        curves = {
            f"Around {each.start}": (each.start, population_curves(recording, each, ()))
            for each in view.alignments
        }
    else:
        tables = {
            title: population_curves(recording, window, view.by, rank_in=view.focus, cross_validate=apart)
            for title, apart in (("Ranked on the same trials", False), ("Ranked on other trials", True))
        }
        first = view.conditions.columns[0]
        tables[f"By {first}"] = population_curves(recording, window, first)
        curves = {title: (window.start, table) for title, table in tables.items()}
        caption += (
            f" Conditions are ranked by each unit's rate in {view.focus}. Ranking and plotting the same "
            "trials sets curves apart even without tuning; ranking on other trials (five folds) does not."
        )
    return [Plot("population-curves", curve_panels(curves), caption)]


def view_sections(view: View, examples: int = 2) -> list[Section]:
    builders: dict[str, Callable[[View], Contents]] = {
        "Firing statistics": firing_parts,
        "Tuning": tuning_parts,
        "Example cells": lambda view: cell_parts(view, examples),
        "Population curves": population_parts,
    }
    return [attempt(title, build, view) for title, build in builders.items()]

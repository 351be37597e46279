"""The report's section on inactivation or stimulation: treated against control trials, area by area."""

from functools import partial

import pandas as pd

from visuomotor.analysis.conditions import TREATMENT, treatments
from visuomotor.analysis.figures.interactions import treatment_figure
from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.analysis.report.unit_sections import Contents, View, attempt
from visuomotor.analysis.treatment import signed_ranks, treatment_effects
from visuomotor.analysis.tuning import ALPHA
from visuomotor.core.errors import InputError
from visuomotor.recordings.recording import Recording

MOST_FIGURES = 6


def treatment_sections(recording: Recording) -> list[Section]:
    """None unless units were recorded, and some of the trials perturbed."""
    is_treated = len(recording.units) and treatments(recording)
    return [attempt("Treatment", treatment_parts, View(recording))] if is_treated else []


def treatment_parts(view: View) -> Contents:
    if not (columns := treatments(view.whole)):
        raise InputError(f"No trial column '{TREATMENT}' sets inactivation or stimulation against control.")
    parts = Contents()
    for column in columns:
        if columns != [TREATMENT]:
            parts.append(f"The effect of '{column}', in the trials where no other treatment acts.")
        parts += attempt("", partial(_treatment, column), view).parts
    return parts


def _counts(effects: pd.DataFrame) -> dict[str, float]:
    changed = effects["p_treatment"] < ALPHA
    return {
        "units": effects["p_treatment"].count(),
        "raised": (changed & (effects["index"] > 0)).sum(),
        "lowered": (changed & (effects["index"] < 0)).sum(),
        "tuning changed": (effects["p_interaction"] < ALPHA).sum(),
        "median index": effects["index"].median(),
        "p (signed ranks over units)": signed_ranks(effects),
    }


def _treatment(column: str, view: View) -> Contents:
    """Populations stay apart, since a treatment can silence one and release another."""
    effects = {str(epoch): treatment_effects(view.whole, epoch, view.by, column) for epoch in view.epochs}
    names = view.whole.units.reindex(columns=["population"])["population"].fillna("").astype(str)
    populations = names.groupby(names).indices
    several, figures, tables = len(populations) > 1, Contents(), []
    for number, (name, rows) in enumerate(populations.items(), 1):
        own = {epoch: table.iloc[rows] for epoch, table in effects.items()}
        counts = pd.DataFrame({"population": name, "epoch": epoch, **_counts(own[epoch])} for epoch in own)
        tables.append(counts if several else counts.drop(columns="population"))
        shown = counts["epoch"][(counts["raised"] + counts["lowered"]).idxmax()]
        caption = f"Units of {name}. " * several + (
            f"In {shown}, the epoch in which most units change. Orange units have an effect of treatment "
            f"(left), or an interaction of treatment and condition (right), at p < {ALPHA}."
        )
        if number <= MOST_FIGURES:
            file = column.replace(TREATMENT, "treatment", 1) + f"-{number}" * several
            figures.append(Plot(file, treatment_figure(own[shown]), caption))
    return [*figures, ReportTable(pd.concat(tables, ignore_index=True))]

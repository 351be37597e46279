"""The sections of a comparison's report: verdicts first, then both sides of each measure, then method."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from visuomotor.analysis.comparison import measures as groups
from visuomotor.analysis.comparison.effects import NOT_COMPARED
from visuomotor.analysis.comparison.scorecard import BOOTSTRAPS, TRIAL_SPLITS, UNIT_SPLITS, Scorecard
from visuomotor.analysis.comparison.summary import inclusion, omissions, tally
from visuomotor.analysis.figures import comparison as figures
from visuomotor.analysis.figures.cells import raster_grid
from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.analysis.report.unit_sections import Contents, View, example_units
from visuomotor.core.errors import InputError

CAPTIONS = {
    groups.FIRING: "Distributions over the included units, on matched segments. Triangles mark medians.",
    groups.SHARES: "Tuned units (type II ANOVA, p < 0.05) at equal numbers of trials, with 95% "
    "intervals. The dotted line is chance.",
    groups.STRENGTH: "The share of each unit's variance that the conditions explain. Triangles mark medians.",
    groups.COURSES: "Rates in 100 ms bins, each unit's over its own mean: mean over units and 95% band.",
    groups.DECODING: "Cross-validated accuracy at equal numbers of units and trials, with 95% bands. "
    "The dotted line is chance.",
    groups.SIMILARITY: "Squared distances between the conditions' population responses, corrected for noise.",
}
SPREAD_NOTE = "Standard deviations across units: a model can match the mean with cells that are too alike."


def _row_text(row: Mapping) -> dict[str, object]:
    """A row of the scorecard as people read it: ratios as factors, shares in per cent."""
    value, effect, margin = {
        "ratio": ("{:.3g}".format, lambda size: f"×{2**size:.2f}", f"×{2 ** row['margin']:.3g}"),
        "share": ("{:.0%}".format, lambda size: f"{100 * size:+.0f}", f"±{100 * row['margin']:.0f}"),
        "plain": ("{:.2f}".format, "{:+.2f}".format, f"±{row['margin']:.2g}"),
        "curve": (lambda _: "curve", "{:.2f}".format, f"{row['margin']:.2g}"),
    }[row["scale"]]

    def shown(key: str, form: Any) -> object:
        return None if pd.isna(row[key]) else form(row[key])

    compared = row["verdict"] != NOT_COMPARED
    gap = "{:.1%}".format if row["scale"] == "share" else "{:.3f}".format
    return {
        "model": row["model"],
        "measure": row["measure"],
        "verdict": row["verdict"],
        "model value": shown("model_value", value),
        "reference": shown("reference_value", value),
        "effect": shown("effect", effect),
        "95% interval": f"{effect(row['low'])} to {effect(row['high'])}" if compared else None,
        "p": shown("p", lambda p: "< 0.001" if p < 0.001 else f"{p:.2g}"),
        "margin": margin,
        "distance": shown("distance", gap),
        "ceiling": shown("ceiling", gap),
        "units": f"{row['model_units']:.0f} / {row['reference_units']:.0f}" if compared else None,
    }


def _readable(card: Scorecard, rows: pd.DataFrame) -> pd.DataFrame:
    order = {measure.name: place for place, measure in enumerate(card.measures)}
    rows = rows.sort_values("measure", key=lambda names: names.map(order), kind="stable")
    table = pd.DataFrame([_row_text(row) for row in rows.to_dict("records")])
    return table if len(card.measured) > 2 else table.drop(columns="model")


def _verdict_parts(card: Scorecard) -> Contents:
    parts = Contents()
    if len(card.measured) > 2:
        caption = (
            "The score is the mean size of the effects in margins, with each group of measures weighing "
            "alike: lower is better. 'first' is the share of bootstrap draws in which the model leads."
        )
        parts.append(ReportTable(card.ranking.round(2), caption))
    else:
        parts.append(ReportTable(tally(card.table, ["group"])))
    if card.draws:
        caption = (
            "Effects with 95% intervals. A measure is equivalent if its interval lies within the green "
            "margin, and different (filled) if its effect lies outside and is not zero (p < 0.05, "
            "corrected for all rows). A curve's effect is a distance, and never negative. Arrows point to "
            "effects off the scale."
        )
        parts.append(Plot("scorecard", figures.scorecard_figure(card), caption))
    return parts


def _group_parts(card: Scorecard, group: str) -> Contents:
    rows, parts, caption = card.table[card.table["group"] == group], Contents(), CAPTIONS.get(group, "")
    held = set(rows.dropna(subset="reference_units")["measure"])
    held -= set(rows["measure"][rows["model_units"].isna()])
    drawn = [each for each in card.measures if each.name in held and not each.everyone]
    if drawn and caption:
        draw = {groups.SHARES: figures.share_figure, groups.SIMILARITY: figures.geometry_figure}
        if group == groups.SIMILARITY and (task := card.matching.task):
            caption += f" Rows and columns, from the top left: {'; '.join(task.conditions.labels)}."
        parts.append(Plot(group.lower(), draw.get(group, figures.distribution_figure)(card, drawn), caption))
    if group == groups.SPREAD:
        parts.append(SPREAD_NOTE)
    folded = len(rows) > 16
    return [*parts, ReportTable(_readable(card, rows), f"The {len(rows)} rows" * folded, folded)]


def _cell_parts(card: Scorecard) -> Contents:
    parts, task = Contents(), card.matching.task
    for number, side in enumerate(card.matching.sides, 1):
        by = task.conditions.columns if task else card.matching.options.by
        view = View(side.recording, side.epoch, by, task.alignments if task else None)
        try:
            rows, measure = example_units(view, 5)
            for row in rows[1:2] or rows:
                caption = f"{side.name}: a unit from the top quarter by {measure}."
                parts.append(
                    Plot(f"cell-{number}", raster_grid(view.recording, row, view.alignments, by), caption)
                )
        except InputError as reason:
            parts.append(f"No cell of {side.name} is shown. {reason}")
    return parts


def _method_parts(card: Scorecard) -> Contents:
    return [
        ReportTable(inclusion(card), "The same rules apply to every side."),
        *card.matching.notes,
        f"Intervals come from {BOOTSTRAPS} bootstrap draws, level by level, and hold for the animals and "
        "wirings that were sampled. The p values are corrected for a model's number of rows (Holm), so "
        "where two sides do not differ, the chance that any row is called different is at most 5%. Rates "
        "and Fano factors are compared as geometric means.",
        "The ceiling is the distance between two halves of the reference, and 'distance' is that between "
        "one half and as many units and trials of the model. A model cannot be expected to come closer "
        f"than the ceiling. Distributions and time courses split the units ({UNIT_SPLITS} times); tuning, "
        f"decoding and similarity split each unit's trials ({TRIAL_SPLITS} times), which is the harder "
        "test, since both halves have the same cells. For a distribution the distance is Wasserstein's, in "
        "log2 for rates and Fano factors.",
    ]


def _animal_parts(cards: Mapping[str, Scorecard | str]) -> Contents:
    parts = Contents()
    for animal, card in cards.items():
        if isinstance(card, str):
            parts.append(f"Animal {animal} is not compared alone. {card}")
        else:
            rows = _readable(card, card.table).drop(columns=["distance", "ceiling"])
            parts.append(ReportTable(tally(card.table, ["model"]), f"Against animal {animal} alone."))
            parts.append(ReportTable(rows, f"The rows for animal {animal}", folded=True))
    return parts


def comparison_sections(
    card: Scorecard, warnings: list[str], animals: Mapping[str, Scorecard | str]
) -> list[Section]:
    sections = [Section("Verdicts", [*warnings, *_verdict_parts(card)])]
    if omitted := omissions(card):
        reasons = pd.DataFrame(omitted.items(), columns=["what", "why"])
        sections.append(Section("Not compared", [ReportTable(reasons)]))
    sections += [Section(group, _group_parts(card, group)) for group in card.table["group"].unique()]
    sections.append(Section("Example cells", _cell_parts(card)))
    if animals:
        sections.append(Section("Each animal alone", _animal_parts(animals)))
    return [*sections, Section("Method", _method_parts(card))]

"""Model beside monkey: the scorecard, and both sides of each measure. The reference is always black."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from scipy.spatial.distance import squareform

from visuomotor.analysis.comparison.measures import DECODING, FIRING, SHARES, STRENGTH, Measure
from visuomotor.analysis.comparison.scorecard import Scorecard
from visuomotor.analysis.figures.population import histograms, log_axis, share_bars
from visuomotor.analysis.figures.style import (
    GREY,
    INK,
    band,
    colours,
    label,
    legend,
    panels,
    plain,
    time_axis,
    wrapped_panels,
)
from visuomotor.analysis.shares import share_with_interval

# Effects are drawn up to this many margins from zero.
LIMIT = 4.0
AXIS_NAMES = {FIRING: ("Interval (ms)", "Shorter intervals"), DECODING: ("Units", "Accuracy")}


def _tints(card: Scorecard) -> list:
    return [*colours(len(card.measured) - 1), INK]


def _key(figure: Figure, card: Scorecard, sides: slice = slice(None), **style: Any) -> None:
    lines = [Line2D([], [], color=tint, **style) for tint in _tints(card)[sides]]
    legend(
        figure, lines, [each.side.name for each in card.measured[sides]], loc="outside upper right", ncols=4
    )


def scorecard_figure(card: Scorecard) -> Figure:
    """Every effect and its interval in margins, in one or two columns of whole groups."""
    table = card.table.dropna(subset="effect")
    models = [each.side.name for each in card.measured[:-1]]
    groups = {group: list(rows["measure"].unique()) for group, rows in table.groupby("group", sort=False)}
    tuning = [group for group in groups if group in (SHARES, STRENGTH)]
    columns = [part for part in ([group for group in groups if group not in tuning], tuning) if part]
    lines = max(sum(len(groups[group]) + 1 for group in part) for part in columns)
    figure, axes = panels(1, len(columns), 1.0 + lines * (0.14 + 0.06 * len(models)), 5 + 3 * len(columns))
    for ax, part in zip(axes[0], columns, strict=True):
        names = [name for group in part for name in (group, *groups[group])]
        for index, (model, tint) in enumerate(zip(models, _tints(card), strict=False)):
            rows = table[(table["model"] == model) & table["group"].isin(part)]
            shift = 0.7 * ((index + 0.5) / len(models) - 0.5)
            y = np.array([names.index(name) for name in rows["measure"]]) + shift
            size, low, high = ((rows[key] / rows["margin"]).to_numpy() for key in ("effect", "low", "high"))
            ax.hlines(y, low, high, color=tint, linewidth=1.3)
            faces = [tint if each == "different" else "white" for each in rows["verdict"]]
            ax.scatter(size, y, 20, facecolors=faces, edgecolors=[tint], zorder=3)
            for side, marker in ((-1, "<"), (1, ">")):
                beyond = y[side * size > LIMIT]
                edge = np.full(len(beyond), side * LIMIT)
                ax.plot(edge, beyond, marker, color=tint, ms=5, clip_on=False, in_layout=False)
        ax.axvspan(-1, 1, color="#e2f4e8", zorder=0)
        ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
        ax.set(xlim=(-LIMIT, LIMIT), ylim=(lines - 0.4, -0.6))
        ax.set_yticks(range(len(names)), [plain(name, 46) for name in names], fontsize=8.5)
        for text, name in zip(ax.get_yticklabels(), names, strict=True):
            text.set_fontweight("bold" if name in groups else "normal")
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        label(ax, "Model less reference, in margins")
    if len(models) > 1:
        _key(figure, card, slice(-1))
    return figure


def _curve(ax: Axes, card: Scorecard, measure: Measure, x: Sequence) -> None:
    for each, tint in zip(card.measured, _tints(card), strict=True):
        estimate = each.estimate(measure)
        if estimate.n:
            band(ax, x, estimate.value, 1.96 * pd.DataFrame(estimate.errors).std(), tint)


def distribution_figure(card: Scorecard, measures: Sequence[Measure]) -> Figure:
    """Histograms over units, or curves, with a panel for each measure."""
    n = len(measures)
    figure, axes = wrapped_panels(n, 3 if n != 4 else 2, 2.7 if n > 3 else 3.3)
    for ax, measure in zip(axes, measures, strict=True):
        if measure.scale != "curve":
            samples = [each.values(measure) for each in card.measured]
            log = measure.scale == "ratio"
            histograms(ax, [2**each if log else each for each in samples], _tints(card), log=log)
            unit = " (spikes/s)" if measure.name == "Firing rate" else ""
            label(ax, f"ω² in {measure.about[0]}" if measure.about else measure.name + unit, "Units")
            continue
        _curve(ax, card, measure, list(measure.x * (1000 if measure.group == FIRING else 1)))
        if measure.about:
            time_axis(ax, measure.about[0], "Accuracy" if measure.group == DECODING else "Rate / unit's mean")
        else:
            log_axis(ax)
            label(ax, *AXIS_NAMES[measure.group])
        if measure.group in (FIRING, DECODING):
            ax.set_ylim(0, 1.02)
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        if measure.group == DECODING and card.matching.task:
            ax.axhline(1 / len(card.matching.task.conditions), color=GREY, linewidth=0.8, linestyle=":")
    _key(figure, card, linewidth=2.5)
    return figure


def share_figure(card: Scorecard, measures: Sequence[Measure]) -> Figure:
    tables = {}
    for each in card.measured:
        estimates = [(measure.about, each.estimate(measure)) for measure in measures]
        rows = [(*about, *share_with_interval(share[0] * n, n)) for about, (share, _, n) in estimates]
        tables[each.side.name] = pd.DataFrame(rows, columns=["epoch", "effect", "share", "low", "high"])
    return share_bars(tables, [*_tints(card)[:-1], "#555d66"])


def geometry_figure(card: Scorecard, measures: Sequence[Measure]) -> Figure:
    """The distances between conditions, with the sides as rows and the epochs as columns."""
    size = min(2.2, 9.8 / len(measures))
    figure, axes = panels(len(card.measured), len(measures), size + 0.25, 1.8 + size * len(measures))
    for row, each in zip(axes, card.measured, strict=True):
        for ax, measure in zip(row, measures, strict=True):
            estimate = each.estimate(measure)
            matrix = squareform(estimate.value) if estimate.n else [[np.nan]]
            image = ax.imshow(matrix, vmin=0, vmax=2.5, cmap="viridis")
            ax.set(xticks=[], yticks=[])
            title = plain(measure.about[0], int(12 * size)) if each is card.measured[0] else ""
            ax.set_title(title, fontsize=9, y=1.0)
        row[0].set_ylabel(plain(each.side.name, int(14 * size)), fontsize=9)
    figure.colorbar(image, ax=axes, label="Distance / mean", shrink=0.8, aspect=14)
    return figure

"""Figures of a whole sample of units: firing statistics, shares of tuned cells, population curves."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter
from numpy.typing import NDArray

from visuomotor.analysis.figures.style import (
    COLOURS,
    GREY,
    band,
    colours,
    label,
    legend,
    panels,
    plain,
    time_axis,
    wrapped_panels,
)
from visuomotor.analysis.tuning import ALPHA

STATISTICS = {"rate_hz": "Rate (spikes/s)", "cv": "CV", "cv2": "CV2", "lv": "LV", "fano": "Fano factor"}
LOGARITHMIC = ("rate_hz", "fano")


def log_axis(ax: Axes) -> None:
    ax.set_xscale("log")
    low, high = ax.dataLim.intervalx
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if 0 < high < 150 * low else (1,)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def histograms(ax: Axes, samples: list[NDArray], tints: list, *, log: bool = False) -> None:
    """Each sample's histogram on shared bins, as shares, with a mark at its median."""
    kept = [sample[np.isfinite(sample) & ((sample > 0) | (not log))] for sample in samples]
    pooled = np.concatenate(kept)
    if len(pooled) == 0:
        ax.text(0.5, 0.5, "No values", ha="center", color=GREY, transform=ax.transAxes)
        return
    edges = np.histogram_bin_edges(np.log(pooled) if log else pooled.round(9), 20)
    edges = (np.exp(edges) if log else edges) + np.linspace(-1e-9, 1e-9, len(edges))
    for sample, tint in zip(kept, tints, strict=True):
        if len(sample):
            shares = np.histogram(sample, edges)[0] / len(sample)
            ax.stairs(shares, edges, facecolor=(tint, 0.2), edgecolor=tint, fill=True, linewidth=1.3)
            ax.plot(np.median(sample), 1, "v", color=tint, transform=ax.get_xaxis_transform(), clip_on=False)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    if log:
        log_axis(ax)


def firing_statistics(table: pd.DataFrame, intervals: pd.DataFrame | None) -> Figure:
    """Distributions over units, from `unit_table` and, where there is one, `isi_distribution`."""
    figure, axes = panels(2, 3, 2.5)
    for ax, (column, name) in zip(axes.flat, STATISTICS.items(), strict=False):
        histograms(ax, [table[column].to_numpy(dtype=float)], [COLOURS[0]], log=column in LOGARITHMIC)
        if column != "rate_hz":
            ax.axvline(1, color=GREY, linewidth=0.8, linestyle=":")
        label(ax, name, "Units" if ax in axes[:, 0] else "")
    ax = axes[1, 2]
    if intervals is not None:
        middles = 1000 * np.sqrt(intervals.columns.left * intervals.columns.right)
        band(ax, middles, intervals.mean(), intervals.sem(), COLOURS[0])
        log_axis(ax)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    label(ax, "Interspike interval (ms)", "Intervals")
    return figure


def share_bars(shares: Mapping[str, pd.DataFrame], tints: list | None = None) -> Figure:
    """`tuned_shares` of one or more named samples: with effects as panels and epochs along x."""
    pooled = pd.concat(shares.values())
    effects, epochs = pooled["effect"].unique(), pooled["epoch"].unique()
    figure, axes = wrapped_panels(len(effects), 3, 3.4, sharey=True)
    width, tints = 0.8 / len(shares), tints or colours(len(shares))
    for ax, effect in zip(axes, effects, strict=True):
        bars = []
        for index, (table, tint) in enumerate(zip(shares.values(), tints, strict=True)):
            own = table[table["effect"] == effect].set_index("epoch").reindex(epochs)
            errors = np.abs(own[["low", "high"]].to_numpy().T - own["share"].to_numpy())
            x = np.arange(len(epochs)) - 0.4 + width * (index + 0.5)
            bars.append(ax.bar(x, own["share"], width, yerr=errors, color=tint, error_kw={"lw": 0.8}))
        ax.axhline(ALPHA, color=GREY, linewidth=0.8, linestyle=":")
        slant: dict = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if len(epochs) > 2 else {}
        ax.set_xticks(range(len(epochs)), [plain(epoch, 45) for epoch in epochs], **slant)
        ax.set(ylim=(0, 1), xlim=(-0.8, len(epochs) - 0.2))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        label(ax, y="Tuned units" if ax is axes[0] else "", title=effect)
    if len(shares) > 1:
        legend(figure, bars, list(shares), loc="outside upper right", ncols=4)
    return figure


def draw_curves(ax: Axes, curves: pd.DataFrame, event: str, title: str = "") -> None:
    """One table of `population_curves` in one axes, with its legend."""
    groups = dict(list(curves.groupby("curve", sort=False)))
    ranked = pd.api.types.is_integer_dtype(curves["curve"])
    lines = [
        band(ax, curve["time"], curve["mean"], curve["sem"], tint)
        for curve, tint in zip(groups.values(), colours(len(groups), ordered=ranked), strict=True)
    ]
    time_axis(ax, event, "Rate / unit's peak" if ax.get_subplotspec().is_first_col() else "", title)  # type: ignore[union-attr]
    below = {"loc": "upper left", "bbox_to_anchor": (0, -0.24), "borderaxespad": 0, "handlelength": 1.2}
    if ranked:
        legend(ax, [lines[0], lines[-1]], ["best condition", "worst"], ncols=2, **below)
    elif len(lines) > 1:
        legend(ax, lines, list(groups), ncols=2, columnspacing=1, **below)


def curve_panels(curves: Mapping[str, tuple[str, pd.DataFrame]], per_row: int = 3) -> Figure:
    """A panel for each title, from the aligning event and the table of `population_curves`."""
    figure, axes = wrapped_panels(len(curves), per_row, 3.3, sharey=True)
    for ax, (title, (event, table)) in zip(axes, curves.items(), strict=True):
        draw_curves(ax, table, event, title)
    return figure

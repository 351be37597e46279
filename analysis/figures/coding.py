"""Figures of what units encode: time courses, regression, fingerprints, decoding and trajectories."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from visuomotor.analysis.figures.population import histograms, log_axis
from visuomotor.analysis.figures.style import (
    COLOURS,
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
from visuomotor.analysis.time_course import Trajectories
from visuomotor.analysis.tuning import ALPHA


def sliding_figure(tests: Mapping[str, dict[str, pd.DataFrame]], onsets: Mapping[str, np.ndarray]) -> Figure:
    """By event: the share of tuned units through time, above the latencies."""
    shared = {"sharex": "col", "sharey": "row", "height_ratios": [3, 2]}
    figure, axes = panels(2, len(tests), 2.3, 5.5 + 2.75 * len(tests), **shared)
    for (top, bottom), (event, effects) in zip(axes.T, tests.items(), strict=True):
        shown = {name: p for name, p in effects.items() if name != "condition"} or effects
        lines = []
        for p, tint in zip(shown.values(), COLOURS, strict=False):
            tested = p.count().where(p.count() > p.count().max() / 2)
            lines += top.plot(p.columns, (p < ALPHA).sum() / tested, color=tint)
        top.axhline(ALPHA, color=GREY, linewidth=0.8, linestyle=":")
        top.yaxis.set_major_formatter(PercentFormatter(1))
        times = effects["condition"].columns
        edges = np.r_[times[::2], times[-1] + 0.02] - 0.01
        bottom.hist(onsets[event][np.isfinite(onsets[event])], edges, color=COLOURS[0])
        bottom.yaxis.set_major_locator(MaxNLocator(3, integer=True))
        time_axis(top, event, "Tuned units")
        time_axis(bottom, event, "Onsets")
        top.set_xlabel("")
    axes[0, 0].set_ylim(bottom=0)
    legend(figure, lines, list(shown))
    return figure


def regression_figure(fits: pd.DataFrame | None, indices: pd.DataFrame) -> Figure:
    """Standardised slopes and modulation indices: two variables against each other, or one's histogram."""
    tables = {"Modulation index": indices.filter(regex="^index_")}
    if fits is not None:
        tables = {"Standardised slope": fits.filter(regex="^beta_")} | tables
    figure, axes = wrapped_panels(len(tables), 2, 3.8)
    for ax, (title, table) in zip(axes, tables.items(), strict=True):
        names = [name.split("_", 1)[1] for name in table]
        if len(names) == 1:
            histograms(ax, [table.iloc[:, 0].to_numpy()], [COLOURS[0]])
            label(ax, f"{title}, {names[0]}", "Units")
            continue
        if fits is None or title == "Modulation index":
            tints = COLOURS[0]
            ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        else:
            tints = np.where((fits.filter(regex="^p_") < ALPHA).any(axis=1), COLOURS[0], GREY).tolist()
            ax.axhline(0, color=GREY, linewidth=0.8)
            ax.axvline(0, color=GREY, linewidth=0.8)
        ax.scatter(table.iloc[:, 0], table.iloc[:, 1], 16, tints, alpha=0.8, lw=0)
        ax.set_aspect("equal", "datalim")
        label(ax, names[0], names[1], title)
    return figure


def fingerprint_figure(table: pd.DataFrame) -> Figure:
    weights = table.filter(regex="^w_").dropna()
    names, values = [plain(name[2:], 20) for name in weights], weights.to_numpy()
    figure, ((left, middle, right),) = panels(1, 3, 3.8, width_ratios=[3, 3, 2])
    order = np.lexsort((-values[:, :-1].max(axis=1), values[:, :-1].argmax(axis=1)))
    image = left.imshow(values[order], aspect="auto", cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    figure.colorbar(image, ax=left, extend="max")
    middle.boxplot(values, positions=range(len(names)), showfliers=False, medianprops={"color": COLOURS[1]})
    for ax in (left, middle):
        ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    units = np.bincount(table["n_blocks"].dropna().astype(int), minlength=len(names))
    right.bar(range(len(names)), units, color=COLOURS[0])
    for axis in (left.yaxis, right.xaxis, right.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))
    label(left, y="Units, by strongest epoch", title="Fingerprints")
    label(middle, y="Weight", title="Across units")
    label(right, "Epochs that matter", "Units")
    return figure


def _accuracy(ax: Axes, table: pd.DataFrame, x: str) -> list:
    lines = [
        band(ax, table[x], table["accuracy"], table["sd"], COLOURS[0]),
        band(ax, table[x], table["shuffled"], table["shuffled_sd"], GREY),
    ]
    ax.axhline(table["chance"].iloc[0], color=INK, linewidth=0.8, linestyle=":")
    ax.set_ylim(0, 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return lines


def decoding_figure(
    event: str, course: pd.DataFrame, across: pd.DataFrame, counts: pd.DataFrame, epoch: str
) -> Figure:
    figure, ((left, middle, right),) = panels(1, 3, 3.3)
    legend(left, _accuracy(left, course, "time"), ["true labels", "shuffled"])
    time_axis(left, event, "Accuracy", "Over time")
    image = middle.pcolormesh(across.columns, across.index, across, cmap="magma", shading="nearest")
    figure.colorbar(image, ax=middle, format=PercentFormatter(1))
    label(middle, "Tested at (s)", "Trained at (s)", "Across time")
    _accuracy(right, counts, "n_units")
    log_axis(right)
    label(right, "Units", "", plain(f"In {epoch}", 38))
    return figure


def trajectory_figure(found: Trajectories, event: str) -> Figure:
    figure, ((left, middle, right),) = panels(1, 3, 3.3)
    paths = {name: path.droplevel(0) for name, path in found.scores.groupby(level=0, sort=False)}
    names = [f"{name} ({share:.0%})" for name, share in found.explained.items()]
    lines = []
    for path, tint in zip(paths.values(), colours(len(paths)), strict=True):
        lines += right.plot(path.index, path["PC1"], color=tint, linewidth=1.3)
        for ax, columns in ((left, [0, 1]), (middle, [len(names) - 2, len(names) - 1])):
            points = path.to_numpy()[:, columns]
            ax.plot(*points.T, color=tint, linewidth=1.3)
            ax.plot(*points[0], "o", color=tint, markerfacecolor="white", markersize=5)
            ax.plot(*points[np.abs(path.index).argmin()], "o", color=tint, markersize=5)
            label(ax, names[columns[0]], names[columns[1]])
    time_axis(right, event, names[0])
    if len(paths) > 1:
        legend(figure, lines, list(paths))
    return figure

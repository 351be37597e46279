"""Figures of a sweep. Each takes a table with a row for each point."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter
from numpy.typing import NDArray

from visuomotor.analysis.figures.style import (
    COLOURS,
    GREY,
    band,
    colours,
    label,
    legend,
    plain,
    wrapped_panels,
)
from visuomotor.exploration.space import Space
from visuomotor.reporting.page import cell_text
from visuomotor.storage.run_log import cell

MOST_DOTS, MOST_LINES, MOST_TICKS = 1500, 6, 6


class Levels(NamedTuple):
    """A parameter's values, or bins of its range, and the one that each point has."""

    title: str
    values: list[Any]
    of_point: NDArray[np.intp]
    sampled: bool
    log: bool

    @property
    def numeric(self) -> bool:
        return all(type(each) in (int, float) for each in self.values)

    @property
    def x(self) -> NDArray[np.float64]:
        return np.array(self.values if self.numeric else range(len(self.values)), dtype=float)


def short_name(space: Space, name: str) -> str:
    unit, leaf = space.about[name].unit, name.rpartition(".")[2]
    title = name if sum(each.rpartition(".")[2] == leaf for each in space.names) > 1 else leaf
    return f"{title} ({unit})" if unit else title


def levels_of(space: Space, name: str, points: pd.DataFrame, bins: int) -> Levels:
    title = short_name(space, name)
    if name in space.grid:
        values = [cell(each) for each in space.grid[name]]
        numeric = all(type(each) in (int, float) for each in values)
        values = sorted(values) if numeric else values
        wide = numeric and len(values) > 2 and 0 < 50 * values[0] <= values[-1]
        of_point = pd.Index(values, dtype=object).get_indexer(points[name])
        return Levels(title, values, of_point, False, bool(wide and np.median(values) < values[-1] / 4))
    axis = next(each for each in space.axes if each.name == name)
    bins = min(bins, int(axis.high - axis.low) + 1) if axis.whole else bins
    of_point = (points[name].map(axis.place).to_numpy() * bins).astype(np.intp).clip(0, bins - 1)
    return Levels(title, [axis.value((k + 0.5) / bins) for k in range(bins)], of_point, True, axis.log)


def _tick(set_ticks: Any, levels: Levels, **options: Any) -> None:
    shown = range(0, len(levels.values), -(-len(levels.values) // (MOST_TICKS if levels.numeric else 12)))
    set_ticks(shown, [plain(cell_text(levels.values[k]).rpartition("/")[2], 16) for k in shown], **options)


def _along(ax: Axes, levels: Levels) -> None:
    if levels.log:
        ax.set_xscale("log")
        ax.xaxis.set_minor_formatter(LogFormatter(labelOnlyBase=False, minor_thresholds=(1, 0.4)))
    if not levels.numeric:
        _tick(ax.set_xticks, levels, rotation=20, ha="right")


def _by_level(values: pd.Series, levels: Levels, rows: Any = slice(None)) -> pd.Series:
    return values[rows].groupby(levels.of_point[rows]).mean().reindex(range(len(levels.values)))


def _lines(levels: Levels | None) -> list[tuple[str, Any, Any]]:
    """The name, rows and colour of a line for each level of a second parameter, if it has few."""
    if levels is None or levels.sampled or len(levels.values) > MOST_LINES:
        return [("", slice(None), COLOURS[0])]
    palette = colours(len(levels.values))
    return [(cell_text(value), levels.of_point == k, palette[k]) for k, value in enumerate(levels.values)]


def _shade(ax: Axes, accepted: tuple[float, float]) -> None:
    """Shade the accepted range. An open end runs to the panel's edge."""
    shown = [*ax.get_ylim(), *filter(np.isfinite, accepted)]
    low, high = min(shown) - 0.05 * np.ptp(shown), max(shown) + 0.05 * np.ptp(shown)
    ax.axhspan(*np.clip(accepted, low, high), color=COLOURS[2], alpha=0.13, zorder=0)
    ax.set_ylim(low, high)


def curves(
    means: pd.DataFrame,
    noise: pd.DataFrame,
    x: pd.Series,
    levels: Levels,
    second: Levels | None,
    accepted: Mapping[str, tuple[float, float]],
) -> Figure:
    """A panel for each column of `means`, with `noise` as the band."""
    figure, axes = wrapped_panels(means.shape[1], 4, 2.2 if means.shape[1] > 4 else 3)
    lines = _lines(second)
    dots = slice(None, None, -(-len(means) // MOST_DOTS))
    for ax, (name, values) in zip(axes, means.items(), strict=True):
        if levels.sampled:
            ax.plot(x[dots], values[dots], ".", color=GREY, markersize=2.5, alpha=0.5)
        handles = []
        for _, rows, colour in lines:
            mean, sd = _by_level(values, levels, rows), _by_level(noise[name], levels, rows)
            handles.append(
                band(ax, levels.x, mean, sd, colour, marker="o" * (len(levels.x) < 30), markersize=3)
            )
        if name in accepted:
            _shade(ax, accepted[name])
        _along(ax, levels)
        label(ax, levels.title, "", name)
    if second and len(lines) > 1:
        legend(figure, handles, [name for name, *_ in lines], title=plain(second.title))
    return figure


def _heat(ax: Axes, values: pd.Series, across: Levels, up: Levels, **options: Any) -> None:
    image = np.full((len(up.values), len(across.values)), np.nan)
    means = values.groupby([up.of_point, across.of_point]).mean()
    image[tuple(means.index.get_level_values(level) for level in (0, 1))] = means
    ax.set_facecolor("#d5dae0")
    drawn = ax.imshow(image, origin="lower", aspect="auto", interpolation="nearest", **options)
    ax.figure.colorbar(drawn, ax=ax).ax.tick_params(labelsize=8)
    _tick(ax.set_xticks, across, **({} if across.numeric else {"rotation": 20, "ha": "right"}))
    _tick(ax.set_yticks, up)
    label(ax, across.title, up.title, values.name)


def heat_maps(panels: Sequence[tuple[pd.Series, Levels, Levels]], **options: Any) -> Figure:
    figure, axes = wrapped_panels(len(panels), 3, 2.6 if len(panels) > 3 else 3.3)
    for ax, panel in zip(axes, panels, strict=True):
        _heat(ax, *panel, **options)
    return figure


def index_bars(indices: pd.DataFrame, titles: Sequence[str]) -> Figure:
    outputs = list(indices.groupby("output", sort=False))
    figure, axes = wrapped_panels(len(outputs), 3, 1.2 + 0.4 * len(titles), sharey=True)
    y = np.arange(len(titles))
    for ax, (output, rows) in zip(axes, outputs, strict=True):
        handles = []
        for name, shift, colour in (("first_order", -0.19, COLOURS[0]), ("total", 0.19, COLOURS[4])):
            whiskers = {"xerr": rows[name] - rows[f"{name}_low"], "error_kw": {"linewidth": 0.8}}
            handles.append(ax.barh(y + shift, rows[name], 0.36, color=colour, **whiskers))
        floor = ax.axvline(rows["noise_floor"].iloc[0], color=GREY, linestyle="--")
        ax.set_yticks(y, [plain(each, 30) for each in titles])
        ax.set(xlim=(-0.1, 1.1), ylim=(len(y) - 0.5, -0.5))
        label(ax, "Share of variance", "", output)
    legend(figure, [*handles, floor], ["first order", "total", "total from noise alone"])
    return figure


def power_curves(power: pd.DataFrame, parameters: Sequence[Levels], alpha: float) -> Figure:
    """Power against the first parameter. The second gives the lines, and the third the panels."""
    first, second, third = [*parameters, None, None][:3]
    assert first is not None
    panes = _lines(third)
    figure, axes = wrapped_panels(len(panes), 3, 3.2, sharey=True)
    for ax, (pane, inside, _) in zip(axes, panes, strict=True):
        handles = []
        for _, own, colour in _lines(second):
            rows = np.intersect1d(power.index[inside], power.index[own])
            low, high, mean, sham = (
                _by_level(power[name].iloc[rows].reindex(power.index), first)
                for name in ("power_low", "power_high", "power", "false_positives")
            )
            ax.fill_between(first.x, low, high, color=colour, alpha=0.12, linewidth=0)
            handles += ax.plot(first.x, mean, "o-", color=colour, markersize=4)
            ax.plot(first.x, sham, "x--", color=colour, linewidth=0.9, markersize=4)
        ax.axhline(alpha, color=GREY, linewidth=0.8)
        ax.set_ylim(-0.03, 1.03)
        _along(ax, first)
        title = f"{third.title} = {pane}" if third and pane else ""
        label(ax, first.title, "Share of experiments" if ax is axes[0] else "", title)
    if second and len(handles) > 1:
        legend(figure, handles, [name for name, *_ in _lines(second)], title=plain(second.title))
    return figure

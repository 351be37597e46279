"""One cell's rasters and spike density, with a panel for each condition."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from visuomotor.analysis.conditions import By, Conditions, conditions_of
from visuomotor.analysis.density import SIGMA, spike_density
from visuomotor.analysis.figures.style import COLOURS, GREY, INK, WIDTH, colours, legend, panels, plain
from visuomotor.analysis.rates import aligned_spikes
from visuomotor.recordings.epochs import Epoch, event_times
from visuomotor.recordings.recording import Recording

MAX_PANELS = 30
MAX_RASTER_TRIALS = 40


def _places(conditions: Conditions) -> list[tuple[int, int]]:
    """Each condition's row and column: those of two factors, or else in reading order."""
    factors = list(conditions.factors.values())
    if len(factors) == 2 and factors[0].max() < 6 and factors[1].max() < 5:
        return list(zip(*factors, strict=True))
    columns = len(conditions) if len(conditions) <= 3 else 2 if len(conditions) == 4 else 4
    return [divmod(index, columns) for index in range(min(len(conditions), MAX_PANELS))]


def raster_grid(
    recording: Recording,
    unit: int,
    alignments: Sequence[Epoch],
    by: By = None,
    sigma: float = SIGMA,
    places: Sequence[tuple[int, int]] | None = None,
) -> Figure:
    """The unit in that row of `units`. Each panel has the alignments side by side, with other events marked.

    It draws at most 30 conditions, and 40 evenly spread trials of each; the density is of all trials.
    `places` gives each condition's row and column, where the task has a layout of its own.
    """
    cell = recording.select(units=[unit], trials=recording.unit_trials[unit])
    conditions = conditions_of(cell, by)
    places = places or _places(conditions)
    rows, columns = np.max(places, axis=0) + 1
    figure, axes = panels(rows, columns, 1.9 + 1.9 / rows, min(WIDTH, 3.5 + 3.7 * columns), layout=None)
    densities = [spike_density(cell, window, by, sigma) for window in alignments]
    spikes = [aligned_spikes(cell, window) for window in alignments]
    peak = max(1.0, *(np.nanmax(density.to_numpy(), initial=0) for density in densities))
    lengths = np.array([window.stop_offset - window.start_offset for window in alignments])
    lefts = np.r_[0, np.cumsum(lengths + 0.06 * lengths.sum())[:-1]]
    zeros = lefts - [window.start_offset for window in alignments]
    events = [event for event in cell.events if event not in ("start", "stop")][:12]
    tints, marked = dict(zip(events, colours(min(len(events), 8)) * 2, strict=False)), {}

    ticks, names = [], []
    for window, zero in zip(alignments, zeros, strict=True):
        locator = MaxNLocator(max(2, 18 // (columns * len(alignments)) + 1), steps=[1, 2, 5, 10])
        for time in np.round(locator.tick_values(window.start_offset, window.stop_offset), 9):
            last = window is alignments[-1] and time == window.stop_offset
            if window.start_offset <= time < window.stop_offset or last:
                ticks.append(zero + time)
                names.append(f"{time:g}" if time else f"0\n{plain(window.start, 20)}")

    for condition, place in enumerate(places):
        ax, trials = axes[place], np.flatnonzero(conditions.of_trial == condition)
        trials = trials[np.linspace(0, len(trials) - 1, min(len(trials), MAX_RASTER_TRIALS)).astype(int)]
        pitch = peak / max(len(trials), 8)
        heights = 2.1 * peak - pitch * (np.arange(len(trials)) + 0.5)
        for window, zero, density, own in zip(alignments, zeros, densities, spikes, strict=True):
            shown = own[own["trial"].isin(trials)]
            y = heights[np.searchsorted(trials, shown["trial"])]
            strokes = (y[:, None] + [-0.4 * pitch, 0.4 * pitch, np.nan]).ravel()
            times = np.repeat(shown["time"].to_numpy() + zero, 3)
            ax.plot(times, strokes, color=INK, linewidth=1.1 - 0.15 * columns)
            x, rate = density.columns.to_numpy() + zero, density.to_numpy()[condition]
            ax.fill_between(x, rate, color=COLOURS[0], alpha=0.25, linewidth=0)
            ax.plot(x, rate, color=COLOURS[0], linewidth=1.2)
            ax.plot([zero, zero], [0, 2.1 * peak], color=GREY, linewidth=0.8, zorder=0)
            for index, event in enumerate(events):
                times = (event_times(cell.trials, event) - event_times(cell.trials, window.start))[trials]
                inside = (times >= window.start_offset) & (times < window.stop_offset)
                if event != window.start and inside.any():
                    x, shape = times[inside] + zero, "os"[index // 8]
                    (marked[event],) = ax.plot(x, heights[inside], shape, color=tints[event], ms=2.6)
        ax.set(xlim=(0, lefts[-1] + lengths[-1]), ylim=(0, 2.12 * peak))
        lowest = (place[0] + 1, place[1]) not in places
        ax.set_xticks(ticks, names if lowest else [""] * len(ticks))
        ax.set_yticks([rate for rate in MaxNLocator(3).tick_values(0, peak) if rate <= peak])
        ax.spines["left"].set_bounds(0, peak)
        ax.tick_params(labelleft=place[1] == 0)
        title = plain(conditions.labels[condition], 130 // columns)
        ax.set_title(title, fontsize=9.5, loc="left", y=1.0, pad=3)
        if place[1] == 0:
            ax.set_ylabel("Spikes/s", y=0.25)
    for place in set(np.ndindex(rows, columns)) - set(places):
        axes[place].remove()

    width, height = figure.get_size_inches()
    figure.subplots_adjust(0.7 / width, 0.75 / height, 0.975, 1 - 0.75 / height, wspace=0.07, hspace=0.2)
    figure.text(0.01, 1 - 0.25 / height, plain(f"Unit {cell.units['unit'].iloc[0]}", 30), weight="bold")
    figure.supxlabel("Time (s)", fontsize=10, y=0.05 / height)
    if marked:
        style = {"loc": "upper right", "ncols": 6, "handletextpad": 0, "markerscale": 2}
        legend(figure, list(marked.values()), list(marked), **style)
    return figure

"""Figures of pairs of units, of fields, and of treatments."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from visuomotor.analysis.figures.population import histograms
from visuomotor.analysis.figures.style import COLOURS, GREY, INK, label, legend, panels, plain, wrapped_panels
from visuomotor.analysis.tuning import ALPHA


def correlation_figure(pairs: pd.DataFrame, correlogram: pd.DataFrame | None, title: str) -> Figure:
    both = pairs.dropna(subset=["signal_r", "noise_r"])
    figure, axes = wrapped_panels(1 + (len(both) > 1) + (correlogram is not None), 3, 3.0)
    histograms(axes[0], [pairs["noise_r"].to_numpy()], [COLOURS[0]])
    axes[0].axvline(0, color=GREY, linewidth=0.8, linestyle=":")
    label(axes[0], "Noise correlation", "Pairs")
    if len(both) > 1:
        alpha = min(1, 0.1 + 200 / len(both))
        axes[1].plot(both["signal_r"], both["noise_r"], ".", color=COLOURS[0], markersize=3, alpha=alpha)
        means = both.groupby(pd.cut(both["signal_r"], 8), observed=True)[["signal_r", "noise_r"]].mean()
        axes[1].plot(means["signal_r"], means["noise_r"], color=INK)
        label(axes[1], "Signal correlation", "Noise correlation")
    if correlogram is not None:
        lag = 1000 * correlogram["lag"]
        lines = [
            axes[-1].step(lag, correlogram[name], where="mid", color=tint, linewidth=1)[0]
            for name, tint in (("shifted", GREY), ("count", COLOURS[0]))
        ]
        legend(axes[-1], lines, ["shifted trials", "same trials"])
        label(axes[-1], "Lag (ms)", "Pairs of spikes", plain(title, 38))
    return figure


def field_figure(name: str, unit: str, power: pd.DataFrame, locking: Mapping[str, pd.Series]) -> Figure:
    figure, axes = wrapped_panels(1 + bool(locking), 2, 3.0)
    shown = power.iloc[1:-1].where(power > 0)
    axes[0].plot(shown.index, shown.iloc[:, :30], color=GREY, linewidth=0.5, alpha=0.5)
    axes[0].plot(shown.index, shown.mean(axis=1), color=COLOURS[0])
    if shown.notna().any(axis=None):
        axes[0].set_yscale("log")
    label(axes[0], "Frequency (Hz)", f"Power ({unit}²/Hz)", name)
    if locking:
        values = [each.dropna() for each in locking.values()]
        axes[1].boxplot(
            values, positions=range(len(values)), medianprops={"color": COLOURS[1]}, flierprops={"ms": 3}
        )
        axes[1].set_xticks(range(len(values)), list(locking))
        axes[1].axhline(0, color=GREY, linewidth=0.8, linestyle=":")
        label(axes[1], y="Pairwise phase consistency")
    return figure


def treatment_figure(table: pd.DataFrame) -> Figure:
    figure, ((left, middle, right),) = panels(1, 3, 3.4)
    for ax, ending, test, title in (
        (left, "hz", "p_treatment", "Rate (spikes/s)"),
        (right, "depth_hz", "p_interaction", "Best less worst condition (spikes/s)"),
    ):
        tints = np.where(table[test] < ALPHA, COLOURS[1], GREY).tolist()
        ax.scatter(table[f"control_{ending}"], table[f"treated_{ending}"], 16, tints, alpha=0.8, lw=0)
        ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        limits = np.array([-0.05, 1.05]) * max(*ax.get_xlim(), *ax.get_ylim())
        ax.set(xlim=limits, ylim=limits)
        label(ax, "Control", "Treated", title)
    histograms(middle, [table["index"].to_numpy()], [COLOURS[0]])
    middle.axvline(0, color=GREY, linewidth=0.8, linestyle=":")
    middle.set_xlim(np.clip(middle.get_xlim(), -1.1, 1.1))
    label(middle, "(treated − control) / (treated + control)", "Units")
    return figure

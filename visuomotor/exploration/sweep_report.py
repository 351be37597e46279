"""The tables and the page of a finished sweep."""

import logging
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.core.errors import unknown
from visuomotor.core.units import amount
from visuomotor.exploration import figures
from visuomotor.exploration.evaluation import column, outputs_of
from visuomotor.exploration.runs import Exploration
from visuomotor.exploration.shared_report import failure_section, methods_at, write_exploration
from visuomotor.exploration.spec import SweepSpec
from visuomotor.reporting.page import cell_text

MOST_OUTPUTS, MOST_PARAMETERS, MOST_ROWS = 12, 6, 200
log = logging.getLogger(__name__)


class _SweepPage:
    """`means` and `noise` hold each point's mean and sd over seeds, or NaN if a seed has no value."""

    def __init__(self, exploration: Exploration, spec: SweepSpec, table: pd.DataFrame) -> None:
        self.space, self.seeds, self.outputs = exploration.space, len(spec.seeds), outputs_of(table)
        self.points = table.loc[:: self.seeds, self.space.names].reset_index(drop=True)
        values = table[self.outputs].to_numpy(float).reshape(len(self.points), self.seeds, -1)
        values = np.where(np.isfinite(values), values, np.nan)
        self.means = pd.DataFrame(values.mean(axis=1), columns=self.outputs)
        self.noise = pd.DataFrame(values.std(axis=1, ddof=min(1, self.seeds - 1)), columns=self.outputs)
        self.accepted = {column(each.name): each.accept for each in exploration.findings}
        self.varied = [name for name in self.space.names if self.points[name].nunique() > 1]
        samples = spec.sample.points if spec.sample else 1
        # A sampled range is cut into many bins for curves, and into fewer for heat maps.
        self.fine, self.coarse = (
            [figures.levels_of(self.space, name, self.points, int(bins)) for name in self.varied]
            for bins in (np.clip(samples // 8, 2, 20), np.clip((samples / 2) ** 0.5, 2, 24))
        )

        for name in set(spec.show) - set(self.outputs):
            log.warning("Not shown. %s", unknown("column", name, self.outputs))
        rest = [name for name in self.outputs if name != "findings_passed" and self.means[name].notna().any()]
        rest.sort(key=lambda name: (name != "distance", name.startswith("distance."), name in self.accepted))
        self.shown = [name for name in spec.show if name in self.outputs] or rest[:MOST_OUTPUTS]

    def region(self) -> Section:
        holds = pd.DataFrame({name: self.means[name].between(*ends) for name, ends in self.accepted.items()})
        count, n = holds.sum(axis=1).rename("Findings that hold"), len(self.accepted)
        nowhere = f"Nowhere do all {n} findings hold. The most is {count.max()},"
        parts: list[Any] = [
            f"{f'All {n} findings hold' if count.max() == n else nowhere} "
            f"at {(count == count.max()).sum():,} of {amount(len(count), 'point')}. "
            "A finding holds where its mean over the seeds is in its accepted range."
        ]
        count = count.where(self.means[list(self.accepted)].notna().any(axis=1))
        if pairs := [(count, *pair) for pair in combinations(self.coarse[:4], 2)]:
            caption = "The mean number of findings that hold. Grey has no value."
            parts.append(
                Plot("findings-region", figures.heat_maps(pairs, vmin=0, vmax=n, cmap="YlGn"), caption)
            )
        elif self.fine:
            means, every = count.to_frame(), {str(count.name): (n - 0.25, n + 0.25)}
            figure = figures.curves(means, 0 * means, self.points[self.varied[0]], self.fine[0], None, every)
            caption = "The number of findings that hold. In the green band all do."
            parts.append(Plot("findings-region", figure, caption))
        spans = pd.DataFrame(
            {"finding": name, "points": int(inside.sum())}
            | {each: _span(self.points.loc[inside, each]) for each in self.varied}
            for name, inside in {"all together": holds.all(axis=1), **holds}.items()
        )
        caption = "The points at which each finding holds, and the values that they span."
        return Section("Where the published findings hold", [*parts, ReportTable(spans, caption)])

    def curves(self) -> Section:
        parts: list[Any] = []
        means, shown = self.means[self.shown], f"{len(self.shown)} of {len(self.outputs)}"
        for name, levels in list(zip(self.varied, self.fine, strict=True))[:MOST_PARAMETERS]:
            second = next((each for each in self.fine if each is not levels), None)
            figure = figures.curves(means, self.noise, self.points[name], levels, second, self.accepted)
            caption = f"Against {name}" + (", averaged over the parameters not drawn." if second else ".")
            caption += " Bands: ± the sd between seeds." if self.seeds > 1 else ""
            caption += " Green: the accepted range." if self.accepted else ""
            parts.append(Plot(f"curves-{name}", figure, caption))
        if len(self.shown) < len(self.outputs) - bool(self.accepted):
            parts.append(f"{shown} columns are drawn; the spec's `show` picks them.")
        return Section("Curves", parts)

    def heat_maps(self) -> Section:
        pairs = list(combinations(self.coarse[:3], 2))[: max(1, MOST_OUTPUTS // len(self.shown))]
        figure = figures.heat_maps([(self.means[name], *pair) for name in self.shown for pair in pairs])
        caption = "Means over seeds and other parameters. Grey has no value."
        return Section("Heat maps", [Plot("heat-maps", figure, caption)])

    def sensitivity(self, indices: pd.DataFrame) -> Section:
        parts: list[Any] = [
            "The first-order index is the share of an output's variance that a parameter causes alone; "
            "the total index adds its interactions. Both are of the mean over seeds, within these ranges.",
            "noise_share is the share of one run's variance that is between seeds. "
            "A total index no higher than noise_floor is no evidence of an effect."
            if self.seeds > 1
            else "With one seed, noise cannot be told from interactions, and it raises every total index.",
        ]
        if most := indices["samples_left_out"].max():
            left_out = f"Up to {most} samples with a failed or undefined run are left out"
            parts.append(f"{left_out}: indices may be biased.")
        if len(drawn := indices[indices["output"].isin(self.shown) & indices["total"].notna()]):
            figure = figures.index_bars(
                drawn, [figures.short_name(self.space, name) for name in self.space.names]
            )
            parts.append(Plot("sensitivity", figure, "Sobol indices with 95% bootstrap intervals."))
        return Section("Sensitivity", [*parts, _listing(indices, "sensitivity.csv")])

    def power(self, power: pd.DataFrame, alpha: float) -> Section:
        parts: list[Any] = [
            f"Each seed is one experiment, which detects the perturbation at p < {alpha:g}. "
            "Its sham marks the same trials and changes nothing."
        ]
        if self.fine:
            caption = "Solid: the chance of detection, with its 95% interval."
            caption += " Dashed: false positives in the sham."
            parts.append(Plot("power", figures.power_curves(power, self.fine, alpha), caption))
        return Section("Power", [*parts, _listing(power, "power.csv")])


def _span(values: pd.Series) -> str:
    if values.dtype.kind not in "iuf" or values.nunique() < 2:
        return "; ".join(map(cell_text, values.unique()[:8])) or "–"
    return f"{cell_text(values.min())} to {cell_text(values.max())}"


def _listing(table: pd.DataFrame, name: str) -> ReportTable:
    caption = name if len(table) <= MOST_ROWS else f"The first {MOST_ROWS} rows of {name}"
    return ReportTable(table.head(MOST_ROWS), caption, folded=len(table) > 12)


def write_sweep(
    exploration: Exploration, spec: SweepSpec, table: pd.DataFrame, derived: Mapping[str, pd.DataFrame]
) -> None:
    page = _SweepPage(exploration, spec, table)
    consequence = "A point with a failed run has no value in the figures, and no finding holds there."
    sections = failure_section(table, page.space.names, consequence)
    sections += [page.region()] if page.accepted else []
    sections += [page.sensitivity(derived["sensitivity"])] if "sensitivity" in derived else []
    sections += [page.power(derived["power"], spec.power.alpha)] if spec.power else []
    sections += [page.curves()] if page.shown and page.varied else []
    sections += [page.heat_maps()] if page.shown and len(page.varied) > 1 else []
    sections += [Section("Runs", [_listing(table, "results.csv")]), methods_at(exploration, {}, "first")]
    failed = int((table["status"] == "failed").sum())
    lead = f"Simulated: {amount(len(page.points), 'point')} × {amount(page.seeds, 'seed')}. "
    lead += f"Failed runs: {failed or 'none'}."
    lead += f" Varied: {', '.join(page.varied)}." if page.varied else ""
    summary = {"sample": spec.sample and spec.sample.model_dump(), "runs": len(table), "failed": failed}
    write_exploration(exploration, {"results": table, **derived}, lead, sections, summary)

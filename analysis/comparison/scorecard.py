"""Every measure of every model against the reference, with ceilings, and the models' ranking."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.analysis.comparison import effects
from visuomotor.analysis.comparison.effects import VERDICTS, Estimate, curve_distance, difference, rms
from visuomotor.analysis.comparison.measures import (
    DECODING,
    SIMILARITY,
    Measure,
    TrialDraw,
    mean,
    measures_of,
)
from visuomotor.analysis.comparison.sides import Matching, Side
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.seeds import generator

MIN_UNITS = 5
BOOTSTRAPS, TRIAL_DRAWS, UNIT_SPLITS, TRIAL_SPLITS = 300, 5, 200, 20
COLUMNS = [
    *("model", "group", "measure", "verdict", "model_value", "reference_value", "scale"),
    *("effect", "low", "high", "p", "margin", "distance", "ceiling", "split", "split_units"),
    *("model_units", "reference_units", "reason"),
]
# The model's distance from half of the reference, the other half's distance, and the units in a half.
Ceiling = tuple[float, float, int]


class Measured:
    """One side's estimates. All measures share its draws of trials and its bootstrap weights."""

    def __init__(self, matching: Matching, side: Side, bootstraps: int, trial_draws: int) -> None:
        self.side, self.task = side, matching.task
        # Every model gets the same stream, so that their order does not change their scores.
        self.stream = (matching.options.seed, "reference" if side is matching.sides[-1] else "model")
        rng = generator(*self.stream)
        self.samples = [TrialDraw(side, self.task, side.draw(self.task, rng)) for _ in range(trial_draws)]
        self.weights, units = np.zeros((bootstraps, side.n_units)), side.recording.units[side.eligible]
        self.weights[:, side.eligible] = effects.level_weights(units, bootstraps, rng)
        self._estimates: dict[str, Estimate] = {}

    @cached_property
    def halves(self) -> list[tuple[TrialDraw, TrialDraw]]:
        """Random splits of each unit's trials of each condition."""
        assert self.task is not None
        rng, half = generator(*self.stream, "halves"), self.task.repeats // 2
        draws = (self.side.draw(self.task, rng) for _ in range(TRIAL_SPLITS))
        return [
            (
                TrialDraw(self.side, self.task, rows[..., :half]),
                TrialDraw(self.side, self.task, rows[..., -half:]),
            )
            for rows in draws
        ]

    def values(self, measure: Measure) -> NDArray:
        return measure.values(self.samples[0])[0]

    def estimate(self, measure: Measure) -> Estimate:
        if measure.name not in self._estimates:
            self._estimates[measure.name] = self._estimate(measure)
        return self._estimates[measure.name]

    def _estimate(self, measure: Measure) -> Estimate:
        rng, found, sizes = generator(*self.stream, measure.name), [], []
        # Decoding draws subsets of units at random, so its estimate is the mean of 30 unweighted draws.
        plain = 30 if measure.group == DECODING else 1
        for sample in self.samples if measure.of_task else self.samples[:1]:
            values, rows = measure.values(sample)
            if len(rows):
                weights = np.vstack([np.ones((plain, len(rows))), self.weights[:, rows]])
                found.append(measure.summary(values, weights, rng))
                sizes.append(len(rows))
        if not found:
            return Estimate(np.array([np.nan]), np.empty((0, 1)), 0)
        draws = np.mean(found, axis=0)
        value = draws[:plain].mean(axis=0)
        return Estimate(value, draws[plain:] - value, min(sizes))


def _split_units(measure: Measure, model: Measured, reference: Measured, seed: int) -> Ceiling:
    own, theirs = model.values(measure), reference.values(measure)
    n, rng = min(len(own), len(theirs) // 2), generator(seed, "splits")
    order = rng.random((UNIT_SPLITS, len(theirs))).argsort()
    drawn = [(theirs, order[:, :n]), (theirs, order[:, n : 2 * n])]
    drawn.append((own, rng.random((UNIT_SPLITS, len(own))).argsort()[:, :n]))
    if measure.summary is mean and own.ndim == 1 and measure.scale != "share":
        # Wasserstein's distance, which sees any difference between two distributions.
        half, other, modelled = (np.sort(values[rows]) for values, rows in drawn)
        return np.abs(modelled - half).mean(), np.abs(other - half).mean(), n
    summaries = []
    for values, rows in drawn:
        weights = np.zeros((UNIT_SPLITS, len(values)))
        np.put_along_axis(weights, rows, 1, axis=1)
        summaries.append(measure.summary(values, weights, rng))
    half, other, modelled = summaries
    return rms(modelled - half).mean(), rms(other - half).mean(), n


def _split_trials(measure: Measure, model: Measured, reference: Measured, seed: int) -> Ceiling:
    found, rng = [], generator(seed, "splits")
    for split, (halves, (modelled, _)) in enumerate(zip(reference.halves, model.halves, strict=True)):
        (first, rows), (second, other_rows), (own, _) = (measure.values(each) for each in (*halves, modelled))
        _, in_first, in_second = np.intersect1d(rows, other_rows, return_indices=True)
        if n := min(len(in_first), len(own)):
            shared = rng.permutation(len(in_first))[:n]
            drawn = (first[in_first[shared]], second[in_second[shared]], own[rng.permutation(len(own))[:n]])
            half, other, modelled_half = (
                measure.summary(values, np.ones((5, n)), generator(seed, "subsets", split)).mean(axis=0)
                for values in drawn
            )
            found.append((rms(modelled_half - half), rms(other - half), n))
    distance, ceiling, size = np.array(found).mean(axis=0) if found else (np.nan, np.nan, 0)
    return distance, ceiling, round(size)


@dataclass
class Scorecard:
    """`table` has a row for each model and measure; docs/analysis.md explains its columns."""

    matching: Matching
    measures: list[Measure]
    measured: list[Measured]
    table: pd.DataFrame = field(init=False)
    draws: dict[tuple[str, str], NDArray] = field(default_factory=dict)

    def _row(self, measure: Measure, model: Measured, ceilings: bool) -> dict[str, object]:
        reference = self.measured[-1]
        row: dict[str, object] = {"model": model.side.name, "group": measure.group, "measure": measure.name}
        row |= {"scale": measure.scale, "margin": measure.margin}
        try:
            own, theirs = model.estimate(measure), reference.estimate(measure)
        except InputError as reason:
            return row | {"reason": str(reason)}
        for name, each in (("model", own), ("reference", theirs)):
            value = each.value.mean() if measure.x.size or measure.scale != "curve" else np.nan
            row |= {f"{name}_value": 2**value if measure.scale == "ratio" else value, f"{name}_units": each.n}
        for side, each in ((model.side, own), (reference.side, theirs)):
            if each.n < MIN_UNITS:
                return row | {"reason": f"Fewer than {MIN_UNITS} units of {side.name} have this measure."}
        if measure.group == SIMILARITY and theirs.value.mean() < 0.5:
            return row | {"reason": "The reference hardly tells the conditions apart there."}
        is_curve, is_share = measure.scale == "curve", measure.scale == "share"
        effect = curve_distance(own, theirs) if is_curve else difference(own, theirs, share=is_share)
        self.draws[model.side.name, measure.name] = effect.draws / measure.margin
        row |= {"p": effect.p, "effect": effect.size, "low": effect.low, "high": effect.high}
        if ceilings:
            split = _split_units if measure.split == "units" else _split_trials
            found = split(measure, model, reference, self.matching.options.seed)
            row |= dict(zip(("distance", "ceiling", "split_units"), found, strict=True))
        return row | {"split": measure.split, "reason": ""}

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The models, best first. `score` is the mean over groups of the mean effect in margins.

        It is over the measures that the most complete models share. A model that lacks one of them has none.
        """
        names = [each.side.name for each in self.measured[:-1]]
        held = {name: {measure for model, measure in self.draws if model == name} for name in names}
        fullest = max(map(len, held.values()))
        shared = set.intersection(*[each for each in held.values() if len(each) > fullest / 2] or [set()])
        rows = self.table[self.table["measure"].isin(shared)]
        scores, draws = np.full(len(names), np.nan), np.full((len(names), BOOTSTRAPS), np.inf)
        for index, name in enumerate(names):
            if shared and shared <= held[name]:
                own = rows[rows["model"] == name]
                weights = 1 / own.groupby("group")["group"].transform("size") / own["group"].nunique()
                scores[index] = weights @ (own["effect"].abs() / own["margin"])
                sizes = np.nan_to_num([self.draws[name, each] for each in own["measure"]])
                draws[index] = weights.to_numpy() @ sizes
        first = np.where(np.isfinite(scores), np.mean(draws == draws.min(axis=0), axis=1), np.nan)
        counts = pd.crosstab(self.table["model"], self.table["verdict"])
        counts = counts.reindex(index=names, columns=VERDICTS, fill_value=0)
        table = pd.DataFrame({"model": names, "score": scores, "first": first})
        table = table.join(counts, on="model").sort_values("score", kind="stable", ignore_index=True)
        return table.assign(rank=range(1, len(table) + 1))[["rank", *table.columns]]


def score(matching: Matching, *, ceilings: bool = True) -> Scorecard:
    measured = [Measured(matching, side, BOOTSTRAPS, TRIAL_DRAWS) for side in matching.sides]
    card = Scorecard(matching, measures_of(matching), measured)
    rows = [card._row(measure, model, ceilings) for model in measured[:-1] for measure in card.measures]
    table = card.table = pd.DataFrame(rows, columns=COLUMNS)
    table["p"] = table.groupby("model")["p"].transform(effects.holm)
    table["verdict"] = effects.verdicts(table)
    return card


def quick_distances(matching: Matching, wanted: Sequence[str] | None = None) -> pd.Series:
    """The first model's gap from the reference in margins, by measure, with no resampling."""
    measures = measures_of(matching)
    known = [name for each in measures for name in (each.name, each.group)]
    for name in wanted or ():
        if name not in known:
            omitted = [f"{what}: {why}" for what, why in matching.omitted.items()]
            raise InputError(" ".join([str(unknown("measure", name, known)), *omitted]))
    model, reference = (Measured(matching, matching.sides[index], 0, 1) for index in (0, -1))
    found = {}
    for measure in measures:
        if wanted is None or measure.name in wanted or measure.group in wanted:
            try:
                gap = model.estimate(measure).value - reference.estimate(measure).value
            except InputError:
                gap = np.array([np.nan])
            found[measure.name] = float(rms(gap)) / measure.margin
    return pd.Series(found, name="distance", dtype=float)

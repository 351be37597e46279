"""Inactivation or stimulation against control, within each unit."""

import numpy as np
import pandas as pd

from visuomotor.analysis.anova import anova
from visuomotor.analysis.conditions import TREATMENT, By, conditions_of, only_treatments, ratio, treatments
from visuomotor.analysis.rates import per_unit
from visuomotor.analysis.tuning import responses
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording


def treatment_effects(
    recording: Recording, epoch: str | Epoch, by: By = None, column: str = TREATMENT, control: object = False
) -> pd.DataFrame:
    """Each unit's rate in trials where `column` is `control`, beside its rate in the others.

    Rates and tuning depths (best less worst condition) are over the conditions that have both kinds of
    trial. `index` is (treated - control) / (treated + control). `p_treatment` and `p_interaction` are from
    a type II ANOVA of treatment × condition; a change of gain is an interaction too. Of several
    perturbations, each is measured in the trials where the others are off.
    """
    others = [name for name in conditions_of(recording, by).columns if name != column]
    if column in treatments(recording):
        recording = only_treatments(recording, [column, *others])
    values = conditions_of(recording, column, required=True)
    is_control = np.array([value == control for value in values.table[column]])
    if not is_control.any():
        held = "; ".join(values.labels[:10])
        raise InputError(f"No trial has {control!r} in '{column}'. It holds: {held}.")
    found = responses(recording, epoch, others, required=False)
    treated = np.where(values.of_trial >= 0, ~is_control[values.of_trial], -1)[found.trial]
    result = anova(found.rate, found.unit, [treated, found.condition], found.n_units)
    means = np.array([found.means(treated == kind) for kind in (0, 1)])
    shared = np.isfinite(means).all(axis=0)
    means = np.where(shared, means, np.nan)
    before, after = ratio(np.nansum(means, axis=2), shared.sum(axis=1))
    depths = np.fmax.reduce(means, axis=2) - np.fmin.reduce(means, axis=2)
    depths[:, shared.sum(axis=1) < 2] = np.nan
    return per_unit(
        recording,
        {
            "control_hz": before,
            "treated_hz": after,
            "index": ratio(after - before, after + before),
            "p_treatment": result.p[0],
            "omega2_treatment": result.partial_omega2[0],
            "control_depth_hz": depths[0],
            "treated_depth_hz": depths[1],
            "p_interaction": result.p[2],
            "omega2_interaction": result.partial_omega2[2],
        },
    )


def signed_ranks(effects: pd.DataFrame) -> float:
    """The p value of Wilcoxon's test over the units of `treatment_effects`; NaN if none changed."""
    from scipy.stats import wilcoxon

    index = effects["index"].dropna()
    return float(wilcoxon(index).pvalue) if index.any() else np.nan

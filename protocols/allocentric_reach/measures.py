"""Allocentric weights: the slope of the reach's error on the shift."""

import numpy as np
import pandas as pd

from visuomotor.protocols.allocentric_reach.displays import CONDITION
from visuomotor.protocols.runner.finding import once_per_recording
from visuomotor.recordings.recording import Recording


def weight_table(recording: Recording) -> pd.DataFrame:
    """A row a condition, in their first order: `weight`, its standard error, and the sd around the line."""
    trials = recording.trials
    groups = trials.groupby(["model", *CONDITION], sort=False)
    table = groups.size().rename("trials").reset_index()
    code, n = groups.ngroup().to_numpy(), table["trials"].to_numpy()
    shift, error = (
        values - (np.bincount(code, values) / n)[code]
        for values in trials[["shift", "reach_error"]].to_numpy().T
    )
    spread = np.bincount(code, shift**2)
    varies = spread > 1e-12
    with np.errstate(divide="ignore", invalid="ignore"):
        weight = np.where(varies, np.bincount(code, shift * error) / spread, np.nan)
        squares = np.bincount(code, (error - np.nan_to_num(weight)[code] * shift) ** 2)
        sd = np.sqrt(np.where(n > 1 + varies, squares / (n - 1 - varies), np.nan))
        return table.assign(
            weight=weight, weight_se=np.where(varies, sd / spread**0.5, np.nan), residual_sd=sd
        )


def condition_name(arrangement: str, shifted_group: str, n_shifted: int) -> str:
    """Such as "relevant 3" or "opposed 10"."""
    if shifted_group == "none":
        return "none"
    usual = {"opposed": "both", "magnified": "both", "incoherent": "relevant"}.get(arrangement)
    words = [arrangement] * (arrangement != "coherent") + [shifted_group] * (shifted_group != usual)
    return " ".join([*words, str(n_shifted)])


@once_per_recording
def named_weights(recording: Recording) -> pd.DataFrame:
    """The weight table by model and condition name."""
    table = weight_table(recording)
    names = [condition_name(*condition) for condition in table[CONDITION].to_numpy()]
    return table.assign(condition=names).set_index(["model", "condition"])


def summary(recording: Recording) -> dict[str, float]:
    weights = named_weights(recording)["weight"].dropna()
    return {f"weight_{model}_{name}".replace(" ", "_"): value for (model, name), value in weights.items()}

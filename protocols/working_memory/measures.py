"""How well and how fast the networks of a recording learned, from its trial table."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from visuomotor.analysis.conditions import TREATMENT
from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.finding import once_per_recording
from visuomotor.recordings.recording import Recording

LEARNED = "learned"


def learned_at(rewarded: ArrayLike, criterion: int) -> int | None:
    """The score: trials up to the last error before the first `criterion` correct in a row, if they come."""
    correct = np.asarray(rewarded, dtype=bool)
    starts = np.r_[0, np.flatnonzero(~correct) + 1]
    long_enough = starts[np.diff(starts, append=len(correct) + 1) > criterion]
    return int(long_enough[0]) if len(long_enough) else None


@once_per_recording
def scores(recording: Recording) -> pd.DataFrame:
    """A row for each step that each network began: its `trials`, and its `score`, NaN without criterion."""
    criteria = recording.provenance["criteria"]
    rows = [
        (network, step, len(rewarded), learned_at(rewarded, criteria[str(step)]))
        for (network, step), rewarded in recording.trials.groupby(["network", "step"])["rewarded"]
    ]
    return pd.DataFrame(rows, columns=["network", "step", "trials", "score"]).astype({"score": float})


def outcomes(recording: Recording) -> pd.Series:
    return pd.Series([each["outcome"] for each in recording.provenance["networks"]])


def share_learned(recording: Recording) -> float:
    return float((outcomes(recording) == LEARNED).mean())


def median_score(recording: Recording, step: int = 1) -> float:
    table = scores(recording).dropna()
    if not (table["step"] == step).any():
        raise InputError(f"No network reached the criterion of step {step}.")
    return float(table.loc[table["step"] == step, "score"].median())


def above_fixed_answer(recording: Recording) -> float:
    """Share of correct responses, less the share of trials that ask for the commoner button."""
    trials = recording.trials
    return float(trials["rewarded"].mean() - trials["correct_response"].value_counts(normalize=True).max())


def summary(recording: Recording) -> dict[str, float]:
    trials, medians = recording.trials, scores(recording).groupby("step")["score"].median()
    found = {"share_learned": share_learned(recording), "share_correct": trials["rewarded"].mean()}
    found |= {
        f"score_step_{step}": medians.get(int(step), np.nan) for step in recording.provenance["criteria"]
    }
    for column in trials.columns[trials.columns.str.startswith(TREATMENT)]:
        found[f"share_correct_{column}"] = trials.loc[trials[column], "rewarded"].mean()
    return {name: float(value) for name, value in found.items()}

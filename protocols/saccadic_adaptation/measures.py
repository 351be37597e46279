"""The course of adaptation in a session, and its transfer to other saccades."""

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.recordings.recording import Recording


def session(recording: Recording, displaced: float, position: float = 0) -> pd.DataFrame:
    trials = recording.trials
    rows = trials[(trials["displaced"] == displaced) & (trials["adapted_position"] == position)]
    if rows.empty:
        raise InputError(f"No session adapts to {displaced:g}° from an eye position of {position:g}°.")
    return rows


def course(rows: pd.DataFrame) -> pd.Series:
    """A session's landing points, by the number of the adaptation trial."""
    return rows[rows["phase"] == "adaptation"].set_index("number")["landed"]


def amplitude_of(rows: pd.DataFrame) -> float:
    return float(rows.loc[rows["phase"] == "adaptation", "amplitude"].iloc[0])


def step_of(rows: pd.DataFrame) -> float:
    """The session's step in degrees; NaN if the target stays, so that no share of it is defined."""
    return float(rows["displaced"].iloc[0] - amplitude_of(rows)) or np.nan


def adaptation(rows: pd.DataFrame) -> pd.Series:
    """The `course` as a share of the step."""
    return (course(rows) - amplitude_of(rows)) / step_of(rows)


def changes(rows: pd.DataFrame, test: str) -> pd.DataFrame:
    """A session's tests of one kind as they were before, with the change in each part of the saccade."""
    before, after = (
        rows[(rows["phase"] == phase) & (rows["test"] == test)].set_index("number")
        for phase in ("before", "after")
    )
    change = after["landed"] - before["landed"]
    upward = after["landed_elevation"] - before["landed_elevation"]
    return before.assign(change=change, upward=upward, share=change / step_of(rows))


def transfer(rows: pd.DataFrame, test: str) -> pd.Series:
    """The change of level saccades as a share of the step, by "amplitude" or by "position"."""
    tests = changes(rows, test)
    return tests[tests["elevation"] == 0].groupby(test)["share"].mean().dropna()


def summary(recording: Recording) -> dict[str, float]:
    """Means over the sessions, as shares of the step."""
    shares = pd.DataFrame(
        [adaptation(rows) for _, rows in recording.trials.groupby(list(recording.conditions))]
    ).mean()
    return {"final_share": float(shares.iloc[-1]), "mean_share": float(shares.mean())}

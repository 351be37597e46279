"""Steps that several protocols take with their table of trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError


def check_run_size(count: int, what: str, limit: int, advice: str = "") -> None:
    if count > limit:
        raise InputError(f"The run would have {count:,} {what}; the limit is {limit:,}. {advice}".strip())


def one_a_second(trials: pd.DataFrame) -> pd.DataFrame:
    """Trials that have no time course, laid one after another on a clock."""
    starts = np.arange(len(trials), dtype=float)
    return pd.DataFrame({"start_time": starts, "stop_time": starts + 1}, trials.index).join(trials)


def outcome_counts(trials: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """A row for each group of trials, and a column for each `outcome`."""
    return trials.groupby([*by, "outcome"]).size().unstack(fill_value=0)

"""Which trial belongs to which condition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.recording import Recording

By = str | Sequence[str] | None
MAX_CONDITIONS = 500
TREATMENT = "perturbed"


def level_text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Conditions:
    """`table` has a sorted row for each condition. `of_trial` is each trial's row, or -1 if it has none."""

    table: pd.DataFrame
    of_trial: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.table)

    @property
    def columns(self) -> list[str]:
        return list(self.table.columns)

    @property
    def labels(self) -> list[str]:
        if not self.columns:
            return ["all trials"]
        return [
            ", ".join(f"{name} {level_text(value)}" for name, value in zip(self.columns, row, strict=True))
            for row in self.table.itertuples(index=False, name=None)
        ]

    @property
    def factors(self) -> dict[str, NDArray[np.intp]]:
        """Each condition's level of one or two factors. More columns than two make one factor together."""
        if len(self.columns) > 2:
            return {"condition": np.arange(len(self))}
        return {name: pd.factorize(self.table[name], sort=True)[0] for name in self.columns}


def conditions_of(recording: Recording, by: By = None, *, required: bool = False) -> Conditions:
    """The conditions that the columns `by` define; by default, the recording's own condition columns."""
    names = recording.conditions if by is None else [by] if isinstance(by, str) else by
    columns, trials = list(dict.fromkeys(names)), recording.trials
    for column in columns:
        if column not in trials:
            raise unknown("trial column", column, trials.columns)
    if not columns or (by is None and trials.empty and not required):
        if required:
            raise InputError("The recording names no condition columns. Choose trial columns with --by.")
        return Conditions(pd.DataFrame(index=range(1)), np.zeros(len(trials), dtype=np.intp))
    named = " and ".join(f"'{column}'" for column in columns)
    try:
        groups = trials.groupby(columns, observed=True).ngroup().fillna(-1).to_numpy(dtype=np.intp)
    except TypeError:
        raise InputError(f"{named} cannot define conditions: a trial has a list of values there.") from None
    found, first = np.unique(groups, return_index=True)
    table = trials[columns].iloc[first[found >= 0]].reset_index(drop=True)
    if (table.nunique().prod() if len(columns) == 2 else len(table)) > MAX_CONDITIONS:
        raise InputError(f"{named} would make more than {MAX_CONDITIONS} conditions. Group the values first.")
    if len(table) < 1 + required:
        raise InputError(f"The trials have {'only one value' if len(table) else 'no values'} of {named}.")
    return Conditions(table, groups)


def treatments(recording: Recording) -> list[str]:
    """The columns `perturbed` and `perturbed_NAME` that are false in some trials, but not in all.

    One that is true throughout is the background against which the others act.
    """
    marks = recording.trials.filter(regex=f"^{TREATMENT}(_.+)?$")
    is_flag = (marks.isin([False, True]) | marks.isna()).all() | (marks.columns == TREATMENT)
    return list(marks.columns[is_flag & marks.isin([False]).sum().between(1, len(marks) - 1)])


def only_treatments(recording: Recording, allowed: Sequence[str]) -> Recording:
    """The trials in which no treatment acts but those `allowed`, or all trials if there are no such."""
    others = [name for name in treatments(recording) if name not in allowed]
    kept = recording.trials[others].isin([False]).all(axis=1).to_numpy()
    return recording.select(trials=kept) if others and kept.any() else recording


def untreated(recording: Recording, by: By = None) -> Recording:
    """The control trials, where only some trials were perturbed and `by` does not tell them apart."""
    if not treatments(recording):
        return recording
    return only_treatments(recording, conditions_of(recording, by).columns)


def animals(recording: Recording) -> dict[str, Recording]:
    """Each animal's units and their trials, if there is more than one animal."""
    if "animal" not in recording.units or recording.units["animal"].nunique() < 2:
        return {}
    units = recording.units.groupby("animal").indices
    trials = {name: np.concatenate([recording.unit_trials[row] for row in units[name]]) for name in units}
    return {str(name): recording.select(units[name], np.unique(trials[name])) for name in units}


def group_sums(group: NDArray[np.intp], values: NDArray, size: int) -> NDArray[np.float64]:
    """The sum of the rows of `values` in each group. Rows of group -1 count nowhere."""
    from scipy.sparse import csc_array

    member = group >= 0
    indicator = csc_array(
        (np.ones(member.sum()), group[member], np.r_[0, np.cumsum(member)]), shape=(size, len(group))
    )
    return indicator @ values


def group_means(group: NDArray[np.intp], values: NDArray, size: int) -> NDArray[np.float64]:
    """The mean of the values that are not NaN in each group; NaN where there are none."""
    known = np.isfinite(values)
    if known.all():
        # This spares a copy of `values`, which is large when it holds many shuffles.
        return ratio(group_sums(group, values, size).T, group_sums(group, np.ones(len(group)), size)).T
    return ratio(group_sums(group, np.where(known, values, 0), size), group_sums(group, known, size))


def ratio(above: NDArray, below: NDArray) -> NDArray[np.float64]:
    """A quotient that is NaN where the divisor is not positive."""
    return above / np.where(below > 0, below, np.nan)


def cells_of(unit: NDArray[np.intp], condition: NDArray[np.intp], n_conditions: int) -> NDArray[np.intp]:
    """A number for each pair of a unit and a condition; -1 where the condition is missing."""
    return np.where(condition >= 0, unit * n_conditions + condition, -1)


def random_order(group: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
    """The rows sorted by group, and at random within each."""
    return np.argsort(group + rng.random(len(group)) / 2)


def random_places(group: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
    """Number the members of each group 0, 1, 2 and so on, in random order. -1 counts as a group too."""
    sizes, places = np.bincount(group + 1), np.empty(len(group), dtype=np.intp)
    places[random_order(group, rng)] = np.arange(len(group)) - (sizes.cumsum() - sizes).repeat(sizes)
    return places

"""A task's conditions, and the order in which its trials take them."""

import math

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.trial_protocol import MOST_TRIALS
from visuomotor.protocols.runner.trial_tables import check_run_size
from visuomotor.protocols.tasks.file import FREQUENCY, MOST_CONDITIONS, Task


def condition_table(task: Task) -> pd.DataFrame:
    """A row a condition: every combination of the levels and the table's rows. Needs `with_values`."""
    for name, values in task.conditions.items():
        if len(set(values)) != len(values) or not values:
            raise InputError(
                f"The levels of {name} must be one or more different values, not {list(values)}."
            )
    count = math.prod(map(len, task.conditions.values())) * max(1, len(task.table))
    if count > MOST_CONDITIONS:
        raise InputError(f"The task {task.task} has {count:,} conditions; the limit is {MOST_CONDITIONS:,}.")
    table = pd.DataFrame(index=[0])
    for name, values in task.conditions.items():
        table = table.merge(pd.DataFrame({name: values}), how="cross")
    if task.table:
        table = table.merge(pd.DataFrame(list(task.table)).fillna({FREQUENCY: 1}), how="cross")
    return table


def analysed_columns(task: Task) -> tuple[str, ...]:
    """The crossed columns, and the table's first if that tells its rows apart, or else all its whole ones."""
    if task.analyse_by is not None:
        return task.analyse_by
    rows = pd.DataFrame(list(task.table)).drop(columns=FREQUENCY, errors="ignore").dropna(axis="columns")
    is_named = rows.size and rows.iloc[:, 0].is_unique
    return (*task.conditions, *rows.columns[: 1 if is_named else None])


def ordered_trials(task: Task, repeats: int, rng: np.random.Generator) -> pd.DataFrame:
    """Each condition `repeats` times, shuffled within each block."""
    table = condition_table(task)
    often = table[FREQUENCY] if FREQUENCY in task.table_columns else pd.Series(1, table.index)
    if often.dtype.kind not in "if" or ((often % 1 != 0) | (often < 1)).any():
        raise InputError(f"In the task {task.task}, each {FREQUENCY} must be a whole number from 1.")
    check_run_size(int(often.sum()) * repeats, "trials", MOST_TRIALS)
    table = table.loc[table.index.repeat(often.astype(int))]

    def shuffled(rows: pd.DataFrame, times: int) -> pd.DataFrame:
        return rows.iloc[rng.permutation(len(rows) * times) % len(rows)]

    if not task.blocks:
        return shuffled(table, repeats).reset_index(drop=True)
    size, levels = task.blocks.repeats or repeats, table.groupby(task.blocks.by, sort=False, dropna=False)
    blocks = [
        shuffled(rows, min(size, repeats - done)) for done in range(0, repeats, size) for _, rows in levels
    ]
    return pd.concat(
        [rows.assign(block_number=number) for number, rows in enumerate(blocks)], ignore_index=True
    )

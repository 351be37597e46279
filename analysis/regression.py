"""How steeply and how deeply each unit's rate follows the task's variables."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from visuomotor.analysis.conditions import By, conditions_of, ratio
from visuomotor.analysis.rates import epoch_windows, per_unit, window_rates
from visuomotor.analysis.tuning import responses
from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording


def regression(recording: Recording, epoch: str | Epoch, by: By = None) -> pd.DataFrame:
    """Each unit's multiple linear regression of rate on numeric trial columns, such as depth and direction.

    Each column has `slope_COLUMN` (Hz for one of its units), the standardised `beta_COLUMN` and `p_COLUMN`.
    A unit has NaN if it is silent, has too few trials, or its trials do not vary the columns apart.
    """
    given = [by] if isinstance(by, str) else by
    columns = list(given or conditions_of(recording, required=True).columns)
    for column in columns:
        if column not in recording.trials:
            raise unknown("trial column", column, recording.trials.columns)
        if not pd.api.types.is_numeric_dtype(recording.trials[column]):
            raise InputError(f"A regression needs numbers, and '{column}' holds text.")
    windows = epoch_windows(recording, epoch)
    design, rates = recording.trials[columns].to_numpy(dtype=float, na_value=np.nan), window_rates(windows)
    slope, beta, p = np.full((3, len(columns), len(recording.units)), np.nan)
    r2 = np.full(len(recording.units), np.nan)
    for unit, own in enumerate(recording.rows_by_unit(windows.unit)):
        data = np.column_stack([design[windows.trial[own]], rates[own]])
        data = data[np.isfinite(data).all(axis=1)]
        df = len(data) - len(columns) - 1
        if df < 1 or (data.std(axis=0) <= 1e-9 * np.abs(data).max(axis=0)).any():
            continue
        correlation = np.corrcoef(data.T)
        if np.linalg.matrix_rank(correlation[:-1, :-1], tol=1e-9) < len(columns):
            continue
        inverse = np.linalg.inv(correlation[:-1, :-1])
        beta[:, unit] = inverse @ correlation[-1, :-1]
        slope[:, unit] = beta[:, unit] * data[:, -1].std() / data[:, :-1].std(axis=0)
        r2[unit] = beta[:, unit] @ correlation[-1, :-1]
        error = np.sqrt(max(1 - r2[unit], 1e-15) / df * np.diag(inverse))
        p[:, unit] = 2 * stdtr(df, -np.abs(beta[:, unit]) / error)
    named = {"slope": slope, "beta": beta, "p": p}
    found = {f"{name}_{x}": each[row] for row, x in enumerate(columns) for name, each in named.items()}
    return per_unit(recording, {**found, "r2": r2})


def modulation_indices(recording: Recording, epoch: str | Epoch, by: By = None) -> pd.DataFrame:
    """`index_COLUMN` is (highest - lowest) / (highest + lowest) of the mean rates at the column's values.

    Conditions weigh alike, whatever their number of trials. Noise alone gives more than 0.
    """
    found = responses(recording, epoch, by)
    means, indices = pd.DataFrame(found.means().T), {}
    for column, values in found.conditions.table.items():
        levels = means.groupby(values, observed=True).mean()
        index = ratio((levels.max() - levels.min()).to_numpy(), (levels.max() + levels.min()).to_numpy())
        indices[f"index_{column}"] = np.where(levels.count() > 1, index, np.nan)
    return per_unit(recording, indices)

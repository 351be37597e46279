"""Noise correlations and cross-correlograms, of units that were recorded together only."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.analysis.conditions import By, conditions_of, group_means, group_sums, ratio
from visuomotor.analysis.rates import epoch_windows, spans_to_indices
from visuomotor.analysis.tuning import responses
from visuomotor.analysis.variability import require_fine_times
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import TIME_TOLERANCE, Epoch
from visuomotor.recordings.recording import Recording

MIN_SHARED_TRIALS = 10
MAX_TOGETHER = 3000
APART = "No two units were recorded together in ten trials or more."


def recorded_together(recording: Recording) -> list[NDArray[np.intp]]:
    """The rows of the units in each group of two or more whose recordings overlap in time."""
    spans = np.array([(own[0, 0], own[-1, 1]) if len(own) else [np.nan] * 2 for own in recording.observed])
    order = np.argsort(spans[:, 0], kind="stable")[: np.isfinite(spans[:, 0]).sum()]
    opens = spans[order[1:], 0] >= np.maximum.accumulate(spans[order[:-1], 1]) - TIME_TOLERANCE
    return [np.sort(group) for group in np.split(order, np.flatnonzero(opens) + 1) if len(group) > 1]


def _pairwise_r(values: NDArray) -> tuple[NDArray, NDArray]:
    """Pearson's r between rows over the columns that both have, and the number of those."""
    known, filled = np.isfinite(values) * 1.0, np.nan_to_num(values)
    n, sums = known @ known.T, filled @ known.T
    squares = filled**2 @ known.T - ratio(sums**2, n)
    squares = np.where(squares > 1e-12, squares, np.nan)
    return (filled @ filled.T - ratio(sums * sums.T, n)) / np.sqrt(squares * squares.T), n


def noise_correlations(recording: Recording, epoch: str | Epoch, by: By = None) -> pd.DataFrame:
    """A row for each pair with ten shared trials or more: `noise_r`, `signal_r` and `n_trials`.

    `noise_r` correlates rates that are z-scored within each condition; `signal_r` the conditions' means,
    if there are three or more. `row_a` and `row_b` are the units' rows.
    """
    found = responses(recording, epoch, by, required=False)
    cell, size, means = found.cell, found.n_units * len(found.conditions), found.means()
    residual = found.rate - means.ravel()[cell]
    deviation = np.sqrt(group_means(cell, residual**2, size))[cell]
    repeated = group_sums(cell, np.ones(len(cell)), size)[cell] > 1
    scores = residual / np.where(deviation > 1e-9, deviation, np.inf)
    scores[~repeated | (cell < 0)] = np.nan
    bounds, tables = np.searchsorted(found.unit, np.arange(found.n_units + 1)), []
    names = recording.units["unit"].to_numpy()
    for group in recorded_together(recording):
        if len(group) > MAX_TOGETHER:
            raise InputError(f"Pairs are taken among up to {MAX_TOGETHER:,} units. Select some first.")
        rows, member = spans_to_indices(bounds[group], bounds[group + 1])
        trials, column = np.unique(found.trial[rows], return_inverse=True)
        matrix = np.full((len(group), len(trials)), np.nan)
        matrix[member, column] = scores[rows]
        (noise, n), (signal, levels) = _pairwise_r(matrix), _pairwise_r(means[group])
        a, b = np.nonzero(np.triu(n >= MIN_SHARED_TRIALS, 1))
        pair = {"unit_a": names[group[a]], "unit_b": names[group[b]], "row_a": group[a], "row_b": group[b]}
        pair |= {"n_trials": n[a, b].astype(int), "noise_r": noise[a, b]}
        tables.append(pd.DataFrame(pair | {"signal_r": np.where(levels > 2, signal, np.nan)[a, b]}))
    if not sum(map(len, tables)):
        raise InputError(APART)
    return pd.concat(tables, ignore_index=True)


def cross_correlogram(
    recording: Recording,
    first: int,
    second: int,
    epoch: str | Epoch | None = None,
    by: By = None,
    max_lag: float = 0.1,
    width: float = 0.002,
) -> pd.DataFrame:
    """Pairs of spikes of the units in two rows, by `lag`: positive where the second unit fires later.

    `shifted` pairs each trial with the next of its condition, which keeps what the task locks both units to,
    and `corrected` is `count` less that. Two paired windows are cut to the shorter, in both counts.
    """
    import quantities as pq
    from elephant.conversion import BinnedSpikeTrain
    from elephant.spike_train_correlation import cross_correlation_histogram

    require_fine_times(recording)
    if not 0 < width <= max_lag:
        raise InputError("The bins of a correlogram must be wider than 0, and no wider than its longest lag.")
    pair = recording.select(units=[first, second])
    windows = epoch_windows(pair, epoch or Epoch())
    condition = conditions_of(recording, by).of_trial[windows.trial]
    own = [np.flatnonzero(windows.valid & (condition >= 0) & (windows.unit == unit)) for unit in (0, 1)]
    _, in_first, in_second = np.intersect1d(windows.trial[own[0]], windows.trial[own[1]], return_indices=True)
    a, b = own[0][in_first], own[1][in_second]
    following = pd.Series(b).groupby(condition[b]).transform(np.roll, -1).to_numpy(dtype=int)
    a, b, following = (each[following != b] for each in (a, b, following))
    if len(a) < MIN_SHARED_TRIALS:
        raise InputError("The two units were not recorded together in ten trials or more.")
    lengths, lags = windows.stop - windows.start, round(max_lag / width)
    sizes = ((np.minimum(lengths[a], lengths[following]) + TIME_TOLERANCE) // width).astype(int)
    # Trials are laid end to end, further apart than the longest lag, so Elephant is called only once.
    ends = np.cumsum(sizes + lags + 1)

    def train(rows: NDArray[np.intp]) -> BinnedSpikeTrain:
        spike, row = spans_to_indices(windows.first[rows], windows.last[rows])
        step = ((pair.spike_times[spike] - windows.start[rows][row] + TIME_TOLERANCE) // width).astype(int)
        counts = np.bincount((ends[row] - sizes[row] + step)[step < sizes[row]], minlength=ends[-1])
        # Bins of 1 s keep Elephant's own arithmetic exact. With the real width it can lose a bin, and refuse.
        return BinnedSpikeTrain(counts[None], bin_size=1 * pq.s, t_start=0 * pq.s, tolerance=None)

    leading = train(a)
    count, shifted = (
        cross_correlation_histogram(leading, train(rows), window=[-lags, lags])[0].magnitude.ravel().round()
        for rows in (b, following)
    )
    lag = width * np.arange(-lags, lags + 1)
    return pd.DataFrame({"lag": lag, "count": count, "shifted": shifted, "corrected": count - shifted})

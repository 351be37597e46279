"""Type II analysis of variance for many units at once, from the sums in each cell of the design."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from visuomotor.analysis.conditions import group_sums, ratio

_VALUES_AT_ONCE = 1_000_000


class Anova(NamedTuple):
    """Arrays of effects × units (× columns). Two factors have the effects first, second and interaction.

    An effect that cannot be tested (no variance, no repeats, one level) is NaN throughout.
    """

    f: NDArray[np.float64]
    p: NDArray[np.float64]
    partial_eta2: NDArray[np.float64]
    partial_omega2: NDArray[np.float64]


def _explained(sums: NDArray, counts: NDArray) -> NDArray[np.float64]:
    return (sums**2 / np.maximum(counts, 1)).sum(axis=-1)


def _effects(sums: NDArray, counts: NDArray) -> tuple[list[NDArray], list[NDArray]]:
    """Sums of squares and degrees of freedom of two factors, from centred sums whose last axes are a × b."""
    sums_a, counts_a, sums_b, counts_b = sums.sum(-1), counts.sum(-1), sums.sum(-2), counts.sum(-2)
    # The normal equations of b once a is taken out. Their rank is right with empty cells too.
    share = counts / np.maximum(counts_a, 1)[..., None]
    normal = counts_b[..., None] * np.eye(counts.shape[-1]) - share.swapaxes(-1, -2) @ counts
    adjusted = sums_b - (share * sums_a[..., None]).sum(-2)
    sizes, axes = np.linalg.eigh(normal)
    estimable = sizes > 1e-8
    projected = (adjusted[..., None, :] @ axes)[..., 0, :]
    second = (projected**2 / np.where(estimable, sizes, np.inf)).sum(-1)
    additive, df_additive = _explained(sums_a, counts_a) + second, (counts_a > 0).sum(-1) + estimable.sum(-1)
    return (
        [additive - _explained(sums_b, counts_b), second, _explained(sums, counts).sum(-1) - additive],
        [df_additive - (counts_b > 0).sum(-1), estimable.sum(-1), (counts > 0).sum((-1, -2)) - df_additive],
    )


def anova(
    values: NDArray, unit: NDArray[np.intp], factors: Sequence[NDArray[np.intp]], n_units: int | None = None
) -> Anova:
    """A one- or two-way ANOVA of each unit's values, balanced or not.

    values: observations, or observations × columns (time bins, shuffles) that are tested one by one.
    unit, factors: each observation's unit and levels, from 0. NaN values and levels of -1 are left out.
    """
    n_units = int(unit.max()) + 1 if n_units is None else n_units
    if np.ndim(values) > 1 and (pieces := min(values.size // _VALUES_AT_ONCE, values.shape[1])) > 1:
        parts = [anova(columns, unit, factors, n_units) for columns in np.array_split(values, pieces, axis=1)]
        return Anova(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))
    shape = [max(int(levels.max(initial=0)) + 1, 1) for levels in factors]
    labelled = np.all([levels >= 0 for levels in factors], axis=0)
    table = np.reshape(values, (len(unit), -1))[labelled].astype(float, copy=False)
    unit = unit[labelled]
    cell = np.ravel_multi_index((unit, *(levels[labelled] for levels in factors)), (n_units, *shape))
    known = np.isfinite(table)
    table[~known] = 0
    if (known == known[:, :1]).all():
        known = known[:, :1]  # All columns lack the same values, so their counts are shared.

    def by_cell(rows: NDArray) -> NDArray[np.float64]:
        summed = group_sums(cell, rows, n_units * int(np.prod(shape)))
        return np.moveaxis(summed.reshape(n_units, *shape, -1), -1, 1)

    n = group_sums(unit, known, n_units)
    mean = group_sums(unit, table, n_units) / np.maximum(n, 1)
    table -= mean[unit]
    table *= known
    total = group_sums(unit, table**2, n_units)
    sums, counts = by_cell(table), by_cell(known)
    flat_sums, flat_counts = (each.reshape(*each.shape[:2], -1) for each in (sums, counts))
    between, filled = _explained(flat_sums, flat_counts), (flat_counts > 0).sum(-1)
    squares, dfs = _effects(sums, counts) if len(factors) == 2 else ([between], [filled - 1])

    # A sum of squares that is as small as rounding errors counts as zero.
    effect, df = np.where(np.array(squares) > 1e-12 * total, squares, 0), np.array(dfs)
    residual, df_residual = np.where(total - between > 1e-12 * total, total - between, 0), n - filled
    effect = np.where((total > 1e-18 * n * mean**2) & (df > 0) & (df_residual > 0), effect, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        error = residual / df_residual
        f = effect / df / error
        omega2 = ratio(effect - df * error, effect + (n - df) * error)
    results = (f, fdtrc(df, df_residual, f), ratio(effect, effect + residual), omega2)
    return Anova(*(each if np.ndim(values) > 1 else each[..., 0] for each in results))


def shuffled(values: NDArray, unit: NDArray[np.intp], n: int, rng: np.random.Generator) -> NDArray:
    """Shuffle each unit's values n times, as observations × n for `anova`. NaNs stay in place."""
    result = np.repeat(np.asarray(values, dtype=float)[:, None], n, axis=1)
    known = np.flatnonzero(np.isfinite(values))
    known = known[np.argsort(unit[known], kind="stable")]
    for rows in np.split(known, np.flatnonzero(np.diff(unit[known])) + 1):
        result[rows] = rng.permuted(result[rows], axis=0)
    return result

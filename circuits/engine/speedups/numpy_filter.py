"""A projection in NumPy, for all cells of its two groups or only some."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.axis_weights import (
    AxisWeights,
    Cells,
    passes,
    source_count,
    synapses_onto,
    target_count,
)
from visuomotor.circuits.blueprint import Arrays, Projection

Mask = NDArray[np.bool_]
Pass = Callable[[NDArray[Any]], NDArray[Any]]
# With more taps than this, it is quicker to go target by target than tap by tap.
FEW_TAPS = 12
# Up to this many cells along an axis, a product with a full matrix beats looking up each tap.
WIDEST_MATRIX = 256


class Kept(NamedTuple):
    """The cells that the two groups still have, and a mask of all sources that can differ from zero."""

    sources: Cells
    targets: Cells
    active: Mask


def reached(axes: Sequence[AxisWeights], active: Mask) -> Mask:
    """The targets that have a synapse from an active source."""
    active = active.reshape([axis.sources for axis in axes])
    for number, axis in enumerate(axes):
        if not axis.changes_nothing:
            # A tap without weight looks at the target's strongest tap again.
            strongest = np.take_along_axis(axis.cells, np.abs(axis.weights).argmax(axis=0)[None], 0)
            taps = active.take(np.where(axis.weights != 0, axis.cells, strongest), number)
            active = np.asarray(taps.any(axis=number))
    return active.ravel()


def _pass(sources: Cells, weights: NDArray[Any], count: int, pool: str) -> Pass:
    """From sources and weights as taps × targets, and the number of sources."""
    from scipy.sparse import csr_array

    exists = weights.T != 0
    if not exists.any():
        return lambda values: np.zeros(len(exists), values.dtype)
    if len(weights) == 1 and pool == "sum":
        return (
            (lambda values: values.take(sources[0], mode="wrap"))
            if (weights == 1).all()
            else lambda values: values.take(sources[0], mode="wrap") * weights[0]
        )
    if pool == "max" and len(weights) <= FEW_TAPS:
        return lambda values: (values.take(sources, mode="wrap") * weights).max(axis=0, initial=0)
    # `reduceat` takes no target without a source.
    exists[~exists.any(axis=1), 0] = len(weights) > FEW_TAPS
    listed, factors = sources.T[exists], weights.T[exists]
    starts = np.r_[0, np.cumsum(exists.sum(axis=1))]
    if len(weights) <= FEW_TAPS:
        return csr_array(
            (factors, listed.astype(np.int32), starts.astype(np.int32)), (len(exists), count)
        ).__matmul__
    cells = slice(None) if np.array_equal(listed, np.arange(count)) else listed
    weighted: Pass = (
        (lambda values: values[cells]) if (factors == 1).all() else lambda values: values[cells] * factors
    )
    if pool == "max":
        return lambda values: np.maximum(np.maximum.reduceat(weighted(values), starts[:-1]), 0)
    return lambda values: np.add.reduceat(weighted(values), starts[:-1])


def _whole_pass(shape: Sequence[int], number: int, axis: AxisWeights, dtype: Any) -> Pass:
    """A sum along one axis of whole maps, which needs no list of cells."""
    before, after = int(np.prod(shape[:number])), int(np.prod(shape[number + 1 :]))
    if axis.taps == 1 and (axis.weights == 1).all():
        return lambda values: values.reshape(before, -1, after).take(axis.cells[0], axis=1).ravel()
    matrix = np.zeros((axis.targets, axis.sources), dtype)
    np.add.at(matrix, (np.arange(axis.targets), axis.cells), axis.weights)
    if after == 1:
        return lambda values: (values.reshape(before, -1) @ matrix.T).ravel()
    return lambda values: (matrix @ values.reshape(before, -1, after)).ravel()


def _whole_passes(axes: Sequence[AxisWeights], dtype: Any) -> list[Pass]:
    shape, planned = [axis.sources for axis in axes], []
    for number, axis in enumerate(axes):
        planned += [] if axis.changes_nothing else [_whole_pass(shape, number, axis, dtype)]
        shape[number] = axis.targets
    return planned


@dataclass
class NumpyFilter:
    """The function of an `Operation`."""

    projection: Projection
    kept: Kept | None = None
    _passes: list[Pass] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_passes": None}

    def __call__(self, arrays: Arrays) -> None:
        values = arrays[self.projection.source]
        self._passes = self._passes or self._planned(values.dtype)
        for each in self._passes:
            values = each(values)
        arrays[self.projection.target][:] = values

    def _planned(self, dtype: Any) -> list[Pass]:
        """From the targets backward, each pass works out only what the next one needs and can be active."""
        axes, steps = self.projection.axes, passes(self.projection.axes)
        every = source_count(axes)
        first, targets, active = self.kept or Kept(
            np.arange(every), np.arange(target_count(axes)), np.ones(every, bool)
        )
        is_whole = self.kept and (len(first), len(targets)) == (every, target_count(axes))
        if is_whole and self.projection.pool == "sum" and max(axis.sources for axis in axes) <= WIDEST_MATRIX:
            return _whole_passes(axes, dtype)
        if all(axis.targets == 1 for axis in axes[-2:]) and active.any():
            # A total over a whole map is quickest in one sweep over the cells as they lie.
            steps, active = [list(axes)], np.isin(np.arange(every), first, kind="table")
        masks, planned = [active], []
        for step in steps[:-1]:
            masks.append(reached(step, masks[-1]))
        for step, mask in zip(steps[::-1], masks[::-1], strict=True):
            sources, weights = synapses_onto(step, targets)
            exists = mask.take(sources) & (weights != 0)
            if mask is active:
                targets = first
            else:
                needed = np.zeros(len(mask), bool)
                needed[0] = needed[sources[exists]] = True
                targets = np.flatnonzero(needed)
            number = np.zeros(len(mask), np.intp)
            number[targets] = np.arange(len(targets))
            weights = weights.astype(dtype) * exists
            planned.append(_pass(number.take(sources), weights, len(targets), self.projection.pool))
        return planned[::-1]

"""The weights of a projection between maps, along one axis: the maps, the rows or the columns.

A synapse's weight is the product of those along the axes, so the synapses need not be listed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Cells = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class AxisWeights:
    """`cells` and `weights` are taps × targets: each target's sources, and their weights.

    in_two: for a kernel that also changes the number of cells, one that does not, and then the change.
    """

    description: str
    sources: int
    cells: Cells
    weights: NDArray[np.float64]
    in_two: tuple["AxisWeights", "AxisWeights"] | None = None

    @property
    def taps(self) -> int:
        return len(self.cells)

    @property
    def targets(self) -> int:
        return self.cells.shape[1]

    @property
    def changes_nothing(self) -> bool:
        return np.array_equal(self.cells, [np.arange(self.sources)]) and bool((self.weights == 1).all())


def one_to_one(size: int) -> AxisWeights:
    return kernel("one to one", size, [1])


def matrix(description: str, weights: ArrayLike) -> AxisWeights:
    """From weights as sources × targets."""
    weights = np.asarray(weights, float)
    return AxisWeights(description, len(weights), np.indices(weights.shape)[0], weights)


def all_to_one(size: int) -> AxisWeights:
    return matrix("all to one", np.ones((size, 1)))


def one_to_all(size: int) -> AxisWeights:
    return matrix("one to all", np.ones((1, size)))


def kernel(description: str, sources: int, taps: ArrayLike, step: int = 1, repeat: int = 1) -> AxisWeights:
    """The same taps around every `step` sources, for `repeat` targets each. Nothing lies beyond the edges."""
    taps = np.asarray(taps, float)
    centres = np.arange(sources // step).repeat(repeat) * step + (step - 1) // 2
    cells = centres + np.arange(len(taps))[:, None] - (len(taps) - 1) // 2
    in_two = None
    if len(taps) > 1 and step * repeat > 1:
        in_two = kernel(description, sources, taps), kernel(description, sources, [1], step, repeat)
    weights = taps[:, None] * (cells >= 0) * (cells < sources)
    return AxisWeights(description, sources, cells.clip(0, sources - 1), weights, in_two)


def synapses_onto(axes: Sequence[AxisWeights], targets: Cells) -> tuple[Cells, NDArray[np.float64]]:
    """The sources and weights of these cells, as taps × targets. The last axis counts fastest."""
    sources, weights = np.zeros((1, len(targets)), np.intp), np.ones((1, len(targets)))
    along = np.unravel_index(targets, [axis.targets for axis in axes])
    # The axes with one tap go first, while the tables are small.
    for number in np.argsort([axis.taps for axis in axes]):
        axis, stride = axes[number], np.prod([each.sources for each in axes[number + 1 :]], dtype=np.intp)
        shape = len(sources) * axis.taps, len(targets)
        sources = (sources[:, None] + (stride * axis.cells).take(along[number], axis=1)).reshape(shape)
        weights = (weights[:, None] * axis.weights.take(along[number], axis=1)).reshape(shape)
    return sources, weights


def passes(axes: Sequence[AxisWeights]) -> list[list[AxisWeights]]:
    """Simpler projections that, one after another, do the same. Each gathers along one axis at most."""
    wide = [[number] for number, axis in enumerate(axes) if axis.taps > 1]
    narrow = [number for number, axis in enumerate(axes) if axis.taps == 1 and not axis.changes_nothing]
    sizes, found = [axis.sources for axis in axes], []
    for numbers in wide + [narrow] * bool(narrow or not wide):
        found.append([axes[k] if k in numbers else one_to_one(size) for k, size in enumerate(sizes)])
        sizes = [axis.targets for axis in found[-1]]
    return found


def target_count(axes: Sequence[AxisWeights]) -> int:
    return int(np.prod([axis.targets for axis in axes]))


def source_count(axes: Sequence[AxisWeights]) -> int:
    return int(np.prod([axis.sources for axis in axes]))

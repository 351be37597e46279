"""Gaussian basis populations, whose cells tile a space of up to three coordinates."""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DIMENSIONS = 3

# The group that uses this declares the coordinates x0, x1 and x2.
TUNING = """
tuning = exp(-exponent) : 1
exponent = (z0 * z0 + z1 * z1 + z2 * z2) / 2 : 1  # stored apart, it keeps exp in the group's precision
z0 = (x0 - c0) * k0 : 1
z1 = (x1 - c1) * k1 : 1
z2 = (x2 - c2) * k2 : 1
c0 : 1 (constant)  # centre
c1 : 1 (constant)
c2 : 1 (constant)
k0 : 1 (constant)  # 1 / sd; 0 for a coordinate that the cell ignores
k1 : 1 (constant)
k2 : 1 (constant)
"""


class Axis(NamedTuple):
    """Centres from `low` to `high`, with tuning curves of standard deviation `sd`.

    With `growth`, each gap is that many times the one nearer the middle. The curves then widen as the gaps to
    the power of `widening`, and `sd` is that of the widest.
    """

    low: float
    high: float
    centres: int
    sd: float
    growth: float = 1.0
    widening: float = 1.0

    def places(self) -> NDArray[np.float64]:
        if self.growth == 1:
            return np.linspace(self.low, self.high, self.centres)
        steps = np.arange(self.centres) - (self.centres - 1) / 2
        offsets = np.sign(steps) * (self.growth ** np.abs(steps) - 1)
        return (self.low + self.high + (self.high - self.low) * offsets / offsets[-1]) / 2

    def sds(self) -> NDArray[np.float64]:
        gaps = np.ones(self.centres) if self.growth == 1 else np.gradient(self.places())
        return self.sd * (gaps / gaps.max()) ** self.widening


def _combinations(values: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    return np.column_stack([grid.ravel() for grid in np.meshgrid(*values, indexing="ij")])


@dataclass(frozen=True)
class Basis:
    """A cell for each combination of the axes' centres; the last axis varies fastest."""

    axes: tuple[Axis, ...]

    @property
    def size(self) -> int:
        return prod(axis.centres for axis in self.axes)

    def centres(self) -> NDArray[np.float64]:
        """Cells × axes."""
        return _combinations([axis.places() for axis in self.axes])

    def constants(self) -> dict[str, NDArray[np.float64]]:
        """Each cell's value of the constants in `TUNING`."""
        values = {f"{kind}{axis}": np.zeros(self.size) for kind in "ck" for axis in range(DIMENSIONS)}
        sds = _combinations([axis.sds() for axis in self.axes])
        for number, centres in enumerate(self.centres().T):
            values[f"c{number}"], values[f"k{number}"] = centres, 1 / sds[:, number]
        return values

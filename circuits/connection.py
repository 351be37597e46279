"""Connections from one circuit's output to another's port, and their weights."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visuomotor.core.errors import InputError

MOST_SYNAPSES = 50_000_000
# Beyond this many standard deviations, a kernel's weight is under 0.04% of its peak and is left out.
KERNEL_REACH = 4
Places = NDArray[np.float64] | None


@dataclass(frozen=True)
class Kernel:
    """Weights that fall as a Gaussian with the distance between two cells' fields.

    Args:
        sd: Its standard deviation, in degrees.
        peak: The weight between two cells that look at the same place.
    """

    sd: float
    peak: Any = 1.0


class Wiring(NamedTuple):
    """A row a synapse, with the cells counted within the output and the port."""

    sources: NDArray[np.intp]
    targets: NDArray[np.intp]
    weights: NDArray[np.float64]


@dataclass(frozen=True)
class Connection:
    """Carries one circuit's output to a port of another, or of itself.

    From an output or a population of rate cells, the port takes the weighted sum of the values. From spiking
    cells, each spike adds its weight to the port. Connections onto the same port add up.

    Args:
        source: An output or a population, as "circuit.name". The name alone serves where it is unique.
        target: A port, named in the same way.
        weights: One number, which joins cell k to cell k, or a single cell to all; a matrix of sources ×
            targets, dense or sparse; or a `Kernel`. Where the two ends differ in unit, give a Brian2
            quantity, such as `0.5 * mV`.
        delay: In seconds. Even without one, the port gets the values with which the last step ended.
        pool: "max" gives the port the largest weighted value in place of the sum.
        tau: Seconds in which a spike's effect decays, if the port has no differential equation of its own.
    """

    source: str
    target: str
    weights: Any = 1.0
    _: KW_ONLY
    delay: float = 0.0
    pool: Literal["sum", "max"] = "sum"
    tau: float = 0.01

    def __post_init__(self) -> None:
        if not 0 <= float(self.delay) <= 100 or not float(self.tau) > 0:
            raise self.refusal("its delay must be from 0 to 100 s, and its tau above 0")
        if self.pool not in ("sum", "max"):
            raise self.refusal(f"pool must be 'sum' or 'max', not {self.pool!r}")

    def __str__(self) -> str:
        return f"{self.source} → {self.target}"

    def refusal(self, cause: str) -> InputError:
        return InputError(f"The connection from '{self.source}' to '{self.target}': {cause}.")

    def wiring(self, sizes: tuple[int, int], fields: tuple[Places, Places]) -> Wiring:
        """`sizes` and `fields` are those of the source and the target."""
        if isinstance(self.weights, Kernel):
            found = self._from_kernel(self.weights, *fields)
        elif np.ndim(self.weights) == 0:
            if sizes[0] != sizes[1] and 1 not in sizes:
                raise self.refusal(
                    f"one weight cannot join {sizes[0]} cells to {sizes[1]}. Give a matrix of shape {sizes}"
                )
            sources, targets = np.broadcast_arrays(*map(np.arange, sizes))
            found = Wiring(sources, targets, np.full(len(sources), float(self.weights)))
        elif np.shape(self.weights) == sizes:
            from scipy.sparse import coo_array, issparse

            matrix = coo_array(self.weights if issparse(self.weights) else np.asarray(self.weights, float))
            self._check_count(matrix.nnz)
            found = Wiring(matrix.row, matrix.col, matrix.data.astype(float))
        else:
            raise self.refusal(
                f"its weights have the shape {np.shape(self.weights)}, not {sizes}, sources × targets"
            )
        if not np.isfinite(found.weights).all():
            raise self.refusal("its weights are not all finite")
        return found

    def _check_count(self, count: int) -> None:
        if count > MOST_SYNAPSES:
            raise self.refusal(f"it would have {count:,} synapses, and the limit is {MOST_SYNAPSES:,}")

    def _from_kernel(self, kernel: Kernel, sources: Places, targets: Places) -> Wiring:
        from scipy.spatial import KDTree

        if sources is None or targets is None:
            name = self.source if sources is None else self.target
            raise self.refusal(f"a kernel needs the cells' fields, and '{name}' has none")
        if not kernel.sd > 0:
            raise self.refusal("its kernel's sd must be above 0")
        one, other, reach = KDTree(sources), KDTree(targets), KERNEL_REACH * kernel.sd
        self._check_count(count := one.count_neighbors(other, reach))
        if not count:
            raise self.refusal(f"no two of their cells have fields within {reach:g}° of each other")
        pairs = np.sort(one.sparse_distance_matrix(other, reach, output_type="ndarray"), order=["i", "j"])
        return Wiring(
            pairs["i"], pairs["j"], float(kernel.peak) * np.exp(-0.5 * (pairs["v"] / kernel.sd) ** 2)
        )

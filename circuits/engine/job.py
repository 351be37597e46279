"""A block as both back ends take it: checked arrays, and times as steps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.block import Block, Change, Probe
from visuomotor.circuits.blueprint import split
from visuomotor.core.errors import InputError, unknown


class Variable(NamedTuple):
    """One array of a built network. `size` is None where the wiring or the run decides it."""

    dtype: str
    size: int | None
    changes: bool


class Tap(NamedTuple):
    """Some cells of a variable at some steps: written if there are `values`, else read."""

    variable: str
    steps: NDArray[np.int64]
    cells: NDArray[np.int64]
    values: NDArray[Any] | None


class Result(NamedTuple):
    steps: int
    samples: list[NDArray[Any]]
    final: dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Job:
    steps: int
    seed: int
    state: dict[str, NDArray[Any]]
    writes: list[Tap]
    reads: list[Tap]
    until: Tap | None

    def size_of(self, name: str, variables: Mapping[str, Variable]) -> int:
        return _size_of(name, variables, self.state)


def _size_of(name: str, variables: Mapping[str, Variable], state: Mapping[str, ArrayLike]) -> int:
    if name not in variables:
        raise unknown("stored variable", name, variables)
    size = variables[name].size
    return np.size(state.get(f"{split(name)[0]}.i", ())) if size is None else size


def as_steps(times: ArrayLike, dt: float) -> NDArray[np.int64]:
    return np.rint(np.asarray(times, dtype=float) / dt).astype(np.int64)


def wiring(state: Mapping[str, ArrayLike], name: str, sources: int, targets: int) -> list[NDArray[np.int32]]:
    """The source and target cell of each synapse. Compiled code would not notice one out of bounds."""
    if f"{name}.i" not in state or f"{name}.j" not in state:
        raise InputError(f"The synapses '{name}' have no wiring: give the state '{name}.i' and '{name}.j'.")
    ends = [np.asarray(state[f"{name}.{end}"], dtype=np.int32).ravel() for end in "ij"]
    in_bounds = all(
        ((cells >= 0) & (cells < size)).all() for cells, size in zip(ends, (sources, targets), strict=True)
    )
    if not in_bounds or len(ends[0]) != len(ends[1]):
        raise InputError(f"'{name}.i' and '{name}.j' must be equally long, and name cells that exist.")
    return ends


def make_job(block: Block, until: Probe | None, dt: float, variables: Mapping[str, Variable]) -> Job:
    """`block` must already hold the whole state, and its inputs as changes. `until` has no times."""

    def size_of(name: str) -> int:
        return _size_of(name, variables, block.state)

    def shaped(name: str, values: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
        array = np.asarray(values)
        if not np.isfinite(array).all():
            raise InputError(f"The values for '{name}' are not all finite.")
        if array.shape == shape:
            return np.ascontiguousarray(array, dtype=variables[name].dtype)
        if len(shape) == 2 and array.ndim == 1 and len(array) == shape[0]:
            array = array[:, None]
        try:
            array = array.reshape(shape) if array.size == np.prod(shape) and array.ndim != 2 else array
            return np.ascontiguousarray(np.broadcast_to(array, shape), dtype=variables[name].dtype)
        except ValueError:
            raise InputError(f"'{name}' takes values of shape {shape}, not {np.shape(values)}.") from None

    def tap(request: Change | Probe) -> Tap:
        name, size = request.variable, size_of(request.variable)
        cells = np.arange(size) if request.cells is None else np.asarray(request.cells).ravel()
        steps = as_steps(request.times, dt).ravel()
        if ((cells < 0) | (cells >= size)).any():
            raise InputError(f"'{name}' has only {size} cells.")
        if (np.diff(steps, prepend=0) < 0).any():
            raise InputError(f"The times for '{name}' must rise from zero or later.")
        values = (
            shaped(name, request.values, (len(steps), len(cells))) if isinstance(request, Change) else None
        )
        return Tap(name, steps, cells.astype(np.int64), values)

    if not dt / 2 < block.duration < np.inf:
        raise InputError(f"A block cannot last {block.duration} s.")
    return Job(
        steps=int(as_steps(block.duration, dt)),
        seed=block.seed % 2**32,
        state={
            name: shaped(name, np.ravel(values), (size_of(name),)) for name, values in block.state.items()
        },
        writes=[tap(change) for change in block.changes],
        reads=[tap(probe) for probe in block.probes.values()],
        until=tap(until) if until else None,
    )

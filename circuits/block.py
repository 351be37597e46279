"""What goes into one run of a circuit, and what comes out. Values are in SI units, times in seconds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from visuomotor.circuits.engine.live_run import LiveRun


class Input(NamedTuple):
    """A row of `values` for each of the rising `times`; each holds until the next."""

    times: ArrayLike
    values: ArrayLike


class Change(NamedTuple):
    """Like an Input, for any "group.variable" or shared constant, and for all its cells or some."""

    variable: str
    times: ArrayLike
    values: ArrayLike
    cells: ArrayLike | None = None


class Probe(NamedTuple):
    """Samples of an output or a stored "group.variable", at the end of the steps that start at `times`."""

    variable: str
    times: ArrayLike
    cells: ArrayLike | None = None


class Controller(NamedTuple):
    """`step(time, arrays)` runs every `period`, ahead of the network; returning True ends the run.

    `arrays` is the `LiveRun`: the network's values by port and output, which `step` may change in place.
    A call that takes longer than `timeout` seconds ends the run with an error.
    """

    period: float
    step: Callable[[float, "LiveRun"], bool | None]
    timeout: float = 60.0


@dataclass(frozen=True)
class Block:
    """The unit of work: a stretch of time, starting at 0, with its own random stream.

    state: replaces parts of the circuit's initial state; an earlier `Output.state` carries on from there.
    until: an output or "group.variable" that ends the run early once it is non-zero in all its cells.
    """

    duration: float
    seed: int = 0
    inputs: Mapping[str, Input] = field(default_factory=dict)
    changes: Sequence[Change] = ()
    probes: Mapping[str, Probe] = field(default_factory=dict)
    state: Mapping[str, ArrayLike] = field(default_factory=dict)
    until: str | None = None
    controller: Controller | None = None


class Spikes(NamedTuple):
    cells: NDArray[np.int32]
    times: NDArray[np.float64]


@dataclass(frozen=True)
class Output:
    """spikes: by group, in order of time. probes: times reached × cells. logs: by "log.variable".

    state: the wiring and the final value of every variable; spikes still in transit are not part of it.
    outputs: the final value of each of the circuit's outputs.
    """

    duration: float
    spikes: dict[str, Spikes]
    probes: dict[str, NDArray[Any]]
    logs: dict[str, NDArray[Any]]
    state: dict[str, NDArray[Any]]
    outputs: dict[str, NDArray[Any]] = field(default_factory=dict)

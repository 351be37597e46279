"""What a vendor's file holds, in seconds on the acquisition system's clock."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.recordings.assembly import Times
from visuomotor.recordings.formats.event_streams import Events
from visuomotor.recordings.formats.sort_quality import SORTED, UNSORTED
from visuomotor.recordings.formats.vendors.records import groups


@dataclass(frozen=True)
class Train:
    """`facts` go to the unit table. The wires of a tetrode share an `electrode`; None is unknown."""

    name: str
    times: Times
    facts: Mapping[str, Any] = field(default_factory=dict)
    electrode: object = None
    observed: Times | None = None


def numbered_trains(
    channel: str,
    times: Times,
    numbers: NDArray[Any],
    special: Mapping[int, str] | None = None,
    electrode: object = None,
) -> list[Train]:
    """A channel's spikes by their unit number. 0 is unsorted, and `special` gives the kind of others."""
    kinds = {0: UNSORTED, **(special or {})}
    return [
        Train(
            f"{channel}#{number}",
            times[rows],
            {"channel": channel, "number": number, "quality": kinds.get(number, SORTED)},
            electrode,
        )
        for number, rows in groups(numbers)
    ]


@dataclass(frozen=True)
class Samples:
    """A signal in blocks, each with its start and its count of samples. `load` reads it, scaled to `unit`.

    Those of one `group` become one signal if they share their times and unit.
    """

    name: str
    rate: float
    unit: str
    starts: Times
    counts: NDArray[Any]
    load: Callable[[], NDArray[Any]]
    group: str = ""
    channels: tuple[str, ...] = ()
    description: str = ""


def scaled(read: Callable[[], NDArray[Any]], gain: Any, offset: Any = 0.0) -> Callable[[], NDArray[Any]]:
    return lambda: read() * np.float32(gain) + np.float32(offset)


def stem_of(channel: str) -> str:
    """The group of a channel that is named by a word and a number."""
    return channel.rstrip("0123456789 _-") or "channels"


@dataclass
class Segment:
    """A part of a file in which the clock does not start again.

    recorded: when the system was recording, if the file tells.
    possible_pauses: gaps that are pauses only if all trains fall silent in them.
    channels: the spike channels that were on; None for all.
    tables: named intervals, with `start_time` and `stop_time`.
    trial: the columns of the trial that the segment is, if it is one.
    """

    trains: list[Train] = field(default_factory=list)
    events: list[Events] = field(default_factory=list)
    signals: list[Samples] = field(default_factory=list)
    recorded: Times | None = None
    possible_pauses: Times = field(default_factory=lambda: np.empty((0, 2)))
    channels: Collection[str] | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    trial: dict[str, Any] | None = None

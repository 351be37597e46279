"""Windows of time that hang on a trial's events."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from visuomotor.core.errors import InputError, unknown

# Far above the rounding error of a week-long clock, far below any sampling period.
TIME_TOLERANCE = 1e-8


def index_at(sorted_times: NDArray[np.float64], edges: ArrayLike) -> NDArray[np.intp]:
    """How many times lie before each edge. This is the one place that makes windows half-open."""
    return np.searchsorted(sorted_times, np.asarray(edges) - TIME_TOLERANCE)


def _is_event(name: str, dtype: Any) -> bool:
    return dtype.kind in "iuf" and name.endswith("_time")


def event_names(trials: pd.DataFrame) -> list[str]:
    """The events of a trial table: its numeric columns that end in `_time`, without that ending."""
    columns = zip(trials.columns.tolist(), trials.dtypes.tolist(), strict=True)
    return [name.removesuffix("_time") for name, dtype in columns if _is_event(name, dtype)]


def event_times(trials: pd.DataFrame, event: str) -> NDArray[np.float64]:
    """When an event happened in each trial; NaN where it did not."""
    for name in (f"{event}_time", event):
        if name in trials and _is_event(name, (times := trials[name]).dtype):
            return (
                np.asarray(times, float)
                if isinstance(times.dtype, np.dtype)
                else times.to_numpy(float, na_value=np.nan)
            )
    raise unknown("event", event, event_names(trials))


@dataclass(frozen=True)
class Epoch:
    """From one event plus an offset to another plus an offset, in seconds; the end is left out."""

    start: str = "start"
    stop: str = "stop"
    start_offset: float = 0.0
    stop_offset: float = 0.0

    def __post_init__(self) -> None:
        if not np.isfinite([self.start_offset, self.stop_offset]).all():
            raise InputError("A window's offsets must be finite numbers of seconds.")
        if self.start == self.stop and self.start_offset >= self.stop_offset:
            raise InputError(f"The window {self} must start before it stops.")

    @classmethod
    def around(cls, event: str, start: float, stop: float) -> Self:
        return cls(event, event, start, stop)

    def bounds(self, trials: pd.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return (
            event_times(trials, self.start) + self.start_offset,
            event_times(trials, self.stop) + self.stop_offset,
        )

    def __str__(self) -> str:
        ends = ((self.start, self.start_offset), (self.stop, self.stop_offset))
        return " to ".join(f"{event} {offset:+g} s" if offset else event for event, offset in ends)

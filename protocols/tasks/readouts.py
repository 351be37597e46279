"""Trial columns that are read from a circuit's outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.block import Output, Probe
from visuomotor.circuits.circuit import Circuit, readable
from visuomotor.core.errors import InputError, unknown
from visuomotor.protocols.tasks.file import Readout, Task
from visuomotor.protocols.tasks.places import Places
from visuomotor.protocols.tasks.reading import naming
from visuomotor.protocols.tasks.sensing import PERIOD
from visuomotor.recordings.epochs import Epoch, event_times, index_at

# A map with less activity than this has no peak.
LEAST_PEAK = 0.05


class Readouts:
    def __init__(self, task: Task, circuit: Circuit) -> None:
        self.readouts, self.fields = task.readouts, {}
        for name, each in task.readouts.items():
            with naming(f"In the task {task.task}, the readout '{name}'"):
                if not readable(circuit, each.output):
                    raise unknown("output", each.output, circuit.outputs())
                if each.place:
                    if (fields := circuit.fields(each.output)) is None:
                        raise InputError(f"The cells of '{each.output}' have no fields, so it has no peak.")
                    self.fields[name] = fields

    @staticmethod
    def _times(readout: Readout, trials: pd.DataFrame) -> NDArray[np.float64]:
        starts, stops = Epoch().bounds(trials)
        if not readout.at:
            return np.arange(0, stops[-1] - PERIOD / 2, PERIOD, dtype=np.float64)
        moments = np.nan_to_num(event_times(trials, readout.at) + readout.offset)
        return moments.clip(starts, np.maximum(starts, stops - PERIOD / 2))

    def probes(self, trials: pd.DataFrame) -> dict[str, Probe]:
        return {name: Probe(each.output, self._times(each, trials)) for name, each in self.readouts.items()}

    def columns(self, output: Output, trials: pd.DataFrame, places: Sequence[Places]) -> pd.DataFrame:
        """The output's largest value, or the degrees from its peak to a place."""
        columns: dict[str, Any] = {}
        for name, each in self.readouts.items():
            samples = output.probes[name]
            values = samples.max(axis=1).astype(float)
            if not each.at:
                edges = index_at(self._times(each, trials), Epoch().bounds(trials)).T
                columns[name] = [values[first : max(last, first + 1)].max() for first, last in edges]
                continue
            if each.place:
                # Fields are retinal, and the eyes are taken to be where they started.
                goals = [own.spot(each.place).gaze - own.spot(own.task.start.eyes).gaze for own in places]
                away = self.fields[name][samples.argmax(axis=1)] - np.array(goals)[:, :2]
                values = np.where(values > LEAST_PEAK, np.hypot(*away.T), np.nan)
            columns[name] = np.where(np.isnan(event_times(trials, each.at)), np.nan, values)
        return pd.DataFrame(columns, trials.index)

    def first_maps(self, output: Output) -> dict[str, NDArray[Any]]:
        return {f"map_{name}": output.probes[name][0] for name in self.fields}

"""The Bologna lab's layout, in HDF5 and MAT alike: each unit has its own trials, with markers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings import reach_task
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.epochs import event_times
from visuomotor.recordings.reading import checks
from visuomotor.recordings.reading.building import check_spike_count, from_trials
from visuomotor.recordings.reading.events import with_events
from visuomotor.recordings.reading.mapping import Event
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.tables import plain_name
from visuomotor.recordings.recording import Recording

# The lab's markers in their order, and our events.
MARKERS = {
    "start": "start",
    "green_on": "target_on",
    "fix_on": "saccade_off",
    "green_to_red": "go",
    "move_out_on": "move_on",
    "move_out_off": "move_off",
    "red_off": "target_off",
    "move_in_on": "return_on",
    "move_in_off": "return_off",
    "end": "stop",
}
TARGETS = 9


class MarkedTrial(NamedTuple):
    """`unit` is a row of the unit table; `labels` is empty where the file has none."""

    unit: int
    condition: int
    number: int
    spikes: Times
    markers: Times
    labels: tuple[str, ...]


def assemble(
    found: Sequence[MarkedTrial], units: pd.DataFrame, source: Source, per_second: float
) -> Recording:
    if not found:
        raise InputError(f"{source.path} holds no trials.")
    check_spike_count(sum(len(trial.spikes) for trial in found), source)
    labels, markers = _marker_table(found, units, source)

    def values_of(marker: Any) -> tuple[Times, float]:
        """A marker by its number, from 1, or its label."""
        known = [*labels, *map(str, range(1, len(labels) + 1))]
        if plain_name(marker) not in known:
            raise unknown("marker", marker, known)
        return markers[:, known.index(plain_name(marker)) % len(labels)], per_second

    numbers = [plain_name(event.source) for event in source.map.events.values()]
    events = {
        MARKERS.get(label, label): Event(source=label)
        for number, label in enumerate(labels, 1)
        if str(number) not in numbers or MARKERS.get(label) in ("start", "stop")
    }
    events = {"start": Event(source=labels[0]), "stop": Event(source=labels[-1]), **events}
    for bound in ("marker_1", f"marker_{len(labels)}"):
        events.pop(bound, None)
    table = pd.DataFrame([(each.condition, each.number) for each in found], columns=["condition", "trial"])
    trials = with_events(table, source, values_of, events)

    kept = [found[row] for row in trials.index]
    owner = np.array([trial.unit for trial in kept], dtype=np.int32)
    trial = np.repeat(np.arange(len(kept), dtype=np.int32), [len(each.spikes) for each in kept])
    times = np.concatenate([np.empty(0), *(each.spikes for each in kept)])
    times /= source.spike_ticks() if source.map.spike_time_unit else per_second
    if source.map.spikes_from:
        times += event_times(trials, source.map.spikes_from)[trial]
    checks.check_in_trials(trial, times, trials, source)
    own = [np.flatnonzero(owner == unit) for unit in range(len(units))]
    is_task = table.condition.max() == TARGETS or set(MARKERS) <= set(labels)
    provenance = {"protocol": reach_task.PROTOCOL} if is_task else {}
    return from_trials(owner[trial], trial, times, units, trials, own, provenance=provenance)


def _marker_table(
    found: Sequence[MarkedTrial], units: pd.DataFrame, source: Source
) -> tuple[list[str], Times]:
    """The markers' names, and their times as trials × markers."""
    longest = max(found, key=lambda trial: len(trial.markers))
    count = len(longest.markers)
    if count < 2:
        raise InputError(f"The trials of {source.path} need at least two markers, a start and a stop.")
    stated = [plain_name(label) for label in longest.labels]
    markers, unplaced = np.full((len(found), count), np.nan), 0
    for row, trial in enumerate(found):
        if trial.labels == longest.labels and len(trial.markers) == count == len(stated or trial.markers):
            markers[row] = trial.markers
        elif len(trial.labels) == len(trial.markers) and set(trial.labels) <= set(longest.labels):
            markers[row, [longest.labels.index(label) for label in trial.labels]] = trial.markers
        elif not trial.labels or len(trial.markers) == 0:
            unplaced += 1
        else:
            raise InputError(
                f"{source.path.name}, unit {units['unit'][trial.unit]}, condition {trial.condition}, trial "
                f"{trial.number}: its {len(trial.markers)} markers do not agree with the labels "
                f"({', '.join(trial.labels)}) or with those of the other trials."
            )
    if unplaced:
        source.notes.append(f"{unplaced} trials have too few markers to tell which they are.")
    in_order = all(
        label == usual or label not in MARKERS for label, usual in zip(stated, MARKERS, strict=False)
    )
    if count == len(MARKERS) and in_order and stated != list(MARKERS):
        source.notes.append("The ten markers are taken in the lab's usual order, from Start to End.")
        return list(MARKERS), markers
    if len(set(stated)) < len(stated):
        stated = []
    return stated or [f"marker_{number}" for number in range(1, count + 1)], markers

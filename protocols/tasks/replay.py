"""Gives a task a recording's conditions, timing, number of units and each unit's number of trials."""

import logging
import math
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from visuomotor.core.errors import InputError, unknown
from visuomotor.protocols.tasks import gaps
from visuomotor.protocols.tasks.conditions import condition_table
from visuomotor.protocols.tasks.file import FREQUENCY
from visuomotor.protocols.tasks.reading import same
from visuomotor.protocols.tasks.timeline import LEAD, Moment, Timeline, gap_name
from visuomotor.recordings.epochs import event_times
from visuomotor.recordings.files import load
from visuomotor.recordings.reading.tables import find_column, plain_name
from visuomotor.recordings.recording import Recording

if TYPE_CHECKING:
    from visuomotor.protocols.tasks.protocol import TaskProtocol

log = logging.getLogger(__name__)
# A movement or a latency shorter than this would fall within one time step.
SHORTEST = 0.004
# Seconds of reaction to a stop signal that make any movement escape it, or none.
NEVER = 1e3
Rows = NDArray[np.intp]


def _loaded(path: Path, map: Path | None, trials: Path | None) -> Recording:
    named = [file for file in (path, map, trials) if file]
    files = [each for file in named for each in (sorted(file.rglob("*")) if file.is_dir() else [file])]
    return _load_once(path, map, trials, tuple((file, file.stat().st_mtime_ns) for file in files))


@lru_cache(maxsize=1)
def _load_once(path: Path, map: Path | None, trials: Path | None, _changed: Any) -> Recording:
    """Each run of a sweep or fit asks for the same recording."""
    return load(path, map=map, trials=trials)


class Replay:
    """reference: the recording's trials that have a condition, and its units that have such trials.

    columns: for each of the task's columns that the recording has, its name there.
    """

    def __init__(self, protocol: "TaskProtocol") -> None:
        self.protocol, self.task, p = protocol, protocol.task, protocol.parameters
        whole = _loaded(p.like, p.like_map, p.like_trials)
        self.source = whole.provenance.get("replayed_source", whole.source)
        found = {name: find_column(whole.trials, name) for name in self.task.columns if name != FREQUENCY}
        self.columns = {name: column for name, column in found.items() if column}
        needed = [self.columns[name] for name in protocol.conditions if name in self.columns]
        whole = whole.select(trials=whole.trials[needed].notna().all(axis=1).to_numpy())
        self.reference = whole.select(units=np.flatnonzero([len(rows) for rows in whole.unit_trials]))
        if not len(self.reference.trials):
            raise InputError(f"{p.like.name} cannot be replayed: it has no trials that have a condition.")
        own = self.reference.unit_trials or (np.arange(len(self.reference.trials)),)
        self.groups = {rows.tobytes(): rows for rows in own}
        self.is_shared = len(self.groups) == 1

    @cached_property
    def _candidates(self) -> tuple[Rows, list[pd.DataFrame]]:
        """Each trial's kind, and for each kind the task's conditions that agree with it."""
        table, recorded = condition_table(self.task), self.reference.trials[list(self.columns.values())]
        if not self.columns:
            return np.zeros(len(recorded), np.intp), [table]
        kinds = recorded.groupby(list(recorded.columns), dropna=False, sort=False).ngroup().to_numpy()
        firsts = recorded.iloc[np.unique(kinds, return_index=True)[1]].to_numpy(object)
        return kinds, [self._agreeing(table, dict(zip(self.columns, row, strict=True))) for row in firsts]

    def _agreeing(self, table: pd.DataFrame, recorded: Mapping[str, Any]) -> pd.DataFrame:
        """A crossed column takes any recorded value. The table's columns must match one of its rows."""
        for name, value in recorded.items():
            if pd.isna(value):
                continue
            matches = table[name].map(lambda each, value=value: same(each, value))
            is_alike = isinstance(value, str) == isinstance(table[name].iloc[0], str)
            if matches.any():
                table = table[matches]
            elif name in self.task.conditions and is_alike:
                table = table.assign(**{name: value}).drop_duplicates()
            else:
                cause = unknown(f"value of '{name}'", value, table[name].unique())
                raise InputError(
                    f"{self.source} has a condition that the task {self.task.task} lacks. {cause} A mapping "
                    f"can rename it, under [labels.{name}]."
                )
        return table

    @property
    def conditions(self) -> pd.DataFrame:
        return pd.concat(self._candidates[1], ignore_index=True)

    def parameters(self, cells: int) -> dict[str, Any]:
        """So that the run's file and report show what was used. `cells`: how many can be recorded."""
        written = self.protocol.written.conditions
        derived: dict[str, Any] = {"electrode.units": min(cells, len(self.reference.units))}
        for name in self.columns.keys() & written.keys():
            given, levels = written[name], sorted(self.conditions[name].unique().tolist())
            derived[f"protocol.{given if isinstance(given, str) else f'conditions.{name}'}"] = levels
        return derived

    def _completed(self, rng: np.random.Generator) -> tuple[pd.DataFrame, NDArray[np.float64]]:
        """Every recorded trial with its conditions and gaps, and the times of its events."""
        (kinds, candidates), recorded = self._candidates, self.reference.trials
        sizes = np.array([len(each) for each in candidates])
        rows = (np.cumsum(sizes) - sizes)[kinds] + rng.integers(sizes[kinds])
        trials = gaps.drawn(
            self.task, self.protocol.parameters, self.conditions.iloc[rows].reset_index(drop=True), rng
        )
        theirs = {plain_name(name): name for name in self.reference.events}
        events = [*self.task.events, "stop"]
        times = {
            name: event_times(recorded, theirs[plain_name(name)]) - recorded["start_time"].to_numpy()
            for name in events
            if plain_name(name) in theirs
        }
        completed, timing = trials.to_dict("records"), []
        for trial, known in zip(completed, pd.DataFrame(times).to_dict("records"), strict=True):
            timeline = self._fitted(trial, known)
            timing.append([timeline.moments[name].time if name in timeline.moments else 0 for name in events])
        return pd.DataFrame(completed), np.array(timing)

    def _fitted(self, trial: dict[str, Any], recorded: Mapping[str, float]) -> Timeline:
        """Change the trial's gaps so that its events come as recorded. `filled` names the others."""
        for name, step in self.task.steps.items():
            if step.cancel or step.jump:
                trial[gap_name(name, "drawn reaction")] = trial[gap_name(name, "reaction")]
                trial[gap_name(name, "reaction")] = -NEVER
        moments = (timeline := self.protocol.timeline(trial)).moments
        # Gaps whose sum a recorded event has fixed, with that event's time.
        fixed: dict[str, float] = {}
        shift, filled = 0.0, list[str]()
        for event in (each for each in moments if each not in ("start", "stop")):
            path, earlier = _back_to(moments[event], fixed)
            wanted = recorded.get(event, math.nan) + shift - earlier
            usual, passes = sum(trial[gap] for gap in path), any(moments[each].gap in path for each in filled)
            if not fixed and wanted < (usual if passes else 0):
                # The recording starts after this event, or after one that it lacks, so start earlier.
                shift, wanted = usual - wanted, usual
            if not _absorbed(trial, path, wanted):
                filled.append(event)
                continue
            for gap in reversed(path):
                earlier = fixed[gap] = earlier + trial[gap]
        self._race(trial, timeline, recorded, filled)
        path, earlier = _back_to(moments["stop"], fixed)
        wanted = recorded["stop"] + shift - earlier
        if path and (len(path) == 1 or wanted > sum(trial[gap] for gap in path)):
            trial[path[0]] = max(0.0, wanted - sum(trial[gap] for gap in path[1:]))
        timeline = self.protocol.timeline(trial)
        last = max([0.0, *(each.made[-1].stop for each in timeline.requests if each.made)])
        trial[moments["stop"].gap] += max(0.0, last - timeline.stop)
        trial["filled"] = " ".join(filled)
        return self.protocol.timeline(trial)

    def _race(
        self, trial: dict[str, Any], timeline: Timeline, recorded: Mapping[str, float], filled: list[str]
    ) -> None:
        """A stop signal wins or loses as it did in the recording, if that has the movement's events."""
        for name in (each for each in self.task.steps if gap_name(each, "drawn reaction") in trial):
            trial[gap_name(name, "reaction")] = trial.pop(gap_name(name, "drawn reaction"))
            for each in timeline.requests if self.task.steps[name].cancel else ():
                if not each.wanted and each.events[0] in recorded:
                    is_made = not math.isnan(recorded[each.events[0]])
                    trial[gap_name(name, "reaction")] = NEVER if is_made else -NEVER
                    filled[:] = [event for event in filled if is_made or event not in each.events]

    def plan(self, rng: np.random.Generator) -> tuple[pd.DataFrame, list[Rows] | None, dict[str, Any]]:
        """The trials to simulate, each unit's rows of them, and notes for the provenance.

        Each condition's pool is a random draw of its recorded trials. Every recorded trial is matched to a
        pool trial of its condition, no two of a unit to the same one, so that the events are as near as they
        can be. Units that were recorded together stay so.
        """
        (trials, timing), (kinds, _), groups = self._completed(rng), self._candidates, self.groups
        most = np.max(
            [np.bincount(kinds[rows], minlength=kinds.max() + 1) for rows in groups.values()], axis=0
        )
        had, size = np.unique(np.concatenate(list(groups.values()))), self.protocol.parameters.like_pool
        pool = np.concatenate(
            [rng.permutation(had[kinds[had] == k])[: max(size, n)] for k, n in enumerate(most)]
        )
        # The pool keeps the recording's order where it is the whole of it, and is shuffled otherwise.
        pool = np.sort(pool) if (is_whole := len(pool) == len(had)) else rng.permutation(pool)
        matched = {
            key: np.searchsorted(pool, rows) if is_whole else _nearest(rows, pool, kinds, timing)
            for key, rows in groups.items()
        }
        errors = [np.abs(timing[rows] - timing[pool[matched[key]]]).ravel() for key, rows in groups.items()]
        drawn = [name for name in self.protocol.conditions if name not in self.columns]
        if drawn:
            log.warning(
                "%s has no trial column %s, so the task's own conditions are drawn. A mapping can name it.",
                *(self.source, " or ".join(drawn)),
            )
        filled = trials["filled"].iloc[had].str.split().explode().value_counts()
        notes = {
            "source": self.source,
            "simulated_trials": len(pool),
            "mean_timing_error_s": float(np.concatenate(errors).mean()),
            "filled_events": {event: int(count) for event, count in filled.items()},
            "drawn_conditions": drawn,
        }
        own_trials = [matched[rows.tobytes()] for rows in self.reference.unit_trials]
        return trials.iloc[pool].reset_index(drop=True), None if self.is_shared else own_trials, notes


def _back_to(moment: Moment, fixed: Mapping[str, float]) -> tuple[list[str], float]:
    """The free gaps that lead to the moment, the latest first, and the time from which they count."""
    path: list[str] = []
    while moment.earlier is not None and moment.gap not in fixed:
        path, moment = [*path, moment.gap], moment.earlier
    return path, fixed.get(moment.gap, 0.0)


def _yielding(path: list[str]) -> Iterator[str]:
    """Waits give way before latencies, and a movement's duration only if it is all that there is."""
    yield from (gap for gap in path if gap.endswith(".lasts"))
    yield from (gap for gap in path if gap == LEAD or gap.endswith("latency"))
    yield from path if len(path) == 1 else ()


def _absorbed(trial: dict[str, Any], path: list[str], wanted: float) -> bool:
    """Make the gaps add up to `wanted`, unless that is missing or too short for them."""
    changed, lacking = {}, wanted - sum(trial[gap] for gap in path)
    for gap in dict.fromkeys(_yielding(path)):
        changed[gap] = max(trial[gap] + lacking, SHORTEST * gap.endswith(("latency", "duration")))
        lacking -= changed[gap] - trial[gap]
    if fits := abs(lacking) < 1e-6:
        trial |= changed
    return fits


def _nearest(rows: Rows, pool: Rows, kinds: Rows, timing: NDArray[np.float64]) -> Rows:
    match = np.empty(len(rows), dtype=np.intp)
    for kind in np.unique(kinds[rows]):
        own, offered = np.flatnonzero(kinds[rows] == kind), np.flatnonzero(kinds[pool] == kind)
        distances = cdist(timing[rows[own]], timing[pool[offered]], "sqeuclidean")
        match[own] = offered[linear_sum_assignment(distances)[1]]
    return match

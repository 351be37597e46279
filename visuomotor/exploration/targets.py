"""The user's data, and how far a run is from them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from visuomotor.analysis.comparison.sides import Options
from visuomotor.analysis.conditions import conditions_of, random_places
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.exploration.space import Space
from visuomotor.exploration.spec import Data, Search, Spec
from visuomotor.protocols.runner.rig import Rig
from visuomotor.recordings.recording import Recording

HELD_OUT = "held_out_"
# Fewer held-out units than this say more about which were drawn than about the fit.
ENOUGH_UNITS = 10


@dataclass(frozen=True)
class Target(ABC):
    """`data` is what runs are set against; `held_out` is the rest, split off by `held_out_by`."""

    data: Recording
    held_out: Recording | None = None
    held_out_by: str = ""

    @abstractmethod
    def _distance_to(self, data: Recording, rig: Rig, recording: Callable[[], Recording]) -> dict[str, float]:
        """The run's `distance` from the data, and its parts as `distance.NAME`."""

    def distances(self, rig: Rig, recording: Callable[[], Recording], held_out: bool) -> dict[str, float]:
        found = self._distance_to(self.data, rig, recording)
        if held_out and self.held_out is not None:
            apart = self._distance_to(self.held_out, rig, recording)
            found |= {HELD_OUT + name: value for name, value in apart.items()}
        return found

    def split(self, search: Search) -> Self:
        """Hold out units at random, or trials evenly within conditions."""
        units, share = len(self.data.units), search.held_out_share
        by = search.hold_out or ("units" if units * min(share, 1 - share) >= ENOUGH_UNITS else "trials")
        group = np.zeros(units, dtype=np.intp) if by == "units" else conditions_of(self.data).of_trial + 1
        rng = generator(search.seed, "held out")
        # Rounding at random keeps the share right where conditions have few trials.
        counts = np.floor(share * np.bincount(group) + (rng.random(group.max() + 1) if group.any() else 0.5))
        held = random_places(group, rng) < counts[group]
        if held.all() or not held.any():
            raise InputError(f"The data have {len(group)} {by}, too few to hold out a share of {share:g}.")
        seen, unseen = (self.data.select(**{by: rows}) for rows in (~held, held))
        return replace(self, data=seen, held_out=unseen, held_out_by=by)


class TrialTarget(Target):
    """A table of behaviour, which the protocol scores itself."""

    def _distance_to(self, data: Recording, rig: Rig, recording: Callable[[], Recording]) -> dict[str, float]:
        return {"distance": float(rig.settings.protocol().misfit(rig, data))}


@dataclass(frozen=True, kw_only=True)
class SpikeTarget(Target):
    """A recording. The distance is the root mean square of `compare`'s gaps, each in its margin."""

    measures: tuple[str, ...]
    options: Options

    def between(self, model: Recording, data: Recording) -> dict[str, float]:
        from visuomotor.analysis.comparison.matching import match
        from visuomotor.analysis.comparison.scorecard import quick_distances

        matching = match({"The model": model, "The recording": data}, self.options)
        gaps = quick_distances(matching, self.measures)
        return {"distance": float(np.sqrt(np.mean(gaps.to_numpy() ** 2))), **gaps.add_prefix("distance.")}

    def _distance_to(self, data: Recording, rig: Rig, recording: Callable[[], Recording]) -> dict[str, float]:
        return self.between(recording(), data)

    def checked(self) -> Self:
        """Compare the data with themselves, to refuse misspelt measures and those that they cannot give."""
        for data in filter(None, (self.data, self.held_out)):
            gaps = {name.removeprefix("distance."): gap for name, gap in self.between(data, data).items()}
            if lacking := ", ".join(name for name in list(gaps)[1:] if np.isnan(gaps[name])):
                raise InputError(f"The recording gives no {lacking}. List other `measures` under [data].")
        return self


def read_target(spec: Spec, space: Space) -> Target | None:
    """The spec's [data], if it has any. For a fit, a part of them is held out."""
    if spec.data is None:
        return None
    data, protocol, search = spec.data, space.first.protocol(), getattr(spec, "search", None)
    files = data.paths(spec.folder)[0]
    # A result folder stands for its table of trials.
    table, name = (
        protocol.read_trials(files[0] / "trials.csv" if files[0].is_dir() else files[0]),
        protocol.name,
    )
    if table is not None:
        if len(files) > 1 or data.model_fields_set != {"file"}:
            raise InputError(f"{name} takes one table of trials: give [data] a `file` and nothing else.")
        return TrialTarget(table).split(search) if search else TrialTarget(table)
    if not protocol.has_electrode:
        raise InputError(f"{name} records no units and reads no table of trials, so it takes no [data].")
    spikes = _spike_target(data, spec.folder)
    return (spikes.split(search) if search else spikes).checked()


def _spike_target(data: Data, folder: Path) -> SpikeTarget:
    from visuomotor.analysis.comparison.measures import FIRING, SPREAD
    from visuomotor.recordings.files import load

    files, mapping, trials = data.paths(folder)
    recording = load(files, map=mapping, trials=trials)
    # Signals are not compared, and the file's name would tie stored runs to where the file lies.
    task = {key: value for key, value in recording.provenance.items() if key == "protocol"}
    spikes = replace(recording, signals={}, arrays={}, provenance=task)
    options = Options(tuple(data.epoch), data.by, data.same_task, data.min_rate)
    return SpikeTarget(spikes, measures=tuple(data.measures or (FIRING, SPREAD)), options=options)

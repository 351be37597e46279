"""A published result, and how to measure it on the model."""

import json
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from visuomotor.core.errors import InputError
from visuomotor.recordings.recording import Recording

Role = Literal["built-in", "fitted", "predicted", "control"]
ROLES = {
    "built-in": "it follows from how the model or task was put together",
    "fitted": "a value or a structure was chosen to reach it",
    "predicted": "nothing was chosen with it in view",
    "control": "an effect must vanish without its cause",
}
Result = TypeVar("Result")


@dataclass(frozen=True)
class Finding:
    """claim: one sentence that gives the result and what the number is.
    published: the paper's number, or its words where it has none.
    accept: the range, ends included, for the mean over seeds. It comes from the published sample.
    measure: takes a Recording for each of `runs`, and raises InputError where it cannot measure.
    runs: the parameter changes of each run that it needs. Findings share equal runs.
    seeds: how many seeds `validate` averages.
    cause: why the model misses it, where it does on some seeds or all. It is shown beside a failure.
    """

    name: str
    claim: str
    published: float | str
    source: str
    role: Role
    accept: tuple[float, float]
    measure: Callable[..., float]
    runs: Sequence[Mapping[str, Any]] = ({},)
    seeds: int = 3
    cause: str = ""

    @property
    def needs_other_runs(self) -> bool:
        return list(self.runs) != [{}]

    def measured(self, *recordings: Recording) -> tuple[float, str]:
        """The value, or NaN and the reason."""
        try:
            value = float(self.measure(*recordings))
        except InputError as error:
            return math.nan, str(error)
        return value, "" if math.isfinite(value) else "Undefined on this recording."

    def verdict(self, measured: Sequence[tuple[float, str]], with_cause: bool = False) -> dict[str, Any]:
        """A row of the findings table. One seed without a value fails the finding.

        with_cause: True for the default parameters, which are those that `cause` speaks of.
        """
        values = [value for value, _ in measured]
        mean = float(np.mean(values))
        inside = [bool(self.accept[0] <= value <= self.accept[1]) for value in (mean, *values)]
        return {
            "name": self.name,
            "model": mean,
            "published": self.published,
            "source": self.source,
            "role": self.role,
            "passed": inside[0],
            "claim": self.claim,
            "accept_low": self.accept[0],
            "accept_high": self.accept[1],
            "sd": float(np.std(values, ddof=1)) if len(values) > 1 else math.nan,
            "values": values,
            "seeds": len(values),
            "seeds_inside": sum(inside[1:]),
            "cause": self.cause if with_cause and not inside[0] else "",
            "note": next((note for _, note in measured if note), ""),
        }


def measure_all(
    findings: Sequence[Finding], perform: Callable[[Mapping[str, Any]], Recording]
) -> list[tuple[float, str]]:
    """Each finding's `measured`. A run is made once, and kept only while a finding still needs it."""

    def key(changes: Mapping[str, Any]) -> str:
        return json.dumps(dict(changes), sort_keys=True, default=str)

    uses = Counter(key(changes) for each in findings for changes in each.runs)
    recordings: dict[str, Recording] = {}
    measured = []
    for finding in findings:
        for changes in finding.runs:
            if key(changes) not in recordings:
                recordings[key(changes)] = perform(changes)
        measured.append(finding.measured(*(recordings[key(changes)] for changes in finding.runs)))
        uses.subtract(map(key, finding.runs))
        recordings = {name: recording for name, recording in recordings.items() if uses[name]}
    return measured


def once_per_recording(compute: Callable[..., Result]) -> Callable[..., Result]:
    """Remember `compute(recording, *hashable)` while the recording lives, since findings share analyses."""
    remembered: WeakKeyDictionary[Recording, dict[tuple[Any, ...], Result]] = WeakKeyDictionary()

    @wraps(compute)
    def remembering(recording: Recording, *arguments: Any) -> Result:
        known = remembered.setdefault(recording, {})
        if arguments not in known:
            known[arguments] = compute(recording, *arguments)
        return known[arguments]

    return remembering

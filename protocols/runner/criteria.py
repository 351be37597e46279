"""What the findings of several protocols share: their runs, their ranges and their simplest measure."""

from collections.abc import Callable
from math import inf
from typing import Any

from visuomotor.recordings.recording import Recording

# The source of a control or an aim that no paper states.
OURS = "this model"
# "Some cells" are at least one more than chance gives.
SOME = (1, inf)


def under(prefix: str, **values: Any) -> dict[str, Any]:
    """The changes of a run, for parameters whose dotted names begin alike."""
    return {f"{prefix}.{name}": value for name, value in values.items()}


def silenced(*populations: str) -> dict[str, Any]:
    """The changes of a run in which these populations have no output."""
    return under("protocol.perturbation", populations=list(populations), gain=0)


def trial_mean(expression: str, where: str = "") -> Callable[[Recording], float]:
    """A measure: the mean of an expression of trial columns, which for a condition is its share of trials.

    Both texts are evaluated by pandas, so neither may come from a user's file.
    """

    def measure(recording: Recording) -> float:
        trials = recording.trials.query(where) if where else recording.trials
        return float(trials.eval(expression).mean())

    return measure


def measured_with(measure: Callable[..., float], *arguments: Any) -> Callable[..., float]:
    """A measure that takes these arguments after its recordings."""
    return lambda *recordings: measure(*recordings, *arguments)

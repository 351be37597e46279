"""The numbers that sum up any task's run, and the findings that a task file states with them."""

from functools import partial

import numpy as np

from visuomotor.core.errors import unknown
from visuomotor.protocols.runner.finding import Finding, once_per_recording
from visuomotor.protocols.tasks.file import Task
from visuomotor.protocols.tasks.scoring import CORRECT
from visuomotor.recordings.recording import Recording

LAST_TRIALS = 100
MEANS = ("saccade_latency", "saccade_error", "reach_latency", "reach_error", "reward_given")


@once_per_recording
def summary(recording: Recording) -> dict[str, float]:
    from visuomotor.analysis.defaults import default_epochs
    from visuomotor.analysis.rates import epoch_windows, mean_rates, observed_windows
    from visuomotor.analysis.tuning import tuned_shares

    trials, count = recording.trials, len(recording.units)
    correct = trials["outcome"] == CORRECT
    found = {"correct": correct.mean(), "correct_at_end": correct.tail(LAST_TRIALS).mean()}
    found |= {name: trials[name].mean() for name in MEANS if name in trials}
    if count:
        found["rate_hz"] = np.nanmean(mean_rates(observed_windows(recording), count))
        epochs = [each for each in default_epochs(recording) if isinstance(each, str)]
        found |= {
            f"rate_{each}": np.nanmean(mean_rates(epoch_windows(recording, each), count)) for each in epochs
        }
        if epochs and recording.conditions:
            shares = tuned_shares(recording, epochs).query("effect in @recording.conditions")
            found |= {f"tuned_{row.epoch}_{row.effect}": row.share for row in shares.itertuples()}
    return {name: float(value) for name, value in found.items()}


def _measured(name: str, recording: Recording) -> float:
    if name not in (found := summary(recording)):
        raise unknown("measure", name, found)
    return found[name]


def findings(task: Task) -> list[Finding]:
    return [
        Finding(
            name=name,
            claim=each.claim,
            published=each.published,
            source=each.source,
            role=each.role,
            accept=each.accept,
            measure=partial(_measured, each.measure),
            runs=(each.set,),
        )
        for name, each in task.findings.items()
    ]

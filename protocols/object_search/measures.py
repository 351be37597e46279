"""Numbers that sum up a run of searches."""

import pandas as pd

from visuomotor.recordings.recording import Recording


def latencies(recording: Recording) -> pd.Series:
    """Seconds to each trial's saccade; NaN where there was none."""
    return recording.trials["saccade_on_time"] - recording.trials["start_time"]


def summary(recording: Recording) -> dict[str, float]:
    latency, trials = latencies(recording), recording.trials
    measures = {"saccade_share": latency.notna().mean(), "mean_latency_s": latency.mean()}
    return measures | ({"correct_share": trials["correct"].mean()} if "correct" in trials else {})

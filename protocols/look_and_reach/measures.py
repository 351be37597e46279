"""The numbers that sum up a run of the agent."""

import numpy as np

from visuomotor.protocols.look_and_reach.practice import MAPS
from visuomotor.recordings.recording import Recording


def summary(recording: Recording) -> dict[str, float]:
    trials, arrays = recording.trials, recording.arrays
    return {
        "reached_share": float(trials["reached"].mean()),
        "success_share": float((trials["outcome"] == "success").mean()),
        "median_reach_error_cm": float(trials["reach_error"].dropna().median()),
        **{f"{name}_error_deg": float(np.mean(arrays.get(f"error_{name}", np.nan))) for name in MAPS},
    }

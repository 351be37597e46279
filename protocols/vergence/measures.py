"""How well the eyes followed, frame by frame and by condition."""

import pandas as pd

from visuomotor.protocols.runner.finding import once_per_recording
from visuomotor.recordings.recording import Recording


@once_per_recording
def frames(recording: Recording) -> pd.DataFrame:
    """A row a frame, with its trial's conditions. Distances are in cm, and `error` in % of the target's."""
    trials, distance, vergence = (
        recording.trials,
        recording.signals["distance"],
        recording.signals["vergence"],
    )
    rows = trials.loc[trials.index.repeat(trials["frames"]), [*recording.conditions, "step"]]
    table = rows.rename_axis("trial").reset_index()
    eyes, target = distance.values.T
    return table.assign(
        time=(1 + table.groupby("trial").cumcount()) / distance.rate,
        distance=eyes,
        target=target,
        error=100 * (eyes / target - 1),
        vergence_error=vergence.values[:, 1] - vergence.values[:, 0],
    )


@once_per_recording
def tracking(recording: Recording) -> pd.DataFrame:
    """By condition with a moving target: the spread of Table 1, the bias and the mean absolute error."""
    moving, by = frames(recording).query("motion != 'step'"), list(recording.conditions)
    across_runs = moving.assign(size=moving["error"].abs()).groupby([*by, "time"])
    return (
        across_runs.agg(spread=("error", "std"), bias=("error", "mean"), error=("size", "mean"))
        .groupby(by)
        .mean()
    )


def summary(recording: Recording) -> dict[str, float]:
    trials, table = recording.trials, tracking(recording)
    return {
        "converged_share": float((trials["outcome"] == "converged").mean()),
        "final_error_deg": float(trials["final_error"].mean()),
        "spread_percent": float(table["spread"].mean()),
        "bias_percent": float(table["bias"].mean()),
    }

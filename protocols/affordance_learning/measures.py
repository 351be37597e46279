"""What each agent learned, from its attempts alone."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.contention_scheduling.repertoire import ACTIONS
from visuomotor.protocols.runner.finding import once_per_recording
from visuomotor.recordings.recording import Recording

ERROR_FREE_RUN = 50
EARLY = 10
# "Late" is an agent's last 1,000 attempts, or the second half of fewer than 2,000.
LATE = 1000
LEAST_SUCCESSES = 10
LEAST_SHARE_OF_PICKUPS = 0.05


def learning_time(succeeded: NDArray[np.bool_]) -> float:
    """Attempts before the first error-free run; infinite if there is none."""
    starts = np.r_[0, np.flatnonzero(~succeeded) + 1]
    long_enough = np.diff(starts, append=len(succeeded) + 1) > ERROR_FREE_RUN
    return float(starts[long_enough.argmax()]) if long_enough.any() else np.inf


@once_per_recording
def agent_table(recording: Recording) -> pd.DataFrame:
    """A row an agent. One that stalled has no late behaviour, and so has acquired nothing."""
    trials, stalled = recording.trials, recording.arrays["stalled"]
    table = pd.DataFrame({"stalled": stalled}).rename_axis("agent")
    by_agent = trials.groupby("agent")
    made = by_agent["attempt"].transform("max")
    is_late = trials["attempt"] > made - np.minimum(LATE, np.ceil(made / 2))
    late = trials[is_late & ~stalled[trials["agent"]]]
    for stage, rows in (("early", trials[trials["attempt"] <= EARLY]), ("late", late)):
        table[f"{stage}_success"] = rows.groupby("agent")["succeeded"].mean()
        table[f"{stage}_cycles"] = rows.groupby("agent")["latency_cycles"].mean()
    succeeded = trials["succeeded"].to_numpy()
    table["learning_time"] = [
        learning_time(succeeded[by_agent.indices.get(each, [])]) for each in table.index
    ]

    tried = late.groupby(["agent", "action"])["succeeded"].agg(["sum", "mean"])
    acquired = (tried["sum"] >= LEAST_SUCCESSES) & (tried["mean"] >= 0.5)
    table[list(ACTIONS)] = acquired.unstack().reindex(index=table.index, columns=list(ACTIONS)).eq(True)
    table["actions"] = table[list(ACTIONS)].sum(axis=1)
    pickups = late[late["succeeded"] & (late["action"] == "pickup")].groupby("agent")
    for kind, column in (("objects", "first_argument"), ("hands", "second_argument")):
        in_use = pickups[column].value_counts(normalize=True) >= LEAST_SHARE_OF_PICKUPS
        table[kind] = in_use.groupby("agent").sum().reindex(table.index, fill_value=0)
    return table


def summary(recording: Recording) -> dict[str, float]:
    agents = agent_table(recording)
    median = agents["learning_time"].median()
    means = ("early_success", "late_success", "early_cycles", "late_cycles", "actions", "objects", "hands")
    return {
        "median_learning_time": float(median if np.isfinite(median) else np.nan),
        **{f"mean_{name}": float(agents[name].mean()) for name in means},
        "share_error_free": float(np.isfinite(agents["learning_time"]).mean()),
        "share_all_actions": float((agents["actions"] == len(ACTIONS)).mean()),
        "share_stalled": float(agents["stalled"].mean()),
    }

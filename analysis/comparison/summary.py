"""What a reader needs beside the scorecard: counts of verdicts, what was left out, and caveats."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from visuomotor.analysis.comparison.effects import LEVELS, NOT_COMPARED, VERDICTS
from visuomotor.analysis.comparison.scorecard import Scorecard
from visuomotor.recordings.recording import Recording


def tally(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    counts = pd.get_dummies(table["verdict"]).reindex(columns=VERDICTS, fill_value=0)
    return counts.groupby([table[key] for key in by], sort=False).sum().astype(int).reset_index()


def omissions(card: Scorecard) -> dict[str, str]:
    """What could not be compared, and why."""
    rows = card.table[card.table["verdict"] == NOT_COMPARED]
    reasons = {", ".join(own["measure"].unique()): why for why, own in rows.groupby("reason")}
    return card.matching.omitted | reasons


def inclusion(card: Scorecard) -> pd.DataFrame:
    """How many units each rule removed from each side."""
    rows = []
    for side in card.matching.sides:
        units = side.recording.units[side.included]
        levels = [f"{n} {level}s" for level, n in units.filter(LEVELS).nunique().items() if n > 1]
        rows.append(
            {
                "recording": side.name,
                "units": side.n_units,
                "too few trials": int((~side.eligible).sum()),
                f"silent or under {side.min_rate:g} spikes/s": int((side.eligible & ~side.included).sum()),
                "included": len(units),
                "resampled by": ", ".join([*levels, "units"]),
            }
        )
    return pd.DataFrame(rows)


def caveats(models: Mapping[str, Recording], reference: Recording) -> list[str]:
    """What a reader must know before the verdicts."""
    found, sources = [], set(reference.source.split(", "))
    for name, model in models.items():
        fitted = [str(each) for each in model.provenance.get("fitted_to", ())]
        if sources & {Path(each).name for each in fitted}:
            data = "the very data that it is compared with"
            found.append(f"{name} was fitted to {data}, so agreement is no prediction.")
        elif data := ", ".join(fitted):
            found.append(f"{name} was fitted to {data}. If that is this data, agreement is no prediction.")
    if reference.provenance.get("simulated"):
        found.append("The reference is itself a simulation.")
    return found

"""What V4 cells do with a pair of stimuli, measured on the rates of the two cells that prefer a bar."""

from math import inf

import numpy as np
import pandas as pd

from visuomotor.analysis.conditions import untreated
from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.criteria import OURS, silenced
from visuomotor.protocols.runner.finding import Finding, once_per_recording
from visuomotor.recordings.epochs import index_at
from visuomotor.recordings.recording import Recording

PAIR_PAPER = "Reynolds, Chelazzi and Desimone 1999"
SIGNAL = "hva_column"
BARS = ("vertical", "horizontal")
# For each condition: what attention is drawn by, and to which bar.
ATTENTION = {"none": ("", "")} | {f"{bar} {by}": (by, bar) for by in ("place", "feature") for bar in BARS}
CONTRASTS = {"protocol.repeats": 1, "protocol.contrasts": (0.12, 0.135, 0.15, 0.2, 0.4, 1)}
FEF_OFF = silenced("fef_visual")


@once_per_recording
def traces(recording: Recording) -> pd.DataFrame:
    """Rates in Hz: a column a time from the bars' onset, and a row for each contrast, stimulus and attention.

    They are means over the two cells, and `preferred` and `poor` stand for the bars as each cell sees them.
    """
    if SIGNAL not in recording.signals or recording.signals[SIGNAL].values.shape[1] < len(BARS):
        raise InputError(f"It needs the signal {SIGNAL}, of all its cells in the same trials.")
    signal, trials = recording.signals[SIGNAL], untreated(recording).trials
    first, last = index_at(signal.times, trials[["start_time", "stop_time"]].to_numpy().T)
    rates = signal.values[first[:, None] + np.arange((last - first).min())]
    times = signal.times[first[0] :][: rates.shape[1]] - trials["stimulus_on_time"].iloc[0]
    unattended, cells = (trials["attention"] == "none").to_numpy(), []
    for preferred, poor in (BARS, BARS[::-1]):
        cell = rates[unattended & (trials["stimulus"] == preferred)].mean(axis=(0, 1)).argmax()
        names = trials[["stimulus", "attention"]].replace({preferred: "preferred", poor: "poor"}, regex=True)
        index = pd.MultiIndex.from_frame(pd.concat([trials["contrast"], names], axis=1))
        cells.append(pd.DataFrame(rates[:, :, cell], index, times.round(6)))
    return pd.concat(cells).groupby(level=[0, 1, 2]).mean()


def responses(recording: Recording) -> pd.DataFrame:
    """Their means in the epoch RESPONSE: a row a contrast, and a column for each stimulus and attention."""
    return traces(recording).loc[:, recording.epochs["RESPONSE"].start_offset :].mean(axis=1).unstack([1, 2])


def pair_position(recording: Recording, attention: str = "none") -> float:
    """The response to the pair, from 0 for the poor bar alone to 1 for the preferred bar alone."""
    rates = responses(recording).iloc[-1]
    low, high = rates["poor", "none"], rates["preferred", "none"]
    if high <= low:
        raise InputError("No cell prefers either bar.")
    return (rates["pair", attention] - low) / (high - low)


def pull(recording: Recording, by: str) -> float:
    """The lesser of the two shifts that attention gives the pair's response, toward the attended bar."""
    neutral = pair_position(recording)
    return min(
        pair_position(recording, f"preferred {by}") - neutral,
        neutral - pair_position(recording, f"poor {by}"),
    )


def _gain(rates: pd.DataFrame, stimulus: str) -> pd.Series:
    return rates[stimulus, "preferred place"] / rates[stimulus, "none"]


def contrast_gain(recording: Recording) -> float:
    rates = responses(recording)
    alone = rates["preferred", "none"]
    gain = _gain(rates, "preferred")
    return gain[(alone - alone.iloc[-1] / 2).abs().idxmin()] / gain.iloc[-1]


def response_gain(recording: Recording) -> float:
    rates = responses(recording)
    return _gain(rates, "pair").iloc[-1] / _gain(rates, "preferred").iloc[-1]


FINDINGS = (
    Finding(
        name="pair_between",
        claim="The response to the pair, from 0 (poor bar alone) to 1 (preferred bar alone); read "
        "as 0.05 to 0.95.",
        published="between the two",
        source=PAIR_PAPER,
        role="built-in",
        accept=(0.05, 0.95),
        measure=pair_position,
    ),
    *(
        Finding(
            name=f"pulled_by_{by}",
            claim=f"On that scale, the lesser of the pulls toward a bar whose {by} is attended; 0.05 or "
            "more.",
            published="toward the attended one",
            source=source,
            role="built-in",
            accept=(0.05, inf),
            measure=lambda run, by=by: pull(run, by),
        )
        for by, source in (("place", PAIR_PAPER), ("feature", "Chelazzi et al. 2001"))
    ),
    Finding(
        name="contrast_gain",
        claim="For a bar alone, attention's gain at half the top response over that at full "
        "contrast; over 1.05.",
        published="largest at low contrast",
        source="Reynolds, Pasternak and Desimone 2000",
        role="built-in",
        accept=(1.05, inf),
        measure=contrast_gain,
        runs=[CONTRASTS],
    ),
    Finding(
        name="response_gain",
        claim="At full contrast, attention's gain for the pair over its gain for the bar alone; over 1.05.",
        published="larger under suppression",
        source=PAIR_PAPER,
        role="built-in",
        accept=(1.05, inf),
        measure=response_gain,
    ),
    Finding(
        name="no_pull_without_fef",
        claim="With the FEF's visual cells silenced, a cued place no longer pulls the response.",
        published="no effect",
        source=OURS,
        role="control",
        accept=(-0.01, 0.01),
        measure=lambda run: pair_position(run, "preferred place") - pair_position(run, "poor place"),
        runs=[FEF_OFF],
    ),
)

"""What is known of search, and the controls that show where the model's success comes from."""

import numpy as np
import pandas as pd
from scipy import stats

from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.criteria import OURS, trial_mean
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.world.objects import PATTERNS
from visuomotor.recordings.recording import Recording

REPORT = "EYESHOTS 2011"
# The maps that each search is followed in, every MAP_PERIOD seconds. They make the array "activity".
LAYERS = {
    "HVA": "fef_visual.max_h",
    "FEF visual": "fef_visual.v",
    "FEF visuomovement": "fef.vbar",
    "FEF movement": "fef_movement.m",
}
MAP_PERIOD = 0.02

CLUTTERED = {
    "protocol.objects": PATTERNS,
    "protocol.repeats": 7,
    "protocol.desk.grain": 0.15,
    "protocol.desk.clutter": 3,
}
# Three seeds make 60 searches.
CONTROL = {"protocol.repeats": 5}
SET_SIZES = {"protocol.repeats": 5, "protocol.distractors": (1, 3, 7)}
SIMILAR = SET_SIZES | {"protocol.similarity": 0.6}
# The 99th percentile of the share of 60 searches that guessing among four objects gets right.
CHANCE = (0, float(stats.binom.ppf(0.99, 60, 1 / 4)) / 60)
SIGNIFICANT = (0, 0.01)
SMALL_DELAY = "The delay needs close distractors: with half of the target blended in, it was not significant."


def latencies(recording: Recording) -> pd.Series:
    """Seconds to each trial's saccade; NaN where there was none."""
    return recording.trials["saccade_on_time"] - recording.trials["start_time"]


correct_share = trial_mean("correct")


def _visual_cells(recording: Recording) -> np.ndarray:
    """Trials × (target, strongest distractor) × times, in the trials that show both."""
    activity = recording.arrays["activity"][:, list(LAYERS).index("FEF visual")]
    shown = np.isfinite(activity[:, :, 0]).all(axis=1)
    if not shown.any():
        raise InputError("It needs scenes with a target and distractors.")
    return activity[shown]


def distractors_at_first(recording: Recording) -> float:
    return np.mean(np.nanmax(_visual_cells(recording)[:, 1], axis=-1) > 0.05)


def distractors_at_last(recording: Recording) -> float:
    activity = _visual_cells(recording)
    last = np.isfinite(activity[:, 0]).sum(axis=-1) - 1
    target, distractor = activity[np.arange(len(last)), :, last].mean(axis=0)
    return distractor / target if target else np.nan


def _by_scene(recording: Recording) -> pd.DataFrame:
    """Latencies as scenes × numbers of distractors, for the scenes in which every search was correct."""
    trials = recording.trials.assign(latency=latencies(recording).where(recording.trials["correct"]))
    table = trials.pivot(index="scene", columns="distractors", values="latency").dropna()
    if min(table.shape) < 2:
        raise InputError("Too few searches were correct.")
    return table


def _evidence(delays: pd.Series | np.ndarray) -> float:
    return stats.ttest_1samp(delays, 0, alternative="greater", nan_policy="omit").pvalue


def delay_by_set_size(recording: Recording) -> float:
    table = _by_scene(recording)
    return _evidence(np.polyfit(table.columns, table.T, 1)[0])


def delay_by_similarity(unlike: Recording, similar: Recording) -> float:
    return _evidence((_by_scene(similar) - _by_scene(unlike)).mean(axis=1))


FINDINGS = (
    Finding(
        "found",
        "Share of searches that end on the target.",
        0.98,
        REPORT,
        "fitted",
        (0.98, 1),
        correct_share,
    ),
    Finding(
        "distractors_at_first",
        "Share of searches in which a distractor's FEF visual cells pass 5% of their ceiling; read as most.",
        "active at first",
        REPORT,
        "built-in",
        (0.5, 1),
        distractors_at_first,
    ),
    Finding(
        "distractors_at_last",
        "Their activity over the target's, just before the saccade; read as 5% or less.",
        "only the target remains",
        REPORT,
        "built-in",
        (0, 0.05),
        distractors_at_last,
    ),
    Finding(
        "found_in_clutter",
        "Share found among ten learned objects on cluttered ground; the aim is 90%.",
        "not tested",
        OURS,
        "fitted",
        (0.9, 1),
        correct_share,
        runs=[CLUTTERED],
        cause="On this ground, learning sometimes gives two objects one feature, and then the searches for "
        "one of them go astray.",
    ),
    Finding(
        "later_with_more",
        "Latency rises from 1 to 7 distractors that are 60% the target, a blend chosen after 50% had failed: "
        "one-sided p of the slope within scenes.",
        "later",
        "Cohen et al. 2009",
        "fitted",
        SIGNIFICANT,
        delay_by_set_size,
        runs=[SIMILAR],
        cause=SMALL_DELAY,
    ),
    Finding(
        "later_with_similar",
        "Latency is longer among those distractors than among unlike ones, which also failed at 50%: "
        "one-sided p, paired by scene.",
        "later",
        "Sato et al. 2001",
        "fitted",
        SIGNIFICANT,
        delay_by_similarity,
        runs=[SET_SIZES, SIMILAR],
        cause=SMALL_DELAY,
    ),
    Finding(
        "chance_without_template",
        "Share found without a template; chance is a quarter.",
        "chance",
        OURS,
        "control",
        CHANCE,
        correct_share,
        runs=[CONTROL | {"protocol.template": False}],
    ),
    Finding(
        "chance_with_shuffled_views",
        "Share found after learning from views in random order.",
        "chance",
        OURS,
        "control",
        CHANCE,
        correct_share,
        runs=[CONTROL | {"circuit.attention.learning.shuffled": True}],
        cause="Shuffled views blur the features but do not make them equal, and the templates are drawn from "
        "them by name afterwards. So one or two of the four objects can still be found.",
    ),
    Finding(
        "no_saccade_if_absent",
        "Share of searches for an absent object that end without a saccade; read as 95% or more.",
        "no saccade",
        OURS,
        "control",
        (0.95, 1),
        correct_share,
        runs=[CONTROL | {"protocol.absent": True}],
    ),
)

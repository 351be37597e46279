"""What the report found of adaptation in its own simulation, and of eye position in people and monkeys."""

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.criteria import OURS
from visuomotor.protocols.runner.finding import Finding
from visuomotor.recordings.recording import Recording

SIMULATION, EYE_POSITION = "EYESHOTS 2011, task 4.2", "EYESHOTS 2011, task 5.3"
AMPLITUDE, INWARD, OUTWARD = 11.89, 7.96, 15.73
ENDS = {INWARD: 8.79, OUTWARD: 14.92}
# The report gives one run and no spread. Its endpoints and percentages disagree by this many degrees.
TOLERANCE = 0.1
# Transfer is compared this many degrees to either side of its peak.
FLANK = 7.0
LOGARITHMIC = {"circuit.saccade-map.spacing": "logarithmic"}
MONKEY = {
    "circuit.saccade-map.gain_fields": "gaussian",
    "protocol.displaced": (INWARD,),
    "protocol.adapted_positions": (-12, -6, 0, 6, 12),
    "protocol.test_positions": (-12, -6, 0, 6, 12),
    "protocol.test_amplitudes": (),
}


def session(recording: Recording, displaced: float, position: float = 0) -> pd.DataFrame:
    trials = recording.trials
    rows = trials[(trials["displaced"] == displaced) & (trials["adapted_position"] == position)]
    if rows.empty:
        raise InputError(f"No session adapts to {displaced:g}° from an eye position of {position:g}°.")
    return rows


def course(rows: pd.DataFrame) -> pd.Series:
    """A session's landing points, by the number of the adaptation trial."""
    return rows[rows["phase"] == "adaptation"].set_index("number")["landed"]


def amplitude_of(rows: pd.DataFrame) -> float:
    return float(rows.loc[rows["phase"] == "adaptation", "amplitude"].iloc[0])


def step_of(rows: pd.DataFrame) -> float:
    """The session's step in degrees; NaN if the target stays, so that no share of it is defined."""
    return float(rows["displaced"].iloc[0] - amplitude_of(rows)) or np.nan


def adaptation(rows: pd.DataFrame) -> pd.Series:
    """The `course` as a share of the step."""
    return (course(rows) - amplitude_of(rows)) / step_of(rows)


def changes(rows: pd.DataFrame, test: str) -> pd.DataFrame:
    """A session's tests of one kind as they were before, with the change in each part of the saccade."""
    before, after = (
        rows[(rows["phase"] == phase) & (rows["test"] == test)].set_index("number")
        for phase in ("before", "after")
    )
    change = after["landed"] - before["landed"]
    upward = after["landed_elevation"] - before["landed_elevation"]
    return before.assign(change=change, upward=upward, share=change / step_of(rows))


def transfer(rows: pd.DataFrame, test: str) -> pd.Series:
    """The change of level saccades as a share of the step, by "amplitude" or by "position"."""
    tests = changes(rows, test)
    return tests[tests["elevation"] == 0].groupby(test)["share"].mean().dropna()


def _profile(recording: Recording, test: str, position: float = 0) -> pd.Series:
    profile = transfer(session(recording, INWARD, position), test)
    if len(profile) < 3:
        raise InputError(f"Transfer needs at least three tested {test}s.")
    return profile


def _mean_adaptation(recording: Recording) -> float:
    sessions = [session(recording, each) for each in (INWARD, OUTWARD)]
    return float(np.mean([adaptation(rows).mean() * abs(step_of(rows)) for rows in sessions]))


def _peak(recording: Recording) -> float:
    """The top of a parabola through the three amplitudes of greatest transfer."""
    top = _profile(recording, "amplitude").nlargest(3)
    curvature, slope, _ = np.polyfit(top.index, top, 2)
    return float(np.clip(-slope / (2 * curvature), top.index.min(), top.index.max())) if curvature else np.nan


def _asymmetry(recording: Recording) -> float:
    profile, flanks = _profile(recording, "amplitude"), _peak(recording) + np.array([-FLANK, FLANK])
    smaller, larger = profile.max() - np.interp(flanks, profile.index, profile, np.nan, np.nan)
    return larger / smaller


def _slope(recording: Recording, position: float) -> float:
    profile = _profile(recording, "position", position)
    return 100 * float(np.polyfit(profile.index, profile, 1)[0])


def _eccentric_slope(recording: Recording) -> float:
    return (_slope(recording, 10) - _slope(recording, -10)) / 2


def _peaks_in_place(recording: Recording) -> float:
    positions = recording.trials["adapted_position"].unique()
    return float(np.mean([_profile(recording, "position", each).idxmax() == each for each in positions]))


def _end(recording: Recording, displaced: float) -> float:
    return float(course(session(recording, displaced)).iloc[-1])


def summary(recording: Recording) -> dict[str, float]:
    """Means over the sessions, as shares of the step."""
    shares = pd.DataFrame(
        [adaptation(rows) for _, rows in recording.trials.groupby(list(recording.conditions))]
    ).mean()
    return {"final_share": float(shares.iloc[-1]), "mean_share": float(shares.mean())}


def _near(value: float) -> tuple[float, float]:
    return round(value - TOLERANCE, 2), round(value + TOLERANCE, 2)


# The slope that loses a tenth of the step across the 20° tested, in % of the step a degree.
FLAT = 0.5
TRADE_OFF = (
    "The published mean is higher than one exponential to the published end allows. Learning from the return "
    "saccades raises it, but also lengthens the outward end, so few settings meet both."
)

FINDINGS = (
    Finding(
        "inward_end",
        "After an inward step, trial 100 lands short (degrees).",
        ENDS[INWARD],
        SIMULATION,
        "fitted",
        _near(ENDS[INWARD]),
        lambda recording: _end(recording, INWARD),
    ),
    Finding(
        "outward_end",
        "After an outward step, trial 100 lands long (degrees).",
        ENDS[OUTWARD],
        SIMULATION,
        "fitted",
        _near(ENDS[OUTWARD]),
        lambda recording: _end(recording, OUTWARD),
        cause=TRADE_OFF,
    ),
    Finding(
        "mean_adaptation",
        "Over all trials the saccade has changed by about 54% of the step (degrees, both steps).",
        2.1,
        SIMULATION,
        "fitted",
        _near(2.1),
        _mean_adaptation,
        cause=TRADE_OFF,
    ),
    Finding(
        "logarithmic_is_faster",
        "Logarithmic spacing adapts a little faster (its mean adaptation over that of uniform spacing).",
        "slightly higher",
        SIMULATION,
        "fitted",
        (1, 1.25),
        lambda uniform, other: _mean_adaptation(other) / _mean_adaptation(uniform),
        ({}, LOGARITHMIC),
    ),
    Finding(
        "transfer_peak",
        "With uniform spacing, transfer peaks past the adapted amplitude, by less than the step (degrees).",
        "slightly further",
        SIMULATION,
        "fitted",
        (0, round(AMPLITUDE - INWARD, 2)),
        lambda recording: _peak(recording) - AMPLITUDE,
    ),
    Finding(
        "logarithmic_peak",
        "With logarithmic spacing, it peaks before that amplitude, by less than the step (degrees past it).",
        "slightly before",
        SIMULATION,
        "fitted",
        (round(INWARD - AMPLITUDE, 2), 0),
        lambda recording: _peak(recording) - AMPLITUDE,
        (LOGARITHMIC,),
    ),
    Finding(
        "transfer_asymmetry",
        "With logarithmic spacing, transfer falls more slowly toward larger saccades "
        f"(fall {FLANK:g}° above the peak over that below).",
        "less pronounced on the right",
        SIMULATION,
        "fitted",
        (0, 1),
        _asymmetry,
        (LOGARITHMIC,),
    ),
    Finding(
        "eccentric_transfer",
        "After adapting at ±10°, transfer falls toward the far side, as in people (% of the step a degree).",
        "steep",
        EYE_POSITION,
        "built-in",
        (FLAT, np.inf),
        _eccentric_slope,
    ),
    Finding(
        "central_transfer",
        "After adapting at the centre, eye position hardly matters, as in people (% of the step a degree).",
        "shallow",
        EYE_POSITION,
        "built-in",
        (-FLAT, FLAT),
        lambda recording: _slope(recording, 0),
    ),
    Finding(
        "monkey_transfer",
        "With Gaussian gain fields, transfer peaks at each adapted position, as in monkeys (share of five).",
        "Gaussian at every position",
        EYE_POSITION,
        "built-in",
        (1, 1),
        _peaks_in_place,
        (MONKEY,),
    ),
    Finding(
        "no_gain_fields",
        "Without gain fields, eye position does not matter after adapting at ±10° (% of the step a degree).",
        "none",
        OURS,
        "control",
        (-FLAT, FLAT),
        _eccentric_slope,
        ({"circuit.saccade-map.gain_fields": "none"},),
    ),
    Finding(
        "no_step",
        "If the target stays, so does the saccade (degrees of change by the last trial).",
        "none",
        OURS,
        "control",
        _near(0),
        lambda recording: _end(recording, AMPLITUDE) - AMPLITUDE,
        ({"protocol.displaced": (AMPLITUDE,), "protocol.adapted_positions": (0,)},),
    ),
)

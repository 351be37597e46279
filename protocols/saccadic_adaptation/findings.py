"""What the report found of adaptation in its own simulation, and of eye position in people and monkeys."""

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.criteria import OURS
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.saccadic_adaptation.measures import adaptation, course, session, step_of, transfer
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
        name="inward_end",
        claim="After an inward step, trial 100 lands short (degrees).",
        published=ENDS[INWARD],
        source=SIMULATION,
        role="fitted",
        accept=_near(ENDS[INWARD]),
        measure=lambda recording: _end(recording, INWARD),
    ),
    Finding(
        name="outward_end",
        claim="After an outward step, trial 100 lands long (degrees).",
        published=ENDS[OUTWARD],
        source=SIMULATION,
        role="fitted",
        accept=_near(ENDS[OUTWARD]),
        measure=lambda recording: _end(recording, OUTWARD),
        cause=TRADE_OFF,
    ),
    Finding(
        name="mean_adaptation",
        claim="Over all trials the saccade has changed by about 54% of the step (degrees, both steps).",
        published=2.1,
        source=SIMULATION,
        role="fitted",
        accept=_near(2.1),
        measure=_mean_adaptation,
        cause=TRADE_OFF,
    ),
    Finding(
        name="logarithmic_is_faster",
        claim="Logarithmic spacing adapts a little faster "
        "(its mean adaptation over that of uniform spacing).",
        published="slightly higher",
        source=SIMULATION,
        role="fitted",
        accept=(1, 1.25),
        measure=lambda uniform, other: _mean_adaptation(other) / _mean_adaptation(uniform),
        runs=({}, LOGARITHMIC),
    ),
    Finding(
        name="transfer_peak",
        claim="With uniform spacing, transfer peaks past the adapted amplitude, by less than the step "
        "(degrees).",
        published="slightly further",
        source=SIMULATION,
        role="fitted",
        accept=(0, round(AMPLITUDE - INWARD, 2)),
        measure=lambda recording: _peak(recording) - AMPLITUDE,
    ),
    Finding(
        name="logarithmic_peak",
        claim="With logarithmic spacing, it peaks before that amplitude, by less than the step "
        "(degrees past it).",
        published="slightly before",
        source=SIMULATION,
        role="fitted",
        accept=(round(INWARD - AMPLITUDE, 2), 0),
        measure=lambda recording: _peak(recording) - AMPLITUDE,
        runs=(LOGARITHMIC,),
    ),
    Finding(
        name="transfer_asymmetry",
        claim="With logarithmic spacing, transfer falls more slowly toward larger saccades "
        f"(fall {FLANK:g}° above the peak over that below).",
        published="less pronounced on the right",
        source=SIMULATION,
        role="fitted",
        accept=(0, 1),
        measure=_asymmetry,
        runs=(LOGARITHMIC,),
    ),
    Finding(
        name="eccentric_transfer",
        claim="After adapting at ±10°, transfer falls toward the far side, as in people "
        "(% of the step a degree).",
        published="steep",
        source=EYE_POSITION,
        role="built-in",
        accept=(FLAT, np.inf),
        measure=_eccentric_slope,
    ),
    Finding(
        name="central_transfer",
        claim="After adapting at the centre, eye position hardly matters, as in people "
        "(% of the step a degree).",
        published="shallow",
        source=EYE_POSITION,
        role="built-in",
        accept=(-FLAT, FLAT),
        measure=lambda recording: _slope(recording, 0),
    ),
    Finding(
        name="monkey_transfer",
        claim="With Gaussian gain fields, transfer peaks at each adapted position, as in monkeys "
        "(share of five).",
        published="Gaussian at every position",
        source=EYE_POSITION,
        role="built-in",
        accept=(1, 1),
        measure=_peaks_in_place,
        runs=(MONKEY,),
    ),
    Finding(
        name="no_gain_fields",
        claim="Without gain fields, eye position does not matter after adapting at ±10° "
        "(% of the step a degree).",
        published="none",
        source=OURS,
        role="control",
        accept=(-FLAT, FLAT),
        measure=_eccentric_slope,
        runs=({"circuit.saccade-map.gain_fields": "none"},),
    ),
    Finding(
        name="no_step",
        claim="If the target stays, so does the saccade (degrees of change by the last trial).",
        published="none",
        source=OURS,
        role="control",
        accept=_near(0),
        measure=lambda recording: _end(recording, AMPLITUDE) - AMPLITUDE,
        runs=({"protocol.displaced": (AMPLITUDE,), "protocol.adapted_positions": (0,)},),
    ),
)

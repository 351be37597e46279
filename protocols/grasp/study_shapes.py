"""Study 1 of the thesis: the hand network alone, on six shapes in four turns."""

from statistics import fmean

import pandas as pd
from scipy.special import expit

from visuomotor.analysis.shares import share_interval
from visuomotor.circuits.saam.parameters import THESIS
from visuomotor.protocols.grasp.readings import ABOVE_1, ALL, SAME_PLACE, Held, showing
from visuomotor.protocols.grasp.stimuli import STUDY_1
from visuomotor.protocols.runner.finding import Finding, once_per_recording
from visuomotor.recordings.recording import Recording

SHAPES = [showing(*STUDY_1, "long-bar")]
ABORTED = 4.0
# Table 5.2, a shape a row, from 0° to 270°.
_DURATIONS = (
    *(3.574, ABORTED, 3.574, ABORTED),
    *(0.378, 0.451, 0.867, 0.562),
    *(ABORTED, 0.311, ABORTED, 0.522),
    *(1.530, 0.530, ABORTED, 0.682),
    *(0.687, 0.452, ABORTED, 0.818),
    *(0.998, 1.532, 2.442, 1.279),
)
DURATIONS = pd.Series(_DURATIONS, STUDY_1)
THIN = ["bar-0", "bar-180", "t-shape-0", "t-shape-180"]


@once_per_recording
def _outcomes(recording: Recording) -> pd.DataFrame:
    trials = [Held(recording, name) for name in STUDY_1]
    rows = [(each.settled, each.row["sound"], each.duration, *each.size) for each in trials]
    table = pd.DataFrame(rows, STUDY_1, ["settled", "sound", "duration", "width", "height"])
    return table.assign(duration=table["duration"].where(table["settled"], ABORTED))


def _thin_against_others(durations: pd.Series) -> float:
    others = durations.drop(THIN)
    return float(durations[THIN].median() / others[others < ABORTED].median())


def _short_top_edge(run: Recording) -> float:
    trial = Held(run, "trapezium-90")
    below_top = trial.size[1] / 2 - trial.up[1:]
    return fmean((below_top > 3) == [True, False, False, True])


def _fails_where_people_turn_the_hand(run: Recording) -> float:
    table = _outcomes(run)
    chance = expit(2.469 * table["width"] / table["height"] - 2.933)
    return chance[table["settled"]].mean() - chance[~table["settled"]].mean()


FINDINGS = (
    Finding(
        name="settle",
        claim="Most of the 24 shapes settle: their share.",
        published=18 / 24,
        source=f"{THESIS}, table 5.2",
        role="fitted",
        accept=share_interval(18, 24),
        measure=lambda run: _outcomes(run)["settled"].mean(),
        runs=SHAPES,
    ),
    Finding(
        name="same_failures",
        claim="The six shapes that do not settle, the upright bar among them, fail here too: their share.",
        published=1.0,
        source=f"{THESIS}, table 5.2",
        role="fitted",
        accept=share_interval(6, 6),
        measure=lambda run: (~_outcomes(run)["settled"][DURATIONS == ABORTED]).mean(),
        runs=SHAPES,
    ),
    Finding(
        name="feasible",
        claim="Settled grasps are feasible, with the thumb below and the fingers in order: the share that "
        "passes the independent check.",
        published=1.0,
        source=f"{THESIS}, 5.2.2",
        role="fitted",
        accept=share_interval(18, 18),
        measure=lambda run: _outcomes(run).query("settled")["sound"].mean(),
        runs=SHAPES,
    ),
    Finding(
        name="centre_of_gravity",
        claim="A bar and one twice as long are held around their centre of gravity: the larger offset of the "
        "fingers' mean, in pixels.",
        published="around the centre",
        source=f"{THESIS}, 5.2.2",
        role="fitted",
        accept=(0, SAME_PLACE),
        measure=lambda run: max(Held(run, name).off_centre for name in ("bar-0", "long-bar")),
        runs=SHAPES,
    ),
    Finding(
        name="short_top_edge",
        claim="On a short top edge the index and little fingers move to the sides, and the others stay on "
        "top: the share of the four that do.",
        published=1.0,
        source=f"{THESIS}, 5.2.2",
        role="fitted",
        accept=ALL,
        measure=_short_top_edge,
        runs=SHAPES,
    ),
    Finding(
        name="thin_is_slow",
        claim="Thin objects are slow: their median duration over that of the other settled shapes.",
        published=round(_thin_against_others(DURATIONS), 2),
        source=f"{THESIS}, table 5.2",
        role="fitted",
        accept=ABOVE_1,
        measure=lambda run: _thin_against_others(_outcomes(run)["duration"]),
        runs=SHAPES,
    ),
    Finding(
        name="order_of_durations",
        claim="The 24 durations have the published order: Spearman's correlation, above its 1% level.",
        published=1.0,
        source=f"{THESIS}, table 5.2",
        role="fitted",
        accept=(0.52, 1),
        measure=lambda run: _outcomes(run)["duration"].corr(DURATIONS, method="spearman"),
        runs=SHAPES,
    ),
    Finding(
        name="fails_where_people_turn_the_hand",
        claim="The model fails where people turn their hand: their chance of a horizontal grasp on shapes "
        "that settle, less that on the rest.",
        published=0.43,
        source=f"{THESIS}, 5.3.2 and 5.4.2",
        role="fitted",
        accept=(0.24, 0.62),
        measure=_fails_where_people_turn_the_hand,
        runs=SHAPES,
    ),
)

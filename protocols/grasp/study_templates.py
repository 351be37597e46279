"""Study 2 of the thesis: templates classify a grasp, and an intention chooses among objects and parts."""

from statistics import fmean

from visuomotor.analysis.shares import share_interval
from visuomotor.circuits.saam.parameters import THESIS
from visuomotor.protocols.grasp.readings import ABOVE_1, ALL, SAME_PLACE, Held, showing
from visuomotor.protocols.grasp.stimuli import PAIRS, STUDY_1
from visuomotor.protocols.runner.finding import Finding, once_per_recording
from visuomotor.recordings.recording import Recording

_UPRIGHT = [f"{name}-{turn}" for name in ("bar", "t-shape") for turn in (90, 270)]
_UPRIGHT += [f"{name}-{turn}" for name in ("irregular", "pyramid") for turn in (0, 180)]
LEVEL = [name for name in STUDY_1 if name not in (*_UPRIGHT, "bar-180")]
CLASSES = {
    "bar-0": "small",
    "t-shape-0": "small",
    "trapezium-270": "large",
    "pyramid-270": "large",
    "pyramid-90": "circular",
    "trapezium-90": "circular",
}
LARGE_BAR, T_PYRAMID, CIRCULAR_LARGE = PAIRS[1], PAIRS[3], PAIRS[5]
BARS, JOINED = "two-bars", "bar-and-trapezium"
# A scene, an intention, and the object that fits it.
FITTING = (
    (LARGE_BAR, "small", "bar-0"),
    (LARGE_BAR, "large", "trapezium-270"),
    (T_PYRAMID, "small", "t-shape-0"),
    (T_PYRAMID, "circular", "pyramid-90"),
    (CIRCULAR_LARGE, "large", "trapezium-270"),
)
FREE = [showing(*LEVEL, *PAIRS, BARS, JOINED, templates="shapes")]
_GRIPS = ("small", "large", "circular")
INTENDED = [
    showing(LARGE_BAR, T_PYRAMID, CIRCULAR_LARGE, BARS, JOINED, templates="shapes", intentions=_GRIPS)
]


@once_per_recording
def _contests(run: Recording) -> list[tuple[Held, Held, Held]]:
    """For each pair: the scene, its winner alone and its loser alone."""
    found = []
    for pair in PAIRS:
        scene = Held(run, pair)
        winner, loser = sorted(pair.split("+"), key=lambda name: name != scene.chosen)
        found.append((scene, Held(run, winner), Held(run, loser)))
    return found


def _loser_and_third(run: Recording) -> list[tuple[float, float]]:
    """With the bar beside the large object: the activity of the loser's template, and of the third."""
    rows = {"large": Held(run, LARGE_BAR, "small").row, "small": Held(run, LARGE_BAR, "large").row}
    return [(row[f"template_{loser}"], row["template_circular"]) for loser, row in rows.items()]


def _misfit_intention(run: Recording) -> float:
    trials = [(LARGE_BAR, "circular"), (T_PYRAMID, "large"), (CIRCULAR_LARGE, "small")]
    return fmean([Held(run, *each).row["sound"] for each in trials])


def _two_bars(free: Recording, intended: Recording) -> float:
    both = {Held(free, BARS): True, Held(intended, BARS, "large"): True, Held(intended, BARS, "small"): False}
    # One bar is 64 pixels high, and both are 160.
    return float(
        fmean([trial.settled and (trial.aperture > 112) == wanted for trial, wanted in both.items()])
    )


def _intention_selects_a_part(run: Recording) -> float:
    small, circular = (Held(run, JOINED, each) for each in ("small", "circular"))
    # The trapezium is the right 160 pixels.
    border = small.size[0] / 2 - 160
    return float(
        fmean(
            [small.settled and small.right.max() < border, circular.settled and circular.right.min() > border]
        )
    )


FINDINGS = (
    Finding(
        name="classified",
        claim="A template wins for most of the 15 level shapes: their share.",
        published=13 / 15,
        source=f"{THESIS}, table 6.1",
        role="fitted",
        accept=share_interval(13, 15),
        measure=lambda run: fmean([Held(run, name).row["template"] != "none" for name in LEVEL]),
        runs=FREE,
    ),
    Finding(
        name="classes",
        claim="Bar and T are small grasps, trapezium and pyramid at 270° large, and at 90° circular: the "
        "share of the six.",
        published=1.0,
        source=f"{THESIS}, 6.2.2",
        role="fitted",
        accept=ALL,
        measure=lambda run: fmean([Held(run, name).holds(name, grip) for name, grip in CLASSES.items()]),
        runs=FREE,
    ),
    Finding(
        name="one_of_two",
        claim="Of two objects one gets all fingers, with the grasp and class that it has alone: the share of "
        "six scenes.",
        published=1.0,
        source=f"{THESIS}, 6.2.2",
        role="fitted",
        accept=ALL,
        measure=lambda run: fmean(
            [
                scene.holds(alone.row["stimulus"], alone.row["template"])
                and scene.distance_to(alone) < SAME_PLACE
                for scene, alone, _ in _contests(run)
            ]
        ),
        runs=FREE,
    ),
    Finding(
        name="large_beats_bar",
        claim="Without an intention the large object is chosen over the bar: 1 if so.",
        published=1.0,
        source=f"{THESIS}, table 6.2",
        role="fitted",
        accept=ALL,
        measure=lambda run: Held(run, LARGE_BAR).holds("trapezium-270", "large"),
        runs=FREE,
    ),
    Finding(
        name="pair_is_slower",
        claim="A pair takes longer than its winner alone: the share of six scenes.",
        published=5 / 6,
        source=f"{THESIS}, table 6.2",
        role="fitted",
        accept=share_interval(5, 6),
        measure=lambda run: fmean([scene.duration > winner.duration for scene, winner, _ in _contests(run)]),
        runs=FREE,
    ),
    Finding(
        name="faster_object_wins",
        claim="The object that is faster alone mostly wins: the share of six scenes.",
        published=4 / 6,
        source=f"{THESIS}, table 6.2",
        role="fitted",
        accept=share_interval(4, 6),
        measure=lambda run: fmean([winner.duration < loser.duration for _, winner, loser in _contests(run)]),
        runs=FREE,
    ),
    Finding(
        name="intention_selects",
        claim="An intention picks the object that fits it: the share of five trials.",
        published=1.0,
        source=f"{THESIS}, 6.2.3",
        role="fitted",
        accept=ALL,
        measure=lambda run: fmean(
            [Held(run, scene, grip).holds(name, grip) for scene, grip, name in FITTING]
        ),
        runs=INTENDED,
    ),
    Finding(
        name="intention_is_faster",
        claim="With a fitting intention a scene is faster: the smallest of five ratios of duration, without "
        "over with.",
        published="much faster",
        source=f"{THESIS}, 6.2.3",
        role="fitted",
        accept=ABOVE_1,
        measure=lambda free, intended: min(
            Held(free, scene).duration / Held(intended, scene, grip).duration for scene, grip, _ in FITTING
        ),
        runs=FREE + INTENDED,
    ),
    Finding(
        name="losing_template",
        claim="The template of the object that lost stays active: its mean activity in two trials.",
        published=0.2,
        source=f"{THESIS}, 6.2.3",
        role="fitted",
        accept=(0.15, 0.25),
        measure=lambda run: fmean([loser for loser, _ in _loser_and_third(run)]),
        runs=INTENDED,
    ),
    Finding(
        name="losing_above_third",
        claim="It stays above the template that fits neither object: the share of two trials.",
        published=1.0,
        source=f"{THESIS}, 6.2.3",
        role="fitted",
        accept=ALL,
        measure=lambda run: fmean([loser > third for loser, third in _loser_and_third(run)]),
        runs=INTENDED,
    ),
    Finding(
        name="misfit_intention",
        claim="An intention that fits neither object is overruled or bends the grasp, which is still sound: "
        "the share of three trials.",
        published=1.0,
        source=f"{THESIS}, 6.2.3",
        role="fitted",
        accept=ALL,
        measure=_misfit_intention,
        runs=INTENDED,
    ),
    Finding(
        name="large_beats_circular",
        claim="The large object is chosen over the circular one even when a circular grip is intended: 1 if "
        "so.",
        published=1.0,
        source=f"{THESIS}, 6.2.3",
        role="fitted",
        accept=ALL,
        measure=lambda run: Held(run, CIRCULAR_LARGE, "circular").chosen == "trapezium-270",
        runs=INTENDED,
    ),
    Finding(
        name="two_bars",
        claim="Two bars are held together with no or a large intention, and one alone with a small one: the "
        "share of three trials.",
        published=1.0,
        source=f"{THESIS}, 6.2.3",
        role="fitted",
        accept=ALL,
        measure=_two_bars,
        runs=FREE + INTENDED,
    ),
    Finding(
        name="intention_selects_a_part",
        claim="On a bar joined to a trapezium, a small intention takes the bar's side and a circular one the "
        "trapezium's: the share of two.",
        published=1.0,
        source=f"{THESIS}, 6.2.3",
        role="fitted",
        accept=ALL,
        measure=_intention_selects_a_part,
        runs=INTENDED,
    ),
    Finding(
        name="no_intention_takes_the_middle",
        claim="Without an intention that object, whose joint was placed to this end, is held near its centre "
        "of gravity: the offset of the fingers' mean, in pixels.",
        published="close to the centre",
        source=f"{THESIS}, 6.2.3",
        role="fitted",
        accept=(0, 2 * SAME_PLACE),
        measure=lambda run: Held(run, JOINED).off_centre,
        runs=FREE,
        cause="The hand's maps favour the trapezium's height over the bar's, so the grasp stays in the "
        "middle only where the bar joins high enough to offer the first two fingers an edge.",
    ),
)

"""Study 2 of the thesis: templates classify a grasp, and an intention chooses among objects and parts."""

from visuomotor.analysis.shares import share_interval
from visuomotor.protocols.grasp.readings import ABOVE_1, SAME_PLACE, Held, Study, showing
from visuomotor.protocols.grasp.stimuli import PAIRS, STUDY_1
from visuomotor.protocols.runner.finding import once_per_recording
from visuomotor.recordings.recording import Recording

STUDY = Study()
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


@STUDY.finding("table 6.1", FREE, 13 / 15, share_interval(13, 15))
def classified(run: Recording) -> list[bool]:
    """A template wins for most of the 15 level shapes: their share."""
    return [Held(run, name).row["template"] != "none" for name in LEVEL]


@STUDY.finding("6.2.2", FREE)
def classes(run: Recording) -> list[bool]:
    """Bar and T are small grasps, trapezium and pyramid at 270° large, and at 90° circular: the share of the
    six.
    """
    return [Held(run, name).holds(name, grip) for name, grip in CLASSES.items()]


@STUDY.finding("6.2.2", FREE)
def one_of_two(run: Recording) -> list[bool]:
    """Of two objects one gets all fingers, with the grasp and class that it has alone: the share of six
    scenes.
    """
    return [
        scene.holds(alone.row["stimulus"], alone.row["template"]) and scene.distance_to(alone) < SAME_PLACE
        for scene, alone, _ in _contests(run)
    ]


@STUDY.finding("table 6.2", FREE)
def large_beats_bar(run: Recording) -> bool:
    """Without an intention the large object is chosen over the bar: 1 if so."""
    return Held(run, LARGE_BAR).holds("trapezium-270", "large")


@STUDY.finding("table 6.2", FREE, 5 / 6, share_interval(5, 6))
def pair_is_slower(run: Recording) -> list[bool]:
    """A pair takes longer than its winner alone: the share of six scenes."""
    return [scene.duration > winner.duration for scene, winner, _ in _contests(run)]


@STUDY.finding("table 6.2", FREE, 4 / 6, share_interval(4, 6))
def faster_object_wins(run: Recording) -> list[bool]:
    """The object that is faster alone mostly wins: the share of six scenes."""
    return [winner.duration < loser.duration for _, winner, loser in _contests(run)]


@STUDY.finding("6.2.3", INTENDED)
def intention_selects(run: Recording) -> list[bool]:
    """An intention picks the object that fits it: the share of five trials."""
    return [Held(run, scene, grip).holds(name, grip) for scene, grip, name in FITTING]


@STUDY.finding("6.2.3", FREE + INTENDED, "much faster", ABOVE_1)
def intention_is_faster(free: Recording, intended: Recording) -> float:
    """With a fitting intention a scene is faster: the smallest of five ratios of duration, without over
    with.
    """
    return min(
        Held(free, scene).duration / Held(intended, scene, grip).duration for scene, grip, _ in FITTING
    )


@STUDY.finding("6.2.3", INTENDED, 0.2, (0.15, 0.25))
def losing_template(run: Recording) -> list[float]:
    """The template of the object that lost stays active: its mean activity in two trials."""
    return [loser for loser, _ in _loser_and_third(run)]


@STUDY.finding("6.2.3", INTENDED)
def losing_above_third(run: Recording) -> list[bool]:
    """It stays above the template that fits neither object: the share of two trials."""
    return [loser > third for loser, third in _loser_and_third(run)]


@STUDY.finding("6.2.3", INTENDED)
def misfit_intention(run: Recording) -> list[bool]:
    """An intention that fits neither object is overruled or bends the grasp, which is still sound: the share
    of three trials.
    """
    trials = [(LARGE_BAR, "circular"), (T_PYRAMID, "large"), (CIRCULAR_LARGE, "small")]
    return [Held(run, *each).row["sound"] for each in trials]


@STUDY.finding("6.2.3", INTENDED)
def large_beats_circular(run: Recording) -> bool:
    """The large object is chosen over the circular one even when a circular grip is intended: 1 if so."""
    return Held(run, CIRCULAR_LARGE, "circular").chosen == "trapezium-270"


@STUDY.finding("6.2.3", FREE + INTENDED)
def two_bars(free: Recording, intended: Recording) -> list[bool]:
    """Two bars are held together with no or a large intention, and one alone with a small one: the share of
    three trials.
    """
    both = {Held(free, BARS): True, Held(intended, BARS, "large"): True, Held(intended, BARS, "small"): False}
    # One bar is 64 pixels high, and both are 160.
    return [trial.settled and (trial.aperture > 112) == wanted for trial, wanted in both.items()]


@STUDY.finding("6.2.3", INTENDED)
def intention_selects_a_part(run: Recording) -> list[bool]:
    """On a bar joined to a trapezium, a small intention takes the bar's side and a circular one the
    trapezium's: the share of two.
    """
    small, circular = (Held(run, JOINED, each) for each in ("small", "circular"))
    # The trapezium is the right 160 pixels.
    border = small.size[0] / 2 - 160
    return [small.settled and small.right.max() < border, circular.settled and circular.right.min() > border]


@STUDY.finding(
    "6.2.3",
    FREE,
    "close to the centre",
    (0, 2 * SAME_PLACE),
    cause="The hand's maps favour the trapezium's height over the bar's, so the grasp stays in the middle "
    "only where the bar joins high enough to offer the first two fingers an edge.",
)
def no_intention_takes_the_middle(run: Recording) -> float:
    """Without an intention that object, whose joint was placed to this end, is held near its centre of
    gravity: the offset of the fingers' mean, in pixels.
    """
    return Held(run, JOINED).off_centre

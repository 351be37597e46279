"""The thesis's three simulation studies as findings, and checks on shapes that it did not show.

Its maps and stimuli are only pictured, and ours were drawn with its results in view, so those are fitted.
Its durations depend on those maps: only their order is tested.
"""

from dataclasses import replace

import pandas as pd

from visuomotor.protocols.grasp import study_shapes, study_templates, study_tools
from visuomotor.protocols.grasp.readings import Study, showing
from visuomotor.protocols.grasp.stimuli import RANDOM
from visuomotor.protocols.runner.finding import Finding
from visuomotor.recordings.recording import Recording

CHECKS = Study()


@CHECKS.finding(
    "5.2.2",
    [showing(RANDOM, repeats=34)],
    "a wide range of objects",
    (0.95, 1),
    "fitted",
)
def random_shapes(run: Recording) -> pd.Series:
    """Shapes that the hand can hold get a grasp that passes the independent check: the share of 34 random
    ones a seed.
    """
    return run.trials["sound"]


@CHECKS.finding(
    "6.2.2",
    [showing("bar-0+bar-0", "trapezium-0+trapezium-0", repeats=2)],
    "one object is selected",
    role="built-in",
)
def identical_objects(run: Recording) -> pd.Series:
    """Of two identical objects one is chosen: the share of four scenes with a sound grasp."""
    return run.trials["sound"]


@CHECKS.finding(
    "5.1.1",
    [showing(RANDOM, repeats=3) | {"circuit.saam.a_exc": 0}],
    "the maps are crucial",
    (0, 0),
    "control",
)
def no_anatomy(run: Recording) -> pd.Series:
    """Without the anatomical constraint there is no sound grasp: the share of three random shapes."""
    return run.trials["sound"]


def findings(is_study_1: bool) -> list[Finding]:
    """is_study_1: whether the run at hand already shows every stimulus without templates."""
    first = [replace(each, runs=({},)) if is_study_1 else each for each in study_shapes.STUDY.findings]
    return [*first, *study_templates.STUDY.findings, *study_tools.STUDY.findings, *CHECKS.findings]

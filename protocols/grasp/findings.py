"""The thesis's three simulation studies as findings, and checks on shapes that it did not show.

Its maps and stimuli are only pictured, and ours were drawn with its results in view, so those are fitted.
Its durations depend on those maps: only their order is tested.
"""

from visuomotor.circuits.saam.parameters import THESIS
from visuomotor.protocols.grasp import study_shapes, study_templates, study_tools
from visuomotor.protocols.grasp.readings import ALL, showing
from visuomotor.protocols.grasp.stimuli import RANDOM
from visuomotor.protocols.runner.criteria import trial_mean
from visuomotor.protocols.runner.finding import Finding

FINDINGS = (
    *study_shapes.FINDINGS,
    *study_templates.FINDINGS,
    *study_tools.FINDINGS,
    Finding(
        name="random_shapes",
        claim="Shapes that the hand can hold get a grasp that passes the independent check: the share of 34 "
        "random ones a seed.",
        published="a wide range of objects",
        source=f"{THESIS}, 5.2.2",
        role="fitted",
        accept=(0.95, 1),
        measure=trial_mean("sound"),
        runs=[showing(RANDOM, repeats=34)],
    ),
    Finding(
        name="identical_objects",
        claim="Of two identical objects one is chosen: the share of four scenes with a sound grasp.",
        published="one object is selected",
        source=f"{THESIS}, 6.2.2",
        role="built-in",
        accept=ALL,
        measure=trial_mean("sound"),
        runs=[showing("bar-0+bar-0", "trapezium-0+trapezium-0", repeats=2)],
    ),
    Finding(
        name="no_anatomy",
        claim="Without the anatomical constraint there is no sound grasp: the share of three random shapes.",
        published="the maps are crucial",
        source=f"{THESIS}, 5.1.1",
        role="control",
        accept=(0, 0),
        measure=trial_mean("sound"),
        runs=[showing(RANDOM, repeats=3) | {"circuit.saam.a_exc": 0}],
    ),
)

"""The preference for reachable space. Distance is the ANOVA's second factor."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from visuomotor.analysis.conditions import ratio
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.protocols.runner.cell_tuning import cells_beyond_chance, effects, tuning_surfaces
from visuomotor.protocols.runner.criteria import SOME
from visuomotor.protocols.runner.finding import Finding
from visuomotor.recordings.recording import Recording

SOURCE = "EYESHOTS 2011; Hadjidimitrakis et al. 2011"
REACHABLE, BETWEEN, FAR = slice(0, 2), slice(2, 3), slice(3, None)
BEYOND_REACH = slice(2, None)
PERMUTATIONS = 9999
# A p value depends on the number of cells, so the model is tested on as many as the monkeys were.
PUBLISHED_CELLS = {"PERISACCADIC": 132, "ALL_FIX": 193}
ENOUGH_UNITS = {"electrode.units": 700}


def distance_curves(recording: Recording, epoch: str) -> NDArray[np.float64]:
    """The cells that distance modulates × distances from near to far, each over the cell's best light."""
    curves = tuning_surfaces(recording, epoch, effects(recording, epoch).second).mean(axis=1)
    if curves.shape[1] < 4:
        raise InputError("It needs four distances or more.")
    return curves


def preferring(places: slice, recording: Recording) -> float:
    curves = distance_curves(recording, "ALL_FIX")
    return float(np.isin(curves.argmax(axis=1), np.arange(curves.shape[1])[places]).mean())


def _near_minus_far(curves: NDArray[np.float64]) -> NDArray[np.float64]:
    return curves[:, REACHABLE].mean(axis=1) - curves[:, BEYOND_REACH].mean(axis=1)


def near_is_higher(epoch: str, recording: Recording) -> float:
    """The one-sided p value of swapping near and far within cells."""
    differences = _near_minus_far(distance_curves(recording, epoch)[: PUBLISHED_CELLS[epoch]])
    signs = generator(0, "swaps").choice([-1, 1], (PERMUTATIONS, len(differences)))
    return float((1 + (signs @ differences >= differences.sum()).sum()) / (1 + PERMUTATIONS))


def far_spread(recording: Recording) -> float:
    """The range of the far lights' population activity, as a share of the range over all lights."""
    population = distance_curves(recording, "ALL_FIX").mean(axis=0)
    return float(ratio(np.ptp(population[BEYOND_REACH]), np.ptp(population)))


def version_modulates_vergence(recording: Recording) -> float:
    return cells_beyond_chance(recording, "ALL_FIX", lambda found: found.interaction)


SEEDS = 20
FINDINGS = (
    Finding(
        name="prefers_reachable",
        claim="Share of distance-tuned cells that prefer one of the two nearest lights.",
        published="60 to 75%",
        source=SOURCE,
        role="fitted",
        accept=(0.6, 0.75),
        measure=partial(preferring, REACHABLE),
        seeds=SEEDS,
    ),
    Finding(
        name="prefers_far",
        claim="Share that prefers one of the two farthest.",
        published="15 to 35%",
        source=SOURCE,
        role="fitted",
        accept=(0.15, 0.35),
        measure=partial(preferring, FAR),
        seeds=SEEDS,
    ),
    Finding(
        name="prefers_between",
        claim="Share that prefers the middle light; read as under the least published for far.",
        published="few",
        source=SOURCE,
        role="built-in",
        accept=(0, 0.15),
        measure=partial(preferring, BETWEEN),
        seeds=SEEDS,
    ),
    *(
        Finding(
            name=f"near_higher_in_{epoch}",
            claim=f"In {epoch}, {cells} tuned cells are more active for the two nearest lights: "
            "permutation p.",
            published="p < 0.05",
            source=SOURCE,
            role="fitted",
            accept=(0, 0.05),
            measure=partial(near_is_higher, epoch),
            runs=(ENOUGH_UNITS,),
            seeds=5,
        )
        for epoch, cells in PUBLISHED_CELLS.items()
    ),
    Finding(
        name="far_alike",
        claim="Range of activity over the three far lights, as a share of that over all; read as under half.",
        published="little difference",
        source=SOURCE,
        role="built-in",
        accept=(0, 0.5),
        measure=far_spread,
        cause="At the assumed distances, the three far lights still span over a quarter of the vergences.",
        seeds=SEEDS,
    ),
    Finding(
        name="version_modulates_vergence",
        claim="Cells with an interaction of distance and version, beyond the 99% limit by chance.",
        published="present",
        source=SOURCE,
        role="fitted",
        accept=SOME,
        measure=version_modulates_vergence,
        seeds=SEEDS,
    ),
)

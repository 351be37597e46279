"""What V6A cells showed under covert attention. No shares are published, so counts stand against chance."""

from math import inf

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from visuomotor.analysis.tuning import ALPHA
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.protocols.runner.cell_tuning import (
    SHUFFLES,
    Cells,
    beyond_chance,
    cells_beyond_chance,
    effects,
    epoch_responses,
)
from visuomotor.protocols.runner.criteria import OURS, SOME, silenced
from visuomotor.protocols.runner.finding import Finding
from visuomotor.recordings.recording import Recording

PAPER = "Galletti et al. 2010, as in EYESHOTS 2011"
FEF_OFF = silenced("fef_visual", "fef_visuomovement", "fef_delay", "fef_movement")
# Degrees within which attention is on a place: a fifth of the cue's distance.
ON_THE_PLACE = 3


def tuned(recording: Recording, epoch: str) -> Cells:
    return effects(recording, epoch).first


def tuned_beyond_chance(recording: Recording, epoch: str, among: Cells | bool = True) -> float:
    return cells_beyond_chance(recording, epoch, lambda found: found.first, among)


def _changes(
    recording: Recording, epoch: str, baseline: str
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each unit's sign of change (paired t test; 0 for none), and the same with epochs swapped at random."""
    found = epoch_responses(recording, epoch)
    differences = found.rate - epoch_responses(recording, baseline).rate
    rng = generator(0, "swaps", epoch)
    signs = np.zeros((found.n_units, 1 + SHUFFLES))
    for unit in range(found.n_units):
        own = differences[(found.unit == unit) & np.isfinite(differences)]
        if len(own) > 1 and np.ptp(np.abs(own)) > 0:
            swaps = np.vstack([np.ones(len(own)), rng.choice([-1, 1], (SHUFFLES, len(own)))])
            test = stats.ttest_1samp(swaps * own, 0, axis=1)
            signs[unit] = np.sign(test.statistic) * (test.pvalue < ALPHA)
    return signs[:, 0], signs[:, 1:]


def changed_beyond_chance(
    recording: Recording,
    epoch: str,
    baseline: str,
    signs: tuple[int, ...] = (-1, 1),
    among: Cells | slice = np.s_[:],
) -> float:
    return beyond_chance(*(np.isin(each[among], signs) for each in _changes(recording, epoch, baseline)))


def also_hand(intact: Recording, silenced: Recording) -> float:
    """Attention returns just as the hand moves, so the hand's own effect shows only without the FEF."""
    attending = tuned(intact, "OUTWARD")
    if not attending.any():
        raise InputError("No cell is tuned in OUTWARD.")
    return np.mean(_changes(silenced, "HAND", "DELAY")[0][attending] != 0)


FINDINGS = (
    Finding(
        name="attention_held",
        claim=f"Share of trials in which the FEF's peak is within {ON_THE_PLACE}° of the cue at the "
        "end of the "
        "delay, and of the fixation point at the change of colour.",
        published="the task",
        source=PAPER,
        role="fitted",
        accept=(1, 1),
        measure=lambda run: (
            (run.trials[["focus_from_cue", "focus_from_centre"]] <= ON_THE_PLACE).all(axis=1).mean()
        ),
    ),
    Finding(
        name="eyes_still",
        claim="The highest activity of any FEF movement cell, over the threshold of a saccade.",
        published="no saccade",
        source=PAPER,
        role="built-in",
        accept=(0, 1),
        measure=lambda run: run.trials["movement_peak"].max(),
    ),
    Finding(
        name="tuned_outward",
        claim="Cells tuned to the cue's place in OUTWARD, beyond the 99th percentile of shuffled labels.",
        published="some cells",
        source=PAPER,
        role="built-in",
        accept=SOME,
        measure=lambda run: tuned_beyond_chance(run, "OUTWARD"),
    ),
    Finding(
        name="tuned_until_target",
        claim="Those of them still tuned in DELAY, just before the target, beyond chance.",
        published="in some trials",
        source=PAPER,
        role="built-in",
        accept=SOME,
        measure=lambda run: tuned_beyond_chance(run, "DELAY", tuned(run, "OUTWARD")),
    ),
    Finding(
        name="modulated_inward",
        claim="Cells whose rate changes from DELAY to INWARD, over all cue places, beyond chance.",
        published="some cells",
        source=PAPER,
        role="built-in",
        accept=SOME,
        measure=lambda run: changed_beyond_chance(run, "INWARD", "DELAY"),
    ),
    Finding(
        name="inhibited_inward",
        claim="Cells whose rate falls from DELAY to INWARD, beyond chance.",
        published="some cells",
        source=PAPER,
        role="built-in",
        accept=SOME,
        measure=lambda run: changed_beyond_chance(run, "INWARD", "DELAY", (-1,)),
    ),
    Finding(
        name="also_hand",
        claim="Share of cells tuned in OUTWARD that differ between DELAY and HAND with the FEF "
        "silenced; read as "
        "two thirds or more.",
        published="a large majority",
        source=PAPER,
        role="fitted",
        accept=(2 / 3, 1),
        measure=also_hand,
        runs=[{}, FEF_OFF],
        seeds=5,
        cause="V6A's inputs are mixed at random, so these cells are no likelier than others to follow the "
        "hand, and that share lies close to two thirds. It rests on about 30 cells a seed, and the report "
        "gives no count from which to take an interval.",
    ),
    Finding(
        name="also_visual",
        claim="Cells tuned in OUTWARD that differ between FIX and VISUAL with the FEF silenced, "
        "beyond chance.",
        published="some cells",
        source=PAPER,
        role="built-in",
        accept=SOME,
        measure=lambda intact, silenced: changed_beyond_chance(
            silenced, "VISUAL", "FIX", among=tuned(intact, "OUTWARD")
        ),
        runs=[{}, FEF_OFF],
        cause="Only about a quarter of these 30 or so cells answer the cue's flash, a few more than the "
        "shuffled limit.",
    ),
    Finding(
        name="no_late_tuning_without_fef",
        claim="With the FEF silenced: cells tuned in OUTWARD, beyond chance.",
        published="none",
        source=OURS,
        role="control",
        accept=(-inf, 0),
        measure=lambda run: tuned_beyond_chance(run, "OUTWARD"),
        runs=[FEF_OFF],
    ),
    Finding(
        name="visual_transient_without_fef",
        claim="With the FEF silenced: cells tuned in VISUAL, beyond chance.",
        published="spared",
        source=OURS,
        role="control",
        accept=SOME,
        measure=lambda run: tuned_beyond_chance(run, "VISUAL"),
        runs=[FEF_OFF],
    ),
)

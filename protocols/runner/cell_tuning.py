"""Counts of tuned cells and their chance levels, as the V6A experiments report them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from visuomotor.analysis.anova import shuffled
from visuomotor.analysis.conditions import ratio, untreated
from visuomotor.analysis.tuning import ALPHA, Responses, responses
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.protocols.runner.finding import once_per_recording
from visuomotor.recordings.recording import Recording

SHUFFLES, VALUES_AT_A_TIME = 200, 6_000_000
Cells = NDArray[np.bool_]


class Effects(NamedTuple):
    """Which units have each effect of an ANOVA (one factor has only `first`), perhaps by shuffle too."""

    first: Cells
    second: Cells = np.array(False)
    interaction: Cells = np.array(False)

    @property
    def any(self) -> Cells:
        return self.first | self.second | self.interaction


@once_per_recording
def epoch_responses(recording: Recording, epoch: str) -> Responses:
    found = responses(untreated(recording), epoch)
    if found.n_trials.max() <= len(found.conditions):
        raise InputError("It needs two trials a condition or more.")
    return found


@once_per_recording
def p_values(recording: Recording, epoch: str) -> NDArray[np.float64]:
    return epoch_responses(recording, epoch).anova().p


def effects(recording: Recording, epoch: str, alpha: float = ALPHA) -> Effects:
    """A unit that cannot be tested, such as a silent one, counts as untuned."""
    return Effects(*(p_values(recording, epoch) < alpha))


def shuffled_rates(found: Responses, rng: np.random.Generator) -> Iterator[NDArray[np.float64]]:
    """The rates with each unit's trials shuffled, as rows × shuffles, in batches that fit in memory."""
    size = max(1, VALUES_AT_A_TIME // len(found.rate))
    for first in range(0, SHUFFLES, size):
        yield shuffled(found.rate, found.unit, min(size, SHUFFLES - first), rng)


@once_per_recording
def shuffled_effects(recording: Recording, epoch: str) -> Effects:
    found = epoch_responses(recording, epoch)
    batches = shuffled_rates(found, generator(0, "shuffles", epoch))
    return Effects(*np.concatenate([found.anova(values).p < ALPHA for values in batches], axis=-1))


def cells_beyond_chance(
    recording: Recording, epoch: str, counted: Callable[[Effects], Cells], among: Cells | bool = True
) -> float:
    """How far the count of cells exceeds its 99th percentile when this epoch's labels are shuffled."""
    by_chance = counted(shuffled_effects(recording, epoch)) & np.asarray(among)[..., None]
    return beyond_chance(counted(effects(recording, epoch)) & among, by_chance)


def beyond_chance(cells: Cells, by_chance: Cells) -> float:
    """The count of `cells`, less the 99th percentile of the counts in units × shuffles."""
    return float(cells.sum() - np.quantile(by_chance.sum(axis=0), 0.99, method="higher"))


def tuning_surfaces(recording: Recording, epoch: str, cells: Cells) -> NDArray[np.float64]:
    """Those cells' mean rates over their best, as cells × first factor × second; levels rise."""
    found = epoch_responses(recording, epoch)
    if cells.sum() < 2:
        raise InputError(f"Fewer than two cells are modulated in {epoch}.")
    means, shape = found.means()[cells], found.conditions.table.nunique().tolist()
    if np.prod(shape) != means.shape[1]:
        raise InputError("Some combinations of the conditions have no trials.")
    return ratio(means, means.max(axis=1, keepdims=True)).reshape(-1, *shape)

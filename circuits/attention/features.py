"""From V1 to HVA: kernels that all places share, learned without labels by a trace rule (Földiák 1991)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from pydantic import field_validator
from scipy import ndimage

from visuomotor.circuits.vision.v1 import ORIENTATIONS, PHASE_SHIFTS, V1, Floats32
from visuomotor.core.errors import InputError
from visuomotor.core.parameters import Parameters, param

# Pixels along one side of a place, which is one cell of each map.
PLACE = 4
EARLY_VISION = V1()
CHANNELS = len(EARLY_VISION.frequencies) * len(ORIENTATIONS) * len(PHASE_SHIFTS)
SEMISATURATION = 0.03
NOISE_SHARE = 0.3
RIVALS_BELOW = 0.5
_CELLS_AT_A_TIME = 40_000


class Learning(Parameters):
    features: int | None = param(
        None, "Features learned; unset for 2 to 4 an object, at least 10", range=(1, 100)
    )
    patch: int = param(11, "Side of a feature's kernel, in places of 4 pixels; odd", range=(1, 21))
    runs: int = param(4, "Sequences of views of each object", range=(1, 20))
    run_length: int = param(10, "Views in a sequence", range=(2, 20))
    passes: int = param(5, "Times that every sequence is shown", range=(0, 100))
    rate: float = param(0.05, "Step of a kernel toward a view", range=(0, 1))
    shuffled: bool = param(False, "Control: deal the views out to the sequences at random", source="setting")

    @field_validator("patch")
    @classmethod
    def _has_a_centre(cls, patch: int) -> int:
        if patch % 2 == 0:
            raise ValueError("it must be odd")
        return patch


def channels(left: ArrayLike, right: ArrayLike, *, inner: bool = False) -> Floats32:
    """Channels × rows × columns of places: V1's amplitudes, normalised, less each phase shift's mean."""
    cells = EARLY_VISION.energy(left, right, PLACE, inner=inner)
    cells /= cells.mean(axis=(0, 1, 2)) + SEMISATURATION**2
    np.sqrt(cells, out=cells)
    cells -= cells.mean(axis=(0, 1))
    return cells.reshape(CHANNELS, *cells.shape[-2:])


@dataclass(frozen=True, eq=False)
class Features:
    """kernels: features × channels × patch × patch, each of length 1.

    noise: the length of patch below which a match counts for little.
    typical: each feature's mean match with the views that it won, and 0 if it won none.
    rivals: features × features, 1 for those that answer different views and so suppress each other.
    """

    kernels: Floats32
    noise: float
    typical: Floats32
    rivals: Floats32

    def __len__(self) -> int:
        return len(self.kernels)

    def match(self, maps: Floats32) -> Floats32:
        """Features × rows × columns: each kernel's normalised correlation with the `channels` there."""
        side = self.kernels.shape[-1]
        _, rows, columns = maps.shape
        taps = self.kernels.transpose(2, 3, 0, 1).reshape(-1, CHANNELS)
        # Every place gives its share to the places around it. A matrix product beats the FFT at this depth.
        sums = np.zeros((len(self), rows + side - 1, columns + side - 1), np.float32)
        strip = max(1, _CELLS_AT_A_TIME // (len(self) * columns))
        for top in range(0, rows, strip):
            part = maps[:, top : top + strip]
            shares = (taps @ part.reshape(CHANNELS, -1)).reshape(side, side, len(self), *part.shape[1:])
            for down, across in np.ndindex(side, side):
                target = sums[:, top + down :, across:][:, : part.shape[1], :columns]
                target += shares[-1 - down, -1 - across]
        power = side**2 * ndimage.uniform_filter(np.einsum("cyx,cyx->yx", maps, maps), side, mode="constant")
        return sums[:, side // 2 :, side // 2 :][:, :rows, :columns] / np.sqrt(power + self.noise**2)

    def relative(self, match: Floats32) -> Floats32:
        """Matches, with the features on the first axis, as shares of the typical ones."""
        return (match.T / np.where(self.typical > 0, self.typical, np.inf)).T

    def drive(self, left: ArrayLike, right: ArrayLike, threshold: float) -> Floats32:
        """HVA's input for a stereo pair, 0 to 1, as features × rows × columns, padded to even sizes."""
        drive = (self.relative(self.match(channels(left, right))) - threshold) / (1 - threshold)
        return np.pad(drive.clip(0, 1), [(0, 0), *((0, side % 2) for side in drive.shape[1:])])


def learn(
    sequences: Floats32, count: int, learning: Learning, rng: np.random.Generator
) -> tuple[Features, Floats32]:
    """`count` features from patches of `channels`, as sequences × views × channels × patch × patch.

    Also returns their matches, as features × sequences × views.
    """
    patches = sequences.reshape(-1, sequences[0, 0].size)
    lengths = np.linalg.norm(patches, axis=1)
    if lengths.max() < 1e-2:
        raise InputError("The objects have no contrast against the ground, so there is nothing to learn.")
    views = patches / np.maximum(lengths, 1e-6)[:, None]
    order = rng.permutation(len(views)) if learning.shuffled else np.arange(len(views))

    chosen, likeness = [rng.integers(len(views))], np.full(len(views), -np.inf)
    while len(chosen) < count:
        likeness = np.maximum(likeness, views @ views[chosen[-1]])
        chosen.append(likeness.argmin())
    kernels = views[chosen]
    for _ in range(learning.passes):
        for sequence in rng.permutation(order.reshape(sequences.shape[:2])):
            trace = None
            for view in views[sequence]:
                winner = (kernels @ view).argmax()
                if trace is not None:
                    kernels[trace] += learning.rate * (view - kernels[trace])
                    kernels[trace] /= np.linalg.norm(kernels[trace])
                trace = winner

    noise = NOISE_SHARE * float(lengths.mean())
    match = kernels @ patches.T / np.hypot(lengths, noise)
    won = match.argmax(axis=0) == np.arange(len(kernels))[:, None]
    typical = (match * won).sum(axis=1) / np.maximum(won.sum(axis=1), 1).astype(np.float32)
    with np.errstate(invalid="ignore", divide="ignore"):
        rivals = np.atleast_2d(np.corrcoef(match) < RIVALS_BELOW).astype(np.float32)
    features = Features(kernels.reshape(-1, *sequences.shape[2:]), noise, typical, rivals)
    return features, match.reshape(-1, *sequences.shape[:2])

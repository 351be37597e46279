"""Checks that the neurons which were left out of a run would have stayed silent.

They feel the simulated ones but, while silent, do not act on them. Their potential is then linear in the
simulated activity, so it can be bounded after the run.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import maximum_filter

from visuomotor.circuits.saam.anatomy import FINGERS, PairMaps
from visuomotor.circuits.saam.descent import Descent, Floats, silent_below
from visuomotor.circuits.saam.parameters import SAAMParameters


def _reach(maps: PairMaps) -> NDArray[np.intp]:
    """The largest offset that they span, in rows and columns."""
    return np.maximum(-maps.corner, maps.corner + maps.weights.shape[1:] - 1)


class _Blocks:
    """The fields in squares of a few pixels, each with the strongest input and weights of its pixels."""

    def __init__(
        self,
        p: SAAMParameters,
        descent: Descent,
        maps: Sequence[PairMaps],
        inputs: Sequence[NDArray[np.float32]],
    ) -> None:
        self.p, self.descent, self.maps, self.inputs = p, descent, maps, inputs
        self.side = max(1, round(4 * p.hand_size))
        self.shape = tuple(-(-length // self.side) for length in inputs[0].shape)

    def _largest(self, values: NDArray[Any]) -> NDArray[Any]:
        for axis in (0, 1):
            values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], self.side), axis)
        return values

    @cached_property
    def drive(self) -> Floats:
        """Minus infinity where every neuron of a block was simulated."""
        drives = []
        for finger, (seen, weight) in enumerate(zip(self.inputs, self.p.input_weights, strict=True)):
            left_out = seen.copy()
            left_out[tuple(self.descent.pixels[self.descent.field == finger].T)] = -np.inf
            drives.append(self.p.a_inp * weight * self._largest(left_out))
        return np.array(drives)

    @cached_property
    def padded(self) -> tuple[int, ...]:
        """A size at which no map wraps around."""
        reach = np.max([_reach(each) for each in self.maps], axis=0) // self.side + 1
        return tuple(
            fft.next_fast_len(int(length), real=True) for length in reach + np.maximum(self.shape, reach + 1)
        )

    @cached_property
    def spectra(self) -> list[NDArray[np.complex64]]:
        """Of each pair's maps, with the strongest weight between any two pixels of two blocks."""
        spectra = []
        for each in self.maps:
            blocks = _reach(each) // self.side + 1
            before = blocks * self.side + each.corner
            after = 2 * blocks * self.side + 1 - before - each.weights.shape[1:]
            centred = np.pad(each.weights.astype(np.float32), [(0, 0), *zip(before, after, strict=True)])
            widest = maximum_filter(centred, 2 * self.side - 1, axes=(1, 2))[:, :: self.side, :: self.side]
            kernel = np.pad(widest, [(0, 0), *((0, spare) for spare in self.padded - 2 * blocks - 1)])
            spectra.append(fft.rfft2(np.roll(kernel, -blocks, (1, 2))))
        return spectra

    def excitation(self, traces: Floats) -> NDArray[np.float32]:
        """The most that a block's neurons get from activity that is given as maps × neurons."""
        activity = np.zeros((len(FINGERS), len(traces), *self.shape), np.float32)
        rows, columns = self.descent.pixels.T // self.side
        np.add.at(activity, (self.descent.field, np.arange(len(traces))[:, None], rows, columns), traces)
        sent = fft.rfft2(activity, self.padded)
        total = np.zeros_like(sent[:, 0])
        for each, spectrum in zip(self.maps, self.spectra, strict=True):
            total[each.second] += (spectrum * sent[each.first]).sum(axis=0)
            total[each.first] += (spectrum.conj() * sent[each.second]).sum(axis=0)
        return 2 * self.p.a_exc * fft.irfft2(total, self.padded)[:, : self.shape[0], : self.shape[1]]

    def pixels(self, chosen: NDArray[np.bool_]) -> list[NDArray[np.bool_]]:
        rows, columns = (np.arange(length) // self.side for length in self.inputs[0].shape)
        return [each[np.ix_(rows, columns)] for each in chosen]


def could_fire(
    p: SAAMParameters,
    descent: Descent,
    maps: Sequence[PairMaps],
    inputs: Sequence[NDArray[np.float32]],
    strongest_left_out: Floats,
) -> list[NDArray[np.bool_]] | None:
    """Each field's pixels that come near threshold at the first frame where any does, or None.

    `inputs` is the most that each pixel gets, as an I, and `strongest_left_out` the most in each field.
    One number a field bounds them all, as if every partner were at the peak of its map. Only where that
    is not enough is the bound worked out block by block.
    """
    limit = silent_below(p)
    blocks = _Blocks(p, descent, maps, inputs)
    peaks = np.zeros((len(maps[0].weights), len(FINGERS), len(FINGERS)))
    for each in maps:
        peaks[:, each.first, each.second] = peaks[:, each.second, each.first] = each.weights.max(axis=(1, 2))
    strongest_drive = p.a_inp * np.array(p.input_weights) * strongest_left_out

    traces = np.zeros((len(peaks), len(descent.field)))
    gathered = np.zeros(len(FINGERS))
    steps = descent.frame_steps
    for frame in range(1, len(steps)):
        before, now = steps[frame - 1 : frame + 1]
        kept = np.exp((descent.times[before] - descent.times[now]) / p.tau)
        # Between two frames, the larger of their values stands in.
        activity = descent.frames[frame - 1 : frame + 1].max(axis=0)
        weights = descent.weights[before : now + 1].max(axis=0)
        traces = kept * traces + (1 - kept) * np.outer(weights, activity)
        most = 2 * p.a_exc * np.tensordot(weights, peaks, 1) @ np.bincount(descent.field, activity)
        gathered = kept * gathered + (1 - kept) * (most + strongest_drive)
        rest = descent.rest[now - 1]
        if (rest + gathered >= limit).any():
            by_block = blocks.excitation(traces) - np.expm1(-descent.times[now] / p.tau) * blocks.drive
            near = rest[:, None, None] + by_block >= limit
            if near.any():
                return blocks.pixels(near)
            gathered = by_block.max(axis=(1, 2)).clip(min=0)
    return None

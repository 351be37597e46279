"""The binocular energy model of V1 (Ohzawa, DeAngelis and Freeman 1990), with phase shifts.

It has no dynamics: a stereo pair goes in and the complex cells' responses come out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from visuomotor.core.errors import InputError

Floats32 = NDArray[np.float32]

# The direction across each filter's stripes, from the image's rightward axis toward its downward one.
ORIENTATIONS = np.arange(8) * np.pi / 8
PHASE_SHIFTS = np.arange(-3, 4) * np.pi / 4
LEAST_SIDE = 16
MOST_PIXELS = 16_000_000


def check_image_size(rows: int, columns: int, least_side: int = LEAST_SIDE) -> None:
    size = f"{columns} × {rows} pixels"
    if min(rows, columns) < least_side:
        raise InputError(f"The image is too small: {size}, and each side needs {least_side}.")
    if rows * columns > MOST_PIXELS:
        raise InputError(f"The image is too large: {size}, and the limit is {MOST_PIXELS:,}.")


def stereo_pair(left: ArrayLike, right: ArrayLike, least_side: int = LEAST_SIDE) -> Floats32:
    """Both eyes' grey images, checked, as eyes × rows × columns."""
    shapes = np.shape(left), np.shape(right)
    if any(len(shape) != 2 for shape in shapes):
        raise InputError(f"Each eye takes a grey image of rows × columns, not {shapes[0]} and {shapes[1]}.")
    if shapes[0] != shapes[1]:
        sizes = " and ".join(f"{columns} × {rows}" for rows, columns in shapes)
        raise InputError(f"The two eyes' images differ in size: {sizes} pixels.")
    check_image_size(shapes[0][0], shapes[0][1], least_side)
    pair = np.array([left, right], dtype=np.float32)
    if not np.isfinite(pair).all():
        raise InputError("The images hold values that are not finite.")
    return pair


@dataclass(frozen=True)
class V1:
    """frequencies: cycles a pixel. width: the envelope's sd, in periods. reach: the filter's radius, in sd.

    A cell with phase shift ψ gives |Q_left + exp(iψ) Q_right|². It prefers the disparity d (a feature's place
    in the left image minus that in the right) for which 2πf d·n = -ψ, with n across its stripes.
    """

    frequencies: tuple[float, ...] = (1 / 4, 1 / 8, 1 / 16)
    width: float = 0.5
    reach: float = 2.5

    def radius(self, frequency: float) -> int:
        return ceil(self.reach * self.width / frequency)

    @property
    def margin(self) -> int:
        """The radius of the largest filter."""
        return self.radius(min(self.frequencies))

    def energy(self, left: ArrayLike, right: ArrayLike, pool: int = 1, *, inner: bool = False) -> Floats32:
        """Frequencies × orientations × phase shifts × rows × columns, averaged over `pool` × `pool` pixels.

        Images are mirrored at their edges. With `inner` they are not, and `margin` pixels a side are lost.
        """
        pair = stereo_pair(left, right, max(LEAST_SIDE, pool + 2 * self.margin * inner))
        rows, columns = ((side - 2 * self.margin * inner) // pool for side in pair.shape[1:])
        shape = (len(self.frequencies), len(ORIENTATIONS), len(PHASE_SHIFTS), rows, columns)
        energy = np.empty(shape, np.float32)
        for cells, moments in zip(energy.reshape(-1, *shape[2:]), self.moments(pair, inner), strict=True):
            shifted_energies(block_mean(moments, pool), out=cells)
        return energy

    def moments(self, pair: Floats32, inner: bool = False) -> Iterator[Floats32]:
        """For each frequency and orientation, three maps from which every phase shift follows linearly.

        They are |Q_left|² + |Q_right|², and the real and imaginary part of Q_left conj(Q_right).
        """
        for eyes in self.simple_cells(pair, inner):
            moments = np.empty((3, *eyes.shape[1:]), np.float32)
            np.square(np.abs(eyes, out=moments[:2]), out=moments[:2])
            moments[0] += moments[1]
            left, across = eyes
            np.multiply(left, np.conjugate(across, out=across), out=across)
            moments[1], moments[2] = across.real, across.imag
            yield moments

    def simple_cells(self, pair: Floats32, inner: bool = False) -> Iterator[NDArray[np.complex64]]:
        """For each frequency and orientation, Q: both images convolved with a complex Gabor of mean zero."""
        margin = self.margin
        if not inner:
            pair = np.pad(pair, ((0, 0), (margin, margin), (margin, margin)), mode="symmetric")
        _, rows, columns = pair.shape
        size = fft.next_fast_len(rows, real=True), fft.next_fast_len(columns, real=True)
        spectra = fft.fft2(pair - pair.mean(), size)
        for frequency in self.frequencies:
            offsets = np.arange(-self.radius(frequency), self.radius(frequency) + 1)
            envelope = np.exp(-0.5 * (offsets * frequency / self.width) ** 2)
            # Envelope and carrier are both separable, so a filter's spectrum is a product of two short ones.
            down, across = (
                _spectra(envelope / envelope.sum(), offsets, frequency * np.r_[0, part(ORIENTATIONS)], length)
                for part, length in zip((np.sin, np.cos), size, strict=True)
            )
            for each in range(1, len(ORIENTATIONS) + 1):
                mean = down[each, 0] * across[each, 0]
                gabor = np.column_stack([down[each], -mean * down[0]]) @ across[[each, 0]]
                filtered = fft.ifft2(spectra * gabor, overwrite_x=True)
                yield filtered[:, margin : rows - margin, margin : columns - margin]


def _spectra(envelope: NDArray[Any], offsets: NDArray[Any], carriers: NDArray[Any], length: int) -> Floats32:
    """Carriers × frequencies. They are real, because the envelope is even."""
    taps = np.zeros((len(carriers), length), complex)
    taps[:, offsets] = envelope * np.exp(2j * np.pi * carriers[:, None] * offsets)
    return fft.fft(taps).real.astype(np.float32)


_FROM_MOMENTS = np.array([[1, 2 * np.cos(shift), 2 * np.sin(shift)] for shift in PHASE_SHIFTS], np.float32)


def shifted_energies(moments: Floats32, out: Floats32 | None = None) -> Floats32:
    """The energy at each phase shift, from `V1.moments` or any average of them."""
    out = np.empty((len(PHASE_SHIFTS), *moments.shape[1:]), np.float32) if out is None else out
    np.matmul(_FROM_MOMENTS, moments.reshape(3, -1), out=out.reshape(len(out), -1))
    # Rounding can leave a silent cell just below zero.
    return np.abs(out, out=out)


def block_mean(maps: Floats32, size: int) -> Floats32:
    """The mean of each `size` × `size` block of the last two axes. Incomplete blocks are dropped."""
    if size == 1:
        return maps
    *stack, rows, columns = maps.shape
    whole = maps[..., : rows - rows % size, : columns - columns % size]
    strips = whole.reshape(*stack, rows // size, size, -1).sum(axis=-2)
    means = strips.reshape(-1, size) @ np.full(size, size**-2, np.float32)
    return means.reshape(*stack, rows // size, columns // size)

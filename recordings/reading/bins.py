"""From counts or rates in bins to spikes, each in the middle of its bin."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.reading.building import check_spike_count
from visuomotor.recordings.reading.source import Source

# Rates are often saved with few digits.
_ROUNDING = 0.02
# Fewer filled bins than this may share a factor by chance.
_ENOUGH_BINS = 20


class Bins(NamedTuple):
    """In seconds. `listed` is their number, where the file lists their times."""

    start: float
    width: float
    listed: int | None = None


def bins_of(source: Source, times: NDArray[Any] | None = None) -> Bins:
    """From the mapping, or from the `times` that `bin_starts` or `bin_centres` point to."""
    mapping, width = source.map, source.map.bin_width
    if times is not None:
        if mapping.first_bin is not None:
            raise InputError("In the mapping, give first_bin or the times of the bins, not both.")
        times = times.astype(float) / source.spike_ticks(what="the times of its bins")
        step = float(f"{(times[-1] - times[0]) / (len(times) - 1):.6g}") if len(times) > 1 else width
        if step is not None and not (step > 0 and np.allclose(np.diff(times), step, rtol=0.02, atol=0)):
            raise InputError(f"{source.path.name}: the times of its bins do not rise in equal steps.")
        if width and step and not np.isclose(width, step, rtol=1e-3, atol=0):
            raise InputError(
                f"{source.path.name}: its bins are {step:g} s apart, but bin_width is {width:g} s. "
                "Check the time unit. Bins that overlap or leave gaps cannot be read as spikes."
            )
        width = width or step
    if width is None:
        raise source.needs("nothing says how wide its bins are", 'bin_width = "1 ms"')
    if times is None:
        return Bins(mapping.first_bin or 0.0, width)
    return Bins(times[0] - (width / 2 if mapping.variables.bin_centres else 0), width, len(times))


def binned_spikes(matrices: Sequence[Any], bins: Bins, source: Source) -> tuple[NDArray[Any], Times, Times]:
    """For matrices of rows × bins, one below the other: each spike's row and time, and each row's span.

    NaN at either end of a row shortens its span. A row of NaN was not recorded, and its span is NaN.
    """
    rows, columns, values = [np.empty(0, np.int32)], [np.empty(0, np.int32)], [np.empty(0)]
    spans, passed = [np.empty((0, 2))], 0
    for matrix in matrices:
        if bins.listed not in (None, matrix.shape[1]):
            raise InputError(
                f"{source.path.name} lists {bins.listed:,} times of bins, but "
                f"{source.map.variables.spikes} has {matrix.shape[1]:,} bins. Check the order of its axes."
            )
        spans.append(_known_bins(matrix, source))
        if isinstance(matrix, np.ndarray):
            # Going through the numbers in the order of memory is several times quicker.
            order: Any = "F" if matrix.flags.f_contiguous else "C"
            row, column = np.unravel_index(np.flatnonzero(matrix.ravel(order) != 0), matrix.shape, order)
            value = matrix[row, column].astype(float)
        else:
            row, column, value = sparse.find(matrix.astype(float))
        known = ~np.isnan(value)
        rows.append((row[known] + passed).astype(np.int32))
        columns.append(column[known].astype(np.int32))
        values.append(value[known])
        passed += matrix.shape[0]
    counts = _counts(np.concatenate(values), bins, source)
    times = bins.start + (np.concatenate(columns).repeat(counts) + 0.5) * bins.width
    return np.concatenate(rows).repeat(counts), times, bins.start + np.concatenate(spans) * bins.width


def _known_bins(matrix: Any, source: Source) -> Times:
    spans = np.tile([0.0, matrix.shape[1]], (matrix.shape[0], 1))
    if matrix.dtype.kind != "f":
        return spans
    if not isinstance(matrix, np.ndarray):
        if not np.isnan(matrix.data).any():
            return spans
        matrix = matrix.toarray()
    known = ~np.isnan(matrix)
    if known.all():
        return spans
    spans[:, 0], spans[:, 1] = known.argmax(axis=1), matrix.shape[1] - known[:, ::-1].argmax(axis=1)
    spans[~known.any(axis=1)] = np.nan
    source.notes.append("Some bins are empty or NaN, and count as not recorded.")
    if (holed := np.diff(spans)[:, 0] > known.sum(axis=1)).any():
        raise InputError(
            f"{source.path.name}: row {holed.argmax() + 1} of {source.map.variables.spikes} has an empty "
            "or NaN bin between others. Write 0 where there was no spike."
        )
    return spans


def _counts(values: Times, bins: Bins, source: Source) -> NDArray[np.intp]:
    path, are_rates = source.map.variables.spikes, bool(source.map.variables.spike_rates)
    as_rates = ("[variables]", f'spike_rates = "{path}"   # in place of spike_counts')

    def are_whole(counts: Times, tolerance: float) -> bool:
        return bool(
            ((counts > 0.5) & np.isfinite(counts)).all() and (abs(counts - counts.round()) <= tolerance).all()
        )

    counts = values * bins.width if are_rates else values
    if not are_whole(counts, _ROUNDING if are_rates else 1e-6):
        if not are_rates and are_whole(values * bins.width, _ROUNDING):
            raise source.needs(
                f"{path} holds values that are not spike counts, and seem to be rates", *as_rates
            )
        raise InputError(
            f"{source.path.name}: {path} holds values that are not spike counts"
            f"{f' in bins of {bins.width:g} s' if are_rates else ''}. Smoothed, averaged or normalised rates "
            "cannot be read as spikes."
        )
    check_spike_count(counts.sum(), source)
    whole = counts.round().astype(np.intp)
    factor = np.gcd.reduce(whole) if len(whole) >= _ENOUGH_BINS else 1
    if factor > 1 and (whole.max() > factor or np.isclose(factor * bins.width, 1)):
        source.doubts(
            "counts",
            f"all counts in {path} are multiples of {factor}, so they may be rates or of other bins",
            *(['bin_width = "1 ms"'] if are_rates else as_rates),
        )
    return whole

"""Spectra of signals, and how spikes lock to their phase."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.analysis.conditions import ratio
from visuomotor.analysis.rates import per_unit, spans_to_indices
from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.epochs import Epoch, index_at
from visuomotor.recordings.recording import Recording, Signal

BANDS = {"theta": (4.0, 8.0), "alpha": (8.0, 13.0), "beta": (13.0, 30.0), "gamma": (30.0, 80.0)}
MIN_SPIKES = 50


def _signal(recording: Recording, name: str) -> Signal:
    if name not in recording.signals:
        raise unknown("signal", name, recording.signals)
    return recording.signals[name]


def _stretches(recording: Recording, signal: Signal, usable: NDArray, epoch: str | Epoch | None) -> NDArray:
    """Runs of usable samples without a gap, inside the epoch if there is one, as pairs of first and end."""
    if epoch is not None:
        start, stop = recording.epoch(epoch).bounds(recording.trials)
        first, last = index_at(signal.times, [start[stop > start], stop[stop > start]])
        inside = np.zeros_like(usable)
        inside[spans_to_indices(first, last)[0]] = True
        usable = usable & inside
    joined = usable[:-1] & usable[1:] & (np.diff(signal.times) < 1.5 / signal.rate)
    opens, closes = usable & np.r_[True, ~joined], usable & np.r_[~joined, True]
    return np.column_stack([np.flatnonzero(opens), np.flatnonzero(closes) + 1])


def spectrum(
    recording: Recording, signal: str, epoch: str | Epoch | None = None, segment: float = 0.5
) -> pd.DataFrame:
    """Welch's power density, in the signal's unit squared per hertz, as frequencies × channels.

    Segments (Hann, half overlapping) never span a gap. They shrink to the median stretch if that is shorter.
    """
    from scipy.signal import welch

    found = _signal(recording, signal)
    stretches = _stretches(recording, found, np.isfinite(found.values).all(axis=1), epoch)
    lengths = stretches[:, 1] - stretches[:, 0]
    size = int(min(round(segment * found.rate), np.median(lengths))) if len(lengths) else 0
    if size < 8:
        raise InputError(f"The signal '{signal}' has no stretch of eight samples or more there.")
    total, segments = 0.0, 0
    for first, last in stretches[lengths >= size]:
        frequencies, power = welch(found.values[first:last].astype(float), found.rate, nperseg=size, axis=0)
        n = (last - first - size) // (size - size // 2) + 1
        total, segments = total + n * power, segments + n
    return pd.DataFrame(total / segments, pd.Index(frequencies, name="frequency"), list(found.channels))


def spike_field_locking(
    recording: Recording,
    signal: str,
    band: tuple[float, float] = BANDS["beta"],
    channel: int = 0,
    epoch: str | Epoch | None = None,
) -> pd.DataFrame:
    """Each unit's pairwise phase consistency (`ppc`; Vinck et al. 2010) with a band of one channel.

    `phase` is the mean in radians, 0 at the peaks, and `p` is Rayleigh's, which takes spikes as independent.
    Spikes within two cycles of a gap are left out, and fewer than 50 give NaN.
    """
    from scipy.signal import butter, hilbert, sosfiltfilt

    found = _signal(recording, signal)
    if not 0 < band[0] < band[1] < found.rate / 2:
        raise InputError(f"A band of '{signal}' must lie between 0 and {found.rate / 2:g} Hz.")
    if not 0 <= channel < len(found.channels):
        raise InputError(f"The channels of '{signal}' are numbered 0 to {len(found.channels) - 1}.")
    values, edge = found.values[:, channel].astype(float), int(np.ceil(2 * found.rate / band[0]))
    sections, phase = butter(3, band, "bandpass", fs=found.rate, output="sos"), np.full(len(values), np.nan)
    for first, last in _stretches(recording, found, np.isfinite(values), None):
        if last - first > 2 * edge + 1 and np.ptp(values[first:last]) > 0:
            analytic = hilbert(sosfiltfilt(sections, values[first:last], padlen=edge))
            phase[first + edge : last - edge] = np.unwrap(np.angle(analytic))[edge:-edge]
    usable = _stretches(recording, found, np.isfinite(phase), epoch)
    if len(usable) == 0:
        raise InputError(
            f"The signal '{signal}' has no varying stretch of four cycles at {band[0]:g} Hz there."
        )
    spans = [found.times[usable[:, 0]], found.times[usable[:, 1] - 1]]
    n, resultant = np.zeros(len(recording.units)), np.zeros(len(recording.units), dtype=complex)
    for unit in range(len(n)):
        spikes = recording.spikes(unit)[spans_to_indices(*index_at(recording.spikes(unit), spans))[0]]
        angles = np.interp(spikes, found.times, phase)
        angles = angles[np.isfinite(angles)]
        n[unit], resultant[unit] = len(angles), np.exp(1j * angles).sum()
    squared = np.where(n >= MIN_SPIKES, np.abs(resultant) ** 2, np.nan)
    mean_phase = np.where(n >= MIN_SPIKES, np.angle(resultant), np.nan)
    ppc, p = ratio(squared - n, n * (n - 1)), np.exp(np.sqrt(1 + 4 * n + 4 * (n**2 - squared)) - (1 + 2 * n))
    return per_unit(recording, {"n_spikes": n.astype(int), "ppc": ppc, "phase": mean_phase, "p": p})

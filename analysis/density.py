"""Spike density: Elephant's rate estimate, over the time in which each unit was being recorded."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.analysis import rates
from visuomotor.analysis.conditions import By, cells_of, conditions_of, ratio
from visuomotor.analysis.rates import align, recorded_part, shifted_spikes
from visuomotor.recordings.epochs import TIME_TOLERANCE, Epoch
from visuomotor.recordings.recording import Recording

SIGMA = 0.04
# Elephant cuts its kernel at five sigmas, so the window is padded by that many steps, and cropped later.
_STEPS_A_SIGMA, _PAD = 4, 20


def _smoothed(times: NDArray, steps: int, sigma: float) -> NDArray[np.float64]:
    import neo
    from elephant.kernels import GaussianKernel
    from elephant.statistics import instantaneous_rate
    from quantities import s

    step = sigma / _STEPS_A_SIGMA
    # Without the extra half step, rounding could make Elephant drop the last bin.
    train = neo.SpikeTrain(times, units=s, t_stop=(steps + 0.5) * step)
    # Rounding takes off the FFT's noise, so that silence stays exactly 0.
    return instantaneous_rate(train, step * s, GaussianKernel(sigma * s)).magnitude.ravel().round(7)


def _trials_in_steps(cell: NDArray, opens: NDArray, closes: NDArray, shape: tuple[int, int]) -> NDArray:
    """How many of each cell's windows cover each step, in part too. `opens` and `closes` count steps."""
    changes = np.zeros((shape[0], shape[1] + 2))
    for bound, sign in ((opens, 1), (closes, -1)):
        part, whole = np.modf(bound)
        np.add.at(changes, (cell, whole.astype(np.intp)), sign * (1 - part))
        np.add.at(changes, (cell, whole.astype(np.intp) + 1), sign * part)
    return changes.cumsum(axis=1)[:, :-2].round(6)


def _density(
    recording: Recording, window: Epoch, group: NDArray[np.intp], n_groups: int, n_times: int, sigma: float
) -> NDArray[np.float64]:
    from scipy.ndimage import gaussian_filter1d

    step, shape = sigma / _STEPS_A_SIGMA, (len(recording.units) * n_groups, n_times + 2 * _PAD)
    begins, length = window.start_offset - _PAD * step, shape[1] * step
    aligned = align(recording, window.start)
    windows = recorded_part(recording, aligned, begins, begins + length)
    rows = np.flatnonzero(windows.valid & (group >= 0))
    cell, zero = cells_of(aligned.unit, group, n_groups)[rows], aligned.time[rows] + begins

    # Neo is slow to create spike trains, so all units and groups are laid end to end in a single one.
    shifts = zero - cell * length - TIME_TOLERANCE
    spikes = shifted_spikes(recording.spike_times, windows.first[rows], windows.last[rows], shifts)
    summed = _smoothed(spikes.clip(0), shape[0] * shape[1], sigma).reshape(shape)
    opens, closes = ((bound[rows] - zero) / step for bound in (windows.start, windows.stop))
    recorded = _trials_in_steps(cell, opens, closes, shape)
    mean = ratio(summed, gaussian_filter1d(recorded, _STEPS_A_SIGMA, mode="constant", radius=_PAD))
    mean[recorded < np.bincount(cell, minlength=shape[0])[:, None] / 4] = np.nan
    return mean[:, _PAD:-_PAD].reshape(-1, n_groups, n_times)


def grouped_density(
    recording: Recording, window: Epoch, group: NDArray[np.intp], n_groups: int, sigma: float = SIGMA
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Times, and spike density in Hz as units × groups × times, for a group in each row of `windows`.

    A group's trials are smoothed as one train, and divided by their recorded time smoothed alike, so
    the density does not droop where trials end. It is NaN where under a quarter of them were recorded.
    """
    rates.require_overlap(recording, window)
    times = rates.bin_centres(window, sigma / _STEPS_A_SIGMA)
    firsts = np.cumsum([0, *map(len, recording.unit_trials)])
    parts = []
    for units, batch in rates.unit_batches(recording, len(times)):
        own = group[firsts[units.start] : firsts[units.stop]]
        parts.append(_density(batch, window, own, n_groups, len(times), sigma))
    return times, np.concatenate(parts)


def spike_density(recording: Recording, window: Epoch, by: By = None, sigma: float = SIGMA) -> pd.DataFrame:
    """Trial-averaged rate in Hz, smoothed by a Gaussian, as (unit, condition) × time."""
    conditions = conditions_of(recording, by)
    group = conditions.of_trial[recording.unit_trial_rows()[1]]
    times, density = grouped_density(recording, window, group, len(conditions), sigma)
    rows = pd.MultiIndex.from_product(
        [recording.units["unit"], conditions.labels], names=["unit", "condition"]
    )
    return pd.DataFrame(density.reshape(-1, len(times)), index=rows, columns=pd.Index(times, name="time"))

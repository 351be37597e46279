"""Brings recordings to the same conditions, window lengths and numbers of trials."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from visuomotor.analysis.balance import MIN_REPEATS, common_count, draw_rows
from visuomotor.analysis.comparison.shared_task import match_task
from visuomotor.analysis.comparison.sides import Matching, Options, Side, named, share_held
from visuomotor.analysis.conditions import conditions_of, untreated
from visuomotor.analysis.defaults import counting_window, with_trials
from visuomotor.analysis.rates import align, epoch_windows, require_trials
from visuomotor.analysis.variability import common_length, fano_of_windows
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.recordings.epochs import TIME_TOLERANCE, Epoch
from visuomotor.recordings.recording import Recording

SEGMENT, MAX_SEGMENTS = 1.0, 1000


def _side(name: str, whole: Recording, options: Options) -> Side:
    if options.epochs:
        require_trials(whole)
    recording = with_trials(untreated(whole, options.by))
    require_trials(recording)
    conditions_of(recording, options.by)
    known = [each for each in options.epochs if share_held(recording, each)]
    epoch = next(iter([*known, *options.epochs]), None)
    return Side(name, recording, epoch, options.min_rate)


def _stretches(side: Side) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """Unit, trial, start and length of the chosen epoch, or else of each trial's recorded part."""
    if side.epoch is not None:
        windows = epoch_windows(side.recording, side.epoch)
        lengths = np.where(windows.valid, windows.stop - windows.start, 0)
        return windows.unit, windows.trial, windows.start, lengths
    aligned = align(side.recording, "start")
    first = np.maximum(aligned.before, 0)
    last = np.minimum(aligned.after, Epoch().bounds(side.recording.trials)[1][aligned.trial] - aligned.time)
    if not (last > first).any():
        raise InputError("No unit was recorded in any trial.")
    return aligned.unit, aligned.trial, aligned.time + first, np.maximum(last - first, 0)


def _match_segments(matching: Matching) -> None:
    """Cut trials into segments of one length, and draw one number of them for every unit."""
    stretches = matching.each(_stretches)
    length = min(np.quantile(lengths[lengths > 0], 0.1, method="lower") for *_, lengths in stretches)
    length = matching.segment = float(length if matching.options.epochs else min(length, SEGMENT))
    pieces = [((lengths + TIME_TOLERANCE) // length).astype(int) for *_, lengths in stretches]
    cut = list(zip(matching.sides, stretches, pieces, strict=True))
    totals = [np.bincount(unit, own, side.n_units).astype(int) for side, (unit, *_), own in cut]
    if not (count := common_count(totals, MAX_SEGMENTS)):
        raise InputError(f"A recording has no unit with {MIN_REPEATS} stretches of {length:.3g} s.")
    for (side, (unit, trial, start, lengths), own), total in zip(cut, totals, strict=True):
        rng, side.eligible = generator(matching.options.seed, "segments"), total >= count
        begins, ends = np.cumsum(total) - total, np.cumsum(own)
        within_unit = [np.sort(rng.choice(each, count, replace=False)) for each in total[side.eligible]]
        drawn = (begins[side.eligible, None] + within_unit).ravel()
        row = np.searchsorted(ends, drawn, side="right")
        # The segments start at a random offset, so that no part of the trials is always missed.
        spare = np.maximum(lengths - own * length, 0) * rng.random(len(own))
        first = (start + spare)[row] + length * (drawn - (ends - own)[row])
        side.segments = side.recording.windows_between(unit[row], trial[row], first, first + length)
    where = "the chosen window" if matching.options.epochs else "its trials"
    segments = f"{count} segments of {length:.3g} s"
    matching.notes.append(f"Rates and intervals: each unit gives {segments}, drawn at random from {where}.")


def _match_counts(matching: Matching) -> None:
    """Take every unit's Fano factor from equally many windows of equal length."""
    epochs = matching.each(lambda side: side.epoch or counting_window(side.recording))
    found = [epoch_windows(side.recording, each) for side, each in zip(matching.sides, epochs, strict=True)]
    length = min(map(common_length, found))
    labels = matching.each(lambda side: conditions_of(side.recording, matching.options.by))
    within = all(each.columns for each in labels)
    units = []
    for windows, conditions in zip(found, labels, strict=True):
        usable = windows.valid & (windows.stop - windows.start > length - TIME_TOLERANCE)
        usable &= (conditions.of_trial[windows.trial] >= 0) | (not within)
        units.append(np.where(usable, windows.unit, -1))
    totals = [np.bincount(unit[unit >= 0], minlength=1) for unit in units]
    count = common_count(totals, MAX_SEGMENTS)
    if not count:
        raise InputError(f"A recording has fewer than {MIN_REPEATS} trials.")
    for side, windows, conditions, unit in zip(matching.sides, found, labels, units, strict=True):
        rows = draw_rows(unit, side.n_units, count, generator(matching.options.seed, "counts"))
        rows = rows[(rows >= 0).all(axis=1)].ravel()
        condition = conditions.of_trial * within
        side.fano = fano_of_windows(side.recording, windows, rows, length, condition)
    names = (str(side.recording.epoch(each)) for side, each in zip(matching.sides, epochs, strict=True))
    starts = " or ".join(dict.fromkeys(each.split(" to ")[0] for each in names))
    apart = "whatever their condition, since a recording names none: tuning adds to them"
    matching.notes.append(
        f"Fano factors: counts in {length:.3g} s from {starts}, in {count} trials of each unit, "
        f"{'within conditions' if within else apart}."
    )


def match(recordings: Mapping[str, Recording], options: Options) -> Matching:
    """Match models to the reference, which comes last, and to each other."""
    if not (np.isfinite(options.min_rate) and options.min_rate >= 0):
        raise InputError("The least rate must be a number of spikes a second, from 0.")
    if options.seed < 0:
        raise InputError("The seed must be a whole number, from 0.")
    sides = [named(name, _side, name, each, options) for name, each in recordings.items()]
    matching = Matching(sides, options)
    for side, whole in zip(matching.sides, recordings.values(), strict=True):
        side.fano = np.full(side.n_units, np.nan)
        if (left_out := len(whole.trials) - len(side.recording.trials)) > 0:
            matching.notes.append(f"{left_out} perturbed trials of {side.name} are left out.")
    _match_segments(matching)
    try:
        _match_counts(matching)
    except InputError as reason:
        matching.omitted["Fano factor"] = str(reason)
    try:
        matching.task = match_task(matching)
    except InputError as reason:
        matching.why_task_free = str(reason)
        matching.omitted["Tuning, time courses, decoding and similarity"] = str(reason)
    return matching

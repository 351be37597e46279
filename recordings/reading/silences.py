"""Silences that more likely mean that a unit was not being recorded, and would otherwise count as zeros."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.units import amount
from visuomotor.recordings.assembly import Times, spans_of
from visuomotor.recordings.epochs import TIME_TOLERANCE, index_at
from visuomotor.recordings.reading.source import Source, some
from visuomotor.recordings.recording import Recording, without

# Silence is no accident where this many spikes were due; the fewer, for a unit that never pauses.
MISSED_SPIKES, FEW_SPIKES = 30, 10
# Without trials, silences are looked for in this many equal pieces of the recording.
_PIECES = 200


def with_silences_settled(recording: Recording, source: Source) -> Recording:
    """Refuse a unit that stops for good, starts late or drops out, and trials that lack all their spikes."""
    lost, blank = _found(recording)
    if not lost and not blank:
        return recording
    stated, names = source.map.observed, recording.units["unit"].iloc[list(lost or blank)]
    if lost:
        begin, end = next(iter(lost.values()))[0]
        how = (
            "starts late" if np.isinf(begin) else "stops for good" if np.isinf(end) else "drops out for long"
        )
        what = f"unit {names.iloc[0]} {how}" + (f" (see also {some(names[1:], 5)})" if len(lost) > 1 else "")
    else:
        count = len(next(iter(blank.values())))
        what = (
            f"spikes of unit {names.iloc[0]} and all recorded with it are lacking in {amount(count, 'trial')}"
        )
    if stated is None:
        raise source.needs(
            f"{what}. It may have been silent, or not recorded then",
            'observed = "while firing"   # or "trials" or "session", if all were recorded throughout',
        )
    if stated != "while firing":
        source.notes.append(f'The {what}. By observed = "{stated}", that counts as silence.')
        return recording
    observed, units = list(recording.observed), sorted({*lost, *blank})
    for unit in units:
        observed[unit] = without(observed[unit], np.array([*lost.get(unit, ()), *blank.get(unit, ())]))
    source.notes.append(
        f"The long silences of {amount(len(units), 'unit')} count as not recorded: "
        f"{some(recording.units['unit'].iloc[units])}."
    )
    return replace(recording, observed=tuple(observed))


def _found(recording: Recording) -> tuple[dict[int, list[tuple[float, float]]], dict[int, Times]]:
    """By unit: its own long silences, and the trials in which no unit that was recorded with it fires."""
    trials, spans = recording.trials, spans_of(recording.trials)
    condition = np.zeros(len(trials), dtype=np.int64)
    for name in recording.conditions:
        codes, found = pd.factorize(trials[name].array, use_na_sentinel=False)
        condition = pd.factorize(condition * len(found) + codes)[0]
    together: dict[int, list[int]] = {}
    for unit, observed in enumerate(recording.observed):
        if len(observed):
            together.setdefault(id(observed), []).append(unit)

    lost: dict[int, list[tuple[float, float]]] = {}
    blank: dict[int, Times] = {}
    for units in together.values():
        observed, rows = recording.observed[units[0]], recording.unit_trials[units[0]]
        rows = rows[np.argsort(spans[rows, 0], kind="stable")]
        pieces, kinds = spans[rows], condition[rows]
        if not len(rows):
            edges = np.linspace(observed[0, 0], observed[-1, 1], _PIECES + 1)
            pieces, kinds = np.column_stack([edges[:-1], edges[1:]]), np.zeros(_PIECES, dtype=int)
        passed = np.r_[0, np.cumsum(np.diff(observed))].repeat(2)[1:-1]
        seconds = np.diff(np.interp(pieces, observed.ravel(), passed))[:, 0]
        pieces, kinds, seconds = pieces[seconds > 0], kinds[seconds > 0], seconds[seconds > 0]
        total = np.zeros(len(pieces))
        for unit in units:
            spikes = recording.spikes(unit)
            counts = np.diff(index_at(spikes, pieces))[:, 0]
            total += counts
            if silences := _silences(spikes, counts, seconds, pieces, kinds):
                lost[unit] = silences
        if len(rows) and (empty := _blank(total, seconds, kinds, len(units))).any():
            blank |= dict.fromkeys(units, pieces[empty])
    return dict(sorted(lost.items())), blank


def _blank(total: Times, seconds: Times, kinds: NDArray[Any], units: int) -> NDArray[np.bool_]:
    """Trials without a spike, where even the quietest others have many. A few cells may shun a condition."""
    filled = total > 0
    if filled.all() or filled.sum() < 5:
        return np.zeros(len(total), dtype=bool)
    due = np.quantile(total[filled] / seconds[filled], 0.1) * seconds
    blank = ~filled & (due >= MISSED_SPIKES / 2) & (np.isin(kinds, kinds[filled]) | (units >= 5))
    # A single cell does now and then pause for a whole trial.
    return blank & (units > 1 or blank.mean() > 0.02)


def _silences(
    spikes: Times, counts: NDArray[Any], seconds: Times, pieces: Times, kinds: NDArray[Any]
) -> list[tuple[float, float]]:
    """The runs of empty pieces that neither the unit's tuning nor its other pauses explain."""
    if counts.all() or counts.sum() < FEW_SPIKES:
        return []
    firsts, ends = np.flatnonzero(np.diff(np.r_[False, counts == 0, False])).reshape(-1, 2).T
    lengths, at_edge = ends - firsts, (firsts == 0) | (ends == len(counts))
    # Pauses have a long tail, so one inside the recording must stand out further than one at its edge.
    inner = np.r_[np.sort(lengths[~at_edge])[::-1], 0]
    drop = np.flatnonzero(inner[:-1][:10] >= 8 * (inner[1:][:10] + 1))
    usual = inner[drop[-1] + 1] if len(drop) else inner[0]
    # Gaps with no steady stretch between them are only the unit's own intervals.
    long = (lengths > usual) | at_edge
    if (np.r_[firsts[long], len(counts)] - np.r_[0, ends[long]]).max() < 3 * np.count_nonzero(
        long & ~at_edge
    ):
        usual = inner[0]
    suspects = np.flatnonzero(lengths >= np.where(at_edge, 3, 8) * (usual + 1))
    active = np.ones(len(counts), dtype=bool)
    for run in suspects:
        active[firsts[run] : ends[run]] = False
    fired, spent = (np.bincount(kinds[active], each[active], kinds.max() + 1) for each in (counts, seconds))
    # A condition that comes only in the silence is given the unit's lowest rate.
    rates = np.divide(fired, spent, out=np.full(len(spent), np.nan), where=spent > 0)
    due = np.nan_to_num(rates, nan=np.nanmin(rates))[kinds] * seconds
    found = []
    for run in suspects:
        first, end = firsts[run], ends[run]
        if due[first:end].sum() >= (MISSED_SPIKES if usual else FEW_SPIKES):
            last, following = index_at(spikes, [pieces[first, 0], pieces[end - 1, 1]])
            found.append(
                (
                    spikes[last - 1] + 100 * TIME_TOLERANCE if first else -np.inf,
                    spikes[following] if end < len(counts) else np.inf,
                )
            )
    return found

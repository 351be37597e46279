"""What recordings of one task share: conditions, epochs, alignments and numbers of trials."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.analysis.balance import MIN_REPEATS, balanced_design, renumbered, repeats_by_unit
from visuomotor.analysis.comparison.sides import BIN, Matching, SharedTask, share_held
from visuomotor.analysis.conditions import Conditions, cells_of, conditions_of, level_text
from visuomotor.analysis.defaults import epoch_after, main_events, window_around
from visuomotor.analysis.rates import epoch_windows, window_rates
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import TIME_TOLERANCE, Epoch


def _shared_conditions(matching: Matching) -> tuple[pd.DataFrame, list[NDArray[np.intp]]]:
    """The reference's conditions, and which of them each side's trials are in."""
    options, recordings = matching.options, [side.recording for side in matching.sides]
    tasks = [recording.provenance.get("protocol") for recording in recordings]
    declared = options.same_task or (all(tasks) and len(set(tasks)) == 1)
    if options.same_task is False:
        raise InputError("The recordings are from different tasks, as you said.")
    if not declared and len(set(tasks) - {None}) > 1:
        named = ", ".join(dict.fromkeys(filter(None, tasks)))
        raise InputError(f"The recordings are from different tasks ({named}).")
    columns = conditions_of(recordings[-1], options.by).columns or list(recordings[0].conditions)
    for side in matching.sides:
        if not columns or not set(columns) <= set(side.recording.trials):
            lacks = f"lacks the condition columns ({', '.join(columns)})"
            cause = f"since {side.name} {lacks if columns else 'names no conditions'}"
            raise InputError(f"The recordings are taken to be from different tasks, {cause}.")
    found = matching.each(lambda side: conditions_of(side.recording, columns, required=True))
    reference = found[-1].table
    keys = [pd.MultiIndex.from_frame(each.table) for each in found]
    if not declared:
        # A replay has the events of its task as well as those of the recording.
        events = [set(each.events) for each in recordings if "replay" not in each.provenance]
        if any(set(key) != set(keys[-1]) for key in keys) or any(each != events[-1] for each in events):
            raise InputError(
                "The recordings are not known to be from one task, and their conditions or events differ. "
                "If it is one task, pass --same-task."
            )
        matching.notes.append("The recordings have the same conditions, and are taken to be from one task.")
    of_trial = []
    for side, own in zip(matching.sides, found, strict=True):
        table = own.table.copy()
        for column in columns:
            mine, theirs = (each[column].drop_duplicates().sort_values() for each in (table, reference))
            numeric = mine.dtype.kind in "fiu" and theirs.dtype.kind in "fiu"
            if numeric and len(mine) == len(theirs) and list(mine) != list(theirs):
                paired = dict(zip(mine, theirs, strict=True))
                table[column] = table[column].map(paired)
                pairs = ", ".join(f"{level_text(a)} with {level_text(b)}" for a, b in paired.items())
                note = f"{side.name}'s values of {column} are paired in order with the reference's: {pairs}."
                matching.notes.append(note)
        place = np.r_[keys[-1].get_indexer(pd.MultiIndex.from_frame(table)), -1]
        of_trial.append(place[own.of_trial])
    return reference, of_trial


def _shared_epochs(matching: Matching) -> dict[str, list[str | Epoch]]:
    """By name, each side's form of the epochs that most trials of every side hold."""
    if matching.options.epochs:
        return {str(matching.sides[-1].epoch): [side.epoch or Epoch() for side in matching.sides]}
    shared: dict[str, list[str | Epoch]] = {}
    for name in dict.fromkeys(name for side in matching.sides for name in side.recording.epochs):
        lacking = [side.name for side in matching.sides if share_held(side.recording, name) < 0.5]
        if lacking:
            matching.omitted[f"Epoch {name}"] = f"Most trials of {lacking[0]} lack it, or one of its events."
        else:
            shared[name] = [name] * len(matching.sides)
    return shared or {"the whole trial": [Epoch()] * len(matching.sides)}


def _shared_alignments(matching: Matching) -> list[Epoch]:
    chosen = {side.recording.epoch(side.epoch) for side in matching.sides if side.epoch is not None}
    fixed = [each for each in chosen if each.start == each.stop]
    if len(chosen) == len(fixed) == 1:
        found = fixed
    else:
        found = []
        for event in main_events(matching.sides[-1].recording):
            try:
                own = matching.each(lambda side: window_around(side.recording, event, coverage=0.98))  # noqa: B023
                start, stop = max(each.start_offset for each in own), min(each.stop_offset for each in own)
                found.append(Epoch.around(event, start, stop))
            except InputError as reason:
                matching.omitted[f"Time courses around {event}"] = str(reason)
    long_enough = [each for each in found if each.stop_offset - each.start_offset > 2 * BIN - TIME_TOLERANCE]
    if len(long_enough) < len(found):
        matching.omitted["Time courses"] = f"The window is shorter than two bins of {BIN:g} s."
    return long_enough


def match_task(matching: Matching) -> SharedTask:
    table, of_trial = _shared_conditions(matching)
    epochs, alignments, lengths = _shared_epochs(matching), _shared_alignments(matching), {}
    rates: list[list[NDArray]] = [[] for _ in matching.sides]
    for name, forms in epochs.items():
        found = list(map(epoch_windows, (side.recording for side in matching.sides), forms))
        medians = [np.median((each.stop - each.start)[each.valid]) for each in found]
        lengths[name] = float(min(medians))
        for side, own, windows, median in zip(matching.sides, rates, found, medians, strict=True):
            stop = windows.start + (windows.stop - windows.start) * lengths[name] / median
            cut = side.recording.windows_between(windows.unit, windows.trial, windows.start, stop)
            own.append(window_rates(cut._replace(valid=windows.valid)))
    labelled, found_repeats = [], []
    for side, own, codes in zip(matching.sides, rates, of_trial, strict=True):
        side.rates, (unit, trial) = np.column_stack(own), side.recording.unit_trial_rows()
        complete = np.isfinite(side.rates).all(axis=1)
        for window in alignments:
            complete &= side.recording.windows(window).valid
        labelled.append((unit, np.where(complete, codes[trial], -1)))
        found_repeats.append(repeats_by_unit(*labelled[-1], side.n_units, len(table)))
    kept, repeats = balanced_design(found_repeats)
    enough = f"{MIN_REPEATS} complete trials"
    if not repeats:
        raise InputError(f"The recordings do not share two conditions with {enough} each.")
    for side, (unit, condition), counts in zip(matching.sides, labelled, found_repeats, strict=True):
        side.eligible &= counts[:, kept].min(axis=1) >= repeats
        side.cell = cells_of(unit, renumbered(condition, kept), kept.sum())
    for name in Conditions(table[~kept], of_trial[-1][:0]).labels:
        matching.omitted[f"Condition {name}"] = f"A recording has fewer than {enough} of it."
    spans = ", ".join(f"{name} {length:.3g} s" for name, length in lengths.items())
    matching.notes.append(
        f"Tuning, time courses, decoding and similarity: each unit gives {repeats} complete trials of each "
        f"of {kept.sum()} conditions. The longer side's epochs are shortened to the same median length: "
        f"{spans}."
    )
    reference, names = matching.sides[-1].recording, {forms[-1]: name for name, forms in epochs.items()}
    focus = names[epoch_after(reference, main_events(reference)[-1], list(names))]
    conditions = Conditions(table[kept].reset_index(drop=True), of_trial[-1][:0])
    return SharedTask(conditions, repeats, lengths, alignments, focus)

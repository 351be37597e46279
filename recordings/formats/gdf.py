"""Event-code text: a row for each spike or event, with its code and its time."""

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.core.units import amount
from visuomotor.recordings.assembly import split_by_unit
from visuomotor.recordings.reading.building import from_session, session_trials
from visuomotor.recordings.reading.event_codes import census, from_codes
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.tables import numbers, read_table, row_error
from visuomotor.recordings.reading.trial_table import account_for_layout
from visuomotor.recordings.recording import Recording


def read(source: Source) -> Recording:
    mapping = source.map
    table = read_table(source.path, names=("code", "time"))
    account_for_layout(table, source)
    codes, times = numbers(table, "code"), numbers(table, "time")
    if (wrong := np.isnan(times) | (codes != codes.round())).any():
        raise row_error(table, wrong, "expected a whole-number code and a time")
    kind, found = pd.factorize(codes.astype(np.int64), sort=True)
    names = found.astype(str)
    source.holds(
        "code", {name: amount(int(rows), "row") for name, rows in zip(names, np.bincount(kind), strict=True)}
    )
    if mapping.units is None:
        raise source.needs(
            f"nothing says which codes are units and which are events (there are: {census(names[kind])})",
            *('time_unit = "ms"', 'units = [2, 3]   # or "all"', "[events]", "start = 700", "stop = 20"),
        )
    times = times / source.spike_ticks(what="its times")

    task = {str(event.source) for event in mapping.events.values()}.union(*mapping.labels.values())
    task = set() if mapping.trials else task
    if both := task.intersection(mapping.units):
        raise InputError(f"The mapping takes the code {min(both)} for both a unit and an event.")
    is_unit = ~np.isin(names, list(task)) if mapping.units == ("all",) else np.isin(names, mapping.units)
    if lacking := set(mapping.units) - {"all", *names}:
        raise InputError(f"{source.path.name} has no unit {min(lacking)}. It has: {census(names[kind])}.")
    by_code = split_by_unit(kind, times, len(names))
    trains = [by_code[row] for row in np.flatnonzero(is_unit)]

    source.uses("code", names[is_unit], "a unit")
    source.uses("code", task.intersection(names), "an event or a label")
    trials = None
    if mapping.trials:
        trials = session_trials(trains, source)
    elif task:
        trials = from_codes(names[kind[~is_unit[kind]]], times[~is_unit[kind]], source)
    return from_session(trains, pd.DataFrame({"unit": found[is_unit]}), trials, source)

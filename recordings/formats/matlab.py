"""MAT files: the Bologna lab's DATA and MARKER cells, and struct arrays of binned trials (DataHigh)."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.formats.marked_trials import MarkedTrial, assemble
from visuomotor.recordings.formats.mat_variables import read_variables
from visuomotor.recordings.reading.building import check_spike_count, from_trials
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.trial_table import Times, from_columns, renamed
from visuomotor.recordings.recording import Recording


def read(source: Source) -> Recording:
    variables, names = read_variables(source.path), source.map.names
    spikes, markers = names.get("spikes", "DATA"), names.get("markers", "MARKER")
    if _is_cell(variables.get(spikes)):
        if markers not in variables:
            raise source.needs(f"it has no variable {markers}", "[names]", 'markers = "VARIABLE"')
        return _cells(variables[spikes], variables[markers], _marker_labels(variables.get("info")), source)

    fields = [names["spikes"]] if "spikes" in names else ["data", "spikes"]
    structs = {
        name: field for field in fields[::-1] for name in variables if field in _fields(variables[name])
    }
    if "trials" in names:
        if names["trials"] not in structs:
            raise unknown("struct array of trials", names["trials"], structs)
        structs = {names["trials"]: structs[names["trials"]]}
    if len(structs) == 1:
        ((name, field),) = structs.items()
        return _binned(variables[name].ravel(order="F"), field, source)
    if "visuomotor" in variables:
        raise InputError(
            f"{source.path} is an export for MATLAB. NWB and CSV are the exports that load again."
        )
    raise source.needs(
        "it is not clear which variable holds a struct array of binned trials, or cells "
        f"{{unit, condition}}{{trial}} of spike times (there are: {', '.join(variables) or 'none'})",
        *(
            "[names]",
            'trials = "VARIABLE"',
            'spikes = "FIELD"   # for cells: spikes and markers, both variables',
        ),
    )


def _is_cell(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object


def _fields(value: Any) -> tuple[str, ...]:
    return (isinstance(value, np.ndarray) and value.dtype.names) or ()


def _single(value: Any) -> Any:
    """The one number or text that a MATLAB value holds; NaN if it is empty, and None if it holds more."""
    if not isinstance(value, np.ndarray) or _fields(value) or value.size > 1:
        return None
    if value.size == 0:
        return np.nan
    return _single(value.item()) if _is_cell(value) else value.item()


def _marker_labels(info: Any) -> tuple[str, ...]:
    labels: Any = info["marker_labels"].item() if "marker_labels" in _fields(info) else None
    return tuple(str(_single(label)) for label in labels.ravel()) if _is_cell(labels) else ()


def _trials_in(cell: Any, source: Source) -> list[Times]:
    if not _is_cell(cell) and np.size(cell):
        raise InputError(f"{source.path}: each cell {{unit, condition}} must hold a cell for each trial.")
    return [np.ravel(trial).astype(float) for trial in np.ravel(cell, order="F")]


def _cells(spikes: Any, markers: Any, labels: tuple[str, ...], source: Source) -> Recording:
    per_second = source.per_second()
    if spikes.ndim != 2 or np.shape(markers) != spikes.shape:
        raise InputError(
            f"{source.path}: the spikes and the markers must both be cells of units × conditions."
        )
    found = []
    for unit, condition in np.ndindex(spikes.shape):
        trains, times = (_trials_in(cells[unit, condition], source) for cells in (spikes, markers))
        if len(trains) != len(times):
            raise InputError(
                f"{source.path}: unit {unit + 1} has spikes for {len(trains)} trials of condition "
                f"{condition + 1}, and markers for {len(times)}."
            )
        found += [
            MarkedTrial(unit, condition + 1, number, train[~np.isnan(train)], own, labels)
            for number, (train, own) in enumerate(zip(trains, times, strict=True), 1)
        ]
    return assemble(found, pd.DataFrame({"unit": np.arange(1, len(spikes) + 1)}), source, per_second)


def _binned(elements: Any, field: str, source: Source) -> Recording:
    """Spikes go to the middle of their bin. A unit whose row is NaN was not recorded in that trial."""
    width = source.map.bin_width
    if width is None:
        raise source.needs("nothing says how wide its bins are", 'bin_width = "1 ms"')
    count = max(matrix.shape[0] for matrix in elements[field])
    recorded: list[Any] = []
    spikes, lengths, total = [], [], 0.0
    for row, matrix in enumerate(elements[field]):
        counts = matrix.toarray() if sparse.issparse(matrix) else matrix
        counts = counts if counts.size else np.zeros((count, 0))
        where = f"{source.path.name}, trial {row + 1}"
        if counts.ndim != 2 or len(counts) != count:
            raise InputError(
                f"{where}: '{field}' must be units × bins, with {count} units as in other trials."
            )
        recorded.append(~np.isnan(counts).all(axis=1) | (counts.size == 0))
        unit, column = np.nonzero((counts != 0) & recorded[-1][:, None])
        values = counts[unit, column].astype(float)
        if not ((values > 0) & (values == values.round())).all():
            raise InputError(
                f"{where}: '{field}' holds values that are not spike counts, such as rates or NaN."
            )
        check_spike_count(total := total + values.sum(), source)
        spikes.append(
            np.array([unit, np.full_like(unit, row), column], np.int32).repeat(values.astype(int), axis=1)
        )
        lengths.append(counts.shape[1])

    columns: dict[str, Any] = {"start_s": 0.0, "stop_s": np.array(lengths) * width}
    if "epochStarts" in _fields(elements):
        starts = pd.DataFrame(
            [dict(enumerate(np.ravel(each).astype(float))) for each in elements["epochStarts"]]
        )
        columns |= {f"epoch_{k + 1}_time_s": (starts[k] - 1) * width for k in starts.columns[1:]}
    for name in _fields(elements):
        values = [_single(each) for each in elements[name]]
        if name not in (field, "epochStarts") and None not in values:
            columns[name] = values
    trials = from_columns(renamed(pd.DataFrame(columns), source), source)
    unit, trial, column = np.concatenate(spikes, axis=1)
    del spikes
    return from_trials(
        unit,
        trial,
        (column + 0.5) * width,
        pd.DataFrame({"unit": np.arange(1, count + 1)}),
        trials,
        [np.flatnonzero(own) for own in np.transpose(recorded)],
        resolution=width,
    )

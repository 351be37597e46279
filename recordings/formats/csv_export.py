"""A Recording as CSV: the spikes in NAME.csv, and everything else in the folder NAME_tables."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.assembly import split_by_unit
from visuomotor.recordings.csv_text import EVERY_DIGIT, unescape, write_csv
from visuomotor.recordings.formats.description import Facts, Stored, decode, encode, read_description, to_json
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

_DESCRIPTION = "recording.json"
_OUR_FILES = re.compile(r"recording\.json|(trials|units|observed|signal_\d+|array_\d+)\.csv")


def companion_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}_tables")


def is_export(path: Path) -> bool:
    return path.suffix.lower() == ".csv" and (companion_folder(path) / _DESCRIPTION).is_file()


def holds_only_an_export(folder: Path) -> bool:
    return (folder / _DESCRIPTION).is_file() and all(_OUR_FILES.fullmatch(f.name) for f in folder.iterdir())


def _write(path: Path, names: list[str], columns: list[NDArray[Any]]) -> None:
    # Widening keeps every digit of narrow floats.
    wide = [each.astype(float, copy=False) if each.dtype.kind == "f" else each for each in columns]
    write_csv(pd.DataFrame(dict(enumerate(wide)), copy=False).set_axis(names, axis="columns"), path)


def write(recording: Recording, path: Path) -> None:
    stored, folder = encode(recording), companion_folder(path)
    description = stored.description
    names = recording.units.get("unit")
    by_name = names is not None and names.notna().all() and names.astype(str).is_unique
    keys = np.asarray(names.astype(str) if by_name else np.arange(len(recording.units)).astype(str), object)
    description |= {"unit_keys": keys, "spikes": len(recording.spike_times)}

    owners = pd.Categorical(keys).repeat(np.diff(recording.spike_index))
    _write(path, ["unit", "time_s"], [owners, recording.spike_times])
    spans = np.concatenate([np.empty((0, 2)), *recording.observed])
    owners = keys.repeat([len(each) for each in recording.observed])
    _write(folder / "observed.csv", ["unit", "start_time", "stop_time"], [owners, *spans.T])
    for part in ("trials", "units"):
        _write(folder / f"{part}.csv", [facts["name"] for facts in description[part]], getattr(stored, part))
    for number, (values, times) in enumerate(stored.signals):
        columns = list(values.reshape(len(times), -1).T) if values.size else []
        channels = description["signals"][number]["channels"]
        header = list(channels) if len(channels) == len(columns) else [str(k) for k in range(len(columns))]
        _write(folder / f"signal_{number}.csv", ["time_s", *header], [times, *columns])
    for number, values in enumerate(stored.arrays):
        _write(folder / f"array_{number}.csv", ["value"], [values.ravel()])
    (folder / _DESCRIPTION).write_text(to_json(description), encoding="utf-8")


def _columns(path: Path, parts: list[Facts]) -> list[NDArray[Any]]:
    """Columns beyond those described are numbers."""
    texts = [k for k, facts in enumerate(parts) if facts["as"] in ("text", "json")]
    width = pd.read_csv(path, header=None, nrows=1).shape[1]
    table = pd.read_csv(
        path,
        header=0,
        names=range(width),
        dtype=dict.fromkeys(texts, object),
        keep_default_na=False,
        na_values={k: [""] for k in range(width) if k not in texts},
        skip_blank_lines=False,
        **EVERY_DIGIT,
    )
    for k in texts:
        codes, found = pd.factorize(table[k])
        table[k] = pd.Series(np.array([unescape(text) for text in found], dtype=object)[codes], dtype=object)
    return [cells.to_numpy(copy=True) for _, cells in table.items()]


def read(source: Source) -> Recording:
    source.is_ours = True
    folder = companion_folder(source.path)
    description = read_description((folder / _DESCRIPTION).read_bytes(), source.path)
    keys = pd.Index(description["unit_keys"], dtype=object)

    def by_unit(path: Path) -> list[NDArray[np.float64]]:
        owners, *times = _columns(path, [{"as": "text"}])
        rows = keys.get_indexer(owners)
        if (rows < 0).any():
            raise InputError(f"{path} names the unit '{owners[rows.argmin()]}', which units.csv lacks.")
        return split_by_unit(rows, np.column_stack(times).astype(float, copy=False), len(keys))

    trains = by_unit(source.path)
    if sum(map(len, trains)) != description["spikes"]:
        raise InputError(
            f"{source.path} was written with {description['spikes']:,} spikes, and has since been cut short "
            f"or changed. To read it as it is, move {folder.name} away and give its trials.csv as --trials."
        )
    signals = []
    for number in range(len(description["signals"])):
        times, *channels = _columns(folder / f"signal_{number}.csv", [])
        signals.append((np.transpose(channels), times.astype(float)))
    stored = Stored(
        description,
        _columns(folder / "trials.csv", description["trials"]),
        _columns(folder / "units.csv", description["units"]),
        signals,
        [_columns(folder / f"array_{k}.csv", [facts])[0] for k, facts in enumerate(description["arrays"])],
    )
    return Recording.from_trains(trains, by_unit(folder / "observed.csv"), **decode(stored))

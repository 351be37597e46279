"""NumPy files: one `.npy` or `.npz` file, or a folder with a `.npy` file for each unit."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.core.stored import read_summary
from visuomotor.recordings.formats.arrays.file import ArrayFile
from visuomotor.recordings.formats.arrays.joining import read_arrays
from visuomotor.recordings.reading import tables
from visuomotor.recordings.reading.cells import typed
from visuomotor.recordings.reading.mapping import Variables
from visuomotor.recordings.reading.source import Source, some
from visuomotor.recordings.reading.trial_table import renamed
from visuomotor.recordings.recording import Recording


def read(source: Source) -> Recording:
    if source.path.is_dir():
        return _folder(source)
    arrays = ArrayFile(_opened(source.path), source, first=0)
    if not source.map.variables.spikes:
        raise arrays.unclear()
    return read_arrays(arrays)


def _opened(path: Path) -> dict[str, Any]:
    """The one array of a `.npy` file is called `array`."""
    try:
        if path.suffix.lower() == ".npy":
            return {"array": np.load(path, allow_pickle=False)}
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except (ValueError, EOFError) as error:
        cause = (
            "holds Python objects, which can run code when opened"
            if "pickle" in str(error)
            else "is damaged or cut short"
        )
        raise InputError(f"{path} {cause}. Save plain arrays of numbers.") from None


def _folder(source: Source) -> Recording:
    """The path to the spikes is a pattern of file names. Its parts in braces become columns of units."""
    folder, given = source.path, source.map.variables
    files = sorted(
        (each.relative_to(folder).as_posix() for each in folder.rglob("*") if each.is_file()), key=_by_number
    )
    files = [name for name in files if not re.search(r"(^|/)(\.|~\$)", name)]
    results = tuple(f"{each.name}/" for each in folder.iterdir() if read_summary(each))
    files = [name for name in files if not name.startswith(results)]
    source.holds("file", files)
    source.leaves_out("file", results, "a result")
    pattern, suffix, axes = given.spikes.rpartition(".npy")
    if not suffix:
        raise _unclear(files, source)
    parts = re.split(r"\{(\w+)\}", pattern + suffix)
    names = parts[1::2]
    if not names:
        raise InputError(
            f'In the mapping, "{given.spikes}" must mark what names a unit, as in "cell_{{unit}}.npy".'
        )
    rule = re.compile(
        "([^/]+)".join(re.escape(part).replace(r"\*", "[^/]*") for part in parts[::2]), re.IGNORECASE
    )
    matches = {
        name: match for name in files if (match := rule.fullmatch(name)) and not source.map.ignores(name)
    }
    if not matches:
        raise InputError(f'No file in {folder} fits "{pattern}{suffix}". There are: {some(files)}.')
    source.uses("file", matches, "a unit's spikes")
    texts = pd.DataFrame([match.groups() for match in matches.values()], columns=names)
    units = renamed(
        pd.DataFrame({name: typed(cells, "", ".", "name") for name, cells in texts.items()}), source
    )
    if "trial" in units or any(key in units and units[key].nunique() > 1 for key in ("animal", "recording")):
        raise InputError(
            f"{folder} must be one session with a file for each unit. Give each session's folder alone."
        )

    changes: dict[str, Any] = {
        kind: getattr(given, kind) or _tables_named(kind, files) for kind in ("trials", "units")
    }
    changes["trials"] = () if source.map.trials else changes["trials"]
    source.uses("file", [*changes["trials"], *changes["units"]], "a table")
    source.uses(
        "file",
        [
            name
            for name in files
            if source.map.trials and (folder / name).resolve() == source.map.trials.resolve()
        ],
        "a table",
    )
    key = next(key for key in ("spike_times", "spike_counts", "spike_rates") if getattr(given, key))
    variables: Variables = given.model_copy(update=changes | {key: f"files{{unit}}{axes}"})
    source.map = source.map.model_copy(update={"variables": variables})
    cell = np.empty(len(matches), dtype=object)
    for row, name in enumerate(matches):
        cell[row] = _opened(folder / name)["array"]
    return read_arrays(ArrayFile({"files": cell}, source, first=0), known=units)


def _tables_named(stem: str, files: list[str]) -> tuple[str, ...]:
    return tuple(name for name in files if name.lower() in [stem + suffix for suffix in tables.SUFFIXES])[:1]


def _by_number(name: str) -> list[Any]:
    """So that cell_100 follows cell_99."""
    return [int(part) if number % 2 else part for number, part in enumerate(re.split(r"(\d+)", name))]


def _unclear(files: list[str], source: Source) -> InputError:
    arrays = [name for name in files if name.lower().endswith(".npy")]
    *folders, name = arrays[0].split("/")
    stem = re.sub(r"\d+(?=\D*$)", "{unit}", name[:-4]) if re.search(r"\d", name) else "{unit}"
    pattern = "/".join([*(f"{{{level}}}" for level in ("area", "site")[: len(folders)]), f"{stem}.npy"])
    return source.needs(
        f"nothing says which of its files hold a unit's spike times (there are: {some(arrays, 4)})",
        'time_unit = "ms"   # or "s", "us", "samples"',
        *("[variables]", f'spike_times = "{pattern}"'),
    )

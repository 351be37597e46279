"""Saving and converting recordings."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from visuomotor.core.errors import InputError
from visuomotor.core.files import check_inputs_survive, whole_file
from visuomotor.recordings.files import Loadable, input_files, load
from visuomotor.recordings.formats.csv_export import companion_folder, holds_only_an_export
from visuomotor.recordings.reading.mapping import MapLike
from visuomotor.recordings.recording import Recording

_WRITERS = {".nwb": "nwb_write", ".nix": "nix_export", ".mat": "mat_export", ".csv": "csv_export"}


def save(recording: Recording, path: str | Path, *, overwrite: bool = False) -> Path:
    """Write NWB, NIX, MAT or CSV, by the suffix. The file appears whole or not at all."""
    path = _destination(path, overwrite)
    writer = import_module(f"visuomotor.recordings.formats.{_WRITERS[path.suffix.lower()]}")
    try:
        with whole_file(path) as draft:
            writer.write(recording, draft)
            # CSV has a folder beside it. The one that it replaces goes with the scratch folder.
            if companion_folder(draft).exists():
                if companion_folder(path).exists():
                    companion_folder(path).rename(draft.with_name("replaced"))
                companion_folder(draft).rename(companion_folder(path))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    return path


def convert(
    source: Loadable | Sequence[Loadable],
    destination: str | Path,
    *,
    map: MapLike = None,
    trials: str | Path | None = None,
    overwrite: bool = False,
) -> Recording:
    """Read as `load` does, write as `save` does, and return the recording. No input is ever replaced."""
    path = Path(destination).expanduser()
    tables = companion_folder(path).glob("*") if path.suffix.lower() == ".csv" else ()
    check_inputs_survive([path, *tables], input_files(source := reusable(source), map, trials))
    _destination(path, overwrite)
    recording = load(source, map=map, trials=trials)
    save(recording, destination, overwrite=overwrite)
    return recording


def reusable(paths: Any) -> Any:
    """A list in place of an iterator, such as `Path.glob` gives, which could be read only once."""
    return list(paths) if isinstance(paths, Iterator) else paths


def _destination(given: str | Path, overwrite: bool) -> Path:
    path = Path(given).expanduser()
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot write {path}: its name must end in one of {', '.join(_WRITERS)}.")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already. Choose another name, or pass --overwrite.")
    folder = companion_folder(path)
    if path.suffix.lower() == ".csv" and folder.exists() and not (overwrite and holds_only_an_export(folder)):
        raise InputError(f"Cannot write {path}: its tables go to {folder}, which holds other files.")
    return path

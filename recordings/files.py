"""Loading recordings, whatever their format."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path

from visuomotor.core.errors import InputError, VisuomotorError
from visuomotor.core.stored import read_summary
from visuomotor.recordings.formats.csv_export import is_export
from visuomotor.recordings.formats.vendors import VENDOR_FILES, VENDOR_FOLDERS
from visuomotor.recordings.pooling import pool
from visuomotor.recordings.reading import tables
from visuomotor.recordings.reading.curation import check_duplicates, curate, retimed, selected
from visuomotor.recordings.reading.mapping import Map, MapLike, read_map
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

Loadable = str | Path | Recording

# Modules of `formats`, which load on first use because their libraries are slow to import.
_READERS = {
    ".nwb": "nwb_read",
    ".h5": "diomedi",
    ".hdf5": "diomedi",
    ".mat": "matlab",
    ".gdf": "gdf",
    **dict.fromkeys(tables.SUFFIXES, "spike_table"),
    **dict.fromkeys(VENDOR_FILES, "vendors"),
}
_PICKLES = (".pkl", ".pickle", ".pckl", ".joblib")


def load(
    paths: Loadable | Sequence[Loadable],
    *,
    map: MapLike = None,
    trials: str | Path | None = None,
) -> Recording:
    """Read a recording, or pool several into one.

    paths: a file, a result folder, a Phy folder, a folder of files to pool, or a list of these.
    map: a TOML file, or a dict of its keys, with what the files cannot say of themselves.
    trials: a table of trials.

    What was assumed or left out is listed in `provenance["notes"]`.
    """
    mapping = read_map(map)
    if trials is not None:
        mapping = mapping.model_copy(update={"trials": Path(trials)})
    given = [paths] if isinstance(paths, str | PathLike | Recording) else list(paths)
    found = [each for item in given for each in _expand(item, mapping)]
    if not found:
        raise InputError("No recording was given.")
    if len(found) == 1:
        return selected(_read(*found[0]), mapping)
    _check_distinct(found)
    names = _distinct_names([item for item, _ in found])
    return selected(pool({name: _read(*each) for name, each in zip(names, found, strict=True)}), mapping)


def _reader(path: Path) -> str | None:
    if not path.is_dir():
        return "csv_export" if is_export(path) else _READERS.get(path.suffix.lower())
    if (path / "spike_times.npy").exists():
        return "phy"
    return "vendors" if any(each.suffix.lower() in VENDOR_FOLDERS for each in path.iterdir()) else None


def _expand(item: Loadable, mapping: Map) -> list[tuple[Path | Recording, Map]]:
    """The recordings that a path stands for, each with its own mapping."""
    if isinstance(item, Recording):
        return [(item, mapping)]
    path = Path(item).expanduser()
    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file or folder.")
    if read_summary(path) and not _is_result(path):
        hint = "Run its run.toml to get one" if (path / "run.toml").exists() else "vm.open_result reads it"
        raise InputError(f"{path} is a result without a recording. {hint}.")
    return list(_in_folder(path, mapping) if _is_pool(path) else [_single(path, mapping)])


def _is_pool(path: Path) -> bool:
    return path.is_dir() and not _reader(path) and not _is_result(path)


def _single(path: Path, mapping: Map) -> tuple[Path, Map]:
    return path / "recording.nwb" if _is_result(path) else path, mapping.for_file(path)


def _in_folder(folder: Path, mapping: Map) -> list[tuple[Path, Map]]:
    """Beside other recordings, a table counts only if "spike" is in its name."""
    members = sorted(each for each in folder.iterdir() if not each.name.startswith((".", "~$")))
    typed = [each for each in members if _reader(each) == "spike_table"]
    others = [each for each in members if each not in typed and (_reader(each) or _is_result(each))]
    named = [each for each in typed if "spike" in each.name.lower()]
    found = []
    for member in others + named or [each for each in typed if each.suffix.lower() != ".txt"]:
        path, own = _single(member, mapping)
        beside = member.with_name(member.name.replace("spikes", "trials"))
        if own.trials is None and member in named and beside != member and beside.is_file():
            own = own.model_copy(update={"trials": beside})
        found.append((path, own))
    trial_tables = {own.trials.resolve() for _, own in found if own.trials}
    recordings = [(path, own) for path, own in found if path.resolve() not in trial_tables]
    if not recordings:
        raise InputError(
            f"{folder} holds no recording. The formats are: {', '.join(_READERS)}, and Phy folders."
        )
    return recordings


def _is_result(path: Path) -> bool:
    is_ours = bool(read_summary(path))
    return (path / "recording.nwb").is_file() and (is_ours or len(list(path.glob("*.nwb"))) == 1)


def _check_distinct(found: list[tuple[Path | Recording, Map]]) -> None:
    for path, count in Counter(item.resolve() for item, _ in found if isinstance(item, Path)).items():
        if count > 1:
            raise InputError(f"{path} is given twice, so its units would count twice.")
    for path, count in Counter(own.trials for _, own in found if own.trials).items():
        if count > 1:
            raise InputError(
                f"One table of trials, {path}, cannot serve {count} recordings. "
                "Give each its own in a mapping:\n"
                '    [files."day1.gdf"]\n    trials = "day1_trials.csv"'
            )


def _distinct_names(items: list[Path | Recording]) -> list[str]:
    """The shortest ends of the paths that tell the recordings apart."""
    parts = [
        item.resolve().with_suffix("").parts if isinstance(item, Path) else (f"recording {number}",)
        for number, item in enumerate(items, 1)
    ]
    for depth in range(1, max(len(each) for each in parts) + 1):
        names = ["/".join(each[-depth:]) for each in parts]
        if len(set(names)) == len(names):
            return names
    return [str(item) for item in items]


def _read(item: Path | Recording, mapping: Map) -> Recording:
    if isinstance(item, Recording):
        source, recording = Source(Path("the recording"), mapping, is_ours=True), item
    else:
        source = Source(item, mapping)
        recording = _read_file(source)
    if not source.is_ours:
        recording = check_duplicates(recording, source)
        recording = replace(
            recording, provenance={"source": source.path.resolve().name} | recording.provenance
        )
    elif mapping == Map():
        return recording
    else:
        recording = retimed(recording, source)
    recording = curate(recording, source)
    notes = [*recording.provenance.get("notes", []), *source.account()]
    return replace(recording, provenance=recording.provenance | {"notes": notes}) if notes else recording


def _read_file(source: Source) -> Recording:
    path = source.path
    if path.suffix.lower() in _PICKLES:
        raise InputError(f"{path} is a Python pickle, which can run code when opened. Save it as NWB or NIX.")
    reader = _reader(path)
    if reader is None:
        raise InputError(f"Cannot tell the format of {path}. The formats are: {', '.join(_READERS)}.")
    read = import_module(f"visuomotor.recordings.formats.{reader}").read
    try:
        return read(source)
    except (VisuomotorError, MemoryError):
        raise
    except Exception as error:
        # Each library fails in its own way on a damaged file.
        cause = str(error).strip().rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot read {path}: it is damaged, cut short or in another format ({cause})."
        ) from error

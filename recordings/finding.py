"""Which recordings a path stands for, and which reader takes each."""

from pathlib import Path

from visuomotor.core.errors import InputError
from visuomotor.core.stored import read_summary
from visuomotor.recordings.formats.csv_export import companion_folder, is_export
from visuomotor.recordings.formats.vendors import VENDOR_FILES, VENDOR_FOLDERS
from visuomotor.recordings.reading import tables
from visuomotor.recordings.reading.mapping import Map
from visuomotor.recordings.reading.source import Source, toml_list

# Modules of `formats`, which load on first use because their libraries are slow to import.
READERS = {
    ".nwb": "nwb_read",
    ".h5": "diomedi",
    ".hdf5": "diomedi",
    ".mat": "matlab",
    ".npy": "numpy_files",
    ".npz": "numpy_files",
    ".gdf": "gdf",
    **dict.fromkeys(tables.SUFFIXES, "spike_table"),
    **dict.fromkeys(VENDOR_FILES, "vendors"),
}
# The formats that most often have their trials in a table of their own.
_NO_TRIALS = ("spike_table", "phy")
# What the name of a table of spikes and that of its trials may differ in.
_ROLE_WORDS = ("spiketimes", "spikes", "spike", "times", "trialinfo", "trials", "trial", "table", "info")


def reader_of(path: Path, mapping: Map) -> str | None:
    if not path.is_dir():
        return "csv_export" if is_export(path) else READERS.get(path.suffix.lower())
    if (path / "spike_times.npy").exists() and ".npy" not in mapping.variables.spikes:
        return "phy"
    if any(each.suffix.lower() in VENDOR_FOLDERS for each in path.iterdir()):
        return "vendors"
    return "numpy_files" if _has_a_file_for_each_unit(path, mapping) else None


def _has_a_file_for_each_unit(folder: Path, mapping: Map) -> bool:
    """Without a mapping, that is a folder with `.npy` files, and at most tables of units and trials."""
    if read_summary(folder):
        return False
    if spikes := mapping.variables.spikes:
        depth = spikes.count("/")
        return ".npy" in spikes and any(folder.glob("*/" * depth + "*.[nN][pP][yY]"))
    arrays = [*folder.glob("*.npy"), *folder.glob("*/*.npy")]
    others = [each for each in folder.iterdir() if each.suffix.lower() in READERS and each not in arrays]
    are_tables = all(each.stem.lower() in ("trials", "units", "readme", "license") for each in others)
    return bool(arrays) and are_tables and not any(each.name == "spike_times.npy" for each in arrays)


def recordings_at(given: str | Path, mapping: Map) -> tuple[list[Source], Source | None]:
    """Each recording with its own mapping and, for a folder to pool, the account of that folder."""
    path = Path(given).expanduser()
    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file or folder.")
    if read_summary(path) and not _holds_one_nwb(path):
        hint = "Run its run.toml to get one" if (path / "run.toml").exists() else "vm.open_result reads it"
        raise InputError(f"{path} is a result without a recording. {hint}.")
    if not path.is_dir() or _holds_one_nwb(path) or reader_of(path, mapping.for_file(path)):
        return [_single(path, mapping)], None
    folder = Source(path, mapping)
    return _members(folder), folder


def _holds_one_nwb(path: Path) -> bool:
    """Whether the folder stands for its recording.nwb, as a result does."""
    if not (path / "recording.nwb").is_file():
        return False
    others = [
        each for each in path.iterdir() if each.suffix.lower() in READERS and each.name != "recording.nwb"
    ]
    are_tables = all(
        each.suffix.lower() in tables.SUFFIXES and "spike" not in each.name.lower() for each in others
    )
    return are_tables or bool(read_summary(path))


def _single(path: Path, mapping: Map) -> Source:
    return Source(path / "recording.nwb" if _holds_one_nwb(path) else path, mapping.for_file(path))


def _members(folder: Source) -> list[Source]:
    mapping = folder.map
    members = sorted(each for each in folder.path.iterdir() if not each.name.startswith((".", "~$")))
    companions = {companion_folder(each) for each in members if is_export(each)}
    members = [each for each in members if each not in companions]
    folder.holds("file", (each.name for each in members))
    folder.leaves_out("file", (each.name for each in members if mapping.ignores(each.name)), "by ignore")
    members = [each for each in members if not mapping.ignores(each.name)]
    results = {each: summary for each in members if each.is_dir() and (summary := read_summary(each))}
    folder.leaves_out("file", (each.name for each in results), "a result")

    readers = {each: reader_of(each, mapping.for_file(each)) for each in members if each not in results}
    typed = [each for each, reader in readers.items() if reader == "spike_table"]
    others = [
        each
        for each, reader in readers.items()
        if each not in typed
        and (reader or _holds_one_nwb(each))
        and (reader != "numpy_files" or mapping.for_file(each).variables.spikes)
    ]
    # Beside other recordings, a table counts only if "spike" is in its name.
    named = [each for each in typed if "spike" in each.name.lower()]
    spare = [each for each in typed if "trial" in each.name.lower() and each not in named]
    chosen = others + named or [each for each in typed if each.suffix.lower() != ".txt" and each not in spare]
    if not chosen:
        # A folder of runs pools them. An analysis, which names its source, only repeats what it read.
        whole = [each for each in results if _holds_one_nwb(each)]
        chosen = [each for each in whole if "source" not in results[each]] or whole or spare
    sources = {each: _single(each, mapping) for each in chosen}
    for member, source in sources.items():
        if source.map.trials is None and member in typed and (own := _trials_for(member, spare, folder)):
            source.map = source.map.model_copy(update={"trials": own})

    used = {source.map.trials.resolve() for source in sources.values() if source.map.trials}
    used |= {(folder.path / name).resolve() for name in (*mapping.variables.trials, *mapping.variables.units)}
    sources = {
        each: source
        for each, source in sources.items()
        if each.resolve() not in used or source.map.trials == each
    }
    folder.uses("file", (each.name for each in members if each.resolve() in used), "a table of trials")
    folder.uses("file", (each.name for each in sources), "a recording")
    if not sources:
        raise InputError(
            f"{folder.path} holds no recording. The formats are: {', '.join(READERS)}, and Phy folders."
        )
    unused = [each for each in spare if each.resolve() not in used and each not in sources]
    bare = [
        each
        for each, source in sources.items()
        if source.map.trials is None and readers.get(each) in _NO_TRIALS
    ]
    if unused and bare:
        raise folder.needs(
            f"it is unclear which recording has the trials of {unused[0].name}",
            f"# ignore = {toml_list([unused[0].name])}   # if none has",
            f'[files."{bare[0].name}"]',
            f"trials = {toml_list([unused[0].resolve().as_posix()])[1:-1]}",
        )
    return list(sources.values())


def _trials_for(spikes: Path, candidates: list[Path], folder: Source) -> Path | None:
    """Day1_Spikes.csv takes Day1_Trials.csv, or trials-day1.xlsx."""
    alike = [each for each in candidates if each != spikes and _session(each) == _session(spikes)]
    alike = [each for each in alike if each.suffix.lower() == spikes.suffix.lower()] or alike
    if len(alike) > 1:
        raise folder.needs(
            f"both {alike[0].name} and {alike[1].name} could be the trials of {spikes.name}",
            f"ignore = {toml_list([alike[1].name])}",
        )
    return next(iter(alike), None)


def _session(path: Path) -> str:
    name = tables.plain_name(path.stem)
    for word in _ROLE_WORDS:
        name = name.replace(word, "_")
    return tables.plain_name(name)

"""Loading recordings, whatever their format."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path

from visuomotor.core.errors import InputError, VisuomotorError
from visuomotor.recordings import reach_conventions
from visuomotor.recordings.copies import without_copies
from visuomotor.recordings.finding import READERS, reader_of, recordings_at
from visuomotor.recordings.formats.csv_export import companion_folder, is_export
from visuomotor.recordings.pooling import pool
from visuomotor.recordings.reading import checks
from visuomotor.recordings.reading.curation import completed, curated, retimed, selected
from visuomotor.recordings.reading.labels import with_one_spelling
from visuomotor.recordings.reading.mapping import Map, MapLike, read_map
from visuomotor.recordings.reading.silences import with_silences_settled
from visuomotor.recordings.reading.source import NoRecording, Source
from visuomotor.recordings.recording import Recording

Loadable = str | Path | Recording

_PICKLES = (".pkl", ".pickle", ".pckl", ".joblib")
# The formats that we write, which may therefore be a copy of another file.
_WRITTEN = (".nwb", ".nix", ".mat")
_NOTES_SHOWN, _LONGEST_CAUSE = 10, 300
_log = logging.getLogger("visuomotor")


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

    What was assumed or left out is listed in `provenance["notes"]`, and logged.
    """
    reading = Reading(paths, map, trials)
    recording = reading.recording()
    notes = recording.provenance.get("notes", []) if reading.has_files else []
    for note in notes[:_NOTES_SHOWN]:
        _log.info("Note: %s", note)
    if len(notes) > _NOTES_SHOWN:
        _log.info("There are %d more notes, which `visuomotor inspect` shows.", len(notes) - _NOTES_SHOWN)
    return recording


def input_files(
    paths: Loadable | Sequence[Loadable], map: MapLike = None, trials: str | Path | None = None
) -> list[Path]:
    """Every file or folder that `load` would read, as absolute paths. A path that it refuses counts too."""
    mapping = read_map(map)
    found: list[object] = [map, trials, *(each.trials for each in (mapping, *mapping.files.values()))]
    for item in [paths] if isinstance(paths, str | PathLike | Recording) else paths:
        try:
            sources = [source for source, given in Reading(item, map, trials).found if given is None]
        except InputError:
            found.append(item)
            continue
        for source in sources:
            path, variables = source.path, source.map.variables
            tables = [path.parent / name for name in (*variables.trials, *variables.units)]
            found += [path, source.map.trials, *filter(Path.is_file, tables)]
            found += [companion_folder(path)] if is_export(path) else []
    return [Path(each).expanduser().resolve() for each in found if isinstance(each, str | PathLike)]


class Reading:
    """One call of `load`. It keeps the account of every file and folder, also if a file is refused."""

    def __init__(self, paths: Loadable | Sequence[Loadable], map: MapLike, trials: str | Path | None) -> None:
        self.mapping = read_map(map)
        if trials is not None:
            self.mapping = self.mapping.model_copy(update={"trials": Path(trials).expanduser()})
        self.found: list[tuple[Source, Recording | None]] = []
        # What concerns no one file: the members of folders, copies, and labels across files.
        self.whole = Source(Path("the pooled recordings"), self.mapping)
        # The file that is being read or, once all are, the first.
        self.latest: Source | None = None
        for item in [paths] if isinstance(paths, str | PathLike | Recording) else paths:
            if isinstance(item, Recording):
                self.found.append((Source(Path("the recording"), self.mapping, is_ours=True), item))
                continue
            sources, folder = recordings_at(item, self.mapping)
            self.found += [(source, None) for source in sources]
            self.whole.items |= folder.items if folder else {}

    @property
    def has_files(self) -> bool:
        return any(given is None for _, given in self.found)

    def recording(self) -> Recording:
        if not self.found:
            raise InputError("No recording was given.")
        for path, count in Counter(
            each.path.resolve() for each, given in self.found if given is None
        ).items():
            if count > 1:
                raise InputError(f"{path} is given twice, so its units would count twice.")
        _check_own_trials(
            [
                each
                for each, _ in self.found
                if each.path.suffix.lower() not in _WRITTEN and not is_export(each.path)
            ]
        )
        read = without_copies(self._read(), self.whole)
        _check_own_trials([source for source, _ in read])
        finished = []
        for source, each in read:
            self.latest = source
            finished.append(_finished(each, source))
        self.latest = read[0][0]
        recording = finished[0]
        if len(finished) > 1:
            reach_conventions.check_poolable(finished)
            recording = pool(
                dict(zip(_distinct_names([source for source, _ in read]), finished, strict=True))
            )
            trials = with_one_spelling(recording.trials, recording.conditions, self.whole)
            recording = replace(
                recording, trials=trials, units=with_one_spelling(recording.units, (), self.whole)
            )
        return selected(_with_notes(recording, self.whole), self.mapping)

    def _read(self) -> list[tuple[Source, Recording]]:
        read, refusal = [], None
        for source, given in self.found:
            self.latest = source
            try:
                read.append((source, _read_file(source) if given is None else given))
            except NoRecording as error:
                refusal = error
                if ("file", source.path.name) not in self.whole.items:
                    raise
                self.whole.leaves_out("file", [source.path.name], "an export that does not load again")
        if refusal and not read:
            raise refusal
        return read


def _check_own_trials(sources: list[Source]) -> None:
    for path, count in Counter(source.map.trials for source in sources if source.map.trials).items():
        if count > 1:
            raise InputError(
                f"One table of trials, {path}, cannot serve {count} recordings. "
                "Give each its own in a mapping:\n"
                '    [files."day1.gdf"]\n    trials = "day1_trials.csv"'
            )


def _distinct_names(sources: list[Source]) -> list[str]:
    """The shortest ends of the paths that tell the recordings apart."""
    parts = [
        each.path.resolve().with_suffix("").parts if each.path.exists() else (f"recording {number}",)
        for number, each in enumerate(sources, 1)
    ]
    for depth in range(1, max(len(each) for each in parts) + 1):
        names = ["/".join(each[-depth:]) for each in parts]
        if len(set(names)) == len(names):
            return names
    return [str(each.path) for each in sources]


def _finished(recording: Recording, source: Source) -> Recording:
    """What every format passes through. A recording that we wrote was simulated, or was checked then."""
    is_checked = source.is_ours or "source" in recording.provenance or recording.provenance.get("simulated")
    if not source.is_ours:
        recording = checks.with_duplicates_settled(recording, source)
        recording.provenance.setdefault("source", source.path.resolve().name)
    elif source.map == Map():
        return _with_notes(recording, source)
    else:
        recording = retimed(recording, source)
    recording = completed(reach_conventions.applied(curated(recording, source), source), source)
    if not is_checked:
        recording = checks.checked(recording, source)
    elif source.map.observed == "while firing":
        recording = with_silences_settled(recording, source)
    return _with_notes(recording, source)


def _with_notes(recording: Recording, source: Source) -> Recording:
    if not (new := source.account()):
        return recording
    notes = list(dict.fromkeys([*recording.provenance.get("notes", []), *new]))
    return replace(recording, provenance=recording.provenance | {"notes": notes})


def _read_file(source: Source) -> Recording:
    path = source.path
    if path.suffix.lower() in _PICKLES:
        raise InputError(f"{path} is a Python pickle, which can run code when opened. Save it as NWB or NIX.")
    reader = reader_of(path, source.map)
    if reader is None:
        raise InputError(f"Cannot tell the format of {path}. The formats are: {', '.join(READERS)}.")
    read = import_module(f"visuomotor.recordings.formats.{reader}").read
    try:
        return read(source)
    except (VisuomotorError, MemoryError):
        raise
    except Exception as error:
        # Each library fails in its own way on a damaged file.
        cause = str(error).strip().rstrip(".")[:_LONGEST_CAUSE] or type(error).__name__
        raise InputError(
            f"Cannot read {path}: it is damaged, cut short or in another format ({cause})."
        ) from error

"""The files that a run reads, which its result must not replace."""

import hashlib
from pathlib import Path

from visuomotor.circuits.engine.cache import cache_folder
from visuomotor.protocols.runner.settings import Settings
from visuomotor.recordings.files import input_files
from visuomotor.recordings.recording import Recording


def replays_folder() -> Path:
    return (cache_folder() / "replays").resolve()


def file_to_replay(recording: Recording) -> Path:
    """A file with the recording's trials and units, and without its spikes, which a replay never uses."""
    from visuomotor.recordings.saving import save

    bare = Recording.from_trains(
        [()] * len(recording.units),
        recording.observed,
        trials=recording.trials,
        conditions=recording.conditions,
        provenance={"replayed_source": recording.source},
    )
    summed = hashlib.sha256(f"{bare.provenance}{bare.trials.to_csv()}".encode(errors="replace"))
    for spans in bare.observed:
        summed.update(spans.tobytes() + b"/")
    if not (path := replays_folder() / f"{summed.hexdigest()[:32]}.nwb").exists():
        save(bare, path, overwrite=True)
    return path


def inputs_of(settings: Settings) -> list[Path]:
    """The files and folders that the parameters name. Those of a replayed recording are `load`'s."""
    paths = {name: value for name, value, _ in settings.entries() if isinstance(value, Path)}
    like, mapping = paths.pop("protocol.like", ()), paths.pop("protocol.like_map", None)
    return [*paths.values(), *input_files(like, mapping)]

"""The files that a run reads, which its result must not replace."""

from pathlib import Path

from visuomotor.protocols.runner.settings import Settings
from visuomotor.recordings.files import input_files


def inputs_of(settings: Settings) -> list[Path]:
    """The files and folders that the parameters name. Those of a replayed recording are `load`'s."""
    paths = {name: value for name, value, _ in settings.entries() if isinstance(value, Path)}
    like, mapping = paths.pop("protocol.like", ()), paths.pop("protocol.like_map", None)
    return [*paths.values(), *input_files(like, mapping)]

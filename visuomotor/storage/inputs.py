"""The files that a run reads, which its result must not replace."""

from pathlib import Path

from visuomotor.protocols.runner.settings import Settings
from visuomotor.recordings.reading.mapping import read_map


def inputs_of(settings: Settings) -> list[Path]:
    """The files and folders that the parameters name, and the tables that a mapping among them names."""
    paths = {name: value for name, value, _ in settings.entries() if isinstance(value, Path)}
    mapping = read_map(paths.get("protocol.like_map"))
    return [*paths.values(), *(each.trials for each in (mapping, *mapping.files.values()) if each.trials)]

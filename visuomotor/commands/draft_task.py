"""`task`: draft a task file from a recording."""

from pathlib import Path

from visuomotor.core.errors import InputError
from visuomotor.core.files import whole_file
from visuomotor.protocols.runner.protocol import SHIPPED_TASKS, shipped_task_file
from visuomotor.protocols.tasks.drafting import draft
from visuomotor.recordings.files import load
from visuomotor.recordings.recording import Recording


def task(
    source: str | Path | Recording,
    *,
    map: str | Path | None = None,
    trials: str | Path | None = None,
    out: str | Path | None = None,
) -> str:
    """The text of a task file to edit: a draft from a recording's trials, or a copy of a shipped task.

    A draft has the recording's conditions, events and times. Each "?" in it is for you to fill in.

    Args:
        source: A recording, its file, or the name of a shipped task.
        map: The mapping to read the file with.
        trials: The table of its trials.
        out: A new file to write the text to.
    """
    if out is not None and (out := Path(out).expanduser()).exists():
        raise InputError(f"{out} exists, and stays as it is. Name a new file.")
    if isinstance(source, str) and source in SHIPPED_TASKS:
        text = shipped_task_file(source).read_text(encoding="utf-8")
    else:
        text = draft(source if isinstance(source, Recording) else load(source, map=map, trials=trials))
    if out is not None:
        with whole_file(out) as scratch:
            scratch.write_text(text, encoding="utf-8")
    return text

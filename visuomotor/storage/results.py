"""Result folders, which appear whole or not at all."""

import json
import math
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from visuomotor import __version__
from visuomotor.analysis.report.sections import Section
from visuomotor.core.errors import InputError
from visuomotor.core.files import files_in, whole_file
from visuomotor.core.stored import FORMAT_VERSION, SUMMARY, read_summary
from visuomotor.reporting.page import write_report


def files_of_result(folder: Path) -> set[str]:
    """The files that the folder's result wrote, by its own account, and that are still there."""
    summary = read_summary(folder)
    return {SUMMARY, *summary["files"]} & files_in(folder) if summary else set()


def check_destination(out: str | Path, overwrite: bool) -> None:
    """Refuse a folder that cannot take a result. Call it before the work, so that none is wasted."""
    folder = Path(out).expanduser()
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"Cannot write results to {folder}: {nearest} is a file.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write results to {folder}: {nearest} is read-only.")
    # File browsers, and our own killed runs, leave hidden files in folders that look empty.
    if nearest != folder or all(path.name.startswith(".") for path in folder.iterdir()):
        return
    if not read_summary(folder):
        raise InputError(
            f"{folder} holds files that are not a visuomotor result. Choose a new or empty folder."
        )
    if not overwrite:
        raise InputError(f"{folder} already holds a result. Choose another folder, or pass --overwrite.")


@contextmanager
def result_folder(out: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder that becomes `out` if the block succeeds. End the block with `write_summary`.

    Overwriting replaces the earlier result's files and keeps any that the user added.
    """
    check_destination(out, overwrite)
    folder = Path(out).expanduser().resolve()
    beside = folder if folder.exists() else folder.parent
    beside.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=beside, prefix=".partial-") as scratch:
        draft = Path(scratch) / "result"
        draft.mkdir()
        yield draft
        if not folder.exists():
            draft.rename(folder)
            return
        # The folder itself stays, since it may be someone's working directory.
        check_destination(out, overwrite)
        fresh = files_in(draft)
        for name in files_of_result(folder) - fresh:
            (folder / name).unlink()
        for name in sorted(fresh, key=lambda name: name == SUMMARY):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(folder / name)


def _plain(value: Any) -> Any:
    """Strict JSON has no NaN and no NumPy types."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_summary_file(folder: Path, summary: Mapping[str, Any]) -> None:
    content = {"format_version": FORMAT_VERSION, "visuomotor": __version__, **summary}
    with whole_file(folder / SUMMARY) as draft:
        draft.write_text(json.dumps(_plain(content), indent=2, allow_nan=False) + "\n", encoding="utf-8")


def write_summary(
    folder: Path, title: str, lead: str, sections: Sequence[Section], summary: Mapping[str, Any]
) -> None:
    """Finish a result: `report.html`, `figures/`, and `summary.json`, which lists the folder's files."""
    write_report(folder / "report.html", title, lead, sections, figures=folder / "figures")
    opening = {"title": title, "lead": lead, "complete": True, "findings": []}
    write_summary_file(folder, {**opening, **summary, "files": sorted(files_in(folder))})

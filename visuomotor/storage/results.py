"""Result folders, which appear whole or not at all."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from visuomotor import __version__
from visuomotor.analysis.report.sections import Section
from visuomotor.core.errors import InputError
from visuomotor.core.files import (
    check_inputs_survive,
    files_in,
    new_numbered_folder,
    remove_abandoned,
    scratch_folder,
    whole_file,
)
from visuomotor.core.stored import FORMAT_VERSION, SUMMARY, read_summary
from visuomotor.reporting.page import check_page_name, write_report


def files_of_result(folder: Path) -> set[str]:
    """The files that the folder's summary lists, and that are still there."""
    summary = read_summary(folder)
    return {SUMMARY, *summary["files"]} & files_in(folder) if summary else set()


def check_destination(out: str | Path, overwrite: bool, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse a folder that cannot take a result, or whose result is among the command's `inputs`.

    Call it before the work, so that none is wasted.
    """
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
    check_inputs_survive((folder / name for name in sorted(files_of_result(folder))), inputs)
    if not overwrite:
        raise InputError(f"{folder} already holds a result. Choose another folder, or pass --overwrite.")


@contextmanager
def result_folder(out: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder that becomes `out` if the block succeeds. End the block with `write_summary`.

    Overwriting replaces only the files that the earlier result lists. If `out` turns out to be unable to take
    the finished result, that goes to a numbered folder beside it, and an InputError says so.
    """
    folder = Path(out).expanduser().resolve()
    remove_abandoned(folder.parent)
    with scratch_folder(folder if folder.is_dir() else folder.parent) as scratch:
        (draft := scratch / "result").mkdir()
        try:
            yield draft
        except InputError as error:
            raise InputError(str(error).replace(str(draft), str(out))) from error.__cause__
        try:
            check_destination(out, overwrite)
            _move_result(draft, folder)
        except InputError as refusal:
            _move_result(draft, beside := new_numbered_folder(folder))
            raise InputError(f"{refusal} The new result is in {beside}.") from None


def _move_result(draft: Path, folder: Path) -> None:
    if not folder.exists():
        draft.rename(folder)
        return
    # The folder itself stays, since it may be someone's working directory.
    earlier, fresh = files_of_result(folder), files_in(draft)
    for name in sorted(fresh - earlier):
        for path in (folder / name, (folder / name).parent):
            if os.path.lexists(path) and (path == folder / name or not path.is_dir()):
                raise InputError(f"{path} is no part of the earlier result, so it is not replaced.")
    # If the move is cut short, the folder says that it is incomplete, and still lists all that is ours.
    write_summary_file(folder, read_summary(draft) | {"complete": False, "files": sorted(earlier | fresh)})
    for name in earlier - fresh:
        (folder / name).unlink()
    for name in sorted(fresh, key=lambda name: name == SUMMARY):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)


def _plain(value: Any) -> Any:
    """The value as strict JSON can hold it: without NumPy types, and with None for NaN and infinity."""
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


@dataclass(frozen=True, repr=False)
class Reportable:
    """What `analyze` and `compare` return. A subclass has a `title`, a `lead` and `sections`."""

    _inputs: Sequence[Path] = field(default=(), kw_only=True)

    def _page(self: Any) -> tuple[str, str, Sequence[Section]]:
        return self.title, self.lead, self.sections

    def _write_tables(self, folder: Path) -> Mapping[str, Any]:
        """Write the result's own files, and return its own keys of summary.json."""
        raise NotImplementedError

    def report(self, path: str | Path) -> None:
        """Write the page alone, to a file whose name ends in .html."""
        check_page_name(path)
        write_report(path, *self._page())

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write the result folder. It never replaces a file that the recordings were read from."""
        check_destination(out, overwrite, self._inputs)
        with result_folder(out, overwrite) as folder:
            write_summary(folder, *self._page(), self._write_tables(folder))

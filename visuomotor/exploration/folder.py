"""The folder of a sweep or a fit, which later commands add to."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from visuomotor.core.stored import read_summary
from visuomotor.exploration.store import check_logs
from visuomotor.storage.results import check_destination, files_of_result, result_folder, write_summary_file

RUNS, RECORDINGS, EARLIER = "finished-runs", "recordings", "earlier"
log = logging.getLogger(__name__)


def check(out: Path, about: dict[str, str], overwrite: bool) -> None:
    """Refuse a folder that holds anything but work with the same `about`: its command and protocol."""
    summary = read_summary(out)
    check_logs(out / RUNS)
    # Logs that were gathered from other machines have no summary yet.
    goes_on = about.items() <= summary.items() if summary else (out / RUNS).is_dir()
    if not goes_on:
        check_destination(out, overwrite)


def claim(out: Path, about: dict[str, str], overwrite: bool) -> None:
    """Mark the folder as this work's, so that the same command may go on in it."""
    check(out, about, overwrite)
    (out / RUNS).mkdir(parents=True, exist_ok=True)
    if not read_summary(out):
        write_summary_file(out, {**about, "complete": False, "files": []})


@contextmanager
def results(out: Path, fingerprint: str) -> Iterator[Path]:
    """As `result_folder`. A result that other code, data or settings gave is kept, whole, under earlier/."""
    if (before := read_summary(out).get("fingerprint", fingerprint)) != fingerprint:
        kept = out / EARLIER / Path(str(before)).name
        for name in files_of_result(out):
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(out / name, kept / name)
        log.info("The code, data or settings have changed; the result from before is in %s.", kept)
    with result_folder(out, overwrite=True) as draft:
        yield draft

"""The folder of a sweep, fit or validation, in which the same command goes on where it stopped."""

import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from visuomotor.core.stored import read_summary
from visuomotor.storage.results import check_destination, files_of_result, result_folder, write_summary_file
from visuomotor.storage.run_log import RUNS, check_logs

EARLIER = "earlier"
log = logging.getLogger(__name__)


def check_resumable(out: Path, about: dict[str, str], overwrite: bool, inputs: Iterable[Path]) -> None:
    """As `check_destination`, but work with the same `about` (command and protocol) needs no `overwrite`."""
    summary = read_summary(out)
    check_logs(out)
    if summary or not (out / RUNS).is_dir():
        check_destination(out, overwrite or about.items() <= summary.items(), inputs)


def claim_folder(out: Path, about: dict[str, str]) -> None:
    """Mark the folder as this work's. Logs that were gathered from other machines have no summary yet."""
    (out / RUNS).mkdir(parents=True, exist_ok=True)
    if not read_summary(out):
        write_summary_file(out, {**about, "complete": False, "files": []})


@contextmanager
def replacing_result(out: Path, fingerprint: str) -> Iterator[Path]:
    """As `result_folder`. A result that other code, data or settings gave is kept, whole, under earlier/."""
    if (before := read_summary(out).get("fingerprint", fingerprint)) != fingerprint:
        kept = out / EARLIER / Path(str(before)).name
        for name in files_of_result(out):
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(out / name, kept / name)
        log.info("The code, data or settings have changed; the result from before is in %s.", kept)
    with result_folder(out, overwrite=True) as draft:
        yield draft

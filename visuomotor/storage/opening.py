"""`open_result`: read a result folder back, whichever release wrote it, finished or not."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.core.stored import SUMMARY, read_summary
from visuomotor.recordings.csv_text import read_csv
from visuomotor.recordings.files import load
from visuomotor.recordings.recording import Recording
from visuomotor.storage.run_file import stored_run
from visuomotor.storage.run_log import RUNS, Record, check_logs, read_logs, row_of


@dataclass(frozen=True)
class StoredResult:
    """A result folder. Its parts are read on first use, and none of them needs the protocol that made it."""

    folder: Path
    summary: dict[str, Any]

    def _own(self, suffix: str) -> list[Path]:
        """The result's files, without those that the user added."""
        paths = [self.folder / name for name in self.summary.get("files", ()) if name.endswith(suffix)]
        for path in paths:
            if not path.is_file():
                raise InputError(f"{path} is part of the result, but is missing.")
        return paths

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The CSV files, by their names without the suffix."""
        return {path.stem: read_csv(path) for path in self._own(".csv")}

    @cached_property
    def recording(self) -> Recording | None:
        return next(map(load, self._own("recording.nwb")), None)

    @cached_property
    def run_file(self) -> dict[str, Any] | None:
        return next(map(stored_run, self._own("run.toml")), None)

    @cached_property
    def _logged(self) -> list[tuple[Record, Record]]:
        latest = {record["key"]: (heading, record) for heading, record, _ in read_logs(self.folder)}
        return list(latest.values())

    @property
    def setups(self) -> dict[str, Record]:
        """What the runs of each `setup` share: the protocol, versions, back end, data and defaults."""
        return {heading.get("setup", ""): heading for heading, _ in self._logged}

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for every finished run of a sweep or fit, also from before the code or the spec changed."""
        names = dict.fromkeys(name for _, record in self._logged for name in record.get("set", ()))

        def row(heading: Record, record: Record) -> Record:
            values = heading.get("defaults", {}) | record.get("set", {})
            return {"setup": heading.get("setup", "")} | row_of(
                record, {name: values.get(name) for name in names}
            )

        return pd.DataFrame([row(*each) for each in self._logged])

    def __repr__(self) -> str:
        state = self.summary.get("lead", "") if self.summary.get("complete") else "Not finished."
        return f"<StoredResult in {self.folder}. {state}>"


def open_result(folder: str | Path) -> StoredResult:
    """Open the folder that any command wrote. Nothing is run, and nothing in it is changed.

    Its parts are `summary`, `tables`, `recording` and `run_file`, and of sweeps and fits `runs` and `setups`.
    """
    path = Path(folder).expanduser()
    summary = read_summary(path)
    check_logs(path)
    if not (summary or (path / RUNS).is_dir()):
        cause = f"it has no {SUMMARY} of ours" if path.is_dir() else "there is no such folder"
        raise InputError(f"Cannot open {path} as a result: {cause}.")
    return StoredResult(path, summary)

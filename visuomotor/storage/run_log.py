"""The logs of a sweep, fit or validation, to which each run is added as it ends."""

import json
import os
import sqlite3
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

from visuomotor.core.stored import FORMAT_VERSION, check_format

RUNS = "finished-runs"
SYNC_PERIOD = 1.0
Record = dict[str, Any]


def _logs(folder: Path) -> list[Path]:
    """The names start with the time, so a later attempt at a run comes after an earlier one."""
    return sorted(folder.glob(f"{RUNS}/*.jsonl"))


def _entries(path: Path) -> Iterator[tuple[Record, Record, bytes]]:
    """The log's heading, with each run and its line. A line that was cut short is no JSON, and is skipped."""
    heading: Record = {}
    with path.open("rb") as lines:
        for line in lines:
            try:
                entry = dict(json.loads(line))
            except (ValueError, TypeError):
                continue
            if "format_version" in entry:
                check_format(entry["format_version"], path)
                heading = entry
            elif "key" in entry:
                yield heading, entry, line


def read_logs(folder: Path) -> Iterator[tuple[Record, Record, bytes]]:
    return (each for path in _logs(folder) for each in _entries(path))


def check_logs(folder: Path) -> None:
    """Refuse a newer format, which each log states before its first run."""
    for path in _logs(folder):
        next(_entries(path), None)


def cell(value: Any) -> Any:
    """A parameter's value as a table shows it, and as `--set` reads it."""
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def row_of(record: Record, parameters: Mapping[str, Any]) -> Record:
    """A run as a row of a table."""
    row = {name: cell(value) for name, value in parameters.items()}
    reason = record.get("reason", "")
    row |= {"seed": record.get("seed"), "status": "failed" if reason else "ok", "reason": reason}
    row |= {"elapsed_s": record.get("elapsed_s"), **record.get("values", {})}
    return row | {name: record[name] for name in ("note", "recording") if record.get(name)}


def _line(entry: Record) -> bytes:
    return json.dumps(entry).encode() + b"\n"


class RunLog:
    """The finished runs in a result folder, by key. Without a folder they are kept until `close`.

    Each process appends to a file of its own, so shards can share a folder on any file system.
    `heading` is that file's first line, and `setups` has the "setup" of each heading that was found.
    The index is a temporary SQLite file, so memory does not grow with the number of runs.
    """

    def __init__(self, folder: Path | None, heading: Mapping[str, Any] | None = None) -> None:
        self.folder, self.setups = folder, set[str | None]()
        self._heading = {"format_version": FORMAT_VERSION, **(heading or {})}
        self._log: BinaryIO | None = None
        self._synced = 0.0
        self._index = sqlite3.connect("")
        self._index.execute("CREATE TABLE runs (key TEXT PRIMARY KEY, line BLOB)")
        for found, record, line in read_logs(folder) if folder else ():
            self.setups.add(found.get("setup"))
            self._remember(record["key"], line)

    def _remember(self, key: str, line: bytes) -> None:
        try:
            self._index.execute("REPLACE INTO runs VALUES (?, ?)", (key, line))
        except sqlite3.OperationalError as error:
            raise OSError(f"Cannot write to the folder for temporary files: {error}.") from None

    def get(self, key: str) -> Record | None:
        found = self._index.execute("SELECT line FROM runs WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0]) if found else None

    def add(self, key: str, record: Record) -> None:
        line = _line({"key": key, **record})
        if self.folder:
            if not self._log:
                self._log = (self.folder / RUNS / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.jsonl").open("xb")
                self._log.write(_line(self._heading))
            self._log.write(line)
            self._log.flush()
            # A flushed line survives a kill. Waiting for the disk each time would slow down quick runs.
            if time.monotonic() - self._synced > SYNC_PERIOD:
                os.fsync(self._log.fileno())
                self._synced = time.monotonic()
        self._remember(key, line)

    def close(self) -> None:
        with closing(self._index):
            if self._log:
                self._log.close()

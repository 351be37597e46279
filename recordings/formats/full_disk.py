"""A file for HDF5 to write to. After a failed write HDF5 cannot close its file, and crashes the process."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO


class _Unfailing:
    """Goes on in memory if the disk fails, and keeps the error for later."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return lambda *arguments: getattr(self._file, name)(*arguments)

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        while rest:
            rest = rest[self._attempt("write", rest) :]
        return len(data)

    def truncate(self, size: int) -> int:
        return self._attempt("truncate", size)

    def _attempt(self, method: str, argument: Any) -> int:
        try:
            return getattr(self._file, method)(argument)
        except OSError as error:
            self.error, position = error.with_traceback(None), self._file.tell()
            self._file.seek(0)
            self._file = io.BytesIO(self._file.read())
            self._file.seek(position)
            return getattr(self._file, method)(argument)


@contextmanager
def file_for_hdf5(path: Path) -> Iterator[Any]:
    """A full disk raises its OSError at the end of the block, when HDF5 has closed the file."""
    with path.open("w+b", buffering=0) as disk:
        yield (target := _Unfailing(disk))
    if target.error:
        raise target.error

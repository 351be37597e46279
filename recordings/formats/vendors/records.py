"""Binary records, as the vendors' formats lay them out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.recordings.reading.source import Source

Bytes = NDArray[np.uint8]


def layout(size: int, /, **fields: tuple[int, Any]) -> np.dtype[Any]:
    """A record of `size` bytes, with the offset and type of each field that is needed."""
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "offsets": offsets, "formats": formats, "itemsize": int(size)})


def mapped(path: Path) -> Bytes:
    """The file's bytes, which stay on the disk until they are used."""
    return np.asarray(np.memmap(path, np.uint8, "r")) if path.stat().st_size else np.empty(0, np.uint8)


def records(data: Bytes, dtype: Any, offset: int = 0, count: int | None = None) -> NDArray[Any]:
    """`count` records from `offset` on, or all up to the end."""
    size, offset = np.dtype(dtype).itemsize, int(offset)
    end = len(data) if count is None else offset + int(count) * size
    if not 0 <= offset <= end <= len(data) or (end - offset) % size:
        raise ValueError("it ends in the middle of a record")
    return data[offset:end].view(dtype)


def gathered(data: Bytes, dtype: Any, offsets: NDArray[Any], counts: NDArray[Any]) -> NDArray[Any]:
    """The records of many blocks, end to end."""
    blocks = zip(offsets.tolist(), counts.tolist(), strict=True)
    raw = [records(data, np.uint8, offset, count * np.dtype(dtype).itemsize) for offset, count in blocks]
    return np.concatenate([np.empty(0, np.uint8), *raw]).view(dtype)


def text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode("latin-1").strip()


def groups(keys: NDArray[Any]) -> Iterator[tuple[Any, NDArray[np.intp]]]:
    """Each distinct key, with its rows in their order."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    for rows in np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1) if len(keys) else ():
        yield keys[rows[0]].item(), rows


def check_signature(data: Bytes, signatures: tuple[bytes, ...], path: Path, kind: str) -> None:
    if not data[:64].tobytes().startswith(signatures):
        raise InputError(f"{path} is not {kind}: it does not begin as one.")


def files_of(source: Source, *suffixes: str) -> list[Path]:
    """The folder's files with these suffixes, which count as used."""
    found = [f for f in sorted(source.path.iterdir()) if f.suffix.lower() in suffixes and f.name[0] != "."]
    source.uses("file", [file.name for file in found], "part of the recording")
    return found


def list_folder(source: Source) -> None:
    """Account for the files of a folder that is one recording. A mapping or the trials may lie among them."""
    files = [file for file in sorted(source.path.rglob("[!.]*")) if file.is_file() and file.suffix != ".toml"]
    trials = source.map.trials and source.map.trials.resolve()
    source.holds("file", [f.relative_to(source.path).as_posix() for f in files if f.resolve() != trials])

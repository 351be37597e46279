"""Reading TOML, hashing files, and writing files that appear whole or not at all."""

import hashlib
import platform
import shutil
import tempfile
import time
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from visuomotor.core.errors import InputError

_SCRATCH = ".partial-visuomotor-"
_SCRATCH_OF_THIS_MACHINE = f"{_SCRATCH}{hashlib.sha256(platform.node().encode()).hexdigest()[:6]}-"
_DAY = 24 * 3600


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from None


def dotted(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested tables, so that `a.b = 1` and `"a.b" = 1` mean the same."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def files_in(folder: Path) -> set[str]:
    """The paths of all files below the folder, relative to it."""
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def sha256_of(path: Path) -> str:
    """The hash of a file, or of a folder's `sha256sum` listing, which includes the names of its files."""
    if path.is_dir():
        listing = "".join(f"{sha256_of(path / name)}  {name}\n" for name in sorted(files_in(path)))
        return hashlib.sha256(listing.encode(errors="replace")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_inputs_survive(replaced: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Refuse to replace a file that is an input, or lies in an input folder, under whatever name or link."""
    read = [path for each in inputs if (path := Path(each).expanduser()).exists()]
    for path in filter(Path.exists, replaced):
        if any(place.samefile(each) for place in (path, *path.resolve().parents) for each in read):
            raise InputError(f"{path} is an input of this command, and would be lost. Write somewhere else.")


def new_numbered_folder(folder: Path) -> Path:
    """Make the first free one of NAME, NAME-2, NAME-3 and so on. No two processes get the same."""
    candidate, number = folder, 1
    while True:
        try:
            candidate.mkdir(parents=True)
            return candidate
        except FileExistsError:
            number += 1
            candidate = folder.with_name(f"{folder.name}-{number}")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield an empty, hidden folder in `parent`. A lock shows `remove_abandoned` that it is in use."""
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    with (
        tempfile.TemporaryDirectory(dir=parent, prefix=_SCRATCH_OF_THIS_MACHINE) as scratch,
        FileLock(Path(scratch, "lock")),
    ):
        (draft := Path(scratch, "draft")).mkdir()
        try:
            yield draft
        except OSError as error:
            # A failed write names no file, or one that the user has never heard of.
            if error.errno and Path(error.filename or draft).is_relative_to(scratch):
                error.filename = str(parent)
            raise


def remove_abandoned(parent: Path) -> None:
    """Remove the scratch folders that killed processes left in `parent`."""
    for scratch in parent.glob(f"{_SCRATCH}*"):
        with suppress(OSError):
            # Another machine's lock may not show here, and a folder without a draft may be about to get one.
            lock_tells = scratch.name.startswith(_SCRATCH_OF_THIS_MACHINE) and (scratch / "draft").exists()
            if lock_tells or time.time() - scratch.stat().st_mtime > _DAY:
                with FileLock(scratch / "lock", timeout=0):
                    pass
                shutil.rmtree(scratch)


@contextmanager
def whole_file(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block succeeds."""
    path = Path(path)
    with scratch_folder(path.parent) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)

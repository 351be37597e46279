"""Finds a blueprint's binary in the cache, and has it compiled first if it is not there."""

import hashlib
import logging
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from visuomotor.circuits.blueprint import Blueprint
from visuomotor.circuits.engine import hide_brian2_deprecations

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("VISUOMOTOR_CACHE") or user_cache_path("visuomotor")).absolute()


def _compiler() -> str:
    return os.environ.get("CXX") or "c++"


@cache
def _macros(compiler: str) -> bytes | None:
    """The compiler's own macros name both its version and this CPU's instructions."""
    command = [*shlex.split(compiler), "-march=native", "-dM", "-E", "-x", "c++", os.devnull]
    try:
        return subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


def can_compile() -> bool:
    return os.name == "posix" and shutil.which("make") is not None and _macros(_compiler()) is not None


def toolchain() -> bytes:
    """What decides a compiled run's rounding and random numbers."""
    return version("brian2").encode() + (_macros(_compiler()) or b"")


def structure_key(blueprint: Blueprint) -> str:
    """Equal for blueprints that share a binary."""
    digest = hashlib.sha256(repr((blueprint.parts, list(blueprint.clocks), blueprint.dtype)).encode())
    digest.update(toolchain())
    for source in ("compiler.py", "network.py", "exchange.h"):
        digest.update(Path(__file__).with_name(source).read_bytes())
    return digest.hexdigest()[:24]


def _folder_of(key: str) -> Path:
    return cache_folder() / "binaries" / key


def is_compiled(key: str) -> bool:
    return _is_whole(_folder_of(key))


def compiled(blueprint: Blueprint, name: str) -> Path:
    """The folder of the blueprint's binary. It appears by one rename and is never written again."""
    folder = _folder_of(structure_key(blueprint))
    if _is_whole(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not _is_whole(folder):
            hide_brian2_deprecations()
            from visuomotor.circuits.engine.compiler import compile_blueprint

            log.info("Compiling %s; this is needed once.", name)
            # Where locks do not reach across machines, several may build at once. Each has its own folder.
            prefix = f"{folder.name}.partial-{platform.node()}-"
            for leftover in folder.parent.glob(f"{prefix}*"):
                shutil.rmtree(leftover, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix=prefix, dir=folder.parent) as work:
                compile_blueprint(blueprint, _compiler(), Path(work), Path(work, "finished"))
                _put_in_place(Path(work, "finished"), folder)
    return folder


def _put_in_place(finished: Path, folder: Path) -> None:
    if folder.exists() and not _is_whole(folder):
        shutil.rmtree(folder, ignore_errors=True)
    try:
        finished.rename(folder)
    except OSError:
        if not _is_whole(folder):
            raise


def _is_whole(folder: Path) -> bool:
    # Systems that clear old cache files can take a part of a folder.
    return all((folder / name).exists() for name in ("main", "variables.json", "static_arrays"))

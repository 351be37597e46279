"""`run.toml`: all that is needed to repeat a run. Reading one never runs code from it."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
from pydantic import StrictInt

from visuomotor.core.errors import InputError
from visuomotor.core.files import dotted, read_toml, sha256_of
from visuomotor.core.schema import Schema
from visuomotor.core.stored import FORMAT_VERSION, check_format
from visuomotor.protocols.runner.registry import find_protocol, is_file, is_own_task
from visuomotor.protocols.runner.rig import versions
from visuomotor.protocols.runner.settings import Settings, with_circuits
from visuomotor.storage.inputs import replays_folder

# The libraries whose version can change a random draw or its rounding.
SHAPE_THE_SPIKES = ("visuomotor", "brian2", "numpy")
log = logging.getLogger(__name__)


class RunFile(NamedTuple):
    settings: Settings
    backend: str = "auto"
    fitted_to: tuple[str, ...] = ()


class _Content(Schema):
    format_version: int = 1
    protocol: str
    circuits: tuple[str, ...] = ()
    seed: StrictInt | None = None
    backend: str = "auto"
    fitted_to: tuple[str, ...] = ()
    set: dict[str, Any] = {}
    sha256: dict[str, str] = {}
    versions: dict[str, str] = {}
    task: dict[str, Any] = {}


def _input_digests(settings: Settings) -> dict[str, str]:
    return {name: sha256_of(value) for name, value, _ in settings.entries() if isinstance(value, Path)}


def write_run_file(path: Path, run: RunFile) -> None:
    content: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "protocol": run.settings.protocol_type.name,
        "circuits": run.settings.replacements(),
        "seed": run.settings.seed,
        "backend": run.backend,
        "fitted_to": list(run.fitted_to),
        "set": run.settings.values(),
        "sha256": _input_digests(run.settings),
        "versions": versions(),
        "task": run.settings.protocol_type.content if is_own_task(run.settings.protocol_type) else {},
    }
    # A Recording that was replayed has no file of the user's, so the result keeps one.
    if (like := content["set"].get("protocol.like")) and Path(like).parent == replays_folder():
        content["set"]["protocol.like"] = Path(shutil.copy(like, path.with_name("like.nwb"))).name
    kept = {key: value for key, value in content.items() if value not in ([], {})}
    path.write_text(tomli_w.dumps(kept), encoding="utf-8")


def stored_run(path: Path) -> dict[str, Any]:
    """The file as it stands, whatever has become of its protocol and parameters."""
    content = read_toml(path)
    check_format(content.get("format_version", 1), path)
    return content


def read_run_file(path: Path, changes: Mapping[str, Any], circuits: Sequence[Any] = ()) -> RunFile:
    """The stored run with `changes` and `circuits` on top. Its relative paths start from its own folder."""
    given = stored_run(path)
    for key in given.keys() & {"grid", "ranges"}:
        raise InputError(f"{path} has [{key}], so it is a spec for 'sweep' or 'fit', not for 'run'.")
    content = _Content.read(given, str(path))
    named = path.expanduser().parent / content.protocol if is_file(content.protocol) else content.protocol
    protocol = find_protocol(content.task or named)
    defaults = Settings.of(with_circuits(protocol, circuits or content.circuits))
    stored = defaults.with_paths_from(path.expanduser().parent, dotted(content.set))
    settings = defaults.updated(stored | dict(changes), content.seed)
    for name, digest in _input_digests(settings).items():
        if name not in changes and content.sha256.get(name, digest) != digest:
            raise InputError(
                f"The file of {name} has changed since {path} was written. Name it again to use it."
            )
    now = versions()
    for name in SHAPE_THE_SPIKES:
        if (then := content.versions.get(name, now[name])) != now[name]:
            log.warning("%s was made with %s %s, not %s: spikes may differ.", path, name, then, now[name])
    # A file that we wrote has `versions`, and had every parameter of its day.
    if content.versions and (added := sorted(defaults.values().keys() - {*stored, *changes})):
        log.warning("%s has no value for %s; today's default is used.", path, ", ".join(added))
    return RunFile(settings, content.backend, content.fitted_to)

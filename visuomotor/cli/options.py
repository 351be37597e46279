"""Options that several commands share."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from visuomotor.core.errors import InputError

RESULTS = Path("results")
# What `main` tidies up when the command ends.
at_end = ExitStack()

Out = Annotated[
    Path | None, Option(metavar="DIR", help="Folder for the results.", show_default="under results/")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result in that folder.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Simulations at a time.", show_default="all cores")]
Seed = Annotated[int | None, Option(metavar="N", help="Seed of wiring, noise and electrode.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a parameter; `describe` lists them.")
]
Circuits = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A circuit in place of one of the protocol's own; repeat it, or use commas."),
]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="Run this file, to register your own protocols."),
]
MapFile = Annotated[
    Path | None, Option("--map", metavar="FILE", help="TOML with what the file cannot say of itself.")
]
Trials = Annotated[Path | None, Option(metavar="FILE", help="A table of trials.")]


def changes(assignments: list[str] | None) -> dict[str, object]:
    """The values of `--set` by name. They stay text here: each parameter reads its own."""
    values: dict[str, object] = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not '{assignment}'.")
        values[name.strip()] = value.strip()
    return values


def listed(names: list[str] | None) -> list[str]:
    return [name.strip() for each in names or () for name in each.split(",")]


def load(plugins: list[Path] | None) -> None:
    if plugins:
        from visuomotor.protocols.runner.registry import load_plugins

        load_plugins(plugins)


def new_folder(name: str) -> Path:
    """The default for `--out`: results/NAME, numbered. It is made at once, so no other command takes it."""
    from visuomotor.core.files import new_numbered_folder, remove_abandoned

    if not RESULTS.exists():
        at_end.callback(_remove_if_empty, RESULTS)
    for earlier in RESULTS.glob("*/"):
        remove_abandoned(earlier)
    folder = new_numbered_folder(RESULTS / name)
    at_end.callback(_remove_if_empty, folder)
    return folder


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()

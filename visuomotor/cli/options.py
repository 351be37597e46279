"""Options that several commands share."""

from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Option

from visuomotor.core.errors import InputError

Out = Annotated[
    Path | None, Option(metavar="DIR", help="Folder for the results.", show_default="under results/")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result in that folder.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Simulations at a time.", show_default="all cores")]
Seed = Annotated[int | None, Option(metavar="N", help="Seed of wiring, noise and electrode.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a parameter; `describe` lists them.")
]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="Run this file, to register your own protocols."),
]
Map = Annotated[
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


def load(plugins: list[Path] | None) -> None:
    if plugins:
        from visuomotor.protocols.runner.registry import load_plugins

        load_plugins(plugins)


def new_folder(name: str) -> Path:
    """The default for `--out`: results/NAME, numbered so that no earlier result is in the way."""
    candidates = (Path("results") / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in candidates if not folder.exists())

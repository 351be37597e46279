"""The command that teaches HVA a user's objects."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import visuomotor as vm
from visuomotor.cli import options

commands = typer.Typer()


@commands.command()
def learn(
    pictures: Annotated[
        list[Path], Argument(help="An image, or a folder of images, for each object; or one folder of those.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path("objects.npz"),
    set: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change learning.NAME or desk.NAME, as in object-search."),
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seed of the views.", show_default="0")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """Learn your own objects from pictures, for object-search and look-and-reach."""
    from rich import print

    from visuomotor.reporting.description import terminal_table

    repertoire = vm.learn(*pictures, out=out, set=options.changes(set), seed=seed, overwrite=overwrite)
    print(terminal_table(repertoire.table()))
    typer.echo(f"Saved {out}. Give it to object-search or look-and-reach as protocol.learned, with --set.")

"""The commands that read recordings."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import visuomotor as vm
from visuomotor.cli import options

commands = typer.Typer()
Window = Annotated[
    tuple[float, float] | None,
    Option(metavar="START STOP", help="Seconds from the event in which to measure."),
]
NamedEpoch = Annotated[str | None, Option(metavar="NAME", help="A named epoch, in place of a window.")]
By = Annotated[list[str] | None, Option(metavar="COLUMN", help="A trial column that defines conditions.")]


@commands.command()
def inspect(
    file: Annotated[Path, Argument(metavar="FILE", help="A recording, or a folder of them.")],
    map: options.MapFile = None,
    trials: options.Trials = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="A new file for the first mapping.", show_default="NAME.toml, without --map"
        ),
    ] = None,
) -> None:
    """Show what a file holds and how it would be read, and write a first mapping."""
    usual = Path(f"{file.resolve().stem}.toml")
    target = out or (None if map or usual.exists() else usual)
    typer.echo(repr(vm.inspect(file, map=map, trials=trials, out=target)))
    if target:
        typer.echo(f"\nA first mapping is in {target}. Edit it, and pass it with --map.")
    elif not map:
        typer.echo(
            f"\n{usual} exists, and stays as it is. Pass it with --map, or name a new mapping with --out."
        )


@commands.command()
def analyze(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="A recording, or several to pool.")],
    align: Annotated[str | None, Option(metavar="EVENT", help="The event to align on.")] = None,
    window: Window = None,
    epoch: NamedEpoch = None,
    by: By = None,
    map: options.MapFile = None,
    trials: options.Trials = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Analyse a monkey's recording or a model's."""
    folder = out or options.new_folder("analysis")
    result = vm.analyze(
        files,
        align=align,
        window=window,
        epoch=epoch,
        by=by or None,
        map=map,
        trials=trials,
        out=folder,
        overwrite=overwrite,
    )
    typer.echo(f"{result.lead}\nReport: {folder / 'report.html'}")


@commands.command()
def compare(
    files: Annotated[
        list[Path], Argument(metavar="MODEL... REFERENCE", help="Each a file, or a folder to pool.")
    ],
    align: Annotated[
        list[str] | None,
        Option(metavar="EVENT", help="The window's event. Repeat it if the files' names differ."),
    ] = None,
    window: Window = None,
    epoch: NamedEpoch = None,
    by: By = None,
    same_task: Annotated[
        bool | None,
        Option(
            "--same-task/--other-task",
            help="Whether it is one task, if the files do not tell.",
            show_default=False,
        ),
    ] = None,
    min_rate: Annotated[float, Option(metavar="HZ", help="Leave out units that fire less.")] = 1.0,
    seed: Annotated[int, Option(metavar="N", help="Seed of the resampling.")] = 0,
    map: options.MapFile = None,
    trials: options.Trials = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    plugin: options.Plugins = None,
) -> None:
    """Score one or more models against a recording."""
    options.load(plugin)
    folder = out or options.new_folder("comparison")
    result = vm.compare(
        *files,
        align=align,
        window=window,
        epoch=epoch,
        by=by or None,
        same_task=same_task,
        min_rate=min_rate,
        seed=seed,
        map=map,
        trials=trials,
        out=folder,
        overwrite=overwrite,
    )
    typer.echo("\n".join([repr(result), *result.warnings, f"Report: {folder / 'report.html'}"]))


@commands.command()
def convert(
    source: Annotated[Path, Argument(help="A recording, or a folder of them to pool.")],
    destination: Annotated[Path, Argument(help="A file ending in .nwb, .nix, .mat or .csv.")],
    map: options.MapFile = None,
    trials: options.Trials = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a recording in another format."""
    recording = vm.convert(source, destination, map=map, trials=trials, overwrite=overwrite)
    typer.echo(f"Wrote {recording.extent} to {destination}.")

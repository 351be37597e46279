"""The commands that show and run the models."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import visuomotor as vm
from visuomotor.cli import options

commands = typer.Typer()
Backend = Annotated[str | None, Option(metavar="NAME", help="auto, cpp or numpy.", show_default="auto")]


def show(content: object) -> None:
    from rich.console import Console

    Console().print(content)


@commands.command("list")
def list_all(plugin: options.Plugins = None) -> None:
    """Show the protocols and circuits."""
    from visuomotor.reporting.description import terminal_table

    options.load(plugin)
    for kind, rows in vm.list().groupby("kind", sort=False):
        show(terminal_table(rows[["name", "summary"]].rename(columns={"name": kind})))


@commands.command()
def describe(
    name: Annotated[str, Argument(metavar="NAME", help="A protocol, task file or circuit.")],
    circuits: options.Circuits = None,
    set: options.Set = None,
    out: Annotated[Path | None, Option(metavar="FILE.html", help="Write it as a page with pictures.")] = None,
    plugin: options.Plugins = None,
) -> None:
    """Show a task's places and timeline, its circuits' wiring, parameters and equations."""
    options.load(plugin)
    description = vm.describe(name, circuits=options.listed(circuits), set=options.changes(set))
    if out:
        description.report(out)
        typer.echo(f"Wrote {out}.")
    else:
        show(description)


@commands.command()
def task(
    source: Annotated[
        str, Argument(metavar="FILE", help="A recording, or the name of a shipped task to copy.")
    ],
    map: options.MapFile = None,
    trials: options.Trials = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new file for it.", show_default="the terminal")
    ] = None,
) -> None:
    """Draft a task file from a recording's trials."""
    text = vm.task(source, map=map, trials=trials, out=out)
    typer.echo(f"Wrote {out}. Edit it, and check it with: visuomotor describe {out}" if out else text)


@commands.command()
def run(
    protocol: Annotated[
        str, Argument(metavar="PROTOCOL", help="A protocol's name, a task file, or a run.toml to repeat.")
    ],
    circuits: options.Circuits = None,
    set: options.Set = None,
    seed: options.Seed = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    image: Annotated[
        Path | None, Option(metavar="FILE", help="The stimulus, where a protocol takes one.")
    ] = None,
    like: Annotated[Path | None, Option(metavar="FILE", help="Replay this recording's trials.")] = None,
    map: options.MapFile = None,
    trials: options.Trials = None,
    backend: Backend = None,
    plugin: options.Plugins = None,
) -> None:
    """Simulate an experiment, and write its recording and report."""
    options.load(plugin)
    folder = out or options.new_folder(Path(protocol).stem)
    recording = vm.run(
        protocol,
        circuits=options.listed(circuits),
        set=options.changes(set),
        seed=seed,
        out=folder,
        overwrite=overwrite,
        jobs=jobs,
        image=image,
        like=like,
        map=map,
        trials=trials,
        backend=backend,
    )
    typer.echo(f"{recording.extent}. Report: {folder / 'report.html'}")


@commands.command()
def validate(
    protocols: Annotated[
        list[str] | None,
        Argument(metavar="[PROTOCOL]...", help="Protocols or task files to check.", show_default="all"),
    ] = None,
    circuits: options.Circuits = None,
    seed: Annotated[int | None, Option(metavar="N", help="The first seed.", show_default="9001")] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Seeds to average.", show_default="by finding")
    ] = None,
    set: options.Set = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    backend: Backend = None,
    plugin: options.Plugins = None,
) -> None:
    """Set every published finding beside the model; exit 1 if one fails."""
    from visuomotor.reporting.description import terminal_table
    from visuomotor.reporting.run_report import findings_table

    options.load(plugin)
    folder = out or options.new_folder("validation")
    findings = vm.validate(
        *protocols or (),
        circuits=options.listed(circuits),
        seed=seed,
        seeds=seeds,
        set=options.changes(set),
        out=folder,
        overwrite=overwrite,
        jobs=jobs,
        backend=backend or "auto",
    )
    for name, rows in findings.groupby("protocol", sort=False):
        table = findings_table(rows.to_dict("records")).assign(finding=rows["name"].to_numpy())
        show(terminal_table(table[["finding", "model", "accepted", "role", "verdict"]], name))
    typer.echo(f"{findings['passed'].sum()} of {len(findings)} hold. Report: {folder / 'report.html'}")
    raise typer.Exit(0 if findings["passed"].all() else 1)

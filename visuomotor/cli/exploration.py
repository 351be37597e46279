"""The commands that explore parameters."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import visuomotor as vm
from visuomotor.cli import options

commands = typer.Typer()
Spec = Annotated[Path, Argument(metavar="SPEC.toml", help="The protocol, and the parameters to vary.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this dask scheduler's workers.")]
Shard = Annotated[str | None, Option(metavar="I/N", help="Run one part; the plain command gathers them.")]
RetryFailed = Annotated[bool, Option("--retry-failed", help="Make the runs again that are stored as failed.")]


def _folder(out: Path | None, spec: Path) -> Path:
    """The default folder is never numbered, since the same command must find its runs again."""
    return out or Path("results") / spec.stem


@commands.command()
def sweep(
    spec: Spec,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    shard: Shard = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Count runs and compiles, and time one run.")] = False,
    retry_failed: RetryFailed = False,
    plugin: options.Plugins = None,
) -> None:
    """Run a protocol over a grid or sample of parameters; the same command resumes."""
    options.load(plugin)
    folder = _folder(out, spec)
    table = vm.sweep(
        spec,
        out=folder,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        shard=shard,
        dry_run=dry_run,
        retry_failed=retry_failed,
    )
    if dry_run:
        (plan,) = table.itertuples()
        typer.echo(f"Runs: {plan.runs:,}; finished: {plan.finished:,}.")
        typer.echo(f"Compiles: {plan.compiles:,} (structures: {plan.structures:,}).")
        time = timedelta(seconds=round(plan.estimated_s))
        typer.echo(f"Time: about {time}, at {plan.seconds_a_run:.3g} s a run and {plan.jobs} at a time.")
        return
    failed = (table["status"] == "failed").sum()
    gather, report = (
        "Run the command without --shard to gather the parts.",
        f"Report: {folder / 'report.html'}",
    )
    counts = f"{len(table):,} rows, {failed:,} failed; {table.attrs['runs_made']:,} runs were new."
    typer.echo(f"{counts} {gather if shard else report}")
    # Failed runs are part of a result, but if all fail, the spec is probably wrong.
    raise typer.Exit(int(0 < failed == len(table)))


@commands.command()
def fit(
    spec: Spec,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    retry_failed: RetryFailed = False,
    plugin: options.Plugins = None,
) -> None:
    """Fit parameters to data or to the published findings; the same command resumes."""
    import pandas as pd
    from rich import print

    from visuomotor.reporting.description import terminal_table
    from visuomotor.reporting.page import cell_text

    options.load(plugin)
    folder = _folder(out, spec)
    table = vm.fit(
        spec, out=folder, overwrite=overwrite, jobs=jobs, scheduler=scheduler, retry_failed=retry_failed
    )
    match = pd.DataFrame(table.attrs["match"])
    match = match[~match["measure"].str.startswith("distance.")]
    print(terminal_table(table[["parameter", "best", "unit", "constraint"]].map(cell_text)))
    print(terminal_table(match[["data", "measure", "start", "best"]].map(cell_text), "On fresh seeds"))
    typer.echo(f"{vm.open_result(folder).summary['lead']}\nReport: {folder / 'report.html'}")

"""`sweep`: a protocol at every point of a design, and the table of what it gave."""

import logging
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.exploration.design import Design
from visuomotor.exploration.dry_run import estimate
from visuomotor.exploration.evaluation import FIRST_COLUMNS, column, outputs_of
from visuomotor.exploration.power import check_power, power_table, sham_of
from visuomotor.exploration.runs import Exploration
from visuomotor.exploration.sensitivity import sobol_indices
from visuomotor.exploration.space import Run
from visuomotor.exploration.spec import Power, SpecLike, SweepSpec

log = logging.getLogger(__name__)


def sweep(
    spec: SpecLike,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    shard: str | None = None,
    dry_run: bool = False,
    retry_failed: bool = False,
    progress: bool = True,
) -> pd.DataFrame:
    """Run a protocol at every point and seed of a spec: a TOML file, or a dict of its keys.

    Returns a row for each point and seed. Where the spec asks for them, the rows of the tables
    "sensitivity" and "power" are in its `attrs`.

    out: the result folder, in which the same call goes on where it stopped. Without it nothing is written.
    scheduler: the address of a dask scheduler, whose workers then make the runs.
    shard: "I/N" makes every Nth run and returns those; a call without it gathers them.
    dry_run: return one row with the counts of runs and compiles and a time estimate, and store nothing.
    retry_failed: make the runs again that are stored as failed.
    """
    read = SweepSpec.of(spec)
    part = _shard(shard, out)
    if read.keep_recordings and out is None and not dry_run:
        raise InputError("keep_recordings needs `out`, the folder to keep them in.")
    design = Design(read)
    if read.power:
        check_power(design.space, read.power)
    exploration = Exploration(read, design.space, jobs, scheduler, retry_failed, progress)

    def runs() -> Iterator[Run]:
        return islice(design.runs(), part.start, None, part.step)

    needed = (each for run in runs() for each in (run, sham_of(run, read.power))) if read.power else runs()
    with exploration.opened(out, overwrite, dry_run):
        if dry_run:
            return estimate(exploration, design, needed)
        count = len(range(design.runs_in_all)[part]) * (2 if read.power else 1)
        exploration.perform(needed, count, f"{count:,} runs")
        table = _table(exploration, runs(), read.power)
    if len(reasons := table["reason"][table["status"] == "failed"]):
        log.warning("%d of %d runs failed. The first: %s", len(reasons), len(table), reasons.iloc[0])
    derived = {} if shard else _derived(read, design, table)
    if exploration.out and not shard:
        from visuomotor.exploration.sweep_report import write_sweep

        write_sweep(exploration, read, table, derived)
    table.attrs |= {"runs_made": exploration.made} | {
        name: each.to_dict("records") for name, each in derived.items()
    }
    return table


def _shard(shard: str | None, out: object) -> slice:
    if shard is None:
        return slice(0, None, 1)
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(shard))
    if not match or int(match[1]) > int(match[2]) or not int(match[2]):
        raise InputError(f"A shard is I/N, with I from 1 to N, such as 3/10; not '{shard}'.")
    if out is None:
        raise InputError("A shard needs the result folder in which its runs will be gathered.")
    # Shard 0 is shard N, so a job array may count from 0 or from 1.
    return slice((int(match[1]) - 1) % int(match[2]), None, int(match[2]))


def _table(exploration: Exploration, runs: Iterator[Run], power: Power | None) -> pd.DataFrame:
    def row(run: Run) -> dict[str, Any]:
        sham = (
            {"sham_p_value": exploration.row(sham_of(run, power)).get("p_value", float("nan"))}
            if power
            else {}
        )
        return exploration.row(run) | sham

    chunks = iter(lambda: [row(run) for run in islice(runs, 5000)], [])
    table = pd.concat([pd.DataFrame(chunk) for chunk in chunks] or [pd.DataFrame()], ignore_index=True)
    first = [*exploration.space.names, *FIRST_COLUMNS, *(column(each.name) for each in exploration.findings)]
    texts = [name for name in ("note", "recording") if name in table]
    last = ["p_value", "sham_p_value", *texts] if power else texts
    middle = [name for name in table if name not in {*first, *last}]
    return table.reindex(columns=[*first, *middle, *last]).fillna(dict.fromkeys(texts, ""))


def _derived(spec: SweepSpec, design: Design, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    names, seeds, derived = design.space.names, len(spec.seeds), {}
    if spec.sample and spec.sample.method == "sensitivity" and outputs_of(table):
        derived["sensitivity"] = indices = sobol_indices(table, names, outputs_of(table), seeds)
        if most := indices["samples_left_out"].max():
            log.warning("Sobol indices leave out up to %d samples with a failed or undefined run.", most)
    if spec.power:
        derived["power"] = power_table(table, names, seeds, spec.power.alpha)
    return derived

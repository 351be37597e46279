"""What the results of sweeps and of fits have in common."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from visuomotor.analysis.report.sections import ReportTable, Section
from visuomotor.exploration.runs import Exploration
from visuomotor.recordings.csv_text import write_csv
from visuomotor.reporting.description import describe_settings
from visuomotor.reporting.run_report import methods_section, stand_ins
from visuomotor.storage.results import write_summary
from visuomotor.storage.resuming import replacing_result
from visuomotor.storage.run_file import RunFile, write_run_file


def failure_section(table: pd.DataFrame, parameters: list[str], consequence: str) -> list[Section]:
    failed = table[table["status"] == "failed"]
    if failed.empty:
        return []
    count = f"{len(failed):,} of {len(table):,} runs failed. {consequence}"
    shown = failed[[*parameters, "seed", "reason"]].head(20)
    return [Section("Failed runs", [count, ReportTable(shown, "Up to 20 of them; results.csv has all.")])]


def methods_at(exploration: Exploration, point: Mapping[str, Any], which: str) -> Section:
    settings = exploration.space.attempt(point, lambda settings: settings)
    methods = methods_section(describe_settings(settings), exploration.evaluator.backend)
    return Section(methods.title, [f"The parameters below are those of the {which} point.", *methods.parts])


def write_exploration(
    exploration: Exploration,
    tables: Mapping[str, pd.DataFrame],
    lead: str,
    sections: Sequence[Section],
    summary: Mapping[str, Any],
    run: RunFile | None = None,
) -> None:
    assert exploration.out is not None
    space, seeds = exploration.space, exploration.spec.seeds
    common = {"fingerprint": exploration.fingerprint, "seeds": seeds, "set": space.fixed, "grid": space.grid}
    common["ranges"] = [axis._asdict() for axis in space.axes]
    title = f"{exploration.about['command'].capitalize()} of {exploration.about['protocol']}"
    lead += stand_ins(exploration.evaluator.protocol)
    if exploration.evaluator.protocol.content:
        sections = [*describe_settings(run.settings if run else space.first).pictures(), *sections]
    with replacing_result(exploration.out, exploration.fingerprint) as draft:
        for name, table in tables.items():
            write_csv(table, draft / f"{name}.csv")
        if run:
            write_run_file(draft / "run.toml", run)
        write_summary(draft, title, lead, sections, {**exploration.provenance, **common, **summary})

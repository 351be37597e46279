"""The page of ratios and timings."""

import os
import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from benchmarks.measure import Benchmark, Ratio, Timing
from visuomotor.analysis.report.sections import Content, ReportTable, Section
from visuomotor.reporting.markdown import write_markdown

GOALS = {"standalone": 8, "peer": 2.5}
LEAD = (
    "A ratio is the other's time over ours, for the same work in the same run, so above 1 we are faster. The "
    "goals are 8 for Brian2's C++ standalone mode and 2.5 for another package. Tutorial Brian2 and plain "
    "NumPy have no goal. The command 'python -m benchmarks' remakes this page."
)


def duration(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    unit, scale = ("s", 1) if seconds >= 0.1 else ("ms", 1e3) if seconds >= 1e-4 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):,g}\u00a0{unit}"


def ratio_of(row: Ratio) -> float:
    return row.other_seconds / row.our_seconds


def ratio_table(rows: Sequence[Ratio]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "work": row.work,
            "against": row.other,
            "ours": duration(row.our_seconds),
            "theirs": duration(row.other_seconds),
            "ratio": float(f"{ratio_of(row):.2g}"),
            "agreement": row.agreement or None,
        }
        for row in rows
    )


def timing_table(rows: Sequence[Timing]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "work": row.work,
            "size": row.size,
            "cold": duration(row.cold_seconds),
            "warm": duration(row.warm_seconds),
            "peak memory": row.megabytes and f"{row.megabytes:,.0f}\u00a0MB",
        }
        for row in rows
    ).dropna(axis="columns", how="all")


def section(benchmark: Benchmark) -> Section:
    parts: list[Content] = [" ".join(paragraph.split()) for paragraph in benchmark.method.split("\n\n")]
    for kind, table in ((Ratio, ratio_table), (Timing, timing_table)):
        if rows := [row for row in benchmark.rows if isinstance(row, kind)]:
            parts.append(ReportTable(table(rows)))
    return Section(benchmark.title, parts)


def shortfalls(benchmarks: Sequence[Benchmark]) -> Section:
    ratios = [row for each in benchmarks for row in each.rows if isinstance(row, Ratio)]
    short = sorted((row for row in ratios if ratio_of(row) < GOALS.get(row.kind, 1)), key=ratio_of)
    parts: list[Content] = [f"{len(short)} of {len(ratios)} ratios are under 1 or short of their goal."]
    if short:
        goals = [str(GOALS.get(row.kind, "–")) for row in short]
        parts.append(ReportTable(ratio_table(short)[["work", "against", "ratio"]].assign(goal=goals)))
    return Section("Where another wins, or a goal is missed", parts)


def machine() -> Section:
    named = re.search(r"model name\s*:\s*(.+)", Path("/proc/cpuinfo").read_text())
    software = ", ".join(f"{name} {version(name)}" for name in ("Brian2", "ANNarchy", "pynapple", "NumPy"))
    about = (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores; Python "
        f"{platform.python_version()}, {software}. Unless a method says otherwise, times are CPU seconds of "
        "one job with its child processes, measured once, with compiled circuits in the cache."
    )
    return Section("Machine", [about])


def write_page(path: Path, benchmarks: Sequence[Benchmark]) -> None:
    write_markdown(path, "Speed", LEAD, [shortfalls(benchmarks), *map(section, benchmarks), machine()])

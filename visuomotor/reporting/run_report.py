"""The verdicts that open a simulation's report, and the methods that close it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from visuomotor.analysis.report.sections import ReportTable, Section
from visuomotor.circuits.registry import label_of
from visuomotor.protocols.runner.finding import ROLES
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import versions
from visuomotor.reporting.description import Description
from visuomotor.reporting.page import cell_text


def _verdict(finding: Mapping[str, Any]) -> str:
    """A run that lacks what a finding needs says nothing against the model."""
    return "passed" if finding["passed"] else "not measured" if math.isnan(finding["model"]) else "failed"


def _row(finding: Mapping[str, Any]) -> dict[str, str]:
    low, high, sd = finding["accept_low"], finding["accept_high"], finding["sd"]
    # A narrow range needs a further digit, to show on which side of it the model lies.
    text = partial(cell_text, digits=4 if high - low < abs(high) / 20 else 3)
    if math.isinf(low) or math.isinf(high):
        accepted = f"≥ {text(low)}" if math.isinf(high) else f"≤ {text(high)}"
    else:
        accepted = text(low) if low == high else f"{text(low)} to {text(high)}"
    spread = 0.0 if sd < 1e-6 * abs(finding["model"]) else float(f"{sd:.2g}")
    unbroken = {
        "model": text(finding["model"]) + ("" if math.isnan(sd) else f" ± {text(spread)}"),
        "seeds in range": f"{finding['seeds_inside']} of {finding['seeds']}",
        "accepted": accepted,
        "role": finding["role"].replace("-", "\u2011"),
    }
    sentences = [finding["claim"], finding["note"], finding["cause"] and f"Cause: {finding['cause']}"]
    return {
        "verdict": _verdict(finding),
        "finding": " ".join(filter(None, sentences)),
        "published": text(finding["published"]),
        **{column: cell.replace(" ", "\u00a0") for column, cell in unbroken.items()},
        "source": finding["source"],
    }


def findings_table(findings: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    columns = ["verdict", "finding", "published", "accepted", "model", "seeds in range", "role", "source"]
    table = pd.DataFrame(map(_row, findings), columns=columns)
    return table if any(each["seeds"] > 1 for each in findings) else table.drop(columns="seeds in range")


def findings_section(title: str, findings: Sequence[Mapping[str, Any]], note: str) -> Section:
    if not findings:
        return Section(title, [note])
    counts = Counter(map(_verdict, findings))
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    roles = " ".join(f"{role.capitalize()}: {meaning}." for role, meaning in ROLES.items())
    return Section(title, [f"{tally}. {note}", ReportTable(findings_table(findings), roles)])


def stand_ins(protocol: type[Protocol]) -> str:
    """A sentence for each circuit that the user put in place of one of the protocol's own."""
    return "".join(f" {label_of(new)} stands in for {old.name}." for old, new in protocol.replaced.items())


def software_line(backend: str) -> str:
    software = ", ".join(f"{name} {number}" for name, number in versions().items())
    return f"Back end: {backend}. Software: {software}."


def methods_section(description: Description, backend: str) -> Section:
    return Section("Methods", [*description.contents(), software_line(backend)])

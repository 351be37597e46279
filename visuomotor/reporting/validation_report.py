"""The page of a validation."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from visuomotor.analysis.report.sections import ReportTable, Section
from visuomotor.protocols.runner.finding import ROLES
from visuomotor.reporting.run_report import findings_table, software_line

TITLE = "Validation"
READING = (
    "A finding holds if its mean over seeds lies in the accepted range. The range comes from the published "
    "sample or, where a paper gives words alone, from the reading that the finding states. The model's value "
    "is that mean ± the sd between seeds, and 'seeds in range' counts the seeds that would pass alone. "
    "Only a predicted finding is evidence for a model: a fitted one shows that it can be made to agree."
)


def validation_page(
    table: pd.DataFrame, first: int, changed: Mapping[str, Any], circuits: list[str], backend: str
) -> tuple[str, list[Section]]:
    """The lead and the sections, from a row for each finding and what the user chose."""
    last = first + table["seeds"].max() - 1
    lead = f"{table['passed'].sum()} of {len(table)} findings and controls hold in the models, on "
    lead += f"seed {first}." if first == last else f"seeds from {first} to {last}."
    lead += f" In place of the protocols' own circuits: {', '.join(circuits)}." if circuits else ""
    changes = ", ".join(f"{name} = {value}" for name, value in changed.items())
    lead += f" Changed from the defaults: {changes}." if changes else ""
    roles = pd.DataFrame({"role": list(ROLES), "meaning": list(ROLES.values())})
    made = f"Made by the command 'visuomotor validate'. {software_line(backend)}"
    overview = ReportTable(_overview(table), "Findings that hold, of those measured.")
    sections = [Section("Overview", [overview, READING])]
    for name, own in table.groupby("protocol", sort=False):
        sections.append(Section(str(name), [ReportTable(findings_table(own.to_dict("records")))]))
    return lead, [*sections, Section("Method", [ReportTable(roles), made])]


def _overview(table: pd.DataFrame) -> pd.DataFrame:
    def holding(rows: pd.DataFrame) -> str | None:
        return f"{rows['passed'].sum()} of {len(rows)}" if len(rows) else None

    groups = list(table.groupby("protocol", sort=False))
    return pd.DataFrame(
        {"protocol": name, "all": holding(own), **{role: holding(own[own["role"] == role]) for role in ROLES}}
        for name, own in (groups if len(groups) == 1 else [*groups, ("together", table)])
    )

"""`compare` for protocols that bring their own comparison with a table of behaviour."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from visuomotor.analysis.comparison.summary import caveats
from visuomotor.analysis.report.sections import Section
from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.registry import find_protocol, protocol_names
from visuomotor.recordings.csv_text import write_csv
from visuomotor.recordings.files import load
from visuomotor.recordings.reading.tables import SUFFIXES
from visuomotor.recordings.recording import Recording
from visuomotor.reporting.page import opening_html, write_report
from visuomotor.storage.results import check_destination, result_folder, write_summary


@dataclass(frozen=True, repr=False)
class BehaviourComparison:
    """`tables` are by name; which there are, beside the scorecard, depends on the protocol."""

    title: str
    lead: str
    tables: dict[str, pd.DataFrame]
    sections: list[Section]
    warnings: list[str]

    @property
    def scorecard(self) -> pd.DataFrame:
        return self.tables["scorecard"]

    def report(self, path: str | Path) -> None:
        """Write the page alone."""
        write_report(path, self.title, " ".join([self.lead, *self.warnings]), self.sections)

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write the result folder."""
        check_destination(out, overwrite)
        with result_folder(out, overwrite) as folder:
            for name, table in self.tables.items():
                write_csv(table, folder / f"{name}.csv")
            summary = {"warnings": self.warnings, "scorecard": self.scorecard.to_dict("records")}
            write_summary(folder, self.title, " ".join([self.lead, *self.warnings]), self.sections, summary)

    def _repr_html_(self) -> str:
        return opening_html(self.title, [self.lead, *self.warnings], self.sections)

    def __repr__(self) -> str:
        return f"{self.lead}\n{self.scorecard.to_string(index=False, float_format='{:.3g}'.format)}"


def comparing_protocol(models: Mapping[str, Recording]) -> Protocol | None:
    """The protocol that made these models, if it has its own comparison."""
    names = {model.provenance.get("protocol") for model in models.values()}
    for name in protocol_names():
        if name in names and (kind := find_protocol(name)).compare_trials is not Protocol.compare_trials:
            if len(names) > 1:
                raise InputError(f"A run of {name} can only be compared together with other runs of {name}.")
            return kind(kind.Parameters())
    return None


def compare_behaviour(
    protocol: Protocol, models: Mapping[str, Recording], name: str, reference: object
) -> BehaviourComparison:
    is_table = isinstance(reference, str | Path) and Path(reference).suffix.lower() in SUFFIXES
    data = protocol.read_trials(Path(str(reference))) if is_table else None
    data = data or load(reference)  # type: ignore[arg-type]
    title = f"{', '.join(models)} against {name}"
    return BehaviourComparison(title, *protocol.compare_trials(models, data), caveats(models, data))

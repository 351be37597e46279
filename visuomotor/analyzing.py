"""What `analyze` returns."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from visuomotor.analysis.report.population_sections import analysis_sections
from visuomotor.analysis.report.sections import Section
from visuomotor.analysis.report.unit_sections import View
from visuomotor.core.units import amount
from visuomotor.recordings.csv_text import write_csv
from visuomotor.recordings.recording import Recording
from visuomotor.recordings.saving import save
from visuomotor.storage.results import Reportable


@dataclass(frozen=True, repr=False)
class Analysis(Reportable):
    """`units` has a row for every unit. The report's analyses run when it is first asked for."""

    view: View
    units: pd.DataFrame

    @property
    def recording(self) -> Recording:
        return self.view.whole

    @property
    def title(self) -> str:
        pooled = self.recording.provenance.get("pooled", ())
        return f"Analysis of {f'{len(pooled)} recordings' if len(pooled) > 2 else self.recording.source}"

    @property
    def lead(self) -> str:
        recording, conditions = self.recording, self.view.conditions
        trials = amount(len(recording.trials), "trial") if len(recording.trials) else "no trial table"
        if conditions.columns:
            trials += f" in {len(conditions)} conditions of {' and '.join(conditions.columns)}"
        rates = self.units["rate_hz"].dropna()
        median = f" The median rate {self.view.where} is {rates.median():.3g} spikes/s." if len(rates) else ""
        spikes = amount(len(recording.spike_times), "spike")
        return f"{amount(len(recording.units), 'unit')}, {spikes}, {trials}.{median}"

    @cached_property
    def sections(self) -> list[Section]:
        return analysis_sections(self.view)

    def _write_tables(self, folder: Path) -> dict[str, Any]:
        write_csv(self.units, folder / "units.csv")
        write_csv(self.recording.trials, folder / "trials.csv")
        save(self.recording, folder / "recording.nwb")
        return {
            "source": self.recording.source,
            "n_units": len(self.units),
            "n_trials": len(self.recording.trials),
            "n_spikes": len(self.recording.spike_times),
            "window": self.view.epoch and str(self.view.epoch),
            "by": self.view.conditions.columns,
        }

    def __repr__(self) -> str:
        return f"<Analysis: {self.lead}>"

"""`analyze`: every analysis that a recording allows, as tables and a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from visuomotor.analysis.conditions import By, conditions_of
from visuomotor.analysis.defaults import chosen_epoch, window_around
from visuomotor.analysis.rates import epoch_windows, require_trials
from visuomotor.analysis.report.population_sections import animal_sections, further_sections
from visuomotor.analysis.report.sections import ReportTable, Section
from visuomotor.analysis.report.unit_sections import NOT_ANALYSED, View, view_sections
from visuomotor.analysis.unit_table import unit_table
from visuomotor.core.errors import InputError
from visuomotor.core.units import amount
from visuomotor.recordings.csv_text import write_csv
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import Loadable, load
from visuomotor.recordings.reading.mapping import MapLike
from visuomotor.recordings.recording import Recording
from visuomotor.recordings.saving import save
from visuomotor.reporting.page import write_report
from visuomotor.storage.results import check_destination, result_folder, write_summary


@dataclass(frozen=True, repr=False)
class Analysis:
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
        where = "over all recorded time" if self.view.epoch is None else f"in {self.view.epoch}"
        median = f" The median rate {where} is {rates.median():.3g} spikes/s." if len(rates) else ""
        spikes = amount(len(recording.spike_times), "spike")
        return f"{amount(len(recording.units), 'unit')}, {spikes}, {trials}.{median}"

    @cached_property
    def sections(self) -> list[Section]:
        found = [*view_sections(self.view), *further_sections(self.view)]
        skipped = {
            each.title: first.removeprefix(NOT_ANALYSED)
            for each in found
            if isinstance(first := each.parts[0], str) and first.startswith(NOT_ANALYSED)
        }
        sections = [each for each in found if each.title not in skipped] + animal_sections(self.view)
        if skipped:
            reasons = pd.DataFrame({"analysis": list(skipped), "reason": list(skipped.values())})
            sections.append(Section("Not analysed", [ReportTable(reasons)]))
        origin = self.recording.provenance
        about = [f"Source: {self.recording.source}.", *map(str, origin.get("notes", []))]
        if self.recording.events:
            about.append(f"Events: {', '.join(self.recording.events)}.")
        if self.recording.epochs:
            about.append(
                f"Epochs: {'; '.join(f'{name}, {each}' for name, each in self.recording.epochs.items())}."
            )
        return [*sections, Section("The recording", [*about])]

    def report(self, path: str | Path) -> None:
        """Write the page alone."""
        write_report(path, self.title, self.lead, self.sections)

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write the result folder."""
        check_destination(out, overwrite)
        with result_folder(out, overwrite) as folder:
            write_csv(self.units, folder / "units.csv")
            write_csv(self.recording.trials, folder / "trials.csv")
            save(self.recording, folder / "recording.nwb")
            summary = {
                "source": self.recording.source,
                "n_units": len(self.units),
                "n_trials": len(self.recording.trials),
                "n_spikes": len(self.recording.spike_times),
                "window": self.view.epoch and str(self.view.epoch),
                "by": self.view.conditions.columns,
            }
            write_summary(folder, self.title, self.lead, self.sections, summary)

    def __repr__(self) -> str:
        return f"<Analysis: {self.lead}>"


def analyze(
    paths: Loadable | Sequence[Loadable],
    *,
    align: str | None = None,
    window: Sequence[float] | None = None,
    epoch: str | Epoch | None = None,
    by: By = None,
    map: MapLike = None,
    trials: str | Path | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Analysis:
    """Analyse a Recording, a file, or several to pool; write the result folder `out` if it is given.

    align: the event that time courses hang on.
    window: seconds from that event (or from the trial's start) in which rates and tuning are taken.
    epoch: a named epoch, in place of a window.
    by: the trial columns that define a condition, if not the recording's own.
    """
    chosen = chosen_epoch(align, window, epoch)
    if out is not None:
        check_destination(out, overwrite)
    recording = load(paths, map=map, trials=trials)
    if not len(recording.units) and not recording.signals:
        raise InputError("The recording has no units and no signals, so there is nothing to analyse.")
    if by or align:
        require_trials(recording)
    conditions_of(recording, by)
    alignments = None
    if chosen is not None:
        epoch_windows(recording, chosen)
    if window is not None and isinstance(chosen, Epoch):
        alignments = [chosen]
    elif align is not None:
        alignments = [window_around(recording, align)]
    result = Analysis(View(recording, chosen, by, alignments), unit_table(recording, chosen, by))
    if out is not None:
        result.save(out, overwrite=overwrite)
    return result

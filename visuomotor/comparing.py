"""What `compare` returns."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from visuomotor.analysis.comparison.effects import NOT_COMPARED
from visuomotor.analysis.comparison.matching import match
from visuomotor.analysis.comparison.scorecard import Scorecard, score
from visuomotor.analysis.comparison.summary import caveats, inclusion, omissions, tally
from visuomotor.analysis.conditions import animals
from visuomotor.analysis.report.sections import Section
from visuomotor.core.errors import InputError
from visuomotor.recordings.csv_text import write_csv
from visuomotor.recordings.recording import Recording
from visuomotor.reporting.page import opening_html
from visuomotor.storage.results import Reportable


@dataclass(frozen=True, repr=False)
class Comparison(Reportable):
    """Models set against a recording. `recordings` has them by name, with the reference last."""

    recordings: dict[str, Recording]
    card: Scorecard

    @property
    def scorecard(self) -> pd.DataFrame:
        """A row for each model and measure."""
        return self.card.table

    @property
    def ranking(self) -> pd.DataFrame:
        """A row for each model, best first."""
        return self.card.ranking

    @property
    def not_compared(self) -> dict[str, str]:
        return omissions(self.card)

    @cached_property
    def by_animal(self) -> dict[str, Scorecard | str]:
        """If the reference has several animals: each one's own scorecard, or why it has none."""
        *models, (name, reference) = self.recordings.items()
        cards: dict[str, Scorecard | str] = {}
        for animal, own in animals(reference).items():
            try:
                matching = match({**dict(models), name: own}, self.card.matching.options)
                cards[animal] = score(matching, ceilings=False)
            except InputError as reason:
                cards[animal] = str(reason)
        return cards

    @property
    def warnings(self) -> list[str]:
        *models, (_, reference) = self.recordings.items()
        return caveats(dict(models), reference)

    @property
    def title(self) -> str:
        *models, reference = self.recordings
        return f"{models[0] if len(models) == 1 else f'{len(models)} models'} against {reference}"

    @property
    def lead(self) -> str:
        best = self.ranking.iloc[0]
        counts = (f"{best[verdict]} {verdict}" for verdict in ("equivalent", "different", "inconclusive"))
        lead = f"Measures: {', '.join(counts)}."
        if best[NOT_COMPARED]:
            lead += f" {best[NOT_COMPARED]} could not be compared."
        if len(self.ranking) > 1 and pd.notna(best["score"]):
            lead = f"The closest is '{best['model']}'. {lead}"
        if self.card.matching.task is None:
            lead += f" Only task-free statistics are compared. {self.card.matching.why_task_free}"
        return lead

    @cached_property
    def sections(self) -> list[Section]:
        # `distances` and the tables need no matplotlib.
        from visuomotor.analysis.report.comparison_sections import comparison_sections

        sections = comparison_sections(self.card, self.warnings, self.by_animal)
        about = [
            " ".join([f"{name}: {each.source}.", *map(str, each.provenance.get("notes", []))])
            for name, each in self.recordings.items()
        ]
        return [*sections, Section("The recordings", [*about])]

    def _write_tables(self, folder: Path) -> dict[str, Any]:
        write_csv(self.scorecard, folder / "scorecard.csv")
        write_csv(self.ranking, folder / "ranking.csv")
        alone = {name: card.table for name, card in self.by_animal.items() if not isinstance(card, str)}
        if alone:
            write_csv(pd.concat(alone, names=["animal"]).reset_index(level=0), folder / "animals.csv")
        return {
            "reference": list(self.recordings)[-1],
            "same_task": self.card.matching.task is not None,
            "seed": self.card.matching.options.seed,
            "warnings": self.warnings,
            "ranking": self.ranking.to_dict("records"),
            "scorecard": self.scorecard.to_dict("records"),
            "not_compared": self.not_compared,
            "inclusion": inclusion(self.card).to_dict("records"),
            "matching": self.card.matching.notes,
        }

    def _repr_html_(self) -> str:
        return opening_html(self.title, [self.lead, *self.warnings], self.sections)

    def __repr__(self) -> str:
        counts = tally(self.scorecard, ["model", "group"]).to_string(index=False)
        return f"{self.title}: {self.lead}\n{counts}"


@dataclass(frozen=True, repr=False)
class BehaviourComparison(Reportable):
    """Runs of a behavioural protocol set against a table of trials. The protocol chooses the `tables`."""

    title: str
    lead: str
    tables: dict[str, pd.DataFrame]
    sections: list[Section]
    warnings: list[str]

    @property
    def scorecard(self) -> pd.DataFrame:
        return self.tables["scorecard"]

    def _page(self) -> tuple[str, str, list[Section]]:
        return self.title, " ".join([self.lead, *self.warnings]), self.sections

    def _write_tables(self, folder: Path) -> dict[str, Any]:
        for name, table in self.tables.items():
            write_csv(table, folder / f"{name}.csv")
        return {"warnings": self.warnings, "scorecard": self.scorecard.to_dict("records")}

    def _repr_html_(self) -> str:
        return opening_html(self.title, [self.lead, *self.warnings], self.sections)

    def __repr__(self) -> str:
        return f"{self.lead}\n{self.scorecard.to_string(index=False, float_format='{:.3g}'.format)}"

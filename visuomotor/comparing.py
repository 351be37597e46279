"""`compare`: one or more models against a reference recording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import pandas as pd

from visuomotor.analysis.comparison.effects import NOT_COMPARED
from visuomotor.analysis.comparison.matching import match
from visuomotor.analysis.comparison.scorecard import Scorecard, quick_distances, score
from visuomotor.analysis.comparison.sides import Options
from visuomotor.analysis.comparison.summary import caveats, inclusion, omissions, tally
from visuomotor.analysis.conditions import By, animals
from visuomotor.analysis.defaults import chosen_epoch
from visuomotor.analysis.report.sections import Section
from visuomotor.commands.compare_behaviour import BehaviourComparison, compare_behaviour, comparing_protocol
from visuomotor.core.errors import InputError
from visuomotor.recordings.csv_text import write_csv
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import Loadable, load
from visuomotor.recordings.reading.mapping import MapLike
from visuomotor.recordings.recording import Recording
from visuomotor.reporting.page import opening_html, write_report
from visuomotor.storage.results import check_destination, result_folder, write_summary

MAX_MODELS = 15


@dataclass(frozen=True, repr=False)
class Comparison:
    """`recordings` are by name, with the reference last."""

    recordings: dict[str, Recording]
    card: Scorecard

    @property
    def scorecard(self) -> pd.DataFrame:
        """A row for each model and measure."""
        return self.card.table

    @property
    def ranking(self) -> pd.DataFrame:
        """A row a model, best first."""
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
                cards[animal] = score(
                    match({**dict(models), name: own}, self.card.matching.options), ceilings=False
                )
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
        counts = (
            f"Measures: {best['equivalent']} equivalent, {best['different']} different, "
            f"{best['inconclusive']} inconclusive."
        )
        if best[NOT_COMPARED]:
            counts += f" {best[NOT_COMPARED]} could not be compared."
        lead = (
            counts
            if len(self.ranking) == 1 or pd.isna(best["score"])
            else f"The closest is '{best['model']}'. {counts}"
        )
        if self.card.matching.task is None:
            lead += f" Only task-free statistics are compared. {self.card.matching.why_task_free}"
        return lead

    @cached_property
    def sections(self) -> list[Section]:
        # Sweeps and fits take `distances` from here, and need no matplotlib.
        from visuomotor.analysis.report.comparison_sections import comparison_sections

        sections = comparison_sections(self.card, self.warnings, self.by_animal)
        about = [
            " ".join([f"{name}: {each.source}.", *map(str, each.provenance.get("notes", []))])
            for name, each in self.recordings.items()
        ]
        return [*sections, Section("The recordings", [*about])]

    def report(self, path: str | Path) -> None:
        """Write the page alone."""
        write_report(path, self.title, self.lead, self.sections)

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write the result folder."""
        check_destination(out, overwrite)
        with result_folder(out, overwrite) as folder:
            write_csv(self.scorecard, folder / "scorecard.csv")
            write_csv(self.ranking, folder / "ranking.csv")
            alone = {name: card.table for name, card in self.by_animal.items() if not isinstance(card, str)}
            if alone:
                write_csv(pd.concat(alone, names=["animal"]).reset_index(level=0), folder / "animals.csv")
            summary = {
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
            write_summary(folder, self.title, self.lead, self.sections, summary)

    def _repr_html_(self) -> str:
        return opening_html(self.title, [self.lead, *self.warnings], self.sections)

    def __repr__(self) -> str:
        return (
            f"{self.title}: {self.lead}\n{tally(self.scorecard, ['model', 'group']).to_string(index=False)}"
        )


def _name(item: object, fallback: str) -> str:
    if not isinstance(item, str | PathLike):
        return fallback
    path = Path(item).resolve()
    return path.parent.name if path.name == "recording.nwb" else path.name if path.is_dir() else path.stem


def _as_simulation(item: object) -> Recording | None:
    """The recording, if it is a model's own: that must not get the mapping meant for an animal's file."""
    if isinstance(item, Recording):
        return item
    if isinstance(item, str | PathLike) and (
        Path(item).suffix.lower() == ".nwb" or (Path(item) / "run.toml").exists()
    ):
        try:
            recording = load(Path(item))
        except InputError:
            return None
        return recording if recording.provenance.get("simulated") else None
    return None


def _options(
    align: str | Sequence[str] | None,
    window: Sequence[float] | None,
    epoch: str | Epoch | None,
    **others: object,
) -> Options:
    if align and window is None:
        raise InputError("An event to align on needs a window: give its start and stop in seconds.")
    events = [align] if isinstance(align, str) else align or ["start"]
    epochs = [each for event in events if (each := chosen_epoch(event, window, epoch)) is not None]
    return Options(epochs, **others)  # type: ignore[arg-type]


def compare(
    *recordings: Loadable | Sequence[Loadable] | Mapping[str, Loadable],
    align: str | Sequence[str] | None = None,
    window: Sequence[float] | None = None,
    epoch: str | Epoch | None = None,
    by: By = None,
    same_task: bool | None = None,
    min_rate: float = 1.0,
    seed: int = 0,
    map: MapLike = None,
    trials: str | Path | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Comparison | BehaviourComparison:
    """Score models against the last argument; write the result folder `out` if it is given.

    Each argument is a Recording, a file, or a folder or list of them to pool. A dict names its entries.
    align, window, epoch: compare only there. Of several events, each recording takes the first that it has.
    same_task: whether conditions and events mean the same on all sides, where the files do not tell.
    min_rate: units that fire less, in spikes a second, are left out on all sides.
    map: for the reference, and for any other file that is no simulation. trials: for the reference.

    Runs of a behavioural protocol, such as `grasp`, are set against a table of trials in that protocol's way.
    """
    options = _options(align, window, epoch, by=by, same_task=same_task, min_rate=min_rate, seed=seed)
    given: list[tuple[str | None, Loadable | Sequence[Loadable]]] = []
    for each in recordings:
        given += each.items() if isinstance(each, Mapping) else [(None, each)]
    if not 2 <= len(given) <= MAX_MODELS + 1:
        raise InputError(f"A comparison takes 1 to {MAX_MODELS} models, and then the reference.")
    if out is not None:
        check_destination(out, overwrite)
    named: dict[str, Recording] = {}
    result: Comparison | BehaviourComparison
    for number, (name, item) in enumerate(given, 1):
        last = number == len(given)
        name = str(
            name or _name(item, "reference" if last else "model" if len(given) == 2 else f"model {number}")
        )
        while name in named:
            name += " (reference)" if last else f" ({number})"
        if not last:
            named[name] = _as_simulation(item) or load(item, map=map)
        elif protocol := comparing_protocol(named):
            if options.epochs or by or map or trials:
                raise InputError(
                    f"A comparison of {protocol.name} takes no window, conditions, map or trials."
                )
            result = compare_behaviour(protocol, named, name, item)
        elif bare := [each for each, model in named.items() if not len(model.units)]:
            raise InputError(
                f"{bare[0]} has no units, and no comparison of its behaviour. "
                "If its protocol reads a table of trials, 'sweep' and 'fit' take that as [data]."
            )
        else:
            named[name] = load(item, map=map, trials=trials)
            result = Comparison(named, score(match(named, options)))
    if out is not None:
        result.save(out, overwrite=overwrite)
    return result


def distances(
    model: Recording,
    reference: Recording,
    measures: Sequence[str] | None = None,
    *,
    epoch: str | Epoch | None = None,
    by: By = None,
    same_task: bool | None = None,
    min_rate: float = 1.0,
    seed: int = 0,
) -> pd.Series:
    """How far a model is from a reference on each measure, in margins: quick, for sweeps and fits.

    It matches as `compare` does, and resamples nothing. `measures` names rows or groups of the scorecard.
    A measure that one side lacks, as a silent model does, is NaN.
    """
    options = _options(None, None, epoch, by=by, same_task=same_task, min_rate=min_rate, seed=seed)
    wanted = [measures] if isinstance(measures, str) else measures
    return quick_distances(match({"model": model, "reference": reference}, options), wanted)

"""`analyze`: every analysis that a recording allows, as tables and a report."""

from collections.abc import Sequence
from pathlib import Path

from visuomotor.analysis.conditions import By, conditions_of
from visuomotor.analysis.defaults import chosen_epoch, window_around
from visuomotor.analysis.rates import epoch_windows, require_trials
from visuomotor.analysis.report.unit_sections import View
from visuomotor.analysis.unit_table import unit_table
from visuomotor.analyzing import Analysis
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import Loadable, input_files, load
from visuomotor.recordings.reading.mapping import MapLike
from visuomotor.recordings.saving import reusable
from visuomotor.storage.results import check_destination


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
    inputs = input_files(paths := reusable(paths), map, trials)
    if out is not None:
        check_destination(out, overwrite, inputs)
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
    result = Analysis(
        View(recording, chosen, by, alignments), unit_table(recording, chosen, by), _inputs=inputs
    )
    if out is not None:
        result.save(out, overwrite=overwrite)
    return result

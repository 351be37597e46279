"""The report sections on a recording's spikes, for a protocol's own report."""

from collections.abc import Sequence

from visuomotor.analysis.conditions import By
from visuomotor.analysis.report.sections import Section
from visuomotor.analysis.report.unit_sections import View, view_sections
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording


def overview(
    recording: Recording,
    epoch: str | Epoch | None = None,
    by: By = None,
    *,
    alignments: Sequence[Epoch] | None = None,
    examples: int = 2,
) -> list[Section]:
    """Report sections on a recording's spikes; none if it has no units.

    epoch: where rates are taken, conditions ranked and example cells chosen.
    alignments: windows from `Epoch.around` for the rasters. Population curves take the last.
    """
    return view_sections(View(recording, epoch, by, alignments), examples) if len(recording.units) else []

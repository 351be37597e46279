"""Telling that two files hold the same spikes, as a converted copy and its original do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from visuomotor.core.stored import read_summary
from visuomotor.recordings.reading.source import Source, toml_list
from visuomotor.recordings.recording import Recording

_INTERVALS = 24
# Trains with fewer different intervals than this can agree by design or by chance.
_TELLING = 16


def _fingerprints(recording: Recording) -> dict[Any, bool]:
    """Each train's first and last intervals, which a shifted clock keeps, and whether they are telling."""
    found = {}
    for unit in range(len(recording.units)):
        train = recording.spikes(unit)
        if len(train):
            steps = np.diff(train)
            steps = steps[steps > 0]
            # In microseconds, cut where no grid of samples has its points.
            ends = np.floor(np.r_[steps[:_INTERVALS], steps[-_INTERVALS:]] * 1e6 + 0.417).astype(np.int64)
            found[len(steps), ends.tobytes()] = len(np.unique(ends)) >= _TELLING
    return found


def without_copies(
    read: Sequence[tuple[Source, Recording]], account: Source
) -> list[tuple[Source, Recording]]:
    """Of recordings with the same spikes, the original stays. One that repeats only some units is refused."""
    if len(read) < 2 or "copies" in account.map.confirm:
        return list(read)
    seen: dict[Any, Source] = {}
    copies = set()
    # What we wrote names its source, so it comes after what others did. A pool comes after its parts.
    order = sorted(
        range(len(read)),
        key=lambda k: ("source" in read[k][1].provenance, len(read[k][1].provenance.get("pooled", ()))),
    )
    for row in order:
        source, recording = read[row]
        prints = _fingerprints(recording)
        origins = str(recording.provenance.get("source", ""))
        repeated = [
            seen[key]
            for key, telling in prints.items()
            if key in seen and (telling or seen[key].path.name in origins)
        ]
        is_whole = repeated and all(key in seen for key in prints)
        if is_whole:
            copies.add(row)
            account.leaves_out(
                "file", [_name(source)], f"the same spikes as {_name(repeated[0])}", 'confirm = ["copies"]'
            )
        elif repeated and not recording.provenance.get("simulated"):
            raise source.needs(
                f"{len(repeated)} of its units are also in {_name(repeated[0])}, and would count twice",
                f"ignore = {toml_list([_name(source)])}   # or the other file",
            )
        else:
            seen |= {key: source for key in prints if key not in seen}
    return [each for row, each in enumerate(read) if row not in copies]


def _name(source: Source) -> str:
    return source.path.parent.name if read_summary(source.path.parent) else source.path.name

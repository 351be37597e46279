"""What a recording of reaches in depth gets on loading: its conditions, epochs and sign of version."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from visuomotor.core.errors import InputError
from visuomotor.recordings.reach_task import CONDITIONS, EPOCHS, PROTOCOL
from visuomotor.recordings.reading.cells import as_key
from visuomotor.recordings.reading.curation import lacks_conditions
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.tables import find_column
from visuomotor.recordings.recording import Recording


def applied(recording: Recording, source: Source) -> Recording:
    """Any other recording comes back as it is."""
    trials = recording.trials
    found = {theirs: name for name in CONDITIONS if (theirs := find_column(trials, name))}
    if any(theirs != name for theirs, name in found.items()):
        conditions = tuple(found.get(name, name) for name in recording.conditions)
        recording = replace(recording, trials=trials.rename(columns=found), conditions=conditions)
    if len(found) == len(CONDITIONS) and lacks_conditions(recording, source):
        recording = replace(recording, conditions=CONDITIONS)
    if recording.provenance.get("protocol") == PROTOCOL and not recording.epochs:
        events = set(recording.events)
        epochs = {name: epoch for name, epoch in EPOCHS.items() if {epoch.start, epoch.stop} <= events}
        recording = replace(recording, epochs=epochs)
    return _contralateral(recording, source)


def check_poolable(recordings: Iterable[Recording]) -> None:
    if len({"laterality" in each.trials for each in recordings}) > 1:
        raise InputError(
            "Cannot pool these recordings: of two, only one has a hemisphere, so version would mean two "
            'things. Give each file its hemisphere in the mapping, under [files."NAME"].'
        )


def _contralateral(recording: Recording, source: Source) -> Recording:
    """Where the hemisphere is known, make positive version contralateral, and keep the file's own."""
    trials = recording.trials
    if "version" not in trials or ("version" not in recording.conditions and "vergence" not in trials):
        return recording
    sides = trials.get("hemisphere", recording.units.get("hemisphere"))
    if sides is None or sides.isna().all() or ("laterality" in trials and not source.map.hemisphere):
        return recording
    sign = sides.map(as_key).map({"left": 1, "l": 1, "right": -1, "r": -1})
    if sign.isna().any() or ("hemisphere" not in trials and sign.nunique() > 1):
        source.notes.append("Version is not recoded: the units are not all from a known hemisphere.")
        return recording
    on_screen = trials.get("version_on_screen", trials["version"])
    if on_screen.dtype.kind not in "if":
        raise source.needs(
            "version can be recoded by hemisphere only in degrees, positive to the right",
            *("[labels.version]", "left = -15", "centre = 0", "right = 15"),
        )
    # Adding 0 turns -0.0 into 0.0.
    version = on_screen * (sign if "hemisphere" in trials else sign.iloc[0]) + 0
    laterality = np.sign(version).map({-1: "ipsilateral", 0: "central", 1: "contralateral"})
    recoded = trials.assign(version=version, version_on_screen=on_screen, laterality=laterality)
    return replace(recording, trials=recoded)

"""What NWB says of the session and its subject. A Recording keeps it in its provenance, under NWB's names."""

from datetime import datetime
from typing import Any

import h5py
import numpy as np

from visuomotor.recordings.formats.nwb.contents import text, values_of
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.reading.vendor_keys import Subject
from visuomotor.recordings.recording import Recording

MOMENTS = ("session_start_time", "timestamps_reference_time", "date_of_birth")
_AT_THE_ROOT = ("session_start_time", "timestamps_reference_time", "session_description")
_LISTS = ("experimenter", "keywords", "related_publications")
_GENERAL = (
    *_LISTS,
    *("session_id", "experiment_description", "institution", "lab", "notes", "protocol"),
    *("data_collection", "pharmacology", "surgery", "virus", "slices"),
)
_ENTRY = "metadata item"


def _texts(group: h5py.Group, names: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in names:
        if isinstance(dataset := group.get(name), h5py.Dataset):
            values = [text(each) for each in np.ravel(values_of(dataset))]
            if any(values) and (name not in MOMENTS or _is_moment(values[0])):
                found[name] = values if name in _LISTS else values[0]
    return found


def _is_moment(value: str) -> bool:
    try:
        return bool(datetime.fromisoformat(value))
    except ValueError:
        return False


def read_subject(file: h5py.File) -> dict[str, Any]:
    subject = _texts(file.get("general/subject", {}), Subject.model_fields)
    if "age" in subject and text(file["general/subject/age"].attrs.get("reference", "")) == "gestational":
        subject["age__reference"] = "gestational"
    return subject


def read_session(file: h5py.File, source: Source) -> dict[str, Any]:
    general = file.get("general", {})
    session = _texts(file, _AT_THE_ROOT) | _texts(general, _GENERAL)
    if session.get("timestamps_reference_time") == session.get("session_start_time"):
        session.pop("timestamps_reference_time", None)
    source.holds(_ENTRY, list(general))
    source.uses(_ENTRY, [name for name in general if name in (*_GENERAL, "subject")], "provenance")
    source.uses(_ENTRY, [name for name in general if name in ("extracellular_ephys", "devices")], "locations")
    return session


def subject_of(recording: Recording) -> dict[str, Any]:
    """What is known of the subject. Without an identifier of its own, it takes the name of the one animal."""
    animals = recording.units["animal"].dropna().unique() if "animal" in recording.units else []
    named = {"subject_id": str(animals[0])} if len(animals) == 1 and animals[0] != "unknown" else {}
    given = recording.provenance.get("subject")
    given = given if isinstance(given, dict) else {}
    known = (*Subject.model_fields, "age__reference")
    return named | {key: value for key, value in given.items() if key in known and isinstance(value, str)}


def session_of(recording: Recording) -> dict[str, Any]:
    given = recording.provenance.get("session")
    given = given if isinstance(given, dict) else {}
    return {key: value for key, value in given.items() if key in (*_AT_THE_ROOT, *_GENERAL)}

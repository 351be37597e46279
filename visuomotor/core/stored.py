"""The one format version of all that we store. docs/stored-results.md says what it is and how to raise it."""

import json
from pathlib import Path
from typing import Any

from visuomotor.core.errors import InputError

FORMAT_VERSION = 1
SUMMARY = "summary.json"


def check_format(version: object, path: str | Path) -> None:
    """Call it before reading anything else of the file, since a newer format may differ in all but this."""
    if type(version) is not int or version < 1:
        raise InputError(f"The format version of {path} must be a whole number from 1, not {version!r}.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this visuomotor reads up to version "
            f"{FORMAT_VERSION}. Upgrade visuomotor."
        )


def read_summary(folder: Path) -> dict[str, Any]:
    """The content of a result folder's summary.json, or an empty dict if it is no result folder."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        version = summary["format_version"]
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    # Another program's file of this name may have a version too, such as "2.1".
    if not isinstance(version, int):
        return {}
    check_format(version, folder)
    return summary if isinstance(summary.get("files"), list) else {}

"""One spelling for each label, so that `Left` and `left` are one condition."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from visuomotor.recordings.reading.cells import as_key
from visuomotor.recordings.reading.source import Source


def with_one_spelling(table: pd.DataFrame, conditions: Sequence[str], source: Source) -> pd.DataFrame:
    """Labels that differ only in case, outer spaces or a full stop, or as 10 and "10", take one form."""
    if "label case" in source.map.confirm or len(table) < 2:
        return table
    for name, dtype in zip(table.columns.tolist(), table.dtypes.tolist(), strict=True):
        if dtype.kind == "O" and name not in ("unit", "trial", "recording"):
            cells = table[name].to_numpy(dtype=object).tolist()
            if respelt := _respelt(cells, name, name in conditions, source):
                table = table.assign(
                    **{name: [respelt.get(cell, cell) if _is_label(cell) else cell for cell in cells]}
                )
                source.notes.append(f"Labels in '{name}' that differ only in case or spelling count as one.")
    return table


def _is_label(cell: Any) -> bool:
    return isinstance(cell, str | int | float) and cell == cell


def _key(label: str | float) -> str:
    if not isinstance(label, str):
        return as_key(label)
    text = unicodedata.normalize("NFKC", label).strip().casefold()
    return text.removesuffix(".") if text[:-1].isalpha() else text


def _respelt(cells: list[Any], name: str, is_condition: bool, source: Source) -> dict[Any, Any]:
    """The commonest form for each other one. Among a condition's words, its numbers become text too."""
    counts = Counter(cells if set(map(type, cells)) == {str} else filter(_is_label, cells))
    forms: dict[str, list[Any]] = {}
    for label, _ in counts.most_common():
        forms.setdefault(_key(label), []).append(label)
    as_text = is_condition and any(isinstance(label, str) for label in counts)
    respelt: dict[Any, Any] = {}
    for key, (usual, *others) in forms.items():
        # A and a may well be two stimuli.
        if len(key) == 1 and len({str(each).strip().isupper() for each in (usual, *others)}) > 1:
            if is_condition:
                source.doubts(
                    "label case",
                    f"'{usual}' and '{others[0]}' in '{name}' may be one label or two",
                    *(f"[labels.{name}]", *(f'"{each}" = "{each}"' for each in list(forms)[:8])),
                )
            continue
        usual = key if as_text and not isinstance(usual, str) else usual
        respelt |= {label: usual for label in forms[key] if label != usual}
    return respelt

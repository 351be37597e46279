"""What the text of a table's cells means: a number, a truth value, a label, or nothing."""

import re
from collections.abc import Collection, Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.recordings.csv_text import unescape

# A name, such as a unit's, always keeps its spelling. A label, such as a condition, may be a quantity.
Kind = Literal["name", "label"]

EMPTY = ("", "NaN", "nan", "#N/A")
# Among numbers, these mark a missing one. The words may also be labels, as in "none, 10, 20".
_MARKS = {"-", "–", "—", ".", "?", *map(str.lower, EMPTY)}
_NOT_AVAILABLE = {"na", "n/a"}
_WORDS = {"none", "null"}
NO_NUMBER = _MARKS | _NOT_AVAILABLE | _WORDS
NUMBER = re.compile(r"[-+−]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"[-+−]?\d{1,18}", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_LEADING_ZERO = re.compile(r"0\d+")
_TRAILING_ZERO = re.compile(r"\d+\.\d*[1-9]0+")
# A column with more different numbers than this holds measurements, not labels.
_MOST_LABELS = 30


def as_key(value: Any) -> str:
    """Equal for 3, 3.0, "3" and "03", and for text in any letter case."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    text = str(int(value) if whole else value).strip().casefold()
    return text.lstrip("0") or "0" if text.isdigit() else text


def as_number(text: str) -> int | float:
    return (int if _WHOLE.fullmatch(text) else float)(text.replace("−", "-"))


def is_padded(text: str) -> bool:
    """Whether a number has zeros, as in 007 or 3.10, that it would lose."""
    return bool(_LEADING_ZERO.fullmatch(text) or _TRAILING_ZERO.fullmatch(text.replace(",", ".")))


def decimal_mark(columns: Iterable[Collection[str]], separator: str, source: str) -> str:
    """From the different cells of each column."""
    commas = []
    for cells in columns:
        marked = sorted(cell for cell in cells if ("." in cell or "," in cell) and NUMBER.fullmatch(cell))
        commas += [cell for cell in marked if _DECIMAL_COMMA.fullmatch(cell)]
        unclear = marked and all(map(_MAYBE_THOUSANDS.fullmatch, marked))
        if unclear and any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in cells):
            raise InputError(
                f"'{marked[0]}' in {source} could hold a thousands separator or a decimal mark. "
                "Save the numbers without thousands separators."
            )
    certain = separator == ";" or not all(map(_MAYBE_THOUSANDS.fullmatch, commas))
    return "," if commas and certain else "."


def typed(cells: pd.Series, name: str, decimal: str, kind: Kind | None) -> pd.Series:
    """Trim a column of text, and make it numbers or truth values unless that would lose a label."""
    codes, found = pd.factorize(cells)
    texts = [unescape(str(cell).strip()) for cell in found.tolist()]
    texts = [text.replace(decimal, ".") if NUMBER.fullmatch(text) else text for text in texts]
    # The column's name among its values is a repeated header.
    header = None if NUMBER.fullmatch(name) else name
    filled = {text for text in texts if text.lower() not in NO_NUMBER and text != header}
    numeric = filled and all(NUMBER.fullmatch(text) and "," not in text for text in filled)
    values: list[Any]
    if numeric and not _are_labels(filled, {text.lower() for text in texts}, len(cells), kind):
        values = [as_number(text) if text in filled else np.nan for text in texts]
    elif filled and {text.lower() for text in filled} <= {"true", "false"}:
        values = [text.lower() == "true" if text in filled else np.nan for text in texts]
    else:
        values = [np.nan if text in EMPTY else text for text in texts]
    distinct = pd.Series([*values, np.nan] if (codes < 0).any() else values, dtype=object).infer_objects()
    return distinct.take(codes).set_axis(cells.index)


def _are_labels(numbers: set[str], everything: set[str], rows: int, kind: Kind | None) -> bool:
    """Whether a column of numbers must stay text, because of the words among them or of their spelling."""
    fractions = {text for text in numbers if as_number(text) % 1}
    if kind is None and (len(numbers) > _MOST_LABELS or 2 * len(fractions) > rows):
        return False
    if everything & (_WORDS | _NOT_AVAILABLE if kind == "name" else _WORDS):
        return True
    padded = any(map(_TRAILING_ZERO.fullmatch, fractions))
    if padded and len(set(map(as_number, fractions))) < len(fractions):
        return True
    if kind and any(map(_LEADING_ZERO.fullmatch, numbers)):
        return True
    # 0.10, 0.25 and 0.50 are quantities with two decimals, but 3.9 and 3.10 are labels.
    return padded and kind is not None and len({len(text.partition(".")[2]) for text in fractions}) > 1

"""Tables as people and spreadsheets save them: CSV, TSV and Excel."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.csv_text import unescape

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)
MAX_BYTES = 4_000_000_000

_SAMPLE_ROWS = 2000
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
_NO_NUMBER = {"-", "–", "—", ".", "?", "none", *(word.lower() for word in _MISSING)}
_DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = re.compile(r"[-+−]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


def plain_name(name: object) -> str:
    """A name without its letter case and punctuation: "Time (ms)" gives "time_ms"."""
    return re.sub(r"[\W_]+", "_", str(name).casefold()).strip("_")


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The first of these columns that the table has, whatever its letter case and spacing."""
    for name in names:
        if name in table:
            return name
        alike = [each for each in table.columns if plain_name(each) == plain_name(name)]
        if len(alike) > 1:
            raise InputError(f"The columns '{alike[0]}' and '{alike[1]}' could both be '{name}'. Rename one.")
        if alike:
            return alike[0]
    return None


def column(table: pd.DataFrame, name: str) -> str:
    """Like `find_column`, for a column that must exist."""
    found = find_column(table, name)
    if found is None:
        raise unknown("column", name, table.columns)
    return found


def row_error(table: pd.DataFrame, wrong: Any, cause: str) -> InputError:
    """The error for the first row that the mask `wrong` marks."""
    row = table.index[np.argmax(np.asarray(wrong))]
    stop = "" if cause.endswith((".", "?")) else "."
    return InputError(f"Row {row} of {table.attrs.get('source', 'the table')}: {cause}{stop}")


def numbers(table: pd.DataFrame, name: str) -> NDArray[np.float64]:
    """A column as finite numbers, with NaN for empty cells. Anything else is refused, with its row."""
    cells = table[column(table, name)]
    parsed = cells if cells.dtype.kind in "iuf" else pd.to_numeric(cells.astype(str), errors="coerce")
    values = parsed.to_numpy(dtype=float, na_value=np.nan)
    wrong = ~np.isfinite(values) & cells.notna().to_numpy()
    if wrong.any():
        cell = str(cells.iloc[wrong.argmax()])
        hint = "; write it with a decimal point and no thousands separator" if "," in cell else ""
        raise row_error(table, wrong, f"'{cell}' in column '{cells.name}' is not a number{hint}")
    return values


def read_table(
    path: str | Path, *, expect: Iterable[str] = (), sheet: str | None = None, names: Sequence[str] = ()
) -> pd.DataFrame:
    """Read a table with a header. The index holds the file's row numbers, for `row_error`.

    The separator and the decimal mark are found, and titles and empty rows are passed over. `expect` lists
    column names, any of which marks the header. `sheet` is the sheet to take if a workbook has several.
    `names` are the columns of a table of numbers that needs no header.
    """
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit for tables, {MAX_BYTES / 1e9:g} GB.")
        is_workbook = path.suffix.lower() in WORKBOOKS
        with _sheet_as_text(path, sheet) if is_workbook else path.open(encoding="utf-8-sig") as text:
            return _parse(text, path.name, {plain_name(name) for name in expect}, list(names))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8. Save it as 'CSV UTF-8'.") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        cause = str(error).rpartition("error: ")[2].strip().rstrip(".")
        raise InputError(f"The rows of {path} do not fit its header: {cause}.") from None


def _sheet_as_text(path: Path, wanted: str | None) -> IO[str]:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}.") from None
    names = [name for name in sheets if wanted and plain_name(name) == plain_name(wanted)]
    names = names or [name for name, cells in sheets.items() if min(cells.shape) > 1]
    names = names or [name for name, cells in sheets.items() if cells.size] or list(sheets)[:1]
    if len(names) > 1:
        fix = f"Name the one to read '{wanted}'" if wanted else "Save the one to read on its own"
        raise InputError(f"{path} has several sheets with tables ({', '.join(names)}). {fix}.")
    return io.StringIO(sheets[names[0]].to_csv(sep="\t", header=False, index=False, lineterminator="\n"))


def _split(lines: list[str]) -> tuple[str, list[list[str]]]:
    """The separator that gives the most rows of one width, and the cells that it gives."""

    def rows(separator: str) -> list[list[str]]:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in reader]

    def agreement(separator: str) -> int:
        split = [row for row in rows(separator) if any(row)]
        widths = Counter(len(row) for row in split if len(row) > 1)
        return max(widths.values(), default=0) if 2 * widths.total() > len(split) else 0

    best = max("\t;,|", key=agreement)
    if not agreement(best):
        numeric = sum(len(row) > 1 and any(map(_NUMBER.fullmatch, row)) for row in rows(" "))
        # A single column may hold decimal commas, so it is not split at them.
        used = [mark for mark in "\t;," if sum(mark in line for line in lines) > 1]
        best = " " if 2 * numeric > len(lines) else next(iter(used), "\t")
    return best, rows(best)


def _header_row(rows: list[list[str]], source: str, expect: set[str]) -> int:
    filled = [sum(map(bool, row)) for row in rows]
    used = [count for count in filled if count]
    if not used:
        raise InputError(f"{source} is empty.")
    typical = max(median_low(used[len(used) // 2 :]), min(max(used), 2))
    # The column that pandas and R write first has no name.
    wide = [k for k, row in enumerate(rows) if filled[k] and filled[k] + (not row[0]) >= typical]
    known = [k for k in wide if expect.intersection(map(plain_name, rows[k]))]
    named = [k for k in wide if not rows[k][0].startswith("#")]
    header = (known or named or wide)[0]
    if all(_NUMBER.fullmatch(cell) for cell in rows[header] if cell):
        raise InputError(f"{source} has no header that fits row {header + 1}. Name each column above it.")
    return header


def _decimal_mark(rows: list[list[str]], separator: str, source: str) -> str:
    commas = [cell for row in rows for cell in row if _DECIMAL_COMMA.fullmatch(cell)]
    for cells in zip(*(row for row in rows if len(row) == len(rows[-1])), strict=True):
        marked = [cell for cell in cells if _NUMBER.fullmatch(cell) and re.search("[.,]", cell)]
        hundreds = any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in cells)
        if marked and hundreds and all(map(_MAYBE_THOUSANDS.fullmatch, marked)):
            raise InputError(
                f"'{marked[0]}' in {source} could hold a thousands separator or a decimal mark. "
                "Save the numbers without thousands separators."
            )
    certain = separator == ";" or not all(map(_MAYBE_THOUSANDS.fullmatch, commas))
    return "," if commas and certain else "."


def _parse(text: IO[str], source: str, expect: set[str], names: list[str]) -> pd.DataFrame:
    separator, rows = _split(list(islice(text, _SAMPLE_ROWS)))
    if names:
        numeric = (k for k, row in enumerate(rows) if row and _NUMBER.fullmatch(row[0]) and any(row[1:]))
        header = next(numeric, 0) - 1
    else:
        header = _header_row(rows, source, expect)
        names = [unescape(name) for name in rows[header]]
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise InputError(f"{source} has two columns named '{repeated[0]}'.")
    body = [row for row in rows[header + 1 :] if any(row)]
    decimal = _decimal_mark(body, separator, source)
    names += [""] * (max(map(len, body), default=0) - len(names))
    text.seek(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        table = pd.read_csv(
            text,
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal,
            skiprows=header + 1,
            names=range(len(names)),
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=_MISSING,
        )
    table.index += header + 2
    table.attrs["source"] = source
    first = next(position for position, name in enumerate(names) if name)
    for position, name in enumerate(names):
        if table[position].dtype.kind == "O":
            table[position] = _tidy(table[position], name, decimal)
        if not name and position > first and (stray := table[position].notna()).any():
            raise row_error(table, stray, f"column {position + 1} has a value but no name in the header")
        if not name:
            del table[position]
    table.columns = pd.Index([name for name in names if name])
    return _without_empty_rows(table)


def _tidy(cells: pd.Series, name: str, decimal: str) -> pd.Series:
    """Trim a column of text, and make it numbers or booleans if every cell is one."""
    codes, found = pd.factorize(cells)
    texts = [unescape(str(cell).strip()) for cell in found]
    typed = [text for text in texts if text.lower() not in _NO_NUMBER and text != name]
    spelt = {text: text.replace("−", "-").replace(decimal, ".") for text in typed}
    values: list[Any]
    if typed and all(_NUMBER.fullmatch(text) and "," not in text for text in spelt.values()):
        # The column's name among its numbers is a repeated header.
        values = [*pd.to_numeric(pd.Series([spelt.get(text) for text in texts], dtype=object))]
    elif typed and {text.lower() for text in typed} <= {"true", "false"}:
        values = [text.lower() == "true" if text in spelt else np.nan for text in texts]
    else:
        values = [np.nan if text in _MISSING else text for text in texts]
    return pd.Series(np.array([*values, np.nan], dtype=object)[codes], index=cells.index).infer_objects()


def _without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Drop empty rows and repeated headers, and give back the column types that their gaps took away."""
    empty = np.ones(len(table), dtype=bool)
    for name, cells in table.items():
        empty &= (cells.isna() | (cells == name) if cells.dtype.kind == "O" else cells.isna()).to_numpy()
    if not empty.any():
        return table
    table = table[~empty].infer_objects()
    whole = [
        name
        for name, cells in table.items()
        if cells.dtype.kind == "f" and ((cells % 1 == 0) & (cells.abs() < 2**53)).all()
    ]
    return table.astype(dict.fromkeys(whole, np.int64))

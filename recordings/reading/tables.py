"""Tables as people and spreadsheets save them: CSV, TSV, Excel and Parquet."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, compress, islice, zip_longest
from pathlib import Path
from statistics import median_low, multimode
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.csv_text import unescape
from visuomotor.recordings.reading.cells import (
    EMPTY,
    NO_NUMBER,
    NUMBER,
    Kind,
    as_number,
    decimal_mark,
    is_padded,
    typed,
)
from visuomotor.recordings.reading.source import some

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS, *PARQUET)
MAX_BYTES = 4_000_000_000

_SAMPLE_ROWS = 2000


@lru_cache(maxsize=100_000)
def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def plain_name(name: object) -> str:
    """A name without its letter case and punctuation: "Time (ms)" gives "time_ms"."""
    return _plain(str(name))


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The first of these columns that the table has, whatever its letter case and spacing."""
    columns = table.columns.tolist()
    for name in names:
        if name in columns:
            return name
        alike = [each for each in columns if plain_name(each) == plain_name(name)]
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
        wrong[wrong] = ~cells[wrong].astype(str).str.lower().isin(NO_NUMBER).to_numpy()
    if wrong.any():
        cell = str(cells.iloc[wrong.argmax()])[:60]
        hint = "; write it with a decimal point and no thousands separator" if "," in cell else ""
        raise row_error(table, wrong, f"'{cell}' in column '{cells.name}' is not a number{hint}")
    return values


def read_table(
    path: str | Path,
    *,
    expect: Iterable[str] = (),
    sheet: str | None = None,
    names: Sequence[str] = (),
    kinds: Mapping[str, Kind] | None = None,
    matrix: bool = False,
) -> pd.DataFrame:
    """Read a table with a header. The index holds the file's row numbers, for `row_error`.

    The separator and the decimal mark are found, and titles and empty rows are passed over. `expect` lists
    column names, any of which marks the header. `sheet` is the sheet to take if a workbook has several.
    `names` are the columns of a table of numbers that needs no header. `kinds` tells, by plain name, which
    columns hold names or labels. A `matrix` may have evenly rising numbers for a header, or none at all.
    The table's `attrs` give its `source`, the `titles` above its header and the workbook's other `sheets`.
    """
    path = Path(path).expanduser()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit for tables, {MAX_BYTES / 1e9:g} GB.")
        if path.suffix.lower() in PARQUET:
            return _parquet(path)
        is_workbook = path.suffix.lower() in WORKBOOKS
        opened, sheets = _sheet_as_text(path, sheet) if is_workbook else (path.open(encoding="utf-8-sig"), [])
        with opened as text:
            table = _parse(text, path.name, set(map(plain_name, expect)), list(names), kinds or {}, matrix)
        table.attrs["sheets"] = sheets
        return table
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8. Save it as 'CSV UTF-8'.") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        cause = str(error).rpartition("error: ")[2].strip().rstrip(".")
        raise InputError(f"The rows of {path} do not fit its header: {cause}.") from None


def _parquet(path: Path) -> pd.DataFrame:
    """Parquet keeps its own types. A column of durations says its unit, and so gets the ending _s."""
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            described = file.metadata
            if described.num_rows * described.num_columns * 8 > 4 * MAX_BYTES:
                raise InputError(
                    f"{path} would fill more than {4 * MAX_BYTES / 1e9:g} GB, which is the limit."
                )
            table = file.read().to_pandas()
    except ArrowException as error:
        raise InputError(f"{path} is not a readable Parquet file: {str(error).rstrip('.')}.") from None
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=str)
    for name, cells in table.items():
        if cells.dtype.kind == "m":
            table = table.assign(**{name: cells.dt.total_seconds()}).rename(columns={name: f"{name}_s"})
        elif isinstance(cells.dtype, pd.api.extensions.ExtensionDtype) and not isinstance(
            cells.dtype, pd.StringDtype
        ):
            table[name] = cells.astype(object).where(cells.notna(), np.nan).infer_objects()
    table.index += 1
    table.attrs = {"source": path.name}
    return table


def _sheet_as_text(path: Path, wanted: str | None) -> tuple[IO[str], list[str]]:
    """One sheet, and the names of the others that are not empty."""
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}.") from None
    filled = [name for name, cells in sheets.items() if cells.size]
    names = [name for name in sheets if wanted and plain_name(name) == plain_name(wanted)]
    names = names or [name for name in filled if min(sheets[name].shape) > 1] or filled or list(sheets)[:1]
    if len(names) > 1:
        fix = f"Name the one to read '{wanted}'" if wanted else "Save the one to read on its own"
        raise InputError(f"{path} has several sheets with tables ({some(names)}). {fix}.")
    text = sheets[names[0]].to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    return io.StringIO(text), [name for name in filled if name != names[0]]


def _separator(lines: list[str]) -> str:
    """The `csv` module finds it in typical rows, since titles and quoted text would mislead it."""
    bare = [re.sub(r'"[^"]*"|["\']', "x", line).strip(" \r\n") for line in lines if re.search(r"\w", line)]
    shapes = [tuple(map(line.count, "\t;|,")) for line in bare]
    usual = multimode(shapes[len(shapes) // 3 :])[-1:]
    typical = [line for line, shape in zip(bare, shapes, strict=True) if [shape] == usual]
    # A mark that only divides lists inside cells is lacking in the header, so another fits more lines.
    counts = np.reshape(shapes, (-1, 4))
    most_fitting = ((counts == usual) & (counts > 0)).sum(axis=0).max() if usual else 0
    marks = "".join(compress("\t;|,", (counts > 0).sum(axis=0) >= most_fitting))
    sniffer = csv.Sniffer()
    sniffer.preferred = list("\t;|, ")
    try:
        found = sniffer.sniff("\n".join(typical[-5:]), marks).delimiter
    except csv.Error:
        found = (
            " " if any(NUMBER.fullmatch(cell) for line in typical[-5:] for cell in line.split()[1:]) else "\t"
        )
    return found


def _header_row(rows: list[list[str]], source: str, expect: set[str]) -> int:
    filled = [sum(map(bool, row)) for row in rows]
    used = [count for count in filled if count]
    if not used:
        raise InputError(f"{source} is empty.")
    typical = max(median_low(used[len(used) // 2 :]), min(max(used), 2))
    # The column that pandas and R write first has no name.
    wide = [k for k, row in enumerate(rows) if filled[k] and filled[k] + (not row[0]) >= typical]
    known = (k for k in wide if expect and expect.intersection(map(plain_name, rows[k])))
    named = (k for k in wide if not rows[k][0].startswith("#"))
    return next(chain(known, named, wide))


def _header(
    rows: list[list[str]], source: str, expect: set[str], names: list[str], matrix: bool
) -> tuple[list[str], int, int]:
    """The columns' names, the number of rows above them, and the first row of values."""
    if names:
        first = next(
            (k for k, row in enumerate(rows) if row and NUMBER.fullmatch(row[0]) and any(row[1:])), 0
        )
        return names, first, first
    header = _header_row(rows, source, expect)
    cells = rows[header]
    if all(NUMBER.fullmatch(cell) for cell in cells if cell):
        steps = np.diff([as_number(cell.replace(",", ".")) for cell in cells if cell])
        rises = len(steps) and (steps > 0).all()
        # A few counts may rise by chance.
        if not matrix or (rises and len(steps) < 4):
            raise InputError(f"{source} has no header that fits row {header + 1}. Name each column above it.")
        if not rises:
            return [str(number) for number in range(1, max(map(len, rows)) + 1)], header, header
    return [unescape(name) for name in cells], header, header + 1


def _parse(
    text: IO[str], source: str, expect: set[str], names: list[str], kinds: Mapping[str, Kind], matrix: bool
) -> pd.DataFrame:
    lines = list(islice(text, _SAMPLE_ROWS))
    separator = _separator(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [list(map(str.strip, row)) for row in reader]
    names, above, first_row = _header(rows, source, expect, names, matrix)
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise InputError(f"{source} has two columns named '{repeated[0]}'.")
    body = [row for row in rows[first_row:] if any(row)]
    sample = [set(cells) for cells in zip_longest(*body, fillvalue="")]
    decimal = decimal_mark(sample, separator, source)
    names += [""] * (len(sample) - len(names))
    # Columns that may hold labels are read as text, so that their spelling can be judged.
    spelt = [
        position
        for position, (name, cells) in enumerate(zip(names, sample, strict=False))
        if plain_name(name) in kinds or (len(cells) <= _SAMPLE_ROWS // 10 and any(map(is_padded, cells)))
    ]
    text.seek(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        table = pd.read_csv(
            text,
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal,
            skiprows=first_row,
            names=range(len(names)),
            dtype=dict.fromkeys(spelt, object),
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=EMPTY,
        )
    table.index += first_row + 1
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            name = names[position]
            table[position] = typed(table[position], name, decimal, kinds.get(plain_name(name)))
    table.attrs = {
        "source": source,
        "titles": [" ".join(filter(None, row)) for row in rows[:above] if any(row)],
    }
    return _without_empty_rows(_named(table, names))


def _named(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """A first column without a name is dropped if it only numbers or names the rows."""
    first = next(position for position, name in enumerate(names) if name)
    for position in [position for position, name in enumerate(names) if not name]:
        cells = table[position].dropna()
        if position > first and len(cells):
            cause = f"column {position + 1} has a value but no name in the header"
            raise row_error(table, table[position].notna(), cause)
        if cells.duplicated().any() and not (cells.dtype.kind in "if" and cells.diff().eq(1).mean() > 0.5):
            names[position] = f"column {position + 1}"
    kept = [position for position, name in enumerate(names) if name]
    table = table if len(kept) == len(names) else table[kept]
    table.columns = pd.Index([names[position] for position in kept])
    return table


def _without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Drop empty rows and repeated headers, and give back the column types that their gaps took away."""
    empty = np.ones(len(table), dtype=bool)
    for name, cells in table.items():
        empty &= (
            cells.isna() | cells.isin([name, "NA"]) if cells.dtype.kind == "O" else cells.isna()
        ).to_numpy()
        if not empty.any():
            return table
    table = table[~empty].infer_objects()
    whole = [
        name
        for name, cells in table.items()
        if cells.dtype.kind == "f" and ((cells % 1 == 0) & (cells.abs() < 2**53)).all()
    ]
    return table.astype(dict.fromkeys(whole, np.int64))

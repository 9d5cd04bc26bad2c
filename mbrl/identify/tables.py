"""Finding the table in a CSV, Excel or Parquet file, as people save them.

Every frame is indexed by row number in the file, from 1, so that messages can point at a cell.
"""

import csv
import re
import warnings
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mbrl.errors import InputError
from mbrl.identify.names import find_column, plain_name
from mbrl.identify.numbers import decimal_mark, to_numbers

MAX_ROWS = 5_000_000
MAX_BYTES = 1_000_000_000
# Workbooks are compressed, and are read whole.
MAX_WORKBOOK_BYTES = 100_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")

# Commas come last, since a file that has another separator may have them in its numbers.
_SEPARATORS = "\t;|,"
_HEAD_ROWS = 200
_CHUNK_CELLS = 2_000_000
# A number, a date or a time of day.
_VALUE = re.compile(r"[-+−]?[.,]?\d[\d\s.,:/+\-TZeE]*")


class _Header(NamedTuple):
    """Of two candidates, the one with the higher `found`, then `fitting_rows`, is the header."""

    found: int
    fitting_rows: int
    names: list[str]
    first_data_row: int
    """From 0."""


def read_table(path: str | Path) -> pd.DataFrame:
    """All named columns of the file's table. Those that hold only numbers are numeric."""
    cells = read_cells(path)
    decimal = decimal_mark(cells)
    table = cells.copy()
    for name in cells:
        if pd.api.types.is_string_dtype(cells[name].dtype):
            try:
                table[name] = pd.to_numeric(to_numbers(cells[name], decimal))
            except InputError:
                table[name] = cells[name].astype("string").str.strip()
    return table


def read_cells(
    path: str | Path,
    wanted: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The `wanted` columns under those names, or all columns, without empty rows.

    Cells are as the file stores them: a CSV's are all text.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    suffix = path.suffix.lower()
    limit = MAX_WORKBOOK_BYTES if suffix in WORKBOOKS else MAX_BYTES
    if path.stat().st_size > limit:
        raise InputError(f"{path} is over the limit of {limit // 10**6} MB for such a file")
    try:
        if suffix in WORKBOOKS:
            cells = _read_workbook(path, wanted, sheet)
        elif suffix in PARQUET:
            cells = _read_parquet(path, wanted)
        else:
            cells = _read_text(path, wanted, encoding)
    except ImportError as error:
        raise InputError(f"{path} needs {error.name}: pip install 'value-mbrl[fit]'") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
            "as in encoding=utf-16, encoding=cp1252 or encoding=gbk."
        ) from error
    except (ValueError, LookupError, csv.Error) as error:
        raise InputError(f"{path}: {str(error).strip()}") from error
    cells = cells.dropna(how="all")
    if cells.empty:
        raise InputError(f"{path} has no rows of data")
    return cells


def require_few_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{rows:,} rows are over the limit of {MAX_ROWS:,}")


def _positions(names: list[str], wanted: Sequence[str]) -> dict[str, int]:
    positions = {name: find_column(name, names) for name in wanted or filter(None, names)}
    owners: dict[int, str] = {}
    for name, position in positions.items():
        if owners.setdefault(position, name) != name:
            raise InputError(f"{owners[position]!r} and {name!r} are the same column")
    return positions


def _find_header(head: Sequence[Sequence[Any]], wanted: Sequence[str]) -> _Header:
    """The first row with most of the wanted names, or failing those, with the most words."""
    rows = [[str(cell).strip() for cell in row] for row in head] or [[]]
    keys = set(map(plain_name, wanted))

    def values(row: list[str]) -> int:
        return sum(bool(_VALUE.fullmatch(cell)) for cell in row)

    def likeness(row: list[str]) -> tuple[int, int]:
        return len(keys & set(map(plain_name, row))), len(set(row) - {""}) - 2 * values(row)

    at = max(range(len(rows)), key=lambda index: likeness(rows[index]))
    names, first = rows[at], at + 1
    below = [index for index in range(first, len(rows)) if any(rows[index])]
    if len(below) > 1 and not values(rows[below[0]]) and values(rows[below[1]]):
        # A row of units.
        first = below[0] + 1
    width = max((index + 1 for index, name in enumerate(names) if name), default=0)
    fitting = sum(len(row) >= width > 1 and not any(row[len(names) :]) for row in rows[at:])
    return _Header(likeness(names)[0], fitting, names, first)


def _read_text(path: Path, wanted: Sequence[str], encoding: str | None) -> pd.DataFrame:
    with path.open("rb") as raw:
        require_few_rows(sum(block.count(b"\n") for block in iter(lambda: raw.read(2**22), b"")))

    with path.open(encoding=encoding or "utf-8-sig") as file:

        def rows(separator: str) -> Any:
            file.seek(0)
            return csv.reader(file, delimiter=separator, skipinitialspace=True)

        headers = {
            separator: _find_header(list(islice(rows(separator), _HEAD_ROWS)), wanted)
            for separator in _SEPARATORS
        }
        separator = max(headers, key=lambda separator: headers[separator][:2])
        header = headers[separator]
        if not any(header.names):
            raise InputError("it holds no table")
        positions = _positions(header.names, wanted)
        # pandas would pad a short row, and so shift its cells unnoticed.
        widths = np.fromiter(
            (len(row) if any(map(str.strip, row)) else 0 for row in rows(separator)), np.int32
        )[header.first_data_row :]
        if not widths.any():
            return pd.DataFrame()
        usual = int(np.bincount(widths)[1:].argmax()) + 1
        spare = range(len(header.names), int(widths.max()))
        next(islice(rows(separator), header.first_data_row - 1, None))
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            chunks = pd.read_csv(
                file,
                sep=separator,
                header=None,
                names=range(len(header.names) + len(spare)),
                usecols=[*positions.values(), *spare] if usual >= len(header.names) else None,
                dtype=str,
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                chunksize=_CHUNK_CELLS // usual,
            )
            cells = pd.concat(chunks)

    cells.index += header.first_data_row + 1
    uneven = (widths > 0) & (widths < min(usual, len(header.names)))
    last = np.flatnonzero(widths)[-1]
    # A logger that was stopped leaves half a line.
    cut_short, uneven[last] = uneven[last], False
    uneven |= cells[list(spare)].notna().any(axis=1).to_numpy()
    if uneven.any():
        at = uneven.argmax()
        raise InputError(
            f"row {cells.index[at]} has {widths[at]} cells, but the header has {len(header.names)}"
        )
    if cut_short:
        cells.iloc[last, 1:] = None
    return cells.loc[widths > 0, list(positions.values())].set_axis(list(positions), axis=1)


def _read_workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> pd.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"there is no sheet {sheet!r}. The sheets are: {book.sheet_names}")
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except CalamineError as error:
        raise InputError(f"it is not a readable workbook: {error}") from error
    headers = {name: _find_header(rows[:_HEAD_ROWS], wanted) for name, rows in sheets.items()}
    best = max(headers, key=lambda name: headers[name][:2])
    header = headers[best]
    positions = _positions(header.names, wanted)
    rivals = [name for name in headers if set(positions) <= set(headers[name].names)]
    rivals = [name for name in headers if headers[name].found == header.found] if wanted else rivals
    if len(rivals) > 1:
        raise InputError(f"the sheets {rivals} all have these columns. Choose one with sheet=.")
    rows = sheets[best][header.first_data_row :]
    cells = pd.DataFrame(
        {
            name: [None if row[position] == "" else row[position] for row in rows]
            for name, position in positions.items()
        }
    )
    cells.index += header.first_data_row + 1
    return cells


def _read_parquet(path: Path, wanted: Sequence[str]) -> pd.DataFrame:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        require_few_rows(file.metadata.num_rows)
        # pandas saves an evenly spaced index as a range in the metadata, and not as a column.
        ranges = {
            index["name"]: np.arange(index["start"], index["stop"], index["step"])
            for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
            if isinstance(index, dict) and index["name"]
        }
        names = [*file.schema_arrow.names, *ranges]
        positions = _positions(names, wanted)
        stored = [names[position] for position in positions.values()]
        # Without that metadata, any other index is a column again.
        cells = file.read(stored).to_pandas(ignore_metadata=True).assign(**ranges)[stored]
    cells.index += 1
    return cells.set_axis(list(positions), axis=1)

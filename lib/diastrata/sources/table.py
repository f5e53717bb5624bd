"""The one reader of a user's table: CSV, TSV, Excel, Parquet, Delta, Stata, SAS or SPSS."""

import csv
import io
import os
import re
import sys
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from diastrata import files
from diastrata.errors import InputError
from diastrata.sources.headers import plain, unit_in
from diastrata.sources.numbers import as_text, decimal_mark, to_numbers, typed

MAX_BYTES = 2**30
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
STATISTICAL = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_SEPARATORS = "\t;|,"  # a tie goes to the first, since a comma may be a decimal mark
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zip)$", re.IGNORECASE)
_TOTALS = ("total", "totals", "grand total", "sum")
_TOP = 100  # the rows that decide the separator and the header


def read_table(path: str | os.PathLike[str], only: Callable[[str], bool] | None = None) -> pd.DataFrame:
    """The table, with numbers as numbers, gaps as nulls and identifiers such as 007 as text.

    `only` chooses columns by name.
    """
    cells = read_cells(path)
    mark = decimal_mark(cells)
    return pd.DataFrame({name: typed(cells[name], mark) for name in filter(only, cells)}, index=cells.index)


def read_cells(path: str | os.PathLike[str]) -> pd.DataFrame:
    """The table's cells as they were saved, less its title, empty rows and total. Units join the header.

    A file with no header gets the names column_1, column_2 ... `book.xlsx#Visits` names a sheet.
    """
    name = os.fspath(path)
    try:
        table = _read(name)
    except InputError:
        raise
    except Exception as error:  # each format's library has exceptions of its own
        raise InputError(f"Cannot read {name}: {error}") from error
    if table.empty:
        raise InputError(f"{name} has no rows of data.")
    return table.reset_index(drop=True)


def table_name(path: str) -> str:
    """The file's name without its format, and the sheet if one is named: `clinic.2024#Visits`."""
    file, mark, sheet = files.name(path).partition("#")
    return PurePosixPath(_COMPRESSED.sub("", file)).stem + mark + sheet


def columnar_format(path: str) -> str | None:
    """ "delta" or "parquet" for a table that Spark can read in parallel, otherwise None."""
    system, place = files.locate(path)
    if system.isdir(place):
        return "delta" if system.exists(f"{place}/_delta_log") else "parquet"
    return "parquet" if place.lower().endswith(PARQUET) else None


def _read(name: str) -> pd.DataFrame:
    book, _, sheet = name.rpartition("#")
    path, sheet = (book, sheet) if book.lower().endswith(EXCEL) else (name, "")
    system, place = files.locate(path)
    if not system.exists(place):
        raise InputError(f"{path} does not exist.")
    if layout := columnar_format(path):
        _check_size(path, system.du(place))
        return _columnar(path, layout)
    _check_size(path, system.size(place))
    with system.open(place, compression="infer") as file:
        data = file.read(MAX_BYTES + 1)
    _check_size(path, len(data))
    suffix = PurePosixPath(_COMPRESSED.sub("", place.lower())).suffix
    if suffix in STATISTICAL:
        return _statistical(data, STATISTICAL[suffix])
    return _under_header(_sheet(data, path, sheet) if suffix in EXCEL else _delimited(data, path))


def _check_size(path: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} is over {MAX_BYTES // 2**20} MB, the most that is read on one machine. "
            "Split it, or read it with Spark."
        )


def _columnar(path: str, layout: str) -> pd.DataFrame:
    if layout == "delta":
        from deltalake import DeltaTable

        table = DeltaTable(files.absolute(path)).to_pyarrow_table()
    else:
        import pyarrow.parquet

        system, place = files.locate(path)
        table = pyarrow.parquet.read_table(place, filesystem=system)
    frame = table.to_pandas(integer_object_nulls=True)
    return frame.reset_index() if any(frame.index.names) else frame


def _statistical(data: bytes, kind: str) -> pd.DataFrame:
    """A column whose every code has a value label is given as its labels, which are the key."""
    import pyreadstat

    frame, about = getattr(pyreadstat, f"read_{kind}")(io.BytesIO(data))
    for name, labels in about.variable_value_labels.items():
        if frame[name].dropna().isin(list(labels)).all():
            frame[name] = frame[name].map(labels)
    return frame


def _sheet(data: bytes, path: str, sheet: str) -> pd.DataFrame:
    sheets = pd.read_excel(
        io.BytesIO(data), sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    with_data = [name for name, grid in sheets.items() if _numeric(grid.head(_TOP)).any().sum() > 1]
    candidates = [sheet] if sheet else with_data or list(sheets)[:1]
    if len(candidates) > 1 or candidates[0] not in sheets:
        raise InputError(
            f"{path} has the sheets {', '.join(sheets)}. "
            f"Name the one to read, as in {path}#{(with_data or list(sheets))[0]}"
        )
    return sheets[candidates[0]]


def _delimited(data: bytes, path: str) -> pd.DataFrame:
    from charset_normalizer import from_bytes

    text = str(from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best() or "")
    if data and (not text or "\0" in text):
        raise InputError(
            f"{path} is not text. Give a CSV or TSV file, or one whose name ends in "
            f"{', '.join([*EXCEL, *PARQUET, *STATISTICAL])}."
        )
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    top = list(islice(filter(str.strip, lines), _TOP))
    lines.seek(0)

    def rows_that_agree(separator: str) -> int:
        widths = Counter(len(row) for row in csv.reader(top, delimiter=separator) if len(row) > 1)
        return max(widths.values(), default=0)

    separator = max(_SEPARATORS, key=rows_that_agree)
    # Interned, the many equal cells of a large table share their memory.
    rows = [
        tuple(map(sys.intern, row)) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)
    ]
    _check_quotes(rows if '"' in text else [], separator, path)
    return pd.DataFrame(rows, dtype=object)


def _check_quotes(rows: list[tuple[str, ...]], separator: str, path: str) -> None:
    """A stray quotation mark makes one cell of all the rows up to the next one."""
    width = max(map(len, rows[:_TOP]), default=0)
    for number, row in enumerate(rows, 1):
        if "\n" in (text := separator.join(row)):
            lines = text.splitlines()
            if width > 1 and sum(line.count(separator) >= width - 1 for line in lines) > 1:
                raise InputError(f"{path} has a quotation mark that is never closed, in row {number}.")


def _numeric(grid: pd.DataFrame) -> pd.DataFrame:
    numbers = to_numbers(pd.Series(grid.to_numpy(object).ravel()), ".")
    return pd.DataFrame(numbers.notna().to_numpy().reshape(grid.shape), grid.index, grid.columns)


def _filled(cells: pd.Series) -> np.ndarray:
    positions, distinct = pd.factorize(cells)
    return np.array([*(str(cell).strip() != "" for cell in distinct), False])[positions]


def _under_header(grid: pd.DataFrame) -> pd.DataFrame:
    """Find the table in a grid of cells, and name its columns."""
    filled = pd.DataFrame({place: _filled(cells) for place, cells in grid.items()})
    if not (rows := filled.any(axis=1)).all():
        grid, filled = grid[rows], filled[rows]
    if grid.empty:
        return grid
    start, has_header = _first_row(grid.head(_TOP), filled.head(_TOP))
    used = filled.iloc[start:].any()
    grid, filled = grid.iloc[start:].loc[:, used], filled.iloc[start:].loc[:, used]
    if not has_header:
        return grid.set_axis(_names([None] * grid.shape[1]), axis=1)
    header, body = grid.iloc[0], grid.iloc[1:]
    if header.iloc[-1] is None:  # some line of a text file is longer than the header
        past_header = filled.iloc[:, -1]
        numbered = list(body.iloc[:, 0]) == [str(number + 1) for number in range(len(body))]
        if not numbered or header.isna().sum() > 1 or body.iloc[:, -1].isna().any():
            raise InputError(
                f"Row {past_header.idxmax() + 1} has more cells than the header has names. "
                "Put quotation marks around any value that holds the separator."
            )
        header = header.shift(1, fill_value="")  # R's write.table gives its row numbers no name
    suspects = body[body.iloc[:, -1] == header.iloc[-1]]
    body = body.drop(suspects.index[(suspects == header).all(axis=1)])  # the header again, from joined files
    if len(body) and _are_units(units := as_text(body.iloc[0]).dropna()):
        header = pd.Series(
            {at: f"{name} ({units[at]})" if at in units else name for at, name in header.items()}
        )
        body = body.iloc[1:]
    if len(body) and plain(body.iloc[-1, 0]).rstrip(":") in _TOTALS:
        body = body.iloc[:-1]
    return body.set_axis(_names(list(header)), axis=1)


def _are_units(cells: pd.Series) -> bool:
    """A row of dashes counts. A lone M or m is more likely a sex than metres."""
    if cells.empty:
        return True
    units = [unit_in(cell) for cell in cells]
    has_values = cells.str.match(r"[<>-]?[\d.,]+(?![\d.,]*[\^/⁹])").any()
    return bool(set(units) - {None, "m"}) and units.count(None) <= len(units) / 3 and not has_values


def _first_row(grid: pd.DataFrame, filled: pd.DataFrame) -> tuple[int, bool]:
    """Where the table starts below any title, and whether that row is a header."""
    numeric = _numeric(grid)
    width, numbers = filled.sum(axis=1).to_numpy(), numeric.sum(axis=1).to_numpy()
    start = int((width > width.max() / 2).argmax())
    while start + 1 < len(grid) and width[start + 1] > width[start] and not numbers[start + 1]:
        start += 1
    words = as_text(grid.iloc[start]).notna() & ~numeric.iloc[start]
    over_numbers = numeric.iloc[start + 1 :].any() | numeric.iloc[start]
    counts_up = [str(cell) for cell in grid.iloc[start]] == [str(n) for n in range(grid.shape[1])]
    return start, bool((words & over_numbers).sum() >= numbers[start] or counts_up)


def _names(header: list[Any]) -> list[str]:
    """Distinct names: a blank becomes column_3, and a second `age` becomes age.1."""
    names: list[str] = []
    for place, cell in enumerate(header, 1):
        stem = name = " ".join(str("" if cell is None else cell).split()) or f"column_{place}"
        repeat = 0
        while name in names:
            repeat += 1
            name = f"{stem}.{repeat}"
        names.append(name)
    return names

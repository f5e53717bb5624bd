"""The cells of one sheet of a workbook."""

import datetime
import io
import zipfile
from functools import lru_cache
from typing import Any

import pandas as pd

from diastrata.errors import InputError
from diastrata.sources.table.grid import TOP, check_width, numeric_cells

MAX_CELLS = 32_000_000  # from A1 to a sheet's last cell; they take about 3 GB
MAX_SHEETS = 50  # that are searched for the one with data; any sheet can be named


def read_sheet(data: bytes, path: str, name: str) -> tuple[pd.DataFrame, dict[tuple[int, int], int]]:
    """The grid, in which a cell merged downwards fills each of its rows; and the `spans` of `under_header`."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if name and name not in book.sheet_names:
        raise _which(path, book.sheet_names, book.sheet_names[0])
    has_merges = not path.lower().endswith(".ods")  # which the library cannot see there
    sheet = _opened(book, path, name or _only_sheet_of_data(book, path), has_merges)
    # Equal cells share one object. True is not 1, so the type counts too.
    rows, as_typed = sheet.to_python(skip_empty_area=False), lru_cache(2**16, typed=True)(_as_typed)
    for row in rows:
        row[:] = map(as_typed, row)
    spans = {}
    for (top, first), (bottom, last) in sheet.merged_cell_ranges or ():
        spans[top, first] = last
        if top < len(rows) and first < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[first] = rows[top][first]
    del sheet
    return pd.DataFrame(rows, dtype=object), spans


def unzipped_size(data: bytes) -> int:
    """Of a workbook's largest part, which is a sheet or its text. An .xls file is not zipped."""
    if not zipfile.is_zipfile(file := io.BytesIO(data)):
        return len(data)
    return max(part.file_size for part in zipfile.ZipFile(file).infolist())


def _opened(book: Any, path: str, name: str, with_merges: bool) -> Any:
    from python_calamine import CalamineError

    too_large = InputError(
        f"Sheet {name!r} of {path} spans over {MAX_CELLS:,} cells, the most that are read. "
        "Delete any stray cell far from the table, or save it as CSV."
    )
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=with_merges)
    except CalamineError as error:
        raise too_large if "Cell limit" in str(error) else error from None
    rows, columns = (last + 1 for last in sheet.end or (0, 0))
    if rows * columns > MAX_CELLS:
        raise too_large
    check_width(sheet.width)
    return sheet


def _as_typed(cell: Any) -> Any:
    if type(cell) is float:
        return int(cell) if cell.is_integer() else cell
    return datetime.datetime.combine(cell, datetime.time()) if type(cell) is datetime.date else cell


def _only_sheet_of_data(book: Any, path: str) -> str:
    """Hidden sheets, and those with hardly any numbers, such as notes, do not count."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ] or book.sheet_names
    if len(names) > MAX_SHEETS:
        raise InputError(f"{path} has {len(names):,} sheets. Name the one to read, as in {path}#{names[0]}")
    if len(names) == 1:
        return names[0]
    tops = {name: _opened(book, path, name, False).to_python(nrows=TOP) for name in names}
    with_data = [
        name for name in names if numeric_cells(pd.DataFrame(tops[name], dtype=object)).any().sum() > 1
    ]
    if len(with_data) > 1:
        raise _which(path, names, with_data[0])
    return (with_data or names)[0]


def _which(path: str, names: list[str], example: str) -> InputError:
    return InputError(
        f"{path} has the sheets {', '.join(names)}. Name the one to read, as in {path}#{example}"
    )

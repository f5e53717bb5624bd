"""Write a scored table as CSV, TSV, Excel or Parquet. Text stays text when a spreadsheet opens it."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diastrata import files, parallel
from diastrata.arrow import ROW_GROUP
from diastrata.errors import InputError
from diastrata.sources.table import excel
from diastrata.sources.table.numbers import TEXT, all_match, arrow_text, decimal_mark, is_written, typed

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet")
EXCEL_ROWS = 2**20 - 1
BATCH, FEWEST_ROWS = 1_000_000, 1000  # the cells that are spelt at once, and the rows, however wide
DECIMALS = 6  # of the numbers that we add, in a text file or a workbook
# What a spreadsheet would run. A negative number, a dash or a telephone number is left as it is.
_FORMULA = re.compile(
    r"\s*(?:[=@].|[+-](?![\d.,]+e[+-]?\d+$)(?=.*[^\d\s.,()/+-]))", re.IGNORECASE | re.DOTALL
)
_SAME_AS_A_NUMBER = r"|0|-?(?:[1-9]\d{0,10}|(?:0|[1-9]\d{0,8})\.\d{0,15}[1-9])"


def format_of(path: str) -> str:
    if (suffix := PurePosixPath(files.name(path)).suffix.lower()) not in FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in one of {', '.join(FORMATS)}.")
    return suffix


def check_room(path: str, rows: int) -> None:
    if path.lower().endswith(".xlsx") and rows > EXCEL_ROWS:
        raise InputError(f"An Excel sheet holds {EXCEL_ROWS:,} rows. Write CSV or Parquet.")


def check_replaceable(path: str, job: str) -> None:
    """A job replaces only its own unedited result, which it knows by a fingerprint in a hidden file beside it."""
    receipt = _receipt(path)
    if files.exists(path) and not (
        files.exists(receipt) and files.read(receipt).decode() == files.fingerprint(path)
    ):
        raise InputError(f"{path} exists and is not as `{job}` left it. Move it, or choose another --to.")


def leave_receipt(path: str) -> None:
    files.write(_receipt(path), files.fingerprint(path).encode())


def _receipt(path: str) -> str:
    folder, _, name = files.absolute(path).rpartition("/")
    return f"{folder}/.{name}.diastrata"


def write_table(table: pd.DataFrame, path: str, own: int, measured: Collection[str] = ()) -> None:
    """The first `own` columns are a user's cells. Those that were read as numbers are `measured`."""
    suffix = format_of(path)
    with files.writing(path) as file:
        if suffix == ".xlsx":
            file.write(excel.workbook(_excel_rows(_with_numbers(table, own, measured), own)))
        elif suffix == ".parquet":
            _parquet(_with_numbers(table, own, measured), own, file)
        else:
            _delimited(table, own, file, "," if suffix == ".csv" else "\t")


def _with_numbers(table: pd.DataFrame, own: int, measured: Collection[str]) -> pd.DataFrame:
    """Any other text becomes numbers only if they would look the same, which the code 250.00 would not."""
    mark, numeric = decimal_mark(table.iloc[:, :own]), {}
    for name, cells in table.iloc[:, :own].items():
        if not is_written(cells):
            continue
        text = arrow_text(cells)
        if name in measured or all_match(text, _SAME_AS_A_NUMBER):
            values = typed(cells, mark if name in measured else ".")
            # A word such as "n/a" is one of the user's cells too.
            if values.dtype.kind in "if" and 0 < values.count() == pc.sum(pc.not_equal(text, "")).as_py():
                numeric[name] = values
    return pd.DataFrame(dict(table.items()) | numeric, copy=False)


def inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text in a CSV file as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _delimited(table: pd.DataFrame, own: int, file: BinaryIO, separator: str) -> None:
    """Arrow's own writer would put quotation marks around every cell of text."""

    def lines(columns: list[pd.Series]) -> pa.Buffer:
        fields = [_fields(cells, separator, rounded=place >= own) for place, cells in enumerate(columns)]
        fields[-1] = pc.binary_join_element_wise(fields[-1], "\r\n", "", null_handling="replace")
        return _joined(fields, separator)

    file.write(f"{separator.join(_field(name, separator) for name in table.columns)}\r\n".encode())
    for text in _by_batch(lines, table):
        file.write(text)


def _by_batch(spell: Callable[[list[pd.Series]], pa.Buffer], table: pd.DataFrame) -> Iterator[pa.Buffer]:
    """The bytes of each batch of rows, in order."""
    columns, rows = [cells for _, cells in table.items()], max(BATCH // table.shape[1], FEWEST_ROWS)
    batches = (
        [cells.iloc[start : start + rows] for cells in columns] for start in range(0, len(table), rows)
    )
    return parallel.on_threads(partial(spell, batch) for batch in batches)


def _fields(cells: pd.Series, separator: str, rounded: bool) -> pa.Array:
    """Text that needs no care goes as it is. Anything else is spelt out once for each distinct value."""
    if rounded and cells.dtype == float:
        return _rounded(cells)
    if cells.dtype.kind in "iu":
        return pa.array(cells).cast(pa.string())
    if cells.dtype == TEXT:
        text = pa.concat_arrays([arrow_text(cells)])  # a copy, whose buffer holds only these cells
        characters = bytes(text.buffers()[2] or b"")
        if not any(mark.encode() in characters for mark in (separator, *'"\r\n=@+-')):
            return text
    return _spelt(cells, lambda cell: _field(cell, separator))


def _rounded(cells: pd.Series) -> pa.Array:
    """Most probabilities are one of a few shares of the lattice's points, so each distinct one is spelt once."""
    values = pa.array(cells.to_numpy().round(DECIMALS), from_pandas=True).dictionary_encode()
    return values.dictionary.cast(pa.string()).take(values.indices)


def _spelt(cells: pd.Series, spell: Callable[[Any], str]) -> pa.Array:
    """Each cell as text, and null for a gap."""
    if cells.dtype == object and not set(map(type, cells.to_numpy())) <= {str, int, float, type(None)}:
        # True and 1 would be one distinct value, and a list cannot be one at all.
        return pa.array([spell(cell) for cell in cells], pa.string(), mask=cells.isna().to_numpy())
    positions, distinct = pd.factorize(cells)
    spelt = pa.array([spell(cell) for cell in np.asarray(distinct, object)], pa.string())
    return spelt.take(pa.array(positions, mask=positions < 0))


def _joined(fields: list[Any], separator: str) -> pa.Buffer:
    """The bytes of all the rows, one after another."""
    rows = pc.binary_join_element_wise(*fields, separator, null_handling="replace")
    return rows.buffers()[2][: pc.sum(pc.binary_length(rows)).as_py()]


def _field(cell: Any, separator: str) -> str:
    text = str(inert(cell))
    needs_quotes = separator in text or '"' in text or "\n" in text or "\r" in text
    return '"{}"'.format(text.replace('"', '""')) if needs_quotes else text


def _parquet(table: pd.DataFrame, own: int, file: BinaryIO) -> None:
    """Text goes without pandas' note of its type, so that pandas reads it back as it would any other."""
    import pyarrow.parquet

    is_text = {
        name: cells.dtype == TEXT or (place >= own and cells.dtype == "category")
        for place, (name, cells) in enumerate(table.items())
    }
    others = {name: _of_one_type(cells) for name, cells in table.items() if not is_text[name]}
    converted = pa.Table.from_pandas(pd.DataFrame(others, copy=False), preserve_index=False)
    rows = pa.table(
        {name: pa.array(cells) if is_text[name] else converted[name] for name, cells in table.items()}
    )
    fields = (field.with_type(pa.string()) if is_text[field.name] else field for field in rows.schema)
    with pyarrow.parquet.ParquetWriter(file, pa.schema(fields, converted.schema.metadata)) as writer:
        for start in range(0, len(rows), ROW_GROUP):
            writer.write_table(rows.slice(start, ROW_GROUP).cast(writer.schema))


def _of_one_type(cells: pd.Series) -> pd.Series:
    """A sheet's column is numbers if it has only numbers and blanks, and text if it has a word too."""
    if cells.dtype != object or "mixed" not in pd.api.types.infer_dtype(cells):
        return cells
    if not cells.map(pd.api.types.is_scalar).all():
        return cells
    filled = cells[cells != ""]
    is_numeric = pd.api.types.infer_dtype(filled) in ("integer", "floating", "mixed-integer-float")
    if is_numeric:
        return filled.astype(float).reindex(cells.index)
    return pd.Series(arrow_text(cells).to_numpy(zero_copy_only=False), cells.index)


def _excel_rows(table: pd.DataFrame, own: int) -> Iterator[Any]:
    def rows(columns: list[pd.Series]) -> pa.Buffer:
        fields = (_excel_cells(cells, rounded=place >= own) for place, cells in enumerate(columns))
        return _joined(["<row>", *(cells.fill_null(excel.EMPTY) for cells in fields), "</row>"], "")

    yield f"<row>{''.join(map(excel.cell, map(str, table.columns)))}</row>".encode()
    yield from _by_batch(rows, table)


def _excel_cells(cells: pd.Series, rounded: bool) -> pa.Array:
    if cells.dtype not in (float, int) or (np.abs(cells.to_numpy()) >= excel.EXACT).any():
        return _spelt(cells, excel.cell)
    digits = _rounded(cells) if rounded else pa.array(cells).cast(pa.string())
    return pc.binary_join_element_wise("<c><v>", digits, "</v></c>", "")

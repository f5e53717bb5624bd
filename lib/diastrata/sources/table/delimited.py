"""The cells of a CSV or TSV file, with rows as long or short as they were saved."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from math import inf
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from diastrata.errors import InputError
from diastrata.sources.table.grid import TOP, check_width
from diastrata.sources.table.numbers import TEXT

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

SEPARATORS = "\t;|,"  # a tie goes to the first, since a comma may be a decimal mark
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# A file that fits one of these better is in another script, and its encoding must be named.
_RIVALS = ["gb2312", "cp932", "cp1251"]
BATCH = 2000  # rows held as Python's strings, which take seven times the memory of Arrow's


def delimited(data: bytes, path: str, encoding: str | None = None) -> pd.DataFrame:
    data = _in_utf_8(data, path, encoding)
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf_8", newline="")
    top = list(islice(filter(str.strip, lines), TOP))
    lines.seek(0)

    def rows_that_agree(separator: str) -> int:
        widths = Counter(len(row) for row in csv.reader(top, delimiter=separator) if len(row) > 1)
        return max(widths.values(), default=0)

    separator = max(SEPARATORS, key=rows_that_agree)
    width = max(map(len, csv.reader(top, delimiter=separator, skipinitialspace=True)), default=0)
    check_width(width)
    spaced = all(f"{separator} " in line for line in top if separator in line)
    spaced |= bool(re.search(f'{re.escape(separator)} "[^"]', "".join(top)))
    if not spaced and (table := _regular(data, separator, width)) is not None:
        return _as_grid(table)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced)

    def batches() -> Iterator[pa.Table]:
        rows_read = lines_read = 0
        while rows := list(islice(reader, BATCH)):
            if reader.line_num - lines_read > len(rows):
                _check_quotes(rows, rows_read + 1, separator, width, path)
            rows_read, lines_read = rows_read + len(rows), reader.line_num
            columns = list(zip_longest(*rows)) or [("",) * len(rows)]
            yield pa.table({str(place): pa.array(cells, pa.string()) for place, cells in enumerate(columns)})

    return _as_grid(pa.concat_tables([pa.table({}), *batches()], promote_options="default"))


def _as_grid(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper=lambda _: TEXT).set_axis(range(table.num_columns), axis=1)


def _regular(data: bytes, separator: str, width: int) -> pa.Table | None:
    """Arrow reads on all cores, but only a file whose every line is one row of the same length."""
    if width < 2:
        return None
    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return table if len(table) == data.count(b"\n") + (not data.endswith(b"\n")) else None


def _in_utf_8(data: bytes, path: str, encoding: str | None) -> bytes:
    from charset_normalizer import from_bytes

    tried = [encoding] if encoding else [*ENCODINGS, *_RIVALS]
    best = min(from_bytes(data, cp_isolation=tried, threshold=inf), key=_rank, default=None)
    if best is not None and best.encoding != "utf_8":
        data = str(best).encode()
    if best is None or b"\0" in data or not (encoding or set(ENCODINGS) & set(best.could_be_from_charset)):
        nul = ": it has a NUL character" if b"\0" in data else ""
        raise InputError(
            f"{path} is not text in {encoding or 'UTF-8'}{nul}. Save it as UTF-8, or name its encoding in a --columns "
            "file: `encoding: gbk` for Chinese, `cp932` for Japanese, `cp1251` for Cyrillic or `cp1252` for Western "
            "text. Other formats are known by their names: .xlsx, .parquet, .dta, .sav, .sas7bdat or .xpt."
        )
    return data.removeprefix(codecs.BOM_UTF8)


def _rank(match: "CharsetMatch") -> tuple[bool, float, float, bool]:
    """The library's scores without its guess at the language, which a table of numbers misleads."""
    is_western = "cp1252" in match.could_be_from_charset
    return match.encoding != "utf_8", match.chaos, -match.multi_byte_usage, not is_western


def _check_quotes(rows: list[list[str]], first: int, separator: str, width: int, path: str) -> None:
    """A stray quotation mark makes one cell of all the rows up to the next one."""
    for number, row in enumerate(rows, first):
        lines = separator.join(row).splitlines()
        if width > 1 and sum(line.count(separator) >= width - 1 for line in lines) > 1:
            raise InputError(f"{path} has a quotation mark that is never closed, in row {number}.")

"""The one reader of a user's table: CSV, TSV, Excel, Parquet, Delta, Stata, SAS or SPSS."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from diastrata import files
from diastrata.clinical.measured import with_columns
from diastrata.errors import InputError
from diastrata.sources.locations import CATALOG, PARQUET
from diastrata.sources.table.delimited import delimited
from diastrata.sources.table.grid import check_width, under_header
from diastrata.sources.table.numbers import decimal_mark, typed
from diastrata.sources.table.totals import NOT_A_TOTAL, total_rows
from diastrata.sources.table.workbook import read_sheet, unzipped_size

MAX_BYTES = 2**30
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
LABELLED = (".dta", ".sav", ".zsav")
SAS = (".sas7bdat", ".xpt")
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zip)$", re.IGNORECASE)
_MEANS_MISSING = re.compile(
    r"missing|refus|unknown|know|not |no (answer|response|data)|inconsistent|invalid|declin|skip|flagged|"
    r"^(n/?a|dk|nd|other)$|no sabe|perdido|manquant|fehlend",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Source:
    """A table's cells as they were saved, with what its format says about them."""

    cells: pd.DataFrame
    left_out: Mapping[str, int] = field(default_factory=dict)  # rows that are no data, by the rule they break
    missing: Mapping[str, list[Any]] = field(default_factory=dict)  # by column, the codes labelled as missing
    labels: Mapping[str, str] = field(default_factory=dict)  # each column's label, in Stata and SPSS

    def with_gaps(self) -> pd.DataFrame:
        """The cells, with gaps for the codes that are labelled as missing."""
        gaps = {
            name: self.cells[name].mask(self.cells[name].isin(codes)) for name, codes in self.missing.items()
        }
        return with_columns(self.cells, gaps)

    def without_totals(self) -> "Source":
        if not (totals := total_rows(self.cells)).any():
            return self
        left_out = {**self.left_out, NOT_A_TOTAL: int(totals.sum())}
        return replace(self, cells=self.cells[~totals].reset_index(drop=True), left_out=left_out)


def read_table(path: str | os.PathLike[str], only: Callable[[str], bool] | None = None) -> pd.DataFrame:
    """The table, with numbers as numbers, gaps as nulls and identifiers such as 007 as text.

    `only` chooses columns by name.
    """
    cells = read_cells(path)
    chosen = cells[list(filter(only, cells))]
    return typed_columns(chosen, decimal_mark(cells))


def typed_columns(cells: pd.DataFrame, mark: str | None) -> pd.DataFrame:
    return pd.DataFrame(
        {name: typed(column, mark) for name, column in cells.items()}, cells.index, copy=False
    )


def read_cells(path: str | os.PathLike[str]) -> pd.DataFrame:
    """The cells of `read_source`, with gaps for the codes that the file labels as missing."""
    return read_source(path).with_gaps()


def read_source(path: str | os.PathLike[str], encoding: str | None = None) -> Source:
    """The table less its title, empty rows, totals and footnotes. Units and group headings join the header.

    A file with no header gets the names column_1, column_2 ... `book.xlsx#Visits` names a sheet.
    """
    name = os.fspath(path)
    try:
        source = _read(name, encoding)
    except InputError:
        raise
    except Exception as error:  # each format's library has exceptions of its own
        raise InputError(f"Cannot read {name}: {error}") from error
    if source.cells.empty:
        raise InputError(f"{name} has no rows of data.")
    check_width(source.cells.shape[1])
    source.cells.index = pd.RangeIndex(len(source.cells))
    return source.without_totals()


def table_name(path: str) -> str:
    """The file's name without its format, and the sheet if one is named: `clinic.2024#Visits`."""
    if path.startswith(CATALOG):
        return path.removeprefix(CATALOG)
    file, mark, sheet = files.name(path).partition("#")
    return PurePosixPath(_COMPRESSED.sub("", file)).stem + mark + sheet


def columnar_format(path: str) -> str | None:
    """ "delta" or "parquet" for a table that Spark can read in parallel, otherwise None."""
    system, place = files.locate(path)
    if system.isdir(place):
        return "delta" if system.exists(f"{place}/_delta_log") else "parquet"
    return "parquet" if place.lower().endswith(PARQUET) else None


def check_size(name: str) -> None:
    """Refuses a table without reading it."""
    path = _book_and_sheet(name)[0]
    system, place = files.locate(path)
    if not system.exists(place):
        raise InputError(f"{path} does not exist.")
    within_limit(path, system.du(place))


def _book_and_sheet(name: str) -> tuple[str, str]:
    book, _, sheet = name.rpartition("#")
    return (book, sheet) if book.lower().endswith(EXCEL) else (name, "")


def _read(name: str, encoding: str | None) -> Source:
    path, sheet = _book_and_sheet(name)
    system, place = files.locate(path)
    check_size(name)
    if layout := columnar_format(path):
        return Source(_columnar(path, layout))
    with system.open(place, compression="infer") as file:
        data = file.read(MAX_BYTES + 1)
    within_limit(path, len(data))
    suffix = PurePosixPath(_COMPRESSED.sub("", place.lower())).suffix
    if suffix in LABELLED:
        return _labelled(f"{PurePosixPath(path).stem}{suffix}", data)
    if suffix in SAS:
        from diastrata.sources import statistical

        return Source(statistical.read(f"{PurePosixPath(path).stem}{suffix}", data))
    if suffix in EXCEL:
        within_limit(f"{path}, unzipped,", unzipped_size(data))
        return Source(*under_header(*read_sheet(data, path, sheet)))
    return Source(*under_header(delimited(data, path, encoding)))


def within_limit(path: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} is over {MAX_BYTES // 2**20} MB, the most that is read on one machine. "
            "Split it into a folder of CSV files, or save it as Parquet: those may be of any size."
        )


def _columnar(path: str, layout: str) -> pd.DataFrame:
    if layout == "delta":
        from deltalake import DeltaTable

        table = DeltaTable(files.absolute(path)).to_pyarrow_dataset().to_table()
    else:
        import pyarrow.parquet

        system, place = files.locate(path)
        table = pyarrow.parquet.read_table(place, filesystem=system)
    frame = table.to_pandas(integer_object_nulls=True)
    return frame.reset_index() if any(frame.index.names) else frame


def _labelled(file: str, data: bytes) -> Source:
    """A Stata or SPSS file. A column whose every code has a value label is given as its labels."""
    from diastrata.sources import statistical

    frame, about = statistical.with_header(
        file, data, **({} if file.endswith(".dta") else {"user_missing": True})
    )
    missing: dict[str, list[Any]] = {}
    for name, cells in frame.items():
        labels, ranges = about.variable_value_labels.get(name, {}), about.missing_ranges.get(name, [])
        codes = [code for code, label in labels.items() if _MEANS_MISSING.search(label)]
        declared = [code for each in ranges for code in cells[cells.between(each["lo"], each["hi"])].unique()]
        if (
            labels
            and (cells.isin(list(labels)) | cells.isin(declared) | cells.isna()).all()
            and set(labels) - set(codes)
        ):
            frame[name] = cells.map(lambda code, labels=labels: labels.get(code, code))
            codes = [labels.get(code, code) for code in declared]
        else:
            codes += declared
        if codes:
            missing[name] = codes
    titles = {name: label for name, label in about.column_names_to_labels.items() if label}
    return Source(frame, {}, missing, titles)

"""One raw survey file to a DataFrame with upper-case column names, or an error that says what is wrong."""

import gzip
import io
import re
import zlib
from collections.abc import Collection
from functools import partial

import pandas as pd

from diastrata import files
from diastrata.errors import InputError
from diastrata.sources.layout import File
from diastrata.sources.table import read_table

# Where a file is there in several formats, the first is read.
EXTENSIONS = (
    ".xpt",
    ".xpt.gz",
    ".dat",
    ".dat.gz",
    ".sav",
    ".dta",
    ".csv",
    ".csv.gz",
    ".csv.zip",
    ".csv.csv.zip",
)
XPORT_RECORD = 80


def read_raw(uri: str, layout: File, wanted: Collection[str]) -> pd.DataFrame:
    """Those of the `wanted` columns that the file has."""
    content, kind = _content(uri), uri.lower().removesuffix(".gz")
    if re.match(rb"\W*<(!doctype|html|head|body|\?xml)", content[:200], re.IGNORECASE):
        raise InputError(f"{uri} is a web page, not data: probably an error page. Download it again.")
    if kind.endswith(".xpt"):
        table = _xport(uri, content, wanted)
    elif kind.endswith(".dat"):
        table = _fixed_width(uri, content, layout)
    elif kind.endswith((".sav", ".dta")):
        table = _coded(uri, content, wanted)
    else:
        if kind.endswith(".csv") and _stops_mid_row(content):
            raise _truncated(uri)
        table = read_table(uri, only=lambda name: name.upper() in wanted)
    table = table.rename(columns=str.upper)
    return table[[column for column in table if column in wanted]]


def _content(uri: str) -> bytes:
    content = files.read(uri)
    if not content:
        raise InputError(f"{uri} is empty. Download it again.")
    try:
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise _truncated(uri) from None


def _xport(uri: str, content: bytes, wanted: Collection[str]) -> pd.DataFrame:
    import pyreadstat

    if not content.startswith(b"HEADER RECORD"):
        raise InputError(f"{uri} is not a SAS transport file.")
    try:
        # Some of CDC's labels are not UTF-8. pandas' own reader turns a true zero into 5e-79.
        about = pyreadstat.read_xport(io.BytesIO(content), encoding="latin1", metadataonly=True)[1]
        columns = [name for name in about.column_names if name.upper() in wanted]
        table = pyreadstat.read_xport(io.BytesIO(content), encoding="latin1", usecols=columns)[0]
    except pyreadstat.ReadstatError:
        raise _truncated(uri) from None
    # The format does not count its rows, but a whole file ends with its last row and blanks to fill a record.
    rows = content[content.find(b"HEADER RECORD*******OBS") + XPORT_RECORD :]
    left_over = rows[len(rows) - len(rows) % sum(about.variable_storage_width.values()) :]
    if table.empty or len(content) % XPORT_RECORD or left_over.strip(b" "):
        raise _truncated(uri)
    return table


def _coded(uri: str, content: bytes, wanted: Collection[str]) -> pd.DataFrame:
    """An SPSS or Stata file's codes, which `read_table` would replace with their labels."""
    import pyreadstat

    read = partial(getattr(pyreadstat, f"read_{uri[-3:].lower()}"), encoding="latin1")
    try:
        names = read(io.BytesIO(content), metadataonly=True)[1].column_names
        return read(io.BytesIO(content), usecols=[name for name in names if name.upper() in wanted])[0]
    except pyreadstat.ReadstatError:
        raise _truncated(uri) from None


def _fixed_width(uri: str, content: bytes, layout: File) -> pd.DataFrame:
    lines = [line for line in content.rstrip(b"\x1a").splitlines() if line.strip()]
    if min(map(len, lines), default=0) < max(layout.shortest_line, 1):
        raise _truncated(uri)
    return pd.DataFrame(
        {
            name: [line[first - 1 : last].decode("latin1").strip() for line in lines]
            for name, (first, last) in layout.fixed_width.items()
        }
    )


def _stops_mid_row(content: bytes) -> bool:
    *_, whole, last = [b"", *content.rsplit(b"\n", 2)]
    separator = max(b",;\t", key=whole.count)
    return bool(last.strip(b"\0 \r")) and last.count(separator) < whole.count(separator)


def _truncated(uri: str) -> InputError:
    return InputError(f"{uri} is truncated or damaged. Download it again.")

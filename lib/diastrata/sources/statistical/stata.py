"""A few columns of any range of a Stata file's rows. Rows have a fixed width, so each is read on its own."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
from pandas.io.stata import StataReader

from diastrata import files
from diastrata.errors import InputError

BUFFER = 2**22  # bytes: small enough to stay in cache while its columns are picked out
# Stata's missing values are the numbers above these.
LARGEST = {"i1": 100, "i2": 32_740, "i4": 2_147_483_620, "f4": 1.701e38, "f8": 8.988e307}
# The codes of numeric types, up to format 115 and from 117. A lower code is the width of a text.
OLD_TYPES = {251: "i1", 252: "i2", 253: "i4", 254: "f4", 255: "f8"}
TYPES = {65530: "i1", 65529: "i2", 65528: "i4", 65527: "f4", 65526: "f8", 32768: "S8"}


@dataclass(frozen=True)
class StataFile:
    uri: str
    rows: int
    start: int  # of the first row, in bytes
    record: np.dtype  # with the columns' names in lower case
    labels: dict[str, str]

    @classmethod
    def open(cls, uri: str) -> "StataFile":
        with files.reading(uri) as file:
            try:
                labels = {name.lower(): label for name, label in StataReader(file).variable_labels().items()}
                file.seek(0)
                layout = _tagged_layout if file.read(1) == b"<" else _old_layout
                file.seek(0)
                rows, start, formats = layout(file, len(labels))
            except (ValueError, struct.error, OSError, KeyError) as error:
                raise InputError(f"{uri} is not a Stata file, or its header is damaged.") from error
            record = np.dtype({"names": list(labels), "formats": formats})
            if file.seek(0, 2) < start + rows * record.itemsize:
                raise InputError(f"{uri} ends before its {rows:,} rows do. Download or unzip it again.")
        return cls(uri, rows, start, record, labels)

    def only(self, columns: Sequence[str]) -> "StataFile":
        """The same file with only these numeric columns: small enough to send to every task."""
        if text := [name for name in columns if self.record[name].str[1:] not in LARGEST]:
            raise InputError(f"In {self.uri}, {', '.join(text)} should hold numeric codes and holds text.")
        return StataFile(self.uri, self.rows, self.start, self.record[list(dict.fromkeys(columns))], {})

    def read(self, first: int, last: int) -> dict[str, np.ndarray]:
        """Rows from `first` up to `last`, as floats, with NaN where a value is missing."""
        columns = {name: np.empty(last - first) for name in self.record.names or ()}
        for at, records in self._buffers(first, last):
            for name, column in columns.items():
                column[at : at + len(records)] = records[name]
        for name, column in columns.items():
            column[column > LARGEST[self.record[name].str[1:]]] = np.nan
        return columns

    def _buffers(self, first: int, last: int) -> Iterator[tuple[int, np.ndarray]]:
        width = self.record.itemsize
        step = max(1, BUFFER // width)
        with files.reading(self.uri) as file:
            file.seek(self.start + first * width)
            for row in range(first, last, step):
                count = min(step, last - row)
                yield row - first, np.frombuffer(file.read(count * width), self.record, count)


def _old_layout(file: IO[bytes], columns: int) -> tuple[int, int, list[str]]:
    """The number of rows, the first row's place and each column's type, in formats 111 to 115."""
    header = file.read(109)
    version, order = header[0], ">" if header[1] == 1 else "<"
    if version < 111:
        raise ValueError("a format from before Stata 7")
    formats = [order + OLD_TYPES.get(code, f"S{code}") for code in file.read(columns)]
    # For each column: its name, sort order, display format, value labels' name and label.
    file.seek(columns * (33 + 2 + (49 if version >= 114 else 12) + 33 + 81) + 2, 1)
    while (expansion := struct.unpack(order + "bi", file.read(5)))[0]:
        file.seek(expansion[1], 1)
    return struct.unpack_from(order + "i", header, 6)[0], file.tell(), formats


def _tagged_layout(file: IO[bytes], columns: int) -> tuple[int, int, list[str]]:
    """The same in formats 117 to 119, whose header maps where each part begins."""
    header = file.read(1024)
    order = ">" if b"<byteorder>MSF" in header else "<"
    count = "I" if b"<release>117" in header else "Q"
    (rows,) = struct.unpack_from(order + count, header, header.index(b"</K><N>") + len(b"</K><N>"))
    places = struct.unpack_from(
        order + "14Q", header, header.index(b"</header><map>") + len(b"</header><map>")
    )
    file.seek(places[2] + len(b"<variable_types>"))
    codes = struct.unpack(f"{order}{columns}H", file.read(2 * columns))
    return rows, places[9] + len(b"<data>"), [order + TYPES.get(code, f"S{code}") for code in codes]

"""A user's table of any size: in a catalog, or as Delta, Parquet or a folder of CSV files.

Its cells stay in Spark. The driver gets a bounded sample, which is the whole table if that is small.
"""

import logging
import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from diastrata import files
from diastrata.errors import InputError
from diastrata.sources import locations, stored
from diastrata.sources.partitions import kept
from diastrata.sources.table import cells
from diastrata.sources.table.cells import Source
from diastrata.sources.table.headers import parse
from diastrata.sources.table.numbers import TEXT

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

log = logging.getLogger(__name__)

SPARK_ABOVE = 100 * 2**20  # bytes
DRIVER_ROWS, DRIVER_CELLS = 200_000, 20_000_000  # the most that is taken from Spark to the driver
FEW_VALUES = 200  # a column with no more than this in a sample may have others that the sample lacks
ROWS_A_VALUE, ROWS_A_COLUMN = 30, 600  # that are added to a sample for those
_COMPARABLE = ("empty", "string", "integer", "floating", "boolean")  # types of value that Spark can look for
FILE = "_diastrata_file"
IN_SAMPLE = "In the random sample that is analysed"


def needs_spark(location: str, above: float | None = None) -> bool:
    """Whether Spark reads it: a catalog's table, Delta with deletion vectors, or a large table in parts."""
    if locations.in_catalog(location):
        return True
    system, path = files.locate(location)
    if not system.exists(path) or not (system.isdir(path) or path.lower().endswith(locations.PARQUET)):
        return False
    is_large = system.du(path) > (SPARK_ABOVE if above is None else above)
    return is_large or (locations.is_delta(location) and not _is_plain_delta(location))


def prepare(location: str, spark: Callable[[], "SparkSession"]) -> None:
    """Starts Spark if the table needs it, and refuses a missing or oversized file without reading it."""
    if needs_spark(location):
        spark()
    else:
        cells.check_size(location)


def fingerprint(location: str, spark: Callable[[], "SparkSession"]) -> str:
    return stored.version(location, spark) if needs_spark(location) else files.fingerprint(location)


def read_source(location: str, encoding: str | None = None, above: float | None = None) -> Source:
    """As `cells.read_source`, for any table. Of one too large for the driver, a random sample of whole people."""
    if not needs_spark(location, above):
        parts = _csv_files(location)
        return _joined(parts, encoding) if parts else cells.read_source(location, encoding)
    table = open_large(_running_spark(location), location, encoding)
    identifier = [header for header in table.headers if parse(header) == "person_id"][:1]
    sample = table.sample(table.driver_rows, identifier).reset_index(drop=True)
    if others := table.count - len(sample):
        log.info("  %s has %s rows; a random %s are read.", location, f"{table.count:,}", f"{len(sample):,}")
    return Source(sample, {**table.left_out, **({IN_SAMPLE: others} if others else {})}).without_totals()


@dataclass(frozen=True)
class LargeTable:
    """`frame` has each row's position from 0 as `row`, then the cells as c0, c1 ..., since a header may be any text."""

    frame: "DataFrame"
    headers: Sequence[str]
    count: int
    left_out: Mapping[str, int] = field(default_factory=dict)

    @property
    def driver_rows(self) -> int:
        return min(DRIVER_ROWS, DRIVER_CELLS // len(self.headers))

    def column(self, header: str) -> "Column":
        return self.frame[f"c{self.headers.index(header)}"]

    def person(self, identifier: Sequence[str]) -> "Column":
        """Equal for all rows that may be one person's: the letters and digits of these columns, or else the row."""
        from pyspark.sql import functions as F

        texts = (F.lower(F.trim(self.column(header).cast("string"))) for header in identifier)
        plain = F.concat_ws("", *(F.regexp_replace(text, r"\.0+$|[^\p{L}\p{N}]", "") for text in texts))
        return F.when(plain == "", F.col("row").cast("string")).otherwise(plain)

    def sample(self, rows: int, identifier: Sequence[str] = ()) -> pd.DataFrame:
        """About this many rows, of whole people, chosen by a hash. They are indexed by their positions."""
        from pyspark.sql import functions as F

        drawn = F.pmod(F.xxhash64(self.person(identifier)), F.lit(self.count)) < rows
        return as_cells(self.frame.where(drawn).limit(2 * rows).toArrow(), self.headers)

    def with_rare_values(self, sample: pd.DataFrame) -> pd.DataFrame:
        """Adds a few rows for each value that the sample lacks, such as a seldom measured test or a rare code."""
        from pyspark.sql import Window
        from pyspark.sql import functions as F

        novel = []
        for header in self.headers:
            seen, column = sample[header].dropna().unique(), self.column(header)
            if len(seen) <= FEW_VALUES and pd.api.types.infer_dtype(seen) in _COMPARABLE:
                novel.append(F.when(~column.isin(seen.tolist()), column.cast("string")))
        if not novel:
            return sample
        rows = self.frame.where(F.coalesce(*novel).isNotNull())
        rows = rows.select("*", F.posexplode(F.array(*novel)).alias("column", "value")).dropna(subset="value")
        copy = F.row_number().over(Window.partitionBy("column", "value").orderBy("row"))
        rows = rows.withColumn("copy", copy).where(F.col("copy") <= ROWS_A_VALUE)
        rank = F.row_number().over(Window.partitionBy("column").orderBy("copy", "row"))
        rows = rows.withColumn("rank", rank).where(F.col("rank") <= ROWS_A_COLUMN)
        more = as_cells(rows.select(*self.frame.columns).toArrow(), self.headers)
        return pd.concat([sample, more[~more.index.duplicated()]]).sort_index() if len(more) else sample


def as_cells(rows: pa.Table, headers: Sequence[str]) -> pd.DataFrame:
    """Rows of a `LargeTable` as the reader's cells, in order and indexed by their positions."""
    frame = rows.sort_by("row").to_pandas(integer_object_nulls=True, types_mapper={pa.string(): TEXT}.get)
    return frame.set_index("row").rename_axis(None).set_axis(list(headers), axis=1)


def read_frame(
    spark: "SparkSession", location: str, encoding: str | None = None, file_column: str | None = None
) -> tuple["DataFrame", Mapping[str, int]]:
    """The table's own columns, and counts of the rows of its CSV files that are no data, such as totals."""
    parts = [] if locations.in_catalog(location) else _csv_files(location)
    return (
        _csv_on_executors(spark, parts, encoding)
        if parts
        else (stored.read(spark, location, file_column), {})
    )


def open_large(spark: "SparkSession", location: str, encoding: str | None = None) -> LargeTable:
    """The table is read once, so that every later pass sees the same rows. Lists and maps are left out."""
    from pyspark.sql import functions as F

    frame, left_out = read_frame(spark, location, encoding, FILE)
    flat = [name for name, kind in frame.dtypes if "<" not in kind and kind != "binary" and name != FILE]
    rows = kept(
        frame.select(
            (F.col(FILE) if FILE in frame.columns else F.lit("")).alias("file"),
            F.spark_partition_id().alias("part"),
            F.monotonically_increasing_id().alias("id"),
            *(F.col(locations.quoted(name)).alias(f"c{place}") for place, name in enumerate(flat)),
        )
    )
    # Rows are numbered in the order of their files' names, whichever files Spark reads together.
    runs = rows.groupBy("file", "part").agg(F.min("id").alias("first"), F.count("*").alias("rows"))
    runs = runs.toArrow().to_pandas().sort_values(["file", "first"])
    if not len(runs) or not flat:
        raise InputError(f"{location} has no rows of data.")
    shifts = runs[["file", "part"]].assign(shift=runs["rows"].cumsum() - runs["rows"] - runs["first"])
    numbered = rows.join(F.broadcast(spark.createDataFrame(shifts)), ["file", "part"]).select(
        (F.col("id") + F.col("shift")).alias("row"), *(f"c{place}" for place in range(len(flat)))
    )
    return LargeTable(numbered, flat, int(runs["rows"].sum()), left_out)


def _running_spark(location: str) -> "SparkSession":
    try:
        from pyspark.sql import SparkSession
    except ModuleNotFoundError:
        raise InputError(f"{location} needs Spark: install Diastrata with its `spark` extra.") from None
    if not (spark := SparkSession.getActiveSession()):
        raise InputError(
            f"Only Spark reads {location}. Start a session first, or use the `diastrata` command."
        )
    return spark


def _is_plain_delta(location: str) -> bool:
    """Whether its Parquet files are all there is to its rows, with no deletion vectors or renamed columns."""
    from deltalake import DeltaTable

    if not files.on_disk(location):
        return False
    protocol = DeltaTable(files.absolute(location)).protocol()
    return protocol.min_reader_version != 2 and set(protocol.reader_features or ()) <= {"timestampNtz"}


def _csv_files(location: str) -> list[str]:
    """Those of a folder of CSV files; none for any other table."""
    system, path = files.locate(location)
    if not system.isdir(path) or locations.is_delta(location):
        return []
    found = locations.data_files(location)
    text = [uri for uri in found if uri.lower().endswith(locations.TEXT)]
    if text and len(text) < len(found):
        raise InputError(f"{location} holds both Parquet and CSV files. Give a folder with only one kind.")
    return text


def _part(uri: str, encoding: str | None) -> Source:
    """One file of a folder, read as it would be alone. Exports often have parts with only a header."""
    system, path = files.locate(uri)
    with system.open(path, compression="infer") as file:
        has_rows = len(file.read(2**20).strip().splitlines()) > 1
    return cells.read_source(uri, encoding) if has_rows else Source(pd.DataFrame())


def _joined(uris: Sequence[str], encoding: str | None) -> Source:
    parts = [_part(uri, encoding) for uri in uris]
    headers, left_out = _in_common(uris, [(list(part.cells), part.left_out) for part in parts])
    return Source(pd.concat([p.cells for p in parts if len(p.cells)], ignore_index=True)[headers], left_out)


def _in_common(uris: Sequence[str], parts: Sequence[Any]) -> tuple[list[str], Counter[str]]:
    """From each file's headers and rows left out: the folder's. Files that differ may be different tables."""
    filled = [(uri, headers) for uri, (headers, _) in zip(uris, parts, strict=True) if headers]
    if not filled:
        raise InputError(f"{uris[0]} and the files beside it have no rows of data.")
    first, headers = filled[0]
    for uri, own in filled:
        if set(own) != set(headers):
            raise InputError(f"{uri} does not have the same columns as {first}, so they are not one table.")
    return headers, sum((Counter(left_out) for _, left_out in parts), Counter())


def _csv_on_executors(
    spark: "SparkSession", uris: Sequence[str], encoding: str | None
) -> tuple["DataFrame", Counter[str]]:
    """A task reads each file with our own reader: once for its headers, and again for its cells."""

    def parts(batches: Iterator[pa.RecordBatch]) -> Iterator[Source]:
        return (_part(uris[number], encoding) for batch in batches for number in batch["id"].to_pylist())

    def describe(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for part in parts(batches):
            yield pa.record_batch({"about": [pickle.dumps((list(part.cells), dict(part.left_out)))]})

    tasks = spark.range(0, len(uris), 1, len(uris))
    described = [pickle.loads(row[0]) for row in tasks.mapInArrow(describe, "about binary").collect()]
    headers, left_out = _in_common(uris, described)
    schema = pa.schema((f"c{place}", pa.string()) for place in range(len(headers)))

    def read(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for part in parts(batches):
            if len(part.cells):
                columns = [pa.array(part.cells[header].astype(TEXT)).cast(pa.string()) for header in headers]
                yield from pa.table(columns, schema=schema).to_batches(10_000)

    return tasks.mapInArrow(read, ", ".join(f"{name} string" for name in schema.names)).toDF(
        *headers
    ), left_out

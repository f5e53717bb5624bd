"""A function of whole partitions that gives both people and counts, run once on Spark's executors."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from diastrata.arrow import with_schema

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Tally = Counter[tuple[str, str]]  # by what is counted, and a detail such as the variable or the rule
PEOPLE = ("people", "")
_TALLY = {"counted": pa.string(), "detail": pa.string(), "count": pa.int64()}


def people_and_counts(
    rows: "DataFrame", function: Callable[[pa.Table], tuple[pd.DataFrame, Tally]], columns: pa.Schema
) -> tuple["DataFrame", Tally]:
    """The `columns` of the people that each partition gives, and the sums of its counts, with PEOPLE among them."""
    from pyspark.sql import functions as F
    from pyspark.sql.pandas.types import from_arrow_schema

    schema = pa.schema([*columns, *_TALLY.items()])

    def work(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if received := [batch for batch in batches if len(batch)]:
            people, tally = function(pa.Table.from_batches(received))
            counts = [(*key, count) for key, count in tally.items() if count]
            people = people.assign(counted=PEOPLE[0], detail=PEOPLE[1], count=1)
            for part in (people, pd.DataFrame(counts, columns=list(_TALLY))):
                yield from with_schema(part, schema).to_batches(10_000)

    results = kept(rows.mapInArrow(work, from_arrow_schema(schema)))
    totals = results.groupBy("counted", "detail").sum("count").collect()
    people = results.where(F.col("counted") == PEOPLE[0]).drop(*_TALLY)
    return people, Counter({(counted, detail): count for counted, detail, count in totals})


def kept(rows: "DataFrame") -> "DataFrame":
    """Computed at its first use, and from then on read from the executors' disks."""
    from pyspark import StorageLevel

    return rows.localCheckpoint(eager=False, storageLevel=StorageLevel.DISK_ONLY)

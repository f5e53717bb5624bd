"""A table of people in Spark. Only the DataFrame API is used, so that it runs on Spark Connect."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from diastrata.arrow import Types, in_arrow
from diastrata.clinical.dictionary import PERSON
from diastrata.runtime.rows import BatchFunction, LocalRows, Rows


@dataclass(frozen=True)
class SparkRows(Rows):
    frame: DataFrame

    @classmethod
    def of(cls, frame: DataFrame, types: Types) -> Self:
        """These columns of the frame; one that it lacks is null."""
        present = {name: f"`{name}`" for name in frame.columns}
        casts = (f"cast({present.get(name, 'null')} as {kind}) as `{name}`" for name, kind in types.items())
        return cls(frame.selectExpr(*casts))

    @property
    def types(self) -> dict[str, str]:
        return dict(self.frame.dtypes)

    def select(self, *names: str) -> Self:
        return type(self)(self.frame.select(*dict.fromkeys(names)))

    def among(self, name: str, values: Sequence[Any], keep: bool = True) -> Self:
        found = F.lit(False)
        for value in values:
            found |= F.col(name).eqNullSafe(value)
        return type(self)(self.frame.where(found if keep else ~found))

    def map(self, function: BatchFunction, types: Types) -> Self:
        # Spark's time to hand Python a batch of null maps grows with its square, so they go as text.
        maps = {name: kind for name, kind in self.types.items() if "map<" in kind}
        carried = {name: "string" if name in maps else kind for name, kind in types.items()}

        def work(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in filter(len, batches):
                yield from in_arrow(function(batch.to_pandas()), carried).to_batches()

        as_text = self.frame.withColumns({name: F.to_json(name) for name in maps})
        mapped = as_text.mapInArrow(work, ", ".join(f"`{name}` {kind}" for name, kind in carried.items()))
        return type(self)(
            mapped.withColumns({name: F.from_json(name, maps[name]) for name in types if name in maps})
        )

    def join(self, other: Rows, how: Literal["inner", "left"] = "inner") -> Self:
        return type(self)(self.frame.join(self.alongside(other).frame, list(PERSON), how))

    def alongside(self, other: Rows) -> "SparkRows":
        return in_spark(other, self.frame.sparkSession)

    def totals(self, by: Sequence[str], sums: Sequence[str] = ()) -> pd.DataFrame:
        totals = [F.count("*").alias("count"), *(F.sum(name).alias(name) for name in sums)]
        return self.frame.groupBy(*by).agg(*totals).toArrow().to_pandas()

    def first_by_hash(self, limit: int, seed: int) -> pd.DataFrame:
        ordered = self.frame.orderBy(F.xxhash64(F.lit(seed), *PERSON), *PERSON)
        return ordered.limit(limit).toArrow().to_pandas()


def in_spark(rows: Rows, spark: SparkSession) -> SparkRows:
    if isinstance(rows, LocalRows):
        return SparkRows(spark.createDataFrame(rows.table))
    assert isinstance(rows, SparkRows)
    return rows

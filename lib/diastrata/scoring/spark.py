"""Scoring a Spark DataFrame. Only the columns that the model reads leave the JVM."""

from typing import TYPE_CHECKING

import pandas as pd

from diastrata.scoring.model import Loaded
from diastrata.scoring.scorer import Scorer, columns_needed, free_names, outputs
from diastrata.sources.columns import SAMPLE
from diastrata.sources.mapping import Columns

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def score_spark(frame: "DataFrame", loaded: Loaded, columns: Columns) -> tuple["DataFrame", Scorer]:
    from pyspark.sql import functions as F

    headers, added = frame.columns, outputs(loaded.model)
    needed = columns_needed(loaded.model, headers, columns)
    # Headers may hold dots or backquotes, so columns go by their position until the end.
    numbered = frame.toDF(*(f"c{place}" for place in range(len(headers))))
    read = [f"c{headers.index(header)}" for header in needed]
    share = min(1.0, SAMPLE / max(frame.count(), 1))
    sample = numbered.select(*read).sample(share, seed=0).toPandas().set_axis(needed, axis=1)
    scorer = Scorer.for_table(loaded, sample, columns)

    def score(cells: pd.DataFrame) -> pd.DataFrame:
        return scorer(cells.set_axis(needed, axis=1))

    udf = F.pandas_udf(score, ", ".join(f"`{name}` {kind}" for name, kind in added.items()))  # type: ignore[call-overload]
    scored = numbered.withColumn("added", udf(F.struct(*read))).select(*numbered.columns, "added.*")
    return scored.toDF(*headers, *free_names(added, headers)), scorer

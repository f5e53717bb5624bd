"""NFHS-4 and NFHS-5: the women's and men's files, joined to the household members' on executors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from diastrata import files
from diastrata.clinical.dictionary import INGESTED
from diastrata.errors import InputError
from diastrata.sources.release import Release
from diastrata.sources.statistical.stata import StataFile
from diastrata.sources.surveys.nfhs_items import Item, located, rounds, survey
from diastrata.sources.surveys.settings import Ingest

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

KEY = ["cluster", "household", "line"]
SEX = {"women": "female", "men": "male"}
# How the DHS Program names a file that is still zipped, or is in another format.
OTHER_FORMS = ("DT.ZIP", "FL.ZIP", "SV.ZIP", "SD.ZIP", "FL.SAV", "FL.DAT", "FL.SAS7BDAT")
TASK_BYTES = 2**30
BATCH_ROWS = 50_000


def releases(found: Sequence[str], settings: Ingest) -> list[Release]:
    """A release for each round that has a file among those `found`."""
    result = []
    for round_, cycle in rounds().items():
        if uris := _files(found, round_):
            columns = settings.columns
            renamed = columns.get("nfhs", {}) | columns.get(cycle, {}) | columns.get(round_, {})
            result.append(Release("nfhs", cycle, tuple(uris.values()), partial(_load, round_, uris, renamed)))
    return result


def _files(found: Sequence[str], round_: str) -> dict[str, str]:
    """The latest version of each of the three files, or nothing if there is no sign of the round."""
    named = {files.name(uri).upper(): uri for uri in found}
    latest, lacking, signs = {}, [], []
    for part, layout in survey().files_of(rounds()[round_]).items():
        stata = [f"{name}.DTA" for name in layout.names]
        others = [name.removesuffix("FL") + form for name in layout.names for form in OTHER_FORMS]
        signs += [name for name in (*stata, *others) if name in named]
        if uri := next((named[name] for name in stata if name in named), None):
            latest[part] = uri
        else:
            lacking.append(f"{stata[0]} ({part})")
    if signs and lacking:
        raise InputError(
            f"--data has {', '.join(signs)}, but {round_.upper()} also needs {' and '.join(lacking)}. "
            "Download the Stata files from dhsprogram.com, and unzip them."
        )
    return latest


def _load(
    round_: str, uris: Mapping[str, str], renamed: Mapping[str, str], spark: Callable[[], "SparkSession"]
) -> "DataFrame":
    from pyspark.sql import functions as F

    stata = {part: StataFile.open(uri) for part, uri in uris.items()}
    parts = {
        part: _scan(spark(), stata[part], wanted) for part, wanted in located(round_, stata, renamed).items()
    }
    women, men = (parts[part].withColumn("sex", F.lit(sex)) for part, sex in SEX.items())
    # Spark takes a scan for as small as its range of tasks, and would hold the members in memory.
    people = women.unionByName(men, allowMissingColumns=True).join(
        parts["members"].hint("merge"), KEY, "left"
    )
    return people.select(
        F.lit("nfhs").alias("survey"),
        F.lit(rounds()[round_]).alias("cycle"),
        F.concat_ws("-", *(F.col(name).cast("long") for name in KEY)).alias("person_id"),
        "sex",
        *(_typed(name).alias(name) for name in people.columns if name not in (*KEY, "sex")),
    )


def _scan(spark: "SparkSession", file: StataFile, wanted: Sequence[Item]) -> "DataFrame":
    """Each task reads its own range of rows. Answers travel as numbers, and are named after the join."""
    file = file.only([item.column for item in wanted])
    tasks = max(2, -(-file.rows * file.record.itemsize // TASK_BYTES))

    def work(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for task in (task for batch in batches for task in batch["id"].to_pylist()):
            first, last = file.rows * task // tasks, file.rows * (task + 1) // tasks
            for start in range(first, last, BATCH_ROWS):
                values = harmonised(file.read(start, min(start + BATCH_ROWS, last)), wanted)
                yield pa.record_batch({name: pa.array(v, from_pandas=True) for name, v in values.items()})

    columns = ", ".join(f"{name} double" for name in harmonised(file.read(0, 0), wanted))
    return spark.range(0, tasks, 1, tasks).mapInArrow(work, columns)


def harmonised(raw: Mapping[str, np.ndarray], wanted: Sequence[Item]) -> dict[str, np.ndarray]:
    """Raw columns to the key and our variables. Only members who were eligible for interview stay."""
    flags = survey().combined["in_member_file"].any_of
    eligible = [raw[item.column] == 1 for item in wanted if item.name in flags]
    rows = np.flatnonzero(np.any(eligible, axis=0)) if eligible else slice(None)
    values = {item.name: item.decode(raw[item.column][rows]) for item in wanted}
    for name, parts in survey().combined.items():
        if present := [values[each] for each in parts.any_of or parts.mean_of if each in values]:
            known = np.isfinite(present).sum(axis=0)
            mean = np.nansum(present, axis=0) / np.where(known, known, np.nan)
            values[name] = np.ceil(mean) if parts.any_of else mean
    return {name: column for name, column in values.items() if name in INGESTED or name in KEY}


def _typed(name: str) -> "Column":
    from pyspark.sql import functions as F

    variable, column = INGESTED[name], F.col(name)
    if variable.levels:
        return F.get(F.array(*map(F.lit, variable.levels)), column.cast("int"))
    return (column.cast("long") if variable.type == "string" else column).cast(variable.type)

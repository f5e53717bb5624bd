"""A table of people, of any size. An analysis gives it pandas functions, and gets back a sample or totals.

`SparkRows` runs them on executors, and `LocalRows` here, with the same results.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from xxhash import xxh64_intdigest

from diastrata.arrow import ROW_GROUP, Types, in_arrow, schema
from diastrata.clinical.dictionary import PERSON
from diastrata.tables import Table

BatchFunction = Callable[[pd.DataFrame], pd.DataFrame]
SPARK_HASH_SEED = 42


class Rows(ABC):
    @property
    @abstractmethod
    def types(self) -> dict[str, str]: ...

    @abstractmethod
    def select(self, *names: str) -> Self:
        """These columns, each once."""

    @abstractmethod
    def among(self, name: str, values: Sequence[Any], keep: bool = True) -> Self:
        """The rows whose column has one of the values, of which None is null; or all the other rows."""

    @abstractmethod
    def map(self, function: BatchFunction, types: Types) -> Self:
        """The `types` columns of what the function makes of each batch, which is numbered from 0.

        A person's result must not depend on who else is in the batch. Columns of maps can only be passed on.
        """

    @abstractmethod
    def join(self, other: "Rows", how: Literal["inner", "left"] = "inner") -> "Rows":
        """By survey, cycle and person."""

    @abstractmethod
    def totals(self, by: Sequence[str], sums: Sequence[str] = ()) -> pd.DataFrame:
        """A row for each group, null ones too, with its `count` of rows and its sums."""

    @abstractmethod
    def first_by_hash(self, limit: int, seed: int) -> pd.DataFrame:
        """At most `limit` people, chosen and ordered by a seeded hash, so whatever their partitioning."""

    def alongside(self, other: "Rows") -> "Rows":
        """The other rows, held where these are."""
        return other

    def where(self, **values: Any) -> Self:
        """The rows that have all of these values."""
        rows = self
        for name, value in values.items():
            rows = rows.among(name, [value])
        return rows


Tables = dict[Table, Sequence[Rows | pd.DataFrame]]  # what an analysis gives: each table, in parts


@dataclass(frozen=True)
class LocalRows(Rows):
    table: pa.Table
    declared: Types

    @classmethod
    def of(cls, frame: pd.DataFrame, types: Types) -> Self:
        return cls(in_arrow(frame, types), types)

    @property
    def types(self) -> dict[str, str]:
        return dict(self.declared)

    def select(self, *names: str) -> Self:
        types = {name: self.declared[name] for name in names}
        return type(self)(self.table.select(list(types)), types)

    def among(self, name: str, values: Sequence[Any], keep: bool = True) -> Self:
        found = compute.is_in(self.table[name], pa.array(values, self.table[name].type))
        return type(self)(self.table.filter(found if keep else compute.invert(found)), self.declared)

    def map(self, function: BatchFunction, types: Types) -> Self:
        batches = (self.table.slice(start, ROW_GROUP) for start in range(0, len(self.table), ROW_GROUP))
        parts = [in_arrow(function(batch.to_pandas()), types) for batch in batches]
        return type(self)(pa.concat_tables([schema(types).empty_table(), *parts]), types)

    def join(self, other: Rows, how: Literal["inner", "left"] = "inner") -> Rows:
        if not isinstance(other, LocalRows):
            return other.alongside(self).join(other, how)
        # Arrow's own join cannot carry columns of lists.
        left, right = (rows.table.select(PERSON).to_pandas().reset_index() for rows in (self, other))
        pairs = left.merge(right, how, list(PERSON))
        joined = self.table.take(pairs["index_x"].to_numpy())
        added = other.table.drop_columns(list(PERSON)).take(pa.array(pairs["index_y"], pa.int64()))
        for name in added.column_names:
            joined = joined.append_column(name, added[name])
        return type(self)(joined, self.types | other.types)

    def totals(self, by: Sequence[str], sums: Sequence[str] = ()) -> pd.DataFrame:
        groups = self.table.group_by(list(by), use_threads=False)
        totals = groups.aggregate([([], "count_all"), *((name, "sum") for name in sums)]).to_pandas()
        return totals.rename(columns={"count_all": "count", **{f"{name}_sum": name for name in sums}})

    def first_by_hash(self, limit: int, seed: int) -> pd.DataFrame:
        """By Spark's `xxhash64`, in which each value's hash is the seed of the next."""
        hashes = [xxh64_intdigest(seed.to_bytes(4, "little"), SPARK_HASH_SEED)] * len(self.table)
        for name in PERSON:
            hashes = list(map(xxh64_intdigest, self.table[name].cast(pa.binary()).to_pylist(), hashes))
        order = np.argsort(np.array(hashes, np.uint64).view(np.int64), kind="stable")
        return self.table.take(order[:limit]).to_pandas()

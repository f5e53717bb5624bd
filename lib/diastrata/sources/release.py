"""One release of a survey, or one table of a user's: the unit that `ingest` loads."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd
import pyarrow as pa

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Batches: TypeAlias = Iterator[pd.DataFrame | pa.Table]
Reader: TypeAlias = Callable[[], Batches]
# Rows in Spark, rows in memory, batches that the driver reads, or a function that an executor calls for them.
Participants: TypeAlias = "DataFrame | pd.DataFrame | Batches | Reader"


@dataclass(frozen=True)
class Accounted:
    """A release's participants, with what became of its source's other rows.

    `left_out` counts the rows that each rule removed, in order. A rule is worded as what a row must meet,
    such as "Not a total". The source's rows are the participants and these together.
    """

    participants: Participants
    left_out: Mapping[str, int]
    notes: tuple[str, ...] = ()  # what came to light in reading it


@dataclass(frozen=True)
class Release:
    survey: str
    cycle: str
    files: tuple[str, ...]  # if none of them has changed, the release is not read again
    # Takes a function that starts Spark, which only a large release calls.
    # Gives whichever columns of `participants` the release has, in the tables' units.
    load: Callable[[Callable[[], Any]], "Participants | Accounted"]
    notes: tuple[str, ...] = ()  # what the user should know of how it was read
    # For a source too large to hash, or in a catalog: its fingerprint, given the same function.
    version: Callable[[Callable[[], Any]], str] | None = None

    @property
    def title(self) -> str:
        return f"{self.survey} {self.cycle}"


def titles(rows: pd.DataFrame) -> pd.Series:
    """The title of each row's release."""
    return rows["survey"] + " " + rows["cycle"]

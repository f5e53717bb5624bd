"""A model applied to a pandas or Spark DataFrame, whose own columns come back as they were."""

import logging
from collections.abc import Iterable
from typing import Any

import pandas as pd

from diastrata.clinical.settings import Rules
from diastrata.errors import InputError
from diastrata.scoring.model import Loaded
from diastrata.scoring.scorer import Scorer, check_distinct, free_names
from diastrata.sources.table.cells import Source
from diastrata.sources.table.layout import unread
from diastrata.sources.table.mapping import Columns
from diastrata.sources.table.totals import total_rows

log = logging.getLogger(__name__)


def apply(frame: Any, loaded: Loaded, columns: Columns = None, rules: Rules = Rules()) -> Any:
    """The frame with the model's columns added."""
    if isinstance(frame, pd.DataFrame):
        headers = [str(header) for header in frame.columns]
        cells = frame.set_axis(headers, axis=1, copy=False)
        if cells.columns.has_duplicates:
            cells = cells.loc[:, ~cells.columns.duplicated()]
        totals = total_rows(cells)
        scorer = Scorer.for_table(loaded, cells[~totals] if totals.any() else cells, columns, rules)
        check_distinct(headers, scorer.layout.columns)
        scored = _beside(frame, scorer(cells, totals))
    elif hasattr(frame, "sparkSession"):
        from diastrata.scoring.spark import score_spark

        scored, scorer = score_spark(frame, loaded, columns, rules)
    else:
        raise InputError(f"Expected a pandas or Spark DataFrame, not {type(frame).__name__}.")
    _describe(scorer, frame.columns)
    return scored


def apply_to_source(
    source: Source, loaded: Loaded, columns: Columns, rules: Rules
) -> tuple[pd.DataFrame, Scorer]:
    """The same for a file's cells, whose totals are already left out."""
    scorer = Scorer.for_table(loaded, source, columns, rules)
    _describe(scorer, source.cells.columns)
    return _beside(source.cells, scorer.for_writing(source.cells)), scorer


def _beside(frame: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """`concat` would copy the added columns into blocks."""
    columns = [column for table in (frame.reset_index(drop=True), added) for _, column in table.items()]
    scored = pd.DataFrame(dict(enumerate(columns)), copy=False)
    scored.index = frame.index
    scored.columns = frame.columns.append(pd.Index(free_names(added, map(str, frame.columns))))
    return scored


def _describe(scorer: Scorer, headers: Iterable[object]) -> None:
    log.info("Columns were read as:\n%s", scorer.layout.describe())
    if others := unread(headers, scorer.layout.columns):
        log.info("Not read, and passed on as they are: %s", others)

"""The columns of a user's table that are none of our variables, as numbers and categories."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from diastrata.errors import InputError
from diastrata.sources.table.answers import NO_ANSWER, YES_NO, is_plus_or_minus
from diastrata.sources.table.candidates import added_by_score
from diastrata.sources.table.headers import column_named, understand
from diastrata.sources.table.interpreting import word_counts
from diastrata.sources.table.numbers import decimal_mark, distinct_text, is_dash, to_numbers
from diastrata.sources.table.screening import MOST_LEVELS, missing_codes, private_kind
from diastrata.sources.table.words import plain

NUMBER, CATEGORY, YES_OR_NO, EMPTY = "number", "category", "yes/no", "empty"
MAX_OWN = 500  # columns that are kept


@dataclass(frozen=True)
class OwnColumn:
    kind: str  # NUMBER, CATEGORY or YES_OR_NO; any other says why the column is not kept
    missing: tuple[Any, ...] = ()  # its codes for a gap
    mark: str | None = None
    spellings: Mapping[str, str] = field(default_factory=dict)  # of its levels, so that every batch agrees
    dash_is_no: bool = False

    @property
    def is_kept(self) -> bool:
        return self.kind in (NUMBER, CATEGORY, YES_OR_NO)

    def read(self, cells: pd.Series) -> np.ndarray:
        if self.kind == NUMBER:
            values = to_numbers(cells, self.mark).to_numpy()
            return np.where(np.isin(values, self.missing) | np.isinf(values), np.nan, values)
        positions, text = distinct_text(cells)
        gaps, spelt = {"", *NO_ANSWER, *map(plain, self.missing)}, dict(self.spellings)
        levels: list[str | None] = []
        for cell in text.fillna(""):
            word = plain(cell)
            if word in gaps or (self.kind == YES_OR_NO and word not in YES_NO):
                levels.append(None)
            elif self.kind == YES_OR_NO:
                levels.append("yes" if YES_NO[word] else "no")
            else:  # "Urban" and "urban" are one level
                levels.append(word if word.isdigit() else spelt.setdefault(word, cell))
        read = np.array(levels, object)[positions]
        return np.where(is_dash(cells), "no", read) if self.dash_is_no else read


def decide_own(
    cells: pd.DataFrame, read: Collection[str], missing: Mapping[str, list[Any]], given: Any
) -> dict[str, OwnColumn]:
    """What each column that was not `read` is. `given` is `own` in --columns, and `missing` the labelled codes."""
    if not isinstance(given or {}, Mapping) or set((given or {}).values()) - {NUMBER, CATEGORY, None}:
        raise InputError("--columns: write `own: {COLUMN: number, COLUMN: category, COLUMN: null}`.")
    kinds = {
        column_named(cells, str(name), "--columns, own: the table"): kind
        for name, kind in (given or {}).items()
    }
    mark, skipped = decimal_mark(cells), {*read, *added_by_score(cells)}
    own, kept = {}, 0
    for column in (column for column in cells if column not in skipped or column in kinds):
        if kinds.get(column, ...) is None:
            own[column] = OwnColumn("left out by --columns")
        elif kept >= MAX_OWN and column not in kinds:
            own[column] = OwnColumn(f"past the first {MAX_OWN} of your own")
        else:
            own[column] = _typed(
                column, cells[column].head(20_000), tuple(missing.get(column, ())), mark, kinds.get(column)
            )
            kept += own[column].is_kept
    return own


def _typed(
    column: str, cells: pd.Series, labelled: tuple[Any, ...], mark: str | None, kind: str | None
) -> OwnColumn:
    if cells.dtype == object and not cells.map(pd.api.types.is_scalar).all():
        return OwnColumn("a list or a map")
    words = word_counts(cells)
    words = words[~words.index.isin([*NO_ANSWER, *map(plain, labelled)])]
    if not len(words):
        return OwnColumn(EMPTY)
    if kind is None and (private := private_kind(column, cells)):
        return OwnColumn(private)
    values = to_numbers(cells, mark)
    is_numeric = values.count() >= 0.8 * words.sum()
    codes = (*labelled, *(missing_codes(values.to_numpy()) if is_numeric else ()))
    answers = set(words.index) - set(map(plain, codes))
    if kind != NUMBER and answers <= YES_NO.keys() and answers != {"f"}:
        return OwnColumn(YES_OR_NO, codes, dash_is_no=is_plus_or_minus(answers))
    names_groups = understand(column).concepts & {"group", "site", "type", "status"} or plain(
        column
    ).startswith("strat")
    if kind is None:
        kind = NUMBER if is_numeric and not (names_groups and len(answers) <= MOST_LEVELS) else CATEGORY
    levels = distinct_text(cells)[1].dropna()[::-1] if kind == CATEGORY else ()
    return OwnColumn(kind, codes, mark, {plain(level): level for level in levels})

"""Finds the table in a grid of cells: below any title, under a header of one or two rows, and above any note."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from diastrata.errors import InputError
from diastrata.sources.table.headers import understand
from diastrata.sources.table.numbers import arrow_text, as_text, to_numbers
from diastrata.sources.table.words import unit_in

TOP = 100  # the rows that decide the separator and the header
MAX_COLUMNS = 10_000
REPEATED_HEADER, FOOTNOTE = "Not the header again", "Not a footnote"
_TIMING = {"fasting", "timed", "ogtt"}
_FOOTNOTE = re.compile(r"[*†‡`]|(notes?|source|key|abbreviations)\s*:", re.IGNORECASE)


def _objects(grid: pd.DataFrame) -> pd.DataFrame:
    """A few rows, with None where a line of text stopped short."""
    return pd.DataFrame(grid.to_numpy(object, na_value=None), grid.index, grid.columns, object)


def numeric_cells(grid: pd.DataFrame) -> pd.DataFrame:
    numbers = to_numbers(pd.Series(_objects(grid).to_numpy().ravel()), ".")
    return pd.DataFrame(numbers.notna().to_numpy().reshape(grid.shape), grid.index, grid.columns)


def _filled(cells: pd.Series) -> np.ndarray:
    """Not by `cells.str`, whose cycle of references would keep the whole file in memory after its use."""
    text = arrow_text(cells)
    return np.asarray(pc.not_equal(pc.utf8_trim_whitespace(text), "").fill_null(False))


def _without_empty_rows(grid: pd.DataFrame) -> pd.DataFrame:
    empty = np.arange(len(grid))
    for _, cells in grid.items():
        if len(empty):
            empty = empty[~_filled(cells if len(empty) == len(grid) else cells.iloc[empty])]
    return grid.drop(grid.index[empty]) if len(empty) else grid


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and at most {MAX_COLUMNS:,} are read. "
            "Leave out those that are not needed."
        )


def under_header(
    grid: pd.DataFrame, spans: Mapping[tuple[int, int], int] | None = None
) -> tuple[pd.DataFrame, Counter[str]]:
    """The table in a grid of cells, with its columns named; and a count of the rows below that are no data.

    `spans` gives the last column of each merged cell, by its row and first column, if the format records that.
    """
    left_out: Counter[str] = Counter()
    grid = _without_empty_rows(grid)
    if grid.empty:
        return grid, left_out
    top = _objects(grid.head(TOP))
    filled = pd.DataFrame({place: _filled(cells) for place, cells in grid.head(TOP).items()})
    start, has_header = _first_row(top, filled)
    used = [filled[at].iloc[start:].any() or _filled(cells.iloc[start:]).any() for at, cells in grid.items()]
    if not all(used):
        top, grid = top.loc[:, used], grid.loc[:, used]
    if not has_header:
        return grid.iloc[start:].set_axis(_names([None] * grid.shape[1]), axis=1), left_out
    header, body = top.iloc[start], grid.iloc[start + 1 :]
    if header.iloc[-1] is None:  # some line of a text file is longer than the header
        past_header = pd.Series(_filled(body.iloc[:, -1]), body.index)
        numbered = list(body.iloc[:, 0].fillna("")) == [str(number + 1) for number in range(len(body))]
        if not numbered or header.isna().sum() > 1 or body.iloc[:, -1].isna().any():
            raise InputError(
                f"Row {past_header.idxmax() + 1} has more cells than the header has names. "
                "Put quotation marks around any value that holds the separator."
            )
        header = header.shift(1, fill_value="")  # R's write.table gives its row numbers no name
    suspects = _objects(body[body.iloc[:, -1].isin([header.iloc[-1]])])
    if len(repeats := suspects.index[(suspects == header).all(axis=1)]):
        body, left_out[REPEATED_HEADER] = body.drop(repeats), len(repeats)
    if start and top.index[start - 1] == top.index[start] - 1:
        header = _under_groups(top.iloc[start - 1], header, spans)
    if len(body) and _are_subheadings(header, lower := _objects(body.head(1)).iloc[0]):
        header, body = _with_subheadings(header, lower), body.iloc[1:]
    if len(body) and _are_units(units := as_text(body.iloc[0]).dropna()):
        header = pd.Series(
            {at: f"{name} ({units[at]})" if at in units else name for at, name in header.items()}
        )
        body = body.iloc[1:]
    while len(body) and _is_footnote(as_text(body.iloc[-1])):
        body = body.iloc[:-1]
        left_out[FOOTNOTE] += 1
    return body.set_axis(_names(list(header)), axis=1, copy=False), left_out


def _under_groups(
    above: pd.Series, header: pd.Series, spans: Mapping[tuple[int, int], int] | None
) -> pd.Series:
    """A heading over several columns, such as "2 h after OGTT", joins their names if it bears on their meaning."""
    labels, names = as_text(above).dropna(), as_text(header).fillna("").astype(object)
    if list(labels.index) == [header.index[0]] and (above.name, header.index[0]) not in (spans or {}):
        return header  # a title
    for (first, label), following in zip(labels.items(), [*labels.index[1:], np.inf], strict=False):
        last = (spans or {}).get((above.name, first), following - 1)
        says = understand(label)
        as_test = understand(f"{label} glucose")
        matters = says.variable or says.visit is not None or as_test.not_fasting or says.concepts & _TIMING
        whole_width = first == header.index[0] and last >= header.index[-1]
        for at in names.index[(names.index >= first) & (names.index <= last)]:
            named_twice = says.variable and understand(names[at]).variable not in (
                None,
                "fasted",
                "fasting_hours",
            )
            if not names[at] and at == first:
                names[at] = label
            elif (
                matters and not whole_width and label != names[at] and (not named_twice or _is_timing(label))
            ):
                names[at] = f"{label} {names[at]}"
    return names


def _is_timing(label: str) -> bool:
    """Whether a heading says only when a test was taken, as "Fasting", "2-hour" and "12 months" do."""
    says = understand(f"insulin {label}")
    return says.certain and (says.not_fasting or says.visit is not None or "fasting" in says.concepts)


def _are_subheadings(header: pd.Series, row: pd.Series) -> bool:
    """A second row of the header, such as "Fasting" and "2-hour" under one "Glucose"."""
    upper, lower = as_text(header), as_text(row)
    new = lower[lower.notna() & (lower != upper.fillna(""))]
    if new.empty or row.index[0] in new.index or upper[new.index].notna().all():
        return False
    return not to_numbers(new[~new.map(_is_timing).astype(bool)]).notna().any()


def _with_subheadings(header: pd.Series, row: pd.Series) -> pd.Series:
    upper, lower = as_text(header).ffill().fillna(""), as_text(row).fillna("")
    names = header.copy()
    for at in lower.index[(lower != "") & (lower != upper)]:
        stands_alone = understand(lower[at]).variable and not (_is_timing(lower[at]) or _is_timing(upper[at]))
        names[at] = lower[at] if stands_alone else f"{upper[at]} {lower[at]}"
    return names


def _is_footnote(row: pd.Series) -> bool:
    return len(row) > 1 and row.count() == 1 and bool(_FOOTNOTE.match(str(row.iloc[0])))


def _are_units(cells: pd.Series) -> bool:
    """A row of dashes counts. A lone M or m is more likely a sex than metres."""
    if cells.empty:
        return True
    units = [unit_in(cell) for cell in cells]
    has_values = cells.str.match(r"[<>-]?[\d.,]+(?![\d.,]*[\^/⁹])").any()
    return bool(set(units) - {None, "m"}) and units.count(None) <= len(units) / 3 and not has_values


def _first_row(grid: pd.DataFrame, filled: pd.DataFrame) -> tuple[int, bool]:
    """Where the table starts below any title, and whether that row is a header."""
    numeric = numeric_cells(grid)
    width, numbers = filled.sum(axis=1).to_numpy(), numeric.sum(axis=1).to_numpy()
    start = int((width > width.max() / 2).argmax())
    while start + 1 < len(grid) and width[start + 1] > width[start] and not numbers[start + 1]:
        start += 1
    words = as_text(grid.iloc[start]).notna() & ~numeric.iloc[start]
    over_numbers = numeric.iloc[start + 1 :].any() | numeric.iloc[start]
    counts_up = [str(cell) for cell in grid.iloc[start]] == [str(n) for n in range(grid.shape[1])]
    return start, bool((words & over_numbers).sum() >= numbers[start] or counts_up)


def _names(header: list[Any]) -> list[str]:
    """Distinct names: a blank becomes column_3, and a second `age` becomes age.1."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for place, cell in enumerate(header, 1):
        stem = name = " ".join(str("" if cell is None else cell).split()) or f"column_{place}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem}.{repeats[stem]}"
        names[name] = None
    return list(names)

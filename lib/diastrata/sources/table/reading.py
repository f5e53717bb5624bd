"""One column read as one of our variables, row by row, once it has been decided how."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from diastrata.clinical.variable import Variable
from diastrata.sources.table import answers, dates, units
from diastrata.sources.table.mapping import Entry
from diastrata.sources.table.numbers import (
    MISSING,
    all_numbers,
    arrow_text,
    distinct_text,
    is_dash,
    is_filled,
    number,
    plain_numbers,
    to_numbers,
)
from diastrata.sources.table.vocabulary import DATES, READABLE
from diastrata.sources.table.words import plain, unit_in

# A laboratory's "<0.1" is read as 0.1, an age of "90+" as 90, "7.2 %" as 7.2, and a flagged "7.2 H" as 7.2.
_DECORATED = re.compile(r"[<>≤≥=~\s]*([-+−]?[\d.,]+)\+?\s*(%|[^\W\d_][\w/^%² ]*?)?\s*(?:\*|\(?\b[hl]\)?)?")
_IN_ANOTHER_UNIT = re.compile(r"(?<=[%l]) ?\([\d.,]+ ?(?:%|m\w+/\w+)\)$")  # as in "7.2% (55 mmol/mol)"
_FEET = re.compile(
    r"([3-7])\s*(?:'|\u2019|\u2032|ft\.?|feet)\s*(?:(\d+(?:\.\d+)?)\s*(?:\"|''|”|\u2032+|in\w*)?)?"
)
_STONE = re.compile(r"(\d+)\s*st(?:one)?\s*(?:(\d+)\s*(?:lbs?)?)?")
_YEARS_AND_MONTHS = re.compile(r"(\d+) ?y\w*,? ?(\d+) ?m\w*")
_UNDETECTABLE = re.compile(r"undetect\w+|not detect\w+|below (the )?(detection|limit).*|< ?l?lo[dq]|bdl")
PRESSURES = re.compile(r"([6-9]\d|[12]\d\d) ?/ ?([2-9]\d|1[0-7]\d)(?: ?mm ?hg)?")
AGE_AND_SEX = re.compile(r"(\d{1,3}) ?(?:y|yrs?|years?)? ?[/,-]? ?(m|f|male|female)")
# For these, ">10" is a band and not a laboratory's limit. "<1" year and an age of ">89" are near enough.
_BANDED = ("age", "age_at_diagnosis", "diabetes_duration", "bmi")
_NEWLY = re.compile(r"new(ly)?( diagnosed| detected| onset)?")


class Column(NamedTuple):
    values: np.ndarray  # in our unit, with yes as 1 and a date in years
    impossible: np.ndarray  # the cells that hold an impossible value
    coded: np.ndarray  # and those that hold a code for "missing"


class Written(NamedTuple):
    values: np.ndarray  # the numbers as they were written
    units: np.ndarray | None  # each cell's own unit or None, if any has one
    garbled: np.ndarray  # the cells that have digits but are no number
    coded: np.ndarray  # and those that the key calls missing


@dataclass(frozen=True)
class Reading:
    variable: str
    column: str
    entry: Entry = field(default_factory=Entry)
    unit: str | None = None  # of the rows that give none of their own
    mark: str | None = None  # the decimal mark
    basis: str = ""  # why this unit
    also: tuple["Reading", ...] = ()  # of further columns, which fill its gaps

    @property
    def columns(self) -> list[str]:
        own = [self.column, *filter(None, [self.entry.unit_column]), *self.entry.within]
        return [*own, *(column for other in self.also for column in other.columns)]

    def read(self, cells: pd.DataFrame) -> Column:
        values, impossible, coded = self._own(cells)
        for other in self.also:
            more, gaps = other.read(cells), pd.isna(values)
            values = np.where(gaps, more.values, values)
            impossible, coded = (
                (a | b) & pd.isna(values) for a, b in zip((impossible, coded), more[1:], strict=True)
            )
        return Column(values, impossible, coded)

    def _own(self, cells: pd.DataFrame) -> Column:
        variable, column, none = READABLE[self.variable], cells[self.column], np.zeros(len(cells), bool)
        if self.variable in DATES:
            years = dates.in_years(column, self.entry.day_first)
            return Column(years, none, np.isnan(years) & is_filled(column))
        if variable.type == "double":
            return self._measured(variable, self.written(cells))
        positions, text = distinct_text(column)
        kind = float if variable.type == "boolean" else object
        values = np.array(self._meanings(text), dtype=kind)[positions]
        if "-" in self.entry.codes:
            values[is_dash(column)] = self.entry.codes["-"]
        return Column(values, none, none)

    def _measured(self, variable: Variable, written: Written) -> Column:
        ours, coded = np.full(len(written.values), np.nan), written.coded.copy()
        by_unit: dict[str | None, Any] = {self.unit: slice(None)}
        if written.units is not None:
            each = np.where(pd.isna(written.units), np.array(self.unit, object), written.units)
            by_unit = {unit: each == unit for unit in pd.unique(each)}
        for unit, rows in by_unit.items():
            if unit is not None and unit in units.known_units(variable):
                values = written.values[rows]
                code = units.is_missing_code(variable, values, unit)
                if real := [value for value in self.entry.codes.values() if value is not None]:
                    code &= ~np.isin(values, real)
                valid = units.possible(variable, values, unit) & ~code
                ours[rows] = np.where(valid, units.converted(variable, values, unit), np.nan)
                coded[rows] |= code
        return Column(ours, written.garbled | (np.isnan(ours) & ~np.isnan(written.values) & ~coded), coded)

    def written(self, cells: pd.DataFrame) -> Written:
        """Words alone, such as "pending", are gaps."""
        column, own_units = cells[self.column], None
        is_numeric = pd.api.types.is_numeric_dtype(column)
        values = to_numbers(column).to_numpy(copy=True) if is_numeric else all_numbers(column, self.mark)
        if values is not None:
            garbled, coded = np.zeros((2, len(values)), bool)
        else:
            positions, distinct = pd.factorize(column)
            text = arrow_text(distinct)
            values = np.append(plain_numbers(text, self.mark), np.nan)  # the last is for position -1, a null
            (garbled, coded), named = np.zeros((2, len(values)), bool), np.full(len(values), None)
            odd = np.flatnonzero(np.isnan(values[:-1]))
            for at, cell in zip(odd, text.take(odd).to_pylist(), strict=True):
                values[at], named[at], garbled[at], coded[at] = self._cell(cell or "")
            own_units = named[positions] if pd.notna(named).any() else None
            values, garbled, coded = values[positions], garbled[positions], coded[positions]
        as_written = values.copy()
        for code, meaning in self.entry.codes.items():
            rows = np.isclose(as_written, number(code, "."), rtol=1e-6, atol=0)
            values[rows], coded[rows] = (np.nan, True) if meaning is None else (meaning, False)
        if self.variable == "hba1c":  # a spreadsheet keeps a cell that shows 7% as 0.07
            values = np.where((values >= 0.035) & (values <= 0.2), np.round(values * 100, 9), values)
        if self.variable == "c_peptide":
            values[values == 0] = 0.01 if self.unit != "pmol/L" else 10
        if self.entry.unit_column:
            positions, text = distinct_text(cells[self.entry.unit_column])
            beside = np.array([_unit_of(cell) for cell in text.fillna("")], object)[positions]
            own_units = beside if own_units is None else np.where(pd.isna(own_units), beside, own_units)
        return Written(values, own_units, garbled, coded)

    def _cell(self, cell: str) -> tuple[float, str | None, bool, bool]:
        """A cell that is not a plain number: its value and unit, and whether it is garbled or a missing code."""
        text = cell.strip().removeprefix("'").lower()
        if (word := plain(text)) in self.entry.codes:
            meaning = self.entry.codes[word]
            return np.nan if meaning is None else meaning, None, False, meaning is None
        if text in MISSING or not np.isnan(value := number(text, self.mark)):
            return np.nan if text in MISSING else value, None, False, False
        if special := self._in_words(text):
            return *special, False, False
        if found := _DECORATED.fullmatch(_IN_ANOTHER_UNIT.sub("", text)):
            unit = found[2] and ("years" if found[2] == "y" else unit_in(found[2]))
            if unit == "m" and READABLE[self.variable].unit == "years":
                unit = "months"
            value = number(found[1], self.mark or ".")
            is_a_band = self.variable in _BANDED and text[0] in "<>≤≥" and 1 < value < 80 and unit != "months"
            if not np.isnan(value) and not is_a_band and (unit or found[2] in (None, "h", "l")):
                return value, unit, False, False
        return np.nan, None, any(map(str.isdigit, text)), False

    def _in_words(self, text: str) -> tuple[float, str] | None:
        if self.variable in ("systolic", "diastolic") and (found := PRESSURES.fullmatch(text)):
            return int(found[1 if self.variable == "systolic" else 2]), "mmHg"
        if self.variable == "age" and (found := AGE_AND_SEX.fullmatch(text)):
            return int(found[1]), "years"
        if self.variable == "height" and (found := _FEET.fullmatch(text)):
            return 12 * int(found[1]) + float(found[2] or 0), "in"
        if self.variable == "weight" and (found := _STONE.fullmatch(text)):
            return 14 * int(found[1]) + int(found[2] or 0), "lb"
        if self.variable == "diabetes_duration" and (found := _YEARS_AND_MONTHS.fullmatch(text)):
            return int(found[1]) + int(found[2]) / 12, "years"
        if self.variable == "diabetes_duration" and _NEWLY.fullmatch(text):
            return 0, "years"
        return (0.01, "nmol/L") if self.variable == "c_peptide" and _UNDETECTABLE.fullmatch(text) else None

    def _meanings(self, text: pd.Series) -> list[Any]:
        variable, cells, key = READABLE[self.variable], text.to_numpy(object, na_value=""), self.entry.codes
        if variable.type == "string" and not variable.levels:
            shown = [c[:-2] if c.endswith(".0") and c[:-2].isdecimal() else c or None for c in cells]
            return [cell and key.get(plain(cell), cell) for cell in shown] if key else shown
        return [self.meaning(plain(cell)) if cell else None for cell in cells]

    def meaning(self, word: str) -> Any:
        """What a plain word or code stands for, or None. A user's key replaces the usual meaning of every number."""
        variable, key = READABLE[self.variable], self.entry.codes
        if word in key:
            return key[word]
        if (cutoff := self.entry.cutoff) is not None and (found := _DECORATED.fullmatch(word)):
            titre = number(found[1], self.mark or ".")
            if word.startswith("<"):  # against a cut-off of 5, "<5" is negative, and "<10" is not known
                return False if titre <= cutoff else None
            return None if np.isnan(titre) else titre >= cutoff
        if word.isdigit() and any(code.isdigit() and means is not None for code, means in key.items()):
            return None
        if self.variable == "sex" and (found := AGE_AND_SEX.fullmatch(word)):
            word = found[2]
        levels = {plain(level): level for level in variable.levels}
        usual = answers.meaning(self.variable, word)
        return levels.get(word, usual if variable.type == "boolean" or usual in variable.levels else None)

    def describe(self) -> str:
        if self.entry.cutoff is not None:
            return f"positive from {self.entry.cutoff:g}"
        parts = [f"{self.unit} ({self.basis})"] if self.unit else []
        if self.entry.unit_column:
            parts.insert(0, f"each row's unit from {self.entry.unit_column!r}")
        if self.entry.codes:
            parts.append(
                ", ".join(f"{code} = {_shown(meaning)}" for code, meaning in self.entry.codes.items())
            )
        if self.entry.within:
            parts.append(f"within {' and '.join(map(repr, self.entry.within))}")
        if self.also:
            parts.append(f"with {', '.join(repr(other.column) for other in self.also)}")
        return "; ".join(parts)


def _unit_of(cell: str) -> str | None:
    """A unit that we do not know is kept, so that it cannot pass for a blank."""
    return unit_in(cell) or (cell or None)


def _shown(meaning: Any) -> str:
    return "missing" if meaning is None else ("no", "yes")[meaning] if isinstance(meaning, bool) else meaning

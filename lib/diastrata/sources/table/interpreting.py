"""Deciding how one column is to be read as one variable: its unit, its key, and the order of its dates."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from diastrata.clinical.criteria import ADULT
from diastrata.clinical.variable import Variable
from diastrata.sources.table import answers, dates, units
from diastrata.sources.table.headers import Header
from diastrata.sources.table.mapping import Entry
from diastrata.sources.table.numbers import column_mark, distinct_text, is_dash, is_filled
from diastrata.sources.table.questions import UNANSWERED, Doubt
from diastrata.sources.table.reading import Reading
from diastrata.sources.table.vocabulary import DATES, READABLE
from diastrata.sources.table.words import plain

MOST_CODES = 12  # that a draft lists
LARGEST_DOSE = 300  # units of insulin a day
_QUANTITIES = {"moles": "mol", "mass": "g/", "units": "U/"}


@dataclass(frozen=True)
class Evidence:
    """What the rest of the table says about a column."""

    mark: str | None = None
    day_first: bool | None = None
    expected_unit: str | None = None
    injects: np.ndarray | None = None  # the rows whose insulin is not their own, and so is unlike the rest
    ages: np.ndarray | None = None  # each row's, which a duration cannot pass
    defining: bool = True  # whether the variable bears on the subtype, or only supports it


def interpret(name: str, entry: Entry, header: Header, cells: pd.DataFrame, evidence: Evidence) -> Reading:
    """How to read `entry.column`, or a Doubt."""
    assert entry.column is not None
    variable, column = READABLE[name], cells[entry.column]
    reading = Reading(name, entry.column, entry, mark=column_mark(column, evidence.mark))
    if name in DATES:
        return _as_dates(reading, column, evidence.day_first)
    if variable.type == "double":
        return _with_unit(reading, header, cells, evidence)
    if variable.type == "string" and not variable.levels:
        return reading
    return _with_key(reading, header, column)


def word_counts(cells: pd.Series) -> pd.Series:
    """How many cells have each plain word."""
    positions, text = distinct_text(cells)
    counts = np.bincount(positions % max(len(text), 1), minlength=len(text))[text.notna().to_numpy()]
    alike, words = pd.factorize(np.array([*map(plain, text.dropna().to_numpy())], object))
    return pd.Series(np.bincount(alike, counts, len(words)), words, int)


def _as_dates(reading: Reading, column: pd.Series, of_table: bool | None) -> Reading:
    text, day_first = distinct_text(column)[1].dropna(), reading.entry.day_first
    if day_first is None and dates.has_two_readings(text):
        day_first = dates.day_comes_first(text)
        if day_first is None and (day_first := of_table) is None:
            raise Doubt(
                "has dates whose day and month cannot be told apart. Say `day_first: true` or `false`",
                {"day_first": UNANSWERED},
            )
    reading = replace(reading, entry=replace(reading.entry, day_first=day_first))
    unread = np.isnan(dates.in_years(column, day_first)) & is_filled(column)
    if unread.sum() >= max(1, is_filled(column).sum() / 2):
        raise Doubt(
            f"does not hold dates, as in data row {column.index[unread.argmax()] + 1}", {"column": UNANSWERED}
        )
    return reading


def _with_key(reading: Reading, header: Header, column: pd.Series) -> Reading:
    variable, entry, counts = READABLE[reading.variable], reading.entry, word_counts(column)
    if entry.cutoff is not None:
        return reading
    implied = _implied_key(variable, header, set(counts.index))
    if variable.type == "boolean" and answers.is_plus_or_minus(set(counts.index)):
        implied["-"] = False
    reading = replace(reading, entry=replace(entry, codes={**implied, **entry.codes}))
    key = reading.entry.codes
    if (
        variable.name in ("has_diabetes", "diagnosed")
        and not len(counts)
        and not key
        and is_dash(column).any()
    ):
        raise _needs_key(variable, key, ["-"])
    # M is for mujer beside V for varón, and for man beside V for vrouw. Alone under "Sexo", it may be either.
    initials = set(counts.index) - answers.NO_ANSWER - set(key)
    if variable.name == "sex" and (
        "v" in initials or (initials == {"m"} and plain(reading.column) == "sexo" and not key)
    ):
        raise _needs_key(variable, key, list(initials))
    if variable.name == "on_insulin" and ("dose" in header.concepts or "unit" in header.concepts) and not key:
        return replace(reading, entry=replace(entry, cutoff=0.01))
    known = [
        word in key or word in answers.NO_ANSWER or reading.meaning(word) is not None for word in counts.index
    ]
    unknown = counts[~np.array(known, bool)]
    coded = any(character.isdigit() for word in unknown.index for character in word)
    if (
        variable.name == "gad_positive"
        and not key
        and (coded or (header.unit and {"0", "1"} & set(counts.index)))
    ):
        raise Doubt(
            "holds numbers. Give the assay's `cutoff` for a titre, or `codes` for codes",
            {"cutoff": UNANSWERED},
        )
    # An unknown sex is integrated over and flagged. Any other unknown word might mean "do not score".
    if variable.name == "diabetes_type" and header.variable != "diabetes_type" and len(counts) > MOST_CODES:
        return reading  # in a column of diagnoses, other diseases say nothing either way
    if (
        variable.name == "fasted"
        and "fasting" not in header.concepts
        and any(map(answers.NOT_FASTED.search, counts.index))
    ):
        return reading  # nor do other remarks
    if variable.name == "diabetes_type" and not key and set(counts.index) == {"0", "1"}:
        raise _needs_key(variable, key, ["0", "1"])
    if coded or unknown.sum() > (counts.sum() / 2 if variable.name == "sex" else 0):
        raise _needs_key(variable, key, [w for w in counts.index if w in unknown or (coded and w.isdigit())])
    return reading


def _needs_key(variable: Variable, key: Any, words: list[str]) -> Doubt:
    """The message quotes no cell; the draft lists the codes. It suggests no meaning, which might be copied."""
    words = sorted(set(words) - set(key))
    meanings = " or ".join(variable.levels or ("yes", "no"))
    return Doubt(
        f"needs a key, `codes: {{CODE: ...}}`, in which each code means {meanings}, or null for missing",
        {"codes": {**key, **dict.fromkeys(words if len(words) <= MOST_CODES else ["CODE"], UNANSWERED)}},
    )


def _implied_key(variable: Variable, header: Header, words: set[str]) -> dict[str, Any]:
    """The key in a header; the one that a yes/no column called `male` implies; and beside H, M is for mujer."""
    if header.key:
        usual = Reading(variable.name, "")
        key = {code: usual.meaning(word) for code, word in header.key.items()}
        # "Sex (male=1)" leaves one sex for the one other code.
        if (
            variable.name == "sex"
            and len(key) == 1
            and len(rest := (words & {"0", "1", "2"}) - set(key)) == 1
        ):
            key[rest.pop()] = {"male": "female", "female": "male"}.get(str(*key.values()))
        return {
            code: means
            for code, means in key.items()
            if means is not None or header.key.get(code) in answers.NO_ANSWER
        }
    if variable.name != "sex":
        return {}
    if len(named := header.concepts & {"male", "female"}) == 1:
        no, yes = ("male", "female") if "female" in named else ("female", "male")
        return {word: yes if answers.YES_NO[word] else no for word in sorted(words & answers.YES_NO.keys())}
    if "h" in words:
        return {"h": "male"} if "f" in words else {"h": "male", "m": "female"}
    return {}


def _with_unit(reading: Reading, header: Header, cells: pd.DataFrame, evidence: Evidence) -> Reading:
    variable, entry = READABLE[reading.variable], reading.entry
    stated = entry.unit or (header.unit if variable.unit else None)
    if stated == "m" and variable.unit == "years":
        stated = "months"
    known = units.known_units(variable)
    if stated is not None and stated not in known:
        listed = " or ".join(filter(None, known)) or "no unit"
        raise Doubt(f"is in {stated}, but {variable.label} is read in {listed}", {"unit": UNANSWERED})
    written = reading.written(cells)
    numeric = np.isfinite(written.values)
    if written.garbled.sum() > numeric.sum():
        raise Doubt(
            "does not hold numbers, or holds ranges, or numbers like 1,234 that can be read in two ways",
            {"column": UNANSWERED},
        )
    if (
        not numeric.any()
        and not entry.codes
        and len(set(word_counts(cells[reading.column]).index) - answers.NO_ANSWER) > 1
    ):
        raise Doubt("holds words, not numbers", {"column": UNANSWERED})

    own = np.full(len(cells), None) if written.units is None else written.units
    for unit in pd.unique(own[numeric & pd.notna(own)]):
        if (
            unit not in known
            and (entry.unit_column or (own == unit).sum() >= units.MANY)
            and evidence.defining
        ):
            raise Doubt(f"has rows in a unit that is not {' or '.join(known)}", {"unit_column": UNANSWERED})
        if unit in known and not entry.trust and (own == unit).sum() >= units.MANY:
            units.check_stated(variable, _telling(variable, written.values[numeric & (own == unit)]), unit)
    values = _telling(variable, written.values[numeric & pd.isna(own)])
    if variable.name == "age" and "99" not in entry.codes:
        _check_age_99(values)
    if variable.name in ("age", "age_at_diagnosis") and stated is None and not entry.trust:
        _check_not_age_groups(values, variable.name)

    if stated is not None or len(known) == 1 or not variable.other_units:
        unit, basis = (
            stated or variable.unit,
            "--columns" if entry.unit else "header" if stated else "the usual unit",
        )
        if not entry.trust:
            units.check_stated(variable, values, unit)
    elif not len(values):
        # With nothing to judge by, only a code or a zero can be read; they are the same in any unit.
        return replace(
            reading, unit=variable.unit if (numeric & pd.isna(own)).any() else None, basis="the usual unit"
        )
    else:
        _check_not_a_dose(reading, header, values)
        usual = [variable.unit, *variable.other_units]
        family = [unit for unit in usual if _QUANTITIES.get(header.quantity or "", "") in unit] or usual
        unit = units.inferred_unit(variable, values, _expected(reading, evidence), family)
        basis = "from its values"
        if variable.name == "diabetes_duration" and unit == "years" and reading.column != variable.name:
            _check_not_months(values, written.values, evidence.ages)
            basis = "assumed"
    if not entry.trust:
        _check_no_code(reading, values, unit, fewest=1 if evidence.defining else 2)
    # A unit given in --columns answers the doubt that a few stray values raise.
    if variable.name == "insulin" and evidence.injects is not None:
        values = _telling(variable, written.values[numeric & pd.isna(own) & ~evidence.injects])
    if evidence.defining and not entry.trust and len(values):
        units.check_one_unit(variable, values, unit, stated is not None or reading.column == variable.name)
    return replace(reading, unit=unit, basis=basis)


def _telling(variable: Variable, values: np.ndarray) -> np.ndarray:
    """Zeros, negative numbers and large codes such as 999 say nothing of the unit."""
    if variable.name == "visit_time":
        return values
    return values[(values > 0) & ~(units.all_nines(values) & ((values >= 999) | (variable.name == "bmi")))]


def _expected(reading: Reading, evidence: Evidence) -> str | None:
    """A column with our own name is expected in our unit, and a duration in years."""
    if evidence.expected_unit:
        return evidence.expected_unit
    is_ours = plain(reading.column) == reading.variable or reading.variable == "diabetes_duration"
    return READABLE[reading.variable].unit if is_ours else None


def _check_not_a_dose(reading: Reading, header: Header, values: np.ndarray) -> None:
    """A bare "Insulin" is the hormone only if its values are like an assay's, and not whole units."""
    if (
        reading.variable != "insulin"
        or "fasting" in header.concepts
        or header.quantity
        or reading.entry.unit_column
    ):
        return
    fractional = (values % 0.5 != 0).mean() > 0.5
    if reading.column == "insulin" and (fractional or np.median(values) > LARGEST_DOSE / 3):
        return
    if not (fractional and len(values) >= units.ENOUGH_TO_RANK):
        raise Doubt(
            "could be in uU/mL or pmol/L, or be a dose or a yes/no. For the fasting hormone, give its `unit`. "
            "Otherwise write `insulin: null`, and map it to on_insulin with `codes`, or `cutoff: 1` for a dose",
            {"unit": UNANSWERED},
        )


def _check_not_months(values: np.ndarray, by_row: np.ndarray, ages: np.ndarray | None) -> None:
    """A duration with no unit is in years, unless it is long, goes by quarters, or often begins in infancy."""
    is_long = np.median(values) > units.TYPICAL["diabetes_duration"][1]
    by_quarters = len(values) >= 3 and values.max() >= 18 and (values % 3 == 0).mean() >= 0.8
    too_early = 0 if ages is None else (np.isin(by_row, values) & (by_row > ages - 5)).sum()
    if is_long or by_quarters or too_early >= len(values) / 20:
        raise Doubt("could be in years or months. Say which, with `unit: ...`", {"unit": UNANSWERED})


def _check_not_age_groups(ages: np.ndarray, name: str) -> None:
    """Surveys number their age groups from 1."""
    ages = ages[~np.isin(ages, units.SUSPECTED_CODES) & ~units.all_nines(ages)]
    if len(ages) >= units.MANY and ages.max() < ADULT and not (ages % 1).any():
        raise Doubt(
            f"has only whole numbers under {ADULT}, which may be codes for age groups. Give each code's age with "
            f"`codes`, add `trust: true` if they are children's ages, or write `{name}: null`",
            {"trust": UNANSWERED},
        )


def _check_no_code(reading: Reading, values: np.ndarray, unit: str, fewest: int) -> None:
    found = units.suspected_codes(READABLE[reading.variable], values, unit, fewest)
    if codes := [code for code in map(plain, found) if code not in reading.entry.codes]:
        raise Doubt(
            "has a very high value that looks like a code, such as all eights. Say `codes: {CODE: null}` if it "
            "means missing, or `codes: {CODE: CODE}` if it was measured",
            {"codes": {**reading.entry.codes, **dict.fromkeys(codes, UNANSWERED)}},
        )


def _check_age_99(ages: np.ndarray) -> None:
    if (ages == 99).sum() >= max(2, 2 * ((ages >= 93) & (ages != 99)).sum()):
        raise Doubt(
            "has 99 more often than such an age is likely. Say `codes: {99: null}` if it means missing, "
            "or `codes: {99: 99}` if it is an age",
            {"codes": {"99": UNANSWERED}},
        )

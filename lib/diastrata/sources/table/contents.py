"""What a column's cells show it to be, where its header says too little or misleads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from diastrata.sources.table import answers, dates
from diastrata.sources.table.drugs import drug_use
from diastrata.sources.table.headers import LAST, Header, understand
from diastrata.sources.table.interpreting import MOST_CODES, word_counts
from diastrata.sources.table.numbers import as_text, is_filled, to_numbers
from diastrata.sources.table.reading import AGE_AND_SEX, PRESSURES
from diastrata.sources.table.status import CASES, names_types, possible_status_key
from diastrata.sources.table.treatment import DrugColumn, drug_column
from diastrata.sources.table.words import letters, plain

OTHER_DATE = "other date"  # which dates the visits if no other column does
_WORDS_SEEN = 2000  # rows whose words show what a column under an unknown header is
_OGTT_MINUTES = {"0", "15", "30", "45", "60", "90", "120", "150", "180"}
# Headers under which a yes means no to the variable.
_OPPOSITES = {
    "fasted": re.compile(
        r"^(?:non|not|un) ?fast(?:ing|ed)\b|^(?:post ?)?prandial(?: state| status| y n)?$|"
        r"\beaten (?:today|before)|^(?:ate|had) (?:breakfast|today|food)$"
    ),
    "on_insulin": re.compile(r"^(?:no|not on) insulin$|^insulin naive$"),
}
_LONG_ENOUGH = re.compile(r"\b(?:8|9|10|12) ?(?:h|hrs?|hours?)\b")  # a fast
_YOUNGEST_USUAL_ONSET = 25
_ABBREVIATIONS = ("bg", "pg", "ins", "add", "cp", "cpr")  # also for blood group, insurance, address and so on
_WHEN = {"baseline", "later", "last", "visit"}
# A header that names one of these is often used for something else.
_LOOSELY_NAMED = {"insulin", "has_diabetes", "diagnosed", "fasted", "on_pills", "on_insulin", "visit_number"}
_LOOSELY_NAMED |= {"fasting_hours"}


@dataclass(frozen=True)
class Contents:
    header: Header  # as the cells correct it
    codes: Mapping[str, Any] = field(default_factory=dict)  # the key that they imply
    second: str | None = None  # another variable in the same cells, as in 120/80
    drugs: DrugColumn | None = None
    may_be_status: bool = False  # whether, by `codes`, it may say who has diabetes


def by_contents(column: str, header: Header, cells: pd.Series) -> Contents:
    if header.variable is None and header.certain and header.concepts >= {"insulin", "unit"}:
        header = replace(header, variable="insulin")
    name = header.variable
    if name == "visit_time" and header.unit == "years" and to_numbers(cells).min() > 1890:
        return Contents(replace(header, variable="visit_date", unit=None))
    if _holds_diagnosis_dates(header, cells):
        return Contents(replace(header, variable="diagnosis_date", unit=None))
    if _may_date_visits(header) and _holds_dates(cells):
        return Contents(Header(OTHER_DATE))
    if letters(column) in _ABBREVIATIONS and _holds_other_words(cells):
        return Contents(Header())
    is_diabetes_age = name == "age_at_diagnosis" and header.concepts == {"age", "diabetes"}
    if is_diabetes_age and to_numbers(cells).median() < _YOUNGEST_USUAL_ONSET:  # the disease's own age
        return Contents(replace(header, variable="diabetes_duration", certain=False))
    if name and header.certain and name not in _LOOSELY_NAMED and name != "medications":
        return Contents(header)
    if not (name or header.concepts or header.unit in ("months", "weeks")) and _holds_fractions(cells):
        return Contents(header)  # as most of a wide table's columns do, whose words need no reading
    words = word_counts(cells if name in _LOOSELY_NAMED or header.concepts else cells.head(_WORDS_SEEN))
    answered = set(words.index) - answers.NO_ANSWER
    return (
        _two_in_one(header, answered)
        or _opposite(column, answered)
        or _treatment(column, header, cells, words)
        or _fasting(column, header, answered)
        or _visits(column, header, answered, len(cells))
        or _status(column, header, words)
        or _sex(header, answered)
        or Contents(header)
    )


def _may_date_visits(header: Header) -> bool:
    """As "HbA1c date", "Seen on" and "Year" may."""
    concepts = header.concepts - {"use"}
    is_a_year = not concepts and header.unit == "years"
    is_named = concepts in ({"date", "hba1c"}, {"visit"}, {"time"}) and not header.unit
    return header.certain and header.visit is None and (is_a_year or is_named)


def _holds_fractions(cells: pd.Series) -> bool:
    """Whether there are only numbers, and not all are whole."""
    top = cells.head(_WORDS_SEEN)
    values = to_numbers(top, ".").to_numpy()
    gaps = np.isnan(values)
    return bool((values % 1 > 0).any()) and not (gaps.any() and is_filled(top[gaps]).any())


def _holds_other_words(cells: pd.Series) -> bool:
    words = set(word_counts(cells.head(_WORDS_SEEN)).index) - answers.NO_ANSWER - answers.YES_NO.keys()
    return len(words) > 1 and not any(re.search(r"\d", word) or drug_use(word) for word in words)


def _holds_diagnosis_dates(header: Header, cells: pd.Series) -> bool:
    """As "Onset" and "Diabetes since" may."""
    is_about_onset = "diagnosis" in header.concepts or header.concepts == {"duration", "diabetes"}
    if not (
        is_about_onset
        and header.certain
        and header.concepts <= {"diagnosis", "diabetes", "duration", "baseline"}
    ):
        return False
    return header.unit in (None, "years") and _holds_dates(cells)


def _holds_dates(cells: pd.Series) -> bool:
    """A number such as 2500 is more likely a count of days than a spreadsheet's date."""
    top = as_text(cells.head(_WORDS_SEEN)).dropna()
    is_date = np.isfinite(dates.in_years(top, True)) | np.isfinite(dates.in_years(top, False))
    return bool((is_date & ~(to_numbers(top, ".") > 2100)).sum() > len(top) / 2)


def _two_in_one(header: Header, answered: set[str]) -> Contents | None:
    def mostly(pattern: re.Pattern[str]) -> bool:
        return sum(pattern.fullmatch(word) is not None for word in answered) > len(answered) / 2

    if header.concepts - _WHEN <= {"systolic", "diastolic"} and mostly(PRESSURES):
        return Contents(replace(header, variable="systolic", certain=True), second="diastolic")
    if header.concepts == {"age", "sex"} and mostly(AGE_AND_SEX):
        return Contents(replace(header, variable="age"), second="sex")
    return None


def _opposite(column: str, answered: set[str]) -> Contents | None:
    """A yes/no column such as "Non-fasting" or "Insulin naive"."""
    title = " ".join(re.findall(r"[^\W_]+", plain(column)))
    meanings = answers.YES_NO | {"post": True, "pre": False}
    for name, pattern in _OPPOSITES.items():
        if pattern.search(title) and answered <= meanings.keys():
            return Contents(Header(name), {word: not meanings[word] for word in sorted(answered)})
    return None


def _treatment(column: str, header: Header, cells: pd.Series, words: pd.Series) -> Contents | None:
    name, concepts = header.variable, header.concepts
    if name == "insulin" and (header.unit == "days" or "unit" in concepts):
        dose = replace(header, variable="on_insulin", certain=True, concepts=concepts | {"dose"}, unit=None)
        return Contents(dose)
    answered = set(words.index) - answers.NO_ANSWER
    is_yes_no = bool(answered) and answered <= {*answers.YES_NO, "2"}
    is_bare = not header.unit and "fasting" not in concepts
    if name == "insulin" and header.certain and is_bare and (is_yes_no or header.key):
        return Contents(replace(header, variable="on_insulin"))
    if name in ("on_insulin", "on_pills") and header.certain and (is_yes_no or to_numbers(cells).count()):
        return Contents(header)
    drugs = drug_column(column, header, words)
    return Contents(Header(), drugs=drugs) if drugs else None


def _fasting(column: str, header: Header, answered: set[str]) -> Contents | None:
    if header.variable == "fasted" and header.unit in ("mg/dL", "mmol/L"):
        return Contents(replace(header, variable="glucose"))
    if answered and answered <= answers.FASTED.keys():
        return Contents(Header("fasted"))
    if not header.is_later and any(map(answers.NOT_FASTED.search, answered)):
        # Among other remarks, a "none" is no answer to whether the person had fasted.
        plain_answers = sorted(answered & answers.YES_NO.keys()) if header.variable != "fasted" else []
        return Contents(
            Header("fasted"), dict.fromkeys(plain_answers) | ({"f": True} if "f" in answered else {})
        )
    if answered and answered <= answers.YES_NO.keys() and not header.is_later:
        asked = understand(_LONG_ENOUGH.sub("", plain(column).replace("_", " ")))
        if asked.concepts - {"patient", "status", "flag"} == {"fasting"} and not asked.unit:
            return Contents(replace(asked, variable="fasted"))
    is_a_time = header.certain and header.concepts <= {"time", "ogtt", "glucose"}
    in_minutes = header.unit == "minutes" or ("time" in header.concepts and {"0", "120"} <= answered)
    if is_a_time and in_minutes and answered <= _OGTT_MINUTES:
        return Contents(Header("fasted"), {word: word == "0" for word in _OGTT_MINUTES})
    return None


def _visits(column: str, header: Header, answered: set[str], rows: int) -> Contents | None:
    """Visits that are named, as by "Month 6", "V2" or "Post", or counted from 0 under "Time" or "Month"."""
    is_visit = header.variable == "visit_number" or plain(column) == "redcap_event_name"
    is_period = not header.concepts and header.unit in ("months", "weeks")
    if not answered or not (is_visit or (header.certain and (header.concepts == {"time"} or is_period))):
        return None
    if all(word.isdigit() for word in answered):
        is_counted = "0" in answered or (letters(column) != "time" and not header.unit)
        if is_visit or not is_counted or len(answered) > min(MOST_CODES, rows / 2):
            return None
        return Contents(Header("visit_time", unit=header.unit) if header.unit else Header("visit_number"))
    named = {word: understand(re.sub(r"_arm_\d+$", "", word)) for word in sorted(answered)}
    if all(each.in_years or "baseline" in each.concepts for each in named.values()):
        return Contents(
            Header("visit_time", unit="years"), {word: each.visit for word, each in named.items()}
        )
    places = {word: each.visit for word, each in named.items() if each.visit is not None}
    if (
        len(places) <= len(named) / 2
        or len({named[word].in_years for word in places if 0 < places[word] < LAST}) > 1
    ):
        return None
    return Contents(Header("visit_number"), places)


def _status(column: str, header: Header, words: pd.Series) -> Contents | None:
    name, is_certain = header.variable, header.variable is not None and header.certain
    meant = pd.Series(1, sorted(set(header.key.values()))) if header.key else words
    is_yes_no = name in ("has_diabetes", "diagnosed") and {"yes", "y"} & set(meant.index)
    if names_types(header, meant) and not is_yes_no:
        cases = {word: "unspecified" for word in words.index if header.key.get(word, word) in CASES}
        typed = "diabetes_type" if name in _LOOSELY_NAMED else "diagnosis"
        return Contents(replace(header, variable=typed, certain=True), cases)
    if not is_certain and (key := possible_status_key(column, header, words)) is not None:
        return Contents(header, key, may_be_status=True)
    return None


def _sex(header: Header, answered: set[str]) -> Contents | None:
    """Under a header that we do not know, it may be somebody else's, such as the doctor's."""
    in_words = bool(answered) and all(word in answers.SEXES and len(word) > 2 for word in answered)
    if in_words and header.concepts <= {"sex", "name"}:
        return Contents(Header("sex", certain=header.certain and "sex" in header.concepts))
    return None

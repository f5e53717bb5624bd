"""Who has diabetes, and of what type, from whichever columns say so."""

import re

import numpy as np
import pandas as pd

from diastrata.clinical.measured import is_yes, meets_criteria, numbers, with_columns
from diastrata.sources.table.answers import NO_ANSWER, YES_NO, diabetes_kind, is_plus_or_minus
from diastrata.sources.table.headers import Header
from diastrata.sources.table.words import plain

STATUS = ("has_diabetes", "diagnosed", "diabetes_type")  # any of them says who has diabetes
NORMAL_HBA1C, NORMAL_GLUCOSE = 5.7, 5.6  # below these, in % and mmol/L
MOST_GROUPS = 6
_NOT_THE_PATIENTS = {"family", "later", "history", "treatment", "drug", "death", "visit", "time", "date"}
CASES = {"case", "cases", "patient", "patients", "disease", "caso", "casos", "cas", "fall", "paciente"}
_GROUPING = {"group", "diagnosis", "status", "type", "patient", "diabetes", "other", "flag", "number"}
_CONTROL = re.compile(r"healthy.*|(normal )?controle?s?|ctrl|hc|temoins?|kontrolle|\w*对照组?")
_CODE = re.compile(r"t ?[12i]+|e\d+|250[.\d]*|c10[ef]\w*")
# These name a type of diabetes only in a column that is known to be about it.
_AMBIGUOUS = re.compile(rf"normal.*|borderline|other|secondary|juvenile|{_CONTROL.pattern}|{_CODE.pattern}")


def with_status(people: pd.DataFrame, everyone_has_diabetes: bool) -> pd.DataFrame:
    """`has_diabetes`, `diagnosed` and `other_diabetes`, as the rules of eligibility take them."""
    given = people.reindex(columns=[*STATUS, "other_diabetes"])
    stated, other = given["has_diabetes"].astype(float), given["other_diabetes"].astype(float)
    if "diabetes_type" in people:
        kind = people["diabetes_type"]
        stated = np.fmin(
            stated, kind.map({"none": 0.0, "type 1": 1, "type 2": 1, "other": 1, "unspecified": 1})
        )
        other = np.fmax(other, kind.map({"type 2": 0.0, "type 1": 1, "other": 1}))
        people = people.drop(columns="diabetes_type")
    status = {
        "has_diabetes": np.ones(len(people)) if everyone_has_diabetes else stated,
        "diagnosed": given["diagnosed"].astype(float).fillna(stated).mask(stated == 0, 0),
        "other_diabetes": other,
    }
    return with_columns(people, status)


def names_types(header: Header, words: pd.Series) -> bool:
    """Whether a column, under any header, holds diagnoses or groups such as "T2DM" and "Control".

    `words` counts its plain words.
    """
    if header.concepts & _NOT_THE_PATIENTS or header.is_later or not len(words):
        return False
    words = words[~words.index.isin(NO_ANSWER)].nlargest(200)
    if (
        header.concepts == {"type"}
        and header.certain
        and set(words.index) <= {"1", "2", "i", "ii", "t1", "t2"}
    ):
        return len(words) > 0
    kinds = {word: kind for word in words.index if (kind := diabetes_kind(word))}
    is_a_grouping = _is_grouping(header)
    if any(not _AMBIGUOUS.fullmatch(word) for word in kinds):
        return is_a_grouping or words[list(kinds)].sum() > words.sum() / 2
    if is_a_grouping and header.concepts & {"diagnosis", "diabetes"} and any(map(_CODE.fullmatch, kinds)):
        return True
    # A "control" may be a trial's, who has diabetes. Beside "case" or "patient", or if "healthy", it is not.
    others = set(words.index) - set(kinds)
    is_control = any(map(_CONTROL.fullmatch, kinds))
    is_healthy = any(re.match(r"healthy|hc$", word) for word in kinds)
    return is_a_grouping and is_control and others <= CASES and (is_healthy or bool(others))


def possible_status_key(column: str, header: Header, words: pd.Series) -> dict[str, bool | None] | None:
    """The key by which a column such as "Class" or "Group" may say who has diabetes; None if it cannot.

    Its answers are yes and no, with P for prediabetes; or they are controls and other groups; or they are a few
    groups, such as A and B, none of which has a meaning yet.
    """
    answered = sorted(set(words.index) - NO_ANSWER)
    title = plain(column).replace("_", " ").removeprefix("is ")
    if diabetes_kind(title) == "none" and title not in ("normal", "borderline"):
        # Someone who is not a control is a case, but someone without prediabetes may be either.
        otherwise = True if _CONTROL.fullmatch(title) or title.startswith("no") else None
        is_yes_no = set(answered) <= YES_NO.keys()
        return {word: False if YES_NO[word] else otherwise for word in answered} if is_yes_no else None
    meant = {word: header.key.get(word, word) for word in answered}
    if _is_grouping(header) and any(map(_CONTROL.fullmatch, meant.values())):
        return {word: not _CONTROL.fullmatch(means) for word, means in meant.items()}
    names_diabetes = header.variable in ("has_diabetes", "diagnosed") and not header.is_later
    if not (names_diabetes or (_is_grouping(header) and header.concepts & {"group", "diagnosis"})):
        return None
    if is_plus_or_minus(set(answered)):
        return {"-": False}
    if answered and set(meant.values()) <= {*YES_NO, "p"}:
        return {word: YES_NO.get(means, False) for word, means in meant.items() if header.key or word == "p"}
    if names_diabetes:
        return {"1": None, "2": None} if {"0", "2"} <= set(answered) <= {"0", "1", "2"} else None
    return dict.fromkeys(answered) if header.variable is None and 1 < len(answered) <= MOST_GROUPS else None


def _is_grouping(header: Header) -> bool:
    return header.certain and bool(header.concepts) and header.concepts <= _GROUPING


def has_history(people: pd.DataFrame) -> np.ndarray:
    """The rows whose treatment, or whose age or date of diagnosis, shows diabetes."""
    onset, duration, date = numbers(people, ["age_at_diagnosis", "diabetes_duration", "diagnosis_date"]).T
    treated = is_yes(people, "on_insulin") | is_yes(people, "on_pills")
    return treated | (onset > 0) | (duration > 0) | ~np.isnan(date)


def looks_normal(people: pd.DataFrame) -> np.ndarray:
    """The rows with normal blood tests, and nothing else that shows diabetes."""
    hba1c, glucose = numbers(people, ["hba1c", "glucose"]).T
    normal = np.where(np.isnan(hba1c), glucose < NORMAL_GLUCOSE, hba1c < NORMAL_HBA1C)
    return normal & ~meets_criteria(people) & ~has_history(people)

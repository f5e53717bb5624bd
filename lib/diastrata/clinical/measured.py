"""What is known about a person, as the subtype models see it, and how to hide part of it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diastrata.clinical import homa2
from diastrata.clinical.criteria import THRESHOLDS
from diastrata.clinical.dictionary import CLINICS

HORMONES: tuple[homa2.Hormone, ...] = ("insulin", "c_peptide")
INSULIN_RELATED = (*HORMONES, *homa2.COLUMNS["insulin"], *homa2.COLUMNS["c_peptide"])
Flags = dict[str, np.ndarray]  # by name: whether it is true of each row


def numbers(people: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Columns as floats: male and yes are 1, and a gap or an absent column is NaN."""
    values = np.full((len(people), len(names)), np.nan, order="F")
    for place, name in enumerate(names):
        if name in people:
            values[:, place] = _floats(people[name])
    return values


def _floats(column: pd.Series) -> np.ndarray:
    if column.name == "sex":
        column = column.map({"female": 0.0, "male": 1.0})
    return column.to_numpy() if column.dtype == float else column.to_numpy(float, na_value=np.nan)


def with_columns(people: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """As `assign`, but the other columns are shared and not copied, which would be much of scoring's time."""
    people = people.copy(deep=False)
    for name, values in columns.items():
        people[name] = values
    return people


def is_yes(people: pd.DataFrame, name: str) -> np.ndarray:
    return numbers(people, [name])[:, 0] == 1


def is_no(people: pd.DataFrame, name: str) -> np.ndarray:
    """A gap is neither yes nor no."""
    return numbers(people, [name])[:, 0] == 0


def from_survey(people: pd.DataFrame) -> np.ndarray:
    """Whether each row is a survey's, as against a patient in the user's own data."""
    return ~people["survey"].isin(CLINICS).to_numpy() if "survey" in people else np.zeros(len(people), bool)


def first_true(flags: Mapping[str, Any], rows: int) -> np.ndarray:
    """For each row, the name of the first flag that is true of it, or None."""
    applies = np.vstack([*flags.values(), np.ones(rows, dtype=bool)])
    return np.array([*flags, None], dtype=object)[applies.argmax(axis=0)]


def listed(flags: Flags, rows: int, separator: str = "; ") -> np.ndarray:
    """For each row, the names of its true flags as one text, or None."""
    positions, texts = np.zeros(rows, np.intp), [""]
    for name, flagged in flags.items():
        if flagged.any():
            pairs = 2 * positions + flagged
            is_seen = np.bincount(pairs) > 0
            texts = [texts[pair // 2] + (separator + name) * (pair % 2) for pair in np.flatnonzero(is_seen)]
            positions = (is_seen.cumsum() - 1)[pairs]
    return np.array([text.removeprefix(separator) or None for text in texts], object)[positions]


def hide(people: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The same people, as if these variables had not been measured."""
    return people.assign(**dict.fromkeys(names, np.nan))


def with_homa2(people: pd.DataFrame, hormone: homa2.Hormone) -> pd.DataFrame:
    """Fill in HOMA2 where glucose and the hormone are known; values that are already there are kept."""
    columns = homa2.COLUMNS[hormone]
    glucose, level, b, ir = numbers(people, ["glucose", hormone, *columns]).T
    rows = np.isnan(b + ir) & ~np.isnan(glucose + level)
    if not rows.any() and set(columns) <= set(people.columns):
        return people
    own_b, own_s = homa2.surfaces(glucose[rows], level[rows], hormone)
    b[rows], ir[rows] = own_b, 100 / own_s
    return with_columns(people, dict(zip(columns, (b, ir), strict=True)))


def with_hormones(people: pd.DataFrame) -> pd.DataFrame:
    """Fill in each hormone, and glucose, where HOMA2 values that the user supplied imply them."""
    for hormone, columns in homa2.COLUMNS.items():
        level, glucose, b, ir = (values := numbers(people, [hormone, "glucose", *columns])).T
        gaps = np.isnan(values)
        if (rows := gaps[:, :2].any(axis=1) & (gaps[:, 1:].sum(axis=1) <= 1)).any():
            glucose[rows], implied = homa2.inverse(b[rows], ir[rows], glucose[rows], hormone)
            level[rows] = np.where(gaps[rows, 0], implied, level[rows])
            people = with_columns(people, {"glucose": glucose, hormone: level})
    return people


def diagnostic_tests(people: pd.DataFrame) -> Flags:
    """Whom each blood test shows to have diabetes. The allowance is for the rounding in a change of unit."""
    return {name: numbers(people, [name])[:, 0] >= level - 1e-9 for name, level in THRESHOLDS.items()}


def meets_criteria(people: pd.DataFrame) -> np.ndarray:
    return np.any(list(diagnostic_tests(people).values()), axis=0)


def without_imputed(people: pd.DataFrame, keep: Collection[str] = ()) -> pd.DataFrame:
    """Rows of the cohort, with a gap again for each value that `prepare` imputed, but for those to `keep`."""
    people = people.reset_index(drop=True)
    lists = pa.array(people["imputed"], pa.list_(pa.string()), from_pandas=True)
    rows, filled = np.asarray(lists.value_parent_indices()), lists.flatten().dictionary_encode()
    measured = {}
    for place, name in enumerate(filled.dictionary.to_pylist()):
        if name in people and name not in keep:
            is_imputed = np.bincount(rows[np.asarray(filled.indices) == place], minlength=len(people)) > 0
            measured[name] = people[name].mask(is_imputed)
    return with_columns(people, measured)

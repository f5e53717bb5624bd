"""What is known about a person, as the subtype models see it, and how to hide part of it."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from diastrata.methods import homa2
from diastrata.variables.criteria import THRESHOLDS

HORMONES: tuple[homa2.Hormone, ...] = ("insulin", "c_peptide")
INSULIN_RELATED = (*HORMONES, *homa2.COLUMNS["insulin"], *homa2.COLUMNS["c_peptide"])


def numbers(people: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Columns as floats: male and yes are 1, and a gap or an absent column is NaN."""
    values = np.full((len(people), len(names)), np.nan, order="F")
    for place, name in enumerate(names):
        if name in people:
            column = people[name].map({"female": 0.0, "male": 1.0}) if name == "sex" else people[name]
            values[:, place] = column.to_numpy(float, na_value=np.nan)
    return values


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
    return people.assign(**dict(zip(columns, (b, ir), strict=True)))


def meets_criteria(people: pd.DataFrame) -> np.ndarray:
    """Whether a blood test shows diabetes. The allowance is for the rounding in a change of unit."""
    return (numbers(people, list(THRESHOLDS)) >= np.array(list(THRESHOLDS.values())) - 1e-9).any(axis=1)


def without_imputed(people: pd.DataFrame, keep: Collection[str] = ()) -> pd.DataFrame:
    """Rows of the cohort, with a gap again for each value that `prepare` imputed, but for those to `keep`."""
    people = people.reset_index(drop=True)
    filled = people["imputed"].explode().dropna()
    names = set(filled) & set(people.columns) - set(keep)
    return people.assign(
        **{name: people[name].mask(people.index.isin(filled.index[filled == name])) for name in names}
    )

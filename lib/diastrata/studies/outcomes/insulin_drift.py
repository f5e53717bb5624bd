"""Whether a survey's bridged insulin drifts between cycles, judged in adults without diabetes."""

import numpy as np
import pandas as pd
from scipy import special

from diastrata.clinical import homa2
from diastrata.clinical.dictionary import PERSON
from diastrata.clinical.measured import with_homa2, without_imputed
from diastrata.runtime.rows import Rows
from diastrata.sources.surveys.layout import surveys
from diastrata.studies.outcomes.ratios import independent
from diastrata.studies.outcomes.tables import INSULIN_DRIFT
from diastrata.studies.outcomes.variables import terms
from diastrata.studies.outcomes.weights import RELEASE

COVARIATES = ["age", "sex", "ethnicity", "bmi", "waist", "hdl"]
LOGGED = ["insulin", "bmi", "waist", "hdl"]
FEWEST_PEOPLE = 50  # in a cycle


def insulin_drift(sampled: Rows, limit: int, seed: int) -> pd.DataFrame:
    """The rows of `insulin_drift`, for each survey that measured insulin in more than one cycle."""
    adults = sampled.select(*PERSON, "has_diabetes", "insulin", *COVARIATES, "imputed")
    rows = adults.where(has_diabetes=False).among("insulin", [None], keep=False).first_by_hash(limit, seed)
    people = without_imputed(rows).dropna(subset="insulin")
    found = [ratios for _, own in people.groupby("survey") if len(ratios := cycle_ratios(own))]
    return pd.concat(found) if found else pd.DataFrame(columns=[*INSULIN_DRIFT.types])


def cycle_ratios(people: pd.DataFrame) -> pd.DataFrame:
    """One survey's cycles against those of its latest assay, by least squares on log insulin."""
    survey = people["survey"].iloc[0]
    covariates = [name for name in COVARIATES if people[name].notna().mean() > 0.5]
    people = people.assign(**np.log(people[LOGGED].astype(float))).dropna(subset=covariates)
    people = people[people.groupby("cycle")["cycle"].transform("size") >= FEWEST_PEOPLE]
    cycles = pd.get_dummies(people["cycle"], dtype=float)
    if (count := cycles.shape[1]) < 2:
        return pd.DataFrame()
    bridged_until = max((b.until for b in surveys()[survey].bridges if b.variable == "insulin"), default="")
    reference = cycles.columns > bridged_until
    if reference.all() or not reference.any():
        reference = cycles.columns == cycles.columns[-1]

    adjustment = terms(people, covariates).to_numpy()
    x, y = np.hstack([cycles, adjustment[:, independent(adjustment)]]), people["insulin"].to_numpy()
    inverse = np.linalg.pinv(x.T @ x, hermitian=True)
    coefficients = inverse @ x.T @ y
    covariance = inverse * ((y - x @ coefficients) ** 2).sum() / (len(y) - x.shape[1])
    contrast = np.eye(count) - reference / reference.sum()
    difference = contrast @ coefficients[:count]
    margin = special.ndtri(0.975) * np.sqrt(np.diag(contrast @ covariance[:count, :count] @ contrast.T))
    return pd.DataFrame(
        {
            "survey": survey,
            "cycle": cycles.columns,
            "people": cycles.sum().to_numpy(int),
            "estimate": np.exp(difference),
            "lower": np.exp(difference - margin),
            "upper": np.exp(difference + margin),
            "reference": reference,
            "adjusted_for": [covariates] * count,
        }
    )


def levelled(people: pd.DataFrame, drift: pd.Series) -> pd.DataFrame:
    """People with their cycle's drift taken out of their insulin.

    Their C-peptide is set aside, since only some cycles measured it and all must be judged alike.
    """
    ratio = drift.reindex(pd.MultiIndex.from_frame(people[RELEASE])).to_numpy(float)
    drifts = ~np.isnan(ratio)
    stale = ["c_peptide", *homa2.COLUMNS["c_peptide"], *homa2.COLUMNS["insulin"]]
    changed = {name: people[name].mask(drifts) for name in stale}
    return with_homa2(
        people.assign(insulin=people["insulin"] / np.where(drifts, ratio, 1), **changed), "insulin"
    )

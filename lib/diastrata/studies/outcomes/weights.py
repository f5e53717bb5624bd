"""Survey weights: pooled over cycles, and mended so that the fasting subsample stands for insulin users too.

Some cycles' subsamples left out most insulin users. Left alone, their return would look like a rise in SIDD.
Their own insulin cannot be measured anyway, so all who were examined join the subsample, at their examination
weight. The other diagnosed people, whose weights had been raised to make up for them, give that much back:
diagnosed diabetes weighs the same.
"""

import numpy as np
import pandas as pd

from diastrata.clinical.measured import is_yes, with_columns
from diastrata.runtime.rows import Rows
from diastrata.sources.surveys.layout import surveys
from diastrata.stats.regression import Design

# The subsample holds 5-44% of insulin users' weight in NHANES 1999-2004, and 75-106% in later cycles.
LEAST_COVERAGE = 0.6
FEWEST_USERS = 30
WEIGHTS = {f"fasting_weight{span}": f"exam_weight{span}" for span in ("", "_4yr")}
RELEASE = ["survey", "cycle"]


def cycle_years() -> dict[tuple[str, str], float]:
    """The length of each survey's cycles."""
    return {
        (name, cycle): release.years
        for name, survey in surveys().items()
        for cycle, release in survey.releases.items()
    }


def design(people: pd.DataFrame, weighted: bool) -> tuple[Design | None, bool]:
    """How one survey's examined people were sampled, and whether that design has weights. A clinic has none.

    Each cycle counts by its length, and NHANES 1999-2002 by its own weights if both halves are there.
    """
    survey, sampled = people["survey"].iloc[0], people["stratum"].notna() & people["psu"].notna()
    if survey not in surveys() or not sampled.any():
        return None, False
    stratum = people["cycle"] + " " + people["stratum"].where(sampled, people["person_id"])
    psu = people["psu"].where(sampled, "")
    if not (weighted and (people["exam_weight"] > 0).any()):
        return Design.clustered(stratum + " " + psu), False
    length = people["cycle"].map(pd.Series(cycle_years())[survey])
    weight, joint = length * people["exam_weight"], people["exam_weight_4yr"] > 0
    if people.loc[joint, "cycle"].nunique() > 1:
        weight = weight.mask(joint, 4 * people["exam_weight_4yr"])
    return Design.of(weight.fillna(0), stratum, psu), True


def factors(adults: Rows) -> pd.DataFrame:
    """For each cycle that needs mending, what multiplies the other diagnosed people's fasting weights."""
    weights = [*WEIGHTS, *WEIGHTS.values()]
    diagnosed = adults.select(*RELEASE, "diagnosed", "on_insulin", *weights).where(diagnosed=True)
    totals = diagnosed.map(
        lambda people: people.assign(
            on_insulin=is_yes(people, "on_insulin"), examined=people["exam_weight"] > 0
        ),
        diagnosed.types | {"examined": "bigint"},
    ).totals([*RELEASE, "on_insulin"], [*weights, "examined"])
    is_user = totals.pop("on_insulin").to_numpy(bool)
    users, others = totals[is_user].set_index(RELEASE).align(totals[~is_user].set_index(RELEASE), "inner")
    coverage = (users["fasting_weight"] / users["exam_weight"]).fillna(0)
    found = pd.DataFrame(
        {
            fasting: (users[fasting].fillna(0) + others[fasting] - users[exam])
            / others[fasting].replace(0, np.nan)
            for fasting, exam in WEIGHTS.items()
        }
    )
    return found[
        (coverage < LEAST_COVERAGE) & (users["examined"] >= FEWEST_USERS) & (found["fasting_weight"] > 0)
    ]


def with_insulin_users(people: pd.DataFrame, factors: pd.DataFrame) -> pd.DataFrame:
    """A batch of adults, with the fasting weights of those cycles mended."""
    factor = factors.reindex(pd.MultiIndex.from_frame(people[RELEASE])).set_axis(people.index)
    mended = factor["fasting_weight"].notna() & is_yes(people, "diagnosed")
    user = is_yes(people, "on_insulin")
    return with_columns(
        people,
        {
            fasting: people[fasting].mask(mended, people[exam].where(user, people[fasting] * factor[fasting]))
            for fasting, exam in WEIGHTS.items()
        },
    )

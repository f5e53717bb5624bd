"""Design-based proportions for stratified cluster samples, by Taylor linearisation.

An estimate needs only each sampling unit's weighted totals, so Spark can reduce a survey of any
size to a few rows a unit first.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats

UNIT = ["stratum", "psu"]


@dataclass(frozen=True)
class Proportion:
    estimate: float
    standard_error: float
    lower: float
    upper: float
    degrees_of_freedom: int

    @property
    def effective_size(self) -> float:
        """The size of the simple random sample that would be as precise."""
        variance = self.standard_error**2
        return self.estimate * (1 - self.estimate) / variance if variance else np.inf


def proportion(domain: pd.DataFrame, units_in_stratum: pd.Series) -> Proportion:
    """A domain's weighted mean of a value between 0 and 1, with its 95% logit interval.

    `domain` has `stratum`, `psu`, `weight` and `total` (weight x value), in rows of people or of
    their sums. `units_in_stratum` counts the whole sample's units: one that holds nobody from the
    domain still adds to the variance. A stratum of one unit is centred on the overall mean, as by
    R's `survey.lonely.psu = "adjust"`.
    """
    units = domain.groupby(UNIT)[["weight", "total"]].sum()
    weight = units["weight"].sum()
    estimate = units["total"].sum() / weight
    influence = (units["total"] - estimate * units["weight"]) / weight

    sums = influence.groupby(level="stratum").sum()
    squares = (influence**2).groupby(level="stratum").sum()
    n = units_in_stratum[sums.index]
    variance = squares.where(n == 1, (n * squares - sums**2) / (n - 1)).sum()
    error = float(np.sqrt(max(variance, 0.0)))

    freedom = len(units) - len(sums)
    lower = upper = np.nan
    if 0 < estimate < 1 and freedom > 0:
        margin = stats.t.ppf(0.975, freedom) * error / (estimate * (1 - estimate))
        lower, upper = special.expit(special.logit(estimate) + np.array([-margin, margin]))
    return Proportion(float(estimate), error, float(lower), float(upper), freedom)


def count_units(sample: pd.DataFrame) -> pd.Series:
    """The number of sampling units in each stratum."""
    return sample.groupby("stratum")["psu"].nunique()

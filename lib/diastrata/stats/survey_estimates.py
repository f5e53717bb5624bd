"""Design-based proportions for stratified cluster samples, by Taylor linearisation.

An estimate needs only each sampling unit's weighted totals, so Spark can reduce a survey of any size to a
few rows a unit first.
"""

import numpy as np
import pandas as pd
from scipy import special


def proportions(rows: pd.DataFrame, by: list[str], standardised: bool = False) -> pd.DataFrame:
    """Each domain's weighted mean of a value between 0 and 1, with its 95% logit interval, indexed by `by`.

    A stratum of one unit is centred on the mean, as by R's `survey.lonely.psu = "adjust"`.

    Parameters:
        rows: people or their sums, with `stratum`, `psu`, `weight`, `total` (weight x value) and `units`. That is
            the stratum's number of units in the whole sample: one with nobody from the domain still adds to
            the variance.
        by: the columns that name a domain.
        standardised: standardise directly, as `svystandardize` does. Each row then has a `band`, such as an age
            group, and that band's share of the `standard` population. A domain that lacks a band has no estimate.
    """
    groups = rows.groupby(by, observed=True)
    domain = groups.ngroup().to_numpy()
    weight, total = (rows[name].fillna(0).to_numpy(float) for name in ("weight", "total"))
    band, domain_of_band = _within(domain, rows["band"] if standardised else pd.Series(0, rows.index))
    band_weight, standard = np.bincount(band, weight), np.ones(len(domain_of_band))
    if standardised:
        standard[band] = rows["standard"]
    standard[band_weight <= 0], band_weight[band_weight <= 0] = 0, 1  # a band with no weight adds nothing
    mean = np.bincount(band, total) / band_weight
    influence = (standard / band_weight)[band] * (total - weight * mean[band])

    stratum, domain_of_stratum = _within(domain, rows["stratum"])
    unit, stratum_of_unit = _within(stratum, rows["psu"])
    of_unit, n = np.bincount(unit, influence), np.empty(len(domain_of_stratum))
    n[stratum] = rows["units"]
    sums, squares = (np.bincount(stratum_of_unit, values) for values in (of_unit, of_unit**2))
    variance = np.where(n > 1, (n * squares - sums**2) / np.maximum(n - 1, 1), squares)
    domains = pd.DataFrame(
        {
            "part": np.bincount(domain_of_band, standard * mean),
            "covered": np.bincount(domain_of_band, standard),
            "variance": np.bincount(domain_of_stratum, variance),
            "freedom": np.bincount(domain_of_stratum[stratum_of_unit]) - np.bincount(domain_of_stratum),
        },
        groups.size().index,
    )

    complete = np.isclose(domains["covered"], 1)
    estimate = (domains["part"] / domains["covered"]).where(complete)
    error = np.sqrt(domains["variance"].clip(lower=0)).where(complete)
    return with_logit_interval(estimate, error, domains["freedom"])


def _within(outer: np.ndarray, labels: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number among the pairs of outer group and label, and each pair's outer group."""
    inner, names = pd.factorize(labels, use_na_sentinel=False)
    number, pairs = pd.factorize(outer * len(names) + inner)
    return number, pairs // len(names)


def with_logit_interval(estimate: pd.Series, error: pd.Series, freedom: pd.Series) -> pd.DataFrame:
    """Proportions with their standard errors, 95% limits, degrees of freedom and effective sample sizes."""
    binomial = (estimate * (1 - estimate)).where(lambda spread: spread > 1e-12)
    margin = special.stdtrit(freedom.where(freedom > 0), 0.975) * error / binomial
    return pd.DataFrame(
        {
            "estimate": estimate,
            "standard_error": error,
            "lower": special.expit(special.logit(estimate) - margin),
            "upper": special.expit(special.logit(estimate) + margin),
            "degrees_of_freedom": freedom,
            "effective_size": binomial / error**2,  # of the simple random sample that would be as precise
        }
    )

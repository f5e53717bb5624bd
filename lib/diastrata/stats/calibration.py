"""Whether probabilities can be taken at their word, and what acting on them gains.

`truth` is 1 for a case and 0 for a control, and `p` is each person's predicted probability of being a case.
"""

import numpy as np
import pandas as pd
from scipy.special import logit

from diastrata.stats.metrics import Estimate, Z, wilson
from diastrata.stats.regression import NotEstimable, logistic

RISK_THRESHOLDS = np.arange(1, 100) / 100
GROUPS = 10
FEWEST_IN_A_GROUP = 10  # cases, and controls
UNDEFINED = (np.nan, np.nan, np.nan)


def observed_over_expected(truth: np.ndarray, p: np.ndarray) -> Estimate:
    """Above 1, risk is underestimated. The interval is Wilson's for the observed share."""
    share, lower, upper = wilson(int(truth.sum()), len(truth))
    return share / p.mean(), lower / p.mean(), upper / p.mean()


def slope(truth: np.ndarray, p: np.ndarray) -> Estimate:
    """Of a logistic regression on the predicted log-odds, with Wald's interval. Below 1, risks are too extreme."""
    log_odds = logit(np.clip(p, 1e-9, 1 - 1e-9))
    if not 0 < truth.mean() < 1 or log_odds.std() < 0.01:
        return UNDEFINED
    try:
        fit = logistic(pd.DataFrame({"log_odds": log_odds}), truth)
    except NotEstimable:  # the probabilities separate cases from controls
        return UNDEFINED
    estimate, margin = fit.coefficient.item(), Z * fit.standard_error.item()
    return estimate, estimate - margin, estimate + margin


def curve(truth: np.ndarray, p: np.ndarray) -> tuple[list[float], list[float]]:
    """Mean predicted risk and the share of cases, by tenth of risk.

    A tenth with too few cases or controls joins the next, so that no point describes a few people.
    """
    order = np.argsort(p, kind="stable")
    ends = [0]
    for end in np.linspace(0, len(p), GROUPS + 1).astype(int)[1:-1]:
        sides = truth[order[ends[-1] : end]], truth[order[end:]]
        if min(np.bincount(side, minlength=2).min() for side in sides) >= FEWEST_IN_A_GROUP:
            ends.append(end)
    groups = np.split(order, ends[1:])
    return [p[group].mean() for group in groups], [truth[group].mean() for group in groups]


def net_benefit(truth: np.ndarray, p: np.ndarray) -> np.ndarray:
    """At each of RISK_THRESHOLDS: true positives a person, less false ones weighted by the threshold's odds."""
    false, true = (
        (truth == label).sum() - np.searchsorted(np.sort(p[truth == label]), RISK_THRESHOLDS)
        for label in (0, 1)
    )
    return (true - false * RISK_THRESHOLDS / (1 - RISK_THRESHOLDS)) / len(p)

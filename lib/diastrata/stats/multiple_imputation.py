"""Multiple imputation by chained equations (MICE), and Rubin's rules."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

CYCLES = 5
DONORS = 5
PRECISION = 0.05  # by how much a pooled standard error may vary, if the gaps were imputed again


def mice(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One completed copy of a numeric frame, by predictive mean matching as in R's `mice`.

    Each gap takes the value of a person with a similar prediction, so it is always a possible
    one. The regression's coefficients are drawn afresh each time: without that the copies would
    agree too well, and pooled intervals would be too narrow.

    The first cycle goes from the fewest gaps to the most, and predicts only from what is already filled. From
    random starts, closely related variables that are missing together would take many cycles to settle.
    """
    rng = np.random.default_rng(seed)
    values = np.ascontiguousarray(np.vstack([frame.to_numpy(float).T, np.ones(len(frame))]))  # by variable
    missing = np.isnan(values)
    values[missing], unfilled = 0, missing.any(axis=1)
    gaps = {j: np.flatnonzero(missing[j]) for j in np.flatnonzero(unfilled).tolist()}
    incomplete = sorted(gaps, key=lambda j: len(gaps[j]))
    # Shuffled, so that the choice among donors with the same prediction does not follow the rows' order.
    donors = {j: rng.permutation(np.flatnonzero(~missing[j])) for j in incomplete}
    products = values @ values.T  # kept up to date, so that a regression need not copy its donors' rows
    for j in incomplete * CYCLES:
        wanted, observed, unfilled[j] = values.take(gaps[j], axis=1), values[j, donors[j]], True
        fitted, drawn = _regression(products - wanted @ wanted.T, j, ~unfilled, len(observed), rng)
        values[j, gaps[j]] = observed[_matched((fitted @ values)[donors[j]], drawn @ wanted, rng)]
        products[j] = products[:, j] = values @ values[j]
        unfilled[j] = False
    return pd.DataFrame(values[:-1].T, frame.index, frame.columns)


def _regression(
    products: np.ndarray, target: int, predictors: np.ndarray, people: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """From the donors' sums of products: the least-squares coefficients, and a draw from their posterior."""
    gram, moments = products * np.outer(predictors, predictors), products[target] * predictors
    inverse = np.linalg.inv(gram + np.diag(1e-7 * np.diag(gram) + 1e-7))  # collinearity is allowed
    fitted = inverse @ moments
    squared_error = max(products[target, target] - fitted @ (2 * moments - gram @ fitted), 0)
    sigma = np.sqrt(squared_error / rng.chisquare(max(people - len(gram), 1)))
    return fitted, (
        fitted + sigma * np.linalg.cholesky(inverse) @ rng.standard_normal(len(gram))
    ) * predictors


def _matched(offered: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each wanted prediction, one of the donors whose own is nearest."""
    order, in_turn, places = np.argsort(offered), np.argsort(wanted), np.empty(len(wanted), int)
    places[in_turn] = np.searchsorted(offered[order], wanted[in_turn])  # in order, it is far quicker
    donors = min(DONORS, len(offered))
    first = (places - donors // 2).clip(0, len(offered) - donors)
    return order[first + rng.integers(donors, size=len(wanted))]


@dataclass(frozen=True)
class Pooled:
    estimate: float
    standard_error: float
    lower: float
    upper: float
    p_value: float
    missing_information: float
    """The share of the variance that is due to the gaps."""


def rubin(estimates: ArrayLike, standard_errors: ArrayLike, degrees_of_freedom: float = np.inf) -> Pooled:
    """Pool one estimate from each completed data set; a single one gives its Wald interval.

    `degrees_of_freedom` are those of an estimate from complete data, such as a survey design's.

    Example:
        >>> round(rubin([0.3, 0.5], [0.1, 0.1]).standard_error, 6)
        0.2
    """
    estimates = np.asarray(estimates, float)
    m = len(estimates)
    between = (1 + 1 / m) * estimates.var(ddof=1) if m > 1 else 0.0
    variance = np.square(standard_errors).mean() + between
    share = between / variance
    # Satterthwaite's combination of the two variances; with no design it is Rubin's own.
    freedom = 1 / max(share**2 / max(m - 1, 1) + (1 - share) ** 2 / degrees_of_freedom, 1e-12)
    estimate, error = float(estimates.mean()), float(np.sqrt(variance))
    margin = special.stdtrit(freedom, 0.975) * error
    p_value = 2 * special.stdtr(freedom, -abs(estimate) / error)
    return Pooled(estimate, error, estimate - margin, estimate + margin, p_value, share)


def imputations_needed(missing_information: float, datasets: int) -> int:
    """How many data sets make a standard error repeatable to 5%, by von Hippel's (2020) quadratic rule.

    The missing information, as a pilot of `datasets` found it, is itself unsure, so its upper 95% limit is used.

    Example:
        >>> imputations_needed(0.3, datasets=10)
        53
    """
    upper = special.expit(special.logit(missing_information) + special.ndtri(0.975) * np.sqrt(2 / datasets))
    return int(np.ceil(1 + (upper / PRECISION) ** 2 / 2))

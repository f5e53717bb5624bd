"""Friedman's stochastic gradient boosting (2002), with trees grown best split first, as in R's `gbm`."""

import numpy as np
from numba import njit
from scipy.special import logit

from diastrata.estimators.binary import BoostedClassifier
from diastrata.estimators.trees import (
    FIRST_TARGET,
    UNLIMITED,
    as_terms,
    binned,
    grow,
    leaves,
    single_precision,
)

BINS = 64


class GradientBoosting(BoostedClassifier):
    """Each tree makes `splits` least-squares splits of sampled residuals; a leaf takes a Newton step."""

    def __init__(
        self,
        n_estimators: int = 100,
        splits: int = 2,
        learning_rate: float = 0.1,
        subsample: float = 0.5,
        min_samples_leaf: int = 10,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.splits = splits
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        values, random = single_precision(X), np.random.default_rng(self.random_state)
        in_bag = (random.random((self.n_estimators, len(y))) < self.subsample).astype(np.int64)
        limits = (X.shape[1], self.min_samples_leaf, self.splits + 1, UNLIMITED)
        bins, lows, highs = binned(values, BINS)
        self.offset_ = logit(y.mean())
        self.trees_ = _boost(
            values, bins, lows, highs, y, self.offset_, in_bag, limits, self.learning_rate, random
        )

    def log_odds_after(self, X: np.ndarray, steps: int) -> np.ndarray:
        return self.offset_ + _summed(single_precision(X), *(part[:steps] for part in self.trees_))


@njit(cache=True, error_model="numpy")
def _boost(
    values: np.ndarray,
    bins: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    y: np.ndarray,
    offset: float,
    in_bag: np.ndarray,
    limits: tuple[int, int, int, int],
    rate: float,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """By tree and node: its left child, its split's variable and threshold, and its step in the log-odds."""
    shape = (len(in_bag), 2 * limits[2])
    lefts, features, thresholds, steps = (
        np.full(shape, -1),
        np.zeros(shape, np.int64),
        np.zeros(shape),
        np.zeros(shape),
    )
    odds, variances, terms = (
        np.full(len(y), np.exp(offset)),
        np.zeros(len(y)),
        as_terms(np.zeros((len(y), 1))),
    )
    residuals, everyone = np.zeros(len(y)), np.arange(len(y))
    for tree in range(len(in_bag)):
        counts = in_bag[tree]
        if not counts.any():
            continue
        for row in range(len(y)):
            p = odds[row] / (1 + odds[row])
            residuals[row], variances[row] = (y[row] - p) * counts[row], p * (1 - p) * counts[row]
        for row in range(len(y)):
            terms[row, FIRST_TARGET] = residuals[row]
        left, feature, threshold, _, _ = grow(bins, lows, highs, terms, counts, limits, random)
        reached = leaves(left, left + 1, feature, threshold, values, everyone)
        step, curvature, factor = np.zeros(len(left)), np.full(len(left), 1e-12), np.zeros(len(left))
        for row in range(len(y)):
            step[reached[row]] += residuals[row]
            curvature[reached[row]] += variances[row]
        for node in range(len(left)):
            lefts[tree, node], features[tree, node] = left[node], feature[node]
            thresholds[tree, node], steps[tree, node] = threshold[node], step[node] * rate / curvature[node]
            factor[node] = np.exp(steps[tree, node])
        for row in range(len(y)):
            odds[row] = min(max(odds[row] * factor[reached[row]], 1e-100), 1e100)
    return lefts, features, thresholds, steps


@njit(cache=True)
def _summed(
    values: np.ndarray, lefts: np.ndarray, features: np.ndarray, thresholds: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    total, everyone = np.zeros(len(values)), np.arange(len(values))
    for tree in range(len(lefts)):
        reached = leaves(lefts[tree], lefts[tree] + 1, features[tree], thresholds[tree], values, everyone)
        for row in range(len(values)):
            total[row] += steps[tree, reached[row]]
    return total

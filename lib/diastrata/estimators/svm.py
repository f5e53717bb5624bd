"""libsvm's one-against-one classifier, refitted on many bootstraps of the same people.

One Gram matrix serves every resample, whose repeat counts scale each row's bound. Sequential minimal optimisation
(SMO) starts from the fit on everyone, with the rows near its margin, and brings in other rows only if they break
the optimality conditions. The problem is convex: the start changes the time, not the answer. Decision values are
computed as changes from that fit, which keeps single precision exact enough.

The kernels are plain loops because numba takes seconds to compile each array expression.
"""

from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numba import njit
from sklearn.svm import SVC

F, I = np.float32, np.int32  # noqa: E741
TOLERANCE = 1e-3  # libsvm's
ROUNDING = 1e-10  # a weight this close to a bound is at it
NEAR = 0.25  # of the margin's width: rows this close to it are optimised from the start
MOST_PASSES, MOST_STEPS = 100, 10_000_000
TOGETHER = 125  # resamples that share a matrix product, and a pair of classes' part of the cache
PADDED_TO = 64  # a loop of such a length is all vector instructions
BARRED = F(1e9)


def gram(points: np.ndarray, model: SVC) -> np.ndarray:
    """The model's kernel between every two points; in float32, as libsvm keeps it."""
    named = {"auto": 1 / points.shape[1], "scale": 1 / points.shape[1] / points.var()}
    gamma, matrix = named.get(model.gamma, model.gamma), np.empty((len(points), len(points)), np.float32)
    squares = (points**2).sum(axis=1)
    for start in range(0, len(points), 64):  # in strips that stay in the cache
        rows = slice(start, start + 64)
        products = points[rows] @ points.T
        if model.kernel == "rbf":
            exponents = gamma * (2 * products - squares[rows, None] - squares)
            np.exp(exponents.clip(-60).astype(np.float32), matrix[rows])
        elif model.kernel == "poly":
            matrix[rows] = reduce(np.multiply, [gamma * products + model.coef0] * model.degree)
        else:
            matrix[rows] = products
    return matrix


class OneVsOne(NamedTuple):
    """Two classes' rows, the first class's before the second's, and a fit to them."""

    rows: np.ndarray
    sign: np.ndarray
    weights: np.ndarray  # of the dual problem, signed
    decisions: np.ndarray  # of everyone, whatever their class, and without the intercept
    is_near: np.ndarray
    safest_first: np.ndarray


class ResampledSvm:
    def __init__(self, points: np.ndarray, labels: np.ndarray, model: SVC) -> None:
        """`model` gives the kernel and its parameters. It is not fitted."""
        self.order = np.argsort(labels, kind="stable")  # so that each class is one stretch of the matrix
        self.labels, self.cost = labels[self.order], float(model.C)
        self.gram = gram(points[self.order], model)
        self.pairs = {pair: self._on_everyone(*pair) for pair in combinations(np.unique(labels).tolist(), 2)}

    def predict(self, counts: np.ndarray) -> np.ndarray:
        """Everyone's predicted class under each resample. `counts` has a row of repeat counts for each."""
        parts = [counts[at : at + TOGETHER].take(self.order, 1) for at in range(0, len(counts), TOGETHER)]
        return np.vstack([*map(self._most_voted, parts)]).take(np.argsort(self.order), 1)

    def _on_everyone(self, first: int, second: int) -> OneVsOne:
        rows = np.flatnonzero(np.isin(self.labels, (first, second)))
        sign, zeros = np.where(self.labels[rows] == first, 1.0, -1.0), np.zeros(len(rows))
        cold = OneVsOne(rows, sign, zeros, np.zeros(len(self.labels), F), zeros == 0, np.arange(len(rows)))
        changes, intercepts = self._refit(cold, np.ones((1, len(rows)), F))
        weights, support = changes[0], np.flatnonzero(changes[0])
        decisions = (weights[support] @ self.gram[rows[support]]).astype(F)
        margins = sign * (decisions[rows] + intercepts[0])
        return OneVsOne(rows, sign, weights, decisions, abs(margins - 1) < NEAR, np.argsort(-margins))

    def _refit(self, pair: OneVsOne, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each resample of the pair's rows, the change in their weights, and the intercept."""
        support = np.flatnonzero(pair.weights)
        start = (counts.take(support, 1) - 1) * pair.weights[support].astype(F)
        slopes = start @ -self.gram[pair.rows[support]].take(pair.rows, 1)
        slopes += (pair.sign - pair.decisions[pair.rows]).astype(F)
        return _solve_each(self.gram, pair, self.cost, counts, slopes)

    def _most_voted(self, counts: np.ndarray) -> np.ndarray:
        """The class that wins most pairs; the first of any that tie, and never one that was not drawn."""
        drawn = counts @ np.eye(self.labels.max() + 1)[self.labels] > 0
        votes, counts = np.repeat(drawn.T[:, :, None].astype(np.uint8), len(self.labels), 2), counts.astype(F)
        for (first, second), pair in self.pairs.items():
            both = np.flatnonzero(drawn[:, first] & drawn[:, second])
            changes, intercepts = self._refit(pair, counts[both].take(pair.rows, 1))
            changed = np.flatnonzero(changes.any(axis=0))
            decisions = changes.take(changed, 1).astype(F) @ self.gram[pair.rows[changed]]
            decisions += pair.decisions
            wins = decisions > -intercepts.astype(F)[:, None]
            votes[first, both] += wins
            votes[second, both] += ~wins
        most, predicted = votes.max(axis=0), np.zeros(counts.shape, np.uint8)
        for label in reversed(range(len(votes))):
            predicted[votes[label] == most] = label
        return predicted


@njit(cache=True, fastmath=True)
def _solve_each(
    gram: np.ndarray, pair: OneVsOne, cost: float, counts: np.ndarray, slopes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each resample starts with the pair's weights times its counts, at which the dual objective has `slopes`."""
    rows, sign, on_everyone, _, is_near, safest_first = pair
    n, split = len(rows), 0
    for i in range(n):
        split += sign[i] > 0
    changes, intercepts = np.empty(counts.shape), np.empty(len(counts))
    low, high, weights, applied = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    active, chosen = np.empty(n, np.bool_), np.empty(n + 1, np.int64)
    block = np.empty((n + PADDED_TO) ** 2, F)
    for resample in range(len(counts)):
        count, slope, excess = counts[resample], slopes[resample], 0.0
        for i in range(n):
            bound, weight = sign[i] * cost * count[i], on_everyone[i] * count[i]
            low[i], high[i], weights[i], applied[i] = min(bound, 0.0), max(bound, 0.0), weight, weight
            excess += weight
        for i in range(n):
            active[i] = is_near[i] & (count[i] > 0)
        _balance(weights, active, safest_first, excess)
        for passes in range(MOST_PASSES + 1):
            for i in range(n):
                if weights[i] != applied[i]:
                    change, applied[i] = F(weights[i] - applied[i]), weights[i]
                    _subtract(slope, 0, split, gram, rows[i], rows[0], change)
                    _subtract(slope, split, n - split, gram, rows[i], rows[split], change)
            gap, intercept = _optimality(weights, slope, low, high)
            if gap < TOLERANCE:
                break
            if passes == MOST_PASSES:
                raise ArithmeticError("The SVM did not converge.")
            for i in range(n if passes else 0):
                should_rise = (weights[i] < high[i]) & (slope[i] > intercept - NEAR / 10)
                should_fall = (weights[i] > low[i]) & (slope[i] < intercept + NEAR / 10)
                active[i] |= should_rise | should_fall
            size = 0
            for i in range(n):
                chosen[size] = i
                size += active[i]
            _smo(gram, rows, chosen[:size], weights, slope, intercept, low, high, block)
        intercepts[resample] = intercept
        for i in range(n):
            changes[resample, i] = weights[i] - on_everyone[i]
    return changes, intercepts


@njit(inline="always")
def _balance(weights: np.ndarray, active: np.ndarray, order: np.ndarray, excess: float) -> None:
    """The weights must sum to zero: take the excess from the rows that were nearest to carrying none."""
    for i in order:
        if weights[i] * excess > 0:
            change = weights[i] if abs(weights[i]) < abs(excess) else excess
            weights[i] -= change
            excess -= change
            active[i] = True
        if excess == 0:
            break


@njit(inline="always")
def _subtract(
    values: np.ndarray, start: int, count: int, gram: np.ndarray, row: int, column: int, times: np.float32
) -> None:
    """Unsigned places spare numba its check for negative ones, which would stop the loop being vectorised."""
    for i in range(np.uint64(count)):
        values[np.uint64(start) + i] -= times * gram[row, np.uint64(column) + i]


@njit(fastmath=True)
def _optimality(weights: np.ndarray, slope: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple:
    """The worst breach of the optimality conditions, and the intercept."""
    top, bottom, free, total = -BARRED, BARRED, 0, 0.0
    for i in range(len(weights)):
        rises, falls = weights[i] < high[i] - ROUNDING, weights[i] > low[i] + ROUNDING
        top, bottom = (
            max(top, slope[i] - F(not rises) * BARRED),
            min(bottom, slope[i] + F(not falls) * BARRED),
        )
        free += rises & falls
        total += slope[i] * F(rises & falls)
    return top - bottom, total / free if free else (top + bottom) / 2


@njit(fastmath=True, error_model="numpy")
def _smo(
    gram: np.ndarray,
    rows: np.ndarray,
    chosen: np.ndarray,
    weights: np.ndarray,
    slopes: np.ndarray,
    intercept: float,
    low: np.ndarray,
    high: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Optimise over the chosen rows alone, picking pairs by second-order gain (Fan, Chen and Lin 2005)."""
    n, place_bits = (len(chosen) // PADDED_TO + 1) * PADDED_TO, I(PADDED_TO - 1)
    while place_bits < n - 1:
        place_bits = I(2 * place_bits + 1)
    block, has_row = scratch[: n * n].reshape(n, n), np.zeros(n, np.bool_)
    slope, diagonal, places = np.zeros(n, F), np.zeros(n, F), np.zeros(n, np.uint32)
    # Added to a slope, these put it out of the running if its weight can go no higher, or no lower.
    no_rise, no_fall, best = np.full(n, -BARRED), np.full(n, BARRED), I(-(2**31))
    for t, k in enumerate(chosen):
        places[t], slope[t], diagonal[t] = rows[k], slopes[k] - intercept, gram[rows[k], rows[k]]
        no_rise[t], no_fall[t] = _barriers(weights[k], low[k], high[k])
        best = max(best, _ranked(slope[t] + no_rise[t], t, place_bits))
    for _ in range(MOST_STEPS):
        i = np.uint32(best & place_bits)
        if not has_row[i]:
            for t in range(n):
                block[i, t] = gram[places[i], places[t]]
            has_row[i] = True
        top, own, best = slope[i] + no_rise[i], diagonal[i], I(0)
        for t in range(n):
            gap = top - slope[t] - no_fall[t]
            gain = gap * gap / max(own + diagonal[t] - F(2) * block[i, t], F(1e-6))
            best = max(best, _ranked(gain if gap >= F(TOLERANCE / 2) else F(0), t, place_bits))
        if best <= place_bits:
            return
        j = np.uint32(best & place_bits)
        if not has_row[j]:
            for t in range(n):
                block[j, t] = gram[places[j], places[t]]
            has_row[j] = True
        up, down = np.uint64(chosen[i]), np.uint64(chosen[j])
        curvature = max(np.float64(own) + diagonal[j] - 2.0 * block[i, j], 1e-12)
        step = min((top - slope[j]) / curvature, min(high[up] - weights[up], weights[down] - low[down]))
        weights[up] += step
        weights[down] -= step
        no_rise[i], no_fall[i] = _barriers(weights[up], low[up], high[up])
        no_rise[j], no_fall[j] = _barriers(weights[down], low[down], high[down])
        best = I(-(2**31))
        for t in range(n):
            slope[t] = moved = slope[t] - F(step) * (block[i, t] - block[j, t])
            best = max(best, _ranked(moved + no_rise[t], t, place_bits))


@njit
def _barriers(weight: float, low: float, high: float) -> tuple[np.float32, np.float32]:
    return -BARRED * F(weight >= high - ROUNDING), BARRED * F(weight <= low + ROUNDING)


@njit
def _ranked(value: np.float32, place: int, place_bits: np.int32) -> np.int32:
    """An integer that sorts as the value does, with the place in its last bits: its maximum is a vectorised argmax.

    That costs the value up to a part in a thousand, so slopes are measured from the intercept.
    """
    bits = F(value).view(I)
    return I((I(bits ^ ((bits >> 31) & 0x7FFFFFFF)) & ~place_bits) | I(place))

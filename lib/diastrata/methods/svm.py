"""libsvm's one-against-one classifier, refitted on many bootstraps of the same people.

One Gram matrix serves every resample, whose repeat counts scale each row's bound. The fit on everyone shows
which rows lie near a margin, so sequential minimal optimisation (SMO) starts there, and brings in other rows
only if they break the optimality conditions. The problem is convex: the start changes the time, not the answer.
"""

from itertools import combinations

import numpy as np
from numba import njit

TOLERANCE = 1e-3  # libsvm's
NEAR = 0.1  # of the margin's width
MOST_STEPS = 10_000_000


def gram(points: np.ndarray, kernel: str) -> np.ndarray:
    """With scikit-learn's `gamma="auto"` and other defaults; in float32, as libsvm keeps it."""
    gamma, matrix = 1 / points.shape[1], np.empty((len(points), len(points)), np.float32)
    squares = (points**2).sum(axis=1)
    for start in range(0, len(points), 64):  # in strips that stay in the cache
        rows = slice(start, start + 64)
        products = gamma * points[rows] @ points.T
        if kernel == "rbf":
            np.exp(
                (2 * products - gamma * (squares[rows, None] + squares)).clip(-60).astype(np.float32),
                matrix[rows],
            )
        else:
            matrix[rows] = products * products * products if kernel == "poly" else products / gamma
    return matrix


class ResampledSvm:
    def __init__(self, points: np.ndarray, labels: np.ndarray, kernel: str, cost: float) -> None:
        self.order = np.argsort(labels, kind="stable")  # so that each class is one stretch of the matrix
        self.labels, self.cost = labels[self.order], cost
        self.gram = gram(points[self.order], kernel)
        self.pairs = list(combinations(np.unique(labels), 2))
        self.rows = [np.flatnonzero(np.isin(self.labels, pair)) for pair in self.pairs]
        self.signs = [
            np.where(self.labels[r] == a, 1.0, -1.0) for r, (a, _) in zip(self.rows, self.pairs, strict=True)
        ]
        self.margins = [
            sign * _solve(self.gram, rows, sign, np.full(len(rows), cost), np.full(len(rows), 1.0))[1]
            for rows, sign in zip(self.rows, self.signs, strict=True)
        ]

    def out_of_bag(self, counts: np.ndarray) -> np.ndarray:
        """The predictions for the rows whose count is zero, in their order."""
        counts, n = counts[self.order], len(counts)
        drawn = np.bincount(self.labels, counts) > 0
        votes, fits = np.zeros((n, len(drawn)), np.int64), []
        for (a, b), rows, sign, margins in zip(self.pairs, self.rows, self.signs, self.margins, strict=True):
            if drawn[a] and drawn[b]:
                weights, decisions, offset = _solve(self.gram, rows, sign, self.cost * counts[rows], margins)
                votes[rows, np.where(decisions > 0, a, b)] += 1
                fits.append((a, b, rows[weights != 0], weights[weights != 0], offset))
        # Whoever's own class won all its duels needs no others.
        open_rows = np.flatnonzero((counts == 0) & (votes[np.arange(n), self.labels] < drawn.sum() - 1))
        for a, b, support, weights, offset in fits:
            rows = open_rows[(self.labels[open_rows] != a) & (self.labels[open_rows] != b)]
            votes[rows, np.where(_decide(self.gram, rows, support, weights) + offset > 0, a, b)] += 1
        predicted = np.full(n, -1)
        predicted[self.order[counts == 0]] = (votes[counts == 0] + drawn).argmax(axis=1)
        return predicted[predicted >= 0]


@njit(cache=True, fastmath=True)
def _decide(gram: np.ndarray, rows: np.ndarray, support: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(rows))
    for i in range(len(rows)):
        row = gram[rows[i]]
        for j in range(len(support)):
            sums[i] += weights[j] * row[support[j]]
    return sums


@njit(cache=True, fastmath=True)
def _solve(
    gram: np.ndarray, rows: np.ndarray, sign: np.ndarray, bound: np.ndarray, margins: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """One duel's signed dual weights, its rows' decision values, and its intercept."""
    n, split = len(rows), int((sign > 0).sum())
    low, high = np.minimum(sign * bound, 0), np.maximum(sign * bound, 0)
    weights = np.where(margins < 1, sign * bound, 0.0)
    active = (np.abs(margins - 1) < NEAR) & (bound > 0)
    excess = weights.sum()  # must be zero: take it from the rows that were nearest to carrying none
    heavy = np.flatnonzero(weights * excess > 0)
    for i in heavy[np.argsort(-margins[heavy])]:
        if excess * sign[i] <= 0:
            break
        change = sign[i] * min(abs(excess), bound[i])
        weights[i] -= change
        excess -= change
        active[i] = True
    slope, applied = sign.copy(), np.zeros(n)  # of the dual objective, for the weights applied so far
    for passes in range(1000):
        for i in range(n):
            if weights[i] != applied[i]:
                _subtract(slope[:split], gram[rows[i], rows[0] :], weights[i] - applied[i])
                _subtract(slope[split:], gram[rows[i], rows[split] :], weights[i] - applied[i])
                applied[i] = weights[i]
        top, bottom = -1e300, 1e300
        for i in range(n):
            top = max(top, slope[i] if weights[i] < high[i] else -1e300)
            bottom = min(bottom, slope[i] if weights[i] > low[i] else 1e300)
        free = (weights > low) & (weights < high)
        offset = slope[free].mean() if free.any() else (top + bottom) / 2
        if top - bottom < TOLERANCE:
            return weights, sign - slope + offset, offset
        if passes:
            near = NEAR / 4
            active |= ((weights < high) & (slope > offset - near)) | (
                (weights > low) & (slope < offset + near)
            )
        chosen = np.flatnonzero(active)
        weights[chosen] = _smo(gram, rows[chosen], weights[chosen], slope[chosen], low[chosen], high[chosen])
    raise ArithmeticError("The SVM did not converge.")


@njit(inline="always", fastmath=True)
def _subtract(values: np.ndarray, row: np.ndarray, times: float) -> None:
    for i in range(len(values)):
        values[i] -= times * row[i]


@njit(cache=True, fastmath=True, error_model="numpy")
def _smo(
    gram: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    slope: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> np.ndarray:
    """Optimise over these rows alone, choosing pairs by second-order gain (Fan, Chen and Lin 2005)."""
    n = len(rows)
    block, gathered = np.empty((n, n), np.float32), np.zeros(n, np.bool_)
    diagonal = np.array([gram[row, row] for row in rows])
    scores = np.empty(n, np.float32)
    # Added to a slope, these put it out of the running if its weight can go no higher, or no lower.
    no_rise, no_fall = np.where(weights < high, 0.0, -1e9), np.where(weights > low, 0.0, 1e9)
    for _ in range(MOST_STEPS if n else 0):
        for t in range(n):
            scores[t] = slope[t] + no_rise[t]
        i = _largest(scores)
        top = slope[i] + no_rise[i]
        first = _row(gram, rows, block, gathered, i)
        violations = 0
        for t in range(n):
            gap = np.float32(max(top - slope[t] - no_fall[t], 0.0))
            violations += gap >= TOLERANCE / 2
            scores[t] = (
                gap * gap / max(diagonal[i] + diagonal[t] - np.float32(2) * first[t], np.float32(1e-6))
            )
        if not violations:
            break
        j = _largest(scores)
        second = _row(gram, rows, block, gathered, j)
        curvature = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * first[j], 1e-12)
        step = min((top - slope[j]) / curvature, high[i] - weights[i], weights[j] - low[j])
        weights[i] = high[i] if step == high[i] - weights[i] else weights[i] + step
        weights[j] = low[j] if step == weights[j] - low[j] else weights[j] - step
        for t in (i, j):
            no_rise[t], no_fall[t] = (
                0.0 if weights[t] < high[t] else -1e9,
                0.0 if weights[t] > low[t] else 1e9,
            )
        for t in range(n):
            slope[t] -= step * (np.float64(first[t]) - second[t])
    return weights


@njit(inline="always")
def _row(gram: np.ndarray, rows: np.ndarray, block: np.ndarray, gathered: np.ndarray, i: int) -> np.ndarray:
    if not gathered[i]:
        gathered[i], source = True, gram[rows[i]]
        for t in range(len(rows)):
            block[i, t] = source[rows[t]]
    return block[i]


@njit(inline="always")
def _largest(values: np.ndarray) -> int:
    """`argmax` as an integer maximum, which vectorises: a float's bits, made to sort as it does, then its place."""
    bits, best = values.view(np.int32), np.int64(-(2**63))
    for t in range(len(bits)):
        sortable = np.int64(bits[t]) ^ ((np.int64(bits[t]) >> 31) & 0x7FFFFFFF)
        best = max(best, (sortable << 32) | t)
    return best & 0xFFFFFFFF

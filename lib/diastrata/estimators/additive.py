"""Classifiers whose log-odds is a sum of one curve for each input."""

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import eigh
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import brentq
from scipy.special import expit, logit

from diastrata.estimators.binary import BinaryClassifier, BoostedClassifier, with_intercept

KNOTS = 20
DEGREES_OF_FREEDOM = 4
FEW_VALUES = 10  # an input with no more distinct values than this gets a line, not a loess curve


class BoostedGAM(BoostedClassifier):
    """Component-wise gradient boosting of cubic P-splines (Schmid and Hothorn 2008), as in R's `gamboost`.

    Each step fits every input's spline to the residuals, and adds a little of the best one.
    """

    def __init__(self, n_estimators: int = 100, learning_rate: float = 0.1) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.low_, self.span_ = X.min(axis=0), np.ptp(X, axis=0)
        splines = self._splines(X)
        rotations, gains, shrinkages = map(np.array, zip(*map(_p_spline, splines), strict=True))
        bases = np.ascontiguousarray((splines @ rotations).transpose(0, 2, 1), dtype=np.float32)
        # mboost's rate applies to half the log-odds, and to a loss in bits.
        rate = self.learning_rate * 4 / np.log(2)
        self.offset_ = logit(y.mean())
        self.steps_ = np.zeros((self.n_estimators, *gains.shape))
        log_odds, centred = np.full(len(y), self.offset_, np.float32), (2 * y - 1).astype(np.float32)
        for step in self.steps_:
            residuals = (centred - np.tanh(log_odds / 2)) / 2  # y - expit(log_odds), in vector instructions
            projection = (bases.reshape(-1, len(y)) @ residuals).reshape(gains.shape)
            best = (gains * projection**2).sum(axis=1).argmax()
            change = rate * shrinkages[best] * projection[best]
            log_odds += change.astype(np.float32) @ bases[best]
            step[best] = rotations[best] @ change

    def log_odds_after(self, X: np.ndarray, steps: int) -> np.ndarray:
        return self.offset_ + np.einsum("jnk,jk->n", self._splines(X), self.steps_[:steps].sum(axis=0))

    def _splines(self, X: np.ndarray) -> np.ndarray:
        """B-splines by input, row and knot; level beyond the range seen in fitting."""
        position = np.clip((X - self.low_) / np.where(self.span_ > 0, self.span_, np.inf), 0, 1)
        knots = np.arange(-3, KNOTS + 5) / (KNOTS + 1)
        design = BSpline.design_matrix(position.T.ravel(), knots, 3, extrapolate=True)
        return design.toarray().reshape(X.shape[1], len(X), -1)


def _p_spline(splines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A basis in which the penalised fit is diagonal (Demmler-Reinsch).

    Returns the rotation to it and, for each direction, the fall in squared error for each squared
    projection, and the coefficient for each projection.
    """
    identity = np.eye(splines.shape[1])
    roughness = np.diff(identity, 2, axis=0)
    gram = splines.T @ splines
    data, rotation = eigh(gram, gram + roughness.T @ roughness + 1e-9 * identity, check_finite=False)
    seen = data > 1e-6

    def shrinkage(log_penalty: float) -> np.ndarray:
        return seen / (data + np.exp(log_penalty) * (1 - data))

    def excess_freedom(log_penalty: float) -> float:
        smoother = data * shrinkage(log_penalty)
        return smoother @ (2 - smoother) - DEGREES_OF_FREEDOM

    kept = shrinkage(brentq(excess_freedom, 0, 25, xtol=1e-3) if excess_freedom(0) > 0 else 0)
    return rotation, kept * (2 - data * kept), kept


class LoessGAM(BinaryClassifier):
    """A logistic additive model with local linear smoothers, by local scoring (Hastie and Tibshirani 1990).

    As in R's `gam`, `span` is a share of an input's distinct values, and the local lines are fitted at a
    few vertices and interpolated.
    """

    def __init__(self, span: float = 0.5) -> None:
        self.span = span

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        smoothers = {j: _Loess(x, self.span) for j, x in enumerate(X.T) if len(np.unique(x)) > FEW_VALUES}
        design = with_intercept(X)
        ridge = np.diag(np.r_[0, 1e-3 * X.var(axis=0) + 1e-9])  # for collinear or separating inputs
        bends = np.zeros(X.T.shape)
        log_odds = np.zeros(len(y))
        self.curves_: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for _ in range(30):
            p = expit(log_odds)
            weight = np.maximum(p * (1 - p), 1e-3)
            residual = log_odds + (y - p) / weight - bends.sum(axis=0)
            weighted = design.T * weight
            self.line_ = np.linalg.solve(weighted @ design + ridge, weighted @ residual)
            residual -= design @ self.line_
            for j, smoother in smoothers.items():
                residual += bends[j]
                heights, bends[j] = smoother.bend(residual, weight)
                self.curves_[j] = smoother.vertices, heights
                residual -= bends[j]
            log_odds = design @ self.line_ + bends.sum(axis=0)
            if np.abs(expit(log_odds) - p).max() < 1e-3:
                break

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        bends = sum(np.interp(X[:, j], *curve) for j, curve in self.curves_.items())
        return with_intercept(X) @ self.line_ + bends


class _Loess:
    """One input's tricube neighbourhoods, which stay the same while weights and residuals change."""

    def __init__(self, x: np.ndarray, span: float) -> None:
        self.values, self.rank = np.unique(x, return_inverse=True)
        spaced = np.linspace(self.values[0], self.values[-1], 12)
        self.vertices = np.union1d(self.values[:: max(len(self.values) // 20, 1)], spaced)
        offset = self.values - self.vertices[:, None]
        reach = np.sort(np.abs(offset))[
            :, [np.clip(int(span * len(self.values)) - 1, 3, len(self.values) - 1)]
        ]
        near = np.minimum(np.abs(offset) / reach, 1)
        tricube = (1 - near**3) ** 3
        self.moments = np.array([tricube, tricube * offset, tricube * offset**2])

    def bend(self, response: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The smooth less its straight part, at the vertices and at the rows."""
        weight, response = np.bincount(self.rank, weight), np.bincount(self.rank, weight * response)
        (w, wx, wxx), (wy, wxy) = self.moments @ weight, self.moments[:2] @ response
        heights = (wxx * wy - wx * wxy) / (w * wxx - wx**2)
        smooth = np.interp(self.values, self.vertices, heights)
        centre, level = np.array([self.values, smooth]) @ weight / weight.sum()
        leverage = weight * (self.values - centre)
        heights -= level + (self.vertices - centre) * (leverage @ smooth) / (
            leverage @ (self.values - centre)
        )
        return heights, np.interp(self.values, self.vertices, heights)[self.rank]


class NaiveBayes(BinaryClassifier):
    """Naive Bayes with normal densities or, with `kernel`, kernel estimates at Silverman's bandwidth."""

    def __init__(self, kernel: bool = False) -> None:
        self.kernel = kernel

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.offset_ = logit(y.mean())
        self.curves_ = {}
        for j in np.flatnonzero(np.ptp(X, axis=0)):
            x = X[:, j]
            grid = np.linspace(x.min() - x.std(), x.max() + x.std(), 512)
            cases, controls = (self._log_density(x[y == label], grid, x.std()) for label in (1, 0))
            self.curves_[j] = grid, cases - controls

    def _log_density(self, x: np.ndarray, grid: np.ndarray, overall_sd: float) -> np.ndarray:
        sd = max(x.std(), 0.1 * overall_sd)  # an input may be constant within a class
        if not self.kernel:
            return -0.5 * ((grid - x.mean()) / sd) ** 2 - np.log(sd)
        lower, upper = np.percentile(x, [25, 75])
        bandwidth = 0.9 * min(sd, (upper - lower) / 1.34 or sd) * len(x) ** -0.2
        spacing = grid[1] - grid[0]
        shares = np.bincount(np.rint((x - grid[0]) / spacing).astype(int), minlength=len(grid)) / len(x)
        return np.log(gaussian_filter1d(shares, bandwidth / spacing, mode="constant") + 1e-5)

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        return sum(
            (np.interp(X[:, j], *curve) for j, curve in self.curves_.items()), np.full(len(X), self.offset_)
        )

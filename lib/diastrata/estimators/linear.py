"""Plain, Bayesian and regularised logistic regression and sparse DWD as caret has them, and a fast linear SVM."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from diastrata.estimators.binary import BinaryClassifier, with_intercept


class LinearClassifier(BinaryClassifier):
    intercept_: float
    coef_: np.ndarray

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        return self.intercept_ + X @ self.coef_


class Logistic(LinearClassifier):
    """scikit-learn's `LogisticRegression(C=C)`, by Newton's method: on a few inputs, most of its time is not fitting.

    With `penalise_intercept` it is LIBLINEAR's, and R's `multinom` with a weight decay of 1 / 2C.
    """

    def __init__(self, C: float = 1.0, penalise_intercept: bool = False) -> None:
        self.C = C
        self.penalise_intercept = penalise_intercept

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        if not self.C > 0:
            raise ValueError("C must be positive.")
        signed = np.ascontiguousarray(with_intercept(X).T) * (2 * y - 1)
        ridge = np.r_[self.penalise_intercept, np.ones(X.shape[1])] / self.C

        def loss_and_misses(beta: np.ndarray) -> tuple[float, np.ndarray]:
            """With each row's probability of the class that it is not."""
            odds = np.exp(np.minimum(-beta @ signed, 500))
            return np.log1p(odds).sum() + ridge @ beta**2 / 2, odds / (1 + odds)

        beta, size = np.zeros(len(signed)), 1.0
        loss, misses = loss_and_misses(beta)
        for _ in range(200):
            score = signed @ misses - ridge * beta
            step = np.linalg.solve(
                (signed * (misses * (1 - misses))) @ signed.T + np.diag(ridge + 1e-10), score
            )
            if step @ score < 1e-9:
                break
            trial = loss_and_misses(beta + size * step)
            if trial[0] <= loss:
                beta, (loss, misses), size = beta + size * step, trial, 1.0
            else:
                size /= 2
        self.intercept_, self.coef_ = beta[0], beta[1:]


class BayesianLogistic(LinearClassifier):
    """Logistic regression with weakly informative Cauchy priors (Gelman, Jakulin, Pittau and Su 2008).

    A slope's prior scale is `prior_scale` for each two standard deviations of its input, or for the
    step of a two-valued one. Each Newton step is followed by an EM update of the prior variances.
    """

    def __init__(self, prior_scale: float = 2.5, intercept_scale: float = 10.0) -> None:
        self.prior_scale = prior_scale
        self.intercept_scale = intercept_scale

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        low, high = X.min(axis=0), X.max(axis=0)
        two_valued = ((low == X) | (high == X)).all(axis=0)
        spread = np.where(two_valued, high - low, 2 * X.std(axis=0, ddof=1))
        scale = np.r_[self.intercept_scale, self.prior_scale / np.where(spread > 0, spread, 1)]
        design = with_intercept(X)
        prior_rows = np.eye(len(scale))
        prior_rows[0] = design.mean(axis=0)  # the intercept's prior is on the average person's log-odds
        beta, variance = np.zeros(len(scale)), scale**2
        for _ in range(100):
            p = expit(design @ beta)
            precision = (prior_rows.T / variance) @ prior_rows
            covariance = np.linalg.inv((design.T * (p * (1 - p))) @ design + precision)
            step = covariance @ (design.T @ (y - p) - precision @ beta)
            beta += step
            variance = (beta**2 + covariance.diagonal() + scale**2) / 2
            if np.abs(design @ step).max() < 1e-6:
                break
        self.intercept_, self.coef_ = beta[0], beta[1:]


class SparseDWD(LinearClassifier):
    """Distance-weighted discrimination with an elastic-net penalty (Wang and Zou 2016).

    It minimises mean V(margin) + l1 |b| + l2 b²/2, where V(u) is 1 - u up to u = 1/2 and 1/(4u) beyond.
    DWD has no probabilities of its own: the log-odds are the margin times a fitted factor, which
    leaves the boundary where it is.
    """

    def __init__(self, l1: float = 0.01, l2: float = 0.1) -> None:
        self.l1 = l1
        self.l2 = l2

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        signed = np.asfortranarray(with_intercept(X) * (2 * y - 1)[:, None])
        width = signed.shape[1]
        penalised = np.arange(width) > 0

        def objective(parts: np.ndarray) -> tuple[float, np.ndarray]:
            # As the difference of two non-negative parts, the L1 penalty is smooth within bounds.
            beta = parts[:width] - parts[width:]
            margin = signed @ beta
            beyond = np.maximum(margin, 0.5)
            loss = (0.25 / beyond + beyond - margin).mean()
            slope = signed.T @ (-0.25 / beyond**2) / len(y) + self.l2 * beta * penalised
            penalty = lasso @ parts + self.l2 / 2 * beta[1:] @ beta[1:]
            return loss + penalty, np.concatenate([slope, -slope]) + lasso

        lasso = self.l1 * np.tile(penalised, 2)
        parts = minimize(objective, np.zeros(2 * width), jac=True, bounds=[(0, None)] * (2 * width)).x
        beta = parts[:width] - parts[width:]
        margin = signed @ beta
        factor = minimize_scalar(
            lambda factor: np.log1p(np.exp(np.minimum(-factor * margin, 500))).sum(),
            bounds=(0.01, 10),
            options={"xatol": 0.01},
        )
        self.intercept_, self.coef_, self.factor_ = beta[0], beta[1:], factor.x

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        return self.factor_ * super().log_odds(X)


def regularised_logistic(C: float = 1.0, loss: str = "L2_primal", tol: float = 1e-3) -> LogisticRegression:
    """LIBLINEAR's logistic regression, with `loss` as caret names it: L1, L2_primal or L2_dual."""
    lasso, dual = {"L1": (True, False), "L2_primal": (False, False), "L2_dual": (False, True)}[loss]
    model = LogisticRegression(C=C, dual=dual, tol=tol, solver="liblinear", max_iter=1000)
    if lasso:  # scikit-learn 1.8 replaced `penalty` with `l1_ratio`
        model.set_params(**({"penalty": "l1"} if model.l1_ratio is None else {"l1_ratio": 1.0}))
    return model


def linear_svm(X: np.ndarray, y: np.ndarray, cost: float) -> np.ndarray:
    """The slopes and then the intercept of `LinearSVC(C=cost, class_weight="balanced")`, by Newton's method.

    For many rows and a few hundred dense columns: each step corrects the Hessian by the rows that have
    crossed the margin (Keerthi and DeCoste 2005).
    """
    root_cost = np.sqrt(cost * len(y) / (2 * np.bincount(y)[y]))
    signed = np.column_stack([X, np.ones(len(y))])
    signed *= (root_cost * (2 * y - 1))[:, None]

    def loss(beta: np.ndarray) -> float:
        return beta @ beta / 2 + (np.maximum(root_cost - signed @ beta, 0) ** 2).sum()

    beta, within = np.zeros(signed.shape[1]), np.ones(len(y), bool)
    hessian = np.eye(len(beta)) / 2 + signed.T @ signed
    for _ in range(100):
        step = np.linalg.solve(hessian, (root_cost * within) @ signed) - beta
        before = loss(beta)
        size = next((size for size in 0.5 ** np.arange(20) if loss(beta + size * step) <= before), 0)
        beta += size * step
        now_within = signed @ beta < root_cost
        entered, left = signed[now_within & ~within], signed[within & ~now_within]
        if size == 0 or (size == 1 and len(entered) + len(left) == 0):
            break
        hessian += entered.T @ entered - left.T @ left
        within = now_within
    return beta

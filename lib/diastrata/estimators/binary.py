"""What our two-class estimators share: scikit-learn's interface around a fitted log-odds."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A subclass fits to a 0/1 outcome in `_fit` and gives the log-odds in `log_odds`."""

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        raise NotImplementedError

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        return self.fit_unchecked(rows, labels)

    def fit_unchecked(self, X: np.ndarray, y: np.ndarray) -> Self:
        """For finite floats. scikit-learn's checks take longer than many a fit."""
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise ValueError(f"Only binary classification is supported; got {len(self.classes_)} classes.")
        self._fit(X, (y == self.classes_[1]).astype(np.float64))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.log_odds(validate_data(self, X, dtype=np.float64, reset=False))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        log_odds = self.decision_function(X)
        return expit(np.column_stack([-log_odds, log_odds]))

    def predict(self, X: ArrayLike) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class BoostedClassifier(BinaryClassifier):
    """A model built in steps, so that one fit answers for every smaller `n_estimators` too."""

    n_estimators: int

    def log_odds_after(self, X: np.ndarray, steps: int) -> np.ndarray:
        raise NotImplementedError

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        return self.log_odds_after(X, self.n_estimators)


def with_intercept(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])

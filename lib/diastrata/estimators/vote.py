"""Detection by hard vote: LASSO, then logistic regression, an SVM and a network (Morgan-Benita et al. 2022).

Each member's score is calibrated to a probability, and all three say yes at one threshold. Two of three
say yes exactly when their median probability reaches it, so the median is the vote's own score.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit
from sklearn.kernel_approximation import RBFSampler

from diastrata.estimators import least_squares_network
from diastrata.estimators.catalogue import MODELS
from diastrata.estimators.elastic_net import slopes_at_best_penalty
from diastrata.estimators.linear import linear_svm
from diastrata.estimators.network import logits
from diastrata.stats.predictors import FillAndScale
from diastrata.stats.resampling import cross_validation

VOTERS = ("logistic", "svm", "network")
CONTROLS_PER_CASE = 3  # more add little but time; calibration restores the prevalence
CALIBRATION_FOLDS = 4
NETWORK_ROWS_SEEN = 100_000  # with much less training, the network learns only what logistic regression does
LEAST_SLOPE = 1e-3  # of a member whose scores tell nothing: it gives everyone about the prevalence
Score = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class VoteParameters:
    l1_ratios: Sequence[float]
    selection_folds: int
    svm_cost: float
    svm_gamma: float | None
    exact_svm_rows: int
    fourier_features: int
    hidden_units: int
    sensitivity: float | None
    least_squares_network: bool = False


@dataclass(frozen=True)
class Coefficients:
    """A member as plain weights: layers with their bias in the last row, after any Fourier features."""

    layers: list[np.ndarray]
    frequencies: np.ndarray | None = None
    activation: str = "selu"  # of the hidden layer, or "logistic"

    def __call__(self, X: np.ndarray) -> np.ndarray:
        if self.frequencies is not None:
            X = np.cos(X @ self.frequencies[:-1] + self.frequencies[-1])
        if self.activation == "logistic":
            hidden, output = self.layers
            return expit(X @ hidden[:-1] + hidden[-1]) @ output[:-1, 0] + output[-1, 0]
        return logits(self.layers, self.activation, X)[:, 0]


@dataclass(frozen=True)
class Detector:
    """Takes the `selected` columns of the matrix, unscaled and with their gaps."""

    selected: list[int]
    scaling: FillAndScale
    members: Mapping[str, Score]
    calibration: Mapping[str, Sequence[float]]  # intercept and slope, from a score to log-odds
    thresholds: Mapping[str, float]

    def probabilities(self, X: np.ndarray) -> dict[str, np.ndarray]:
        scaled = self.scaling(X)
        return _calibrated({name: member(scaled) for name, member in self.members.items()}, self.calibration)


def select(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray, parameters: VoteParameters, seed: int
) -> list[int]:
    """The columns that the elastic net keeps at its best penalty; the one nearest to entering, if none."""
    X = FillAndScale.of(X)(X)
    tests = [fold.test for fold in cross_validation(y, parameters.selection_folds, seed, groups=groups)]
    kept = np.flatnonzero(np.abs(slopes_at_best_penalty(X, y, tests, parameters.l1_ratios)) > 1e-10)
    return kept.tolist() or [int(np.abs(X.T @ y).argmax())]


def fit(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    selected: list[int],
    parameters: VoteParameters,
    seed: int,
    members: Sequence[str] = VOTERS,
) -> Detector:
    """Calibration and thresholds come from each row's score under members fitted without it."""
    scaling = FillAndScale.of(X[:, selected])
    X = scaling(X[:, selected])
    in_sample = case_control(y, CONTROLS_PER_CASE, seed)
    exact = in_sample.sum() <= parameters.exact_svm_rows

    def fitted(rows: np.ndarray) -> dict[str, Score]:
        rows = rows[in_sample[rows]]
        return {name: _member(name, X[rows], y[rows], parameters, exact, seed) for name in members}

    scores = {name: np.empty(len(y)) for name in members}
    for fold in cross_validation(y, CALIBRATION_FOLDS, seed, groups=groups):
        for name, member in fitted(fold.train).items():
            scores[name][fold.test] = member(X[fold.test])
    calibration = {name: calibration_line(score, y) for name, score in scores.items()}
    thresholds = {
        name: 0.5
        if parameters.sensitivity is None
        else float(np.quantile(p[y == 1], 1 - parameters.sensitivity, method="lower"))
        for name, p in _calibrated(scores, calibration).items()
    }
    thresholds |= dict.fromkeys(VOTERS, thresholds["vote"])
    return Detector(selected, scaling, fitted(np.arange(len(y))), calibration, thresholds)


def calibration_line(score: np.ndarray, y: np.ndarray) -> list[float]:
    """The intercept and slope that take a member's score to log-odds.

    A few extreme scores would flatten the line or turn it over, so the outer hundredths are pulled in. The
    slope is positive, so calibration never reverses the member's ranking.
    """
    score = np.clip(score, *np.quantile(score, [0.01, 0.99]))
    slope, intercept = logistic(score[:, None], y, "bglm")[:, 0]
    if slope < LEAST_SLOPE:
        slope, intercept = LEAST_SLOPE, logit(y.mean()) - LEAST_SLOPE * score.mean()
    return [float(intercept), float(slope)]


def case_control(y: np.ndarray, ratio: int, seed: int) -> np.ndarray:
    """A mask of the smaller class, and of at most `ratio` times as many from the larger."""
    larger = np.flatnonzero(y == np.bincount(y).argmax())
    kept = np.ones(len(y), bool)
    kept[np.random.default_rng(seed).permutation(larger)[ratio * (len(y) - len(larger)) :]] = False
    return kept


def _calibrated(
    scores: Mapping[str, np.ndarray], lines: Mapping[str, Sequence[float]]
) -> dict[str, np.ndarray]:
    p = {name: expit(lines[name][0] + lines[name][1] * score) for name, score in scores.items()}
    return p | {"vote": np.median([p[name] for name in VOTERS], axis=0)}


def _member(
    name: str, X: np.ndarray, y: np.ndarray, parameters: VoteParameters, exact: bool, seed: int
) -> Score:
    if name == "logistic":
        return Coefficients([logistic(X, y, "glm")])
    if name == "svm":
        return _svm(X, y, parameters, exact, seed)
    if name == "network" and parameters.least_squares_network:
        layers = least_squares_network.fit_layers(X, y, parameters.hidden_units, seed)
        return Coefficients(layers, activation="logistic")
    if name == "network":
        epochs = int(np.clip(NETWORK_ROWS_SEEN // len(y), 5, 50))
        network = MODELS["snnn"].build(seed, hidden=(parameters.hidden_units,), epochs=epochs, alpha=0.1)
        hidden, output = network.fit(X, y).layers_
        return Coefficients([hidden, output[:, [1]] - output[:, [0]]])
    trees = MODELS[name].build(seed, max_depth=2, n_estimators=120, learning_rate=0.1).fit(X, y)
    return lambda rows: trees.predict(rows, output_margin=True)


def logistic(X: np.ndarray, y: np.ndarray, name: str) -> np.ndarray:
    """The slopes and then the intercept, as a column."""
    model = MODELS[name].build(0).fit(X, y)
    return np.append(model.coef_, model.intercept_)[:, None]


def _svm(X: np.ndarray, y: np.ndarray, parameters: VoteParameters, exact: bool, seed: int) -> Score:
    """Classes are weighted to balance: otherwise it calls everyone a control, and ranks nobody."""
    gamma = parameters.svm_gamma or 0.25 / X.shape[1]
    if exact:
        svm = MODELS["svm_rbf"].build(seed, gamma=gamma, C=parameters.svm_cost, class_weight="balanced")
        return svm.fit(X, y).decision_function
    fourier = RBFSampler(gamma=gamma, n_components=parameters.fourier_features, random_state=seed).fit(X)
    layer = linear_svm(fourier.transform(X), y, parameters.svm_cost)[:, None]
    layer[:-1] *= np.sqrt(2 / parameters.fourier_features)
    return Coefficients([layer], np.vstack([fourier.random_weights_, fourier.random_offset_]))

"""Small dense networks, trained by Adam in one compiled loop: the MLP and the self-normalising network.

At these sizes a library spends its time between matrix products, not in them. Here a batch is held one unit a
row in float32, so that each loop over it is a few vector instructions, and repeated rows are weights.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from diastrata.estimators.lanes import aligned_zeros, if_positive, larger, of_width, store, summed

BATCH = 64
load, repeated = of_width(BATCH)
FEWEST_STEPS = 150
F = np.float32
SELU_SCALE, SELU_FLOOR = F(1.0507010), F(1.7580993)  # Klambauer et al. 2017: lambda, and lambda x alpha


class Network(ClassifierMixin, BaseEstimator):
    """A softmax classifier with `relu` or `selu` hidden layers.

    The learning rate falls in a straight line from `rate` to zero. `alpha` is the L2 penalty, as in
    scikit-learn's MLPClassifier. Small tables get more than `epochs` passes, to reach FEWEST_STEPS.
    """

    def __init__(
        self,
        hidden: tuple[int, ...] = (32,),
        activation: str = "relu",
        epochs: int = 20,
        rate: float = 0.03,
        alpha: float = 1e-4,
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.epochs = epochs
        self.rate = rate
        self.alpha = alpha
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "Network":
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.layers_ = self.train(X, labels, np.ones(len(X)), len(self.classes_))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return softmax(logits(self.layers_, self.activation, validate_data(self, X, reset=False)), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def train(
        self, points: np.ndarray, labels: np.ndarray, counts: np.ndarray, classes: int
    ) -> list[np.ndarray]:
        """Each layer's weights, an input a row and the bias last, without scikit-learn's checks."""
        random = np.random.default_rng(self.random_state)
        rows = random.permutation(np.flatnonzero(counts))
        widths = [points.shape[1], *self.hidden, classes]
        flat = random.standard_normal(sum((a + 1) * b for a, b in pairwise(widths))).astype(F)
        layers, start = [], 0
        for inputs, units in pairwise(widths):
            layers.append(flat[start : start + (inputs + 1) * units].reshape(-1, units))
            layers[-1] *= inputs**-0.5  # LeCun's normal start, which self-normalisation needs
            start += layers[-1].size
        steps = max(FEWEST_STEPS, self.epochs * len(rows) // BATCH)
        columns, truth, weights, centre, spread = _standardised(
            np.ascontiguousarray(points, float), labels.astype(np.int64), counts.astype(float), rows
        )
        selu = {"relu": False, "selu": True}[self.activation]
        penalty = F(self.alpha / 200)  # scikit-learn divides it by its batch of 200
        starts = _batch_starts(len(rows), steps, random)
        _adam(columns, truth, weights, starts, np.array(widths), flat, selu, F(self.rate), penalty)
        layers[0][:-1] /= spread[:, None]  # the standardisation becomes part of the first layer
        layers[0][-1] -= centre @ layers[0][:-1]
        return layers


def logits(layers: list[np.ndarray], activation: str, points: np.ndarray) -> np.ndarray:
    values = layers[0][:-1].T @ points.T + layers[0][-1:].T  # a unit a row, which makes NumPy's loops long
    for layer in layers[1:]:
        active = np.maximum(values, 0)
        if activation == "selu":
            active = SELU_SCALE * active + SELU_FLOOR * (np.exp(values - active) - 1)
        values = layer[:-1].T @ active + layer[-1:].T
    return values.T


@njit(cache=True, fastmath=True)
def _standardised(points: np.ndarray, labels: np.ndarray, counts: np.ndarray, rows: np.ndarray) -> tuple:
    """These rows' z-scores (an input a row), labels and weights, and each input's mean and SD.

    The first BATCH rows come again at the end, so that a batch may start at any row.
    """
    n, inputs, total = len(rows), points.shape[1], 0.0
    centre, spread = np.zeros(inputs, F), np.zeros(inputs, F)
    columns = np.empty((inputs, n + BATCH), F)
    truth, weights = np.empty(n + BATCH, F), np.empty(n + BATCH, F)
    for row in rows:
        total += counts[row]
    for i in range(n + BATCH):
        row = rows[i if i < n else i % n]
        truth[i], weights[i] = labels[row], counts[row] * n / (total * BATCH)
        for j in range(inputs):
            columns[j, i] = points[row, j]
    for j in range(inputs):
        centre[j], spread[j] = columns[j].mean(), max(columns[j].std(), 1e-6)
        for i in range(n + BATCH):
            columns[j, i] = (columns[j, i] - centre[j]) / spread[j]
    return columns, truth, weights, centre, spread


def _batch_starts(rows: int, steps: int, random: np.random.Generator) -> np.ndarray:
    """Each pass cuts the shuffled rows at a new offset and takes the batches in a new order."""
    batches = -(-rows // BATCH)
    passes = -(-steps // batches)
    order = random.permuted(np.arange(passes * batches).reshape(passes, -1) % batches, axis=1)
    return ((order * BATCH + random.integers(rows, size=(passes, 1))) % rows).ravel()[:steps]


@njit(cache=True, fastmath=True, error_model="numpy")
def _adam(
    columns: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    widths: np.ndarray,
    flat: np.ndarray,
    selu: bool,
    rate: np.float32,
    penalty: np.float32,
) -> None:
    """Layers share one matrix and are found by their first rows: an array for each costs more than its arithmetic."""
    depth, classes = len(widths) - 1, widths[-1]
    # A layer's values have a row of ones after its units, for the next layer's bias.
    row_of, weight_of = np.zeros(depth + 2, np.int64), np.zeros(depth + 1, np.int64)
    for layer in range(depth + 1):
        row_of[layer + 1] = row_of[layer] + widths[layer] + 1
        if layer < depth:
            weight_of[layer + 1] = weight_of[layer] + (widths[layer] + 1) * widths[layer + 1]
    values, errors = aligned_zeros(row_of[-1] * BATCH), aligned_zeros(row_of[-1] * BATCH)
    values[:] = 1
    gradient, mean, square = np.zeros_like(flat), np.zeros_like(flat), np.zeros_like(flat)
    fast_decay = slow_decay = 1.0  # how much of Adam's two moments is still their start of zero
    for step, start in enumerate(starts):
        for unit in range(widths[0]):
            store(values, unit * BATCH, load(columns, unit * columns.shape[1] + start))
        for layer in range(depth):
            inputs, units = widths[layer] + 1, widths[layer + 1]
            for unit in range(units):
                total = _weighted(flat, weight_of[layer] + unit, units, values, row_of[layer], inputs)
                if layer < depth - 1:
                    total = _activated(total, selu)
                store(values, (row_of[layer + 1] + unit) * BATCH, total)
        _softmax_errors(values, errors, row_of[depth], classes, load(labels, start), load(weights, start))
        for layer in range(depth - 1, -1, -1):
            inputs, units = widths[layer], widths[layer + 1]
            for source in range(inputs + 1):
                value, at = load(values, (row_of[layer] + source) * BATCH), weight_of[layer] + source * units
                for unit in range(units):
                    error = load(errors, (row_of[layer + 1] + unit) * BATCH)
                    gradient[np.uint64(at + unit)] = summed(value * error)
                if layer and source < inputs:
                    error = _weighted(flat, at, 1, errors, row_of[layer + 1], units)
                    store(errors, (row_of[layer] + source) * BATCH, error * _slope(value, selu))
        fast_decay, slow_decay = 0.9 * fast_decay, 0.99 * slow_decay
        unbias = np.sqrt(1 - slow_decay) / (1 - fast_decay)
        size = F(rate * (1 - step / len(starts)) * unbias)
        for i in range(len(flat)):
            # The offset keeps an idle unit's moments from decaying into slow subnormal numbers.
            slope = gradient[i] + penalty * flat[i] + F(1e-15)
            mean[i] += F(0.1) * (slope - mean[i])
            square[i] += F(0.01) * (slope * slope - square[i])
            flat[i] -= size * mean[i] / (np.sqrt(square[i]) + F(1e-6))


@njit(inline="always")
def _weighted(weights: np.ndarray, at: int, stride: int, rows: np.ndarray, first: int, count: int) -> Any:
    """The sum of `count` rows from the `first`, each times one of the weights, which lie `stride` apart."""
    total = repeated(0)
    for n in range(count):
        total = total + weights[np.uint64(at + n * stride)] * load(rows, (first + n) * BATCH)
    return total


@njit(inline="always")
def _softmax_errors(
    scores: np.ndarray, errors: np.ndarray, first: int, classes: int, labels: Any, weights: Any
) -> None:
    top, total = repeated(-1e30), repeated(0)
    for row in range(first, first + classes):
        top = larger(top, load(scores, row * BATCH))
    for row in range(first, first + classes):
        odds = _exp(load(scores, row * BATCH) - top)
        store(errors, row * BATCH, odds)
        total = total + odds
    scale = weights / total
    for label in range(classes):
        distance, at = labels - label, (first + label) * BATCH
        store(errors, at, load(errors, at) * scale - if_positive(distance * distance, 0, weights))


@njit(inline="always")
def _exp(x: Any) -> Any:
    """For x <= 0, within 0.1% above -20: libm's exp takes one number at a time."""
    x = larger(x, -20) * (1 / 32)
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(5):
        y = y * y
    return y


@njit(inline="always")
def _activated(x: Any, selu: bool) -> Any:
    return if_positive(x, SELU_SCALE * x, SELU_FLOOR * (_exp(x) - 1)) if selu else larger(x, 0)


@njit(inline="always")
def _slope(activated: Any, selu: bool) -> Any:
    if selu:
        return if_positive(activated, SELU_SCALE, activated + SELU_FLOOR)
    return if_positive(activated, 1, 0)

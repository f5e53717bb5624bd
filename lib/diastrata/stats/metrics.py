"""Measures of a classifier, and their summary over resamples. Classes are numbered from 0."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

KEYS = ["dataset", "features", "model", "validation"]  # whose estimate a row of `metrics` is
Interval = Literal["percentile", "folds"]
Estimate = tuple[float, float, float]  # with the ends of its 95% interval
Z = 1.959964
CELLS = ("true_negatives", "false_positives", "false_negatives", "true_positives")  # of a 2 x 2 matrix
# fmt: off
SHARES = ("accuracy", "accuracy_when_decided", "auroc", "c_index", "coverage", "f1", "f1_weighted", "precision",
          "sensitivity", "specificity", "undecidable")
# fmt: on
# The values that a metric can take. Any other, such as a difference, has no limits.
RANGES = dict.fromkeys(SHARES, (0.0, 1.0)) | {
    "kappa": (-1, 1),
    "log_loss": (0, np.inf),
    "set_size": (1, np.inf),
}


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts, with the truth in rows."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def by_class(matrix: np.ndarray) -> dict[str, np.ndarray]:
    """Each class against the rest, from one confusion matrix or a stack of them. Undefined is NaN."""
    hits = np.diagonal(matrix, axis1=-2, axis2=-1)
    actual, called = matrix.sum(-1), matrix.sum(-2)
    others = actual.sum(-1, keepdims=True) - actual
    with np.errstate(invalid="ignore"):
        return {
            "precision": hits / called,
            "sensitivity": hits / actual,
            "specificity": (others - called + hits) / others,
            "f1": 2 * hits / (actual + called),
        }


def overall(matrix: np.ndarray) -> dict[str, np.ndarray]:
    actual = matrix.sum(-1)
    total = actual.sum(-1)
    return {
        "accuracy": np.trace(matrix, axis1=-2, axis2=-1) / total,
        "f1_weighted": np.nansum(by_class(matrix)["f1"] * actual, axis=-1) / total,
    }


def auroc(positive: np.ndarray, score: np.ndarray) -> float:
    """The Mann-Whitney statistic; NaN if either group is empty."""
    cases, controls = score[positive.astype(bool)], np.sort(score[~positive.astype(bool)])
    if not len(cases) or not len(controls):
        return np.nan
    below = np.searchsorted(controls, cases, "left") + np.searchsorted(controls, cases, "right")
    return float(below.sum() / (2 * len(cases) * len(controls)))


def delong(positive: np.ndarray, score: np.ndarray, other_score: np.ndarray | None = None) -> Estimate:
    """AUROC with DeLong's interval; given another score for the same people, the gain over it."""
    is_case = positive.astype(bool)

    def placements(score: np.ndarray) -> np.ndarray:
        """For each person, the share of the other class that they are in the right order with."""
        shares = np.empty(len(score))
        for group, signed in ((is_case, score), (~is_case, -score)):
            others = np.sort(signed[~group])
            below = sum(np.searchsorted(others, signed[group], side) for side in ("left", "right"))
            shares[group] = below / (2 * len(others))
        return shares

    if min(is_case.sum(), (~is_case).sum()) < 2:
        return np.nan, np.nan, np.nan
    shares = placements(score) - (0 if other_score is None else placements(other_score))
    area = shares[is_case].mean()
    margin = Z * np.sqrt(sum(shares[group].var(ddof=1) / group.sum() for group in (is_case, ~is_case)))
    return area, max(area - margin, 0 if other_score is None else -1), min(area + margin, 1)


def wilson(hits: int, total: int) -> Estimate:
    if not total:
        return np.nan, np.nan, np.nan
    centre, margin = hits + Z**2 / 2, Z * np.sqrt(hits * (total - hits) / total + Z**2 / 4)
    return hits / total, (centre - margin) / (total + Z**2), (centre + margin) / (total + Z**2)


def mean_with_interval(values: np.ndarray) -> Estimate:
    margin = Z * values.std(ddof=1) / np.sqrt(len(values))
    return values.mean(), values.mean() - margin, values.mean() + margin


def screening(matrix: np.ndarray) -> dict[str, Estimate]:
    """Morgan-Benita et al.'s eight measures of one 2 x 2 matrix, with Wilson's intervals."""
    tn, fp, fn, tp = matrix.ravel().tolist()
    jaccard, lower, upper = wilson(tp, tp + fp + fn)  # F1 is no proportion, but rises with this one
    return {
        "sensitivity": wilson(tp, tp + fn),
        "specificity": wilson(tn, tn + fp),
        "precision": wilson(tp, tp + fp),
        "negative_predictive_value": wilson(tn, tn + fn),
        "false_positive_rate": wilson(fp, tn + fp),
        "false_negative_rate": wilson(fn, tp + fn),
        "accuracy": wilson(tp + tn, tp + tn + fp + fn),
        "f1": (2 * jaccard / (1 + jaccard), 2 * lower / (1 + lower), 2 * upper / (1 + upper)),
    }


def log_losses(p_of_truth: np.ndarray) -> np.ndarray:
    """Each person's log loss, from the probability given to their true class, with caret's floor."""
    return -np.log(np.maximum(p_of_truth, 1e-15))


def binary(truth: np.ndarray, p: np.ndarray) -> dict[str, float]:
    """Howlader et al.'s six measures of probabilities of class 1, which is called above one half."""
    matrix = confusion(truth, p > 0.5, 2)
    accuracy, chance = matrix.trace() / len(p), matrix.sum(0) @ matrix.sum(1) / len(p) ** 2
    specificity, sensitivity = by_class(matrix)["sensitivity"]
    return {
        "accuracy": accuracy,
        "kappa": (accuracy - chance) / (1 - chance) if chance < 1 else np.nan,
        "auroc": auroc(truth, p),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "log_loss": log_losses(np.where(truth, p, 1 - p)).mean(),
    }


FALSE_POSITIVE_RATES = np.linspace(0, 1, 51) ** 2  # finer near zero, where good curves bend


def roc_curve(positive: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Sensitivity at each of FALSE_POSITIVE_RATES: curves on one grid can be averaged and name nobody."""
    order = np.argsort(-score, kind="stable")
    ends = np.flatnonzero(np.r_[np.diff(score[order]) != 0, True])  # of each run of tied scores
    found = np.r_[0, np.cumsum(positive.astype(bool)[order])[ends]]
    false_alarms = np.r_[0, ends + 1] - found
    return np.interp(FALSE_POSITIVE_RATES, false_alarms / false_alarms[-1], found / found[-1])


def measures(
    matrix: np.ndarray, names: Sequence[str], aurocs: np.ndarray | None = None
) -> Iterator[dict[str, Any]]:
    """Rows of `metric`, `subgroup` and `value`; for a stack of matrices, each value is an array."""
    whole, each = overall(matrix), by_class(matrix)
    if aurocs is not None:
        whole["auroc"], each["auroc"] = aurocs.mean(-1), aurocs
    for metric, value in whole.items():
        yield {"metric": metric, "subgroup": None, "value": value}
    for metric, values in each.items():
        for number, name in enumerate(names):
            yield {"metric": metric, "subgroup": name, "value": values[..., number][()]}


def fold_standard_error(values: np.ndarray, folds: int) -> float:
    """Of the mean over (repeated) k-fold cross-validation, allowing for the overlap of training sets."""
    return values.std(ddof=1) * np.sqrt(1 / len(values) + 1 / (folds - 1))


def estimate(values: np.ndarray, metric: str, interval: Interval, folds: int = 10) -> dict[str, float]:
    """The mean over resamples with a 95% interval; undefined values are left out.

    `percentile` suits bootstraps. `folds` is Nadeau and Bengio's t interval for (repeated) k-fold
    cross-validation, widened because training sets overlap, and kept within the metric's range.
    """
    values = values[~np.isnan(values)]
    mean = values.mean() if len(values) else np.nan
    if len(values) < 2:
        lower = upper = np.nan
    elif interval == "percentile":
        lower, upper = np.percentile(values, [2.5, 97.5])
    else:
        margin = special.stdtrit(len(values) - 1, 0.975) * fold_standard_error(values, folds)
        lower, upper = np.clip([mean - margin, mean + margin], *RANGES.get(metric, (-np.inf, np.inf)))
    return {"estimate": mean, "lower": lower, "upper": upper, "resamples": len(values)}


def summarise(rows: pd.DataFrame, by: Sequence[str], interval: Interval, folds: int = 10) -> pd.DataFrame:
    """One estimate for each group, `metric` and `subgroup`, from each resample's `value`."""
    keys = [*by, "metric", "subgroup"]
    groups = rows.dropna(subset="metric").groupby(keys, dropna=False, sort=False)["value"]
    return pd.DataFrame(
        dict(zip(keys, key, strict=True)) | estimate(values.to_numpy(float), key[-2], interval, folds)
        for key, values in groups
    )

"""How sure a subtype is: "undecidable", class-conditional conformal sets, and calibration error."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from diastrata.clinical import homa2
from diastrata.clinical.measured import HORMONES, hide, numbers
from diastrata.clinical.subtypes import SUBTYPES
from diastrata.parallel import on_threads

UNDECIDABLE = "undecidable"
THRESHOLD = 0.6  # Tanabe et al. 2024
# What a row can lack. Each combination has conformal floors of its own, since each is differently uncertain.
PARTS = ("sex", "age_at_diagnosis", "bmi", "hba1c", "glucose", "hormone")


def decide(
    probabilities: np.ndarray, threshold: float = THRESHOLD, names: Sequence[str] = SUBTYPES
) -> np.ndarray:
    """The likeliest subtype's name, or "undecidable" if its probability is under the threshold."""
    likeliest = np.where(probabilities.max(axis=1) >= threshold, probabilities.argmax(axis=1), len(names))
    return np.array([*names, UNDECIDABLE], dtype=object)[likeliest]


def calibration_error(probabilities: np.ndarray, truth: np.ndarray, bins: int = 10) -> float:
    """The gap between the likeliest subtype's probability and its accuracy, over equal-width bins."""
    confidence = probabilities.max(axis=1)
    gap = confidence - (probabilities.argmax(axis=1) == truth)
    return float(np.abs(np.bincount(confidence_bins(confidence, bins), gap)).sum() / len(truth))


def confidence_bins(confidence: np.ndarray, bins: int = 10) -> np.ndarray:
    return np.minimum(confidence * bins, bins - 1).astype(int)


def conformal_floors(probabilities: np.ndarray, truth: np.ndarray, coverage: float) -> np.ndarray:
    """For each subtype, the probability that `coverage` of its new members will reach.

    The probabilities must come from models that did not see these people. Too few members give a floor of 0.
    """
    floors = np.zeros(probabilities.shape[1])
    for subtype in range(len(floors)):
        own = np.sort(probabilities[truth == subtype, subtype])
        rank = int((len(own) + 1) * (1 - coverage) + 1e-9)
        floors[subtype] = own[rank - 1] if rank else 0
    return floors


def cautious_floors(probabilities: np.ndarray, labellings: np.ndarray, coverage: float) -> np.ndarray:
    """Conformal floors that hold under each row of `labellings`, and are at most 1 - `coverage`.

    Coverage is an average over people. A set without a subtype that is likelier than that could meet it, and
    still be wrong too often for this person.
    """
    floors = [conformal_floors(probabilities, truth, coverage) for truth in labellings]
    return np.minimum(np.min(floors, axis=0), 1 - coverage)


def conformal_sets(probabilities: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Whether each subtype is in each row's set. The likeliest always is, so no set is empty."""
    return (probabilities >= floors - 1e-9) | (probabilities == probabilities.max(axis=1, keepdims=True))


def with_runner_up(sets: np.ndarray, probabilities: np.ndarray, undecidable: np.ndarray) -> np.ndarray:
    """The sets, with the next likeliest subtype beside an undecidable person's only one.

    If no other subtype has any probability, nothing ranks them, and all of them join.
    """
    rows = undecidable & (sets.sum(axis=1) == 1)
    widened = sets.copy()
    widened[rows] = probabilities[rows] >= np.sort(probabilities[rows], axis=1)[:, -2:-1]
    return widened


def lacking(people: pd.DataFrame, hormone: homa2.Hormone) -> np.ndarray:
    """Which of PARTS each row lacks. With HOMA2 in hand, neither glucose nor the hormone is needed."""
    gaps = np.isnan(numbers(people, [*PARTS[:-1], hormone]))
    gaps[:, -2:] &= np.isnan(numbers(people, homa2.COLUMNS[hormone])).any(axis=1, keepdims=True)
    return gaps


def floors_by_pattern(
    predict: Callable[[pd.DataFrame], np.ndarray],
    people: pd.DataFrame,
    labellings: np.ndarray,
    hormone: homa2.Hormone,
    coverage: float,
) -> np.ndarray:
    """`cautious_floors`, indexed by whether each of PARTS is lacking and then by subtype.

    Each is the lower of two, with and without the optional variables, so it holds whichever a clinic has.
    """
    behind = {part: [part] for part in PARTS} | {
        "bmi": ["bmi", "weight"],
        "glucose": ["glucose", *(name for each in HORMONES for name in homa2.COLUMNS[each])],
        "hormone": [hormone, *homa2.COLUMNS[hormone]],
    }
    bare = people[["age", *PARTS[:-1], hormone, *homa2.COLUMNS[hormone]]]

    def floors_of(pattern: tuple[int, ...]) -> np.ndarray:
        hidden = [name for part, gone in zip(PARTS, pattern, strict=True) if gone for name in behind[part]]
        if {"hba1c", "glucose"} <= set(hidden):  # such a row is not scored
            return np.zeros(len(SUBTYPES))
        both = [
            cautious_floors(predict(hide(known, hidden)), labellings, coverage) for known in (people, bare)
        ]
        return np.min(both, axis=0)

    floors = on_threads(partial(floors_of, pattern) for pattern in product((0, 1), repeat=len(PARTS)))
    return np.reshape(list(floors), (*[2] * len(PARTS), len(SUBTYPES)))

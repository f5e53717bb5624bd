"""The one resampling engine: bootstraps, cross-validation, permutations and multiple imputation.

A plan lists resamples of data that stays where it is. A study joins a plan to what is fitted on each
resample. `evaluate` cuts studies into batches and hands them to a fan-out. A resample depends only on the
seed and its own number, so results do not depend on where or in what order the batches run.
"""

import re
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

Row = Mapping[str, Any]
Task = Callable[[], pd.DataFrame]
FanOut = Callable[[Sequence[Task]], list[pd.DataFrame]]
QUOTED = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\[.*|\{.*|(?<![\w.])-?\d[\w.,+-]*""")


@dataclass(frozen=True)
class Resample:
    number: int
    counts: np.ndarray  # how many times each row is in the training data
    seed: int

    @property
    def train(self) -> np.ndarray:
        """Row numbers to fit on, with their repeats."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def test(self) -> np.ndarray:
        """Row numbers left out: the out-of-bag rows, or the fold."""
        return np.flatnonzero(self.counts == 0)


@dataclass(frozen=True)
class Plan:
    size: int
    seed: int
    counts: Callable[[int, np.random.Generator], np.ndarray]

    def __getitem__(self, number: int) -> Resample:
        random = np.random.default_rng([self.seed, number])
        return Resample(number, self.counts(number, random), int(random.integers(2**31)))

    def __iter__(self) -> Iterator[Resample]:
        return (self[number] for number in range(self.size))


def bootstrap(rows: int, times: int, seed: int) -> Plan:
    return Plan(times, seed, lambda _, random: np.bincount(random.integers(rows, size=rows), minlength=rows))


def draws(times: int, seed: int) -> Plan:
    """Only a fresh seed each time: permutations, null data sets, imputations, restarts."""
    return Plan(times, seed, lambda _number, _random: np.ones(0, dtype=np.int64))


def leave_out(test: np.ndarray, seed: int) -> Plan:
    """One split, whose test rows are those marked true."""
    return Plan(1, seed, lambda _number, _random: np.where(test, 0, 1))


def given_folds(folds: np.ndarray, seed: int) -> Plan:
    """Leave out each fold in turn. `folds` numbers each row's fold from 0; a 2-D array has one row a repeat."""
    repeats = np.atleast_2d(folds)
    k = int(repeats.max()) + 1
    return Plan(len(repeats) * k, seed, lambda n, _: (repeats[n // k] != n % k).astype(np.int64))


def cross_validation(
    labels: np.ndarray, folds: int, seed: int, repeats: int = 1, groups: np.ndarray | None = None
) -> Plan:
    """Stratified k-fold. Rows of one group stay together, in the stratum of the group's first row."""
    _, first, group = np.unique(
        np.arange(len(labels)) if groups is None else groups, return_index=True, return_inverse=True
    )
    strata = np.unique(labels, return_inverse=True)[1][first]
    random = np.random.default_rng(seed)
    dealt = [np.argsort(np.lexsort((random.random(len(first)), strata))) % folds for _ in range(repeats)]
    return given_folds(np.array(dealt)[:, group], seed)


@dataclass(frozen=True)
class Study:
    """`fit` gives the rows of one resample; `key` adds columns that say whose rows they are.

    If `setup` is given, it runs once in each batch and `fit` gets its result as a first argument. Size
    `batch` so that a batch takes a second or more: a Spark task costs about a tenth of one.
    With `together`, `fit` takes a list of the batch's resamples, and each row that it gives names its `resample`.
    """

    key: Row
    plan: Plan
    fit: Callable[..., Iterable[Row]]
    batch: int = 10
    setup: Callable[[], Any] | None = None
    together: bool = False


def serial(tasks: Sequence[Task]) -> list[pd.DataFrame]:
    """The fan-out that runs everything here."""
    return [task() for task in tasks]


def evaluate(studies: Iterable[Study], fan_out: FanOut = serial) -> pd.DataFrame:
    """Every study's rows, with `resample`, and `error`: null, or why a fit failed.

    A fit that fails leaves one row, so that it can be counted.
    """
    tasks = [
        partial(_batch, study, range(start, min(start + study.batch, study.plan.size)))
        for study in studies
        for start in range(0, study.plan.size, study.batch)
    ]
    return pd.concat(fan_out(tasks), ignore_index=True).drop(columns="traceback", errors="ignore")


def _batch(study: Study, numbers: range) -> pd.DataFrame:
    fit = partial(study.fit, study.setup()) if study.setup else study.fit

    def rows(numbers: range) -> list[Row]:
        """Where several are fitted together and fail, each half is tried, until the cause is alone."""
        whose = {**study.key, "resample": numbers[0], "error": None}
        try:
            resamples = [study.plan[number] for number in numbers]
            return [whose | dict(row) for row in fit(resamples if study.together else resamples[0])]
        except (ArithmeticError, RuntimeError, ValueError) as error:
            if half := len(numbers) // 2:
                return rows(numbers[:half]) + rows(numbers[half:])
            return [whose | _failure(error)]

    groups = [numbers] if study.together else [range(number, number + 1) for number in numbers]
    return pd.DataFrame([row for group in groups for row in rows(group)])


def _failure(error: Exception) -> dict[str, str]:
    """The cause and where it arose. A message may quote a patient's values, so quotes and numbers are left out."""
    frames = traceback.extract_tb(error.__traceback__)
    message = QUOTED.sub("...", str(error).partition("\n")[0])
    cause = f"{type(error).__name__} in {frames[-1].name}: {message[:200]}"
    return {"error": cause, "traceback": "".join(frames.format()) + cause}

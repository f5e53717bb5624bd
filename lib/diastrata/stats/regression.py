"""What the regression models share: a sampling design, Newton's method and a fit's result. And logistic regression."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MAX_STEPS = 40


class NotEstimable(ValueError):
    """The likelihood has no finite maximum."""


@dataclass(frozen=True)
class Design:
    """How people were sampled: a stratified sample of clusters, as R's `svydesign` describes it.

    Attributes:
        weight: each person's sampling weight.
        unit: each person's primary sampling unit, numbered from 0.
        stratum: each unit's stratum, numbered from 0. It lists the units of the whole sample, because one with
            nobody from a subgroup still adds to that subgroup's variance.

    Example:
        >>> design = Design.of([1.0, 2.0, 1.0, 3.0], stratum=["a", "a", "b", "b"], psu=[1, 2, 1, 2])
        >>> design.degrees_of_freedom
        2.0
    """

    weight: np.ndarray
    unit: np.ndarray
    stratum: np.ndarray

    @classmethod
    def of(cls, weight: ArrayLike, stratum: ArrayLike, psu: ArrayLike) -> "Design":
        """From each person's weight and labels. A unit's label need only be unique within its stratum."""
        strata, psus = (pd.factorize(np.asarray(labels))[0] for labels in (stratum, psu))
        units, unit = np.unique(np.column_stack([strata, psus]), axis=0, return_inverse=True)
        return cls(np.asarray(weight, float), unit.ravel(), units[:, 0])

    @classmethod
    def clustered(cls, cluster: ArrayLike) -> "Design":
        """Equal weights and the plain sandwich over clusters, as `coxph(cluster = )` gives it."""
        return cls.of(np.ones(np.shape(cluster)), cluster, cluster)

    def __getitem__(self, rows: np.ndarray) -> "Design":
        return Design(self.weight[rows], self.unit[rows], self.stratum)

    @property
    def degrees_of_freedom(self) -> float:
        """The units that hold these people less their strata; infinite where there are no strata."""
        units = np.flatnonzero(np.bincount(self.unit))
        return float(len(units) - len(np.unique(self.stratum[units]))) or np.inf

    def covariance(self, influence: np.ndarray) -> np.ndarray:
        """Of estimates, from each person's weighted influence on each, by Taylor linearisation.

        A stratum of one unit is centred on the mean, as by R's `survey.lonely.psu = "adjust"`.
        """
        totals = sums_by(self.unit, influence, len(self.stratum))
        sizes = np.bincount(self.stratum)
        n = sizes[self.stratum, None]
        centred = totals - (n > 1) * sums_by(self.stratum, totals, len(sizes))[self.stratum] / n
        return centred.T @ (centred * n / np.maximum(n - 1, 1))


def sums_by(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    """Each column's sum in each of the groups, which are numbered from 0."""
    return np.array([np.bincount(group, column, groups) for column in values.T]).T


@dataclass(frozen=True)
class Fit:
    """A regression's log ratios, each indexed by covariate."""

    coefficient: pd.Series
    standard_error: pd.Series
    degrees_of_freedom: float = np.inf
    proportionality_p: pd.Series | None = None  # of a Cox model


class Likelihood(Protocol):
    """A log likelihood and its derivatives at one set of coefficients."""

    coefficients: np.ndarray
    value: float
    score: np.ndarray

    @property
    def information(self) -> np.ndarray: ...


L = TypeVar("L", bound=Likelihood)


def maximise(likelihood: Callable[[np.ndarray], L], size: int) -> L:
    """Newton's method from zero, halving any step that overshoots."""
    fit, damping = likelihood(np.zeros(size)), 1.0
    for _ in range(MAX_STEPS):
        information = fit.information
        if np.linalg.eigvalsh(information)[0] < 1e-7:
            break
        step = np.linalg.solve(information, fit.score)
        if np.abs(step).max() < 1e-8:
            return fit
        with np.errstate(all="ignore"):
            trial = likelihood(fit.coefficients + damping * step)
        improved = trial.value >= fit.value - 1e-10 * abs(fit.value)
        fit, damping = (trial, 1.0) if improved else (fit, damping / 2)
    raise NotEstimable("a group has no events, or the covariates are collinear")


def standardised(covariates: pd.DataFrame) -> tuple[np.ndarray, pd.Series]:
    """The covariates as z-scores, and their SDs."""
    x = np.asfortranarray(covariates.to_numpy(float))
    centred = x - x.mean(axis=0)
    scale = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(x))
    if not scale.all():
        raise NotEstimable("a covariate is the same for everyone")
    return centred / scale, pd.Series(scale, covariates.columns)


def weights_of(design: Design | None, people: int) -> np.ndarray:
    """With a mean of 1."""
    return design.weight / design.weight.mean() if design else np.ones(people)


class _Binomial:
    def __init__(self, x: np.ndarray, y: np.ndarray, weight: np.ndarray, coefficients: np.ndarray) -> None:
        self.x, self.coefficients = x, coefficients
        linear = x @ coefficients
        odds = np.exp(-np.abs(linear))  # of the less likely outcome
        p = np.where(linear > 0, 1, odds) / (1 + odds)
        self.value = weight @ (y * linear - np.maximum(linear, 0) - np.log1p(odds))
        self.residuals, self.variances = weight * (y - p), weight * p * (1 - p)
        self.score = self.residuals @ x

    @cached_property
    def information(self) -> np.ndarray:
        return self.x.T @ (self.variances[:, None] * self.x)


def logistic(covariates: pd.DataFrame, outcome: ArrayLike, design: Design | None = None) -> Fit:
    """Log odds ratios, as R's `glm` gives them or, with a design, `svyglm`.

    Parameters:
        covariates: numbers with no gaps. An intercept is added, and left out of the result.
        outcome: whether each person has the condition.
        design: how the people were sampled, if by a survey.

    Example:
        >>> exposed = pd.DataFrame({"exposed": [0, 0, 0, 1, 1, 1]})
        >>> float(np.exp(logistic(exposed, [0, 0, 1, 0, 1, 1]).coefficient["exposed"]).round(6))
        4.0
    """
    z, scale = standardised(covariates)
    x, y = np.vstack([z.T, np.ones(len(z))]).T, np.asarray(outcome, float)
    weight = weights_of(design, len(x))
    fit = maximise(lambda coefficients: _Binomial(x, y, weight, coefficients), x.shape[1])
    covariance = np.linalg.inv(fit.information)
    if design:
        covariance = design.covariance(fit.residuals[:, None] * x @ covariance)
    return Fit(
        fit.coefficients[:-1] / scale,
        np.sqrt(np.diag(covariance))[:-1] / scale,
        design.degrees_of_freedom if design else np.inf,
    )

"""Cox regression as R's `coxph`, `svycoxph` and `cox.zph` compute it, and Fine-Gray regression as `crr` does.

lifelines and statsmodels leave tied times out of their clustered errors, and follow-up counted in
months is nearly all ties.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from diastrata.stats.regression import Design, Fit, NotEstimable, maximise, standardised, sums_by, weights_of

PAIRS_AT_ONCE = 10_000_000


def _from_here_on(by_time: np.ndarray) -> np.ndarray:
    return by_time[::-1].cumsum(axis=0)[::-1]


def _before(by_time: np.ndarray) -> np.ndarray:
    return by_time.cumsum(axis=0) - by_time


def _rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """As `values[rows]`, but still stored by column, which makes each step after it faster."""
    return values.T.take(rows, axis=1).T


class _RiskSets:
    """Sums over the people at risk at each event, and back over the events that each one faced."""

    def __init__(self, time: ArrayLike, event: ArrayLike, weight: np.ndarray) -> None:
        self.event, self.weight = np.asarray(event, bool), weight[:, None]
        if not self.event.any():
            raise NotEstimable("there are no events")
        times, self.slot = np.unique(np.asarray(time, float), return_inverse=True)
        self.slots = len(times)
        self.events = np.flatnonzero(self.event)
        self.event_slot = self.slot[self.events]
        self.ties = np.bincount(self.event_slot)[self.event_slot, None]
        self.event_weight = self.tied(self.weight[self.event]) / self.ties
        # Efron: by the k-th of d tied events, k/d of each of the d people has left.
        rank = self.event_slot.argsort(kind="stable").argsort()
        self.gone = (rank - np.searchsorted(np.sort(self.event_slot), self.event_slot))[:, None] / self.ties

    def people_by_time(self, of_people: np.ndarray) -> np.ndarray:
        return sums_by(self.slot, of_people, self.slots)

    def events_by_time(self, of_events: np.ndarray) -> np.ndarray:
        return sums_by(self.event_slot, of_events, self.slots)

    def tied(self, of_events: np.ndarray) -> np.ndarray:
        return _rows(self.events_by_time(of_events), self.event_slot)

    def at_risk(self, of_people: np.ndarray) -> np.ndarray:
        later = _from_here_on(self.people_by_time(of_people))
        return _rows(later, self.event_slot) - self.gone * self.tied(_rows(of_people, self.events))

    def faced(self, of_events: np.ndarray) -> np.ndarray:
        sums = self.events_by_time(of_events).cumsum(axis=0)
        if_event = sums - self.events_by_time(self.gone * of_events)
        return _rows(np.hstack([sums.T, if_event.T]).T, self.slot + self.slots * self.event)

    def survival_before(self, ended: np.ndarray) -> np.ndarray:
        """Kaplan-Meier's estimate just before each time, where `ended` marks the events."""
        hazard = self.people_by_time(self.weight * ended[:, None]) / _from_here_on(
            self.people_by_time(self.weight)
        )
        return np.r_[1, np.cumprod(1 - hazard[:-1])][:, None]


class _SubdistributionRiskSets(_RiskSets):
    """After a competing event a person stays at risk, weighted by their chance of still being followed.

    Ties are Breslow's, as in `crr`.
    """

    def __init__(self, time: ArrayLike, event: ArrayLike, competing: ArrayLike, weight: np.ndarray) -> None:
        super().__init__(time, event, weight)
        self.gone = np.zeros_like(self.gone)
        competed = np.asarray(competing, bool) & ~self.event
        self.censored = ~self.event & ~competed
        self.followed = self.survival_before(self.censored)
        self.kept = competed[:, None] / self.followed[self.slot]

    def at_risk(self, of_people: np.ndarray) -> np.ndarray:
        kept = self.followed * _before(self.people_by_time(self.kept * of_people))
        return super().at_risk(of_people) + kept[self.event_slot]

    def faced(self, of_events: np.ndarray) -> np.ndarray:
        by_time = self.followed * self.events_by_time(of_events)
        return super().faced(of_events) + self.kept * (_from_here_on(by_time) - by_time)[self.slot]

    def censoring_residuals(self, fit: "_PartialLikelihood") -> np.ndarray:
        """Each person's influence on the score through the estimated chance of being followed."""
        kept, hazard = self.kept * fit.risk, self.event_weight / fit.total

        def later(of_events: np.ndarray) -> np.ndarray:
            return _from_here_on(self.followed * self.events_by_time(of_events))

        effect = _before(self.people_by_time(kept * fit.x)) * later(hazard)
        effect -= _before(self.people_by_time(kept)) * later(hazard * fit.mean)
        at_risk = _from_here_on(self.people_by_time(self.weight))
        effect /= at_risk
        censored = self.weight * self.censored[:, None]
        expected = (effect * self.people_by_time(censored) / at_risk).cumsum(axis=0)
        return censored * effect[self.slot] - self.weight * expected[self.slot]


class _PartialLikelihood:
    def __init__(self, sets: _RiskSets, x: np.ndarray, coefficients: np.ndarray) -> None:
        self.sets, self.x, self.coefficients = sets, x, coefficients
        linear, own_weight = (x @ coefficients)[:, None], sets.weight * sets.event[:, None]
        self.risk = sets.weight * np.exp(linear)
        self.total = sets.at_risk(self.risk)
        self.mean = sets.at_risk(self.risk * x) / self.total
        self.value = (own_weight.T @ linear - sets.event_weight.T @ np.log(self.total)).item()
        self.score = (own_weight.T @ x - sets.event_weight.T @ self.mean)[0]

    @cached_property
    def information(self) -> np.ndarray:
        return self._information(1.0)

    @cached_property
    def score_residuals(self) -> np.ndarray:
        """Each person's weighted part of the score."""
        return self._score_residuals(1.0)

    def _information(self, clock: np.ndarray | float) -> np.ndarray:
        weight = clock * self.sets.event_weight
        exposure = self.risk * self.sets.faced(weight / self.total)
        return self.x.T @ (exposure * self.x) - self.mean.T @ (weight * self.mean)

    def _score_residuals(self, clock: np.ndarray | float) -> np.ndarray:
        """For the covariates multiplied by each event's `clock`."""
        sets, hazard = self.sets, clock * self.sets.event_weight / self.total
        residuals = self.risk * (sets.faced(hazard * self.mean) - self.x * sets.faced(hazard))
        schoenfeld = _rows(self.x, sets.events) - sets.tied(self.mean) / sets.ties
        residuals[sets.events] += clock * sets.weight[sets.events] * schoenfeld
        return residuals

    def proportionality(self, design: Design | None) -> np.ndarray:
        """P-values of the score test that each coefficient drifts with Kaplan-Meier time."""
        clock = 1 - self.sets.survival_before(self.sets.event)[self.sets.event_slot]
        clock -= clock.mean()
        cross, residuals = self._information(clock), self._score_residuals(clock)
        explained = np.linalg.solve(self.information, cross)
        if design and np.ptp(design.weight):
            variance = design.covariance(residuals - self.score_residuals @ explained)
        else:
            variance = self._information(clock**2) - cross @ explained
        with np.errstate(invalid="ignore", divide="ignore"):  # all events at one time
            return special.chdtrc(1, residuals.sum(axis=0) ** 2 / np.diag(variance))


def _maximised(sets: _RiskSets, x: np.ndarray) -> _PartialLikelihood:
    return maximise(lambda coefficients: _PartialLikelihood(sets, x, coefficients), x.shape[1])


def cox(covariates: pd.DataFrame, time: ArrayLike, event: ArrayLike, design: Design | None = None) -> Fit:
    """Log hazard ratios, with Efron's ties. Where other events compete, they are cause-specific.

    Parameters:
        covariates: numbers with no gaps.
        time: each person's follow-up, in any unit.
        event: whether it ended in the event.
        design: how the people were sampled. It weights the fit, and gives the errors.

    Example:
        >>> treated = pd.DataFrame({"treated": [0, 1, 0, 1]})
        >>> float(cox(treated, [1, 2, 3, 4], [True] * 4).coefficient["treated"].round(3))
        -0.941
    """
    x, scale = standardised(covariates)
    fit = _maximised(_RiskSets(time, event, weights_of(design, len(x))), x)
    covariance = np.linalg.inv(fit.information)
    if design:
        covariance = design.covariance(fit.score_residuals @ covariance)
    return Fit(
        fit.coefficients / scale,
        np.sqrt(np.diag(covariance)) / scale,
        design.degrees_of_freedom if design else np.inf,
        pd.Series(fit.proportionality(design), covariates.columns),
    )


def cox_coefficients(x: np.ndarray, time: ArrayLike, event: ArrayLike) -> np.ndarray:
    """Only the coefficients of an unweighted `cox`, for predicting."""
    z, scale = standardised(pd.DataFrame(x))
    return _maximised(_RiskSets(time, event, np.ones(len(z))), z).coefficients / scale.to_numpy()


def fine_gray(
    covariates: pd.DataFrame,
    time: ArrayLike,
    event: ArrayLike,
    competing: ArrayLike,
    design: Design | None = None,
) -> Fit:
    """Log subdistribution hazard ratios, which compare cumulative incidence (Fine and Gray 1999).

    The parameters are those of `cox`, and `competing`: whether follow-up ended in a competing event.
    """
    x, scale = standardised(covariates)
    sets = _SubdistributionRiskSets(time, event, competing, weights_of(design, len(x)))
    fit = _maximised(sets, x)
    influence = (fit.score_residuals + sets.censoring_residuals(fit)) @ np.linalg.inv(fit.information)
    covariance = design.covariance(influence) if design else influence.T @ influence
    return Fit(
        fit.coefficients / scale,
        np.sqrt(np.diag(covariance)) / scale,
        design.degrees_of_freedom if design else np.inf,
    )


def concordance(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> float:
    """Harrell's C: of the pairs in which one person's event is known to come first, the share where theirs is
    the higher `risk`. Tied risks count as a half.

    Example:
        >>> concordance([1, 2, 3], [True, True, False], risk=[3, 1, 2])
        0.6666666666666666
    """
    events, risks = np.asarray(event, bool), np.asarray(risk, float)
    # Someone censored at the time of an event outlived it.
    order = 2 * np.unique(np.asarray(time, float), return_inverse=True)[1] + ~events
    agreement = pairs = np.int64(0)
    for rows in np.array_split(np.flatnonzero(events), 1 + events.sum() * len(events) // PAIRS_AT_ONCE):
        outlived = order > order[rows, None]
        pairs += np.count_nonzero(outlived)
        agreement += np.count_nonzero(outlived & (risks < risks[rows, None]))
        agreement -= np.count_nonzero(outlived & (risks > risks[rows, None]))
    return float(0.5 + agreement / pairs / 2) if pairs else np.nan

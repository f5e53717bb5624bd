"""Each subtype against a reference, on one endpoint: by logistic, Cox or Fine-Gray regression."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any, Literal

import numpy as np
import pandas as pd

from diastrata.stats.cox import cox, fine_gray
from diastrata.stats.multiple_imputation import rubin
from diastrata.stats.regression import Fit, NotEstimable, logistic, weights_of
from diastrata.studies.outcomes.endpoints import Endpoint

MIN_EVENTS = 5  # in a group, for it to get a ratio

RATIO = ("labelling", "survey", "outcome", "analysis", "subtype")
# What `log_ratios` gives of a subtype, besides its `coefficient` and `standard_error`.
FITTED = (
    "people",
    "events",
    "share",
    "reference",
    "weighted",
    "adjusted_for",
    "degrees_of_freedom",
    "proportionality_p",
)

Model = Literal["logistic", "cox", "fine_gray"]
Row = dict[str, Any]


@dataclass(frozen=True)
class Comparison:
    endpoint: Endpoint
    model: Model
    reference: str

    @classmethod
    def of(cls, endpoint: Endpoint, model: Model, subtype: pd.Series, preferred: str) -> "Comparison":
        """Against the preferred subtype or, if that has too few events, the one with the most."""
        events = endpoint.people["event"].groupby(subtype).sum()
        usable = events.empty or events.get(preferred, 0) >= MIN_EVENTS
        return cls(endpoint, model, preferred if usable else str(events.idxmax()))

    def log_ratios(self, subtype: pd.Series, covariates: pd.DataFrame) -> list[Row]:
        """A row for each subtype, among the people who have one and have all the covariates.

        A subtype with too few events is left out of the fit, and has only its counts.
        """
        people, endpoint = self.endpoint.people, self.endpoint
        x, event = covariates.to_numpy(float), people["event"].to_numpy()
        group, names = pd.factorize(subtype.reindex(people.index), sort=True)
        group[np.isnan(x).any(axis=1)] = -1
        weight = weights_of(endpoint.design, len(people))
        members = {name: np.flatnonzero(group == code) for code, name in enumerate(names) if code in group}
        rows = {
            name: {"subtype": name, "people": len(own), "events": event[own].sum()}
            | {"share": np.average(event[own], weights=weight[own])}
            | {"reference": self.reference, "weighted": endpoint.weighted}
            for name, own in members.items()
        }
        fitted = [
            n for n, own in members.items() if event[own].sum() >= MIN_EVENTS and self._varies(event[own])
        ]
        if self.reference not in fitted or len(fitted) < 2:
            return list(rows.values())
        compared = [name for name in fitted if name != self.reference]
        kept = self._informative(np.isin(group, names.get_indexer(fitted)), x, event)
        columns = np.vstack([group == names.get_indexer(compared)[:, None], x.T]).compress(kept, axis=1).T
        # The subtypes come last, so that one that the covariates determine gets no ratio.
        order = np.roll(np.arange(columns.shape[1]), -len(compared))
        used = np.sort(order[independent(columns[:, order])])
        try:
            fit = self._fit(pd.DataFrame(columns[:, used], columns=used), kept)
        except NotEstimable:
            return list(rows.values())
        variables = covariates.columns.get_level_values("variable").tolist()
        adjusted = dict.fromkeys(variables[place - len(compared)] for place in used[used >= len(compared)])
        for row in rows.values():
            row["adjusted_for"] = list(adjusted)
        for place in used[used < len(compared)]:
            rows[compared[place]] |= {
                "coefficient": fit.coefficient[place],
                "standard_error": fit.standard_error[place],
                "degrees_of_freedom": fit.degrees_of_freedom,
                "proportionality_p": np.nan
                if fit.proportionality_p is None
                else fit.proportionality_p[place],
            }
        return list(rows.values())

    def _varies(self, event: np.ndarray) -> bool:
        """Whether a group with these outcomes has a finite coefficient."""
        return bool(event.any() and not (self.model == "logistic" and event.all()))

    def _informative(self, kept: np.ndarray, x: np.ndarray, event: np.ndarray) -> np.ndarray:
        """Less those at a covariate's level whose coefficient is infinite: they tell nothing of the others."""
        for column in x.T:
            yes, no = column == 1, column == 0
            if (yes | no | ~kept).all():
                for level in (yes, no):
                    if not self._varies(event[kept & level]):
                        kept = kept & ~level
        return kept

    def _fit(self, x: pd.DataFrame, kept: np.ndarray) -> Fit:
        people = {name: values.to_numpy()[kept] for name, values in self.endpoint.people.items()}
        design = self.endpoint.design and self.endpoint.design[kept]
        if x.empty:
            raise NotEstimable("a covariate determines the outcome")
        if self.model == "logistic":
            return logistic(x, people["event"], design)
        if self.model == "cox":
            return cox(x, people["time"], people["event"], design)
        return fine_gray(x, people["time"], people["event"], people["competing"], design)

    def analyses(
        self, subtype: pd.Series, variants: Mapping[str, pd.Series]
    ) -> Iterator[tuple[str, list[Row]]]:
        """Crude, adjusted for age and sex, fully adjusted, and that again for each variant of the subtypes."""
        covariates = self.endpoint.covariates
        yield "crude", self.log_ratios(subtype, covariates.iloc[:, :0])
        yield "age_sex", self.log_ratios(subtype, self.endpoint.age_and_sex)
        for analysis, subtypes in {"adjusted": subtype, **variants}.items():
            yield analysis, self.log_ratios(subtypes, covariates)


def independent(columns: np.ndarray) -> np.ndarray:
    """Whether each column varies, and is no linear function of those before it."""
    centred = columns - columns.mean(axis=0) if len(columns) else columns
    left = centred.T @ centred
    whole, found = np.diag(left).copy(), np.zeros(len(left), bool)
    for place in range(len(left)):
        if left[place, place] > 1e-9 * max(whole[place], 1):
            found[place] = True
            left = left - np.outer(left[place], left[place]) / left[place, place]
    return found


def pooled(fits: pd.DataFrame) -> pd.DataFrame:
    """Ratios from `log_ratios` with their keys: each from one data set, or from several by Rubin's rules."""
    groups: dict[tuple, list[Row]] = {}
    for fit in fits.reindex(columns=[*RATIO, *FITTED, "coefficient", "standard_error"]).to_dict("records"):
        if pd.notna(fit["subtype"]):  # or else the fit failed
            groups.setdefault(tuple(fit[name] for name in RATIO), []).append(fit)
    return pd.DataFrame([_pooled(own) for own in groups.values()])


def _pooled(fits: list[Row]) -> Row:
    def column(name: str) -> np.ndarray:
        return np.array([fit[name] for fit in fits], float)

    row = {name: fits[0][name] for name in (*RATIO, "reference", "weighted", "adjusted_for")}
    row |= {name: column(name).mean() for name in ("people", "events", "share")}
    if np.isnan(column("coefficient")).any():
        return row
    found = rubin(column("coefficient"), column("standard_error"), column("degrees_of_freedom").min())
    tested = [p for p in column("proportionality_p") if not np.isnan(p)]
    return row | {
        "datasets": len(fits),
        "estimate": np.exp(found.estimate),
        "lower": np.exp(found.lower),
        "upper": np.exp(found.upper),
        "p_value": found.p_value,
        "missing_information": found.missing_information,
        "proportionality_p": median(tested) if tested else np.nan,
    }

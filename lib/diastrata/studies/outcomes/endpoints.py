"""What subtypes are compared on: complications at baseline, and events during follow-up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from diastrata.errors import InputError
from diastrata.runtime.context import Context
from diastrata.stats.regression import Design
from diastrata.studies.outcomes import weights
from diastrata.studies.outcomes.assignments import Subtyped
from diastrata.studies.outcomes.settings import Outcomes
from diastrata.studies.outcomes.variables import by_key, own_names, resolve, terms

AGE_AND_SEX = ["age", "sex"]
LEAST_KNOWN = 0.5  # the share of people who must have a covariate, for it to be adjusted for
LOW_EGFR, ALBUMINURIA, HIGH_FIB_4 = 60, 30, 2.67
NAMES_A_COMPLICATION = re.compile(
    r"complication|(retino|neuro|nephro|angio|maculo)path|(albumin|protein)uria|(kidney|renal|heart|liver)"
    r" (disease|failure)|vascular|coronary|infarct|stroke|angina|arteriosclero|amputat|ulcer|fatty liver|steato"
    r"|\b(ckd|dkd|cvd|ascvd|chd|cad|pad|nafld|masld|dpn)\b"
)
DEATH = "death"
NAMES_DEATH = re.compile(r"(all causes? |any |total |overall )?(deaths?|died|dead|deceased|mortality)")
CAUSES = {"cardiovascular_death": ["heart disease", "stroke"], "cancer_death": ["cancer"]}
# Follow-up often ends at the last contact. A death this many years after it is still what ended it.
LAST_CONTACT = 0.25


@dataclass(frozen=True)
class Endpoint:
    """One outcome in one survey. Its frames hold the people whose outcome is known."""

    survey: str
    outcome: str
    people: pd.DataFrame  # `event`; and for follow-up, `time` in years and `competing`
    covariates: pd.DataFrame  # from `variables.terms`: age, sex, and those of the full adjustment
    design: Design | None
    weighted: bool

    @property
    def key(self) -> dict[str, str]:
        return {"survey": self.survey, "outcome": self.outcome}

    @property
    def age_and_sex(self) -> pd.DataFrame:
        return self.covariates.loc[:, self.covariates.columns.isin(AGE_AND_SEX, level="variable")]


def endpoints(data: Subtyped, settings: Outcomes, context: Context) -> tuple[list[Endpoint], list[Endpoint]]:
    """The complications at baseline, and the outcomes of follow-up, of each survey."""
    covariates = resolve([*AGE_AND_SEX, *settings.covariates], data.variables, "outcomes.covariates")
    present = _complications(data.variables, settings.complications)
    at_baseline: list[Endpoint] = []
    followed: list[Endpoint] = []
    for survey, people in data.people.groupby("survey"):
        variables = data.variables.loc[people.index]
        usable = _usable(variables, covariates, context)
        design, weighted = weights.design(people, settings.weighted)
        sampled = pd.Series(design.weight > 0 if design else True, people.index)
        baseline = {name: present.loc[people.index, [name]].set_axis(["event"], axis=1) for name in present}
        for found, outcomes in ((at_baseline, baseline), (followed, dict(_follow_up(people)))):
            for name, outcome in outcomes.items():
                if not (known := outcome.notna().all(axis=1) & sampled).any():
                    continue
                # A complication cannot be adjusted for itself, but a later event can for its history.
                own = [covariate for covariate in usable if found is followed or covariate != name]
                rows, design_of_rows = (
                    outcome[known].astype({"event": bool}),
                    design and design[known.to_numpy()],
                )
                found.append(
                    Endpoint(str(survey), name, rows, terms(variables[known], own), design_of_rows, weighted)
                )
    return [endpoint for endpoint in at_baseline if endpoint.people["event"].any()], followed


def _usable(variables: pd.DataFrame, covariates: list[str], context: Context) -> list[str]:
    known = variables[covariates].notna().mean()
    for name in known.index[known < LEAST_KNOWN]:
        if known[name] or name not in Outcomes().covariates:
            context.note(f"Ratios are not adjusted for `{name}` where most people have no value of it.")
    return list(known.index[known >= LEAST_KNOWN])


def _complications(variables: pd.DataFrame, wanted: tuple[str, ...] | None) -> pd.DataFrame:
    """Whether each person has each complication, where that is known."""
    egfr, albumin = variables["egfr"], variables["albumin_creatinine_ratio"]
    fib_4 = variables["age"] * variables["ast"] / variables["platelets"] / np.sqrt(variables["alt"])
    derived = pd.DataFrame(
        {
            "kidney_disease": (egfr < LOW_EGFR).astype("boolean").where(egfr.notna()),
            "albuminuria": (albumin >= ALBUMINURIA).astype("boolean").where(albumin.notna()),
            "high_fib_4": (fib_4 >= HIGH_FIB_4).astype("boolean").where(fib_4.notna()),
        }
    )
    recorded = variables.loc[:, [_is_yes_or_no(values) for _, values in variables.items()]].astype("boolean")
    # Where the user's own column has a derived one's name, both are kept.
    recorded = recorded.rename(columns={name: f"{name} (as given)" for name in derived})
    candidates = derived.join(recorded)
    if wanted is None:
        own = [name for name in own_names(recorded) if NAMES_A_COMPLICATION.search(_words(name))]
        return candidates[
            ["kidney_disease", "albuminuria", "retinopathy", "cardiovascular_disease", "high_fib_4", *own]
        ]
    if other := [name for name in wanted if name in variables and name not in candidates]:
        raise InputError(f"outcomes.complications: {', '.join(other)} has values other than yes and no.")
    return candidates[resolve(wanted, candidates, "outcomes.complications")]


def _is_yes_or_no(values: pd.Series) -> bool:
    kind = values.dtype.kind
    return kind == "b" or (
        kind == "f" and values.notna().any() and ((values == 0) | (values == 1) | values.isna()).all()
    )


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def is_death(outcome: str) -> bool:
    """Whether an outcome's name says that it is death from any cause."""
    return bool(NAMES_DEATH.fullmatch(_words(outcome)))


def _follow_up(people: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each outcome's `time`, `event` and `competing`. Death competes with every other."""
    times, events, competing = (by_key(people[column]) for column in ("follow_up", "events", "competing"))
    death = next((name for name in sorted(times) if is_death(name)), DEATH)
    if death not in times:
        times[death], events[death] = people["followup_years"], people["died"]
    events = events.reindex(columns=times.columns).astype("boolean")
    competing = competing.reindex(columns=times.columns).eq(True)
    died, cause = events[death].fillna(False).astype(bool), people["cause_of_death"]
    died_at = times[death].where(died).astype(float)
    for name in sorted(times, key=lambda name: (name != death, name)):
        time, spared = times[name].astype(float), ~events[name].fillna(True).astype(bool)
        ended_by_death = spared & (died_at <= time + LAST_CONTACT)
        outcome = {
            "time": time.mask(ended_by_death, np.minimum(time, died_at)),
            "event": events[name],
            "competing": spared & competing[name] | ended_by_death,
        }
        yield name, pd.DataFrame(outcome)
    for name, causes in CAUSES.items():
        if cause.notna().any() and name not in times:
            of_it = died & cause.isin(causes)
            event = of_it.astype("boolean").where(events[death].notna())
            yield name, pd.DataFrame({"time": times[death], "event": event, "competing": died & ~of_it})

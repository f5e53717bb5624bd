"""The Methods of `ingest` and `prepare`. A step is described only if the tables show that it touched someone."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from diastrata.clinical import homa2
from diastrata.clinical.criteria import (
    DOUBTFUL_ONSET,
    FASTED_HOURS,
    NO_C_PEPTIDE,
    THRESHOLDS_IN_WORDS,
    TYPE_1_ONSET,
)
from diastrata.clinical.derivation import SOURCES
from diastrata.clinical.dictionary import CLINICS, OMOP, OWN, VARIABLES
from diastrata.report import disclosure, references
from diastrata.report.citations import cite
from diastrata.report.parts import in_sentence, listed, survey_name, variable_name
from diastrata.sources.records.settings import Omop
from diastrata.sources.table.own_cohort import ONE_ROW_EACH
from diastrata.studies.cohort import preparation
from diastrata.studies.cohort.analysis import POSSIBLE_VALUES
from diastrata.studies.cohort.imputation import TARGETS

IMPUTERS = {"boosted": "XGBoost", "six_stages": "six stages of four regressors"}
DEFINITIONS = {
    "diagnosis": "a known diagnosis",
    **THRESHOLDS_IN_WORDS,
    "imputed hba1c": f"an imputed {THRESHOLDS_IN_WORDS['hba1c']}",
}
EGFR = {"ckd_epi": "the CKD-EPI 2021 equation", "japanese": f"the Japanese equation{cite(references.MATSUO)}"}
SET_ASIDE = {
    "not fasting": f"Glucose and hormones were used only after {FASTED_HOURS[0]} to under {FASTED_HOURS[1]} hours "
    "of fasting.",
    "insulin is injected": "Fasting insulin was treated as missing in people who inject it.",
    "diagnosis age is above the age": "An age at diagnosis above the person's age was treated as missing.",
    f"diagnosis age is under {DOUBTFUL_ONSET}": f"An age at diagnosis under {DOUBTFUL_ONSET} years was treated as "
    "missing in people who do not take insulin.",
}


@dataclass(frozen=True)
class Steps:
    """The table `preparation`."""

    rows: pd.DataFrame

    def of(self, step: str) -> pd.DataFrame:
        return self.rows[self.rows["step"] == step]

    def subjects(self, step: str) -> set[str]:
        return set(self.of(step)["subject"])


def methods(
    flow: pd.DataFrame,
    releases: pd.DataFrame,
    criteria: pd.DataFrame | None,
    steps: pd.DataFrame | None,
    settings: Mapping[str, dict],
) -> str:
    """`settings` are those of each job, as it ran."""
    used, sentences = settings["prepare"], [_sources(releases)]
    if (flow["rule"] == ONE_ROW_EACH).any():
        sentences.append("Rows of the same person were joined, and their first visit was the baseline.")
    if (flow["survey"] == OMOP).any():
        sentences.append(_health_records(Omop(**settings["ingest"]["omop"])))
    clinical = flow[flow["survey"] != "nfhs"]
    if len(clinical):
        sentences += [_population(clinical, criteria), *_exclusions(clinical, steps)]
        if steps is None:
            sentences.append(
                "This output does not record which values were cleansed or imputed; rerun prepare to describe that."
            )
        else:
            done = Steps(steps)
            sentences += [*_cleansing(done), *_imputation(done, used), *_indices(done, used)]
    if len(clinical) < len(flow):
        sentences.append("In NFHS, eligibility followed the rules that the flow diagram gives.")
    return " ".join(sentences)


def _sources(releases: pd.DataFrame) -> str:
    def described(survey: str, cycles: list[str]) -> str:
        if survey == OWN:
            return (
                "one table of the study cohort"
                if len(cycles) == 1
                else f"{len(cycles)} tables of the study cohort"
            )
        if survey == OMOP:
            return "health records in the OMOP Common Data Model"
        span = cycles[0] if len(cycles) == 1 else f"{len(cycles)} releases, from {cycles[0]} to {cycles[-1]}"
        return f"{survey_name(survey)} ({span})"

    sources = [
        described(str(survey), sorted(cycles)) for survey, cycles in releases.groupby("survey")["cycle"]
    ]
    return f"The data were {listed(sources)}."


def _health_records(omop: Omop) -> str:
    confirmed = (
        " A second sign on another day within two years was required." if omop.entry == "next-d" else ""
    )
    windows = omop.windows
    spans = {
        "HbA1c": windows.hba1c,
        "hormones": windows.hormones,
        "height": windows.height,
        "other measurements": windows.others,
    }
    days = "; ".join(f"{name}, {before} and {after}" for name, (before, after) in spans.items())
    return (
        "In the health records, diabetes was dated to the first diagnosis, glucose-lowering drug other than insulin, "
        f"or {DEFINITIONS['hba1c']}, after at least {omop.observed_days} days of observation.{confirmed} People "
        "with a record of type 1 or secondary diabetes were excluded. Baseline values were taken within these "
        f"days before and after that date: {days}."
    )


def _population(flow: pd.DataFrame, criteria: pd.DataFrame | None) -> str:
    ages = flow["rule"].str.extract(r"Aged (\d+) or more")[0].dropna()
    by_age = flow["survey"].groupby(ages).agg(lambda surveys: listed([*map(survey_name, surveys)]))
    aged = listed(
        [f"{age} or more" + (f" in {where}" if len(by_age) > 1 else "") for age, where in by_age.items()]
    )
    met = set() if criteria is None else set(criteria["diabetes_by"])
    if met <= {"diagnosis"} and flow["survey"].isin(CLINICS).all():
        return f"We studied people aged {aged} whom the source lists as having diabetes."
    definitions = [text for criterion, text in DEFINITIONS.items() if criterion in met]
    any_of = "any of " if len(definitions) > 1 else ""
    text = f"We studied people aged {aged} who had diabetes, defined by {any_of}{listed(definitions)}."
    if flow["survey"].isin(CLINICS).all():
        return text
    return f"{text} In survey data, diagnosis and treatment were self-reported."


def _exclusions(flow: pd.DataFrame, steps: pd.DataFrame | None) -> Iterator[str]:
    broken = set(flow.loc[flow["excluded"] > 0, "rule"])
    recorded = set() if steps is None else Steps(steps).subjects(preparation.RECORDED)
    signs = {
        "other_diabetes": "a recorded other type",
        "gad_positive": "GAD antibodies",
        "c_peptide": f"C-peptide of {NO_C_PEPTIDE} nmol/L or less",
        "on_insulin": f"diagnosis before age {TYPE_1_ONSET} with insulin as the only treatment",
    }
    shown_by = ", or ".join(sign for name, sign in signs.items() if name in recorded)
    groups = {
        "Not pregnant": "pregnant women",
        "Not likely type 1": "people unlikely to have type 2 diabetes"
        + (f" ({shown_by})" if shown_by else ""),
        POSSIBLE_VALUES: "people with an impossible value of a variable that defines the subtypes",
        "Not in another of your tables": "repeats of a patient in a later table",
    }
    if excluded := [group for rule, group in groups.items() if rule in broken]:
        yield f"We excluded {listed(excluded)}."


def _cleansing(done: Steps) -> Iterator[str]:
    if impossible := done.subjects(preparation.IMPOSSIBLE):
        yield f"Impossible values of {_named(impossible)} were treated as missing."
    if coded := done.subjects(preparation.MISSING_CODE):
        yield f"Codes for a missing value of {_named(coded)} were treated as missing."
    if undetected := done.subjects(preparation.UNDETECTED):
        yield f"Values of {_named(undetected)} below the limit of detection were treated as missing."
    for survey, bridged in done.of(preparation.BRIDGED).groupby("survey")["subject"]:
        yield (
            f"In {survey_name(str(survey))}, {_named(bridged)} {'were' if len(bridged) > 1 else 'was'} put on the "
            "scale of the latest assay with CDC's bridging equations."
        )
    for name in sorted(done.subjects(preparation.FROM_DATES)):
        yield f"Where it was not given, {_named([name])} was computed from dates."
    for name, sources in SOURCES.items():
        if name in done.subjects(preparation.DERIVED):
            yield f"Where it was not given, {_named([name])} was computed from {_named(sources)}."
    for cause in sorted(done.subjects(preparation.SET_ASIDE)):
        yield SET_ASIDE.get(cause, f"Values were treated as missing for this cause: {cause}.")
    if done.subjects(preparation.NEWLY_FOUND):
        yield "People whose diabetes was first found at the examination were given their age as age at diagnosis."


def _imputation(done: Steps, used: dict) -> Iterator[str]:
    people = done.of(preparation.IMPUTED).groupby("subject")["eligible"].sum()
    filled = [
        f"{_named([name])} in {disclosure.count(people[name])}" for name in TARGETS if people.get(name, 0)
    ]
    if filled:
        yield (
            f"Missing values were imputed once, by {IMPUTERS[used['imputation']]}, and flagged. Among the "
            f"eligible, this filled {listed(filled)} people. The analyses left imputed values out, except where a "
            "definition or a labelling is said to include them."
        )


def _indices(done: Steps, used: dict) -> Iterator[str]:
    derived, recorded = done.subjects(preparation.DERIVED), done.subjects(preparation.RECORDED)
    if recorded & {name for names in homa2.COLUMNS.values() for name in names}:
        yield "HOMA2 values in the source were used as given."
    if hormones := [hormone for hormone, (_, resistance) in homa2.COLUMNS.items() if resistance in derived]:
        yield (
            f"HOMA2-B and HOMA2-IR{cite(references.LEVY)} were computed from fasting glucose with "
            f"{' and with '.join(_named([hormone]) for hormone in hormones)}, by a polynomial approximation to "
            "the Oxford calculator."
        )
    if "creatinine" in recorded:
        yield f"Estimated GFR was computed from serum creatinine by {EGFR[used['egfr']]}."


def _named(names: Iterable[str]) -> str:
    """Variables within a sentence, in the dictionary's order. A table's dates, which are not in it, come last."""
    wanted = set(names)
    in_order = [*(name for name in VARIABLES if name in wanted), *sorted(wanted - VARIABLES.keys())]
    return listed([in_sentence(variable_name(name)) for name in in_order])

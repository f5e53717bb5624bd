"""The report's section on who is in the study, and how well gaps were filled."""

from functools import partial

import pandas as pd

from diastrata.clinical.dictionary import CLINICS, VARIABLES
from diastrata.report import disclosure
from diastrata.report.flow_diagram import flow_diagram
from diastrata.report.parts import (
    Chart,
    Grid,
    Place,
    Section,
    capitalised,
    counted,
    listed,
    number,
    survey_name,
)
from diastrata.report.results import Results
from diastrata.studies.cohort import preparation
from diastrata.studies.cohort.report.flow import flow_rows, participants, stages
from diastrata.studies.cohort.report.methods import DEFINITIONS, IMPUTERS, methods
from diastrata.studies.cohort.tables import COHORT_FLOW, DIABETES_CRITERIA, PREPARATION, RELEASES

ERRORS = {"mean_absolute_error": "Mean absolute error", "rmse": "RMSE"}


def section(results: Results, subtyping: pd.DataFrame | None = None) -> Section | None:
    """`subtyping` is the flow from the eligible to those who have a subtype, with which the diagram ends."""
    flow, releases = results.table(COHORT_FLOW), results.table(RELEASES)
    if flow is None or releases is None:
        return None
    flow, releases = flow.sort_values(["survey", "step"]), releases.sort_values(["survey", "cycle"])
    flows = {str(survey): steps for survey, steps in flow.groupby("survey")}
    steps, criteria = results.table(PREPARATION), results.table(DIABETES_CRITERIA)
    imputed = steps is not None and (steps["step"] == preparation.IMPUTED).any()
    eligible = [
        f"{disclosure.count(own['remaining'].iloc[-1])} of {disclosure.count(participants(own))} people in "
        f"{survey_name(survey)}"
        for survey, own in flows.items()
    ]
    diagram = partial(flow_diagram, stages(flows, subtyping))
    parts: list[Grid | Chart] = [
        Chart(f"Flow of participants. {disclosure.caveat()}".strip(), diagram),
        Grid(
            "Cohort flow: each rule applies to those left by the one before.",
            flow_rows(flow, "Source", flow["survey"].map(survey_name).map(capitalised)),
            folded=True,
        ),
        *_criteria(criteria),
        *_releases(releases),
        *(_imputation(results.metrics("prepare")) if imputed or steps is None else []),
    ]
    return Section(
        "Cohort",
        f"In all, {listed(eligible)} were eligible. {disclosure.caveat()}".strip(),
        parts,
        methods(flow, releases, criteria, steps, results.used),
        Place.COHORT,
        software=["xgboost"] if imputed and results.used["prepare"]["imputation"] == "boosted" else [],
    )


def _criteria(criteria: pd.DataFrame | None) -> list[Grid]:
    if criteria is None or criteria["diabetes_by"].nunique() < 2:
        return []
    counts = criteria.pivot(index="diabetes_by", columns="survey", values="people").reindex(list(DEFINITIONS))
    rows = counts.dropna(how="all").fillna(0).apply(counted)
    rows = rows.rename(index=DEFINITIONS, columns=survey_name).rename(index=capitalised, columns=capitalised)
    caption = "Adults with diabetes, by the first criterion that shows it."
    return [Grid(caption, rows.rename_axis("Criterion").reset_index(), folded=True)]


def _releases(releases: pd.DataFrame) -> list[Grid]:
    if len(releases) == 1 and releases["survey"].iloc[0] in CLINICS:
        return []
    rows = {
        "Source": releases["survey"].map(survey_name).map(capitalised),
        "Release": releases["cycle"],
        "People": counted(releases["people"]),
    }
    return [Grid("The releases that were read.", pd.DataFrame(rows), folded=True)]


def _imputation(errors: pd.DataFrame) -> list[Grid]:
    if errors.empty:
        return []
    rows = errors.pivot(index="features", columns=["metric", "model"], values="estimate").sort_index(axis=1)
    rows = rows.reindex([name for name in VARIABLES if name in rows.index]).map(number)
    rows.columns = [f"{ERRORS[metric]}, {IMPUTERS[model]}" for metric, model in rows.columns]
    rows.insert(0, "Variable", [VARIABLES[name].title for name in rows.index])
    return [
        Grid("Each imputation method's error on known values that were hidden from it.", rows, folded=True)
    ]

"""Characteristics, prevalence, survival and consistency over time, by subtype."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import cast

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from diastrata.cohort import members
from diastrata.cohort.subtyped import CLINICAL, FOLLOWED, Subtyped, later_visit
from diastrata.cohort.weights import with_insulin_users
from diastrata.errors import InputError, NotApplicable
from diastrata.methods import consistency, hazard_studies, metrics, prevalence, survival
from diastrata.methods.characteristics import characteristics
from diastrata.methods.forests import Effort
from diastrata.methods.integrated import IntegratedRule
from diastrata.methods.measured import INSULIN_RELATED, hide, without_imputed
from diastrata.methods.resampling import Study, cross_validation, evaluate
from diastrata.methods.subtype_models import fit_models
from diastrata.methods.subtypes import SUBTYPES, CentroidRule, five_columns, rules_of
from diastrata.methods.uncertainty import decide
from diastrata.runtime import frames
from diastrata.runtime.run import Run
from diastrata.scoring.model import andis
from diastrata.scoring.subtypes import SubtypeModel
from diastrata.settings.study import Prepare
from diastrata.sources.layout import surveys
from diastrata.tables import outcomes as tables
from diastrata.tables.core import COHORT, METRICS
from diastrata.tables.study import CENTROIDS, SUBTYPES_TABLE
from diastrata.variables import OWN, PERSON

SMALLEST_GROUP = 10
FEWEST_PAIRS = 100
DESCRIBED = (
    *(
        "sex",
        "age",
        "diabetes_duration",
        "diagnosed",
        "on_insulin",
        "glucose",
        "waist",
        "systolic",
    ),
    *("diastolic", "hdl", "ldl", "triglycerides", "alt", "egfr", "albumin_creatinine_ratio", "hypertension"),
    *("family_history", "ever_smoked"),
)


def execute(run: Run) -> None:
    cohort = run.read(COHORT)
    eligible = members.eligible(cohort)
    data, model = _subtyped(run, eligible)
    with ThreadPoolExecutor(1) as pool:  # executors total the survey while the driver describes its sample
        totals = pool.submit(_unit_totals, cohort, model)
        data.people["classified"] = _classified(run, data, model)
        _characteristics(run, data)
        _survival(run, data)
        _prevalence(run, totals.result(), data)
    _consistency(run, eligible, data)


def _classified(run: Run, data: Subtyped, classifier: IntegratedRule) -> np.ndarray:
    options = run.settings.outcomes
    if options.classifier != "integrated" and len(data.labelled.truth):
        fitted = fit_models([options.classifier], data.labelled, Effort(options.trees), run.settings.seed)
        classifier = fitted[options.classifier]
    shown = hide(data.people, INSULIN_RELATED) if options.hide_hormone else data.people
    return decide(classifier.predict_proba(shown), options.undecidable_below)


def _subtyped(run: Run, eligible: DataFrame) -> tuple[Subtyped, IntegratedRule]:
    """The people, and the model that gives any of them a probability of each subtype."""
    people = eligible.select(*PERSON, *CLINICAL, *FOLLOWED, "imputed")
    limit, built_in = run.settings.outcomes.fit_rows, cast(SubtypeModel, andis().model).classifier
    if not (chosen := _labelling(run)):
        rows = run.sample(people, limit)
        if rows.empty:
            raise NotApplicable("The cohort has nobody with diabetes and clinical measurements.")
        run.note("No labelling has all four subtypes, so `outcomes` uses the built-in ANDIS model.")
        return Subtyped.of("andis", built_in.rule, rows.assign(subtype=None)), built_in
    name, rule = chosen
    labels = run.read(SUBTYPES_TABLE).where(F.col("labelling") == name).select(*PERSON, "subtype")
    data = Subtyped.of(name, rule, run.sample(people.join(labels, list(PERSON), "left"), limit))
    try:
        return data, IntegratedRule.fit(data.labelled.people, rule)
    except NotApplicable as reason:
        run.note(f"{reason} So `outcomes` classifies with the built-in ANDIS model, not by {name}.")
        return data, built_in


def _labelling(run: Run) -> tuple[str, CentroidRule] | None:
    wanted = run.settings.outcomes.labelling
    rules = rules_of(run.collect(CENTROIDS)) if run.has(CENTROIDS) else {}
    rules = {name: rule for name, rule in rules.items() if rule.names == SUBTYPES}
    if wanted and wanted not in rules:
        usable = ", ".join(rules) or "none"
        raise InputError(
            f"outcomes.labelling: {wanted} is not among those with all four subtypes ({usable})."
        )
    if not wanted and rules:
        sizes = dict(map(tuple, run.read(SUBTYPES_TABLE).groupBy("labelling").count().collect()))
        wanted = max(rules, key=sizes.__getitem__)
    return (wanted, rules[wanted]) if wanted else None


def _characteristics(run: Run, data: Subtyped) -> None:
    variables = [*five_columns(data.rule.hormone), data.rule.hormone, *DESCRIBED]
    analyses = {"measured": (data.labelled.people, "subtype"), "classified": (data.people, "classified")}
    described = pd.concat(
        characteristics(people, people[group], variables, SMALLEST_GROUP).assign(analysis=name).astype(object)
        for name, (people, group) in analyses.items()
    )
    run.write(
        tables.CHARACTERISTICS,
        described.rename(columns={"group": "subtype"}).assign(labelling=data.labelling),
    )


def _unit_totals(cohort: DataFrame, model: IntegratedRule) -> pd.DataFrame:
    def totals(people: pd.DataFrame) -> pd.DataFrame:
        return prevalence.unit_totals(without_imputed(people), model)

    cell, sums = prevalence.CELL, prevalence.SUMS
    excluded = (F.col("has_diabetes") & F.col("exclusion").isNotNull()).alias("excluded")
    sampled = cohort.where(F.col("survey").isin(*surveys())).dropna(subset=["stratum", "psu"])
    sampled = with_insulin_users(sampled).select(
        *dict.fromkeys([*cell[:-2], *CLINICAL, *prevalence.DESIGN, "imputed"]), excluded
    )
    columns = ", ".join([*(f"{name} string" for name in cell), *(f"{name} double" for name in sums)])
    units = (
        frames.map_batches(sampled, totals, columns).groupBy(*cell).agg(*(F.sum(s).alias(s) for s in sums))
    )
    return units.toPandas()


def _prevalence(run: Run, found: pd.DataFrame, data: Subtyped) -> None:
    fasted = found[found["measure"] == "prevalence"]
    for survey, people in data.people[data.people["survey"].isin(list(surveys()))].groupby("survey"):
        for cycle in sorted(set(people["cycle"]) - set(fasted.loc[fasted["survey"] == survey, "cycle"])):
            run.note(
                f"There is no prevalence for {survey} {cycle}: it lacks fasting weights, strata or units."
            )
    if len(found):
        years = {
            (name, cycle): r.years
            for name, survey in surveys().items()
            for cycle, r in survey.releases.items()
        }
        estimates = prevalence.prevalence(found, years, run.settings.outcomes.min_people)
        run.write(tables.PREVALENCE, estimates.assign(labelling=data.labelling))


def _survival(run: Run, data: Subtyped) -> None:
    options, studies, curves = run.settings.outcomes, [], []
    effort = options.model_dump(include={"imputations", "folds", "repeats"})
    for survey, outcome, people in data.followed():
        key = {"labelling": data.labelling, "survey": survey, "outcome": outcome}
        own = [
            *hazard_studies.studies(
                people, data.labelled.people, data.rule, key, seed=run.settings.seed, **effort
            )
        ]
        if not own:
            run.note(
                f"Subtypes are not compared on {outcome} in {survey}: too few events among people of known "
                "age and sex."
            )
        studies += own
        curves += [survival.kaplan_meier(people, people["classified"]).assign(**key)] if own else []
    if not studies:
        return
    rows = evaluate(studies, run.fan_out)
    rows = rows.reindex(columns=rows.columns.union(["subtype", "metric"]))
    run.write(tables.SURVIVAL_CURVES, pd.concat(curves))
    run.write(tables.OUTCOME_RESAMPLES, rows.reindex(columns=[*tables.OUTCOME_RESAMPLES.types]))
    by = ["labelling", "survey", "outcome", "analysis", "subtype"]
    ratios = (
        dict(zip(by, key, strict=True)) | dict(survival.hazard_ratios(fits)) for key, fits in rows.groupby(by)
    )
    run.write(tables.HAZARD_RATIOS, pd.DataFrame(ratios))
    if rows["metric"].notna().any():
        rows = rows.assign(dataset=data.labelling, model="cox", validation="cross_validation")
        rows["subgroup"] = rows["survey"] + ": " + rows["outcome"]
        run.write(
            METRICS,
            metrics.summarise(rows, ["dataset", "features", "model", "validation"], "folds", options.folds),
        )


def _consistency(run: Run, eligible: DataFrame, data: Subtyped) -> None:
    options, seed = run.settings.outcomes, run.settings.seed
    if OWN not in set(data.labelled.people["survey"]):
        return
    as_prepared = Prepare(**run.output.ledger.jobs["prepare"].settings["prepare"])
    later = run.sample(later_visit(eligible, options.visit_years, as_prepared), options.fit_rows)
    pairs = data.pairs(later)
    if len(pairs.after) < FEWEST_PAIRS:
        if len(later):
            run.note(
                f"Consistency over time needs {FEWEST_PAIRS} people with all five variables at two visits."
            )
        return
    plan = cross_validation(pairs.before["subtype"].to_numpy(), options.folds, seed)
    fit = partial(
        consistency.classified, pairs, data.labelled, Effort(options.trees), options.undecidable_below
    )
    afresh = pd.DataFrame(consistency.reclustered(pairs, data.rule, options.undecidable_below, seed))
    moves = pd.concat([afresh, evaluate([Study({}, plan, fit, batch=1)], run.fan_out)])
    moves = moves.groupby(["model", "features", "may_abstain", "before", "after"], as_index=False)[
        "people"
    ].sum()
    run.write(tables.TRANSITIONS, moves.assign(labelling=data.labelling, years=pairs.after["years"].median()))
    shares = (
        {"dataset": data.labelling, "model": model, "features": features, "validation": "repeat_visit", **row}
        for (model, features), own in moves.groupby(["model", "features"])
        for row in consistency.consistency(own)
    )
    run.write(METRICS, pd.DataFrame(shares))

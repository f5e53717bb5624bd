"""`participants` to `cohort`: cleanse, bridge, find diabetes, impute, derive indices and flag exclusions."""

import logging
from functools import partial

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from diastrata.cohort import cleansing, completion, eligibility, nfhs
from diastrata.errors import InputError
from diastrata.methods import imputation
from diastrata.methods.resampling import evaluate
from diastrata.runtime import frames
from diastrata.runtime.run import Run
from diastrata.tables.core import (
    COHORT,
    COHORT_FLOW,
    DIABETES_CRITERIA,
    METRICS,
    OVER_TIME,
    PARTICIPANTS,
    RELEASES,
)
from diastrata.variables import INDICES, OWN, PERSON
from diastrata.variables.nfhs import NFHS

log = logging.getLogger(__name__)


def execute(run: Run) -> None:
    options, participants = run.settings.prepare, run.read(PARTICIPANTS)
    releases = run.collect(RELEASES)
    everyone = releases.groupby("survey")["people"].sum()
    adult, parts = eligibility.adult(options.minimum_age), []
    rules: dict[str, list[str]] = {}
    if clinical := [survey for survey in everyone.index if survey != "nfhs"]:
        adults = participants.where(F.col("survey").isin(clinical) & adult[1]).drop(*(v.name for v in NFHS))
        excluding = eligibility.rules(options)
        people = _prepared(run, adults)
        if (releases["survey"] == OWN).sum() > 1:
            people = people.withColumn("repeated", eligibility.repeated())
            excluding.append(("Not in another of your tables", ~F.col("repeated")))
        parts.append(people.withColumn("exclusion", eligibility.first_broken(excluding)).drop("repeated"))
        rules |= {survey: [text for text, _ in (adult, *excluding)] for survey in clinical}
    if "nfhs" in everyone:
        people = nfhs.derive(participants.where(F.col("survey") == "nfhs"), run.settings)
        excluding = nfhs.rules(people)
        flags = {"exclusion": eligibility.first_broken(excluding), "imputed": F.array()}
        parts.append(people.withColumns(flags))
        rules["nfhs"] = [text for text, _ in excluding]
    run.write(COHORT, *parts)

    counts: pd.DataFrame = (
        run.written(COHORT).groupBy("survey", "exclusion", "diabetes_by").count().toPandas()
    )
    flows = []
    for survey, total in everyone.items():
        own = counts[counts["survey"] == survey]
        excluded = own.groupby("exclusion")["count"].sum().to_dict() | {adult[0]: total - own["count"].sum()}
        flows.append(eligibility.flow("Everyone", total, rules[survey], excluded).assign(survey=survey))
    eligible = counts.loc[counts["exclusion"].isna(), "count"].sum()
    if not eligible:
        emptied = flows[0].loc[flows[0]["remaining"] == 0, "rule"].iloc[0]
        raise InputError(f'The cohort is empty: nobody is left after the rule "{emptied}".')
    run.write(COHORT_FLOW, pd.concat(flows))
    criteria = counts.groupby(["survey", "diabetes_by"], as_index=False)["count"].sum()
    run.write(DIABETES_CRITERIA, criteria.rename(columns={"count": "people"}))
    log.info("  %s eligible people", f"{eligible:,}")


def _prepared(run: Run, adults: DataFrame) -> DataFrame:
    options, seed = run.settings.prepare, run.settings.seed
    people = cleansing.cleanse(adults, options)
    people = people.withColumn("diabetes_by", eligibility.diabetes_by(options.diagnose_by_glucose))
    imputer = None
    if options.imputation != "none":
        sample = run.sample(people.select(*PERSON, *imputation.COLUMNS), options.fit_rows).drop(
            columns=[*PERSON]
        )
        imputer = imputation.METHODS[options.imputation].fit(sample, seed)
        if options.compare_imputation:
            errors = evaluate(imputation.masked_errors(sample, seed), run.fan_out)
            if "metric" in errors:
                run.write(METRICS, errors.dropna(subset="metric").assign(dataset="cohort", resamples=1))
    if options.undiagnosed_onset == "age":
        # In a survey, no answer means no known diagnosis. In a clinic's table it is only a gap.
        undiagnosed = ~F.coalesce("diagnosed", F.col("survey") == OWN)
        found_here = F.when(undiagnosed & F.col("diabetes_by").isNotNull(), F.col("age"))
        people = people.withColumn("age_at_diagnosis", F.coalesce("age_at_diagnosis", found_here))
    kept = {*people.columns, *(index.name for index in INDICES), "has_diabetes", "imputed"}
    types = {name: kind for name, kind in COHORT.types.items() if name in kept} | dict.fromkeys(
        OVER_TIME, "string"
    )
    # Spark's time to hand Python a batch of null maps or lists grows with its square, so they go as text.
    completed = frames.map_batches(
        people.withColumns({name: F.to_json(name) for name in OVER_TIME}),
        partial(completion.complete, imputer=imputer, options=options),
        ", ".join(map(" ".join, types.items())),
    )
    return completed.withColumns({name: F.from_json(name, kind) for name, kind in OVER_TIME.items()})

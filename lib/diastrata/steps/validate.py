"""How well each input scheme recovers each labelling: bootstraps, cross-validation and the hold-out vote."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from diastrata.cohort import members
from diastrata.errors import InputError, NotApplicable
from diastrata.methods import scheme_results as results
from diastrata.methods import scheme_vote, schemes
from diastrata.methods.catalogue import MODELS
from diastrata.methods.resampling import Plan, Row, bootstrap, evaluate
from diastrata.methods.schemes import BASELINE, SCHEMES, Problem
from diastrata.runtime import frames
from diastrata.runtime.run import Run
from diastrata.settings.study import Labelling
from diastrata.tables.core import COHORT, METRICS
from diastrata.tables.study import LABELLINGS, SUBTYPES_TABLE, VALIDATION_RESAMPLES, VALIDATION_SUMMARY, VOTES
from diastrata.variables import PERSON

log = logging.getLogger(__name__)

FEWEST_PEOPLE = 50
# A rare variable may be known for only a few of a labelling's people, so more are drawn than one scheme takes.
OVERSAMPLING = 20
INPUTS = sorted({name for names in SCHEMES.values() for name in names})


@dataclass(frozen=True)
class Judged:
    problem: Problem
    plan: Plan
    bootstraps: pd.DataFrame
    model: str
    accuracy: float


def execute(run: Run) -> None:
    options, seed = run.settings.validation, run.settings.seed
    if unknown := set(options.comparators) - set(MODELS):
        raise InputError(
            f"Setting validate.comparators: no model {unknown.pop()}. There are {', '.join(MODELS)}."
        )
    cohort, specs = run.read(COHORT), _labellings(run)
    problems = list(_problems(run, cohort.join(run.read(SUBTYPES_TABLE), list(PERSON)), specs))
    if not problems:
        raise NotApplicable(
            f"No scheme has {FEWEST_PEOPLE} people of two subtypes with all of its variables."
        )
    if options.grid_search:
        log.info("  grid search")
        rows = evaluate(
            (study for problem in problems for study in schemes.grid_search(problem, seed)), run.fan_out
        )
        problems = [replace(problem, tuned=results.tuned(results.of(problem, rows))) for problem in problems]

    log.info("  %s bootstraps of %d schemes", f"{options.bootstraps:,}", len(problems))
    judged = list(_bootstrapped(run, problems))
    log.info("  %d-fold cross-validation", options.folds)
    models = [list(dict.fromkeys([each.model, *options.comparators])) for each in judged]
    studies = (
        schemes.folds(each.problem, own, options.folds, seed)
        for each, own in zip(judged, models, strict=True)
    )
    folds = evaluate(studies, run.fan_out)

    resamples, summaries = [], []
    estimates: list[Row] = []
    for each in judged:
        own_folds = results.with_accuracy(each.problem, results.of(each.problem, folds))
        resamples.append(pd.concat([each.bootstraps, own_folds], ignore_index=True))
        estimates += results.estimates(
            each.problem, resamples[-1], options.folds, options.summary == "median"
        )
        summaries.append(results.summary(each.problem, each.model, each.bootstraps, own_folds))
    run.write(VALIDATION_RESAMPLES, pd.concat(resamples).drop(columns="roc", errors="ignore"))
    run.write(VALIDATION_SUMMARY, pd.DataFrame(summaries))
    run.write(METRICS, pd.DataFrame(estimates))
    _vote(run, members.eligible(cohort), specs, judged)


def _labellings(run: Run) -> dict[str, Labelling]:
    rows = run.collect(LABELLINGS)[["labelling", "definition"]].sort_values("labelling")
    specs = {name: Labelling.model_validate_json(definition) for name, definition in rows.to_numpy()}
    wanted = run.settings.validation.labellings or specs
    if not (chosen := {name: spec for name, spec in specs.items() if name in wanted}):
        raise NotApplicable(f"`cluster` made none of validate.labellings, only {', '.join(specs)}.")
    return chosen


def _problems(run: Run, labelled: DataFrame, specs: dict[str, Labelling]) -> Iterator[Problem]:
    options = run.settings.validation
    for name, spec in specs.items():
        columns: list[Column | str] = [
            *PERSON,
            "sex",
            "subtype",
            *members.measured(INPUTS, spec.use_imputed),
        ]
        people = run.sample(
            labelled.where(F.col("labelling") == name).select(*columns), OVERSAMPLING * options.fit_rows
        )
        if len(people) > options.fit_rows:
            run.note(
                f"Each scheme of the `{name}` labelling was validated on at most {options.fit_rows:,} people."
            )
        for scheme in dict.fromkeys((*options.schemes, BASELINE)):
            problem = Problem.of(name, scheme, people, spec, options.fit_rows)
            if len(problem.labels) >= max(FEWEST_PEOPLE, options.folds) and len(set(problem.labels)) > 1:
                yield problem
            else:
                run.note(
                    f"{scheme} was not validated on `{name}`: {len(problem.labels)} people have its variables."
                )


def _bootstrapped(run: Run, problems: list[Problem]) -> Iterator[Judged]:
    options = run.settings.validation
    plans = [bootstrap(len(problem.labels), options.bootstraps, run.settings.seed) for problem in problems]
    studies = (study for pair in zip(problems, plans, strict=True) for study in schemes.out_of_bag(*pair))
    rows = evaluate(studies, run.fan_out)
    for problem, plan in zip(problems, plans, strict=True):
        own = results.with_accuracy(problem, results.of(problem, rows))
        yield Judged(problem, plan, own, *results.best_model(own, options.summary))


def _vote(run: Run, eligible: DataFrame, specs: dict[str, Labelling], judged: list[Judged]) -> None:
    """People without C-peptide, classified by the models of each labelling that was built on it."""
    votes = []
    for name, spec in specs.items():
        voters = [
            each
            for each in judged
            if each.problem.dataset == name and each.problem.scheme in scheme_vote.VOTING
        ]
        if spec.hormone == "c_peptide" and len(voters) == len(scheme_vote.VOTING):
            needed = ["sex", *{variable: 0 for scheme in scheme_vote.VOTING for variable in SCHEMES[scheme]}]
            held_out = eligible.where(F.col("c_peptide").isNull() & members.known(needed, spec.use_imputed))
            votes.append(_ballots(run, name, voters, held_out.select(*PERSON, *needed)))
    if not votes:
        return
    run.write(VOTES, *votes)
    counts: pd.DataFrame = (
        run.written(VOTES).groupBy([c for c in VOTES.types if c not in PERSON]).count().toPandas()
    )
    for name, own in counts.groupby("labelling"):
        run.write(METRICS, pd.DataFrame(scheme_vote.tallies(own)).assign(dataset=name, validation="vote"))


def _ballots(run: Run, name: str, voters: list[Judged], people: DataFrame) -> DataFrame:
    fitted = {}
    for each in sorted(voters, key=lambda each: -each.accuracy):
        problem, rows, seed = each.problem, np.arange(len(each.problem.labels)), run.settings.seed
        if run.settings.validation.voters == "luckiest":
            resample = each.plan[results.luckiest(each.bootstraps, each.model)["resample"]]
            rows, seed = resample.train, resample.seed
        model = problem.build(each.model, seed).fit(problem.points[rows], problem.labels[rows])
        fitted[problem.scheme] = problem.scaling, model
    vote = scheme_vote.Vote(voters[0].problem.classes, fitted)
    return frames.map_batches(
        people,
        lambda batch: batch[[*PERSON, "sex"]].join(vote.cast(batch)).assign(labelling=name),
        VOTES.columns,
    )

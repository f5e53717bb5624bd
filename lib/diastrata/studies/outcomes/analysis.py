"""Characteristics, complications, survival, prevalence and consistency over time, by subtype."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
from threadpoolctl import threadpool_limits

from diastrata.clinical.dictionary import PERSON
from diastrata.clinical.settings import Rules
from diastrata.clinical.subtypes import ANDIS_LABELLING
from diastrata.runtime.context import Context
from diastrata.runtime.rows import Rows, Tables
from diastrata.scoring.centroids import CentroidRule
from diastrata.sources.surveys.layout import surveys
from diastrata.studies.cohort import members
from diastrata.studies.outcomes import prevalence, tables, weights
from diastrata.studies.outcomes.assignments import Subtyped, classified, subtyped
from diastrata.studies.outcomes.by_labelling import by_labelling
from diastrata.studies.outcomes.centroid_error import relative_errors
from diastrata.studies.outcomes.characteristics import table_one
from diastrata.studies.outcomes.complications import complications
from diastrata.studies.outcomes.consistency import over_time
from diastrata.studies.outcomes.endpoints import Endpoint, endpoints
from diastrata.studies.outcomes.insulin_drift import insulin_drift
from diastrata.studies.outcomes.settings import Outcomes
from diastrata.studies.outcomes.survival import survival
from diastrata.studies.outcomes.unit_totals import COLUMNS, Counting
from diastrata.tables import METRICS


@threadpool_limits.wrap(1)  # its matrices are so small that threads only wait for each other
def outcomes(
    cohort: Rows,
    subtypes: Rows | None,
    rules: dict[str, CentroidRule],
    as_prepared: Rules,
    settings: Outcomes,
    context: Context,
) -> Tables:
    """Every table of `outcomes` that the cohort allows.

    Parameters:
        cohort: the prepared adults.
        subtypes, rules: the people and the rules of `cluster`'s labellings, if it has run.
        as_prepared: the rules that cleansed the first visits, for later ones.
    """
    data = subtyped(members.eligible(cohort), subtypes, rules, settings, context)
    at_baseline, followed = endpoints(data, settings, context)
    everyone = classified(data, settings, context.seed)
    measured = {"odds_ratio": at_baseline, "hazard_ratio": followed}
    # What needs no resampling is done while the workers resample. It gets a copy, as pandas is not thread-safe.
    own, own_classified, own_measured = pickle.loads(pickle.dumps((data, everyone, measured)))
    with ThreadPoolExecutor(1) as pool:
        counted = pool.submit(_counted, cohort, own, settings, context)
        errors = relative_errors(data.assignments.values(), settings.centroid_resamples, context)
        parts = [
            pool.submit(table_one, own, own_classified),
            pool.submit(complications, own, own_measured["odds_ratio"], settings),
            pool.submit(lambda: _estimates(own, own_measured, *counted.result(), errors, settings)),
        ]
        followed_up = survival(data, followed, everyone, settings, context)
        _note_uncounted(data, counted.result()[0], context)
        revisited = over_time(data, as_prepared, settings, context)
    found = {table: rows for part in parts for table, rows in part.result().items()} | followed_up | revisited
    return found | {METRICS: [*followed_up.get(METRICS, ()), *revisited.get(METRICS, ())]}


def _estimates(
    data: Subtyped,
    measured: dict[str, list[Endpoint]],
    totals: pd.DataFrame,
    drift: pd.DataFrame,
    errors: pd.Series,
    settings: Outcomes,
) -> Tables:
    """A survey's prevalence and its trends, and the main estimates under each labelling."""
    found: Tables = {}
    estimates = pd.DataFrame(columns=[*tables.PREVALENCE.types, "levelled"])
    if len(totals):
        years = weights.cycle_years()
        estimates = prevalence.prevalence(
            totals, years, settings.min_people, errors, settings.standard_population
        )
        leading = estimates[(estimates["labelling"] == _counted_in_full(data)) & ~estimates["levelled"]]
        reweighted = totals.groupby(weights.RELEASE)["reweighted"].any()
        leading = leading.join(reweighted, on=weights.RELEASE)
        found[tables.PREVALENCE] = [leading[[*tables.PREVALENCE.types]]]
        found[tables.PREVALENCE_TRENDS] = [prevalence.trends(estimates)]
        found[tables.INSULIN_DRIFT] = [drift]
    found[tables.LABELLING_ESTIMATES] = [by_labelling(data, measured, estimates, errors, settings.reference)]
    return found


def _counted_in_full(data: Subtyped) -> str:
    """Prevalence needs a probability for everyone, which a labelling on other variables cannot give."""
    return data.lead.labelling if data.lead.classifier else ANDIS_LABELLING


def _counted(
    cohort: Rows, data: Subtyped, settings: Outcomes, context: Context
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The surveys' totals in each sampling unit, and the drift of their insulin."""
    if not data.people["survey"].isin(list(surveys())).any():
        return pd.DataFrame(columns=[*weights.RELEASE, "measure"]), pd.DataFrame()
    sampled = cohort.select(*PERSON, *COLUMNS).among("survey", list(surveys()))
    sampled = sampled.among("stratum", [None], keep=False).among("psu", [None], keep=False)
    drift = insulin_drift(sampled, settings.fit_rows, context.seed)
    counting = Counting(
        {name: each.classifier for name, each in data.assignments.items() if each.classifier},
        _counted_in_full(data),
        sorted(settings.standard_population or prevalence.AGE_BANDS),
        drift.set_index(weights.RELEASE)["estimate"],
    )
    return counting.totals(sampled), drift


def _note_uncounted(data: Subtyped, totals: pd.DataFrame, context: Context) -> None:
    fasted = set(totals.loc[totals["measure"] == "prevalence", weights.RELEASE].itertuples(index=False))
    for survey, cycle in sorted(set(data.people[weights.RELEASE].itertuples(index=False)) - fasted):
        if survey in surveys():
            context.note(
                f"There is no prevalence for {survey} {cycle}: it lacks fasting weights, strata or units."
            )

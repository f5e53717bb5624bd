"""`participants` to `cohort`: cleanse, bridge, find diabetes, impute, derive indices and flag exclusions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd

from diastrata.clinical import cleansing, eligibility
from diastrata.clinical.dictionary import PERSON
from diastrata.clinical.nfhs_variables import NFHS
from diastrata.errors import InputError
from diastrata.runtime.context import Context
from diastrata.runtime.rows import Rows, Tables
from diastrata.stats.resampling import evaluate
from diastrata.studies.cohort import assays, completion, imputation
from diastrata.studies.cohort.settings import Prepare
from diastrata.studies.cohort.tables import COHORT, COHORT_FLOW, DIABETES_CRITERIA, EVERYONE, SOURCE_ROWS
from diastrata.tables import METRICS

POSSIBLE_VALUES = "No impossible value of a variable that defines the subtypes"
ONLY_NFHS = {variable.name for variable in NFHS}


def prepare(participants: Rows, settings: Prepare, context: Context) -> tuple[Rows, Tables]:
    """The adults' rows of `cohort`, and the error of each method of imputation."""
    imputer, errors = None, []
    if settings.imputation != "none":
        sample = _for_imputation(participants, settings, context)
        imputation.import_libraries()
        with ThreadPoolExecutor(1) as meanwhile:
            fitting = meanwhile.submit(
                imputation.METHODS[settings.imputation].fit, sample.copy(), context.seed
            )
            if settings.compare_imputation:
                masked = evaluate(imputation.masked_errors(sample, context.seed), context.on_threads)
                if "metric" in masked:
                    errors.append(masked.dropna(subset="metric").assign(dataset="cohort", resamples=1))
        imputer = fitting.result()
    clinical = participants.select(*(name for name in participants.types if name not in ONLY_NFHS))
    types = {name: kind for name, kind in COHORT.types.items() if name not in ONLY_NFHS}
    return clinical.map(partial(prepared, imputer=imputer, settings=settings), types), {METRICS: errors}


def cleansed_adults(people: pd.DataFrame, settings: Prepare) -> pd.DataFrame:
    """A batch of participants, with only the values that can be trusted."""
    adults = people[eligibility.is_old_enough(people, settings)]
    adults = assays.without_undetected(cleansing.without_impossible(adults))
    return cleansing.cleanse(assays.bridged(adults) if settings.bridge_assays else adults, settings)[0]


def prepared(people: pd.DataFrame, imputer: imputation.Imputer | None, settings: Prepare) -> pd.DataFrame:
    """A batch of participants, as rows of `cohort`."""
    adults = eligibility.with_diabetes(cleansed_adults(people, settings), settings)
    if adults.empty:
        return adults
    adults = completion.complete(eligibility.with_onset_of_undiagnosed(adults, settings), imputer, settings)
    exclusion = eligibility.first_broken_rule(adults, settings)
    if "fault" in adults:
        exclusion[pd.isna(exclusion) & adults["fault"].notna().to_numpy()] = POSSIBLE_VALUES
    return adults.assign(exclusion=exclusion)


def age_rule(settings: Prepare, in_survey: bool) -> str:
    return f"Aged {eligibility.minimum_age(settings, in_survey)} or more"


def flows(counts: pd.DataFrame, releases: pd.DataFrame, rules: Mapping[str, Sequence[str]]) -> Tables:
    """From the cohort's `count` by survey, exclusion and criterion, and the releases, and each survey's rules.

    Whoever is not in the cohort at all broke their survey's first rule, which is of age.
    """
    steps = []
    for survey, sources in releases.groupby("survey"):
        own, total = counts[counts["survey"] == survey], sources["people"].sum()
        excluded = own.groupby("exclusion")["count"].sum().to_dict()
        first = rules[survey][0]
        excluded[first] = excluded.get(first, 0) + total - own["count"].sum()
        applied = [*rules[survey], *([POSSIBLE_VALUES] if POSSIBLE_VALUES in excluded else [])]
        if left_out := _left_out(sources):
            in_order = [*left_out, EVERYONE, *applied]
            flow = eligibility.flow(SOURCE_ROWS, total + left_out.total(), in_order, {**left_out, **excluded})
        else:
            flow = eligibility.flow(EVERYONE, total, applied, excluded)
        steps.append(flow.assign(survey=survey))
    if not counts["exclusion"].isna().any():
        emptied = steps[0].loc[steps[0]["remaining"] == 0, "rule"].iloc[0]
        raise InputError(f'The cohort is empty: nobody is left after the rule "{emptied}".')
    criteria = counts.groupby(["survey", "diabetes_by"], as_index=False)["count"].sum()
    return {
        COHORT_FLOW: [pd.concat(steps)],
        DIABETES_CRITERIA: [criteria.rename(columns={"count": "people"})],
    }


def _left_out(releases: pd.DataFrame) -> Counter[str]:
    """The rows that never became participants, by the rule that they broke."""
    rows: Counter[str] = Counter()
    for rules, counts in releases.reindex(columns=["rules", "left_out"]).dropna().itertuples(index=False):
        rows.update(dict(zip(rules, counts, strict=True)))
    return rows


def _for_imputation(participants: Rows, settings: Prepare, context: Context) -> pd.DataFrame:
    wanted = participants.select(*PERSON, *imputation.COLUMNS)
    behind = participants.select(*wanted.types, "fasting_hours", "diabetes_duration")
    adults = behind.map(partial(cleansed_adults, settings=settings), wanted.types)
    sample = context.sample(adults, settings.fit_rows).drop(columns=[*PERSON])
    return sample.astype(dict.fromkeys(sample, float) | {"sex": "category"})  # objects are slow to compare

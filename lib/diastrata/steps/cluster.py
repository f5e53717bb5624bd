"""`cohort` to `subtypes`: k-means on Ahlqvist's five variables, and the evidence for its clusters."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from diastrata.cohort import eligibility, members
from diastrata.cohort.eligibility import Rule
from diastrata.errors import NotApplicable
from diastrata.methods import cluster_evidence as evidence
from diastrata.methods import labelling, metrics, strategies
from diastrata.methods.metrics import KEYS
from diastrata.methods.resampling import Study, bootstrap, draws, evaluate
from diastrata.methods.subtypes import FIVE, CentroidRule, five_columns, profiles, sex_numbers
from diastrata.runtime import frames
from diastrata.runtime.run import Run
from diastrata.settings.study import Labelling
from diastrata.tables.core import COHORT, METRICS
from diastrata.tables.study import CENTROIDS, CLUSTER_RESAMPLES, LABELLINGS, SUBTYPE_PROFILES, SUBTYPES_TABLE
from diastrata.variables import PERSON, VARIABLES

log = logging.getLogger(__name__)

FEWEST_PEOPLE = 60
USED = ("sex", "age", "glucose", "insulin", "c_peptide", *FIVE, *five_columns("c_peptide")[3:])


@dataclass(frozen=True)
class Found:
    name: str
    spec: Labelling
    selection: list[Rule]
    people: pd.DataFrame  # those it was fitted on
    rule: CentroidRule


def execute(run: Run) -> None:
    options, eligible = run.settings.cluster, members.eligible(run.read(COHORT))
    search = labelling.Search(run.settings.seed, options.starts, options.consensus_runs)
    wanted = {name: spec for name, spec in options.labellings.items() if spec}
    found = [made for name, spec in wanted.items() if (made := _find(run, eligible, name, spec, search))]
    if not found:
        raise NotApplicable(
            f"Clustering needs {FEWEST_PEOPLE} eligible people with sex, age at diagnosis, BMI, HbA1c, glucose, "
            "and insulin or C-peptide. `score` subtypes people without the hormone."
        )
    run.write(SUBTYPES_TABLE, *(_assigned(eligible, each) for each in found))
    run.write(LABELLINGS, _flows(eligible, found))
    run.write(CENTROIDS, pd.concat(each.rule.to_frame().assign(labelling=each.name) for each in found))

    resamples = evaluate((study for each in found for study in _studies(each, run)), run.fan_out)
    run.write(CLUSTER_RESAMPLES, resamples)
    run.write(METRICS, metrics.summarise(resamples, KEYS, "percentile"))
    shapes = {each.name: _profiles(each) for each in found}
    shapes |= _strategies(run, found, search) if options.strategies else {}
    run.write(SUBTYPE_PROFILES, pd.concat(shape.assign(labelling=name) for name, shape in shapes.items()))


def _find(
    run: Run, eligible: DataFrame, name: str, spec: Labelling, search: labelling.Search
) -> Found | None:
    hormone = VARIABLES[(*spec.requires, spec.hormone)[0]]
    has_homa2 = members.known(
        ["homa2_b" if hormone.name == "insulin" else "homa2_b_c_peptide"], spec.use_imputed
    )
    selection = [
        (f"Has glucose and {hormone.label.removeprefix('Fasting ')}", has_homa2),
        ("Has the other variables", members.known(labelling.needed(spec), spec.use_imputed)),
    ]

    def sample() -> pd.DataFrame:
        kept = eligible.where(eligibility.first_broken(selection).isNull())
        return run.sample(
            kept.select(*PERSON, *members.measured(USED, spec.use_imputed)), run.settings.cluster.fit_rows
        )

    people = sample()
    if limits := labelling.outlier_limits(people, spec):
        rules = ("Within 5 SD", "Within 5 SD on HOMA2")
        selection += [(rule, members.within(bounds)) for rule, bounds in zip(rules, limits, strict=True)]
        people = sample()
    if min(map(len, labelling.groups(people, spec).values()), default=0) < FEWEST_PEOPLE:
        run.note(
            f"There is no `{name}` labelling: {len(people)} people have its variables.{_scarce(eligible, spec)}"
        )
        return None
    rule = labelling.fit_rule(people, spec, search)
    shares = pd.Series(rule.label(people)).value_counts(normalize=True)
    log.info(
        "  %s: %s people; %s", name, f"{len(people):,}", ", ".join(f"{k} {v:.1%}" for k, v in shares.items())
    )
    return Found(name, spec, selection, people, rule)


def _scarce(eligible: DataFrame, spec: Labelling) -> str:
    names = ["sex", *FIVE[:3], "glucose", *(spec.requires or [spec.hormone])]
    counts = eligible.select(
        *(F.count_if(members.known([name], spec.use_imputed)) for name in names)
    ).collect()[0]
    few = [f"{name} for {count}" for name, count in zip(names, counts, strict=True) if count < FEWEST_PEOPLE]
    return f" The cohort has {', '.join(few)}." if few else ""


def _profiles(found: Found) -> pd.DataFrame:
    """Of the values as they were clustered: one uncapped HOMA2-IR of 400 would make a mean meaningless."""
    five = found.people[five_columns(found.spec.hormone)].clip(upper=found.rule.scaling.ceiling, axis=1)
    return profiles(five, found.rule.label(found.people))


def _assigned(eligible: DataFrame, found: Found) -> DataFrame:
    kept = eligible.where(eligibility.first_broken(found.selection).isNull())
    rule, name = found.rule, found.name
    return frames.map_batches(
        kept.select(*PERSON, "sex", *five_columns(rule.hormone)),
        lambda people: people[list(PERSON)].assign(labelling=name, subtype=rule.label(people)),
        SUBTYPES_TABLE.columns,
    )


def _flows(eligible: DataFrame, found: list[Found]) -> pd.DataFrame:
    reasons = [eligibility.first_broken(each.selection).alias(str(n)) for n, each in enumerate(found)]
    counts: pd.DataFrame = eligible.groupBy(*reasons).agg(F.count("*").alias("people")).toPandas()
    return pd.concat(
        eligibility.flow(
            "Eligible",
            counts["people"].sum(),
            [text for text, _ in each.selection],
            counts.groupby(str(n))["people"].sum().to_dict(),
        ).assign(labelling=each.name, definition=each.spec.model_dump_json())
        for n, each in enumerate(found)
    )


def _studies(found: Found, run: Run) -> Iterator[Study]:
    options, seed = run.settings.cluster, run.settings.seed
    values, sex = found.people[five_columns(found.spec.hormone)].to_numpy(float), sex_numbers(found.people)
    everyone, clusters = found.rule.scaling.apply(values, sex), found.rule.nearest(values, sex)
    for group, rows in labelling.groups(found.people, found.spec).items():
        points, labels = everyone[rows], clusters[rows]

        def key(validation: str, group: str = group) -> dict[str, str]:
            return dict(zip(KEYS, (found.name, group, "kmeans", validation), strict=True))

        stability = partial(evidence.jaccard_stability, points, labels, found.rule.names)
        yield Study(
            key("bootstrap"), bootstrap(len(rows), options.stability_resamples, seed), stability, batch=250
        )
        yield Study(key("observed"), draws(1, seed), partial(evidence.observed, points, labels))
        nothing = partial(evidence.cluster_free, points)
        yield Study(
            key("cluster_free"), draws(options.null_datasets, seed), evidence.evidence_in_nothing, 5, nothing
        )


def _strategies(run: Run, found: list[Found], search: labelling.Search) -> dict[str, pd.DataFrame]:
    basis = next((each for each in found if each.spec.hormone == "c_peptide"), None)
    if not basis:
        return {}
    people = basis.people.dropna(subset=list(FIVE)).head(strategies.MOST_ROWS)
    if not strategies.feasible(people):
        return {}
    outcomes = strategies.strategies(people, basis.spec, search)
    run.write(METRICS, pd.DataFrame(strategies.compared(outcomes)))
    return {f"strategy {name}": profiles(o.people[o.columns], o.labels) for name, o in outcomes.items()}

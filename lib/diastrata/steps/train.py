"""Compare the models that subtype without the hormone, and register the best."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from diastrata.errors import InputError, NotApplicable
from diastrata.methods.forest_insight import insights
from diastrata.methods.forests import ROUTINE, Effort, class_numbers
from diastrata.methods.holdout import held_out
from diastrata.methods.measured import without_imputed
from diastrata.methods.resampling import Row, Study, cross_validation, evaluate, leave_out
from diastrata.methods.subtype_models import (
    CROSS_VALIDATION,
    Labelled,
    conditions,
    curves,
    estimates,
    fit_models,
    judged,
    judged_folds,
    predictions,
)
from diastrata.methods.subtypes import SUBTYPES, rules_of
from diastrata.runtime import registry
from diastrata.runtime.run import Run
from diastrata.scoring.subtypes import CONTEXT, SubtypeModel, fully_measured
from diastrata.settings import Settings
from diastrata.settings.subtyping import Train
from diastrata.sources.own_cohort import read_cohort
from diastrata.steps import lineage
from diastrata.tables.core import COHORT, METRICS
from diastrata.tables.study import CENTROIDS, SUBTYPES_TABLE
from diastrata.tables.subtyping import TRAIN_FIGURES, TRAIN_RESAMPLES
from diastrata.variables import PERSON

FEWEST_OF_A_SUBTYPE = 10
GRID: tuple[dict[str, float], ...] = (
    {},
    {"max_features": 0.5, "max_samples": 0.6},
    {"max_features": 0.5, "min_samples_leaf": 3},
    {"max_features": 0.5, "min_samples_leaf": 3, "max_leaf_nodes": 64, "max_samples": 0.6},
)


def execute(run: Run) -> None:
    settings = run.settings.train
    labellings = read_labellings(run)
    main = largest(labellings)
    results = evaluate(_studies(run, labellings, main), run.fan_out)
    if "probabilities" not in results:
        raise InputError("Every fit failed, so there is no model to register.")
    folds = results[results["probabilities"].notna()]
    folds = folds.assign(repeat=folds["resample"] // settings.folds)
    values = pd.DataFrame(judged_folds(folds, settings.coverage, settings.undecidable_below))

    winner = settings.winner or _most_accurate(values[values["dataset"] == main])
    model = fit_for_registry(winner, labellings[main], run.settings)
    final = pd.DataFrame(on_hold_out(model, labellings[main])).assign(dataset=main, model=winner)
    values = pd.concat([values, final])
    run.write(METRICS, estimates(values, folds, settings.folds))
    run.write(TRAIN_RESAMPLES, values.drop(columns="people"))

    version = register(run, model, winner, main, labellings[main], replaces=None)
    if is_first := lineage.rival(run) is None:
        run.promote(settings.model_name, version)
    role = "the champion" if is_first else "not the champion, which only `retrain` replaces"
    run.note(f"Registered {winner} as {settings.model_name} version {version}: {role}.")

    registered = {"figure": "registered", "series": winner, "label": settings.model_name, "x": int(version)}
    figures = results[results["validation"].isna() & results["error"].isna()].assign(labelling=main)
    figures = pd.concat([figures, pd.DataFrame([*curves(folds), {"labelling": main, **registered}])])
    run.write(TRAIN_FIGURES, figures.filter(["labelling", "figure", "series", "label", "x", "y", "people"]))


def read_labellings(run: Run) -> dict[str, Labelled]:
    """Each labelling that has all four subtypes, with its people's values as they were measured."""
    settings = run.settings.train
    centroids = run.collect(CENTROIDS)
    cohort, subtypes = run.read(COHORT), run.read(SUBTYPES_TABLE)
    rules = rules_of(centroids)
    if unknown := set(settings.labellings or ()) - rules.keys():
        raise InputError(
            f"train.labellings: there is no {', '.join(sorted(unknown))}, only {', '.join(rules)}."
        )
    variables = [name for name in dict.fromkeys([*CONTEXT, *ROUTINE, "imputed"]) if name in cohort.columns]
    labellings = {}
    for name in settings.labellings or rules:
        rule = rules[name]
        members = subtypes.where(subtypes["labelling"] == name).select(*PERSON, "subtype")
        people = run.sample(cohort.select(*PERSON, *variables).join(members, list(PERSON)), settings.fit_rows)
        truth = class_numbers(people["subtype"])
        if rule.names != SUBTYPES or not _has_every_subtype(truth):
            lack = f"four named subtypes of {FEWEST_OF_A_SUBTYPE} or more people"
            run.note(f"No model is trained on {name}: it lacks {lack}.")
            continue
        labellings[name] = Labelled(without_imputed(people, keep=rule.defined_by), truth, rule)
    if not labellings:
        raise NotApplicable("No labelling has enough people of all four subtypes to train on.")
    return labellings


def effort(settings: Train) -> Effort:
    return Effort(settings.trees, settings.boruta_rounds, GRID if settings.tune else ())


def fit_for_registry(name: str, data: Labelled, settings: Settings) -> SubtypeModel:
    """One of `train.models`, fitted and calibrated on everyone but the fixed hold-out."""

    def fit(people: pd.DataFrame, truth: np.ndarray) -> object:
        return fit_models([name], Labelled(people, truth, data.rule), effort(settings.train), settings.seed)[
            name
        ]

    kept, train = data.rows(~held_out(data.people)), settings.train
    return SubtypeModel.fit(
        fit, kept.people, kept.truth, settings.seed, train.coverage, train.undecidable_below
    )


def on_hold_out(model: SubtypeModel, data: Labelled) -> Iterator[Row]:
    """A registered model's measures on the fixed hold-out, with the hormone measured and hidden."""
    test = data.rows(held_out(data.people))
    for condition, people in conditions(test.people).items():
        probabilities = model.predict_proba(people)
        for row in judged(probabilities, test.truth, model.sets(people, probabilities), model.threshold):
            yield {"validation": "hold_out", "features": condition, "resample": 0, **row}


def largest(labellings: dict[str, Labelled]) -> str:
    return max(labellings, key=lambda name: len(labellings[name].truth))


def register(
    run: Run, model: SubtypeModel, kind: str, labelling: str, data: Labelled, replaces: str | None
) -> str:
    """Add a version, with what a later `retrain` needs to judge new data and challengers by."""
    shares = np.bincount(data.truth, minlength=len(SUBTYPES)) / len(data.truth)
    provenance = lineage.of_data(run) | registry.provenance(run.record)
    provenance |= {"kind": kind, "labelling": labelling, "replaces": replaces}
    provenance["shares"] = dict(zip(SUBTYPES, shares.tolist(), strict=True))
    return registry.register(run.settings, run.id, model, run.settings.train.model_name, provenance)


def _studies(run: Run, labellings: dict[str, Labelled], main: str) -> Iterator[Study]:
    settings, seed = run.settings.train, run.settings.seed
    external = read_cohort(run.settings.input, run.settings.columns) if run.settings.input else None
    if "rf15" in settings.models:
        data = labellings[main]
        fit = partial(insights, data, effort(settings), settings.undecidable_below, settings.map_people)
        yield Study({"dataset": main, "validation": None}, leave_out(held_out(data.people), seed), fit)
    for name, data in labellings.items():
        plans = {
            CROSS_VALIDATION: (data, cross_validation(data.truth, settings.folds, seed, settings.repeats))
        }
        if (later := _later_cycles(run, name, data)) is not None:
            plans["later_cycles"] = data, leave_out(later, seed)
        if external is not None and (both := _followed_by(run, name, data, external)):
            plans["external_cohort"] = both, leave_out(np.arange(len(both.truth)) >= len(data.truth), seed)
        for validation, (people, plan) in plans.items():
            fit = partial(predictions, settings.models, people, effort(settings))
            yield Study({"dataset": name, "validation": validation}, plan, fit, batch=1)


def _later_cycles(run: Run, name: str, data: Labelled) -> np.ndarray | None:
    """Who is in the held-out cycles, if that leaves enough people to fit on."""
    cycles = sorted(set(data.people["cycle"]))
    asked = run.settings.train.external_cycles or cycles[-max(len(cycles) // 4, 1) :]
    later = data.people["cycle"].isin(asked).to_numpy()
    if not later.any() or not _has_every_subtype(data.truth[~later]):
        run.note(f"{name} is not validated on held-out cycles: it has {', '.join(cycles)}.")
        return None
    run.note(f"The held-out cycles of {name} are {', '.join(cycle for cycle in cycles if cycle in asked)}.")
    return later


def _followed_by(run: Run, name: str, data: Labelled, cohort: pd.DataFrame) -> Labelled | None:
    """These people, and then those of a user's cohort whom the labelling's rule can place."""
    external = fully_measured(cohort, data.rule.hormone).drop_duplicates("person_id")
    run.note(f"{len(external):,} people in --input have sex and all five variables of {name}.")
    if external.empty:
        return None
    external = external.sample(
        min(len(external), run.settings.train.fit_rows), random_state=run.settings.seed
    )
    people = pd.concat([data.people, external.filter(data.people.columns).dropna(axis=1, how="all")])
    return Labelled(people, np.concatenate([data.truth, class_numbers(data.rule.label(external))]), data.rule)


def _has_every_subtype(truth: np.ndarray) -> bool:
    return bool(np.bincount(truth, minlength=len(SUBTYPES)).min() >= FEWEST_OF_A_SUBTYPE)


def _most_accurate(values: pd.DataFrame) -> str:
    accuracy = values[(values["validation"] == CROSS_VALIDATION) & (values["metric"] == "accuracy")]
    return str(accuracy.groupby("model", sort=False)["value"].mean().idxmax())

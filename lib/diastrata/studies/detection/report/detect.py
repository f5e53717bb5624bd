"""Detection without glucose: the vote and its members, on people that they were not fitted on."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from diastrata.clinical.criteria import THRESHOLDS_IN_WORDS
from diastrata.estimators.vote import CONTROLS_PER_CASE
from diastrata.report import disclosure, references
from diastrata.report.citations import cite
from diastrata.report.parts import Chart, Grid, Section, listed, number, p_value, panels, survey_name
from diastrata.report.results import Results
from diastrata.studies.detection.features import FALLBACKS, KNOTS
from diastrata.studies.detection.report import common, performance
from diastrata.studies.detection.report.performance import MEASURES
from diastrata.studies.detection.screening import HOLDOUT_FOLDS
from diastrata.studies.detection.tables import (
    DETECT_FEATURES,
    DETECT_MODELS,
    DETECT_RESULTS,
    DETECT_SUBGROUPS,
)

# The sternest first.
VALIDATIONS = {
    "later_cycles": "in a survey's later cycles after fitting on the earlier ones",
    "cross_validation": f"by {HOLDOUT_FOLDS}-fold cross-validation",
    "random_quarter": "in a random quarter",
    "registered": "in the fifth that the registered model leaves out",
}
TESTS = THRESHOLDS_IN_WORDS | {"random_glucose": "a raised random glucose"}


def section(results: Results) -> Section | None:
    judged, described = results.table(DETECT_RESULTS), results.table(DETECT_FEATURES)
    if judged is None or described is None or judged.empty:
        return None
    settings, subgroups = results.used["detect"], results.table(DETECT_SUBGROUPS)
    if subgroups is None:
        subgroups = pd.DataFrame(columns=list(DETECT_SUBGROUPS.types))
    judged = performance.with_measures(judged, results.metrics("detect"))
    judged = judged.sort_values(
        "validation", key=lambda column: column.map(list(VALIDATIONS).index), kind="stable"
    )

    parts: list[Grid | Chart | str] = []
    findings: list[str] = []
    for dataset, feature_set in _studies(judged, settings):
        name = f"{common.title(dataset, results)}, from {common.FEATURE_SETS[feature_set]}"
        rows, groups, features = (
            table[(table["dataset"] == dataset) & (table["features"] == feature_set)]
            for table in (judged, subgroups, described)
        )
        sternest = rows["validation"].iloc[0]
        finding = performance.finding(
            name, rows[rows["validation"] == sternest], groups[groups["validation"] == sternest]
        )
        finding += common.caution(dataset) + _in_the_undiagnosed(rows.iloc[0])
        finding += _without_ethnicity(judged[judged["dataset"] == dataset], rows)
        is_first = not findings
        findings.append(finding)
        if not is_first:
            parts.append(finding)
        parts += _validations(name, rows, groups, is_first)
        if rows["validation"].eq("registered").any():
            parts += _fallbacks(name, judged[judged["dataset"] == dataset], feature_set, is_first)
        parts += _features(name, features)
    parts += _verdicts(results.table(DETECT_MODELS))
    methods = f"{_methods(settings, judged, described)} {performance.methods(judged, subgroups)}"
    return Section(
        "Detection without glucose", findings[0], parts, methods, software=("scikit-learn", "xgboost")
    )


def _studies(judged: pd.DataFrame, settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each data set and feature set, in the order of the settings."""
    order = list(settings["studies"])

    def place(study: tuple[str, str]) -> int:
        name = f"{study[0].partition('/')[2]}/{study[1]}"
        return order.index(name) if name in order else 0

    studies = {
        (d, f) for d, f in zip(judged["dataset"], judged["features"], strict=True) if f not in FALLBACKS
    }
    return sorted(sorted(studies, reverse=True), key=place)


def _in_the_undiagnosed(vote: pd.Series) -> str:
    area = vote["auroc_undiagnosed"]
    return (
        ""
        if pd.isna(area) or area == disclosure.WITHHELD
        else f" For the undiagnosed cases alone, the AUROC is {area}."
    )


def _without_ethnicity(judged: pd.DataFrame, rows: pd.DataFrame) -> str:
    """`rows` are of one study of a data set, and `judged` of them all."""
    vote = rows.iloc[0]
    same_test = judged[(judged["validation"] == vote["validation"]) & (judged["model"] == "vote")]
    gains = same_test.loc[same_test["features"] == "without_ethnicity", "auroc_gain_over_ada"].dropna()
    if gains.empty or not rows["validation"].eq("registered").any():
        return ""
    return f" Without ethnicity, the difference is {gains.iloc[0]}."


def _validations(
    name: str, judged: pd.DataFrame, subgroups: pd.DataFrame, is_first: bool
) -> Iterator[Grid | Chart]:
    for place, (validation, rows) in enumerate(judged.groupby("validation", sort=False)):
        where = f"{name}, in {rows['tested_on'].iloc[0]}"
        if validation == "registered":
            where += " of the registered model"
        folded = not is_first or place > 0
        yield performance.measures_table(where, rows, folded)
        if place == 0:
            yield from performance.curves(where, rows, folded)
        if place == 0 or validation == "registered":
            yield from performance.subgroup_table(
                where, subgroups[subgroups["validation"] == validation], folded
            )


def _fallbacks(name: str, judged: pd.DataFrame, feature_set: str, is_first: bool) -> Iterator[Grid]:
    """The vote with each smaller set of inputs, in the sternest test that they all had."""
    votes = judged[judged["model"] == "vote"]
    smaller = votes[votes["features"].isin(list(FALLBACKS))]
    if smaller.empty:
        return
    rows = votes[votes["validation"] == smaller["validation"].iloc[0]].set_index("features")
    rows = rows.loc[[each for each in (feature_set, *FALLBACKS) if each in rows.index]]
    shown = ["auroc", "auroc_gain_over_ada", "sensitivity", "specificity", "observed_over_expected"]
    rows[shown[2:]] = performance.without_intervals(rows[shown[2:]])
    table = rows[shown].dropna(axis=1, how="all").rename(index=common.FEATURE_SETS, columns=MEASURES)
    yield Grid(
        f"The hard vote with fewer inputs: {name}, in {rows['tested_on'].iloc[0]}.",
        table.rename_axis(index="Inputs", columns=None).reset_index(),
        folded=not is_first,
        note="The registered model falls back on these, in turn, for people who lack some of its inputs.",
    )


def _features(name: str, described: pd.DataFrame) -> Iterator[Grid | Chart]:
    yield from common.left_out(described, name)
    used = common.used(described).sort_values("position")
    labels, shown = common.feature_labels(used), common.disclosed(used)
    table = {
        "Feature": labels,
        "Mean": shown["mean"].map(number),
        "SD": shown["sd"].map(number),
        "Missing (%)": shown["missing"].map(lambda share: number(share, 1, True)),
        "p, alone": used["p_alone"].map(p_value),
        "p, with the other selected": used["p_adjusted"].map(p_value),
        "Selected (% of splits)": used["selected_share"].map(lambda share: number(share, 0, True)),
    }
    note = "P-values are Wald's, by logistic regression, and do not allow for selection."
    yield Grid(f"Features: {name}.", pd.DataFrame(table), folded=True, note=note)

    def draw() -> Figure:
        figure, (axes,) = panels(height=5.6, layout="constrained")
        image = axes.imshow(np.vstack(used["correlations"]), cmap="RdBu_r", vmin=-1, vmax=1)
        text = {"fontsize": min(8, 250 / len(labels))}
        axes.set_xticks(range(len(labels) + 1), [*labels, "Target"], rotation=90, **text)
        axes.set_yticks(range(len(labels)), labels, **text)
        figure.colorbar(image, label="Pearson's r", shrink=0.7)
        return figure

    yield Chart(f"Correlations: {name}.", draw, folded=True)


def _verdicts(models: pd.DataFrame | None) -> Iterator[str]:
    for model in () if models is None else models.itertuples():
        outcome = (
            "became the champion" if model.promoted else "was refused as champion, and the earlier one stays"
        )
        source, _, target = model.dataset.partition("/")
        version = model.registered_as.rpartition("/")[2]
        name = survey_name(source) if target else f"“{source}”"
        yield f"Version {version} of the model for {name} {outcome}: {model.reason}."


def _methods(settings: Mapping[str, Any], judged: pd.DataFrame, described: pd.DataFrame) -> str:
    penalty = "The LASSO" if set(settings["l1_ratios"]) == {1} else "An elastic net"
    rows = "all rows" if settings["select_on_all_rows"] else "the training rows"
    network = "logistic least-squares" if settings.get("least_squares_network") else "self-normalising"
    threshold = (
        f"a training sensitivity of {settings['sensitivity']:.0%}" if settings["sensitivity"] else "0.5"
    )
    validations = [text for name, text in VALIDATIONS.items() if judged["validation"].eq(name).any()]
    sentences = [
        f"Detection followed Morgan-Benita et al.{cite(references.MORGAN_BENITA)}.",
        *_reference_standards(judged),
        common.preparation(settings, described),
        f"{penalty}, tuned by {settings['selection_folds']}-fold cross-validation on {rows}, selected features for "
        f"logistic regression, an RBF SVM and a {network} network with one hidden layer of size "
        f"{settings['hidden_units']}; XGBoost was fitted beside them.",
        *_sampling(settings, judged[judged["model"] == "vote"]),
        f"Each model was calibrated on out-of-fold scores, and the three voted at a threshold set at {threshold}.",
        f"They were tested {listed(validations)}.",
    ]
    if described["feature"].eq(f"age above {KNOTS['age']:g}").any():
        sentences.append(f"The slope for age could change at {KNOTS['age']:g} years.")
    if judged["features"].eq("paper").any():
        sentences.append("Values corrected for treatment used assumed, fixed effects of the medicines.")
    if judged["dataset"].str.contains("/").any():
        sentences.append("No survey weights were used.")
    return " ".join(sentences)


def _reference_standards(judged: pd.DataFrame) -> Iterator[str]:
    surveys = judged.assign(survey=judged["dataset"].str.partition("/")[0]).dropna(subset="tests")
    for (survey, tests), _ in surveys[surveys["tests"] != ""].groupby(["survey", "tests"]):
        criteria = [TESTS[test] for test in tests.split(", ")]
        whom = "all of these tests" if len(criteria) > 1 else "that test"
        yield (
            f"In {survey_name(survey)}, undiagnosed diabetes was {', or '.join(criteria)}, and only adults who "
            f"had {whom} and a BMI, and were not pregnant, were included."
        )


def _sampling(settings: Mapping[str, Any], votes: pd.DataFrame) -> Iterator[str]:
    """Version 0.2 stored no training counts, so the test people stand in for their ratio."""
    if settings["balance"]:
        yield "Cases and controls were first sampled to equal numbers."
    counts = pd.DataFrame(
        {kind: votes[f"training_{kind}"].fillna(votes[kind]) for kind in ("cases", "controls")}
    )
    if (counts["controls"] > CONTROLS_PER_CASE * counts["cases"]).any():
        yield f"The models were fitted to every case and at most {CONTROLS_PER_CASE} random controls for each."
    if (counts["cases"] > CONTROLS_PER_CASE * counts["controls"]).any():
        yield f"Where cases were the majority, at most {CONTROLS_PER_CASE} random cases were used for each control."
    fitted = counts.min(axis=1) + np.minimum(counts.max(axis=1), CONTROLS_PER_CASE * counts.min(axis=1))
    large = fitted[votes["validation"] != "registered"] > settings["exact_svm_rows"]
    where = "In the registered model"
    if large.all():
        where = "Throughout"
    elif large.any():
        where += f" and in fits to over {settings['exact_svm_rows']:,} rows"
    yield f"{where}, {settings['fourier_features']} random Fourier features stood in for the SVM's kernel."

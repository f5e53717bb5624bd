"""Subtyping without the hormone: the models compared, and their validation outside the fitting data."""

from collections.abc import Iterator

import pandas as pd

from diastrata.clinical.subtypes import SUBTYPES
from diastrata.report import disclosure, references
from diastrata.report.citations import cite
from diastrata.report.parts import Chart, Grid, Section, listed, number, with_interval
from diastrata.report.results import Results
from diastrata.stats.metrics import KEYS
from diastrata.studies.clustering import words
from diastrata.studies.training.outside import EXTERNAL_COHORT, LATER_CYCLES
from diastrata.studies.training.report import charts
from diastrata.studies.training.subtype_models import CROSS_VALIDATION, HIDDEN, LABELS, MEASURED
from diastrata.studies.training.tables import CHOSEN, REGISTERED, TRAIN_FIGURES

# Each column's heading, digits, and whether it is shown as a percentage.
SHOWN = {
    "accuracy": ("Accuracy, %", 1, True),
    "accuracy_over_rf15": ("Points above RF15", 1, True),
    "calibration_error": ("Calibration error", 3, False),
    "undecidable": ("Undecidable, %", 1, True),
    "accuracy_when_decided": ("Accuracy if decided, %", 1, True),
    "set_size": ("Subtypes in a set", 2, False),
    "sensitivity": ("Recall, %", 1, True),
    "precision": ("Precision, %", 1, True),
    "f1": ("F1", 2, False),
    "auroc": ("AUROC", 3, False),
    "coverage": ("Coverage, %", 1, True),
}
OVERALL = ["accuracy", "accuracy_over_rf15", "calibration_error", "undecidable", "accuracy_when_decided"]
BY_SUBTYPE = ["sensitivity", "coverage", "precision", "f1", "auroc"]
NAMES = {**LABELS, HIDDEN: "hidden", MEASURED: "measured", **charts.VALIDATIONS}
HEADINGS = {
    "dataset": "Labelling",
    "model": "Model",
    "features": "Hormone",
    "subgroup": "Subtype",
    "validation": "Tested on",
}


def section(results: Results) -> Section | None:
    figures, estimates = results.table(TRAIN_FIGURES), results.metrics("train")
    if figures is None or figures.empty or estimates.empty:
        return None
    estimates = _without_small_subtypes(estimates)
    chosen = figures[figures["figure"].isin([CHOSEN, REGISTERED])].iloc[0]
    main, winner = chosen["labelling"], chosen["series"]
    ours = estimates[(estimates["dataset"] == main) & (estimates["model"] == winner)]
    # Version 0.2.0 labelled the test people by the training data's centroids, and drew no curves for them.
    is_afresh = (
        figures.reindex(columns=["validation"])["validation"].isin([LATER_CYCLES, EXTERNAL_COHORT]).any()
    )
    parts: list[Grid | Chart | str] = [
        *_main_tables(estimates, ours, f"{LABELS[winner]} on the {words.title(main)} labelling"),
        *charts.charts(figures[figures["labelling"] == main], winner),
        *_further_tables(estimates),
        f"{LABELS[winner]} is registered as version {chosen['x']:.0f} of the subtype model."
        if chosen["figure"] == REGISTERED
        else f"{LABELS[winner]} was chosen. Only the train job registers a model.",
    ]
    methods = _methods(estimates, results.used["train"], is_afresh)
    software = ["xgboost"] if (estimates["model"] == "xgboost").any() else []
    return Section(
        "Subtypes without insulin", _finding(ours, main, winner), parts, methods, software=software
    )


def _without_small_subtypes(estimates: pd.DataFrame) -> pd.DataFrame:
    """The estimates, blank where they rest on too few of a subtype's people."""
    sizes = estimates["estimate"].where(estimates["metric"] == "people")
    people = sizes.groupby([estimates[key] for key in (*KEYS, "subgroup")]).transform("max")
    is_small = people.map(disclosure.is_small)
    return estimates.assign(
        **{name: estimates[name].mask(is_small) for name in ("estimate", "lower", "upper")}
    )


def _crossed(estimates: pd.DataFrame, condition: str) -> pd.DataFrame:
    return estimates[(estimates["validation"] == CROSS_VALIDATION) & (estimates["features"] == condition)]


def _main_tables(estimates: pd.DataFrame, ours: pd.DataFrame, title: str) -> Iterator[Grid]:
    yield Grid(
        "Cross-validation with insulin and C-peptide hidden (95% intervals).",
        _grid(_crossed(estimates, HIDDEN), ["dataset", "model"], OVERALL),
    )
    yield Grid(
        f"{title}, with the hormone hidden, by subtype.",
        _grid(_crossed(ours, HIDDEN), ["subgroup"], BY_SUBTYPE),
        note="Recall counts the likeliest subtype. Coverage counts a subtype that is anywhere in the person's "
        "conformal set, which is the safer guide to a subtype with low recall.",
    )
    by = ["validation", "features"]
    coverage = _grid(ours, [*by, "subgroup"], ["coverage"]).pivot(
        index=[HEADINGS[name] for name in by], columns="Subtype", values=SHOWN["coverage"][0]
    )
    table = _grid(ours, by, ["accuracy", "set_size"])
    yield Grid(
        f"{title}: accuracy, and the share of each subtype that its conformal sets cover, in %.",
        table.join(coverage.reindex(columns=SUBTYPES), on=coverage.index.names).fillna("–"),
        note="In cross-validation and the hold-out, the labels are a function of the measured values, so accuracy "
        "with the hormone measured says nothing of new people.",
    )


def _further_tables(estimates: pd.DataFrame) -> Iterator[Grid]:
    is_crossed = estimates["validation"] == CROSS_VALIDATION
    yield Grid(
        "Every model on people from outside its fitting data.",
        _grid(
            estimates[~is_crossed],
            ["validation", "dataset", "model", "features"],
            ["accuracy", "coverage", "set_size", "auroc"],
        ),
        folded=True,
    )
    yield Grid(
        "Cross-validation with the hormone measured.",
        _grid(_crossed(estimates, MEASURED), ["dataset", "model"], OVERALL),
        folded=True,
        note="The labels are a function of the measured values, which the integrated rule repeats exactly. Its "
        "probabilities are for a repeated blood test, so against these labels they look too cautious.",
    )
    yield Grid(
        "Every model by subtype.",
        _grid(estimates, ["validation", "dataset", "model", "features", "subgroup"], BY_SUBTYPE),
        folded=True,
    )


def _methods(estimates: pd.DataFrame, used: dict, is_afresh: bool) -> str:
    models, validations = set(estimates["model"]), set(estimates["validation"])
    labellings = listed([words.title(name) for name in estimates["dataset"].unique()])
    judged = listed([label for name, label in LABELS.items() if name in models])
    sentences = [
        f"To subtype people without insulin or C-peptide, we judged these models: {judged}. They were tested "
        f"by {used['repeats']} × {used['folds']}-fold cross-validation against the fixed {labellings} labels."
    ]
    if "integrated" in models:
        sentences.append(
            "The integrated rule averages the labelling's nearest-centroid rule over a multivariate normal model "
            "of each person's missing values."
        )
    if any(name.startswith("rf") for name in models):
        steps = ["forest-regression imputation of the hormone"]
        if used.get("gaps") == "mice":
            steps.append(f"imputation of other gaps by chained equations{cite(references.VAN_BUUREN)}")
        if "rf15" in models:
            steps.append("Boruta selection")
        if used["tune"]:
            steps.append("out-of-bag tuning")
        sentences.append(
            f"The random forests{cite(references.BREIMAN)} followed Tanabe et al.{cite(references.TANABE)}, and are "
            f"named for their number of variables. They had {used['trees']} trees, with {listed(steps)} inside "
            "each fold."
        )
    sentences.append(
        f"A probability under {used['undecidable_below']} was undecidable, and class-conditional conformal sets aimed "
        f"at {used['coverage']:.0%} coverage."
    )
    outside = {LATER_CYCLES: "the survey's later cycles", EXTERNAL_COHORT: "an external cohort"}
    if tested := [text for name, text in outside.items() if name in validations]:
        how = "afresh, from their own values alone" if is_afresh else "by the centroids of the whole cohort"
        sentences.append(f"Models were also tested on {listed(tested)}, whose people were labelled {how}.")
    return " ".join(sentences)


def _finding(ours: pd.DataFrame, main: str, winner: str) -> str:
    crossed = _crossed(ours, HIDDEN)
    whole = crossed[~crossed["subgroup"].isin(SUBTYPES)].set_index("metric")["estimate"]
    recall = crossed[crossed["metric"] == "sensitivity"].set_index("subgroup")["estimate"]
    versus = ""
    if gain := whole.get("accuracy_over_rf15"):
        versus = (
            f", {number(abs(gain), 1, True)} points {'more' if gain > 0 else 'less'} often than Tanabe's RF15"
        )
    return (
        f"With the hormone hidden, the chosen model ({LABELS[winner]}) gives {whole['accuracy']:.1%} "
        f"of people the subtype that they have in the {words.title(main)} labelling{versus}. {recall.idxmin()} is "
        f"the hardest to recognise, with a recall of {recall.min():.0%}, and {whole['undecidable']:.0%} of all "
        "people are undecidable."
    )


def _grid(estimates: pd.DataFrame, by: list[str], metrics: list[str]) -> pd.DataFrame:
    """A column for each metric, of the subtypes' rows if `by` includes them and otherwise of everyone's."""
    rows = estimates[estimates["subgroup"].isin(SUBTYPES) == ("subgroup" in by)]
    columns = {}
    for metric in metrics:
        heading, digits, percent = SHOWN[metric]
        if len(chosen := rows[rows["metric"] == metric]):
            columns[heading] = with_interval(chosen.set_index(by), digits, percent)
    table = pd.DataFrame(columns).fillna("–").reset_index()
    order = {name: place for place, name in enumerate([*NAMES, *SUBTYPES])}
    table = table.sort_values(by, key=lambda names: names.map(lambda name: (order.get(name, 0), name)))
    for column in by:
        table[column] = table[column].map(
            words.title if column == "dataset" else lambda name: NAMES.get(name, name)
        )
    return table.rename(columns=HEADINGS)

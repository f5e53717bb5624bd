"""Classifiers of the subtypes, scheme by scheme."""

import json
import textwrap
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from diastrata.clinical.subtypes import in_order
from diastrata.estimators.catalogue import MODELS
from diastrata.report import disclosure, references
from diastrata.report.citations import cite
from diastrata.report.parts import (
    Chart,
    Grid,
    Section,
    capitalised,
    counted,
    listed,
    number,
    panels,
    with_interval,
)
from diastrata.report.results import Results
from diastrata.stats import metrics
from diastrata.studies.clustering import words
from diastrata.studies.validation.schemes import BASELINE, NETWORKS, SCHEMES, SVMS
from diastrata.studies.validation.tables import VALIDATION_SUMMARY

PER_CLASS = {
    "precision": "Precision",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "f1": "F1",
    "auroc": "AUC",
}
CAVEAT = "The labels follow from the clustered variables, so high accuracy is no evidence that the subtypes are real."


def section(results: Results) -> Section | None:
    summary = results.table(VALIDATION_SUMMARY)
    if summary is None:
        return None
    estimates, used = results.metrics("validate"), results.used["validate"]
    summary = summary.sort_values(["dataset", "features"])
    largest_first = (
        summary.groupby("dataset")["people"].max().sort_values(ascending=False, kind="stable").index
    )
    inputs = {
        scheme: capitalised(listed([*map(words.variable, SCHEMES[scheme])])) for scheme in summary["features"]
    }
    parts: list[Grid | Chart | str] = [
        Grid("The input schemes.", pd.DataFrame(sorted(inputs.items()), columns=["Scheme", "Variables"])),
    ]
    findings = []
    for name in largest_first:
        best, own = (
            summary[summary["dataset"] == name].set_index("features"),
            estimates[estimates["dataset"] == name],
        )
        own = _without_small_subtypes(own, best)
        parts += _exhibits(words.title(name), best, own, used)
        findings.append(_finding(words.title(name), best, own))
    parts.append(
        Chart(
            "Macro-averaged ROC curves of each scheme's best model, over folds.",
            partial(_roc, summary, estimates),
        )
    )
    tuning = ", with parameters from a grid search" if used["grid_search"] else ""
    methods = (
        f"The input schemes are those of Ordoñez-Guillen et al.{cite(references.ORDONEZ_GUILLEN)}, with a baseline. "
        "For each scheme we fitted linear, polynomial and RBF SVMs, KNN with seven values of K, a multilayer "
        f"perceptron (MLP) and a self-normalising network (SNNN) on {used['bootstraps']:,} bootstraps"
        f"{tuning}, and report the {used['summary']} out-of-bag "
        f"result with its 2.5th and 97.5th percentiles. Each scheme's best model then had stratified "
        f"{used['folds']}-fold cross-validation, with Nadeau and Bengio's corrected intervals."
    )
    return Section("Classifiers", " ".join([*findings, CAVEAT]), parts, methods, software=("scikit-learn",))


def label(model: str) -> str:
    return f"KNN, K = {model[4:]}" if model.startswith("knn_") else MODELS[model].label


def _without_small_subtypes(estimates: pd.DataFrame, best: pd.DataFrame) -> pd.DataFrame:
    """The estimates, blank where they rest on too few of a subtype's people."""
    small = [
        (scheme, name)
        for scheme, row in best.iterrows()
        for name, counts in zip(
            row["classes"], np.split(np.array(row["confusion"]), len(row["classes"])), strict=True
        )
        if disclosure.is_small(counts.sum())
    ]
    is_small = [pair in small for pair in zip(estimates["features"], estimates["subgroup"], strict=True)]
    return estimates.assign(
        **{name: estimates[name].mask(is_small) for name in ("estimate", "lower", "upper")}
    )


def _of_best(best: pd.DataFrame, estimates: pd.DataFrame, validation: str) -> pd.DataFrame:
    own = estimates[estimates["validation"] == validation]
    return own[own["model"] == own["features"].map(best["model"])]


def _finding(name: str, best: pd.DataFrame, estimates: pd.DataFrame) -> str:
    rows = _of_best(best, estimates, "bootstrap").query("metric == 'accuracy'")
    accuracy = rows.set_index("features")["estimate"]
    schemes = accuracy.drop(BASELINE, errors="ignore")
    results = []
    if len(schemes):
        results.append(f"{schemes.max():.1%} with the best scheme ({schemes.idxmax()})")
    if len(schemes) > 1:
        results.append(f"{schemes.mean():.1%} on average over the schemes")
    if BASELINE in accuracy:
        results.append(f"{accuracy[BASELINE]:.1%} from age at diagnosis, BMI and HbA1c alone")
    return f"On the {name} labelling, out-of-bag accuracy is {listed(results)}."


def _exhibits(title: str, best: pd.DataFrame, estimates: pd.DataFrame, used: dict) -> Iterator[Grid | Chart]:
    name = capitalised(title)
    bootstraps, folds = (
        estimates[estimates["validation"] == kind] for kind in ("bootstrap", "cross_validation")
    )
    for metric, measure in (("accuracy", "accuracy"), ("f1_weighted", "weighted F1")):
        caption = f"{name} labelling: out-of-bag {measure} in %, with its 95% range. "
        caption += "KNN is at its best K; * marks each scheme's best model."
        yield Grid(caption, _scheme_by_model(best, bootstraps, metric), folded=metric != "accuracy")
    caption = f"{name} labelling: {used['folds']}-fold cross-validation, in % with 95% intervals."
    yield Grid(caption, _cross_validated(best, folds), folded=True)
    for validation, over in (("cross_validation", "cross-validation"), ("bootstrap", "the bootstraps")):
        caption = f"{name} labelling: each scheme's best model by subtype, over {over}, in %."
        yield Grid(caption, _per_class(_of_best(best, estimates, validation)), folded=True)
    yield Grid(
        f"{name} labelling: every model by subtype, over the bootstraps, in %. KNN is at its best K.",
        _every_model_per_class(_at_best_k(bootstraps)),
        folded=True,
    )
    yield Chart(
        f"{name} labelling: people by true and predicted subtype, over folds.",
        partial(_confusions, best, "confusion"),
    )
    if used["voters"] == "luckiest":
        caption = f"{name} labelling: the same in the luckiest bootstrap, which overstates every model."
        yield Chart(caption, partial(_confusions, best, "luckiest_confusion"), folded=True)


def _at_best_k(bootstraps: pd.DataFrame) -> pd.DataFrame:
    """The rows, of KNN only those of each scheme's most accurate K."""
    is_knn = bootstraps["model"].str.startswith("knn")
    accuracy = bootstraps[(bootstraps["metric"] == "accuracy") & is_knn]
    best_k = accuracy.sort_values("estimate", kind="stable").groupby("features")["model"].last()
    return bootstraps[~is_knn | (bootstraps["model"] == bootstraps["features"].map(best_k))]


def _scheme_by_model(best: pd.DataFrame, bootstraps: pd.DataFrame, metric: str) -> pd.DataFrame:
    rows = _at_best_k(bootstraps).query("metric == @metric")
    stars = np.where(rows["model"] == rows["features"].map(best["model"]), "*", "")
    cells = rows.assign(
        model=rows["model"].str.replace(r"_\d+", "", regex=True), text=stars + with_interval(rows, 1, True)
    )
    table = cells.pivot(index="features", columns="model", values="text").reindex(
        columns=[*SVMS, "knn", *NETWORKS]
    )
    table.insert(0, "People", counted(best["people"]))
    return (
        table.rename(columns={model: entry.label for model, entry in MODELS.items()})
        .rename_axis("Scheme")
        .reset_index()
    )


def _cross_validated(best: pd.DataFrame, folds: pd.DataFrame) -> pd.DataFrame:
    titles = {"accuracy": "Accuracy", "f1_weighted": "Weighted F1", "auroc": "Macro AUC"}
    table = _spread(folds[folds["subgroup"].isna()], {"features": "Scheme", "model": "Model"}, titles)
    chosen = (
        table["Scheme"]
        .map(best["parameters"])
        .where(table["Model"] == table["Scheme"].map(best["model"]), "{}")
    )
    settings = [
        ", ".join(f"{k} = {v}" for k, v in json.loads(text).items() if k != "n_neighbors") for text in chosen
    ]
    return table.assign(
        Model=[f"{label(m)} ({s})" if s else label(m) for m, s in zip(table["Model"], settings, strict=True)]
    )


def _per_class(rows: pd.DataFrame) -> pd.DataFrame:
    return _spread(rows[rows["subgroup"].notna()], {"features": "Scheme", "subgroup": "Subtype"}, PER_CLASS)


def _every_model_per_class(rows: pd.DataFrame) -> pd.DataFrame:
    index = {"features": "Scheme", "model": "Model", "subgroup": "Subtype"}
    table = _spread(rows[rows["subgroup"].notna()], index, PER_CLASS)
    return table.assign(Model=table["Model"].map(label))


def _spread(rows: pd.DataFrame, index: dict[str, str], titles: dict[str, str]) -> pd.DataFrame:
    subtypes = pd.Categorical(rows["subgroup"], in_order(rows["subgroup"].dropna()))
    cells = rows.assign(subgroup=subtypes, text=with_interval(rows, 1, True))
    table = cells.pivot(index=list(index), columns="metric", values="text").sort_index()
    return table.filter(list(titles)).reset_index().rename(columns=index | titles)


def _confusions(best: pd.DataFrame, column: str) -> Figure:
    figure, axes = panels(len(best), across=4, height=2.3)
    for axis, (scheme, row) in zip(axes, best.iterrows(), strict=True):
        names = [textwrap.fill(name, 6, break_long_words=False) for name in row["classes"]]
        matrix = np.reshape(row[column], (len(names), -1))
        shown = np.nan_to_num(np.vectorize(disclosure.rounded)(matrix))
        shares = shown / np.maximum(shown.sum(axis=1, keepdims=True), 1)
        axis.pcolormesh(range(len(names)), range(len(names)), shares, cmap="Blues", vmin=0, vmax=1)
        for (true, predicted), count in np.ndenumerate(matrix):
            ink = "white" if shares[true, predicted] > 0.55 else "black"
            axis.text(
                predicted, true, disclosure.count(count), ha="center", va="center", color=ink, fontsize=7
            )
        axis.set_xticks(range(len(names)), names, fontsize=7)
        axis.set_yticks(range(len(names)), names, fontsize=7)
        axis.set_title(f"{scheme}: {label(row['model'])}", fontsize=9)
        axis.invert_yaxis()
    figure.supxlabel("Predicted subtype", fontsize=9)
    figure.supylabel("True subtype", fontsize=9)
    return figure


def _roc(summary: pd.DataFrame, estimates: pd.DataFrame) -> Figure:
    figure, axes = panels(summary["dataset"].nunique(), across=2, height=3.6)
    aurocs = estimates[(estimates["metric"] == "auroc") & estimates["subgroup"].isna()]
    auroc = aurocs.set_index(["dataset", "features", "model"])["estimate"]
    for axis, (name, own) in zip(axes, summary.groupby("dataset"), strict=True):
        for row in own.dropna(subset="roc").itertuples():
            text = f"{row.features} (AUC {number(auroc[name, row.features, row.model], 3)})"
            style = {"color": "black", "linestyle": ":"} if row.features == BASELINE else {}
            axis.plot(metrics.FALSE_POSITIVE_RATES, row.roc, label=text, **style)
        axis.set(
            title=f"{words.title(name)} labelling",
            xlabel="1 − specificity",
            ylabel="Sensitivity",
            ylim=(0, 1.01),
        )
        axis.legend(loc="lower right", fontsize=8)
    return figure

"""Selectors by classifiers: which pairs do best, and whether the differences are real."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from diastrata.estimators.catalogue import MODELS, SELECTORS
from diastrata.report import references
from diastrata.report.citations import cite
from diastrata.report.parts import PALETTE, Chart, Grid, Section, number, p_value, panels, with_interval
from diastrata.report.results import Results
from diastrata.studies.detection.comparison import (
    CHOSEN,
    SUMMARIES,
    distinct_subsets,
    higher_is_better,
    spread,
)
from diastrata.studies.detection.report import common
from diastrata.studies.detection.tables import COMPARE_FEATURES, COMPARE_FOLDS, COMPARE_RANKS

MEASURES = {
    "auroc": "AUROC",
    "accuracy": "Accuracy",
    "kappa": "Kappa",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "log_loss": "Log loss",
}
LABELS = SELECTORS | {name: model.label for name, model in MODELS.items()} | {CHOSEN: "Chosen in each fold"}
STATISTICS = {
    "missing": "Missing (%)",
    "zeros": "Zeros (%)",
    "distinct_values": "Distinct values",
    "mean": "Mean",
    "sd": "SD",
    "mean_deviation": "Mean deviation",
    "skewness": "Skewness",
    "kurtosis": "Kurtosis",
    "p5": "5th centile",
    "q1": "Q1",
    "median": "Median",
    "q3": "Q3",
    "p95": "95th centile",
}
BEST_PAIRS = 8
ABBREVIATIONS = {
    "bglm": "Bayesian logistic regression",
    "gamboost": "boosted additive model",
    "gamloess": "additive model by loess",
    "gbm": "gradient boosting",
    "glm": "logistic regression",
    "nb": "naive Bayes",
    "plr": "ridge logistic regression",
    "pmr": "logistic regression with weight decay",
    "rlr": "L1 or L2 logistic regression",
    "sdwd": "sparse distance-weighted discrimination",
}


def section(results: Results) -> Section | None:
    folds, ranks, features = map(results.table, (COMPARE_FOLDS, COMPARE_RANKS, COMPARE_FEATURES))
    if folds is None or ranks is None or features is None or folds.empty:
        return None
    used, estimates = results.used["compare"], results.metrics("compare")
    order = {name: place for place, name in enumerate([*used["selectors"], *used["classifiers"]])}
    folds = folds.sort_values(["selector", "classifier"], key=lambda names: names.map(order))
    spelt = [
        f"{LABELS[name]}, {text}." for name, text in ABBREVIATIONS.items() if name in used["classifiers"]
    ]
    note = " ".join(["Accuracy, kappa, sensitivity and specificity are at a probability of 0.5.", *spelt])
    parts: list[Grid | Chart | str] = []
    findings: list[str] = []
    for dataset in sorted(set(folds["dataset"]), reverse=True):
        name = common.title(dataset, results)
        own, rank, described, means = (
            t[t["dataset"] == dataset] for t in (folds, ranks, features, estimates)
        )
        best = _best_pairs(means, own)
        folded = bool(findings)
        findings.append(_finding(name, best, rank) + common.caution(dataset))
        if folded:
            parts.append(findings[-1])
        parts.append(
            Grid(
                f"The best pairs by mean AUROC over folds, with its 95% interval: {name}.", best, folded, note
            )
        )
        parts += [*_charts(name, own, folded), *_ranks(name, rank, folded), *_details(name, own, described)]
    software = ["scikit-learn", "xgboost"] if "xgboost" in used["classifiers"] else ["scikit-learn"]
    methods = _methods(used, ranks, features)
    return Section("Selectors and classifiers compared", findings[0], parts, methods, software=software)


def _best_pairs(estimates: pd.DataFrame, folds: pd.DataFrame) -> pd.DataFrame:
    estimates = estimates[estimates["features"].isin([CHOSEN, *distinct_subsets(folds)["selector"]])]
    shown = with_interval(estimates, 3).where(
        estimates["metric"] == "auroc", estimates["estimate"].map("{:.3f}".format)
    )
    table = estimates.assign(shown=shown).pivot(index=["features", "model"], columns="metric")
    table = table.sort_values(("estimate", "auroc"), ascending=False)["shown"][list(MEASURES)]
    chosen = table.index.get_level_values("model") == CHOSEN
    table = pd.concat([table[chosen], table[~chosen].head(BEST_PAIRS)]).rename(index=LABELS, columns=MEASURES)
    return table.rename_axis(index=["Selector", "Classifier"], columns=None).reset_index()


def _finding(name: str, best: pd.DataFrame, ranks: pd.DataFrame) -> str:
    chosen = best["Selector"] == LABELS[CHOSEN]
    top = best[~chosen].iloc[0]
    text = f"For {name}, the best pair is {top['Classifier']} with {top['Selector']}: AUROC {top['AUROC']}. "
    if chosen.any():
        fair = best["AUROC"].iloc[0]
        text += f"Choosing the pair within each fold, which is the fair estimate, gives {fair}."
    else:
        text += "That is optimistic, since selection and tuning saw the rows that give the score."
    if len(ranks):
        first = _in_order(ranks).iloc[0]
        test = "paired tests that allow for overlapping folds" if _is_paired(ranks) else "Friedman's test"
        text += (
            f" {LABELS[first['classifier']]} ranks first, and {(ranks['p_holm'] < 0.05).sum()} of the other "
            f"{len(ranks) - 1} classifiers fall behind it by {test}, at Holm's p < 0.05."
        )
    return text


def _charts(name: str, folds: pd.DataFrame, folded: bool) -> Iterator[Chart]:
    summaries = spread(distinct_subsets(folds)).rename(index=LABELS)
    selectors, classifiers = (list(summaries.index.unique(level)) for level in (0, 1))

    def surface(axes: Any, values: pd.Series, measure: str, digits: int) -> None:
        cells = values.unstack().reindex(index=selectors, columns=classifiers).to_numpy()
        merit = cells * higher_is_better(measure)
        axes.imshow(merit, cmap="Blues", aspect="auto")
        for (row, column), value in np.ndenumerate(cells) if digits else ():
            dark = merit[row, column] > np.nanmin(merit) + 0.6 * (np.nanmax(merit) - np.nanmin(merit))
            axes.text(
                column,
                row,
                number(value, digits),
                ha="center",
                va="center",
                fontsize=7,
                color="white" if dark else "black",
            )
        axes.set_xticks(range(len(classifiers)), classifiers, rotation=45, ha="right", fontsize=8)
        axes.set_yticks(range(len(selectors)), selectors, fontsize=8)

    def aurocs() -> Figure:
        figure, (axes,) = panels(height=1.2 + 0.3 * len(selectors))
        surface(axes, summaries["auroc", "mean"], "auroc", 3)
        return figure

    repeats = "A selector that always agrees with one above it is not shown."
    yield Chart(f"Mean AUROC by classifier and subset: {name}. {repeats}", aurocs, folded)

    def surfaces() -> Figure:
        figure, grid = panels(len(MEASURES), across=2, height=1.2 + 0.2 * len(selectors))
        for axes, (measure, label) in zip(grid, MEASURES.items(), strict=True):
            means = summaries[measure, "mean"]
            surface(axes, means, measure, 0)
            axes.set_title(f"{label}, {number(means.min())} to {number(means.max())}")
        return figure

    yield Chart(
        f"Each measure's mean by classifier and subset; darker is better: {name}.", surfaces, folded=True
    )

    def ranges() -> Figure:
        figure, grid = panels(len(MEASURES), layout="constrained")
        averages = summaries.groupby("classifier", sort=False).mean()
        for axes, (measure, label) in zip(grid, MEASURES.items(), strict=True):
            low, median, mean, high = (averages[measure, summary] for summary in SUMMARIES)
            axes.hlines(classifiers, low, high, color=PALETTE[1], label="Minimum to maximum")
            axes.plot(median, classifiers, "|", color=PALETTE[4], markersize=9, label="Median")
            axes.plot(mean, classifiers, "o", color=PALETTE[0], markersize=3.5, label="Mean")
            axes.set_xlabel(label)
            axes.invert_yaxis()
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
        return figure

    yield Chart(f"Each measure over folds, averaged over subsets: {name}.", ranges, folded=True)


def _is_paired(ranks: pd.DataFrame) -> bool:
    """Version 0.2 stored no `test`, and had only Friedman's."""
    return bool(ranks["test"].eq("paired_t").any())


def _in_order(ranks: pd.DataFrame) -> pd.DataFrame:
    return ranks.sort_values(["position", "mean_rank"])


def _ranks(name: str, ranks: pd.DataFrame, folded: bool) -> Iterator[Grid]:
    if ranks.empty:
        return
    ranks = _in_order(ranks)
    first = ranks.iloc[0]
    table = {"Classifier": ranks["classifier"].map(LABELS), "Mean rank": ranks["mean_rank"].map(number)}
    if _is_paired(ranks):
        table |= {
            "AUROC behind": ranks["behind"].map(lambda gap: number(gap, 3)),
            "t": ranks["t"].map(number),
        }
        note = (
            "Each fold's AUROC is averaged over subsets. The test is Nadeau and Bengio's corrected paired t."
        )
    else:
        table["z"] = ranks["z"].map(number)
        note = (
            f"Friedman's χ² is {number(first['friedman'], 1)} (p {p_value(first['friedman_p'])}), and "
            f"Iman-Davenport's F is {number(first['iman_davenport'])} (p {p_value(first['iman_davenport_p'])}). "
            "The blocks are not independent, so all of these p-values are too small."
        )
    table["p"] = ranks["p"].map(p_value)
    table |= {m: ranks[f"p_{m.lower()}"].map(p_value) for m in ("Bonferroni", "Holm", "Hochberg", "Holland")}
    yield Grid(
        f"Ranks over {first['blocks']}, and tests against the first: {name}.",
        pd.DataFrame(table),
        folded,
        note,
    )


def _details(name: str, folds: pd.DataFrame, features: pd.DataFrame) -> Iterator[Grid]:
    yield from common.left_out(features, name)
    used = common.used(features)
    labels = dict(zip(used["feature"], common.feature_labels(used), strict=True))
    picks = folds[folds["selector"] != CHOSEN].drop_duplicates(["selector", "resample"]).explode("features")
    counts = pd.crosstab(picks["features"], picks["selector"])
    counts = counts.reindex(index=list(labels), columns=picks["selector"].unique(), fill_value=0)
    counts = counts.rename(index=labels, columns=LABELS).rename_axis(index="Feature", columns=None)
    caption = (
        f"Subsets: in how many of the {picks['resample'].nunique()} folds each feature is selected: {name}."
    )
    yield Grid(caption, counts.astype(str).reset_index(), folded=True)

    summaries = spread(distinct_subsets(folds)).rename(index=LABELS)
    table = pd.DataFrame(
        {label: summaries[m].map(number, digits=3).agg(" / ".join, axis=1) for m, label in MEASURES.items()}
    )
    caption = f"Minimum / median / mean / maximum over folds: {name}."
    yield Grid(caption, table.rename_axis(["Selector", "Classifier"]).reset_index(), folded=True)

    statistics = common.disclosed(used)[list(STATISTICS)]
    statistics[["missing", "zeros"]] *= 100
    table = statistics.map(number).assign(distinct_values=used["distinct_values"].map("{:,.0f}".format))
    table = table.rename(columns=STATISTICS)
    table.insert(0, "Feature", common.feature_labels(used))
    yield Grid(f"Descriptive statistics: {name}.", table, folded=True)


def _methods(used: Mapping[str, Any], ranks: pd.DataFrame, features: pd.DataFrame) -> str:
    where = (
        f"Scaling, selection and tuning ({used['inner_folds']} inner folds) saw only the training rows"
        if used["inside_folds"]
        else "Features were selected on all rows, and classifiers tuned on the folds that give the score"
    )
    text = (
        f"Following Howlader et al.{cite(references.HOWLADER)}, {len(used['classifiers'])} classifiers were compared "
        f"on {len(used['selectors'])} feature subsets by stratified {used['folds']}-fold cross-validation, with "
        f"diabetes as the positive class. {common.preparation(used, features)} {where}; tuning was by "
        f"{used['tune_by'].replace('_', ' ')}. Intervals are Nadeau and Bengio's corrected t."
    )
    if len(ranks):
        test = "the same corrected t, paired by fold" if _is_paired(ranks) else "Friedman's ranks"
        text += f" Each classifier was tested against the best by {test}, with Holm's adjustment."
    return text

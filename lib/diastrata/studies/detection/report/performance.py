"""Tables and figures of a detector on one set of test people, for `detect` and `evaluate` alike."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from diastrata.report import disclosure
from diastrata.report.parts import (
    GREY,
    PALETTE,
    Chart,
    Grid,
    counted,
    listed,
    panels,
    variable_name,
    with_interval,
)
from diastrata.stats import metrics
from diastrata.stats.calibration import RISK_THRESHOLDS
from diastrata.studies.detection.features import ADA_ITEMS

MODELS = {
    "vote": "Hard vote",
    "logistic": "Logistic",
    "svm": "SVM",
    "network": "Network",
    "xgboost": "XGBoost",
    "ada_score": "ADA score",
}
MEASURES = {
    "auroc": "AUROC",
    "auroc_gain_over_ada": "AUROC gain over ADA score",
    "auroc_undiagnosed": "AUROC, undiagnosed cases",
    "auroc_diagnosed": "AUROC, diagnosed cases",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "negative_predictive_value": "Negative predictive value",
    "false_positive_rate": "False positive rate",
    "false_negative_rate": "False negative rate",
    "accuracy": "Accuracy",
    "f1": "F1",
    "brier": "Brier score",
    "calibration_in_the_large": "Observed less predicted risk",
    "observed_over_expected": "Observed over expected",
    "calibration_slope": "Calibration slope",
}
ENDS = ["estimate", "lower", "upper"]
USEFUL_GAIN = 0.02  # of AUROC over the ADA score
FEWEST_TO_NAME = 20  # cases, in a subgroup that the finding singles out
WITHHELD = "A dash is a figure that does not apply, or that rests on too few people."


def with_measures(judged: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    """Results with `cases`, `controls`, the numeric `gain` over the ADA score, and each of MEASURES as text."""
    keys = ["dataset", "features", "validation", "model"]
    shown = estimates.assign(shown=with_interval(estimates, 3)).pivot(index=keys, columns="metric")
    gain = shown.reindex(columns=pd.MultiIndex.from_product([ENDS, ["auroc_gain_over_ada"]]))
    judged = judged.join(shown["shown"].reindex(columns=list(MEASURES)).astype(object), on=keys)
    judged = judged.join(gain.set_axis(["gain", "gain_lower", "gain_upper"], axis=1), on=keys)
    judged = _disclosed(judged, 3)
    return judged.sort_values("model", key=lambda models: models.map(list(MODELS).index), kind="stable")


def _disclosed(rows: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Proportions come from rounded counts, and a measure that rests on a few cases or controls is withheld."""
    rows = rows.assign(
        cases=rows["true_positives"] + rows["false_negatives"],
        controls=rows["true_negatives"] + rows["false_positives"],
    )
    too_few = ~rows[["cases", "controls"]].min(axis=1).map(disclosure.can_describe)
    rows.loc[too_few, rows.columns.intersection(list(MEASURES))] = disclosure.WITHHELD
    proportions = [
        metrics.screening(cells) for cells in rows[list(metrics.CELLS)].map(disclosure.rounded).to_numpy()
    ]
    for name in proportions[0]:
        rows[name] = with_interval(pd.DataFrame([row[name] for row in proportions], rows.index, ENDS), digits)
    return rows


def finding(name: str, rows: pd.DataFrame, subgroups: pd.DataFrame) -> str:
    """The vote's result on one set of test people, with its weakest subgroup and its gain over the ADA score."""
    vote = rows.set_index("model").loc["vote"]
    people = vote["cases"] + vote["controls"]
    text = (
        f"For {name}, the hard vote has an AUROC of {vote['auroc']} in {vote['tested_on']} "
        f"({disclosure.count(people)} people, {disclosure.count(vote['cases'])} cases)."
    )
    hits, misses, alarms, clear = (disclosure.rounded(vote[cell]) for cell in reversed(metrics.CELLS))
    found, flagged = hits / (hits + misses), (hits + alarms) / (hits + misses + alarms + clear)
    if pd.notna(flagged):
        text += f" It finds {found:.0%} of the cases by flagging {flagged:.0%} of people{_weakest(subgroups, found)}."
    return text + _against_ada(rows)


def _weakest(subgroups: pd.DataFrame, overall: float) -> str:
    """A clause on the subgroup with the lowest sensitivity, of those that are large enough to name."""
    hits, misses = (
        subgroups[cell].map(disclosure.rounded).astype(float)
        for cell in ("true_positives", "false_negatives")
    )
    enough = (hits + misses >= FEWEST_TO_NAME) & (subgroups["variable"] != "cycle")
    found = hits[enough] / (hits + misses)[enough]
    if found.empty or found.min() >= overall:
        return ""
    weakest = subgroups.loc[found.idxmin()]
    return f", but only {found.min():.0%} of the cases in the subgroup “{_subgroup_name(weakest)}”"


def _subgroup_name(row: pd.Series) -> str:
    prefix = {"age": "age ", "bmi": "BMI "}.get(row["variable"], "")
    return prefix + ("other ethnicity" if row["subgroup"] == "Other" else row["subgroup"])


def _against_ada(rows: pd.DataFrame) -> str:
    by_model = rows.set_index("model")
    if "ada_score" not in by_model.index or pd.isna(by_model.loc["vote", "gain"]):
        return ""
    vote, ada = by_model.loc["vote"], by_model.loc["ada_score"]
    if vote["gain_lower"] <= 0:
        verdict = "the vote is not shown to be better"
    elif vote["gain"] < USEFUL_GAIN:
        verdict = f"the vote is better, but by less than {USEFUL_GAIN}"
    else:
        verdict = "the vote is better"
    missing = _missing_items(ada)
    score = (
        f"The ADA risk score, with {len(ADA_ITEMS) - len(missing)} of its 7 items,"
        if missing
        else "The whole ADA risk score"
    )
    people = ada["cases"] + ada["controls"]
    same = people == vote["cases"] + vote["controls"]
    whom = "the same people" if same else f"the {disclosure.count(people)} who were asked its items"
    return f" {score} has {ada['auroc']} in {whom}, a difference of {vote['auroc_gain_over_ada']}: {verdict}."


def _missing_items(ada: pd.Series) -> list[str]:
    """Version 0.2 did not store them, and never had these two."""
    stored = ada["missing_items"]
    return list(stored) if np.ndim(stored) else ["physically_active", "gestational_diabetes"]


def without_intervals(cells: Any) -> Any:
    return cells.replace(r" \(.*", "", regex=True)


def measures_table(name: str, rows: pd.DataFrame, folded: bool) -> Grid:
    """A column for each model. So that they fit across the page, only the vote keeps all its intervals."""
    rows = rows.set_index(rows["model"].map(MODELS))
    table = rows[list(MEASURES)].dropna(axis=1, how="all").fillna(disclosure.WITHHELD)
    table.insert(
        1, "AUROC's interval", table["auroc"].str.extract(r"\((.*)\)")[0].fillna(disclosure.WITHHELD)
    )
    table["auroc"] = without_intervals(table["auroc"])
    table.iloc[1:] = without_intervals(table.iloc[1:])
    for cell in reversed(metrics.CELLS):
        table[cell.replace("_", " ").capitalize()] = counted(rows[cell])
    table["Threshold"] = rows["threshold"].map("{:.3g}".format)
    notes = [WITHHELD]
    vote = rows.iloc[0]
    if pd.notna(vote.get("training_cases")):
        cases, controls = (disclosure.count(vote[f"training_{kind}"]) for kind in ("cases", "controls"))
        notes.append(f"The training data had {cases} cases and {controls} controls.")
    for _, ada in rows[rows["model"] == "ada_score"].iterrows():
        if missing := _missing_items(ada):
            notes.append(
                f"The ADA score lacks these items: {listed([variable_name(item).lower() for item in missing])}."
            )
        people = ada["cases"] + ada["controls"]
        if ada["unanswered"] > 0:
            unanswered = disclosure.count(round(ada["unanswered"] * people))
            notes.append(f"Of those scored, {unanswered} left an ADA item unanswered, which earned no point.")
    return Grid(
        f"Measures with 95% intervals, and confusion matrices: {name}.",
        table.rename(columns=MEASURES).T.rename_axis(index="Measure", columns=None).reset_index(),
        folded,
        " ".join(notes),
    )


def subgroup_table(name: str, subgroups: pd.DataFrame, folded: bool) -> Iterator[Grid]:
    if subgroups.empty:
        return
    rows = subgroups.sort_values("position")
    modelled = ("auroc", "calibration_slope", "observed_over_expected")
    shown = {m: with_interval(rows[[m, f"{m}_lower", f"{m}_upper"]].set_axis(ENDS, axis=1)) for m in modelled}
    rows = _disclosed(rows.drop(columns=["sensitivity", "specificity"]).assign(**shown), 2)
    table = {
        "Subgroup": rows.apply(_subgroup_name, axis=1),
        "People": counted(rows["cases"] + rows["controls"]),
        "Cases": counted(rows["cases"]),
        **{MEASURES[m]: rows[m] for m in (*modelled, "sensitivity", "specificity")},
    }
    note = f"Everyone is held to one threshold, so fewer cases are found where risk is low. {WITHHELD}"
    yield Grid(f"The hard vote in subgroups, with 95% intervals: {name}.", pd.DataFrame(table), folded, note)


def curves(name: str, rows: pd.DataFrame, folded: bool) -> Iterator[Chart]:
    vote = rows.iloc[0]
    if not disclosure.can_describe(min(vote["cases"], vote["controls"])):
        return
    has_decisions = np.ndim(vote["net_benefit"]) > 0
    what = (
        "ROC curves, calibration by group of risk, and decision curves"
        if has_decisions
        else "ROC curves and calibration"
    )
    yield Chart(f"{what}: {name}.", partial(_curves, rows, has_decisions), folded)


def _curves(rows: pd.DataFrame, has_decisions: bool) -> Figure:
    figure, (roc, calibration, *decisions) = panels(3 if has_decisions else 2, height=3.4)
    for (_, row), colour in zip(rows.iterrows(), PALETTE, strict=False):
        is_vote, is_ada = row["model"] == "vote", row["model"] == "ada_score"
        style = {
            "color": "black" if is_ada else colour,
            "linewidth": 2.2 if is_vote else 1,
            "zorder": 3 if is_vote else 2,
        }
        roc.plot(
            metrics.FALSE_POSITIVE_RATES,
            row["roc"],
            "--" if is_ada else "-",
            label=MODELS[row["model"]],
            **style,
        )
        if not is_ada:
            calibration.plot(row["predicted"], row["observed"], marker="o", markersize=3, **style)
    for axes in (roc, calibration):
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8, linestyle=":")
    roc.set(xlabel="1 − specificity", ylabel="Sensitivity")
    roc.legend(loc="lower right", fontsize=8)
    calibration.set(xlabel="Predicted probability", ylabel="Share with diabetes")
    for axes in decisions:
        _decision_curve(axes, rows)
    return figure


def _decision_curve(axes: Axes, rows: pd.DataFrame) -> None:
    """Net benefit against testing everyone and nobody. The ADA score is drawn only if it is of the same people."""
    vote = rows.iloc[0]
    people = vote["cases"] + vote["controls"]
    prevalence = disclosure.proportion(vote["cases"], people)
    axes.plot(RISK_THRESHOLDS, vote["net_benefit"], color=PALETTE[0], linewidth=2.2, label=MODELS["vote"])
    for _, ada in rows[
        (rows["model"] == "ada_score") & (rows["cases"] + rows["controls"] == people)
    ].iterrows():
        axes.plot(
            RISK_THRESHOLDS,
            ada["net_benefit"],
            "k--",
            linewidth=1,
            label=f"ADA score of {ada['threshold']:.0f} or more",
        )
    everyone = prevalence - (1 - prevalence) * RISK_THRESHOLDS / (1 - RISK_THRESHOLDS)
    axes.plot(RISK_THRESHOLDS, everyone, color=GREY, linewidth=1, label="Test everyone")
    axes.axhline(0, color=GREY, linewidth=1, linestyle=":", label="Test nobody")
    axes.set(xlabel="Risk threshold", ylabel="Net benefit", xlim=(0, min(4 * prevalence, 1)))
    axes.set_ylim(-0.1 * prevalence, 1.2 * prevalence)
    axes.legend(fontsize=8)


def methods(judged: pd.DataFrame, subgroups: pd.DataFrame) -> str:
    """Sentences for the Methods on how performance was measured."""
    measured = ["AUROC, with DeLong's interval", "sensitivity and specificity, with Wilson's", "calibration"]
    if judged["net_benefit"].notna().any():
        measured.append("net benefit")
    text = f"Performance was measured by {'; '.join(measured[:-1])}; and {measured[-1]}."
    variables = subgroups.sort_values("position")["variable"].unique()
    if len(variables):
        text += (
            f" It was also measured by {listed(['BMI' if name == 'bmi' else name for name in variables])}."
        )
    if judged["model"].eq("ada_score").any():
        text += " AUROC was compared with the American Diabetes Association's risk score by DeLong's method."
    return text

"""The figures of `train`: calibration, ROC curves, and what the random forest relies on."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from diastrata.clinical.dictionary import VARIABLES
from diastrata.clinical.subtypes import SUBTYPES
from diastrata.report import disclosure
from diastrata.report.parts import GREY, PALETTE, Chart, Grid, colour, number, panels
from diastrata.scoring.uncertainty import UNDECIDABLE
from diastrata.studies.training.outside import EXTERNAL_COHORT, LATER_CYCLES
from diastrata.studies.training.subtype_models import CROSS_VALIDATION, HIDDEN, HOLD_OUT, LABELS, MEASURED

VALIDATIONS = {
    CROSS_VALIDATION: "Cross-validation",
    HOLD_OUT: "Fixed 20% hold-out",
    LATER_CYCLES: "Held-out cycles",
    EXTERNAL_COHORT: "External cohort",
}
CONDITIONS = {MEASURED: "hormone measured", HIDDEN: "hormone hidden"}


def charts(points: pd.DataFrame, winner: str) -> Iterator[Chart | Grid]:
    """From one labelling's rows of `train_figures`."""
    of = dict(iter(points.groupby("figure")))
    if "reliability" in of:
        caption = "Calibration in cross-validation, with the hormone hidden."
        yield Chart(caption, partial(_reliability, of["reliability"], winner))
    for model in dict.fromkeys([winner, "rf15"]):
        if "roc" in of and len(curves := of["roc"][of["roc"]["series"] == model]):
            caption = f"{LABELS[model]}: ROC curves of each subtype against the rest."
            yield Chart(caption, partial(_roc, curves), folded=model != winner)
    if "imputed" in of:
        yield Chart(
            "Observed values against those that RF15's forest regression imputes, in held-out people. Above, the "
            "means of equal groups by imputed value; below, the differences, in SDs of the observed values.",
            partial(_imputed, of["imputed"], of["imputed_r2"], of["imputed_error"]),
        )
    if "importance" in of:
        yield Chart(
            "What RF15 relies on for each subtype: the loss on held-out people when a variable is shuffled.",
            partial(_importance, of["importance"]),
        )
        yield Chart(
            "RF15 as each further variable, from left to right, is omitted and imputed from the rest.",
            partial(_omission, of["omission"]),
        )
        boruta = of["boruta"].sort_values(["x", "y"], ascending=False)
        verdicts = {
            "Variable": boruta["label"].map(_label),
            "Rounds above every shuffled copy": boruta["x"].astype(int),
            "Importance": boruta["y"].map(lambda value: number(value, 3)),
            "Verdict": boruta["series"],
        }
        yield Grid("Boruta's selection for RF15.", pd.DataFrame(verdicts), folded=True)
    if "proximity" in of:
        yield Chart(
            "UMAP of RF15's proximities. A dot is a group of neighbours, and a larger dot a larger group.",
            partial(_proximity, of["proximity"]),
        )


def _label(variable: str | None) -> str:
    return VARIABLES[variable].label if variable else "Nothing"


def _reliability(bins: pd.DataFrame, winner: str) -> Figure:
    figure, (axis,) = panels(height=3.6)
    axis.plot([0.3, 1], [0.3, 1], color=GREY, linestyle=":")
    bins = bins[bins["people"].map(disclosure.can_describe)]
    for (model, label), shade in zip(LABELS.items(), PALETTE, strict=False):
        if len(rows := bins[bins["series"] == model].sort_values("x")):
            width = 2.2 if model == winner else 1
            axis.plot(rows["x"], rows["y"], "o-", color=shade, label=label, linewidth=width, ms=3)
    axis.set(xlabel="Probability of the likeliest subtype", ylabel="Share that is right")
    axis.legend()
    return figure


def _roc(curves: pd.DataFrame) -> Figure:
    # An output of version 0.2.0 has one kind of curve, and does not say which.
    kinds = {"validation": CROSS_VALIDATION, "features": HIDDEN}
    curves = (
        curves.reindex(columns=["label", "x", "y", *kinds])
        .astype(dict.fromkeys(kinds, "string"))
        .fillna(kinds)
    )
    groups = dict(iter(curves.groupby(list(kinds))))
    shown = [(tested, given) for tested in VALIDATIONS for given in CONDITIONS if (tested, given) in groups]
    figure, axes = panels(len(shown), across=2, height=3)
    for axis, (tested, given) in zip(axes, shown, strict=True):
        for subtype in SUBTYPES:
            rows = groups[tested, given].query("label == @subtype").sort_values("x")
            axis.plot(rows["x"], rows["y"], color=colour(subtype), label=subtype)
        axis.set_ylim(0, 1.02)
        axis.set(
            xlabel="1 − specificity",
            ylabel="Sensitivity",
            title=f"{VALIDATIONS[tested]}, {CONDITIONS[given]}",
        )
    axes[0].legend()
    return figure


def _imputed(bins: pd.DataFrame, fit: pd.DataFrame, errors: pd.DataFrame) -> Figure:
    figure, axes = panels(2 * len(fit), across=len(fit), height=2.6)
    for (variable, r2), upper, lower in zip(
        fit[["series", "y"]].to_numpy(), axes, axes[len(fit) :], strict=False
    ):
        own = bins[(bins["series"] == variable) & bins["people"].map(disclosure.can_describe)]
        upper.plot(own["x"], own["x"], color=GREY, linestyle=":")
        upper.plot(own["x"], own["y"], "o", color=PALETTE[0], ms=4)
        upper.set(
            title=f"{VARIABLES[variable].title}\nR² = {number(r2)}", xlabel="Imputed", ylabel="Observed"
        )
        spread = errors[errors["series"] == variable]
        lower.bar(spread["x"], spread["people"].map(disclosure.rounded), width=0.45, color=PALETTE[1])
        lower.set(xlabel="Imputed less observed, in SDs", ylabel="People")
    return figure


def _importance(points: pd.DataFrame) -> Figure:
    falls = 100 * points.pivot(index="label", columns="series", values="y")
    falls = falls.loc[falls.mean(axis=1).sort_values().index]
    figure, axes = panels(len(SUBTYPES), across=len(SUBTYPES), height=3.6)
    for subtype, axis in zip(SUBTYPES, axes, strict=True):
        axis.barh([_label(name) for name in falls.index], falls[subtype], color=colour(subtype))
        axis.set(
            title=subtype,
            xlabel="Fall in recall, points",
            xlim=(min(falls.min().min(), 0), falls.max().max() + 2),
        )
        axis.tick_params(labelleft=axis is axes[0])
    return figure


def _omission(points: pd.DataFrame) -> Figure:
    curves = 100 * points.pivot(index="x", columns="series", values="y")
    steps = points.drop_duplicates("x").sort_values("x")
    figure, (left, right) = panels(2, height=4)
    left.plot(curves["accuracy"], "o-", color=PALETTE[0], ms=3, label="Accuracy")
    left.plot(curves["undecidable"], "o-", color=GREY, ms=3, label="Undecidable")
    for subtype in SUBTYPES:
        right.plot(curves[subtype], "o-", color=colour(subtype), ms=3, label=subtype)
    for axis, measure in ((left, "People, %"), (right, "Recall, %")):
        axis.set_xticks(
            steps["x"],
            [_label(name) for name in steps["label"]],
            rotation=60,
            ha="right",
            rotation_mode="anchor",
        )
        axis.set(ylabel=measure, ylim=(0, 102))
        axis.legend()
    return figure


def _proximity(cells: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=4)
    cells = cells[cells["people"].map(disclosure.can_describe)]
    for (series, rows), axis in zip(cells.groupby("series", sort=False), axes, strict=False):
        for name in (*SUBTYPES, UNDECIDABLE):
            if len(own := rows[rows["label"] == name]):
                sizes = 20 + 200 * own["people"].astype(float) / cells["people"].max()
                axis.scatter(own["x"], own["y"], s=sizes, color=colour(name), label=name, alpha=0.85)
        axis.set(title=f"Coloured by {series}", xlabel="UMAP 1", ylabel="UMAP 2", xticks=[], yticks=[])
        axis.legend(
            markerscale=0.6,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.07),
            ncols=5,
            columnspacing=0.5,
            handletextpad=0,
        )
    return figure

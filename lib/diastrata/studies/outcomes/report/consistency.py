"""How many people keep their subtype between two visits."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from diastrata.clinical.dictionary import CLINICS
from diastrata.clinical.subtypes import SUBTYPES, in_order
from diastrata.report import disclosure
from diastrata.report.parts import Chart, Grid, Section, colour, panels, with_interval
from diastrata.report.results import Results
from diastrata.stats.metrics import wilson
from diastrata.studies.cohort.tables import RELEASES
from diastrata.studies.outcomes.consistency import counts
from diastrata.studies.outcomes.report import words
from diastrata.studies.outcomes.tables import TRANSITIONS
from diastrata.studies.training.subtype_models import HIDDEN, LABELS, MEASURED

MODELS = {
    (model, features): LABELS[model] + remark
    for model in ("integrated", "rf15")
    for features, remark in ((MEASURED, ""), (HIDDEN, ", no hormone"))
} | {("kmeans", MEASURED): "k-means at each visit", ("snnn", MEASURED): "SNNN"}
METRICS = {
    "consistency": "Same subtype",
    "undecidable": "Undecidable at either visit",
    "consistency_when_decided": "Same subtype, of the rest",
}
GAP = 0.03  # between the bars of a Sankey diagram, whose heights sum to 1


def section(results: Results) -> Section | None:
    moves = words.rows_of(results, TRANSITIONS)
    if moves.empty:
        return None
    labelling, name = words.labelling(moves), _names(moves)
    order = [model for model in MODELS.values() if model in set(name)]
    first = moves[(name == order[0]) & ~moves["may_abstain"]]
    shares = _shares(moves.assign(Model=name))
    overall = shares[shares["subgroup"].isna()]
    kept = overall[overall["metric"] == "consistency"].set_index("Model").loc[order]

    def draw() -> Figure:
        figure, axes = panels(len(order), height=3)
        for axis, model in zip(axes, order, strict=True):
            _sankey(axis, moves[(name == model) & moves["may_abstain"]], model)
        return figure

    def table(rows: pd.DataFrame, across: str, names: dict[str, str]) -> pd.DataFrame:
        wide = rows.pivot(index="Model", columns=across, values="shown")
        return wide.reindex(index=order, columns=list(names)).rename(columns=names).reset_index()

    by_subtype = (
        Grid(
            f"{METRICS[metric]}, by subtype at the first visit, under {labelling}: % (95% interval).",
            table(
                shares[shares["metric"] == metric].dropna(subset="subgroup"),
                "subgroup",
                {s: s for s in SUBTYPES},
            ),
            folded=True,
        )
        for metric in ("consistency", "consistency_when_decided")
    )
    releases, interval = words.rows_of(results, RELEASES), _interval(moves["years"].iloc[0])
    simulated = releases.loc[releases["survey"].isin(CLINICS), "simulated"].any()
    stayed = first.loc[first["before"] == first["after"], "people"].sum()
    people = first["people"].sum()
    share = disclosure.share(stayed, people)
    finding = (
        f"Of {disclosure.count(people)} {'simulated people' if simulated else 'people'} seen again after "
        f"{interval}, "
        f"{disclosure.count(stayed) if share == disclosure.WITHHELD else share} kept their likeliest subtype under "
        f"{labelling}."
    )
    if kept["estimate"].count() > 1:
        finding += (
            f" Over the models compared, {kept['estimate'].min():.0%} to {kept['estimate'].max():.0%} did."
        )
    methods = (
        "Consistency was the share of people with the same subtype at their first visit and after "
        f"{interval}, with "
        "Wilson intervals."
    )
    note = "A dash: too few people stayed, or too few moved, for the share to be disclosed."
    if "kmeans" in set(moves["model"]):
        note += (
            " Each k-means cluster stands for the subtype that it matches best, whether or not it has its "
            "traits."
        )
        methods += " For comparison, k-means was run afresh at each visit."
    if "rf15" in set(moves["model"]):
        methods += " The RF15 and SNNN classifiers were fitted without the people that they classified."
    return Section(
        "Consistency over time",
        finding,
        [
            Grid(
                f"People who keep their subtype, under {labelling}: % (95% interval).",
                table(overall, "metric", METRICS),
                note=note,
            ),
            "Setting the undecidable aside raises consistency because it removes those nearest a boundary, "
            "so the last column must be read with the one before it. A model that ignores a changing "
            "variable is steadier without being more often right.",
            Chart(
                "Subtype at the first visit (left) and at the later one (right). Rare moves are not drawn.",
                draw,
            ),
            *by_subtype,
        ],
        methods,
    )


def _interval(years: float) -> str:
    if np.isnan(years):
        return "an interval that was not recorded"
    if years >= 1.5:
        return f"a median of {years:.1f} years"
    return (
        f"a median of {12 * years:.0f} months" if years > 0.125 else f"a median of {365.25 * years:.0f} days"
    )


def _shares(moves: pd.DataFrame) -> pd.DataFrame:
    """Each model's shares and their intervals, from the rounded counts."""
    rows = []
    for model, own in moves.groupby("Model"):
        for metric, subgroup, part, whole in counts(own):
            values: tuple[float, ...] = (np.nan,) * 3
            if not np.isnan(disclosure.proportion(part, whole)):
                values = wilson(int(disclosure.rounded(part)), int(disclosure.rounded(whole)))
            rows.append((model, metric, subgroup, *values))
    found = pd.DataFrame(rows, columns=["Model", "metric", "subgroup", "estimate", "lower", "upper"])
    return found.assign(shown=with_interval(found, 1, percent=True))


def _names(rows: pd.DataFrame) -> pd.Series:
    return pd.Series([MODELS[key] for key in zip(rows["model"], rows["features"], strict=True)], rows.index)


def _sankey(axis: Axes, moves: pd.DataFrame, title: str) -> None:
    names = list(in_order([*moves["before"], *moves["after"]]))
    flows = moves.pivot(index="before", columns="after", values="people").reindex(index=names, columns=names)
    drawn = flows.map(disclosure.rounded).fillna(0).to_numpy()
    flow = drawn / max(drawn.sum(), 1)
    # Where each ribbon ends at the bottom: stacked by destination on the left, and by origin on the right.
    left, right = (
        side.cumsum().reshape(side.shape) + GAP * np.arange(len(names))[:, None] for side in (flow, flow.T)
    )
    x = np.linspace(0, 1, 21)
    for start, end in np.argwhere(flow):
        bottom = left[start, end] + (right[end, start] - left[start, end]) * x**2 * (3 - 2 * x)
        axis.fill_between(
            x, bottom - flow[start, end], bottom, color=colour(names[start]), alpha=0.4, linewidth=0
        )
    for edge, bottoms, heights in ((0, left[:, -1], flow.sum(axis=1)), (1, right[:, -1], flow.sum(axis=0))):
        axis.bar(edge, -heights, 0.06, bottoms, color=[colour(name) for name in names])
        for name, bottom, height in zip(names, bottoms, heights, strict=True):
            if height:
                place = (1.05 if edge else -0.05), bottom - height / 2
                axis.text(*place, name, ha="left" if edge else "right", va="center", fontsize=8)
    axis.set(title=title, xlim=(-0.6, 1.6), ylim=(1 + GAP * len(names), -GAP))
    axis.set_axis_off()

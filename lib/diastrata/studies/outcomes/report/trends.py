"""Trends in prevalence, and the drift of insulin that may account for them."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from diastrata.clinical.subtypes import in_order
from diastrata.report.parts import Chart, Grid, capitalised, colour, counted, listed, panels, with_interval
from diastrata.studies.clustering.words import title
from diastrata.studies.outcomes.report import words
from diastrata.studies.outcomes.report.ratios import SIGNIFICANT
from diastrata.studies.outcomes.unit_totals import ALL, NOT_SUBTYPED

OF_DIABETES = {"diagnosed": "diagnosed diabetes", "prevalence": "all diabetes"}
NOTABLE_DRIFT = 0.05


def parts(
    survey: str, cycles: pd.DataFrame, trends: pd.DataFrame, drift: pd.DataFrame
) -> Iterator[Chart | Grid | str]:
    """For one survey. `cycles` are its overall estimates in each cycle."""
    column = "standardised" if cycles["standardised"].notna().any() else "estimate"
    if cycles.dropna(subset=column)["cycle"].nunique() > 2:

        def draw() -> Figure:
            figure, axes = panels(3 if len(drift) else 2, height=3.2)
            _draw(axes, cycles, column, drift)
            return figure

        caption = (
            f"{survey}: {'age-standardised' if column == 'standardised' else 'crude'} prevalence among adults"
        )
        caption += f" under {words.labelling(cycles)}, with 95% intervals."
        if len(drift):
            caption += (
                " On the right is bridged insulin in adults without diabetes, relative to the latest assay."
            )
        yield Chart(caption, draw)
    if len(trends := trends[trends["subtype"] != NOT_SUBTYPED]):
        both = _side_by_side(trends)
        yield " ".join(
            [*_drift(survey, drift), *_findings(both[both["labelling"] == cycles["labelling"].iloc[0]])]
        )
        table = pd.DataFrame(
            {
                "Estimate": both["name"].map(capitalised),
                "Labelling": both["labelling"].map(title).map(capitalised).where(both["subtype"] != ALL),
                "As measured": both["shown"],
                "Insulin levelled": both["shown_levelled"],
            }
        )
        caption = (
            f"{survey}: change of age-standardised estimates in ten years, in percentage points (95% "
            "interval)."
        )
        yield Grid(caption, table.dropna(axis=1, how="all"), folded=True)
    if len(drift):
        table = pd.DataFrame(
            {"Cycle": drift["cycle"], "People": counted(drift["people"]), "Ratio": with_interval(drift)}
        )
        caption = (
            f"{survey}: bridged fasting insulin in adults without diabetes, as a ratio to {_reference(drift)} "
            "(95% interval)."
        )
        yield Grid(caption, table, folded=True)


def _side_by_side(trends: pd.DataFrame) -> pd.DataFrame:
    direction = (
        (trends["estimate"] > 0).map({True: "rose", False: "fell"}).where(trends["p_value"] < SIGNIFICANT)
    )
    trends = trends.assign(shown=with_interval(trends, 1, percent=True), direction=direction)
    key, levelled = ["labelling", "measure", "subtype"], trends["levelled"].astype(bool)
    both = trends[~levelled].merge(trends[levelled], "left", key, suffixes=("", "_levelled"))
    of_subtype = both["subtype"] + both["measure"].map(
        {"share": "'s share of diabetes", "prevalence": " among adults"}
    )
    return both.assign(name=both["measure"].map(OF_DIABETES).where(both["subtype"] == ALL, of_subtype))


def _findings(trends: pd.DataFrame) -> Iterator[str]:
    """A trend is claimed only if it is clear, in the same direction, with insulin levelled too."""
    clear = trends.dropna(subset="direction")
    holds = clear["shown_levelled"].isna() | (clear["direction"] == clear["direction_levelled"])
    if holds.any():
        changes = [
            f"{row.name} {row.direction} ({row.shown.replace(' (', ', ')}"
            for row in clear[holds].itertuples()
        ]
        yield f"At the same ages, in percentage points a decade with 95% intervals, {listed(changes)}."
    else:
        yield "At the same ages there was no clear trend."
    for row in clear[~holds].itertuples():
        yield (
            f"No trend is claimed for {row.name}: its change of {row.shown} was {row.shown_levelled} with "
            "insulin levelled."
        )


def _reference(drift: pd.DataFrame) -> str:
    cycles = drift.loc[drift["reference"].astype(bool), "cycle"]
    return cycles.iloc[0] if len(cycles) == 1 else f"{cycles.min()[:4]}-{cycles.max()[-4:]}"


def _drift(survey: str, drift: pd.DataFrame) -> Iterator[str]:
    away = drift[
        ((drift["estimate"] - 1).abs() > NOTABLE_DRIFT) & ((drift["lower"] > 1) | (drift["upper"] < 1))
    ]
    if len(away):
        low, high = (f"{ratio:.2f}" for ratio in (away["estimate"].min(), away["estimate"].max()))
        yield (
            f"In {survey}'s adults without diabetes, bridged insulin was "
            f"{low if low == high else f'{low} to {high}'} of "
            f"its {_reference(drift)} level in {listed(list(away['cycle']))}, which may be a drift of the assay."
        )


def methods(trends: pd.DataFrame, drift: pd.DataFrame) -> Iterator[str]:
    if len(trends):
        yield "Trends were least-squares slopes of the age-standardised estimates over the cycles."
    if len(drift):
        covariates = listed([words.covariate(name) for name in drift["adjusted_for"].iloc[0]])
        yield (
            "The drift of insulin was estimated in adults without diabetes, from log insulin adjusted for "
            f"{covariates}."
        )
        if len(trends):
            yield (
                "Trends were estimated again with each cycle's insulin divided by its drift, and without "
                "C-peptide, and "
                "were claimed only if they held both ways."
            )


def _draw(axes: list[Axes], rows: pd.DataFrame, column: str, drift: pd.DataFrame) -> None:
    cycles = sorted(set(rows["cycle"]))
    columns = (
        [column, "lower", "upper"] if column == "estimate" else [column, f"{column}_lower", f"{column}_upper"]
    )

    def line(axis: Axes, values: pd.DataFrame, shade: str, label: str) -> None:
        estimate, lower, upper = values.reindex(cycles).to_numpy(float).T
        axis.plot(cycles, estimate, "o-", color=shade, markersize=3, label=label)
        axis.fill_between(cycles, lower, upper, color=shade, alpha=0.13, linewidth=0)

    percent = 100 * rows.set_index(["measure", "subtype", "cycle"])[columns].astype(float).sort_index()
    for measure, label in OF_DIABETES.items():
        if (measure, ALL) in percent.index:
            line(
                axes[0],
                percent.loc[measure, ALL],
                "black" if measure == "prevalence" else colour(ALL),
                capitalised(label),
            )
    for name in in_order(rows.loc[(rows["measure"] == "prevalence") & (rows["subtype"] != ALL), "subtype"]):
        line(axes[1], percent.loc["prevalence", name], colour(name), name)
    for axis, name in zip(axes, ("Diabetes", "Each subtype"), strict=False):
        axis.set(title=name, ylabel="Adults (%)", ylim=(0, axis.get_ylim()[1] * 1.25))
        if axis.lines:
            axis.legend(ncols=1 if name == "Diabetes" else 2, loc="upper left", columnspacing=1, fontsize=8)
    if len(drift):
        line(axes[2], drift.set_index("cycle")[["estimate", "lower", "upper"]], "black", "")
        axes[2].axhline(1, color=colour(ALL), linewidth=0.7)
        axes[2].set(title="Insulin without diabetes", ylabel=f"Ratio to {_reference(drift)}")
    for axis in axes:
        axis.set_xticks(range(len(cycles)), cycles, rotation=60, ha="right", fontsize=8)

"""Cumulative incidence, as curves and as a table."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from diastrata.clinical.subtypes import in_order
from diastrata.report import disclosure
from diastrata.report.parts import Chart, Grid, capitalised, colour, p_value, panels, with_interval
from diastrata.studies.outcomes.curves import ALL, MIN_AT_RISK
from diastrata.studies.outcomes.report import words

ROW_HEIGHT = 11  # points, of the numbers at risk


def disclosable(rows: pd.DataFrame) -> pd.DataFrame:
    """The curves that have enough events to be shown, with their `title`."""
    rows = rows.assign(title=words.outcome_titles(rows))
    curve = [rows["title"], rows["subtype"]]
    # Older outputs did not count events.
    expected = (rows["incidence"] * rows["at_risk"].groupby(curve).transform("max")).round()
    rows = rows.assign(events=rows["events"].astype(float).fillna(expected))
    return rows[rows["events"].groupby(curve).transform("max").map(disclosure.can_describe).astype(bool)]


def estimator(rows: pd.DataFrame) -> str:
    return "Aalen-Johansen" if (rows["competing_events"] > 0).any() else "Kaplan-Meier"


def parts(rows: pd.DataFrame, whose: str) -> Iterator[Chart | Grid]:
    """`whose` says how people were assigned to subtypes."""
    if rows.empty:
        return
    outcomes = list(rows.groupby("title", sort=False))

    def draw() -> Figure:
        figure, axes = panels(len(outcomes), across=3 if len(outcomes) == 3 else 2, height=3.9)
        for axis, (title, own) in zip(axes, outcomes, strict=True):
            _draw(axis, capitalised(str(title)), own)
        return figure

    weighted = ", survey-weighted" if rows["weighted"].eq(True).any() else ""
    yield Chart(
        f"Cumulative incidence ({estimator(rows)}{weighted}) with 95% bands, {whose}, while {MIN_AT_RISK} "
        "or more are "
        "at risk. The curves are not adjusted for age, in which subtypes differ. One with too few events "
        "is not drawn.",
        draw,
    )
    lines = [line for title, own in outcomes for line in _lines(capitalised(str(title)), own)]
    table = pd.DataFrame(lines, columns=["Outcome", "Years", *in_order(rows["subtype"])])
    note = "A dash: too few people were at risk, or too few events had occurred since the last figure to disclose."
    caption = f"Cumulative incidence, % (95% interval), {whose}."
    yield Grid(
        caption, table.rename(columns={ALL: "Everyone"}).rename(columns=capitalised), folded=True, note=note
    )


def _ticks(rows: pd.DataFrame) -> list[float]:
    end = rows["years"].max()
    return [tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, end) if 0 <= tick <= end]


def _at(curve: pd.DataFrame, times: list[float]) -> pd.DataFrame:
    """The curve's last point up to each of the times that it reaches."""
    reached = [time for time in times if time <= curve["years"].max() + 1e-9]
    return curve.iloc[curve["years"].searchsorted([time + 1e-9 for time in reached]) - 1].set_axis(reached)


def _draw(axis: Axes, title: str, rows: pd.DataFrame) -> None:
    names, ticks = [name for name in in_order(rows["subtype"]) if name != ALL] or [ALL], _ticks(rows)
    for line, name in enumerate(names):
        curve, label = rows[rows["subtype"] == name], "Everyone" if name == ALL else capitalised(name)
        shown = curve[disclosure.curve_points(curve["events"])]
        axis.plot(shown["years"], 100 * shown["incidence"], color=colour(name), label=label)
        band = 100 * shown["lower"], 100 * shown["upper"]
        axis.fill_between(shown["years"], *band, color=colour(name), alpha=0.12, linewidth=0)
        for time, at_risk in _at(curve, ticks)["at_risk"].items():
            _below(axis, disclosure.count(at_risk), time, line + 1, color=colour(name), ha="center")
        _below(axis, label, 0, line + 1, -16, color=colour(name), ha="right")
    _below(axis, "At risk", 0, 0, -16, ha="right")
    axis.set(
        title=title,
        xlabel="Years of follow-up",
        ylabel="Cumulative incidence (%)",
        xticks=ticks,
        ylim=(0, None),
    )
    axis.legend(loc="upper left", fontsize=8)
    if test := tested(rows):
        p = p_value(rows[test[1]].iloc[0])
        axis.text(
            0.98, 0.03, f"{test[0]}: p {p if '<' in p else '= ' + p}", transform=axis.transAxes, ha="right"
        )


def _below(axis: Axes, text: str, time: float, line: int, shift: float = 0, **style: Any) -> None:
    offset = (shift, -40 - ROW_HEIGHT * line)
    where: dict[str, Any] = {
        "xycoords": axis.get_xaxis_transform(),
        "textcoords": "offset points",
        "annotation_clip": False,
    }
    axis.annotate(text, (time, 0), offset, fontsize=8, **where, **style)


def tested(rows: pd.DataFrame) -> tuple[str, str] | None:
    """The name and the column of the test that suits one outcome's curves. Neither allows for survey weights."""
    if rows["weighted"].eq(True).any() or len(set(rows["subtype"]) - {ALL}) < 2:
        return None
    tests = (("Gray's test", "gray_p"), ("Log-rank test", "log_rank_p"))
    return next((test for test in tests if rows[test[1]].notna().any()), None)


def _lines(title: str, rows: pd.DataFrame) -> list[dict[str, str]]:
    lines = {time: {"Outcome": title, "Years": f"{time:g}"} for time in _ticks(rows)[1:]}
    for name, curve in rows.groupby("subtype"):
        points = _at(curve, list(lines))
        points = points[disclosure.curve_points(points["events"])]
        for time, shown in with_interval(
            points.assign(estimate=points["incidence"]), 1, percent=True
        ).items():
            lines[time][str(name)] = shown
    return list(lines.values())

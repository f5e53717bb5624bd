"""Box plots of the variables by subtype, drawn from percentiles."""

import textwrap
from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from diastrata.clinical.dictionary import VARIABLES
from diastrata.clinical.subtypes import FIVE, in_order
from diastrata.report import disclosure
from diastrata.report.parts import Drawing, colour, panels

BOXES = "Boxes span the quartiles; whiskers, the 5th to 95th percentiles. A small group has no whiskers, or no box."
PERCENTILES = ["p5", "p25", "p50", "p75", "p95"]
WIDTH = 0.65


def drawable(profile: pd.DataFrame) -> pd.DataFrame:
    """The rows of `subtype_profiles` whose quartiles may be shown; whiskers that may not be are cut off."""
    rows = profile.dropna(subset="p50")
    rows = rows.loc[[disclosure.can_show_quantile(0.25, people) for people in rows["people"]]]
    has_whiskers = [disclosure.can_show_quantile(0.05, people) for people in rows["people"]]
    return rows.assign(
        p5=rows["p5"].where(has_whiskers, rows["p25"]), p95=rows["p95"].where(has_whiskers, rows["p75"])
    )


def box_plots(*profiles: pd.DataFrame, titles: Sequence[str] = ()) -> Drawing | None:
    """A row of panels for each profile, one for each variable that somebody has; None if nothing may be drawn."""
    shown = [drawable(profile) for profile in profiles if len(profile)]
    variables = in_order((name for rows in shown for name in rows["variable"]), FIVE)
    return partial(_figure, shown, variables, titles) if variables else None


def _figure(shown: Sequence[pd.DataFrame], variables: Sequence[str], titles: Sequence[str]) -> Figure:
    across = min(len(variables), len(FIVE))
    figure, axes = panels(len(variables) * len(shown), across, height=2.8 if len(shown) == 1 else 2.1)
    for axis, (rows, variable) in zip(axes, ((s, v) for s in shown for v in variables), strict=True):
        boxes = rows[rows["variable"] == variable].set_index("subtype")
        boxes = boxes.loc[list(in_order(boxes.index))]
        axis.set_ylabel(VARIABLES[variable].title)
        if boxes.empty:
            continue
        is_crowded = len(boxes) > 4 or boxes.index.str.len().max() > len("early onset")
        labels = [textwrap.fill(name, 20 if is_crowded else 6) for name in boxes.index]
        _draw(axis, boxes)
        axis.set_xticks(range(len(boxes)), labels)
        axis.tick_params("x", labelsize=7, labelrotation=90 if is_crowded else 0)
    for axis, title in zip(axes[:: len(variables)], titles, strict=False):
        axis.set_title(title, loc="left")
    return figure


def _draw(axis: Axes, boxes: pd.DataFrame) -> None:
    """As two artists. `Axes.bxp` makes six for each box, and a report has hundreds of boxes."""
    outlines, strokes = [], []
    for x, (low, lower, median, upper, high) in enumerate(boxes[PERCENTILES].to_numpy(float)):
        left, right = x - WIDTH / 2, x + WIDTH / 2
        outlines.append([(left, lower), (right, lower), (right, upper), (left, upper)])
        strokes.append([(left, median), (right, median)])
        for quartile, end in ((lower, low), (upper, high)):
            strokes.append([(x, quartile), (x, end), (x - WIDTH / 4, end), (x + WIDTH / 4, end)])
    colours = [colour(subtype) for subtype in boxes.index]
    axis.add_collection(PolyCollection(outlines, facecolors=colours, edgecolors="black", linewidths=1))
    axis.add_collection(LineCollection(strokes, colors="black", linewidths=1))
    axis.locator_params("y", nbins=5)
    axis.set_xlim(-0.5, len(boxes) - 0.5)

"""What a section of the report is made of. Text is plain, never HTML; the page escapes it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Literal

import pandas as pd
from matplotlib.figure import Figure

from diastrata.clinical.dictionary import OMOP, OWN, VARIABLES
from diastrata.report import disclosure

# Okabe and Ito's colour-blind-safe palette.
SUBTYPE_COLOURS = {
    "SIDD": "#D55E00",
    "SIRD": "#009E73",
    "MOD": "#E69F00",
    "MARD": "#0072B2",
    "SAID": "#CC79A7",
}
PALETTE = ("#332288", "#88CCEE", "#44AA99", "#999933", "#CC6677", "#882255", "#DDCC77", "#117733", "#AA4499")
GREY = "#8A8F98"

Drawing = Callable[[], Figure]  # called only if the figure is wanted, and perhaps in another process


class Place(IntEnum):
    """Where a section stands in the report. All but the last are the manuscript's main text."""

    COHORT = auto()
    CHARACTERISTICS = auto()
    SUBTYPES = auto()
    COMPLICATIONS = auto()
    SURVIVAL = auto()
    PREVALENCE = auto()
    SUPPLEMENT = auto()


@dataclass(frozen=True)
class Grid:
    """A table, shown with its column names and no index.

    Format its numbers as text first, counts by `disclosure.count`. The spreadsheet reads the numbers back
    from such cells as "1,235", "19.4%", "120 (19.4%)", "5.1 ± 0.7", "0.85 (0.81–0.88)" and "40 / 620", so it
    never discloses more than the page does.
    """

    caption: str
    rows: pd.DataFrame
    folded: bool = False  # detail: behind a click on screen, and in the manuscript's supplement
    note: str = ""  # under the table: abbreviations, tests, what was withheld


@dataclass(frozen=True)
class Chart:
    """Draw aggregates or thinned-out shapes only: a point for each person would put patients in the report."""

    caption: str
    draw: Drawing
    folded: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    finding: str  # a sentence or two, which also go in the summary at the top
    parts: Sequence[Grid | Chart | str]
    methods: str = ""  # what this run did to this data, with `citations.cite`
    place: Place = Place.SUPPLEMENT
    software: Sequence[str] = ()  # the libraries that did this section's work, by their names on PyPI


def colour(subtype: str) -> str:
    return SUBTYPE_COLOURS.get(subtype, GREY)


def panels(
    count: int = 1, across: int = 3, height: float = 2.8, layout: Literal["tight", "constrained"] = "tight"
) -> tuple[Figure, list]:
    """A page-wide figure with `count` axes, each `height` inches tall.

    The constrained layout takes twice as long, and makes room for a colour bar or a legend of the whole figure.
    """
    across = min(count, across)
    down = -(-count // across)
    figure = Figure(figsize=(9 if across > 1 else 6.5, height * down), layout=layout)
    grid = figure.add_gridspec(down, across)
    return figure, [figure.add_subplot(grid[number]) for number in range(count)]


def number(value: float, digits: int = 2, percent: bool = False) -> str:
    return "–" if pd.isna(value) else f"{value * (100 if percent else 1):z,.{digits}f}"


def with_interval(estimates: pd.DataFrame, digits: int = 2, percent: bool = False) -> pd.Series:
    """Each row's `estimate`, `lower` and `upper` as "0.85 (0.81–0.88)"."""

    def shown(estimate: float, lower: float, upper: float) -> str:
        middle, low, high = (number(value, digits, percent) for value in (estimate, lower, upper))
        return middle if pd.isna(lower) else f"{middle} ({low}{' to ' if lower < 0 else '–'}{high})"

    values = zip(
        *(estimates[name].astype(float).tolist() for name in ("estimate", "lower", "upper")), strict=True
    )
    return pd.Series([shown(*row) for row in values], index=estimates.index, dtype=object)


def listed(items: Sequence[str]) -> str:
    """ "a, b and c" """
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def capitalised(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def in_sentence(label: str) -> str:
    """A label as it stands within a sentence: "age at diagnosis", but "HbA1c" and "C-peptide"."""
    return label[0].lower() + label[1:] if re.match(r"[A-Z][a-z]+(?![A-Z\w])", label) else label


def counted(values: pd.Series) -> pd.Series:
    """Counts of people or events, under the disclosure rule. Other whole numbers go through `number`."""
    return values.map(disclosure.count)


def variable_name(name: str) -> str:
    """A variable as prose names it, such as "C-peptide". A user's own column goes by its header."""
    return VARIABLES[name].label if name in VARIABLES else name.replace("_", " ")


def survey_name(survey: str) -> str:
    return {"nhanes3": "NHANES III", OWN: "the study cohort", OMOP: "the health records"}.get(
        survey, survey.upper()
    )


def p_value(p: float) -> str:
    return "<0.0001" if p < 0.0001 else number(p, 4)

"""Odds and hazard ratios as tables, a forest plot and Methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from diastrata.clinical.subtypes import in_order
from diastrata.report import disclosure
from diastrata.report.parts import Chart, Grid, capitalised, listed, with_interval
from diastrata.studies.outcomes.endpoints import AGE_AND_SEX
from diastrata.studies.outcomes.report import words
from diastrata.studies.outcomes.report.forest import forest

ANALYSES = {
    "crude": "Crude",
    "age_sex": "Age and sex",
    "adjusted": "Fully adjusted",
    "recent_onset": "Recent onset, fully adjusted",
    "fine_gray": "Fine-Gray, fully adjusted",
    "imputed_adjusted": "Gaps imputed, fully adjusted",
    "no_organ_tests": "Subtyped without kidney or liver tests, fully adjusted",
    "imputed": "Gaps imputed, age and sex",
    "measured": "All defining variables measured, age and sex",
    "classified": "Undecidable set apart, age and sex",
}
MAIN = {
    "odds": ("crude", "age_sex", "adjusted", "recent_onset", "no_organ_tests"),
    "hazard": ("crude", "age_sex", "adjusted", "recent_onset", "fine_gray"),
}
LEADING = (
    "adjusted",
    "imputed",
    "measured",
    "classified",
)  # a finding rests on the first of these that there is
SIGNIFICANT = 0.05


def disclosable(rows: pd.DataFrame, odds: pd.Series | bool, by: list[str]) -> pd.DataFrame:
    """Ratios with their `title` and how each is `shown`, less any that rests on too few people to disclose."""
    rows = rows.assign(reference=rows["reference"].fillna("MARD"), title=words.outcome_titles(rows))
    fewest = rows["events"].mask(
        rows["people"].notna() & odds, np.minimum(rows["events"], rows["people"] - rows["events"])
    )
    of_reference = (
        fewest.where(rows["subtype"] == rows["reference"]).groupby([rows[n] for n in by]).transform("max")
    )
    enough = np.minimum(fewest, of_reference).map(disclosure.can_describe)
    rows = rows.assign(
        **rows[rows.columns.intersection(["estimate", "lower", "upper", "p_value"])]
        .astype(float)
        .where(enough)
    )
    compared = rows["estimate"].notna().groupby([rows[n] for n in by]).transform("any")
    shown = with_interval(rows).mask(compared & (rows["subtype"] == rows["reference"]), "1.00")
    return rows.assign(shown=shown, compared=compared)


def adjustment(rows: pd.DataFrame) -> list[str]:
    """What these rows' models allowed for."""
    return list(dict.fromkeys(name for names in rows["adjusted_for"].dropna() for name in names))


@dataclass(frozen=True)
class Ratios:
    rows: pd.DataFrame  # from `disclosable`
    kind: str  # "odds" or "hazard"
    recent_years: float

    @classmethod
    def of(cls, rows: pd.DataFrame, kind: str, recent_years: float) -> "Ratios":
        rows = rows.rename(columns={f"{kind}_ratio": "estimate"})
        if "datasets" in rows:  # with no gaps to fill, an imputed analysis only repeats another
            datasets = rows.groupby(["survey", "outcome", "analysis"])["datasets"].transform("max")
            rows = rows[~(rows["analysis"].str.startswith("imputed") & (datasets == 1))]
        return cls(disclosable(rows, kind == "odds", ["title", "analysis"]), kind, recent_years)

    @property
    def fitted(self) -> pd.DataFrame:
        return self.rows.dropna(subset="estimate")

    @property
    def analyses(self) -> set[str]:
        return set(self.fitted["analysis"])

    @property
    def leading(self) -> pd.DataFrame:
        name = next((name for name in LEADING if name in self.analyses), None)
        return self.fitted[self.fitted["analysis"] == name]

    @property
    def adjusted_for(self) -> str:
        recorded = self.leading["adjusted_for"].notna().any()  # older outputs allowed for age and sex alone
        names = adjustment(self.leading) if recorded else AGE_AND_SEX
        return listed([words.covariate(name) for name in names]) or "nothing"

    @property
    def reference(self) -> str:
        return " or ".join(in_order(self.rows["reference"]))

    def grids(self, subject: str) -> list[Grid]:
        """The main analyses with each subtype's counts, and then the others."""
        caption = (
            f"{subject}: {self.kind} ratios against {self.reference} (95% interval), under "
            f"{words.labelling(self.rows)}."
        )
        main = MAIN[self.kind] if "adjusted" in set(self.rows["analysis"]) else ("crude", *LEADING)
        others = [name for name in ANALYSES if name in self.analyses and name not in main]
        note = f"Fully adjusted: for {self.adjusted_for}. " if "adjusted" in self.analyses else ""
        if "recent_onset" in self.analyses:
            note += f"Recent onset: within {self.recent_years:g} years of diagnosis. "
        if self.rows["weighted"].eq(True).any():
            note += "A survey's ratios and percentages are weighted, and its counts are not. "
        note += (
            "A dash: too few events for an estimate. Intervals make no allowance for multiple comparisons."
        )
        grids = [Grid(caption, self._table(main, with_counts=True), note=note)]
        if others:
            grids.append(
                Grid(f"Sensitivity analyses. {caption}", self._table(others, with_counts=False), folded=True)
            )
        return grids

    def _table(self, analyses: Sequence[str], with_counts: bool) -> pd.DataFrame:
        events = "Cases / people" if self.kind == "odds" else "Events / people"
        lines = []
        for title, rows in self.rows.groupby("title", sort=False):
            own: list[dict[str, str]] = []
            if with_counts:
                everyone = rows[rows["analysis"] == rows["analysis"].iloc[0]].set_index("subtype")
                own.append(
                    {"Analysis": events, "People": ""} | {n: _counts(row) for n, row in everyone.iterrows()}
                )
                if self.kind == "odds":
                    own.append(
                        {"Analysis": "Prevalence", "People": ""}
                        | {n: _share(row) for n, row in everyone.iterrows()}
                    )
            for analysis in analyses:
                if len(fits := rows[(rows["analysis"] == analysis) & rows["compared"]]):
                    whose = {"Analysis": ANALYSES[analysis], "People": disclosure.count(fits["people"].sum())}
                    own.append(whose | dict(zip(fits["subtype"], fits["shown"], strict=True)))
            lines += [{"Outcome": capitalised(str(title)), **line} for line in own]
        table = pd.DataFrame(lines)
        subtypes = in_order([name for name in table if name in set(self.rows["subtype"])])
        return table[["Outcome", "Analysis", "People", *subtypes]].rename(columns=capitalised)

    def forest(self, subject: str) -> list[Chart]:
        """Nothing unless there is a ratio to draw."""
        if self.leading.empty:
            return []
        caption = (
            f"{subject}: {self.kind} ratios against {self.reference} with 95% intervals, under "
            f"{words.labelling(self.rows)}, adjusted for {self.adjusted_for}."
        )
        further = set(adjustment(self.leading)) - set(AGE_AND_SEX)
        basic = self.fitted[self.fitted["analysis"] == "age_sex"] if further else self.fitted.iloc[:0]
        return [
            Chart(
                caption,
                partial(
                    forest, self.leading, basic, f"{self.kind.capitalize()} ratio against {self.reference}"
                ),
            )
        ]

    def methods(self, model: str) -> str:
        """How the `model` was adjusted, and in whom."""
        if "adjusted" not in self.analyses:
            return (
                f"{model} compared subtypes with "
                f"{self.reference}{', adjusted for age and sex' if len(self.leading) else ''}."
            )
        text = f"{model} compared each subtype with {self.reference}: crude"
        if set(adjustment(self.leading)) - set(AGE_AND_SEX):
            text += ", adjusted for age and sex,"
        text += f" and adjusted for {self.adjusted_for}, among people with all the covariates."
        if self.leading["title"].duplicated().any():
            text += (
                " A difference was claimed only if it survived Holm's adjustment over the subtypes compared."
            )
        if "recent_onset" in self.analyses:
            text += f" The adjusted model was repeated within {self.recent_years:g} years of diagnosis."
        if "no_organ_tests" in self.analyses:
            text += (
                " Because kidney and liver tests help to infer a missing C-peptide, it was also repeated "
                "with subtypes "
                "assigned without them."
            )
        return text


def _counts(row: pd.Series) -> str:
    return f"{disclosure.count(row['events'])} / {disclosure.count(row['people'])}"


def _share(row: pd.Series) -> str:
    counted = disclosure.share(row["events"], row["people"])
    return f"{row['share']:.1%}" if row["weighted"] and counted != disclosure.WITHHELD else counted

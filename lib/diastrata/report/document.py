"""The sections of every study as one document, so that the page and each export number things alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import pandas as pd

from diastrata.report import disclosure
from diastrata.report.citations import Bibliography
from diastrata.report.parts import Chart, Drawing, Grid, Place, Section
from diastrata.report.settings import Disclosure

ABBREVIATIONS = {
    "ANDIS": "All New Diabetics in Scania",
    "BMI": "body mass index",
    "HOMA2": "homeostasis model assessment 2, of beta-cell function (B) or insulin resistance (IR)",
    "MARD": "mild age-related diabetes",
    "MOD": "mild obesity-related diabetes",
    "NHANES": "National Health and Nutrition Examination Survey",
    "SIDD": "severe insulin-deficient diabetes",
    "SIRD": "severe insulin-resistant diabetes",
}


@dataclass(frozen=True)
class Exhibit:
    """A numbered table or figure."""

    kind: str  # "Table" or "Figure"
    number: str  # "2" in the main text, and "S2" in the supplement
    caption: str
    folded: bool

    @property
    def label(self) -> str:
        return f"{self.kind} {self.number}"

    @property
    def file_name(self) -> str:
        return f"{self.kind.lower()}-{self.number}"

    @property
    def in_main_text(self) -> bool:
        return not self.number.startswith("S")


@dataclass(frozen=True)
class TableExhibit(Exhibit):
    header: list[str]
    cells: list[list[str]]
    note: str

    def holds_words(self, column: int) -> bool:
        """Such a column is aligned to the left, and one of numbers to the right."""
        return column == 0 or any(row[column][:1].isalpha() for row in self.cells)

    def longest_cell(self, column: int) -> int:
        return max((len(row[column]) for row in self.cells), default=0)


@dataclass(frozen=True)
class FigureExhibit(Exhibit):
    draw: Drawing
    rule: Disclosure  # that was in force when its section was made


@dataclass(frozen=True)
class Chapter:
    """A section, with its exhibits numbered."""

    title: str
    finding: str
    parts: Sequence[Exhibit | str]

    @property
    def exhibits(self) -> list[Exhibit]:
        return [part for part in self.parts if isinstance(part, Exhibit)]


@dataclass(frozen=True)
class Document:
    title: str
    byline: str
    warnings: Sequence[str]
    results: Sequence[Chapter]
    supplement: Sequence[Chapter]
    methods: Mapping[str, str]  # by heading
    supplementary_methods: Mapping[str, str]
    references: Sequence[str]
    notes: Sequence[str]
    runs: TableExhibit
    simulated: bool

    @property
    def exhibits(self) -> list[Exhibit]:
        """Those of the main text, then those of the supplement."""
        found = [exhibit for chapter in (*self.results, *self.supplement) for exhibit in chapter.exhibits]
        return sorted(found, key=lambda exhibit: not exhibit.in_main_text)

    @property
    def abbreviations(self) -> str:
        """Those that the findings and the Methods use, spelt out."""
        text = " ".join([*(chapter.finding for chapter in self.results), *self.methods.values()])
        used = [f"{short}, {long}" for short, long in ABBREVIATIONS.items() if short in text]
        return f"{'; '.join(used)}." if used else ""


def assemble(
    sections: Sequence[Section],
    *,
    byline: str,
    closing_methods: Mapping[str, str],
    warnings: Sequence[str],
    notes: Sequence[str],
    runs: pd.DataFrame,
    simulated: bool,
) -> Document:
    """Number the exhibits and citations of sections that are in order of their place."""
    main = [section for section in sections if section.place != Place.SUPPLEMENT]
    rest = [section for section in sections if section.place == Place.SUPPLEMENT]
    counters = {(kind, prefix): count(1) for kind in (Grid, Chart) for prefix in ("", "S")}
    bibliography = Bibliography()

    def parts(section: Section) -> Iterator[Exhibit | str]:
        for part in section.parts:
            if not isinstance(part, str):
                prefix = "S" if part.folded or section.place == Place.SUPPLEMENT else ""
                if isinstance(part, Grid) and not prefix:  # a journal's reader may see the table alone
                    part = replace(part, note=f"{part.note} {disclosure.footnote()}".strip())
                yield _exhibit(part, f"{prefix}{next(counters[type(part), prefix])}")
            elif part:
                yield part

    def chapters(chosen: Sequence[Section]) -> list[Chapter]:
        return [Chapter(section.title, section.finding, list(parts(section))) for section in chosen]

    def methods(chosen: Sequence[Section], closing: Mapping[str, str]) -> dict[str, str]:
        texts = {section.title: section.methods for section in chosen if section.methods} | dict(closing)
        return {heading: bibliography.numbered(text) for heading, text in texts.items()}

    has_subtypes = any(section.place != Place.COHORT for section in main)
    return Document(
        title="Subtypes of type 2 diabetes" if has_subtypes else "A study of type 2 diabetes",
        byline=byline,
        warnings=warnings,
        results=chapters(main),
        supplement=chapters(rest),
        methods=methods(_in_order_of_work(main), closing_methods),
        supplementary_methods=methods(rest, {}),
        references=bibliography.references,
        notes=notes,
        runs=_table(Grid("The runs behind this report", runs), ""),
        simulated=simulated,
    )


def _in_order_of_work(main: Sequence[Section]) -> list[Section]:
    """For the Methods: subtypes are assigned before Table 1 describes them, though their profiles follow it."""
    cohort = [section.title for section in main if section.place == Place.COHORT]
    assignment = [section.title for section in main if section.place == Place.SUBTYPES][:1]
    return sorted(main, key=lambda section: section.title not in (*cohort, *assignment))


def _exhibit(part: Grid | Chart, number: str) -> Exhibit:
    if isinstance(part, Grid):
        return _table(part, number)
    return FigureExhibit("Figure", number, part.caption, part.folded, part.draw, disclosure.rule())


def _table(grid: Grid, number: str) -> TableExhibit:
    cells = (
        grid.rows.astype(object).where(grid.rows.notna(), disclosure.WITHHELD).astype(str).to_numpy().tolist()
    )
    header = [str(name) for name in grid.rows.columns]
    return TableExhibit("Table", number, grid.caption, grid.folded, header, cells, grid.note)

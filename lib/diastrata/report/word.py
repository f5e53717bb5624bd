"""The document as a Word manuscript: summary, Methods, Results, references, then the supplement."""

import io
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.image import Image
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor

from diastrata.report.document import Chapter, Document, Exhibit, FigureExhibit, TableExhibit
from diastrata.report.drawing import Pictures
from diastrata.report.parts import listed

A4 = (Cm(21), Cm(29.7))
MARGIN = Cm(2)
FONT = "Arial"
TABLE_POINTS, SMALLEST_UPRIGHT_POINTS, SMALLEST_POINTS = 8.0, 6.5, 5.0
CHARACTER = 0.53  # the mean width of one, as a share of the font's size
CELL_PADDING = Pt(12)
WRAP_AT = 22  # characters, in a column of words
ROWS_KEPT_TOGETHER = 30
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def render(document: Document, pictures: Pictures) -> bytes:
    """manuscript.docx."""
    paper = _Paper(document.title, pictures)
    paper.text(document.title, "Title")
    paper.text(document.byline, "Table Note")
    for warning in document.warnings:
        paper.text("", lead=warning)
    paper.text("Summary of findings", "Heading 1")
    for chapter in document.results or document.supplement:
        paper.text(chapter.finding, lead=f"{chapter.title}. ")
    if document.abbreviations:
        paper.text(document.abbreviations, lead="Abbreviations. ")
    paper.methods("Methods", document.methods)
    if document.results:
        paper.text("Results", "Heading 1")
    for chapter in document.results:
        paper.chapter(chapter, [exhibit for exhibit in chapter.exhibits if exhibit.in_main_text])
    if document.references:
        paper.text("References", "Heading 1")
    for position, reference in enumerate(document.references, 1):
        paper.text(f"{position}. {reference}")
    _supplement(paper, document)
    file = io.BytesIO()
    paper.word.save(file)
    return file.getvalue()


def _supplement(paper: "_Paper", document: Document) -> None:
    paper.text("Supplement", "Title").paragraph_format.page_break_before = True
    paper.methods("Supplementary methods", document.supplementary_methods)
    paper.text("Supplementary results", "Heading 1")
    for chapter in document.results:
        for exhibit in chapter.exhibits:
            if not exhibit.in_main_text:
                paper.exhibit(exhibit)
    for chapter in document.supplement:
        paper.chapter(chapter, chapter.exhibits)
    if document.notes:
        paper.text("Notes on the run", "Heading 1")
    for note in document.notes:
        paper.text(note, "List Bullet")


class _Paper:
    """A Word document being written. A table that is too wide for the page gets a landscape one."""

    def __init__(self, title: str, pictures: Pictures) -> None:
        self.word, self.pictures = docx.Document(), pictures
        about = self.word.core_properties
        about.title, about.author, about.last_modified_by, about.comments = title, "", "", ""
        about.created = about.modified = datetime.now(UTC)
        page = self.word.sections[0]
        page.page_width, page.page_height = A4
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = MARGIN
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        footer.paragraph_format.element.append(_element("fldSimple", instr="PAGE"))
        _define_styles(self.word.styles)

    def text(self, text: str, style: str = "Normal", lead: str = "") -> Any:
        """A paragraph on an upright page, which may start with words in bold."""
        self._turn(WD_ORIENT.PORTRAIT)
        return self._paragraph(text, style, lead)

    def methods(self, heading: str, paragraphs: Mapping[str, str]) -> None:
        if paragraphs:
            self.text(heading, "Heading 1")
        for title, text in paragraphs.items():
            self.text(title, "Heading 2")
            self.text(text)

    def chapter(self, chapter: Chapter, exhibits: Sequence[Exhibit]) -> None:
        """Its text, which cites all of its tables and figures, and then those that are printed here."""
        self.text(chapter.title, "Heading 2")
        cited = f" See {_cited(chapter.exhibits)}." if chapter.exhibits else ""
        self.text(chapter.finding + cited)
        for part in chapter.parts:
            if isinstance(part, str):
                self.text(part)
        for exhibit in exhibits:
            self.exhibit(exhibit)

    def exhibit(self, exhibit: Exhibit) -> None:
        if isinstance(exhibit, TableExhibit):
            self._table(exhibit)
        elif isinstance(exhibit, FigureExhibit):
            self._figure(exhibit)

    def _figure(self, exhibit: FigureExhibit) -> None:
        picture = self.pictures[exhibit.label]["png"]
        image = Image.from_blob(picture)
        width, height = image.width, image.height
        scale = min(1, (A4[0] - 2 * MARGIN) / width, Cm(21) / height)
        paragraph = self.text("")
        paragraph.alignment, paragraph.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
        paragraph.add_run().add_picture(io.BytesIO(picture), width=int(width * scale))
        self.text(exhibit.caption, "Caption", lead=f"{exhibit.label}. ")

    def _table(self, exhibit: TableExhibit) -> None:
        columns = range(len(exhibit.header))
        lengths = [_characters(exhibit, column) for column in columns]
        is_wide = _fitting_points(lengths, A4[0]) < SMALLEST_UPRIGHT_POINTS
        self._turn(WD_ORIENT.LANDSCAPE if is_wide else WD_ORIENT.PORTRAIT)
        page_width = A4[1] if is_wide else A4[0]
        points = max(SMALLEST_POINTS, min(TABLE_POINTS, _fitting_points(lengths, page_width)))
        self._paragraph(
            exhibit.caption, "Caption", f"{exhibit.label}. "
        ).paragraph_format.keep_with_next = True

        table = self.word.add_table(0, len(columns))
        table.autofit = False
        room = page_width - 2 * MARGIN - CELL_PADDING * len(columns)
        for column, length in zip(table.columns, lengths, strict=True):
            column.width = int(CELL_PADDING + room * length / sum(lengths))
        words, rows = [exhibit.holds_words(column) for column in columns], [exhibit.header, *exhibit.cells]
        cell_style = self.word.styles["Table Text"].style_id
        for position, texts in enumerate(rows):
            row = table.add_row()
            for cell, text, holds_words in zip(row.cells, texts, words, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph.paragraph_format.element.style = (
                    cell_style  # by name, each cell would search the styles
                )
                paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if holds_words else WD_ALIGN_PARAGRAPH.RIGHT
                paragraph.paragraph_format.keep_with_next = position < ROWS_KEPT_TOGETHER
                run = paragraph.add_run(_NOT_XML.sub(" ", text))
                run.bold, run.font.size = position == 0, Pt(int(2 * points) / 2)
        _rule(self.word.element.body.tbl_lst[-1])
        self._paragraph(exhibit.note, "Table Note")

    def _paragraph(self, text: str, style: str, lead: str = "") -> Any:
        paragraph = self.word.add_paragraph(style=style)
        if lead:
            paragraph.add_run(_NOT_XML.sub(" ", lead)).bold = True
        paragraph.add_run(_NOT_XML.sub(" ", text))
        return paragraph

    def _turn(self, orientation: WD_ORIENT) -> None:
        if self.word.sections[-1].orientation != orientation:
            page = self.word.add_section()
            page.orientation = orientation
            page.page_width, page.page_height = page.page_height, page.page_width


def _cited(exhibits: Sequence[Exhibit]) -> str:
    """Such as "Figure 1, Tables 2–3 and Tables S3–S6". A chapter's numbers of each kind are consecutive."""
    groups: dict[tuple[bool, str], list[str]] = {}
    for exhibit in sorted(exhibits, key=lambda one: not one.in_main_text):
        groups.setdefault((exhibit.in_main_text, exhibit.kind), []).append(exhibit.number)
    return listed(
        [
            f"{kind} {numbers[0]}" if len(numbers) == 1 else f"{kind}s {numbers[0]}–{numbers[-1]}"
            for (_, kind), numbers in groups.items()
        ]
    )


def _characters(table: TableExhibit, column: int) -> int:
    """The width that a column needs. Numbers never wrap; words and headers may."""
    longest = table.longest_cell(column)
    header = table.header[column]
    longest_word = max(map(len, header.split()), default=1) + 2  # bold capitals are wider
    return max(min(longest, WRAP_AT), longest_word, len(header) // 3)


def _fitting_points(lengths: Sequence[int], page_width: int) -> float:
    """The largest font in which columns of these lengths fit on the page."""
    room = page_width - 2 * MARGIN - CELL_PADDING * len(lengths)
    return room / Pt(1) / (CHARACTER * max(sum(lengths), 1))


def _rule(table: Any) -> None:
    """Lines above and below the header and below the table, as journals set them. The header repeats on each page."""
    header, last = table.tr_lst[0], table.tr_lst[-1]
    header.get_or_add_trPr().append(_element("tblHeader"))
    for row, sides in {last: ("bottom",), header: ("top", "bottom")}.items():
        for cell in row.tc_lst:
            borders = _element("tcBorders")
            borders.extend(_element(side, val="single", sz="6", color="000000") for side in sides)
            cell.get_or_add_tcPr().append(borders)


def _define_styles(styles: Any) -> None:
    for name in ("Table Text", "Table Note"):
        styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    # The font's size, and the space before and after, in points.
    sizes = {
        "Normal": (10.5, 0, 8),
        "Title": (18, 0, 10),
        "Heading 1": (14, 18, 6),
        "Heading 2": (11, 12, 4),
        "Caption": (9, 10, 6),
        "Table Text": (TABLE_POINTS, 1.5, 1.5),
        "Table Note": (TABLE_POINTS, 4, 10),
    }
    for name, (size, before, after) in sizes.items():
        style = styles[name]
        for theme_fonts in style.element.xpath("w:rPr/w:rFonts"):  # they would outrank the font's name
            theme_fonts.getparent().remove(theme_fonts)
        style.font.name, style.font.size, style.font.color.rgb = FONT, Pt(size), RGBColor(0, 0, 0)
        style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
        style.paragraph_format.line_spacing = 1.25 if name == "Normal" else 1
    styles["Caption"].font.bold = False


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})

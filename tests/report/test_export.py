"""One document, as a page, a manuscript, a workbook and figures."""

import io
import stat

import docx
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from diastrata.errors import InputError
from diastrata.report import disclosure, export, page
from diastrata.report.citations import cite
from diastrata.report.document import assemble
from diastrata.report.drawing import pictures
from diastrata.report.parts import Chart, Grid, Place, Section, panels
from diastrata.report.settings import Disclosure
from diastrata.stats.resampling import serial

HOSTILE = ["=1+1", "<script>alert(1)</script>", "@SUM(A1)\x07"]
TABLE_1 = pd.DataFrame(
    {
        "Variable": ["BMI", "Insulin", "Female", "Rare", "007"],
        "MOD": ["31.2 ± 4.0", "80 (55–1,120)", "120 (19.4%)", "≤7", "-0.30 (-0.52 to 0.01)"],
        "p": ["0.0400", "<0.0001", "–", None, "1"],
    }
)


def document(figures=1, draw=lambda: panels()[0]):
    charts = [Chart("A curve.", draw, folded=number > 0) for number in range(figures)]
    hostile = Grid(HOSTILE[1], pd.DataFrame({"Level": HOSTILE, HOSTILE[0]: HOSTILE}), folded=True)
    sections = [
        Section(
            "Characteristics",
            "They differ.",
            [Grid("By subtype.", TABLE_1, note="Mean ± SD."), hostile, *charts],
            f"One{cite('First.', 'Second.')}.",
            Place.CHARACTERISTICS,
        ),
        Section("Forests", "They work.", [Grid("Accuracy.", TABLE_1)], f"Two{cite('Third.', 'First.')}."),
    ]
    runs = pd.DataFrame({"Job": ["cluster"]})
    return assemble(
        sections, byline="", closing_methods={}, warnings=[], notes=[], runs=runs, simulated=False
    )


@pytest.fixture(scope="module")
def made():
    return export.manuscript_files(document(), pictures(document(), export.FORMATS, serial))


def test_the_manuscript_has_its_parts_in_a_papers_order(made):
    paper = docx.Document(io.BytesIO(made["manuscript.docx"]))
    texts = [paragraph.text for paragraph in paper.paragraphs]
    wanted = [
        "Methods",
        "One [1, 2].",
        "Results",
        "They differ. See Table 1, Figure 1 and Table S1.",
        "Table 1. By subtype.",
        "Mean ± SD. Counts are rounded to the nearest 5, and unweighted percentages follow from them.",
        "Figure 1. A curve.",
        "3. Third.",
        "Supplement",
        "Two [1, 3].",
        "Table S2. Accuracy.",
    ]
    assert [text for text in texts if text in wanted] == wanted
    assert [cell.text for cell in paper.tables[0].rows[1].cells] == ["BMI", "31.2 ± 4.0", "0.0400"]
    assert len(paper.inline_shapes) == 1


def test_the_workbook_has_numbers_as_numbers(made):
    book = openpyxl.load_workbook(io.BytesIO(made["tables.xlsx"]))
    assert book.sheetnames == ["Contents", "Table 1", "Table S1", "Table S2"]
    assert list(book["Table 1"].values) == [
        ("Variable", "MOD", "MOD: SD", "MOD: %", "MOD: lower", "MOD: upper", "p"),
        ("BMI", 31.2, 4, None, None, None, 0.04),
        ("Insulin", 80, None, None, 55, 1120, "<0.0001"),
        ("Female", 120, None, 19.4, None, None, None),
        ("Rare", "≤7", None, None, None, None, None),
        ("007", -0.3, None, None, -0.52, 0.01, 1),
    ]


def test_a_users_text_stays_text(made):
    sheet = openpyxl.load_workbook(io.BytesIO(made["tables.xlsx"]))["Table S1"]
    assert {cell.data_type for row in sheet for cell in row} == {"s"}
    assert sheet["B1"].value == "=1+1"
    assert b"<script>" not in page.render(document(), pictures(document(), page.FORMATS, serial))


def test_figures_are_pdf_and_300_dpi_png(made):
    picture = Image.open(io.BytesIO(made["figures/figure-1.png"]))
    assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.01) and picture.width == 6.5 * 300
    assert made["figures/figure-1.pdf"].startswith(b"%PDF") and b"/Type3" not in made["figures/figure-1.pdf"]


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()
    }


def test_an_export_replaces_its_own_files_and_removes_its_old_figures(tmp_path):
    export.write(str(tmp_path), {"manuscript.docx": b"1", "figures/a.png": b"1", "figures/b.png": b"1"})
    (tmp_path / "figures/b.png").write_bytes(b"retouched")
    export.write(str(tmp_path), {"manuscript.docx": b"2"})
    assert contents(tmp_path) == {"manuscript.docx": b"2", "figures/b.png": b"retouched"}


@pytest.mark.parametrize("exported_before", [False, True])
def test_nothing_is_written_if_a_file_is_edited_or_not_ours(tmp_path, exported_before):
    if exported_before:
        export.write(str(tmp_path), {"tables.xlsx": b"1", "manuscript.docx": b"1"})
    (tmp_path / "manuscript.docx").write_bytes(b"a week of writing")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"manuscript\.docx"):
        export.write(str(tmp_path), {"tables.xlsx": b"2", "manuscript.docx": b"2"})
    assert contents(tmp_path) == before


def test_people_keep_their_identifiers_and_only_their_owner_can_read_them(tmp_path):
    scores = pd.DataFrame({"survey": "own", "cycle": "a", "person_id": ["007", "=A1"], "p_mod": [0.5, 0.25]})
    subtypes = pd.DataFrame(
        [
            ("andis", "own", "a", "007", "MOD"),
            ("insulin", "own", "a", "007", "SIRD"),
            ("andis", "nhanes", "b", "1", "MARD"),
        ],
        columns=["labelling", "survey", "cycle", "person_id", "subtype"],
    )
    export.write(str(tmp_path), {export.PEOPLE: export.people_file(scores, subtypes)})
    assert (tmp_path / "people.csv").read_text().splitlines() == [
        "survey,cycle,person_id,p_mod,subtype_andis,subtype_insulin",
        "own,a,007,0.5,MOD,SIRD",
        "own,a,'=A1,0.25,,",
        "nhanes,b,1,,MARD,",
    ]
    assert stat.S_IMODE((tmp_path / "people.csv").stat().st_mode) == 0o600


def test_a_figure_that_is_drawn_in_another_process_follows_the_rule_of_its_report():
    def draw():
        figure, (axis,) = panels()
        axis.set_title(f"n {disclosure.count(12)}")
        return figure

    with disclosure.under(Disclosure(redact_up_to=20)):
        made = document(draw=draw)
    assert "n ≤20" in pictures(made, ["svg"])["Figure 1"]["svg"].decode()

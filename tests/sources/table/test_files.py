"""`inspect` and `score` on files: drafts, headers of two rows, encodings, and what comes back."""

import numpy as np
import pandas as pd
import pytest
import yaml
from clinic import clinic
from clinic_tables import people_of
from openpyxl import Workbook, load_workbook

from diastrata import assign_subtypes
from diastrata.cli import main
from diastrata.errors import InputError
from diastrata.sources.table import grid
from diastrata.sources.table.cells import read_cells

PEOPLE = clinic(80).drop(columns=["insulin", "hdl", "triglycerides", "waist"])


def run(job, source, target, *more):
    main([job, "--input", str(source), "--to", str(target), *map(str, more)])


def test_a_draft_leaves_open_only_what_the_file_does_not_say(tmp_path, capsys):
    source, draft = tmp_path / "in.csv", tmp_path / "columns.yml"
    theirs = PEOPLE.assign(sex=PEOPLE["sex"].map({"male": 1, "female": 2}))
    theirs.rename(columns={"c_peptide": "CPR"}).to_csv(source, index=False)
    run("inspect", source, draft)
    shown = capsys.readouterr().out
    assert f"{PEOPLE['bmi'].min():.4g} to {PEOPLE['bmi'].max():.4g}" in shown and "00001" not in shown
    assert [key for key, value in yaml.safe_load(draft.read_text()).items() if "???" in str(value)] == [
        "sex",
        "c_peptide",
    ]
    with pytest.raises(InputError, match=r"(?s)'sex'.*'CPR'"):
        people_of(str(source), str(draft))
    answers = {"1: '???'": "1: male", "2: '???'": "2: female", "unit: '???'": "unit: nmol/L"}
    for question, answer in answers.items():
        draft.write_text(draft.read_text().replace(question, answer))
    run("score", source, tmp_path / "out.csv", "--columns", draft)
    assert (
        pd.read_csv(tmp_path / "out.csv")["subtype"].tolist() == assign_subtypes(PEOPLE)["subtype"].tolist()
    )
    with pytest.raises(SystemExit):
        run("inspect", source, draft)
    assert "1: male" in draft.read_text()


@pytest.mark.parametrize(
    ("name", "answers", "people", "means"),
    [
        ("iraq", {}, 996, {"has_diabetes": 0.845, "age": 53.5}),
        ("virginia", {}, 403, {"height": 167.7, "weight": 80.6, "fasting_hours": 5.69}),
        ("japan_complications", {"sex": {"codes": {0: "female", 1: "male"}}}, 978, {"on_insulin": 144 / 978}),
        (
            "japan_visits",
            {
                "sex": {"codes": {1: "male", 2: "female"}},
                "diabetes_duration": {"unit": "months"},
                "c_peptide": {"unit": "ng/mL"},
            },
            779,
            {},
        ),
    ],
)
def test_published_tables_are_read_from_their_drafts(real_data, tmp_path, name, answers, people, means):
    source = real_data / f"clinics/{name}.csv"
    run("inspect", source, tmp_path / "columns.yml")
    draft = yaml.safe_load((tmp_path / "columns.yml").read_text())
    assert {key for key, value in draft.items() if "???" in str(value)} == set(answers)
    read = people_of(str(source), draft | {key: draft[key] | answer for key, answer in answers.items()})
    assert len(read) == people
    assert read[list(means)].astype(float).mean().to_dict() == pytest.approx(means, rel=0.005)
    if name == "japan_visits":
        last = [
            {visit["years"]: visit.get("hba1c") for visit in visits}.get(1) for visits in read["later_visits"]
        ]
        np.testing.assert_allclose(np.array(last, float), pd.read_csv(source)["HbA1c (NGSP*) at 12M"])


def test_steno_2_has_its_visits_and_events_and_is_told_that_it_lacks_bmi(real_data):
    source, visits = (str(real_data / f"clinics/steno2_{part}.csv") for part in ("people", "visits"))
    people, given = people_of(source, {"visits_table": visits}), pd.read_csv(source)
    assert sum(row["esrd"] for row in people["events"]) == given["doESRD"].count()
    assert people["died"].sum() == given["doDth"].count()
    assert sum("years" in visit for each in people["later_visits"] for visit in each) == 750 - 160
    with pytest.raises(InputError, match="needs a column for bmi or waist"):
        assign_subtypes(given.merge(pd.read_csv(visits)))


@pytest.mark.parametrize(
    ("upper", "lower", "glucose", "c_peptide"),
    [
        (",,,Postprandial,", "Age,BMI,HbA1c,Glucose,C-peptide (nmol/L)", None, None),
        (",,,Fasting,60 min", "Age,BMI,HbA1c,Glucose,C-peptide (nmol/L)", 12, None),
        ("Age,BMI,HbA1c,Glucose (mmol/L),", ",,,120,0", 5, None),
        ("Age,BMI,HbA1c,OGTT,", ",,,2 h,Fasting", 5, None),
    ],
)
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_second_row_of_the_header_says_when_a_test_was_taken(
    tmp_path, upper, lower, glucose, c_peptide, suffix
):
    lines, path = [upper, lower, "60,30,8,12,5", "61,30,8,12,5"], tmp_path / f"t{suffix}"
    if suffix == ".csv":
        path.write_text("\n".join(lines))
    else:
        book = Workbook()
        for line in lines:
            book.active.append([int(cell) if cell.isdigit() else cell or None for cell in line.split(",")])
        book.save(path)
    people = people_of(str(path)).reindex(columns=["glucose", "c_peptide"])
    np.testing.assert_array_equal(people, np.array([[glucose, c_peptide]] * 2, float))


@pytest.mark.parametrize(
    ("name", "encoding"), [("李明", "gbk"), ("佐藤", "cp932"), ("Пётр", "cp1251"), ("Иванова Анна", "cp1251")]
)
def test_another_script_needs_its_encoding_and_comes_back_intact(tmp_path, name, encoding):
    (source := tmp_path / "in.csv").write_bytes(f"Name,Age,BMI,HbA1c\n{name},60,30,8\n".encode(encoding))
    with pytest.raises(InputError, match="encoding"):
        read_cells(source)
    (tmp_path / "columns.yml").write_text(f"encoding: {encoding}")
    run("score", source, tmp_path / "out.csv", "--columns", tmp_path / "columns.yml")
    assert pd.read_csv(tmp_path / "out.csv")["Name"].item() == name


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_the_users_cells_come_back_as_they_were_and_no_more_readable(tmp_path, suffix):
    source, target = tmp_path / "in.csv", tmp_path / f"out{suffix}"
    source.write_text(
        'Tel,Code,Note,Age,BMI,HbA1c\n+3312,1.10,"a, ""b"" <&>",60,30.0,8\n+3313,2.50, x,61,31.5,9\n'
    )
    source.chmod(0o600)
    run("score", source, target)
    if suffix == ".xlsx":
        rows = [list(row[:6]) for row in load_workbook(target).active.values][1:]
    else:
        read = (
            pd.read_parquet(target) if suffix == ".parquet" else pd.read_csv(target, dtype={0: str, 1: str})
        )
        rows = read.iloc[:, :6].to_numpy().tolist()
    assert rows == [["+3312", "1.10", 'a, "b" <&>', 60, 30, 8], ["+3313", "2.50", " x", 61, 31.5, 9]]
    assert target.stat().st_mode & 0o077 == 0


def test_a_result_can_be_corrected_and_scored_again():
    first = assign_subtypes(PEOPLE)
    corrected = {"c_peptide": PEOPLE["c_peptide"][::-1].to_numpy()}
    again = assign_subtypes(first.assign(**corrected))
    np.testing.assert_allclose(
        again["p_sird_diastrata"], assign_subtypes(PEOPLE.assign(**corrected))["p_sird"]
    )


def test_two_units_of_c_peptide_in_one_column_are_asked_about():
    people = clinic(300)
    mixed = people["c_peptide"].where(np.arange(300) % 2 == 0, people["c_peptide"] / 0.331)
    for unit in ("nmol/L", "ng/mL"):
        with pytest.raises(InputError, match="mixes values"):
            assign_subtypes(people.drop(columns="c_peptide").assign(**{f"C-peptide ({unit})": mixed}))


def test_scoring_nobody_fails_and_names_what_is_missing_without_a_value(tmp_path, capsys):
    (source := tmp_path / "in.csv").write_text("Age,BMI,HbA1c\n63,,7.7\n64,,7.9\n")
    with pytest.raises(SystemExit) as stop:
        run("score", source, tmp_path / "out.csv")
    error = capsys.readouterr().err.replace(str(tmp_path), "")
    assert stop.value.code == 1 and "Nobody could be scored: too little known: needs bmi" in error
    assert "7.7" not in error and "63" not in error


def test_a_question_quotes_no_cell():
    with pytest.raises(InputError) as question:
        assign_subtypes(PEOPLE.head(3).assign(pregnant=["Alice Smith", "due in May", "no"]))
    assert "alice" not in str(question.value).lower()


@pytest.mark.parametrize(
    ("sheets", "stray", "message"),
    [(51, "C3", "has 51 sheets"), (1, "CV100", "stray cell"), (1, "XFD1048576", "stray cell")],
)
def test_a_workbook_past_a_limit_is_refused(tmp_path, monkeypatch, sheets, stray, message):
    monkeypatch.setattr("diastrata.sources.table.workbook.MAX_CELLS", 9999)
    book = Workbook()
    book.active.append(["age", "bmi"])
    book.active[stray] = 1
    for _ in range(sheets - 1):
        book.create_sheet()
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=message):
        read_cells(tmp_path / "t.xlsx")


def test_a_workbook_is_measured_unzipped(tmp_path, monkeypatch):
    pd.DataFrame({"age": [50] * 2000, "bmi": 30}).to_excel(tmp_path / "t.xlsx")
    monkeypatch.setattr("diastrata.sources.table.cells.MAX_BYTES", (tmp_path / "t.xlsx").stat().st_size)
    with pytest.raises(InputError, match="unzipped, is over"):
        read_cells(tmp_path / "t.xlsx")


@pytest.mark.parametrize("limit", ["writing.EXCEL_ROWS", "excel.MAX_BYTES"])
def test_a_result_too_large_for_a_workbook_is_refused(tmp_path, monkeypatch, capsys, limit):
    monkeypatch.setattr(f"diastrata.sources.table.{limit}", 1)
    (tmp_path / "t.csv").write_text("Age,BMI,HbA1c (%)\n60,30,7.5\n70,25,8\n")
    with pytest.raises(SystemExit):
        main(["score", f"--input={tmp_path}/t.csv", f"--to={tmp_path}/t.xlsx"])
    assert "Write CSV or Parquet" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_a_sheet_of_numbers_and_blanks_goes_to_parquet_as_numbers(tmp_path):
    table = pd.DataFrame({"Age": [60, 70, 55], "BMI": [30, None, 27.5], "HbA1c (%)": [7.5, 8, "pending"]})
    table.to_excel(tmp_path / "t.xlsx", index=False)
    main(["score", f"--input={tmp_path}/t.xlsx", f"--to={tmp_path}/t.parquet"])
    written = pd.read_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(
        written[list(table)], table.assign(**{"HbA1c (%)": ["7.5", "8", "pending"]})
    )
    assert written["subtype"].dtype == object


def test_a_table_of_too_many_columns_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text(("a," * grid.MAX_COLUMNS + "a\n") * 2)
    with pytest.raises(InputError, match="at most 10,000"):
        read_cells(tmp_path / "t.csv")

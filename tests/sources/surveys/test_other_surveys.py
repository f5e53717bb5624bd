"""NHANES III and ENSANUT. The files here are typed from the published layouts, not made from ours."""

import shutil
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from surveys import harmonised, prepared

from diastrata import files
from diastrata.errors import InputError
from diastrata.sources.surveys import survey
from diastrata.sources.surveys.layout import surveys
from diastrata.sources.surveys.settings import Ingest
from diastrata.sources.surveys.simulate import ensanut, nhanes3


def read(folder, **columns):
    releases = survey.releases(files.find(str(folder)), Ingest(columns=columns))
    return {release.cycle: next(release.load(None)()).set_index("person_id") for release in releases}


def fixed_width(path, length, *records):
    lines = [bytearray(b" " * length) for _ in records]
    for line, record in zip(lines, records, strict=True):
        for first, text in record.items():
            line[first - 1 : first - 1 + len(text)] = text.encode()
    path.write_bytes(b"".join(line + b"\r\n" for line in lines))


@pytest.fixture
def third(tmp_path):
    fixed_width(
        tmp_path / "ADULT.DAT",
        3346,
        {1: "00011", 12: "3", 15: "1", 18: "48", 43: "207", 97: "012345.67", 1561: "1", 1565: "0281"},
        {1: "00012", 12: "2", 15: "2", 18: "35", 1561: "1", 1563: "12888"},
    )
    fixed_width(tmp_path / "exam.dat", 6233, {1: "00011", 1524: "25.0"}, {1: "00012", 1524: "8888"})
    fixed_width(
        tmp_path / "lab.dat",
        1977,
        {1: "00003", 1861: "04.5"},  # a child, who is not in the adults' file
        {1: "00011", 1263: "12.25", 1861: "09.1", 1866: "270.0", 1896: "0.211", 1918: "010.50"},
        {1: "00012", 1263: "88888", 1861: "8888", 1866: "88888", 1896: "88888", 1918: "888888"},
    )
    return tmp_path


def test_nhanes3_is_read_by_position(third):
    man, woman = (row for _, row in read(third)["1988-1994"].iterrows())
    expected = {"sex": "male", "age": 48, "ethnicity": "Mexican American", "psu": "2", "stratum": "7"}
    expected |= {"fasting_weight": 12345.67, "diagnosed": True, "age_at_diagnosis": 28, "on_insulin": True}
    expected |= {
        "bmi": 25,
        "fasting_hours": 12.25,
        "hba1c": 9.1,
        "glucose": 15,
        "insulin": 63,
        "c_peptide": 0.211,
    }
    assert man[list(expected)].to_dict() == expected
    assert woman["diagnosed"] is False  # only while pregnant
    assert woman[["age_at_diagnosis", "bmi", "fasting_hours", "hba1c", "glucose", "insulin"]].isna().all()


def test_nhanes3_screening_questions_and_routine_tests_are_read(third):
    answers = {15: "2", 18: "50", 1561: "2"}
    fixed_width(
        third / "ADULT.DAT",
        3346,
        answers | {1: "00011", 1529: "1", 1533: "2212", 1598: "1", 2281: "2"},
        answers | {1: "00012", 1529: "1", 1533: "2222", 1598: "9", 2281: "1"},  # only a grandparent
        answers | {1: "00013", 1529: "2"},
        answers | {1: "00014", 1529: "9"},
    )
    tests = {1273: "06.55", 1320: "13.45", 1615: "116", 1749: "05.4", 1821: "0210330042"}
    eights = {first: "8" * len(text) for first, text in tests.items()}
    fixed_width(third / "lab.dat", 1977, {1: "00011"} | tests, {1: "00012"} | eights)
    people = read(third)["1988-1994"]
    assert list(people["family_history"].astype("boolean").astype(str)) == ["True", "False", "False", "<NA>"]
    assert list(people["any_relative_with_diabetes"].dropna()) == [True, True, False]
    assert (list(people["hypertension"].dropna()), list(people["ever_smoked"].dropna())) == (
        [True],
        [False, True],
    )
    expected = {
        "white_cells": 6.55,
        "haemoglobin": 13.45,
        "ldl": 3,
        "uric_acid": 5.4,
        "ast": 21,
        "alt": 33,
        "ggt": 42,
    }
    assert people.loc["11", list(expected)].to_dict() == pytest.approx(expected, abs=0.001)
    assert people.loc["12", list(expected)].isna().all()


def test_nhanes3_diagnoses_only_from_morning_tolerance_tests_and_excludes_pregnancy(third):
    sessions = {"00011": "1", "00012": "2", "00013": "3", "00014": " ", "00015": "1"}
    fixed_width(third / "ADULT.DAT", 3346, *({1: seqn, 15: "2", 18: "41", 1561: "2"} for seqn in sessions))
    fixed_width(third / "exam.dat", 6233, {1: "00011", 5151: "2"}, {1: "00015", 5151: "1"})
    fixed_width(
        third / "lab.dat", 1977, *({1: seqn, 1234: at, 1885: "230.0"} for seqn, at in sessions.items())
    )
    exclusions = prepared(harmonised(third))["exclusion"]
    assert list(exclusions) == [None, "Has diabetes", "Has diabetes", "Has diabetes", "Not pregnant"]


def test_a_cut_fixed_width_file_is_refused(third):
    (third / "lab.dat").write_bytes((third / "lab.dat").read_bytes()[:-50])
    with pytest.raises(InputError, match=r"lab\.dat is truncated"):
        read(third)


def test_nhanes3_links_to_its_real_mortality_file(third, nhanes_folder):
    name = "NHANES_III_MORT_2019_PUBLIC.dat"
    content = next(nhanes_folder.rglob(name)).read_text()
    (third / name).write_text(content)
    line = next(line for line in content.splitlines() if line.startswith("00011"))
    man = read(third)["1988-1994"].loc["11"]
    assert (man["died"], man["followup_years"]) == (line[15] == "1", pytest.approx(int(line[45:]) / 12))


def test_ensanut_2018_joins_spss_zipped_and_semicolon_files(tmp_path):
    key = {"UPM": [3935.0, 7], "VIV_SEL": [6.0, 1], "HOGAR": 1.0, "NUMREN": [1.0, 2]}
    answers = {
        "EDAD": [64.0, 30],
        "SEXO": [1.0, 2],
        "P3_1": [1.0, 2],
        "P3_2": [50.0, 99],
        "P3_8": [3, np.nan],
    }
    labels = {"SEXO": {1: "Hombre", 2: "Mujer"}, "P3_1": {1: "Sí", 2: "Sí, durante el embarazo", 3: "No"}}
    adults = pd.DataFrame(key | answers | {"P5_1": 2.0})
    pyreadstat.write_sav(adults, tmp_path / "CS_ADULTOS.sav", variable_value_labels=labels)
    with zipfile.ZipFile(tmp_path / "CN_ANTROPOMETRIA.csv.csv.zip", "w") as archive:
        archive.writestr(
            "CN_ANTROPOMETRIA.csv",
            "UPM,VIV_SEL,HOGAR,NUMREN,PESO1_1,PESO1_2,PESO12_1,PESO12_2,TALLA4_1,TALLA15_1,P6\n"
            "03935,06,1,01, , ,072.500,073.500, ,160.0, \n00007,01,1,02,060.000,222.222, , ,222.2, ,1\n",
        )
    (tmp_path / "DetBioCronicosAdultos.csv").write_text(
        "upm;viv_sel;hogar;numren;P5_1;VALOR_HB1AC;VALOR_GLU_SUERO;VALOR_INSULINA;nota\n"
        "3935;6;1;1;12;8,4;180;10,5;señor\n7;1;1;2;99; ;90;4,0;\n",
        encoding="latin1",
    )
    man, woman = (row for _, row in read(tmp_path)["2018"].iterrows())
    expected = {
        "sex": "male",
        "diagnosed": True,
        "age_at_diagnosis": 50,
        "on_insulin": True,
        "on_pills": True,
    }
    expected |= {"weight": 73, "height": 160, "fasting_hours": 12, "hba1c": 8.4, "glucose": 10, "insulin": 63}
    assert man[list(expected)].to_dict() == expected
    assert list(woman[["diagnosed", "pregnant", "weight"]]) == [False, True, 60]
    assert woman[["age_at_diagnosis", "height", "fasting_hours", "hba1c"]].isna().all()


def test_ensanut_2016_names_are_those_of_a_real_extract(real_data, tmp_path):
    extract = pd.read_excel(real_data / "ensanut" / "ensanut_2016_extract.xlsx")
    table = extract.drop(columns="folio.y").rename(columns=lambda name: name.removesuffix(".y"))
    table = table.assign(folio=table["id"], a301=2, a3025=99, a307=4)  # it has none of the questionnaire
    for name in ("adultos_cronicas", "antro_adul", "ensanut_det_bio_2016"):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    people = read(tmp_path)["2016"]
    assert ((people["hba1c"] >= 6.5) | (people["glucose"] >= 7)).sum() == 305
    assert list(people["weight"]) == pytest.approx(list(extract["prom_peso"]), abs=0.01, nan_ok=True)
    assert people[["psu", "stratum", "fasting_weight", "fasting_hours"]].notna().all().all()


def test_the_real_ensanut_2018_questionnaire_gives_weights_and_design_for_everyone(real_data, tmp_path):
    shutil.copy(real_data / "ensanut" / "CS_ADULTOS.csv.csv.zip", tmp_path)
    extract = pd.read_csv(real_data / "ensanut" / "ensanut_2018_extract.csv")
    key = extract[["UPM", "VIV_SEL", "HOGAR", "NUMREN"]]
    key.assign(PESO1_1=extract["peso"], TALLA4_1=extract["talla"]).to_csv(
        tmp_path / "CN_ANTROPOMETRIA.csv", index=False
    )
    blood = {"P5_1": "h_ayuno", "VALOR_HB1AC": "hba1c", "VALOR_GLU_SUERO": "glu", "VALOR_INSULINA": "ins"}
    sample = key.assign(**{name: extract[column] for name, column in blood.items()}, EST_DIS=1, UPM_DIS=1)
    sample.to_csv(tmp_path / "DetBioCronicosAdultos.csv", index=False)
    people = read(tmp_path)["2018"]
    assert (len(people), people["diagnosed"].sum(), people["hba1c"].count()) == (43_070, 4_555, 7_570)
    assert people[["interview_weight", "stratum", "psu"]].notna().all().all()
    prevalence = np.average(people["diagnosed"], weights=people["interview_weight"])
    assert prevalence == pytest.approx(0.1032, abs=5e-5)
    assert (people["on_insulin"].sum(), people["on_pills"].sum()) == (340 + 529, 3_094 + 529)
    assert list(people.loc[extract["id"].str.replace(".", "-"), "age"]) == list(extract["edad.x"])


def test_an_unverified_name_is_announced_and_can_be_set(tmp_path):
    ensanut.write(str(tmp_path), 0.002, seed=1)
    adults = tmp_path / "ensanut" / "2006" / "Adultos.csv"
    assert read(adults.parent)["2006"]["age_at_diagnosis"].isna().all()
    pd.read_csv(adults).assign(a402=44).rename(columns={"a401": "dx"}).to_csv(adults, index=False)
    with pytest.raises(InputError, match=r"no column A401, for diagnosed.*ingest\.columns"):
        read(adults.parent)
    people = read(adults.parent, **{"2006": {"age_at_diagnosis": "a402", "diagnosed": "dx"}})["2006"]
    assert set(people["age_at_diagnosis"]) == {44}
    (release,) = survey.releases(files.find(str(adults.parent)), Ingest())
    assert all(
        doubt in release.notes[0] for doubt in ("ENSANUT 2006", "hba1c = HBGlu", "stratum = none known")
    )


def test_simulated_files_read_back_as_plausible_people(tmp_path):
    for module in (nhanes3, ensanut):
        module.write(str(tmp_path), 0.04, seed=1)
    releases = read(tmp_path)
    assert {cycle: len(people) for cycle, people in releases.items()} == {
        "1988-1994": 802,
        "2006": 1810,
        "2016": 353,
        "2018": 1723,
    }
    for people in releases.values():
        assert people[["hba1c", "glucose"]].median().between(5, 6).all()
        assert people[["weight", "height", "systolic", "insulin", "fasting_hours"]].max().lt(2000).all()
        assert 0.03 < people.loc[people["diagnosed"].eq(True), "on_insulin"].mean() < 0.3


def test_at_full_size_the_papers_releases_hold_its_224807_people():
    layouts = (surveys()[name].releases.items() for name in ("nhanes", "nhanes3", "ensanut"))
    sizes = {cycle: release.people for releases in layouts for cycle, release in releases}
    assert sum(sizes.values()) - sizes["2017-2018"] - sizes["2021-2023"] == 224_807

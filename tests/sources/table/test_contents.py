"""Columns whose cells say more than their headers: statuses, visits, paired values, bands and drugs."""

import numpy as np
import pandas as pd
import pytest
from clinic import clinic
from clinic_tables import people_of

from diastrata import assign_subtypes
from diastrata.errors import InputError
from diastrata.sources.table.drugs import drug_use

P = clinic(24, seed=11)
ODD = np.arange(24) % 4 == 1
BASE = pd.DataFrame(
    {"Sex": P["sex"], "Age": P["age"], "BMI": P["bmi"], "HbA1c (%)": P["hba1c"].clip(lower=6.6)}
)


def with_column(header, usual, odd):
    return BASE.assign(**{header: np.where(ODD, odd, usual)})


def is_scored(table):
    return assign_subtypes(table)["likeliest_subtype"].notna().to_numpy()


@pytest.mark.parametrize(
    ("header", "type_2", "other"),
    [
        ("ICD9", "250.00", "250.01"),
        ("ICD10", "E11", "E10"),
        ("Etiology", "T2", "T1"),
        ("Arm", "Patient", "HC"),
        ("Group (1=T2DM, 2=control)", 1, 2),
        ("Diagnosis", "Non-insulin-dependent diabetes mellitus", "Insulin-dependent diabetes mellitus"),
        ("Diagnosis", "T2DM", "Latent autoimmune diabetes"),
        ("Diagnosis", "T2DM", "Post-transplant diabetes"),
        ("Diagnosis", "T2DM", "Family history of diabetes"),
        ("Diagnosis", "Known diabetic", "Not a known diabetic"),
        ("Diagnosis", "T2DM without diabetic retinopathy", "No h/o DM"),
        ("Diagnosis", "GAD negative T2DM", "T2DM (-)"),
        ("Diagnosis", "T2DM, father T1DM", "Diabetes due to pancreatitis"),
        ("Diabetes", "T2", "T1"),
        ("Diabetes (1=type 1, 2=type 2)", 2, 1),
        ("DIABETES_FLAG", 1, 0),
        ("T1DM_flag", 0, 1),
        ("Diabético", "Sim", "Não"),
        ("Read code", "C10F.", "C10E."),
        ("SNOMED", 44054006, 46635009),
        ("Diagnosis", "2型糖尿病", "1型糖尿病"),
    ],
)
def test_only_type_2_is_scored_alone_or_in_company(header, type_2, other):
    table = with_column(header, type_2, other)
    assert is_scored(table).tolist() == (~ODD).tolist()
    assert not is_scored(table.iloc[[1]]).any()


@pytest.mark.parametrize(
    ("header", "case", "control"),
    [("Outcome", 1, 0), ("Control", 0, 1), ("Non-diabetic", "no", "yes"), ("Group", "DR", "Control")],
)
def test_a_possible_status_is_settled_by_blood_tests_or_history_or_else_asked(header, case, control):
    table = with_column(header, case, control)
    for rows in (table, table.iloc[[1]]):
        with pytest.raises(InputError, match=f"'{header}' may say who has diabetes"):
            assign_subtypes(rows)
    normal = table.assign(**{"HbA1c (%)": table["HbA1c (%)"].mask(ODD, 5.2)})
    assert is_scored(normal).tolist() == (~ODD).tolist()
    treated = table.assign(Treatment="metformin")
    assert is_scored(treated).all()
    assert is_scored(treated.iloc[[1]]).all()


@pytest.mark.parametrize(
    "unclear", ["r/o T2DM", "Suspected diabetes", "Mother has diabetes", "T2DM, GDM", "NDM"]
)
def test_a_diagnosis_that_is_unconfirmed_ambiguous_or_a_relatives_is_asked_about(unclear):
    with pytest.raises(InputError, match=r"'Diagnosis'.*needs a key"):
        assign_subtypes(with_column("Diagnosis", "T2DM", unclear))


def test_a_diagnosis_under_a_header_with_unknown_words_is_not_ignored():
    with pytest.raises(InputError, match="may say who has diabetes"):
        assign_subtypes(with_column("Diabetes diagnosed by GP", "yes", "no"))


def test_no_prediabetes_is_not_taken_for_no_diabetes():
    assert is_scored(BASE.assign(Prediabetes=0)).all()


@pytest.mark.parametrize(
    ("identifier", "header", "first", "second"),
    [
        ("ID", "Timepoint", "Baseline", "Month 6"),
        ("ID", "Visit", "V2", "V10"),
        ("ID", "Visit", "Screening", "Week 12"),
        ("ID", "Phase", "Before", "After"),
        ("ID", "Month", 0, 6),
        ("ID", "Year", 2019, 2020),
        ("ID", "HbA1c date", "2020-01-15", "2020-07-20"),
        ("CHI number", "Date", "2020-01-15", "2020-07-20"),
        ("Reg. No", "Visit", 1, 2),
        ("Kennung", "Date", "2020-01-15", "2020-07-20"),
    ],
)
def test_the_earliest_visit_is_the_baseline_wherever_its_row_is(identifier, header, first, second):
    people = BASE.assign(**{identifier: "K" + P["person_id"]})
    visits = pd.concat(
        [people.assign(BMI=P["bmi"] - 2, **{header: second}), people.assign(**{header: first})]
    )
    np.testing.assert_allclose(people_of(visits.reset_index(drop=True))["bmi"], P["bmi"])


def test_an_unknown_column_that_repeats_with_sex_and_age_is_asked_about():
    twice = pd.concat([BASE.assign(Kennung="K" + P["person_id"])] * 2, ignore_index=True)
    with pytest.raises(InputError, match="'Kennung' repeats"):
        people_of(twice)


@pytest.mark.parametrize(("before", "after"), [("prehba1c", "posthba1c"), ("HbA1c vorher", "HbA1c nachher")])
def test_the_column_before_is_the_baseline_wherever_it_stands(before, after):
    hba1c = BASE["HbA1c (%)"]
    table = BASE.drop(columns="HbA1c (%)").assign(**{after: hba1c - 0.5, before: hba1c})
    np.testing.assert_allclose(people_of(table)["hba1c"], hba1c)


def test_two_values_in_one_cell():
    table = BASE.drop(columns=["Sex", "Age"]).assign(BP=[f"{120 + n}/{70 + n}" for n in range(24)])
    table["Age/Sex"] = P["age"].astype(int).astype(str) + "/" + P["sex"].str[0].str.upper()
    people = people_of(table)
    assert people["sex"].tolist() == P["sex"].tolist()
    expected = np.column_stack([P["age"], 120 + np.arange(24), 70 + np.arange(24)])
    np.testing.assert_allclose(people[["age", "systolic", "diastolic"]].astype(float), expected)


@pytest.mark.parametrize("durations", [[6, 12, 24], [36], [2, 7, 58], ["<5", "5-10", ">10"]])
def test_months_and_bands_are_not_read_as_years(durations):
    table = BASE.head(len(durations)).assign(Age=60, **{"DM duration": durations})
    with pytest.raises(InputError, match="'DM duration'"):
        assign_subtypes(table)


def test_dates_under_a_header_that_names_only_the_diagnosis():
    table = BASE.assign(**{"Geb.-Datum": "14.03.1950", "Erstdiagnose": "20.06.2001"})
    assert (people_of(table)["age_at_diagnosis"] == 51).all()


@pytest.mark.parametrize(("header", "initials"), [("Sexo", ["V", "M", "M"]), ("Sexo", ["M", "M", "M"])])
def test_m_that_may_be_for_mujer_is_asked_about_without_quoting_a_cell(header, initials):
    table = BASE.head(3).drop(columns="Sex").assign(**{header: initials})
    with pytest.raises(InputError, match=r"needs a key, `codes: \{CODE: \.\.\.\}`"):
        assign_subtypes(table)


def test_a_key_that_names_one_sex_leaves_the_other():
    table = BASE.drop(columns="Sex").assign(**{"Sex (male=1)": np.where(P["sex"] == "male", 1, 2)})
    assert people_of(table)["sex"].tolist() == P["sex"].tolist()


def test_a_diabetic_age_of_a_few_years_is_not_an_age_at_diagnosis():
    with pytest.raises(InputError, match="'Diabetic age' may be diabetes_duration"):
        assign_subtypes(with_column("Diabetic age", 4, 12))


def test_fasting_that_may_not_be_for_the_blood_test_is_asked_about():
    with pytest.raises(InputError, match="'Ramadan fasting' may be fasted"):
        assign_subtypes(with_column("Ramadan fasting", "yes", "no").assign(**{"Glucose (mM)": 8.0}))


def test_insulin_naive_is_the_opposite_of_insulin_use():
    assert people_of(with_column("Insulin naive", "yes", "no"))["on_insulin"].tolist() == ODD.tolist()


def test_a_type_of_0_or_1_needs_a_key():
    with pytest.raises(InputError, match=r"'Diabetes type'.*needs a key"):
        assign_subtypes(with_column("Diabetes type", 1, 0))


@pytest.mark.parametrize(
    ("header", "fasted", "fed"),
    [
        ("Non-fasting", 0, 1),
        ("F/NF", "F", "NF"),
        ("Sample", "Fasting", "2h post-load"),
        ("Was the patient fasting?", "Yes", "No"),
        ("Fasting >8h", True, False),
        ("Fasted for 8 hours", "yes", "no"),
        ("fasting_flag", 1, 0),
        ("Ate breakfast", "N", "Y"),
        ("Prandial state", "pre", "post"),
        ("Timing", "F", "2h PP"),
        ("Specimen", "Fasting plasma", "Random plasma"),
        ("Lab comment", "none", "patient not fasting"),
    ],
)
def test_a_column_that_marks_who_had_not_fasted(header, fasted, fed):
    table = with_column(header, fasted, fed).assign(**{"Glucose (mM)": 8.0, "C-peptide (pg/mL)": 3000.0})
    assert assign_subtypes(table)["homa2_b"].isna().tolist() == ODD.tolist()


@pytest.mark.parametrize(
    ("text", "insulin"),
    [
        ("Diamicron, pas d'insuline", False),
        ("metformin; plan to start insulin", False),
        ("metformin; insulin needles", False),
        ("No h/o insulin use, metformin", False),
        ("Insulin not required", False),
        ("BOT", True),
        ("Wosulin 30/70", True),
        ("OAD+I", True),
        ("tamsulosin, metformin", False),
    ],
)
def test_insulin_in_a_drug_list(text, insulin):
    assert drug_use(text)[0] is insulin


@pytest.mark.parametrize("header", ["Diabetes", "Class"])
@pytest.mark.parametrize("dash", ["-", "–", " − "])
def test_a_dash_beside_a_plus_is_a_no(header, dash):
    table = with_column(header, "+", dash).assign(Retinal_photo=np.where(ODD, "+", dash))
    table.loc[ODD, "HbA1c (%)"] = 5.9 if header == "Class" else 7
    assert (is_scored(table) == ~ODD).all()
    assert [own["Retinal_photo"] for own in people_of(table)["own_categories"]] == [
        *np.where(ODD, "yes", "no")
    ]


def test_a_dash_beside_other_answers_is_a_gap_and_alone_is_asked_about():
    assert is_scored(with_column("Diabetes", "yes", "-")).all()
    alone = with_column("Diabetes", "+", "-")[ODD]
    with pytest.raises(InputError, match="needs a key"):
        assign_subtypes(alone)
    assert assign_subtypes(alone, columns={"has_diabetes": {"codes": {"-": False}}})["subtype"].isna().all()


@pytest.mark.parametrize(("cases", "controls"), [(1, 2), ("A", "B"), (2, 0)])
def test_groups_with_no_key_are_asked_about_if_one_shows_no_diabetes(cases, controls):
    table = with_column("Group", cases, controls)
    assert is_scored(table).all()  # the arms of a trial
    table.loc[ODD, "HbA1c (%)"] = 6.0  # neither normal nor diabetic
    with pytest.raises(InputError, match="'Group' may say who has diabetes"):
        assign_subtypes(table)
    keyed = {"has_diabetes": {"column": "Group", "codes": {cases: True, controls: False}}}
    assert (assign_subtypes(table, columns=keyed)["subtype"].notna() == ~ODD).all()


@pytest.mark.parametrize(
    ("name", "header", "code"),
    [("bmi", "BMI", 88.8), ("bmi", "BMI", 98), ("c_peptide", "C-peptide (nmol/L)", 7.77)],
)
@pytest.mark.parametrize("rows", [slice(1, 2), slice(None)])
def test_a_rare_value_that_looks_like_a_code_is_asked_about(name, header, code, rows):
    coded = np.isin(np.arange(24), [1, 5])
    table = BASE.assign(**{header: P[name].mask(coded, code)}, Waist=100)[rows]
    with pytest.raises(InputError, match="looks like a code"):
        assign_subtypes(table)
    for means in (None, code):
        people = people_of(table, {name: {"codes": {code: means}}})
        np.testing.assert_array_equal(people[name][coded[rows]], means or np.nan)


def test_such_a_value_among_its_neighbours_is_a_measurement():
    table = BASE.assign(BMI=[88.8, 79.5, 92.1, *P["bmi"][3:]])
    assert people_of(table)["bmi"][0] == 88.8


def test_age_groups_are_asked_about():
    table = BASE.assign(Age=np.arange(24) % 13 + 1)
    with pytest.raises(InputError, match="codes for age groups"):
        assign_subtypes(table)
    middles = {group: 17 + 5 * group for group in range(1, 14)}
    assert list(people_of(table, {"age": {"codes": middles}})["age"]) == list(17 + 5 * table["Age"])
    assert assign_subtypes(table, columns={"age": {"trust": True}})["reason"].str.startswith("a child").all()

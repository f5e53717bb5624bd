import re
import shutil

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from diastrata import files
from diastrata.errors import InputError
from diastrata.sources.statistical.stata import StataFile
from diastrata.sources.surveys import nfhs
from diastrata.sources.surveys.nfhs_items import RECODES, items, located
from diastrata.sources.surveys.settings import Ingest
from diastrata.sources.surveys.simulate import nfhs as simulate

DICTIONARIES = {
    ("nfhs4", "women"): "IAIR74FL",
    ("nfhs4", "members"): "IAPR74FL",
    ("nfhs5", "women"): "IAIR7AFL",
    ("nfhs5", "men"): "IAMR7CFL",
    ("nfhs5", "members"): "IAPR7AFL",
}
# What the dictionaries may call each of our answers, where it is not our own word.
SYNONYMS = {
    True: "^yes|^eligible|every day|some days",
    False: "^no",
    "no schooling": "no education",
    "less than monthly": "less than",
    "none of these": "none of",
    "other": "other|sikh|buddhist|jain|jewish|parsi|no religion|no food",
    "gas or kerosene": "gas|lpg|kerosene",
    "wood or straw": "wood|straw",
    "coal, crops or dung": "coal|crop|dung",
    "piped or purified": "^piped|tap|ro plant",
    "protected": "^protected|tube well|tank",
    "unprotected": "^unprotected|river|rain",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nfhs")
    simulate.write(str(folder), 0.002, seed=1)
    return folder


def headers(folder, **replaced):
    uris = {part: f"{folder}/IA{recode}74FL.DTA" for part, recode in RECODES.items()} | replaced
    return {part: StataFile.open(str(uri)) for part, uri in uris.items()}


def dictionary(path):
    """Each column's label and its codes' labels."""
    entries, codes = {}, {}
    for line in path.read_text("utf-8-sig").splitlines():
        if line[:1].isalpha():
            entries[line.split()[0].lower()] = (line[23:70].strip().lower(), codes := {})
        elif code := re.match(r" {20,}(?:\(m\))? *(\d+) +(\S.*)", line):
            codes[int(code[1])] = code[2].strip().lower()
    return entries


@pytest.mark.parametrize(("round_", "part"), DICTIONARIES)
def test_the_mapping_agrees_with_the_real_dictionaries(real_data, round_, part):
    entries = dictionary(real_data / "nfhs" / f"{DICTIONARIES[round_, part]}.MAP")
    for item in items(round_, part).values():
        label, codes = entries[item.column]
        assert not label.startswith("na -"), item.name
        assert item.field.label in label, item.name
        assert all("on premises" in codes[code] for code in item.field.recode), item.name
        of_the_other_sex = {"s708": 0, "sm607": 3}.get(item.column)
        for code, answer in item.field.codes.items():
            assert code == of_the_other_sex or re.search(
                SYNONYMS.get(answer) or f"^{answer.lower()}", codes[code]
            ), item.name
        unknown = {
            c for c, text in codes.items() if re.match("missing|don.t know|refus|flag|not tested", text)
        }
        assert np.isnan(item.decode(np.array([*unknown, *item.field.missing], float))).all(), item.name
        if item.field.codes and item.name != "water_source":  # whose tens are headings
            assert set(codes) - unknown - {0} <= set(item.field.codes), item.name


def test_the_reader_agrees_with_readstat_on_a_real_file(real_data):
    path = real_data / "nfhs" / "ZZMR61FL.DTA"
    expected, about = pyreadstat.read_dta(path)
    numeric = [name for name, kind in about.readstat_variable_types.items() if kind != "string"]
    file = StataFile.open(str(path))
    assert (file.rows, len(file.labels)) == (3621, 526)
    assert file.labels["mv012"] == about.column_names_to_labels["mv012"]
    read = pd.DataFrame(file.only(numeric).read(1000, 3621))
    np.testing.assert_array_equal(read, expected[numeric].iloc[1000:].astype(float))


@pytest.mark.parametrize(("version", "order"), [(114, "big"), (117, "little"), (118, "big"), (119, "little")])
def test_the_reader_takes_each_stata_format(tmp_path, version, order):
    frame = pd.DataFrame({"Text": list("abc"), "V1": np.int8([1, 2, 3]), "V2": [0.5, np.nan, -2.0]})
    frame.to_stata(tmp_path / "a.dta", version=version, byteorder=order)
    file = StataFile.open(str(tmp_path / "a.dta"))
    np.testing.assert_equal(file.only(["v2", "v1"]).read(1, 3), {"v2": [np.nan, -2], "v1": [2, 3]})
    with pytest.raises(InputError, match="holds text"):
        file.only(["text"])


@pytest.mark.parametrize("keep", [0, 1, 300, -10])
def test_a_cut_file_is_refused(folder, tmp_path, keep):
    (tmp_path / "cut.dta").write_bytes((folder / "IAMR74FL.DTA").read_bytes()[:keep])
    with pytest.raises(InputError, match=r"cut\.dta (is not a Stata file|ends before)"):
        StataFile.open(str(tmp_path / "cut.dta"))


def test_simulated_files_have_the_real_shape_and_special_codes(folder):
    members, _ = pyreadstat.read_dta(folder / "IAPR74FL.DTA")
    assert len(members) == round(0.002 * 2_869_043)
    assert not members.duplicated(["hv001", "hv002", "hvidx"]).any()
    assert {996, 998} <= set(members["hv204"])
    assert {9998, 9999} <= set(members["ha40"])


def test_raw_codes_become_our_variables():
    raw = {item.column: np.full(4, np.nan) for item in items("nfhs5", "women").values()}
    raw |= {
        "s731a": np.array([0, 3, 2, 1.0]),
        "s708": np.array([3, 3, 2, np.nan]),
        "s728a": np.array([0, 1, 8, 9.0]),
    }
    raw |= {"v463a": np.array([0, 1, 0, 9.0]), "v005": np.full(4, 1_500_000.0)}
    values = nfhs.harmonised(raw, list(items("nfhs5", "women").values()))
    np.testing.assert_equal(values["milk"], [0, 1, 2, 3])
    np.testing.assert_equal(values["smokes"], [0, 1, 1, np.nan])
    np.testing.assert_equal(values["diagnosed"], [0, 1, np.nan, np.nan])
    np.testing.assert_equal(values["interview_weight"], 1.5)


@pytest.mark.parametrize("decoy", [False, True])
def test_a_misnamed_column_is_found_by_label_and_can_be_set(folder, tmp_path, decoy):
    men = pd.read_stata(folder / "IAMR74FL.DTA").rename(columns={"sm622c": "sm699"})
    labels = {"sm699": "Currently has a thyroid disorder", "sm622c": "Owns a radio"}
    (men.assign(sm622c=0) if decoy else men).to_stata(tmp_path / "IAMR74FL.DTA", variable_labels=labels)
    stata = headers(folder, men=tmp_path / "IAMR74FL.DTA")
    with pytest.raises(InputError, match=r"sm622c.*Likely columns: sm699 \(Currently.*nfhs4\.thyroid=COLUMN"):
        located("nfhs4", stata, {})
    found = located("nfhs4", stata, {"thyroid": "SM699"})
    assert [i.column for part in ("women", "men") for i in found[part] if i.name == "thyroid"] == [
        "s723c",
        "sm699",
    ]
    with pytest.raises(InputError, match="no item thyriod"):
        located("nfhs4", stata, {"thyriod": "sm699"})


def test_files_are_known_by_name_in_any_case_and_a_missing_one_is_named(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "any" / "where")
    for path in list(tmp_path.rglob("*.DTA")):
        path.rename(path.with_name(path.name.lower()))
    assert [r.cycle for r in nfhs.releases(files.find(str(tmp_path)), Ingest())] == [
        "2015-2016",
        "2019-2021",
    ]
    assert nfhs.releases(["/data/DEMO_C.XPT"], Ingest()) == []
    with pytest.raises(InputError, match=r"needs IAMR74FL\.DTA \(men\).*unzip"):
        nfhs.releases(["/d/IAIR74FL.DTA", "/d/IAMR74DT.ZIP", "/d/IAPR74FL.DTA"], Ingest())


def joined(folder):
    release = nfhs.releases(files.find(str(folder)), Ingest())[0]
    return pd.concat(batch.to_pandas() for batch in release.load(None)()).set_index("person_id")


def test_the_join_is_that_of_pandas_in_any_order_of_rows_and_size_of_batch(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(nfhs, "BATCH_ROWS", 333)
    women, men, members = (pd.read_stata(folder / f"IA{recode}74FL.DTA") for recode in RECODES.values())
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    members.sample(frac=1, random_state=0).to_stata(tmp_path / "IAPR74FL.DTA", write_index=False)
    people = joined(tmp_path)
    assert people["sex"].value_counts().to_dict() == {"female": len(women), "male": len(men)}
    both = women.merge(
        members, "left", left_on=["v001", "v002", "v003"], right_on=["hv001", "hv002", "hvidx"]
    )
    people = people.loc[both[["v001", "v002", "v003"]].astype(str).agg("-".join, axis=1)]
    np.testing.assert_allclose(people["bmi"], both["ha40"].where(both["ha40"] < 9998) / 100)
    assert people["in_member_file"].notna().tolist() == both["hv001"].notna().tolist()


def test_a_member_who_is_there_twice_is_refused(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    members = pd.read_stata(folder / "IAPR74FL.DTA")
    pd.concat([members, members]).to_stata(tmp_path / "IAPR74FL.DTA", write_index=False)
    with pytest.raises(InputError, match=r"IAPR74FL\.DTA has members whose .* is missing or repeated"):
        joined(tmp_path)

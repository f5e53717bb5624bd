"""`run_study` and `export`, from a clinic's table to the files of a paper."""

import base64
import html
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest
from clinic import clinic

import diastrata
from diastrata.cli import main
from diastrata.runtime.output import Output
from diastrata.settings import Settings

ROOT = Path(__file__).parents[1]
FEW_RESAMPLES = {
    "prepare.compare_imputation": False,
    "cluster.stability_resamples": 5,
    "cluster.null_datasets": 2,
    "validate.bootstraps": 2,
    "validate.folds": 2,
    "train.folds": 2,
    "train.trees": 10,
    "train.boruta_rounds": 2,
    "outcomes.folds": 2,
}
OLDEST, HEAVIEST = 103, 87.3


def patients(size=400):
    """With identifiers, a rare village, extreme people, a missing code, an impossible value and exclusions."""
    random, people = np.random.default_rng(3), clinic(size).drop(columns=["insulin", "waist"])
    people.loc[0, "age"], people.loc[1, "bmi"], people.loc[2, "hba1c"] = OLDEST, HEAVIEST, 99
    people.loc[2, "hdl"] = 0.01
    people.loc[3:60, "c_peptide"] = np.nan
    event, end = random.exponential(14 * (people["hba1c"] / 7) ** -2), random.uniform(3, 10, size)
    return people.assign(
        person_id="Zz" + people["person_id"],
        pregnant=np.where(
            (people["sex"] == "female").cumsum().eq(40) & (people["sex"] == "female"), "yes", "no"
        ),
        village=["Tiny Hamlet", *random.choice(["North", "South"], size - 1)],
        neuropathy=random.choice(["yes", "no", "no"], size),
        Mobile=7700900000 + np.arange(size),
        retinopathy_years=np.minimum(event, end).round(2),
        retinopathy_event=np.where(event < end, "yes", "no"),
    )


def study(table):
    return diastrata.run_study(table, config=["quick"], settings=FEW_RESAMPLES)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("clinic") / "clinic.csv"
    patients().to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def result(table):
    return study(table)


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return Path(result.save(tmp_path_factory.mktemp("paper"))).parent


def words_of(page):
    """All that a reader of report.html sees, the text of its figures included."""
    source = page.read_text(encoding="utf-8")
    figures = [
        base64.b64decode(svg).decode()
        for svg in re.findall(r'src="data:image/svg\+xml;base64,([^"]+)', source)
    ]
    unstyled = re.sub(r"<style.*?</style>", " ", " ".join([source, *figures]), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", unstyled)).split())


def methods_of(page):
    return html.unescape(
        re.search(r'<section id="methods">.*?</section>', page.read_text("utf-8"), re.DOTALL)[0]
    )


def test_people_are_as_score_gives_them(result, table):
    given = pd.read_csv(table)
    scored = diastrata.assign_subtypes(given)
    expected = scored[["person_id", *scored.columns[given.shape[1] :]]]
    assert list(result.people) == list(expected)
    as_text = [
        frame.round(9).astype(object).where(frame.notna(), None) for frame in (result.people, expected)
    ]
    pd.testing.assert_frame_equal(*as_text)


def test_tables_go_by_their_documented_names(result):
    documented = set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/tables.md").read_text("utf-8"), re.MULTILINE))
    assert {"cohort", "subtypes", "hazard_ratios", "metrics", "runs"} <= set(result.tables) <= documented
    runs = result.tables["runs"].set_index("job")
    assert list(runs.index) == ["ingest", "prepare", "cluster", "validate", "train", "outcomes"]
    assert set(result.tables["metrics"]["run_id"]) <= set(runs["run_id"])


def test_a_notebook_shows_the_findings(result):
    assert result.findings["Cohort"].startswith(
        "In all, 400 of 400 people in the study cohort were eligible."
    )
    for finding in result.findings.values():
        assert html.escape(finding) in result._repr_html_() and finding in repr(result)


def test_the_report_leads_with_what_a_paper_needs(saved):
    words = words_of(saved / "report.html")
    captions = dict(re.findall(r"((?:Table|Figure) \d+)\. (.{80})", words))
    assert captions["Figure 1"].startswith("Flow of participants") and "aracteristics" in captions["Table 1"]
    assert 5 <= len(captions) <= 12
    assert words.index("Table 1.") < words.index("Supplement ") < words.rindex("XGBoost")


def test_no_internal_name_is_in_the_report(saved):
    assert not re.findall(r".{30}\b[a-z][a-z0-9]*_[a-z0-9_]+\b.{0,30}", words_of(saved / "report.html"))


def test_nothing_saved_points_to_a_patient(saved):
    paper = docx.Document(saved / "manuscript.docx")
    in_paper = " ".join(paper.element.body.itertext())
    sheets = pd.read_excel(saved / "tables.xlsx", sheet_name=None)
    in_sheets = " ".join(sheet.to_csv() for sheet in sheets.values())
    for words in (words_of(saved / "report.html"), in_paper, in_sheets):
        assert not re.findall(r"Zz0|Tiny Hamlet|77009|7,700,9|Minimum|Maximum|\bn = [1-7]\b(?!,)", words)
    assert f"{HEAVIEST}" not in sheets["Table 1"].to_csv() and f"{OLDEST}.0" not in sheets["Table 1"].to_csv()
    counts = [
        value
        for sheet in sheets.values()
        for header, column in sheet.iloc[:, 1:].items()
        if re.fullmatch(r"(People|Events|Excluded|Remaining)[^:]*", header)
        for value in pd.to_numeric(column, errors="coerce").dropna()
    ]
    assert counts and all(value % 5 == 0 and value != 5 for value in counts)
    assert {path.name for path in saved.glob("[!.]*")} == {
        "report.html",
        "manuscript.docx",
        "tables.xlsx",
        "figures",
    }


def test_methods_name_what_was_done_with_its_sources_and_software(saved):
    methods = methods_of(saved / "report.html")
    for step in (
        "pregnant",
        "missing value of HbA1c",
        "Impossible values of HDL",
        "HOMA2",
        "k-means",
        "Cox",
        "ogistic",
        "forest",
    ):
        assert step in methods
    # A clinic's study owes NHANES only the shipped model of missing values.
    assert methods.count("NHANES") == 1 and "fitted to NHANES" in methods and "inject" not in methods
    assert all(f"{metadata.version(library)}" in methods for library in ("numpy", "pandas", "scipy"))
    cited = {int(number) for group in re.findall(r"\[([\d, ]+)\]", methods) for number in group.split(",")}
    listed = re.search(r"<ol.*?</ol>", (saved / "report.html").read_text("utf-8"), re.DOTALL)[0]
    assert cited == set(range(1, listed.count("<li>") + 1)) and "Ahlqvist" in listed


def test_methods_claim_no_step_that_the_data_did_not_allow(tmp_path):
    complete = patients().drop(index=2).drop(columns=["c_peptide", "glucose", "pregnant", "neuropathy"])
    methods = methods_of(Path(study(complete).save(tmp_path)))
    assert "Cox" in methods
    for step in (
        "bridging",
        "hours of fasting",
        "pregnant",
        "imputed once",
        "Oxford",
        "Jaccard",
        "Boruta",
        "sampling unit",
    ):
        assert step not in methods


def test_it_needs_no_java_and_no_mlflow(table, tmp_path):
    program = (
        "import sys, diastrata\n"
        "sys.modules.update(pyspark=None, mlflow=None)\n"
        f"result = diastrata.run_study({str(table)!r}, config='quick', settings={FEW_RESAMPLES!r})\n"
        "assert set(result.tables['runs']['status']) == {'succeeded'}"
    )
    environment = {name: value for name, value in os.environ.items() if name != "JAVA_HOME"} | {"PATH": ""}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "hba1c" in done.stderr.lower()  # how the columns were read
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def job(spark, table, tracking_uri, tmp_path_factory):
    """Runs a job on an output that Spark has made of the same table."""
    output = tmp_path_factory.mktemp("output")
    settings = FEW_RESAMPLES | {
        "tracking.uri": tracking_uri,
        "train.model_name": "study",
        "spark.driver_rows": 0,
    }
    options = [
        f"--output={output}",
        "--config=quick",
        *(f"--set={key}={value}" for key, value in settings.items()),
    ]
    main(["ingest", f"--input={table}", *options])
    for name in ("prepare", "cluster", "validate", "train", "outcomes"):
        main([name, *options])

    def run(*arguments):
        main([*arguments, *options])

    run.output = Output(Settings(output=str(output)))
    return run


def in_order(table):
    """Without what tells one run from another, and in an order of its own."""
    rows = table.drop(columns=["run_id", "fingerprint"], errors="ignore")
    if "figure" in rows:
        rows = rows[~rows["figure"].isin(["registered", "chosen"])]  # only the job has a registry
    rows = rows.assign(**{name: cells.map(str) for name, cells in rows.select_dtypes(object).items()})
    return rows.sort_values(list(rows.columns), ignore_index=True)


def test_the_tables_are_those_of_the_jobs_on_spark(result, job):
    assert set(result.tables) == set(job.output.ledger.owned)
    for name in set(result.tables) - {"runs"}:
        ours, theirs = in_order(result.tables[name]), in_order(job.output.collect(name))
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-6, obj=name)


def test_export_writes_what_save_does_and_patients_only_when_asked(result, saved, job, tmp_path, capsys):
    with pytest.raises(SystemExit):
        job("export")
    assert "needs --to" in capsys.readouterr().err
    job("export", f"--to={tmp_path}", "--people")
    sheets = [pd.read_excel(folder / "tables.xlsx", sheet_name="Table 1") for folder in (tmp_path, saved)]
    pd.testing.assert_frame_equal(*sheets)
    assert {path.name for path in tmp_path.glob("figures/*")} == {
        path.name for path in saved.glob("figures/*")
    }

    people = pd.read_csv(tmp_path / "people.csv").set_index("person_id").sort_index()
    assert list(people.index) == list(result.people["person_id"])
    assert list(people["subtype"].fillna("")) == list(result.people["subtype"].fillna(""))
    for labelling, rows in result.tables["subtypes"].groupby("labelling"):
        assert (
            people[f"subtype_{labelling}"].dropna().to_dict()
            == rows.set_index("person_id")["subtype"].to_dict()
        )

"""`outcomes` from raw files to its report sections, on simulated people with planted hazards."""

import numpy as np
import pytest

from diastrata import pipeline, reporting
from diastrata.report import drawing, page
from diastrata.report.results import Results
from diastrata.runtime.output import Output
from diastrata.settings import Settings
from diastrata.sources.surveys.simulate import nhanes3, visits


def test_planted_hazards_shares_and_steady_subtypes_are_found(spark, tmp_path):
    clinic = visits.draw(2000, np.random.default_rng(1)).drop(columns="planted")
    # People saved it newest visit first, and named one outcome in HTML.
    clinic = clinic[::-1].drop(columns="coronary_disease_years").rename(columns=visits.UNITS)
    clinic.to_csv(tmp_path / "clinic.csv", index=False)
    names = {"retinopathy": "<b>eye</b>", "kidney_disease": "kidney"}
    lines = (f"  {label}: {{time: {name}_years, event: {name}_event}}\n" for name, label in names.items())
    (tmp_path / "columns.yml").write_text("outcomes:\n" + "".join(lines))
    nhanes3.write(str(tmp_path / "data"), 0.3, seed=1)
    settings = Settings(
        data=str(tmp_path / "data"),
        input=str(tmp_path / "clinic.csv"),
        columns=str(tmp_path / "columns.yml"),
        output=str(tmp_path / "output"),
        tables={"format": "parquet"},
        prepare={"imputation": "none"},
        cluster={
            "labellings": {"insulin": {"hormone": "insulin"}},
            "starts": 10,
            "stability_resamples": 2,
            "null_datasets": 1,
            "strategies": False,
        },
        outcomes={
            "labelling": "insulin",
            "centroid_resamples": 10,
            "imputations": 3,
            "most_imputations": 3,
            "folds": 2,
            "repeats": 1,
            "trees": 10,
        },
    )
    for job in ("ingest", "prepare", "cluster", "outcomes"):
        pipeline.execute(job, settings)
    output = Output(settings)
    table = output.collect

    ratios = table("hazard_ratios").query("analysis == 'imputed'").set_index(["outcome", "subtype"])
    for name, label in names.items():
        for subtype, planted in zip(("SIDD", "SIRD", "MOD"), visits.HAZARD_RATIOS[name], strict=False):
            assert ratios.hazard_ratio[label, subtype] == pytest.approx(planted, rel=0.25)
    assert ratios.people["kidney"].sum() == pytest.approx(2000, abs=10)

    overall = table("prevalence").query("by == 'all' and measure == 'share'").set_index("subtype")
    assert set(overall.survey) == {"nhanes3"}
    assert list(overall.estimate[["SIDD", "SIRD", "MOD", "MARD"]]) == pytest.approx(
        [0.17, 0.18, 0.25, 0.4], abs=0.07
    )

    record = output.ledger.jobs["outcomes"]
    estimates = table("metrics").query("run_id == @record.run_id")
    stayed = estimates.query("metric == 'consistency' and subgroup.isna()")
    assert set(stayed.model) == {"kmeans", "snnn", "rf15", "integrated"}
    assert stayed.estimate.between(0.8, 0.99).all()
    assert table("transitions").years.max() == pytest.approx(5, abs=0.1)
    assert not record.failed_fits

    results = Results(
        lambda t: table(t.name) if t.job == "outcomes" and output.store.exists(t.name) else None,
        estimates,
        record.settings,
    )
    document = reporting.document(results, [])
    html = page.render(document, drawing.pictures(document, page.FORMATS)).decode()
    assert all(text in html for text in ("Characteristics", "NHANES III", "&lt;b&gt;eye", "seen again"))
    assert "<b>eye" not in html

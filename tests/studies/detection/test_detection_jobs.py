import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable
from planted_risk import clinic

from diastrata.cli import main


def test_a_messy_table_goes_from_detect_and_compare_to_scores_and_a_report(spark, tmp_path):
    random = np.random.default_rng(0)
    age, bmi = random.normal(50, 10, 400).round(1), random.normal(30, 5, 400).round(1)
    ill = (age - 50) / 10 + (bmi - 30) / 5 + random.logistic(size=400) > 1
    table = pd.DataFrame(
        {
            "Patient ID": [f"secret{n:03}" for n in range(400)],
            "age": 12 * age,  # in months: a user's column is never taken for our variable
            "<b>BMI</b> $x^$": np.where(random.random(400) < 0.1, np.nan, bmi),
            "Area": random.choice(["North", "South"], 400),
            "HbA1c (%)": random.normal(5.5, 0.5, 400) + ill / 2,
            "Clinic visits": np.where(ill, random.integers(1, 9, 400), np.nan),
            "Status": np.where(ill, "Diabetic", "Healthy"),
        }
    )
    source, scores, output = (str(tmp_path / name) for name in ("clinic.csv", "scores.csv", "output"))
    pd.concat([table, table.head(50)]).to_csv(source, index=False, sep=";")
    common = ["--output", output, "--config", "quick"]
    few = ["--set", "compare.classifiers=[glm, nb]", "--set", "compare.selectors=[anova, cfs]"]
    for job in ("detect", "compare"):
        main([job, "--input", source, "--target", "status", *common, *few])
    main(["score", "--input", source, "--to", scores, "--model", "detect_clinic", *common])
    main(["report", *common])

    def published(name):
        return DeltaTable(f"{output}/tables/{name}").to_pyarrow_dataset().to_table().to_pandas()

    left_out = {
        job: set(published(f"{job}_features").dropna(subset="left_out")["feature"])
        for job in ("detect", "compare")
    }
    assert left_out["compare"] == {"Patient ID", "Clinic visits"}
    assert left_out["detect"] == {"Patient ID", "Clinic visits", "HbA1c (%)"}
    areas = published("metrics").query("metric == 'auroc'")
    assert set(areas["job"]) == {"detect", "compare"}
    assert areas["estimate"].between(0.65, 0.95).all()
    scored = pd.read_csv(scores, sep=None, engine="python").head(400)
    assert scored["screen_positive"][ill].dropna().mean() == pytest.approx(0.8, abs=0.1)
    page = (tmp_path / "output/report.html").read_text()
    assert "Detection without glucose" in page
    assert "Selectors and classifiers compared" in page
    assert "50 rows repeat" in page
    assert "<b>BMI" not in page
    assert "secret" not in page
    assert f"{12 * age.max():.2f}" not in page
    assert published("compare_features").set_index("feature").loc["age", ["minimum", "maximum"]].isna().all()


def test_a_worse_model_is_refused_and_a_promoted_one_can_be_rolled_back_and_evaluated(spark, tmp_path):
    source, scores, output = (str(tmp_path / name) for name in ("clinic.csv", "scores.csv", "output"))
    common = ["--output", output, "--config", "quick"]
    labelled = ["--input", source, "--target", "Status", *common]

    def champion():
        main(["score", "--input", source, "--to", scores, "--model", "detect_clinic", *common])
        return pd.read_csv(scores)["model_version"].iloc[0]

    champions = []
    for table in (clinic(), clinic().assign(Status=np.arange(400) % 2), clinic(800)):
        table.to_csv(source, index=False)
        main(["detect", *labelled])
        champions.append(champion())
    main(["rollback", "--model", "detect_clinic", *common])
    assert [*champions, champion()] == [1, 1, 3, 1]

    clinic(seed=1).to_csv(source, index=False)
    main(["evaluate", *labelled, "--model", "detect_clinic"])
    main(["report", *common])
    page = (tmp_path / "output/report.html").read_text()
    assert "the model “detect_clinic/1” in the table “clinic”" in page
    assert "Detection without glucose" in page

"""Scoring on Spark against RF15 with imputation under `mlflow.pyfunc.spark_udf`, and `score` on 1,000 rows.

    python benchmarks/score.py OUTPUT [--quick]

OUTPUT is the folder of a run that includes `cluster`. Its `insulin` labelling trains RF15, and its people,
drawn again and again with the hormone hidden, are the rows. RF15 is timed on a fifth of them and scaled up.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")

import numpy as np
import pandas as pd

from diastrata import assign_subtypes
from diastrata.methods.forests import ROUTINE, ImputedForest
from diastrata.methods.measured import without_imputed
from diastrata.runtime.session import LOCAL
from diastrata.scoring.subtypes import PROBABILITIES
from diastrata.sources.table import read_table

RAW = ["age_at_diagnosis", "bmi", "hba1c", *ROUTINE]
FILE_ROWS = 250_000
HEAP = "1g"


def labelled_people(output):
    cohort, subtypes = (read_table(f"{output}/tables/{name}") for name in ("cohort", "subtypes"))
    return without_imputed(cohort.merge(subtypes[subtypes["labelling"] == "insulin"]))


def drawn(people, rows, seed):
    """Jittered, so that no two rows are alike."""
    sample = people[RAW].sample(rows, replace=True, random_state=seed).reset_index(drop=True)
    measures = [name for name in RAW if name not in ("sex", "age", "age_at_diagnosis")]
    sample[measures] *= np.random.default_rng(seed).uniform(0.98, 1.02, (rows, len(measures)))
    return sample


def forest_udf(spark, people, folder):
    import mlflow.pyfunc

    forest = ImputedForest.fit(people, people["subtype"], "insulin")

    class RF15(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input: pd.DataFrame, params=None):
            return pd.DataFrame(forest.predict_proba(model_input), columns=PROBABILITIES)

    mlflow.pyfunc.save_model(folder, python_model=RF15(), pip_requirements=[])
    return mlflow.pyfunc.spark_udf(spark, folder, ", ".join(f"{name} double" for name in PROBABILITIES))


def plain_session():
    """As a user would have it: the pipeline's own session is tuned for short jobs."""
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    options = LOCAL | {"spark.driver.memory": HEAP, "spark.ui.showConsoleProgress": "false"}
    spark = SparkSession.builder.master("local[*]").config(map=options).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main(output, files):
    from pyspark.sql import functions as F

    people, scratch = labelled_people(output), tempfile.TemporaryDirectory()
    folder = Path(scratch.name)
    drawn(people, 1000, 0).round(2).to_csv(folder / "in.csv", index=False)
    command = [sys.executable, "-m", "diastrata", "score", "--input", "in.csv", "--to", "out.csv"]
    small = [
        seconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))
        for _ in range(3)
    ]
    print(f"`diastrata score` on 1,000 rows, median of three: {np.median(small):.2f} s")

    paths = [str(folder / f"{number}.parquet") for number in range(files)]
    for number, path in enumerate(paths):
        drawn(people, FILE_ROWS, number).to_parquet(path)
    spark = plain_session()
    udf = forest_udf(spark, people, str(folder / "rf15"))

    def timed(score, count):
        frame = spark.read.parquet(*paths[:count])
        return seconds(lambda: score(frame).write.format("noop").mode("overwrite").save())

    def rf15(frame):
        return frame.withColumn("scored", udf(F.struct(*RAW)))

    for score in (rf15, assign_subtypes):
        timed(score, 2)  # workers import their libraries, and the JVM warms up
    part = max(files // 5, 2)
    theirs = timed(rf15, part) * files / part
    for count in (part, files):
        ours = timed(assign_subtypes, count)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"assign_subtypes, {count * FILE_ROWS:,} rows: {ours:.1f} s; driver's Python peak {peak:.0f} MB"
        )
    print(f"RF15 under spark_udf, scaled from {part * FILE_ROWS:,} rows: {theirs:.1f} s")
    print(f"assign_subtypes is {theirs / ours:.1f}x as fast, with the JVM's heap held to {HEAP}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("--quick", action="store_true", help="a million rows in place of ten million")
    options = parser.parse_args()
    main(options.output, 4 if options.quick else 40)

"""`compare` on the Pima table, with Spark already started, against caret on the same folds and subsets.

    python benchmarks/compare.py diabetes.csv

caret needs Rscript on the PATH, with the packages that peers/compare.R loads (conda-forge has them).
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from study import race, timed

from diastrata.runtime.fan_out import fan_out
from diastrata.runtime.session import session
from diastrata.settings import Settings
from diastrata.settings.loading import load
from diastrata.sources.table.labelled import read_labelled
from diastrata.stats.resampling import evaluate, given_folds
from diastrata.studies.detection import comparison
from diastrata.studies.detection.analysis.compare import parameters_of

CARETS = ["gamboost", "rlr", "pmr", "bglm", "glm", "gbm", "gamloess", "nb"]


def ours(spark, people, folds, parameters):
    with tempfile.TemporaryDirectory() as kept_in:
        on_spark = partial(fan_out, spark, kept_in=kept_in, wave=Settings().spark.wave)
        rows = evaluate([comparison.study(people, given_folds(folds, 0), parameters)], on_spark)
    assert rows["error"].isna().all()
    return comparison.tuned(rows, parameters)


def caret(people, folds, subsets, cores):
    """Its seconds, less R's start, and AUROCs. It gets z-scores, on which its solvers are fastest."""
    scaled = (people.predictors - people.predictors.mean()) / people.predictors.std()
    with tempfile.TemporaryDirectory() as folder:
        table, listed, results = (Path(folder, name) for name in ("table.csv", "subsets.txt", "results.csv"))
        scaled.assign(outcome=people.outcome, fold=folds).to_csv(table, index=False)
        listed.write_text("".join(",".join(features) + "\n" for features in subsets))
        command = ["Rscript", Path(__file__).parent / "peers/compare.R", table, listed, str(cores), results]
        subprocess.run(
            command, check=True, env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        )
        rows = pd.read_csv(results)
    rows["selector"] = subsets.index[rows["subset"] - 1]
    return rows["seconds"].iloc[0], rows.set_index(comparison.PAIR)["auroc"]


def main(table, cores):
    parameters = replace(parameters_of(load(["paper"]).compare), classifiers=CARETS)
    people = read_labelled(table, "Outcome", None, zeros_missing=False, note=print)[0]
    folds = np.arange(len(people.outcome)) % 10
    spark = session(Settings(spark={"master": f"local[{cores}]"}))
    ours(spark, people, folds, replace(parameters, selectors=["anova"]))  # compiles, and starts the workers

    seconds, results = timed(ours, spark, people, folds, parameters)
    subsets = comparison.distinct_subsets(results).groupby("selector")["features"].first()
    their_seconds, aurocs = caret(people, folds, subsets, cores)
    race("`compare` on Pima, at the paper's settings", "caret", seconds, their_seconds)
    gaps = (results.groupby(comparison.PAIR)["auroc"].mean() - aurocs).dropna().abs()
    print(f"AUROC gap over {len(gaps)} pairs: mean {gaps.mean():.4f}, most {gaps.max():.4f} {gaps.idxmax()}")


if __name__ == "__main__":
    main(sys.argv[1], os.cpu_count())

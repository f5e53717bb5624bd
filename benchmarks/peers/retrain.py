"""Retraining by XGBoost and MLflow: check a new cycle for drift, fit a challenger, judge it, and register it.

The challenger is fitted four times, three of them to calibrate conformal sets for each pattern of gaps, and is
registered with its signature in a SQLite store, as ours is. It judges by accuracy alone, and keeps no table of runs.
"""

import sys
from hashlib import sha256
from itertools import chain, compress, product

import mlflow
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.model_selection import StratifiedKFold
from xgboost import XGBClassifier

from peers.stored import read

NAME, SUBTYPES = "subtypes", ["SIDD", "SIRD", "MOD", "MARD"]
HORMONE = ["homa2_b", "homa2_ir", "insulin"]
FEATURES = [
    "age_at_diagnosis",
    "bmi",
    "hba1c",
    "homa2_b",
    "homa2_ir",
    "insulin",
    "age",
    "waist",
    "glucose",
    "sex",
    "weight",
    "height",
    "systolic",
    "diastolic",
    "cholesterol",
    "hdl",
    "ldl",
    "triglycerides",
    "creatinine",
    "uric_acid",
    "alt",
    "ast",
    "ggt",
    "haemoglobin",
    "white_cells",
]
WATCHED = [name for name in FEATURES[:19] if name not in ("homa2_b", "homa2_ir", "sex")]
PARTS = [["sex"], ["age_at_diagnosis"], ["bmi", "weight"], ["hba1c"], ["glucose", *HORMONE[:2]], HORMONE]


def cohort(output):
    """The eligible people's measured values, and those of them who have a subtype."""
    key = ["cycle", "person_id"]
    people = read(output, "cohort", [*key, *FEATURES, "exclusion", "imputed"], [("has_diabetes", "=", True)])
    people = people[people["exclusion"].isna()].assign(sex=lambda rows: 1.0 * (rows["sex"] == "male"))
    imputed = people["imputed"].explode()
    for name in set(imputed) & set(FEATURES):
        people.loc[imputed.index[imputed == name], name] = np.nan
    labelled = people.merge(read(output, "subtypes", [*key, "subtype"], [("labelling", "=", "rescaled")]))
    hashes = [
        int.from_bytes(sha256(f"nhanes/{person}".encode()).digest()[:8]) for person in labelled["person_id"]
    ]
    truth = pd.Index(SUBTYPES).get_indexer(labelled["subtype"])
    return people, labelled.assign(truth=truth, held_out=[number % 5 == 0 for number in hashes])


def hidden(people, names):
    return np.where(np.isin(FEATURES, names), np.nan, people[FEATURES].to_numpy(np.float32))


def fit(people):
    model = XGBClassifier(n_estimators=60, max_depth=4, learning_rate=0.25, max_bin=64, n_jobs=1)
    return model.fit(np.vstack([hidden(people, []), hidden(people, HORMONE)]), np.tile(people["truth"], 2))


def out_of_fold(train, test):
    """Each person's probability of their own subtype, for each pattern of gaps."""
    booster, optional = (
        fit(train).get_booster(),
        [name for name in FEATURES[7:] if name not in ("glucose", "sex")],
    )
    patterns = [
        [*chain(*compress(PARTS, gone))] for gone in product((0, 1), repeat=6) if not (gone[3] and gone[4])
    ]
    own = np.arange(len(test)), test["truth"].to_numpy()
    found = [
        booster.inplace_predict(hidden(test, gaps + more))[own]
        for gaps in patterns
        for more in ([], optional)
    ]
    return pd.DataFrame(np.transpose(found), test["truth"])


def register(people, labelled):
    train = labelled[~labelled["held_out"]]
    folds = StratifiedKFold(3, shuffle=True, random_state=0).split(train, train["truth"])
    tasks = [delayed(out_of_fold)(train.iloc[kept], train.iloc[left]) for kept, left in folds]
    *scores, model = Parallel(-1, prefer="threads")([*tasks, delayed(fit)(train)])
    logs = np.log(people[WATCHED].clip(1e-3))
    reference = {
        "cycles": sorted(set(people["cycle"])),
        "median": logs.median().tolist(),
        "spread": ((logs.quantile(0.75) - logs.quantile(0.25)) / 1.349).tolist(),
        "correlation": logs.corr("spearman").to_numpy().tolist(),
        "floors": pd.concat(scores).groupby(level=0).quantile(0.1).to_numpy().tolist(),
    }
    example = hidden(train.head(), [])
    logged = mlflow.xgboost.log_model(
        model,
        name=NAME,
        registered_model_name=NAME,
        signature=mlflow.models.infer_signature(example, model.predict(example)),
        pip_requirements=["xgboost"],  # or it starts a process to infer them
        metadata=reference,
    )
    return model, logged.registered_model_version


def first_champion(output, folder):
    """Not timed: a champion from all but the latest cycle."""
    mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
    earlier = [rows[rows["cycle"] < rows["cycle"].max()] for rows in cohort(output)]
    with mlflow.start_run(experiment_id=mlflow.create_experiment(NAME, f"{folder}/artifacts")):
        mlflow.MlflowClient().set_registered_model_alias(NAME, "champion", register(*earlier)[1])


def drifted(people, reference):
    logs = np.log(people.loc[~people["cycle"].isin(reference["cycles"]), WATCHED].clip(1e-3))
    shift = (logs.median() - reference["median"]).abs() / reference["spread"]
    before = np.array(reference["correlation"])
    lost = np.triu((before - logs.corr("spearman")) * np.sign(before) * (abs(before) > 0.35), 1)
    return (shift > 1.5 + 2.5 / np.sqrt(logs.count())).sum() + (lost > 0.25 + 2 / np.sqrt(len(logs))).sum()


def main(output, folder):
    mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
    (people, labelled), uri = cohort(output), f"models:/{NAME}@champion"
    champion, reference = mlflow.xgboost.load_model(uri), mlflow.models.get_model_info(uri).metadata
    with mlflow.start_run(experiment_id=mlflow.get_experiment_by_name(NAME).experiment_id):
        challenger, version = register(people, labelled)
        test, models = labelled[labelled["held_out"]], (champion, challenger)
        before, after = (model.score(hidden(test, HORMONE), test["truth"]) for model in models)
        moves = pd.crosstab(*(model.predict(hidden(labelled, [])) for model in models)).to_numpy()
        rows = [
            ("Measures that drifted too far", drifted(people, reference), 0),
            ("Accuracy lost on the hold-out", before - after, 0.02),
            ("Share who change subtype", 1 - moves.trace() / moves.sum(), 0.15),
            ("Largest share to leave one subtype", 1 - (moves.diagonal() / moves.sum(axis=1)).min(), 0.3),
        ]
        gates = pd.DataFrame(rows, columns=["gate", "value", "allowed"]).eval("passed = value <= allowed")
        gates.to_parquet(f"{folder}/gates.parquet")
        mlflow.log_metrics(dict(zip(gates["gate"], gates["value"], strict=True)))
        if gates["passed"].all():
            mlflow.MlflowClient().set_registered_model_alias(NAME, "champion", version)


if __name__ == "__main__":
    main(*sys.argv[1:])

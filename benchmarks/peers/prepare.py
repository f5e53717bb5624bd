"""NHANES's cohort by pandas, XGBoost and scikit-learn: cleanse, bridge, impute, derive indices and exclude.

Imputation has the same models on the same number of rows, and both methods' errors are measured on masked values.
It writes one Parquet file. It does not record which values were imputed, or count the people whom each step touched.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from joblib import Parallel, delayed
from numpy.polynomial.chebyshev import chebval2d
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import BayesianRidge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from peers.layouts import CONF, layout
from peers.stored import read

BODY, BLOOD, ONSET = ["weight", "height", "waist"], ["hba1c", "glucose", "insulin"], "age_at_diagnosis"
TARGETS = [*BODY, *BLOOD, ONSET]
AIDS = [
    "age",
    "bmi",
    "diagnosed",
    "on_insulin",
    "on_pills",
    "hdl",
    "triglycerides",
    "alt",
    "c_peptide",
    "male",
]
RAW_UNITS = {"glucose": 1 / 18, "ogtt_glucose": 1 / 18, "insulin": 6}
STAGES = [
    (BODY, ["age"], True),
    (BODY[:2], ["age"], True),
    (["waist"], ["age", "weight", "height"], True),
    (BLOOD, ["age", "bmi"], True),
    ([ONSET], ["age", *BLOOD], False),
    ([ONSET], ["age", "hba1c"], False),
]


def cleansed(people, limits):
    people = people.astype(dict.fromkeys(["diagnosed", "on_insulin", "on_pills", "pregnant"], float))
    for name in people.columns.intersection([name for name in limits if limits[name]]):
        people[name] = people[name].where(people[name].between(*limits[name]))
    people.loc[people["c_peptide"] <= 0.021, "c_peptide"] = np.nan
    cycles = people["cycle"].unique()
    for bridge in layout("nhanes")["bridges"]:
        name, scale = bridge["variable"], RAW_UNITS.get(bridge["variable"], 1)
        rows = people["cycle"].isin([c for c in cycles if bridge.get("since", "") <= c <= bridge["until"]])
        bridged = pd.eval(bridge["equation"], local_dict={"x": people.loc[rows, name].to_numpy() / scale})
        people.loc[rows, name] = np.maximum((bridged * scale).round(10), limits[name][0])
    people["bmi"] = people["bmi"].fillna(1e4 * people["weight"] / people["height"] ** 2)
    people.loc[~people["fasting_hours"].between(8, 24, "left"), ["glucose", "insulin", "c_peptide"]] = np.nan
    injects = people["on_insulin"] == 1
    people.loc[injects, "insulin"] = np.nan
    people.loc[(people[ONSET] > people["age"]) | (people[ONSET] < 10) & ~injects, ONSET] = np.nan
    return people.assign(male=(people["sex"] == "male").astype(float))


def boosted(known, people, target):
    """The target with its gaps filled. Half of the training rows get the gaps of someone who is to be imputed."""

    def wanted(rows):
        return rows[target].isna() & rows[[*BODY, "bmi"] if target in BODY else BLOOD].notna().any(axis=1)

    names = [name for name in TARGETS + AIDS if name != target and not (name == "bmi" and target in BODY[:2])]
    random, train = np.random.default_rng(0), known.dropna(subset=target).head(25_000)
    x, gaps = train[names].to_numpy(np.float32), known.loc[wanted(known), names].isna().to_numpy()
    x[gaps[random.integers(len(gaps), size=len(x))] & (random.random((len(x), 1)) < 0.5)] = np.nan
    y = np.sqrt((train["age"] - train[ONSET]).clip(0)) if target == ONSET else np.log(train[target])
    options = {"max_depth": 4, "eta": 0.25, "max_bin": 96, "min_child_weight": 10, "nthread": 1}
    model = xgboost.train(options, xgboost.QuantileDMatrix(x, y, max_bin=96), 60)
    rows = people[wanted(people)]
    guess = pd.Series(model.inplace_predict(rows[names].to_numpy(np.float32)), rows.index, float)
    return people[target].fillna(rows["age"] - guess**2 if target == ONSET else np.exp(guess))


def six_stages(known, people):
    people = people.copy()
    for targets, given, by_sex in STAGES:
        for target in targets:
            names = given + [name for name in targets if name != target]
            for sexes in [[0], [1]] if by_sex else [[0, 1]]:
                rows = people.loc[people[target].isna() & people["male"].isin(sexes), names].dropna()
                if len(rows):
                    train = known.loc[known["male"].isin(sexes), [*names, target]].dropna().to_numpy()
                    models = (
                        BayesianRidge(),
                        DecisionTreeRegressor(max_features="sqrt"),
                        ExtraTreesRegressor(10),
                        KNeighborsRegressor(15, weights="distance"),
                    )
                    guesses = [m.fit(train[:, :-1], train[:, -1]).predict(rows.to_numpy()) for m in models]
                    people.loc[rows.index, target] = np.median(guesses, axis=0)
        people["bmi"] = people["bmi"].fillna(1e4 * people["weight"] / people["height"] ** 2)
    return people[TARGETS]


def masked(people):
    """One known value is hidden in a fifth of the people: the copy, and for each person which it is."""
    hidden, people = np.random.default_rng(1).integers(5 * len(TARGETS), size=len(people)), people.copy()
    for number, target in enumerate(TARGETS):
        group = BODY if target in BODY else [*BLOOD, "bmi"] if target in BLOOD else ["hba1c", target]
        hidden[(hidden == number) & people[group].isna().any(axis=1)] = len(TARGETS)
        people.loc[hidden == number, [target, "bmi"] if target in BODY[:2] else target] = np.nan
    return people, hidden


def with_indices(people):
    def unit(values, low, high):
        return 2 * (values - low) / (high - low) - 1

    surfaces, glucose = json.loads((CONF.parent / "homa2.json").read_text()), people["glucose"].clip(3, 25)
    for hormone, suffix, limits in (("insulin", "", (20, 400)), ("c_peptide", "_c_peptide", (0.2, 3.5))):
        level = people[hormone].clip(*limits)[glucose.notna()].dropna()
        along, sugar = unit(np.log(level), *np.log(limits)), glucose[level.index]
        b = chebval2d(unit(np.log(sugar), *np.log([3, 25])), along, surfaces[hormone]["b"])
        people[f"homa2_b{suffix}"] = pd.Series(np.exp(b), level.index)
        people[f"homa2_ir{suffix}"] = (
            100 * level / chebval2d(unit(sugar, 3, 25), along, surfaces[hormone]["s"])
        )
    p, male = people, people["male"]
    mets = np.log(36 * p["glucose"] + 88.57 * p["triglycerides"]) * p["bmi"] / np.log(38.67 * p["hdl"])
    shape, ratio = 3.239 * np.log(p["waist"] / p["height"]) ** 3, p["creatinine"] / (0.7 + 0.2 * male)
    kidney = ratio ** np.where(ratio < 1, -0.241 - 0.061 * male, -1.2)
    return people.assign(
        diabetes_duration=p["age"] - p[ONSET],
        homa1_b=20 * p["insulin"] / 6 / (p["glucose"] - 3.5).where(p["glucose"] > 3.5),
        homa1_ir=p["insulin"] / 6 * p["glucose"] / 22.5,
        mets_ir=mets,
        mets_vf=4.466 + 0.011 * np.log(mets) ** 3 + shape + 0.319 * male + 0.594 * np.log(p["age"]),
        egfr=142 * kidney * 0.9938 ** p["age"] * 1.012 ** (1 - male),
        albumin_creatinine_ratio=100 * p["urine_albumin"] / p["urine_creatinine"],
    )


def main(output, folder):
    people = read(output, "participants", filters=[("age", ">=", 20)])
    people = cleansed(people, json.loads(Path(folder, "limits.json").read_text()))
    sample = people[TARGETS + AIDS].sample(min(len(people), 60_000), random_state=0)
    tests = (
        (people["hba1c"] >= 6.5) | (people["ogtt_glucose"] >= 11.1 - 1e-9) | (people["glucose"] >= 7 - 1e-9)
    )
    people["has_diabetes"] = (people["diagnosed"] == 1) | tests
    people[ONSET] = people[ONSET].fillna(people["age"].where(tests & (people["diagnosed"] != 1)))

    trial, hidden = masked(sample)
    tried = trial[hidden < len(TARGETS)]
    pairs = (trial, tried), (sample, people[TARGETS + AIDS])
    tasks = [delayed(boosted)(*pair, target) for pair in pairs for target in TARGETS]
    staged, *columns = Parallel(-1, prefer="threads")([delayed(six_stages)(trial, tried), *tasks])
    errors = [
        (method, target, (filled[target] - sample[target][hidden == number]).abs().mean())
        for method, filled in (
            ("six_stages", staged),
            ("boosted", pd.concat(columns[: len(TARGETS)], axis=1)),
        )
        for number, target in enumerate(TARGETS)
    ]
    pd.DataFrame(errors, columns=["model", "features", "error"]).to_parquet(f"{folder}/errors.parquet")

    people[TARGETS] = pd.concat(columns[len(TARGETS) :], axis=1)
    people[ONSET] = people[ONSET].where(people["has_diabetes"])
    people["bmi"] = people["bmi"].fillna(1e4 * people["weight"] / people["height"] ** 2)
    insulin_alone = (people["on_insulin"] == 1) & (people["on_pills"] != 1)
    rules = {
        "Has diabetes": ~people["has_diabetes"],
        "Not pregnant": people["pregnant"] == 1,
        "Not likely type 1": (people[ONSET] < 30) & insulin_alone | (people["c_peptide"] <= 0.08),
    }
    people["exclusion"] = np.select(list(rules.values()), list(rules), None)
    with_indices(people).to_parquet(f"{folder}/cohort.parquet")
    people["exclusion"].value_counts(dropna=False).to_csv(f"{folder}/flow.csv")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Sub-populations of NFHS by umap-learn and scikit-learn: five UMAPs, DBSCAN, latent classes and a factor mixture.

Each UMAP embeds distinct rows, unseeded so that it uses every core. Latent classes are fitted by EM in NumPy, which
is faster than StepMix, and are set beside 19 shuffled and 19 copula tables. It does not join classes that touch,
check that a mixture's groups are apart, thin the maps, or give shares their intervals.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from peers.stored import read

KEY = ["survey", "cycle", "person_id"]
CONTINUOUS = ["age", "bmi", "haemoglobin", "water_minutes"]
NOMINAL = ["sex", "religion", "caste", "residence", "household_structure", "cooking_fuel", "water_source"]
YES_NO = [
    "asthma",
    "thyroid",
    "heart_disease",
    "cancer",
    "tuberculosis",
    "hypertension",
    "drinks_alcohol",
    "smokes",
    "refrigerator",
    "bicycle",
    "motorbike",
    "car",
    "livestock",
]
LEVELS = {
    **dict.fromkeys(
        [
            "milk",
            "pulses",
            "leafy_vegetables",
            "fruit",
            "eggs",
            "fish",
            "meat",
            "fried_food",
            "aerated_drinks",
        ],
        ("never", "occasionally", "weekly", "daily"),
    ),
    "indoor_smoking": ("never", "less than monthly", "monthly", "weekly", "daily"),
    "wealth": ("poorest", "poorer", "middle", "richer", "richest"),
    "education": ("no schooling", "primary", "secondary", "higher"),
}
ORDINAL = [*YES_NO, *LEVELS]


def coded(people):
    columns = {name: people[name].astype(float) for name in CONTINUOUS + YES_NO}
    columns |= {name: pd.Categorical(people[name], LEVELS.get(name)).codes for name in [*LEVELS, *NOMINAL]}
    return pd.DataFrame(columns).replace(-1, np.nan)


def embed(rows, metric="euclidean", min_dist=0.1):
    import umap  # here, so that the workers do not compile it

    distinct, back = np.unique(np.asarray(rows, np.float32), axis=0, return_inverse=True)
    with warnings.catch_warnings(action="ignore"):
        return umap.UMAP(30, metric=metric, min_dist=min_dist).fit_transform(distinct)[back.ravel()]


def codings(values):
    """One-hot levels, with measurements cut at quantiles; each level's feature; and scaled features."""
    cut = values.assign(**{name: pd.qcut(values[name], 16, False, duplicates="drop") for name in CONTINUOUS})
    levels = pd.get_dummies(cut, columns=list(cut), prefix_sep="=", dtype=np.float32)
    numbers = pd.get_dummies(values, columns=NOMINAL, dtype=float)
    feature = pd.factorize(levels.columns.str.split("=").str[0])[0]
    return levels.to_numpy(), feature, np.nan_to_num(scale(numbers))


def latent_classes(levels, feature, components, classes):
    """The penalised gain over one class, and the memberships: the better of two starts from k-means."""

    def step(membership):
        counts = membership.T @ levels + np.float32(0.5)
        totals = np.add.reduceat(counts, np.unique(feature, return_index=True)[1], axis=1)[:, feature]
        joint = levels @ np.log(counts / totals).T + np.log(membership.mean(axis=0) + np.float32(1e-9))
        joint = np.ascontiguousarray(joint.T)
        odds = np.exp(np.maximum(joint - joint.max(axis=0), -50))
        return (joint.max(axis=0) + np.log(odds.sum(axis=0))).mean(dtype=float), (odds / odds.sum(axis=0)).T

    fits = []
    for count in (max(1, classes // 2), classes + 1):
        labels = KMeans(classes, n_init=2, tol=1e-2, random_state=0).fit_predict(components[:, :count])
        before, (likelihood, membership) = -np.inf, step(np.eye(classes, dtype=np.float32)[labels])
        while likelihood - before > 2e-4:
            before, (likelihood, membership) = likelihood, step(membership)
        fits.append((likelihood, membership))
    likelihood, membership = max(fits, key=lambda fit: fit[0])
    penalty = 1.5 * (classes - 1) * (levels.shape[1] - feature.max()) / len(levels)
    return likelihood - step(np.ones((len(levels), 1), np.float32))[0] - penalty, membership


def null_gain(values, correlation, classes, seed):
    latent = np.random.default_rng(seed).multivariate_normal(
        np.zeros(len(correlation)), correlation, len(values)
    )
    drawn = np.take_along_axis(np.sort(values, axis=0), latent.argsort(axis=0).argsort(axis=0), axis=0)
    levels, feature, scaled = codings(pd.DataFrame(drawn, columns=values.columns))
    return latent_classes(levels, feature, PCA(classes + 1).fit_transform(scaled), classes)[0]


def main(output, folder):
    columns = [*KEY, *CONTINUOUS, *ORDINAL, *NOMINAL, "exclusion", "interview_weight"]
    people = read(output, "cohort", columns, [("diagnosed", "=", True)])
    people = people[people["exclusion"].isna()].reset_index(drop=True)
    values = coded(people)
    levels, feature, scaled = codings(values)
    assert len(values) <= 15_000, "past this, Diastrata fits on a sample"

    complete = values.fillna(dict.fromkeys(NOMINAL, -1)).fillna(values.median())
    maps = [
        embed(complete[ORDINAL], "canberra"),
        embed(scale(complete[CONTINUOUS])),
        embed(complete[NOMINAL], "hamming"),
    ]
    final = embed(scale(np.hstack(maps)[:, :5]), min_dist=0.001)
    np.save(f"{folder}/maps.npy", [*maps, final, embed(scaled)])
    core = round(0.02 * len(final))
    reach = NearestNeighbors(n_neighbors=core, n_jobs=-1).fit(final).kneighbors(final)[0][:, -1]
    clusters = DBSCAN(np.quantile(reach, 0.85), min_samples=core, n_jobs=-1).fit_predict(final)

    components, fits = PCA(17).fit_transform(scaled), []
    while len(fits) < 15 and (not fits or len(fits) - np.argmax([gain for gain, _ in fits]) <= 2):
        fits.append(latent_classes(levels, feature, components, len(fits) + 2))
    gain, membership = max(fits, key=lambda fit: fit[0])

    scores = np.nan_to_num(scale(special.ndtri(values.rank() / (values.count() + 1))))
    correlation = np.corrcoef(scores.T)
    count = (np.linalg.eigvalsh(correlation) > (1 + np.sqrt(len(correlation) / len(scores))) ** 2).sum()
    factors = FactorAnalysis(count).fit_transform(scores)
    mixtures = [delayed(GaussianMixture(k, covariance_type="tied", n_init=6).fit)(factors) for k in (2, 3, 4)]
    nulls = [
        delayed(null_gain)(values, matrix, membership.shape[1], seed)
        for matrix in (np.eye(len(correlation)), correlation)
        for seed in range(19)
    ]
    found = Parallel(-1)(mixtures + nulls)
    mixture = min(found[:3], key=lambda model: model.bic(factors)).predict(factors)
    pd.Series([gain, *found[3:]]).to_csv(f"{folder}/gains.csv")

    people = people.assign(**{"class": membership.argmax(axis=1)}, cluster=clusters, mixture=mixture)
    people[[*KEY, "class", "cluster", "mixture"]].to_parquet(f"{folder}/people.parquet")
    pd.DataFrame(levels).groupby(people["class"]).agg(["mean", "sem"]).to_csv(f"{folder}/profiles.csv")
    people.groupby(["cycle", "sex", "class"])["interview_weight"].sum().to_csv(f"{folder}/shares.csv")


if __name__ == "__main__":
    main(*sys.argv[1:])

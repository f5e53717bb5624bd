"""Each compiled kernel against the library that it stands in for."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from diastrata.estimators.catalogue import MODELS
from diastrata.estimators.kmeans import converge, kmeans
from diastrata.estimators.knn import ResampledKnn, neighbour_counts
from diastrata.estimators.svm import ResampledSvm
from diastrata.stats.resampling import bootstrap, evaluate
from diastrata.studies.validation import scheme_results, schemes
from diastrata.studies.validation.scheme_vote import majority


def skewed(rows, seed, noise=0.4, classes=4):
    random = np.random.default_rng(seed)
    points = random.gamma(3, size=(rows, 5))
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    return points, (points[:, :classes] + noise * random.standard_normal((rows, classes))).argmax(axis=1)


@pytest.mark.parametrize("model", schemes.SVMS)
@given(st.integers(30, 400), st.integers(0, 999), st.sampled_from([0.1, 1.0, 10.0, 100.0]), st.integers(2, 4))
def test_svm_predicts_as_libsvm_does(model, rows, seed, cost, classes):
    points, labels = skewed(rows, seed, classes=classes)
    *others, drawn = bootstrap(rows, 3, seed)
    counts = np.array([resample.counts for resample in (*others, drawn)])
    ours = ResampledSvm(points, labels, MODELS[model].build(0, C=cost)).predict(counts)[-1, drawn.test]
    libsvm = (
        MODELS[model]
        .build(0, C=cost, decision_function_shape="ovo")
        .fit(points[drawn.train], labels[drawn.train])
    )
    margins = np.abs(libsvm.decision_function(points[drawn.test])).reshape(len(ours), -1).min(axis=1)
    assert (ours == libsvm.predict(points[drawn.test]))[margins > 0.01].all()


def test_svm_copes_with_a_class_that_the_bootstrap_misses():
    points, labels = skewed(200, 1)
    counts = np.where(labels == 1, 0, bootstrap(200, 1, 0)[0].counts)
    train = np.repeat(np.arange(200), counts)
    expected = MODELS["svm_rbf"].build(0).fit(points[train], labels[train]).predict(points[counts == 0])
    ours = ResampledSvm(points, labels, MODELS["svm_rbf"].build(0)).predict(np.array([counts + 1, counts]))
    assert (ours[1, counts == 0] == expected).all() and 1 in ours[0]


@given(st.integers(30, 500), st.integers(0, 999))
def test_knn_predicts_as_scikit_learn_does(rows, seed):
    points, labels = skewed(rows, seed)
    drawn, ks = bootstrap(rows, 1, seed)[0], neighbour_counts(rows)
    for k, ours in zip(ks, ResampledKnn(points, labels, ks).out_of_bag(drawn.counts), strict=True):
        theirs = KNeighborsClassifier(k).fit(points[drawn.train], labels[drawn.train])
        assert (ours == theirs.predict(points[drawn.test])).all()


def test_networks_are_as_accurate_as_scikit_learns():
    points, labels = skewed(12_000, 3, noise=0.2)
    with warnings.catch_warnings(action="ignore"):
        theirs = (
            MLPClassifier(random_state=0)
            .fit(points[:2000], labels[:2000])
            .score(points[2000:], labels[2000:])
        )
    for model in schemes.NETWORKS:
        ours = MODELS[model].build(0).fit(points[:2000], labels[:2000]).score(points[2000:], labels[2000:])
        assert ours > theirs - 0.005


@given(st.integers(100, 600), st.integers(0, 999), st.integers(2, 6))
def test_kmeans_follows_lloyds_algorithm(rows, seed, k):
    points, _ = skewed(rows, seed)
    theirs = KMeans(k, init=points[:k], n_init=1, tol=0).fit(points)
    assert converge(points, points[:k]).inertia == pytest.approx(theirs.inertia_, rel=1e-5)


def test_weighted_kmeans_finds_inertia_no_worse():
    points, _ = skewed(1500, 5)
    counts = bootstrap(1500, 1, 0)[0].counts
    theirs = KMeans(4, n_init=50, random_state=0).fit(points, sample_weight=counts)
    assert kmeans(points, 4, 0, 50, counts).inertia <= theirs.inertia_ * (1 + 1e-5)


def test_estimates_agree_with_scikit_learns_metrics():
    from sklearn.metrics import accuracy_score, f1_score, precision_score, roc_auc_score

    points, labels = skewed(300, 2)
    problem = schemes.Problem("made up", "S2", points, labels, tuple("abcd"), None)
    study = schemes.folds(problem, ["logistic"], 5, seed=0)
    ours = pd.DataFrame(scheme_results.estimates(problem, evaluate([study]), 5, median=False)).fillna(
        {"subgroup": ""}
    )
    theirs = []
    for fold in study.plan:
        model = MODELS["logistic"].build(0).fit(points[fold.train], labels[fold.train])
        truth, called, scores = (
            labels[fold.test],
            model.predict(points[fold.test]),
            model.predict_proba(points[fold.test]),
        )
        theirs.append(
            {
                ("accuracy", ""): accuracy_score(truth, called),
                ("f1_weighted", ""): f1_score(truth, called, average="weighted"),
                ("auroc", ""): roc_auc_score(truth, scores, multi_class="ovr"),
                ("precision", "b"): precision_score(truth == 1, called == 1),
                ("specificity", "c"): np.mean(called[truth != 2] != 2),
            }
        )
    expected = pd.DataFrame(theirs).mean()
    assert ours.set_index(["metric", "subgroup"])["estimate"][expected.index].tolist() == pytest.approx(
        expected.tolist()
    )


def test_a_tie_goes_to_the_most_accurate_model_in_it():
    winner, agreeing, tie = majority(
        np.array([[0, 1, 1, 1, 0], [3, 2, 1, 1, 2], [2, 2, 2, 2, 2], [0, 1, 2, 3, 3]])
    )
    assert winner.tolist() == [1, 2, 2, 3]
    assert agreeing.tolist() == [3, 2, 5, 2]
    assert tie.tolist() == [False, True, False, False]

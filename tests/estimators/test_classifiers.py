import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from diastrata.estimators.additive import BoostedGAM, LoessGAM, NaiveBayes
from diastrata.estimators.boosting import GradientBoosting
from diastrata.estimators.catalogue import MODELS
from diastrata.estimators.linear import BayesianLogistic, Logistic, SparseDWD, linear_svm
from diastrata.stats.metrics import auroc
from diastrata.studies.detection.comparison import probabilities

OURS = [
    Logistic(),
    Logistic(1e8),
    BayesianLogistic(),
    SparseDWD(),
    BoostedGAM(),
    LoessGAM(),
    NaiveBayes(),
    NaiveBayes(kernel=True),
    GradientBoosting(min_samples_leaf=2, random_state=0),
]


def planted(rows=400, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4))
    return X, (X[:, 0] - X[:, 1] + random.logistic(size=rows) > 0).astype(int)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", OURS, ids=repr)
def test_passes_scikit_learns_checks(estimator):
    assert not [result["check_name"] for result in check_estimator(estimator) if result["status"] == "failed"]


@pytest.mark.parametrize("estimator", OURS, ids=repr)
def test_constant_repeated_and_separating_inputs_give_finite_probabilities(estimator):
    X, y = planted(120)
    X = np.column_stack([X, X[:, 0], np.ones(120), np.arange(120) == 0, y + 0.01 * X[:, 2]])
    p = estimator.fit(X, y).predict_proba(np.vstack([X, 100 * X]))[:, 1]
    assert np.isfinite(p).all()
    assert auroc(y, p[:120]) > 0.95


@pytest.mark.parametrize(("name", "method"), [("glm", "glm"), ("bglm", "bayesglm")])
def test_probabilities_match_caret(real_data, name, method):
    pima = pd.read_csv(real_data / "pima/diabetes.csv")
    caret = pd.read_csv(real_data / "pima/caret_out_of_fold.csv").query(f"method == '{method}'")
    y = pima.pop("Outcome").to_numpy()
    subsets = {"all8": pima, "FS5": pima[["Glucose", "BMI", "DiabetesPedigreeFunction", "Age"]]}
    assert len(caret) == 2 * 768
    for (features, fold), theirs in caret.groupby(["features", "fold"]):
        X, train = subsets[features].to_numpy(), np.arange(768) % 10 != fold
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        (ours,) = probabilities(MODELS[name], [{}], 0, X[train], y[train], X[theirs["row_index"]])
        np.testing.assert_allclose(ours, theirs["p_diabetic"], atol=1e-4)


@pytest.mark.parametrize("solver", ["newton-cholesky", "liblinear"])
@pytest.mark.parametrize("cost", [0.03, 5, 1e8])
def test_logistic_regression_is_scikit_learns(solver, cost):
    X, y = planted()
    X = (X + 1) * [1, 10, 0.1, 1]
    ours = Logistic(cost, penalise_intercept=solver == "liblinear").fit(X, y)
    theirs = LogisticRegression(C=cost, solver=solver, tol=1e-10).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("splits", [1, 3])
def test_boosting_matches_scikit_learn_when_nothing_is_sampled(splits):
    X, y = planted()
    X = np.clip(X.round(), -2, 2)  # few values, so that binning loses no cut
    options = {"n_estimators": 25, "min_samples_leaf": 10, "subsample": 1.0}
    theirs = GradientBoostingClassifier(max_leaf_nodes=splits + 1, max_depth=None, **options).fit(X, y)
    ours = GradientBoosting(splits=splits, **options).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(("rows", "cost"), [(30, 100.0), (400, 0.01), (400, 1.0)])
def test_the_linear_svm_matches_liblinear(rows, cost):
    X, y = planted(rows)
    y &= X[:, 2] > 0
    theirs = LinearSVC(C=cost, class_weight="balanced", dual=False, tol=1e-10).fit(X, y)
    np.testing.assert_allclose(linear_svm(X, y, cost), [*theirs.coef_[0], *theirs.intercept_], atol=1e-4)


def test_normal_naive_bayes_matches_scikit_learn():
    X, y = planted()
    expected = GaussianNB().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(NaiveBayes().fit(X, y).predict_proba(X), expected, atol=1e-4)


def test_sparse_dwd_meets_its_optimality_conditions_and_drops_noise():
    X, y = planted()
    model, sign = SparseDWD(l1=0.08, l2=0.1).fit(X, y), 2 * y - 1
    margin = sign * (model.intercept_ + X @ model.coef_)
    pull = np.where(margin <= 0.5, 1, 1 / (4 * margin**2)) * sign
    gradient = pull @ X / len(y) - 0.1 * model.coef_
    assert np.sign(model.coef_).tolist() == [1, -1, 0, 0]
    np.testing.assert_allclose([pull.mean(), *gradient[:2]], [0, 0.08, -0.08], atol=1e-3)
    assert (np.abs(gradient[2:]) <= 0.08).all()


@pytest.mark.parametrize("estimator", [BoostedGAM(), LoessGAM(), NaiveBayes(kernel=True)], ids=repr)
def test_additive_models_recover_a_planted_curve(estimator):
    random = np.random.default_rng(1)
    X = random.uniform(-2, 2, (2000, 2))
    risk = 1 / (1 + np.exp(1.5 - X[:, 0] ** 2))
    p = estimator.fit(X, random.random(2000) < risk).predict_proba(X)[:, 1]
    assert np.abs(p - risk).mean() < 0.05


@pytest.mark.parametrize("name", ["gbm", "gamboost"])
def test_sharing_a_boosted_fit_changes_nothing(name):
    X, y = planted()
    candidates = [{"n_estimators": 10}, {"n_estimators": 30}, {"n_estimators": 20, "learning_rate": 0.05}]
    for candidate, shared in zip(
        candidates, probabilities(MODELS[name], candidates, 3, X, y, X), strict=True
    ):
        np.testing.assert_allclose(
            shared, MODELS[name].build(3, **candidate).fit(X, y).predict_proba(X)[:, 1]
        )

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted_risk import planted
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import ElasticNetCV
from sklearn.metrics import roc_curve

from diastrata.estimators import least_squares_network, vote
from diastrata.estimators.elastic_net import slopes_at_best_penalty
from diastrata.scoring.detector import DetectionModel
from diastrata.scoring.model import pack, unpack
from diastrata.stats import metrics
from diastrata.stats.resampling import cross_validation
from diastrata.studies.detection.screening import Screening, wald_p_values

PARAMETERS = vote.VoteParameters(
    [1.0], 5, 1.0, None, exact_svm_rows=3000, fourier_features=200, hidden_units=8, sensitivity=0.8
)
# Each confusion matrix as printed, then the printed measures in the order of `metrics.screening`.
PAPER = {
    "svm": ([[203, 16], [29, 194]], [0.8750, 0.9238, 0.9269, 0.8700, 0.0762, 0.1250, 0.8982, 0.9002]),
    "ann": ([[202, 17], [34, 189]], [0.8559, 0.9175, 0.9224, 0.8475, 0.0825, 0.1441, 0.8846, 0.8879]),
    "glm": ([[202, 17], [36, 187]], [0.8487, 0.9167, 0.9224, 0.8386, 0.0833, 0.1513, 0.8801, 0.8840]),
    "vote": ([[203, 16], [28, 195]], [0.8788, 0.9242, 0.9269, 0.8744, 0.0758, 0.1212, 0.9005, 0.9022]),
}


@pytest.mark.parametrize("model", PAPER)
def test_the_papers_tables_are_the_measures_of_its_matrices_transposed(model):
    printed, measures = PAPER[model]
    matrix = np.flip(printed)  # it puts diabetes first
    assert [value for value, *_ in metrics.screening(matrix.T).values()] == pytest.approx(measures, abs=5e-5)


def test_the_papers_ensemble_read_the_right_way():
    true = metrics.screening(np.flip(PAPER["vote"][0]))
    assert (true["sensitivity"][0], true["specificity"][0]) == pytest.approx((0.927, 0.874), abs=5e-4)
    assert true["sensitivity"][1:] == pytest.approx(stats.binomtest(203, 219).proportion_ci(method="wilson"))


def test_delong_matches_proc(real_data):
    pima = pd.read_csv(real_data / "pima/diabetes.csv")
    outcome, glucose, bmi = pima[["Outcome", "Glucose", "BMI"]].to_numpy().T
    # R's pROC: ci.auc and roc.test.
    assert metrics.delong(outcome, glucose) == pytest.approx([0.788131, 0.754601, 0.82166], abs=1e-5)
    assert metrics.delong(outcome, glucose, bmi)[1:] == pytest.approx([0.052096, 0.149031], abs=1e-5)


def test_logistic_p_values_match_r(real_data):
    pima = pd.read_csv(real_data / "pima/diabetes.csv")
    outcome = pima.pop("Outcome").to_numpy()
    assert wald_p_values(pima.to_numpy(), outcome) == pytest.approx(
        [0.000123, 2.51e-21, 0.0111, 0.929, 0.186, 2.76e-09, 0.00158, 0.111], rel=1e-2, abs=0
    )


def judged(people, parameters=PARAMETERS):
    """Each model's AUROC with its interval in a random quarter, and the fit."""
    screening = Screening.of(people, parameters, select_on_all_rows=False)
    fit = screening.validate(screening.splits(1, 0)[0])[0]["fit"]
    return {name: metrics.delong(people.outcome[fit.test], p) for name, p in fit.probabilities.items()}, fit


@pytest.fixture(scope="module")
def released():
    people, _ = planted(4000)
    screening = Screening.of(people, PARAMETERS, select_on_all_rows=False)
    detector = screening.for_release(screening.splits(1, 0)[0])[0]["detector"]
    return people, DetectionModel.of(detector, people, zeros_missing=True)


def test_on_new_people_the_model_is_calibrated_and_as_sensitive_as_asked(released):
    people, risk = planted(20_000, seed=1)
    in_range = np.flatnonzero(released[1].predict(people.predictors)["reason"].isna())
    assert len(in_range) > 19_000
    people, risk = people.rows(in_range), risk[in_range]
    scored = unpack(json.loads(json.dumps(pack(released[1])))).predict(people.predictors)
    pd.testing.assert_frame_equal(scored, released[1].predict(people.predictors))
    assert (
        metrics.auroc(people.outcome, scored["p_diabetes"].to_numpy())
        > metrics.auroc(people.outcome, risk) - 0.02
    )
    assert np.abs(scored["p_diabetes"] - risk).mean() < 0.04
    assert scored["screen_positive"][people.outcome == 1].mean() == pytest.approx(0.8, abs=0.04)
    assert scored["screen_positive"].eq(scored["p_diabetes"] >= released[1].detector.thresholds["vote"]).all()


def test_the_saved_model_holds_no_patients_row(released):
    people, model = released
    saved = json.dumps(model.to_dict())
    scaled = model.detector.scaling(np.tile(people.predictors[["age"]], len(model.columns)))[:, 0]
    for values in (people.predictors["age"], scaled):
        assert sum(f"{value:.11f}"[:-1] in saved for value in values) <= 1  # the median may be someone's


def test_a_row_is_scored_with_its_gaps_named_or_gets_a_reason(released):
    rows = pd.DataFrame(
        {"age": [60, 60, "?", 60], "bmi": [0, 35, 35, 35], "area": [" TOWN", "moon", "town", "town"]}
    )
    scored = released[1].predict(rows.assign(noise=0))
    assert scored["inferred"].fillna("").tolist() == ["bmi", "area", "", ""]
    assert scored["reason"].tolist() == [
        None,
        None,
        "too little known: needs age",
        None,
    ]
    assert scored["p_diabetes"].notna().tolist() == [True, True, False, True]


def test_fourier_features_do_as_well_as_the_exact_svm_and_better_than_a_line():
    people, _ = planted(3000)
    (exact, fit), (fourier, _) = judged(people), judged(people, replace(PARAMETERS, exact_svm_rows=0))
    area = {name: estimate for name, (estimate, *_) in fourier.items()}
    assert area["svm"] == pytest.approx(exact["svm"][0], abs=0.01)
    assert min(area["svm"], area["network"], area["xgboost"]) > area["logistic"]
    assert {0, 1, 2} <= set(fit.selected)
    assert len(fit.test) == 750


def test_with_the_target_shuffled_the_interval_covers_a_half():
    people, _ = planted(1200)
    shuffled = replace(people, outcome=np.random.default_rng(0).permutation(people.outcome))
    for _, lower, upper in judged(shuffled)[0].values():
        assert lower < 0.5 < upper


def test_one_wild_score_neither_flattens_nor_reverses_the_calibration():
    random = np.random.default_rng(0)
    score = random.normal(size=1000)
    y = (score + random.logistic(size=1000) > 0).astype(int)
    score[y.argmin()] = 5000
    assert vote.calibration_line(score, y) == pytest.approx([0, 1], abs=0.2)
    assert vote.calibration_line(-score, y)[1] > 0


def test_the_papers_network_reaches_the_least_squares_of_rs_nnet(real_data):
    pima = pd.read_csv(real_data / "pima/diabetes.csv")
    y = pima.pop("Outcome").to_numpy()
    X = ((pima - pima.mean()) / pima.std()).to_numpy()
    network = vote.Coefficients(least_squares_network.fit_layers(X, y, 1, seed=0), activation="logistic")
    # nnet(X, y, size = 1, maxit = 1000)$value
    assert ((expit(network(X)) - y) ** 2).sum() == pytest.approx(116.586, abs=0.01)


@given(st.integers(0, 1000), st.integers(2, 12))
def test_the_elastic_net_chooses_what_scikit_learns_does(seed, width):
    random = np.random.default_rng(seed)
    X = random.normal(size=(300, width)) + random.normal(size=(300, 1)) + 3
    y = (X[:, 0] - X[:, 1] + random.logistic(size=300) > 0).astype(int)
    folds = [(fold.train, fold.test) for fold in cross_validation(y, 5, seed)]
    theirs = ElasticNetCV(l1_ratio=[1, 0.5], cv=folds, tol=1e-10, max_iter=100_000).fit(X, y)
    ours = slopes_at_best_penalty(X, y, [test for _, test in folds], [1, 0.5])
    np.testing.assert_allclose(ours, theirs.coef_, atol=1e-5)


@pytest.mark.parametrize("decimals", [0, 1, 8])
def test_the_roc_curve_is_scikit_learns_with_and_without_ties(decimals):
    random = np.random.default_rng(decimals)
    positive = random.random(300) < 0.3
    score = (positive + random.normal(size=300)).round(decimals)
    false_positives, sensitivity, _ = roc_curve(positive, score)
    expected = np.interp(metrics.FALSE_POSITIVE_RATES, false_positives, sensitivity)
    np.testing.assert_allclose(metrics.roc_curve(positive, score), expected)

"""Every model and selector that a study can name. A new model is one entry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Model:
    label: str
    estimator: str  # a scikit-learn classifier, imported when it is first built
    parameters: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def build(self, seed: int, **parameters: Any) -> Any:
        model = resolve_name(self.estimator)(**{**self.parameters, **parameters})
        if hasattr(model, "random_state"):
            model.random_state = seed
        return model


SVC = "sklearn.svm:SVC"
NETWORK = "diastrata.estimators.network:Network"
LOGISTIC = "diastrata.estimators.linear:Logistic"
UNPENALISED = 1e8  # as C; the trace of a penalty that is left keeps collinear inputs finite
STEPS = {"n_estimators": (50, 100, 150)}
COSTS = {"C": (0.1, 1.0, 10.0, 100.0)}

MODELS = {
    "svm_linear": Model("SVM, linear", SVC, {"kernel": "linear", "C": 1.0}, COSTS),
    "svm_polynomial": Model("SVM, polynomial", SVC, {"kernel": "poly", "C": 1.0, "gamma": "auto"}, COSTS),
    "svm_rbf": Model("SVM, RBF", SVC, {"kernel": "rbf", "C": 1.0, "gamma": "auto"}, COSTS),
    "knn": Model("KNN", "sklearn.neighbors:KNeighborsClassifier"),
    "mlp": Model("MLP", NETWORK, {"hidden": (32,), "activation": "relu"}, {"hidden": ((16,), (32,), (64,))}),
    "snnn": Model(
        "SNNN", NETWORK, {"hidden": (16, 16), "activation": "selu"}, {"hidden": ((8, 8), (16, 16), (32, 32))}
    ),
    "logistic": Model("Logistic regression", "sklearn.linear_model:LogisticRegression", {"max_iter": 1000}),
    "random_forest": Model(
        "Random forest", "sklearn.ensemble:RandomForestClassifier", {"n_estimators": 200, "n_jobs": 1}
    ),
    "xgboost": Model(
        "XGBoost",
        "xgboost:XGBClassifier",
        {"n_estimators": 60, "max_depth": 4, "learning_rate": 0.25, "max_bin": 64, "n_jobs": 1},
        {"max_depth": (1, 3)},
    ),
    # Howlader et al.'s ten, for two classes.
    "gamboost": Model("GAMBoost", "diastrata.estimators.additive:BoostedGAM", grid=STEPS),
    "rlr": Model(
        "RLR",
        "diastrata.estimators.linear:regularised_logistic",
        grid={"C": (0.1, 1.0), "loss": ("L1", "L2_primal")},
    ),
    "pmr": Model("PMR", LOGISTIC, {"penalise_intercept": True}, {"C": (UNPENALISED, 5000.0, 5.0)}),
    "bglm": Model("BGLM", "diastrata.estimators.linear:BayesianLogistic"),
    "plr": Model("PLR", LOGISTIC, grid={"C": (0.03, 0.3, 3.0)}),
    "glm": Model("GLM", LOGISTIC, {"C": UNPENALISED}),
    "sdwd": Model(
        "SDWD", "diastrata.estimators.linear:SparseDWD", grid={"l1": (0.003, 0.03), "l2": (0.01, 0.1)}
    ),
    "gbm": Model("GBM", "diastrata.estimators.boosting:GradientBoosting", grid=STEPS | {"splits": (1, 2, 3)}),
    "gamloess": Model("GAMLOESS", "diastrata.estimators.additive:LoessGAM"),
    "nb": Model("NB", "diastrata.estimators.additive:NaiveBayes", grid={"kernel": (False, True)}),
}

# The models that `train` compares. Each names a function that fits it to a `Training` of scoring.learners.
LEARNERS = "diastrata.scoring.learners"
SUBTYPE_MODELS = {
    "integrated": Model("Integrated centroid rule", f"{LEARNERS}:integrated_rule"),
    "xgboost": Model("XGBoost", f"{LEARNERS}:boosted_trees"),
    "rf5": Model("RF5", f"{LEARNERS}:random_forest", {"size": 5}),
    "rf15": Model("RF15", f"{LEARNERS}:random_forest", {"size": 15}),
    "rf25": Model("RF25", f"{LEARNERS}:random_forest", {"size": 25}),
}

# Each key is a function in `selectors`.
SELECTORS = {
    "every_feature": "All features",
    "information_gain": "Information gain",
    "gain_ratio": "Gain ratio",
    "gini": "Gini",
    "anova": "ANOVA",
    "chi_square": "Chi-square",
    "relief_f": "ReliefF",
    "fcbf": "FCBF",
    "cfs": "CFS",
    "filtered_subset": "Filtered subset",
    "cfs_evolutionary": "CFS, evolutionary search",
    "cfs_reranking": "CFS, reranking search",
    "cfs_scatter": "CFS, scatter search",
}

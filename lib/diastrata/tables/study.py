"""The tables of `cluster` and `validate`."""

from diastrata.tables.declaration import KEY, Table

SUBTYPES_TABLE = Table(
    "subtypes", "cluster", "A person in a labelling.", f"labelling string, {KEY}, subtype string"
)
LABELLINGS = Table(
    "labellings",
    "cluster",
    "A rule that selects a labelling's people. `definition` holds the labelling's settings, as JSON.",
    "labelling string, definition string, step int, rule string, excluded bigint, remaining bigint",
)
CENTROIDS = Table(
    "centroids",
    "cluster",
    "A centroid's `position` on one variable, which is capped at `ceiling`, less `centre`, over `spread`.",
    "labelling string, hormone string, sex string, subtype string, variable string, "
    "position double, centre double, spread double, ceiling double",
)
SUBTYPE_PROFILES = Table(
    "subtype_profiles",
    "cluster",
    "One variable's distribution in one subtype, under a labelling or a strategy.",
    "labelling string, subtype string, variable string, people bigint, mean double, "
    "p5 double, p25 double, p50 double, p75 double, p95 double",
)
CLUSTER_RESAMPLES = Table(
    "cluster_resamples",
    "cluster",
    "A measure from one bootstrap, or from one cluster-free data set.",
    "dataset string, features string, model string, validation string, resample int, "
    "metric string, subgroup string, value double, error string",
)
VALIDATION_RESAMPLES = Table(
    "validation_resamples",
    "validate",
    "A model on one bootstrap or fold. `confusion` is row by row, the truth in rows, in the order of `classes`.",
    "dataset string, features string, model string, validation string, resample int, accuracy double, "
    "f1_weighted double, classes string, confusion array<int>, aurocs array<double>, error string",
)
VALIDATION_SUMMARY = Table(
    "validation_summary",
    "validate",
    "A scheme's best model: its parameters, and its confusion matrix and macro-averaged ROC curve over folds.",
    "dataset string, features string, model string, parameters string, people int, classes array<string>, "
    "confusion array<int>, luckiest_confusion array<int>, roc array<double>",
)
VOTES = Table(
    "votes",
    "validate",
    "A person outside a labelling, as five schemes' models classify them. `agreeing` voted for `subtype`.",
    f"labelling string, {KEY}, sex string, S2 string, S3 string, S5 string, S6 string, S7 string, "
    "subtype string, agreeing int, tie boolean",
)

"""The tables of `train`."""

from diastrata.tables.declaration import Table

TRAIN_RESAMPLES = Table(
    "train_resamples",
    "train",
    "A model's result on one fold or validation set. `features` says whether the hormone was hidden.",
    "dataset string, features string, model string, validation string, resample int, metric string, "
    "subgroup string, value double",
)
TRAIN_FIGURES = Table(
    "train_figures",
    "train",
    "A point in boruta, importance, omission, proximity, reliability or roc; or what was registered.",
    "labelling string, figure string, series string, label string, x double, y double, people int",
)

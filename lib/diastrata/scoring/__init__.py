"""Subtypes, or any registered model's predictions, for a table of the user's own."""

import logging
import os
from typing import TYPE_CHECKING, Any

import pandas as pd

from diastrata.errors import InputError
from diastrata.scoring.model import Loaded, andis
from diastrata.scoring.scorer import Scorer, columns_needed, free_names
from diastrata.sources.columns import STATUS, unread
from diastrata.sources.mapping import Columns

if TYPE_CHECKING:
    from diastrata.settings import Settings

log = logging.getLogger(__name__)


def assign_subtypes(
    frame: Any, model: str = "andis", columns: Columns = None, output: str | os.PathLike[str] | None = None
) -> Any:
    """The pandas or Spark DataFrame with `subtype`, `p_sidd`, `p_sird`, `p_mod`, `p_mard` and more added.

    `model` is "andis", "champion", a registered name or an MLflow URI. The registry is the one in a run's
    `output` folder, or else MLflow's current one. `columns` is a `--columns` file, or the same as a dict.
    How each column was read is logged to the "diastrata" logger, at level INFO.
    """
    settings = None
    if model != "andis":
        from diastrata.runtime.registry import ambient_settings

        settings = ambient_settings(output)
    return apply(frame, load_model(model, settings), columns)


def load_model(model: str, settings: "Settings | None") -> Loaded:
    if model == "andis" or settings is None:
        return andis()
    from diastrata.runtime import registry

    loaded = registry.load(settings, model)
    if loaded.provenance.get("simulated"):
        log.warning(
            "%s was fitted on SIMULATED people. Its results say nothing about real ones.", loaded.name
        )
    return loaded


def apply(frame: Any, loaded: Loaded, columns: Columns = None) -> Any:
    if isinstance(frame, pd.DataFrame):
        headers = [str(header) for header in frame.columns]
        cells = frame.set_axis(headers, axis=1, copy=False)[columns_needed(loaded.model, headers, columns)]
        scorer = Scorer.for_table(loaded, cells, columns)
        added = scorer(cells)
        added.index, added.columns = frame.index, free_names(added, headers)
        scored = pd.concat([frame.copy(), added], axis=1, copy=False)
    elif hasattr(frame, "sparkSession"):
        from diastrata.scoring.spark import score_spark

        scored, scorer = score_spark(frame, loaded, columns)
    else:
        raise InputError(f"Expected a pandas or Spark DataFrame, not {type(frame).__name__}.")
    log.info("Columns were read as:\n%s", scorer.layout.describe())
    if "has_diabetes" in loaded.model.inputs and not any(map(scorer.layout.has, STATUS)):
        log.info("No column says who has diabetes, so everyone is taken to have it.")
    if others := unread(frame.columns, scorer.layout.columns):
        log.info("Not read, and passed on as they are: %s", others)
    return scored

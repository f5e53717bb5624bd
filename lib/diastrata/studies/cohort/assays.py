"""What each survey's laboratory requires: limits of detection, and bridges between assays."""

from collections import defaultdict
from collections.abc import ItemsView

import numpy as np
import pandas as pd

from diastrata.clinical.dictionary import INGESTED
from diastrata.clinical.measured import with_columns
from diastrata.sources.surveys.layout import Bridge, Survey, surveys


def without_undetected(people: pd.DataFrame) -> pd.DataFrame:
    """A value that only stands for "too low to measure" becomes a gap."""
    floors: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(people), -np.inf))
    for (name, cycle), rows in _releases(people):
        fields = surveys()[name].fields_of(cycle) if name in surveys() else {}
        for variable, field in fields.items():
            if field.below_detection is not None and variable in people:
                declared = INGESTED[variable]
                floors[variable][rows] = declared.from_unit(
                    field.below_detection, field.unit or declared.unit
                )
    kept = {name: people[name].mask(people[name] < floor + 1e-9) for name, floor in floors.items()}
    return with_columns(people, kept)


def bridged(people: pd.DataFrame) -> pd.DataFrame:
    """Each survey's values on the scale of one release's assays."""
    releases, changed = _releases(people), dict[str, np.ndarray]()
    for name, survey in surveys().items():
        for step in survey.bridges:
            found = [
                rows for (of, cycle), rows in releases if of == name and step.since <= cycle <= step.until
            ]
            if step.variable in people and found:
                values = changed.setdefault(step.variable, people[step.variable].to_numpy(float, copy=True))
                rows = np.concatenate(found)
                values[rows] = _across(step, survey, values[rows])
    return with_columns(people, changed)


def _releases(people: pd.DataFrame) -> ItemsView[tuple[str, str], np.ndarray]:
    """Each survey and cycle, with the positions of its rows."""
    return people.groupby(["survey", "cycle"]).indices.items()


def _across(step: Bridge, survey: Survey, values: np.ndarray) -> np.ndarray:
    variable = INGESTED[step.variable]
    scale, _ = variable.conversion(_raw_unit(survey, step.variable))
    converted = pd.eval(step.equation, engine="python", local_dict={"x": values / scale}) * scale
    # An equation with a negative intercept goes below zero for the very lowest values.
    return np.maximum(converted.round(10), (variable.plausible or (0,))[0])


def _raw_unit(survey: Survey, variable: str) -> str:
    fields = (survey.fields_of(cycle).get(variable) for cycle in survey.releases)
    return next(field.unit for field in fields if field) or INGESTED[variable].unit

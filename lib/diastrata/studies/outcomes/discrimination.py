"""How well subtypes tell who will have an event, beside routine measures: Harrell's C, cross-validated."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from diastrata.scoring.centroids import ceilings
from diastrata.stats.cox import concordance, cox_coefficients
from diastrata.stats.resampling import Resample, Row, Study, cross_validation
from diastrata.studies.outcomes.assignments import Assignment
from diastrata.studies.outcomes.endpoints import Endpoint
from diastrata.studies.outcomes.ratios import MIN_EVENTS, independent
from diastrata.studies.outcomes.settings import Outcomes

C_INDEX = "c_index"
LEAST_KEPT = 1 / 3  # a variable is compared only if this share of the people then still have them all


def study(endpoint: Endpoint, lead: Assignment, settings: Outcomes, seed: int) -> Study | None:
    """Age and sex, alone and with each set of further variables, all in the same people."""
    basics = endpoint.age_and_sex.droplevel("level", axis=1)
    people = lead.labelled.loc[lead.labelled.index.intersection(basics.dropna().index)]
    kidney = pd.DataFrame(
        {"egfr": people["egfr"], "albumin": np.log(people["albumin_creatinine_ratio"].clip(0.1))}
    )
    continuous = np.minimum(people[lead.columns].astype(float), ceilings(lead.columns))
    measures, complete = kidney.join(continuous, lsuffix=" kidney"), np.ones(len(people), bool)
    usable = []
    for _, values in measures.items():
        usable.append((complete & values.notna()).sum() > LEAST_KEPT * len(people))
        complete = complete & values.notna() if usable[-1] else complete
    kidney, continuous = kidney.loc[:, usable[:2]], continuous.loc[:, usable[2:]]

    # A subtype with next to no events would have none in some folds.
    subtype = people.loc[complete, "subtype"]
    subtype = subtype[
        endpoint.people["event"].loc[subtype.index].groupby(subtype).transform("sum") >= MIN_EVENTS
    ]
    if subtype.nunique() < 2 or basics.empty:
        return None
    indicators = pd.get_dummies(subtype, dtype=float, drop_first=True)
    extras = {"age_sex": [], "subtypes": [indicators]}
    extras["five_variables" if continuous.shape[1] == 5 else "clinical_variables"] = [continuous]
    if not kidney.empty:
        extras |= {"kidney": [kidney], "kidney_subtypes": [kidney, indicators]}
    models = {
        name: np.hstack([part.loc[subtype.index] for part in (basics, *parts)])
        for name, parts in extras.items()
    }
    followed = endpoint.people.loc[subtype.index]
    plan = cross_validation(followed["event"].to_numpy(), settings.folds, seed, settings.repeats)
    key = {"labelling": lead.labelling, **endpoint.key, "analysis": C_INDEX}
    return Study(key, plan, partial(in_fold, followed, models), batch=25)


def in_fold(people: pd.DataFrame, models: Mapping[str, np.ndarray], fold: Resample) -> Iterator[Row]:
    """Each named model's C among one fold's people, when fitted without them."""
    train, time, event = fold.train, people["time"].to_numpy(), people["event"].to_numpy()
    for features, every in models.items():
        x = every[:, independent(every[train])]
        risk = x[fold.test] @ cox_coefficients(x[train], time[train], event[train])
        value = concordance(time[fold.test], event[fold.test], risk)
        yield {"features": features, "metric": C_INDEX, "subgroup": None, "value": value}

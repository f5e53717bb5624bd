"""Clinics with planted outcomes, as rows of `cohort`, and what `outcomes` makes of them."""

import numpy as np
import pandas as pd
from figures import drawn

from diastrata.arrow import in_arrow
from diastrata.clinical.measured import with_homa2
from diastrata.report.results import Results
from diastrata.runtime.context import Context
from diastrata.runtime.rows import LocalRows
from diastrata.scoring.model import andis
from diastrata.studies.cohort.settings import Prepare
from diastrata.studies.cohort.tables import COHORT
from diastrata.studies.outcomes import report
from diastrata.studies.outcomes.analysis import outcomes
from diastrata.studies.outcomes.settings import Outcomes
from diastrata.tables import METRICS

QUICK = {
    "imputations": 3,
    "most_imputations": 3,
    "folds": 2,
    "repeats": 1,
    "trees": 10,
    "centroid_resamples": 20,
}


def patients(size, seed=0, hormone=False):
    """With the `likeliest` subtype that `andis` gives each."""
    random = np.random.default_rng(seed)
    onset = random.normal(56, 11, size).clip(25, 85)
    people = pd.DataFrame(
        {
            "survey": "own",
            "cycle": "all",
            "person_id": np.arange(size).astype(str),
            "has_diabetes": True,
            "sex": random.choice(["female", "male"], size),
            "age_at_diagnosis": onset,
            "age": onset + random.uniform(0, 1, size) * (90 - onset) / 2,
            "bmi": random.lognormal(3.38, 0.18, size),
            "hba1c": 5.5 + random.lognormal(0.6, 0.6, size).clip(max=9),
        }
    )
    if hormone:
        people["glucose"] = people.hba1c * random.lognormal(0, 0.1, size)
        people["c_peptide"] = people.bmi / 30 * random.lognormal(0.1, 0.4, size)
        people = with_homa2(people, "c_peptide")
    return people.assign(likeliest=andis().model.assign(people).likeliest_subtype)


def maps(**columns):
    """A column of maps, which leave out the gaps."""
    return [
        [pair for pair in row.items() if pd.notna(pair[1])]
        for row in pd.DataFrame(columns).to_dict("records")
    ]


def follow(people, hazard, seed=1):
    """Years to an event of this yearly hazard, or to censoring."""
    random = np.random.default_rng(seed)
    onset, end = (
        random.exponential(1 / np.broadcast_to(hazard, len(people))),
        random.uniform(5, 15, len(people)),
    )
    return np.minimum(onset, end), onset < end


class Studied(dict):
    """The tables of `outcomes` by name, with its `notes`."""

    def __init__(self, people, subtypes=None, rules=None, **settings):
        self.settings, self.notes = Outcomes(**QUICK | settings), []
        cohort = LocalRows.of(people, COHORT.types)
        found = outcomes(
            cohort,
            subtypes,
            rules or {},
            Prepare(),
            self.settings,
            Context("outcomes", 0, note=self.notes.append),
        )
        for table, parts in found.items():
            for part in parts:
                table.check(part.columns)
            if parts:
                self[table.name] = pd.concat(in_arrow(part, table.types).to_pandas() for part in parts)

    def sections(self):
        estimates = self.get("metrics", pd.DataFrame(columns=[*METRICS.types])).assign(job="outcomes")
        results = Results(
            lambda table: self.get(table.name), estimates, {"outcomes": self.settings.model_dump(mode="json")}
        )
        return {section.title: section for section in drawn(report.sections(results)) if section}


def arithmetic_sample():
    """People whom R can be given without a file.

    Times are heavily tied, the last stratum has one unit, and one unit has nobody in the domain.
    """
    i = np.arange(400)
    group, x = i * i % 7 % 3, (i * 37 % 101) / 50
    status = np.select([i * 13 % 17 < 4 + group + 2 * x, i * 7 % 11 < 4], [1, 2], 0)
    people = {
        "time": 1 + (i * 29 % 53) // (2 + group),
        "status": status,
        "event": status == 1,
        "competing": status == 2,
        "group": group,
        "exposed": (group == 1) * 1.0,
        "x": x,
        "weight": 1.0 + i * 11 % 9,
        "stratum": i // 36,
        "psu": np.where(i >= 396, 0, i % 3),
        "domain": (i % 5 > 0) & ~((i < 36) & (i % 3 == 1)),
    }
    return pd.DataFrame(people)

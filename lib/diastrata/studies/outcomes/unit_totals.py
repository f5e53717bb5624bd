"""A survey's adults, reduced on the executors to weighted sums in each sampling unit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from diastrata.clinical.measured import is_yes, meets_criteria, with_columns, without_imputed
from diastrata.runtime.rows import Rows
from diastrata.scoring.integrated import IntegratedRule
from diastrata.stats.regression import sums_by
from diastrata.studies.outcomes import weights
from diastrata.studies.outcomes.insulin_drift import levelled
from diastrata.studies.outcomes.variables import CLINICAL

ALL, NOT_SUBTYPED = "all", "not subtyped"
UNIT = ["survey", "cycle", "stratum", "psu"]
SUBGROUPS = ["sex", "ethnicity"]
# One cell of a unit, and one thing counted in it.
CELL = [*UNIT, "band", *SUBGROUPS, "labelling", "levelled", "measure", "subtype"]
SUMS = ["people", "cases", "weight", "total", "extrapolated", "weight_4yr", "total_4yr", "extrapolated_4yr"]
DESIGN = [f"{sample}_weight{span}" for sample in ("interview", "fasting") for span in ("", "_4yr")]
COLUMNS = [*UNIT, *DESIGN, *weights.WEIGHTS.values(), *CLINICAL, "has_diabetes", "exclusion", "imputed"]


@dataclass(frozen=True)
class Counting:
    """What to count.

    `diagnosed` is asked of everyone interviewed. `prevalence` and `share` (of those with diabetes) are from
    the fasting subsample. The tolerance test is left out of their definition, since only some cycles have it.
    """

    models: Mapping[str, IntegratedRule]  # by labelling
    lead: str  # the labelling that is counted in full; the others give only shares, with no subgroups
    bands: Sequence[int]  # the lowest age of each age group
    drift: pd.Series  # of insulin, by survey and cycle; empty where it is not known

    def totals(self, sampled: Rows) -> pd.DataFrame:
        """CELL and SUMS over the adults, who have COLUMNS, and whether each cycle's insulin users were `reweighted`."""
        factors = weights.factors(sampled)

        def count(batch: pd.DataFrame) -> pd.DataFrame:
            people = weights.with_insulin_users(without_imputed(batch), factors)
            excluded = is_yes(people, "has_diabetes") & people["exclusion"].notna()
            return self.of(with_columns(people, {"excluded": excluded}))

        types = dict.fromkeys(CELL, "string") | {"band": "int", "levelled": "boolean"}
        found = sampled.map(count, types | dict.fromkeys(SUMS, "double")).totals(CELL, SUMS)
        return found.assign(reweighted=pd.MultiIndex.from_frame(found[weights.RELEASE]).isin(factors.index))

    def of(self, people: pd.DataFrame) -> pd.DataFrame:
        """CELL and SUMS for some adults, whose values must be measured ones."""
        diagnosed, fasted = is_yes(people, "diagnosed"), (people["fasting_weight"] > 0).to_numpy()
        case = fasted & (diagnosed | meets_criteria(people[["hba1c", "glucose"]]))
        typed = case & ~people["excluded"].to_numpy(bool)
        band = (np.searchsorted(self.bands, people["age"].fillna(0), "right") - 1).clip(0)
        cells = people[[*UNIT, *SUBGROUPS]].fillna(dict.fromkeys(SUBGROUPS, "")).astype("category")
        cells = cells.join(people[DESIGN]).assign(band=band, injects=typed & is_yes(people, "on_insulin"))
        by_subgroup, overall = _Cells(cells), _Cells(cells.assign(**dict.fromkeys(SUBGROUPS, "")))
        # Someone who did not answer counts as not diagnosed, as in CDC's own estimates.
        parts = [
            by_subgroup.sums(measure, subtype, value, domain).assign(labelling=self.lead, levelled=False)
            for measure, subtype, value, domain in (
                ("diagnosed", ALL, diagnosed, (people["interview_weight"] > 0).to_numpy()),
                ("prevalence", ALL, case, fasted),
                ("share", NOT_SUBTYPED, case & ~typed, case),
            )
        ]
        for labelling, is_levelled, subtype, probability in self._probabilities(people, typed):
            cells = by_subgroup if labelling == self.lead and not is_levelled else overall
            domains = {"share": case, "prevalence": fasted} if labelling == self.lead else {"share": case}
            parts += [
                cells.sums(measure, subtype, probability, domain).assign(
                    labelling=labelling, levelled=is_levelled
                )
                for measure, domain in domains.items()
            ]
        return pd.concat(parts, ignore_index=True)

    def _probabilities(
        self, people: pd.DataFrame, typed: np.ndarray
    ) -> Iterator[tuple[str, bool, str, np.ndarray]]:
        versions = {False: people[typed]}
        if len(self.drift):
            versions[True] = levelled(versions[False], self.drift)
        for labelling, model in self.models.items():
            for is_levelled, shown in versions.items():
                probabilities = np.zeros((len(people), len(model.rule.names)))
                if typed.any():
                    probabilities[typed] = model.predict_proba(shown)
                for subtype, probability in zip(model.rule.names, probabilities.T, strict=True):
                    yield labelling, is_levelled, subtype, probability


class _Cells:
    """People, grouped once by unit, age group and subgroup."""

    def __init__(self, people: pd.DataFrame) -> None:
        groups = people.groupby([*UNIT, "band", *SUBGROUPS], observed=True)
        self.people, self.cell = people, groups.ngroup().to_numpy()
        self.keys = groups.size().index.to_frame(index=False)

    def sums(self, measure: str, subtype: str, value: np.ndarray, domain: np.ndarray) -> pd.DataFrame:
        sample = "interview" if measure == "diagnosed" else "fasting"
        value, people = value[domain], self.people
        extrapolated = value * people["injects"].to_numpy()[domain] * (measure != "diagnosed")
        columns = [np.ones(len(value)), value]
        for name in (f"{sample}_weight", f"{sample}_weight_4yr"):
            weight = np.nan_to_num(people[name].to_numpy(float)[domain])
            columns += [weight, weight * value, weight * extrapolated]
        sums = sums_by(self.cell[domain], np.array(columns).T, len(self.keys))
        found = self.keys.join(pd.DataFrame(sums, columns=SUMS))
        return found[sums[:, 0] > 0].assign(measure=measure, subtype=subtype)

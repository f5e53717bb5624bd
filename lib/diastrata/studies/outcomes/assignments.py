"""The cohort's people with diabetes, and the subtype that each labelling assigns to them."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from diastrata.clinical.criteria import Hormone
from diastrata.clinical.dictionary import PERSON
from diastrata.clinical.measured import INSULIN_RELATED, hide, without_imputed
from diastrata.clinical.subtypes import ANDIS_LABELLING, FIVE, RESCALED, five_columns
from diastrata.errors import InputError, NotApplicable
from diastrata.runtime.context import Context
from diastrata.runtime.rows import Rows
from diastrata.scoring.centroids import CentroidRule, Scaling, ceilings, sex_numbers
from diastrata.scoring.forests import ForestParameters, class_numbers
from diastrata.scoring.integrated import IntegratedRule
from diastrata.scoring.model import andis
from diastrata.scoring.subtype_model import SubtypeModel
from diastrata.scoring.uncertainty import decide
from diastrata.studies.cohort.tables import OWN_DATA
from diastrata.studies.outcomes.settings import Outcomes
from diastrata.studies.outcomes.variables import CLINICAL, commonest_hormone, variables_of
from diastrata.studies.training.subtype_models import Labelled, fit_models

SAMPLING = ["stratum", "psu", "exam_weight", "exam_weight_4yr"]
# Where the hormone is missing these help `andis` to infer it, which may tie a subtype to their own outcomes.
ORGAN_TESTS = ("creatinine", "uric_acid", "alt")


@dataclass(frozen=True)
class Assignment:
    """One labelling. Its frames and series share the index of `Subtyped.people`."""

    labelling: str
    rule: CentroidRule
    labelled: pd.DataFrame  # its people, with their `subtype` and the values that they were labelled on
    classifier: IntegratedRule | None  # gives anyone a probability of each subtype, if one could be fitted

    @property
    def is_published(self) -> bool:
        """Whether its centroids owe nothing to this cohort."""
        return self.labelling == ANDIS_LABELLING

    @property
    def hormone(self) -> Hormone:
        """`andis` takes whichever the cohort has."""
        return commonest_hormone(self.labelled) if self.is_published else self.rule.hormone

    @property
    def columns(self) -> list[str]:
        """The variables that define its subtypes."""
        return five_columns(self.hormone) if self.is_published else [*self.rule.columns]

    @property
    def measured(self) -> pd.DataFrame:
        """Its people who have all of those variables."""
        return self.labelled.dropna(subset=["sex", *self.columns])

    def likeliest(self, people: pd.DataFrame) -> pd.Series:
        """The likeliest subtype of people who may have gaps; without a classifier, only of its own people."""
        subtype = self.labelled["subtype"].reindex(people.index).to_numpy(object, copy=True)
        if self.classifier and (others := pd.isna(subtype)).any():
            subtype[others] = self.predict(people[others])
        return pd.Series(subtype, people.index, name="subtype")

    def predict(self, people: pd.DataFrame) -> np.ndarray:
        probabilities = cast(IntegratedRule, self.classifier).predict_proba(people)
        return np.array(self.rule.names, object)[probabilities.argmax(axis=1)]

    def for_training(self, hormone: Hormone) -> Labelled:
        """The people with all five variables by this hormone, from whom a model can learn the labelling."""
        columns = five_columns(hormone)
        people, rule = self.labelled.dropna(subset=["sex", *columns]), self.rule
        if self.is_published:
            scaling = Scaling.fit(people[columns].to_numpy(float), sex_numbers(people), ceilings(FIVE))
            rule = replace(rule, hormone=hormone, scaling=scaling)
        return Labelled(people, class_numbers(people["subtype"]), rule)


@dataclass(frozen=True)
class Subtyped:
    people: pd.DataFrame  # everyone eligible, with measured values only
    variables: pd.DataFrame  # of the same people: what can be described or adjusted for
    assignments: dict[str, Assignment]  # by labelling
    lead: Assignment
    variants: dict[str, pd.Series]  # the lead's subtypes as each sensitivity analysis takes them


def subtyped(
    eligible: Rows,
    subtypes: Rows | None,
    rules: dict[str, CentroidRule],
    settings: Outcomes,
    context: Context,
) -> Subtyped:
    """A sample of the eligible people, under `andis` and under each labelling that `cluster` made."""
    fitted = sorted(set(rules) - {ANDIS_LABELLING}, key=lambda name: (name != RESCALED, name))
    lead = settings.labelling or ANDIS_LABELLING
    if lead not in (known := [ANDIS_LABELLING, *fitted]):
        raise InputError(f"outcomes.labelling: there is no {lead}. The labellings are {', '.join(known)}.")
    wanted = eligible.select(*PERSON, *CLINICAL, *SAMPLING, "died", "followup_years", *OWN_DATA, "imputed")
    rows = context.sample(wanted, settings.fit_rows)
    if rows.empty:
        raise NotApplicable("The cohort has nobody with diabetes and clinical measurements.")
    people, model = without_imputed(rows), _andis()
    scored = people.assign(subtype=model.assign(people)["likeliest_subtype"]).dropna(subset="subtype")
    assignments = {
        ANDIS_LABELLING: Assignment(ANDIS_LABELLING, model.classifier.rule, scored, model.classifier)
    }
    if subtypes and fitted:
        # Drawn by the same hash, so these include all who are in the sample.
        labels = subtypes.among("labelling", fitted).first_by_hash(
            len(fitted) * settings.fit_rows, context.seed
        )
        for name in fitted:
            subtype = labels[labels["labelling"] == name].set_index(list(PERSON))["subtype"]
            own = without_imputed(rows.join(subtype, on=list(PERSON)), keep=rules[name].defined_by)
            labelled = own.dropna(subset="subtype")
            assignments[name] = Assignment(name, rules[name], labelled, _integrated(labelled, rules[name]))
    variables = variables_of(people)
    variants = _variants(assignments[lead], variables["diabetes_duration"] <= settings.recent_years)
    return Subtyped(people, variables, assignments, assignments[lead], variants)


def _variants(lead: Assignment, recent: pd.Series) -> dict[str, pd.Series]:
    """Those that differ from the main analysis."""
    subtype, found = lead.labelled["subtype"], {}
    if recent.loc[subtype.index].nunique() > 1:
        found["recent_onset"] = subtype[recent]
    if lead.is_published and lead.labelled[list(ORGAN_TESTS)].notna().any(axis=None):
        blind = pd.Series(lead.predict(hide(lead.labelled, ORGAN_TESTS)), subtype.index)
        if (blind != subtype).any():
            found["no_organ_tests"] = blind
    return found


def _andis() -> SubtypeModel:
    return cast(SubtypeModel, andis().model)


def _integrated(labelled: pd.DataFrame, rule: CentroidRule) -> IntegratedRule | None:
    try:
        return IntegratedRule.fit(labelled, rule) if rule.variables == FIVE else None
    except NotApplicable:
        return None


def classified(data: Subtyped, settings: Outcomes, seed: int) -> pd.Series:
    """Everyone's subtype, or "undecidable", by the classifier that the settings name."""
    lead, threshold = data.lead, settings.undecidable_below
    shown = hide(data.people, INSULIN_RELATED) if settings.hide_hormone else data.people
    classifier = lead.classifier
    if settings.classifier != "integrated":
        if not (lead.rule.is_ahlqvists and len(lead.measured)):
            raise InputError(
                f"outcomes.classifier: {settings.classifier} needs a labelling with Ahlqvist's four subtypes, and "
                "people with insulin or C-peptide."
            )
        models = fit_models(
            [settings.classifier], lead.for_training(lead.hormone), ForestParameters(settings.trees), seed
        )
        classifier = models[settings.classifier]
    elif lead.is_published:
        return replace(_andis(), threshold=threshold).assign(shown)["subtype"]
    if classifier is None:
        return lead.labelled["subtype"].reindex(shown.index)
    return pd.Series(decide(classifier.predict_proba(shown), threshold, lead.rule.names), shown.index)

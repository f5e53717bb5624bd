"""The job `prepare`."""

import logging

from diastrata.clinical import eligibility
from diastrata.clinical.dictionary import CLINICS, OWN
from diastrata.runtime.workspace import Workspace
from diastrata.studies.cohort import analysis, preparation
from diastrata.studies.cohort.job import nfhs, repeats
from diastrata.studies.cohort.settings import Prepare
from diastrata.studies.cohort.tables import COHORT, PARTICIPANTS, PREPARATION, RELEASES

log = logging.getLogger(__name__)


def execute(run: Workspace, settings: Prepare) -> None:
    participants, releases = run.rows(PARTICIPANTS), run.collect(RELEASES)
    everyone = releases.groupby("survey")["people"].sum()
    parts, rules = [], {}
    if clinical := [survey for survey in everyone.index if survey != "nfhs"]:
        people, errors = analysis.prepare(participants.among("survey", clinical), settings, run.context)
        run.write_all(errors)
        excluding = eligibility.rules_in_order(settings)
        if (releases["survey"] == OWN).sum() > 1:
            people = repeats.excluded(people, run.spark)
            excluding.append(repeats.RULE)
        parts.append(people)
        rules = {
            survey: [analysis.age_rule(settings, survey not in CLINICS), *excluding] for survey in clinical
        }
    if "nfhs" in everyone:
        people, rules["nfhs"] = nfhs.prepare(participants.where(survey="nfhs"), settings, run.spark)
        parts.append(people)
    run.write(COHORT, *parts)
    if clinical:
        run.write(PREPARATION, preparation.steps(participants, run.written(COHORT), settings))

    counts = run.written(COHORT).totals(["survey", "exclusion", "diabetes_by"])
    run.write_all(analysis.flows(counts, releases, rules))
    log.info("  %s eligible people", f"{counts.loc[counts['exclusion'].isna(), 'count'].sum():,}")

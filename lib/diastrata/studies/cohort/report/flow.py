"""The cohort flow, as a table and as the stages of a diagram."""

import re
from collections.abc import Mapping

import pandas as pd

from diastrata.clinical.dictionary import OMOP
from diastrata.report.flow_diagram import Stage
from diastrata.report.parts import capitalised, counted, survey_name
from diastrata.studies.cohort.tables import EVERYONE, SOURCE_ROWS

# A rule says who stays. These say who does not: the first pattern that matches the rule, and its opposite.
OPPOSITES = {
    r"Aged (\d+) or more": r"Under \1 years old, or of unknown age",
    r"Aged (.*)": r"Not aged \1",
    r"Not likely type 1": "Type 1 or another type of diabetes, recorded or likely",
    r"Has enough (.*)": r"Too few \1",
    r"Has ((?:the )?.* and .*|the .*)": r"Lacks one of \1",
    r"One row for each person.*": "A further row of the same person",
    r"A (.*)": r"Not a \1",
    r"No (impossible .*)": r"An \1",
    r"No (.*)": r"A \1",
    r"Observed (.*)": r"Not observed \1",
    r"Has (two .*)": r"Lacks \1",
    r"Not (.*)": r"\1",
    r"Has (?:an? )?(.*)": r"No \1",
    r"In (.*)": r"Not in \1",
    r"Within (.*)": r"Beyond \1",
    r"(.*) not an outlier": r"\1 is an outlier",
    r"(.*) (known|measured)": r"\1 not \2",
    r"(.*)": r"Did not meet “\1”",
}


def participants(steps: pd.DataFrame) -> int:
    """How many people one survey's flow starts with, once its rows have become people."""
    return int(steps.loc[steps["rule"] == EVERYONE, "remaining"].iloc[0])


def stages(flows: Mapping[str, pd.DataFrame], subtyping: pd.DataFrame | None) -> list[list[Stage]]:
    """A flow for each survey. That of subtyping continues it, or follows them all if there are several."""
    drawn = [_eligibility(survey, steps) for survey, steps in flows.items()]
    if subtyping is None or subtyping.empty:
        return drawn
    eligible, subtyped = subtyping["remaining"].iloc[[0, -1]]
    last = Stage("Assigned a subtype", subtyped, _causes(subtyping), "No subtype")
    if len(drawn) == 1:
        return [[*drawn[0], last]]
    return [*drawn, [Stage("Eligible for subtyping, from all sources", eligible, {}), last]]


def _eligibility(survey: str, steps: pd.DataFrame) -> list[Stage]:
    """Of one survey: the rows of its source if some were not people, its people, and those who are eligible."""
    name, start = survey_name(survey), steps.loc[steps["rule"] == EVERYONE, "step"].iloc[0]
    before, after = steps[steps["step"] < start], steps[steps["step"] > start]
    if survey == OMOP:
        first, second, heading = "People in the database", "People with new diabetes", "Excluded"
    else:
        first, second, heading = SOURCE_ROWS, f"People in {name}", "Rows left out or joined"
    people = Stage(second, participants(steps), _causes(before), heading)
    eligible = Stage("Eligible", steps["remaining"].iloc[-1], _causes(after))
    if before.empty:
        return [people, eligible]
    return [Stage(first, before["remaining"].iloc[0], {}), people, eligible]


def flow_rows(flow: pd.DataFrame, heading: str, whose: pd.Series | str) -> pd.DataFrame:
    """A flow's steps as a table. Its first column says `whose` each step is, such as a survey's."""
    counts = {"Excluded": counted(flow["excluded"]), "Remaining": counted(flow["remaining"])}
    return pd.DataFrame({heading: whose, "Rule": flow["rule"], **counts})


def _causes(steps: pd.DataFrame) -> dict[str, int]:
    excluding = steps[steps["excluded"] > 0]
    return dict(zip(map(_opposite, excluding["rule"]), excluding["excluded"], strict=True))


def _opposite(rule: str) -> str:
    matches = ((re.fullmatch(pattern, rule), opposite) for pattern, opposite in OPPOSITES.items())
    return next(capitalised(found.expand(opposite)) for found, opposite in matches if found)

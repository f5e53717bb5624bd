"""The tables that every study shares."""

from diastrata.tables.declaration import KEY, Table, columns_of
from diastrata.variables import INGESTED, VARIABLES

# A user's own outcomes, by name: years of follow-up, and whether the event ended it. Then their repeat visits.
OVER_TIME = {
    "follow_up": "map<string,double>",
    "events": "map<string,boolean>",
    "later_visits": "array<map<string,double>>",
}
OWN_OUTCOMES = ", ".join(map(" ".join, OVER_TIME.items()))


PARTICIPANTS = Table(
    "participants",
    "ingest",
    "A person, as ingested.",
    f"{KEY}, {columns_of(INGESTED.values())}, {OWN_OUTCOMES}",
)
RELEASES = Table(
    "releases",
    "ingest",
    "A release of a survey, or a user's table, that is in `participants`.",
    "survey string, cycle string, people bigint, fingerprint string, simulated boolean",
)
COHORT = Table(
    "cohort",
    "prepare",
    "An adult, prepared. `exclusion` is the first rule that excludes them; `imputed` names filled variables.",
    f"{KEY}, {columns_of(VARIABLES.values())}, {OWN_OUTCOMES}, "
    "has_diabetes boolean, diabetes_by string, exclusion string, imputed array<string>",
)
COHORT_FLOW = Table(
    "cohort_flow",
    "prepare",
    "A rule of eligibility, in one survey.",
    "survey string, step int, rule string, excluded bigint, remaining bigint",
)
DIABETES_CRITERIA = Table(
    "diabetes_criteria",
    "prepare",
    "The adults whose diabetes a criterion is the first to show: diagnosis, hba1c, ogtt_glucose, then glucose.",
    "survey string, diabetes_by string, people bigint",
)
METRICS = Table(
    "metrics",
    "",
    "An estimate with its 95% interval. `subgroup` is null for the whole.",
    "run_id string, job string, dataset string, features string, model string, validation string, "
    "metric string, subgroup string, estimate double, lower double, upper double, resamples int",
    keeps_every_run=True,
)
RUNS = Table(
    "runs",
    "",
    "A job's run: succeeded, skipped or failed. "
    "`settings`, `inputs` (file fingerprints), `read` (table versions) and `versions` are JSON.",
    "run_id string, job string, status string, error string, version string, settings string, inputs string, "
    "read string, versions string, notes array<string>, failed_fits int, started timestamp, seconds double, "
    "format_version int",
    keeps_every_run=True,
)

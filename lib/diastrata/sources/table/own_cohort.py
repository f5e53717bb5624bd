"""A user's own cohort, as participants."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diastrata import files
from diastrata.clinical.dictionary import INGESTED, OWN
from diastrata.clinical.survey_variables import SURVEYED
from diastrata.clinical.variables import MEASURED
from diastrata.errors import InputError
from diastrata.sources.records.reduction import as_later_visits, as_maps
from diastrata.sources.release import Accounted, Release
from diastrata.sources.table import follow_up, large
from diastrata.sources.table.cells import Source, read_source, table_name, typed_columns
from diastrata.sources.table.columns import decide, recognise
from diastrata.sources.table.headers import column_named, parse
from diastrata.sources.table.identity import ROW, Identity, identify
from diastrata.sources.table.layout import Layout, Values, unread
from diastrata.sources.table.mapping import Columns, answered, entries, load_mapping
from diastrata.sources.table.numbers import TEXT, decimal_mark
from diastrata.sources.table.own_variables import NUMBER, OwnColumn, decide_own
from diastrata.sources.table.questions import INSPECT, Question, refuse
from diastrata.sources.table.reading import Reading
from diastrata.sources.table.settling import VISITS
from diastrata.sources.table.status import STATUS
from diastrata.sources.table.visits import baseline

log = logging.getLogger(__name__)

UNNAMED = "table"  # stands for the file's name where there is only a DataFrame
ONE_ROW_EACH = "One row for each person: their other rows are joined to it"
KNOWN_PERSON = "A visit of someone in the table of people"
RECOGNISED = (
    *STATUS,
    *VISITS,
    *("died", "followup_years", "end_date", "death_date"),
    *(variable.name for variable in (*MEASURED, *SURVEYED)),
)


@dataclass(frozen=True)
class Plan:
    """All that was decided about a table of a study's people."""

    source: Source
    layout: Layout
    values: Values
    identity: Identity
    outcomes: follow_up.Outcomes
    own: Mapping[str, OwnColumn]

    @property
    def questions(self) -> list[Question]:
        questions = [*self.layout.questions, *self.identity.questions, *self.outcomes.questions]
        if self.identity.person.max() + 1 < len(self.identity.person):
            questions += self.layout.questions_of_visits
        return questions


def open_table(table: str | pd.DataFrame, options: Mapping[str, Any]) -> Source:
    """The cells of a file or a DataFrame, with those of any `visits_table` in --columns beside them."""
    if isinstance(table, str):
        source = large.read_source(table, options.get("encoding"))
    elif table.empty:
        raise InputError("The table has no rows of data.")
    elif (headers := table.columns.map(str)).has_duplicates:
        raise InputError(f"The table has two columns called {headers[headers.duplicated()][0]!r}.")
    else:
        source = Source(table.set_axis(headers, axis=1).reset_index(drop=True)).without_totals()
    if not options.get("visits_table"):
        return source
    visits = read_source(str(options["visits_table"]), options.get("encoding"))
    named = (entries(options).get("person_id") or Reading("", "").entry).column
    shared = [named] if named else [name for name in source.cells if parse(name) == "person_id"]
    if not shared:
        raise InputError("--columns: `visits_table` needs a column of identifiers that both tables have.")
    people, seen = (
        cells.assign(_key=Reading("person_id", column_named(cells, shared[0], where)).read(cells).values)
        for cells, where in ((source.cells, "The table"), (visits.cells, "The table of visits"))
    )
    if people["_key"].duplicated().any():
        raise InputError(f"With a `visits_table`, column {shared[0]!r} must give each person one row.")
    seen = seen.drop(columns=column_named(seen, shared[0], "The table of visits")).dropna(subset="_key")
    cells = people.merge(seen, "left", "_key", suffixes=("", ".1")).drop(columns="_key")
    strangers = len(visits.cells) - int(seen["_key"].isin(people["_key"]).sum())
    left_out = {**source.left_out, **({KNOWN_PERSON: strangers} if strangers else {})}
    return Source(cells, left_out, {**visits.missing, **source.missing}, {**visits.labels, **source.labels})


def plan(table: str | pd.DataFrame, columns: Columns = None) -> Plan:
    """Decides everything about a table, and raises none of its questions."""
    options = answered(load_mapping(columns))
    source = open_table(table, options)
    layout = decide(source, [*RECOGNISED, *entries(options)], options)
    cells, values = source.cells, layout.read(source.cells)
    identity = identify(cells, values.people, layout)
    outcomes = follow_up.decide_outcomes(cells, layout, options)
    read = layout.columns | outcomes.columns
    read |= {layout.doubted[question.key] for question in layout.questions if question.key in layout.doubted}
    return Plan(
        source,
        layout,
        values,
        identity,
        outcomes,
        decide_own(cells, read, source.missing, options.get("own")),
    )


def participants(decided: Plan) -> Accounted:
    """Each person's baseline in our variables and units, with their outcomes, later visits and own variables."""
    layout, cells, person = decided.layout, decided.source.cells, decided.identity.person
    first = baseline(cells, decided.values, person, layout)
    people, faults, remarks = layout.complete(first.values)
    if "death_date" in layout.readings and "end_date" in layout.readings and "died" not in people:
        period = follow_up.period(decided.values.people, person)
        years = (period["end"] - period["start"]).where(lambda years: years >= 0)
        people = people.assign(followup_years=years, died=period["died"].astype(float).where(years.notna()))
    people = _as_participants(people).assign(person_id=decided.identity.names, fault=faults, remarks=remarks)

    for column, table in follow_up.follow_up(decided.outcomes, cells, decided.values.people, person).items():
        people[column] = as_maps(table, pa.float64() if column == "follow_up" else pa.bool_())
    if len(first.later):
        people["later_visits"] = as_later_visits(first.later)
    kept = {column: own for column, own in decided.own.items() if own.is_kept}
    for name, kind in (("own_numbers", pa.float64()), ("own_categories", pa.string())):
        chosen = [column for column, own in kept.items() if (own.kind == NUMBER) == (name == "own_numbers")]
        if chosen:
            table = pd.DataFrame({column: kept[column].read(cells[column]) for column in chosen})
            table = (
                table.groupby(person).first()
                if layout.joined
                else table.iloc[first.rows].reset_index(drop=True)
            )
            people[name] = as_maps(table, kind)

    left_out = dict(decided.source.left_out)
    if joined := len(cells) - len(people):
        left_out[ONE_ROW_EACH] = joined
    return Accounted(people, left_out, (*decided.identity.notes, *_set_aside(first.values)))


def confirm(decided: Plan, path: str) -> None:
    """Raises the plan's questions, or else logs how the table is read."""
    refuse(decided.questions)
    _check_and_describe(decided.layout, path)
    for line in decided.outcomes.describe():
        log.info("%s", line)
    for title, is_kept in (("Kept as your own variables", True), ("Left out", False)):
        if names := [column for column, own in decided.own.items() if own.is_kept == is_kept]:
            log.info("  %s: %s", title, unread(names, ()))


def release(table: str | pd.DataFrame, columns: Columns = None) -> Release:
    """The cycle is the file's name, so that a later file adds to this one."""
    path = table if isinstance(table, str) else UNNAMED

    def load(_spark: object) -> Accounted:
        decided = plan(table, columns)
        confirm(decided, path)
        loaded = participants(decided)
        assert isinstance(loaded.participants, pd.DataFrame)
        return replace(loaded, participants=loaded.participants.assign(survey=OWN, cycle=table_name(path)))

    uris = tuple(
        uri for uri in (table, columns, load_mapping(columns).get("visits_table")) if isinstance(uri, str)
    )
    return Release(OWN, table_name(path), uris, load)


def read_cohort(path: str, columns: Columns = None) -> pd.DataFrame:
    """Every visit: `person_id`, our variables in our units, then the other columns as `read_table` types them.

    An impossible value becomes a gap. With no column of identifiers, people are "row 1", "row 2" ....
    """
    source = open_table(path, load_mapping(columns))
    cells, layout = source.cells, recognise(source, [*RECOGNISED, *entries(columns)], columns)
    _check_and_describe(layout, path)
    values = layout.read(cells)
    if layout.joined:
        identity = identify(cells, values.people, layout)
        refuse(identity.questions)
        values, rows, _ = baseline(cells, values, identity.person, layout)
        cells = cells.iloc[rows].reset_index(drop=True)
    people = layout.complete(values).people
    named = people.get("person_id", pd.Series(None, people.index, object)).fillna("")
    names = pd.Series([name or f"{ROW}{row + 1}" for row, name in enumerate(named)], dtype=TEXT)
    people = _as_participants(people).assign(person_id=names)
    others = typed_columns(cells.drop(columns=list(layout.columns)), decimal_mark(cells))
    return people.join(others.rename(columns={name: f"{name}_as_given" for name in (*INGESTED, *people)}))


def _as_participants(people: pd.DataFrame) -> pd.DataFrame:
    people = people[[name for name in people if name in INGESTED or name == "has_diabetes"]]
    yes_no = [name for name in people if name == "has_diabetes" or INGESTED[name].type == "boolean"]
    return people.astype(dict.fromkeys(yes_no, "boolean"))


def _check_and_describe(layout: Layout, path: str) -> None:
    if not layout.readings.keys() & {"hba1c", "glucose", "bmi", "weight"}:
        raise InputError(
            f"No header of {files.name(path)} is recognised as HbA1c, glucose or BMI. Name them with --columns, "
            f"or name a `visits_table` there if another file has them. {INSPECT}"
        )
    log.info("Columns of %s were read as:\n%s", files.name(path), layout.describe())


def _set_aside(values: Values) -> list[str]:
    causes = {"are impossible": values.impossible, "are codes for a missing value": values.coded}
    return [
        f"{count:,} values of {INGESTED[name].label} {cause}, and were set aside."
        for cause, flags in causes.items()
        for name, rows in flags.items()
        if name in INGESTED and (count := int(np.sum(rows)))
    ]

"""A user's cohort that is too large for the driver. A sample decides how it is read, and executors read it."""

import logging
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from diastrata.clinical.dictionary import OWN
from diastrata.errors import InputError
from diastrata.sources import stored
from diastrata.sources.partitions import Tally, people_and_counts
from diastrata.sources.release import Accounted, Release
from diastrata.sources.table import large, own_cohort
from diastrata.sources.table.cells import Source, table_name
from diastrata.sources.table.follow_up import Outcomes
from diastrata.sources.table.identity import ROW, identify
from diastrata.sources.table.large import LargeTable
from diastrata.sources.table.layout import Layout
from diastrata.sources.table.mapping import Columns, load_mapping
from diastrata.sources.table.numbers import is_filled
from diastrata.sources.table.own_cohort import Plan
from diastrata.sources.table.own_variables import OwnColumn
from diastrata.sources.table.questions import Question, refuse
from diastrata.sources.table.totals import NOT_A_TOTAL, labelled_totals

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)

DECIDING_ROWS = 15_000  # with the rare values that are added, still few enough for the reader to use them all
CELLS_A_TASK = 5_000_000
RULES = (NOT_A_TOTAL, own_cohort.ONE_ROW_EACH)


def release(location: str, columns: Columns, participants: pa.Schema) -> Release:
    """As `own_cohort.release`, for a table that `large.needs_spark`. `participants` is that table's schema."""
    options, cycle = load_mapping(columns), table_name(location)

    def load(spark: Callable[[], "SparkSession"]) -> Accounted:
        from pyspark.sql import functions as F

        table = large.open_large(spark(), location, options.get("encoding"))
        if table.count <= table.driver_rows:
            decided = own_cohort.plan(table.sample(table.count).reset_index(drop=True), columns)
            own_cohort.confirm(decided, location)
            found = own_cohort.participants(decided)
            people = pd.DataFrame(found.participants).assign(survey=OWN, cycle=cycle)
            return Accounted(people, Counter(table.left_out) + Counter(found.left_out), found.notes)
        if options.get("visits_table"):
            raise InputError(f"{location} is too large for a `visits_table`. Join the two tables first.")
        decided, identifier = _decide(table, location, columns)
        read = _Reader(
            _with_settled_identity(decided), decided.outcomes, dict(decided.own), list(table.headers)
        )
        tasks = 1 + table.count * len(table.headers) // CELLS_A_TASK
        rows, tally = people_and_counts(
            table.frame.repartition(tasks, table.person(identifier)), read, participants
        )
        refuse(
            {key: Question(key, text, None) for (key, text) in sorted(tally) if key.startswith("?")}.values()
        )
        left_out = Counter(table.left_out) + Counter({rule: tally["left out", rule] for rule in RULES})
        notes = [text.replace("#", f"{count:,}", 1) for (key, text), count in tally.items() if key == "count"]
        notes += [*decided.identity.notes, *(text for key, text in tally if key == "note")]
        named = rows.withColumns({"survey": F.lit(OWN), "cycle": F.lit(cycle)})
        return Accounted(named, left_out, tuple(sorted(set(notes))))

    def version(spark: Callable[[], "SparkSession"]) -> str:
        return stored.version(location, spark)

    others = tuple(uri for uri in (columns, options.get("visits_table")) if isinstance(uri, str))
    return Release(OWN, cycle, others, load, version=version)


def _decide(table: LargeTable, location: str, columns: Columns) -> tuple[Plan, list[str]]:
    """The plan of a sample of whole people, and the columns that say whose a row is."""
    cells = table.sample(DECIDING_ROWS)
    identifier = _identifier(own_cohort.plan(cells, columns))
    cells = table.with_rare_values(table.sample(DECIDING_ROWS, identifier) if identifier else cells)
    cells = cells[~labelled_totals(cells)]
    decided = own_cohort.plan(cells, columns)
    if (reading := decided.layout.readings.get("person_id")) and reading.entry.fill_down is not False:
        identifier = _identifier(decided)
        if reading.entry.fill_down or is_filled(cells[identifier[0]]).mean() < 0.99:
            raise InputError(
                f"Column {identifier[0]!r} has blanks, and so large a table is not read in order. Fill them in, "
                "or say `person_id: {fill_down: false}` in --columns if each such row is a person of its own."
            )
    log.info("  %s rows; a sample of %s decides how they are read.", f"{table.count:,}", f"{len(cells):,}")
    refuse(replace(question, text=_renumbered(question.text, cells.index)) for question in decided.questions)
    own_cohort.confirm(decided, location)
    return decided, _identifier(decided)


def _identifier(decided: Plan) -> list[str]:
    entry = decided.identity.entry
    return [entry["column"]] if entry else list(decided.identity.joined_by)


def _with_settled_identity(decided: Plan) -> Layout:
    """The layout, with what the sample showed of its identifiers, so that no batch decides otherwise."""
    layout, settled = decided.layout, decided.identity.entry
    if not settled:
        return layout
    first = layout.readings["person_id"]
    reading = next(each for each in (first, *first.also) if each.column == settled["column"])
    entry = replace(reading.entry, within=tuple(settled.get("within", ())), fill_down=False)
    return replace(layout, readings={**layout.readings, "person_id": replace(reading, entry=entry, also=())})


@dataclass(frozen=True)
class _Reader:
    """Reads a batch that has all the rows of its people. Questions are counted under "?" and their key."""

    layout: Layout
    outcomes: Outcomes
    own: dict[str, OwnColumn]
    headers: list[str]

    def __call__(self, rows: pa.Table) -> tuple[pd.DataFrame, Tally]:
        cells = large.as_cells(rows, self.headers)
        totals = labelled_totals(cells)
        tally: Tally = Counter({("left out", NOT_A_TOTAL): int(totals.sum())})
        positions, cells = cells.index[~totals], cells[~totals].reset_index(drop=True)
        if cells.empty:
            return pd.DataFrame(), tally
        values = self.layout.read(cells)
        identity = identify(cells, values.people, self.layout)
        batch = Plan(Source(cells), self.layout, values, identity, self.outcomes, self.own)
        questions = [*batch.questions, *self._unsettled(identity.entry)]
        tally.update((f"?{question.key}", _renumbered(question.text, positions)) for question in questions)
        if questions:
            return pd.DataFrame(), tally

        found = own_cohort.participants(batch)
        tally.update({("left out", rule): count for rule, count in found.left_out.items()})
        for note in found.notes:
            if counted := re.match(r"[\d,]+(?= )", note):
                tally["count", "#" + note[counted.end() :]] += int(counted[0].replace(",", ""))
            else:
                tally["note", note] = 1
        people = pd.DataFrame(found.participants)
        names = people["person_id"].astype(object)
        unnamed = names.str.fullmatch(rf"{ROW}\d+").to_numpy(bool)
        if identity.entry:  # an identifier of the user's may itself read "row 7"
            unnamed &= ~names.isin(values.people["person_id"]).to_numpy()
        places = names[unnamed].str.removeprefix(ROW).astype(int).to_numpy() - 1
        names[unnamed] = ROW + (positions[places] + 1).astype(str)
        return people.assign(person_id=names), tally

    def _unsettled(self, entry: dict[str, Any] | None) -> list[Question]:
        """A batch may find that identifiers repeat between sites, where the sample and other batches did not."""
        if not entry or tuple(entry.get("within", ())) == self.layout.readings["person_id"].entry.within:
            return []
        text = (
            f"Some identifiers in {entry['column']!r} are of different people at each {entry['within'][0]!r}. "
            f"Say `person_id: {{within: [{entry['within'][0]}]}}`."
        )
        return [Question("person_id", text, entry)]


def _renumbered(text: str, positions: pd.Index) -> str:
    """A message's numbers of rows in a sample or a batch, as those in the whole table."""
    return re.sub(r"(?<=data row )\d+", lambda found: str(positions[int(found[0]) - 1] + 1), text)

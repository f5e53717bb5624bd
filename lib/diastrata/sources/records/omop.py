"""An OMOP database as a release of participants: people with newly diagnosed type 2 diabetes."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from diastrata.clinical.dictionary import OMOP
from diastrata.errors import InputError
from diastrata.sources import locations, stored
from diastrata.sources.partitions import PEOPLE, people_and_counts
from diastrata.sources.records import concepts, database, entry, notes
from diastrata.sources.records.concepts import ConceptSets
from diastrata.sources.records.participants import kinds_of, participants, schema
from diastrata.sources.records.settings import Omop
from diastrata.sources.release import Accounted, Release

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

CYCLE = "records"  # whatever the database is called, so that a later export replaces an earlier one
# Without the table, these are unknown rather than no.
FROM_TABLE = {"drug_exposure": ("on_insulin", "on_pills"), "death": ("died", "followup_years")}


def release(location: str, settings: Omop) -> Release:
    """`location` is a folder of Delta, Parquet or CSV tables, or `table:CATALOG.SCHEMA`."""
    sets = concepts.load(settings.concepts)
    in_folder = {} if locations.in_catalog(location) else database.in_folder(location)

    def tables(spark: Callable[[], "SparkSession"]) -> dict[str, str]:
        return in_folder or database.in_schema(location, spark())

    def version(spark: Callable[[], "SparkSession"]) -> str:
        return " ".join(stored.version(table, spark) for table in tables(spark).values())

    def load(spark: Callable[[], "SparkSession"]) -> Accounted:
        return _load(spark(), tables(spark), sets, settings)

    # One file of the database shows whether `simulate` wrote it.
    uris = locations.data_files(in_folder["person"])[:1] if in_folder else []
    if settings.concepts:
        uris.append(settings.concepts)
    return Release(OMOP, CYCLE, tuple(uris), load, version=version)


def _load(spark: "SparkSession", locations: dict[str, str], sets: ConceptSets, settings: Omop) -> Accounted:
    from pyspark.sql import functions as F

    from diastrata.sources.records import selection

    tables = {table: database.read(spark, table, location) for table, location in locations.items()}
    counts, below = selection.concept_counts(tables), selection.descendants(tables, sets)
    chosen = selection.members(sets, below, counts)
    people = selection.count_people(tables["person"])
    records = selection.records_by_person(tables, chosen, sets, kinds_of(sets), people)

    entered, tally = people_and_counts(
        records, lambda rows: participants(rows.to_pandas(), sets, settings), schema(sets)
    )

    left_out = {rule: tally["left out", rule] for rule in entry.rules(settings).values()}
    told = (
        *notes.of_tables(tables, has_descendants=len(below) > 0),
        *notes.of_concepts(counts, chosen, sets),
        *notes.of_records(tally),
    )
    if not tally[PEOPLE]:
        flow = (f'The rule "{rule}" leaves out {count:,}.' for rule, count in left_out.items() if count)
        raise InputError("\n".join([f"None of the {people:,} people enters the cohort.", *flow, *told]))
    unknown = [name for table, names in FROM_TABLE.items() if table not in tables for name in names]
    entered = entered.drop(*unknown)
    return Accounted(entered.withColumns({"survey": F.lit(OMOP), "cycle": F.lit(CYCLE)}), left_out, told)

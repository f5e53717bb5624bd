"""The tables of an OMOP database: where they are, and the few columns that we read from each."""

import re
from typing import TYPE_CHECKING

from diastrata import files
from diastrata.errors import InputError
from diastrata.sources import locations, stored

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# The same in versions 5.3 and 5.4. A column in brackets may be absent.
COLUMNS = {
    "person": "person_id gender_concept_id year_of_birth [month_of_birth] [day_of_birth]",
    "observation_period": "person_id observation_period_start_date observation_period_end_date",
    "measurement": "person_id measurement_concept_id measurement_date value_as_number unit_concept_id "
    "[value_as_concept_id] [range_high]",
    "condition_occurrence": "person_id condition_concept_id condition_start_date",
    "drug_exposure": "person_id drug_concept_id drug_exposure_start_date [drug_exposure_end_date]",
    "death": "person_id death_date",
    "concept_ancestor": "ancestor_concept_id descendant_concept_id",
}
OPTIONAL = ("drug_exposure", "death", "concept_ancestor")
REAL_NUMBERS = ("value_as_number", "range_high")


def in_folder(folder: str) -> dict[str, str]:
    """Where each table is: a file or a folder that has its name, in any case."""
    system, path = files.locate(folder)
    if not files.exists(folder) or not system.isdir(path):
        raise InputError(f"There is no folder {folder}. --omop takes a folder of tables; unpack any archive.")
    endings = "|".join(map(re.escape, locations.PARQUET + locations.TEXT))
    found: dict[str, str] = {}
    for name in sorted(map(files.name, system.ls(path, detail=False))):
        table = re.sub(f"({endings})$", "", name.lower())
        if table in found:
            raise InputError(f"{folder} has both {files.name(found[table])} and {name}. Keep one of them.")
        if table in COLUMNS:
            found[table] = f"{files.absolute(folder)}/{name}"
    return _complete(found, folder)


def in_schema(schema: str, spark: "SparkSession") -> dict[str, str]:
    """The same for `table:CATALOG.SCHEMA`."""
    tables = {table: f"{schema}.{table}" for table in COLUMNS}
    found = {
        table: at for table, at in tables.items() if spark.catalog.tableExists(locations.catalog_name(at))
    }
    return _complete(found, schema)


def read(spark: "SparkSession", table: str, location: str) -> "DataFrame":
    """Our columns of a table, typed. A date is a number of days since 1970; what cannot be read is null."""
    frame = stored.read(spark, location)
    present = {name.strip().lower(): (locations.quoted(name), kind) for name, kind in frame.dtypes}
    columns = []
    for entry in COLUMNS[table].split():
        name = entry.strip("[]")
        if name == entry and name not in present:
            raise InputError(f"The table {table.upper()} has no column {name}, which is needed.")
        columns.append(f"{_typed(name, *present.get(name, ('null', 'string')))} as {name}")
    return frame.selectExpr(*columns)


def _typed(name: str, column: str, kind: str) -> str:
    """SQL for a column of any stored type, as the type that its name implies."""
    if name.endswith("_date"):
        if kind.startswith(("date", "timestamp")):
            return f"unix_date(cast({column} as date))"
        dashed = rf"regexp_replace(cast({column} as string), r'^(\d{{4}})(\d\d)(\d\d)$', '$1-$2-$3')"
        return f"unix_date(try_cast({dashed} as date))"
    if name in REAL_NUMBERS:
        return f"try_cast({column} as double)"
    if kind == "string":  # pandas writes the integers of a column with gaps as 8554.0
        column = f"try_cast({column} as decimal(20))"
    return f"try_cast({column} as bigint)"


def _complete(found: dict[str, str], database: str) -> dict[str, str]:
    if missing := [table.upper() for table in COLUMNS if table not in found and table not in OPTIONAL]:
        raise InputError(f"{database} lacks these tables of an OMOP database: {', '.join(missing)}.")
    return found

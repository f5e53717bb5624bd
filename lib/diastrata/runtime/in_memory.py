"""Jobs on one machine, with their tables in memory: no Spark, no files and no MLflow."""

from collections.abc import Sequence
from typing import Any, NoReturn

import pandas as pd
import pyarrow as pa

from diastrata.arrow import schema
from diastrata.errors import NotApplicable
from diastrata.parallel import in_processes
from diastrata.runtime.ledger import Record
from diastrata.runtime.rows import LocalRows
from diastrata.runtime.settings import Common
from diastrata.runtime.staging import checked_row_groups
from diastrata.runtime.workspace import Part, Workspace
from diastrata.stats.resampling import Task
from diastrata.tables import Table


class InMemory(Workspace):
    def __init__(self, settings: Common, record: Record, earlier: Sequence["InMemory"] = ()) -> None:
        super().__init__(settings, record)
        self.earlier = {run.record.job: run for run in earlier}
        self.tables: dict[Table, pa.Table] = {}

    @property
    def spark(self) -> NoReturn:
        raise NotApplicable(f"On these data, `{self.record.job}` needs Spark.")

    def has(self, table: Table) -> bool:
        return table.job in self.earlier and table in self.earlier[table.job].tables

    def rows(self, table: Table) -> LocalRows:
        if not self.has(table):
            raise NotApplicable(
                f"`{self.record.job}` needs the table {table.name}, which `{table.job}` makes."
            )
        return self.earlier[table.job].written(table)

    def collect(self, table: Table) -> pd.DataFrame:
        return self.rows(table).table.to_pandas()

    def written(self, table: Table, *names: str) -> LocalRows:
        return LocalRows(self.tables[table], table.types).select(*(names or table.types))

    def settings_of(self, job: str) -> dict[str, Any]:
        return self.earlier[job].record.settings[job]

    def skip(self, reason: NotApplicable) -> None:
        self.tables = {}
        super().skip(reason)

    def _store(self, table: Table, parts: Sequence[Part]) -> None:
        groups = [schema(table.types).empty_table()]
        for part in parts:
            assert isinstance(part, pd.DataFrame | LocalRows)
            groups += checked_row_groups(table, part)
        self.tables[table] = pa.concat_tables(groups)

    def _compute(self, tasks: Sequence[Task]) -> list[pd.DataFrame]:
        return in_processes(tasks)

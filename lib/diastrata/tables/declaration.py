"""What is declared about a table."""

from collections.abc import Iterable
from dataclasses import dataclass

from diastrata.variables import Variable

# Raised, with a migration, whenever a stored table or the ledger changes in a way that old readers would miss.
FORMAT_VERSION = 1
KEY = "survey string, cycle string, person_id string"


@dataclass(frozen=True)
class Table:
    name: str
    job: str  # that writes it
    row: str  # what a row is
    columns: str  # as Spark DDL. A frame may leave some out, but may not add any.
    keeps_every_run: bool = False

    @property
    def types(self) -> dict[str, str]:
        """Each column's Spark type, in order."""
        return dict(column.split() for column in self.columns.split(", "))


def columns_of(variables: Iterable[Variable]) -> str:
    return ", ".join(f"{variable.name} {variable.type}" for variable in variables)

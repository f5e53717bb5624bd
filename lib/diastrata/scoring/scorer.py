"""Apply a model to the cells of a table. Each person's result depends on their own rows alone."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals
from threadpoolctl import threadpool_limits

from diastrata.clinical.measured import first_true
from diastrata.clinical.settings import Rules
from diastrata.errors import InputError
from diastrata.scoring.model import Loaded, Model, too_little
from diastrata.sources.table.candidates import SUFFIX
from diastrata.sources.table.cells import Source
from diastrata.sources.table.columns import decide
from diastrata.sources.table.layout import Layout, People
from diastrata.sources.table.mapping import Columns
from diastrata.sources.table.numbers import decimal_mark, typed
from diastrata.sources.table.questions import refuse
from diastrata.sources.table.totals import labelled_totals
from diastrata.sources.table.words import plain

BATCH = 50_000  # rows scored at once, which bounds the memory
A_TOTAL = "a total or an average, not a person"
JOINED = "joined to this person's first row, which has their result"


def outputs(model: Model) -> dict[str, str]:
    """Each added column's Spark type."""
    return {**model.outputs, "reason": "string", "model": "string", "model_version": "string"}


def free_names(names: Iterable[str], headers: Iterable[str]) -> list[str]:
    """An added column never replaces one of the user's. Spark and Excel ignore case, so this does too."""
    taken = {header.lower() for header in headers}

    def free(name: str) -> str:
        return free(name + SUFFIX) if name in taken else name

    return [free(name) for name in names]


@dataclass(frozen=True)
class OwnColumns:
    """How a table is read for a model that was trained on a user's own columns."""

    headers: dict[str, str]
    mark: str | None

    @property
    def columns(self) -> set[str]:
        return set(self.headers.values())

    def has(self, name: str) -> bool:
        return name in self.headers

    def read(self, cells: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({name: typed(cells[header], self.mark) for name, header in self.headers.items()})

    def describe(self) -> str:
        return f"  {', '.join(self.headers.values())}: as they are, in the units of the training table"


def lacking(loaded: Loaded, layout: Layout | OwnColumns) -> list[str]:
    """A sentence on the columns that the model needs and the table does not have, if there are any."""
    doubted = layout.doubted if isinstance(layout, Layout) else {}
    asked = {question.key for question in layout.questions} if isinstance(layout, Layout) else set()
    if asked & {"weight", "height", "birth_date", "diagnosis_date", "visit_date", "baseline_date"}:
        asked |= {"bmi"} if asked & {"weight", "height"} else {"age"}
    absent = [
        " or ".join(group)
        + "".join(f" (column {doubted[name]!r} is in doubt)" for name in group if name in doubted)
        for group in loaded.model.needs
        if not any(layout.has(name) or name in asked for name in group)
    ]
    advice = (
        "If the table has one under another header, name it in a --columns file."
        if isinstance(layout, Layout)
        else "Its headers are those of the table that it was trained on."
    )
    return (
        [f"The model {loaded.name} needs a column for {'; and for '.join(absent)}. {advice}"]
        if absent
        else []
    )


@dataclass(frozen=True)
class Scorer:
    """Decided once by `for_table`; then it can be pickled, and called on any batch of the table's rows."""

    loaded: Loaded
    layout: Layout | OwnColumns
    rules: Rules

    @classmethod
    def for_table(
        cls, loaded: Loaded, table: pd.DataFrame | Source, columns: Columns = None, rules: Rules = Rules()
    ) -> "Scorer":
        """Decide how to read a table from its cells, or from a sample of them."""
        model, cells = loaded.model, table.cells if isinstance(table, Source) else table
        if model.harmonised:
            layout = decide(table, model.inputs, columns)
            refuse(layout.questions, lacking(loaded, layout))
            return cls(loaded, layout, rules)
        spelt = {plain(header): header for header in cells.columns}
        own = OwnColumns(
            {name: spelt[plain(name)] for name in model.inputs if plain(name) in spelt}, decimal_mark(cells)
        )
        for text in lacking(loaded, own):
            raise InputError(text)
        if hasattr(model, "check_units"):
            model.check_units(own.read(cells))
        return cls(loaded, own, rules)

    @property
    def joins_rows(self) -> bool:
        """If so, a batch must hold all the rows of each of its people."""
        return isinstance(self.layout, Layout) and self.layout.joined

    def __call__(self, cells: pd.DataFrame, totals: np.ndarray | None = None) -> pd.DataFrame:
        """The added columns, numbered from 0. `totals` are the rows that are no person; by default, by their label."""
        return self._added(cells, labelled_totals(cells) if totals is None else totals, as_categories=False)

    def for_writing(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The same for a file's cells, which have no totals. Text comes as categories, in half the memory."""
        return self._added(cells, np.zeros(len(cells), bool), as_categories=True)

    def _added(self, cells: pd.DataFrame, totals: np.ndarray, as_categories: bool) -> pd.DataFrame:
        if self.joins_rows:
            return self._of_partial_rows(cells.reset_index(drop=True), totals)
        kinds = outputs(self.loaded.model)
        whole = {
            name: np.empty(len(cells), float if kind == "double" else object)
            for name, kind in kinds.items()
            if not (as_categories and kind == "string")
        }

        def score(start: int) -> dict[str, pd.Categorical]:
            rows = slice(start, start + BATCH)
            people = self._people(cells.iloc[rows].reset_index(drop=True))
            people.faults[totals[rows]] = A_TOTAL
            scored = _scored(people, self.loaded, self.rules)
            for name, column in whole.items():
                column[rows] = scored.pop(name)
            return {name: pd.Categorical.from_codes(*pd.factorize(text)) for name, text in scored.items()}

        # BLAS's own threads would only spin beside ours.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
            parts = list(pool.map(score, range(0, len(cells), BATCH)))
        added = {
            name: whole[name] if name in whole else union_categoricals([part[name] for part in parts])
            for name in kinds
        }
        return pd.DataFrame(added, copy=False)

    def _people(self, cells: pd.DataFrame) -> People:
        if isinstance(self.layout, OwnColumns):
            return People(self.layout.read(cells), *np.full((2, len(cells)), None))
        return self.layout.complete(self.layout.read(cells, {*self.layout.readings} - {"person_id"}))

    def _of_partial_rows(self, cells: pd.DataFrame, totals: np.ndarray) -> pd.DataFrame:
        from diastrata.sources.table.identity import identify
        from diastrata.sources.table.visits import baseline

        assert isinstance(self.layout, Layout)
        parts = cells[~totals].reset_index(drop=True)
        values = self.layout.read(parts)
        identity = identify(parts, values.people, self.layout)
        refuse(identity.questions)
        first = baseline(parts, values, identity.person, self.layout)
        results = _scored(self.layout.complete(first.values), self.loaded, self.rules)
        added = {name: np.full(len(cells), None, column.dtype) for name, column in results.items()}
        added["reason"] = np.where(totals, A_TOTAL, np.array(JOINED, object))
        for name, column in results.items():
            added[name][np.flatnonzero(~totals)[first.rows]] = column
        return pd.DataFrame(added).assign(model=self.loaded.name, model_version=self.loaded.version)


def scored_participants(participants: pd.DataFrame, loaded: Loaded, rules: Rules) -> pd.DataFrame:
    """`person_id` and the added columns, for rows of `participants`: what `score` gives their baseline rows."""
    noted = participants.reindex(columns=["fault", "remarks"]).to_numpy(object, na_value=None)
    people = People(participants.reset_index(drop=True), *noted.T)
    return participants[["person_id"]].assign(**_scored(people, loaded, rules))


def _scored(read: People, loaded: Loaded, rules: Rules) -> dict[str, np.ndarray]:
    model, reason = loaded.model, read.faults
    people = read.people.reindex(columns=list(model.inputs))
    if "reason" not in model.outputs:
        reason = np.where(pd.isna(reason), first_true(too_little(people, model.needs), len(people)), reason)
    sound = pd.isna(reason)
    added = {
        name: np.full(len(people), None, float if kind == "double" else object)
        for name, kind in outputs(model).items()
    }
    added["reason"][:], added["model"][:], added["model_version"][:] = reason, loaded.name, loaded.version
    if sound.any():
        predicted = model.predict(people if sound.all() else people[sound], rules)
        for name in added.keys() & set(predicted):
            added[name][sound] = predicted[name].to_numpy()
    if "inferred" in added and (rows := pd.notna(read.remarks) & sound).any():
        inferred, remarks = added["inferred"][rows], read.remarks[rows]
        both = pd.notna(inferred)
        remarks[both] = inferred[both] + "; " + remarks[both]
        added["inferred"][rows] = remarks
    return added


def check_distinct(headers: Sequence[str], read: Iterable[str]) -> None:
    """A repeated header would be ambiguous, if it is read."""
    for header in (header for header in read if headers.count(header) > 1):
        raise InputError(f"The table has two columns called {header!r}.")

"""How a table is read. A `Layout` is decided once, can be pickled, and reads any batch of rows row by row."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from diastrata.clinical import homa2
from diastrata.clinical.derivation import DERIVATIONS, SOURCES, derive
from diastrata.clinical.measured import Flags, first_true, listed
from diastrata.sources.table.dates import completed_years
from diastrata.sources.table.long import Tests
from diastrata.sources.table.questions import Question
from diastrata.sources.table.reading import Reading
from diastrata.sources.table.status import with_status
from diastrata.sources.table.treatment import DrugColumn, treatment
from diastrata.sources.table.vocabulary import READABLE

# An impossible value of one of these leaves a person without a subtype. Any other is only set aside.
DEFINING = ("age", "age_at_diagnosis", "bmi", "hba1c", "glucose", "c_peptide")
HOMA2 = (*homa2.COLUMNS["insulin"], *homa2.COLUMNS["c_peptide"])


class Values(NamedTuple):
    people: pd.DataFrame  # the variables in our units, with yes as 1 and dates in years
    impossible: Flags  # by variable, the rows whose cell held an impossible value
    coded: Flags  # and those whose cell held a code for "missing"


class People(NamedTuple):
    people: pd.DataFrame  # with what follows from their values, and who has diabetes
    faults: np.ndarray  # why each cannot be scored, or None
    remarks: np.ndarray  # what was worked out or set aside, or None


@dataclass(frozen=True)
class LaterVisit:
    """One of the visits that stand side by side in a row."""

    years: float | None  # since baseline, if the headers say
    readings: Mapping[str, Reading]


@dataclass(frozen=True)
class Layout:
    readings: Mapping[str, Reading]
    notes: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()  # until these are answered, the table cannot be read
    questions_of_visits: tuple[Question, ...] = ()  # these matter only if a person has several rows
    doubted: Mapping[str, str] = field(
        default_factory=dict
    )  # the column of each variable that was not settled
    drugs: tuple[DrugColumn, ...] = ()
    later: tuple[LaterVisit, ...] = ()
    tests: Tests | None = None
    joined: bool = False  # whether each row holds only a part of a person
    has_no_identifier: bool = False  # as the user says, so that each row is a person
    everyone_has_diabetes: bool = True  # as no column says who has it
    as_of: float = np.nan  # the date of the examination, where no column gives it

    @property
    def columns(self) -> set[str]:
        """The table's columns that are read."""
        readings = [
            *self.readings.values(),
            *(each for visit in self.later for each in visit.readings.values()),
        ]
        read = {column for reading in readings for column in reading.columns} | {d.column for d in self.drugs}
        return read - set(self.tests.wanted) | set(self.tests.columns) if self.tests else read

    @property
    def measured(self) -> set[str]:
        """Those of them that are read as numbers."""
        numeric = (each for each in self.readings.values() if READABLE[each.variable].plausible)
        return {each.column for reading in numeric for each in (reading, *reading.also)}

    def has(self, name: str) -> bool:
        """Whether the table gives the variable, or what it follows from."""
        known = {*self.readings, *(("on_insulin", "on_pills") if self.drugs else ())}
        is_dated = bool(known & {"visit_date", "baseline_date"}) or not np.isnan(self.as_of)
        if is_dated and "birth_date" in known:
            known.add("age")
        if "diagnosis_date" in known and (is_dated or "birth_date" in known):
            known.add("age_at_diagnosis" if "birth_date" in known else "diabetes_duration")
        return name in known or set(SOURCES.get(name, [name])) <= known

    def spread(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The cells, with a column for each test if they have a row for each."""
        return self.tests.spread(cells) if self.tests else cells

    def read(self, cells: pd.DataFrame, only: Collection[str] | None = None) -> Values:
        """Each row's variables, or `only` some of them."""
        cells = self.spread(cells)
        read = {
            name: each.read(cells) for name, each in self.readings.items() if only is None or name in only
        }
        people = pd.DataFrame({name: column.values for name, column in read.items()}, cells.index, copy=False)
        for name, taken in treatment(self.drugs, cells).items():
            people[name] = np.fmax(people.get(name, np.nan), taken)
        if "fasted" in people:
            hours = people.get("fasting_hours", pd.Series(np.nan, people.index))
            people["fasting_hours"] = hours.mask(people.pop("fasted") == 0, 0.0)
        return Values(
            people,
            {name: column.impossible for name, column in read.items() if column.impossible.any()},
            {name: column.coded for name, column in read.items() if column.coded.any()},
        )

    def complete(self, values: Values) -> People:
        """Works out ages from dates, BMI and who has diabetes, and what each impossible value means for its row."""
        people, from_dates, out_of_order = self._with_ages(values.people)
        people, derived, absurd = derive(people)
        faults: Flags = {}
        remarks = from_dates | derived
        for name, rows in values.impossible.items():
            blocks = rows & _is_needed(name, people)
            faults[f"impossible value of {name} in column {self.readings[name].column}"] = blocks
            remarks[f"value set aside: impossible {name}"] = rows & ~blocks
        faults |= {f"impossible value of {how}": rows for how, rows in (out_of_order | absurd).items()}
        remarks |= {f"missing code in {name}": rows for name, rows in values.coded.items()}
        return People(
            with_status(people, self.everyone_has_diabetes),
            first_true(faults, len(people)),
            listed(remarks, len(people)),
        )

    def _with_ages(self, people: pd.DataFrame) -> tuple[pd.DataFrame, Flags, Flags]:
        """Also gives the rows that were filled, and those whose dates are in an impossible order."""
        filled: Flags = {}
        impossible: Flags = {}
        if "birth_date" not in people and "diagnosis_date" not in people:
            return people, filled, impossible
        known = people.reindex(columns=["birth_date", "diagnosis_date", "visit_date", "baseline_date"])
        birth, diagnosis = known["birth_date"], known["diagnosis_date"]
        seen = known["visit_date"].fillna(known["baseline_date"]).fillna(self.as_of)
        worked_out = {
            "age": completed_years(birth, seen),
            "age_at_diagnosis": completed_years(birth, diagnosis),
            # A diagnosis may be recorded a little after the visit that made it, or only by its year.
            "diabetes_duration": (seen - diagnosis).mask((seen - diagnosis).between(-1, 0), 0.0),
        }
        for name, years in worked_out.items():
            given = people.get(name, pd.Series(np.nan, people.index))
            gaps, possible = given.isna() & years.notna(), years.between(0, 120)
            people = people.assign(**{name: given.mask(gaps & possible, years)})
            if name != "diabetes_duration":
                filled[f"{name} from dates"] = (gaps & possible).to_numpy()
                impossible[f"{name} from dates"] = (gaps & ~possible).to_numpy()
        return people, filled, impossible

    def describe(self) -> str:
        rows = [(reading.column, name, reading.describe()) for name, reading in self.readings.items()]
        rows += [(drugs.column, "on_insulin, on_pills", " by the drugs' names") for drugs in self.drugs]
        width = max((len(column) for column, _, _ in rows), default=0)
        lines = [f"  {column:<{width}}  ->  {name:<20}{how}".rstrip() for column, name, how in rows]
        if self.tests:
            lines.insert(0, f"  Each row is one test, named in {self.tests.name[0]!r}.")
        if self.later:
            times = ("unknown" if visit.years is None else f"{visit.years:.2g}" for visit in self.later)
            lines.append(f"  Later visits stand side by side. Years since baseline: {', '.join(times)}.")
        return "\n".join([*lines, *self.notes])


def unread(headers: Iterable[object], read: Collection[str]) -> str:
    """The first few headers that were not read; nothing if all were."""
    others = [str(header) for header in headers if str(header) not in read]
    return ", ".join(others[:20]) + (f" and {len(others) - 20} more" if len(others) > 20 else "")


def _is_needed(name: str, people: pd.DataFrame) -> np.ndarray:
    """A bad weight matters only where BMI must come from it, and a bad HOMA2 where ours cannot replace it."""
    if hormones := [hormone for hormone, names in homa2.COLUMNS.items() if name in names]:
        missing = ["glucose", *hormones]
    elif name == "glucose":  # real values do pass its limits, and HbA1c is what defines the subtypes
        missing = ["hba1c"]
    elif name in DEFINING:
        missing = [name]
    else:
        missing = [target for target in DERIVATIONS if name in SOURCES[target]]
    return people.reindex(columns=missing).isna().any(axis=1).to_numpy()

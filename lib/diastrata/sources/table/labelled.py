"""A user's table as predictors and a yes/no target, for `detect`, `compare` and `evaluate`.

Notes and errors name columns. They give no cell's value and no count of people.
"""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from diastrata.errors import InputError
from diastrata.sources.table import large, screening, units
from diastrata.sources.table.answers import YES_NO
from diastrata.sources.table.cells import Source, table_name, typed_columns
from diastrata.sources.table.columns import decide
from diastrata.sources.table.headers import column_named, parse
from diastrata.sources.table.layout import Layout
from diastrata.sources.table.mapping import Columns, entries, load_mapping
from diastrata.sources.table.numbers import as_text, decimal_mark, distinct_text, to_numbers, typed
from diastrata.sources.table.questions import refuse
from diastrata.sources.table.vocabulary import READABLE
from diastrata.stats.predictors import CasesAndControls

Note = Callable[[str], None]
# fmt: off
# What subgroups and the ADA score are made from.
TRAITS = ("age", "sex", "bmi", "ethnicity", "asian", "family_history", "hypertension", "physically_active",
          "gestational_diabetes")
# fmt: on
YES = {word for word, yes in YES_NO.items() if yes} | {"sí", "tested positive"}
NO = {word for word, yes in YES_NO.items() if not yes} | {"tested negative"}
CASE = YES | {"diabetes", "diabetic", "t2d", "t2dm", "dm", "case", "dead", "died"}
CONTROL = NO | {"control", "healthy", "normal", "alive", "-1"}
NEVER_ZERO = re.compile(
    r"((fasting|plasma|blood|serum) )*(glucose|insulin)|(systolic |diastolic )?(blood )?pressure|"
    r"(triceps )?skin ?(fold )?thickness|triceps|bmi|mass|plas|pres|skin|insu|"
    r"hba1c|sbp|dbp|height|weight|waist"
)
ONE_UNIT = 0.95  # the share of a column's values that must be possible in the same unit
# The UCI copy of the Pima table has no header. These are its columns and their totals.
PIMA = {
    "Pregnancies": 2953, "Glucose": 92847, "BloodPressure": 53073, "SkinThickness": 15772, "Insulin": 61286,
    "BMI": 24570, "DiabetesPedigreeFunction": 362, "Age": 25529, "Outcome": 268,
}  # fmt: skip


def words(name: str) -> str:
    """A heading in lower case, without its unit: "SkinThickness (mm)" gives "skin thickness"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", re.sub(r"[(\[].*", "", name) or name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def read_labelled(
    path: str,
    target: str,
    positive: object,
    zeros_missing: bool,
    note: Note,
    sample: Callable[[int], np.ndarray] = np.arange,
    columns: Columns = None,
) -> tuple[CasesAndControls, list[pd.Series]]:
    """The people whose target is known, and the columns that may say which of their rows are one person's.

    Predictors stay in the table's own units.

    Parameters:
        positive: the target's value that means diabetes, or None if its values say so themselves.
        zeros_missing: whether impossible values, such as a BMI of 0 or 999, become gaps.
        sample: given the number of people, the positions of those to keep.
        columns: a `--columns` file, or the same as a dict.
    """
    source, outcome = source_and_outcome(path, target, positive, note, columns)
    kept = sample(len(outcome))
    source = replace(source, cells=source.cells.iloc[kept].reset_index(drop=True))
    table = typed_columns(source.cells, decimal_mark(source.cells))
    layout = _layout(source, columns)
    variables = {header: variable for header in table if (variable := parse(header))}
    variables |= {reading.column: name for name, reading in layout.readings.items()}

    predictors, left_out, identifiers = {}, {}, []
    for header, column in table.items():
        if kind := _private_kind(column, variables.get(header), layout):
            left_out[header] = f"is {kind}"
            if kind != screening.DATE or variables.get(header) == "birth_date":
                identifiers.append(as_text(column).str.casefold().str.replace(r"\W+", "", regex=True))
        elif _mixes_units(column, layout):
            left_out[header] = "mixes values in two units"
        else:
            predictors[header] = _possible(column, source.cells, layout) if zeros_missing else tidy(column)
            if (predictors[header].isna() & labels(column).notna()).any():
                note(
                    f"{header}: values that are impossible, codes for missing or not numbers count as missing."
                )
    people = CasesAndControls(
        table_name(path),
        pd.DataFrame(predictors, table.index),
        outcome[kept],
        np.arange(len(table)),
        left_out,
        traits=_traits(source.cells, layout),
        variables=variables,
    )
    return people, identifiers


def source_and_outcome(
    path: str, target: str, positive: object, note: Note, columns: Columns
) -> tuple[Source, np.ndarray]:
    """The other cells of the rows whose target is known, and that target with diabetes as 1."""
    source = large.read_source(path, load_mapping(columns).get("encoding"))
    if large.IN_SAMPLE in source.left_out:
        note("The table is too large to read whole, so a random sample of its people is used.")
    cells = source.with_gaps()
    target, mark = column_named(list(cells), target, path), decimal_mark(cells)
    if _is_headerless_pima(cells, mark):
        names = dict(zip(cells, PIMA, strict=True))
        cells, target = cells.rename(columns=names), names[target]
        note("The file has no header; it is the Pima table, and its columns got their usual names.")
    outcome = _outcome(target, typed(cells.pop(target), mark), positive, note)
    return replace(source, cells=cells.loc[outcome.index].reset_index(drop=True)), outcome.to_numpy(int)


def read_traits(source: Source, columns: Columns) -> pd.DataFrame:
    """Those of TRAITS that the table has, in our units."""
    return _traits(source.cells, _layout(source, columns))


def _traits(cells: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    people = layout.complete(layout.read(cells)).people
    return people[[name for name in TRAITS if name in people]].dropna(axis=1, how="all")


def _layout(source: Source, columns: Columns) -> Layout:
    """How `score` would read the table.

    A column in doubt is still a predictor, since a model needs no unit. So only a doubt about the user's own
    mapping is raised.
    """
    layout = decide(
        source, [name for name in READABLE if name not in ("has_diabetes", "visit_number")], columns
    )
    if layout.tests:
        raise InputError("The table has a row for each test. Give one with a row for each person or visit.")
    refuse(question for question in layout.questions if entries(columns).get(question.key))
    return layout


def _private_kind(column: pd.Series, variable: str | None, layout: Layout) -> str | None:
    """A measure that the reader knows is no identifier, even in a table that is sorted by it."""
    if variable == "person_id":
        return screening.IDENTIFIER
    return None if column.name in layout.measured else screening.private_kind(str(column.name), column)


def _mixes_units(column: pd.Series, layout: Layout) -> bool:
    """Whether the reader doubts this column, and no one unit can account for the values that some unit can."""
    variable = next(
        (READABLE[name] for name, header in layout.doubted.items() if header == column.name), None
    )
    if variable is None or not variable.other_units:
        return False
    values = as_numbers(column).to_numpy()
    possible = np.array(
        [units.possible(variable, values, unit) for unit in (variable.unit, *variable.other_units)]
    )
    return possible.sum(axis=1).max() < ONE_UNIT * possible.any(axis=0).sum()


def _possible(column: pd.Series, cells: pd.DataFrame, layout: Layout) -> pd.Series:
    """A predictor in its own unit, with gaps for impossible values and codes for missing."""
    values = tidy(column)
    reading = next((each for each in layout.readings.values() if each.column == column.name), None)
    variable = READABLE[reading.variable] if reading else None
    if reading and variable and variable.plausible and reading.unit in (variable.unit, *variable.other_units):
        values = pd.Series(
            variable.to_unit(reading.read(cells).values, reading.unit or "").round(9), column.index
        )
    elif values.dtype != object:
        values = screening.screened(str(column.name), values)
    values = values.rename(column.name)
    return values.mask(values == 0) if never_zero(values) else values


def _is_headerless_pima(cells: pd.DataFrame, mark: str | None) -> bool:
    if cells.columns[0] != "column_1" or cells.shape[1] != len(PIMA):
        return False
    return [np.round(to_numbers(column, mark).sum()) for _, column in cells.items()] == [*PIMA.values()]


def tidy(cells: pd.Series) -> pd.Series:
    """Floats for numbers and for yes or no; otherwise lower-case text."""
    values = as_numbers(cells)
    if cells.dtype.kind in "biuf":
        return values
    text = labels(cells)
    is_answers = set(text.dropna()) <= YES | NO
    return values if is_answers or to_numbers(text).count() >= 0.8 * text.count() else text


def as_numbers(cells: pd.Series) -> pd.Series:
    """Yes is 1 and no is 0; other words, and infinities, are gaps."""
    if cells.dtype.kind in "biuf":
        return to_numbers(cells).replace([np.inf, -np.inf], np.nan)
    answers = labels(cells).map(dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0))
    return to_numbers(cells.astype(object)).fillna(answers.astype(float))


def labels(cells: pd.Series) -> pd.Series:
    """The same text for 1 and 1.0, and for "Tested_Positive" and "tested positive"."""
    codes, text = distinct_text(cells)
    text = (
        text.str.lower().str.replace(r"[\s_]+", " ", regex=True).str.replace(r"[.,]0{1,2}$", "", regex=True)
    )
    return pd.Series(text.to_numpy(object, na_value=None)[codes], index=cells.index, name=cells.name)


def never_zero(cells: pd.Series) -> bool:
    """Whether this is a measurement, not a yes or no, and zero is impossible for it."""
    return (
        bool(NEVER_ZERO.fullmatch(words(str(cells.name)))) and cells.dtype != object and cells.nunique() > 10
    )


def _outcome(target: str, cells: pd.Series, positive: object, note: Note) -> pd.Series:
    text = labels(cells).dropna()
    if len(text) < len(cells):
        note(f"Rows with no {target} are left out.")
    values = sorted(set(text))
    if positive is not None:
        cases = set(labels(pd.Series([str(positive)]))) & set(values)
    else:
        cases = {v for v in values if v in CASE}
        controls = {v for v in values if v in CONTROL or re.match(r"(no|not) |non[- ]?d", v)}
        if len(values) == 2 and len(controls) == 1 and not cases and not controls & {"0", "f"}:
            cases = set(values) - controls
        elif cases | controls != set(values) and (len(values) != 2 or "1" in cases):
            cases = set()  # 1 and 2 could be either way round, and a third value is neither
    if not cases or len(cases) == len(values):
        raise InputError(
            f"The target {target} does not show who has diabetes: its distinct values number {len(values):,}. It "
            "needs people with diabetes and people without; name the value that means diabetes with "
            "--set detect.positive=VALUE, or compare.positive or evaluate.positive."
        )
    others = " Every other value is a control." if len(values) - len(cases) > 1 else ""
    note(f"The positive class is {target} = {' or '.join(sorted(cases))}.{others}")
    return text.isin(cases)

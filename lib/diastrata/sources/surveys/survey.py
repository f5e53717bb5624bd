"""Finds the releases of conf/surveys among a user's files, and harmonises each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from diastrata import files
from diastrata.clinical.dictionary import INGESTED
from diastrata.errors import InputError
from diastrata.sources.release import Batches, Release
from diastrata.sources.surveys.layout import Field, File, Survey, surveys
from diastrata.sources.surveys.raw import EXTENSIONS, read_raw
from diastrata.sources.surveys.settings import Ingest
from diastrata.sources.table.cells import check_size

Located = Mapping[str, tuple[str, File]]  # role -> the file's URI and layout
# People are numbered at random, so a subsample that lacks this many in a row has been cut off.
MOST_MISSING_AT_THE_END = 25


def releases(found: Sequence[str], settings: Ingest) -> list[Release]:
    by_name = defaultdict(list)
    for uri in found:
        by_name[files.name(uri).lower()].append(uri)
    chosen = []
    for name, survey in surveys().items():
        located = {cycle: _located(survey.files_of(cycle), by_name) for cycle in survey.releases}
        present = [cycle for cycle in located if set(located[cycle]) - {"mortality"}]
        for cycle in _without_overlap(survey, present, settings.overlap):
            _check_complete(f"{name.upper()} {cycle}", survey.files_of(cycle), located[cycle])
            renamed = settings.columns.get(name, {}) | settings.columns.get(cycle, {})
            fields = _overridden(survey.fields_of(cycle), renamed)
            chosen.append(_release(name, cycle, located[cycle], fields))
    return chosen


def harmonise(located: Located, fields: Mapping[str, Field]) -> pd.DataFrame:
    """One release's people, with the dictionary's names, units and codes."""
    tables = {role: _keyed(uri, layout, role, fields) for role, (uri, layout) in located.items()}
    if any(table.index.dtype == object for table in tables.values()):
        tables = {role: table.set_axis(table.index.astype(str)) for role, table in tables.items()}
    _check_same_people(located, tables)
    people = next(iter(tables.values())).index
    tables = {role: table.reindex(people).reset_index(drop=True) for role, table in tables.items()}
    variables = {"person_id": pd.Series(people.astype("string[pyarrow]"), dtype=object)}
    for name, field in fields.items():
        sources = {located[role][0]: tables[role] for role in field.file if role in tables}
        variables[name] = _values(name, field, sources)
    return pd.DataFrame(variables, pd.RangeIndex(len(people)))


def _doubts(release: str, fields: Mapping[str, Field]) -> tuple[str, ...]:
    columns = {name: "/".join(f.columns) for name, f in fields.items() if f.unverified}
    listed = ", ".join(f"{name} = {column or 'none known'}" for name, column in columns.items())
    if not columns:
        return ()
    return (f"Unverified column names in {release}, which ingest.columns can set: {listed}.",)


def _release(survey: str, cycle: str, located: Located, fields: Mapping[str, Field]) -> Release:
    def people() -> Batches:
        yield harmonise(located, fields).assign(survey=survey, cycle=cycle)

    uris = tuple(uri for uri, _ in located.values())
    return Release(survey, cycle, uris, lambda _spark: people, _doubts(f"{survey.upper()} {cycle}", fields))


def _located(layouts: Mapping[str, File], by_name: Mapping[str, list[str]]) -> Located:
    located = {}
    for role, layout in layouts.items():
        names = (f"{name}{extension}".lower() for extension in EXTENSIONS for name in layout.names)
        if copies := next((by_name[name] for name in names if name in by_name), None):
            if len(copies) > 1 and len(set(map(files.fingerprint, copies))) > 1:
                raise InputError(f"{copies[0]} and {copies[1]} have the same name but differ. Remove one.")
            check_size(copies[0])
            located[role] = copies[0], layout
    return located


def _without_overlap(survey: Survey, present: list[str], prefer: str) -> list[str]:
    """Overlapping releases give the same people different numbers, so only one of the two may be read."""
    pairs = [(cycle, inner) for cycle in present if (inner := survey.releases[cycle].includes) in present]
    dropped = {larger if prefer == "mortality" else inner for larger, inner in pairs}
    return [cycle for cycle in present if cycle not in dropped]


def _check_complete(release: str, layouts: Mapping[str, File], located: Located) -> None:
    for role, layout in layouts.items():
        if layout.required and role not in located:
            beside = next(iter(located.values()))[0]
            raise InputError(
                f"{release} lacks its {role} file, {' or '.join(layout.names)}. "
                f"Add it, or remove the release's other files, such as {beside}."
            )


def _overridden(fields: dict[str, Field], renamed: Mapping[str, str]) -> dict[str, Field]:
    if unknown := set(renamed) - set(INGESTED):
        raise InputError(f"Setting ingest.columns: there is no variable {', '.join(sorted(unknown))}.")
    return fields | {
        name: fields[name].model_copy(
            update={"column": (column,), "mean_of": (), "any_of": (), "required": True, "unverified": False}
        )
        for name, column in renamed.items()
        if name in fields
    }


def _keyed(uri: str, layout: File, role: str, fields: Mapping[str, Field]) -> pd.DataFrame:
    key = [column.upper() for column in layout.key]
    named = [f.all_columns for f in fields.values() if role in f.file]
    table = read_raw(uri, layout, {*key, *(column.upper() for columns in named for column in columns)})
    if absent := [column for column in key if column not in table]:
        raise InputError(f"{uri} has no column {absent[0]}, which identifies people.")
    table.index = _person_ids([table[column] for column in key])
    if table.index.hasnans or table.index.has_duplicates:
        raise InputError(f"{uri} has rows whose {', '.join(key)} is missing or repeated.")
    return table


def _person_ids(key: Sequence[pd.Series]) -> pd.Index:
    """Whole numbers where the key is one, since they join much faster than text."""
    if len(key) == 1 and key[0].dtype == float and np.all(key[0].to_numpy() % 1 == 0):
        return pd.Index(key[0].to_numpy("int64"))
    first, *rest = map(_as_text, key)
    ids = (first.str.cat(rest, sep="-") if rest else first).astype("string[pyarrow]")
    if ids.notna().all() and ids.str.fullmatch(r"\d{1,15}").all():
        return pd.Index(ids.astype("int64"))
    return pd.Index(ids, dtype=object)


def _check_same_people(located: Located, tables: Mapping[str, pd.DataFrame]) -> None:
    """A file that is cut between two rows looks whole, until it is set beside the others."""
    (first, layout), everyone = next(iter(located.values())), next(iter(tables.values())).index
    for role, (uri, _) in located.items():
        people = tables[role].index
        present = everyone.isin(people)
        if not present.any():
            raise InputError(f"{uri} has none of the people in {first}: is it from another release?")
        if layout.lists_everyone and (strangers := len(people) - present.sum()):
            raise InputError(f"{first} lacks {strangers:,} of the people in {uri}, so it seems truncated.")
        after_the_last = present[::-1].argmax()
        expected = after_the_last * present[: len(present) - after_the_last].mean()
        stops_early = layout.lists_everyone and expected > MOST_MISSING_AT_THE_END
        if stops_early or (role == "mortality" and not present.all()):
            raise InputError(f"{uri} stops short of the last people in {first}, so it seems truncated.")


def _values(name: str, field: Field, sources: Mapping[str, pd.DataFrame]) -> pd.Series:
    variable, wanted = INGESTED[name], [column.upper() for column in field.columns]
    uri = next((uri for uri, table in sources.items() if table.columns.isin(wanted).any()), None)
    if uri is None:
        if field.required and sources:
            raise InputError(
                f"{next(iter(sources))} has no column {' or '.join(wanted)}, for {name}. "
                "If it goes by another name, give that in the setting ingest.columns."
            )
        return pd.Series(dtype=float if variable.type == "double" else object)
    table = sources[uri]
    columns = [column for column in wanted if column in table][: 1 if field.column else None]
    if variable.type == "string" and not field.codes:
        return _as_text(table[columns[0]])
    readings = np.array([_numbers(table[column], uri) for column in columns])
    if field.any_of or field.blank_is_no_if:
        return _answers(readings, field, table, uri)
    known = field.numbers(readings)
    counts = np.isfinite(known).sum(axis=0)
    values = pd.Series(np.nansum(known, axis=0) / np.where(counts, counts, np.nan))
    for column, code in field.zero_if.items():
        values = values.mask(_has_code(table, column, (code,), uri), 0)
    for column, codes in field.only_if.items():
        values = values.where(_has_code(table, column, codes, uri))
    if field.codes:
        return values.map(field.codes).astype(object)
    # Rounded so that 126 mg/dL is 7 mmol/L exactly.
    return variable.from_unit(values, field.unit or variable.unit).round(10)


def _answers(readings: np.ndarray, field: Field, table: pd.DataFrame, uri: str) -> pd.Series:
    """Yes if any question has a yes, and no if each has a no or was skipped after an earlier answer."""
    skipped = np.zeros(len(table), bool)
    for column, codes in field.blank_is_no_if.items():
        skipped |= _has_code(table, column, codes, uri)
    yes = np.isin(readings, [code for code, meaning in field.codes.items() if meaning]).any(axis=0)
    no = np.isin(readings, [code for code, meaning in field.codes.items() if not meaning])
    no = (no | (np.isnan(readings) & skipped)).all(axis=0)
    return pd.Series(yes, table.index, object).where(yes | no)


def _has_code(table: pd.DataFrame, column: str, codes: Sequence[float], uri: str) -> np.ndarray:
    if column not in table:
        return np.zeros(len(table), bool)
    return np.isin(_numbers(table[column], uri), codes)


def _numbers(column: pd.Series, uri: str) -> pd.Series:
    if column.dtype == float:
        return column
    positions, distinct = pd.factorize(column)
    numbers = pd.to_numeric(distinct, errors="coerce").to_numpy(float)
    if not distinct[np.isnan(numbers)].astype(str).str.strip().isin(["", "."]).all():
        raise InputError(f"{uri} has text in its column {column.name}, where the survey's numbers should be.")
    return pd.Series(np.append(numbers, np.nan)[positions], column.index)


def _as_text(column: pd.Series) -> pd.Series:
    """Files pad the same key differently: 3935, 03935 and 3935.0 are one."""
    positions, distinct = pd.factorize(column)
    text = pd.Series(distinct).astype(str).astype("string[pyarrow]")
    text = text.str.strip().str.replace(r"^0+(\d)", r"\1", regex=True).str.removesuffix(".0")
    return pd.Series(
        np.append(text.where(text != "").to_numpy(object, na_value=None), np.array([None]))[positions],
        column.index,
    )

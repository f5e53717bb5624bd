"""NFHS-4 and NFHS-5: the women's and men's files, joined to the household members'."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from diastrata import files, parallel
from diastrata.arrow import ARROW_TYPES
from diastrata.clinical.dictionary import INGESTED
from diastrata.errors import InputError
from diastrata.sources.release import Batches, Reader, Release
from diastrata.sources.statistical.stata import StataFile
from diastrata.sources.surveys.nfhs_items import Item, located, rounds, survey
from diastrata.sources.surveys.settings import Ingest

KEY = ["cluster", "household", "line"]
SEX = {"women": "female", "men": "male"}
# How the DHS Program names a file that is still zipped, or is in another format.
OTHER_FORMS = ("DT.ZIP", "FL.ZIP", "SV.ZIP", "SD.ZIP", "FL.SAV", "FL.DAT", "FL.SAS7BDAT")
BATCH_ROWS = 50_000


def releases(found: Sequence[str], settings: Ingest) -> list[Release]:
    """A release for each round that has a file among those `found`."""
    result = []
    for round_, cycle in rounds().items():
        if uris := _files(found, round_):
            columns = settings.columns
            renamed = columns.get("nfhs", {}) | columns.get(cycle, {}) | columns.get(round_, {})
            result.append(Release("nfhs", cycle, tuple(uris.values()), partial(_load, round_, uris, renamed)))
    return result


def _files(found: Sequence[str], round_: str) -> dict[str, str]:
    """The latest version of each of the three files, or nothing if there is no sign of the round."""
    named = {files.name(uri).upper(): uri for uri in found}
    latest, lacking, signs = {}, [], []
    for part, layout in survey().files_of(rounds()[round_]).items():
        stata = [f"{name}.DTA" for name in layout.names]
        others = [name.removesuffix("FL") + form for name in layout.names for form in OTHER_FORMS]
        signs += [name for name in (*stata, *others) if name in named]
        if uri := next((named[name] for name in stata if name in named), None):
            latest[part] = uri
        else:
            lacking.append(f"{stata[0]} ({part})")
    if signs and lacking:
        raise InputError(
            f"--data has {', '.join(signs)}, but {round_.upper()} also needs {' and '.join(lacking)}. "
            "Download the Stata files from dhsprogram.com, and unzip them."
        )
    return latest


def _load(round_: str, uris: Mapping[str, str], renamed: Mapping[str, str], _spark: object) -> Reader:
    stata = {part: StataFile.open(uri) for part, uri in uris.items()}
    wanted = located(round_, stata, renamed)
    batches = {part: _batches(stata[part], wanted[part]) for part in stata}

    def people() -> Batches:
        """The eligible members are held, and the interviews pass by a batch at a time."""
        members = pa.concat_tables(parallel.on_threads(batches["members"]))
        keys, members = pd.Index(_keys(members)), members.drop_columns(KEY).combine_chunks()
        if keys.hasnans or keys.has_duplicates:
            raise InputError(f"{uris['members']} has members whose {', '.join(KEY)} is missing or repeated.")

        def joined(sex: str, batch: Callable[[], pa.Table]) -> pa.Table:
            interviews = batch()
            places = keys.get_indexer(_keys(interviews))
            examined = members.take(pa.array(places, mask=places < 0))
            return _participants(rounds()[round_], sex, interviews, examined)

        yield from parallel.on_threads(
            partial(joined, SEX[part], batch) for part in SEX for batch in batches[part]
        )

    return people


def _batches(file: StataFile, wanted: Sequence[Item]) -> list[Callable[[], pa.Table]]:
    """Each reads a range of rows. Answers are numbers, to be named after the join."""
    file = file.only([item.column for item in wanted])

    def read(first: int) -> pa.Table:
        values = harmonised(file.read(first, min(first + BATCH_ROWS, file.rows)), wanted)
        return pa.table({name: _compact(name, column) for name, column in values.items()})

    return [partial(read, first) for first in range(0, max(file.rows, 1), BATCH_ROWS)]


def _compact(name: str, numbers: np.ndarray) -> pa.Array:
    is_answer = name in INGESTED and (INGESTED[name].levels or INGESTED[name].type == "boolean")
    return pa.array(numbers, from_pandas=True).cast(pa.int8() if is_answer else pa.float64())


def _keys(rows: pa.Table) -> np.ndarray:
    """One number for each person. A household's number has at most five digits, and a line's three."""
    cluster, household, line = (rows[name].to_numpy() for name in KEY)
    return (cluster * 100_000 + household) * 1000 + line


def _participants(cycle: str, sex: str, interviews: pa.Table, examined: pa.Table) -> pa.Table:
    same = {"survey": "nfhs", "cycle": cycle, "sex": sex}
    columns = {name: pa.repeat(text, len(interviews)) for name, text in same.items()}
    key = (interviews[name].cast(pa.int64()).cast(pa.string()) for name in KEY)
    columns["person_id"] = compute.binary_join_element_wise(*key, "-", null_handling="skip")
    for rows in (interviews.drop_columns(KEY), examined):
        columns |= {name: _typed(name, rows[name]) for name in rows.column_names}
    return pa.table(columns)


def harmonised(raw: Mapping[str, np.ndarray], wanted: Sequence[Item]) -> dict[str, np.ndarray]:
    """Raw columns to the key and our variables. Only members who were eligible for interview stay."""
    flags = survey().combined["in_member_file"].any_of
    eligible = [raw[item.column] == 1 for item in wanted if item.name in flags]
    rows = np.flatnonzero(np.any(eligible, axis=0)) if eligible else slice(None)
    values = {item.name: item.decode(raw[item.column][rows]) for item in wanted}
    for name, parts in survey().combined.items():
        if present := [values[each] for each in parts.any_of or parts.mean_of if each in values]:
            known = np.isfinite(present).sum(axis=0)
            mean = np.nansum(present, axis=0) / np.where(known, known, np.nan)
            values[name] = np.ceil(mean) if parts.any_of else mean
    return {name: column for name, column in values.items() if name in INGESTED or name in KEY}


def _typed(name: str, numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    variable = INGESTED[name]
    if variable.levels:
        return pa.array(variable.levels).take(numbers)
    whole = numbers.cast(pa.int64()) if variable.type == "string" else numbers
    return whole.cast(ARROW_TYPES[variable.type])

"""From pandas to Arrow, by a table's declared column types."""

import re
from collections.abc import Iterator, Mapping

import pandas as pd
import pyarrow as pa

Types = Mapping[str, str]  # each column's Spark type, in order

ROW_GROUP = 100_000
ARROW_TYPES = {
    "string": pa.string(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "timestamp": pa.timestamp("us", "UTC"),
}


def in_arrow(frame: pd.DataFrame, types: Types) -> pa.Table:
    """These columns of the frame; one that it lacks is null."""
    return with_schema(frame, schema(types))


def with_schema(frame: pd.DataFrame, fields: pa.Schema) -> pa.Table:
    def column(field: pa.Field) -> pa.Array:
        if field.name not in frame or frame[field.name].isna().all():
            return pa.nulls(len(frame), field.type)
        if pa.types.is_nested(field.type):
            return pa.array(frame[field.name], field.type, from_pandas=True)
        return pa.array(frame[field.name], from_pandas=True).cast(field.type)

    return pa.table([column(field) for field in fields], schema=fields)


def conformed(rows: pa.Table, types: Types) -> pa.Table:
    """These columns of the rows; one that they lack is null."""
    fields, present = schema(types), set(rows.column_names)
    columns = [rows[f.name] if f.name in present else pa.nulls(len(rows), f.type) for f in fields]
    return pa.table(columns, schema=fields)


def row_groups(frame: pd.DataFrame, types: Types) -> Iterator[pa.Table]:
    """The same, a part at a time, which bounds the memory."""
    for start in range(0, len(frame), ROW_GROUP):
        yield in_arrow(frame.iloc[start : start + ROW_GROUP], types)


def schema(types: Types) -> pa.Schema:
    return pa.schema((name, _arrow_type(kind)) for name, kind in types.items())


def _arrow_type(kind: str) -> pa.DataType:
    if not (nested := re.fullmatch(r"(?:array<|map<(\w+),)(.+)>", kind)):
        return ARROW_TYPES[kind]
    values = _arrow_type(nested[2])
    return pa.map_(_arrow_type(nested[1]), values) if nested[1] else pa.list_(values)

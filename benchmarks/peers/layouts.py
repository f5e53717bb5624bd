"""The surveys' layouts in conf/surveys, read as data, and each variable's coding as a polars expression."""

from pathlib import Path

import polars as pl
import yaml

CONF = Path(__file__).resolve().parents[2] / "conf/surveys"


def layout(survey):
    return yaml.load((CONF / f"{survey}.yml").read_bytes(), yaml.CSafeLoader)


def several(value):
    """A layout gives one name or code, or a list of them."""
    return value if isinstance(value, list) else [value]


def variables(survey, release):
    """A release's variables, where it may have other columns, further variables and fewer."""
    renamed = {
        name: survey["variables"][name] | {"column": column}
        for name, column in release.get("columns", {}).items()
    }
    merged = survey["variables"] | renamed | release.get("variables", {})
    return {
        name: field for name, field in merged.items() if name not in several(release.get("not_asked", []))
    }


def has_code(column, codes):
    return pl.col(column).cast(pl.Float64).is_in([*map(float, several(codes))]).fill_null(False)


def answer(column, field):
    return pl.col(column).cast(pl.Int32).replace_strict(field["codes"], default=None)


def number(column, field):
    value = pl.col(column).cast(pl.Float64)
    if "missing" in field:
        value = pl.when(~has_code(column, field["missing"])).then(value)
    if "recode" in field:
        value = value.replace(field["recode"])
    if "valid" in field:
        value = pl.when(value.is_between(*field["valid"])).then(value)
    return value / field.get("per", 1)

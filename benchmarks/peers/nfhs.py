"""An NFHS round's three Stata files to one table of participants, by polars, on all cores.

It reads the columns, recodes them, joins the interviews to the examinations and writes Parquet. It checks nothing.
polars-readstat reads these files twice as fast as pandas in chunks, and ten times as fast as pyreadstat.
"""

import polars as pl
from polars_readstat import scan_readstat

from peers.layouts import answer, layout, number, several, variables

LABELS = ("psu", "stratum")
KEPT_PARTS = ("first_systolic", "first_diastolic")


def ingest(folder, cycle, to):
    survey = layout("nfhs")
    release, key = survey["releases"][cycle], survey["key"]
    women, men, members = (
        recoded(f"{folder}/{release['files'][role]['names'][0]}.DTA", role, survey, release)
        for role in ("women", "men", "members")
    )
    asked = pl.concat(
        [women.with_columns(sex=pl.lit("female")), men.with_columns(sex=pl.lit("male"))], how="diagonal"
    )
    people = asked.join(members.filter("in_member_file"), key, "left").select(
        pl.exclude(key),
        survey=pl.lit("nfhs"),
        cycle=pl.lit(cycle),
        person_id=pl.concat_str(key, separator="-"),
    )
    people.sink_parquet(to, compression="snappy", maintain_order=False)


def recoded(path, role, survey, release):
    values = {}
    for name, field in variables(survey, release).items():
        if column := dict(zip(several(field["file"]), several(field["column"]), strict=False)).get(role):
            values[name] = answer(column, field) if "codes" in field else number(column, field)
    for name, combined in survey["combined"].items():
        ((how, names),) = combined.items()
        if parts := [values[n] if n in KEPT_PARTS else values.pop(n) for n in names if n in values]:
            values[name] = pl.max_horizontal(parts) if how == "any_of" else pl.mean_horizontal(parts)
    values |= {name: values[name].cast(pl.Int64) for name in survey["key"]}
    values |= {name: values[name].cast(pl.Int64).cast(pl.String) for name in LABELS if name in values}
    return scan_readstat(path).select(**values)

"""NHANES's files to one table of participants, by polars, on all cores.

It finds, reads, merges and recodes each release, converts units and writes Parquet. It checks only that no file
repeats a person. polars-readstat reads these files twice as fast as pandas, and three times as fast as pyreadstat.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
from polars_readstat import scan_readstat

from peers.layouts import answer, has_code, layout, number, several, variables

TO_OUR_UNIT = {
    "glucose": 1 / 18,
    "ogtt_glucose": 1 / 18,
    "insulin": 6,
    "triglycerides": 1 / 88.57,
    "urea": 0.357,
}
TO_OUR_UNIT |= dict.fromkeys(["cholesterol", "hdl", "ldl"], 1 / 38.67) | {"followup_years": 1 / 12}
LABELS = ("stratum", "psu")


def ingest(folder, to):
    survey, found = layout("nhanes"), {path.stem.upper(): path for path in Path(folder).rglob("*.*")}
    paths = {cycle: located(survey, cycle, found) for cycle in survey["releases"]}
    present = [cycle for cycle in paths if "demographics" in paths[cycle]]
    cycles = [cycle for cycle in present if survey["releases"][cycle].get("includes") not in present]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        releases = pool.map(lambda cycle: harmonised(survey, cycle, paths[cycle]), cycles)
    pl.concat(releases, how="diagonal").write_parquet(to, compression="snappy")


def located(survey, cycle, found):
    release = survey["releases"][cycle]
    names = {role: file["names"] for role, file in survey["files"].items()} | release.get("names", {})
    names = {
        role: release.get("prefix", "") + name + release.get("suffix", "") for role, name in names.items()
    }
    names["mortality"] = survey["mortality"]["name"].format(years=cycle.replace("-", "_"))
    absent = several(release.get("without", []))
    return {role: found[name] for role, name in names.items() if name in found and role not in absent}


def columns(field):
    return several(field.get("column") or field.get("mean_of") or field["any_of"])


def read(path, wanted, fixed_width):
    if path.suffix == ".dat":
        lines = pl.scan_csv(path, has_header=False, new_columns=["line"], infer_schema=False)
        rows = lines.select(
            pl.col("line").str.slice(first - 1, last - first + 1).str.strip_chars().alias(name)
            for name, (first, last) in fixed_width.items()
        )
    else:
        rows = pl.scan_csv(path, infer_schema=False) if path.suffix == ".csv" else scan_readstat(path)
    present = [name for name in rows.collect_schema() if name in wanted]
    return rows.select(pl.col(present).cast(pl.Float64, strict=False)).cast({"SEQN": pl.Int64}).collect()


def harmonised(survey, cycle, paths):
    fields, people = variables(survey, survey["releases"][cycle]), None
    for role, path in paths.items():
        wanted = {"SEQN"}
        for field in (field for field in fields.values() if role in several(field["file"])):
            wanted |= {*columns(field), *field.get("zero_if", ()), *field.get("blank_is_no_if", ())}
        rows = read(path, wanted, survey["mortality"]["fixed_width"])
        people = rows if people is None else people.join(rows, "SEQN", "left", validate="m:1")
    present = set(people.columns)
    return people.select(
        survey=pl.lit("nhanes"),
        cycle=pl.lit(cycle),
        person_id=pl.col("SEQN").cast(pl.String),
        **{
            name: recoded(name, field, present)
            for name, field in fields.items()
            if present & {*columns(field)}
        },
    )


def recoded(name, field, present):
    own = [column for column in columns(field) if column in present]

    def any_code(key):
        conditions = (has_code(column, codes) for column, codes in field[key].items() if column in present)
        return pl.any_horizontal(False, *conditions)

    if name in LABELS:
        return pl.col(own[0]).cast(pl.Int64).cast(pl.String)
    if "any_of" in field:
        return pl.any_horizontal(answer(column, field) for column in own)
    if "blank_is_no_if" in field:
        skipped = pl.col(own[0]).is_null() & any_code("blank_is_no_if")
        return pl.when(skipped).then(False).otherwise(answer(own[0], field))
    if "codes" in field:
        return answer(own[0], field)
    value = pl.mean_horizontal(number(column, field) for column in own)
    if "zero_if" in field:
        value = pl.when(any_code("zero_if")).then(0).otherwise(value)
    return value * TO_OUR_UNIT.get(name, 1)

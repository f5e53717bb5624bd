"""The default OMOP cohort as a researcher would build it, in DuckDB and in pandas.

They are given the same definitions, as tables: concept ids, unit factors and limits. They do not count what they
leave out, and their later visits do not pair glucose with a hormone.
"""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

TABLES = [
    "person",
    "observation_period",
    "measurement",
    "condition_occurrence",
    "drug_exposure",
    "death",
    "concept_ancestor",
]
RESULTS = ("entered", "outcomes", "baseline", "visits")
HORMONES = ["insulin", "c_peptide"]


def with_duckdb(folder, defined):
    """A connection that holds the tables of omop.sql. The folder has Parquet folders, or CSV files in capitals."""
    database = duckdb.connect()
    for name, frame in defined.items():
        database.register(name, frame)
    for table in TABLES:
        source = f"{table}/*.parquet" if Path(folder, table).exists() else f"{table.upper()}.csv"
        database.execute(f"create view {table} as from '{folder}/{source}'")
    return database.execute(Path(__file__).with_name("omop.sql").read_text())


def with_pandas(folder, defined):
    """The same tables, by name. Only the rows and columns that are needed are read."""

    def read(table, filters=None, **columns):
        from pyarrow import parquet

        rows = parquet.read_table(
            f"{folder}/{table}", columns=["person_id", *columns.values()], filters=filters
        )
        rows = rows.to_pandas(date_as_object=False).set_axis(["person_id", *columns], axis=1)
        return rows.assign(
            **{name: as_days(rows[name]) for name in columns if columns[name].endswith("_date")}
        )

    def as_days(dates):
        return dates.to_numpy("datetime64[D]").astype("int32")

    sets, units = defined["sets"], defined["units"].astype({"variable": "category"})
    below = pd.read_parquet(f"{folder}/concept_ancestor").set_axis(["concept", "descendant"], axis=1)
    sets = pd.concat([sets, sets.merge(below).assign(concept=lambda rows: rows.pop("descendant"))])
    other = sets["concept"][sets["name"].isin(["type_1", "secondary", "diabetes_in_pregnancy"])]
    sets = sets[~((sets["name"] == "diabetes") & sets["concept"].isin(other))][
        ["name", "concept"]
    ].drop_duplicates()
    conditions = read("condition_occurrence", concept="condition_concept_id", date="condition_start_date")
    drugs = read(
        "drug_exposure",
        concept="drug_concept_id",
        date="drug_exposure_start_date",
        until="drug_exposure_end_date",
    )
    events = pd.concat([conditions, drugs]).merge(sets)
    tests = read(
        "measurement",
        [("measurement_concept_id", "in", set(units["concept"]))],
        concept="measurement_concept_id",
        unit="unit_concept_id",
        date="measurement_date",
        value="value_as_number",
    ).merge(units)
    tests["value"] = tests["value"] * tests["scale"] + tests["shift"]
    tests = tests.loc[
        tests["value"].between(tests["low"], tests["high"]), ["person_id", "variable", "date", "value"]
    ]

    high = tests[(tests["variable"] == "hba1c") & (tests["value"] >= 6.5)]
    signs = pd.concat([events[events["name"].isin(["diabetes", "non_insulins"])], high])
    onsets = signs.groupby("person_id", as_index=False).agg(onset=("date", "min"))
    person = read(
        "person", sex="gender_concept_id", year="year_of_birth", month="month_of_birth", day="day_of_birth"
    )
    periods = read(
        "observation_period", start="observation_period_start_date", end="observation_period_end_date"
    )
    entered = person.merge(onsets).merge(periods).query("start + 365 <= onset <= end")
    entered = entered[
        ~entered["person_id"].isin(events["person_id"][events["name"].isin(["type_1", "secondary"])])
    ]
    entered = entered.merge(read("death", death="death_date"), "left").set_index("person_id")
    entered["age"] = (entered["onset"] - as_days(pd.to_datetime(entered[["year", "month", "day"]]))) / 365.25
    entered["observed"] = entered[["end", "death"]].min(axis=1) - entered["onset"]
    entered["died"] = entered["death"] <= entered["end"]
    onset = entered["onset"].reset_index()
    events = events.merge(onset).eval("day = date - onset")
    for column, name in {"on_insulin": "insulins", "on_pills": "non_insulins"}.items():
        taking = events[
            (events["name"] == name) & (events["day"] <= 30) & (events["until"] - events["onset"] >= -183)
        ]
        entered[column] = entered.index.isin(taking["person_id"])
    pregnant = events[events["name"].str.endswith("pregnancy") & events["day"].between(-270, 90)]
    entered["pregnant"] = entered.index.isin(pregnant["person_id"])
    firsts = events.groupby(["person_id", "name"])["day"].min().unstack().reindex(entered.index)
    outcomes = pd.concat(
        pd.DataFrame(
            {
                "name": name,
                "years": np.fmin(firsts[name], entered["observed"]) / 365.25,
                "event": firsts[name] <= entered["observed"],
                "competing": entered["died"] & ~(firsts[name] <= entered["observed"]),
            }
        )[~(firsts[name] <= 0)]
        for name in ("retinopathy", "kidney_disease", "coronary_disease", "stroke", "insulins")
    )

    tests = tests.merge(onset).eval("day = date - onset")
    daily = tests.groupby(["person_id", "variable", "day"], observed=True, as_index=False)["value"].mean()
    limits = defined["windows"].set_index("variable").loc[daily["variable"].cat.categories].to_numpy()
    earlier, later = limits[daily["variable"].cat.codes].T
    inside = daily[daily["day"].between(-earlier, later)]

    def nearest(rows, by, due=0):
        return rows.loc[rows.assign(gap=(rows["day"] - due).abs()).groupby(by, observed=True)["gap"].idxmin()]

    blood = daily[daily["variable"].isin(["glucose", *HORMONES])]
    glucose_days = blood.loc[blood["variable"] == "glucose", ["person_id", "day"]]
    draws = nearest(inside[inside["variable"].isin(HORMONES)].merge(glucose_days), ["person_id"])
    drawn = inside["person_id"].isin(draws["person_id"])
    has_glucose = inside["person_id"].isin(inside["person_id"][inside["variable"] == "glucose"])
    replaced = (
        inside["variable"].isin(HORMONES) & (drawn | has_glucose) | (inside["variable"] == "glucose") & drawn
    )
    baseline = pd.concat(
        [nearest(inside[~replaced], ["person_id", "variable"]), blood.merge(draws[["person_id", "day"]])]
    )
    after = daily.assign(visit=np.floor(daily["day"] / 365 + 0.5)).query("visit > 0")
    visits = nearest(after, ["person_id", "variable", "visit"], 365 * after["visit"])
    return dict(zip(RESULTS, (entered, outcomes, baseline, visits), strict=True))

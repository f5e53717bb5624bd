"""An executor's part of reading an OMOP database: a batch of whole people's records, as participants."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from diastrata.clinical import indices
from diastrata.clinical.criteria import CLINIC_LIMITS
from diastrata.clinical.dictionary import INGESTED
from diastrata.clinical.measured import HORMONES
from diastrata.sources.partitions import Tally
from diastrata.sources.records.concepts import GAD, ConceptSets
from diastrata.sources.records.entry import BIRTH, DEATH, OBSERVED, Records, enter
from diastrata.sources.records.reduction import (
    DAYS_A_YEAR,
    as_later_visits,
    as_maps,
    reduce_records,
)
from diastrata.sources.records.settings import Days, Omop

SEXES = {8507: "male", 8532: "female"}
STARTING_INSULIN = "starting_insulin"
CARDIOVASCULAR = ("coronary_disease", "stroke")
YES_NO = ("on_insulin", "on_pills", "pregnant", "hypertension", "retinopathy", "cardiovascular_disease", GAD)


def kinds_of(sets: ConceptSets) -> list[str]:
    return [BIRTH, OBSERVED, DEATH, *(name for listed in sets.by_table().values() for name in listed)]


def schema(sets: ConceptSets) -> pa.Schema:
    """The columns of `participants` that a database fills."""
    numbers = dict.fromkeys(
        ["age", "age_at_diagnosis", "diabetes_duration", "followup_years", *sets.measurements]
    )
    number_map, yes_no_map = pa.map_(pa.string(), pa.float64()), pa.map_(pa.string(), pa.bool_())
    return pa.schema(
        dict.fromkeys(["person_id", "sex"], pa.string())
        | dict.fromkeys(numbers, pa.float64())
        | dict.fromkeys(["has_diabetes", "diagnosed", "died", *YES_NO], pa.bool_())
        | {"follow_up": number_map, "events": yes_no_map, "competing": yes_no_map}
        | {"later_visits": pa.list_(number_map)}
    )


def participants(rows: pd.DataFrame, sets: ConceptSets, settings: Omop) -> tuple[pd.DataFrame, Tally]:
    """Those who enter the cohort, as at their diagnosis; and counts of the people and records that were left out."""
    tally: Tally = Counter()
    records, person_ids = _usable(rows, sets, tally)
    entry = enter(records, settings)
    _count(tally, "left out", entry["left_out"])
    entry = entry[entry["left_out"].isna()]
    tally["drugs only", ""] = entry["drugs_only"].sum()
    tally["died later", ""] = (entry["death_day"] > entry["last_day"]).sum()

    # From here on, days count from the diagnosis.
    origin = entry["index_day"].reindex(records.people).to_numpy()[records.rows["person"]]
    dated = records.rows.assign(day=records.rows["day"] - origin, origin=origin)[~np.isnan(origin)]
    records = Records(dated, records.kinds, records.people)

    birth = records.of(BIRTH).drop_duplicates("person").set_index("person").reindex(entry.index)
    people = _history(records, settings).loc[entry.index]
    people = people.assign(
        person_id=person_ids[entry.index].astype(str),
        sex=birth["value"].map(SEXES),
        age=-birth["day"] / DAYS_A_YEAR,
        age_at_diagnosis=-birth["day"] / DAYS_A_YEAR,
        diabetes_duration=0.0,
        has_diabetes=True,
        diagnosed=True,
        died=entry["death_day"] == entry["last_day"],
        followup_years=(entry["last_day"] - entry["index_day"]) / DAYS_A_YEAR,
    )
    measured = _measured(records, people, list(sets.measurements), settings, tally)
    return people.join([measured, _outcomes(records, people, list(sets.outcomes))]), tally


def _usable(rows: pd.DataFrame, sets: ConceptSets, tally: Tally) -> tuple[Records, pd.Index]:
    """The dated records of known people, with measurements in our units; and the person_id of each number."""
    kinds = kinds_of(sets)
    kind, is_birth = rows["kind"].to_numpy(), rows["kind"].to_numpy() == kinds.index(BIRTH)
    person_ids = pd.Index(rows["person"][is_birth].unique())
    person, day = person_ids.get_indexer(rows["person"]), rows["day"].to_numpy(float)
    value, unit = rows["value"].to_numpy(float, copy=True), rows["unit"].to_numpy()
    tally["no person", ""] = (person < 0).sum()
    usable = (person >= 0) & (is_birth | ~np.isnan(day))
    _count(tally, "no date", pd.Series(np.take(kinds, kind[(person >= 0) & ~usable])))
    for name, measurement in sets.measurements.items():
        at = np.flatnonzero(usable & (kind == kinds.index(name)))
        given, units, converted = value[at], unit[at], np.full(len(at), np.nan)
        for concept, spelling in measurement.units.items():
            converted[units == concept] = INGESTED[name].from_unit(given[units == concept], spelling)
        low, high = CLINIC_LIMITS.get(name, (-np.inf, np.inf))
        possible = INGESTED[name].is_possible(converted) & (converted >= low) & (converted <= high)
        unknown = np.isnan(converted) & ~np.isnan(given)
        tally["no number", name] = np.isnan(given).sum()
        tally["impossible", name] = (~possible & ~np.isnan(converted)).sum()
        for concept, count in zip(*np.unique(units[unknown], return_counts=True), strict=True):
            tally["unknown unit", f"{name} {concept}"] = count
        value[at], usable[at] = converted, possible
    tally["no number", GAD] = (usable & (kind == kinds.index(GAD)) & np.isnan(value)).sum()
    kept = pd.DataFrame({"person": person, "kind": kind, "day": day, "value": value})[usable]
    return Records(kept, kinds, pd.RangeIndex(len(person_ids))), person_ids


def _history(records: Records, settings: Omop) -> pd.DataFrame:
    """Treatment and conditions at diagnosis. What has no record counts as no, but for antibodies."""

    def treated(kind: str, window: Days) -> np.ndarray:
        drugs = records.of(kind)
        last_day = np.fmax(drugs["value"] - drugs["origin"], drugs["day"])
        return records.has(drugs[(drugs["day"] <= window[1]) & (last_day >= -window[0])])

    pregnancies, (before, after) = (
        records.of("pregnancy", "diabetes_in_pregnancy"),
        settings.windows.pregnancy,
    )
    antibodies = records.of(GAD).groupby("person")["value"].max().reindex(records.people)
    return pd.DataFrame(
        {
            "on_insulin": treated("insulins", settings.windows.treatment),
            "on_pills": treated("non_insulins", settings.windows.treatment),
            "pregnant": records.has(pregnancies[pregnancies["day"].between(-before, after)]),
            "hypertension": records.first_day("hypertension") <= 0,
            "retinopathy": records.first_day("retinopathy") <= 0,
            "cardiovascular_disease": records.first_day(*CARDIOVASCULAR) <= 0,
            GAD: antibodies.astype("boolean"),
        }
    )


def _measured(
    records: Records, people: pd.DataFrame, names: Sequence[str], settings: Omop, tally: Tally
) -> pd.DataFrame:
    """Baseline values, and `later_visits`."""
    rows, windows = records.of(*names), settings.windows
    variable = pd.Categorical.from_codes(rows["kind"], pd.Index(records.kinds)).set_categories(names)
    # Cleansing hides the insulin of those who inject it at diagnosis, but cannot know of those who start later.
    injects_from = records.first_day("insulins")
    starts_later = injects_from[injects_from > windows.treatment[1]].reindex(records.people).to_numpy()
    injected = (variable == "insulin") & (rows["day"] >= starts_later[rows["person"]])
    tally["injected", ""] = injected.sum()
    long = pd.DataFrame(
        {"person": rows["person"], "variable": variable, "value": rows["value"], "date": rows["day"]}
    )
    own_windows = {"hba1c": windows.hba1c, "height": windows.height} | dict.fromkeys(
        HORMONES, windows.hormones
    )
    reduced = reduce_records(
        long[~injected], pd.Series(0, people.index), windows.others, own_windows, settings.visit_days
    )
    tally["unpaired", ""] = len(reduced.unpaired)

    baseline, visits = reduced.baseline, reduced.visits
    visits = visits[visits["years"] <= people["followup_years"].reindex(visits.index)]
    heights = visits["height"].fillna(baseline["height"])
    visits = visits.assign(
        age=visits["years"] + people["age"].reindex(visits.index),
        bmi=_with_bmi(visits.assign(height=heights)),
        on_insulin=(visits["years"] >= injects_from.reindex(visits.index) / DAYS_A_YEAR).astype(float),
    )
    return baseline.assign(bmi=_with_bmi(baseline), later_visits=as_later_visits(visits))


def _with_bmi(values: pd.DataFrame) -> np.ndarray:
    """As measured, or else from weight and height."""
    worked_out = indices.bmi(values)
    return np.where(values["bmi"].isna() & INGESTED["bmi"].is_possible(worked_out), worked_out, values["bmi"])


def _outcomes(records: Records, people: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """Years to each first event. Those who had it by their diagnosis are not at risk of it, and death competes."""
    kinds = {name: name for name in conditions} | {STARTING_INSULIN: "insulins"}
    years = pd.DataFrame({name: records.first_day(kind) for name, kind in kinds.items()}) / DAYS_A_YEAR
    years, observed = years.loc[people.index], people["followup_years"]
    happened, at_risk = years.le(observed, axis=0), ~(years <= 0)
    competing = ~happened & people[["died"]].to_numpy()
    maps = {
        "follow_up": as_maps(years.where(happened, observed, axis=0).where(at_risk), pa.float64()),
        "events": as_maps(happened.astype(float).where(at_risk), pa.bool_()),
        "competing": as_maps(competing.astype(float).where(at_risk), pa.bool_()),
    }
    return pd.DataFrame(maps)


def _count(tally: Tally, counted: str, details: pd.Series) -> None:
    for detail, count in details.value_counts().items():
        tally[counted, str(detail)] += count

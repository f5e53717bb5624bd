"""Long records (person, variable, value, date) as one row a person, with their later visits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diastrata.clinical.dictionary import INGESTED
from diastrata.clinical.measured import HORMONES

DAYS_A_YEAR = 365.25
UNDATED = 2**20  # stands for a missing date: further from any index date than a real one can be

Window = tuple[int, int]  # days before the index date, and days after it


@dataclass(frozen=True)
class Reduced:
    baseline: pd.DataFrame  # indexed by person, with a column for each variable
    visits: pd.DataFrame  # indexed by person, in order of time, with `years` since the index date
    unpaired: pd.Index  # the people whose hormone was left out because their glucose is of another day


def reduce_records(
    records: pd.DataFrame,
    index_dates: pd.Series | None = None,
    window: Window = (0, 90),
    windows: Mapping[str, Window] | None = None,
    visit_interval: float | None = None,
) -> Reduced:
    """Each person's baseline values, which are those nearest to their index date, and their later visits.

    Values of one day are averaged, and a yes outweighs a no. Of two days that are equally near, the earlier
    counts. Undated values are baseline where no dated one is. Glucose, insulin and C-peptide come from the
    nearest day that has both glucose and a hormone, so that HOMA2 is of one draw.

    Parameters:
        records: All the rows of some people: `person`, `variable`, `value` (a number in our unit; 1 or 0 for
            yes or no) and `date` (a datetime, or days from any origin).
        index_dates: By person, dated as the records are; other people are left out. By default, or where it is
            missing, the date of the person's first record.
        window: The days before and after the index date in which a baseline value may lie.
        windows: The variables that have a window of their own.
        visit_interval: Days between later visits, each of which takes the values nearest to it. By default
            every later date is a visit.

    >>> tests = {"person": "a", "variable": "hba1c", "value": [9.0, 7.0], "date": [0, 400]}
    >>> reduce_records(pd.DataFrame(tests)).baseline.to_dict("index")
    {'a': {'hba1c': 9.0}}
    """
    people = pd.Index(records["person"].dropna().unique()) if index_dates is None else index_dates.index
    variables = pd.Categorical(records["variable"])
    names = variables.categories
    daily = _daily_values(records, variables, people, index_dates)

    limits = np.array([(windows or {}).get(name, window) for name in names]).reshape(-1, 2)
    before, after = limits[daily["variable"]].T
    days = daily["day"].to_numpy()
    inside = (days == UNDATED) | ((days >= -before) & (days <= after))
    inside |= _is(daily, names, "glucose") & _on_same_day(daily, inside & _is(daily, names, *HORMONES))
    candidates = daily[inside].assign(slot=daily["person"][inside], distance=np.abs(days[inside]))
    of_one_draw, unpaired = _of_one_draw(candidates, names)
    chosen = _nearest(of_one_draw)

    baseline_days = _wide(chosen, "day", len(people), len(names))[daily["person"], daily["variable"]]
    later = daily[(days > np.fmax(baseline_days, 0)) & (days != UNDATED)]
    return Reduced(
        pd.DataFrame(_wide(chosen, "value", len(people), len(names)), people, list(names)),
        _visits(later, people, names, visit_interval),
        people[unpaired],
    )


def as_later_visits(visits: pd.DataFrame) -> pd.Series:
    """`Reduced.visits` as the column `later_visits`: by person, a list of maps that leave out the gaps."""
    starts = _run_starts(visits.index.to_numpy())
    offsets = pa.array(np.append(starts, len(visits)), pa.int32())
    lists = pa.ListArray.from_arrays(offsets, pa.array(as_maps(visits, pa.float64())))
    return pd.Series(pd.arrays.ArrowExtensionArray(lists), visits.index[starts])


def as_maps(table: pd.DataFrame, kind: pa.DataType) -> pd.Series:
    """Each row as a map from its columns' names to its values, as `kind`, without the gaps."""
    values = table.to_numpy(object if kind == pa.string() else float)
    known = pd.notna(values)
    maps = pa.MapArray.from_arrays(
        pa.array(np.append(0, known.sum(axis=1).cumsum()), pa.int32()),
        pa.array(list(table.columns), pa.string()).take(known.nonzero()[1]),
        pa.array(values[known]).cast(kind),
    )
    return pd.Series(pd.arrays.ArrowExtensionArray(maps), table.index)


def _daily_values(
    records: pd.DataFrame, variables: pd.Categorical, people: pd.Index, index_dates: pd.Series | None
) -> pd.DataFrame:
    """A `value` for each `person`, `variable` (both by number) and `day` since the index date, in that order."""
    person, value = people.get_indexer(records["person"]), records["value"].to_numpy(float, na_value=np.nan)
    usable = (person >= 0) & (variables.codes >= 0) & ~np.isnan(value)
    person, variable, value = person[usable], variables.codes[usable], value[usable]
    date = _in_days(records["date"])[usable]
    origin = np.full(len(people), np.nan) if index_dates is None else _in_days(index_dates)
    if np.isnan(origin).any():
        first = pd.Series(date).groupby(person).min().reindex(range(len(people)))
        origin = np.where(np.isnan(origin), first, origin)
    day = np.nan_to_num(date - origin[person], nan=UNDATED).clip(-UNDATED, UNDATED).astype(np.int64)

    key = _with_day(person * len(variables.categories) + variable, day)
    order = np.argsort(key, kind="stable")
    starts = _run_starts(key[order])
    mean = np.add.reduceat(value[order], starts) / np.diff(starts, append=len(key))
    rows = order[starts]
    yes_no = np.array([n in INGESTED and INGESTED[n].type == "boolean" for n in variables.categories], bool)
    mean = np.where(yes_no[variable[rows]], np.ceil(mean), mean)
    return pd.DataFrame({"person": person[rows], "variable": variable[rows], "day": day[rows], "value": mean})


def _visits(later: pd.DataFrame, people: pd.Index, names: pd.Index, interval: float | None) -> pd.DataFrame:
    due = later["day"] if interval is None else (np.floor(later["day"] / interval + 0.5) * interval).round()
    later, due = later[due > 0], due[due > 0].astype(np.int64)
    slot, visits = pd.factorize(_with_day(later["person"], due), sort=True)
    chosen = _nearest(_of_one_draw(later.assign(slot=slot, distance=(later["day"] - due).abs()), names)[0])
    by_visit = chosen.groupby("slot").agg(person=("person", "first"), day=("day", "mean"))
    values = pd.DataFrame(_wide(chosen, "value", len(visits), len(names)), columns=list(names))
    return values.assign(years=by_visit["day"] / DAYS_A_YEAR).set_axis(people[by_visit["person"].to_numpy()])


def _of_one_draw(candidates: pd.DataFrame, names: pd.Index) -> tuple[pd.DataFrame, np.ndarray]:
    """Without the glucose and hormones of other days than a slot's draw; and the slots that lost their hormone."""
    blood = candidates[_is(candidates, names, "glucose", "fasting_hours", *HORMONES)]
    glucose, hormone = _is(blood, names, "glucose"), _is(blood, names, *HORMONES)
    draws = blood[hormone & _on_same_day(blood, glucose)].sort_values(["distance", "day"])
    draw_day = blood["slot"].map(draws.drop_duplicates("slot").set_index("slot")["day"])
    unpaired = hormone & draw_day.isna() & blood["slot"].isin(blood["slot"][glucose])
    other_day = draw_day.notna() & (blood["day"] != draw_day)
    return candidates.drop(blood.index[unpaired | other_day]), blood["slot"][unpaired].unique()


def _nearest(candidates: pd.DataFrame) -> pd.DataFrame:
    """The row of least `distance` for each `slot` and `variable`, whose rows are adjacent and in order of day."""
    group = candidates["slot"].to_numpy() * UNDATED + candidates["variable"].to_numpy()
    starts, distance = _run_starts(group), candidates["distance"].to_numpy()
    least = np.repeat(np.minimum.reduceat(distance, starts), np.diff(starts, append=len(group)))
    nearest = np.flatnonzero(distance == least)
    return candidates.iloc[nearest[_run_starts(group[nearest])]]


def _wide(chosen: pd.DataFrame, column: str, slots: int, variables: int) -> np.ndarray:
    table = np.full((slots, variables), np.nan)
    table[chosen["slot"], chosen["variable"]] = chosen[column]
    return table


def _is(rows: pd.DataFrame, names: pd.Index, *wanted: str) -> np.ndarray:
    return names.isin(wanted)[rows["variable"]]


def _on_same_day(rows: pd.DataFrame, marked: np.ndarray) -> np.ndarray:
    """The rows of the same person and day as a marked row."""
    key = _with_day(rows["person"], rows["day"])
    return key.isin(key[marked]).to_numpy()


def _with_day(number: Any, day: Any) -> Any:
    """One integer that sorts by the number, then by the day."""
    return number * (2 * UNDATED + 1) + day


def _run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1]))[: len(values)]


def _in_days(dates: pd.Series) -> np.ndarray:
    if pd.api.types.is_datetime64_any_dtype(dates):
        dates = (dates.dt.tz_localize(None) - pd.Timestamp(0)).dt.days
    return dates.to_numpy(float, na_value=np.nan).round()

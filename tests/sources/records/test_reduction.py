import numpy as np
import pandas as pd
import pytest

from diastrata.arrow import in_arrow
from diastrata.sources.records.reduction import as_later_visits, reduce_records


def long(*rows):
    return pd.DataFrame(rows, columns=["person", "variable", "value", "date"])


def known(frame):
    return {person: row.dropna().to_dict() for person, row in frame.iterrows()}


def test_baseline_is_the_nearest_value_in_its_window():
    records = long(
        ("a", "hba1c", 5.0, 100 - 184),
        ("a", "hba1c", 8.0, 97),
        ("a", "hba1c", 9.0, 97),
        ("a", "hba1c", 7.0, 103),
        ("a", "bmi", 30.0, -500),
        ("b", "hba1c", 7.0, 8),
        ("stranger", "bmi", 20.0, 0),
    )
    reduced = reduce_records(records, pd.Series({"a": 100, "b": 0, "c": 0}), (730, 7), {"hba1c": (183, 7)})
    assert known(reduced.baseline) == {"a": {"hba1c": 8.5, "bmi": 30.0}, "b": {}, "c": {}}
    assert known(reduced.visits) == {
        "a": {"hba1c": 7.0, "years": 3 / 365.25},
        "b": {"hba1c": 7.0, "years": 8 / 365.25},
    }


def test_glucose_and_hormone_are_of_one_draw():
    records = long(
        ("paired", "glucose", 12.0, 0),
        ("paired", "c_peptide", 2.0, 10),
        ("paired", "glucose", 8.0, 60),
        ("paired", "c_peptide", 1.0, 60),
        ("apart", "glucose", 9.0, 0),
        ("apart", "insulin", 90.0, 1),
    )
    reduced = reduce_records(records, windows={"glucose": (0, 7)})
    assert known(reduced.baseline) == {
        "paired": {"glucose": 8.0, "c_peptide": 1.0},
        "apart": {"glucose": 9.0},
    }
    assert list(reduced.unpaired) == ["apart"]


def test_dates_may_be_datetimes_or_missing():
    records = long(
        ("a", "hba1c", 9.0, "2020-01-01 23:00"),
        ("a", "hba1c", 6.0, None),
        ("a", "height", 170.0, None),
        ("a", "on_pills", 0.0, "2020-01-01 08:00"),
        ("a", "on_pills", 1.0, "2020-01-01 09:00"),
        ("a", "hba1c", 7.0, "2021-01-01 01:00"),
        ("b", "hba1c", 8.0, None),
    )
    reduced = reduce_records(records.assign(date=pd.to_datetime(records["date"])))
    assert known(reduced.baseline) == {
        "a": {"hba1c": 9.0, "height": 170.0, "on_pills": 1.0},
        "b": {"hba1c": 8.0},
    }
    people = reduced.baseline.assign(later_visits=as_later_visits(reduced.visits))
    stored = in_arrow(people, {"later_visits": "array<map<string,double>>"})["later_visits"].to_pylist()
    assert stored == [[[("hba1c", 7.0), ("years", 366 / 365.25)]], None]


def test_no_records_give_no_people():
    reduced = reduce_records(long())
    assert reduced.baseline.empty and as_later_visits(reduced.visits).empty


@pytest.mark.parametrize("seed", range(3))
def test_random_records_agree_with_a_loop_in_any_order_and_batch(seed):
    random = np.random.default_rng(seed)
    records = pd.DataFrame(
        {
            "person": random.integers(20, size=600),
            "variable": random.choice(["hba1c", "bmi"], 600),
            "value": random.integers(5, 40, 600).astype(float),
            "date": random.integers(-40, 100, 600) * 10,
        }
    )
    reduced = reduce_records(records, pd.Series(0, range(20)), (100, 20), visit_interval=360)
    for (person, variable), rows in records.groupby(["person", "variable"]):
        daily = rows.groupby("date")["value"].mean()

        def nearest(due, first, last, daily=daily):
            days = [day for day in daily.index if first <= day <= last]
            return [daily[min(days, key=lambda day: (abs(day - due), day))]] if days else []

        assert reduced.baseline.loc[[person], variable].dropna().tolist() == nearest(0, -100, 20)
        yearly = [value for due in (360, 720, 1080) for value in nearest(due, due - 180, due + 179)]
        assert reduced.visits.loc[[person], variable].dropna().tolist() == yearly
    alone = reduce_records(records[::-1], pd.Series({7: 0}), (100, 20), visit_interval=360)
    pd.testing.assert_frame_equal(alone.visits, reduced.visits.loc[[7]])

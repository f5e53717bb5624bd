"""The clinical cut-offs that several jobs share."""

from typing import Any

# Diabetes, at or above any of these.
THRESHOLDS = {"hba1c": 6.5, "ogtt_glucose": 11.1, "glucose": 7.0}
ADULT = 18
FASTED_HOURS = (8, 24)  # from the first to under the second
DOUBTFUL_ONSET = 10  # an earlier diagnosis is doubted in someone who is not on insulin
TYPE_1_ONSET = 30  # an earlier diagnosis, on insulin alone, is likely type 1


def hypertensive(systolic: Any, diastolic: Any, on_medicine: Any) -> Any:
    """For Spark columns or nullable pandas ones: unknown if nothing says yes and something is missing."""
    return (systolic >= 140) | (diastolic >= 90) | on_medicine

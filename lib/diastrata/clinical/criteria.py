"""The clinical cut-offs that several jobs share."""

from typing import Any, Literal

Hormone = Literal["insulin", "c_peptide"]  # that HOMA2 is worked out from

# Diabetes, at or above any of these.
THRESHOLDS = {"hba1c": 6.5, "ogtt_glucose": 11.1, "glucose": 7.0}
THRESHOLDS_IN_WORDS = {
    "hba1c": f"HbA1c of {THRESHOLDS['hba1c']}% or more",
    "ogtt_glucose": f"two-hour glucose of {THRESHOLDS['ogtt_glucose']} mmol/L or more",
    "glucose": f"fasting glucose of {THRESHOLDS['glucose']} mmol/L or more",
}
ADULT = 18
ADULT_IN_A_SURVEY = 20  # where the adult questionnaires and weights of NHANES and ENSANUT begin
FASTED_HOURS = (8, 24)  # from the first to under the second
DOUBTFUL_ONSET = 10  # an earlier diagnosis is doubted in someone who is not on insulin
NO_C_PEPTIDE = 0.08  # nmol/L, fasting: the ADA's threshold for very low C-peptide
TYPE_1_ONSET = 30  # an earlier diagnosis, on insulin alone, is likely type 1
# What a clinician would accept in a user's own data, where that is narrower than the dictionary's limits.
CLINIC_LIMITS = {
    "hba1c": (3.9, 20),
    "bmi": (14, 100),
    "glucose": (2.5, 30),
    "c_peptide": (0.001, 8),
    "insulin": (0.5, 3000),
    "hdl": (0.2, 5),
}


def hypertensive(systolic: Any, diastolic: Any, on_medicine: Any) -> Any:
    """For Spark columns or nullable pandas ones: unknown if nothing says yes and something is missing."""
    return (systolic >= 140) | (diastolic >= 90) | on_medicine

"""Who in a prepared survey can be screened for diabetes, and by what.

Features are listed, never excluded: glucose, HbA1c, hormones, treatment, diet and whatever else follows
from a diagnosis are simply not here.
"""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from diastrata.cohort.members import known, measured
from diastrata.variables import OWN, PERSON

# fmt: off
QUESTIONS = ("age", "sex", "ethnicity", "family_history", "hypertension", "ever_smoked", "smokes",
             "education", "wealth", "residence", "bmi", "waist", "height")
CLINICAL = (*QUESTIONS, "systolic", "diastolic", "cholesterol", "hdl", "creatinine", "uric_acid", "alt",
            "ast", "ggt", "haemoglobin", "white_cells")
# fmt: on
FEATURE_SETS = {"questions": QUESTIONS, "clinical": CLINICAL}
# Only those who fasted have these, and more of them are found to have diabetes: a gap would be a clue.
FASTING_LIPIDS = ("triglycerides", "ldl")
TESTS = ("hba1c", "glucose", "random_glucose")


def screened(cohort: DataFrame, target: str, features: Sequence[str]) -> DataFrame:
    """Tested adults with a BMI who are not pregnant; for `undiagnosed`, those never told of diabetes.

    Imputed values are gaps again, since imputation draws on glucose and HbA1c.
    """
    tested = reduce(or_, (known([test]) for test in TESTS)) & F.col("has_diabetes").isNotNull()
    eligible = tested & known(["bmi"]) & ~F.col("pregnant").eqNullSafe(True)
    # In a clinic's table, good blood tests alone may be well-treated diabetes, and make nobody a control.
    eligible &= (F.col("survey") != OWN) | F.col("has_diabetes") | F.col("diagnosed").isNotNull()
    if target == "undiagnosed":
        eligible &= ~F.col("diagnosed")
    return cohort.where(eligible).select(*PERSON, "has_diabetes", *measured(features))

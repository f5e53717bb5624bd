"""Survey weights that let the fasting subsample stand for insulin users too."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from diastrata.cohort.cleansing import is_true

# The subsample holds 5-44% of insulin users' weight in NHANES 1999-2004, and 75-106% in later cycles.
LEAST_COVERAGE = 0.6
FEWEST_USERS = 30


def with_insulin_users(adults: DataFrame) -> DataFrame:
    """Mend the fasting weights of any cycle whose subsample left out most insulin users.

    Left alone, their return would look like a rise in SIDD. Their own insulin cannot be measured anyway, so
    all who were examined join the subsample, at their examination weight. The other diagnosed people, whose
    weights had been raised to make up for them, give that much back: diagnosed diabetes weighs the same.
    """
    user = is_true("diagnosed") & is_true("on_insulin")
    other = is_true("diagnosed") & ~user
    weights = {f"fasting_weight{span}": f"exam_weight{span}" for span in ("", "_4yr")}
    coverage = F.try_divide(
        F.sum(user.cast("int") * F.col("fasting_weight")), F.sum(F.when(user, F.col("exam_weight")))
    )
    short = (F.coalesce(coverage, F.lit(0)) < LEAST_COVERAGE) & (
        F.count_if(user & (F.col("exam_weight") > 0)) >= FEWEST_USERS
    )
    factors = (
        F.try_divide(
            F.sum(F.when(user | other, F.col(fasting))) - F.sum(F.when(user, F.col(exam))),
            F.sum(F.when(other, F.col(fasting))),
        ).alias(f"{fasting}_factor")
        for fasting, exam in weights.items()
    )
    cycles = adults.groupBy("survey", "cycle").agg(short.alias("short"), *factors)
    mended = F.col("short") & (F.col("fasting_weight_factor") > 0)
    return adults.join(cycles, ["survey", "cycle"]).withColumns(
        {
            fasting: F.when(mended & user, F.col(exam))
            .when(mended & other, F.col(fasting) * F.col(f"{fasting}_factor"))
            .otherwise(F.col(fasting))
            for fasting, exam in weights.items()
        }
    )

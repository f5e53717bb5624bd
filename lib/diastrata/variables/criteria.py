"""The clinical cut-offs that `prepare` and `score` share."""

# Diabetes, at or above any of these.
THRESHOLDS = {"hba1c": 6.5, "ogtt_glucose": 11.1, "glucose": 7.0}
ADULT = 18
FASTED_HOURS = (8, 24)  # from the first to under the second
DOUBTFUL_ONSET = 10  # an earlier diagnosis is doubted in someone who is not on insulin
TYPE_1_ONSET = 30  # an earlier diagnosis, on insulin alone, is likely type 1

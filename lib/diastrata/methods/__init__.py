"""The statistics, as functions and estimators: no Spark, no MLflow, no files."""

"""Cleansing, eligibility, indices and imputation, on Spark."""

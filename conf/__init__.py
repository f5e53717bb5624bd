"""Profiles, survey layouts and shipped coefficients."""

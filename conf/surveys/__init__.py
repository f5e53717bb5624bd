"""Variables, units and codes of each survey release, as data."""

"""What the peers of OMOP's `ingest` are given: concept ids, unit factors, limits and windows."""

import pandas as pd

from diastrata.clinical.criteria import CLINIC_LIMITS
from diastrata.clinical.dictionary import INGESTED
from diastrata.sources.records.concepts import load

WINDOWS = {"hba1c": (183, 7), "height": (1826, 365), "insulin": (183, 365), "c_peptide": (183, 365)}


def definitions():
    listed = load()
    named = dict(listed.conditions) | listed.outcomes | dict(listed.drugs)
    units = [
        (
            name,
            concept,
            unit,
            *INGESTED[name].conversion(spelling),
            *CLINIC_LIMITS.get(name, INGESTED[name].plausible),
        )
        for name, measurement in listed.measurements.items()
        for concept in measurement.concepts
        for unit, spelling in measurement.units.items()
    ]
    windows = [(name, *WINDOWS.get(name, (730, 7))) for name in listed.measurements]
    return {
        "sets": pd.DataFrame([(n, c) for n, ids in named.items() for c in ids], columns=["name", "concept"]),
        "units": pd.DataFrame(
            units, columns=["variable", "concept", "unit", "scale", "shift", "low", "high"]
        ),
        "windows": pd.DataFrame(windows, columns=["variable", "earlier", "later"]),
    }

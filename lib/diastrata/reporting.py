"""Every study's sections, as one document."""

import re
from collections.abc import Sequence
from datetime import date
from importlib import import_module

import pandas as pd

from diastrata import __version__
from diastrata.clinical.dictionary import VARIABLES
from diastrata.clinical.subtypes import ANDIS_LABELLING
from diastrata.report import disclosure
from diastrata.report.document import Document, assemble
from diastrata.report.parts import Section, in_sentence, listed, survey_name, variable_name
from diastrata.report.results import Results
from diastrata.runtime.ledger import Record
from diastrata.studies.clustering.tables import LABELLINGS
from diastrata.studies.cohort import report as cohort
from diastrata.studies.cohort.tables import RELEASES

# After the cohort. Sections of the same place keep this order.
STUDIES = ("clustering", "outcomes", "validation", "training", "subpopulations", "detection")
ALWAYS_USED = ("numpy", "pandas", "scipy")
SOFTWARE_NAMES = {
    "numpy": "NumPy",
    "scipy": "SciPy",
    "xgboost": "XGBoost",
    "numba": "Numba",
    "spark": "Apache Spark",
}
_FAILED_FITS = re.compile(r"[\d,]+ fits failed in ")  # a warning says so, without the names of functions
_NAME = re.compile(r"(?<![\w./-])[a-z][a-z0-9]*(?:_[a-z0-9]+)+\b(?![./]\w)")


def used(runs: Sequence[Record]) -> dict[str, dict]:
    """By job: its own section of the settings, as it ran."""
    return {record.job: record.settings.get(record.job, {}) for record in runs}


def sections(results: Results) -> list[Section]:
    """In the order of a paper: the cohort and its subtypes, their outcomes, and then the supplement."""
    made = [cohort.section(results, _subtyping(results))]
    for study in STUDIES:
        made += import_module(f"diastrata.studies.{study}.report").sections(results)
    return sorted(filter(None, made), key=lambda section: section.place)


def document(results: Results, runs: Sequence[Record], warnings: Sequence[str] = ()) -> Document:
    """The report of these runs, under the disclosure rule that is in force."""
    made, simulated = sections(results), _simulated(results)
    failed = [
        f"{record.failed_fits:,} fits failed in “{record.job}”; the table “runs” has the causes."
        for record in runs
        if record.failed_fits
    ]
    notes = dict.fromkeys(note for record in runs for note in record.notes if not _FAILED_FITS.match(note))
    return assemble(
        made,
        byline=f"Diastrata {__version__} · {date.today()} · Research software, not a medical device.",
        closing_methods={
            "Disclosure control": disclosure.statement(),
            "Software": _software(made, results, runs),
        },
        warnings=[*simulated, *map(_in_words, warnings), *failed],
        notes=[_in_words(note) for note in notes],
        runs=pd.DataFrame(
            [(record.job, record.run_id, record.settings["seed"], record.failed_fits) for record in runs],
            columns=["Job", "Run", "Seed", "Failed fits"],
        ),
        simulated=bool(simulated),
    )


def _subtyping(results: Results) -> pd.DataFrame | None:
    """The flow of the labelling that the report leads with."""
    if (flows := results.table(LABELLINGS)) is None:
        return None
    leading = results.used.get("outcomes", {}).get("labelling") or ANDIS_LABELLING
    return flows[flows["labelling"] == leading].sort_values("step")


def _simulated(results: Results) -> list[str]:
    releases = results.table(RELEASES)
    if releases is None or not releases["simulated"].any():
        return []
    surveys = sorted(releases.loc[releases["simulated"], "survey"].unique())
    return [
        f"Simulated data. The files of {listed([survey_name(survey) for survey in surveys])} were simulated, with "
        "planted groups. What comes from them shows how the software works, and says nothing about real people."
    ]


def _in_words(note: str) -> str:
    """A job's note as the report gives it: under the disclosure rule, and with variables by their labels."""

    def label(name: re.Match[str]) -> str:
        return in_sentence(variable_name(name[0])) if name[0] in VARIABLES else name[0]

    return re.sub("`([^`]*)`", r"“\1”", disclosure.in_text(_NAME.sub(label, note)))


def _software(made: Sequence[Section], results: Results, runs: Sequence[Record]) -> str:
    """With the versions that the jobs recorded when they ran, which need not be those installed now."""

    def named(library: str) -> str:
        versions = sorted({version for ran in results.versions if (version := ran.get(library))})
        return " ".join([SOFTWARE_NAMES.get(library, library), "/".join(versions)]).strip()

    libraries = [*ALWAYS_USED, *(library for section in made for library in section.software)]
    if any(ran.get("spark") for ran in results.versions):
        libraries.append("spark")
    text = (
        f"Analyses were run with {named('diastrata').capitalize()} in {named('python').capitalize()}, using "
        f"{listed([named(library) for library in dict.fromkeys(libraries)])}."
    )
    seeds = sorted({str(record.settings["seed"]) for record in runs})
    return f"{text} The random seed was {' or '.join(seeds)}." if seeds else text

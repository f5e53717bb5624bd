"""What the user is told of how an OMOP database was read."""

from collections.abc import Collection, Iterator

import pandas as pd

from diastrata.clinical.criteria import THRESHOLDS_IN_WORDS
from diastrata.clinical.dictionary import INGESTED
from diastrata.sources.partitions import Tally
from diastrata.sources.records.concepts import ConceptSets

SHOWN = 8  # concepts in a list
SITE_CONCEPTS = 2_000_000_000  # a site's own concepts have ids from here on
EXTEND = "The setting ingest.omop.concepts can add them."
ABSENT = {
    "drug_exposure": "There is no table DRUG_EXPOSURE, so treatment is unknown and nobody enters by a drug.",
    "death": "There is no table DEATH, so survival is unknown and no death competes with another outcome.",
}
NO_DESCENDANTS = (
    "CONCEPT_ANCESTOR is absent, empty or has no descendants of our concepts, so only the listed concepts count. "
    "Most drug products and the more specific diagnoses, of type 1 diabetes too, are missed until you load it."
)
BY_VARIABLE = {
    "no number": "Measurements with no result that can be read were left out",
    "impossible": "Impossible values were left out",
    "no date": "Records with no date in the form 2020-01-31 were left out",
}
TOTALS = {
    "no person": "{:,} records were left out because their person_id is not in PERSON.",
    "injected": "{:,} values of insulin were left out because insulin treatment had begun.",
    "unpaired": "{:,} people's C-peptide or insulin was left out because their glucose is of another day.",
    "drugs only": "{:,} people entered by a drug, with no diagnosis or "
    f"{THRESHOLDS_IN_WORDS['hba1c']} at any time.",
    "died later": "{:,} deaths came after the end of observation, so those people are censored there.",
}


def of_tables(tables: Collection[str], has_descendants: bool) -> Iterator[str]:
    yield from (note for table, note in ABSENT.items() if table not in tables)
    if not has_descendants:
        yield NO_DESCENDANTS


def of_concepts(counts: pd.DataFrame, chosen: pd.DataFrame, sets: ConceptSets) -> Iterator[str]:
    """From the counts of rows by table and concept, and those of them that are in a set."""
    unmapped = counts[counts["concept"] == 0].sort_values("table")
    if len(unmapped):
        listed = ", ".join(
            f"{count:,} rows of {table.upper()}" for table, count in unmapped[["table", "count"]].values
        )
        yield f"Unmapped records, whose concept is 0, were left out: {listed}."
    unused = counts[(counts["table"] == "measurement") & ~counts["concept"].isin([0, *chosen["concept"]])]
    not_fasting = unused["concept"].isin(sets.other_glucose)
    if not_fasting.any():
        yield f"{unused['count'][not_fasting].sum():,} values of glucose were left out: their concept is not fasting."
    if len(others := unused[~not_fasting]):
        ranked = others.assign(own=others["concept"] >= SITE_CONCEPTS)
        shown = ranked.sort_values(["own", "count", "concept"], ascending=False).head(SHOWN)
        listed = ", ".join(
            f"{concept} ({count:,} rows)" for concept, count in shown[["concept", "count"]].values
        )
        yield (
            f"{others['count'].sum():,} rows of MEASUREMENT have a concept that is in no set. "
            f"The commonest, after any of your site's own, are {listed}. {EXTEND}"
        )


def of_records(tally: Tally) -> Iterator[str]:
    def details(counted: str) -> list[tuple[str, int]]:
        return sorted((detail, count) for (what, detail), count in tally.items() if what == counted)

    if unknown := [(detail.split(), count) for detail, count in details("unknown unit")]:
        listed = ", ".join(
            f"{count:,} values of {_label(name)} with unit concept {unit}" for (name, unit), count in unknown
        )
        yield f"Values in unknown units were left out: {listed}. {EXTEND}"
    for counted, sentence in BY_VARIABLE.items():
        if found := details(counted):
            yield f"{sentence}: {', '.join(f'{count:,} rows of {_label(name)}' for name, count in found)}."
    for counted, sentence in TOTALS.items():
        if count := tally[counted, ""]:
            yield sentence.format(count)


def _label(name: str) -> str:
    return INGESTED[name].label if name in INGESTED else name.replace("_", " ")

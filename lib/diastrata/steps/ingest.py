"""Raw files to `participants`. A release that has not changed since the last run is not read again."""

import logging

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from diastrata import files
from diastrata.cohort import cleansing, eligibility, members
from diastrata.errors import InputError
from diastrata.runtime.ledger import digest
from diastrata.runtime.output import Output
from diastrata.runtime.run import Run
from diastrata.sources import discovery
from diastrata.sources.release import titles
from diastrata.sources.simulate.manifest import is_simulated
from diastrata.tables.core import PARTICIPANTS, RELEASES
from diastrata.tables.retraining import DRIFT
from diastrata.variables import OWN, VARIABLES

log = logging.getLogger(__name__)

# Most of one of these out of range in a release is a wrong unit or column, not a few slips.
CHECKED = ("age", "bmi", "hba1c", "glucose", "insulin", "c_peptide")


def fingerprints(output: Output, add_to_earlier: bool) -> dict[str, str]:
    """Of each release that `participants` is to hold.

    In adding to the earlier ones, `--data` still stands for all surveys, and a release that failed the
    last check for drift is let go.
    """
    settings, last, earlier = output.settings, output.ledger.jobs.get("ingest"), {}
    if add_to_earlier and last and output.store.exists(PARTICIPANTS.name):
        rejected: set[str] = set()
        if output.ledger.maker(DRIFT.name) and output.store.exists(DRIFT.name):
            failed = output.collect(DRIFT.name).query("passed == False")
            rejected = {
                t
                for t, fingerprint in failed[["release", "fingerprint"]].values
                if last.inputs.get(t) == fingerprint
            }
        for title in sorted(rejected):
            log.info("%s failed the check for drift, so it is left out unless it is given again.", title)
        earlier = {
            title: fingerprint
            for title, fingerprint in last.inputs.items()
            if title not in rejected and (not settings.data or title.startswith(f"{OWN} "))
        }
    found = {
        r.title: digest([files.fingerprint(uri) for uri in r.files]) for r in discovery.releases(settings)
    }
    if not earlier and not found:
        raise InputError(
            "Give --data DIR, a folder of raw survey files, or --input FILE, a table of your own."
        )
    return earlier | found


def execute(run: Run) -> None:
    fresh = [release for release in discovery.releases(run.settings) if not _unchanged(run, release.title)]
    kept = sorted(set(run.record.inputs) - {release.title for release in fresh})
    log.info("  reading %s", ", ".join(release.title for release in fresh) or "nothing new")
    for note in dict.fromkeys(note for release in fresh for note in release.notes):
        run.note(note)
    parts = [release.load(run.spark) for release in fresh]
    simulated = {release.title: is_simulated(release.files) for release in fresh}
    if kept:
        parts.append(run.output.store.read(PARTICIPANTS.name).where(members.release().isin(kept)))
        earlier = run.output.collect(RELEASES.name)
        simulated = dict(zip(titles(earlier), earlier["simulated"], strict=True)) | simulated
    run.write(PARTICIPANTS, *parts)

    counts = _checked_counts(run.written(PARTICIPANTS))
    described = {"fingerprint": counts.index.map(run.record.inputs), "simulated": counts.index.map(simulated)}
    run.write(RELEASES, counts[["survey", "cycle", "people"]].assign(**described))
    log.info("  %s people", f"{counts['people'].sum():,}")


def _unchanged(run: Run, title: str) -> bool:
    last, now = run.output.ledger.jobs.get("ingest"), run.record
    if not last or not all(map(run.output.store.exists, last.wrote)):
        return False
    return (last.code, last.settings, last.inputs.get(title)) == (now.code, now.settings, now.inputs[title])


def _checked_counts(people: DataFrame) -> pd.DataFrame:
    """Each release's size, by its title. What would spoil every later table is refused here, before any is touched."""
    impossible = [F.avg((~cleansing.is_possible(name)).cast("int")).alias(name) for name in CHECKED]
    totals = [F.count("*").alias("people"), F.count_if(eligibility.might_be_case()).alias("cases")]
    groups = people.groupBy(members.release().alias("title"), "survey", "cycle")
    counts: pd.DataFrame = groups.agg(*totals, *impossible).toPandas()
    counts = counts.set_index("title").sort_index()
    for (title, name), share in counts[list(CHECKED)].astype(float).stack().items():
        if share > 0.5:
            raise InputError(
                f"In {title}, {share:.0%} of the values of {VARIABLES[name].label} are impossible. Is the unit right?"
            )
    if not counts["cases"].sum():
        raise InputError(
            f"The cohort would be empty: none of the {counts['people'].sum():,} people is an adult with diabetes."
        )
    return counts

"""Raw files to `participants`. A release that has not changed since the last run is not read again."""

import logging
from functools import reduce

import pandas as pd
from pyspark.sql import functions as F

from diastrata import files
from diastrata.cohort import eligibility
from diastrata.errors import InputError
from diastrata.runtime import frames
from diastrata.runtime.ledger import digest
from diastrata.runtime.run import Run
from diastrata.settings import Settings
from diastrata.sources import discovery
from diastrata.sources.release import Release
from diastrata.sources.simulate.manifest import is_simulated
from diastrata.tables.core import PARTICIPANTS, RELEASES

log = logging.getLogger(__name__)


def fingerprints(settings: Settings) -> dict[str, str]:
    return {
        _title(release): digest([files.fingerprint(uri) for uri in release.files])
        for release in discovery.releases(settings)
    }


def execute(run: Run) -> None:
    releases = discovery.releases(run.settings)
    kept = _unchanged(run, releases)
    fresh = [release for release in releases if release not in kept]
    log.info("  reading %s", ", ".join(map(_title, fresh)) or "nothing new")
    parts = [
        release.load(run.spark).withColumns({"survey": F.lit(release.survey), "cycle": F.lit(release.cycle)})
        for release in fresh
    ]
    if kept:
        earlier = run.output.store.read(run.spark, PARTICIPANTS.name)
        parts.append(earlier.where(F.concat_ws(" ", "survey", "cycle").isin(*map(_title, kept))))
    run.write(
        PARTICIPANTS, reduce(lambda a, b: a.union(b), (frames.conform(PARTICIPANTS, part) for part in parts))
    )

    cases = F.count_if(eligibility.might_be_case()).alias("cases")
    counts = (
        run.written(PARTICIPANTS)
        .groupBy("survey", "cycle")
        .agg(F.count("*").alias("people"), cases)
        .toPandas()
    )
    if not counts["cases"].sum():
        raise InputError(
            f"The cohort would be empty: none of the {counts['people'].sum():,} people is an adult with diabetes."
        )
    described = pd.DataFrame(
        (r.survey, r.cycle, run.record.inputs[_title(r)], is_simulated(r.files)) for r in releases
    ).set_axis(["survey", "cycle", "fingerprint", "simulated"], axis=1)
    run.write(RELEASES, described.merge(counts.drop(columns="cases"), how="left"))
    log.info("  %s people", f"{counts['people'].sum():,}")


def _unchanged(run: Run, releases: list[Release]) -> list[Release]:
    last, now = run.output.ledger.jobs.get("ingest"), run.record
    if (
        not last
        or (last.code, last.settings) != (now.code, now.settings)
        or not run.output.exists(PARTICIPANTS.name)
    ):
        return []
    return [
        release for release in releases if last.inputs.get(_title(release)) == now.inputs[_title(release)]
    ]


def _title(release: Release) -> str:
    return f"{release.survey} {release.cycle}"

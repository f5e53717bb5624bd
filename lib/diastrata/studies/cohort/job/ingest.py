"""Raw files to `participants`. A release that has not changed since the last run is not read again."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pandas as pd

from diastrata import files
from diastrata.runtime.run import Run
from diastrata.runtime.workspace import Part, Workspace
from diastrata.sources.release import Accounted, Release, titles
from diastrata.sources.surveys.settings import Ingest
from diastrata.sources.surveys.simulate.manifest import is_simulated
from diastrata.studies.cohort import discovery
from diastrata.studies.cohort.checks import checked_counts
from diastrata.studies.cohort.tables import PARTICIPANTS, RELEASES

log = logging.getLogger(__name__)

DESCRIBED = ["simulated", "rules", "left_out"]
RAW_BYTES_A_PERSON = 2000  # about as in NHANES
THREADS = 2


def execute(run: Run, settings: Ingest) -> None:
    unchanged = run.unchanged_inputs()
    fresh = [
        release for release in discovery.releases(run.settings, settings) if release.title not in unchanged
    ]
    log.info("  reading %s", ", ".join(release.title for release in fresh) or "nothing new")
    parts: list[Part] = []
    described: dict[str, dict[str, Any]] = {}
    if kept := set(run.record.inputs) - {release.title for release in fresh}:
        earlier = run.output.collect(RELEASES.name)
        earlier = earlier[titles(earlier).isin(kept)]
        for survey, cycles in earlier.groupby("survey")["cycle"]:
            parts.append(run.previous(PARTICIPANTS).where(survey=survey).among("cycle", list(cycles)))
        described = dict(
            zip(titles(earlier), earlier.reindex(columns=DESCRIBED).to_dict("records"), strict=True)
        )
    _write(run, fresh, parts, described)


def load(run: Workspace, releases: Sequence[Release]) -> None:
    """The job for releases that need no Spark, with nothing kept from an earlier run."""
    _write(run, releases, [], {})


def holds_simulated(run: Workspace) -> bool:
    """Whether any of the participants are simulated."""
    return bool(run.collect(RELEASES)["simulated"].any())


def _write(
    run: Workspace,
    fresh: Sequence[Release],
    kept: Sequence[Part],
    described: dict[str, dict[str, Any]],
) -> None:
    """`kept` are the people of earlier releases, and `described` their rows of `releases`, by title."""
    parts: list[Part] = []
    for release in fresh:
        loaded = release.load(lambda: run.spark)
        source = loaded if isinstance(loaded, Accounted) else Accounted(loaded, {})
        parts.append(source.participants)
        for note in (*release.notes, *source.notes):
            run.note(note)
        for rule, rows in source.left_out.items():
            log.info('  %s: %s rows do not meet "%s"', release.title, f"{rows:,}", rule)
        described[release.title] = {
            "simulated": bool(release.files) and is_simulated(release.files),
            "rules": list(source.left_out) or None,
            "left_out": [*map(int, source.left_out.values())] or None,
        }
    raw_bytes = sum(
        files.size(uri)
        for release, part in zip(fresh, parts, strict=True)
        if callable(part)
        for uri in release.files
    )
    if raw_bytes < run.settings.spark.driver_rows * RAW_BYTES_A_PERSON:
        with ThreadPoolExecutor(THREADS) as pool:
            parts = list(pool.map(_read_here, parts))
    run.write(PARTICIPANTS, *parts, *kept)
    counts: pd.DataFrame = checked_counts(run.written(PARTICIPANTS))
    counts = counts.join(pd.DataFrame.from_dict(described, "index"))
    run.write(RELEASES, counts.assign(fingerprint=counts.index.map(run.record.inputs)))
    log.info("  %s people", f"{counts['people'].sum():,}")


def _read_here(part: Part) -> Part:
    """A survey's release, read by the driver in place of an executor."""
    return part() if callable(part) else part

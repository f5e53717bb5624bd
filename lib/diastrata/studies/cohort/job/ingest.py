"""Raw files to `participants`. A release that has not changed since the last run is not read again."""

import logging
from collections.abc import Sequence
from typing import Any

import pandas as pd

from diastrata import files
from diastrata.runtime.run import Run
from diastrata.runtime.workspace import Part, Workspace
from diastrata.sources.release import Accounted, Release, titles
from diastrata.sources.surveys.settings import Ingest
from diastrata.sources.surveys.simulate.manifest import is_simulated
from diastrata.studies.cohort import checks, discovery
from diastrata.studies.cohort.tables import PARTICIPANTS, RELEASES

log = logging.getLogger(__name__)

DESCRIBED = ["simulated", "rules", "left_out"]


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
        # Files on the driver's own disk are read by its threads, a batch at a time, and others by executors.
        is_here = run.settings.spark.driver_rows and all(map(files.on_disk, release.files))
        people = source.participants
        parts.append(people() if callable(people) and is_here else people)
        for note in (*release.notes, *source.notes):
            run.note(note)
        for rule, rows in source.left_out.items():
            log.info('  %s: %s rows do not meet "%s"', release.title, f"{rows:,}", rule)
        described[release.title] = {
            "simulated": bool(release.files) and is_simulated(release.files),
            "rules": list(source.left_out) or None,
            "left_out": [*map(int, source.left_out.values())] or None,
        }
    run.write(PARTICIPANTS, *parts, *kept)
    counts: pd.DataFrame = checks.checked_counts(run.written(PARTICIPANTS, *checks.COLUMNS))
    counts = counts.join(pd.DataFrame.from_dict(described, "index"))
    run.write(RELEASES, counts.assign(fingerprint=counts.index.map(run.record.inputs)))
    log.info("  %s people", f"{counts['people'].sum():,}")

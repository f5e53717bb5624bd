"""All that decides a job's results, worked out before it starts: code, settings and the user's files."""

import logging
from collections.abc import Callable
from functools import partial
from importlib import import_module

from diastrata import files, parallel
from diastrata.clinical.dictionary import CLINICS
from diastrata.commands import JOBS
from diastrata.errors import InputError, without_secrets
from diastrata.runtime.ledger import Record, code_version, digest
from diastrata.runtime.output import Output
from diastrata.runtime.session import session
from diastrata.runtime.workspace import Workspace
from diastrata.settings import Settings
from diastrata.settings.loading import as_dict
from diastrata.sources.release import Release
from diastrata.sources.table import large
from diastrata.studies.training.tables import DRIFT

log = logging.getLogger(__name__)


def step(job: str, settings: Settings) -> Callable[[Workspace], None]:
    """The job's code, given its sections of the settings and no others."""
    execute = import_module(f"diastrata.{JOBS[job].module}").execute
    sections = [settings.section(name) for name in JOBS[job].sections]
    return lambda run: execute(run, *sections)


def record(job: str, settings: Settings, inputs: dict[str, str]) -> Record:
    keys = {"seed", *JOBS[job].sections, *({"target", "model"} & set(JOBS[job].flags))}
    used = {key: value for key, value in as_dict(settings).items() if key in keys}
    if "model" in used:
        used["model"] = without_secrets(used["model"])
    return Record(run_id="", job=job, code=code_version(), settings=used, inputs=inputs)


def intended(job: str, settings: Settings) -> Record:
    """The record of a run that has yet to start."""
    if job == "ingest":
        return record(job, settings, _releases(settings, earlier={}))
    own_files = filter(None, (settings.input, settings.columns))
    return record(
        job,
        settings,
        {files.name(uri): large.fingerprint(uri, lambda: session(settings)) for uri in own_files},
    )


def ingest_adding(settings: Settings, output: Output) -> Record:
    """An `ingest` that keeps the earlier releases. `--data` still stands for all surveys."""
    last = output.last_run("ingest")
    earlier = dict(last.inputs) if last else {}
    for title, fingerprint in _drifted(output):
        if earlier.get(title) == fingerprint:
            log.info("%s failed the check for drift, so it is left out unless it is given again.", title)
            del earlier[title]
    if settings.data:
        earlier = {title: mark for title, mark in earlier.items() if title.split()[0] in CLINICS}
    return record("ingest", settings, _releases(settings, earlier))


def _drifted(output: Output) -> list[tuple[str, str]]:
    """The title and fingerprint of each release that failed the last check for drift."""
    if not output.version(DRIFT.name) or not output.store.exists(DRIFT.name):
        return []
    failed = output.collect(DRIFT.name).query("passed == False")
    return sorted(set(zip(failed["release"], failed["fingerprint"], strict=True)))


def _releases(settings: Settings, earlier: dict[str, str]) -> dict[str, str]:
    """The fingerprint of each release that `participants` is to hold, by its title."""
    from diastrata.studies.cohort import discovery

    found = {
        release.title: _fingerprint(release, settings)
        for release in discovery.releases(settings, settings.ingest)
    }
    if not earlier and not found:
        raise InputError(
            "Give --data DIR, a folder of raw survey files; --input FILE, a table of your own; or --omop DIR."
        )
    return earlier | found


def _fingerprint(release: Release, settings: Settings) -> str:
    parts = list(parallel.on_threads(partial(files.fingerprint, uri) for uri in release.files))
    if release.version:
        parts.append(release.version(lambda: session(settings)))
    return digest(parts)

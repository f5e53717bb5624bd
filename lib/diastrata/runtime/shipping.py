"""Packs Diastrata for machines that lack it: with its libraries for a cluster, as a wheel for a served model."""

import io
import logging
import sys
import zipfile
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import metadata, resources
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock
from packaging.requirements import Requirement

from diastrata import __version__
from diastrata.files import CACHE
from diastrata.runtime.ledger import code_version, digest

log = logging.getLogger(__name__)

WHEEL = f"diastrata-{__version__}-py3-none-any.whl"
# A cluster brings its own Spark, and XGBoost runs on CPUs here.
LEFT_OUT = ("pyspark", "py4j", "nvidia")
# Only a driver uses these: for the tables' logs, for MLflow, and to write a manuscript.
DRIVER_ONLY = ("deltalake", "mlflow", "sqlalchemy", "alembic", "python-docx")
# Files that no job reads: scripts, caches, tests, C headers, MLflow's web pages and Arrow's network server.
UNUSED = ("/../", "/__pycache__/", "/tests/", "/include/", "/mlflow/server/js/", "/libarrow_flight")
FILE_SYSTEMS = ("s3fs", "adlfs", "gcsfs")
# The executors' Python: the machine's own, of our version, with the libraries unpacked beside this script.
LAUNCHER = """#!/bin/sh
here=$(cd "$(dirname "$0")" && pwd)
PYTHONPATH="$PYTHONPATH:$here" exec "${{DIASTRATA_PYTHON:-python{major}.{minor}}}" -s "$@"
"""


def archive(with_driver: bool) -> Path:
    """A zip of Diastrata and its libraries, with a script `python` that uses them. It is made once."""
    seen: set[str] = set()
    wanted = [*_requirements(metadata.distribution("diastrata")), *filter(find_spec, FILE_SYSTEMS)]
    if not with_driver:
        wanted = [name for name in wanted if not name.startswith(DRIVER_ONLY)]
    libraries = dict(pair for name in wanted for pair in _needed(name, seen))
    versions = {name: library.version for name, library in libraries.items()}
    path = CACHE / f"environment-{digest(code_version(), versions, sys.version)}.zip"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "environment.lock"):
        if not path.exists():
            log.info("Packing the environment (once for each version)")
            draft = path.with_suffix(".part")
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as packed:
                for name, source in dict(_library_files(libraries)).items():
                    packed.write(source, name)
                _add_diastrata(packed)
                launcher = zipfile.ZipInfo("python")
                launcher.external_attr = 0o100755 << 16
                packed.writestr(
                    launcher, LAUNCHER.format(major=sys.version_info.major, minor=sys.version_info.minor)
                )
            draft.rename(path)
    return path


@cache
def wheel() -> bytes:
    """The Diastrata that is running, as pip installs it."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        _add_diastrata(packed)
    return content.getvalue()


def pinned_requirements() -> list[str]:
    """The libraries that Diastrata asks for, at the versions that are installed."""
    return [f"{name}=={metadata.version(name)}" for name in _requirements(metadata.distribution("diastrata"))]


def _requirements(distribution: metadata.Distribution) -> Iterator[str]:
    for requirement in map(Requirement, distribution.requires or ()):
        applies = not requirement.marker or requirement.marker.evaluate({"extra": ""})
        if applies and not requirement.name.startswith(LEFT_OUT):
            yield requirement.name


def _needed(name: str, seen: set[str]) -> Iterator[tuple[str, metadata.Distribution]]:
    distribution = metadata.distribution(name)
    if distribution.name not in seen:
        seen.add(distribution.name)
        yield distribution.name, distribution
        for required in _requirements(distribution):
            yield from _needed(required, seen)


def _library_files(libraries: Mapping[str, metadata.Distribution]) -> Iterator[tuple[str, Path]]:
    for distribution in libraries.values():
        for file in distribution.files or ():
            if not any(part in f"/{file}" for part in UNUSED) and Path(file.locate()).is_file():
                yield str(file), Path(file.locate())


def _add_diastrata(packed: zipfile.ZipFile) -> None:
    """From the packages' folders, since an editable install lists only a pointer to them."""
    roots = {name: Path(str(resources.files(name))) for name in ("diastrata", "diastrata.conf")}
    sources = {
        f"{package.replace('.', '/')}/{path.relative_to(root)}": path
        for package, root in roots.items()
        for path in root.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    for name, path in sources.items():
        packed.write(path, name)
    about = f"diastrata-{__version__}.dist-info"
    fields = ["Metadata-Version: 2.1", "Name: diastrata", f"Version: {__version__}"]
    fields += [f"Requires-Dist: {name}" for name in _requirements(metadata.distribution("diastrata"))]
    packed.writestr(f"{about}/METADATA", "\n".join(fields) + "\n")
    packed.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    listed = [*sources, *(f"{about}/{name}" for name in ("METADATA", "WHEEL", "RECORD"))]
    packed.writestr(f"{about}/RECORD", "".join(f"{name},,\n" for name in listed))

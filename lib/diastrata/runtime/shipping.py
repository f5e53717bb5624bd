"""Packs Diastrata and the libraries that it needs, for a cluster whose machines have only Python."""

import logging
import os
import sys
import zipfile
from collections.abc import Iterator, Mapping
from importlib import metadata, resources
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock
from packaging.requirements import Requirement

from diastrata.runtime.delta_jars import CACHE
from diastrata.runtime.ledger import code_version, digest

log = logging.getLogger(__name__)

# Spark unpacks the archive under this name in each executor's working folder.
UNPACKED = "environment"
# A cluster brings its own Spark, and XGBoost runs on CPUs here.
LEFT_OUT = ("pyspark", "py4j", "nvidia")
FILE_SYSTEMS = ("s3fs", "adlfs", "gcsfs")
# The executors' Python: the machine's own, of our version, with the libraries unpacked beside this script.
LAUNCHER = """#!/bin/sh
here=$(cd "$(dirname "$0")" && pwd)
PYTHONPATH="$PYTHONPATH:$here" exec "${{DIASTRATA_PYTHON:-python{major}.{minor}}}" -s "$@"
"""


def options(master: str, theirs: Mapping[str, str]) -> dict[str, str]:
    """Nothing if the user names a Python, which must then have Diastrata installed."""
    if "spark.pyspark.python" in theirs:
        return {}
    python = f"./{UNPACKED}/python"
    os.environ["PYSPARK_PYTHON"] = python
    shipped = {"spark.archives": f"{archive().as_uri()}#{UNPACKED}"}
    if master == "yarn":
        return shipped | {"spark.yarn.appMasterEnv.PYSPARK_PYTHON": python}
    return shipped


def archive() -> Path:
    seen: set[str] = set()
    wanted = ["diastrata", *filter(find_spec, FILE_SYSTEMS)]
    libraries = dict(pair for name in wanted for pair in _needed(name, seen))
    path = (
        CACHE
        / f"environment-{digest(code_version(), {n: d.version for n, d in libraries.items()}, sys.version)}.zip"
    )
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "environment.lock"):
        if not path.exists():
            log.info("Packing the environment (once for each version)")
            draft = path.with_suffix(".part")
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
                for name, source in dict(_contents(libraries)).items():
                    packed.write(source, name)
                launcher = zipfile.ZipInfo("python")
                launcher.external_attr = 0o100755 << 16
                packed.writestr(
                    launcher, LAUNCHER.format(major=sys.version_info.major, minor=sys.version_info.minor)
                )
            draft.rename(path)
    return path


def _needed(name: str, seen: set[str]) -> Iterator[tuple[str, metadata.Distribution]]:
    distribution = metadata.distribution(name)
    if distribution.name in seen:
        return
    seen.add(distribution.name)
    yield distribution.name, distribution
    for requirement in map(Requirement, distribution.requires or ()):
        applies = not requirement.marker or requirement.marker.evaluate({"extra": ""})
        if applies and not requirement.name.startswith(LEFT_OUT):
            yield from _needed(requirement.name, seen)


def _contents(libraries: Mapping[str, metadata.Distribution]) -> Iterator[tuple[str, Path]]:
    for name, distribution in libraries.items():
        for file in distribution.files or () if name != "diastrata" else ():
            if not {"..", "__pycache__"} & set(file.parts) and Path(file.locate()).is_file():
                yield str(file), Path(file.locate())
    for package in ("diastrata", "diastrata.conf"):  # an editable install lists only a pointer to these
        root = Path(str(resources.files(package)))
        for path in root.rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                yield f"{package.replace('.', '/')}/{path.relative_to(root)}", path

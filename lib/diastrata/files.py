"""The one file-system layer: local paths and any URI that Spark reads, through fsspec."""

import hashlib
import os
import posixpath
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import fsspec

from diastrata.errors import InputError, Unavailable, without_secrets

DATABRICKS = "DATABRICKS_RUNTIME_VERSION"  # set on its machines
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "diastrata"
LARGEST_HASHED = 100 * 2**20
# Hadoop's spellings, and fsspec's.
ALIASES = {
    r"^s3[an]://": "s3://",
    r"^dbfs:/Volumes/": "/Volumes/",
    r"^file:(//)?": "",
    r"^hdfs:/(?!/)": "hdfs:///",
}
EXTRAS = {"s3": "s3", "abfs": "azure", "abfss": "azure"}  # of ours, by the scheme that needs it


def is_local(uri: str) -> bool:
    return not re.match(r"\w{2,}:/", _for_fsspec(uri))


def on_disk(uri: str) -> bool:
    """A Databricks Volume has a local path, but no locks or random writes."""
    return is_local(uri) and not (DATABRICKS in os.environ and absolute(uri).startswith("/Volumes/"))


def absolute(uri: str) -> str:
    """A form that means the same on the driver and on an executor."""
    return os.path.abspath(os.path.expanduser(_for_fsspec(uri))) if is_local(uri) else uri.rstrip("/")


def for_spark(uri: str) -> str:
    """Spark takes a path with no scheme to be on the cluster's default file system."""
    return f"file:{uri}" if on_disk(uri) else uri


def literal(uri: str) -> str:
    """Spark reads a Parquet path as a pattern, so its brackets and stars are escaped."""
    return for_spark(re.sub(r"([\[\]{}*?\\])", r"\\\1", uri))


def locate(uri: str) -> tuple[Any, str]:
    """The fsspec file system that holds `uri`, and the path on it."""
    if is_local(uri):
        return fsspec.filesystem("file", auto_mkdir=True), absolute(uri)
    if uri.startswith("dbfs:"):
        raise InputError(f"Cannot open {uri}: use a Volume, not DBFS.")
    try:
        return fsspec.url_to_fs(_for_fsspec(uri))
    except (ImportError, OSError, ValueError) as error:
        raise Unavailable(without_secrets(f"Cannot open {uri}: {_advice(uri, error)}")) from None


def name(uri: str) -> str:
    """The last part of a path, without a signed URL's token."""
    return posixpath.basename((uri if is_local(uri) else without_secrets(uri)).rstrip("/"))


def as_uri(path: str) -> str:
    return Path(absolute(path)).as_uri()


def exists(uri: str) -> bool:
    system, path = locate(uri)
    system.invalidate_cache()
    return bool(system.exists(path))


def size(uri: str) -> int:
    system, path = locate(uri)
    return int(system.size(path))


def find(folder: str) -> list[str]:
    """Every file under a folder that is not hidden, in a fixed order; nothing if there is no such folder."""
    system, root = locate(folder)
    system.invalidate_cache()
    if is_local(folder):  # fsspec does not follow links to folders
        paths = [f"{at}/{file}" for at, _, names in os.walk(root, followlinks=True) for file in names]
    else:
        paths = system.find(root)
    within = (path.removeprefix(root) for path in paths)
    return sorted(absolute(folder) + path for path in within if "/." not in path)


def reading(uri: str) -> BinaryIO:
    system, path = locate(uri)
    return system.open(path, "rb")


def read(uri: str) -> bytes:
    with reading(uri) as file:
        return file.read()


@contextmanager
def writing(uri: str) -> Iterator[BinaryIO]:
    """A file that appears whole or not at all."""
    system, path = locate(uri)
    draft = f"{posixpath.dirname(path)}/.{name(path)}.{uuid.uuid4().hex}"
    try:
        with system.open(draft, "wb") as file:
            yield file
        system.mv(draft, path)
    finally:
        if system.exists(draft):
            system.rm_file(draft)


def write(uri: str, content: bytes) -> None:
    with writing(uri) as file:
        file.write(content)


def replace_own(uri: str, content: bytes, signature: bytes) -> str:
    """Write a file, over an earlier one only if that starts with `signature`."""
    if exists(uri) and not read(uri).startswith(signature):
        raise InputError(f"{uri} was not written by Diastrata. Move it, or choose another folder.")
    write(uri, content)
    return uri


def move(source: str, target: str) -> None:
    system, path = locate(target)
    system.makedirs(posixpath.dirname(path), exist_ok=True)
    system.mv(locate(source)[1], path)


def remove(uri: str) -> None:
    system, path = locate(uri)
    if exists(uri):
        system.rm(path, recursive=True)


def fingerprint(uri: str) -> str:
    """Of the content of a download or a small local file; otherwise of its size and time."""
    if not exists(uri):
        if "#" not in name(uri):
            raise InputError(without_secrets(f"There is no file {uri}."))
        book, _, sheet = uri.rpartition("#")  # one sheet of a workbook
        return fingerprint(book) + hashlib.sha256(sheet.encode()).hexdigest()[:4]
    system, path = locate(uri)
    if uri.startswith(("http://", "https://")):  # a signed URL changes when its content does not
        return hashlib.sha256(read(uri)).hexdigest()[:16]
    if system.isdir(path):
        return hashlib.sha256("".join(map(fingerprint, find(uri))).encode()).hexdigest()[:16]
    small = is_local(uri) and system.size(path) <= LARGEST_HASHED
    return (hashlib.sha256(read(uri)).hexdigest() if small else system.ukey(path))[:16]


def _advice(uri: str, error: Exception) -> str:
    scheme = _for_fsspec(uri).partition(":")[0]
    if scheme == "hdfs":
        return (
            "Python reaches HDFS only through Hadoop's native libhdfs.so, which did not load. Set HADOOP_HOME "
            "and CLASSPATH for pyarrow, or use a shared disk or object storage."
        )
    if isinstance(error, ImportError) and scheme in EXTRAS:
        return f"install Diastrata with its `{EXTRAS[scheme]}` extra."
    return str(error)


def _for_fsspec(uri: str) -> str:
    for spelling, ours in ALIASES.items():
        uri = re.sub(spelling, ours, uri)
    return uri

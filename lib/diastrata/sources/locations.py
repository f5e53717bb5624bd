"""What a table's location names: a catalog's table, a Delta table, or Parquet or text files."""

import re

from diastrata import files
from diastrata.errors import InputError

CATALOG = "table:"
PARQUET = (".parquet", ".pq")
TEXT = tuple(f".{kind}{packed}" for kind in ("csv", "tsv", "txt") for packed in ("", ".gz", ".bz2"))


def in_catalog(location: str) -> bool:
    return location.startswith(CATALOG)


def catalog_name(location: str) -> str:
    """`table:main.clinic.visits` as a quoted name for SQL."""
    parts = location.removeprefix(CATALOG).split(".")
    if not all(parts) or len(parts) > 3:
        raise InputError(f"{location} does not name a table. Write table:CATALOG.SCHEMA.NAME.")
    return ".".join(quoted(part.strip("`")) for part in parts)


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def is_delta(location: str) -> bool:
    return files.exists(f"{location}/_delta_log")


def data_files(location: str) -> list[str]:
    """The file itself, or the Parquet and text files under a folder."""
    root = files.absolute(location)
    found = (uri for uri in files.find(root) if not re.search(r"/_[^/=]*(/|$)", uri.removeprefix(root)))
    return [uri for uri in found if uri.lower().endswith(PARQUET + TEXT)] or [root]

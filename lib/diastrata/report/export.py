"""The manuscript's files, and a folder that takes them without losing anyone's work."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

import pandas as pd

from diastrata import files
from diastrata.clinical.dictionary import PERSON
from diastrata.errors import InputError
from diastrata.report import page, word, workbook
from diastrata.report.document import Document, FigureExhibit
from diastrata.report.drawing import Pictures
from diastrata.sources.table.writing import inert

log = logging.getLogger(__name__)

FORMATS = ("png", "pdf")
PEOPLE = "people.csv"
RECEIPT = ".diastrata-export.json"  # the digests of the files that we wrote, by their names


def manuscript_files(document: Document, pictures: Pictures) -> dict[str, bytes]:
    """The content of each file, by its path within the folder."""
    figures = {
        f"figures/{exhibit.file_name}.{kind}": pictures[exhibit.label][kind]
        for exhibit in document.exhibits
        if isinstance(exhibit, FigureExhibit)
        for kind in FORMATS
    }
    return {
        "manuscript.docx": word.render(document, pictures),
        "tables.xlsx": workbook.render(document),
        **figures,
    }


def people_file(scores: pd.DataFrame, subtypes: pd.DataFrame | None) -> bytes:
    """people.csv: a row for each person, with the columns of `score` and their subtype in each labelling.

    Parameters:
        scores: `survey`, `cycle`, `person_id` and the columns that `score` adds.
        subtypes: the table of that name, if `cluster` has run.
    """
    people = scores
    if subtypes is not None:
        by_labelling = subtypes.pivot(index=list(PERSON), columns="labelling", values="subtype")
        labelled = by_labelling.add_prefix("subtype_").reset_index()
        everyone = pd.concat([scores[list(PERSON)], labelled[list(PERSON)]]).drop_duplicates()
        people = everyone.merge(scores, "left", list(PERSON)).merge(labelled, "left", list(PERSON))
    texts = {name: cells.map(inert) for name, cells in people.select_dtypes(exclude="number").items()}
    return people.assign(**texts).to_csv(index=False).encode()


def write(folder: str, contents: Mapping[str, bytes]) -> None:
    """Write all of the files, or none if one would replace a file that is not as we left it.

    Each is built in memory and written in one pass, as object stores and Databricks Volumes require.
    Figures of an earlier export that this one does not have are removed.
    """
    folder = files.absolute(folder)
    system, path = files.locate(folder)
    if system.isfile(path):
        raise InputError(f"{folder} is a file. The manuscript needs a folder.")
    ours = _untouched(folder)
    in_the_way = [
        name
        for name in contents
        if name not in ours and files.exists(f"{folder}/{name}") and not _is_report(folder, name)
    ]
    if in_the_way:
        raise InputError(
            f"Nothing was written, because {folder} holds files that were edited or are not Diastrata's: "
            f"{', '.join(in_the_way)}. Move them, or choose another folder."
        )
    # Both versions are ours while we write, so that an interrupted export can be run again.
    receipt = {name: [digest] for name, digest in ours.items()}
    for name, content in contents.items():
        receipt.setdefault(name, []).append(_digest(content))
    files.write(f"{folder}/{RECEIPT}", json.dumps(receipt).encode())
    for name, content in contents.items():
        with _only_for_its_owner() if name == PEOPLE else nullcontext():
            files.write(f"{folder}/{name}", content)
    for name in ours.keys() - contents.keys():
        if name.startswith("figures/"):
            files.remove(f"{folder}/{name}")
    if PEOPLE in ours and PEOPLE not in contents:
        log.info("  %s/%s is from an earlier export, and holds patients' rows.", folder, PEOPLE)


@contextmanager
def _only_for_its_owner() -> Iterator[None]:
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)


def _untouched(folder: str) -> dict[str, str]:
    """The digest of each file of earlier exports that is still as we wrote it."""
    if not files.exists(f"{folder}/{RECEIPT}"):
        return {}
    receipt = json.loads(files.read(f"{folder}/{RECEIPT}"))
    present = [name for name in receipt if ".." not in name and files.exists(f"{folder}/{name}")]
    digests = {name: _digest(files.read(f"{folder}/{name}")) for name in present}
    return {name: digest for name, digest in digests.items() if digest in receipt[name]}


def _is_report(folder: str, name: str) -> bool:
    """The job `report` keeps no receipt: its page says who wrote it."""
    return name == "report.html" and files.read(f"{folder}/{name}").startswith(page.SIGNATURE)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

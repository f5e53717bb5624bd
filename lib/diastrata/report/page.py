"""The document as one self-contained HTML page. It has no scripts, and asks nothing of the network."""

import base64
from functools import partial
from importlib import resources

import pandas as pd
from jinja2 import Environment, StrictUndefined

from diastrata.report.document import Document, TableExhibit
from diastrata.report.drawing import Pictures
from diastrata.sources.table.writing import inert

SIGNATURE = b"<!doctype html>\n<!-- Written by Diastrata -->"
FORMATS = ("svg",)  # of its pictures
LONG_CELL = 28  # characters, past which a column wraps


def render(document: Document, pictures: Pictures) -> bytes:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "svg": partial(_data_uri, "image/svg+xml"),
        "csv": _csv,
        "column_styles": _column_styles,
    }
    template, css = (
        resources.files("diastrata.report").joinpath(name).read_text("utf-8")
        for name in ("page.j2", "page.css")
    )
    page = environment.from_string(template).render(document=document, pictures=pictures, style=css)
    return SIGNATURE + page.encode()


def _column_styles(table: TableExhibit) -> list[str]:
    def of(column: int) -> str:
        if table.longest_cell(column) > LONG_CELL:
            return "words long"
        return "words" if table.holds_words(column) else ""

    return [of(column) for column in range(len(table.header))]


def _csv(table: TableExhibit) -> str:
    text = pd.DataFrame([table.header, *table.cells]).map(inert)
    return _data_uri("text/csv", text.to_csv(index=False, header=False).encode("utf-8-sig"))


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"

"""The style of every figure, and figures as files."""

import gc
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.rcsetup import cycler

from diastrata.parallel import in_processes
from diastrata.report import disclosure
from diastrata.report.document import Document, FigureExhibit
from diastrata.report.parts import PALETTE
from diastrata.stats.resampling import FanOut

PRINT_DPI = 300
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # or each title is placed by measuring every tick label again
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "image.interpolation": "none",  # a heat map is stored with one pixel a cell
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text, to be edited for a manuscript
    "pdf.fonttype": 42,  # TrueType, since journals refuse Type 3 fonts
    "svg.hashsalt": "diastrata",
    "font.family": "sans-serif",
    "text.parse_math": False,  # a dollar sign in a user's column name is not mathematics
}
# With no date in it, the same figure is the same file.
METADATA: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
    "png": {},
}


Pictures = Mapping[str, Mapping[str, bytes]]  # by a figure's label, and then by format


def pictures(document: Document, formats: Sequence[str], fan_out: FanOut = in_processes) -> Pictures:
    """Every figure as "svg", "pdf" or "png". matplotlib holds Python's lock, so threads would not help."""
    figures = [exhibit for exhibit in document.exhibits if isinstance(exhibit, FigureExhibit)]
    drawn = fan_out([partial(_drawn, exhibit, formats) for exhibit in figures])
    return {exhibit.label: row.iloc[0].to_dict() for exhibit, row in zip(figures, drawn, strict=True)}


def _drawn(exhibit: FigureExhibit, formats: Sequence[str]) -> pd.DataFrame:
    with _without_collecting(), matplotlib.rc_context(STYLE), disclosure.under(exhibit.rule):
        figure = exhibit.draw()
        if layout := figure.get_layout_engine():  # left to `savefig`, this would draw the figure twice
            layout.execute(figure)
            figure.set_layout_engine(None)
        files = {kind: io.BytesIO() for kind in formats}
        for kind, file in files.items():
            figure.savefig(file, format=kind, dpi=PRINT_DPI, metadata=METADATA[kind])
    return pd.DataFrame([{kind: file.getvalue() for kind, file in files.items()}])


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A figure's objects all stay in use, so collecting garbage meanwhile would only add to the time."""
    collects = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()

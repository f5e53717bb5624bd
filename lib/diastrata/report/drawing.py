"""The style of every figure, and figures as files."""

import gc
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from diastrata.report.parts import PALETTE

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


@contextmanager
def style() -> Iterator[None]:
    """Figures are made within this.

    They are millions of objects that all stay in use, so collecting garbage meanwhile would only add half to
    the time.
    """
    collects = gc.isenabled()
    gc.disable()
    try:
        with matplotlib.rc_context(STYLE):
            yield
    finally:
        if collects:
            gc.enable()


def drawn(figure: Figure, file_format: str) -> bytes:
    """A figure as "svg", "pdf" or "png"."""
    file = io.BytesIO()
    with style():
        if layout := figure.get_layout_engine():  # left to `savefig`, this would draw the figure twice
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(file, format=file_format, dpi=PRINT_DPI, metadata=METADATA[file_format])
    return file.getvalue()

"""One sheet of plain values as an .xlsx file. Each distinct value is spelt once, which openpyxl cannot do."""

import datetime
import io
import math
import re
import zipfile
from collections.abc import Iterable
from decimal import Decimal
from typing import Any
from xml.sax.saxutils import escape

import numpy as np

from diastrata.errors import InputError

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _RELATION = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_RELATIONS = f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{{}}</Relationships>'
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
    f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_TYPE}.worksheet+xml"/>'
    f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>',
    "_rels/.rels": _RELATIONS.format(
        f'<Relationship Id="rId1" Type="{_RELATION}/officeDocument" Target="xl/workbook.xml"/>'
    ),
    "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATION}">'
    '<sheets><sheet name="Scored" sheetId="1" r:id="rId1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": _RELATIONS.format(
        f'<Relationship Id="rId1" Type="{_RELATION}/worksheet" Target="worksheets/sheet1.xml"/>'
        f'<Relationship Id="rId2" Type="{_RELATION}/styles" Target="styles.xml"/>'
    ),
    # Style 1 is a date, and style 2 a date with its time.
    "xl/styles.xml": f'<styleSheet xmlns="{_MAIN}"><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font>'
    '</fonts><fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/>'
    '</fill></fills><borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>'
    '<cellXfs count="3"><xf xfId="0"/><xf numFmtId="14" xfId="0" applyNumberFormat="1"/>'
    '<xf numFmtId="22" xfId="0" applyNumberFormat="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
}
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DAY_ZERO = datetime.datetime(1899, 12, 30)
MAX_BYTES = 2 * 10**9  # of a sheet, which then needs no ZIP64
EMPTY = "<c/>"
EXACT = 10**15  # a spreadsheet keeps fifteen digits


def cell(value: Any) -> str:
    """Text is always marked as text, so none is run as a formula. A number of over 15 digits is text too."""
    if isinstance(value, bool | np.bool_):
        return f'<c t="b"><v>{int(value)}</v></c>'
    is_exact = isinstance(value, int | np.integer) and abs(int(value)) < EXACT
    if is_exact or (isinstance(value, float | np.floating | Decimal) and math.isfinite(value)):
        return f"<c><v>{value}</v></c>"
    if isinstance(value, datetime.date) and not getattr(value, "tzinfo", None) and value.year > 1900:
        time = (
            value
            if isinstance(value, datetime.datetime)
            else datetime.datetime.combine(value, datetime.time())
        )
        days = (time - _DAY_ZERO).total_seconds() / 86400
        return f'<c s="{2 if days % 1 else 1}"><v>{days}</v></c>'
    text = escape(_NOT_IN_XML.sub(" ", str(value)), {"\r": "&#13;"})
    return f'<c t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>' if text else EMPTY


def workbook(rows: Iterable[Any]) -> memoryview:
    """From the bytes of its `<row>` elements. It is made in memory, since a Databricks Volume allows no seek."""
    with zipfile.ZipFile(whole := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, content in _PARTS.items():
            book.writestr(name, _DECLARATION + content)
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write(f'{_DECLARATION}<worksheet xmlns="{_MAIN}"><sheetData>'.encode())
            size = 0
            for some in rows:
                if (size := size + len(some)) > MAX_BYTES:
                    raise InputError("The result is too large for a workbook. Write CSV or Parquet.")
                sheet.write(some)
            sheet.write(b"</sheetData></worksheet>")
    return whole.getbuffer()

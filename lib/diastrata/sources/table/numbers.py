"""Numbers as people type them: decimal commas, thousands marks and words for "missing"."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.ArrowDtype(pa.string())
MARK_COLUMNS = 500
MISSING = frozenset(
    {"", ".", "-", "--", "–", "—", "−", "?", "na", "n/a", "n.a.", "nan", "null", "missing", "<na>", "\\n"}
    | {"#n/a", "#null!", "#div/0!", "#value!", "#num!"}
)
_WITH_POINT = re.compile(r"[+-]?(?=\.?\d)(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)?(?:\.\d*)?(?:[eE][+-]?\d+)?")
_WITH_COMMA = re.compile(r"[+-]?(?=,?\d)(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)?(?:,\d*)?(?:[eE][+-]?\d+)?")
# Most cells, which Arrow reads all at once: digits with a decimal mark, or with one thousands mark.
_SIMPLE = r"^-?(\d+([{decimal}]\d+)?|[1-9]\d{{0,2}}[{thousands}]\d{{3}})$"
# Made once, since Arrow takes longer to make a scalar than to compare a short column with it.
_MISSING, _BLANK, _NULL = pa.array(sorted(MISSING)), pa.scalar(""), pa.scalar(None, pa.string())
_GROUPING_SPACE = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
# A number would lose the leading zeros, or the digits past a float's fifteen.
_IDENTIFIER = r"^(0\d+|\d{16,})$"
_WHOLE = r"[+-]?\d+"


def arrow_text(cells: pd.Series | pd.Index) -> pa.Array:
    """Each cell as Python would print it, and null for a gap."""
    text = pa.array(cells if cells.dtype == TEXT else cells.astype("string[pyarrow]"))
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def as_text(cells: pd.Series) -> pd.Series:
    """Each cell's trimmed text, and null for a blank or a word for "missing"."""
    text = _trimmed(arrow_text(cells)).to_numpy(zero_copy_only=False)
    return pd.Series(text, cells.index, "string", cells.name)


def is_written(cells: pd.Series) -> bool:
    """Whether every cell that is there is text."""
    return pd.api.types.is_string_dtype(cells.dropna() if cells.dtype == object else cells)


def distinct_text(cells: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each cell's position among the distinct cells, and those as text: there are often far fewer to read."""
    positions, distinct = _distinct(cells)
    return positions, pd.Series(_trimmed(distinct).to_numpy(zero_copy_only=False), dtype="string")


def _distinct(cells: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """If there are gaps, their position is -1, and the text ends with a null."""
    if cells.dtype == TEXT:
        encoded = arrow_text(cells).dictionary_encode()
        positions, text = np.asarray(encoded.indices.fill_null(-1), np.intp), encoded.dictionary
    else:
        positions, distinct = pd.factorize(cells)
        text = arrow_text(pd.Series(np.asarray(distinct, object), dtype=object))
    return positions, pa.concat_arrays([text, pa.nulls(-positions.min(initial=0), text.type)])


def _trimmed(text: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.starts_with(text, "'"), pc.utf8_slice_codeunits(text, 1), text)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), _MISSING), _NULL, text)


def _readings(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value if the decimal mark is a point, and if it is a comma."""
    positions, text = _distinct(cells)
    point, comma = _simple_readings(text)
    others = np.flatnonzero(np.isnan(point) & np.isnan(comma))
    for at, cell in zip(others, text.take(others).fill_null("").to_pylist(), strict=True):
        point[at], comma[at] = _either_way(cell)
    return point[positions], comma[positions]


def _simple_readings(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    def reading(decimal: str, thousands: str) -> np.ndarray:
        is_simple = pc.match_substring_regex(text, _SIMPLE.format(decimal=decimal, thousands=thousands))
        digits = pc.replace_substring(pc.if_else(is_simple, text, _NULL), thousands, "")
        return _floats(digits if decimal == "." else pc.replace_substring(digits, decimal, "."))

    return reading(".", ","), reading(",", ".")


def _floats(text: pa.Array) -> np.ndarray:
    return np.array(text.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _either_way(cell: str) -> tuple[float, float]:
    text = unicodedata.normalize("NFKC", cell.strip().removeprefix("'"))
    text = _GROUPING_SPACE.sub("", text).replace("−", "-")
    return (
        float(text.replace(",", "")) if _WITH_POINT.fullmatch(text) else np.nan,
        float(text.replace(".", "").replace(",", ".")) if _WITH_COMMA.fullmatch(text) else np.nan,
    )


def _chosen(point: np.ndarray, comma: np.ndarray, mark: str | None) -> np.ndarray:
    """ "1,234" is a number only if the decimal `mark` is known."""
    first, second = (comma, point) if mark == "," else (point, comma)
    values = np.where(np.isnan(first), second, first)
    return values if mark else np.where(np.abs(point) > np.abs(comma), np.nan, values)


def number(text: str, mark: str | None) -> float:
    """One cell's value, or NaN."""
    point, comma = np.array(_either_way(text))
    return float(_chosen(point, comma, mark))


def plain_numbers(text: pa.Array, mark: str | None) -> np.ndarray:
    """The cells that need no thought, such as 7.25, all at once; NaN for the others."""
    return _chosen(*_simple_readings(text), mark)


def all_numbers(cells: pd.Series, mark: str | None) -> np.ndarray | None:
    """A text file's column at the speed of Arrow, if each cell is blank or a number with a decimal point."""
    if cells.dtype != TEXT or mark != ".":
        return None
    text = pa.array(cells)
    try:
        return _floats(pc.if_else(pc.equal(text, _BLANK), _NULL, text))
    except pa.ArrowInvalid:
        return None


def column_mark(cells: pd.Series, of_table: str | None) -> str | None:
    """The decimal mark that the column's own cells show, or else the table's."""
    return of_table if pd.api.types.is_numeric_dtype(cells) else _mark(*_readings(cells)) or of_table


def is_filled(cells: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(cells):
        return cells.notna().to_numpy()
    positions, text = _distinct(cells)
    return np.asarray(_trimmed(text).is_valid())[positions]


def is_dash(cells: pd.Series) -> np.ndarray:
    """A dash is a gap, unless a key gives it a meaning."""
    positions, text = _distinct(cells)
    return np.asarray(pc.match_substring_regex(text, r"^\s*'?[-–—−]\s*$").fill_null(False))[positions]


def _mark(point: np.ndarray, comma: np.ndarray) -> str | None:
    """The decimal mark that more cells depend on; None if none does."""
    balance = int(np.isfinite(point).sum() - np.isfinite(comma).sum())
    return None if balance == 0 else "." if balance > 0 else ","


def decimal_mark(table: pd.DataFrame) -> str | None:
    """The decimal mark of a table's text cells, judged on its first rows and columns."""
    cells = table.iloc[:200, :MARK_COLUMNS].to_numpy(object).ravel()
    return _mark(*_readings(pd.Series([cell for cell in cells if isinstance(cell, str)], dtype=object)))


def to_numbers(cells: pd.Series, mark: str | None = None) -> pd.Series:
    """Floats, with NaN for what is not a number.

    "1,234" can be read in two ways. The column's other cells decide, then the table's decimal
    `mark`; with no evidence from either it is not a number.
    """
    if pd.api.types.is_numeric_dtype(cells):
        return pd.Series(cells.to_numpy(float, na_value=np.nan), index=cells.index)
    if (values := all_numbers(cells, mark)) is not None and not np.isinf(values).any():
        return pd.Series(values, index=cells.index)
    point, comma = _readings(cells)
    return pd.Series(_chosen(point, comma, _mark(point, comma) or mark), index=cells.index)


def all_match(text: pa.Array, pattern: str) -> bool:
    """Whether each cell that is there matches in full."""
    return pc.all(pc.match_substring_regex(text, f"^({pattern})$"), min_count=0).as_py()


def typed(cells: pd.Series, mark: str | None = None) -> pd.Series:
    """A column as numbers if all its cells are numbers and none is an identifier, else as text."""
    kind = pd.api.types.infer_dtype(cells) if cells.dtype == object else None
    is_text = cells.dtype == object or pd.api.types.is_string_dtype(cells)
    if not is_text or kind in ("boolean", "date", "datetime"):
        return cells.infer_objects()
    if kind == "mixed" and not cells.map(pd.api.types.is_scalar).all():  # lists or maps, from Parquet
        return cells
    positions, text = _distinct(cells)
    text = _trimmed(text)
    numbers = to_numbers(pd.Series(text, dtype=TEXT), mark).to_numpy()
    if (
        np.isnan(numbers).sum() > text.null_count
        or pc.any(pc.match_substring_regex(text, _IDENTIFIER)).as_py()
    ):
        values = text.to_numpy(zero_copy_only=False)
    else:
        values = numbers.astype("int64") if not text.null_count and all_match(text, _WHOLE) else numbers
    return pd.Series(values[positions], index=cells.index)

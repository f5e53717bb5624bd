"""Numbers as people type them: decimal commas, thousands marks and words for "missing"."""

import numpy as np
import pandas as pd

MISSING = frozenset(
    {"", ".", "-", "--", "–", "—", "?", "na", "n/a", "n.a.", "nan", "null", "missing", "<na>", "\\n"}
    | {"#n/a", "#null!", "#div/0!", "#value!", "#num!"}
)
_WITH_POINT = r"[+-]?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)?(?:\.\d*)?(?:[eE][+-]?\d+)?"
_WITH_COMMA = r"[+-]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)?(?:,\d*)?(?:[eE][+-]?\d+)?"
_GROUPING_SPACE = r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))"
# A number would lose the leading zeros, or the digits past a float's fifteen.
_IDENTIFIER = r"0\d+|\d{16,}"


def as_text(cells: pd.Series) -> pd.Series:
    """Each cell's trimmed text, and null for a blank or a word for "missing"."""
    text = cells.astype("string").str.strip().str.removeprefix("'")
    return text.mask(text.str.lower().isin(MISSING))


def _readings(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value if the decimal mark is a point, and if it is a comma."""
    codes, distinct = pd.factorize(cells)
    text = as_text(pd.Series(distinct, dtype=object)).fillna("").astype(object)
    text = text.str.normalize("NFKC").str.replace(_GROUPING_SPACE, "", regex=True).str.replace("−", "-")

    def read(pattern: str, thousands: str) -> np.ndarray:
        digits = text[text.str.fullmatch(pattern).astype(bool)].str.replace(thousands, "")
        digits = digits[digits.str.match(r"[+-]?[.,]?\d").astype(bool)]
        values = np.full(len(text) + 1, np.nan)  # the extra one is for code -1, a null
        values[digits.index] = digits.str.replace(",", ".").astype(float)
        return values[codes]

    return read(_WITH_POINT, ","), read(_WITH_COMMA, ".")


def _mark(point: np.ndarray, comma: np.ndarray) -> str | None:
    """The decimal mark that more cells depend on; None if none does."""
    balance = int(np.isfinite(point).sum() - np.isfinite(comma).sum())
    return None if balance == 0 else "." if balance > 0 else ","


def decimal_mark(table: pd.DataFrame) -> str | None:
    """The decimal mark of a table's text cells, judged on its first rows."""
    text = table.head(200).select_dtypes(["object", "string"]).to_numpy(object).ravel()
    return _mark(*_readings(pd.Series([cell for cell in text if isinstance(cell, str)])))


def to_numbers(cells: pd.Series, mark: str | None = None) -> pd.Series:
    """Floats, with NaN for what is not a number.

    "1,234" can be read in two ways. The column's other cells decide, then the table's decimal
    `mark`; with no evidence from either it is not a number.
    """
    if pd.api.types.is_numeric_dtype(cells):
        return pd.Series(cells.to_numpy(float, na_value=np.nan), index=cells.index)
    point, comma = _readings(cells)
    mark = _mark(point, comma) or mark
    first, second = (comma, point) if mark == "," else (point, comma)
    values = np.where(np.isnan(first), second, first)
    if mark is None:
        values[np.abs(point) > np.abs(comma)] = np.nan
    return pd.Series(values, index=cells.index)


def typed(cells: pd.Series, mark: str | None = None) -> pd.Series:
    """A column as numbers if all its cells are numbers and none is an identifier, else as text."""
    kind = pd.api.types.infer_dtype(cells)
    is_text = cells.dtype == object or pd.api.types.is_string_dtype(cells)
    if not is_text or kind in ("boolean", "date", "datetime"):
        return cells.infer_objects()
    if kind == "mixed" and not cells.map(pd.api.types.is_scalar).all():  # lists or maps, from Parquet
        return cells
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = as_text(pd.Series(distinct, dtype=object))
    numbers = to_numbers(text, mark)
    if (numbers.isna() & text.notna()).any() or text.str.fullmatch(_IDENTIFIER).any():
        values = text.to_numpy(object, na_value=None)
    elif numbers.notna().all() and text.str.fullmatch(r"[+-]?\d+").all():
        values = numbers.to_numpy("int64")
    else:
        values = numbers.to_numpy()
    return pd.Series(values[codes], index=cells.index)

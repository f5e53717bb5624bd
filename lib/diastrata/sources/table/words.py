"""Text as people mean it: without case, accents or punctuation; and the units that it names."""

import re
import unicodedata
from functools import lru_cache

# Our spelling of each unit, and a pattern for other people's. Some are known only so that they can be refused.
UNITS = {
    "mmol/mol": r"mmol[ /_.]*mol|ifcc",
    "mmol/L": r"mmol[ /_.]*l|mmol|(?<=[(\[])mm(?=[)\]])",
    "umol/L": r"(?:u|mc|micro)mol[ /_.]*l|umol",
    "nmol/L": r"nmol[ /_.]*l|pmol[ /_.]*ml|nmol|(?<=[(\[])nm(?=[)\]])",
    "pmol/L": r"pmol[ /_.]*l|pmol|(?<=[(\[])pm(?=[)\]])",
    "mg/dL": r"mgs?[ /_.]*(?:dl|%|100 ?ml)",
    "ng/mL": r"ng[ /_.]*ml|(?:u|mc)g[ /_.]*l",
    "pg/mL": r"pg[ /_.]*ml",
    "ng/dL": r"ng[ /_.]*dl",
    "uU/mL": r"(?:u|mc|micro ?)\[?(?:i?u|ui)\]?[ /_.]*ml|m\[?(?:i?u|ui|e)\]?[ /_.]*l",
    "kg/m²": r"kg[ /_.]*m ?\^?2",
    "%": r"percent|pct|ngsp|dcct",
    "years": r"years?|yrs?|anos?|ans|annees?|jahren?|jahr|anni|jaren|jaar|(?<=\()年|(?<=[(\[])y",
    "months": r"months?|mos?|mths?|meses|mois|monaten?|mesi|maanden|(?<=\()月",
    "weeks": r"weeks?|wks?|semanas|semaines|wochen",
    "hours": r"hours?|hrs?|horas|heures|stunden|(?<=[(\[])h",
    "minutes": r"minut(?:es?|os|en)|mins|(?<=[(\[])min",
    "mmHg": r"mm ?hg",
    "kg": r"kgs?|kilos|kilograms?",
    "lb": r"lbs?|pounds",
    "cm": r"cms?",
    "m": r"m|met(?:re|er)s",
    "in": r"inch(?:es)?|in(?=\W*$)",
    "mg/L": r"mg[ /_.]*l",
    "g/dL": r"gm?[ /_.]*(?:dl|%)",
    "g/L": r"g[ /_.]*l",
    "U/L": r"(?:i?u|ui)[ /_.]*l",
    "10⁹/L": r"x? ?10[\^*]?9/l",
    "U/mL": r"k?i?u[ /_.]*ml",
    "days": r"days?|dias|jours|tagen?",
}
UNIT = re.compile("|".join(f"(?<![a-z])({pattern})(?![a-z])" for pattern in UNITS.values()) + "|%")
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:[.,]0*[1-9][0-9]*)?")  # most of a table's distinct cells


def plain(text: object) -> str:
    """Lower case without accents, and 1.0 as 1, so that headers and codes compare as people mean them."""
    text = str(text)
    return text if _PLAIN_NUMBER.fullmatch(text) else _plain(text)


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.casefold()).replace("\u03bc", "u").replace("\u03b2", "b")
    words = "".join(letter for letter in decomposed if not unicodedata.combining(letter)).split()
    text = re.sub(r"(?<=/[md]) (?=l\b)", "", " ".join(words))  # "mg/d l", from a header split at its capitals
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text).removesuffix(".")


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def unit_in(text: str) -> str | None:
    """Our spelling of the last unit that the text names."""
    found = [None, *UNIT.finditer(plain(text))][-1]
    return None if found is None else list(UNITS)[found.lastindex - 1] if found.lastindex else "%"

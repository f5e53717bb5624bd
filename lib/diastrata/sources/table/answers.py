"""What the words in a yes/no or categorical column mean."""

import re
from typing import Any


def _meanings(**spellings: str) -> dict[str, str]:
    return {word: meaning for meaning, words in spellings.items() for word in words.split("|")}


_YES = "1|yes|y|true|t|si|sim|ja|oui|positive|positivo|positif|positiv|pos|+|+ve|present|checked|"
_YES += "tested_positive|是|有"
_NO = "0|no|n|false|f|nao|nein|non|negative|negativo|negatif|negativ|neg|-ve|absent|none|unchecked|"
_NO += "tested_negative|否|无"
YES_NO = {word: meaning == "yes" for word, meaning in _meanings(yes=_YES, no=_NO).items()}
NO_ANSWER = {
    *("unknown", "unk", "not known", "don't know", "dont know", "refused", "declined", "not recorded"),
    *("not applicable", "not done", "nd", "not tested", "not measured", "pending", "equivocal", "missing"),
    *("indeterminate", "not stated", "no answer", "desconocido", "no sabe", "inconnu", "unbekannt"),
}
# 8532 and 8507 are OMOP's concepts.
SEXES = _meanings(
    female="female|f|fem|woman|women|w|mujer|femenino|feminino|mulher|femme|feminin|weiblich|frau|"
    "femmina|donna|vrouw|kvinna|kvinde|kvinne|8532|女|女性",
    male="male|m|masc|man|men|hombre|varon|masculino|homem|homme|masculin|mannlich|mann|maschio|uomo|mand|8507|男|男性",
)
FASTED = {
    word: meaning == "yes"
    for word, meaning in _meanings(
        yes="fbs|fbg|fpg|fasting|fasted|ayuno|ayunas|en ayunas|jejum|a jeun|nuchtern",
        no="rbs|rbg|ppbs|ppg|pp|random|casual|non-fasting|nonfasting|non fasting|not fasting|non-fasted|not fasted|fed|"
        "postprandial|post-prandial|post prandial|post-meal|stimulated|nicht nuchtern",
    ).items()
}

# In a column of sample types, or in a comment.
NOT_FASTED = re.compile(
    r"\b(?:non|not|un)[ -]?fast(?:ing|ed)|did not fast|^nf$|"
    r"\bhad (?:eaten|breakfast|lunch)|\bate \d+ ?\w+ ago|"
    r"^(?:random|casual) (?:plasma|serum|blood|sample)$|^\d ?(?:h|hrs?) ?pp$|^(?:rbs|ppbs)$|"
    r"^(?:\d+ ?(?:h|hrs?|hours?|min) )?(?:post|after)[ -]?(?:prandial|meal|load|food|breakfast|lunch|ogtt)$"
)

_DIABETES = r"(?:diabet\w*|dm|dbt)(?: mellitus)?"
_TYPE = r"(?:type|typ|tipo)"
_ANY_DIABETES = rf"(?:{_DIABETES}|t ?[12] ?dm?|{_TYPE} ?[12i]+)"
_HISTORY = r"(?: (?:an?|known|case|of|for|h o|hx|history|past|prior|evidence|diagnosis|diagnosed|with))*"
_COMPLICATION = r"(?:\w+path\w+|complica\w+|kidney|renal|foot|eye|macular|ketoacidosis|peripheral|medic\w+)"
_RELATIVE = r"(?:family history|fhx?|f h|mother|father|parents?|brother|sister|siblings?)"
# A clause that is about a relative, or about a diagnosis not yet made, says nothing of the person's type.
_OF_A_RELATIVE = re.compile(rf"\b{_RELATIVE}(?: ha[sd])?{_HISTORY} {_ANY_DIABETES}(?: {_DIABETES})?\b")
_UNCONFIRMED = re.compile(
    rf"\b(?:suspected|possible|query|r o|rule out|screening|verdacht auf|v a){_HISTORY} {_ANY_DIABETES}\b|"
    rf"\b{_ANY_DIABETES} (?:suspected|screening)$"
)


def _of_type(number: str) -> str:
    return (
        rf"{_TYPE} ?{number}|t ?{number} ?dm?|{_DIABETES} ?(?:de )?(?:{_TYPE} ?|t)?{number}|d ?t ?{number}|"
        rf"^t ?{number}$"
    )


# The first pattern that is found in a cell gives its type of diabetes. E10 to E14 and O24 are ICD-10's codes,
# 250 is ICD-9's, C10E and C10F are Read's, and the long numbers are SNOMED CT's.
_KINDS = {
    "none": rf"(?:no|non|not|never|nil|denies|negative for|without|sin|sem|kein|nicht|pre|borderline){_HISTORY}"
    rf" ?(?:{_DIABETES}|t2dm?)(?! {_COMPLICATION})|ngt|igt|ifg|igr|"
    rf"(?:{_DIABETES}|t2dm?) (?:ruled out|excluded|(?:negative|free|no)$)|"
    rf"^(?:family history|fh|(?:at )?risk) (?:of )?{_ANY_DIABETES}$|"
    r"(?:健康|正常)?对照组?|正常组|非糖尿病组?|糖尿病前期|"
    r"normoglyc\w+|impaired (?:fasting )?glucose|r73\d*|"
    r"^(?:(?:healthy|normal)(?: \w+)?|controle?s?|ctrl|hc|borderline|sano|temoin|kontrolle|gesund)$",
    "type 1": rf"{_of_type('(?:1|i|one)')}|lada|(?:sp)?iddm|dmid|c10e\w*|46635009|e10\d*|250 ?\d[13]|juvenile|"
    rf"(?:latent )?autoimmune diabet\w+|^insulin dependent {_DIABETES}$|1型\w*",
    "other": r"gesta[tc]ion\w+|gdm|mody\d*|secondary diabet\w+|^secondary$|^other$|pancreatogenic|fcpd|"
    rf"schwangerschaftsdiabetes|{_DIABETES} (?:due|secondary) to (?!obesity|insulin)\w+|"
    rf"(?:monogenic|neonatal|pancreatic|steroid|(?:post ?)?transplant|induced|fibrosis related) {_DIABETES}|"
    r"nodat|ptdm|"
    rf"{_DIABETES} in pregnancy|steroid induced|{_TYPE} ?3c?|t3c\w*|cfrd|insipidus|e1[23]\d*|e0[89]\d*|o24\d*",
    "type 2": rf"{_of_type('(?:2|ii|two)')}|niddm|dmnid|c10f\w*|44054006|e11\d*|250 ?\d[02]|"
    r"non ?insulin dependent|2型\w*",
    "unspecified": rf"{_DIABETES}|糖尿病组?|e14\d*|^250(?: \d)?$",
}
_KIND = {kind: re.compile(rf"\b(?:{pattern})\b") for kind, pattern in _KINDS.items()}
_BARE_TYPES = {"1": "type 1", "i": "type 1", "2": "type 2", "ii": "type 2"}


def is_plus_or_minus(words: set[str]) -> bool:
    """Whether a column's only answer, apart from any dash, is a plus. Its dashes are then noes."""
    return words - NO_ANSWER == {"+"}


def diabetes_kind(text: str) -> str | None:
    """The type of diabetes that a plain phrase names, such as a diagnosis or a study group."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"\(-\)|-ve\b", " negative", text)))
    if not _KIND["none"].fullmatch(words):
        words = _OF_A_RELATIVE.sub("", words).strip()
    if _UNCONFIRMED.search(words):
        return None
    kinds = [kind for kind, pattern in _KIND.items() if pattern.search(words)]
    is_twofold = "type 2" in kinds and ("type 1" in kinds or "other" in kinds)
    return kinds[0] if kinds and not is_twofold else None


def meaning(variable: str, word: str) -> Any:
    """What a plain word usually means for one of the variables that have words of their own; else None."""
    if variable == "sex":
        return SEXES.get(word)
    if variable == "diabetes_type":
        return "none" if YES_NO.get(word) is False else _BARE_TYPES.get(word) or diabetes_kind(word)
    if word in YES_NO and (variable, word) != ("fasted", "f"):  # there F may be for fasting, or for false
        return ("no", "yes")[YES_NO[word]] if variable == "event" else YES_NO[word]
    if variable in ("has_diabetes", "diagnosed") and (kind := diabetes_kind(word)):
        return kind != "none"
    if variable in ("on_insulin", "on_pills"):
        return {"current": True, "never": False, "former": False, "past": False}.get(word)
    if variable == "died":
        return {"dead": True, "died": True, "deceased": True, "alive": False}.get(word)
    if variable == "event":
        return {"event": "yes", "censored": "no", "competing": "competing"}.get(word)
    if variable == "fasted":
        return False if NOT_FASTED.search(word) else FASTED.get(word)
    return None

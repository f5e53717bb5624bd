"""Decisions that compare one column with others: where HOMA2 came from, and who has diabetes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from diastrata.clinical import homa2
from diastrata.clinical.measured import HORMONES, meets_criteria, with_homa2
from diastrata.sources.table.headers import understand
from diastrata.sources.table.interpreting import word_counts
from diastrata.sources.table.layout import HOMA2, Layout
from diastrata.sources.table.mapping import Entry
from diastrata.sources.table.numbers import as_text
from diastrata.sources.table.questions import UNANSWERED, Question
from diastrata.sources.table.reading import Reading
from diastrata.sources.table.status import STATUS, has_history, looks_normal
from diastrata.sources.table.units import MANY

NORMAL_SHARE = 0.1  # of rows with normal values, from which a table may well have people without diabetes
_EVIDENCE = ("hba1c", "glucose", "ogtt_glucose", "age_at_diagnosis", "diabetes_duration", "diagnosis_date")


def with_homa2_origin(layout: Layout, cells: pd.DataFrame, mapping: Mapping[str, Entry | None]) -> Layout:
    """A column called HOMA2 does not say which hormone it is from, so see which one reproduces it."""
    unsettled = [
        name
        for name in homa2.COLUMNS["insulin"]
        if name in layout.readings
        and name not in mapping
        and "insulin" not in understand(layout.readings[name].column).concepts
    ]
    if not unsettled:
        return layout
    readings, notes, questions = dict(layout.readings), list(layout.notes), list(layout.questions)
    people = layout.read(cells).people
    for name in unsettled:
        reading, place, misfit = readings.pop(name), homa2.COLUMNS["insulin"].index(name), {}
        for hormone in HORMONES:
            origin = homa2.COLUMNS[hormone][place]
            ours = with_homa2(people.drop(columns=list(HOMA2), errors="ignore"), hormone)[origin]
            if len(errors := np.abs(np.log(ours / people[name])).dropna()):
                misfit[origin] = errors.median()
        best = min(misfit, key=misfit.__getitem__, default=None)
        if best and misfit[best] < 0.15:  # the older insulin factor, 6.945, shifts HOMA2 by 0.13
            readings.setdefault(best, replace(reading, variable=best))
        elif best:
            notes.append(
                f"Not used: {reading.column!r} does not follow from the table's glucose and hormone."
            )
        elif people[name].notna().any() and not {"glucose", *HORMONES} & layout.doubted.keys():
            text = (
                f"Column {reading.column!r} could be HOMA2 from C-peptide or from insulin, which differ. "
                f"Map it to {name}_c_peptide for C-peptide or to {name} for insulin."
            )
            questions.append(Question(name, text, {"column": UNANSWERED}))
    return replace(layout, readings=readings, notes=tuple(notes), questions=tuple(questions))


def with_who_has_diabetes(
    layout: Layout, cells: pd.DataFrame, groupings: Sequence[Entry], who: str | None
) -> Layout:
    """`groupings` are columns such as "Class" that may say it. `who` is the user's word for when none does."""
    if set(STATUS) & {*layout.readings, *layout.doubted}:
        return replace(_without_empty_status(layout, cells), everyone_has_diabetes=False)
    if who == "blood tests":
        note = "No column says who has diabetes, so blood tests, treatment and any diagnosis age decide."
        return replace(layout, everyone_has_diabetes=False, notes=(*layout.notes, note))
    people = layout.read(cells, (*_EVIDENCE, "on_insulin", "on_pills", "person_id")).people
    for entry in groupings if who is None else ():
        if (decided := _by_blood_tests(layout, cells, people, entry)) is not None:
            return decided
    if "person_id" in people and people["person_id"].notna().all():  # any of a person's rows may show it
        people = people.groupby("person_id").max()
    tested = people.reindex(columns=["hba1c", "glucose"]).notna().any(axis=1).sum()
    normal = looks_normal(people).sum()
    if who is None and normal and normal >= NORMAL_SHARE * tested and normal >= min(3, tested / 2):
        text = (
            f"No column says who has diabetes, and {normal / tested:.0%} of the rows have normal HbA1c or glucose. "
            "Name such a column as `has_diabetes`, or write `who_has_diabetes: blood tests` or `everyone`."
        )
        return replace(
            layout, questions=(*layout.questions, Question("who_has_diabetes", text, "blood tests"))
        )
    return replace(
        layout, notes=(*layout.notes, "No column says who has diabetes, so everyone is taken to have it.")
    )


def _by_blood_tests(layout: Layout, cells: pd.DataFrame, people: pd.DataFrame, entry: Entry) -> Layout | None:
    """The column says who has diabetes if its noes hardly ever meet the criteria, and its yeses mostly do.

    It is about something else if its noes have a history of diabetes. Otherwise it is asked about, and so are groups
    with no key if one of them seems to be of controls.
    """
    column = entry.column or ""
    reading = Reading("has_diabetes", column, entry)
    answers, diabetic = reading.read(cells).values, meets_criteria(people)
    noes, yeses = diabetic[answers == 0], diabetic[answers == 1]
    if np.isnan(answers).all():
        if not _has_controls(cells[column], people):
            return None
    elif not len(noes) or has_history(people)[answers == 0].mean() > 0.5:
        return None
    if len(noes) >= MANY and noes.mean() <= 0.1 and len(yeses) and yeses.mean() > 0.5:
        note = f"{column!r} agrees with the blood tests, so it is taken to say who has diabetes."
        readings = {**layout.readings, "has_diabetes": reading}
        return replace(layout, readings=readings, everyone_has_diabetes=False, notes=(*layout.notes, note))
    codes = {code: UNANSWERED if means is None else means for code, means in entry.codes.items()}
    how = " with `codes` for who has it" if codes else ""
    text = f"Column {column!r} may say who has diabetes. Map it to `has_diabetes`{how}, or write `has_diabetes: null`."
    draft = {"column": UNANSWERED} | ({"codes": codes} if codes else {})
    return replace(layout, questions=(*layout.questions, Question("has_diabetes", text, draft)))


def _has_controls(groups: pd.Series, people: pd.DataFrame) -> bool:
    """Whether hardly anyone who was tested shows diabetes in one of the groups, and most do in another."""
    is_tested = people.reindex(columns=["hba1c", "glucose"]).notna().any(axis=1).to_numpy()
    shown = pd.Series(meets_criteria(people) | has_history(people))[is_tested]
    by_group = shown.groupby(as_text(groups).to_numpy(object, na_value=None)[is_tested])
    shares = by_group.mean()[by_group.size() >= MANY]
    return bool(shares.min() <= 0.1 and shares.max() > 0.5)


def _without_empty_status(layout: Layout, cells: pd.DataFrame) -> Layout:
    """A diabetes column that says no throughout, against many blood tests, was never filled in."""
    if (reading := layout.readings.get("has_diabetes")) is None:
        return layout
    people = layout.read(cells, ("has_diabetes", *_EVIDENCE)).people
    if people["has_diabetes"].sum() or meets_criteria(people).sum() < 30 or reading.entry.codes:
        return layout
    if people["has_diabetes"].isna().all():
        return layout
    unknown = replace(reading, entry=Entry(codes=dict.fromkeys(word_counts(cells[reading.column]).index)))
    note = f"{reading.column!r} says that nobody has diabetes, so HbA1c and glucose decide who does."
    return replace(layout, readings={**layout.readings, "has_diabetes": unknown}, notes=(*layout.notes, note))

"""Prevalence of diabetes and of its subtypes in a survey's population, crude and age-standardised, and its trends."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from diastrata.stats.survey_estimates import proportions, with_logit_interval
from diastrata.studies.outcomes.unit_totals import ALL, CELL, SUBGROUPS, SUMS
from diastrata.studies.outcomes.weights import RELEASE

POOLED = "pooled"
AGE_BANDS = (0, 40, 50, 60, 70)  # each group's lowest age
COUNTED = ["labelling", "levelled", "survey", "measure", "subtype"]
ESTIMATE = [*COUNTED, "cycle", "by", "subgroup"]
FEWEST_CASES = 5
FEWEST_CYCLES = 3  # for a trend
STANDARDISED = {
    "estimate": "standardised",
    "standard_error": "standardised_error",
    "lower": "standardised_lower",
    "upper": "standardised_upper",
}


def prevalence(
    totals: pd.DataFrame,
    years: Mapping[tuple[str, str], float],
    min_people: int,
    centroid_errors: pd.Series,
    standard_population: Mapping[int, float] | None = None,
) -> pd.DataFrame:
    """Estimates for each cycle, and each survey's cycles pooled: overall, by sex and by ethnicity.

    Parameters:
        totals: from `Counting`.
        years: each survey cycle's length.
        min_people: an estimate from fewer is suppressed.
        centroid_errors: the relative error that fitted centroids add, by labelling and subtype.
        standard_population: the size of each age group of adults. Without it, and always for shares of the
            people with diabetes, the standard is the survey's own age distribution over all its cycles.
    """
    domains = _domains(totals, years, standard_population)
    sums = domains.groupby(ESTIMATE, observed=True)[["people", "cases", "total", "extrapolated"]].sum()
    keys = sums.index.to_frame(index=False).astype(object)
    relative = centroid_errors.reindex(pd.MultiIndex.from_frame(keys[["labelling", "subtype"]])).to_numpy()
    # A subtype's prevalence rests on the people with diabetes, however many others there are.
    with_diabetes = sums["people"].reindex(pd.MultiIndex.from_frame(keys.assign(measure="share"))).fillna(0)
    behind = np.where(keys["subtype"] == ALL, sums["people"], with_diabetes)

    def estimates(standardised: bool) -> pd.DataFrame:
        sampled = proportions(domains, ESTIMATE, standardised)
        enough = (np.minimum(behind, sampled["effective_size"]) >= min_people) & (
            sums["cases"] >= FEWEST_CASES
        )
        added = sampled["estimate"] * relative
        error = np.hypot(sampled["standard_error"], added.fillna(0))
        found = with_logit_interval(sampled["estimate"], error, sampled["degrees_of_freedom"])
        found = found.assign(centroid_error=added, sampling_error=sampled["standard_error"])
        return found.drop(columns="effective_size").where(enough & found["lower"].notna())

    crude, standardised = estimates(False), estimates(True)
    shown = crude["estimate"].notna()
    found = crude.assign(
        **standardised[[*STANDARDISED, "sampling_error"]].where(shown).rename(columns=STANDARDISED),
        extrapolated=(sums["extrapolated"] / sums["total"]).where(shown),
        people=sums["people"],
        suppressed=~shown,
    )
    return pd.concat([keys.astype({"levelled": bool}), found.reset_index(drop=True)], axis=1)


def _domains(
    totals: pd.DataFrame, years: Mapping[tuple[str, str], float], population: Mapping[int, float] | None
) -> pd.DataFrame:
    """The totals again for each period and each way of dividing people, with each age group's `standard` share."""
    totals = totals.astype(dict.fromkeys({*CELL} - {"band", "levelled"}, "category"))
    levels = {name: [*totals[name].cat.categories] for name in ("cycle", *SUBGROUPS)}
    levels["cycle"].append(POOLED)
    subgroups = pd.CategoricalDtype(sorted({ALL, *levels["sex"], *levels["ethnicity"]}))
    totals = totals.astype(
        {"cycle": pd.CategoricalDtype(levels["cycle"])} | dict.fromkeys(SUBGROUPS, subgroups)
    )
    totals["length"] = pd.Series(years).reindex(pd.MultiIndex.from_frame(totals[RELEASE])).to_numpy()
    totals["stratum"] = totals.groupby([*RELEASE, "stratum"], observed=True).ngroup()
    totals["units"] = totals["psu"].cat.codes.groupby(totals["stratum"]).transform("nunique")

    whole, has_cycles = _pooled(totals)
    counted = whole.groupby(COUNTED, observed=True)["weight"].transform("sum")
    standard = whole.groupby([*COUNTED, "band"], observed=True)["weight"].transform("sum") / counted
    if population:
        sizes = np.array([population[age] for age in sorted(population)])
        standard = standard.where(totals["measure"] == "share", (sizes / sizes.sum())[totals["band"]])
    periods = pd.concat([totals.assign(standard=standard), whole.assign(standard=standard)[has_cycles]])
    ways, parts = pd.CategoricalDtype(sorted([ALL, *SUBGROUPS])), []
    for by in (ALL, *SUBGROUPS):
        rows = (
            periods.assign(subgroup=ALL)
            if by == ALL
            else periods[periods[by] != ""].rename(columns={by: "subgroup"})
        )
        rows = rows.assign(by=by).astype({"by": ways, "subgroup": subgroups})
        parts.append(rows[[*ESTIMATE, "stratum", "psu", "units", "band", "standard", *SUMS[:5]]])
    return pd.concat(parts, ignore_index=True)


def _pooled(totals: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """The totals as parts of their survey's whole period, and whether that has more than one cycle.

    Each cycle counts by its length. NHANES 1999-2002, if both halves are there, has weights of its own.
    """

    def cycles(counted: pd.Series) -> pd.Series:
        by = [totals["survey"], totals["measure"]]
        return totals["cycle"].cat.codes.where(counted).groupby(by, observed=True).transform("nunique")

    has_4yr = totals["weight_4yr"] > 0
    joint = has_4yr & (cycles(has_4yr) > 1)
    weighted = {
        name: np.where(joint, 4 * totals[f"{name}_4yr"], totals["length"] * totals[name])
        for name in ("weight", "total", "extrapolated")
    }
    whole = totals.assign(cycle=POOLED, **weighted).astype({"cycle": totals["cycle"].dtype})
    return whole, cycles(totals["weight"] > 0) > 1


def trends(estimates: pd.DataFrame) -> pd.DataFrame:
    """The least-squares slope over ten years of each age-standardised estimate.

    Cycles are independent samples. Their centroids are the same, so only sampling error counts.
    """
    cycles = estimates[(estimates["by"] == ALL) & (estimates["cycle"] != POOLED)].dropna(
        subset="standardised"
    )
    rows = []
    for key, own in cycles.groupby(COUNTED):
        if len(own) >= FEWEST_CYCLES:
            decade = np.array(
                [np.mean([*map(int, re.findall(r"\d{4}", cycle))]) / 10 for cycle in own["cycle"]]
            )
            contrast = (decade - decade.mean()) / (len(decade) * decade.var())
            slope, error = contrast @ own["standardised"], np.linalg.norm(contrast * own["sampling_error"])
            freedom = own["degrees_of_freedom"].sum()
            margin = special.stdtrit(freedom, 0.975) * error
            rows.append(
                dict(zip(COUNTED, key, strict=True))
                | {"estimate": slope, "lower": slope - margin, "upper": slope + margin, "cycles": len(own)}
                | {"p_value": 2 * special.stdtr(freedom, -abs(slope) / error)}
            )
    return pd.DataFrame(rows)

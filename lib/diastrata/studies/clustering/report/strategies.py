"""Ordoñez-Guillen's clustering strategies, side by side."""

import pandas as pd

from diastrata.clinical.subtypes import RECENT_YEARS, SUBTYPES
from diastrata.report import disclosure, references
from diastrata.report.citations import cite
from diastrata.report.parts import Chart, Grid, Section, counted, number
from diastrata.report.results import Results
from diastrata.studies.clustering.report.box_plots import BOXES, box_plots
from diastrata.studies.clustering.report.stability import INDICES
from diastrata.studies.clustering.strategies import DESCRIPTIONS
from diastrata.studies.clustering.tables import SUBTYPE_PROFILES

STAGES = {
    "D2": f"First stage (diagnosed within {RECENT_YEARS} years)",
    "D1": "Second stage (everyone with both hormones)",
}
AGREEMENT = {"ari": "ARI", "ami": "AMI", "fowlkes_mallows": "Fowlkes-Mallows"}


def section(results: Results) -> Section | None:
    estimates, shapes = results.metrics("cluster"), results.table(SUBTYPE_PROFILES)
    estimates = estimates[estimates["validation"] == "strategies"]
    if estimates.empty or shapes is None:
        return None
    parts: list[Grid | Chart | str] = []
    for stage, title in STAGES.items():
        own = estimates[estimates["dataset"] == stage]
        numbered = sorted(name for name in own["model"].unique() if name[0].isdigit())
        parts += [
            Grid(f"{title}: cluster sizes and indices.", _indices(own), folded=stage == "D2"),
            Grid(f"{title}: agreement between strategies.", _agreement(own), folded=True),
        ]
        profiles = (shapes[shapes["labelling"] == f"strategy {name}"] for name in numbered)
        if figure := box_plots(*profiles, titles=[f"Strategy {name}" for name in numbered]):
            parts.append(
                Chart(f"{title}: the five variables under each strategy. {BOXES}", figure, folded=True)
            )
    pairs = estimates[(estimates["metric"] == "ari") & estimates["subgroup"].str.startswith("2.", na=False)]
    finding = (
        "Among six ways to cluster the same people, agreement (the adjusted Rand index; 1 is complete) "
        f"runs from {pairs['estimate'].min():.2f} to {pairs['estimate'].max():.2f}."
    )
    methods = (
        f"We compared the clustering strategies of Ordoñez-Guillen et al.{cite(references.ORDONEZ_GUILLEN)}, whose de "
        f"novo clusterings are the consensus of {results.used['cluster']['consensus_runs']} k-means runs, with "
        "Ward's method and DBSCAN."
    )
    return Section("Clustering strategies", finding, parts, methods, software=("scikit-learn",))


def _indices(own: pd.DataFrame) -> pd.DataFrame:
    sizes = own[own["metric"] == "people"].pivot(index="model", columns="subgroup", values="estimate")
    indices = own[own["metric"].isin(INDICES)].pivot(index="model", columns="metric", values="estimate")
    rows = sizes.reindex(columns=SUBTYPES).apply(counted)
    if len(others := sizes.columns.difference(SUBTYPES)):
        rows["Other groups"] = sizes[others].apply(
            lambda row: (
                ", ".join(f"{group}: {disclosure.count(size)}" for group, size in row.dropna().items()) or "–"
            ),
            axis=1,
        )
    rows = rows.join(indices.reindex(columns=INDICES).map(number).rename(columns=INDICES))
    rows.insert(0, "Strategy", [f"{name}: {DESCRIPTIONS[name]}" for name in rows.index])
    return rows


def _agreement(own: pd.DataFrame) -> pd.DataFrame:
    pairs = own[own["metric"].isin(AGREEMENT)].pivot(
        index=["model", "subgroup"], columns="metric", values="estimate"
    )
    return (
        pairs[list(AGREEMENT)]
        .map(number)
        .rename(columns=AGREEMENT)
        .rename_axis(["Strategy", "Against"])
        .reset_index()
    )

"""How far to believe the k-means clusters: their stability and silhouettes, beside those of cluster-free data."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from diastrata.clinical.subtypes import in_order
from diastrata.report import disclosure, references
from diastrata.report.citations import cite
from diastrata.report.parts import GREY, PALETTE, Chart, Grid, Section, number, panels, with_interval
from diastrata.report.results import Results
from diastrata.studies.clustering.report.labellings import Described, labellings

INDICES = {
    "silhouette": "Silhouette",
    "davies_bouldin": "Davies-Bouldin",
    "calinski_harabasz": "Calinski-Harabasz",
}
JACCARDS = {"bootstrap": "Jaccard index", "cluster_free": "In cluster-free data"}
CLEARLY_APART = 0.05  # of silhouette, over that of cluster-free data


def section(results: Results) -> Section | None:
    clustered = [each for each in labellings(results) if (each.estimates["model"] == "kmeans").any()]
    if not clustered:
        return None
    used = results.used["cluster"]
    parts: list[Grid | Chart | str] = [
        Grid(
            "Each cluster's stability over bootstraps, with its 95% range.",
            pd.concat(map(_jaccards, clustered)),
            note="A mean above 0.75 is usually called stable, but k-means divides a single cloud of people just as "
            "stably. Only a mean above the whole range of its counterpart in cluster-free data is evidence of a group.",
        ),
        Chart(
            "Silhouette for each number of clusters, beside that of cluster-free data with the same margins and rank "
            "correlations (mean and 95% range). Clusters are called separate groups only if the gap between the two "
            f"exceeds {CLEARLY_APART}.",
            partial(_evidence_for_k, clustered),
        ),
        Grid(
            "Cluster indices, and the share of bootstraps that reproduce all four subtypes.",
            pd.concat(map(_indices, clustered)),
            folded=True,
        ),
    ]
    methods = (
        f"The stability of each k-means cluster is its Jaccard index over {used['stability_resamples']:,} "
        f"bootstraps{cite(references.HENNIG)}. As cluster-free controls, {used['null_datasets']} data sets were drawn "
        "from a Gaussian copula with the same margins and rank correlations, and clustered in the same way."
    )
    return Section("Evidence for the clusters", _finding(clustered[0]), parts, methods)


def _finding(labelling: Described) -> str:
    rows = labelling.estimates
    at_k = rows[(rows["metric"] == "silhouette") & (rows["subgroup"] == f"k={labelling.spec.k}")]
    widths, jaccards = (
        own.groupby("validation")["estimate"].mean() for own in (at_k, rows[rows["metric"] == "jaccard"])
    )
    real, null = widths.get("observed", float("nan")), widths.get("cluster_free", float("nan"))
    verdict = (
        "separate groups"
        if real - null > CLEARLY_APART
        else "regions of a continuum more than separate groups"
    )
    text = (
        f"The silhouette of the {labelling.title} labelling is {real:.2f}, against {null:.2f} in cluster-free data, "
        f"so its clusters are {verdict}."
    )
    if set(JACCARDS) <= set(jaccards.index):
        real, null = jaccards["bootstrap"], jaccards["cluster_free"]
        text += f" Their mean Jaccard stability is {real:.2f}, against {null:.2f} in cluster-free data."
    return text


def _jaccards(labelling: Described) -> pd.DataFrame:
    rows = labelling.estimates[labelling.estimates["metric"] == "jaccard"]
    table = rows.assign(text=with_interval(rows)).pivot(
        index=["features", "subgroup"], columns="validation", values="text"
    )
    table = table.reindex(columns=list(JACCARDS)).reindex(in_order(rows["subgroup"]), level="subgroup")
    table = (
        table.fillna(disclosure.WITHHELD)
        .rename(columns=JACCARDS)
        .rename_axis(["Among", "Cluster"])
        .reset_index()
    )
    table.insert(0, "Labelling", labelling.title)
    return table


def _evidence_for_k(clustered: Sequence[Described]) -> Figure:
    curves = []
    for each in clustered:
        rows = each.estimates[(each.estimates["metric"] == "silhouette") & each.estimates["subgroup"].notna()]
        rows = rows.assign(k=rows["subgroup"].str.removeprefix("k=").astype(int)).sort_values("k")
        curves += [(f"{each.title}, {group}", own) for group, own in rows.groupby("features")]
    figure, axes = panels(len(curves), across=3 if len(curves) == 3 else 2, height=2.6)
    for axis, (title, own) in zip(axes, curves, strict=True):
        real, null = (own[own["validation"] == kind] for kind in ("observed", "cluster_free"))
        axis.fill_between(null["k"], null["lower"], null["upper"], color=GREY, alpha=0.25, linewidth=0)
        axis.plot(null["k"], null["estimate"], "--", color=GREY, label="Cluster-free data")
        axis.plot(real["k"], real["estimate"], "o-", color=PALETTE[0], label="These people")
        axis.set(title=title, xlabel="Clusters (k)", ylabel="Mean silhouette")
    axes[0].legend()
    return figure


def _indices(labelling: Described) -> pd.DataFrame:
    titles, rows = INDICES | {"all_named": "All four reproduced"}, labelling.estimates
    whole = rows[(rows["model"] == "kmeans") & rows["subgroup"].isna()]
    table = whole.pivot(index="features", columns="metric", values="estimate").reindex(columns=titles)
    table = table.map(number).rename(columns=titles).rename_axis("Among").reset_index()
    table.insert(0, "Labelling", labelling.title)
    return table

"""Sub-populations: whether there are any, what they are like, and the maps."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from diastrata.report import disclosure
from diastrata.report.citations import cite
from diastrata.report.parts import (
    GREY,
    PALETTE,
    Chart,
    Grid,
    Section,
    counted,
    listed,
    number,
    panels,
    with_interval,
)
from diastrata.report.results import Results
from diastrata.studies.subpopulations.profiles import frequencies, means, summaries
from diastrata.studies.subpopulations.subpopulations import (
    CLASSES,
    MAP,
    MIXTURE,
    MIXTURE_MARGIN,
    NULL_MARGIN,
    OBSERVED,
)
from diastrata.studies.subpopulations.tables import EVIDENCE, MAPS, PROFILES

BEJ = (
    "Bej S, Sarkar J, Biswas S, Mitra P, Chakrabarti P, Wolkenhauer O. Identification and epidemiological "
    "characterization of Type-2 diabetes sub-population using an unsupervised machine learning approach. "
    "Nutr Diabetes. 2022;12(1). doi:10.1038/s41387-022-00206-2."
)
DISTANCES = {"continuous": "Euclidean", "ordinal": "Canberra", "nominal": "Hamming"}
MODELS = {CLASSES: "latent classes", MIXTURE: "a factor mixture", MAP: "UMAP and DBSCAN"}
PANELS = {"all": "All features, Euclidean"} | {
    kind: f"{kind.capitalize()}, {distance}" for kind, distance in DISTANCES.items()
}
DOTS = "A dot is a set of neighbours of one sub-population, never one person. UMAP's axes have no unit."


def sections(results: Results) -> list[Section | None]:
    return [section(results)]


def section(results: Results) -> Section | None:
    evidence, profiles, dots = (results.table(table) for table in (EVIDENCE, PROFILES, MAPS))
    if evidence is None or profiles is None or dots is None:
        return None
    observed, nulls = evidence[evidence["data"] == OBSERVED], evidence[evidence["data"] != OBSERVED]
    groups = (
        profiles.dropna(subset="subpopulation").drop_duplicates("subpopulation").sort_values("subpopulation")
    )
    dots = dots[dots["people"].map(disclosure.can_describe).astype(bool)]
    everyone, fitted = int(profiles["assigned"].max()), int(observed["people"].max())
    tested = _tested(observed, nulls) if len(nulls) else None
    parts: list[Grid | Chart | str] = [_groups(groups, summaries(profiles), everyone)] if len(groups) else []
    parts.append(_map(dots, groups))
    if tested is not None:
        nulls = nulls[nulls["method"] == tested["method"]]
        parts += [_methods_compared(observed), _against_nulls(tested, nulls)]
    if len(dots):
        parts.append(_panels(dots))
    parts.append(_profiles(profiles, fitted))
    if len(shares := results.metrics("subpopulations")) and len(groups):
        parts.append(_weighted(shares))
    used = results.used["subpopulations"]
    methods = [_how_mapped(used, profiles, fitted, everyone)]
    if tested is not None:
        methods += [_how_chosen(observed), _how_tested(tested, nulls)]
    if len(groups) and fitted < everyone:
        methods.append("People outside the sample were assigned to their most probable group.")
    if len(shares) and len(groups):
        methods.append("Weighted shares have intervals by Taylor linearisation over the survey's design.")
    finding = _finding(observed, tested, nulls, len(groups), everyone)
    return Section("Sub-populations", finding, parts, " ".join(methods), software=("scikit-learn",))


def _tested(observed: pd.DataFrame, nulls: pd.DataFrame) -> pd.Series:
    """The model whose test settled the result: latent classes, unless a factor mixture passed first."""
    method = CLASSES if (nulls["method"] == CLASSES).any() else MIXTURE
    return observed[observed["method"] == method].iloc[0]


def _finding(
    observed: pd.DataFrame, tested: pd.Series | None, nulls: pd.DataFrame, groups: int, everyone: int
) -> str:
    people = disclosure.count(everyone)
    if tested is None:
        clusters = "1 cluster" if groups == 1 else f"{groups or 'no'} clusters"
        return (
            f"UMAP and DBSCAN find {clusters} among {people} people. "
            "This is untested, and the same recipe finds clusters in shuffled data."
        )
    if groups:
        method = observed.loc[observed["reported"].astype(bool), "method"].iloc[0]
        return (
            f"The {people} people fall into {groups} sub-populations, found by {MODELS[method]}. The gain in "
            f"log-likelihood over a single population is {tested['gain']:.2f} nats a person, against at most "
            f"{nulls['gain'].max():.2f} in {len(nulls)} structureless tables."
        )
    if nulls["error"].notna().any():
        reason = "a fit to a structureless table failed, so the test could not be passed"
    elif tested["clusters"] == 1:
        reason = "a single population fits them better than two or more classes"
    elif tested["gain"] > tested["bar"]:
        reason = "their features are related but vary smoothly, with no gap between groups"
    else:
        reason = "classes fit them no better than they fit structureless tables"
    return f"No sub-populations are reported among {people} people: {reason}."


def _groups(groups: pd.DataFrame, distinctions: Mapping[int, str], everyone: int) -> Grid:
    rows = {
        "Sub-population": groups["subpopulation"].astype(int).astype(str),
        "People": counted(groups["assigned"]),
        "Share": [disclosure.share(size, everyone) for size in groups["assigned"]],
        "What sets it apart from the others": groups["subpopulation"].astype(int).map(distinctions),
    }
    rest = everyone - groups["assigned"].sum()
    note = f"People in no sub-population: {disclosure.count(rest)}." if rest else ""
    return Grid("The sub-populations, unweighted.", pd.DataFrame(rows), note=note)


def _colour(subpopulation: float) -> str:
    return GREY if pd.isna(subpopulation) else PALETTE[(int(subpopulation) - 1) % len(PALETTE)]


def _scatter(axes: Axes, dots: pd.DataFrame, title: str) -> None:
    dots = dots.sort_values(["people", "x"], ascending=False)
    area = (5000 * dots["people"].map(disclosure.rounded) / dots["people"].sum()).clip(4, 200)
    colours = [_colour(each) for each in dots["subpopulation"]]
    axes.scatter(dots["x"], dots["y"], s=area, c=colours, alpha=0.75, linewidths=0, rasterized=True)
    axes.set(title=title, xlabel="UMAP 1", ylabel="UMAP 2", xticks=[], yticks=[])


def _map(dots: pd.DataFrame, groups: pd.DataFrame) -> Chart:

    def draw() -> Figure:
        figure, axes = panels(2 if len(groups) else 1, height=3.8)
        _scatter(axes[0], dots[dots["panel"] == "map"], "Map of the joined embeddings")
        if len(groups):
            names = groups["subpopulation"].astype(int).astype(str)
            axes[1].bar(
                names,
                groups["assigned"].map(disclosure.rounded),
                color=[_colour(each) for each in groups["subpopulation"]],
            )
            axes[1].set(title="Sizes", xlabel="Sub-population", ylabel="People")
        return figure

    return Chart(f"The 2-D map. {DOTS} Islands appear on such maps even in structureless data.", draw)


def _panels(dots: pd.DataFrame) -> Chart:
    drawn = [panel for panel in PANELS if panel in set(dots["panel"])]

    def draw() -> Figure:
        figure, axes = panels(len(drawn), across=2, height=3.2)
        for each, panel in zip(axes, drawn, strict=True):
            _scatter(each, dots[dots["panel"] == panel], PANELS[panel])
        return figure

    return Chart(f"UMAP of all features, and of each type by itself. {DOTS}", draw, folded=True)


def _methods_compared(observed: pd.DataFrame) -> Grid:
    rows = {
        "Method": observed["method"],
        "Clusters": observed["clusters"].astype(int).astype(str),
        "Groups that are apart": observed["groups"].astype(int).astype(str),
        "Support (nats a person)": observed["support"].map(number),
        "Reported": ["yes" if each else "no" for each in observed["reported"]],
    }
    caption = "Clusters that overlap are merged. Support is the groups' gain in penalised log-likelihood."
    return Grid(caption, pd.DataFrame(rows))


def _against_nulls(tested: pd.Series, nulls: pd.DataFrame) -> Chart:

    def draw() -> Figure:
        figure, (axes,) = panels(height=1.9)
        axes.scatter(nulls["gain"], nulls["data"], color=GREY, alpha=0.5)
        axes.scatter([tested["gain"]], [OBSERVED], color=PALETTE[0], s=60)
        axes.axvline(tested["bar"], color=GREY, linestyle="--")
        axes.set(
            xlabel="Gain over a single population (nats a person)", ylim=(-0.5, nulls["data"].nunique() + 0.5)
        )
        return figure

    caption = (
        f"The gain of {MODELS[tested['method']]} in the real table and in structureless ones. "
        "It must pass the dashed line."
    )
    return Chart(caption, draw)


def _profiles(profiles: pd.DataFrame, fitted: int) -> Grid:
    averages, levels = means(profiles).assign(level="mean ± SE"), frequencies(profiles)
    averages["shown"] = [
        f"{number(row.estimate)} ± {number(row.standard_error)}"
        if disclosure.can_describe(row.people)
        else disclosure.WITHHELD
        for row in averages.itertuples()
    ]
    levels["shown"] = [disclosure.count_and_share(row.people, row.known) for row in levels.itertuples()]
    cells = pd.concat(
        part[["label", "level", "subpopulation", "shown"]] for part in (averages, levels) if len(part)
    )
    order = pd.MultiIndex.from_frame(cells[["label", "level"]].drop_duplicates())
    wide = cells.pivot(index=["label", "level"], columns="subpopulation", values="shown").reindex(order)
    wide = wide.rename(columns=lambda group: f"{group:.0f}" if group else "All")
    wide = wide.rename_axis(index=["Feature", "Level"], columns=None).reset_index()
    caption = f"Profiles of the {disclosure.count(fitted)} people fitted on, unweighted."
    return Grid(caption, wide, folded=True, note="What would describe only a few people is withheld.")


def _weighted(estimates: pd.DataFrame) -> Grid:
    estimates = estimates.assign(number=estimates["subgroup"].astype(int)).set_index(["dataset", "number"])
    shares, people = (estimates[estimates["metric"] == metric] for metric in ("share", "people"))
    small = people["estimate"].reindex(shares.index).map(disclosure.is_small)
    shares = (
        with_interval(shares, 1, percent=True).mask(small, disclosure.WITHHELD).rename("shown").reset_index()
    )
    wide = shares.pivot(index="dataset", columns="number", values="shown").rename(columns=str)
    wide = wide.rename(index=lambda name: name.replace("nfhs", "NFHS")).rename_axis(
        index="Sample", columns=None
    )
    return Grid(
        "Survey-weighted share of each sub-population (%, with 95% intervals).", wide.reset_index(), True
    )


def _how_mapped(used: Mapping[str, Any], profiles: pd.DataFrame, fitted: int, everyone: int) -> str:
    counts = profiles.groupby("type")["feature"].nunique()
    kinds = [
        f"{counts[kind]} {kind} ({distance} distance)"
        for kind, distance in DISTANCES.items()
        if kind in counts
    ]
    people = f"{disclosure.count(fitted)} people"
    if fitted < everyone and fitted == used["fit_rows"]:
        people = f"a random sample of {people}"
    if used["complete_cases"]:
        people += " with no missing feature"
    radius = f"radius {used['eps']}" if used["eps"] else "a radius taken from the data"
    space = (
        "a two-dimensional UMAP of those embeddings" if used["cluster_on"] == "map" else "their joined axes"
    )
    return (
        f"Sub-populations were sought among {people}. Following Bej and others{cite(BEJ)}, each type of feature was "
        f"embedded by UMAP ({used['neighbours']} neighbours, {'scaled' if used['scale'] else 'unscaled'} features): "
        f"{listed(kinds)}. DBSCAN ({radius}) was run on {space}."
    )


def _how_chosen(observed: pd.DataFrame) -> str:
    text = (
        "Latent class models were fitted too, with the number of classes chosen by AIC3. In both solutions, "
        "clusters that overlapped by Ashman's D were merged."
    )
    if (observed["method"] == MIXTURE).any():
        text += " A Gaussian mixture with a shared covariance was fitted to the features' common factors."
    return f"{text} The solutions were compared by the penalised likelihood and the number of their groups."


def _how_tested(tested: pd.Series, nulls: pd.DataFrame) -> str:
    each = nulls["data"].value_counts().max()
    copula = "from a Gaussian copula with the same margins and rank correlations"
    if tested["method"] == MIXTURE:
        return (
            f"The mixture's gain in likelihood had to exceed that in {each} tables drawn {copula}, to lie "
            f"{NULL_MARGIN:g} standard deviations above their mean, and to be {MIXTURE_MARGIN:g} times that mean."
        )
    return (
        f"Groups were reported only if the latent classes' gain in likelihood exceeded that in {each} tables with "
        f"shuffled columns and as many {copula}, and lay {NULL_MARGIN:g} standard deviations above each mean."
    )

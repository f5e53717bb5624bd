"""The five schemes' vote on people without C-peptide."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from diastrata.clinical.subtypes import in_order
from diastrata.report import disclosure
from diastrata.report.parts import Chart, Grid, Section, colour, counted, listed, panels
from diastrata.report.results import Results
from diastrata.scoring.centroids import ANDIS_SHARES
from diastrata.studies.clustering import words
from diastrata.studies.clustering.report.box_plots import BOXES, box_plots
from diastrata.studies.validation.scheme_vote import VOTING
from diastrata.studies.validation.tables import VOTE_PROFILES

GROUPS = {"people": "Both sexes", "people_female": "Women", "people_male": "Men"}


def section(results: Results) -> Section | None:
    estimates = results.metrics("validate").query("validation == 'vote'")
    if estimates.empty:
        return None
    parts: list[Grid | Chart | str] = []
    findings, profiles = [], results.table(VOTE_PROFILES)
    for labelling, own in estimates.groupby("dataset"):
        name = words.title(labelling)
        agreeing = (
            own[own["metric"] == "agreeing"].set_index("subgroup")["estimate"].sort_index(ascending=False)
        )
        total, ties = agreeing.sum(), own.loc[own["metric"] == "ties", "estimate"].sum()
        findings.append(
            f"Five models of the {name} labelling classified {disclosure.count(total)} people who have no "
            "C-peptide, but all of those models' inputs. "
            f"At least four agreed on {disclosure.count_and_share(agreeing[agreeing.index >= '4'].sum(), total)}, "
            f"and {disclosure.count_and_share(ties, total)} were ties."
        )
        counts = own[own["metric"] == "people"].pivot(index="features", columns="subgroup", values="estimate")
        counts = (
            counts[list(in_order(counts.columns))].fillna(0).apply(counted).rename_axis("Model").reset_index()
        )
        agreement = pd.DataFrame(
            {"Models that agree": agreeing.index, "People": counted(agreeing).to_numpy()}
        )
        parts += [
            Chart(
                f"Shares by the vote ({name} labelling), beside ANDIS's without SAID. Unweighted.",
                partial(_shares, own),
            ),
            Grid(
                f"People in each subtype, by each scheme's model and by the vote ({name} labelling).", counts
            ),
            Grid(f"Agreement among the five models ({name} labelling).", agreement, folded=True),
        ]
        if profiles is not None and (figure := box_plots(profiles[profiles["labelling"] == labelling])):
            caption = f"The five variables by the vote's subtype ({name} labelling), with HOMA2 from insulin. {BOXES}"
            parts.append(Chart(caption, figure))
    fitted = (
        "on their luckiest bootstrap" if results.used["validate"]["voters"] == "luckiest" else "on everyone"
    )
    methods = (
        f"People without C-peptide were classified by majority vote of the best models of {listed(VOTING)}, "
        f"fitted {fitted}; a tie went to the most accurate model in it."
    )
    return Section("Hold-out vote", " ".join(findings), parts, methods)


def _shares(own: pd.DataFrame) -> Figure:
    voted = own[(own["features"] == "vote") & own["metric"].isin(GROUPS)]
    counts = voted.pivot(index="metric", columns="subgroup", values="estimate").rename(index=GROUPS)
    counts = counts.map(disclosure.rounded)
    counts = pd.concat([counts, pd.DataFrame(ANDIS_SHARES, index=["ANDIS"])]).fillna(0)
    shares = 100 * counts.div(counts.sum(axis=1), axis=0)[list(in_order(counts.columns))]
    figure, (axis,) = panels(height=2.2, layout="constrained")
    for subtype, left in (shares.cumsum(axis=1) - shares).items():
        bars = axis.barh(shares.index, shares[subtype], left=left, color=colour(subtype), label=subtype)
        axis.bar_label(
            bars,
            fmt=lambda share: f"{share:.0f}" if share else "",
            label_type="center",
            color="white",
            fontweight="bold",
        )
    axis.set(xlabel="Share of people (%)", xlim=(0, 100))
    axis.invert_yaxis()
    figure.legend(loc="outside right center")
    return figure

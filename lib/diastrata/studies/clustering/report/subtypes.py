"""The subtypes: how much they depend on the method, and what they look like."""

from collections.abc import Iterator, Sequence

import pandas as pd

from diastrata.clinical.dictionary import VARIABLES
from diastrata.clinical.subtypes import FIVE, SUBTYPES, in_order
from diastrata.report import disclosure
from diastrata.report.parts import Chart, Grid, Place, Section, counted, listed, number
from diastrata.report.results import Results
from diastrata.studies.clustering.report.box_plots import BOXES, box_plots
from diastrata.studies.clustering.report.labellings import Described, labellings
from diastrata.studies.clustering.report.methods import HORMONES, methods
from diastrata.studies.clustering.tables import SUBTYPE_AGREEMENT
from diastrata.studies.cohort.report.flow import flow_rows

KEY = (
    "SIDD is severe insulin-deficient diabetes, SIRD severe insulin-resistant, MOD mild obesity-related and MARD "
    "mild age-related. A labelling is one way of giving people a subtype."
)


def section(results: Results) -> Section | None:
    if not (found := labellings(results)):
        return None
    lead, cells = found[0], results.table(SUBTYPE_AGREEMENT)
    compared = [each for each in found[1:] if _agreement(lead, each).size]
    parts: list[Grid | Chart | str] = []
    if cells is not None and compared:
        parts.append(_cross_table(lead, compared, cells))
    for each in found:
        if figure := box_plots(each.profile):
            caption = f"Subtype profiles under the {each.title} labelling. {_measured(each)} {BOXES}"
            parts.append(Chart(caption, figure, folded=each is not lead))
        parts += [*_unreproduced(each), *_misnomer(each)]
    flows = pd.concat(flow_rows(each.flow, "Labelling", each.title) for each in found)
    means = pd.concat(map(_means, found)).fillna(disclosure.WITHHELD)
    parts += [
        Grid(
            "Each subtype's size and means, under each labelling.",
            means.loc[:, (means != disclosure.WITHHELD).any()],
            folded=True,
            note=f"{KEY} Shares are unweighted. Means are of measured values, after any cap; a dash stands where "
            "too few people have one.",
        ),
        Grid("Who is in each labelling.", flows, folded=True),
    ]
    text = methods(found, results.used["cluster"]["starts"], has_kappa=bool(compared))
    return Section("Subtypes", _finding(lead, compared), parts, text, Place.SUBTYPES)


def _agreement(lead: Described, other: Described) -> pd.Series:
    """`agreement` and `kappa`; empty if the labellings have nobody in common."""
    rows = lead.estimates[lead.estimates["validation"] == "agreement"]
    return rows[rows["subgroup"] == other.name].set_index("metric")["estimate"].astype(float)


def _finding(lead: Described, compared: Sequence[Described]) -> str:
    sizes = lead.sizes
    shares = listed(
        [f"{name} {disclosure.count_and_share(size, sizes.sum())}" for name, size in sizes.items()]
    )
    text = f"The {lead.title} labelling divides {disclosure.count(sizes.sum())} people into {shares}."
    if len(undecidable := lead.estimates.query("metric == 'undecidable_people'")["estimate"]):
        basis = "These are" if lead.with_homa2 else "Nobody had HOMA2, so it was inferred, and these are"
        text += (
            f" {basis} each person's likeliest subtype; {disclosure.count_and_share(undecidable.item(), sizes.sum())} "
            "are undecidable, being borderline or far from that subtype's usual values."
        )
    if not compared:
        return text
    measures = ((each.title, _agreement(lead, each)) for each in compared)
    agreements = listed(
        [f"{m['agreement']:.0%} with {title} (κ {number(m.get('kappa'))})" for title, m in measures]
    )
    return f"{text} The subtype depends on the method: agreement is {agreements}."


def _cross_table(lead: Described, compared: Sequence[Described], cells: pd.DataFrame) -> Grid:
    blocks = []
    for each in compared:
        own = cells[(cells["labelling"] == lead.name) & (cells["other"] == each.name)]
        table = own.pivot(index="other_subtype", columns="subtype", values="people")
        table = table.reindex(index=in_order(table.index), columns=SUBTYPES).fillna(0).apply(counted)
        measures, below = _agreement(lead, each), [""] * (len(table) - 1)
        block = {"Labelling": [each.title, *below], "Its subtype": table.index}
        block |= {f"{name} by {lead.title}": table[name].to_numpy() for name in SUBTYPES}
        block["Agreement"] = [f"{measures['agreement']:.0%}", *below]
        blocks.append(pd.DataFrame(block | {"κ": [number(measures.get("kappa")), *below]}))
    return Grid(
        f"How much the subtype depends on the method: people by their subtype under {lead.title} and under each "
        "other labelling.",
        pd.concat(blocks),
        note=f"{KEY} Each block counts the people who are in both labellings. For agreement and Cohen's κ, a cluster "
        "with another name stands for the missing subtype that it overlaps most.",
    )


def _measured(labelling: Described) -> str:
    if not labelling.with_homa2:
        return "Values are as measured."
    return f"HOMA2 is from {HORMONES[labelling.profiled_hormone]}, in {disclosure.count(labelling.with_homa2)} people."


def _unreproduced(labelling: Described) -> Iterator[str]:
    if missed := labelling.not_reproduced:
        text = f"The {labelling.title} labelling did not reproduce {listed(missed)}."
        if others := [f'"{name}"' for name in labelling.sizes.index if name not in SUBTYPES]:
            text += f" A cluster without a subtype's defining trait is named for its own: {listed(others)}."
        yield text


def _misnomer(labelling: Described) -> Iterator[str]:
    """Where names were given by matching alone, as in the papers."""
    means = labelling.profile.pivot(index="subtype", columns="variable", values="mean")
    if labelling.spec.method != "kmeans" or labelling.is_named_by_trait or "MOD" not in means.dropna().index:
        return
    if (heaviest := means["bmi"].idxmax()) != "MOD":
        yield (
            f"Despite its name, MOD in the {labelling.title} labelling is not the most obese cluster: its mean BMI "
            f"is {means.at['MOD', 'bmi']:.1f}, against {means.at[heaviest, 'bmi']:.1f} in {heaviest}."
        )


def _means(labelling: Described) -> pd.DataFrame:
    sizes, profile = labelling.sizes, labelling.profile
    shown = profile.assign(mean=profile["mean"].where(profile["people"].map(disclosure.can_describe)))
    means = shown.pivot(index="subtype", columns="variable", values="mean").reindex(sizes.index)
    return pd.DataFrame(
        {
            "Labelling": labelling.title,
            "Subtype": sizes.index,
            "HOMA2 from": HORMONES[labelling.profiled_hormone]
            if labelling.with_homa2
            else disclosure.WITHHELD,
            "People": [disclosure.count_and_share(size, sizes.sum()) for size in sizes],
            **{
                VARIABLES[name].title: [number(mean, 1) for mean in means[name]]
                for name in in_order(means, FIVE)
            },
        }
    )
